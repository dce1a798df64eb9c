package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The history, the feed and {@code erase} on a table that {@code alter} has changed. */
class AlteredHistoryIT {
  private static final List<String> EVENTS =
      List.of(
          event("c", "A", "secret1", 1), event("u", "A", "secret2", 2), event("c", "B", "bob", 3));

  @TempDir Path home;
  private Tool tool;

  @BeforeEach
  void start() {
    tool = new Tool(home);
  }

  @Test
  void aRedeliveryAfterAnAlterAddsNoVersion() {
    apply(EVENTS, "--history");
    tool.run("tag", "first").exits(0);
    tool.run("alter", "--retype-column", "Quantity=string").exits(0);
    tool.run("tag", "second").exits(0);
    tool.run("alter", "--drop-column", "Mail").exits(0);

    apply(List.of(EVENTS.get(2), EVENTS.get(1), EVENTS.get(0)));

    assertThat(tool.run("show", "--history", "--count").out().strip()).isEqualTo("3");
    assertThat(tool.run("changes", "--from=first", "--to=second").exits(2).err())
        .contains("cannot be compared");
    assertThat(tool.run("erase", "--where", "Quantity IS NULL").exits(2).err())
        .contains("takes no IS NULL");
  }

  @Test
  void versionsFromBeforeAChangeOfTheKeyAreErasedToo() throws IOException {
    apply(EVENTS, "--history");
    tool.run("alter", "--key", "Mail").exits(0);
    assertThat(tool.run("show", "--valid-at", "1h").exits(2).err()).contains("The key was changed");

    tool.run("erase", "--where", "Mail = secret2").exits(0);

    assertThat(StoredText.filesWith(home.resolve("warehouse"), "secret1")).isEmpty();
    assertThat(tool.rows()).hasSize(1);
  }

  @Test
  void aSnapshotThatCannotBeSearchedGoesInAnyCase() throws IOException {
    apply(EVENTS);
    apply(List.of(event("u", "A", "new", 4)));
    tool.run("alter", "--retype-column", "Quantity=string").exits(0);

    assertThat(tool.run("erase", "--where", "Quantity = 2").exits(0).out())
        .contains("cannot be searched");

    assertThat(StoredText.filesWith(home.resolve("warehouse"), "secret")).isEmpty();
  }

  @Test
  void aHistoryThatStartsAfterAnErasureKeepsTheValuesOut() throws IOException {
    apply(EVENTS);
    tool.run("erase", "--where", "InvoiceNo = A").exits(0);
    apply(List.of(event("u", "A", "new", 4)), "--history");

    apply(List.of(EVENTS.get(2), EVENTS.get(1), EVENTS.get(0)));

    assertThat(StoredText.filesWith(home.resolve("warehouse"), "secret")).isEmpty();
  }

  private void apply(List<String> events, String... options) {
    tool.run(
            ArrayUtils.addAll(
                new String[] {"apply", tool.file("events.jsonl", String.join("\n", events))},
                options))
        .exits(0);
  }

  private static String event(String op, String key, String mail, int lsn) {
    return "{\"op\":\"%s\",\"after\":{\"InvoiceNo\":\"%s\",\"Mail\":\"%s\",\"Quantity\":%d},\"source\":{\"lsn\":%4$d,\"ts_ms\":170000000000%4$d},\"ts_ms\":170000000000%4$d}"
        .formatted(op, key, mail, lsn);
  }
}
