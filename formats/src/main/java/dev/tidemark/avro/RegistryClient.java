package dev.tidemark.avro;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.tidemark.common.Durations;
import dev.tidemark.common.Json;
import dev.tidemark.common.Patience;
import dev.tidemark.common.Secrets;
import dev.tidemark.common.TidemarkException;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import javax.net.ssl.SSLHandshakeException;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.commons.lang3.mutable.MutableBoolean;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.security.ssl.DefaultSslEngineFactory;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks a registry over HTTP, with the login and the patience of its settings. */
final class RegistryClient {
  private static final Logger LOG = LoggerFactory.getLogger(RegistryClient.class);
  private static final Duration ANSWER = Duration.ofSeconds(10);
  private static final Duration BETWEEN_TRIES = Duration.ofMillis(500);

  private static final Set<Integer> DECLINED = Set.of(400, 401, 403, 405, 422, 501);

  private final RegistrySettings registry;
  private final String url;
  private final Duration patience;
  private final HttpClient client;

  RegistryClient(RegistrySettings registry) {
    this.registry = registry;
    this.url = StringUtils.stripEnd(registry.url(), "/");
    Map<String, String> tls = new HashMap<>(registry.settings());
    tls.keySet().removeIf(name -> !name.startsWith("ssl."));
    try (DefaultSslEngineFactory stores = new DefaultSslEngineFactory()) {
      this.patience =
          Durations.parse(registry.settings().getOrDefault(RegistrySettings.TIMEOUT, "1m"));
      stores.configure(
          new AbstractConfig(new ConfigDef().withClientSslSupport(), Secrets.resolve(tls), false)
              .values());
      this.client =
          HttpClient.newBuilder()
              .version(HttpClient.Version.HTTP_1_1)
              .connectTimeout(ANSWER)
              .sslContext(stores.sslContext())
              .build();
    } catch (KafkaException | IllegalArgumentException e) {
      throw TidemarkException.refused(
          "Cannot use the settings file's registry section: "
              + Secrets.hide(String.valueOf(e.getMessage()))
              + ". Correct it.");
    }
  }

  /** Waits for a registry that is down. Gives the missing node for what it does not have. */
  JsonNode get(String address) {
    return get(address, false);
  }

  /** As {@link #get}, for a question that a registry need not allow or understand. */
  JsonNode getIfAllowed(String address) {
    return get(address, true);
  }

  private JsonNode get(String address, boolean optional) {
    MutableBoolean warned = new MutableBoolean();
    return Patience.every(BETWEEN_TRIES)
        .within(patience)
        .despite(
            failure -> {
              if (failure instanceof RegistryProblem && warned.isFalse()) {
                LOG.warn("{} Waiting for it.", failure.getMessage());
                warned.setTrue();
              }
              return failure instanceof RegistryProblem;
            },
            () -> ask(address, optional));
  }

  private JsonNode ask(String address, boolean optional) {
    try {
      HttpResponse<byte[]> response =
          client.send(request(address), HttpResponse.BodyHandlers.ofByteArray());
      if (optional && DECLINED.contains(response.statusCode())) {
        return MissingNode.getInstance();
      }
      return switch (response.statusCode()) {
        case 200 -> parse(response.body());
        case 404 -> MissingNode.getInstance();
        case 401, 403 ->
            throw TidemarkException.failed(
                "The registry at "
                    + url
                    + " refused the login. Check username and password, or token, in the settings"
                    + " file's registry section.");
        default -> throw unreachable("it answered with status " + response.statusCode());
      };
    } catch (SSLHandshakeException e) {
      if (ExceptionUtils.indexOfType(e, GeneralSecurityException.class) < 0) {
        throw unreachable("the TLS handshake was cut off");
      }
      throw TidemarkException.failed(
          "The registry at "
              + url
              + " is not trusted. Set ssl.truststore.location in the settings file's registry"
              + " section, and check that the certificate names this host.");
    } catch (IOException e) {
      throw unreachable(e.getClass().getSimpleName());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("Interrupted");
    }
  }

  private RegistryProblem unreachable(String trouble) {
    return new RegistryProblem(
        "Cannot reach the schema registry at %s (%s). Check --schema-registry, and that it is up."
            .formatted(url, trouble));
  }

  /** A proxy's page in place of an answer is no fault of the record. */
  private static JsonNode parse(byte[] body) throws IOException {
    String text = new String(body, UTF_8);
    boolean protobuf = text.stripLeading().startsWith("syntax");
    return protobuf ? TextNode.valueOf(text) : Json.MAPPER.readTree(body);
  }

  /** The secrets are read each time, so that a token in a file can be renewed. */
  private HttpRequest request(String address) {
    Map<String, String> login = Secrets.resolve(registry.settings());
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(address)).timeout(ANSWER);
    if (login.containsKey(RegistrySettings.TOKEN)) {
      request.header("Authorization", "Bearer " + login.get(RegistrySettings.TOKEN));
    } else if (login.containsKey(RegistrySettings.USER)) {
      request.header(
          "Authorization",
          "Basic "
              + Base64.getEncoder()
                  .encodeToString(
                      (login.get(RegistrySettings.USER)
                              + ":"
                              + login.getOrDefault(RegistrySettings.PASSWORD, ""))
                          .getBytes(UTF_8)));
    }
    return request.build();
  }
}
