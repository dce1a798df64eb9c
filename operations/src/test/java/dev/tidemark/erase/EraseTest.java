package dev.tidemark.erase;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.change.Change;
import dev.tidemark.commit.CatalogSchema;
import dev.tidemark.commit.Tables;
import dev.tidemark.common.Counts;
import dev.tidemark.common.OnBadRecord;
import dev.tidemark.debezium.DebeziumEvent;
import dev.tidemark.decode.EventDecoder;
import dev.tidemark.decode.Origin;
import dev.tidemark.decode.RawRecord;
import dev.tidemark.edit.People;
import dev.tidemark.edit.WithPeople;
import dev.tidemark.event.Event;
import dev.tidemark.event.Printed;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.table.Companions;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableProperties;
import org.junit.jupiter.api.Test;

class EraseTest extends WithPeople {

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

  @Test
  void aRetypedNumberShowsAChangeButItsSpellingDoesNot() {
    Tables.applyProperties(
        people.lake, People.NAME, MirrorEdit.of(Chosen.RETYPED.of("age"), true).values());
    erase("id = 1", false);

    assertThat(List.of("30", "'30'", "'030'", "'30,0'", "'3.0'"))
        .allMatch(age -> isTakenForErased("ann", age));
    assertThat(isTakenForErased("ann", "'31'")).isFalse();
    assertThat(isTakenForErased("eve", "'old'")).isFalse();
  }

  /** For a snapshot's read of the key 1. */
  private boolean isTakenForErased(String name, String age) {
    String read =
        "{'op':'r','after':{'id':1,'name':'%s','age':%s},'source':{'lsn':99,'ts_ms':99},'ts_ms':99}"
            .formatted(name, age)
            .replace('\'', '"');
    TableSpec spec = TableSpec.named(People.NAME);
    List<Change> changes = new ArrayList<>();
    Event event = new DebeziumEvent().of(new Printed(null, read.getBytes(UTF_8)));
    new EventDecoder(
            spec,
            new CatalogSchema(people.lake, spec),
            OnBadRecord.STOP,
            changes::add,
            new Counts())
        .decode(new RawRecord(Origin.partition("people", "", 0, false, false), 9, 9, 9, event));
    return changes.get(0).has(Change.ERASED_ROW);
  }

  private Erase.Result erase(String condition, boolean dryRun) {
    return new Erase(people.lake, People.NAME, List.of(condition)).run(dryRun);
  }
}
