package dev.tidemark.merge;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Counts;
import dev.tidemark.index.KeyIndex;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The table has one row, with the key 1 and a large value. */
class MovedValuesTest implements KeepNewest.Target {
  private static final Change STORED = change(Change.UPSERT, 1, 1, "large");

  private final CompletableFuture<Void> copied = new CompletableFuture<>();

  @Test
  void aRowMovesAwayAndBackWhileTheTableIsCopied(@TempDir Path scratch) {
    try (KeepNewest versions =
        new KeepNewest(new KeyIndex(scratch, 0), new Truncates(), scratch, this, new Counts())) {
      versions.followMoves(scratch);
      List.of(
              STORED,
              change(Change.DELETE, 1, 2, null),
              change(Change.UPSERT, 2, 2, null),
              change(Change.DELETE, 2, 3, null),
              change(Change.UPSERT, 1, 3, null))
          .forEach(versions::apply);
      copied.complete(null);
      assertThat(versions.hasWaiting()).isTrue();

      versions.resume(Duration.ofMinutes(1), versions::apply);
      versions.releaseMoves(false, versions::apply);
      versions.endCommit();

      assertThat(versions.<Anomaly>unexplained((reject, anomaly) -> anomaly)).isNull();
      StoredRow row = requireNonNull(versions.awaitRows().apply(STORED.key()));
      assertThat(row.version().offset()).isEqualTo(3);
      assertThat(row.cells().get(2)).asString(UTF_8).contains("large");
    }
  }

  private static Change change(int kind, long id, long at, @Nullable String text) {
    ByteWriter key = new ByteWriter();
    Cells.writeWhole(key, id);
    ByteWriter row = new ByteWriter();
    if (kind == Change.UPSERT) {
      row.writeUnsigned(1);
      Cells.writeWhole(row, id);
      row.writeUnsigned(2);
      if (text == null) {
        row.writeByte(Cells.UNCHANGED);
      } else {
        Cells.writeBlock(row, text.getBytes(UTF_8));
      }
    }
    return new Change(
        kind,
        kind != Change.UPSERT ? 0 : Change.CREATES | (text == null ? Change.HAS_UNCHANGED : 0),
        key.view(),
        new Version(Version.STREAMED, at, at, 0, at, at, 0, 7 + (int) id, at, at, kind),
        row.view(),
        Change.NOTHING);
  }

  @Override
  public boolean isAnswered(Anomaly anomaly) {
    return false;
  }

  @Override
  public void write(List<Write> writes) {}

  @Override
  public Consumer<RowCopies> rowReader() {
    return copies -> {
      copied.join();
      copies.put(STORED.key(), STORED.version().toBytes(), STORED.row());
    };
  }
}
