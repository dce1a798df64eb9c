package dev.tidemark.generator;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What goes wrong around the job. */
final class Faults {
  private Faults() {}

  /** Ctrl-C, whether or not the job has caught up. */
  record StopJob() implements Step {
    @Override
    public boolean fits(Trial trial) {
      return trial.user.isRunning();
    }

    @Override
    public void play(Trial trial) throws Exception {
      trial.user.stopJob();
    }
  }

  /** SIGKILL. Files appear at every stage of a commit, so their number picks a stage. */
  record Kill(int afterFiles) implements Step {
    @Override
    public boolean fits(Trial trial) {
      // A cold process costs as much as a whole history.
      return trial.isBehind() && trial.played.stream().noneMatch(Kill.class::isInstance);
    }

    @Override
    public void play(Trial trial) throws Exception {
      trial.feeder.deliver();
      trial.release();
      trial.user.killAfter(afterFiles);
    }
  }

  /** The catalog takes {@code after} commits of the next command, and then fails some. */
  record FailCommits(int after, int count) implements Step {
    @Override
    public boolean fits(Trial trial) {
      return hasCatalog(trial);
    }

    @Override
    public void play(Trial trial) throws Exception {
      trial.user.disturbCatalog().failCommits(after, count);
    }
  }

  /** The next command's commits land, at once or late, and are reported as conflicts. */
  record LoseAnswers(boolean late) implements Step {
    @Override
    public boolean fits(Trial trial) {
      return hasCatalog(trial);
    }

    @Override
    public void play(Trial trial) throws Exception {
      trial.user.disturbCatalog().loseAnswers(late);
    }
  }

  private static boolean hasCatalog(Trial trial) {
    return trial.catchUps > 0 && trial.user.canDisturbCatalog();
  }

  /**
   * The connector restarts and sends its last changes again, or someone sends an old file again.
   */
  record Redeliver(String table, int count) implements Step.OnTable {
    @Override
    public boolean fits(Trial trial, ModelTable table) {
      return !trial.kind.isDatabase();
    }

    @Override
    public void play(Trial trial, ModelTable table) throws Exception {
      trial.feeder.redeliver(table, count);
      trial.fallBehind();
    }
  }

  /** One partition's records arrive only after a run has committed those of the others. */
  record DelayPartition(String table, int partition) implements Step.OnTable {
    @Override
    public boolean fits(Trial trial, ModelTable table) {
      return trial.feeder instanceof TopicFeeder topics
          && !trial.user.hasJob()
          && trial.model.tables.values().stream().noneMatch(each -> each.reshaped)
          && topics.canDelay(table, partition);
    }

    @Override
    public void play(Trial trial, ModelTable table) throws Exception {
      ((TopicFeeder) trial.feeder).deliverAllBut(table, partition);
      trial.user.complete(User.RUN_ONCE, 0, 3);
    }
  }

  /** Retention removes records that the mirror has not read, and the connector takes a snapshot. */
  record ExpireRecords(String table) implements Step.OnTable {
    @Override
    public boolean fits(Trial trial, ModelTable table) {
      return trial.kind.isKafka() && !table.appendOnly && !table.reshaped;
    }

    @Override
    public void play(Trial trial, ModelTable table) throws Exception {
      trial.user.stopJob();
      table.expected.lostRecords = true;
      table.expected.skipVersions();
      trial.overwriteEdits(table);
      trial.touch(table);
      ((TopicFeeder) trial.feeder).expire(table);
      trial.feeder.snapshot(table, List.of());
    }
  }

  /** The saved indexes are deleted, or with {@code damage} get wrong bytes. */
  record LoseIndex(boolean damage) implements Step {
    @Override
    public boolean fits(Trial trial) {
      return trial.catchUps > 0;
    }

    @Override
    public void play(Trial trial) throws Exception {
      trial.user.stopJob();
      for (Path file : User.filesIn(trial.user.home)) {
        if (file.getFileName().toString().matches("tidemark-index-\\d+[.]bin")) {
          byte[] bytes = Files.readAllBytes(file);
          Files.delete(file);
          if (damage) {
            for (int i = bytes.length / 3; i < bytes.length; i += 7) {
              bytes[i] ^= 1;
            }
            Files.write(file, bytes);
          }
          trial.count("saved indexes lost");
        }
      }
    }
  }
}
