package dev.tidemark.source.database;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class LaneBookTest {
  private final List<Mail> sent = new ArrayList<>();
  private final LaneBook lanes = new LaneBook(2, sent::add);

  @Test
  void errandsAreSpreadAndNoLaneHasMoreThanTwo() {
    assertThat(List.of(order(), order(), order(), order())).containsExactly(0, 1, 0, 1);
    assertThat(lanes.free()).isEqualTo(-1);

    assertThat(lanes.redeem(((Mail.Order) sent.get(1)).ticket()).lane()).isEqualTo(1);
    assertThat(lanes.free()).isEqualTo(1);
  }

  @Test
  void aLaneGetsNoErrandWhileItRestsOrASnapshotHasItsPlace() {
    order();
    assertThat(lanes.reserve()).isEqualTo(1);
    lanes.rest(0, Instant.MAX);
    assertThat(lanes.free()).isEqualTo(-1);

    assertThat(lanes.reserve()).isZero();
    assertThat(lanes.isIdle(0)).isFalse();
    assertThat(lanes.reserve()).isEqualTo(-1);
    lanes.release(1);
    assertThat(lanes.free()).isEqualTo(1);
  }

  private int order() {
    int lane = lanes.free();
    lanes.order(lane, null, new Errand.Plan(null, null));
    return lane;
  }
}
