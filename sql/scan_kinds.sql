-- Each kind of node that is read in batches gives the rows, the EXPLAIN counts
-- and the statistics that it gives when the server runs it.
\pset format unaligned
\pset tuples_only on
SET skewjoin.mode = hint;

-- Tenant 1 is a whale.  Most pages are all-visible, some of them with redirected
-- line pointers; the last ones have dead tuples and HOT chains.
CREATE TABLE visits WITH (fillfactor = 90, autovacuum_enabled = off) AS
SELECT id, CASE WHEN id % 3 > 0 THEN 1 ELSE id % 60 END AS tenant, nullif(id % 4, 3) AS region, 0 AS version,
       CASE WHEN id % 7 > 0 THEN 'page ' || id END AS url, point(id % 100, id / 100) AS place
FROM generate_series(1, 9000) id;
CREATE INDEX ON visits (tenant);
CREATE INDEX ON visits USING hash (region);
CREATE INDEX ON visits USING brin (id) WITH (pages_per_range = 4);
CREATE INDEX ON visits USING gist (box(place));
UPDATE visits SET version = 1 WHERE id % 23 = 0;
DELETE FROM visits WHERE id % 29 = 0 OR id BETWEEN 3000 AND 3400;
VACUUM ANALYZE visits;
UPDATE visits SET version = 2 WHERE id > 7000 AND id % 19 = 0;
DELETE FROM visits WHERE id > 7000 AND id % 31 = 0;

CREATE FUNCTION visits_read() RETURNS int8[] LANGUAGE sql AS $$
  SELECT ARRAY[sum(pg_stat_get_xact_numscans(oid)), sum(pg_stat_get_xact_tuples_returned(oid)),
               sum(pg_stat_get_xact_tuples_fetched(oid))]
  FROM pg_class WHERE relname LIKE 'visits%'
$$;

-- What EXPLAIN says of the scan of visits, and what that adds to the statistics.
CREATE FUNCTION counts_of(query text, mode text) RETURNS text LANGUAGE plpgsql SET skewjoin.mode = hint AS $$
DECLARE
  before int8[] := visits_read();
  scan jsonb;
BEGIN
  PERFORM set_config('skewjoin.mode', mode, true);
  scan := jsonb_path_query_first(plan_of(query), 'strict $.** ? (@."Relation Name" == "visits")');
  RETURN concat_ws(', ', scan ->> 'Node Type', (scan ->> 'Actual Rows')::numeric::int || ' rows',
                   scan ->> 'Rows Removed by Filter' || ' filtered',
                   nullif(scan ->> 'Rows Removed by Index Recheck', '0') || ' rechecked') || ' | ' ||
         concat(scan -> 'Exact Heap Blocks', scan -> 'Lossy Heap Blocks', scan -> 'Heap Fetches',
                ARRAY(SELECT a - b FROM unnest(visits_read(), before) u (a, b)));
END $$;

