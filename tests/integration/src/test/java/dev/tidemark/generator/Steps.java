package dev.tidemark.generator;

import java.util.Collections;
import java.util.List;
import java.util.function.Function;

/** Every kind of step, and how a seed makes a history of them. */
final class Steps {
  /**
   * A history gets only some kinds, so that those few meet each other often.
   *
   * @param oneIn of so many histories, one gets it
   * @param weight how often it is then drawn, beside the others
   */
  private record Kind(int oneIn, int weight, Function<Dice, Step> draw) {
    Kind(int weight, Function<Dice, Step> draw) {
      this(2, weight, draw);
    }
  }

  private static final List<Kind> KINDS =
      List.of(
          new Kind(1, 14, Dice::transaction),
          new Kind(1, 3, d -> new CommandSteps.CatchUp()),
          new Kind(1, Dice::newTable),
          new Kind(1, d -> new SourceSteps.Truncate(d.table())),
          new Kind(4, d -> new SourceSteps.NewSnapshot(d.table(), d.oneIn(2) ? d.row() : -1)),
          new Kind(2, Dice::badValue),
          new Kind(4, d -> new Migrations.AddColumn(d.table(), d.newColumn(), !d.oneIn(3))),
          new Kind(2, d -> d.onColumn(Migrations.DropColumn::new)),
          new Kind(3, d -> d.onColumn(Migrations.RenameColumn::new)),
          new Kind(1, d -> d.onColumn((t, c) -> new Migrations.RetypeColumn(t, c, ValueType.LONG))),
          new Kind(1, d -> d.onColumn((t, c) -> new Migrations.RetypeColumn(t, c, ValueType.TEXT))),
          new Kind(2, d -> d.onColumn((t, c) -> new Migrations.ChangeKey(t, c, d.oneIn(2)))),
          new Kind(2, d -> d.onColumn(AlterSteps.AlterName::new)),
          new Kind(2, d -> d.onColumn(AlterSteps.AlterToText::new)),
          new Kind(2, d -> d.onColumn(AlterSteps.AlterToHash::new)),
          new Kind(2, d -> d.onColumn((t, c) -> new AlterSteps.AlterAway(t, c, d.oneIn(2)))),
          new Kind(1, d -> d.onColumn(AlterSteps.AlterNulls::new)),
          new Kind(1, d -> d.onColumn((t, c) -> new AlterSteps.AlterPartitions(t, c, d.oneIn(3)))),
          new Kind(2, d -> d.onColumn(AlterSteps.AlterKey::new)),
          new Kind(3, 3, d -> new CommandSteps.StartJob()),
          new Kind(1, Steps::configure),
          new Kind(4, d -> new CommandSteps.Erase(d.table(), d.row())),
          new Kind(
              5,
              d -> d.oneIn(2) ? new CommandSteps.Tag(d.table()) : new CommandSteps.Undo(d.table())),
          new Kind(2, d -> new CommandSteps.Correct(d.table(), d.row())),
          new Kind(3, d -> new CommandSteps.Replay(d.table())),
          new Kind(2, d -> new CommandSteps.Verify(d.table())),
          new Kind(1, d -> new CommandSteps.Compact(d.table())),
          new Kind(2, d -> new Faults.StopJob()),
          new Kind(10, 3, d -> new Faults.Kill(d.between(1, 25))),
          new Kind(2, d -> new Faults.FailCommits(d.between(0, 4), d.between(1, 2))),
          new Kind(2, d -> new Faults.LoseAnswers(d.oneIn(2))),
          new Kind(4, d -> new Faults.Redeliver(d.table(), d.between(1, 8))),
          new Kind(
              8,
              d -> new Faults.DelayPartition(d.table(), d.between(0, TopicFeeder.PARTITIONS - 1))),
          new Kind(1, d -> new Faults.ExpireRecords(d.table())),
          new Kind(1, d -> new Faults.LoseIndex(d.oneIn(2))));

  private static final int MOST_STEPS = 24;

  /** Runs of the job are what a history costs. */
  private static final int MOST_CATCH_UPS = 4;

  private Steps() {}

  /** Each step is drawn once the one before it has been played, so that it fits the model. */
  static void play(long seed, Trial trial) throws Exception {
    Dice dice = new Dice(seed, trial);
    List<Kind> deck =
        KINDS.stream()
            .filter(kind -> dice.oneIn(kind.oneIn()))
            .flatMap(kind -> Collections.nCopies(kind.weight(), kind).stream())
            .toList();
    trial.play(configure(dice));
    for (int tables = dice.between(1, 2); trial.model.tables.size() < tables; ) {
      trial.play(dice.newTable());
    }
    while (trial.played.size() < MOST_STEPS && trial.catchUps < MOST_CATCH_UPS) {
      Kind kind = dice.oneOf(deck);
      for (int tries = 0, before = trial.played.size();
          tries < 6 && trial.played.size() == before;
          tries++) {
        trial.play(kind.draw().apply(dice));
      }
    }
  }

  private static Step configure(Dice dice) {
    return new CommandSteps.Configure(dice.between(1, 3), dice.oneIn(2));
  }
}
