package dev.tidemark.query;

import dev.tidemark.common.TidemarkException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Evaluator;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Reads {@code --where} conditions. As in SQL, AND binds before OR and a null compares to nothing.
 */
public final class Where {
  private static final int MAX_DEPTH = 32;
  private static final int MAX_COMPARISONS = 500;
  private static final Pattern OPERATOR = Pattern.compile("<=|>=|<>|!=|==|=|<|>");
  private static final Pattern BARE_NAME = Pattern.compile("[^\\s=!<>(),]+");
  private static final Pattern END_OF_VALUE = Pattern.compile("(?i)\\s(AND|OR)(\\s|\\(|$)|\\)|$");
  private static final Pattern END_OF_ITEM = Pattern.compile("[,)]|$");

  private final String text;
  private final Schema schema;
  private int at;
  private int comparisons;

  private Where(String text, Schema schema) {
    this.text = text;
    this.schema = schema;
  }

  /** A filter that passes the rows which meet all the conditions. */
  public static Expression parse(List<String> conditions, Schema schema) {
    Expression all = Expressions.alwaysTrue();
    for (String condition : conditions) {
      Where parser = new Where(condition, schema);
      all = Expressions.and(all, parser.anyOf(0));
      parser.skipSpace();
      if (parser.at < condition.length()) {
        throw parser.expected("AND, OR or the end");
      }
    }
    return all;
  }

  /** Tests records whose first fields are those of {@code schema}. */
  public static Predicate<Record> predicate(Schema schema, Expression filter) {
    Evaluator evaluator = new Evaluator(schema.asStruct(), filter);
    InternalRecordWrapper wrapper = new InternalRecordWrapper(schema.asStruct());
    return row -> evaluator.eval(wrapper.wrap(row));
  }

  private Expression anyOf(int depth) {
    Expression any = allOf(depth);
    while (word("OR")) {
      any = Expressions.or(any, allOf(depth));
    }
    return any;
  }

  private Expression allOf(int depth) {
    Expression all = term(depth);
    while (word("AND")) {
      all = Expressions.and(all, term(depth));
    }
    return all;
  }

  private Expression term(int depth) {
    if (depth > MAX_DEPTH || comparisons > MAX_COMPARISONS) {
      throw TidemarkException.refused(
          "--where has more than %d comparisons or %d levels of brackets. Use IN for a list of values."
              .formatted(MAX_COMPARISONS, MAX_DEPTH));
    }
    if (symbol('(')) {
      Expression inner = anyOf(depth + 1);
      require(symbol(')'), "a closing bracket");
      return inner;
    }
    comparisons++;
    String name = quoted("\"`");
    name = name == null ? match(BARE_NAME) : name;
    if (name == null) {
      throw expected("a column's name");
    }
    return comparison(UserColumns.named(schema, name));
  }

  private Expression comparison(Types.NestedField column) {
    String name = column.name();
    if (word("IS")) {
      boolean not = word("NOT");
      require(word("NULL"), "NULL");
      return not ? Expressions.notNull(name) : Expressions.isNull(name);
    }
    if (word("NOT")) {
      require(word("IN"), "IN");
      return Expressions.and(Expressions.notNull(name), Expressions.notIn(name, list(column)));
    }
    if (word("IN")) {
      return Expressions.and(Expressions.notNull(name), Expressions.in(name, list(column)));
    }
    String operator = match(OPERATOR);
    if (operator == null) {
      throw expected("=, !=, <, <=, >, >=, IN or IS NULL");
    }
    Object value = value(column, END_OF_VALUE);
    Expression compared =
        switch (operator) {
          case "<" -> Expressions.lessThan(name, value);
          case "<=" -> Expressions.lessThanOrEqual(name, value);
          case ">" -> ordinary(name, value, Expressions.greaterThan(name, value));
          case ">=" -> ordinary(name, value, Expressions.greaterThanOrEqual(name, value));
          case "!=", "<>" -> Expressions.notEqual(name, value);
          default -> Expressions.equal(name, value);
        };
    // Iceberg sorts null below every value instead of leaving it out.
    return Expressions.and(Expressions.notNull(name), compared);
  }

  /** NaN sorts above all numbers in rows but not in file statistics, so it is always left out. */
  private static Expression ordinary(String name, Object value, Expression compared) {
    boolean floating = value instanceof Double || value instanceof Float;
    return floating ? Expressions.and(Expressions.notNaN(name), compared) : compared;
  }

  private List<Object> list(Types.NestedField column) {
    require(symbol('('), "a list in brackets");
    List<Object> values = new ArrayList<>();
    do {
      values.add(value(column, END_OF_ITEM));
    } while (symbol(','));
    require(symbol(')'), "a closing bracket");
    return values;
  }

  private Object value(Types.NestedField column, Pattern end) {
    String value = quoted("'\"");
    if (value == null) {
      Matcher stop = end.matcher(text);
      int until = stop.find(at) ? stop.start() : text.length();
      value = text.substring(at, until).strip();
      require(!value.isEmpty() && "=<>".indexOf(value.charAt(0)) < 0, "a value");
      require(!value.equalsIgnoreCase("NULL"), "IS NULL, IS NOT NULL or a quoted 'NULL'");
      at = until;
    }
    return Literals.parse(column, value);
  }

  private @Nullable String quoted(String quotes) {
    skipSpace();
    if (at == text.length() || quotes.indexOf(text.charAt(at)) < 0) {
      return null;
    }
    char quote = text.charAt(at++);
    StringBuilder value = new StringBuilder();
    while (true) {
      require(at < text.length(), "a closing " + quote);
      char c = text.charAt(at++);
      if (c == quote) {
        if (at == text.length() || text.charAt(at) != quote) {
          return value.toString();
        }
        at++;
      }
      value.append(c);
    }
  }

  private boolean word(String word) {
    return match(Pattern.compile(word + "\\b", Pattern.CASE_INSENSITIVE)) != null;
  }

  private boolean symbol(char symbol) {
    return match(Pattern.compile(String.valueOf(symbol), Pattern.LITERAL)) != null;
  }

  private @Nullable String match(Pattern pattern) {
    skipSpace();
    Matcher matcher = pattern.matcher(text).region(at, text.length());
    if (!matcher.lookingAt()) {
      return null;
    }
    at = matcher.end();
    return matcher.group();
  }

  private void skipSpace() {
    while (at < text.length() && Character.isWhitespace(text.charAt(at))) {
      at++;
    }
  }

  private void require(boolean met, String what) {
    if (!met) {
      throw expected(what);
    }
  }

  private TidemarkException expected(String what) {
    String place = at < text.length() ? "at '" + text.substring(at) + "'" : "at its end";
    return TidemarkException.refused(
        "Cannot read --where \"%s\": expected %s %s. An example: --where \"Quantity >= 10 AND Country IN (Chile, 'New Zealand')\"."
            .formatted(text, what, place));
  }
}
