package dev.tidemark.load;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import org.apache.commons.lang3.SerializationUtils;
import org.junit.jupiter.api.Test;

class SealTest {
  private final Seal seal = new Seal();
  private final Change row = SampleLoads.upsert(7, "an erased address");

  @Test
  void onlyTheKeyShowsAndEqualRowsLookDifferent() {
    Change sealed = seal.close(row);

    assertThat(sealed.key().remaining()).isEqualTo(SampleLoads.key(7).remaining());
    assertThat(sealed.version()).isEqualTo(Version.UNKNOWN);
    assertThat(new String(SpoolTest.bytes(sealed), ISO_8859_1)).doesNotContain("erased");
    assertThat(seal.close(row).row().remaining()).isNotEqualTo(sealed.row().remaining());
  }

  @Test
  void anotherTaskCanOpenItAndALaterRunCannot() {
    Change opened = SerializationUtils.clone(seal).open(seal.close(row));

    assertThat(SpoolTest.bytes(opened)).isEqualTo(SpoolTest.bytes(row));
    assertThatThrownBy(() -> new Seal().open(seal.close(row))).hasMessageContaining("erased row");
  }
}
