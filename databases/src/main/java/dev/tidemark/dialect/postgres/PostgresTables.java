package dev.tidemark.dialect.postgres;

import dev.tidemark.database.Advice;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.QualifiedName;
import dev.tidemark.database.TableShape;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the tables from PostgreSQL's catalog. */
final class PostgresTables {
  static final String NAMES =
      """
      SELECT n.nspname, c.relname, c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relpersistence <> 't'
        AND n.nspname NOT IN ('pg_catalog', 'information_schema')
      """;

  private static final String TABLES =
      """
      SELECT n.nspname, c.relname, c.oid, c.relfilenode, c.relkind = 'p' AS partitioned,
        has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AS readable,
        row_security_active(c.oid) AS filtered,
        c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) AS inherited,
        EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND NOT indimmediate) AS deferred,
        EXISTS (SELECT FROM pg_class m WHERE m.oid = ANY (tree.members) AND m.relreplident IN ('n', 'i')) AS unkeyed,
        c.oid IN (SELECT format('%I.%I', schemaname, tablename)::regclass FROM pg_publication_tables
          WHERE pubname = p.pubname AND schemaname = n.nspname AND tablename = c.relname) AS published,
        coalesce(p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate AND (p.pubviaroot OR c.relkind = 'r'), true)
          AND to_jsonb(r) ->> 'prqual' IS NULL AND to_jsonb(r) ->> 'prattrs' IS NULL AS whole,
        to_jsonb(p) ->> 'pubgencols' = 'n' AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 's') AS withheld,
        EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v') AS has_virtual,
        concat_ws(' ', 'settings', p.xmin, (SELECT xmin FROM pg_type WHERE oid = c.reltype)) AS settings,
        concat_ws(' ', c.oid, p.oid, r.oid) AS identity
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      CROSS JOIN LATERAL (SELECT c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)) AS members) tree
      LEFT JOIN pg_publication p ON p.pubname = ?
      LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = c.oid
      WHERE c.oid = ANY (?::oid[]) ORDER BY 1, 2
      """;

  private static final String COLUMNS =
      """
      SELECT a.attrelid, a.attname, concat_ws(' ', a.attnum, a.atttypid, a.atttypmod, a.attgenerated = '') AS definition,
        a.xmin::text AS revision, a.attgenerated <> '' AS generated,
        a.atthasmissing OR a.atthasdef OR a.attnotnull OR EXISTS (SELECT FROM pg_partition_tree(a.attrelid) tree
          JOIN pg_attribute p ON p.attrelid = tree.relid AND p.attname = a.attname AND p.atthasmissing) AS fills,
        CASE WHEN t.typsend::text IN ('date_send', 'timestamp_send', 'timestamptz_send') THEN '?::text'
          WHEN t.typsend::text = 'cash_send' THEN '?::numeric' ELSE '' END AS conversion,
        EXISTS (SELECT FROM pg_index WHERE indrelid = a.attrelid AND indisprimary AND a.attnum = ANY (indkey)) AS in_key,
        t.typsend = 'byteasend'::regproc AS bytes, t.typstorage <> 'p' AS large, t.typname
      FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
      WHERE a.attrelid = ANY (?::oid[]) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
      """;

  /**
   * Partitions come and go with their rows, an enum's label can be renamed, even a new one, and a
   * column can be dropped and added again.
   */
  private static final String OTHER_PARTS =
      """
      SELECT root, concat_ws(' ', 'partition', c.oid, c.relfilenode, i.xmin), pg_relation_size(c.oid) > 0 OR c.relfilenode <> c.oid
      FROM unnest(?::oid[]) root, pg_partition_tree(root) tree JOIN pg_class c ON c.oid = tree.relid
      JOIN pg_inherits i ON i.inhrelid = c.oid WHERE tree.isleaf
      UNION SELECT attrelid, concat_ws(' ', 'dropped', attnum), true FROM pg_attribute WHERE attrelid = ANY (?::oid[]) AND attisdropped
      UNION SELECT a.attrelid, concat_ws(' ', 'label', e.oid, e.enumlabel), true
      FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid JOIN pg_enum e ON e.enumtypid IN (t.oid, t.typelem, t.typbasetype)
      WHERE a.attrelid = ANY (?::oid[])
      """;

