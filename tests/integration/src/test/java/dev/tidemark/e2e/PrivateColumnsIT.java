package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Result;
import dev.tidemark.table.ColumnHash;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PrivateColumnsIT {
  private static final String[] RULES = {"--hash-column", "email", "--exclude-column", "phone"};

  private Shop shop;
  private SourceTable people;

  @BeforeEach
  void create(@TempDir Path home) {
    shop = new Shop(home);
    people = shop.table("people", "email", "email string, phone string, age int32");
    people.send("c", "private-a", "private-1", 30);
  }

  @Test
  void theClearValuesReachNoFileAndAHashedKeyStillWorks(@TempDir Path elsewhere)
      throws IOException {
    people.send("c", "private-b", "private-2", 40);
    people.send("u", "private-a", "private-3", 31);
    people.send("c", "private-c", "private-4", "open-value");
    TestKafka.send(people.topic, new Message("private-d", "{\"email\":\"private-d"));
    Result first = shop.tool.once(people.topic, RULES).exits(3);
    people.send("d", "private-b", "private-2", 40);
    Result withoutTheOptions = shop.tool.once(people.topic).exits(0);

    assertThat(shop.rows("people")).containsExactly(hash("private-a") + " 31");
    assertThat(shop.reasons("people"))
        .hasSize(2)
        .anyMatch(reason -> reason.contains("bytes were not kept"));
    assertThat(StoredText.filesWith(shop.tool.home(), "open-value")).isNotEmpty();
    assertThat(StoredText.filesWith(shop.tool.home(), "private-")).isEmpty();
    assertThat(first.text() + withoutTheOptions.text()).doesNotContain("private-");
    shop.awaitAllEqual();

    Path mended = elsewhere.resolve("mended.jsonl");
    shop.tool
        .run("rejects", "--where", "value IS NOT NULL", "--export", mended.toString())
        .exits(0);
    Files.writeString(mended, Files.readString(mended).replace("\"open-value\"", "50"));
    shop.tool.run("apply", mended.toString(), "--table", "silver.people").exits(0);
    assertThat(shop.rows("people")).contains(hash("private-c") + " 50");

    Path fixes = elsewhere.resolve("fixes.jsonl");
    Result report = shop.tool.on(people.topic, "verify", "--fixes", fixes.toString()).exits(3);
    assertThat(report.text() + Files.readString(fixes))
        .contains(hash("private-c"))
        .doesNotContain("private-");
  }

  @Test
  @Tag("slow")
  void aMissingOrChangedSecretIsRefused() throws Exception {
    shop.tool.once(people.topic, RULES).exits(0);
    people.send("c", "private-b", "private-2", 40);
    for (String secret : List.of("", "another secret")) {
      Result refused =
          Program.java("secret", "256m", System.getProperty("java.class.path"))
              .args(
                  "dev.tidemark.launcher.Launcher",
                  "run",
                  "--once",
                  "--bootstrap-servers",
                  TestKafka.servers(),
                  "--topic",
                  people.topic,
                  "--home",
                  shop.tool.home())
              .env(ColumnHash.VARIABLE, secret)
              .run();
      assertThat(refused.exits(2).err())
          .contains(secret.isEmpty() ? "need a secret" : "is not the secret");
    }
    assertThat(shop.rows("people")).hasSize(1);
  }

  @Test
  void aPrivateColumnThatIsRenamedInTheSourceStaysOut() throws Exception {
    shop.once(RULES).exits(0);
    people
        .alter("email", "email string, mobile string, age int32")
        .send("c", "private-b", "private-2", 40);
    Tool.asPrinted(shop.once(RULES).exits(1).json().at("/paused/0/remedy").asText()).exits(0);
    shop.once(RULES).exits(0);
    people
        .alter("email", "email string, mobile string, age int32, nick string")
        .send("c", "private-c", "private-3", 50, "open");
    shop.once(RULES).exits(0);
    assertThat(shop.rows("people"))
        .containsExactlyInAnyOrder(
            hash("private-a") + " 30 null",
            hash("private-b") + " 40 null",
            hash("private-c") + " 50 open");

    people
        .alter("email", "email string, years int32, cell string, nick string")
        .send("c", "private-d", 60, "private-4", "open");
    assertThat(shop.once(RULES).exits(1).json().at("/paused/0/remedy").isNull())
        .as("no guess between two new columns")
        .isTrue();
    assertThat(StoredText.filesWith(shop.tool.home(), "private-")).isEmpty();
  }

  @Test
  void aMistypedNameAndAColumnThatIsAlreadyStoredAreRefused() throws Exception {
    assertThat(shop.tool.once(people.topic, "--exclude-column", "phnoe").exits(2).err())
        .contains("Did you mean phone?");
    shop.tool.once(people.topic).exits(0);
    String refusal = shop.tool.once(people.topic, "--hash-column", "email").exits(2).err();
    Tool.asPrinted(StringUtils.substringAfter(refusal, "To mend it, run: ")).exits(0);
    people.send("u", "private-a", "private-1", 31);
    shop.tool.once(people.topic, "--hash-column", "email").exits(0);
    assertThat(shop.rows("people")).containsExactly(hash("private-a") + " private-1 31");
  }

  @Test
  void theKeyThatIcebergsTransformRepeatsStaysOut() throws IOException {
    String topic = TestKafka.newTopic();
    String row =
        "{\"email\":\"private-a\",\"age\":%s,\"_cdc\":{\"op\":\"I\",\"target\":\"t\",\"key\":{\"email\":\"private-a\"}}}";
    TestKafka.send(
        topic,
        new Message("{\"email\":\"private-a\"}", row.formatted(1)),
        new Message("{\"email\":\"private-a\"}", row.formatted("\"old\"")));
    shop.tool.once(topic, "--hash-column", "email").exits(3);
    assertThat(shop.rows("online_retail")).containsExactly(hash("private-a") + " 1");
    assertThat(StoredText.filesWith(shop.tool.home(), "private-")).isEmpty();
  }

  @Test
  void aColumnThatAlterExcludedIsGuardedAgainstARename() {
    shop.tool.once(people.topic).exits(0);
    shop.alter("people", "--exclude-column", "phone").exits(0);
    people
        .alter("email", "email string, mobile string, age int32")
        .send("c", "private-b", "private-2", 40);
    assertThat(shop.tool.once(people.topic).exits(1).err()).contains("phone=mobile");
  }

  private static String hash(String text) {
    return new HmacUtils(HmacAlgorithms.HMAC_SHA_256, System.getenv(ColumnHash.VARIABLE))
        .hmacHex(text);
  }
}
