package dev.tidemark.decode;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.common.Doubt;
import dev.tidemark.common.Question;
import dev.tidemark.common.Question.Course;
import dev.tidemark.decode.ColumnHistory.Columns;
import dev.tidemark.decode.ColumnHistory.Default;
import dev.tidemark.decode.ColumnHistory.Span;
import dev.tidemark.table.OlderValue;
import dev.tidemark.table.TableRules;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Looks through one source table's columns over time for a migration that changed rows without an
 * event: a rename, a default, a column that came back, or the loss of the key.
 */
final class ColumnChanges {
  private static final Comparator<Version> IN_TIME =
      (a, b) -> Ordering.cameBefore(a, b) ? -1 : Ordering.cameBefore(b, a) ? 1 : 0;

  private final List<Span> history;
  private final Schema schema;
  private final TableRules rules;
  private final Predicate<String> told;
  private final Predicate<Version> readAnew;

  /** A change, and the columns that it had. */
  private record Sighting(Version version, Columns columns) {}

  /**
   * @param told whether a reject has told of this matter
   * @param readAnew whether a whole snapshot has followed this change
   */
  ColumnChanges(
      List<Span> history,
      Schema schema,
      TableRules rules,
      Predicate<String> told,
      Predicate<Version> readAnew) {
    this.history =
        history.stream()
            .map(span -> new Span(span.columns().renamedBy(rules), span.first(), span.last()))
            .toList();
    this.schema = schema;
    this.rules = rules;
    this.told = told;
    this.readAnew = readAnew;
  }

  @Nullable Question question() {
    Question found = renames();
    found = found != null ? found : additions();
    found = found != null ? found : reordering();
    return found != null ? found : droppedKey();
  }

  private @Nullable Question renames() {
    Map<String, String> renames = new LinkedHashMap<>();
    for (int i = 1; i < history.size() && renames.isEmpty(); i++) {
      Span old = history.get(i - 1);
      Span next = history.get(i);
      // Without schemas, rows that leave their nulls out have changing columns too.
      if (old.columns().isTyped() || Ordering.cameBefore(old.last(), next.first())) {
        renames.putAll(replacements(old.columns(), next.columns()));
      }
      renames.entrySet().removeIf(pair -> isSettled(pair.getKey(), pair.getValue()));
    }
    if (renames.isEmpty()) {
      return null;
    }
    List<String> facts = new ArrayList<>();
    List<String> otherwise = new ArrayList<>();
    List<String> options = new ArrayList<>();
    renames.forEach(
        (name, successor) -> {
          facts.add("The column " + successor + " has taken the place of " + name + ".");
          otherwise.addAll(Doubt.REPLACED_COLUMN.accept(name));
          options.addAll(List.of("--rename-column", name + "=" + successor));
        });
    return Question.open(
            String.join(" ", facts)
                + " If it was renamed, the stored values have to move with it. If one column was"
                + " dropped and another added, run alter "
                + String.join(" ", otherwise)
                + " instead.",
            options)
        .taking(rules.accepts(Doubt.RENAMED_COLUMN) ? Course.ALTERS : Course.OPEN);
  }

  private boolean isSettled(String name, String successor) {
    return told.test("renamed " + name + " " + successor)
        || rules.has(TableRules.RENAMED + name)
        || rules.isLeftOut(name)
        || schema.caseInsensitiveFindField(name) == null
        || rules.accepts(Doubt.REPLACED_COLUMN, name);
  }

  /**
   * One name leaves as another takes its place among those that stay. The last place is where any
   * new column goes, so there the type has to be the same too.
   */
  private static Map<String, String> replacements(Columns old, Columns next) {
    Map<String, String> found = new LinkedHashMap<>();
    int lastKept =
        IntStream.range(0, next.names().size())
            .filter(i -> old.has(next.names().get(i)))
            .max()
            .orElse(-1);
    int to = 0;
    for (int from = 0; from < old.names().size(); from++) {
      String name = old.names().get(from);
      if (next.has(name)) {
        to = next.indexOf(name) + 1;
      } else if (to < next.names().size()
          && !old.has(next.names().get(to))
          && (to < lastKept || old.types().get(from).equals(next.types().get(to)))) {
        found.put(name, next.names().get(to++));
      }
    }
    return found;
  }

  /** All that have a value to offer are settled by one rewrite of the table. */
  private @Nullable Question additions() {
    List<Question> all =
        history.stream().allMatch(span -> span.columns().names().equals(firstNames()))
            ? List.of()
            : schema.columns().stream().map(this::addition).filter(Objects::nonNull).toList();
    List<Question> offers =
        all.stream().filter(each -> each.alteration().contains("--fill-older")).toList();
    if (offers.isEmpty()) {
      return all.stream().findFirst().orElse(null);
    }
    Map<String, String> properties = new HashMap<>();
    offers.forEach(each -> properties.putAll(each.properties()));
    return new Question(
        rules.accepts(Doubt.COLUMN_DEFAULT) ? Course.ALTERS : Course.OPEN,
        String.join(" ", offers.stream().map(Question::message).toList()),
        offers.stream().flatMap(each -> each.alteration().stream()).toList(),
        properties);
  }

  private List<String> firstNames() {
    return history.get(0).columns().names();
  }

