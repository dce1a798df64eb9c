package dev.tidemark.load;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.supervisor.Mirrors;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.OvertakenException;
import dev.tidemark.table.SideFile;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StoredLoadTest {
  private static final TableSpec SPEC = TableSpec.named("silver.items");

  private Mirrors mirrors;
  private Table table;
  private StoredLoad stored;
  private Load first;

  @BeforeEach
  void storeALoad(@TempDir Path home) {
    mirrors = new Mirrors(home, SPEC.name(), "silver.copy");
    table = mirrors.lake.load(SPEC.name());
    stored = SampleLoads.store(table, 1);
    first = stored.load();
  }

  @AfterEach
  void closeCatalog() {
    mirrors.close();
  }

  @Test
  void theNextDescriptionDeletesOnlyWhatItNoLongerNames() {
    Load grown = SampleLoads.of(table, first.id(), first.chunks().get(0), chunk());
    Path oldDescription = description(table);
    stored.replace(table, SPEC, grown);

    assertThat(reread().load()).isEqualTo(grown);
    assertThat(grown.files()).allMatch(SampleLoads::exists);
    assertThat(oldDescription).doesNotExist();
    assertThat(reread().unstored(grown.files())).isEmpty();

    Load shrunk = SampleLoads.of(table, first.id(), grown.chunks().get(1));
    stored.replace(table, SPEC, shrunk);

    assertThat(first.files()).noneMatch(SampleLoads::exists);
    assertThat(shrunk.files()).allMatch(SampleLoads::exists);
  }

  @ParameterizedTest
  @ValueSource(strings = {"went on", "published", "altered"})
  void nothingIsReplacedOrDeletedAfterAnotherHasChangedTheTable(String change) {
    Load next = SampleLoads.of(table, first.id(), chunk());
    switch (change) {
      case "went on" -> reread().replace(table, SPEC, first);
      case "published" -> new MirrorEdit().remove(Committed.LOAD).applyTo(table);
      default -> mirrors.setProperty(SPEC.name(), Committed.ALTERED, "now");
    }
    String name = reread().name();

    assertThatThrownBy(() -> stored.replace(table, SPEC, next))
        .isInstanceOf(OvertakenException.class);

    assertThat(reread().name()).isEqualTo(name);
    assertThat(first.files()).allMatch(SampleLoads::exists);
    assertThat(stored.unstored(first.files())).isEmpty();
    assertThat(stored.unstored(next.files())).isEqualTo(next.files());
  }

  @Test
  void afterAFailedCommitTheFilesOfBothDescriptionsAreKept() {
    Load next = SampleLoads.of(table, first.id(), chunk());
    mirrors.lake.catalog().dropTable(TableIdentifier.parse(SPEC.name()), false);

    assertThatThrownBy(() -> stored.replace(table, SPEC, next))
        .isInstanceOf(RuntimeException.class);

    assertThat(stored.unstored(first.files())).isEmpty();
    assertThat(stored.unstored(next.files())).isEmpty();
  }

  @Test
  void aCopyOfTheTableLeavesTheOriginalsFilesAlone() throws IOException {
    mirrors.setProperty("silver.copy", Committed.LOAD, stored.name());
    Table copy = mirrors.lake.load("silver.copy");
    Files.copy(description(table), description(copy));

    assertThat(new StoredLoad(copy).load()).isNull();
    SampleLoads.store(copy, 2);
    assertThat(first.files()).allMatch(SampleLoads::exists);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "{\"format\":1,\"id\":\"cut", "\0\0\0\0\0\0\0\0"})
  void aLoadWhoseDescriptionIsDamagedIsStillNeededAndBeginsAnew(String content) throws IOException {
    Files.writeString(description(table), content);

    assertThat(reread().load()).isNull();
    assertThat(reread().name()).isEqualTo(stored.name());
    assertThat(SampleLoads.store(table, 2).load()).isEqualTo(reread().load());
  }

  @Test
  void aNewerFormatIsRefused() throws IOException {
    Files.writeString(description(table), "{\"format\":" + (Load.FORMAT + 1) + "}");

    assertThatThrownBy(this::reread).hasMessageContaining("newer Tidemark");
  }

  private Load.Part chunk() {
    return SampleLoads.chunk(table, first.id(), 2);
  }

  private StoredLoad reread() {
    return new StoredLoad(mirrors.lake.load(SPEC.name()));
  }

  private Path description(Table of) {
    return LocalFileIo.path(SideFile.besideMetadata(of, stored.name()).location());
  }
}
