package dev.tidemark.feed;

import dev.tidemark.common.TidemarkException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Fills in {@code --table-name} from a feed's last three dotted parts. */
public final class TableNames {
  public static final String DEFAULT = "silver.{table}";

  private static final List<String> PARTS = List.of("table", "schema", "database");
  private static final Pattern PLACEHOLDER = Pattern.compile("\\{([^}]*)}");

  private TableNames() {}

  /** A feed with fewer parts has its first in place of the missing ones. */
  public static String of(String template, String feed) {
    List<String> parts = List.of(feed.split("\\.", -1));
    return PLACEHOLDER
        .matcher(template)
        .replaceAll(
            match -> {
              int fromEnd = PARTS.indexOf(match.group(1));
              if (fromEnd < 0) {
                throw TidemarkException.refused(
                    "--table-name has "
                        + match.group()
                        + ", and knows only {database}, {schema} and {table}.");
              }
              return Matcher.quoteReplacement(parts.get(Math.max(0, parts.size() - 1 - fromEnd)));
            });
  }
}
