package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.fixtures.Result;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Streams that differ from an odd stream in one thing, on either side of what has to be told. */
class NearMissesIT {
  private static final String SOURCE =
      "'version':'3','connector':'postgresql','db':'shop','table':'%s','txId':%d,'lsn':%d,'ts_ms':%d";

  @TempDir Path home;
  private Tool tool;
  private int files;

  @BeforeEach
  void openTool() {
    tool = new Tool(home);
  }

  @Test
  void aShiftedKeyIsFollowedAfterAColumnGotADefault() {
    apply(
            event("c", 2, "null", "{'id':2,'v':'old'}", 1, 10),
            event("c", 2, "null", "{'id':2,'v':'new','x':7}", 2, 20),
            event("d", 2, "{'id':2,'v':'old','x':7}", "null", 2, 21))
        .exits(0);
    assertThat(rows()).containsExactly("{'id':2,'v':'new','x':7}");
  }

  @Test
  void aShiftedKeyIsFollowedInFlattenedEvents() {
    String row =
        "{'key':{'id':2},'value':{'id':2,'v':'%s','__op':'%s','__lsn':%d,'__source_ts_ms':%d}}";
    apply(
            row.formatted("old", "c", 10, 1),
            row.formatted("new", "c", 20, 2),
            row.formatted("old", "d", 21, 2))
        .exits(0);
    assertThat(rows()).containsExactly("{'id':2,'v':'new'}");
  }

  @ParameterizedTest
  @ValueSource(strings = {"0 2 3 1", "0 2 1 3"})
  void aLateDeleteIsNoShift(String order) {
    String row = "{'id':1,'v':'same'}";
    List<String> events =
        List.of(
            event("c", 1, "null", row, 1, 10),
            event("d", 1, row, "null", 2, 20),
            event("c", 1, "null", row, 3, 30),
            event("d", 1, row, "null", 3, 31));
    apply(
            Stream.of(order.split(" "))
                .map(Integer::parseInt)
                .map(events::get)
                .toArray(String[]::new))
        .exits(0);
    assertThat(rows()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"2 0", "2 0 1", "2 1 0", "1 2 0"})
  void aRepeatedKeyIsSeenAlsoIfItsLaterRowComesFirst(String order) {
    List<String> events =
        List.of(
            event("c", 1, "null", "{'id':1,'v':'a'}", 1, 10),
            event("d", 1, "{'id':1,'v':'a'}", "null", 2, 20),
            event("c", 1, "null", "{'id':1,'v':'b'}", 3, 30));
    apply(
            Stream.of(order.split(" "))
                .map(Integer::parseInt)
                .map(place -> events.get(place).replace("'key':{'id':1}", "'key':null"))
                .toArray(String[]::new))
        .exits(order.contains("1") ? 0 : 1);
  }

  @Test
  void aDefaultIsInDoubtOnlyOnceTheConverterIsSeenToReplaceNulls() throws Exception {
    List<String> lossy = Files.readAllLines(new Case("pg-null-with-default-lossy").eventsFile());
    tool.run("apply", tool.file("snapshot.jsonl", String.join("\n", lossy.subList(0, 3)))).exits(0);
    String update = lossy.get(6).replaceFirst("(\"Country\": ?)\"Unknown\"", "$1\"Peru\"");
    String file = tool.file("update.jsonl", update);
    Remedy.follow(tool.run("apply", file), "default of Country", "replace.null.with.default");
    tool.run("apply", file).exits(0);
    assertThat(rows()).anyMatch(row -> row.contains("Peru"));
  }

  @Test
  void aRedeliveryFromAnotherServerDoesNotBeatAMuchLaterChange() {
    String event =
        "{'op':'u','after':{'id':1,'v':'%s'},'source':{'file':'bin.1','pos':%d,'gtid':'%s','ts_ms':%d},'ts_ms':%d}";
    apply(
            event.formatted("new", 9, "bb:1", 9_000_000, 1),
            event.formatted("old", 4, "aa:7", 1_000, 2))
        .exits(0);
    assertThat(rows()).containsExactly("{'id':1,'v':'new'}");
  }

