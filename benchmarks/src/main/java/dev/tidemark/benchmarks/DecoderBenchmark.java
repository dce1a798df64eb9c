package dev.tidemark.benchmarks;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Counts;
import dev.tidemark.common.Json;
import dev.tidemark.common.OnBadRecord;
import dev.tidemark.debezium.DebeziumEvent;
import dev.tidemark.decode.EventDecoder;
import dev.tidemark.decode.Origin;
import dev.tidemark.decode.RawRecord;
import dev.tidemark.event.Printed;
import dev.tidemark.table.DraftSchema;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** The time to decode one event of the mixed workload, beside Jackson's to parse it. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Fork(1)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 4, time = 1)
public class DecoderBenchmark {
  private static final int EVENTS = 1024;
  private static final Line LINE =
      new Line(
          "900001",
          ",\"StockCode\":\"TM-101\",\"Description\":\"DRIFTWOOD COAT HOOK,"
              + " LARGE\",\"Quantity\":",
          6,
          ",\"InvoiceDate\":1740993300000000,\"UnitPrice\":4.25,\"CustomerID\":52001.0,\"Country\":\"United"
              + " Kingdom\"}");

  @Param({"true", "false"})
  public boolean schemas;

  private final List<Printed> records = new ArrayList<>();
  private final Origin origin = Origin.partition("topic", "", 0, false, false);
  private final DebeziumEvent event = new DebeziumEvent();
  private final ByteWriter out = new ByteWriter();
  private final EventDecoder decoder =
      new EventDecoder(
          TableSpec.named(TableSpec.DEFAULT_NAME),
          new DraftSchema(null),
          OnBadRecord.STOP,
          change -> change.write(out),
          new Counts());
  private int next;

  @Setup
  public void makeEvents() {
    new Workload(List.of(LINE), schemas, (key, value) -> records.add(new Printed(key, value)))
        .mixed(EVENTS);
  }

  @Benchmark
  public int decode() {
    out.clear();
    int offset = next++ & EVENTS - 1;
    decoder.decode(new RawRecord(origin, offset, 0, 0, event.of(records.get(offset))));
    return out.size();
  }

  @Benchmark
  public JsonNode parseWithJackson() throws IOException {
    return Json.MAPPER.readTree(records.get(next++ & EVENTS - 1).value());
  }
}
