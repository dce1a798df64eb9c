package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Result;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code erase} beside new snapshots, repeated events and {@code alter}. */
class StaysErasedIT {
  @TempDir Path home;
  @TempDir Path folder;
  private Shop shop;
  private SourceTable people;

  @BeforeEach
  void create() {
    shop = new Shop(home);
    people = shop.table("people", "id", "id int32, email string, name string, age int32");
  }

  @Test
  void aNewSnapshotBringsBackOnlyARowThatHasChanged() throws IOException {
    people.send("c", 1, "private-a", "private-ann", 30);
    people.send("c", 2, "b", "bob", 40);
    people.send("c", 3, "c", "cy", 50);
    once("--history").exits(0);
    erase("id IN (1, 2, 3)");
    people.send("u", 3, "c", "cy", 50);
    people.alter("id", "id int32, email string, name string, age int32, tier string");
    people.send("r", 1, "private-a", "private-ann", 30, "gold");
    people.send("r", 2, "b", "bob", 41, "gold");
    people.send("r", 3, "c", "cy", 50, "gold");

    once().exits(0);

    assertThat(shop.rows("people")).containsExactly("2 b bob 41 gold", "3 c cy 50 gold");
    assertNothingPrivate();
    assertThat(shop.tool.on(people.topic, "verify").exits(0).count("erased")).isEqualTo(1);
  }

  @Tag("slow")
  @ParameterizedTest
  @EnumSource
  void neitherDoesASnapshotOfTheDatabaseItself(LoggedDatabase.Kind kind) throws Exception {
    LoggedDatabase database = new LoggedDatabase(kind);
    database.execute(
        "CREATE TABLE people (id int PRIMARY KEY, name text, paid decimal(9,2), born date)",
        "INSERT INTO people VALUES (1, 'private-ann', 1.5, '1990-01-02'), (2, 'bob', 2, NULL),"
            + " (3, 'cy', 3, NULL)");
    String[] run = database.command("run", "--once", "--history", "--source-table", "people");
    shop.tool.run(run).exits(0);
    erase("id IN (1, 2, 3)");
    shop.tool.run(database.command("replay", "--source-table", "people")).exits(0);
    assertThat(shop.rows("people")).isEmpty();

    database.execute("UPDATE people SET born = '2000-01-01' WHERE id = 3");
    shop.tool.run(run).exits(0);
    database.execute(
        "UPDATE people SET born = '2001-01-01' WHERE id = 2",
        "ALTER TABLE people ADD tier int DEFAULT 1");
    shop.tool.run(run).exits(0);

    assertThat(shop.tool.rows("silver.people"))
        .extracting(row -> row.get("name").asText())
        .containsExactlyInAnyOrder("bob", "cy");
    assertNothingPrivate();
  }

  @Tag("slow")
  @Test
  void norDoesOneThatSpellsJsonOtherwiseThanTheLog() throws Exception {
    LoggedDatabase database = new LoggedDatabase(LoggedDatabase.Kind.MYSQL);
    database.execute(
        "CREATE TABLE people (id int PRIMARY KEY, j json)", "INSERT INTO people VALUES (2, NULL)");
    String[] run = database.command("run", "--once", "--source-table", "people");
    shop.tool.run(run).exits(0);
    database.execute(
        "INSERT INTO people VALUES (1, JSON_OBJECT('name', 'private-é/\"x\", y', 'paid', 2.50,"
            + " 'at', now(3), 'day', now(), 'n', CAST('[1.0, 1e20, 1e-7, {}]' AS JSON)))");
    shop.tool.run(run).exits(0);
    List<String> logged = shop.rows("people");
    erase("id = 1");
    shop.tool.run(ArrayUtils.add(run, "--resnapshot")).exits(0);

    assertThat(shop.rows("people")).as("after erasing from %s", logged).containsExactly("2 null");
  }

  @Tag("slow")
  @Test
  void aRowWithoutAKeyIsKnownToVerifyAndAfterTheSourceHasDroppedAColumn() throws Exception {
    LoggedDatabase database = new LoggedDatabase(LoggedDatabase.Kind.POSTGRES);
    database.execute(
        "CREATE TABLE people (name text, at timestamptz, paid numeric(9,2), r real, b bytea, tags"
            + " int[], gone int)",
        "INSERT INTO people SELECT name, now(), 1.5, 0.1, 'x', '{1,2}', 7"
            + " FROM unnest('{private-ann,private-al,bob}'::text[]) name");
    String[] run = database.command("run", "--once", "--append-only", "--source-table", "people");
    shop.tool.run(run).exits(0);
    erase("name = private-ann");
    database.execute("ALTER TABLE people DROP gone");
    shop.tool.run(run).exits(0);
    assertThat(StoredText.filesWith(home, "private-ann")).isEmpty();

    erase("name = private-al");
    shop.tool.run(ArrayUtils.add(run, "--resnapshot")).exits(0);
    assertNothingPrivate();
    assertThat(shop.tool.run(database.command("verify")).exits(0).count("erased")).isEqualTo(2);
  }

