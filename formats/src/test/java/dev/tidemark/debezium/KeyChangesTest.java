package dev.tidemark.debezium;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.MirrorEdit;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

/** What a table asks for when the Kafka key changes, in whatever order the partitions are read. */
class KeyChangesTest {
  private Decoding decoding = new Decoding(List.of(), Map.of());

  @Test
  void twoRenamedKeyColumnsAreRenamedTogether() {
    send(1, "id,region", "region,id,v");

    assertThat(remedy(2, "id_b,region_b", "region_b,id_b,v"))
        .isEqualTo("--rename-column region=region_b --rename-column id=id_b");
  }

  @Test
  void aColumnOfAChosenKeyIsRenamedWhetherOrNotTheKafkaKeyHasIt() {
    decoding = new Decoding(List.of("id", "v"), Map.of());
    send(1, "id", "id,v");

    assertThat(remedy(2, "id_b", "id_b,v")).isEqualTo("--rename-column id=id_b");
    assertThat(remedy(2, "id", "id,v_b")).isEqualTo("--rename-column v=v_b");
  }

  @Test
  void anOlderEventDoesNotTakeTheTableBackToItsKey() {
    send(5, "v", "id,v");
    send(1, "id", "id,v");

    assertThat(decoding.reasons).isEmpty();
    send(6, "v", "id,v");
    assertThat(remedy(7, "id", "id,v")).isEqualTo("--key id");
  }

  @Test
  void anOlderEventDoesNotTakeAKeyColumnBackToItsName() {
    send(1, "id", "id,v");
    assertThat(remedy(5, "id_c", "id_c,v")).isEqualTo("--rename-column id=id_c");
    decoding.schema.edit(MirrorEdit.of(Chosen.RENAMED.of("id"), "id_c"));
    decoding.schema.change(
        new Schema(
            List.of(
                Types.NestedField.required(1, "id_c", Types.LongType.get()),
                Types.NestedField.optional(2, "v", Types.LongType.get())),
            Set.of(1)));

    assertThat(remedy(3, "id_b", "id_b,v")).isEqualTo("--rename-column id_b=id_c");
  }

  @Test
  void aSourceThatGoesBackToAFormerKeyIsNoticed() {
    send(5, "v", "id,v");
    decoding.schema.edit(MirrorEdit.of(Chosen.FORMER_KEY.of(0), List.of("id")));

    assertThat(remedy(6, "id", "id,v")).isEqualTo("--key id");
  }

  private String remedy(int time, String key, String columns) {
    TidemarkException pause =
        catchThrowableOfType(TidemarkException.class, () -> send(time, key, columns));
    return pause == null ? "none" : String.join(" ", pause.alteration());
  }

  private void send(int time, String key, String columns) {
    decoding.send(
        row(key),
        "{'op':'c','after':%s,'source':{'table':'t','lsn':%d,'ts_ms':%d},'ts_ms':%d}"
            .formatted(row(columns), time, time, time));
  }

  private static String row(String columns) {
    return Stream.of(columns.split(",", -1))
        .map(name -> "'" + name + "':1")
        .collect(Collectors.joining(",", "{", "}"));
  }
}
