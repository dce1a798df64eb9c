package dev.tidemark.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.commit.Problem;
import dev.tidemark.common.Json;
import dev.tidemark.run.LoadedTable;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the commands say of a table that is being loaded, and how reload finds its table. */
class LoadingTablesTest {
  /** Further ahead than any test takes, so that it never lapses. */
  private static final Duration FRESH = Duration.ofMinutes(-5);

  private static final Duration OLD = Duration.ofHours(1);

  @TempDir Path home;
  private Lake lake;
  private LoadedTable orders;

  private record Result(int status, String out, String err) {
    JsonNode json() {
      return Json.read(out, JsonNode.class);
    }
  }

  @BeforeEach
  void create() {
    lake = new Lake(home, Map.of());
    orders = LoadedTable.create(lake, "silver.orders");
  }

  @AfterEach
  void close() {
    lake.close();
  }

  @Test
  void aFirstLoadShowsInEveryCommandAndRaisesNoAlarm() {
    orders.progress(FRESH, "transaction 7");

    Result status = run("status --json --max-lag 1s");
    assertThat(status.status).isZero();
    assertThat(status.json().get("verdict").asText()).isEqualTo("loading");
    assertThat(status.json().get("load").toString())
        .isEqualTo(
            "{\"percent\":42,\"rows\":4200,\"secondsLeft\":30,\"waitingFor\":\"transaction 7\"}");
    assertThat(run("status --all").out.strip())
        .isEqualTo(
            "silver.orders is loading. Its first load is at 42%, 4,200 rows, about 30s left. It"
                + " waits for transaction 7.");
    for (String command : List.of("show --count", "changes --from start", "snapshots")) {
      assertThat(run(command).err).contains("has no rows yet", "42%");
    }
    Result verify = run("verify --jdbc-url jdbc:postgresql://localhost/unused --wait 0s --json");
    assertThat(verify.status).isEqualTo(3);
    assertThat(verify.json().get("verdict").asText()).isEqualTo("incomplete");
  }

  @Test
  void aStoppedLoadSaysWhatTheNextRunDoes() {
    orders.progress(OLD, "transaction 7");
    assertThat(run("status").out).contains("is stopped", "begins it again");

    orders.storeLoad();
    Result stopped = run("status --json");
    assertThat(stopped.status).isZero();
    assertThat(stopped.json().get("reason").asText()).contains("42%", "goes on with it");
    assertThat(stopped.json().at("/load/secondsLeft").isNull()).isTrue();
    assertThat(run("reload").err).contains("its first load is unfinished");

    orders.lease(OLD);
    assertThat(run("status").status).as("killed").isEqualTo(3);
  }

  @Test
  void aPauseCountsUntilTheLoadMovesAgain() {
    orders.storeLoad().lease(FRESH).progress(Duration.ofSeconds(1), null);
    Problem.of(orders.name(), "public.orders", "It broke.", List.of(), true)
        .store(lake, TableSpec.named(orders.name()));
    assertThat(run("status").out).contains("is paused", "42%").doesNotContain("left");

    orders.progress(FRESH, null);
    assertThat(run("status").out).contains("is loading");
  }

  @Test
  void aJobThatHasJustFailedIsNotLoading() {
    orders.storeLoad().progress(Duration.ofSeconds(1), null);
    Problem.of(orders.name(), "public.orders", "It broke.", List.of(), false)
        .store(lake, TableSpec.named(orders.name()));

    Result status = run("status");
    assertThat(status.out).contains("is stopped", "goes on with it", "It broke.");
    assertThat(status.status).isEqualTo(3);
  }

  @Test
  void aRequestShowsUntilItIsCarriedOut() {
    orders.publish("public.orders", "", Map.of()).progress(OLD, null);
    assertThat(run("status --json").json().get("load").isNull()).isTrue();
    assertThat(run("reload --no-wait").status).isZero();
    assertThat(run("status").out).contains("is stopped", "A reload is asked for");

    orders.lease(FRESH);
    assertThat(run("status").out).contains("is loading", "has yet to begin");

    orders.publish("public.orders", orders.request(), Map.of());
    assertThat(run("status --json").json().get("load").isNull()).isTrue();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --no-wait --table silver.orders                         | 0 | of silver.orders
          --no-wait --source-table public.items                   | 0 | of gold.things
          --no-wait --source-table items                          | 0 | of gold.things
          --no-wait --source-table public.* --table gold.things   | 0 | of gold.things
          --no-wait --config SETTINGS                             | 0 | of gold.things
          --no-wait --source-table public.*                       | 2 | takes one table
          --no-wait                                               | 2 | Choose a table
          --source-table public.items --table silver.orders       | 2 | mirrors public.orders
          --source-table public.other                             | 2 | mirrors public.other
          --table silver.order                                    | 2 | There is no table
          --table silver.files                                    | 2 | apply --complete
          --table silver.orders                                   | 2 | --jdbc-url
          --table silver.orders --load-connections 0              | 2 | at least 1
          """)
  void reloadFindsItsTableOrRefuses(String options, int status, String words) throws IOException {
    orders.publish("public.orders", "", Map.of());
    LoadedTable.create(lake, "gold.things").publish("public.items", "", Map.of());
    LoadedTable.create(lake, "silver.files");
    Path settings =
        Files.writeString(
            home.resolve("s.yaml"), "load-connections: 2\ntables:\n- source-table: public.items\n");

    Result result = run("reload " + options.replace("SETTINGS", settings.toString()));

    assertThat(result.out + result.err).contains(words);
    assertThat(result.status).isEqualTo(status);
    assertThat(orders.request().isEmpty()).isEqualTo(!words.equals("of silver.orders"));
  }

  private Result run(String command) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int status =
        new Cli(new PrintWriter(out), new PrintWriter(err), new Cli.Host() {})
            .run(ArrayUtils.addAll(command.split(" ", -1), "--home", home.toString()));
    return new Result(status, out.toString(), err.toString());
  }
}
