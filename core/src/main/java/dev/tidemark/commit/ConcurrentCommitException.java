package dev.tidemark.commit;

/** Another writer made prepared work unusable. Preparing it again will do. */
public final class ConcurrentCommitException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public ConcurrentCommitException(String reason) {
    super(reason);
  }
}
