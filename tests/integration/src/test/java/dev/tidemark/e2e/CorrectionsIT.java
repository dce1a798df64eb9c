package dev.tidemark.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.fixtures.Result;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.dhatim.fastexcel.Workbook;
import org.dhatim.fastexcel.Worksheet;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Files that are sent again, that replace groups or the whole table, and that a guard refuses. */
class CorrectionsIT {
  private static final String HEADER = "InvoiceNo,Quantity,Country\n";

  @TempDir Path home;
  private Tool tool;

  @BeforeEach
  void start() {
    tool = new Tool(home);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFileThatIsSavedAnotherWayIsStillKnown(boolean published) throws IOException {
    String topic = TestKafka.newTopic();
    String monday = HEADER + "A,12,France\nB,1,Spain\n";
    Path packed = home.resolve("monday.csv.gz");
    try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(packed))) {
      out.write(monday.getBytes(UTF_8));
    }
    List<String> files =
        List.of(
            tool.file("monday.csv", monday),
            tool.file("tuesday.csv", HEADER + "A,20,France\n"),
            home.resolve("monday.csv").toString(),
            packed.toString(),
            tool.file("crlf.csv", monday.replace("\n", "\r\n")),
            tool.file("sorted.csv", "Country;InvoiceNo;Quantity\nSpain;B;1\nFrance;A;12\n"));

    for (String file : files) {
      Result result =
          (published ? tool.on(topic, "publish", file) : tool.run("apply", file)).exits(0);
      assertThat((result.out() + result.err()).contains("--again"))
          .as(file)
          .isEqualTo(
              files.indexOf(file) != 1 && !tool.rows().isEmpty() && quantities().get("A") == 20);
      if (published) {
        tool.once(topic).exits(0);
      }
    }

