package dev.tidemark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.common.Doubt;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class DocsTest {
  private static final Pattern LINK = Pattern.compile("]\\((?!https?:)([^)\\s]+)\\)");
  private static final Pattern CITED =
      Pattern.compile("(?<![\\w/])(docs/[\\w/-]+\\.md(#[\\w-]+)?)");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.+)");

  private static Map<Path, String> texts;

  @BeforeAll
  static void read() throws IOException {
    texts = Checkout.texts();
  }

  @Test
  void everyLinkLeadsToAFileAndAHeading() {
    List<String> links = new ArrayList<>();
    for (Path page : pages().toList()) {
      found(LINK, prose(page))
          .map(link -> link.startsWith("#") ? page.getFileName() + link : link)
          .forEach(link -> links.add(page + " -> " + page.resolveSibling(link).normalize()));
    }
    assertAllExist(links);
  }

  @Test
  void everyPageThatCodeCitesExists() {
    List<String> citations = new ArrayList<>();
    texts.forEach(
        (file, text) -> found(CITED, text).forEach(page -> citations.add(file + " -> " + page)));
    assertAllExist(citations);
  }

  @Test
  void theReadmeListsEveryPage() {
    assertThat(found(LINK, prose(Path.of("README.md"))).map(Path::of))
        .containsAll(pages().filter(page -> page.startsWith("docs")).toList());
  }

  @Test
  void theGuideToPausesNamesEveryAnswer() {
    assertThat(texts.get(Path.of("docs/guides/pauses.md")))
        .contains(Stream.of(Doubt.values()).map(Doubt::label).toList());
  }

  /** Each is written as "where it stands -> its target from the root". */
  private static void assertAllExist(List<String> references) {
    assertThat(references).isNotEmpty();
    assertThat(references.stream().filter(r -> !exists(StringUtils.substringAfter(r, " -> "))))
        .as("References to nothing")
        .isEmpty();
  }

  private static boolean exists(String target) {
    Path file = Path.of(StringUtils.substringBefore(target, '#'));
    String anchor = StringUtils.substringAfter(target, '#');
    return Files.exists(Checkout.ROOT.resolve(file))
        && (anchor.isEmpty()
            || found(HEADING, prose(file)).map(DocsTest::anchorOf).anyMatch(anchor::equals));
  }

  /** As GitHub makes it. */
  private static String anchorOf(String heading) {
    return heading.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", "").replace(' ', '-');
  }

  private static Stream<Path> pages() {
    return texts.keySet().stream().filter(file -> file.toString().endsWith(".md"));
  }

  private static String prose(Path page) {
    return texts.get(page).replaceAll("(?s)```.*?```", "");
  }

  private static Stream<String> found(Pattern pattern, String text) {
    return pattern.matcher(text).results().map(match -> match.group(1));
  }
}
