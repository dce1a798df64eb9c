package dev.tidemark.run;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.tidemark.commit.Problem;
import dev.tidemark.common.Counts;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.print.Console;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The test plays the job's part. */
class ReloadTest {
  private static final String NAME = "silver.orders";
  private static final String SOURCE = "public.orders";

  @TempDir Path home;
  private final StringWriter said = new StringWriter();
  private volatile Instant now = Instant.now();
  private Lake lake;
  private LoadedTable table;
  private Reload reload;

  @BeforeEach
  void load() {
    lake = new Lake(home, Map.of());
    table = LoadedTable.create(lake, NAME).publish(SOURCE, "", Map.of("inserted", 10L));
    reload = new Reload(lake, NAME, new Console(new PrintWriter(said)), () -> now);
  }

  @AfterEach
  void close() {
    lake.close();
  }

  @Test
  void aJobShowsByItsLockOrByRenewingItsLease() {
    assertThat(reload.hasJob()).isFalse();
    try (HomeLock lock = new HomeLock(home)) {
      lock.take(NAME);
      assertThat(reload.hasJob()).isTrue();
    }
    table.lease(Duration.ZERO);
    CompletableFuture<Boolean> renewed = CompletableFuture.supplyAsync(reload::hasJob);
    await().until(() -> table.lease(Duration.ZERO) != null && renewed.isDone());
    assertThat(renewed).isCompletedWithValue(true);

    now = Instant.now().plusSeconds(11);
    assertThat(reload.hasJob()).isFalse();
  }

  @Test
  void waitsPastAnEarlierPauseAndAnEarlierRequestAndCountsOnlyTheReload() {
    pause("The log has a gap.");
    CompletableFuture<Counts> counts = ask();

    table.publish(SOURCE, "earlier", Map.of("inserted", 10L));
    table.progress(Duration.ofSeconds(-1), "transaction 7");
    await().until(() -> said.toString().contains("waits for transaction 7"));
    table.publish(SOURCE, table.request(), Map.of("inserted", 12L, "unchanged", 10L));

    assertThat(counts.join().byLabel())
        .containsEntry("inserted", 2L)
        .containsEntry("unchanged", 10L);
  }

  @Test
  void aLaterRequestServesThisOneToo() {
    CompletableFuture<Counts> counts = ask();
    MirrorEdit.of(Committed.RELOAD, "later").applyTo(table.table());
    table.publish(SOURCE, "later", Map.of("inserted", 11L));

    assertThat(counts.join().get(Counts.Kind.INSERTED)).isOne();
  }

  @Test
  void failsWhenTheTablePauses() {
    CompletableFuture<Counts> counts = ask();
    pause("A column has another type.");

    assertThatThrownBy(counts::join).hasMessageContainingAll("is paused", "another type");
  }

  @Test
  void failsWhenTheJobIsGoneAndLeavesTheRequest() {
    CompletableFuture<Counts> counts = ask();
    now = now.plusSeconds(11);

    assertThatThrownBy(counts::join).hasMessageContaining("The job has stopped");
    assertThat(table.request()).isNotEmpty();
  }

  private CompletableFuture<Counts> ask() {
    CompletableFuture<Counts> counts = CompletableFuture.supplyAsync(reload::throughJob);
    await().until(() -> said.toString().contains("Asked the running job"));
    return counts;
  }

  private void pause(String why) {
    Problem.of(NAME, SOURCE, why, List.of(), true).store(lake, TableSpec.named(NAME));
  }
}
