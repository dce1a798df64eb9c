package dev.tidemark.correct;

import dev.tidemark.common.OnBadRecord;
import dev.tidemark.files.ChangeFile;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.print.Console;
import dev.tidemark.query.UserColumns;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Dates a command's files, and tries them against the table where a guard, a rule or a warning
 * needs that.
 */
public final class CheckedFiles {
  /**
   * One file.
   *
   * @param known whether the table has had its rows before
   * @param effect null if it was not tried
   */
  public record Checked(FileInput input, boolean known, Preview.@Nullable Effect effect) {}

  /**
   * What a command asks.
   *
   * @param again whether a known file is taken as new
   */
  public record Request(
      TableSpec spec,
      List<ChangeFile> files,
      Guards guards,
      boolean again,
      boolean dryRun,
      OnBadRecord onBadRecord) {
    public TableSpec specFor(ChangeFile file) {
      return file.plainRows() ? spec.withKey(file.key()) : spec;
    }

    /** Whether the result depends on the table's rows. */
    public boolean needsRows() {
      return dryRun
          || guards.updateOnly()
          || guards.maxDeletes() != null
          || files.stream().anyMatch(file -> file.rules().deletesAbsent());
    }
  }

  private CheckedFiles() {}

  /** Refuses before any file is written, whichever of them is at fault. */
  public static List<Checked> of(Lake lake, Request request, KnownFiles known, Console console) {
    Table table = lake.find(request.spec().name());
    List<ChangeFile> files = request.files();
    Set<String> columns =
        files.isEmpty()
            ? Set.of()
            : table == null
                ? Set.copyOf(files.get(0).columns())
                : UserColumns.ofSource(table.schema()).stream()
                    .map(NestedField::name)
                    .collect(Collectors.toSet());
    boolean tries =
        request.needsRows()
            || request.guards().noNewColumns()
            || ((table != null || files.size() > 1)
                && files.stream()
                    .anyMatch(
                        file ->
                            file.plainRows()
                                && (file.rules().versionColumn() != null
                                    || !columns.equals(Set.copyOf(file.columns())))));
    List<Checked> checked = new ArrayList<>();
    try (Preview preview = tries ? new Preview(lake, request.spec().name()) : null) {
      for (ChangeFile file : files) {
        for (String column : file.columns()) {
          if (table != null && Mirror.of(table).isLeftOut(column)) {
            console.warnOnce(
                "%s has the column %s, which was dropped or excluded, and so is not stored."
                    .formatted(file.name(), column));
          }
        }
        Instant before = request.again() ? null : known.stampOf(file);
        request.guards().checkVersions(file, known.versionNames(), before != null);
        FileInput input = new FileInput(file, before == null ? known.add(file) : before);
        Preview.Effect effect =
            preview == null
                ? null
                : preview.apply(request.specFor(file), input, request.onBadRecord());
        if (effect != null) {
          checkHeader(request, file, effect, table, console);
          request.guards().check(file, effect, console);
        }
        checked.add(
            new Checked(
                effect == null ? input : new FileInput(file, input.firstApplied(), effect.edits()),
                before != null,
                effect));
      }
    }
    return checked;
  }

  /** A dry run goes on, to show what the file would do once it is allowed. */
  private static void checkHeader(
      Request request,
      ChangeFile file,
      Preview.Effect effect,
      @Nullable Table table,
      Console console) {
    Set<String> lacking = new LinkedHashSet<>(effect.absentColumns());
    if (table != null) {
      // An excluded column is not in the table, and under another name its values would be stored.
      lacking.addAll(Mirror.of(table).missingPrivate(file.columns()));
    }
    String doubt =
        request.guards().noNewColumns()
            ? null
            : request.guards().doubtAboutHeader(file, request.spec(), effect, List.copyOf(lacking));
    if (doubt != null && request.dryRun()) {
      console.warnOnce(file.name() + " would be refused: " + doubt);
    } else if (doubt != null) {
      throw Guards.refusal(file, doubt);
    }
  }
}
