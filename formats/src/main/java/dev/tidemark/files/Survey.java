package dev.tidemark.files;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** The first pass over plain rows: counts them, and profiles each column. */
final class Survey {
  private final RowSource source;
  private final FileOptions options;
  private final List<Profile> profiles = new ArrayList<>();
  private final List<Integer> keyPositions = new ArrayList<>();
  private int opPosition = -1;
  private long knownOps;
  private long strangeOps;
  private long rows;
  private long firstLine;

  private Survey(RowSource source, FileOptions options) {
    this.source = source;
    this.options = options;
  }

  static Survey of(RowSource source, FileOptions options) throws IOException {
    Survey survey = new Survey(source, options);
    try (RawRows rows = source.open()) {
      survey.followColumns();
      for (RawRow row = rows.next(); row != null; row = rows.next()) {
        survey.followColumns();
        survey.add(row);
      }
    }
    return survey;
  }

  private void followColumns() {
    List<String> names = source.names();
    if (profiles.size() == names.size()) {
      return;
    }
    while (profiles.size() < names.size()) {
      if (opPosition < 0 && names.get(profiles.size()).equalsIgnoreCase("op")) {
        opPosition = profiles.size();
      }
      profiles.add(new Profile());
    }
    keyPositions.clear();
    for (String column : options.keyInFile()) {
      keyPositions.add(
          names.indexOf(Objects.requireNonNullElse(Names.find(column, names), column)));
    }
  }

  /** Rows that will be rejected anyway have no say in the types. */
  private void add(RawRow row) {
    if (rows++ == 0) {
      firstLine = row.line();
    }
    if (row.problem() != null) {
      return;
    }
    for (int position : keyPositions) {
      if (row.trimmed(position).isEmpty()) {
        return;
      }
    }
    for (int i = 0; i < profiles.size(); i++) {
      Cell cell = row.cell(i);
      if (cell != null) {
        profiles.get(i).add(cell, row.line());
      }
    }
    Op op = Op.parse(row.trimmed(opPosition));
    strangeOps += op == null ? 1 : 0;
    knownOps += op != null && op != Op.UNSAID ? 1 : 0;
  }

  long rows() {
    return rows;
  }

  /** The line of the first row. */
  long firstLine() {
    return firstLine;
  }

  Profile profile(int position) {
    return profiles.get(position);
  }

  /** The position of the column that says what each row does, or -1. */
  int opPosition(List<String> stored) throws Refusal {
    for (int i = 0; i < stored.size(); i++) {
      if (stored.get(i).equalsIgnoreCase("_op")) {
        return i;
      }
    }
    if (opPosition < 0 || (knownOps == 0 && strangeOps > 0) || keyPositions.contains(opPosition)) {
      return -1;
    }
    String name = stored.get(opPosition);
    if (options.declaredTypes().containsKey(name)
        || (knownOps == 0 && options.tableTypes().containsKey(name))) {
      return -1;
    }
    if (strangeOps > knownOps || options.tableTypes().containsKey(name)) {
      throw new Refusal(
          "column "
              + name
              + " may hold data, or say I, U or D for each row. If it is data, give --column-type "
              + name
              + "=string; if not, rename it to _op.");
    }
    return opPosition;
  }
}
