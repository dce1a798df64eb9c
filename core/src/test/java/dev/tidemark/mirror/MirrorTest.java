package dev.tidemark.mirror;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.change.Version;
import dev.tidemark.common.Doubt;
import dev.tidemark.common.OnBadRecord;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.Chosen.AppendOnly;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

class MirrorTest {
  @Test
  void eachTypeHasItsStoredSpelling() {
    assertSpelled(Chosen.HISTORY, true, "tidemark.rule.history", "true");
    assertSpelled(Chosen.KEY, List.of("a", "b"), "tidemark.rule.key", "[\"a\",\"b\"]");
    assertSpelled(
        Chosen.APPEND_ONLY, AppendOnly.IF_KEYLESS, "tidemark.rule.append-only", "if-keyless");
    assertSpelled(Committed.KEY_ENDED.of(2), 7L, "tidemark.rule.key-changed.2", "7");
    assertSpelled(Committed.ERASE, Committed.Stage.BEGUN, "tidemark.erase", "begun");
    assertSpelled(Learned.FORM.of(12), Form.TIME_MILLIS, "tidemark.form.12", "time-millis");
    assertSpelled(
        Learned.FILE_ROWS.of("ab"),
        Instant.ofEpochSecond(1, 1000),
        "tidemark.rows.ab",
        "1970-01-01T00:00:01.000001Z");
    assertSpelled(OfCompanion.HISTORY_KEY, List.of(1, 3), "tidemark.history.key", "[1,3]");
    assertSpelled(
        OfCompanion.HISTORY_OFFSETS, Map.of("t/0", 5L), "tidemark.history.offsets", "{\"t/0\":5}");
  }

  @Test
  void anOlderValueStoresItsVersionsInBase64() {
    Version present = new Version(Version.STREAMED, 5, 6, 0, 7, 8, 0, -1, 9, 10, -2);
    String stamp = Base64.getEncoder().encodeToString(present.toBytes());
    Function<String, String> stored =
        version ->
            "{\"format\":1,\"bounds\":[{\"absent\":null,\"present\":\""
                + version
                + "\"}],\"cell\":\"AwQ=\"}";
    Property<OlderValue> property = Chosen.OLDER_VALUE.of(3);

    OlderValue older = property.parse(stored.apply(stamp));
    assertThat(older.bounds()).containsExactly(new OlderValue.Bounds(null, present));
    assertThat(older.value(Types.IntegerType.get())).isEqualTo(2);
    assertThat(property.print(older)).isEqualTo(stored.apply(stamp));
    assertThatThrownBy(() -> property.parse(stored.apply("CQ==")))
        .hasMessageContaining("row versions that this Tidemark cannot read");
  }

  private static <T> void assertSpelled(Property<T> property, T value, String name, String text) {
    assertThat(MirrorEdit.of(property, value).values()).containsExactly(entry(name, text));
    assertThat(Mirror.of(Map.of(name, text)).get(property)).isEqualTo(value);
  }

  @Test
  void theNamesOfTheFormsAreAStoredFormat() {
    assertThat(String.join(" ", Stream.of(Form.values()).map(Learned.FORM.of(1)::print).toList()))
        .startsWith(
            "plain untyped time time-millis timestamp-text hex bits hex-bits rounded seconds millis"
                + " micros nanos base64 digits hashed masked object-id document row-id");
  }

  @Test
  void readsAPolicyAsEarlierReleasesSpelledIt() {
    Mirror mirror = Mirror.of(Map.of("tidemark.rule.on-bad-record", "ALWAYS_REJECT"));
    assertThat(mirror.get(Chosen.ON_BAD_RECORD)).isEqualTo(OnBadRecord.ALWAYS_REJECT);
  }

  @Test
  void aMissingPropertyStandsForItsOwnDefault() {
    assertThat(Mirror.NONE.has(Committed.REWRITTEN)).isFalse();
    assertThat(Mirror.NONE.find(Committed.REWRITTEN)).isNull();
    assertThat(Mirror.NONE.get(Committed.REWRITTEN)).isZero();
    assertThat(Mirror.NONE.get(Committed.HORIZON)).isEqualTo(Long.MIN_VALUE);
    assertThat(Mirror.NONE.get(OfCompanion.CLEARED.of("0.t"))).isEqualTo(-1);
    assertThat(Mirror.NONE.get(OfCompanion.HISTORY_OFFSETS)).isEmpty();
  }

  @Test
  void anUnreadableValueIsRefusedByNameAndNotQuoted() {
    Mirror mirror = Mirror.of(Map.of("tidemark.rule.older-value.3", "{secret"));
    assertThatThrownBy(() -> mirror.get(Chosen.OLDER_VALUE.of(3)))
        .isInstanceOf(TidemarkException.class)
        .hasMessageContaining("tidemark.rule.older-value.3")
        .hasMessageNotContaining("secret")
        .hasNoCause();
  }

