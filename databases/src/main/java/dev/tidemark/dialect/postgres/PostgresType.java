package dev.tidemark.dialect.postgres;

import org.jspecify.annotations.Nullable;

/**
 * A column's type. A domain is the type that it rests on.
 *
 * @param name that of a built-in type or of an extension's base type. It is empty for an enum, a
 *     composite and the like, which a user may have given any name.
 * @param modifier as in {@code atttypmod}, and -1 if there is none
 * @param element null unless it is an array
 * @param delimiter what stands between two values of it in an array
 */
record PostgresType(String name, int modifier, @Nullable PostgresType element, char delimiter) {
  /** The modifiers of {@code varchar} and {@code numeric} count the header of a stored value. */
  private static final int HEADER = 4;

  private static final int LONGEST_NUMERIC = 1000;

  /** An array's modifier is that of its elements. */
  PostgresType modified(int other) {
    return other < 0
        ? this
        : new PostgresType(
            name, other, element == null ? null : element.modified(other), delimiter);
  }

  /** The most characters that it is declared to hold. */
  int length() {
    return modifier >= HEADER && (name.equals("varchar") || name.equals("bpchar"))
        ? modifier - HEADER
        : Integer.MAX_VALUE;
  }

  int precision() {
    return (modifier - HEADER) >> Short.SIZE;
  }

  /** A negative one comes out as greater than any precision. */
  int scale() {
    return (modifier - HEADER) & 0xffff;
  }

  /** Whether it is a {@code numeric} that Kafka Connect's decimal describes. */
  boolean isDecimal() {
    return modifier >= HEADER && precision() <= LONGEST_NUMERIC && scale() <= precision();
  }
}
