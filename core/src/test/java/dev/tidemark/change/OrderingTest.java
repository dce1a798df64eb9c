package dev.tidemark.change;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.common.ByteReader;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OrderingTest {
  private static Version version(
      int origin, long position, long sourceTime, long emission, long offset, int content) {
    return new Version(
        origin, position, position, 0, sourceTime, emission, 0, 7, offset, 0, content);
  }

  @Test
  void aChangeFromTheDatabasesOwnLogReplacesARowWithLaterClocks() {
    Version stored = version(Version.STREAMED, 900, 900, 900, 1, 1);
    Version direct = new Version(Version.STREAMED, 5, 5, 0, 5, 5, 1, 0, 0, 5, 2);
    assertThat(Ordering.replaces(direct, stored)).isTrue();
    assertThat(Ordering.positionWentBack(direct, stored)).isFalse();
    assertThat(Ordering.replaces(version(Version.STREAMED, 5, 5, 5, 2, 2), stored)).isFalse();
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "position and time agree against emission, 0,2,2,1, 0,1,1,9",
    "time alone when a position is lacking,    0,0,2,1, 0,5,1,9",
    "position alone when times tie,            0,2,5,1, 0,1,5,9",
    "emission after a log reset,               0,1,2,9, 0,8,1,1",
    "emission after a lock wait,               0,8,1,9, 0,1,2,1",
    "a change ahead of a snapshot in both,     0,2,2,1, 1,1,1,9",
    "a change that raced a snapshot,           0,1,1,9, 1,2,2,1",
    "an incremental read ahead in both,        2,2,2,1, 0,1,1,9",
    "a later snapshot after a log reset,       1,1,9,9, 0,8,1,1",
    "the change when all else ties,            0,5,1,0, 1,5,2,0",
    "a flattened snapshot with only a time,    1,0,2,0, 0,0,1,0"
  })
  void newerWinsWhicheverArrivesFirst(
      String why,
      int origin,
      long position,
      long time,
      long emission,
      int oldOrigin,
      long oldPosition,
      long oldTime,
      long oldEmission) {
    for (int offset : new int[] {1, 3}) {
      Version newer = version(origin, position, time, emission, offset, 1);
      Version older = version(oldOrigin, oldPosition, oldTime, oldEmission, 2, 2);
      assertThat(Ordering.isNewer(newer, older)).as(why).isTrue();
      assertThat(Ordering.isNewer(older, newer)).as(why).isFalse();
    }
  }

  @Test
  void arrivalBreaksATieButACopyNeverWins() {
    Version stored = version(0, 5, 5, 5, 10, 1);
    assertThat(Ordering.isNewer(version(0, 5, 5, 5, 11, 2), stored)).isTrue();
    assertThat(Ordering.isNewer(version(0, 5, 5, 5, 9, 2), stored)).isFalse();
    assertThat(Ordering.isNewer(version(0, 5, 5, 5, 11, 1), stored)).isFalse();
    assertThat(Ordering.isNewer(stored, stored)).isFalse();
  }

  @Test
  void doubtfulClocksAreNoticed() {
    assertThat(Ordering.positionWentBack(version(0, 1, 2, 9, 2, 1), version(0, 8, 1, 1, 1, 2)))
        .isTrue();
    assertThat(Ordering.lostOnEmissionTime(version(0, 5, 5, 1, 2, 1), version(0, 5, 5, 9, 1, 2)))
        .isTrue();
    assertThat(Ordering.lostOnEmissionTime(version(0, 4, 4, 1, 2, 1), version(0, 5, 5, 9, 1, 2)))
        .isFalse();
  }

  @Test
  void storedFormatOneStaysReadable() {
    Version version =
        new Version(2, 300, 298, 1, 1_000_000, 1_000_000_007L, 3, -2, 9, 1_000_001, 5);
    String stored = "0102ac02030180897a0e061202feffffff05000000";
    assertThat(HexFormat.of().formatHex(version.toBytes())).isEqualTo(stored);
    assertThat(Version.read(new ByteReader(HexFormat.of().parseHex(stored)))).isEqualTo(version);
  }

  @Test
  void storedFormatTwoStaysReadable() {
    Version version =
        new Version(
            2, 300, 298, 1, 1_000_000, 1_000_000_007L, 3, -2, 9, 1_000_001, 5, Version.BINLOG, -3);
    String stored = "02010502ac02030180897a0e061202feffffff05000000";
    assertThat(HexFormat.of().formatHex(version.toBytes())).isEqualTo(stored);
    assertThat(Version.read(new ByteReader(HexFormat.of().parseHex(stored)))).isEqualTo(version);
  }
}
