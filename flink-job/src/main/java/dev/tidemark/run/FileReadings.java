package dev.tidemark.run;

import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.correct.KnownFiles;
import dev.tidemark.files.ChangeFile;
import dev.tidemark.files.FileOptions;
import dev.tidemark.files.RowRules;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.Companions;
import dev.tidemark.table.TableSpec;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * How to read files, where they do not say it themselves.
 *
 * @param followsVersions whether the table's version column orders a file that has it
 */
public record FileReadings(
    @Nullable String numberLines,
    boolean lastRowWins,
    @Nullable String encoding,
    @Nullable String dateOrder,
    @Nullable String decimalMark,
    @Nullable String sheet,
    RowRules rules,
    boolean followsVersions) {
  public static final FileReadings DEFAULTS =
      new FileReadings(null, false, null, null, null, null, RowRules.NONE, true);

  public ChangeFile inspect(Path path, TableSpec spec, @Nullable Table table) {
    List<String> key = spec.key();
    Map<String, ColumnType> stored = new LinkedHashMap<>();
    if (table != null) {
      for (NestedField column : table.schema().columns()) {
        if (!Companions.isBookkeeping(column) && ColumnType.of(column).form() != Form.UNTYPED) {
          stored.put(column.name(), ColumnType.of(column));
        }
      }
      key =
          key.isEmpty() && !Companions.isAppendOnly(table.schema())
              ? Companions.keyNames(table.schema())
              : key;
    }
    Mirror mirror = Mirror.of(table).orElse(spec.chosen());
    List<String> hashed =
        Stream.of(Chosen.HASHED, Chosen.RENAMED)
            .flatMap(rule -> mirror.members(rule).stream())
            .filter(mirror::isHashed)
            .toList();
    return ChangeFile.inspect(
        path.toAbsolutePath(),
        new FileOptions(
            key,
            spec.columnTypes(),
            stored,
            hashed,
            numberLines,
            lastRowWins,
            encoding,
            dateOrder,
            decimalMark,
            sheet,
            rules,
            followsVersions ? KnownFiles.versionNames(Mirror.of(table)) : List.of()));
  }
}
