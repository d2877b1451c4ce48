-- A join starts with lookups, and changes to a whole read once the rows are many.
\pset format unaligned
\pset tuples_only on

SET skewjoin.mode = hint;

-- Tenant 1 has half the invoices, and the planner expects 3.  Every fifth invoice has no line.
CREATE TABLE tenants AS SELECT id, 'tenant ' || id AS name FROM generate_series(1, 4000) id;
CREATE TABLE invoices AS
SELECT id, CASE WHEN id % 2 = 0 THEN 1 ELSE 2 + id % 3999 END AS tenant, 'invoice ' || id AS title, 0 AS paid
FROM generate_series(1, 12000) id;
CREATE TABLE lines (invoice int, n int, price int) PARTITION BY RANGE (invoice);
CREATE TABLE lines_low PARTITION OF lines FOR VALUES FROM (0) TO (5000);
CREATE TABLE lines_high PARTITION OF lines DEFAULT;
INSERT INTO lines SELECT id, n, (id + n) % 7 FROM invoices, generate_series(1, 3) n WHERE id % 5 > 0;
ALTER TABLE tenants ADD PRIMARY KEY (id), ADD UNIQUE (name);
ALTER TABLE invoices ADD PRIMARY KEY (id);
CREATE INDEX ON invoices (tenant);
CREATE INDEX ON lines (invoice);
VACUUM ANALYZE tenants, invoices, lines;

-- What each join did, from the top.
CREATE FUNCTION ways(query text) RETURNS text LANGUAGE sql AS $$
  SELECT string_agg(format('%s %s', node ->> 'Join Type', node ->> 'Join Strategy'), '; ')
  FROM nodes_of(plan_of(query, 'ANALYZE, TIMING OFF')) node
