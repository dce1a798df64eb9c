package dev.tidemark.table;

import dev.tidemark.common.Json;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** A small JSON file that belongs to a table. It can be written without a commit. */
public record SideFile(FileIO io, String location) {
  /** Stands in for a file that the storage would not delete. */
  private static final String DELETED = "null";

  /**
   * A file that is replaced again and again, and on which no row depends. Some catalogs' storage
   * cannot hold those.
   */
  public static SideFile of(Table table, String name) {
    SideFile apart =
        table.io() instanceof TableFileIo own ? own.lake().sideFileApart(table, name) : null;
    return apart != null ? apart : besideMetadata(table, name);
  }

  public static SideFile besideMetadata(Table table, String name) {
    return new SideFile(table.io(), Lake.operations(table).metadataFileLocation(name));
  }

  /** A side file of the table {@code owner}, which may need credentials of its own. */
  public SideFile ofOther(@Nullable String owner, String otherLocation) {
    Table other =
        owner != null && io instanceof TableFileIo own && own.isVended()
            ? own.lake().find(owner)
            : null;
    return new SideFile(other == null ? io : other.io(), otherLocation);
  }

  public boolean exists() {
    try {
      InputFile file = io.newInputFile(location);
      return file.exists() && file.getLength() != DELETED.length();
    } catch (RuntimeException e) {
      // To those who may not list its files, S3 answers 403 for one that is missing.
      if (e instanceof NotFoundException
          || e.getCause() instanceof FileNotFoundException
          || String.valueOf(e.getMessage()).contains("Status Code: 403")) {
        return false;
      }
      throw e;
    }
  }

  /** Empty if it is missing, or if it is being replaced just now. */
  public <T> Optional<T> read(Class<T> type) {
    if (!exists()) {
      return Optional.empty();
    }
    try (InputStream in = io.newInputFile(location).newStream()) {
      return Optional.ofNullable(Json.MAPPER.readValue(in, type));
    } catch (IOException | UncheckedIOException | NotFoundException e) {
      return Optional.empty();
    }
  }

  public void write(Object content) {
    try (OutputStream out = io.newOutputFile(location).createOrOverwrite()) {
      out.write(Json.MAPPER.writeValueAsBytes(content));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public void delete() {
    boolean switchedOff = io instanceof TableFileIo own && own.lake().mayNotDelete();
    if (switchedOff
        || (Deletion.delete(io, List.of(location)) == 0
            && !Thread.currentThread().isInterrupted())) {
      try {
        write(Json.MAPPER.nullNode());
      } catch (RuntimeException e) {
        LoggerFactory.getLogger(SideFile.class)
            .warn(
                "Cannot empty {}: {}",
                StringUtils.substringAfterLast(location, '/'),
                e.getClass().getSimpleName());
      }
    }
  }
}
