package dev.tidemark.table;

import dev.tidemark.common.Secrets;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Learned;
import dev.tidemark.mirror.Mirror;
import java.util.Objects;
import java.util.regex.Pattern;
import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;

/** The keyed hash that stands in for a value of a hashed column. Not safe for many threads. */
public final class ColumnHash {
  public static final String VARIABLE = "TIDEMARK_HASH_KEY";

  /** In an event that Tidemark has made, this comes before a value that is hashed already. */
  public static final String MARK = "hmac-sha256:";

  private static final Pattern MARKED = Pattern.compile(MARK + "[0-9a-f]{64}");

  private final HmacUtils mac;

  /** Refuses a secret that is missing, or that is not the one that the table was written with. */
  public ColumnHash(Mirror mirror) {
    String secret = System.getenv(VARIABLE);
    if (secret == null || secret.isEmpty()) {
      throw TidemarkException.refused(
          "Hashed columns need a secret in the environment variable "
              + VARIABLE
              + ". Set it; on a Flink cluster, for the JobManager and the TaskManagers too.");
    }
    Secrets.remember(secret);
    mac = new HmacUtils(HmacAlgorithms.HMAC_SHA_256, secret);
    if (!check().equals(Objects.requireNonNullElse(mirror.find(Learned.SECRET_CHECK), check()))) {
      throw TidemarkException.refused(
          VARIABLE
              + " is not the secret that the table was written with, so equal values would get"
              + " different hashes. Set the earlier secret, or mirror into a new table.");
    }
  }

  /** Makes the same refusals, if there is a hashed column. */
  public static void check(Mirror mirror) {
    if (!mirror.members(Chosen.HASHED).isEmpty()) {
      var unused = new ColumnHash(mirror);
    }
  }

  /** What a table stores to know the secret again. */
  public String check() {
    return mac.hmacHex(Learned.SECRET_CHECK.name()).substring(0, 16);
  }

  public String of(String text) {
    return isMarked(text) ? text.substring(MARK.length()) : mac.hmacHex(text);
  }

  public static boolean isMarked(String text) {
    return text.startsWith(MARK) && MARKED.matcher(text).matches();
  }
}
