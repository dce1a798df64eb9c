package dev.tidemark.edit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.commit.Hold;
import dev.tidemark.commit.Ledger;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.Summary;
import dev.tidemark.query.SpelledTable;
import dev.tidemark.table.Companions;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.HistoryTable;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.junit.jupiter.api.Test;

class TableEditTest extends WithPeople {

  @Test
  void theTableIsHeldUntilTheEndAndTheCommitFencesOffTheJob() {
    String before = FencingToken.of(people.table());
    try (TableEdit edit = edit(false)) {
      edit.apply("mend", TableEditTest::removeAnn);
      assertThat(Hold.isOn(people.table())).isTrue();
    }

    assertThat(Hold.isOn(people.table())).isFalse();
    assertThat(FencingToken.of(people.table())).isNotEqualTo(before);
    assertThat(Ledger.holds(people.table(), People.NAME, people.lake)).isTrue();
    assertThat(people.table().currentSnapshot().summary())
        .containsEntry(Summary.COMMAND.name(), "mend");
    assertThat(people.rows()).containsExactly("2 bob 40");
  }

  @Test
  void aDryRunHoldsNothing() {
    try (TableEdit edit = edit(true)) {
      boolean held = edit.apply("mend", attempt -> Hold.isOn(attempt.table()));
      assertThat(held).isFalse();
    }
  }

  @Test
  void workThatAnotherWriterOvertakesStartsAgainFromWhatThatWrote() {
    AtomicInteger attempts = new AtomicInteger();
    try (TableEdit edit = edit(false)) {
      edit.apply(
          "mend",
          attempt -> {
            if (attempts.incrementAndGet() == 1) {
              people.write("3 ann 50");
            }
            return removeAnn(attempt);
          });
    }

    assertThat(attempts).hasValue(2);
    assertThat(people.rows()).containsExactly("2 bob 40");
  }

  @Test
  void itGivesUpBesideAWriterThatAlwaysGetsInFirst() {
    try (TableEdit edit = edit(false)) {
      assertThatThrownBy(
              () ->
                  edit.apply(
                      "mend",
                      attempt -> {
                        throw new ConcurrentCommitException("it was overtaken");
                      }))
          .isInstanceOf(TidemarkException.class)
          .hasMessageStartingWith("Could not mend silver.people: it was overtaken. Stop the other");
    }
    assertThat(Hold.isOn(people.table())).isFalse();
  }

  @Test
  void equalityDeletesAreConvertedBeforeTheWork() throws IOException {
    new SpelledTable(people.table()).deleteKey("{\"id\":2}");
    try (TableEdit edit = edit(false)) {
      edit.apply("mend", TableEditTest::removeAnn);
    }
    assertThat(people.rows()).isEmpty();
  }

  @Test
  void theHistoryFollows() {
    people.keepHistory();
    try (TableEdit edit = edit(false)) {
      edit.apply("mend", TableEditTest::removeAnn);
    }
    assertThat(people.rows(HistoryTable.name(People.NAME)))
        .anyMatch(version -> version.startsWith("1 null null d"));
  }

  @Test
  void aPurgeLeavesOnlyTheCurrentSnapshot() throws IOException {
    people
        .table()
        .manageSnapshots()
        .createTag("old", people.table().currentSnapshot().snapshotId())
        .commit();
    assertThat(new OldFiles(people.lake, People.NAME).cost())
        .isEqualTo(new OldFiles.Cost(1, List.of("old"), true));
    try (TableEdit edit = edit(false)) {
      edit.apply("mend", TableEditTest::removeAnn);
      assertThat(people.anyFileHas("ann")).isTrue();
      edit.purge(() -> {});
    }

    assertThat(people.anyFileHas("ann")).isFalse();
    assertThat(people.table().snapshots()).hasSize(1);
    assertThat(people.rows()).containsExactly("2 bob 40");
  }

  @Test
  void onlyTheRejectsThatWereSeenAreCleared() {
    people.reject(3, "cy");
    Table rejects = people.lake.load(Companions.rejects(People.NAME));
    Snapshot seen = rejects.currentSnapshot();
    people.reject(4, "dee");

    assertThat(ClearedRejects.clear(rejects, seen, Expressions.alwaysTrue())).isEqualTo(1);

    assertThat(people.rows(Companions.rejects(People.NAME)))
        .singleElement()
        .asString()
        .startsWith("people 0 4");
    assertThat(ClearedRejects.mayInclude(rejects, "people", 0, 3)).isTrue();
    assertThat(ClearedRejects.mayInclude(rejects, "people", 0, 4)).isFalse();
  }

  private TableEdit edit(boolean dryRun) {
    return new TableEdit(people.lake, People.NAME, "mend", dryRun);
  }

  private static long removeAnn(TableEdit.Attempt attempt) {
    FileRewrite rows =
        FileRewrite.of(
            attempt.table(), attempt.table().schema(), row -> "ann".equals(row.getField("name")));
    FileChanges changes = rows.remove();
    attempt.commit(Map.of(), staged -> rows.checked(staged, changes));
    return rows.count();
  }
}
