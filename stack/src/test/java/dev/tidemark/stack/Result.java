package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;

/** How a command ended. */
record Result(int status, String out, String err) {
  Result expect(int expected) {
    assertThat(status).as("exit status, after:%n%s", text()).isEqualTo(expected);
    return this;
  }

  String text() {
    return out + err;
  }

  /** The report of {@code --json}, which Flink's client may surround with lines of its own. */
  JsonNode json() throws IOException {
    assertThat(out).contains("{");
    return Http.JSON.readTree(out.substring(out.indexOf('{')));
  }
}
