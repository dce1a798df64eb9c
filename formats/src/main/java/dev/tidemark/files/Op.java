package dev.tidemark.files;

import io.debezium.data.Envelope.Operation;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** What a plain row does, as its {@code op} or {@code _op} column says. */
enum Op {
  INSERT,
  UPDATE,
  DELETE,
  /** The row does not say, and is an upsert. */
  UNSAID;

  Operation operation() {
    return this == INSERT ? Operation.CREATE : this == DELETE ? Operation.DELETE : Operation.UPDATE;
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
