package dev.tidemark.fileformats;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** What a plain row does, as its {@code op} or {@code _op} column says. */
enum Op {
  INSERT("c"),
  UPDATE("u"),
  DELETE("d"),
  /** The row does not say, and is an upsert. */
  UNSAID("u");

  private final String code;

  Op(String code) {
    this.code = code;
  }

  /** Debezium's code. */
  String code() {
    return code;
  }

  static @Nullable Op parse(String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "" -> UNSAID;
      case "i", "c", "r", "insert", "create", "read" -> INSERT;
      case "u", "update", "upsert" -> UPDATE;
      case "d", "delete" -> DELETE;
      default -> null;
    };
  }
}
