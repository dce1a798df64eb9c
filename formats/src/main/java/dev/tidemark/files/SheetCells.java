package dev.tidemark.files;

import com.fasterxml.jackson.core.io.NumberOutput;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.dhatim.fastexcel.reader.CellType;
import org.dhatim.fastexcel.reader.Row;
import org.jspecify.annotations.Nullable;

/** Reads a worksheet's cells. A date there is a number that only its format tells from others. */
final class SheetCells {
  private static final long MILLIS_A_DAY = 86_400_000;
  private static final double LAST_DAY = 2_958_466;
  private static final Pattern LITERALS =
      Pattern.compile("\"[^\"]*\"|\\\\.|[_*].|\\[(?![hms]+\\])[^\\]]*\\]|general|e[+-]");
  private static final Pattern ESCAPE = Pattern.compile("_x([0-9A-Fa-f]{4})_");

  private record Format(boolean date, boolean time, int paddedTo) {}

  private final boolean from1904;
  private final Map<String, Format> formats = new HashMap<>();

  SheetCells(boolean from1904) {
    this.from1904 = from1904;
  }

  RawRow of(Row row) {
    List<@Nullable Cell> cells = new ArrayList<>();
    StringBuilder raw = new StringBuilder();
    String problem = null;
    for (int i = 0; i < row.getCellCount(); i++) {
      org.dhatim.fastexcel.reader.Cell source = row.getCell(i);
      Cell cell = Cell.NULL;
      if (source != null && isError(source)) {
        problem =
            "Cell "
                + source.getAddress()
                + " holds a spreadsheet error, or a formula with no saved result.";
        cell = Cell.typed(Objects.requireNonNullElse(source.getRawValue(), ""));
      } else if (source != null) {
        cell = cell(source);
      }
      cells.add(cell);
      raw.append(i == 0 ? "" : "\t").append(cell.text());
    }
    return new RawRow(row.getRowNum(), cells, raw.toString(), problem);
  }

  private static boolean isError(org.dhatim.fastexcel.reader.Cell source) {
    if (source.getType() != CellType.FORMULA) {
      return source.getType() == CellType.ERROR;
    }
    // An empty result looks like one that was never saved; only the formula can tell them apart.
    return source.getValue() == null
        ? source.getRawValue() == null || !String.valueOf(source.getFormula()).contains("\"\"")
        : Cell.typed(source.getText()).isSpreadsheetError();
  }

  private Cell cell(org.dhatim.fastexcel.reader.Cell source) {
    Object value = source.getValue();
    if (value instanceof BigDecimal number) {
      int id = Objects.requireNonNullElse(source.getDataFormatId(), 0);
      String pattern = Objects.requireNonNullElse(source.getDataFormatString(), "");
      return number(number, formats.computeIfAbsent(id + pattern, unused -> format(id, pattern)));
    } else if (value instanceof Boolean) {
      return new Cell(Cell.Kind.BOOLEAN, value.toString());
    }
    String text = value == null ? "" : value.toString();
    return Cell.typed(text.contains("_x") ? unescape(text) : text);
  }

  private static String unescape(String text) {
    return ESCAPE
        .matcher(text)
        .replaceAll(
            code ->
                Matcher.quoteReplacement(Character.toString(Integer.parseInt(code.group(1), 16))));
  }

  private static Format format(int id, String pattern) {
    String codes = LITERALS.matcher(pattern.toLowerCase(Locale.ROOT)).replaceAll("");
    boolean time =
        (id >= 18 && id <= 22)
            || (id >= 45 && id <= 47)
            || codes.contains("h")
            || codes.contains("s");
    boolean builtInDate =
        (id >= 14 && id <= 17) || id == 22 || (id >= 27 && id <= 36) || (id >= 50 && id <= 58);
    boolean date =
        builtInDate || codes.contains("y") || codes.contains("d") || (codes.contains("m") && !time);
    return new Format(date, time, codes.matches("00+") ? codes.length() : 0);
  }

  private Cell number(BigDecimal number, Format format) {
    double value = number.doubleValue();
    if ((format.date() || format.time()) && value >= 0 && value < LAST_DAY) {
      return Cell.typed(moment(Math.round(value * MILLIS_A_DAY), format));
    }
    // A sheet stores 2.55 as 2.5499999999999998; the shortest spelling is the one that was typed.
    String text =
        number.scale() == 0 || !Double.isFinite(value)
            ? number.toString()
            : new BigDecimal(NumberOutput.toString(value, true))
                .stripTrailingZeros()
                .toPlainString();
    if (text.length() < format.paddedTo() && text.matches("\\d+")) {
      return Cell.typed("0".repeat(format.paddedTo() - text.length()) + text);
    }
    return new Cell(Cell.Kind.NUMBER, text);
  }

  private String moment(long millis, Format format) {
    long days = millis / MILLIS_A_DAY;
    LocalTime time = LocalTime.ofNanoOfDay(millis % MILLIS_A_DAY * 1_000_000);
    String clock = DateTimeFormatter.ISO_LOCAL_TIME.format(time);
    if (!format.date()) {
      return days == 0 ? clock : (days * 24 + time.getHour()) + clock.substring(2);
    }
    // Day 60 of the 1900 system is a 29 February that never was.
    LocalDate date =
        from1904
            ? LocalDate.of(1904, 1, 1).plusDays(days)
            : LocalDate.of(1899, 12, days < 60 ? 31 : 30).plusDays(days);
    return format.time() || millis % MILLIS_A_DAY != 0 ? date + " " + clock : date.toString();
  }
}
