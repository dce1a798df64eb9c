package dev.tidemark.database;

/**
 * The database cannot be reached, or has failed a statement. It may pass, so a running job tries
 * again.
 */
public final class DatabaseProblem extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public DatabaseProblem(String message) {
    super(message);
  }
}
