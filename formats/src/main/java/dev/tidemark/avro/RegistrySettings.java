package dev.tidemark.avro;

import dev.tidemark.common.Nearest;
import dev.tidemark.common.TidemarkException;
import java.io.Serializable;
import java.util.Map;
import java.util.Set;

/**
 * How to reach a schema registry.
 *
 * @param settings the settings file's {@code registry} section, with secrets unresolved
 */
public record RegistrySettings(String url, Map<String, String> settings) implements Serializable {
  static final String USER = "username";
  static final String PASSWORD = "password";
  static final String TOKEN = "token";
  static final String TIMEOUT = "timeout";
  static final String USE_ID = "use-id";

  private static final Set<String> NAMES = Set.of(USER, PASSWORD, TOKEN, TIMEOUT, USE_ID);

  public RegistrySettings {
    if (!url.matches("https?://[^@\\s?#\"<>]+")) {
      throw TidemarkException.refused(
          "--schema-registry takes one URL without a login, as in http://localhost:8081. The login"
              + " goes into the settings file's registry section.");
    }
    for (String name : settings.keySet()) {
      if (!NAMES.contains(name) && !name.startsWith("ssl.")) {
        throw TidemarkException.refused(
            "The registry section has no setting " + name + "." + Nearest.hint(name, NAMES));
      }
    }
    if (!settings.getOrDefault(USE_ID, "globalId").matches("globalId|contentId")) {
      throw TidemarkException.refused(
          "registry.use-id is globalId or contentId, as in Apicurio's converter.");
    }
  }
}
