package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.common.Limits;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.function.Predicate;
import org.apache.commons.lang3.function.Failable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EventFilesTest {
  private static final String FIRST =
      "{\"before\":null,\"after\":{\"id\":1,\"n\":1.10,\"s\":\"é}\\\"\"},\"op\":\"c\"}";
  private static final String SECOND = "{\"before\":{\"id\":1e0},\"after\":null,\"op\":\"d\"}";

  @TempDir Path folder;

  @Test
  void aFileThatChangesDuringAPassDoesNotPassForWhole() throws IOException {
    ChangeFile file = reading().read(FIRST + "\n").file();
    Predicate<FileRecord> empties =
        record ->
            Files.exists(Failable.get(() -> Files.writeString(folder.resolve("changes"), "")));
    assertThatThrownBy(() -> file.read(Reading.STAMP, empties)).hasMessageContaining("has changed");
  }

  private Reading reading() {
    return new Reading(folder, "id");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "A\nB\n",
        "A\r\n\r\nB",
        "A\rB\r",
        "AB",
        "A,\nB,\n",
        "[A,B]",
        "[\n  A,\n  B\n]\n",
        "[A]\n[B]",
        "\ufeffA\n\ufeffB",
        "/* {\n */\n// it's\n# {\nA\nB",
        "```json\nA\nB\n```",
        "{\n \"first\": A,\n \"second\": B\n}",
        "{\"events\":[\nA,\nB\n]}",
        "{\"key\":null,\"value\":A}\n{\"value\": B , \"key\":{\"id\":1}}"
      })
  void valuesPassUnchangedInAnyLayout(String layout) throws IOException {
    Reading.Result result = reading().read(layout.replace("A", FIRST).replace("B", SECOND));
    assertThat(result.values()).containsExactly(FIRST, SECOND);
    assertThat(result.file().plainRows()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"UTF-8", "UTF-16", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE", "ISO-8859-1"})
  void anyEncodingGivesUtf8GzippedOrNot(String encoding) throws IOException {
    byte[] bytes = (FIRST + "\n" + SECOND).getBytes(encoding);
    assertThat(reading().read(bytes).values()).containsExactly(FIRST, SECOND);
    assertThat(reading().read(Reading.gzip(bytes)).values()).containsExactly(FIRST, SECOND);
  }

  @Test
  void recordsKnowTheLineOnWhichTheyStart() throws IOException {
    String pretty = "{\r\n \"op\": \"c\",\r\n \"after\": {\"id\": 1}\r\n}";
    assertThat(reading().read("# note\r\n" + pretty + "\r\n" + pretty).records())
        .extracting(Reading.Read::line)
        .containsExactly(2L, 6L);
    assertThat(reading().read("{\n\"a\": " + pretty + ",\n\"b\": " + pretty + "}").records())
        .extracting(Reading.Read::line)
        .containsExactly(2L, 6L);
    assertThat(reading().read((FIRST + "\n").repeat(4) + pretty + "\n" + SECOND).values())
        .endsWith(FIRST, pretty, SECOND);
  }

  @Test
  void keysTombstonesAndExportedRejectsAreRead() throws IOException {
    Reading.Result result =
        reading()
            .read(
                """
                {"key":{"id": 1},"value":{"id":1,"name":"flattened"}}
                {"key":{"id":1},"value":null}
                {"key":17,"value":null}
                {"reason":"bad","file":"a.json","line":3,"key":null,"value":"{\\"op\\": oops"}
                {"ts_ms":5}
                null
                """);
    assertThat(result.records())
        .extracting(r -> Reading.text(r.key()))
        .containsExactly("{\"id\": 1}", "{\"id\":1}", "17", null, null, null);
    assertThat(result.values())
        .containsExactly(
            "{\"id\":1,\"name\":\"flattened\"}",
            null,
            null,
            "{\"op\": oops",
            "{\"ts_ms\":5}",
            null);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{'id':1,'__deleted':'false'}",
        "{'schema':{'type':'struct'},'payload':{'id':1}}",
        "{'op':'t','source':{'lsn':1}}"
      })
  void eventsWithNoImageAreRecognised(String event) throws IOException {
    String json = event.replace('\'', '"');
    assertThat(reading().read(json).values()).containsExactly(json);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{'id':1,'op':'u','before':3,'after':4}",
        "{'id':1,'key':'a','value':{'x':1}}",
        "{'id':1,'op':'u','source':{'a':1}}",
        "{'id':1,'__v':0}"
      })
  void rowsThatResembleEventsStayRows(String row) throws IOException {
    assertThat(reading().read(row.replace('\'', '"')).file().plainRows()).isTrue();
  }

  @Test
  void scalarKeyAndValueColumnsAreARow() throws IOException {
    assertThat(
            new Reading(folder, "key")
                .read("{\"key\":\"a\",\"value\":null}\n{\"key\":\"b\",\"value\":2}")
                .rows())
        .containsExactly("u {'key':'a','value':null}", "u {'key':'b','value':2}");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{",
        "{\"after\":",
        "{\"after\":[",
        "{\"a\":\"open",
        "plain words",
        "{\"op\":\"c\"},\"after\":{}}",
        "[1,2]",
        "}",
        "{\"stray\":1}"
      })
  void brokenLineIsOneProblemWhereverItStands(String broken) throws IOException {
    Reading.Result middle = reading().read(FIRST + "\n" + broken + "\n" + SECOND + "\n");
    assertThat(middle.values()).containsExactly(FIRST, "!", SECOND);
    assertThat(Reading.text(middle.records().get(1).value())).isEqualTo(broken);
    assertThat(reading().read(broken + "\n" + FIRST + "\n" + SECOND).values())
        .containsExactly("!", FIRST, SECOND);
    assertThat(reading().read(FIRST + "\n" + SECOND + "\n" + broken).values())
        .containsExactly(FIRST, SECOND, "!");
  }

  @Test
  void recordsPastTheLimitsAreProblems() throws IOException {
    String deep =
        "{\"op\":\"c\",\"after\":{\"a\":" + "[".repeat(100_000) + "]".repeat(100_000) + "}}";
    String huge = "{\"op\":\"c\",\"after\":{\"a\":\"" + "x".repeat(Limits.RECORD_BYTES) + "\"}}";
    Reading.Result result = reading().read(String.join("\n", deep, FIRST, huge, SECOND));
    assertThat(result.values()).containsExactly("!", FIRST, "!", SECOND);
    assertThat(result.records().get(0).problem()).contains("nesting");
    assertThat(result.records().get(2).problem()).contains("64 MiB");
  }

  @Test
  void unusableFilesAreRefused() throws IOException {
    reading().refuses(FIRST + "\n{\"id\":2}\n" + SECOND, "mixes", "line 1", "line 2");
    reading().refuses("[" + FIRST + ",\n" + SECOND, "cut short");
    reading().refuses("{\n \"op\": \"c\",\n \"after\": {\n", "line 1", "cut short");
    reading().refuses(Arrays.copyOf(Reading.gzip(FIRST.getBytes(UTF_8)), 30), "cut short");
    reading().refuses("Obj\u0001...", "Avro");
    reading().with("encoding", "klingon").refuses(FIRST, "--encoding");
  }

  @Test
  void fileSurvivesSerializationButNotAChange() throws Exception {
    Reading.Result result = reading().table("id=int").read("id\n1\n");
    assertThat(result.file().sha256())
        .isEqualTo(
            HexFormat.of()
                .formatHex(MessageDigest.getInstance("SHA-256").digest("id\n1\n".getBytes(UTF_8))));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(result.file());
    }
    ChangeFile copy =
        (ChangeFile)
            new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    assertThat(new Reading.Result(copy, Reading.records(copy)).values()).isEqualTo(result.values());

    Files.writeString(folder.resolve(copy.name()), "id\n1\n2\n");
    assertThatThrownBy(() -> Reading.records(copy)).hasMessageContaining("has changed");
  }
}
