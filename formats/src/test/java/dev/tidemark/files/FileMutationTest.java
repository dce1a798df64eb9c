package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.common.ExitCode;
import dev.tidemark.common.TidemarkException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Damages one record, and expects a refusal or every other record as it was. */
@Timeout(120)
class FileMutationTest {
  private static final int ROUNDS = 1500;
  private static final int RECORDS = 6;
  private static final byte[] SIGNS = "{}[]\",:;\\\n\r\t 0-.e/#'".getBytes(UTF_8);

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{\"key\":{\"id\":@},\"value\":{\"op\":\"c\",\"after\":{\"id\":@,\"s\":\"é"
            + " \\\"@\",\"l\":[1,{}]}}}",
        "{\"id\":@,\"s\":\"é \\\"@\",\"n\":@.5,\"at\":\"2024-01-02 03:04\",\"l\":[1,2]}",
        "@,\"é, \"\"@\",@.5,2024-01-02 03:04,\"[1,2]\""
      })
  void damageStaysInItsRecord(String template) throws IOException {
    Reading reading =
        new Reading(folder, "id")
            .with("repeated-keys", "last")
            .table("id=long", "s=string", "n=double", "at=timestamp", "l=list<long>");
    Random random = new Random(template.length());
    List<List<Object>> clean = payloads(reading.read(file(template, -1, random)));
    assertThat(clean).hasSize(RECORDS);
    int refused = 0;
    for (int round = 0; round < ROUNDS; round++) {
      int victim = random.nextInt(RECORDS);
      byte[] damaged = file(template, victim, random);
      List<List<Object>> neighbours = new ArrayList<>(clean);
      neighbours.remove(victim);
      try {
        assertThat(payloads(reading.read(damaged)))
            .as(Reading.text(damaged))
            .containsSubsequence(neighbours);
      } catch (TidemarkException e) {
        assertThat(e.exitCode()).isEqualTo(ExitCode.REFUSED);
        refused++;
      }
    }
    // Only an unpaired quote or a stray byte in CSV is a common reason to give up on a file.
    assertThat(refused).isLessThan(template.startsWith("{") ? ROUNDS / 50 : ROUNDS * 2 / 3);
  }

  @Test
  void anyDamageToAnyFormatGivesRecordsOrARefusal() throws IOException {
    String csv = "Title\nInvoiceNo;op;n;d\n1;I;1.234,5;13.1.2024 8:00\n2;D;(2);1 Feb 2024\n";
    String json =
        "[{\n"
            + " \"InvoiceNo\": 1,\n"
            + " \"a\": {\"b\": [1e3, null]}\n"
            + "},\n"
            + "{\"InvoiceNo\": 2, \"d\": \"2024-01-01T00:00Z\"}]";
    List<byte[]> files =
        List.of(
            csv.getBytes(UTF_8),
            csv.getBytes(StandardCharsets.UTF_16),
            Reading.gzip(csv.getBytes(UTF_8)),
            json.getBytes(UTF_8),
            SavedFilesTest.workbook("Sales"));
    Random random = new Random(4);
    int read = 0;
    for (int round = 0; round < ROUNDS * 2; round++) {
      try {
        payloads(new Reading(folder).read(mutate(files.get(round % files.size()), random)));
        read++;
      } catch (TidemarkException e) {
        assertThat(e.exitCode()).isEqualTo(ExitCode.REFUSED);
      }
    }
    assertThat(read).isGreaterThan(ROUNDS / 4);
  }

  /** The readable records. Those of plain rows must be well-formed JSON. */
  private static List<List<Object>> payloads(Reading.Result result) {
    return result.records().stream()
        .filter(record -> record.problem() == null)
        .map(
            record ->
                result.file().plainRows()
                    ? List.<Object>of(
                        Reading.json(record.key()).get("payload"),
                        Reading.json(record.value()).at("/payload/after"))
                    : Arrays.<Object>asList(
                        Reading.text(record.key()), Reading.text(record.value())))
        .toList();
  }

  private static byte[] file(String template, int victim, Random random) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.writeBytes((template.startsWith("{") ? "" : "id,s,n,at,l\n").getBytes(UTF_8));
    for (int i = 0; i < RECORDS; i++) {
      byte[] line = template.replace("@", Integer.toString(100 + i)).getBytes(UTF_8);
      out.writeBytes(i == victim ? mutate(line, random) : line);
      out.write('\n');
    }
    return out.toByteArray();
  }

  private static byte[] mutate(byte[] original, Random random) {
    byte[] bytes = original;
    for (int edits = 1 + random.nextInt(3); edits > 0 && bytes.length > 0; edits--) {
      int at = random.nextInt(bytes.length);
      int rest = bytes.length - at;
      ByteArrayOutputStream out = new ByteArrayOutputStream();
      out.write(bytes, 0, at);
      int kind = random.nextInt(6);
      if (kind <= 2) {
        out.write(kind == 0 ? random.nextInt(256) : SIGNS[random.nextInt(SIGNS.length)]);
      } else if (kind == 3) {
        out.write(bytes, at, Math.min(rest, 1 + random.nextInt(12)));
      }
      int dropped =
          kind <= 1 ? 1 : kind == 4 ? Math.min(rest, 1 + random.nextInt(4)) : kind == 5 ? rest : 0;
      out.write(bytes, at + dropped, rest - dropped);
      bytes = out.toByteArray();
    }
    return bytes;
  }
}
