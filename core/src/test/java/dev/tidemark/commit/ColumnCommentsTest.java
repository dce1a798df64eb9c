package dev.tidemark.commit;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.common.Json;
import dev.tidemark.common.Limits;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.table.Companions;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.Lake;
import dev.tidemark.table.SchemaMerge;
import dev.tidemark.table.SchemaMerge.Column;
import dev.tidemark.table.TableSpec;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Comments belong to the users. They decide nothing, and Tidemark leaves them as they are. */
class ColumnCommentsTest {
  private static final String NAME = "silver.shops";
  private static final Column ID = text("id", Form.PLAIN);
  private static final Column OPENS = text("opens", Form.TIME_MILLIS);
  private static final Column HOURS =
      new Column(
          "hours",
          ColumnType.of(
              Types.ListType.ofOptional(
                  0,
                  Types.StructType.of(
                      NestedField.optional(
                          1, "from", Types.StringType.get(), Form.TIME.comment())))),
          false);

  private final Lake lake;

  ColumnCommentsTest(@TempDir Path home) {
    lake = new Lake(home, Map.of());
  }

  @AfterEach
  void close() {
    lake.close();
  }

  @Test
  void aCommentThatIsEditedRemovedOrCopiedChangesNoForm() {
    receive(ID, OPENS, HOURS, text("mail", Form.HASHED), text("city", Form.PLAIN));
    Schema before = lake.load(NAME).schema();

    comment("opens", "When the doors open");
    comment("hours.from", "Local time");
    comment("mail", null);
    comment("city", Form.UNTYPED.comment());

    assertThat(formOf("opens")).isEqualTo(Form.TIME_MILLIS);
    assertThat(formOf("hours.from")).isEqualTo(Form.TIME);
    assertThat(formOf("mail")).isEqualTo(Form.HASHED);
    assertThat(formOf("city")).isEqualTo(Form.PLAIN);
    assertThat(lake.load(NAME).schemas().values()).allMatch(before::sameSchema);
  }

  @Test
  void commentsSurviveNewColumnsNewFormsAndNewFieldIds() {
    receive(ID, OPENS, HOURS, text("card", Form.PLAIN), text("note", Form.UNTYPED));
    List<String> columns = List.of("id", "opens", "hours.from", "card", "note");
    columns.forEach(column -> comment(column, "About " + column));

    receive(text("card", Form.MASKED));
    receive(
        new Column("note", ColumnType.of(Types.LongType.get()), true), text("closes", Form.TIME));

    assertThat(columns).allMatch(column -> ("About " + column).equals(commentOf(column)));
    assertThat(lake.load(NAME).schema().findType("note")).isEqualTo(Types.LongType.get());
    assertThat(formOf("note")).isEqualTo(Form.PLAIN);
    assertThat(formOf("card")).isEqualTo(Form.MASKED);
    assertThat(formOf("closes")).isEqualTo(Form.TIME);
    assertThat(commentOf("closes")).isEqualTo(Form.TIME.comment());
  }

  @Test
  void aTaskThatMissedANewFormDoesNotTakeItBack() {
    receive(ID, text("card", Form.PLAIN));
    comment("card", "The last four digits");
    CatalogSchema stale = new CatalogSchema(lake, TableSpec.named(NAME));

    receive(text("card", Form.MASKED));
    receive(stale, OPENS);

    assertThat(formOf("card")).isEqualTo(Form.MASKED);
  }

  @Test
  void formsThatOnlyCommentsHoldAreReadAndThenStoredByTheFirstCommit() {
    lake.create(
        NAME,
        SchemaMerge.of(
            null, 0, List.of(ID, OPENS, HOURS, text("note", Form.UNTYPED)), List.of("id")),
        PartitionSpec.unpartitioned(),
        Map.of());
    int note = ofOtherEngine().schema().findField("note").fieldId();
    ofOtherEngine().updateSchema().deleteColumn("note").commit();
    assertThat(formOf("opens")).isEqualTo(Form.TIME_MILLIS);

    Commits.apply(lake.load(NAME), staged -> staged.newAppend().commit());
    comment("opens", "When the doors open");
    comment("hours.from", null);

    assertThat(formOf("opens")).isEqualTo(Form.TIME_MILLIS);
    assertThat(formOf("hours.from")).isEqualTo(Form.TIME);
    Schema first = requireNonNull(lake.load(NAME).schemas().get(0));
    assertThat(ColumnType.of(first.findField(note)).form()).isEqualTo(Form.UNTYPED);
  }

