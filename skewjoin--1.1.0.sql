\echo Use "CREATE EXTENSION skewjoin" to load this file. \quit

-- The settings make each value's text read back the same in any session.
CREATE FUNCTION skewjoin_hot_keys(rel regclass, VARIADIC columns text[])
RETURNS TABLE (key_values text[], estimated_rows bigint, share double precision)
LANGUAGE c STABLE STRICT ROWS 20
SET datestyle = iso SET intervalstyle = postgres SET extra_float_digits = 1
AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION skewjoin_hot_keys IS 'the most frequent values of the columns, from a sample';

CREATE FUNCTION skewjoin_hint(rel regclass, VARIADIC columns text[])
RETURNS text
LANGUAGE c STABLE STRICT
SET datestyle = iso SET intervalstyle = postgres SET extra_float_digits = 1
AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION skewjoin_hint IS 'a skewjoin hint with the most frequent values of the columns';

-- PL/pgSQL by a path that is always found.  From PostgreSQL 18 its usual one depends on dynamic_library_path.
CREATE FUNCTION skewjoin_plpgsql() RETURNS language_handler LANGUAGE c AS '$libdir/./plpgsql', 'plpgsql_call_handler';
CREATE LANGUAGE skewjoin_plpgsql HANDLER skewjoin_plpgsql;

-- Loads the library, or says why not.  It runs for every login, so it must never fail.
CREATE FUNCTION skewjoin_load() RETURNS event_trigger
LANGUAGE skewjoin_plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET exit_on_error = off
AS $$
BEGIN
    -- The file in which the server finds our functions: from 18, that is by dynamic_library_path.
    IF current_setting('server_version_num')::int >= 180000 THEN
        LOAD 'skewjoin';
    ELSE
        LOAD 'MODULE_PATHNAME';
    END IF;
EXCEPTION WHEN OTHERS THEN
    RAISE WARNING 'skewjoin could not be loaded, so hints are ignored'
        USING DETAIL = SQLERRM, HINT = 'Install the library on this server, or drop the extension.';
END
$$;

-- A connection must have the library loaded to notice that the extension is dropped.
CREATE EVENT TRIGGER skewjoin_load ON ddl_command_start
WHEN TAG IN ('DROP EXTENSION', 'DROP SCHEMA', 'DROP OWNED')
EXECUTE FUNCTION skewjoin_load();

ALTER EVENT TRIGGER skewjoin_load ENABLE ALWAYS;

CREATE FUNCTION skewjoin_stats(
    OUT userid oid, OUT dbid oid, OUT queryid bigint, OUT calls bigint, OUT total_exec_time double precision,
    OUT switches bigint, OUT temp_bytes bigint, OUT hints_unused bigint, OUT last_problem text)
RETURNS SETOF record LANGUAGE c PARALLEL SAFE AS 'MODULE_PATHNAME';

CREATE VIEW skewjoin_stats AS SELECT * FROM skewjoin_stats();
GRANT SELECT ON skewjoin_stats TO PUBLIC;
COMMENT ON VIEW skewjoin_stats IS 'the statements that had a hint or a node of skewjoin';

CREATE FUNCTION skewjoin_stats_reset() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
REVOKE ALL ON FUNCTION skewjoin_stats_reset() FROM PUBLIC;
COMMENT ON FUNCTION skewjoin_stats_reset() IS 'empties skewjoin_stats, for all databases';

-- From PostgreSQL 17 this adds the login trigger skewjoin_connect; before, it sets session_preload_libraries.
CREATE FUNCTION skewjoin_arrange_loading() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
SELECT skewjoin_arrange_loading();
DROP FUNCTION skewjoin_arrange_loading();
