package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.BadRecordException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** The type of nested JSON values. Where they differ in shape, they are kept as JSON text. */
final class NestedType {
  private static final int DEEPEST = 12;
  private static final int MOST_FIELDS = 500;

  private final @Nullable NestedType root;
  private final int depth;
  private final Set<Character> kinds = new HashSet<>();
  private final Map<String, NestedType> children = new LinkedHashMap<>();
  private final NumberRange range = new NumberRange();
  private long count;
  private int fields;

  NestedType() {
    this(null, 0);
  }

  private NestedType(@Nullable NestedType root, int depth) {
    this.root = root;
    this.depth = depth;
  }

  long count() {
    return count;
  }

  void add(Cell cell) {
    count++;
    switch (cell.kind()) {
      case NULL -> {}
      case BOOLEAN -> kinds.add('b');
      case NUMBER -> {
        NumberParser.Parsed number = NumberParser.parse(cell.text(), false);
        kinds.add(number == null ? 's' : 'n');
        if (number != null) {
          range.add(number);
        }
      }
      case NESTED -> addNested(cell);
      default -> kinds.add('s');
    }
  }

  private void addNested(Cell cell) {
    NestedType top = root == null ? this : root;
    kinds.add(depth < DEEPEST && top.fields <= MOST_FIELDS ? cell.text().charAt(0) : 's');
    if (kinds.size() > 1 || kinds.contains('s')) {
      return;
    }
    try {
      JsonMembers members = JsonMembers.of(cell.text().getBytes(UTF_8));
      for (JsonMembers.Member member : members.all()) {
        NestedType child = children.get(member.name());
        if (child == null) {
          if (++top.fields > MOST_FIELDS || (member.name().isEmpty() && kinds.contains('{'))) {
            kinds.add('s');
            return;
          }
          child = new NestedType(top, depth + 1);
          children.put(member.name(), child);
        }
        child.add(members.cell(member));
      }
    } catch (BadRecordException e) {
      kinds.add('s');
    }
  }

  /** The type, with field ids that mean nothing. */
  Type type() {
    char kind = kinds.size() == 1 && fields <= MOST_FIELDS ? kinds.iterator().next() : 's';
    Type type = null;
    if (kind == 'b') {
      type = Types.BooleanType.get();
    } else if (kind == 'n') {
      type = range.type(false, true, false);
    } else if (kind == '[') {
      type = Types.ListType.ofOptional(0, children.getOrDefault("", new NestedType()).type());
    } else if (kind == '{' && !children.isEmpty()) {
      List<Types.NestedField> columns = new ArrayList<>();
      children.forEach(
          (name, child) ->
              columns.add(Types.NestedField.optional(columns.size(), name, child.type())));
      type = Types.StructType.of(columns);
    }
    return type == null ? Types.StringType.get() : type;
  }
}
