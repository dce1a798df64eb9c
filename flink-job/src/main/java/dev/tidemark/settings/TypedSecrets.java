package dev.tidemark.settings;

import dev.tidemark.common.Secrets;
import dev.tidemark.common.TidemarkException;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Finds secrets that stand in the settings file themselves. A cluster stores a job's graph and
 * sends it to every process, and the settings travel in that.
 */
public final class TypedSecrets {
  private static final List<String> RESOLVED = List.of("kafka", "catalog", "registry", "debezium");
  private static final List<String> UNRESOLVED = List.of("flink", "table-properties");

  /** The settings whose whole value is secret. Some of Azure's end in the account's name. */
  private static final Pattern NAME =
      Pattern.compile(
          "(?i)(password\\d?|passphrase|pwd|secret|token|credentials?|authorization|user\\.info"
              + "|(secret|access|api|private|account|sse|encryption|keystore)[._-]?key)$"
              + "|sas-token\\.|connection-string|\\.account\\.key\\.|client\\.secret\\."
              + "|^urn:ietf:params:oauth:token-type:");

  /** A secret within a URL or a JAAS configuration. */
  private static final Pattern INSIDE =
      Pattern.compile(
          "(?i)(?:password\\d?|pwd|secret|token|accesskey|accountkey|\\bsig)\\s*=\\s*"
              + "(\"[^\"]*\"|'[^']*'|[^\\s&;]*)|://[^/@\\s:]*:([^/@\\s]*)@");

  /** What may stand beside a reference: an id before it, or the scheme of an authorization. */
  private static final Pattern HARMLESS =
      Pattern.compile("(?i)([\"']?)(|true|false|([^:]*:|(bearer|basic) +)?\\x00+)\\1");

  private TypedSecrets() {}

  public static void refuse(ConfigFile config) {
    for (String section : RESOLVED) {
      refuse(
          config,
          section,
          "Write ${env:NAME} or ${file:PATH} in its place, and provide that to the client, the"
              + " JobManager and every TaskManager.");
    }
    for (String section : UNRESOLVED) {
      refuse(config, section, "Move it to the cluster's own configuration, or to the catalog's.");
    }
  }

  private static void refuse(ConfigFile config, String section, String remedy) {
    for (Map.Entry<String, String> setting : config.section(section).entrySet()) {
      if (isTyped(setting.getKey(), Secrets.replaceReferences(setting.getValue(), "\0"))) {
        throw TidemarkException.refused(
            ("The setting %s in the %s section holds a secret, which would travel in the job graph"
                    + " and be stored by the cluster. %s")
                .formatted(setting.getKey(), section, remedy));
      }
    }
  }

  private static boolean isTyped(String name, String value) {
    return NAME.matcher(name).find()
        ? !HARMLESS.matcher(value.strip()).matches()
        : INSIDE
            .matcher(value)
            .results()
            .map(found -> found.group(found.group(1) == null ? 2 : 1))
            .anyMatch(secret -> !HARMLESS.matcher(secret).matches());
  }
}
