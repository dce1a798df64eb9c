package dev.tidemark.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.change.ColumnType;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.maintenance.Maintenance;
import dev.tidemark.mirror.Learned;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.SchemaMerge;
import dev.tidemark.table.TableSpec;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EarlierFilesTest {
  private static final String NAME = "silver.lines";
  private static final String COMPANION = Companions.knownFiles(NAME);
  private static final int MANY = EarlierFiles.MOST_PROPERTIES;

  private final Lake lake;

  EarlierFilesTest(@TempDir Path home) {
    lake = new Lake(home, Map.of());
    create();
  }

  @AfterEach
  void close() {
    lake.close();
  }

  @Test
  void aFewFilesStayInTheProperties() {
    assertThat(receive(0, MANY - 1, Instant.EPOCH)).isFalse();
    assertThat(lake.find(COMPANION)).isNull();
    assertThat(timesOf(0)).isEmpty();
  }

  @Test
  void theMetadataDoesNotGrowAndNoFileIsForgotten() {
    int rounds = 6;
    for (int round = 0; round < rounds; round++) {
      assertThat(receive(round * MANY, MANY, Instant.ofEpochSecond(round))).isTrue();
      assertThat(Mirror.of(lake.load(NAME)).spelled()).hasSizeLessThan(20);
    }
    Maintenance.runWithCompanions(lake, NAME);

    assertThat(lake.load(COMPANION).currentSnapshot().summary())
        .containsEntry("total-data-files", "1");
    for (int round = 0; round < rounds; round++) {
      assertThat(timesOf(round * MANY + 7)).containsExactly(Instant.ofEpochSecond(round));
    }
    assertThat(timesOf(rounds * MANY)).isEmpty();
    assertThat(lake.tableNames()).containsExactly(NAME);
  }

  @Test
  void filesThatAReplayBringsBackAreNotStoredTwice() {
    receive(0, MANY, Instant.EPOCH);
    receive(0, MANY, Instant.EPOCH);
    assertThat(lake.load(COMPANION).snapshots()).hasSize(1);
    assertThat(Mirror.of(lake.load(NAME)).recentFiles().spelled()).isEmpty();
  }

  @Test
  void aFileThatWasTakenAsNewAgainHasBothTimes() {
    receive(0, MANY, Instant.EPOCH);
    receive(0, MANY, Instant.ofEpochSecond(9));
    assertThat(timesOf(0)).containsExactlyInAnyOrder(Instant.EPOCH, Instant.ofEpochSecond(9));
  }

  @Test
  void aTableThatIsMadeAnewKnowsNoneOfTheFormerOnesFiles() {
    receive(0, MANY, Instant.EPOCH);
    lake.catalog().dropTable(TableIdentifier.parse(NAME), false);
    create();
    receive(MANY, MANY, Instant.EPOCH);
    assertThat(timesOf(0)).isEmpty();
    assertThat(timesOf(MANY)).hasSize(1);
  }

  @Test
  void aDroppedCompanionIsRefusedUntilTheTableForgetsIt() {
    receive(0, MANY, Instant.EPOCH);
    lake.catalog().dropTable(TableIdentifier.parse(COMPANION), false);
    assertThatThrownBy(() -> timesOf(0))
        .isInstanceOf(TidemarkException.class)
        .hasMessageContainingAll(COMPANION, Learned.EARLIER_FILES.name());

    lake.load(NAME).updateProperties().remove(Learned.EARLIER_FILES.name()).commit();
    assertThat(timesOf(0)).isEmpty();
  }

  private void create() {
    SchemaMerge.Column id =
        new SchemaMerge.Column("id", ColumnType.of(Types.LongType.get()), false);
    Tables.create(lake, TableSpec.named(NAME), SchemaMerge.of(null, 0, List.of(id), List.of("id")));
  }

  /** Returns whether the properties were then moved. */
  private boolean receive(int first, int count, Instant time) {
    MirrorEdit files = new MirrorEdit();
    IntStream.range(first, first + count).forEach(i -> files.set(Learned.FILE_ROWS.of(i), time));
    Commits.apply(lake.load(NAME), files::applyTo);
    return EarlierFiles.takeOver(lake, TableSpec.named(NAME), lake.load(NAME));
  }

  private List<Instant> timesOf(int file) {
    return EarlierFiles.timesOf(
        lake, NAME, lake.load(NAME), List.of(Learned.FILE_ROWS.of(file).name()));
  }
}
