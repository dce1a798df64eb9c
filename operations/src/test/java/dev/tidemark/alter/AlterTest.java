package dev.tidemark.alter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.audit.status.Health;
import dev.tidemark.audit.status.StatusReader;
import dev.tidemark.change.ColumnType;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.edit.People;
import dev.tidemark.edit.WithPeople;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.Companions;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.Lake;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.scan.SnapshotFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

class AlterTest extends WithPeople {

  @Test
  void aRenameWritesNoRowAndIsRemembered() {
    Alter.Result result = alter(Alteration.of(List.of("--rename-column", "name=called")), false);

    assertThat(result)
        .isEqualTo(new Alter.Result(null, List.of("rename name to called"), 0, Map.of()));
    assertThat(people.table().schema().findField("called").fieldId()).isEqualTo(2);
    assertThat(Mirror.of(people.table()).columnOf("name", List.of())).isEqualTo("called");
  }

  @Test
  void aRowWhoseValueChangesMovesToItsNewPartition() {
    people.table().updateSchema().addColumn("town", Types.StringType.get()).commit();
    people.table().updateSpec().addField("town").commit();
    Table table = people.table();
    PartitionKey none = new PartitionKey(table.spec(), table.schema());
    Record cy = GenericRecord.create(table.schema()).copy("id", 3L, "name", "cy", "age", "50");
    table
        .newAppend()
        .appendFile(
            new NewFiles(table).write(table.schema(), table.spec(), none, out -> out.accept(cy)))
        .commit();

    alter(Alteration.of(List.of("--rename-column", "town=name")), false);

    assertThat(people.rows()).containsExactly("1 30 ann", "2 40 bob", "3 50 cy");
  }

  @Test
  void aKeyColumnTakesAFormerNameThatTheTableNeverHad() {
    alter(Alteration.of(List.of("--rename-column", "number=id")), false);

    assertThat(Mirror.of(people.table()).columnOf("number", List.of())).isEqualTo("id");
    assertThat(people.rows()).containsExactly("1 ann 30", "2 bob 40");
  }

  @Test
  void aCommentFollowsItsColumnToAnotherNameAndType() {
    people.table().updateSchema().updateColumnDoc("age", "In years").commit();

    alter(
        new Alteration(
            Map.of("age", "years"),
            Map.of("years", ColumnType.parse("int")),
            List.of(),
            List.of(),
            List.of(),
            Map.of(),
            Map.of(),
            List.of(),
            null,
            false,
            Map.of()),
        false);

    assertThat(Lake.metadata(people.table()).schema().findField("years").doc())
        .isEqualTo("In years");
    assertThat(people.rows()).containsExactly("1 ann 30", "2 bob 40");
  }

  @Test
  void aRetypeConvertsTheLiveRowsAndTheHistory() {
    people.write("2 bob 041", "3 cy old", "4 dee 50");
    people.write("3");
    people.keepHistory();

    assertThat(alter(retypingAge(false), false).rowsRewritten()).isEqualTo(3);

    assertThat(people.table().schema().findType("age")).isEqualTo(Types.IntegerType.get());
    assertThat(people.rows()).containsExactly("1 ann 30", "2 bob 41", "4 dee 50");
    assertThat(people.rows(HistoryTable.name(People.NAME)))
        .hasSize(3)
        .anyMatch(version -> version.startsWith("2 bob 41 "));
  }

  @Test
  void aTimestampThatIsMadeTextHasLaterEventsSpelledLikeItsStoredValues() {
    for (String type : List.of("timestamptz", "string", "string")) {
      alter(changing(Map.of("seen", ColumnType.parse(type)), List.of(), List.of(), false), false);
    }

    assertThat(ColumnType.of(people.table().schema().findField("seen")))
        .isEqualTo(ColumnType.TIMESTAMP_TEXT);
  }

  @Test
  void aValueThatDoesNotFitIsRefusedOrCountedAndNeitherWritesAnything() {
    Snapshot before = people.write("3 cy old");

    assertThatThrownBy(() -> alter(retypingAge(false), false))
        .hasMessageContainingAll("id=3", "--null-misfits");
    assertThat(alter(retypingAge(true), true).nulled()).containsEntry("age", 1L);

    assertThat(people.table().currentSnapshot()).isEqualTo(before);
  }

  @Test
  void aNewKeyHasToBeUniqueAndTheDeletedKeysFollowIt() {
    people.write("3 cy 40");
    assertThatThrownBy(() -> alter(changing(Map.of(), List.of(), List.of("age"), false), false))
        .hasMessageContaining("the same key as another");

    alter(changing(Map.of(), List.of(), List.of("name"), false), false);

    assertThat(Companions.keyNames(people.table().schema())).containsExactly("name");
    assertThat(Companions.keyNames(people.lake.load(Companions.deleted(People.NAME)).schema()))
        .containsExactly("name");
  }

  @Test
  void aPurgeThatWasCutShortShowsInTheStatusAndTheNextAlterFinishesIt() throws IOException {
    Path rejects = LocalFileIo.path(SnapshotFiles.path(people.reject(3, "cy")));
    Path away = Files.move(rejects, home.resolve("away"));
    assertThatThrownBy(() -> alter(changing(Map.of(), List.of("name"), List.of(), false), false))
        .isInstanceOf(TidemarkException.class);
    Files.move(away, rejects);
    assertThat(people.rows()).containsExactly("1 30", "2 40");
    assertThat(people.anyFileHas("ann")).isTrue();
    assertThat(health().reason()).contains("An alter was cut short");
    assertThat(health().urgent()).isTrue();

    assertThat(alter(Alteration.of(List.of("--rename-column", "age=years")), false).purged())
        .isNotNull();

    assertThat(people.anyFileHas("ann")).isFalse();
    assertThat(people.anyFileHas("\"cy\"")).isFalse();
    assertThat(health().urgent()).isFalse();
  }

  private Health health() {
    try (StatusReader reader = new StatusReader(people.lake, null, null, null)) {
      return reader.read(People.NAME, people.table(), List.of()).health();
    }
  }

  private Alter.Result alter(Alteration wanted, boolean dryRun) {
    return new Alter(people.lake, People.NAME, wanted).run(dryRun);
  }

  private static Alteration retypingAge(boolean nullMisfits) {
    return changing(Map.of("age", ColumnType.parse("int")), List.of(), List.of(), nullMisfits);
  }

  private static Alteration changing(
      Map<String, ColumnType> retypes,
      List<String> excludes,
      List<String> key,
      boolean nullMisfits) {
    return new Alteration(
        Map.of(),
        retypes,
        List.of(),
        excludes,
        List.of(),
        Map.of(),
        Map.of(),
        key,
        null,
        nullMisfits,
        Map.of());
  }
}
