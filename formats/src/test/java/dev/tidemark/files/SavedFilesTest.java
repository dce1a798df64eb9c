package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.List;
import java.util.stream.Stream;
import org.dhatim.fastexcel.Workbook;
import org.dhatim.fastexcel.Worksheet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Files as people and spreadsheets save them. */
class SavedFilesTest {
  private static final String CLEAN =
      "id,name,price,sold\n1,Café £,1234.5,2010-12-01 08:26:00\n2,\"a,b\",,2010-12-13 20:00:00\n";
  private static final List<String> ROWS =
      List.of(
          "u {'id':1,'name':'Café £','price':1234.5,'sold':1291191960000000}",
          "u {'id':2,'name':'a,b','price':null,'sold':1292270400000000}");

  @TempDir Path folder;

  private Reading reading() {
    return new Reading(folder, "id");
  }

  static Stream<String> savedCsv() {
    String semicolons =
        "id;name;price;sold\n1;Café £;1.234,5;01.12.2010 08:26\n2;a,b;;13.12.2010 20:00\n";
    return Stream.of(
        CLEAN,
        semicolons,
        semicolons.replace(';', '\t'),
        semicolons.replace(';', '|').replace("1.234", "1\u00a0234"),
        "sep=^\n" + semicolons.replace(';', '^'),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n , ,,\n"),
        CLEAN.replace("00\n", "00,\n"),
        CLEAN.replace(",,", ",\"\",").replace("id,", "\"id\","),
        CLEAN.replace("\n2,", "\nid,name,price,sold\n2,"),
        "Sales, by day\nSorted by,id\n\n" + CLEAN,
        "# see: a,id,b,c,d\n/* it's\n */\n" + CLEAN,
        "#" + CLEAN,
        "```csv\n" + CLEAN + "```\n",
        CLEAN.replace("id,name", " ID ,name "),
        CLEAN.replace("1234.5", "\"1,234.5\""),
        CLEAN
            .replace("2010-12-01 08:26:00", "12/1/2010 8:26")
            .replace("2010-12-13 20:00:00", "12/13/10 8:00 PM"),
        CLEAN
            .replace("2010-12-01", "1-Dec-2010")
            .replace("2010-12-13", "\"December 13th, 2010")
            .replace("20:00:00", "20:00\""));
  }