  private @Nullable Question addition(NestedField column) {
    String name = column.name();
    Version absent =
        history.stream()
            .filter(span -> span.columns().lacks(name))
            .map(Span::last)
            .max(IN_TIME)
            .orElse(null);
    List<Sighting> sightings =
        history.stream()
            .filter(span -> absent != null && span.columns().has(name))
            .flatMap(
                span ->
                    Stream.of(span.first(), span.last())
                        .map(version -> new Sighting(version, span.columns())))
            .toList();
    Sighting present =
        sightings.stream()
            .filter(each -> absent != null && Ordering.cameBefore(absent, each.version()))
            .min(Comparator.comparing(Sighting::version, IN_TIME))
            .orElse(null);
    if (absent == null || present == null || isSettled(name, absent, present.version())) {
      return null;
    }
    boolean again =
        sightings.stream().anyMatch(each -> Ordering.cameBefore(each.version(), absent));
    Default given = present.columns().defaultOf(name);
    boolean harmless =
        again
            ? told.test("again " + name + " " + absent.sourceMicros())
            : given == null || rules.has(TableRules.FILLED + name);
    return harmless ? null : offer(column, again ? absent : null, present.version(), given);
  }

  private boolean isSettled(String name, Version absent, Version present) {
    NestedField column = schema.caseInsensitiveFindField(name);
    String rule = column == null ? null : rules.get(TableRules.OLDER_VALUE + column.fieldId());
    return (rule != null && OlderValue.read(rule).covers(absent, false))
        || rules.accepts(Doubt.UNFILLED_COLUMN, name)
        || (present.origin() == Version.SNAPSHOT && Ordering.isNewer(present, absent))
        || readAnew.test(absent);
  }

  private static Question offer(
      NestedField column, @Nullable Version absent, Version present, @Nullable Default given) {
    String name = column.name();
    boolean known = given == null || given.cell() != null;
    byte[] cell =
        given == null || given.cell() == null
            ? new byte[] {Cells.NULL}
            : Base64.getDecoder().decode(given.cell());
    List<String> unfilled = Doubt.UNFILLED_COLUMN.accept(name);
    String fact =
        absent != null
            ? "The column "
                + name
                + " was dropped and added again, so the older rows no longer have the values that"
                + " the table holds in it."
            : "The column "
                + name
                + (known
                    ? " has arrived with a default"
                    : " has arrived and has a value in new rows")
                + ", and no event says what the older rows got.";
    String advice =
        known
            ? " The remedy gives them "
                + (given == null ? "null" : "the default")
                + ". If they got other values, run alter "
                + String.join(" ", unfilled)
                + " instead, and have Debezium take a new snapshot."
            : " If they all got the same value, run alter --fill-older "
                + name
                + "=VALUE. Otherwise go on without, and have Debezium take a new snapshot.";
    return new Question(
        Course.OPEN,
        fact + advice,
        known
            ? List.of(
                "--fill-older",
                given == null || given.text() == null ? name : name + "=" + given.text())
            : unfilled,
        Map.of(
            OlderValue.OFFERED + column.fieldId(), new OlderValue(absent, present, cell).encode()));
  }

  /** PostgreSQL cannot move a column, so a name that has moved is another column's now. */
  private @Nullable Question reordering() {
    for (int i = 1; i < history.size(); i++) {
      Span old = history.get(i - 1);
      Span next = history.get(i);
      List<String> before = old.columns().names().stream().filter(next.columns()::has).toList();
      List<String> after = next.columns().names().stream().filter(old.columns()::has).toList();
      List<String> moved =
          IntStream.range(0, Math.min(before.size(), after.size()))
              .filter(place -> !before.get(place).equalsIgnoreCase(after.get(place)))
              .mapToObj(before::get)
              .toList();
      if (!moved.isEmpty()
          && old.columns().isTyped()
          && next.first().log() == Version.PLAIN_LOG
          && next.first().hasPosition()
          && !isSettled(moved.get(0), old.last(), next.first())) {
        return Question.open(
            "The columns "
                + String.join(", ", moved)
                + " have changed places. One was dropped and added again, or they have swapped"
                + " names, so the older rows hold wrong values in them. Go on, and have Debezium"
                + " take a new snapshot.",
            Doubt.UNFILLED_COLUMN.accept(moved.get(0)));
      }
    }
    return null;
  }

  private @Nullable Question droppedKey() {
    boolean dropped =
        history.stream()
            .filter(keyless -> keyless.columns().key() == ColumnHistory.Key.ABSENT)
            .anyMatch(
                keyless ->
                    history.stream()
                        .anyMatch(
                            span ->
                                span.columns().key() == ColumnHistory.Key.PRESENT
                                    && Ordering.cameBefore(span.first(), keyless.last())));
    return dropped && !told.test("key") && !rules.accepts(Doubt.DROPPED_KEY)
        ? Question.open(
            "The events no longer have a Kafka key, so the source's primary key was dropped, and"
                + " two rows may now share the table's key. If they may, mirror into a new table"
                + " with --append-only or another --key. If the key is still unique, the table can"
                + " go on, and pauses again when it sees a repeat.",
            Doubt.DROPPED_KEY.accept())
        : null;
  }
}
