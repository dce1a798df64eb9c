package dev.tidemark.dialect.mysql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.github.shyiko.mysql.binlog.BinaryLogClient;
import com.github.shyiko.mysql.binlog.network.SSLMode;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.DatabaseProblem;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.Socket;
import java.net.SocketException;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.sql.SQLException;
import java.time.Duration;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;
import org.apache.commons.lang3.StringUtils;
import org.apache.kafka.common.utils.Utils;
import org.mariadb.jdbc.Configuration;
import org.mariadb.jdbc.HostAddress;
import org.mariadb.jdbc.client.Client;
import org.mariadb.jdbc.client.tls.HostnameVerifier;
import org.mariadb.jdbc.client.tls.MariaDbX509EphemeralTrustingManager;
import org.mariadb.jdbc.export.SslMode;
import org.mariadb.jdbc.plugin.TlsSocketPlugin;
import org.mariadb.jdbc.plugin.tls.TlsSocketPluginLoader;

/** Connects the log's client as the driver has connected a session, and protects it as well. */
final class BinlogConnection implements AutoCloseable {
  /** The server sends a heartbeat twice a second. */
  private static final Duration SILENCE = Duration.ofSeconds(30);

  private static final int PACKET_HEADER = 4;
  private static final String ASKS_FOR_KEY = "\2";

  private final Configuration settings;
  private final HostAddress address;
  private final SslMode mode;
  private final Socket socket;
  private final BinaryLogClient client;

  /** Of two readers with one {@code serverId}, the server drops the first. */
  BinlogConnection(Client session, long serverId) {
    settings = session.getContext().getConf();
    address = session.getHostAddress();
    mode = requireNonNullElse(address.sslMode, settings.sslMode());
    socket = mode == SslMode.DISABLE ? new PlainSocket() : new Socket();
    client =
        new BinaryLogClient(
            address.host,
            address.port,
            requireNonNullElse(settings.user(), System.getProperty("user.name")),
            password());
    client.setServerId(serverId);
    client.setConnectTimeout(settings.connectTimeout());
    client.setSocketFactory(
        () -> {
          socket.setSoTimeout((int) SILENCE.toMillis());
          return socket;
        });
    if (mode != SslMode.DISABLE) {
      SSLContext tls = tlsOf(session);
      client.setSSLMode(SSLMode.REQUIRED);
      client.setSslSocketFactory(plain -> encrypt(plain, tls));
    }
  }

  BinaryLogClient client() {
    return client;
  }

  private String password() {
    return requireNonNullElse(settings.password(), "");
  }

  private SSLContext tlsOf(Client session) {
    try {
      TlsSocketPlugin plugin = TlsSocketPluginLoader.get(settings.tlsSocketType());
      TrustManager drivers =
          plugin.getTrustManager(settings, session.getExceptionFactory(), address)[0];
      SSLContext tls = SSLContext.getInstance("TLS");
      tls.init(
          plugin.getKeyManager(settings, session.getExceptionFactory()),
          new TrustManager[] {new Verifier((X509TrustManager) drivers)},
          null);
      return tls;
    } catch (SQLException | GeneralSecurityException e) {
      throw new DatabaseProblem("Cannot encrypt the log's connection: " + DatabaseLogin.said(e));
    }
  }

  private SSLSocket encrypt(Socket plain, SSLContext tls) throws SocketException {
    try {
      SSLSocket encrypted =
          (SSLSocket) tls.getSocketFactory().createSocket(plain, address.host, address.port, true);
      if (settings.enabledSslProtocolSuites() != null) {
        encrypted.setEnabledProtocols(
            StringUtils.split(settings.enabledSslProtocolSuites(), ",; "));
      }
      if (settings.enabledSslCipherSuites() != null) {
        encrypted.setEnabledCipherSuites(
            StringUtils.split(settings.enabledSslCipherSuites(), ",; "));
      }
      return encrypted;
    } catch (IOException e) {
      throw new SocketException(e.getMessage());
    }
  }

  /** The driver's own lets an unknown certificate pass, and leaves the rest to its login. */
  private final class Verifier implements X509TrustManager {
    private final X509TrustManager drivers;

    Verifier(X509TrustManager drivers) {
      this.drivers = drivers;
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String kind)
        throws CertificateException {
      drivers.checkServerTrusted(chain, kind);
      if (drivers instanceof MariaDbX509EphemeralTrustingManager lenient
          && lenient.getFingerprint() != null) {
        throw new CertificateException(
            "its certificate is not trusted. Name it, or its issuer's, with serverSslCert=FILE in"
                + " --jdbc-url");
      }
      try {
        if (mode == SslMode.VERIFY_FULL) {
          HostnameVerifier.verify(address.host, chain[0], 0);
        }
      } catch (SSLException e) {
        throw new CertificateException(e.getMessage(), e);
      }
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String kind)
        throws CertificateException {
      throw new CertificateException("This is no server");
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
      return new X509Certificate[0];
    }
  }

  /**
   * If the other end asks for it, the library sends the password as it is, or under any key that it
   * is given. The driver does neither unless the URL allows it.
   */
  private final class PlainSocket extends Socket {
    @Override
    public OutputStream getOutputStream() throws IOException {
      OutputStream wire = super.getOutputStream();
      return new ByteArrayOutputStream() {
        @Override
        public void flush() throws IOException {
          if (revealsPassword(new String(buf, PACKET_HEADER, count - PACKET_HEADER, ISO_8859_1))) {
            throw new IOException(
                "its login needs an encrypted connection. Add sslMode=verify-full or"
                    + " sslMode=trust to --jdbc-url");
          }
          writeTo(wire);
          reset();
        }
      };
    }

    private boolean revealsPassword(String packet) {
      boolean takesAnyKey =
          settings.allowPublicKeyRetrieval() && settings.serverRsaPublicKeyFile() == null;
      return (packet.equals(ASKS_FOR_KEY) && !takesAnyKey)
          || packet.equals(new String(password().getBytes(UTF_8), ISO_8859_1) + "\0");
    }
  }

  @Override
  public void close() {
    Utils.closeQuietly(socket, "the log's connection");
  }
}
