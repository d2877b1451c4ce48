-- Reading and binding hints takes no more than the statement calls for.  Done
-- naively, each of these would run for many minutes, or for ever.
\pset format unaligned
\pset tuples_only on
SET skewjoin.mode = hint;
SET statement_timeout = '60s';
CREATE TEMP TABLE t (k int);

CREATE FUNCTION chain(link text, hint text) RETURNS text LANGUAGE sql AS $$
  SELECT 'WITH s0 AS (TABLE t)' || string_agg(format(', s%s AS ' || link, i, i - 1), '')
         || format(' SELECT /*+ %s */ count(*) FROM s48 JOIN t USING (k)', hint)
  FROM generate_series(1, 48) i
$$;

-- There are 2^48 ways down to s0, and to its column.
SELECT shape(chain('NOT MATERIALIZED (SELECT k FROM s%2$s x WHERE random() < 0.5 UNION SELECT k FROM s%2$s x)', 'skewjoin(s48)')) <> 'stock';
SELECT shape(chain('MATERIALIZED (SELECT x.k + y.k AS k FROM s%2$s x JOIN s%2$s y USING (k))', 'skewjoin(s48(k))')) <> 'stock';
SELECT shape(chain('(SELECT DISTINCT CASE WHEN k < 0 THEN 0 ELSE k END AS k FROM s%2$s)', 'skewjoin(s48(k))')) <> 'stock';

-- Functions are inlined only as far as the planner would go.
CREATE FUNCTION down(n int) RETURNS SETOF int STABLE LANGUAGE sql
AS 'SELECT n UNION ALL SELECT x FROM down(n - 1) x WHERE n > 1';
CREATE FUNCTION itself(n int) RETURNS SETOF int STABLE LANGUAGE sql AS 'SELECT n';
CREATE FUNCTION share(d int) RETURNS SETOF int STABLE LANGUAGE sql
AS 'SELECT CASE WHEN d <> 0 THEN (SELECT x FROM itself(100 / d) x) ELSE 0 END';
SET check_function_bodies = off;
CREATE FUNCTION broken() RETURNS SETOF int STABLE LANGUAGE sql AS 'SELECT k FROM no_such_table';
SELECT verify($$SELECT /*+ skewjoin(o) */ count(*) FROM orders o JOIN down(20) d ON o.customer = d$$, 'rows');
SELECT /*+ skewjoin(o) */ count(*) FROM share(0) s, orders o JOIN regions r ON o.region = r.id;
SET skewjoin.hints = 'skewjoin(orders)';
SELECT * FROM share(0);
SELECT * FROM (SELECT * FROM broken() OFFSET 0) q WHERE false;
SELECT (SELECT x FROM itself(CASE WHEN v.safe THEN 1 ELSE 1 / 0 END) x) FROM (SELECT true AS safe) v;
PREPARE guarded (int) AS SELECT * FROM itself(CASE WHEN $1 = 0 THEN 0 ELSE 1 / 0 END);
EXECUTE guarded (0);
RESET skewjoin.hints;

-- Many statements at the end of a long text, after one with a hint.
CREATE TEMP TABLE diverted (k int);
CREATE RULE divert AS ON INSERT TO diverted DO INSTEAD INSERT INTO t VALUES (new.k);
SET skewjoin.strict = on;
DO $$BEGIN
  EXECUTE 'SELECT /*+ skewjoin(o) */ 1 FROM orders o JOIN regions r USING (id); SELECT 1 /*' || repeat('long', 10000000) || '*/;'
    || repeat(E'/* a */ INSERT INTO t VALUES (1); -- b;\nINSERT INTO diverted VALUES (2); EXPLAIN SELECT 3; ', 20000)
    || E'-- /*+ skewjoin(commented_out) */;\n /*+ skewjoin(last) */ SELECT 4';
EXCEPTION WHEN undefined_object THEN
  RAISE NOTICE '%', SQLERRM;
END $$;
RESET skewjoin.strict;

-- A warning that is far into a text comes with its own statement only.
SELECT format('SELECT 1 /* %s */; SELECT /*+ skewjoin(nobody) */ 2', repeat('long', 3000)) AS text \gset
CREATE FUNCTION run(text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE $1; END';
SELECT run(:'text');

-- A thousand hints on eight tables take memory for themselves, and not for each way to join.
CREATE FUNCTION memory_with(hints text) RETURNS bigint LANGUAGE plpgsql SET client_min_messages = error AS $$
DECLARE
  bytes bigint;
BEGIN
  EXECUTE format('SELECT /*+ %s */ (SELECT sum(total_bytes) FROM pg_backend_memory_contexts) + count(*) FROM t t0 %s', hints,
                 (SELECT string_agg(format('JOIN t t%s ON t%1$s.k = t0.k', i), ' ') FROM generate_series(1, 7) i)) INTO bytes;
  RETURN bytes;
END $$;
SELECT memory_with(string_agg(format('skewjoin(t%s(k)(%s))', i % 8, i), ' ')) < 2 * memory_with('') FROM generate_series(1, 1000) i;