  /** A table and its partitions. The log knows a partition that is published alone by its name. */
  private static final String RELATIONS =
      """
      SELECT root, n.nspname, c.relname, c.relkind <> 'p' AS leaf, r.oid IS NOT NULL AS listed, c.relreplident = 'f' AS is_full,
        c.relreplident = 'f' OR i.indrelid IS NOT NULL AS identified, c.relpersistence = 'u' AS unlogged,
        EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated <> '' AND attnum = ANY (i.indkey)) AS generated_key,
        concat_ws(' ', 'published', r.oid, n.nspname, (SELECT xmin FROM pg_type WHERE oid = c.reltype)) AS part,
        CASE WHEN c.oid <> root AND r.oid IS NOT NULL THEN pg_relation_size(c.oid) > 0 OR c.relfilenode <> c.oid END AS fills
      FROM unnest(?::oid[]) root CROSS JOIN LATERAL (SELECT root AS oid UNION SELECT relid::oid FROM pg_partition_tree(root)) member
      JOIN pg_class c ON c.oid = member.oid JOIN pg_namespace n ON n.oid = c.relnamespace
      LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indimmediate AND i.indisvalid
        AND ((c.relreplident = 'd' AND i.indisprimary) OR (c.relreplident = 'i' AND i.indisreplident))
      LEFT JOIN pg_publication_rel r ON r.prrelid = c.oid AND r.prpubid = (SELECT oid FROM pg_publication WHERE pubname = ?)
      ORDER BY c.oid <> root, 2, 3
      """;

  /** For an unchanged large value of any other type, Debezium sends null and no placeholder. */
  private static final Pattern HAS_PLACEHOLDER =
      Pattern.compile(
          "_?(text|varchar|bpchar|jsonb?|bytea)|hstore|numeric|inet|cidr|_(int4|int8|date|uuid)");

  private static final Pattern KEEPS_TYPE =
      Pattern.compile(
          "_?(text|varchar|bpchar|citext|name|bytea|bool|int[248]|oid|float[48]|numeric|money|date|timestamp(tz)?|bit|varbit|interval|point|geometry|geography)");

  private final PostgresDatabase database;

  private record Column(
      long table,
      String name,
      String definition,
      String revision,
      boolean fills,
      boolean generated,
      boolean inKey,
      boolean bytes,
      boolean large,
      String type,
      String conversion) {}

  private record Part(long table, String description, boolean fills) {}

  private record Member(long table, Publishing.Relation relation, @Nullable Part part) {}

  PostgresTables(PostgresDatabase database) {
    this.database = database;
  }

  List<DatabaseTable> read(Predicate<QualifiedName> wanted, String slot) {
    String oids =
        database
            .query(
                NAMES,
                row ->
                    Map.entry(
                        new QualifiedName(row.getString(1), row.getString(2)), row.getString(3)))
            .stream()
            .filter(table -> wanted.test(table.getKey()))
            .map(Map.Entry::getValue)
            .collect(Collectors.joining(",", "{", "}"));
    Map<Long, List<Column>> columns =
        database
            .query(
                COLUMNS,
                row ->
                    new Column(
                        row.getLong("attrelid"),
                        row.getString("attname"),
                        row.getString("definition"),
                        row.getString("revision"),
                        row.getBoolean("fills"),
                        row.getBoolean("generated"),
                        row.getBoolean("in_key"),
                        row.getBoolean("bytes"),
                        row.getBoolean("large"),
                        row.getString("typname"),
                        row.getString("conversion")),
                oids)
            .stream()
            .collect(Collectors.groupingBy(Column::table));
    Map<Long, List<Part>> parts =
        database
            .query(
                OTHER_PARTS,
                row -> new Part(row.getLong(1), row.getString(2), row.getBoolean(3)),
                oids,
                oids,
                oids)
            .stream()
            .collect(Collectors.groupingBy(Part::table));
    Map<Long, List<Member>> members =
        database.query(RELATIONS, PostgresTables::member, oids, slot).stream()
            .collect(Collectors.groupingBy(Member::table));
    String user = database.user();
    return database.query(
        TABLES,
        row ->
            table(
                row,
                columns.getOrDefault(row.getLong("oid"), List.of()),
                parts.getOrDefault(row.getLong("oid"), List.of()),
                members.getOrDefault(row.getLong("oid"), List.of()),
                slot,
                user),
        slot,
        oids);
  }

  private static Member member(ResultSet row) throws SQLException {
    long table = row.getLong("root");
    return new Member(
        table,
        new Publishing.Relation(
            new QualifiedName(row.getString("nspname"), row.getString("relname")),
            row.getBoolean("leaf"),
            row.getBoolean("listed"),
            row.getBoolean("is_full"),
            row.getBoolean("identified"),
            row.getBoolean("generated_key"),
            row.getBoolean("unlogged")),
        row.getObject("fills") == null
            ? null
            : new Part(table, row.getString("part"), row.getBoolean("fills")));
  }

