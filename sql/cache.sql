-- Correlated subqueries run once for each hot value.
\pset format unaligned
\pset tuples_only on
SET skewjoin.strict = on;

CREATE INDEX customers_by_id ON customers (id);
CREATE TABLE visits AS SELECT id, customer, region, amount, note FROM orders WHERE id <= 400;
ANALYZE visits;

CREATE FUNCTION caches_of(query text) RETURNS text LANGUAGE sql AS $$
  SELECT coalesce(string_agg(format('%s hits, %s misses on %s', node -> 'Cache Hits', node -> 'Cache Misses', node -> 'Cache Key'), '; '), 'no cache')
  FROM nodes_of(plan_of(query, 'ANALYZE, VERBOSE'), 'SkewCache') node
$$;

CREATE FUNCTION cached(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  expected text[] := stock_rows(query);
BEGIN
  ASSERT sorted_rows(query) = expected, 'wrong rows';
  ASSERT spilled_rows(query) = expected, 'wrong rows with little memory';
  ASSERT parallel_rows(query, '4MB') = expected, 'wrong rows in parallel';
  RETURN format('%s rows: %s', cardinality(expected), caches_of(query));
END $$;

-- Each kind of subquery, with a hint on either table or on the column.
SELECT count(*), count(DISTINCT coalesce(customer, -1)) FROM visits;
SELECT cached($$SELECT /*+ skewjoin(v) */ id, (SELECT sum(credit) FROM customers c WHERE c.id = v.customer) FROM visits v$$);
SELECT cached($$SELECT id, ARRAY(SELECT /*+ skewjoin(c) */ name FROM customers c WHERE c.id = v.customer ORDER BY 1) FROM visits v$$);
SELECT cached($$SELECT /*+ skewjoin(v(customer)) */ id, EXISTS (SELECT FROM customers c WHERE c.id > v.customer + 1000) FROM visits v$$);
SELECT cached($$SELECT /*+ skewjoin(v) */ id FROM visits v WHERE (region, amount) < (SELECT min(region), max(credit) FROM customers c WHERE c.id = v.customer)$$);
SELECT cached($$SELECT /*+ skewjoin(v) */ v.id, l.* FROM visits v LEFT JOIN LATERAL (SELECT name FROM customers c WHERE c.id = v.customer ORDER BY serial LIMIT 2) l ON true$$);
SELECT cached($$SELECT /*+ skewjoin(v) */ region, (SELECT count(*) FROM regions r WHERE r.id = v.region AND r.id < max(v.amount) / 50) FROM visits v GROUP BY region, id % 3 = 0, id < 0$$);
SELECT cached($$SELECT /*+ skewjoin(o(region)) */ sum((SELECT count(*) FROM regions r WHERE r.id = o.region)) FROM split_orders o$$);

-- ANY and ALL stop at the deciding row, and a later call may need more.  No row is read ahead.
SELECT cached($$SELECT /*+ skewjoin(v) */ id, id / 4 < ANY (SELECT serial FROM customers c WHERE c.region = v.region AND serial < 90) FROM visits v$$);
SELECT cached($$SELECT /*+ skewjoin(v) */ id, amount <> ALL (SELECT id FROM customers c WHERE c.region = v.region) FROM visits v$$);
SELECT cached($$SELECT /*+ skewjoin(v) */ id, 0 < ANY (SELECT 100 / (9 - serial) FROM customers c WHERE c.region = v.region) FROM visits v$$);

-- A LIMIT leaves a partial entry, which a join cannot go on from.
SELECT cached($$SELECT n, (SELECT count(*) || '/' || count(DISTINCT serial) FROM (SELECT /*+ skewjoin(r) */ l.serial FROM (SELECT * FROM regions WHERE name = 'north' OFFSET 0) r,
  LATERAL (SELECT serial FROM customers c WHERE c.region = r.id OFFSET 0) l LIMIT n) q) FROM unnest('{2, 5, 3, 9000, 7}'::int[]) n$$);

-- Equal values are not identical ones; long values are not kept.
CREATE TABLE spellings AS SELECT n::numeric, t FROM unnest('{1, 1.0, 1.00, NULL}'::text[]) n, unnest(ARRAY['', 'a', NULL, repeat('long', 5000)]) t, generate_series(1, 3);
SELECT cached($$SELECT /*+ skewjoin(s) */ (SELECT min(n::text || md5(t) || name) FROM regions) || (SELECT n || coalesce(md5(t), '') || name FROM regions WHERE id = 0) FROM spellings s GROUP BY ctid, n, t$$);

-- Parameters from further out, through an initplan, a CTE and a work table.
SELECT cached($$SELECT r.id, (SELECT /*+ skewjoin(v) */ sum((SELECT count(*) FROM regions q WHERE q.id = v.region + r.id)) FROM visits v) FROM regions r$$);
SELECT cached($$SELECT r.id, (WITH near AS MATERIALIZED (SELECT id FROM regions WHERE id <= r.id)
  SELECT /*+ skewjoin(v) */ sum((SELECT count(*) + (SELECT max(id) FROM near) FROM near WHERE near.id = v.region)) FROM visits v) FROM regions r$$);
SELECT cached($$WITH RECURSIVE walk (n) AS (SELECT 1 UNION
  SELECT /*+ skewjoin(r) */ l.n FROM regions r, LATERAL (SELECT n + r.id AS n FROM walk WHERE n < 4 ORDER BY 1) l) SELECT * FROM walk$$);

-- Updates, also of several columns at once.
BEGIN;
UPDATE /*+ skewjoin(v) */ visits v SET (amount, note) = (SELECT count(*), min(name) FROM regions r WHERE r.id = v.region);
SELECT region, amount, note, count(*) FROM visits GROUP BY 1, 2, 3 ORDER BY 1;
ROLLBACK;

-- Hot values outlast a flood of cold ones that do not fit.
SET work_mem = '64kB';
SELECT node ->> 'Cache Evictions' <> '0' AS evicted, (node -> 'Peak Memory Usage')::int <= 64 AS inside, (node -> 'Cache Hits')::int >= 90 AS kept
FROM nodes_of(plan_of($$SELECT /*+ skewjoin(g) */ (SELECT repeat(name, 200) FROM regions WHERE id = 0 AND g.k > -9)
  FROM (SELECT CASE WHEN i < 10 OR i % 100 = 0 THEN 0 ELSE i / 2 END AS k FROM generate_series(1, 9000) i OFFSET 0) g$$), 'SkewCache') node;
SELECT caches_of($$SELECT /*+ skewjoin(v) */ ARRAY(SELECT name FROM customers c WHERE c.serial > v.region) FROM visits v WHERE id < 9$$);
RESET work_mem;

-- What is volatile runs for every row, however deep it lies.
RESET skewjoin.strict;
CREATE SEQUENCE calls;
SELECT /*+ skewjoin(v) */ count(DISTINCT (SELECT (SELECT nextval('calls') + r.id) FROM regions r WHERE r.name = 'north' AND v.id > 0)) FROM visits v \g /dev/null
SET skewjoin.mode = auto;
SELECT count(DISTINCT (SELECT (SELECT nextval('calls') WHERE r.id < 9) FROM regions r WHERE r.name = 'north' AND v.region IS NULL)) FROM visits v;
SELECT caches_of($$SELECT (SELECT name FROM regions r WHERE r.id = v.region LIMIT 1 FOR SHARE) FROM visits v$$);
SELECT caches_of($$SELECT (SELECT count(*) FROM regions r TABLESAMPLE BERNOULLI (50) WHERE r.id = v.region) FROM visits v$$);
SELECT caches_of($$SELECT random(), (SELECT count(*) FROM regions r WHERE r.id = v.region) FROM visits v$$);

-- ON CONFLICT and MERGE refer to rows that no inner child has.
CREATE TABLE tallies AS SELECT 1 AS id, 0::int8 AS n;
CREATE UNIQUE INDEX ON tallies (id);
INSERT INTO tallies VALUES (1, 0) ON CONFLICT (id) DO UPDATE SET n = (SELECT count(*) FROM regions WHERE id = excluded.id);
MERGE INTO tallies t USING (SELECT DISTINCT id - 1 AS previous, id FROM regions) s ON t.id = s.id
WHEN MATCHED THEN UPDATE SET n = n + (SELECT count(*) FROM regions WHERE id = previous);
TABLE tallies;

-- Without a hint, the default mode changes nothing.
SET skewjoin.mode = hint;
SELECT caches_of($$SELECT (SELECT count(*) FROM regions r WHERE r.id = v.region) FROM visits v$$);

DROP INDEX customers_by_id;
DROP TABLE visits, spellings, tallies;
