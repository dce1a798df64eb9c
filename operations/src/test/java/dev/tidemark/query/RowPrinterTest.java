package dev.tidemark.query;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.common.Json;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Iterator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RowPrinterTest {
  @Test
  void jsonThatAFailureCutShortDoesNotLookWhole() {
    StringWriter out = new StringWriter();
    Iterator<String> rows =
        Stream.of("1", "x").map(text -> Integer.valueOf(text).toString()).iterator();

    assertThatThrownBy(
            () ->
                RowPrinter.withArray(
                    Json.MAPPER.createObjectNode(), "rows", rows, new PrintWriter(out)))
        .isInstanceOf(NumberFormatException.class);

    assertThat(out).hasToString("{\"rows\":[1");
  }
}
