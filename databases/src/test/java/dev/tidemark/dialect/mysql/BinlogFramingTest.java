package dev.tidemark.dialect.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class BinlogFramingTest {
  private static final long FOUR_GB = 1L << 32;
  private static final BinlogOffset START = new BinlogOffset("my.log.999999", FOUR_GB - 31);

  private final List<BinlogEvent> events = new ArrayList<>();
  private final BinlogFraming framing = new BinlogFraming(START, events::add);

  @BeforeEach
  void sayThatThereAreChecksums() throws Exception {
    read(event(BinlogEvent.FORMAT, 0, new byte[] {1}));
    assertThat(events.remove(0).end()).isEqualTo(START.position());
  }

  @Test
  void offsetsGoOnPastFourGigabytesAndIntoTheNextFile() throws Exception {
    read(event(BinlogEvent.COMMIT, 0, new byte[8]));
    read(event(BinlogEvent.HEARTBEAT, 0, new byte[8]));
    read(event(BinlogEvent.COMMIT, 31, new byte[8]));
    read(rotation("my.log.1000000"));

    assertThat(events)
        .map(event -> framing.offsetOf(event.end()))
        .containsExactly(
            new BinlogOffset("my.log.999999", FOUR_GB),
            new BinlogOffset("my.log.999999", FOUR_GB + 31),
            new BinlogOffset("my.log.1000000", 4));
    assertThat(events.get(1).start()).isEqualTo(events.get(0).end());
  }

  @Test
  void aDamagedEventAndAStepBackAreRefused() {
    byte[] damaged = event(BinlogEvent.COMMIT, 0, new byte[8]);
    damaged[20] ^= 1;
    assertThatThrownBy(() -> read(damaged)).hasMessageContaining("damaged");
    assertThatThrownBy(() -> read(rotation("other.000001"))).hasMessageContaining("not higher");
    assertThat(events).isEmpty();
  }

  @Test
  void anOffsetOfTheLastReleaseIsRead() {
    assertThat(BinlogOffset.parse("{\"file\":\"binlog.000002\",\"gtids\":\"a:1\",\"pos\":157}"))
        .isEqualTo(new BinlogOffset("binlog.000002", 157));
  }

  private void read(byte[] event) throws Exception {
    framing.read(new ByteArrayInputStream(event));
  }

  private static byte[] rotation(String file) {
    return event(BinlogEvent.ROTATE, 0, ("\4\0\0\0\0\0\0\0" + file).getBytes(UTF_8));
  }

  private static byte[] event(int type, int end, byte[] body) {
    ByteBuffer event =
        ByteBuffer.allocate(BinlogEvent.HEADER_BYTES + body.length + 4)
            .order(ByteOrder.LITTLE_ENDIAN);
    event.putInt(0).put((byte) type).putInt(1).putInt(event.capacity()).putInt(end);
    event.putShort((short) 0).put(body);
    CRC32 crc = new CRC32();
    crc.update(event.array(), 0, event.position());
    return event.putInt((int) crc.getValue()).array();
  }
}
