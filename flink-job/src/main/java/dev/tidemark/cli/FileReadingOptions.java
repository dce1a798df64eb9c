package dev.tidemark.cli;

import dev.tidemark.correct.Guards;
import dev.tidemark.files.RowRules;
import dev.tidemark.run.FileReadings;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The files of apply and publish, and how to read them. */
final class FileReadingOptions {
  @Parameters(
      paramLabel = "FILE",
      arity = "1..*",
      description = "Debezium events, or plain rows as CSV, JSON or xlsx; gzipped or not.")
  List<Path> paths = new ArrayList<>();

  @Option(
      names = "--number-lines",
      paramLabel = "COLUMN",
      order = 20,
      description =
          "Add this column, which numbers the rows that share the rest of the key, so that all are"
              + " kept.")
  @Nullable String numberLines;

  @Option(
      names = "--repeated-keys",
      paramLabel = "refuse|last",
      order = 21,
      description =
          "Whether plain rows that repeat a key refuse the file, or the last of them wins (default:"
              + " refuse).")
  RepeatedKeys repeatedKeys = RepeatedKeys.REFUSE;

  @Option(
      names = "--encoding",
      paramLabel = "NAME",
      order = 22,
      description = "The character set of the text (default: detected).")
  @Nullable String encoding;

  @Option(
      names = "--date-order",
      paramLabel = "dmy|mdy",
      order = 23,
      description =
          "The order of day and month, if no date in the file shows whether 1/2/2024 is in"
              + " January.")
  @Nullable String dateOrder;

  @Option(
      names = "--decimal-mark",
      paramLabel = "point|comma",
      order = 24,
      description = "The decimal mark, if no number in the file shows whether 1.234 is a fraction.")
  @Nullable String decimalMark;

  @Option(
      names = "--sheet",
      paramLabel = "NAME",
      order = 25,
      description =
          "The name of a workbook's sheet, or its number from 1, if several have the key's"
              + " columns.")
  @Nullable String sheet;

  @Option(
      names = "--version-column",
      paramLabel = "COLUMN",
      order = 26,
      description =
          "Order plain rows by this time or counter, so that files may come in any order. The table"
              + " remembers it.")
  @Nullable String versionColumn;

  @Option(
      names = "--no-version-column",
      order = 26,
      description =
          "Take these files as newer than all before them, whatever versions the rows have.")
  boolean noVersionColumn;

  @Option(
      names = "--replace-by",
      paramLabel = "A,B",
      split = ",",
      order = 27,
      description =
          "The file holds all rows of each group that it names, such as an invoice. The group's"
              + " other rows are deleted.")
  List<String> replaceBy = new ArrayList<>();

  @Option(
      names = "--complete",
      order = 28,
      description =
          "The file holds the whole table. Rows that it lacks are deleted, and only what differs is"
              + " written.")
  boolean complete;

  @Option(
      names = "--update-only",
      order = 29,
      description = "Refuse a file that would insert a row.")
  boolean updateOnly;

  @Option(
      names = "--no-new-columns",
      order = 30,
      description = "Refuse a file that would add a column.")
  boolean noNewColumns;

  @Option(
      names = "--new-columns",
      order = 30,
      description = "Let a file add a column although it lacks one of the table's.")
  boolean newColumns;

  @Option(
      names = "--max-deletes",
      paramLabel = "N|N%",
      order = 31,
      description =
          "Refuse a file that would delete more rows than this, or a greater share of the table.")
  @Nullable String maxDeletes;

  @Option(
      names = "--dry-run",
      order = 1,
      description = "Show the counts, new columns and a sample of the changes, and write nothing.")
  boolean dryRun;

  @Option(
      names = "--again",
      order = 2,
      description = "Treat a file whose rows the table has had before as new changes.")
  boolean again;

  FileReadings readings() {
    return new FileReadings(
        numberLines,
        repeatedKeys == RepeatedKeys.LAST,
        encoding,
        dateOrder,
        decimalMark,
        sheet,
        new RowRules(noVersionColumn ? null : versionColumn, replaceBy, complete),
        !noVersionColumn);
  }

  Guards guards() {
    return new Guards(updateOnly, noNewColumns, maxDeletes, newColumns, noVersionColumn);
  }
}
