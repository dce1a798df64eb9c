package dev.tidemark.erase;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.change.CellRecords;
import dev.tidemark.change.Cells;
import dev.tidemark.change.ColumnType;
import dev.tidemark.common.Json;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.query.RowJson;
import dev.tidemark.table.ColumnHash;
import dev.tidemark.table.Companions;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.commons.text.StringEscapeUtils;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.And;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Or;
import org.apache.iceberg.expressions.UnboundPredicate;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.slf4j.LoggerFactory;

/**
 * Tells which rejects are about erased keys. A reject could not be decoded, so its columns are
 * looked for by name, and where a name is not there, its value is looked for anywhere in the bytes.
 * In doubt a reject matches.
 */
final class RejectMatcher implements Predicate<Record> {
  static final Schema COLUMNS = Companions.REJECTS.select("key", "value");

  private final Mirror mirror;

  /** A reject matches if it has all the values of any one of these. */
  private final Set<Map<String, String>> marks = new HashSet<>();

  RejectMatcher(Table table, ErasedKeys keys, Expression filter) {
    mirror = Mirror.of(table);
    List<NestedField> key = Companions.keyOf(table.schema());
    CellRecords records = new CellRecords(Types.StructType.of(key));
    keys.forEach(
        (cells, version) -> {
          Record row = records.read(Cells.asRow(cells, key));
          Map<String, String> mark = new HashMap<>();
          for (NestedField column : key) {
            Object value = row.getField(column.name());
            // Events spell the values of other types in many ways.
            if ((value instanceof CharSequence && !ColumnType.of(column).form().isHex())
                || value instanceof Integer
                || value instanceof Long) {
              mark.put(column.name(), value.toString());
            }
          }
          marks.add(mark);
        });
    equalities(filter).stream().filter(mark -> !mark.isEmpty()).forEach(marks::add);
  }

  /** The ways to meet a condition by equal values alone, for rows that only ever became rejects. */
  static List<Map<String, String>> equalities(Expression filter) {
    if (filter instanceof Or or) {
      return Stream.concat(equalities(or.left()).stream(), equalities(or.right()).stream())
          .toList();
    }
    if (filter instanceof And and) {
      List<Map<String, String>> right = equalities(and.right());
      List<Map<String, String>> ways = new ArrayList<>();
      for (Map<String, String> left : equalities(and.left())) {
        for (Map<String, String> other : right) {
          Map<String, String> both = new HashMap<>(left);
          both.putAll(other);
          ways.add(both);
        }
      }
      return ways;
    }
    if (filter instanceof UnboundPredicate<?> test
        && (test.op() == Expression.Operation.EQ || test.op() == Expression.Operation.IN)) {
      return test.literals().stream()
          .map(literal -> Map.of(test.ref().name(), plain(literal.value().toString())))
          .toList();
    }
    return filter.op() == Expression.Operation.NOT_NULL ? List.of(Map.of()) : List.of();
  }

  private static String plain(String value) {
    return value.replaceFirst("^" + ColumnHash.MARK, "").replaceFirst("^(-?\\d+)\\.0+$", "$1");
  }

  @Override
  public boolean test(Record reject) {
    StringBuilder text = new StringBuilder();
    Map<String, Set<String>> named = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    for (int i = 0; i < COLUMNS.columns().size(); i++) {
      if (reject.get(i) != null) {
        byte[] bytes = RowJson.bytes(reject.get(i));
        text.append(new String(bytes, UTF_8)).append('\n');
        try {
          collect(Json.MAPPER.readTree(bytes), named);
        } catch (IOException e) {
          LoggerFactory.getLogger(RejectMatcher.class)
              .debug("A reject is no JSON, so only its text is searched");
        }
      }
    }
    Predicate<Map.Entry<String, String>> found =
        value ->
            named.containsKey(value.getKey())
                ? named.get(value.getKey()).contains(plain(value.getValue()))
                : hasWord(text, value.getValue())
                    || hasWord(text, StringEscapeUtils.escapeJson(value.getValue()));
    return !text.isEmpty()
        && marks.stream().anyMatch(mark -> mark.entrySet().stream().allMatch(found));
  }

  private void collect(JsonNode node, Map<String, Set<String>> named) {
    for (Map.Entry<String, JsonNode> member : node.properties()) {
      if (member.getValue().isValueNode() && !member.getValue().isNull()) {
        named
            .computeIfAbsent(mirror.columnOf(member.getKey(), List.of()), name -> new HashSet<>())
            .add(plain(member.getValue().asText()));
      }
    }
    node.forEach(child -> collect(child, named));
  }

  private static boolean hasWord(StringBuilder text, String word) {
    for (int at = word.isEmpty() ? -1 : text.indexOf(word);
        at >= 0;
        at = text.indexOf(word, at + 1)) {
      // The text ends in a line break.
      if ((at == 0 || !Character.isLetterOrDigit(text.charAt(at - 1)))
          && !Character.isLetterOrDigit(
              text.charAt(Math.min(text.length() - 1, at + word.length())))) {
        return true;
      }
    }
    return false;
  }
}
