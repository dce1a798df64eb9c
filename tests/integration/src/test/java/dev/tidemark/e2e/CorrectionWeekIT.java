package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.tidemark.fixtures.Workspace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A week of corrections to the retail seeds, in any order and with repeats, judged by a model. */
class CorrectionWeekIT {
  private static final Path SEEDS = Workspace.ROOT.resolve("seeds/invoices.csv");
  private static final String HEADER =
      "op,InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country,CorrectedAt\n";
  private static final List<String> INVOICES =
      List.of("900001", "900002", "900003", "900004", "900005", "C900006", "900010");

  private record Line(String invoice, int number, int quantity, double price) {}

  @TempDir Path home;
  private final Map<String, List<Line>> model = new TreeMap<>();
  private Tool tool;
  private @Nullable String topic;

  @Test
  void endsAtTheModel() throws IOException {
    week(1, false);
  }

  @Tag("slow")
  @ParameterizedTest
  @CsvSource({"3,false", "4,true", "5,false", "6,true"})
  void endsAtTheModelThroughKafkaAndInOtherOrders(long seed, boolean throughKafka)
      throws IOException {
    week(seed, throughKafka);
  }

  private void week(long seed, boolean throughKafka) throws IOException {
    Random random = new Random(seed);
    tool = new Tool(home);
    topic = throughKafka ? TestKafka.newTopic() : null;
    send(SEEDS.toString(), "--key", "InvoiceNo,LineNo", "--number-lines", "LineNo");
    int[] quantities = {6, 2, 1, 3, 12, -2};
    double[] prices = {4.25, 12.5, 18.0, 27.95, 3.1, 4.25};
    IntStream.range(0, 6)
        .forEach(
            i ->
                model.put(
                    INVOICES.get(i),
                    List.of(new Line(INVOICES.get(i), 1, quantities[i], prices[i]))));
    List<String> files = new ArrayList<>();
    for (int day = 10; day < 17; day++) {
      String text = corrections(random, "2025-03-" + day + " 18:00:00");
      files.add(tool.file(day + ".csv", text));
      if (day % 3 == 0) {
        files.add(tool.file(day + "-again.csv", text.replace("\n", "\r\n")));
      }
    }
    Collections.shuffle(files, random);
    String bad =
        tool.file(
            "bad.csv",
            "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country,CorrectedAt\n"
                + "900002,TM-1,Oops,5000,2025-03-03 09:00:00,1.0,1.0,France,\n"
                + "999999,TM-1,Oops,1,2025-03-03 09:00:00,1.0,1.0,France,\n");

    for (String file : files) {
      send(file, "--replace-by", "InvoiceNo", "--version-column", "CorrectedAt");
      if (file.equals(files.get(4))) {
        List<Line> before = lines();
        tool.run("tag", "before_load").exits(0);
        send(bad, "--replace-by", "InvoiceNo", "--no-version-column");
        assertThat(lines()).contains(new Line("900002", 1, 5000, 1));
        tool.run("undo", "--to", "before_load").exits(0);
        assertThat(lines()).containsExactlyInAnyOrderElementsOf(before);
      }
    }
    send(bad, "--replace-by", "InvoiceNo", "--no-version-column");
    if (topic != null) {
      tool.on(topic, "replay").exits(0);
    }

    List<Line> expected = model.values().stream().flatMap(List::stream).toList();
    assertThat(lines()).containsExactlyInAnyOrderElementsOf(expected);
    assertThat(revenue(lines())).isCloseTo(revenue(expected), within(1e-6)).isNotZero();
  }

  /** One day's file, which the model takes in the order of the days. */
  private String corrections(Random random, String time) {
    StringBuilder text = new StringBuilder(HEADER);
    List<String> chosen = new ArrayList<>(INVOICES);
    Collections.shuffle(chosen, random);
    for (String invoice : chosen.subList(0, 3)) {
      List<Line> lines =
          IntStream.rangeClosed(1, random.nextInt(4))
              .mapToObj(
                  number ->
                      new Line(invoice, number, 1 + random.nextInt(50), 0.5 + random.nextInt(20)))
              .toList();
      model.put(invoice, lines);
      text.append(lines.isEmpty() ? "D," + invoice + ",,,,,,,," + time + "\n" : "");
      lines.forEach(
          line ->
              text.append(
                  "U,%s,TM-101,Coat hook,%s,2025-03-03 09:15:00,%s,52001.0,France,%s\n"
                      .formatted(invoice, line.quantity(), line.price(), time)));
    }
    return text.toString();
  }

  private void send(String file, String... options) {
    if (topic == null) {
      tool.run(ArrayUtils.addAll(new String[] {"apply", file}, options)).exits(0);
    } else {
      tool.on(topic, "publish", ArrayUtils.add(options, file)).exits(0);
      tool.once(topic).exits(0);
    }
  }

  private List<Line> lines() {
    return tool.rows().stream()
        .map(
            row ->
                new Line(
                    row.get("InvoiceNo").asText(),
                    row.get("LineNo").asInt(),
                    row.get("Quantity").asInt(),
                    row.get("UnitPrice").asDouble()))
        .toList();
  }

  private static double revenue(List<Line> lines) {
    return lines.stream().mapToDouble(line -> line.quantity() * line.price()).sum();
  }
}
