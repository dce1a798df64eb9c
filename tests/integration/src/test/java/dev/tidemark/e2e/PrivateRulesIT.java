package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.fixtures.Result;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Where the rules for private columns come from, and what happens to one that finds no column. */
class PrivateRulesIT {
  @TempDir Path home;
  @TempDir Path folder;
  private Shop shop;

  @BeforeEach
  void create() {
    shop = new Shop(home);
  }

  @Test
  void theRulesOfTheCommandTheFileAndEveryMatchingEntryAddUp() throws IOException {
    SourceTable people =
        shop.table("people", "id", "id int32, a string, b string, c string, d string, e string");
    people.send("c", 1, "private-a", "private-b", "private-c", "private-d", "private-e");
    shop.table("stock", "id", "id int32").send("c", 1);
    String settings =
        settings(
            """
            exclude-column: a
            tables:
              - {topic: '%s', exclude-column: b}
              - {topic-pattern: '.*', exclude-column: c}
              - {topic-pattern: '.*people', exclude-column: d}
            """
                .formatted(people.topic));

    shop.once("--config", settings, "--exclude-column", "e").exits(0);
    shop.tool.on(shop.prefix + ".public.stock", "replay", "--config", settings).exits(0);

    assertThat(shop.rows("people")).containsExactly("1");
    assertNothingPrivate();
  }

  @Test
  void aMistypedRuleInATablesOwnEntryPausesItBeforeItsFirstWrite() throws Exception {
    SourceTable people = shop.table("people", "id", "id int32, email string");
    people.send("c", 1, "private-a");
    people.send("c", "no number", "private-b");
    shop.table("stock", "id", "id int32").send("c", 1);
    String settings = settings("tables: [{topic: '" + people.topic + "', hash-column: emial}]");

    JsonNode paused = shop.once("--config", settings).exits(1).json().at("/paused/0");
    assertThat(paused.path("message").asText()).contains("emial", "Did you mean email?");
    assertThat(shop.rows("stock")).containsExactly("1");
    assertNothingPrivate();

    Tool.asPrinted(paused.path("remedy").asText()).exits(0);
    shop.once("--config", settings).exits(3);
    assertThat(shop.rows("people")).hasSize(1);
    assertNothingPrivate();
  }

  @Tag("slow")
  @Test
  void theRemedyAlsoServesATableThatDoesNotHaveTheColumnYet() throws Exception {
    SourceTable people = shop.table("people", "id", "id int32");
    people.send("c", 1);
    shop.once().exits(0);
    people.alter("id", "id int32, email string").send("c", 2, "private-a");
    String settings = settings("tables: [{topic: '" + people.topic + "', exclude-column: emial}]");

    Result paused = shop.once("--config", settings).exits(1);
    Tool.asPrinted(paused.json().at("/paused/0/remedy").asText()).exits(0);
    shop.once("--config", settings).exits(0);

    assertThat(shop.rows("people")).containsExactly("1", "2");
    assertNothingPrivate();
  }

  @Test
  void aRuleThatMatchesInNoTableRefusesTheRun() throws IOException {
    SourceTable people = shop.table("people", "id", "id int32, email string");
    people.send("c", 1, "private-a");
    shop.table("stock", "id", "id int32, sku string").send("c", 1, "x");

    assertThat(shop.once("--hash-column", "contact").exits(2).err()).contains("contact");
    assertThat(shop.tool.once(people.topic, "--hash-column", "contact").exits(2).err())
        .contains("--optional-column");
    for (String entry :
        new String[] {
          "{topic-pattern: '.*stock', hash-column: email}",
          "{topic-pattern: '.*peple', hash-column: email}",
          "{topic: shop.public.peple, hash-column: email}"
        }) {
      shop.once("--config", settings("tables: [" + entry + "]")).exits(2);
    }
    assertThat(home.resolve("warehouse/silver")).doesNotExist();
  }

  @Tag("slow")
  @Test
  void aRuleForAColumnThatIsYetToComeNeedsToBeToldSo() throws IOException {
    SourceTable people = shop.table("people", "id", "id int32");
    people.send("c", 1);
    shop.once().exits(0);
    shop.once("--exclude-column", "ssn").exits(2);
    shop.once("--exclude-column", "ssn", "--optional-column", "ssn").exits(0);

    people.alter("id", "id int32, ssn string, pin string").send("c", 2, "private-a", "private-b");
    shop.once("--exclude-column", "pin").exits(0);
    assertThat(shop.rows("people")).containsExactly("1", "2");
    assertNothingPrivate();
  }

  @Tag("slow")
  @Test
  void aJobThatStartsBeforeItsTopicsChecksTheRuleWhenTheyCome() throws Exception {
    try (Running job = shop.start("--wait-for-topic", "--hash-column", "contact")) {
      shop.table("people", "id", "id int32, email string").send("c", 1, "private-a");
      assertThat(shop.awaitPaused("people").toString()).contains("contact");
      job.stop();
    }
    assertNothingPrivate();
  }

  @Test
  void aFileFollowsTheEntryOfItsTable() throws IOException {
    String file = new Tool(folder).file("people.csv", "id,email\n1,private-a\n");
    String settings =
        settings("tables: [{topic: a.b.c, table: silver.people, exclude-column: email}]");
    shop.tool
        .run("apply", file, "--table", "silver.people", "--key", "id", "--config", settings)
        .exits(0);
    assertNothingPrivate();
  }

  @Test
  void aFileThatStartsATableFollowsThePatternThatWillFeedIt() throws IOException {
    String settings =
        settings(
            """
            tables:
              - {topic-pattern: '.*[.]people', exclude-column: email}
              - {topic-pattern: 'shop[.]public[.].*', exclude-column: [phone, fax]}
              - {topic-pattern: '.*[.]stock', exclude-column: name}
            """);
    String file = shop.tool.file("a.csv", "id,name,email,phone\n1,Ann,private-a,private-b\n");
    shop.tool
        .run("apply", file, "--table", "silver.people", "--key", "id", "--config", settings)
        .exits(0);
    assertThat(shop.rows("people")).containsExactly("1 Ann");
  }

  @Tag("slow")
  @Test
  void entriesNameADatabasesTablesAsTheOptionDoes() throws Exception {
    LoggedDatabase database = new LoggedDatabase(LoggedDatabase.Kind.POSTGRES);
    database.execute(
        "CREATE TABLE people (id int PRIMARY KEY, email text, phone text)",
        "CREATE TABLE stock (id int PRIMARY KEY)",
        "INSERT INTO people VALUES (1, 'private-a', 'private-b')",
        "INSERT INTO stock VALUES (2)");
    String entries =
        """
        tables:
          - {source-table: 'public.*', exclude-column: %s}
          - {source-table: people, exclude-column: phone}
        """;

    Result mistyped =
        shop.tool.run(
            database.command("run", "--once", "--config", settings(entries.formatted("contact"))));
    assertThat(mistyped.exits(2).err()).contains("contact");
    shop.tool
        .run(database.command("run", "--once", "--config", settings(entries.formatted("email"))))
        .exits(0);

    assertThat(shop.rows("people")).containsExactly("1");
    assertThat(shop.rows("stock")).containsExactly("2");
    assertNothingPrivate();
  }

  private String settings(String yaml) {
    return new Tool(folder).file("tidemark.yaml", yaml);
  }

  private void assertNothingPrivate() throws IOException {
    assertThat(StoredText.filesWith(home, "private-")).isEmpty();
  }
}
