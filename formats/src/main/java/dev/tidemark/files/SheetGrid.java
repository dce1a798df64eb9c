package dev.tidemark.files;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.dhatim.fastexcel.reader.ReadableWorkbook;
import org.dhatim.fastexcel.reader.ReadingOptions;
import org.dhatim.fastexcel.reader.Row;
import org.dhatim.fastexcel.reader.Sheet;
import org.dhatim.fastexcel.reader.SheetVisibility;
import org.jspecify.annotations.Nullable;

/** One worksheet of an xlsx workbook. */
record SheetGrid(FileBytes bytes, int index) implements Grid {

  /** Takes the sheet that was named, else the only visible one whose header has the key. */
  static HeadedGrid find(FileBytes bytes, FileOptions options, List<String> notes)
      throws IOException {
    List<Sheet> sheets;
    try (ReadableWorkbook workbook = workbook(bytes)) {
      sheets = workbook.getSheets().toList();
    }
    String given = options.sheet();
    List<Sheet> candidates =
        given == null
            ? sheets.stream().filter(SheetGrid::isVisible).toList()
            : named(sheets, given);
    if (candidates.isEmpty()) {
      throw new Refusal(
          "it has no "
              + (given == null ? "visible sheet" : "sheet " + Refusal.quote(given))
              + ". Give --sheet with one of "
              + names(sheets)
              + ".");
    }
    List<Sheet> withKey = new ArrayList<>();
    HeaderSearch best = null;
    Sheet chosen = candidates.get(0);
    for (Sheet sheet : candidates) {
      HeaderSearch search = HeaderSearch.in(new SheetGrid(bytes, sheet.getIndex()), options);
      if (search.hasKey()) {
        withKey.add(sheet);
      }
      if (best == null || search.beats(best)) {
        best = search;
        chosen = sheet;
      }
    }
    if (withKey.size() > 1) {
      throw new Refusal(
          "the sheets " + names(withKey) + " all have the key's columns. Choose one with --sheet.");
    }
    if (sheets.size() > 1) {
      notes.add(
          "Read sheet "
              + Refusal.quote(chosen.getName())
              + " of "
              + sheets.size()
              + ". For another, give --sheet.");
    }
    return Objects.requireNonNull(best).table(new SheetGrid(bytes, chosen.getIndex()), notes);
  }

  private static boolean isVisible(Sheet sheet) {
    return sheet.getVisibility() != SheetVisibility.HIDDEN
        && sheet.getVisibility() != SheetVisibility.VERY_HIDDEN;
  }

  private static List<Sheet> named(List<Sheet> sheets, String given) {
    List<Sheet> byName =
        sheets.stream()
            .filter(
                sheet -> given.strip().equalsIgnoreCase(String.valueOf(sheet.getName()).strip()))
            .limit(1)
            .toList();
    return byName.isEmpty()
        ? sheets.stream()
            .filter(sheet -> given.equals(Integer.toString(sheet.getIndex() + 1)))
            .toList()
        : byName;
  }

  private static String names(List<Sheet> sheets) {
    return sheets.stream()
        .map(sheet -> Refusal.quote(String.valueOf(sheet.getName())))
        .collect(Collectors.joining(", "));
  }

  private static ReadableWorkbook workbook(FileBytes bytes) throws Refusal {
    try {
      return new ReadableWorkbook(Path.of(bytes.path()).toFile(), new ReadingOptions(true, true));
    } catch (IOException | RuntimeException e) {
      throw damaged();
    }
  }

  private static Refusal damaged() {
    return new Refusal(
        "it is a zip archive but not a sound xlsx workbook. Unpack it, or save it again as xlsx or"
            + " CSV. Strict Open XML is not read.");
  }

  @Override
  public RawRows open() throws IOException {
    ReadableWorkbook workbook = workbook(bytes);
    SheetCells cells = new SheetCells(workbook.isDate1904());
    Iterator<Row> rows;
    try {
      rows = workbook.getSheet(index).orElseThrow().openStream().iterator();
    } catch (IOException | RuntimeException e) {
      workbook.close();
      throw damaged();
    }
    return new RawRows() {
      @Override
      public @Nullable RawRow next() throws IOException {
        try {
          return rows.hasNext() ? cells.of(rows.next()) : null;
        } catch (RuntimeException e) {
          // The library reports broken XML, zip data and references as unchecked exceptions.
          throw damaged();
        }
      }

      @Override
      public void close() throws IOException {
        workbook.close();
      }
    };
  }

  @Override
  public RowSource.Dialect dialect() {
    return RowSource.Dialect.POINT;
  }

  @Override
  public boolean writesEmptyCells() {
    return false;
  }
}
