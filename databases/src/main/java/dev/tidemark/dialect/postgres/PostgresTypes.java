package dev.tidemark.dialect.postgres;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Finds types in the catalog by their OID. What an OID stands for never changes. */
final class PostgresTypes {
  private static final String TYPE =
      """
      SELECT CASE WHEN typtype = 'b' AND (typnamespace = 'pg_catalog'::regnamespace
          OR typname IN ('citext', 'hstore', 'geometry', 'geography', 'vector', 'halfvec', 'sparsevec')) THEN typname ELSE '' END,
        typbasetype, typtypmod, CASE WHEN typoutput = 'pg_catalog.array_out'::regproc THEN typelem ELSE 0::oid END, typdelim
      FROM pg_type WHERE oid = ?::oid
      """;

  private record Entry(String name, long base, int modifier, long element, char delimiter) {}

  private final PostgresDatabase database;
  private final Map<Long, PostgresType> known = new HashMap<>();

  PostgresTypes(PostgresDatabase database) {
    this.database = database;
  }

  /** Empty if the type has been dropped. */
  Optional<PostgresType> find(long oid, int modifier) {
    if (!known.containsKey(oid)) {
      database
          .query(
              TYPE,
              row ->
                  new Entry(
                      row.getString(1),
                      row.getLong(2),
                      row.getInt(3),
                      row.getLong(4),
                      row.getString(5).charAt(0)),
              Long.toString(oid))
          .stream()
          .findFirst()
          .flatMap(this::resolve)
          .ifPresent(type -> known.put(oid, type));
    }
    return Optional.ofNullable(known.get(oid)).map(type -> type.modified(modifier));
  }

  private Optional<PostgresType> resolve(Entry entry) {
    if (entry.base() != 0) {
      return find(entry.base(), entry.modifier());
    }
    return entry.element() == 0
        ? Optional.of(new PostgresType(entry.name(), -1, null, entry.delimiter()))
        : find(entry.element(), -1)
            .map(element -> new PostgresType("", -1, element, entry.delimiter()));
  }
}
