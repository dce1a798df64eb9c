package dev.tidemark.erase;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.edit.People;
import dev.tidemark.table.Companions;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableProperties;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EraseTest {
  @TempDir Path home;
  private People people;

  @BeforeEach
  void create() {
    people = new People(home);
    people.write("1 ann 30", "2 bob 40");
  }

  @AfterEach
  void close() {
    people.close();
  }

  @Test
  void aKeyIsFoundByAnOldValueAndLeavesEveryFile() throws IOException {
    people.keepHistory();
    people.write("1 annette 31");
    people.reject(1, "annie");
    people.reject(2, "bobby");

    Erase.Result result = erase("name = ann", false);

    assertThat(List.of(result.keys(), result.rows(), result.versions(), result.rejects()))
        .containsOnly(1L);
    assertThat(people.rows()).containsExactly("2 bob 40");
    assertThat(people.anyFileHas("ann")).isFalse();
    assertThat(people.anyFileHas("bobby")).isTrue();
    assertThat(people.rows(Companions.deleted(People.NAME))).containsExactly("1");
    assertThat(Erase.isUnfinished(people.table())).isFalse();
  }

  @Test
  void aDryRunAndAConditionThatNothingMeetsChangeNothing() {
    Snapshot before = people.table().currentSnapshot();

    assertThat(erase("id = 1", true).rows()).isEqualTo(1);
    assertThat(erase("id = 7", false).foundNothing()).isTrue();

    assertThat(people.table().snapshots()).containsExactly(before);
  }

  @Test
  void itIsRefusedWhereNoFileMayBeDeleted() {
    people.table().updateProperties().set(TableProperties.GC_ENABLED, "false").commit();

    assertThatThrownBy(() -> erase("id = 1", false)).hasMessageContaining("gc.enabled=false");
    assertThat(people.rows()).hasSize(2);
  }

  private Erase.Result erase(String condition, boolean dryRun) {
    return new Erase(people.lake, People.NAME, List.of(condition)).run(dryRun);
  }
}
