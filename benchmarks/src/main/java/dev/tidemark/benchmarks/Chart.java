package dev.tidemark.benchmarks;

import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Draws median seconds as bars, a group for each workload. */
final class Chart {
  private static final int LABELS = 200;
  private static final int BARS = 460;
  private static final int ROW = 22;

  private Chart() {}

  static String svg(String title, Map<String, Map<Contender, List<Cost>>> results) {
    double longest =
        results.values().stream()
            .flatMap(costs -> costs.values().stream())
            .mapToDouble(costs -> Cost.median(costs, Cost::seconds))
            .max()
            .orElse(1);
    StringBuilder body = new StringBuilder(text(10, 22, "bold", title));
    int y = 30;
    for (Map.Entry<String, Map<Contender, List<Cost>>> workload : results.entrySet()) {
      y += ROW + 6;
      body.append(text(10, y, "bold", workload.getKey()));
      for (Map.Entry<Contender, List<Cost>> bar : workload.getValue().entrySet()) {
        y += ROW;
        double seconds = Cost.median(bar.getValue(), Cost::seconds);
        int width = (int) (BARS * seconds / longest);
        body.append(text(20, y, "normal", bar.getKey().title))
            .append(
                String.format(
                    Locale.ROOT,
                    "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"16\" fill=\"%s\"/>%n",
                    LABELS,
                    y - 13,
                    width,
                    bar.getKey().isPeer()
                        ? "#d9822b"
                        : bar.getKey() == Contender.READ_ONLY ? "#a3a9ad" : "#0b6e8a"))
            .append(text(LABELS + width + 6, y, "normal", Math.round(seconds) + " s"));
      }
    }
    return String.format(
        Locale.ROOT,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\""
            + " font-family=\"sans-serif\" font-size=\"13\">%n<rect width=\"100%%\""
            + " height=\"100%%\" fill=\"white\"/>%n%s</svg>%n",
        LABELS + BARS + 60,
        y + 16,
        body);
  }

  private static String text(int x, int y, String weight, String text) {
    return String.format(
        Locale.ROOT, "<text x=\"%d\" y=\"%d\" font-weight=\"%s\">%s</text>%n", x, y, weight, text);
  }
}
