package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.upsert;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.commit.Ledger;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.TableSpec;
import java.nio.file.Path;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An update that leaves a large value out, while the table's rows take long to read. */
class LargeValuesIT {
  private static volatile CompletableFuture<Void> storage = CompletableFuture.completedFuture(null);

  @TempDir Path home;
  private final String topic =
      TestKafka.create("large" + UUID.randomUUID() + ".online_retail", 1, Map.of());

  /** Local files, which the thread that copies rows has to wait for. */
  public static final class SlowFileIo implements FileIO {
    private static final long serialVersionUID = 1L;

    private final LocalFileIo files = new LocalFileIo();

    @Override
    public InputFile newInputFile(String location) {
      if (Thread.currentThread().getName().equals("tidemark-row-copies")) {
        try {
          storage.get();
        } catch (InterruptedException | ExecutionException e) {
          throw new IllegalStateException(e);
        }
      }
      return files.newInputFile(location);
    }

    @Override
    public OutputFile newOutputFile(String location) {
      return files.newOutputFile(location);
    }

    @Override
    public void deleteFile(String location) {
      files.deleteFile(location);
    }

    @Override
    public Map<String, String> properties() {
      return Map.of();
    }
  }

  @ParameterizedTest(name = "stopped meanwhile: {0}")
  @ValueSource(booleans = {false, true})
  void otherChangesAreCommittedMeanwhileAndNoneIsLost(boolean stopped) {
    Tool tool = new Tool(home);
    TestKafka.send(topic, noted(1, "long", 1));
    tool.once(topic).exits(0);
    storage = new CompletableFuture<>();
    String settings =
        tool.file("a.yaml", "catalog: {io-impl: '" + SlowFileIo.class.getName() + "'}");

    try (Running job =
        tool.start(topic, "--commit-interval", "100ms", "--no-maintenance", "--config", settings)) {
      TestKafka.send(topic, noted(2, "__debezium_unavailable_value", 2), upsert("b", 1, 3));
      Tool.awaitThat(
          () -> assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 1L, "b", 1L)));
      assertThat(committedOffset(tool)).isOne();
      VerifyTopicIT.assertVerdict(tool.on(topic, "verify"), "lagging");
      if (!stopped) {
        storage.complete(null);
        Tool.awaitThat(() -> assertThat(committedOffset(tool)).isEqualTo(3));
      }
      job.stop().exits(0);
    } finally {
      storage.complete(null);
    }
    tool.once(topic).exits(0);

    assertThat(tool.rows())
        .extracting(JsonNode::toString)
        .contains("{\"InvoiceNo\":\"a\",\"Quantity\":2,\"Note\":\"long\"}");
    VerifyTopicIT.assertVerdict(tool.on(topic, "verify"), "equal");
  }

  private long committedOffset(Tool tool) {
    return tool.withTable(TableSpec.DEFAULT_NAME, Ledger::of).topics().get(topic).offsets().get(0);
  }

  private static TestKafka.Message noted(int quantity, String note, long lsn) {
    return Events.event(
        "u",
        "a",
        "null",
        "{\"InvoiceNo\":\"a\",\"Quantity\":" + quantity + ",\"Note\":\"" + note + "\"}",
        lsn);
  }
}
