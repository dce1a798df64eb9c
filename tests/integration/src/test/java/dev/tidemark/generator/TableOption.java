package dev.tidemark.generator;

import java.util.List;
import java.util.Set;

/** What a new table can be made with. Most add to its entry in the settings file. */
enum TableOption {
  HISTORY,
  HASHED_COLUMN,
  EXCLUDED_COLUMN,
  HASHED_KEY,
  PARTITIONED,
  BUCKETED,
  EQUALITY_DELETES,
  /** The rules for its private columns stand in an entry for a pattern, beside its own entry. */
  RULES_IN_A_PATTERN,
  /** PostgreSQL's {@code REPLICA IDENTITY FULL}. */
  WHOLE_BEFORE_IMAGES,
  ONE_PARTITION,
  /** The records of one key go to any partition, and so arrive in any order. */
  SCATTERED_RECORDS;

  boolean fits(SourceKind kind, KeyShape key, Set<TableOption> others) {
    return switch (this) {
      case HASHED_COLUMN, EXCLUDED_COLUMN, PARTITIONED -> true;
      case HISTORY, BUCKETED -> key != KeyShape.NONE;
      case HASHED_KEY -> key != KeyShape.NONE && key != KeyShape.BYTES;
      case EQUALITY_DELETES -> key != KeyShape.NONE && !others.contains(PARTITIONED);
      case WHOLE_BEFORE_IMAGES -> kind.isKafka() || kind == SourceKind.POSTGRES;
      case RULES_IN_A_PATTERN, ONE_PARTITION, SCATTERED_RECORDS -> kind.isKafka();
    };
  }

  /** Prepares the model, and returns the options as {@code NAME=VALUE}. */
  List<String> apply(ModelTable table) {
    ModelColumn id = table.key.get(table.key.size() - 1);
    switch (this) {
      case HISTORY:
        return List.of("history=true");
      case HASHED_COLUMN:
        table.addColumn("email", ValueType.TEXT).hashed = true;
        return List.of("hash-column=email");
      case EXCLUDED_COLUMN:
        table.addColumn("card", ValueType.TEXT).excluded = true;
        return List.of("exclude-column=card");
      case HASHED_KEY:
        id.hashed = true;
        return List.of("hash-column=" + id.name);
      case PARTITIONED:
        table.addColumn("paid", ValueType.BOOLEAN).partitions = true;
        return List.of("partition-by=paid");
      case BUCKETED:
        id.partitions = true;
        return List.of("partition-by=bucket(2," + id.name + ")");
      case EQUALITY_DELETES:
        return List.of("deletes=equality");
      default:
        return List.of();
    }
  }
}
