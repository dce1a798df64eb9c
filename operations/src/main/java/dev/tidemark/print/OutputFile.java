package dev.tidemark.print;

import dev.tidemark.common.TidemarkException;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** A file of lines that appears whole or not at all, and that only its owner can read. */
public final class OutputFile implements AutoCloseable {
  private final Path target;
  private final Path draft;
  private final Writer out;

  /** Refuses at once a place that cannot be written, before any long work. */
  public OutputFile(Path file) {
    try {
      if (Files.exists(file) && !Files.isRegularFile(file)) {
        throw TidemarkException.refused("Cannot write " + file + ": it is not a regular file.");
      }
      target = Files.exists(file) ? file.toRealPath() : file.toAbsolutePath();
      draft = Files.createTempFile(target.resolveSibling("."), ".tidemark", null);
      draft.toFile().deleteOnExit();
      out = Files.newBufferedWriter(draft);
    } catch (IOException e) {
      throw TidemarkException.refused(cannotWrite(file, e));
    }
  }

  public void line(String line) {
    try {
      out.write(line);
      out.write('\n');
    } catch (IOException e) {
      throw TidemarkException.failed(cannotWrite(target, e), e);
    }
  }

  /** Puts the file in its place, over any that was there. */
  public void finish() {
    try {
      out.close();
      Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw TidemarkException.failed(cannotWrite(target, e), e);
    }
  }

  @Override
  public void close() {
    try (out) {
      Files.deleteIfExists(draft);
    } catch (IOException e) {
      throw TidemarkException.failed(cannotWrite(target, e), e);
    }
  }

  private static String cannotWrite(Path file, IOException cause) {
    String reason = cause.getMessage();
    if (cause instanceof NoSuchFileException) {
      reason = "its folder does not exist";
    } else if (cause instanceof AccessDeniedException) {
      reason = "permission denied";
    }
    return "Cannot write %s: %s. Choose another place.".formatted(file, reason);
  }
}