    assertThat(quantities()).isEqualTo(Map.of("A", 20L, "B", 1L));
    tool.run("apply", "--again", packed.toString()).exits(0);
    assertThat(quantities()).containsEntry("A", 12L);
  }

  @Test
  void aPublishedFileIsKnownBeforeTheTableHasComeToIt() {
    String topic = TestKafka.newTopic();
    for (int quantity : new int[] {12, 20, 12}) {
      tool.on(topic, "publish", tool.file("day.csv", HEADER + "A," + quantity + ",France\n"))
          .exits(0);
    }
    assertThat(
            tool.on(topic, "publish", "--complete", tool.file("all.csv", HEADER + "B,1,Spain\n"))
                .exits(2)
                .err())
        .contains("run --once");

    tool.once(topic).exits(0);

    assertThat(quantities()).isEqualTo(Map.of("A", 20L));
  }

  @Test
  void versionedRowsAreNotPublishedToACompactedTopic() {
    String topic =
        TestKafka.create("corrections.compacted", 1, Map.of("cleanup.policy", "compact"));
    String file = tool.file("versions.csv", "InvoiceNo,Quantity,v\nA,20,2\n");

    assertThat(tool.on(topic, "publish", "--version-column", "v", file).exits(2).err())
        .contains("is compacted", "use apply with --version-column");

    tool.once(topic).exits(0);
    assertThat(tool.rows()).isEmpty();
    tool.run("apply", "--version-column", "v", file).exits(0);
    assertThat(quantities()).isEqualTo(Map.of("A", 20L));
  }

  @Test
  void theCountsAddUpAndAnEqualRowIsNoNewVersion() {
    apply(HEADER + "A,1,France\nB,1,France\nC,1,France\n", "--history").exits(0);

    Result result =
        apply(
                "op,"
                    + HEADER
                    + "U,A,1,France\n"
                    + "U,B,2,France\n"
                    + "U,B,3,France\n"
                    + "D,C,,\n"
                    + "D,X,,\n"
                    + "I,D,1,France\n"
                    + "U,E,many,France\n")
            .exits(3);

    assertThat(
            Stream.of(
                    "events",
                    "unchanged",
                    "superseded",
                    "updated",
                    "deleted",
                    "notFound",
                    "inserted",
                    "rejected")
                .map(result::count))
        .containsExactly(7L, 1L, 1L, 1L, 1L, 1L, 1L, 1L);
    assertThat(tool.run("show", "--history", "--where", "InvoiceNo = A", "--count").out().strip())
        .isEqualTo("1");
  }

  @Test
  void aVersionColumnOrdersTheRows() {
    for (String rows :
        List.of("U,A,3,30\nD,B,,20", "U,A,1,10\nU,B,1,10\nU,C,1,10", "U,A,2,20\nU,C,2,20")) {
      apply("op,InvoiceNo,Quantity,Revision\n" + rows + "\n", "--version-column", "Revision")
          .exits(0);
    }
    assertThat(quantities()).isEqualTo(Map.of("A", 3L, "C", 2L));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theTableRemembersItsVersionColumn(boolean published) {
    String topic = TestKafka.newTopic();
    BiFunction<String, String, Result> send =
        (csv, option) -> {
          String[] words = StringUtils.split(option, '|');
          String file = tool.file("rows.csv", csv);
          return published
              ? tool.on(topic, "publish", ArrayUtils.add(words, file))
              : apply(csv, words);
        };
    Runnable catchUp =
        () -> {
          if (published) {
            tool.once(topic).exits(0);
          }
        };
    String header = "InvoiceNo,Quantity,Row version\n";
    String first = "InvoiceNo,Quantity\nA,0\nB,0\n";
    String lacking = "InvoiceNo,Quantity\nA,9\n";
    send.apply(first, "").exits(0);
    catchUp.run();
    send.apply(header + "A,2,20\n", "--version-column|Row version").exits(0);
    assertThat(send.apply(lacking, "").exits(2).err())
        .contains("Row version", "--no-version-column");
    catchUp.run();

    send.apply(header + "A,1,10\nB,1,10\n", "").exits(0);
    send.apply(first, "").exits(0);
    catchUp.run();
    assertThat(quantities()).isEqualTo(Map.of("A", 2L, "B", 1L));

    tool.run("alter", "--rename-column", "Row version=Revision").exits(0);
    send.apply(header + "B,5,5\n", "").exits(0);
    send.apply("InvoiceNo,Quantity,Revision\nB,6,6\n", "").exits(0);
    send.apply(lacking, "--no-version-column").exits(0);
    catchUp.run();
    assertThat(quantities()).isEqualTo(Map.of("A", 9L, "B", 1L));

    tool.run("alter", "--drop-column", "Revision").exits(0);
    send.apply("InvoiceNo,Quantity\nA,10\n", "").exits(0);
  }

  @Test
  void furtherLinesOfAnInvoiceAreNotTakenForItsFirstOnes() {
    String header = "InvoiceNo,Item,Quantity\n";
    String[] numbered = {"--key", "InvoiceNo,LineNo", "--number-lines", "LineNo"};
    apply(header + "A,apple,1\nA,pear,2\n", numbered).exits(0);
    String further = header + "A,fig,3\nA,plum,4\n";
    assertThat(apply(further, numbered).exits(2).err()).contains("--replace-by InvoiceNo");

    apply("InvoiceNo,Quantity\nA,1\nA,20\n", numbered).exits(0);
    apply(further, ArrayUtils.addAll(numbered, "--replace-by", "InvoiceNo")).exits(0);
    assertThat(tool.rows()).extracting(row -> row.get("Item").asText()).containsOnly("fig", "plum");
  }

  @Test
  void anotherVersionColumnIsRefusedAndARowThatIsSparedIsTold() {
    String header = "InvoiceNo,Quantity,Revision\n";
    apply(header + "A,1,10\nB,1,20\n", "--version-column", "Revision").exits(0);

    assertThat(apply(header + "A,2,30\n", "--version-column", "Quantity").exits(2).err())
        .contains("another version column");
    assertThat(
            apply(header + "A,2,15\n", "--version-column", "Revision", "--complete").exits(0).err())
        .contains("lacks 1 row");
    apply(header + "A,2,15\n", "--complete", "--again", "--no-version-column").exits(0);
    assertThat(quantities()).isEqualTo(Map.of("A", 2L));
  }

  @Test
  void aReplacedLineKeepsNothingOfTheOneThatHadItsNumber() {
    apply(
            "InvoiceNo,Item,Note\nA,apple,damaged\nA,pear,\n",
            "--key",
            "InvoiceNo,LineNo",
            "--number-lines",
            "LineNo")
        .exits(0);

    apply(
            "{\"InvoiceNo\":\"A\",\"Item\":\"pear\"}\n"
                + "{\"InvoiceNo\":\"B\",\"Item\":\"fig\",\"Note\":\"gift\"}",
            "--replace-by",
            "InvoiceNo")
        .exits(0);

    assertThat(tool.rows())
        .extracting(row -> row.get("Item").asText() + " " + row.get("Note").asText())
        .containsExactlyInAnyOrder("pear null", "fig gift");
  }

  @Test
  void aDeletedInvoiceKeepsOutItsOlderLinesUntilTheDeleteIsUndone() {
    String header = "op,InvoiceNo,LineNo,Quantity,Revision\n";
    String[] options = {
      "--key", "InvoiceNo,LineNo", "--replace-by", "InvoiceNo", "--version-column", "Revision"
    };
    apply(header + "U,A,1,1,1\nU,B,1,1,1\n", options).exits(0);
    tool.run("tag", "good").exits(0);
    for (String rows :
        List.of("D,C,,,5", "U,C,1,7,3\nU,C,2,8,3", "U,E,1,7,3\nD,E,,,5\nU,A,1,7,3\nD,A,,,5")) {
      apply(header + rows + "\n", options).exits(0);
    }
    assertThat(quantities()).isEqualTo(Map.of("B", 1L));

    tool.run("undo", "--to", "good").exits(0);
    apply(header + "U,C,1,2,2\n", options).exits(0);
    assertThat(quantities()).isEqualTo(Map.of("A", 1L, "B", 1L, "C", 2L));
  }

  @Test
  void aPublishedExtractInWhichNothingDiffersIsKnownToo() {
    String topic = TestKafka.newTopic();
    String extract = tool.file("all.csv", HEADER + "A,1,France\nB,1,France\n");
    for (String file :
        List.of(
            tool.file("a.csv", HEADER + "A,1,France\n"),
            tool.file("b.csv", HEADER + "B,1,France\n"),
            extract,
            tool.file("fix.csv", HEADER + "A,2,France\n"),
            extract)) {
      tool.on(topic, "publish", file, "--complete=" + file.equals(extract)).exits(0);
      tool.once(topic).exits(0);
    }
    assertThat(quantities()).isEqualTo(Map.of("A", 2L, "B", 1L));
  }

  @Test
  void aCompleteExtractWritesOnlyWhatDiffers() {
    apply(HEADER + "A,1,France\nB,1,France\nC,1,France\n").exits(0);
    String extract = HEADER + "A,1,France\nB,2,France\nD,1,France\n";

    assertThat(apply(extract, "--complete", "--max-deletes", "10%").exits(2).err())
        .contains("delete 1 of 3 rows");
    assertThat(
            apply(HEADER + "A,many,France\nB,1,France\nC,1,France\n", "--complete").exits(2).err())
        .contains("line 2");
    assertThat(apply(HEADER, "--complete").exits(2).err()).contains("--max-deletes 100%");
    Result result = apply(extract, "--complete", "--max-deletes", "1", "--no-maintenance").exits(0);

    assertThat(Stream.of("unchanged", "updated", "inserted", "deleted").map(result::count))
        .containsOnly(1L);
    assertThat(quantities()).isEqualTo(Map.of("A", 1L, "B", 2L, "D", 1L));
    tool.change(
        table -> assertThat(table.currentSnapshot().summary()).containsEntry("added-records", "2"));
    apply(HEADER + "E,1,France\n").exits(0);
    apply(extract, "--complete").exits(0);
    assertThat(quantities()).as("a known extract deletes no newer row").containsKey("E");
  }

  @Test
  void eachSheetOfAWorkbookIsAFileOfItsOwn() throws IOException {
    Path file = home.resolve("week.xlsx");
    try (OutputStream out = Files.newOutputStream(file);
        Workbook workbook = new Workbook(out, "test", "1.0")) {
      for (int quantity : new int[] {12, 20}) {
        Worksheet sheet = workbook.newWorksheet("day" + quantity);
        sheet.value(0, 0, "InvoiceNo");
        sheet.value(0, 1, "Quantity");
        sheet.value(1, 0, "A");
        sheet.value(1, 1, quantity);
      }
    }

    assertThat(
            Stream.of("day12", "day20", "day12")
                .map(
                    sheet ->
                        tool.run("apply", "--json", file.toString(), "--sheet", sheet)
                            .exits(0)
                            .json()
                            .at("/files/0/appliedBefore")
                            .asBoolean()))
        .containsExactly(false, false, true);
    assertThat(quantities()).isEqualTo(Map.of("A", 20L));
  }

  @Test
  void aMistypedKeyOrHeaderIsToldOrRefused() {
    apply(HEADER + "A,1,France\n").exits(0);
    String key = "InvoiceNo,Quantity\nA,2\nAA,3\n";
    String header = "InvoiceNo,Qty\nA,4\n";

    assertThat(apply(key, "--update-only").exits(2).err()).contains("1 row", "line 3");
    assertThat(apply(header, "--no-new-columns").exits(2).err()).contains("Qty");
    JsonNode tried = apply(header, "--dry-run").exits(0).json().at("/files/0");
    assertThat(
            Stream.of("/newColumns/0", "/sample/0/before/Qty", "/sample/0/after/Qty")
                .map(path -> tried.at(path).asText()))
        .containsExactly("Qty", "null", "4");
    assertThat(quantities()).isEqualTo(Map.of("A", 1L));
    assertThat(tool.rows().get(0).has("Qty")).isFalse();

    assertThat(apply(key).exits(0).err()).contains("null in Country", "--update-only");
    assertThat(apply(header).exits(2).err())
        .contains("Qty", "lacks Quantity, Country", "--rename-column", "--new-columns");
    assertThat(tool.rows().get(0).has("Qty")).isFalse();
    apply(header, "--new-columns").exits(0);
    assertThat(apply("InvoiceNo,Quantity,Country,Qty,Note\nA,2,France,4,x\n").exits(0).err())
        .contains("adds the column Note", "--no-new-columns");

    String renamed = "InvoiceNo,Quantity,Land,Qty,Note\nA,2,Spain,4,x\n";
    assertThat(apply(renamed).exits(2).err()).contains("--rename-column Country=Land");
    tool.run("alter", "--rename-column", "Country=Land").exits(0);
    apply(renamed).exits(0);
  }

  @Test
  void aDeclaredTypeIsRemembered() {
    String topic = TestKafka.newTopic();
    TestKafka.send(
        topic,
        Events.event("c", "A", "null", "{\"InvoiceNo\":\"A\",\"CustomerID\":\"17850.0\"}", 1),
        Events.event("c", "B", "null", "{\"InvoiceNo\":\"B\",\"CustomerID\":12.5}", 2));
    tool.once(topic, "--column-type", "CustomerID=double").exits(0);

    assertThat(tool.on(topic, "replay").exits(0).count("rejected")).isZero();
  }

  private Result apply(String csv, String... options) {
    return tool.run(
        ArrayUtils.addAll(new String[] {"apply", "--json", tool.file("rows.csv", csv)}, options));
  }

  private Map<String, Long> quantities() {
    return Events.quantities(tool.rows());
  }
}