  @Test
  void onlyRulesIgnoreCase() {
    Mirror mirror =
        with(
            new MirrorEdit()
                .set(Chosen.DROPPED.of("Note"))
                .set(OfCompanion.CLEARED.of("0.Orders"), 4L));
    assertThat(mirror.has(Chosen.DROPPED.of("NOTE"))).isTrue();
    assertThat(mirror.members(Chosen.DROPPED)).containsExactly("Note");
    assertThat(mirror.has(OfCompanion.CLEARED.of("0.orders"))).isFalse();
    assertThat(mirror.all(OfCompanion.CLEARED)).containsExactly(entry("0.Orders", 4L));
  }

  @Test
  void whatIsStoredCountsForMoreThanWhatACommandAdds() {
    Mirror stored = with(MirrorEdit.of(Chosen.ACCEPTED.of("dropped-key"), false));
    Mirror both =
        stored.orElse(
            with(
                new MirrorEdit()
                    .set(Chosen.ACCEPTED.of("dropped-key"))
                    .set(Chosen.HASHED.of("mail"))));
    assertThat(both.accepts(Doubt.DROPPED_KEY)).isFalse();
    assertThat(both.isHashed("mail")).isTrue();
  }

  @Test
  void anAnswerForOneCaseIsNoneForAnother() {
    Mirror mirror =
        with(
            MirrorEdit.of(Chosen.ACCEPTED.of("whole-snapshot@a"), true)
                .set(Chosen.ACCEPTED.of("whole-snapshot@b"), false));
    assertThat(mirror.acceptedCases(Doubt.WHOLE_SNAPSHOT)).containsExactly("a");
    assertThat(mirror.accepts(Doubt.WHOLE_SNAPSHOT, "a")).isTrue();
    assertThat(mirror.accepts(Doubt.WHOLE_SNAPSHOT, "b")).isFalse();
    assertThat(mirror.accepts(Doubt.WHOLE_SNAPSHOT)).isFalse();
  }

  @Test
  void rulesFollowARenamedColumn() {
    Mirror mirror =
        with(
            MirrorEdit.of(Chosen.RENAMED.of("mail"), "email")
                .set(Chosen.HASHED.of("email"))
                .set(Learned.SENT.of("mail"))
                .set(Chosen.FORMER_KEY.of(0), List.of("mail")));
    assertThat(mirror.isHashed("mail")).isTrue();
    assertThat(mirror.columnsOf(List.of("id", "mail"))).containsExactly("id", "email");
    assertThat(mirror.columnsOf(List.of("mail", "email"))).containsExactly("mail", "email");
    assertThat(mirror.missingPrivate(List.of("id"))).containsExactly("email");
    assertThat(mirror.isFormerKey(List.of("EMAIL"))).isTrue();
    assertThat(mirror.isLeftOut(Mirror.TRANSFORM_METADATA)).isTrue();
  }

  @Test
  void onlyRulesAboutPrivacyOutlastATable() {
    Mirror mirror =
        with(
            new MirrorEdit()
                .set(Chosen.EXCLUDED.of("pin"))
                .set(Chosen.HISTORY)
                .set(Committed.TOKEN, "t"));
    assertThat(mirror.onlyRules().spelled()).hasSize(2);
    assertThat(mirror.lastingRules().spelled()).containsOnlyKeys(Chosen.EXCLUDED.of("pin").name());
  }

  @Test
  void theLaterChangeOfAnEditCounts() {
    Mirror before = with(new MirrorEdit().set(Chosen.HISTORY).set(Learned.SOURCE_KEY));
    Mirror after =
        before.after(
            new MirrorEdit()
                .remove(Chosen.HISTORY)
                .set(Chosen.HISTORY)
                .set(Learned.SOURCE_KEY)
                .remove(Learned.SOURCE_KEY));
    assertThat(after.spelled()).containsOnlyKeys(Chosen.HISTORY.name());
    assertThat(after.news(before.spelled())).containsOnlyKeys(Learned.SOURCE_KEY.name());
  }

  private static Mirror with(MirrorEdit edit) {
    return Mirror.NONE.after(edit);
  }

  @Test
  void theRowsOfAChunkAreAWholeNumberThatIsNotNegative() {
    String name = Chosen.CHUNK_ROWS.name();
    assertThat(Mirror.NONE.chunkRows()).isZero();
    assertThat(Mirror.of(Map.of(name, "500")).chunkRows()).isEqualTo(500);
    assertThatThrownBy(() -> Mirror.of(Map.of(name, "-1")).chunkRows())
        .hasMessageContaining(name + " is '-1'");
  }
}
