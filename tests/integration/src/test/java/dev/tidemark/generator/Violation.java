package dev.tidemark.generator;

/** A broken promise. Two histories fail alike if they break the same one. */
final class Violation extends AssertionError {
  private static final long serialVersionUID = 1L;

  final String promise;

  Violation(String promise, String format, Object... values) {
    super("Broken promise: " + promise + ".\n" + format.formatted(values));
    this.promise = promise;
  }
}
