package dev.tidemark.e2e;

import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.tidemark.fixtures.KeyStoreFile;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.security.KeyStore;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import org.apache.commons.io.IOUtils;

/** A gateway in front of the registry, which asks for TLS and a login, and can be taken down. */
final class RegistryGateway implements AutoCloseable {
  final AtomicInteger turnedAway = new AtomicInteger();
  volatile boolean down;

  private final KeyStoreFile keys = KeyStoreFile.create();
  private final HttpsServer server =
      HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);

  /** {@code authorization} is the one value of that header which it accepts. */
  RegistryGateway(Registry registry, String authorization) throws Exception {
    char[] password = KeyStoreFile.PASSWORD.toCharArray();
    KeyManagerFactory managers =
        KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    managers.init(KeyStore.getInstance(keys.path().toFile(), password), password);
    SSLContext tls = SSLContext.getInstance("TLS");
    tls.init(managers.getKeyManagers(), null, null);
    server.setHttpsConfigurator(new HttpsConfigurator(tls));
    server.createContext(
        "/",
        exchange -> {
          try (exchange) {
            if (down
                || !authorization.equals(exchange.getRequestHeaders().getFirst("Authorization"))) {
              turnedAway.incrementAndGet();
              exchange.sendResponseHeaders(down ? 503 : 401, -1);
            } else {
              exchange.sendResponseHeaders(200, 0);
              IOUtils.copy(
                  URI.create(registry.url() + exchange.getRequestURI()).toURL(),
                  exchange.getResponseBody());
            }
          }
        });
    server.start();
  }

  /** A settings file that leads here, with these members in its registry section. */
  String settings(String login, boolean trusts) {
    return "schema-registry: https://127.0.0.1:%d%s%nregistry: {%s%s}"
        .formatted(
            server.getAddress().getPort(),
            Registry.Framing.CONFLUENT.path,
            login,
            trusts
                ? ", ssl.truststore.type: PKCS12, ssl.truststore.location: %s, ssl.truststore.password: %s"
                    .formatted(keys.path(), KeyStoreFile.PASSWORD)
                : "");
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