  @Test
  void aReleaseThatCanStillWriteTheTableKeepsItsFormsInComments() {
    createAsEarlierRelease();

    Commits.apply(lake.load(NAME), staged -> staged.newAppend().commit());
    ofOtherEngine()
        .updateSchema()
        .addColumn("closes", Types.StringType.get(), Form.TIME.comment())
        .commit();

    assertThat(formOf("closes")).isEqualTo(Form.TIME);
  }

  @Test
  void aCommandsWriteStoresTheFormsAndShutsOutEarlierReleases() {
    Table table = createAsEarlierRelease();

    CommandCommit alter = new CommandCommit(lake, NAME, table, "alter");
    alter.commit(table, alter.ledger(), staged -> new FileChanges());
    comment("opens", "When the doors open");

    assertThat(Ledger.of(lake.load(NAME)).format()).isEqualTo(Ledger.FORMAT);
    assertThat(formOf("opens")).isEqualTo(Form.TIME_MILLIS);
  }

  private Table createAsEarlierRelease() {
    Ledger ledger = new Ledger(3, Map.of(), null, Map.of(), "", Map.of(), false);
    return lake.create(
        NAME,
        SchemaMerge.of(null, 0, List.of(ID, OPENS), List.of("id")),
        PartitionSpec.unpartitioned(),
        MirrorEdit.of(Committed.LEDGER, Json.write(ledger))
            .set(Committed.TOKEN, FencingToken.EMPTY)
            .values());
  }

  @Test
  void theCompanionsDoNotDependOnTheirCommentsEither() {
    receive(ID, OPENS);
    Table history = Tables.history(lake, TableSpec.named(NAME), lake.load(NAME));
    HistoryCommit.settle(lake.load(NAME), history);
    String name = Lake.nameOf(history);
    lake.load(name).updateSchema().updateColumnDoc("opens", "As it was").commit();
    Table rejects = lake.load(Companions.rejects(NAME));
    rejects.updateSchema().updateColumnDoc("_cdc_stream", "Internal").commit();

    receive(text("closes", Form.TIME));
    HistoryCommit.settle(lake.load(NAME), history);

    assertThat(Companions.isBookkeeping(rejects.schema().findField("_cdc_stream"))).isTrue();
    assertThat(Lake.metadata(history).schema().findField("opens").doc()).isEqualTo("As it was");
    assertThat(history.schema().findField("opens"))
        .isEqualTo(lake.load(NAME).schema().findField("opens"));
  }

  @Test
  void theWidestTableKeepsEveryForm() {
    receive(
        IntStream.range(0, Limits.COLUMNS)
            .mapToObj(i -> i == 0 ? ID : text("c" + i, Form.TIME))
            .toArray(Column[]::new));
    comment("c7", "The seventh");

    assertThat(lake.load(NAME).schema().columns())
        .filteredOn(column -> ColumnType.of(column).form() == Form.TIME)
        .hasSize(Limits.COLUMNS - 1);
  }

  private static Column text(String name, Form form) {
    return new Column(name, new ColumnType(Types.StringType.get(), form), false);
  }

  /** Changes the table as a decoder does for a row with these columns. */
  private void receive(Column... columns) {
    receive(new CatalogSchema(lake, TableSpec.named(NAME)), columns);
  }

  private static void receive(CatalogSchema table, Column... columns) {
    table.change(
        SchemaMerge.of(table.schema(), table.lastColumnId(), List.of(columns), List.of("id")));
  }

  private Table ofOtherEngine() {
    return lake.catalog().loadTable(TableIdentifier.parse(NAME));
  }

  private void comment(String column, @Nullable String text) {
    ofOtherEngine().updateSchema().updateColumnDoc(column, text).commit();
  }

  private @Nullable String commentOf(String column) {
    return ofOtherEngine().schema().findField(column).doc();
  }

  private Form formOf(String column) {
    return ColumnType.of(lake.load(NAME).schema().findField(column)).form();
  }
}
