package dev.tidemark.launcher;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.iceberg.relocated.com.google.common.io.Resources;

/** The files of {@code seeds/}, which the launcher's jar holds. */
final class Seeds {
  private Seeds() {}

  static Path copy(String name, Path folder) throws IOException {
    Path file = Files.createDirectories(folder).resolve(name + ".csv");
    return Files.write(
        file, Resources.toByteArray(Resources.getResource(Seeds.class, "/seeds/" + name + ".csv")));
  }
}
