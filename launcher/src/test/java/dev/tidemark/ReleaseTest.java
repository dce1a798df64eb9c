package dev.tidemark;

import static org.apache.commons.lang3.StringUtils.substringBetween;
import static org.apache.commons.lang3.StringUtils.substringsBetween;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The docs, the images and the examples name the files that the poms build. */
class ReleaseTest {
  private static final Path CHANGELOG = Path.of("CHANGELOG.md");

  private static Map<Path, String> texts;
  private static String version;

  @BeforeAll
  static void read() throws IOException {
    texts = Checkout.texts();
    version = substringBetween(texts.get(Path.of("pom.xml")), "<version>", "<");
  }

  @Test
  void theChangelogBeginsWithThisVersion() {
    assertThat(substringBetween(texts.get(CHANGELOG), "\n## ", "\n")).isEqualTo(version);
  }

  @Test
  void archivesAndImagesHaveThisVersion() {
    assertOnly(
        "tidemark[-:]\\d+\\.\\d+\\.\\d+", List.of("tidemark-" + version, "tidemark:" + version));
  }

  @Test
  void everyJarThatIsNamedIsBuilt() {
    String job = builtBy("flink-job");
    List<String> jars = new ArrayList<>();
    Stream.of(substringsBetween(texts.get(Path.of("pom.xml")), "<flink.line>", "<"))
        .forEach(line -> jars.add(job.replace("${flink.line}", line)));
    assertOnly("tidemark-[a-z][a-z0-9.-]*\\.jar", jars);
  }

  private static String builtBy(String module) {
    return substringBetween(
        texts.get(Path.of(module, "pom.xml")), "<outputFile>${project.build.directory}/", "<");
  }

  /** Only the changelog may name the files of earlier releases. */
  private static void assertOnly(String regex, List<String> allowed) {
    Pattern pattern = Pattern.compile(regex);
    List<Map.Entry<Path, String>> named = new ArrayList<>();
    texts.forEach(
        (file, text) ->
            pattern.matcher(text).results().forEach(m -> named.add(Map.entry(file, m.group()))));
    assertThat(named).isNotEmpty();
    assertThat(named)
        .filteredOn(name -> !name.getKey().equals(CHANGELOG) && !allowed.contains(name.getValue()))
        .as("Names other than %s", allowed)
        .isEmpty();
  }
}
