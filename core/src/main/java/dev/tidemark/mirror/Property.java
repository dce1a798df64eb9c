package dev.tidemark.mirror;

import dev.tidemark.common.TidemarkException;
import java.io.UncheckedIOException;
import java.time.DateTimeException;
import org.jspecify.annotations.Nullable;

/** The name and the type of a table property. Only this package can declare one. */
public final class Property<T> {
  private final String name;
  private final Codec<T> codec;

  Property(String name, Codec<T> codec) {
    this.name = name;
    this.codec = codec;
  }

  public String name() {
    return name;
  }

  T parse(@Nullable String text) {
    try {
      return codec.parse().apply(text == null ? codec.unset() : text);
    } catch (IllegalArgumentException | DateTimeException | UncheckedIOException e) {
      // Neither the text nor the cause is passed on, since some properties hold a row's value.
      throw TidemarkException.refused(
          "Cannot read the table property "
              + name
              + ". If it was edited, change it back. If a newer Tidemark wrote it, upgrade this"
              + " one.");
    }
  }

  String print(T value) {
    return codec.print().apply(value);
  }

  /** Properties of one type, whose names differ in what follows a prefix. */
  public static final class Family<T> {
    final String prefix;
    private final Codec<T> codec;

    Family(String prefix, Codec<T> codec) {
      this.prefix = prefix;
      this.codec = codec;
    }

    public Property<T> of(String member) {
      return new Property<>(prefix + member, codec);
    }

    public Property<T> of(int member) {
      return of(Integer.toString(member));
    }

    public boolean includes(String property) {
      return property.startsWith(prefix);
    }
  }
}
