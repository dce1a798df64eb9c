package dev.tidemark.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.ExitCode;
import dev.tidemark.common.Json;
import dev.tidemark.common.Secrets;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.kafka.KafkaProblem;
import dev.tidemark.plan.Failures;
import dev.tidemark.print.TextTable;
import dev.tidemark.table.Lake;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import picocli.CommandLine.Option;

/** Runs a command on every mirrored table, and prints a line for each, the worst first. */
final class AllTables {
  /** From best to worst. Not knowing is worse than knowing of a problem. */
  private static final List<Integer> STATUSES =
      List.of(ExitCode.DONE, ExitCode.NEEDS_A_LOOK, ExitCode.REFUSED, ExitCode.FAILED);

  @Option(
      names = "--all",
      order = 9,
      description = "Every mirrored table in the catalog: a line for each, the worst first.")
  boolean given;

  /**
   * The result for one table.
   *
   * @param weight orders tables with the same exit status, the highest first
   */
  record Line(ObjectNode json, String text, int status, long weight) {}

  int run(BaseCommand command, Lake lake, Function<String, Line> work) {
    return run(command, lake, work, List.of());
  }

  /** {@code others} are lines about what is not in the catalog. */
  int run(BaseCommand command, Lake lake, Function<String, Line> work, List<Line> others) {
    List<Line> lines = new ArrayList<>(others);
    for (String name : lake.mirroredNames()) {
      try {
        lines.add(work.apply(name));
      } catch (RuntimeException e) {
        String error =
            Secrets.hide(
                e instanceof TidemarkException || e instanceof KafkaProblem
                    ? String.valueOf(e.getMessage())
                    : Failures.cause(e) + Failures.advice(e));
        lines.add(
            new Line(
                Json.MAPPER.createObjectNode().put("table", name).put("error", error),
                name + ": " + error,
                e instanceof TidemarkException known ? known.exitCode() : ExitCode.FAILED,
                0));
      }
    }
    if (lines.isEmpty()) {
      throw TidemarkException.refused(
          "There is no mirrored table in " + lake + ". Check --home and --config.");
    }
    lines.sort(
        Comparator.comparingInt((Line line) -> STATUSES.indexOf(line.status()))
            .thenComparingLong(Line::weight)
            .reversed());
    ObjectNode json = Json.MAPPER.createObjectNode();
    json.putArray("tables").addAll(lines.stream().map(Line::json).toList());
    command.print(
        json,
        lines.stream()
            .map(line -> TextTable.escape(line.text()))
            .collect(Collectors.joining("\n")));
    return lines.get(0).status();
  }
}