  @Tag("slow")
  @Test
  void norDoesOneAfterAColumnWasDroppedAndAddedAgain() throws IOException {
    people.send("c", 1, "private-a", "private-ann", 30);
    people.send("c", 2, "b", "bob", 40);
    once().exits(0);
    erase("id = 1");
    people.alter("id", "id int32, email string, name string").send("u", 2, "b", "bo");
    people.alter("id", "id int32, email string, name string, age int32").send("u", 2, "b", "bo", 7);
    once("--accept=column-default");
    once().exits(0);
    people.send("r", 1, "private-a", "private-ann", null);

    once().exits(0);

    assertThat(shop.rows("people")).containsExactly("2 b bo 7");
    assertNothingPrivate();
  }

  @Test
  void norDoesALaterExportOfTheSameRow() throws IOException {
    apply("id,name\n1,private-ann\n2,bob\n");
    erase("id IN (1, 2)");
    String export = "id,name\n1,private-ann\n2,robert\n3,cy\n";
    assertThat(apply(export, "--dry-run").count("inserted")).isEqualTo(2);
    apply(export);
    assertThat(shop.rows("people")).containsExactly("2 robert", "3 cy");
    assertNothingPrivate();
  }

  @Tag("slow")
  @Test
  void norDoesASnapshotOfATableWithoutAKey() throws Exception {
    LoggedDatabase database = new LoggedDatabase(LoggedDatabase.Kind.POSTGRES);
    database.execute(
        "CREATE TABLE people (name text, age int)",
        "INSERT INTO people VALUES ('private-ann', 30), ('bob', 40)");
    String[] run = database.command("run", "--once", "--append-only", "--source-table", "people");
    shop.tool.run(run).exits(0);
    erase("name = private-ann");
    shop.tool.run(ArrayUtils.add(run, "--resnapshot")).exits(0);
    assertThat(shop.rows("people")).containsExactly("bob 40");
    assertNothingPrivate();
  }

  @Tag("slow")
  @ParameterizedTest
  @ValueSource(strings = {"email = ann AND age = 30", "name = private-first"})
  void everyVersionFromBeforeAChangeOfTheKeyGoes(String condition) throws IOException {
    Message first = people.send("c", 1, null, "private-first", 30);
    people.send("c", 2, "b", "bob", 40);
    people.send("c", 3, "ann", "cy", 50);
    once("--history", "--no-maintenance", "--parallelism=1").exits(0);
    people.send("u", 3, "c", "cy", 50);
    Message second = people.send("u", 1, "private-old", "private-second", 30);
    once("--no-maintenance").exits(0);
    people.send("u", 1, "ann", "private-third", 30);
    once("--no-maintenance").exits(0);
    shop.alter("people", "--key", "email").exits(0);

    erase(condition);

    assertThat(shop.rows("people")).containsExactly("2 b bob 40", "3 c cy 50");
    assertNothingPrivate();
    TestKafka.send(people.topic, first, second);
    shop.tool.once(people.topic, "--key-is-unique");
    assertNothingPrivate();
  }

  @Test
  void erasedValuesReturnNeitherAsARejectNorUnderAnotherKey() throws IOException {
    List<Message> old =
        List.of(
            people.send("c", 1, "private-a", "private-ann", 30),
            people.send("u", 1, "private-a", "private-ann", "no number"));
    people.send("c", 2, "b", "bob", 40);
    once("--history").exits(3);
    erase("id = 1");
    TestKafka.send(people.topic, old);
    TestKafka.send(people.topic, new Message(null, "{\"id\":1,\"name\":\"private-ann"));
    people.send("u", 2, "b", "open-value", "no number");
    once().exits(3);
    assertNothingPrivate();
    assertThat(StoredText.filesWith(home, "open-value")).isNotEmpty();

    shop.alter("people", "--key", "id,email", "--retype-column", "age=string").exits(0);
    String usable =
        old.get(1).value().replace("\"age\",\"type\":\"int32", "\"age\",\"type\":\"string");
    TestKafka.send(people.topic, old.get(0), new Message(old.get(1).key(), usable));
    people.send("r", 1, "private-a", "private-ann", 30);
    once().exits(0);
    assertThat(shop.rows("people")).containsExactly("2 b bob 40");
    assertNothingPrivate();

    people.send("c", 1, "new", "ann", 31);
    once().exits(0);
    assertThat(shop.rows("people")).contains("1 new ann 31");
  }

