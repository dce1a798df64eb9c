package dev.tidemark.correct;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.Change;
import dev.tidemark.change.ColumnType;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.Counts;
import dev.tidemark.common.OnBadRecord;
import dev.tidemark.decode.EventDecoder;
import dev.tidemark.decode.RawRecord;
import dev.tidemark.files.ChangeFile;
import dev.tidemark.files.FileOptions;
import dev.tidemark.files.RowRules;
import dev.tidemark.table.Companions;
import dev.tidemark.table.DraftSchema;
import dev.tidemark.table.TableSpec;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.zip.GZIPOutputStream;
import org.apache.iceberg.types.Types.NestedField;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AbsentDeletesTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          long         | -7
          decimal(9,8) | 0.00000001
          boolean      | true
          string       | a "é"
          date         | 1969-12-31
          time         | 08:26
          timestamp    | 2010-12-01 08:26:00.5
          timestamptz  | 2010-12-01T08:26+01:00
          binary       | 00ff
          """)
  void aDeleteNamesTheSameRowOnceItIsUnpacked(String type, String value) throws IOException {
    ChangeFile file =
        ChangeFile.inspect(
            Files.writeString(folder.resolve("rows.csv"), "id\n" + value + "\n"),
            new FileOptions(
                List.of("id"),
                Map.of("id", ColumnType.parse(type)),
                Map.of(),
                List.of(),
                null,
                false,
                null,
                null,
                null,
                null,
                RowRules.NONE,
                List.of()));
    FileInput input = new FileInput(file, Instant.parse("2025-01-02T03:04:05Z"));
    DraftSchema table = new DraftSchema(null);
    List<Integer> kinds = new ArrayList<>();
    List<byte[]> keys = new ArrayList<>();
    List<Version> versions = new ArrayList<>();
    EventDecoder decoder =
        new EventDecoder(
            TableSpec.named("a.b").withKey(file.key()),
            table,
            OnBadRecord.ALWAYS_REJECT,
            change -> {
              kinds.add(change.kind());
              keys.add(change.key().copy().remaining());
              versions.add(change.version());
            },
            new Counts());
    Predicate<RawRecord> decode =
        record -> {
          decoder.decode(record);
          return true;
        };
    input.forEach(decode);

    List<NestedField> key = Companions.keyOf(table.schema());
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    try (DataOutputStream out = new DataOutputStream(new GZIPOutputStream(packed))) {
      decoder.decode(
          new AbsentDeletes(input, key).pack(new ByteReader(keys.get(0)), versions.get(0), out));
    }
    new AbsentDeletes(input, key).unpack(packed.toByteArray(), decode);

    assertThat(kinds).containsExactly(Change.UPSERT, Change.DELETE, Change.DELETE);
    assertThat(keys).containsOnly(keys.get(0));
    assertThat(versions.get(2)).isEqualTo(versions.get(1));
    assertThat(Ordering.isNewer(versions.get(1), versions.get(0))).isTrue();
  }
}