  private DatabaseTable table(
      ResultSet row,
      List<Column> columns,
      List<Part> others,
      List<Member> members,
      String slot,
      String user)
      throws SQLException {
    QualifiedName name = new QualifiedName(row.getString("nspname"), row.getString("relname"));
    List<String> key = names(columns, Column::inKey);
    Map<String, Boolean> parts = new HashMap<>(Map.of(row.getString("identity") + key, true));
    columns.forEach(column -> parts.put(column.definition() + " " + column.name(), column.fills()));
    columns.forEach(column -> parts.put(TableShape.columnNamed(column.name()), false));
    others.forEach(part -> parts.put(part.description(), part.fills()));
    members.stream()
        .flatMap(member -> Stream.ofNullable(member.part()))
        .forEach(part -> parts.put(part.description(), part.fills()));
    // Under another name, or with other settings of the publication, changes were passed over.
    parts.put(row.getString("settings"), false);
    List<Publishing.Relation> relations = members.stream().map(Member::relation).toList();
    boolean published = row.getBoolean("published");
    // Nothing can be taken out of a publication that has all tables, or all of a schema.
    boolean byPartition =
        row.getBoolean("partitioned")
            && (key.isEmpty() || row.getBoolean("deferred"))
            && (!published || relations.stream().limit(1).anyMatch(Publishing.Relation::listed));
    List<String> unguarded =
        names(
            columns,
            column ->
                column.large()
                    && !column.generated()
                    && !HAS_PLACEHOLDER.matcher(column.type()).matches());
    String needsWholeRows =
        key.isEmpty()
            ? "it has no primary key"
            : row.getBoolean("deferred") || row.getBoolean("unkeyed")
                ? "its primary key is not what the log names a row by"
                : unguarded.isEmpty()
                    ? null
                    : "an update would lose a large value of " + String.join(", ", unguarded);
    return new DatabaseTable(
        name,
        names(columns, column -> true),
        key,
        names(columns, Column::generated),
        new TableShape(
            parts,
            row.getString("relfilenode"),
            columns.stream().map(Column::revision).toList().toString()),
        advice(row, name, columns, relations, slot, user),
        new Publishing(
            needsWholeRows,
            relations,
            published,
            byPartition,
            row.getBoolean("withheld"),
            row.getBoolean("has_virtual")));
  }

  private List<Advice> advice(
      ResultSet row,
      QualifiedName name,
      List<Column> columns,
      List<Publishing.Relation> relations,
      String slot,
      String user)
      throws SQLException {
    String table = name.inSql(database.login());
    List<Advice> advice = new ArrayList<>();
    if (!row.getBoolean("readable")) {
      advice.add(
          Advice.problem(
              "The user may not read " + name + ".",
              "GRANT USAGE ON SCHEMA " + database.login().quote(name.schema()) + " TO " + user,
              "GRANT SELECT ON " + table + " TO " + user));
    }
    if (row.getBoolean("filtered")) {
      advice.add(
          Advice.problem(
              "Row security would hide rows of " + name + " from a snapshot.",
              "ALTER ROLE " + user + " BYPASSRLS"));
    }
    for (Publishing.Relation relation : relations) {
      if (relation.leaf() && relation.unlogged()) {
        advice.add(
            Advice.problem(
                relation.name()
                    + " is unlogged, so its changes are not in the log. To change that locks it"
                    + " while it is rewritten.",
                database.impatiently(
                    "ALTER TABLE " + relation.name().inSql(database.login()) + " SET LOGGED")));
      }
    }
    if (row.getBoolean("inherited")) {
      advice.add(
          Advice.problem(
              "Other tables inherit from "
                  + name
                  + ", and the log does not name it for their rows. Mirror those, and leave this"
                  + " one out with --exclude-topic."));
    }
    if (!row.getBoolean("whole")) {
      advice.add(
          Advice.problem(
              "The publication "
                  + slot
                  + " leaves out changes of "
                  + name
                  + ". Drop it, and the job makes its own.",
              "DROP PUBLICATION " + database.login().quote(slot)));
    }
    List<String> generated = names(columns, Column::generated);
    if (!generated.isEmpty()) {
      advice.add(
          Advice.note(
              "Generated columns are not read from the log, so "
                  + name
                  + " is mirrored without "
                  + String.join(", ", generated)
                  + "."));
    }
    List<String> text =
        columns.stream()
            .filter(
                column ->
                    (!column.bytes()
                            && !column.generated()
                            && !KEEPS_TYPE.matcher(column.type()).matches())
                        || (column.type().equals("numeric")
                            && column.definition().contains(" -1 ")))
            .map(column -> column.name() + " (" + column.type() + ")")
            .toList();
    advice.addAll(Advice.becomeText(name, text));
    return advice;
  }

  private static List<String> names(List<Column> columns, Predicate<Column> chosen) {
    return columns.stream().filter(chosen).map(Column::name).toList();
  }
}
