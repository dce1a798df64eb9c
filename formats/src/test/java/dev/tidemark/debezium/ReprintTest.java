package dev.tidemark.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.decode.Privacy;
import dev.tidemark.event.Printed;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Learned;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Records without their private column. Single quotes stand for double ones. */
class ReprintTest {
  private final Privacy privacy =
      new Privacy(
          Mirror.NONE.after(
              new MirrorEdit().set(Chosen.EXCLUDED.of("v")).set(Learned.SENT.of("v"))),
          null);

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          {'op':'u','before':{'id':1,'v':2},'after':{'id':1.50,'v':3},'copy':3} | {'op':'u','before':{'id':1},'after':{'id':1.50}}
          {'op':'d','before':{'id':1},'after':null} | {'op':'d','before':{'id':1},'after':null}
          {'id':1,'v':2,'__old_v':1,'_cdc':{'key':{'v':2},'target':'t'}} | {'id':1,'_cdc':{'target':'t'}}
          {'schema':{'type':'struct','fields':[{'field':'v','type':'int32','default':2}]},'payload':{'v':2}} | {'schema':{'type':'struct','fields':[]},'payload':{}}
          {'op':'c','after':{'id':1,'renamed':2}} |
          {'op':'c','source':{},'after':'{\\'v\\':2}'} |
          {'specversion':'1.0','iodebeziumop':'c','data':{'after':{'id':1,'v':2}}} |
          {'op':'c','after':{'id':1,'v':2} |
          """)
  void aValueIsKeptOnlyIfItsPrivateColumnCanBeTakenOut(String sent, @Nullable String kept) {
    Printed printed = privacy.scrub(new DebeziumEvent().of(new Printed(null, bytes(sent))));

    assertThat(printed == null ? null : printed.value()).isEqualTo(bytes(kept));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {"{'id':1,'v':2} | {'id':1}", "2 |", "text |"})
  void aKeyIsKeptOnlyIfItNamesItsFields(String sent, @Nullable String kept) {
    Printed printed = privacy.scrub(new DebeziumEvent().of(new Printed(bytes(sent), null)));

    assertThat(requireNonNull(printed).key()).isEqualTo(bytes(kept));
  }

  @ParameterizedTest
  @ValueSource(strings = {"{'op':'d','source':{'connector':'mongodb'}}", ""})
  void aPrivateDocumentIdIsNotKeptUnderTheKeysNameForIt(String value) {
    Privacy ofDocuments =
        new Privacy(Mirror.NONE.after(new MirrorEdit().set(Chosen.EXCLUDED.of("_id"))), null);
    Printed sent =
        new Printed(bytes("{'id':'ann@example.com'}"), bytes(value.isEmpty() ? null : value));

    assertThat(ofDocuments.scrub(new DebeziumEvent().of(sent))).isNull();
  }

  private static byte @Nullable [] bytes(@Nullable String text) {
    return text == null ? null : text.replace('\'', '"').getBytes(UTF_8);
  }
}
