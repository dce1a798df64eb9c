package dev.tidemark.correct;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.commit.CommandCommit;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.commit.Ledger;
import dev.tidemark.common.Counts;
import dev.tidemark.edit.People;
import dev.tidemark.edit.WithPeople;
import dev.tidemark.merge.Truncates;
import dev.tidemark.table.Companions;
import dev.tidemark.table.scan.StoredKeys;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Test;

class UndoTest extends WithPeople {

  @Test
  void theRowsGoBackWithVersionsThatBeatWhatWasUndone() {
    Snapshot good = people.table().currentSnapshot();
    people.write("1 ann 99", "2", "3 cy 50");
    Map<Object, Version> undone = versions(People.NAME);

    Undo.Result result = undo(good, List.of(), false);

    assertThat(
            Stream.of(Counts.Kind.INSERTED, Counts.Kind.UPDATED, Counts.Kind.DELETED)
                .map(result.counts()::get))
        .containsOnly(1L);
    assertThat(people.rows()).containsExactly("1 ann 30", "2 bob 40");
    assertThat(Ordering.isNewer(versions(People.NAME).get(1L), undone.get(1L))).isTrue();
    assertThat(Ordering.isNewer(versions(Companions.deleted(People.NAME)).get(3L), undone.get(3L)))
        .isTrue();

    undo(people.table().snapshot(result.before()), List.of(), false);
    assertThat(people.rows()).containsExactly("1 ann 99", "3 cy 50");
  }

  @Test
  void aConditionChoosesTheKeysByEitherRow() {
    Snapshot good = people.table().currentSnapshot();
    people.write("1 ann 99", "2 bob 98", "3 cy 97");

    undo(good, List.of("age IN (30, 97)"), false);

    assertThat(people.rows()).containsExactly("1 ann 30", "2 bob 98");
  }

  @Test
  void aDryRunAndAnUndoOfNothingCommitNothing() {
    Snapshot good = people.table().currentSnapshot();
    Snapshot last = people.write("1 ann 99");

    assertThat(undo(good, List.of(), true).sample()).hasSize(1);
    assertThat(undo(last, List.of(), false).counts().isEmpty()).isTrue();

    assertThat(people.table().currentSnapshot()).isEqualTo(last);
  }

  @Test
  void theRowsOfAnUndoneTruncateBeatItsRedelivery() {
    Snapshot good = people.table().currentSnapshot();
    Truncates truncates = new Truncates();
    truncates.add(new Version(Version.STREAMED, 9, 9, 0, 9, 9, 0, 1, 9, 9, Change.TRUNCATE));
    people.write("1", "2");
    Table table = people.table();
    new CommandCommit(people.lake, People.NAME, table, "test")
        .commit(
            table,
            new Ledger(Ledger.FORMAT, Map.of(), truncates.encode(), Map.of(), "", Map.of(), false),
            staged -> new FileChanges());

    undo(good, List.of(), false);

    Version again =
        new Version(Version.STREAMED, 9, 9, 0, 9, Long.MAX_VALUE, 0, 1, 10, 10, Change.TRUNCATE);
    assertThat(versions(People.NAME).values())
        .hasSize(2)
        .noneMatch(row -> Ordering.isNewer(again, row));
  }

  private Undo.Result undo(Snapshot to, List<String> conditions, boolean dryRun) {
    return new Undo(people.lake, People.NAME, conditions).run(to, dryRun);
  }

  private Map<Object, Version> versions(String member) {
    Map<Object, Version> versions = new HashMap<>();
    StoredKeys.forEach(
        people.lake.load(member), (row, key, version) -> versions.put(row.get(0), version));
    return versions;
  }
}
