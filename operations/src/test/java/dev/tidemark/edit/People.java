package dev.tidemark.edit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.change.Version;
import dev.tidemark.commit.CommandCommit;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.commit.Tables;
import dev.tidemark.history.HistoryStart;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.query.RowJson;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.FileRows;
import dev.tidemark.table.scan.StoredKeys;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.mutable.MutableBoolean;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;

/**
 * A real table of people, written as a job would write it, for the tests of the commands that edit
 * it.
 */
public final class People implements AutoCloseable {
  public static final String NAME = "silver.people";
  private static final TableSpec SPEC = TableSpec.named(NAME);
  private static final Schema SCHEMA =
      new Schema(
          List.of(
              NestedField.required(1, "id", Types.LongType.get()),
              NestedField.optional(2, "name", Types.StringType.get()),
              NestedField.optional(3, "age", Types.StringType.get()),
              NestedField.optional(4, Companions.VERSION_COLUMN, Types.BinaryType.get())),
          Set.of(1));

  public final Lake lake;
  private long position;

  public People(Path home) {
    lake = new Lake(home, Map.of());
    lake.checkWritable();
    Tables.create(lake, SPEC, SCHEMA);
  }

  public Table table() {
    return lake.load(NAME);
  }

  /** Commits rows such as {@code "1 ann 30"} in one file. An id alone deletes its row. */
  public Snapshot write(String... changes) {
    Table table = table();
    Set<Long> ids = new HashSet<>();
    List<Record> rows = new ArrayList<>();
    for (String change : changes) {
      String[] words = change.split(" ", -1);
      Record row = GenericRecord.create(SCHEMA).copy("id", Long.valueOf(words[0]));
      ids.add(Long.valueOf(words[0]));
      if (words.length > 1) {
        rows.add(StoredKeys.stamped(row.copy("name", words[1], "age", words[2]), nextVersion()));
      }
    }
    List<DataFile> files =
        rows.isEmpty()
            ? List.of()
            : List.of(new NewFiles(table).write(SCHEMA, table.spec(), null, rows::forEach));
    CommandCommit commit = new CommandCommit(lake, NAME, table, "test");
    commit.commit(
        table,
        commit.ledger(),
        staged ->
            FileChanges.deleting(
                    staged, SCHEMA.select("id"), row -> ids.contains((Long) row.get(0)))
                .adding(files));
    return table().currentSnapshot();
  }

  private Version nextVersion() {
    position++;
    return new Version(
        Version.STREAMED, position, position, 0, position, position, 0, 1, position, position, 100);
  }

  /** Adds the reject of an insert, as the next record of a topic. */
  public DataFile reject(long id, String name) {
    Table rejects = Tables.rejects(lake, SPEC);
    Record row =
        GenericRecord.create(rejects.schema())
            .copy("topic", "people", "partition", 0, "offset", ++position)
            .copy(
                "_cdc_stream",
                "people",
                "value",
                UTF_8.encode(
                    "{\"op\":\"c\",\"after\":{\"id\":%d,\"name\":\"%s\"}}".formatted(id, name)));
    DataFile file =
        new NewFiles(rejects).write(rejects.schema(), rejects.spec(), null, out -> out.accept(row));
    rejects.newAppend().appendFile(file).commit();
    return file;
  }

  public void keepHistory() {
    Tables.applyProperties(lake, NAME, MirrorEdit.of(Chosen.HISTORY, true).values());
    HistoryStart.run(lake, SPEC, table());
  }

  /** By Iceberg's own reader, each row as its values. */
  public List<String> rows() {
    return rows(NAME);
  }

  public List<String> rows(String member) {
    Table table = lake.load(member);
    List<String> rows = new ArrayList<>();
    try (CloseableIterable<Record> read = IcebergGenerics.read(table).build()) {
      read.forEach(
          row ->
              rows.add(
                  RowJson.of(table.schema().asStruct(), row)
                      .valueStream()
                      .map(JsonNode::asText)
                      .collect(Collectors.joining(" "))));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return rows.stream().sorted().toList();
  }

  /**
   * Whether any data file of the table or a companion has this text, be it in a snapshot or not.
   */
  public boolean anyFileHas(String text) throws IOException {
    MutableBoolean found = new MutableBoolean();
    for (String member : Companions.withHistory(lake, NAME)) {
      Table table = lake.load(member);
      try (Stream<Path> files = Files.walk(LocalFileIo.path(table.location()))) {
        for (Path file : files.filter(each -> each.toString().endsWith(".parquet")).toList()) {
          for (Schema schema : table.schemas().values()) {
            FileRows.forEach(
                table,
                file.toString(),
                schema,
                (row, place) -> {
                  for (int i = 0; i < row.size(); i++) {
                    Object value =
                        row.get(i) instanceof ByteBuffer bytes
                            ? UTF_8.decode(bytes.duplicate())
                            : row.get(i);
                    found.setValue(found.isTrue() || String.valueOf(value).contains(text));
                  }
                });
          }
        }
      }
    }
    return found.isTrue();
  }

  @Override
  public void close() {
    lake.close();
  }
}