  @ParameterizedTest
  @MethodSource("savedCsv")
  void savedFileGivesTheCleanRows(String csv) throws IOException {
    assertThat(reading().read(csv).rows()).isEqualTo(ROWS);
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"})
  void unicodeIsReadWithOrWithoutItsMark(String encoding) throws IOException {
    assertThat(reading().read(CLEAN.getBytes(encoding)).rows()).isEqualTo(ROWS);
    assertThat(reading().read(("\ufeff" + CLEAN).getBytes(encoding)).rows()).isEqualTo(ROWS);
  }

  @Test
  void westernTextIsRecognisedAndOtherCodePagesMustBeNamed() throws IOException {
    Reading.Result latin = reading().read(CLEAN.getBytes("windows-1252"));
    assertThat(latin.rows()).isEqualTo(ROWS);
    assertThat(latin.notes()).contains("Windows-1252");
    byte[] cyrillic = "id,name\n1,Москва\n".getBytes("windows-1251");
    reading().refuses(cyrillic, "line 2", "--encoding");
    reading().refuses(CLEAN.getBytes("IBM850"), "--encoding");
    assertThat(reading().with("encoding", "cp1251").read(cyrillic).column("name"))
        .containsExactly("'Москва'");
  }

  @ParameterizedTest
  @ValueSource(strings = {"£5", "it’s", "Größe", "créée", "Hämäläinen", "«\u00a0été\u00a0»"})
  void oneWordIsEnoughToTellTheEncodingHoweverLateItComes(String word) throws IOException {
    for (int blankLines : new int[] {0, 100_000}) {
      String csv = "id,s\n" + "\n".repeat(blankLines) + "1," + word + "\n";
      for (String encoding : List.of("UTF-8", "windows-1252")) {
        assertThat(reading().read(csv.getBytes(encoding)).column("s"))
            .containsExactly("'" + word + "'");
      }
    }
  }

  @Test
  void damagedUtf8IsNotTakenForWesternText() throws IOException {
    ByteArrayOutputStream mixed = new ByteArrayOutputStream();
    mixed.write("id,s\n1,Café\n".getBytes(UTF_8));
    mixed.write("2,José\n".getBytes("windows-1252"));
    reading().refuses(mixed.toByteArray(), "line 3", "UTF-8", "--encoding");
  }

  @Test
  void aMarkOverrulesTheEncodingThatWasNamed() throws IOException {
    assertThat(reading().with("encoding", "cp1251").read("\ufeff" + CLEAN).rows()).isEqualTo(ROWS);
  }

  @Test
  void dateOrderIsNeverGuessed() throws IOException {
    String open = "id,d\n1,1/2/1970\n";
    reading().refuses(open, "'1/2/1970' on line 2", "--date-order");
    reading().refuses("id,d\n1,13/2/1970\n2,2/13/1970\n", "line 2", "line 3", "--date-order");
    assertThat(reading().with("date-order", "dmy").read(open).column("d")).containsExactly("31");
    assertThat(reading().with("date-order", "mdy").read(open).column("d")).containsExactly("1");
    assertThat(reading().read(open + "2,13/1/1970\n").column("d")).containsExactly("31", "12");
    assertThat(reading().read("id,d,e\n1,1/2/1970,1/13/1970\n").column("d")).containsExactly("1");
  }

  @Test
  void decimalMarkIsNeverGuessed() throws IOException {
    String open = "id;n\n1;1.234\n";
    reading().refuses(open, "'1.234' on line 2", "--decimal-mark");
    reading().refuses("id,n\n1,\"1,234\"\n", "--decimal-mark");
    reading().refuses("id;n\n1;1,5\n2;2.5\n", "both decimal marks");
    assertThat(reading().with("decimal-mark", "comma").read(open).column("n"))
        .containsExactly("1234");
    assertThat(reading().with("decimal-mark", "point").read(open).column("n"))
        .containsExactly("1.234");
    assertThat(reading().read("id;n;m\n1;1.234;0,5\n").column("n")).containsExactly("1234");
    assertThat(reading().read("id,n\n1,1.234\n").column("n")).containsExactly("1.234");
  }

  @Test
  void serialDaysNeedADateType() throws IOException {
    String serial = "id,InvoiceDate\n1,40513.351389\n";
    reading().refuses(serial, "--column-type InvoiceDate=timestamp");
    assertThat(reading().declare("InvoiceDate", "timestamp").read(serial).column("InvoiceDate"))
        .containsExactly("1291191960000000");
  }

  @Test
  void rowsThatAreNotDataAreNamed() throws IOException {
    Reading.Result total = reading().read(CLEAN + "Total,,1234.5,\n");
    assertThat(total.rows())
        .startsWith(ROWS.get(0), ROWS.get(1))
        .last()
        .asString()
        .contains("line 4", "total");
    reading().refuses(CLEAN.replace("sold\n", "sold\nnumber,text,EUR,local\n"), "line 2", "units");
    assertThat(reading().read("id,n\n1,1\n2,2\n3,n/a\n").notes())
        .contains("n is text because of line 4");
    assertThat(reading().read("id,n\n1,$2.50\n").notes()).contains("currency");
  }

  @Test
  void quotesSpanLinesOnlyWhenTheyPairUp() throws IOException {
    Reading.Result result = reading().read("id,s\n1,\"a\nb\"\n2,7\" tin\n3,\"x\"y\n4,z\n");
    assertThat(result.column("s")).containsExactly("'a\\nb'", "'7\\' tin'", "!", "'z'");
    assertThat(result.records()).extracting(Reading.Read::line).containsExactly(2L, 4L, 5L, 6L);
    reading().refuses("id,s\n1,\"open\n2,b\n3,\"c\"\n", "quote on line 2");
    reading().refuses("id,s\n1,a\n2,\"open\n3,b\n", "quote on line 3");
  }

  @Test
  void workbookGivesDatesCodesAndTypedNumbers() throws IOException {
    Reading.Result result = new Reading(folder).read(workbook("Sales"));
    assertThat(result.rows())
        .containsExactly(
            "u {'InvoiceNo':'700001','At':1291191960000000,'Price':2.55,'Day':14944,'Shelf':'007','Paid':true}",
            "u {'InvoiceNo':'C700002','At':1291161600000000,'Price':3,'Day':null,'Shelf':null,'Paid':null}");
    assertThat(result.records()).extracting(Reading.Read::line).containsExactly(4L, 6L);
  }

  @Test
  void sheetMustBeChosenAmongSeveral() throws IOException {
    byte[] two = workbook("2010", "2011");
    new Reading(folder).refuses(two, "'2010', '2011'", "--sheet");
    new Reading(folder).with("sheet", "2012").refuses(two, "no sheet '2012'");
    assertThat(new Reading(folder).with("sheet", "2011").read(two).notes())
        .contains("sheet '2011'");
  }

  @Test
  void formulaWithNoSavedResultIsAProblem() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (Workbook workbook = new Workbook(bytes, "test", "1.0")) {
      Worksheet sheet = workbook.newWorksheet("Sums");
      sheet.value(0, 0, "id");
      sheet.value(0, 1, "n");
      sheet.value(1, 0, 1);
      sheet.formula(1, 1, "A2*2");
    }
    assertThat(reading().read(bytes.toByteArray()).rows())
        .singleElement()
        .asString()
        .contains("Cell B2", "no saved result");
  }

  static byte[] workbook(String... sheets) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (Workbook workbook = new Workbook(bytes, "test", "1.0")) {
      workbook.newWorksheet("About").value(0, 0, "Made-up invoices");
      for (String name : sheets) {
        Worksheet sheet = workbook.newWorksheet(name);
        sheet.value(0, 0, "Title");
        List<String> header = List.of("InvoiceNo", "At", "Price", "Day", "Shelf", "Paid");
        for (int i = 0; i < header.size(); i++) {
          sheet.value(2, i, header.get(i));
        }
        sheet.value(3, 0, 700001);
        sheet.value(3, 1, LocalDateTime.of(2010, 12, 1, 8, 26));
        sheet.style(3, 1).format("m/d/yy h:mm").set();
        sheet.value(3, 2, new BigDecimal("2.5499999999999998"));
        sheet.style(3, 2).format("[Red]0.00 \"days\"").set();
        sheet.value(3, 3, LocalDate.of(2010, 12, 1));
        sheet.style(3, 3).format("dd.mm.yyyy").set();
        sheet.value(3, 4, 7);
        sheet.style(3, 4).format("000").set();
        sheet.value(3, 5, true);
        sheet.value(5, 0, "C700002");
        sheet.value(5, 1, "2010-12-01");
        sheet.value(5, 2, 3);
      }
    }
    return bytes.toByteArray();
  }
}
