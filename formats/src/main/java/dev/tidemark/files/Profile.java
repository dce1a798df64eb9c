package dev.tidemark.files;

import java.util.regex.Pattern;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** What all the values of one column have in common. */
final class Profile {
  private static final Pattern AMOUNT =
      Pattern.compile(
          "[-(]?\\p{Sc}\\h?-?\\d[\\d.,\\h]*\\)?|-?\\d[\\d.,\\h]*(\\p{Sc}|%|\\h\\p{L}{1,3})");

  private final Votes marks = new Votes();
  private final Votes orders = new Votes();
  private final NumberRange withPoint = new NumberRange();
  private final NumberRange withComma = new NumberRange();
  private final NestedType shape = new NestedType();
  private long values;
  private long booleans;
  private long numbers;
  private long ordinaryNumbers;
  private long numberCells;
  private long notFinite;
  private long dates;
  private long zoned;
  private long amounts;
  private long serialDays;
  private boolean guardedFormulas;
  private long firstStrayLine;
  private boolean hasText;
  private boolean identifiers;
  private boolean times;
  private boolean slashed;
  private boolean shortYears;
  private boolean likeVersions;
  private String lastDate = "";
  private boolean lastDateZoned;

  void add(Cell cell, long line) {
    String text = cell.trimmed();
    hasText |= cell.kind() == Cell.Kind.STRING || !cell.text().isEmpty();
    guardedFormulas |= cell.isGuardedFormula();
    // A failed formula must not turn a column of numbers into text.
    if (text.isEmpty() || cell.isSpreadsheetError()) {
      return;
    }
    values++;
    if (amounts == values - 1 && text.length() < 40 && AMOUNT.matcher(text).matches()) {
      amounts++;
    }
    if (cell.kind() == Cell.Kind.NESTED) {
      shape.add(cell);
    } else if (cell.kind() == Cell.Kind.BOOLEAN
        || (cell.kind() == Cell.Kind.TEXT
            && (text.equalsIgnoreCase("true") || text.equalsIgnoreCase("false")))) {
      booleans++;
    } else if (text.equals(lastDate)) {
      dates++;
      zoned += lastDateZoned ? 1 : 0;
    } else if (!addNumber(cell, text, line) && !addDate(text, line) && firstStrayLine == 0) {
      firstStrayLine = line;
    }
  }

  private boolean addNumber(Cell cell, String text, long line) {
    boolean typed = cell.kind() == Cell.Kind.NUMBER;
    NumberParser.Parsed point = NumberParser.parse(text, false);
    boolean noMark = text.indexOf('.') < 0 && text.indexOf(',') < 0 && text.indexOf('．') < 0;
    NumberParser.Parsed comma = typed || noMark ? point : NumberParser.parse(text, true);
    NumberParser.Parsed either = point != null ? point : comma;
    if (either == null) {
      boolean special = NumberParser.notFinite(text) != null;
      notFinite += special ? 1 : 0;
      return special;
    }
    numbers++;
    serialDays += Dates.isSerialDay(either.json()) ? 1 : 0;
    numberCells += typed ? 1 : 0;
    ordinaryNumbers += typed || either.look() == NumberParser.Look.ORDINARY ? 1 : 0;
    identifiers |= either.look() == NumberParser.Look.IDENTIFIER;
    marks.add(point, comma, line, text);
    if (point != null) {
      withPoint.add(point);
    }
    if (comma != null) {
      withComma.add(comma);
    }
    return true;
  }

  private boolean addDate(String text, long line) {
    Dates.Parsed dayFirst = Dates.parse(text, true);
    boolean settled =
        dayFirst == null
            ? !Character.isDigit(text.charAt(0))
            : dayFirst.style() == Dates.Style.CLEAR;
    Dates.Parsed monthFirst = settled ? dayFirst : Dates.parse(text, false);
    Dates.Parsed either = dayFirst != null ? dayFirst : monthFirst;
    if (either == null) {
      return false;
    }
    dates++;
    orders.add(dayFirst, monthFirst, line, text);
    lastDate = text;
    lastDateZoned = either.offset() != null;
    zoned += lastDateZoned ? 1 : 0;
    times |= either.hasTime();
    slashed |= either.style() == Dates.Style.NUMERIC;
    shortYears |= either.shortYear();
    // 1.2.10 is as likely a version, and 10-11-12 a bank's sort code.
    likeVersions |=
        either.shortYear()
            && !either.hasTime()
            && either.style() != Dates.Style.CLEAR
            && !text.contains("/");
    return true;
  }

  /** Whether no row has anything but null here. */
  boolean isEmpty() {
    return !hasText;
  }

  /** The votes on the decimal mark; the point is first. */
  Votes marks() {
    return marks;
  }

  /** The votes on the order of a date; the day is first. */
  Votes orders() {
    return orders;
  }

  NumberRange range(boolean decimalComma) {
    return decimalComma ? withComma : withPoint;
  }

  boolean isBoolean() {
    return values > 0 && booleans == values;
  }

  /** In JSON, digits in quotes are numbers only beside real ones. */
  boolean isNumeric(boolean json) {
    return numbers + notFinite == values
        && !identifiers
        && (json ? numberCells : ordinaryNumbers) > 0;
  }

  /** Whether every value is a number with a currency or unit. */
  boolean isAmounts() {
    return values > 0 && amounts == values;
  }

  /** Whether there are numbers, and each could be a spreadsheet's count of days. */
  boolean numbersAreSerialDays() {
    return numbers > 0 && serialDays == numbers;
  }

  boolean hasGuardedFormulas() {
    return guardedFormulas;
  }

  boolean hasNotFinite() {
    return notFinite > 0;
  }

  /** The type of a column of dates or of nested values, else null. */
  @Nullable Type dateOrNestedType() {
    if (values == 0 || dates < values || likeVersions) {
      return shape.count() == values && values > 0 ? shape.type() : null;
    } else if (zoned > 0) {
      return zoned == dates ? Types.TimestampType.withZone() : null;
    }
    return times ? Types.TimestampType.withoutZone() : Types.DateType.get();
  }

  boolean hasSlashedDates() {
    return slashed;
  }

  boolean hasShortYears() {
    return shortYears;
  }

  boolean hasDatesWithoutZone() {
    return zoned < dates;
  }

  /** Where text first stands in a column that is mostly numbers or dates, else 0. */
  long strayLine() {
    return !identifiers && Math.max(numbers, dates) * 2 > values ? firstStrayLine : 0;
  }

  /** Whether one value alone keeps the column from being numbers or dates. */
  boolean hasOneStray() {
    return strayLine() > 0 && Math.max(numbers, dates) == values - 1;
  }
}
