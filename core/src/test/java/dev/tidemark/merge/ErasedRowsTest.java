package dev.tidemark.merge;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.Counts;
import dev.tidemark.index.KeyIndex;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What becomes of a snapshot's read that looks like a row which was erased at position 1. */
class ErasedRowsTest implements KeepNewest.Target, VersionListener {
  private final List<Long> late = new ArrayList<>();
  private KeepNewest versions;

  @BeforeEach
  void erase(@TempDir Path scratch) {
    KeyIndex index = new KeyIndex(scratch, 0);
    index.find(key()).store(version(Version.STREAMED, 1, 9).erased(), false, false);
    versions = new KeepNewest(index, new Truncates(), scratch, this, new Counts());
    versions.tell(this);
  }

  @AfterEach
  void close() {
    versions.close();
  }

  @Test
  void itIsAnotherRowOnceTheSourceHasDeletedTheErasedOne() {
    read(2);
    delete(version(Version.STREAMED, 3, Change.DELETE));
    assertThat(rows()).isEmpty();

    read(4);
    assertThat(rows()).containsExactly(4L);
  }

  @Test
  void aFilesDeleteDoesNotLetItIn() {
    delete(new Version(Version.STREAMED, 0, 0, 0, 2, 2, 0, 8, 1, 2, Change.DELETE));
    read(3);

    assertThat(rows()).isEmpty();
  }

  @Test
  void itCountsIfItHasOvertakenTheChangeThatBringsTheRowBack() {
    read(3);
    update(2);

    assertThat(rows()).containsExactly(3L);
  }

  @Test
  void itStaysOutOfTheHistoryOfARowThatHasComeBackLater() {
    read(2);
    update(3);
    read(2);

    assertThat(rows()).containsExactly(3L);
    assertThat(late).isEmpty();
  }

  private void read(long position) {
    apply(Change.UPSERT, Change.ERASED_ROW, version(Version.SNAPSHOT, position, 9));
  }

  private void update(long position) {
    apply(Change.UPSERT, 0, version(Version.STREAMED, position, 10));
  }

  private void delete(Version version) {
    apply(Change.DELETE, 0, version);
  }

  private void apply(int kind, int flags, Version version) {
    versions.apply(new Change(kind, flags, key(), version, Change.NOTHING, Change.NOTHING));
  }

  private List<Long> rows() {
    List<Long> positions = new ArrayList<>();
    versions.forEachRow(row -> positions.add(row.position1()));
    return positions;
  }

  private static ByteReader key() {
    return new ByteReader(new byte[] {1});
  }

  private static Version version(int origin, long at, int content) {
    return new Version(origin, at, at, 0, at, at, 0, 7, at, at, content);
  }

  @Override
  public void lost(Change change, Version stored) {
    late.add(change.version().position1());
  }

  @Override
  public void write(List<Write> writes) {}

  @Override
  public Consumer<RowCopies> rowReader() {
    return copies -> {};
  }
}
