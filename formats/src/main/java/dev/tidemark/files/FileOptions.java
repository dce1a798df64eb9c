package dev.tidemark.files;

import dev.tidemark.change.ColumnType;
import dev.tidemark.common.TidemarkException;
import java.io.Serializable;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What the user and the target table say about a file.
 *
 * @param key empty if not given; InvoiceNo is then taken where it is a column
 * @param declaredTypes from {@code --column-type}
 * @param tableTypes the existing table's columns, in order; empty if there is no table
 * @param hashed the names under which a file may have a hashed column
 * @param numberLines a column to add, which numbers the rows that share the rest of the key
 * @param lastRowWins whether a key may repeat among plain rows
 * @param encoding a character set's name
 * @param dateOrder {@code dmy} or {@code mdy}
 * @param decimalMark {@code point} or {@code comma}
 * @param sheet a worksheet's name, or its number from 1
 * @param versionNames the names that the table's version column has had. It orders the rows if the
 *     file has it and the rules name none
 */
public record FileOptions(
    List<String> key,
    Map<String, ColumnType> declaredTypes,
    Map<String, ColumnType> tableTypes,
    List<String> hashed,
    @Nullable String numberLines,
    boolean lastRowWins,
    @Nullable String encoding,
    @Nullable String dateOrder,
    @Nullable String decimalMark,
    @Nullable String sheet,
    RowRules rules,
    List<String> versionNames)
    implements Serializable {

  public FileOptions {
    key = List.copyOf(key);
    hashed = List.copyOf(hashed);
    versionNames = List.copyOf(versionNames);
    declaredTypes = Collections.unmodifiableMap(new LinkedHashMap<>(declaredTypes));
    tableTypes = Collections.unmodifiableMap(new LinkedHashMap<>(tableTypes));
    dateOrder = oneOf("--date-order", dateOrder, "dmy", "mdy");
    decimalMark = oneOf("--decimal-mark", decimalMark, "point", "comma");
  }

  /** The key columns that the file itself must hold. */
  List<String> keyInFile() {
    if (!rules.replaceBy().isEmpty()) {
      return rules.replaceBy();
    }
    return key.isEmpty()
        ? List.of("InvoiceNo")
        : key.stream()
            .filter(name -> numberLines == null || !Names.alike(name, numberLines))
            .toList();
  }

  private static @Nullable String oneOf(
      String option, @Nullable String given, String first, String second) {
    String value = given == null ? null : given.toLowerCase(Locale.ROOT);
    if (value != null && !value.equals(first) && !value.equals(second)) {
      throw TidemarkException.refused(
          "%s takes %s or %s, not '%s'.".formatted(option, first, second, given));
    }
    return value;
  }
}