$$;
CREATE FUNCTION same_ways(query text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  ASSERT sorted_rows(query) = stock_rows(query), 'wrong rows';
  ASSERT spilled_rows(query) = stock_rows(query), 'wrong rows when spilled';
  RETURN ways(query);
END $$;

CREATE TABLE shapes (number serial, shape text);
INSERT INTO shapes (shape) VALUES
  ('SELECT /*+ skewjoin(l) */ title, n FROM invoices i JOIN lines l ON l.invoice = i.id AND price <> i.id %% 7 WHERE tenant = (SELECT %s)'),
  ('SELECT /*+ skewjoin(l) */ title, n FROM invoices i LEFT JOIN lines l ON l.invoice = i.id WHERE tenant = (SELECT %s) AND coalesce(n, 1) < 3'),
  ('SELECT /*+ skewjoin(i) */ title FROM invoices i WHERE tenant = (SELECT %s) AND EXISTS (SELECT FROM lines l WHERE l.invoice = i.id AND price > paid + 4)'),
  ('SELECT /*+ skewjoin(i) */ title FROM invoices i WHERE tenant = (SELECT %s) AND NOT EXISTS (SELECT FROM lines l WHERE l.invoice = i.id + 1)');

-- One plan for a small tenant and for the whale.
SELECT tenant, same_ways(format(shape, tenant)) FROM shapes, unnest('{7, 1}'::int[]) tenant ORDER BY number, tenant DESC;

-- The rows of the two ways add up, and a hint mends the joins that it does not name.
\set by_name 'SELECT /*+ skewjoin(t) */ count(*), sum(price) FROM tenants t JOIN invoices i ON i.tenant = t.id JOIN lines l ON l.invoice = i.id WHERE name = ''tenant 1'''
SELECT same_ways(:'by_name');
SELECT (node ->> 'Lookup Rows')::int + (node ->> 'Whole Read Rows')::int, node ->> 'Switches', (node ->> 'Lookups')::int < 1000
FROM nodes_of(plan_of(:'by_name')) node;

-- The change may come anywhere: before the first row, inside one key's matches, and after the last row.
CREATE FUNCTION limited(query text, work int) RETURNS text LANGUAGE plpgsql SET skewjoin.lookup_limit = -1 AS $$
BEGIN
  PERFORM set_config('skewjoin.lookup_limit', work::text, true);
  RETURN same_ways(query);
END $$;
SELECT number, array_agg(DISTINCT limited(format(shape, 2 + 2001) || ending, work))
FROM shapes, unnest('{"", " LIMIT 100"}'::text[]) ending, generate_series(0, 9) work GROUP BY 1 ORDER BY 1;

-- A one-time filter is tested first, and hides no join.
SELECT same_ways(format(shape, 1) || format(' AND now() %s ''2000-01-01''', test)) FROM shapes, unnest('{>, <}'::text[]) test WHERE number < 3 ORDER BY number, test;

-- A generic plan, and rescans: the held lines are kept, the held invoices are not.
PREPARE report(int) AS SELECT /*+ skewjoin(i) */ count(*), sum(price) FROM invoices i JOIN lines l ON l.invoice = i.id WHERE tenant = $1;
SET plan_cache_mode = force_generic_plan;
SELECT ways('EXECUTE report(1)'), ways('EXECUTE report(7)');
RESET plan_cache_mode;
\set rescanned 'SELECT v, (SELECT /*+ skewjoin(i) */ sum(price + i.id) FROM invoices i LEFT JOIN lines l ON l.invoice = i.id %s WHERE tenant = v) FROM unnest(ARRAY[7, 1, 9, 1, 7]) v'
SELECT same_ways(format(:'rescanned', '')), same_ways(format(:'rescanned', 'AND n < v'));
SELECT limited(format(:'rescanned', more), work) FROM unnest('{"", "AND n < v"}'::text[]) more, unnest('{0, 4}'::int[]) work;

-- An order that a LIMIT relies on is kept, and first rows need no whole read.
\set page 'SELECT /*+ skewjoin(i) */ i.id, name FROM invoices i JOIN tenants t ON t.id = i.tenant ORDER BY i.id DESC LIMIT 3'
SELECT ways(:'page'), limited(:'page', 0);
:page;
SELECT ways('SELECT /*+ skewjoin(i) */ n FROM invoices i JOIN lines l ON l.invoice = i.id WHERE tenant = (SELECT 1) LIMIT 5');
SELECT ways('SELECT n FROM (SELECT /*+ skewjoin(i) */ i.id, n FROM invoices i JOIN lines l ON l.invoice = i.id WHERE tenant = (SELECT 1) OFFSET 0) s, regions LIMIT 5');
SELECT ways('SELECT EXISTS (SELECT /*+ skewjoin(i) */ FROM invoices i JOIN lines l ON l.invoice = i.id WHERE tenant = (SELECT 1))');
\set merged 'SELECT /*+ skewjoin(i) */ i.id, n FROM invoices i JOIN lines l ON l.invoice = i.id ORDER BY i.id LIMIT 300'
SET enable_nestloop = off;
SELECT same_ways(:'merged');
RESET enable_nestloop;

-- In parallel, each process decides for itself.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
\set shared 'SELECT /*+ skewjoin(i) */ title, n FROM invoices i LEFT JOIN lines l ON l.invoice = i.id WHERE (tenant + 0) * paid = 0 AND paid + 1 = 1'
SELECT node -> 'Parallel Aware', node ->> 'Join Strategy' FROM nodes_of(plan_of(wrapped(:'shared'))) node;
SELECT parallel_rows(:'shared', memory) = stock_rows(:'shared') FROM unnest('{64kB, 4MB}'::text[]) memory;
RESET ALL;
SET skewjoin.mode = hint;

-- Changes, also to a partitioned table.
BEGIN;
SELECT ways('UPDATE /*+ skewjoin(i) */ lines l SET price = -1 FROM invoices i WHERE l.invoice = i.id AND tenant = (SELECT 1)');
SELECT ways('UPDATE /*+ skewjoin(i) */ invoices i SET paid = 1 WHERE tenant = (SELECT 1) AND EXISTS (SELECT FROM lines l WHERE l.invoice = i.id)');
SELECT ways('DELETE /*+ skewjoin(i) */ FROM lines l USING invoices i WHERE l.invoice = i.id AND l.n + 0 = 1 AND l.price + 0 = -1');
SELECT (SELECT sum(paid) FROM invoices), count(*) FILTER (WHERE price = -1), count(*) FROM lines;
ROLLBACK;

-- The side that turns out smaller is held, unless mapjoin says which.
CREATE FUNCTION held(query text) RETURNS text LANGUAGE sql AS $$
  SELECT format('%s; planned %s, held %s', same_ways(query), planned ->> 'Held Input', node ->> 'Held Input')
  FROM nodes_of(plan_of(query, 'COSTS')) planned, nodes_of(plan_of(query)) node
$$;
\set lopsided 'SELECT /*+ %s(i) */ title, t.name FROM (SELECT * FROM invoices WHERE paid + 0 = 0) i %s JOIN (SELECT * FROM tenants WHERE id %% 9 > %s OFFSET 0) t ON nullif(i.tenant, 5) + 0 = t.id + 0'
SELECT held(format(:'lopsided', 'skewjoin', type, 7)) FROM unnest('{INNER, LEFT, RIGHT, FULL}'::text[]) type;
SELECT held(format(:'lopsided', 'mapjoin', 'INNER', 7));

-- No nested loop on an equality is left to run away, but a lookup of one row needs no guard.
SET skewjoin.mode = auto;
SELECT same_ways('SELECT count(*) FROM invoices i JOIN lines l ON l.invoice + 0 = i.id + 0 WHERE paid + 0 = 0 AND paid * 2 = 0 AND n * 0 = 0 AND n * 0 + 1 = 1 AND i.id < 99');
SELECT shape('SELECT name FROM invoices i JOIN tenants t ON t.id = i.tenant WHERE i.id = 5');

-- Nor do the few rows of a unique key's range, or of a LIMIT; and stock aggregates them.
SELECT condition, (SELECT string_agg(node ->> 'Custom Plan Provider', ', ') FROM nodes_of(plan_of(format(
  'SELECT max(name) FROM (SELECT * FROM invoices WHERE %s) i JOIN tenants t ON t.id = i.tenant', condition)), 'Join|Agg') node)
FROM unnest('{id BETWEEN 5 AND 9, 9 >= id AND 4 < id, id < 9, tenant BETWEEN 5 AND 6, paid = 0 LIMIT 5,
              paid = 0 ORDER BY paid FETCH FIRST 5 ROWS WITH TIES}'::text[]) condition;

-- Nor is a nested loop with no index replaced by a whole read and a sort, if a LIMIT relies on its order.
CREATE TABLE grades AS SELECT generate_series(0, 4) AS grade;
ANALYZE grades;
\set graded 'SELECT %s i.id FROM invoices i JOIN grades g ON grade = i.id %% 7 ORDER BY i.id LIMIT 5'
SELECT shape(format(:'graded', '')), same_ways(format(:'graded', '/*+ skewjoin(i) */'));

-- With a hint it is, where the loop's inner rows may be far more than estimated.
\set runaway 'SELECT %s i.id FROM invoices i JOIN tenants t ON t.id + 0 = i.paid + 1 WHERE t.id * 0 = 0 AND t.id * 0 + 1 = 1 ORDER BY i.id LIMIT 1'
SELECT shape(format(:'runaway', '')), same_ways(format(:'runaway', '/*+ skewjoin(i) */'));

-- Where one row's matches fill the LIMIT, neither table is read whole, though there is no index.
SELECT ways('SELECT i.id FROM invoices i JOIN invoices j ON j.paid = i.paid LIMIT 5');
SELECT limited('SELECT 1 FROM invoices i JOIN invoices j ON j.paid = i.paid WHERE i.id % 1000 = 0 AND j.title < ''invoice 1001'' LIMIT 5', work)
FROM unnest('{0, 1000}'::int[]) work;

-- A hashed subplan in the join's condition follows a parameter from two levels up.
SELECT limited($$SELECT v, (SELECT /*+ skewjoin(l) */ sum(i.id) FROM invoices i JOIN lines l ON l.invoice = i.id
  AND (price + paid IN (SELECT grade FROM grades WHERE grade = v) OR n + paid < 0) WHERE tenant = (SELECT 1)) FROM generate_series(1, 3) v$$, 50);

-- EXISTS finds a common value at the start of a table with no index; rare ones end that.
CREATE TABLE marks AS SELECT i % 5 AS grade FROM generate_series(1, 20000) i;
ANALYZE marks;
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SET enable_hashagg = off;
SELECT same_ways(format('SELECT /*+ skewjoin(m) */ grade FROM grades g WHERE %s EXISTS (SELECT FROM marks m WHERE m.grade = g.grade)', negation))
FROM unnest('{"", NOT}'::text[]) negation;
SELECT same_ways('SELECT /*+ skewjoin(m) */ id FROM tenants t WHERE id % 200 = 1 AND NOT EXISTS (SELECT FROM marks m WHERE m.grade = t.id)');
RESET ALL;

-- A volatile condition on a table that stock reads once is not tested again for each outer row.
CREATE SEQUENCE tests;
SELECT count(*) FROM rows_of('SELECT /*+ skewjoin(l) */ n FROM invoices i JOIN lines l ON l.invoice = i.id WHERE i.title >= (SELECT ''invoice 9999'') AND nextval(''tests'') + price > 0');
SELECT currval('tests') = count(*) FROM lines;