  @Test
  void aTruncateAfterTheSourceWasRenamedReachesTheRowsOfBothNames() throws Exception {
    String[] events = {
      event("c", 1, "null", "{'id':1}", 1, 10).replace("'t'", "'earlier'"),
      event("c", 2, "null", "{'id':2}", 2, 20),
      event("t", 0, "null", "null", 3, 30),
      event("c", 3, "null", "{'id':3}", 4, 40)
    };
    Remedy.follow(apply(events), "renamed", "--accept separate-sources");
    apply(events).exits(0);
    assertThat(rows()).containsExactly("{'id':3}");
  }

  @Test
  void aBareKeyThatIsNotTheRowsDeletesNothingInALaterRunEither() {
    apply("{'key':2,'value':{'id':1,'cust':2,'__op':'c'}}").exits(0);
    apply("{'key':2,'value':{'id':2,'cust':2,'__op':'c'}}", "{'key':2,'value':null}").exits(3);
    assertThat(rows()).hasSize(2);
  }

  @Test
  void wrappedValuesAreRefusedUnderAnyConnectorsName() {
    assertThat(apply(event("c", 1, "null", "{'id':{'value':1,'set':true}}", 1, 10)).exits(2).err())
        .contains("YugabyteDB");
  }

  @Test
  void aRowWhoseKeyReallyIsZeroIsDeletedWithoutAWord() {
    String schema =
        "'schema':{'type':'struct','fields':[{'field':'after','type':'struct','fields':[{'field':'id','type':'int32'},{'field':'v','type':'string','default':'new'}]}]}";
    apply(
            Stream.of(
                    event("c", 0, "null", "{'id':0,'v':'paid'}", 1, 10),
                    event("d", 0, "{'id':0,'v':'new'}", "null", 2, 20))
                .map(line -> line.replace("'value':", "'value':{" + schema + ",'payload':") + "}")
                .toArray(String[]::new))
        .exits(0);
    assertThat(rows()).isEmpty();
  }

  @Test
  void changesThatRacedASnapshotAreNeitherRepeatsNorNewColumns() {
    String event =
        "{'schema':{'type':'struct','fields':[{'field':'after','type':'struct','fields':[{'field':'id','type':'int32'}%s]}]},'payload':{'op':'%s','after':%s,'source':{"
            + SOURCE
            + "},'ts_ms':%d}}";
    String column = ",{'field':'v','type':'string'}";
    apply(
            event.formatted(column, "r", "{'id':1,'v':'b'}", "t", 1, 10, 5_000, 6_000),
            event.formatted("", "c", "{'id':1}", "t", 2, 20, 3_000, 7_000),
            event.formatted(column, "u", "{'id':1,'v':'b'}", "t", 3, 30, 4_000, 8_000))
        .exits(0);
    assertThat(rows()).containsExactly("{'id':1,'v':'b'}");
  }

  private static String event(
      String op, int key, String before, String after, int transaction, int lsn) {
    return "{'key':{'id':%d},'value':{'op':'%s','before':%s,'after':%s,'source':{%s},'ts_ms':%d}}"
        .formatted(
            key,
            op,
            before,
            after,
            SOURCE.formatted("t", transaction, lsn, transaction * 1000),
            lsn);
  }

  /** Single quotes stand for double ones. */
  private Result apply(String... lines) {
    return tool.run(
        "apply",
        tool.file(++files + ".jsonl", String.join("\n", lines).replace('\'', '"')),
        "--key",
        "id",
        "--no-maintenance");
  }

  private List<String> rows() {
    return tool.rows().stream().map(row -> row.toString().replace('"', '\'')).toList();
  }
}
