package dev.tidemark.avro;

/** The registry does not answer. It may pass, so a running job tries again. */
public final class RegistryProblem extends RuntimeException {
  private static final long serialVersionUID = 1L;

  RegistryProblem(String message) {
    super(message);
  }
}
