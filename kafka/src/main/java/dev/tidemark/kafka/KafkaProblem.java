package dev.tidemark.kafka;

import static org.apache.commons.lang3.exception.ExceptionUtils.getRootCause;
import static org.apache.commons.lang3.exception.ExceptionUtils.getThrowableList;

import dev.tidemark.common.Secrets;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.SslAuthenticationException;
import org.apache.kafka.common.errors.TimeoutException;

/**
 * A failure of a Kafka client in words that say what to check. It may pass, so a running job tries
 * again. It has no cause, because the client's errors can quote the JAAS setting.
 */
public final class KafkaProblem extends RuntimeException {
  private static final long serialVersionUID = 1L;
  private final boolean ofBroker;

  public KafkaProblem(KafkaSettings kafka, Throwable failure) {
    super(Secrets.hide(explain(kafka.servers(), failure)));
    ofBroker =
        getThrowableList(failure).stream().noneMatch(AuthorizationException.class::isInstance);
  }

  /** Whether a question about another topic would fare no better. */
  public boolean isOfBroker() {
    return ofBroker;
  }

  private static String explain(String servers, Throwable failure) {
    for (Throwable cause : getThrowableList(failure)) {
      if (cause instanceof SslAuthenticationException) {
        return "The TLS handshake with Kafka at "
            + servers
            + " failed. Check ssl.truststore.location and that the certificate names this host.";
      }
      if (cause instanceof AuthenticationException) {
        return "Kafka at "
            + servers
            + " refused the login: authentication failed. Check the user name, the password and"
            + " sasl.mechanism.";
      }
      if (cause instanceof AuthorizationException) {
        return "Kafka at "
            + servers
            + " denied access: "
            + cause.getMessage()
            + " Grant this user the right.";
      }
      if (cause instanceof RecordTooLargeException) {
        return "A record is larger than Kafka accepts. Raise the topic's max.message.bytes and"
            + " kafka.max.request.size.";
      }
      if (cause instanceof TimeoutException) {
        return "Cannot reach Kafka at "
            + servers
            + ". Check --bootstrap-servers, that the broker is up, and its security.protocol.";
      }
    }
    return "Cannot use Kafka at "
        + servers
        + ": "
        + getRootCause(failure).getMessage()
        + ". Check --bootstrap-servers and the kafka settings.";
  }
}
