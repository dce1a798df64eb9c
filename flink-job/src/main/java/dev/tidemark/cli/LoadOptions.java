package dev.tidemark.cli;

import dev.tidemark.common.TidemarkException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How much a load may ask of the database. */
final class LoadOptions {
  @Option(
      names = "--load-connections",
      paramLabel = "N",
      order = 8,
      description =
          "How many connections read rows at once, for all tables that are being loaded. Fewer"
              + " spare the database (default: one for each task).")
  private @Nullable Integer connections;

  /** Null for the default. */
  @Nullable Integer connections() {
    if (connections != null && connections < 1) {
      throw TidemarkException.refused("--load-connections must be at least 1.");
    }
    return connections;
  }
}
