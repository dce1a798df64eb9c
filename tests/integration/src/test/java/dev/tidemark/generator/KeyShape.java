package dev.tidemark.generator;

import java.util.List;

/** The types of a new table's primary key. */
enum KeyShape {
  INT(ValueType.INT),
  TEXT(ValueType.TEXT),
  BYTES(ValueType.BYTES),
  TEXT_AND_INT(ValueType.TEXT, ValueType.INT),
  DATE_AND_LONG(ValueType.DATE, ValueType.LONG),
  /** The table is mirrored with {@code --append-only}. */
  NONE;

  @SuppressWarnings("ImmutableEnumChecker")
  final List<ValueType> types;

  KeyShape(ValueType... types) {
    this.types = List.of(types);
  }
}
