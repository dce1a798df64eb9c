package dev.tidemark.plan;

import java.io.Serializable;
import org.apache.commons.lang3.function.Failable;
import org.apache.flink.util.InstantiationUtil;

/** How operators send each other anything but changes. None of it is ever stored. */
public final class Serialization {
  private Serialization() {}

  public static byte[] encode(Serializable message) {
    return Failable.get(() -> InstantiationUtil.serializeObject(message));
  }

  public static <T> T decode(byte[] bytes, Class<T> type) {
    return Failable.get(
        () -> type.cast(InstantiationUtil.deserializeObject(bytes, type.getClassLoader())));
  }
}
