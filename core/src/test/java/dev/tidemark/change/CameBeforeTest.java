package dev.tidemark.change;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/**
 * A read that seems to follow the first change with a new column makes that column look dropped.
 */
class CameBeforeTest {
  @Test
  void mySqlsWholeSecondsDoNotPutAChangeBeforeItsSnapshot() {
    assertOrder(
        version(Version.SNAPSHOT, 100, 10_400, 10_500),
        version(Version.STREAMED, 200, 10_000, 10_900));
  }

  @Test
  void anIncrementalReadHasTheTimeOfAConnectorThatIsBehind() {
    assertOrder(
        version(Version.INCREMENTAL_SNAPSHOT, 100, 60_000, 60_000),
        version(Version.STREAMED, 200, 20_000, 60_100));
  }

  @Test
  void aChangeFromBeforeASnapshotMayBeSentAfterIt() {
    assertOrder(
        version(Version.STREAMED, 100, 5_000, 11_000),
        version(Version.SNAPSHOT, 200, 10_400, 10_500));
  }

  private static void assertOrder(Version earlier, Version later) {
    assertThat(Ordering.cameBefore(earlier, later)).isTrue();
    assertThat(Ordering.cameBefore(later, earlier)).isFalse();
  }

  private static Version version(int origin, long position, long millis, long emittedMillis) {
    return new Version(
        origin,
        1,
        position,
        0,
        millis * 1_000,
        emittedMillis * 1_000_000,
        1,
        1,
        position,
        0,
        7,
        Version.BINLOG,
        1);
  }
}
