package dev.tidemark.common;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Resolves {@code ${env:NAME}} and {@code ${file:/path}}. Settings travel unresolved, so a secret
 * is never part of a Flink job graph; each process reads it where it connects.
 */
public final class Secrets {
  private static final Pattern REFERENCE = Pattern.compile("\\$\\{(env|file):([^}]+)}");
  private static final Pattern SECRET_NAME =
      Pattern.compile("(?i)password|secret|token|credential|jaas|access-key|keystore\\.key");
  private static final Pattern INLINE =
      Pattern.compile("(?i)(password\\s*=\\s*)(\"[^\"]*\"|[^\\s&;]+)");
  private static final int SHORTEST = 4;
  private static final Set<String> KNOWN = ConcurrentHashMap.newKeySet();

  private Secrets() {}

  public static Map<String, String> resolve(Map<String, String> settings) {
    Map<String, String> resolved = new LinkedHashMap<>();
    settings.forEach((name, value) -> resolved.put(name, resolve(name, value)));
    return resolved;
  }

  public static String resolve(String name, String value) {
    boolean secret = SECRET_NAME.matcher(name).find();
    String resolved =
        REFERENCE
            .matcher(value)
            .replaceAll(
                match -> {
                  String text = read(name, match.group(1), match.group(2));
                  if (secret) {
                    remember(text);
                  }
                  return Matcher.quoteReplacement(text);
                });
    if (secret) {
      remember(resolved);
    }
    return resolved;
  }

  /** The value with {@code mark} in place of each reference. */
  public static String replaceReferences(String value, String mark) {
    return REFERENCE.matcher(value).replaceAll(Matcher.quoteReplacement(mark));
  }

  /** Makes {@link #hide} mask this text from now on. */
  public static void remember(String secret) {
    if (secret.length() >= SHORTEST) {
      KNOWN.add(secret);
    }
  }

  /** Masks every secret that this process has read, for messages that came from a library. */
  public static String hide(String message) {
    String hidden = INLINE.matcher(message).replaceAll("$1***");
    for (String secret : KNOWN) {
      hidden = hidden.replace(secret, "***");
    }
    return hidden;
  }

  private static String read(String setting, String kind, String source) {
    if (kind.equals("env")) {
      String value = System.getenv(source);
      if (value == null) {
        throw missing(setting, "environment variable " + source + ", which is not set. Set it");
      }
      return value;
    }
    try {
      return Files.readString(Path.of(source)).replaceFirst("[\\r\\n]+\\z", "");
    } catch (IOException | InvalidPathException e) {
      throw missing(setting, "file " + source + ", which cannot be read. Create it");
    }
  }

  private static TidemarkException missing(String setting, String what) {
    return TidemarkException.refused(
        "The setting %s needs the %s; on a Flink cluster, for the JobManager and the TaskManagers too."
            .formatted(setting, what));
  }
}
