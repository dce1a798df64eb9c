-- Gives REPLICA IDENTITY FULL to each published table that has a column for which Debezium would
-- send null in place of an unchanged large value. Run it as the tables' owner whenever you publish
-- a table or add a column. It can be run again.
--
-- It leaves out, with a warning, a table whose updates PostgreSQL would then refuse. It gives way to
-- the application when a table is in use, and tries again for a minute.

DO $$
DECLARE
  deadline timestamptz := clock_timestamp() + '1 minute';
  began timestamptz;
  unguarded record;
BEGIN
  PERFORM set_config('lock_timeout', '300ms', true);
  LOOP
    began := NULL;
    BEGIN
      FOR unguarded IN
        SELECT c.oid::regclass AS name,
          EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v') AS has_virtual,
          to_jsonb(own) ->> 'pubgencols' = 'n' AND stored.present AS needs_generated,
          (SELECT min(other.pubname::text) FROM pg_publication other
            WHERE (other.pubupdate OR other.pubdelete) AND (
              EXISTS (SELECT FROM pg_publication_rel r WHERE r.prpubid = other.oid
                AND r.prrelid = ANY (tree.members) AND to_jsonb(r) ->> 'prattrs' IS NOT NULL)
              OR (other.oid <> own.oid AND stored.present AND to_jsonb(other) ->> 'pubgencols' = 'n'
                AND EXISTS (SELECT FROM pg_get_publication_tables(other.pubname::text) t
                  WHERE t.relid = ANY (tree.members))))) AS narrower
        FROM pg_publication own
        CROSS JOIN LATERAL pg_get_publication_tables(own.pubname::text) published
        CROSS JOIN LATERAL (SELECT published.relid
          || ARRAY(SELECT relid::oid FROM pg_partition_tree(published.relid)) AS members) tree
        JOIN pg_class c ON c.oid = ANY (tree.members)
        CROSS JOIN LATERAL (SELECT EXISTS (
          SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 's') AS present) stored
        WHERE own.pubname = 'tidemark' AND c.relreplident <> 'f' AND EXISTS (
          SELECT FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
          WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped AND t.typstorage <> 'p'
            -- Only PostgreSQL 18 and later can log a generated column, and only a stored one.
            AND (a.attgenerated = '' OR (a.attgenerated = 's' AND to_jsonb(own) ? 'pubgencols'))
            -- These have a placeholder, or are too short to be stored apart from their row.
            AND t.typname NOT IN (
              'text', 'varchar', 'bpchar', 'json', 'jsonb', 'bytea', 'hstore', 'numeric', 'inet', 'cidr',
              '_text', '_varchar', '_bpchar', '_json', '_jsonb', '_bytea', '_int4', '_int8', '_date', '_uuid'))
      LOOP
        IF unguarded.has_virtual THEN
          RAISE WARNING '% can lose large values. Make its virtual generated columns stored ones, and run this again.',
            unguarded.name;
        ELSIF unguarded.narrower IS NOT NULL THEN
          RAISE WARNING '% can lose large values. Give the publication % all of its columns, and run this again.',
            unguarded.name, unguarded.narrower;
        ELSE
          IF unguarded.needs_generated THEN
            EXECUTE 'ALTER PUBLICATION tidemark SET (publish_generated_columns = stored)';
          END IF;
          -- The tables that are done stay locked while this waits for the next one.
          began := coalesce(began, clock_timestamp());
          IF clock_timestamp() > began + '500 ms' THEN
            RAISE WARNING 'More tables need it. Run this again.';
            RETURN;
          END IF;
          EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY FULL', unguarded.name);
          RAISE NOTICE 'Giving % REPLICA IDENTITY FULL', unguarded.name;
        END IF;
      END LOOP;
      RETURN;
    EXCEPTION WHEN lock_not_available THEN
      IF clock_timestamp() > deadline THEN
        RAISE;
      END IF;
      PERFORM pg_sleep(2);
    END;
  END LOOP;
END
$$;
