package dev.tidemark.print;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.commit.LoadProgress;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class ConsoleTest {
  private static final String UP = "\u001b[A";

  private final StringWriter written = new StringWriter();
  private final PrintWriter err = new PrintWriter(new EscapingWriter(written));
  private Instant now = Instant.EPOCH;
  private final Console log = new Console(err, null, () -> now);
  private final Console terminal = new Console(err, new PrintWriter(written), () -> now);

  @Test
  void aShortLoadIsNeverShown() {
    for (Console console : List.of(log, terminal)) {
      tell(console, 2, null, "silver.a");
      console.endLoad("silver.a");
    }
    assertThat(written.toString()).isEmpty();
  }

  @Test
  void aLogGetsALineNowAndThen() {
    tell(log, 25, null, "silver.a");

    assertThat(written.toString().lines())
        .hasSize(3)
        .containsOnly("silver.a is loading: 50%, 1,000 rows, about 1m 30s left");
  }

  @Test
  void barsStayBelowOtherLinesAndLeaveNothingBehind() {
    terminal.say("first");
    tell(terminal, 4, null, "silver.a", "silver.long");
    terminal.say("second");
    assertThat(screen())
        .containsExactly(
            "first",
            "second",
            "silver.a    [########--------] 50%, 1,000 rows, about 1m 30s left",
            "silver.long [########--------] 50%, 1,000 rows, about 1m 30s left");

    terminal.endLoad("silver.a");
    assertThat(screen()).hasSize(3).last().asString().startsWith("silver.long");
    terminal.endLoads();
    assertThat(screen()).containsExactly("first", "second");
  }

  @Test
  void aBarGoesOnceItsLoadIsSilent() {
    tell(terminal, 3, null, "silver.a");
    terminal.dropSilentLoads();
    assertThat(screen()).hasSize(1);

    now = now.plusSeconds(10);
    terminal.dropSilentLoads();
    assertThat(screen()).isEmpty();
  }

  @Test
  void aThousandTablesTakeAFewLinesAndNameTheirWaitOnce() {
    String[] tables = IntStream.range(0, 1000).mapToObj(i -> "silver.t" + i).toArray(String[]::new);
    tell(terminal, 4, "transaction 7", tables);

    assertThat(screen())
        .hasSize(7)
        .startsWith("The load of silver.t0 waits for transaction 7.")
        .endsWith("and 995 more tables");
  }

  @Test
  void aNewWaitIsToldAtOnce() {
    tell(log, 1, "transaction 7", "silver.a");
    tell(log, 1, "transaction 8", "silver.a");

    assertThat(written.toString().lines())
        .containsExactly(
            "The load of silver.a waits for transaction 7.",
            "The load of silver.a waits for transaction 8.");
  }

  @Test
  void namesCannotActOnTheTerminal() {
    tell(terminal, 3, "one\ntwo", "silver.\u001b[2J\r");

    assertThat(screen()).hasSize(2).allMatch(line -> line.contains("silver.\\u001b[2J\\r"));
  }

  private void tell(Console console, int seconds, @Nullable String waitingFor, String... tables) {
    for (int second = 0; second < seconds; second++) {
      now = now.plusSeconds(1);
      for (String table : tables) {
        console.loading(table, LoadProgress.of("load", 50, 1000, 90L, waitingFor));
      }
    }
  }

  /** What a terminal would show. */
  private List<String> screen() {
    List<String> rows = new ArrayList<>();
    for (String part : written.toString().split("(?<=\n)|(?<=\u001b\\[[AJ])", -1)) {
      if (part.equals(UP)) {
        rows.remove(rows.size() - 1);
      } else if (part.endsWith("\n")) {
        rows.add(part.replaceAll("\u001b\\[\\?7[lh]", "").stripTrailing());
      }
    }
    return rows;
  }
}
