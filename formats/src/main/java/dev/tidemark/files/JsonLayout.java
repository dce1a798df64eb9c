package dev.tidemark.files;

import java.io.IOException;

/** How a file's JSON values stand on its lines, judged from its first lines. */
enum JsonLayout {
  NOT_JSON,
  /** A record ends with its line, so that a broken one cannot reach into the next. */
  LINES,
  /** Records are pretty-printed or in an array. Only their brackets tell them apart. */
  FREE;

  private static final int SAMPLE_LINES = 200;

  static JsonLayout of(Text text) throws IOException {
    try (JsonBytes in = new JsonBytes(text.utf8())) {
      in.skipFiller();
      int first = in.peek(0);
      if (first < 0) {
        return LINES;
      }
      if (first == '[' && "{]/#n".indexOf(in.peekPastSpace(1)) >= 0) {
        return FREE;
      }
      int lines = 0;
      int opening = 0;
      int whole = 0;
      boolean opensArray = false;
      for (; lines < SAMPLE_LINES && in.peek(0) >= 0; in.skipFiller()) {
        int start = in.peek(0);
        boolean tombstone = in.startsWith("null");
        int end = start;
        while (!in.atLineEnd()) {
          int b = in.read();
          end = b > ' ' ? b : end;
        }
        opensArray |= lines == 0 && start == '{' && end == '[';
        opening += start == '{' && end != '{' ? 1 : 0;
        whole += (start == '{' && end == '}') || (tombstone && end == 'l') ? 1 : 0;
        lines++;
        if (opensArray && lines == 2 && start == '{' && end == '}' && in.peekPastSpace(0) != ']') {
          opensArray = false; // The first line was merely cut short.
        }
      }
      if (!opensArray && (whole * 2 >= lines || opening == lines)) {
        return LINES;
      }
      return first == '{' ? FREE : NOT_JSON;
    }
  }
}
