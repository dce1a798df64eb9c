package dev.tidemark.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.ToDoubleFunction;

/** What a whole process took. Peak memory is read from Linux's /proc, and is zero elsewhere. */
record Cost(double seconds, double cpuSeconds, double peakMegabytes) {
  static Cost of(ProcessBuilder command) throws IOException, InterruptedException {
    long start = System.nanoTime();
    Process process = command.redirectErrorStream(true).redirectOutput(Bench.LOG.toFile()).start();
    Duration cpu = Duration.ZERO;
    double peak = 0;
    while (!process.waitFor(100, TimeUnit.MILLISECONDS)) {
      cpu = process.info().totalCpuDuration().orElse(cpu);
      peak = Math.max(peak, figure(process.pid(), "VmHWM") / 1024.0);
    }
    if (process.exitValue() != 0) {
      throw new IllegalStateException("A contender failed: " + Files.readString(Bench.LOG));
    }
    return new Cost((System.nanoTime() - start) / 1e9, cpu.toMillis() / 1e3, peak);
  }

  static long figure(long pid, String name) {
    try {
      return Files.readAllLines(Path.of("/proc", Long.toString(pid), "status")).stream()
          .filter(line -> line.startsWith(name))
          .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
          .sum();
    } catch (IOException e) {
      return 0;
    }
  }

  static double median(List<Cost> costs, ToDoubleFunction<Cost> figure) {
    double[] sorted = costs.stream().mapToDouble(figure).sorted().toArray();
    return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
  }

  /** The median, and the range in brackets. */
  static String spread(List<Cost> costs, ToDoubleFunction<Cost> figure) {
    DoubleSummaryStatistics all = costs.stream().mapToDouble(figure).summaryStatistics();
    return String.format(
        Locale.ROOT, "%,.0f (%,.0f to %,.0f)", median(costs, figure), all.getMin(), all.getMax());
  }
}
