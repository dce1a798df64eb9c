package dev.tidemark.sink;

import dev.tidemark.table.WriteMark;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.encryption.EncryptionManager;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;

/**
 * Lets a commit through only onto the rows that it was worked out from, also when it is retried.
 */
record GuardedOperations(TableOperations table, String name, String expectedMark)
    implements TableOperations {
  static void check(String name, String expectedMark, String mark) {
    if (!mark.equals(expectedMark)) {
      throw new IllegalStateException(
          name
              + " was rolled back or changed by another writer; starting again from what it holds"
              + " now");
    }
  }

  @Override
  public void commit(TableMetadata base, TableMetadata updated) {
    check(name, expectedMark, WriteMark.of(base));
    table.commit(base, updated);
  }

  @Override
  public TableMetadata current() {
    return table.current();
  }

  @Override
  public TableMetadata refresh() {
    return table.refresh();
  }

  @Override
  public FileIO io() {
    return table.io();
  }

  @Override
  public EncryptionManager encryption() {
    return table.encryption();
  }

  @Override
  public String metadataFileLocation(String fileName) {
    return table.metadataFileLocation(fileName);
  }

  @Override
  public LocationProvider locationProvider() {
    return table.locationProvider();
  }

  @Override
  public TableOperations temp(TableMetadata uncommitted) {
    return table.temp(uncommitted);
  }

  @Override
  public boolean requireStrictCleanup() {
    return table.requireStrictCleanup();
  }
}