  @Test
  void alterLeavesNoClearValueOfAColumnThatItMakesPrivate() throws IOException {
    people.alter("email", "email string, phone string, name string, age int32");
    Message erased = people.send("c", "private-x", "private-0", "gone-name", 20);
    people.send("c", "private-a", "private-1", "ann", 30);
    people.send("u", "private-a", "private-2", "open-value", "no number");
    people.send("c", "private-b", "private-3", "bob", 40);
    people.send("d", "private-b", "private-3", "bob", 40);
    once("--history").exits(3);
    erase("name = gone-name");
    shop.tool.run("tag", "before").exits(0);

    assertThat(
            shop.alter("people", "--hash-column", "email", "--exclude-column", "phone")
                .exits(0)
                .out())
        .contains("before");
    assertNothingPrivate();
    assertThat(StoredText.filesWith(home, "open-value")).isNotEmpty();

    TestKafka.send(people.topic, erased);
    assertThat(once().exits(0).count("events")).isEqualTo(1);
    assertThat(StoredText.filesWith(home, "gone-name")).isEmpty();
    assertThat(shop.tool.on(people.topic, "verify").count("erased")).isEqualTo(1);
    erase("name = ann");
    assertThat(StoredText.filesWith(home, "open-value")).isEmpty();
  }

  @Tag("slow")
  @Test
  void anotherRowThatSharesTheFormerKeyStays() throws IOException {
    people.alter("id", "id int32, region string, name string").send("c", 1, "eu", "private-ann");
    once("--history").exits(0);
    people.alter("region,id", "id int32, region string, name string").send("c", 1, "us", "bob");
    shop.alter("people", "--key", "region,id").exits(0);
    once().exits(0);

    erase("name = private-ann");
    people.send("r", 1, "eu", "private-ann");
    people.send("r", 1, "us", "bob");
    once().exits(0);

    assertThat(shop.rows("people")).containsExactly("1 us bob");
    assertThat(shop.rows("people__history")).anyMatch(version -> version.contains("bob"));
    assertNothingPrivate();
  }

  /** The job looks at its idle tables in turn, so it mostly learns of a command by a record. */
  @Tag("slow")
  @Test
  void aJobThatHasNotYetNoticedLeavesNoFileWithTheValues() throws Exception {
    people.send("c", 1, "private-a", "ann", 30);
    people.send("c", 2, "b", "bob", 40);
    for (int i = 0; i < 2; i++) {
      shop.table("other" + i, "id", "id int32").send("c", 1);
    }
    try (Running job = shop.start("--history", "--no-maintenance")) {
      shop.awaitRows("people", "1 private-a ann 30", "2 b bob 40");
      erase("id = 1");
      people.send("u", 1, "private-a", "ann", "no number");
      people.send("c", 3, "c", "cy", 50);
      shop.awaitRows("people", "2 b bob 40", "3 c cy 50");
      job.stop();
    }
    assertNothingPrivate();
  }

  @Tag("slow")
  @Test
  void aColumnThatIsExcludedWhileItsRenameIsOpenIsNotStoredUnderItsNewName() throws Exception {
    people.send("c", 1, "private-a", "ann", 30);
    once("--no-maintenance").exits(0);
    people.alter("id", "id int32, mail string, name string, age int32");
    people.send("c", 2, "private-b", "bob", 40);
    once().exits(1);
    shop.alter("people", "--exclude-column", "email").exits(0);

    Remedy.follow(once(), "has taken the place of email");
    once().exits(0);
    assertThat(shop.rows("people")).containsExactly("1 ann 30", "2 bob 40");
    assertNothingPrivate();
  }

  private Result once(String... more) {
    return shop.tool.once(people.topic, more);
  }

  private void erase(String condition) {
    shop.tool.run("erase", "--table", "silver.people", "--where", condition).exits(0);
  }

  private Result apply(String csv, String... more) {
    String file = new Tool(folder).file("people.csv", csv);
    String[] apply = {"apply", file, "--json", "--table=silver.people", "--key=id"};
    return shop.tool.run(ArrayUtils.addAll(apply, more)).exits(0);
  }

  private void assertNothingPrivate() throws IOException {
    assertThat(StoredText.filesWith(home, "private-")).isEmpty();
  }
}
