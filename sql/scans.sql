-- Heap pages are read directly, with the results and counts of a Seq Scan.
\pset format unaligned
\pset tuples_only on

-- Every alignment, NULLs and text ahead of the key, and more than eight columns.
CREATE TABLE mixed AS
SELECT nullif(id % 3 = 0, id % 5 = 0) AS flag, note, id::int2 AS small, nullif(id, id / 4 * 4)::int8 AS big,
       repeat('w', id % 300) AS wide, md5(id::text)::uuid AS tag, id * interval '1 s' AS span, id AS gone,
       CASE WHEN id % 200 = 0 THEN repeat(md5(id::text), 400) END AS toasted, 'x'::"char" AS letter, customer
FROM orders WHERE id <= 2000;
ALTER TABLE mixed DROP gone, ADD added int DEFAULT 5, ADD added_text text DEFAULT 'old', ADD added_null int;
UPDATE mixed SET added = NULL, added_text = 'new', added_null = 1 WHERE small % 7 = 0;
DELETE FROM mixed WHERE small % 11 = 0;

SELECT verify($$SELECT /*+ skewjoin(m) */ m.*, c.name FROM mixed m LEFT JOIN customers c ON m.customer = c.id$$);
SELECT verify($$SELECT /*+ mapjoin(m) */ m.*, c.name FROM mixed m JOIN customers c ON m.added = c.id$$);

-- Conditions: simple ones, others, and an order that matters.
SELECT verify($$SELECT /*+ skewjoin(m) */ m.small, m.big FROM mixed m JOIN customers c ON m.customer = c.id
  WHERE big % 7 = 1 AND length(wide) > 100 AND flag$$, 'parallel');
SELECT verify($$SELECT /*+ skewjoin(m) */ m.note FROM mixed m JOIN customers c ON m.customer = c.id
  WHERE (toasted IS NOT NULL OR added IS NULL) AND small NOT IN (SELECT id FROM regions WHERE id > 0)$$, 'rows');
SELECT verify($$SELECT /*+ skewjoin(o) */ o.id FROM orders o JOIN customers c ON o.customer = c.id WHERE o.amount <> 0 AND 100 / o.amount > 3$$);
SELECT verify($$SELECT /*+ skewjoin(o) */ o.id FROM orders o JOIN customers c ON o.customer = c.id WHERE o.ctid < '(3,0)' OR o IS NOT NULL$$);

SELECT verify($$SELECT /*+ skewjoin(m) */ m.small FROM mixed m JOIN customers c ON m.customer = c.id
  WHERE big IS NOT NULL AND added + 1 IS NULL AND ROW(flag, big) IS NOT NULL$$, 'parallel');

-- A part with no column: stable, a parameter that changes, and never reached.
SELECT verify($$SELECT /*+ skewjoin(m) */ m.small FROM mixed m JOIN customers c ON m.customer = c.id
  WHERE now() + span < now() + interval '10 min' AND small > length(current_setting('block_size')) * 50$$, 'parallel');
SELECT verify($$SELECT r.name, (SELECT /*+ skewjoin(o) */ sum(o.amount * r.id) FROM orders o JOIN customers c ON o.customer = c.id
  WHERE o.id > length(r.name || '!') * 100 AND o.amount > (SELECT max(id) FROM regions)) FROM regions r$$);
SELECT verify($$SELECT /*+ skewjoin(o) */ o.id FROM orders o JOIN customers c ON o.customer = c.id
  WHERE o.amount < 0 AND o.id > 1 / (SELECT min(id) FROM regions)$$, 'parallel');

-- A domain's check runs for every row.
CREATE SEQUENCE checks;
CREATE DOMAIN counted AS int CHECK (nextval('checks') > 0);
SELECT /*+ skewjoin(o) */ count(*) FROM orders o JOIN regions r ON o.region = r.id WHERE o.id > (SELECT 4990)::counted;
SELECT currval('checks');

-- Keys that the scan computes, from only the rows that pass.
SELECT verify($$SELECT /*+ skewjoin(o) */ o.id, o.customer, c.serial FROM orders o LEFT JOIN customers c
  ON o.customer / o.amount = c.id + 1 AND length(o.note) % 3 = c.region WHERE o.amount <> 0$$);

-- A statement does not see its own changes, and a later one does.
BEGIN;
CREATE TABLE growing AS SELECT id, customer FROM orders WHERE id <= 1000;
INSERT INTO growing SELECT /*+ skewjoin(g) */ g.id, g.customer FROM growing g JOIN regions r ON g.customer = r.id;
SELECT /*+ skewjoin(g) */ count(*) FROM growing g JOIN regions r ON g.customer = r.id;

-- Statistics counters.
SELECT pg_stat_get_xact_numscans('growing'::regclass), pg_stat_get_xact_tuples_returned('growing'::regclass);
ROLLBACK;

-- A full join, so that no key filter takes rows from a scan.
SET skewjoin.mode = hint;
SELECT node ->> 'Node Type', node ->> 'Relation Name', (node ->> 'Actual Rows')::numeric::int, node ->> 'Rows Removed by Filter'
FROM jsonb_path_query(plan_of('SELECT /*+ skewjoin(o) */ count(*) FROM (SELECT * FROM split_orders WHERE amount < 10) o
                               FULL JOIN customers c ON o.customer = c.id'), 'strict $.** ? (exists(@."Node Type"))') node
ORDER BY 1, 2, 3;