CREATE FUNCTION same_counts(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  ours text := counts_of(query, 'hint');
  stock text := counts_of(query, 'off');
BEGIN
  ASSERT ours = stock, format('%s, but stock has %s', ours, stock);
  RETURN split_part(ours, ' | ', 1);
END $$;

-- How the first join reads its outer input.
CREATE FUNCTION read_as(query text) RETURNS text LANGUAGE sql AS $$
  SELECT concat_ws(', calling ', node ->> 'Outer Input', node ->> 'Outer Input Row by Row')
  FROM nodes_of(plan_of(query, 'VERBOSE')) node LIMIT 1
$$;

-- A left join, so that no key filter takes rows from the scan.
CREATE FUNCTION check_scan(input text, hint text DEFAULT '') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  query text := format('SELECT /*+ mapjoin(r) %s */ * FROM (%s) v LEFT JOIN regions r ON v.k = r.id', hint, input);
BEGIN
  PERFORM verify(query, 'rows');
  RETURN same_counts(query) || ': ' || read_as(query);
END $$;

SELECT check_scan($$SELECT version AS k, * FROM visits$$);
SELECT check_scan($$SELECT version AS k, id FROM visits WHERE tenant = 1 AND url LIKE '%7' AND region < 2$$);
SELECT check_scan($$SELECT version AS k, url FROM visits WHERE md5(url) < '1' AND id % 2 = 0$$);
SELECT check_scan($$SELECT version AS k FROM visits WHERE id % 2 = 0 AND random() < id AND url LIKE 'page 5%'$$);
SELECT check_scan($$SELECT version AS k, ctid FROM visits$$);

-- A Subquery Scan, and One-Time Filters that pass and fail.
SELECT check_scan($$SELECT k + 1 AS k, url FROM (SELECT version AS k, * FROM visits OFFSET 0) s WHERE id % 5 = 0$$);
SELECT check_scan($$SELECT version AS k FROM visits WHERE now() > '2000-01-01' OFFSET 0$$);
SELECT check_scan($$SELECT version AS k FROM visits WHERE now() < '2000-01-01' OFFSET 0$$);

-- A key filter's rows are not the scan's "Rows Removed by Filter".  It may go
-- ahead of a costly clause, but not of a cheap or a volatile one.
CREATE TABLE chosen AS SELECT generate_series(100, 9000, 100) AS id;
ANALYZE chosen;
CREATE FUNCTION check_key_filter(condition text) RETURNS text LANGUAGE plpgsql SET enable_bitmapscan = off AS $$
DECLARE
  query text := 'SELECT /*+ mapjoin(c) */ url, place[0] FROM visits JOIN chosen c USING (id) WHERE ' || condition;
  plan jsonb := plan_of(query);
  scan jsonb := jsonb_path_query_first(plan, 'strict $.** ? (@."Relation Name" == "visits")');
  by_key int := plan -> 'Rows Removed by Key Filter';
  by_clause int := scan -> 'Rows Removed by Filter';
  failing int;
BEGIN
  EXECUTE format('SELECT count(*) FROM visits WHERE (%s) IS NOT TRUE', condition) INTO failing;
  ASSERT by_key > 1000 AND by_key + by_clause + (scan -> 'Actual Rows')::int = (SELECT count(*) FROM visits);
  RETURN verify(query, 'rows') || CASE by_clause WHEN failing THEN ', clause first' ELSE ', key filter first' END;
END $$;
SELECT check_key_filter($$tenant = 1$$);
SELECT check_key_filter($$tenant = 1 AND url > 'page 3'$$);
SELECT check_key_filter($$url > 'page 3' AND random() < id$$);

SET enable_seqscan = off;
SET enable_indexscan = off;
SELECT check_scan($$SELECT version AS k, * FROM visits WHERE tenant = 1$$);
SELECT check_scan($$SELECT version AS k, url FROM visits WHERE tenant = (SELECT 3) AND id % 7 < 3$$);
SELECT check_scan($$SELECT version AS k, url FROM visits WHERE tenant = -1$$);

-- The recheck of a lossy page guards the filter.
SELECT check_scan($$SELECT version AS k, url FROM visits WHERE id BETWEEN 1001 AND 2000 AND 1000 / (id - 1000) < 9$$);

RESET enable_indexscan;
SET enable_bitmapscan = off;
SELECT check_scan($$SELECT version AS k, * FROM visits WHERE tenant = 1$$);
SELECT check_scan($$SELECT version AS k, url FROM visits WHERE tenant = (SELECT 3) AND id % 7 < 3$$);
SELECT check_scan($$SELECT version AS k, url FROM visits WHERE tenant = -1$$);
SELECT check_scan($$SELECT version AS k, url FROM visits WHERE tenant IN (1, 6, 9) ORDER BY tenant DESC OFFSET 0$$);
SELECT check_scan($$SELECT version AS k, url FROM visits WHERE region = 2$$);
SELECT check_scan($$SELECT version AS k, url FROM visits ORDER BY box(place) <-> point(5, 5) OFFSET 0$$);
SELECT check_scan($$SELECT tenant % 3 AS k FROM visits WHERE tenant IN (1, 6, 9) AND tenant % 2 = 1$$);

-- An index that returns tuples which fail its condition.
CREATE INDEX ON visits USING gist (circle(place, 0.1));
SELECT check_scan($$SELECT version AS k, id FROM visits WHERE circle(place, 0.1) <@ circle '<(30, 15), 10>'$$);

-- A rescan that comes amid a batch.
SELECT verify($$SELECT t, (SELECT sum(id) FROM (SELECT /*+ mapjoin(r) */ v.id FROM visits v LEFT JOIN regions r ON v.version = r.id
  WHERE v.tenant = t ORDER BY 1 LIMIT 500) s), EXISTS (SELECT /*+ mapjoin(r) */ FROM visits v JOIN regions r ON v.version = r.id
  WHERE v.tenant = t AND v.id + r.id > 2000 OFFSET 0) FROM unnest('{1, 3, 2, 1, 6}'::int[]) t$$, 'rows');

-- A nested loop: outer rows with thousands of matches, some, and none.
CREATE TABLE visitors AS SELECT id, nullif('tenant ' || n, 'tenant 4') AS name FROM unnest('{1, 3, 2, 1, 1, 6, NULL}'::int[]) WITH ORDINALITY t (id, n);
ANALYZE visitors;
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SET enable_memoize = off;
SELECT check_scan($$SELECT version AS k, t.name, url FROM visitors t JOIN visits ON tenant = t.id OFFSET 0$$, 'no_skewjoin(t)');
SELECT check_scan($$SELECT version AS k, t.name, url FROM visitors t LEFT JOIN visits ON tenant = t.id AND visits.id % 5 > 0 OFFSET 0$$, 'no_skewjoin(t)');
RESET ALL;

DROP TABLE visits, chosen, visitors;
