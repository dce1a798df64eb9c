package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.load.Load;
import dev.tidemark.load.StoredLoad;
import java.util.List;
import java.util.Optional;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.AfterEach;

/** A database whose tables are loaded in small chunks, which a test lets pass one by one. */
abstract class LoadScene extends DatabaseScene {
  static final int ROWS = 100;
  static final int CHUNK_ROWS = 10;

  ChunkGate gate;

  /** The table {@code people} has {@link #ROWS} rows, each with an address of its own. */
  void openPeople(LoggedDatabase.Kind kind, String... more) throws Exception {
    open(kind, "CREATE TABLE people (id int PRIMARY KEY, n int, email varchar(40))");
    database.execute(
        "INSERT INTO people SELECT i, 0, concat('person', i, '@example.com') FROM "
            + database.numbers(ROWS));
    database.execute(more);
    gate = database.gate();
  }

  @AfterEach
  void dropDatabase() throws Exception {
    database.drop();
  }

  /** Adds the size of the chunks to these options. */
  String[] inChunks(String... options) {
    String settings = "table-properties: {tidemark.load.chunk-rows: " + CHUNK_ROWS + "}";
    return ArrayUtils.addAll(options, "--config", tool.file("settings.yaml", settings));
  }

  /** Lets some chunks of a table pass, and waits until they are stored and the next is held. */
  void admit(String table, int chunks) {
    gate.admit(chunks);
    Tool.awaitThat(() -> assertThat(gate.waiting()).isPositive());
    Tool.awaitThat(() -> assertThat(storedChunks(table)).hasSize(gate.admitted()));
  }

  /**
   * Lets two chunks pass, of which one may not be stored: it can be of an attempt that a fault has
   * ended, or hold an erased row.
   */
  void admitUntilStored(String table, int chunks) {
    gate.admit(2);
    Tool.awaitThat(() -> assertThat(storedChunks(table)).hasSizeGreaterThanOrEqualTo(chunks));
  }

  List<Load.Part> storedChunks(String table) {
    return tool.withTable(
        "silver." + table,
        found ->
            Optional.ofNullable(new StoredLoad(found).load()).map(Load::chunks).orElse(List.of()));
  }

  boolean hasSnapshot(String table) {
    return tool.withTable("silver." + table, Table::currentSnapshot) != null;
  }

  JsonNode status(String table) {
    return tool.run("status", "--table", "silver." + table, "--json").json();
  }

  void assertPeopleMirrored() throws Exception {
    assertMirrored("people", "id", "n", "email");
  }
}
