package dev.tidemark.generator;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.tidemark.e2e.StoredText;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.stream.Collectors;

/** Searches the home folder, the temporary files and the log for private and erased values. */
final class SecretsJudge implements Judge {
  static final String PROMISE = "no file holds a private or an erased value";

  private final Trial trial;

  /** An earlier history made the same values, and its killed process may have left them. */
  private final Set<Path> foreign;

  private final Map<Path, Set<String>> tokensOfDataFiles = new HashMap<>();
  private final Set<String> logged = new HashSet<>();

  SecretsJudge(Trial trial) throws IOException {
    this.trial = trial;
    foreign = Set.copyOf(User.filesIn(trial.user.build.temporary));
    trial.user.build.newLog();
  }

  @Override
  public void atRest() throws Exception {
    if (!trial.model.hasSecrets()) {
      return;
    }
    logged.addAll(tokensIn(trial.user.build.newLog()));
    check("The log", logged);
    for (Path folder : List.of(trial.user.home, trial.user.build.temporary)) {
      for (Path file : User.filesIn(folder)) {
        if (!foreign.contains(file) && !file.toString().matches(".*[.](jar|so)")) {
          check(folder.getParent().relativize(file), tokensOf(file));
        }
      }
    }
    trial.count("searches of all files");
  }

  private Set<String> tokensOf(Path file) throws Exception {
    Set<String> tokens = tokensOfDataFiles.get(file);
    if (tokens == null) {
      tokens = tokensIn(StoredTable.quickly(() -> contentOf(file)));
      if (file.toString().matches(".*[.](parquet|avro|metadata.json)")) {
        tokensOfDataFiles.put(file, tokens);
      }
    }
    return tokens;
  }

  /** A kill leaves files half written, and Flink removes its own after a job has ended. */
  private static String contentOf(Path file) throws IOException {
    try {
      return StoredText.contentOf(file);
    } catch (IOException | RuntimeException e) {
      return Files.exists(file) ? Files.readString(file, ISO_8859_1) : "";
    }
  }

  private static Set<String> tokensIn(String text) {
    return ValueType.TOKEN
        .matcher(text)
        .results()
        .map(MatchResult::group)
        .collect(Collectors.toSet());
  }

  private void check(Object place, Set<String> tokens) {
    for (String token : tokens) {
      String secrecy = trial.model.secrecyOf(token);
      if (secrecy != null) {
        throw new Violation(PROMISE, "%s holds %s, %s.", place, token, secrecy);
      }
    }
  }
}
