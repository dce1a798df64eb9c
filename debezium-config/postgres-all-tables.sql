-- Publishes every table of a database, now and later, as whole_shop. Run it once, as a superuser.
--
-- PostgreSQL refuses updates and deletes in a published table that has no primary key, until that
-- table has REPLICA IDENTITY FULL. So such tables get it first, and an event trigger gives it to
-- each later one, new partitions too. To remove all this:
--   DROP PUBLICATION whole_shop; DROP FUNCTION tidemark_identify_rows CASCADE;

CREATE OR REPLACE FUNCTION tidemark_identify_rows() RETURNS event_trigger
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
  keyless regclass;
BEGIN
  -- The statement that fires this has locked these tables already.
  FOR keyless IN
    SELECT DISTINCT c.oid FROM pg_event_trigger_ddl_commands() command JOIN pg_class c
      ON c.oid = command.objid OR c.oid IN (SELECT relid FROM pg_partition_tree(command.objid))
    WHERE command.classid = 'pg_class'::regclass
      AND c.relkind = 'r' AND c.relpersistence = 'p' AND c.relreplident = 'd' AND pg_has_role(c.relowner, 'USAGE')
      AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND indimmediate)
  LOOP
    EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', keyless);
  END LOOP;
END
$$;

DROP EVENT TRIGGER IF EXISTS tidemark_identify_rows;
CREATE EVENT TRIGGER tidemark_identify_rows ON ddl_command_end
  WHEN TAG IN ('CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO', 'ALTER TABLE')
  EXECUTE FUNCTION tidemark_identify_rows();

DO $$
DECLARE
  deadline timestamptz := clock_timestamp() + '1 minute';
  each_table record;
BEGIN
  FOR each_table IN
    SELECT c.oid::regclass AS name, c.relreplident = 'f' AS is_full,
      EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v') AS has_virtual
    FROM pg_class c
    WHERE c.relkind = 'r' AND c.relpersistence = 'p'
      AND c.relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
      AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indimmediate
        AND ((c.relreplident = 'd' AND indisprimary) OR (c.relreplident = 'i' AND indisreplident)))
  LOOP
    IF each_table.has_virtual THEN
      RAISE '% would refuse updates. Name its rows by a primary key, or make its virtual generated columns stored ones.',
        each_table.name;
    END IF;
    WHILE NOT each_table.is_full LOOP
      BEGIN
        PERFORM set_config('lock_timeout', '500ms', true);
        EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', each_table.name);
        EXIT;
      EXCEPTION WHEN lock_not_available THEN
        IF clock_timestamp() > deadline THEN
          RAISE;
        END IF;
        PERFORM pg_sleep(2);
      END;
    END LOOP;
    COMMIT;
  END LOOP;
  EXECUTE 'CREATE PUBLICATION whole_shop FOR ALL TABLES' || CASE
    WHEN current_setting('server_version_num')::int >= 180000 THEN ' WITH (publish_generated_columns = stored)' ELSE '' END;
END
$$;
