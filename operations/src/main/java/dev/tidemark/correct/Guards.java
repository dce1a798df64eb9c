package dev.tidemark.correct;

import dev.tidemark.common.Counts;
import dev.tidemark.common.Nearest;
import dev.tidemark.common.Remedies;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.files.ChangeFile;
import dev.tidemark.print.Console;
import dev.tidemark.print.Figures;
import dev.tidemark.table.TableSpec;
import java.util.List;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * What a file may not do to a table.
 *
 * @param maxDeletes a number of rows, or a share of the table's such as {@code 5%}
 * @param newColumns the user states that a new column is no other name for one that the file lacks
 * @param noVersionColumn the user states that the file is newer than all versions
 */
public record Guards(
    boolean updateOnly,
    boolean noNewColumns,
    @Nullable String maxDeletes,
    boolean newColumns,
    boolean noVersionColumn) {

  private static final int LISTED = 20;

  public Guards {
    if (maxDeletes != null && !maxDeletes.matches("\\d{1,18}|\\d{1,3}(\\.\\d{1,6})?%")) {
      throw TidemarkException.refused(
          "--max-deletes takes a number of rows such as 100, or a share of the table such as 5%.");
    }
  }

  /**
   * Refuses plain rows that would beat every version. A {@code known} file keeps the time of its
   * first arrival, and so beats nothing that came after it.
   */
  void checkVersions(ChangeFile file, List<String> versionNames, boolean known) {
    if (noVersionColumn
        || versionNames.isEmpty()
        || !file.plainRows()
        || file.rules().versionColumn() != null) {
      return;
    }
    String column = versionNames.get(0);
    boolean hasIt = file.columns().stream().anyMatch(column::equalsIgnoreCase);
    if (hasIt || !known) {
      throw refusal(
          file,
          "earlier files were ordered by their column "
              + column
              + ", and without that its rows would beat every version. "
              + (hasIt
                  ? "Give " + Remedies.quote(List.of("--version-column", column))
                  : "Add that column to the file")
              + ". If it is newer than all of them, give --no-version-column.");
    }
  }

  /**
   * Why a new column of the file may be another name for a known one, or null if none may.
   *
   * @param lacking the known columns that the file lacks
   */
  @Nullable String doubtAboutHeader(
      ChangeFile file, TableSpec spec, Preview.Effect effect, List<String> lacking) {
    List<String> added =
        effect.newColumns().stream()
            .filter(name -> !name.equals(file.rules().versionColumn()))
            .filter(name -> !spec.columnTypes().containsKey(name))
            .toList();
    if (newColumns || !file.plainRows() || added.isEmpty() || lacking.isEmpty()) {
      return null;
    }
    String rename =
        added.size() == 1 && lacking.size() == 1
            ? Remedies.quote(List.of(lacking.get(0) + "=" + added.get(0)))
            : "OLD=NEW";
    return "it has the new column "
        + listed(added)
        + " and lacks "
        + listed(lacking)
        + ", so a header may be misspelled."
        + Nearest.hint(added.get(0), lacking)
        + " If so, correct it. If the column is really new, give --new-columns. If it was renamed,"
        + " first run alter --rename-column "
        + rename
        + ".";
  }

  private static String listed(List<String> names) {
    return String.join(", ", names.subList(0, Math.min(LISTED, names.size())))
        + (names.size() > LISTED ? " and " + Figures.number(names.size() - LISTED) + " more" : "");
  }

  /** Refuses the file, or warns of what is most likely a mistake. */
  void check(ChangeFile file, Preview.Effect effect, Console console) {
    long inserted = effect.counts().get(Counts.Kind.INSERTED);
    long deleted = effect.counts().get(Counts.Kind.DELETED);
    String inserts =
        Figures.count(inserted, "row") + ", the first from line " + effect.firstInsertLine();
    if (updateOnly && inserted > 0) {
      throw refusal(
          file, "it would insert " + inserts + ". Correct those keys, or leave out --update-only.");
    }
    if (noNewColumns && !effect.newColumns().isEmpty()) {
      throw refusal(
          file,
          "it would add " + columns(effect) + " Correct the name, or leave out --no-new-columns.");
    }
    if (maxDeletes != null
        && deleted
            > (maxDeletes.endsWith("%")
                ? effect.rowsBefore() * Double.parseDouble(StringUtils.chop(maxDeletes)) / 100
                : Long.parseLong(maxDeletes))) {
      throw refusal(
          file,
          "it would delete "
              + Figures.number(deleted)
              + " of "
              + Figures.count(effect.rowsBefore(), "row")
              + ", which is more than --max-deletes "
              + maxDeletes
              + ". Look at them with --dry-run, and raise the limit if they are meant.");
    }
    if (maxDeletes == null && file.rules().complete() && file.records() == 0 && deleted > 0) {
      throw refusal(
          file,
          "it has no rows, so --complete would empty the table. If that is meant, add --max-deletes"
              + " 100%.");
    }
    if (effect.spared() > 0) {
      console.warnOnce(
          ("%s lacks %s of the table, which stay because they are newer than the file. If it is the"
                  + " newest, send it with --again and --no-version-column.")
              .formatted(file.name(), Figures.count(effect.spared(), "row")));
    }
    if (file.plainRows() && !effect.newColumns().isEmpty()) {
      console.warnOnce(
          file.name()
              + " adds "
              + columns(effect)
              + " --no-new-columns refuses such a file, and alter --drop-column removes a column.");
    }
    if (file.plainRows() && inserted > 0 && !effect.absentColumns().isEmpty()) {
      console.warnOnce(
          ("%s inserts %s, with null in %s, since it lacks those columns. A key may be mistyped."
                  + " --update-only refuses such a file.")
              .formatted(file.name(), inserts, listed(effect.absentColumns())));
    }
  }

  private static String columns(Preview.Effect effect) {
    return "the column "
        + listed(effect.newColumns())
        + "."
        + Nearest.hint(effect.newColumns().get(0), effect.absentColumns());
  }

  static TidemarkException refusal(ChangeFile file, String reason) {
    return TidemarkException.refused(
        "Cannot use " + file.name() + ": " + reason + " Nothing was written.");
  }
}
