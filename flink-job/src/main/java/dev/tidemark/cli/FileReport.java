package dev.tidemark.cli;

import dev.tidemark.common.Counts;
import dev.tidemark.common.ExitCode;
import dev.tidemark.correct.ChangeSample;
import dev.tidemark.correct.CheckedFiles;
import dev.tidemark.correct.Preview;
import dev.tidemark.run.FileRun;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What files have done to a table, or would do. */
record FileReport(String table, List<FileRun.Applied> files, boolean dryRun) {
  Counts sum() {
    Counts sum = new Counts();
    files.forEach(file -> sum.add(file.counts()));
    return sum;
  }

  /** The exit status of a dry run. */
  int status() {
    return sum().get(Counts.Kind.REJECTED) > 0 ? ExitCode.NEEDS_A_LOOK : ExitCode.DONE;
  }

  Map<String, Object> json() {
    Map<String, Object> result = JobCommand.result(table, sum());
    result.put("dryRun", dryRun);
    result.put("files", files.stream().map(this::json).toList());
    return result;
  }

  private Map<String, Object> json(FileRun.Applied applied) {
    CheckedFiles.Checked file = applied.file();
    Map<String, Object> result = new LinkedHashMap<>();
    result.put("file", file.input().file().name());
    result.put("appliedBefore", file.known());
    result.putAll(applied.counts().byLabel());
    Preview.Effect effect = file.effect();
    result.put("newColumns", effect == null ? List.of() : effect.newColumns());
    if (dryRun && effect != null) {
      result.put("sample", ChangeSample.json(effect.schema(), effect.sample()));
    }
    return result;
  }

  String text() {
    List<String> lines = new ArrayList<>();
    for (FileRun.Applied applied : files) {
      CheckedFiles.Checked file = applied.file();
      lines.add(file.input().file().name() + ": " + applied.counts());
      if (file.known()) {
        Instant before = file.input().firstApplied().truncatedTo(ChronoUnit.SECONDS);
        lines.add("  This file was applied before, at " + before + "; --again makes it new.");
      }
      Preview.Effect effect = file.effect();
      if (dryRun && effect != null) {
        if (!effect.newColumns().isEmpty()) {
          lines.add("  New columns: " + String.join(", ", effect.newColumns()));
        }
        lines.addAll(ChangeSample.lines(effect.schema(), effect.sample()));
      }
    }
    return String.join("\n", lines)
        + (dryRun ? "\nDry run: nothing was written to " + table + "." : "");
  }
}
