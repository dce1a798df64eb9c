package dev.tidemark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Map;
import java.util.TreeMap;

/** The project's own text files. It does not ask Git, since a copy of the sources may lack that. */
final class Checkout {
  static final Path ROOT = Path.of("..").toAbsolutePath().normalize();

  private static final String TEXT = "[^.]+|.+\\.(md|java|xml|ya?ml|sh|sql|py|ipynb|properties)";

  private Checkout() {}

  /** By path from the root. */
  static Map<Path, String> texts() throws IOException {
    Map<Path, String> texts = new TreeMap<>();
    Files.walkFileTree(
        ROOT,
        new SimpleFileVisitor<>() {
          @Override
          public FileVisitResult preVisitDirectory(Path folder, BasicFileAttributes attributes) {
            return !folder.equals(ROOT) && name(folder).matches("target|\\.(?!ci$).*")
                ? FileVisitResult.SKIP_SUBTREE
                : FileVisitResult.CONTINUE;
          }

          @Override
          public FileVisitResult visitFile(Path file, BasicFileAttributes attributes)
              throws IOException {
            if (attributes.isRegularFile() && name(file).matches(TEXT)) {
              texts.put(ROOT.relativize(file), new String(Files.readAllBytes(file), UTF_8));
            }
            return FileVisitResult.CONTINUE;
          }
        });
    return texts;
  }

  private static String name(Path path) {
    return path.getFileName().toString();
  }
}
