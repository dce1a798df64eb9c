package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.Limits;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** JSON objects as plain rows. Columns stand in the order of their first appearance. */
final class JsonRows implements RowSource {
  private static final long serialVersionUID = 1L;

  private final Text text;
  private final JsonLayout layout;

  // Complete after the first pass; later ones only read them.
  private final List<String> names = new ArrayList<>();
  private final Map<String, Integer> positions = new HashMap<>();

  JsonRows(Text text, JsonLayout layout) {
    this.text = text;
    this.layout = layout;
  }

  @Override
  public List<String> names() {
    return names;
  }

  @Override
  public Dialect dialect() {
    return Dialect.JSON;
  }

  @Override
  public RawRows open() throws IOException {
    JsonSplitter pieces = new JsonSplitter(text, layout);
    return new RawRows() {
      @Override
      public @Nullable RawRow next() throws IOException {
        JsonSplitter.Piece piece = pieces.next();
        return piece == null ? null : row(piece);
      }

      @Override
      public void close() throws IOException {
        pieces.close();
      }
    };
  }

  private RawRow row(JsonSplitter.Piece piece) throws Refusal {
    List<@Nullable Cell> cells = new ArrayList<>();
    RawRow row = new RawRow(piece.line(), cells, new String(piece.bytes(), UTF_8), null);
    JsonMembers object = piece.members();
    if (object == null) {
      return row.withProblem(
          Objects.requireNonNullElse(piece.problem(), "The record is null, not a row."));
    }
    if (object.all().size() > Limits.COLUMNS) {
      return row.withProblem("The row has more than " + Limits.COLUMNS + " columns.");
    }
    for (JsonMembers.Member member : object.all()) {
      if (Names.trim(member.name()).isEmpty()) {
        return row.withProblem("The row has a member with no name.");
      }
    }
    for (JsonMembers.Member member : object.all()) {
      int position = position(member.name(), object);
      while (cells.size() <= position) {
        cells.add(null);
      }
      if (cells.set(position, object.cell(member)) != null) {
        return row.withProblem("The row has column " + names.get(position) + " twice.");
      }
    }
    return row;
  }

  /**
   * A name that differs only in case from an earlier row's is that column, unless this row has
   * both.
   */
  private int position(String spelled, JsonMembers object) throws Refusal {
    Integer known = positions.get(spelled);
    if (known != null) {
      return known;
    }
    if (positions.size() >= Limits.COLUMNS) {
      throw new Refusal(
          "its rows have more than " + Limits.COLUMNS + " different members between them.");
    }
    String name = Names.clean(spelled);
    int position = names.indexOf(name);
    for (int i = 0; position < 0 && i < names.size(); i++) {
      if (names.get(i).equalsIgnoreCase(name) && !object.has(names.get(i))) {
        position = i;
      }
    }
    if (position < 0) {
      position = names.size();
      names.add(name);
    }
    positions.put(spelled, position);
    return position;
  }
}
