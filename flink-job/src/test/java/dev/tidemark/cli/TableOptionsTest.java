package dev.tidemark.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.mirror.Chosen;
import dev.tidemark.settings.ConfigFile;
import dev.tidemark.table.Deletes;
import dev.tidemark.table.TableSpec;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class TableOptionsTest {
  @Test
  void anEmptyValueInAnEntryOverridesTheJobsOption() {
    TableSpec spec =
        spec(Map.of("key", List.of(), "partition-by", List.of(), "key-is-unique", List.of()));
    assertThat(spec.key()).isEmpty();
    assertThat(spec.partitionBy()).isEmpty();
    assertThat(spec.keyIsUnique()).isFalse();
  }

  @Test
  void anEmptyPlaceholderInAnEntryOverridesTheJobsToo() {
    assertThat(spec(Map.of()).properties()).containsEntry(Chosen.UNAVAILABLE_VALUE.name(), "?");
    assertThat(spec(Map.of("unavailable-value", List.of())).properties())
        .doesNotContainKey(Chosen.UNAVAILABLE_VALUE.name());
  }

  @Test
  void whatAnEntryLeavesOutComesFromTheJob() {
    TableSpec spec = spec(Map.of("key", List.of("a,b")));
    assertThat(spec.key()).containsExactly("a", "b");
    assertThat(spec.partitionBy()).containsExactly("bucket(4,id)");
    assertThat(spec.keyIsUnique()).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"yes, true", "off, false"})
  void onlyAWordForTrueMakesTheKeyUnique(String word, boolean unique) {
    assertThat(spec(Map.of("key-is-unique", List.of(word))).keyIsUnique()).isEqualTo(unique);
  }

  @Test
  void aWordThatIsNeitherTrueNorFalseIsRefused() {
    assertThatThrownBy(() -> spec(Map.of("key-is-unique", List.of("maybe"))))
        .hasMessageContainingAll("--key-is-unique", "maybe");
  }

  @Test
  void anEntrySpellsAChoiceAsTheCommandLineDoes() {
    assertThat(spec(Map.of("deletes", List.of("equality"))).deletes()).isEqualTo(Deletes.EQUALITY);
  }

  private static TableSpec spec(Map<String, List<String>> entry) {
    return CommandLine.populateCommand(
            new TableOptions(),
            "--key=id",
            "--partition-by=bucket(4,id)",
            "--key-is-unique",
            "--unavailable-value=?")
        .spec("a.b", ConfigFile.NONE, entry);
  }
}
