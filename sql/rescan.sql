-- Rescans, parameters and cursors.
\pset format unaligned
\pset tuples_only on

CREATE TABLE steps AS SELECT * FROM (VALUES (1), (2), (2), (NULL), (0), (1)) s (n);

-- A parameter in the held input, the streamed one, a key, the filter, and above the join.
SELECT verify($$SELECT n, (SELECT /*+ mapjoin(c) */ sum(o.id + c.serial) FROM orders o JOIN customers c ON o.customer = c.id WHERE c.region = n) FROM steps$$, 'parallel');
SELECT verify($$SELECT n, (SELECT /*+ skewjoin(o) */ sum(o.id + c.serial) FROM orders o JOIN customers c ON o.customer = c.id WHERE o.region = n) FROM steps$$);
SELECT verify($$SELECT n, (SELECT /*+ skewjoin(o) */ sum(o.id + c.serial) FROM orders o JOIN customers c ON o.customer = c.id + n) FROM steps$$);
SELECT verify($$SELECT n, (SELECT /*+ skewjoin(o) */ sum(o.id + c.serial) FROM orders o JOIN customers c ON o.customer = c.id AND o.region + c.region > n) FROM steps$$);
SELECT verify($$SELECT n, (SELECT /*+ skewjoin(o) */ sum(o.id * n) FROM orders o JOIN customers c ON o.customer = c.id) FROM steps$$);

-- Match flags must not survive a rescan, in the held rows or in the hot table.
SELECT verify($$SELECT n, (SELECT /*+ skewjoin(o(customer)(1, 2)) */ count(*) || '/' || count(o.id)
  FROM customers c LEFT JOIN orders o ON o.customer = c.id AND o.region = n AND o.amount > c.credit) FROM steps$$);
SELECT verify($$SELECT n, (SELECT /*+ mapjoin(c) */ count(*) FROM customers c
  WHERE EXISTS (SELECT FROM orders o WHERE o.customer = c.id AND o.region = n)) FROM steps$$);

-- A child that caches its result, and one that is pruned at run time.
SELECT verify($$SELECT n, (SELECT /*+ skewjoin(g) */ sum(g.total) FROM customers c
  JOIN (SELECT customer, count(*) AS total FROM orders WHERE region = n GROUP BY 1) g ON g.customer = c.id) FROM steps$$, 'parallel');
SELECT verify($$SELECT n, (SELECT /*+ skewjoin(o) */ count(*) FROM split_orders o JOIN customers c ON o.region = c.serial
  WHERE o.customer = n * 1011) FROM steps$$, 'parallel');

-- Stopping early, lateral references and recursion.  The limit never exceeds its
-- first value, because a rescanned Gather leaves that one in force for its workers.
SELECT verify($$SELECT n, (SELECT count(*) FROM (SELECT /*+ skewjoin(o) */ c.name FROM orders o JOIN customers c ON o.customer = c.id LIMIT least(7000, 7000 / nullif(n, 0))) q) FROM steps$$, 'spill');
SELECT verify($$SELECT s.n, q.* FROM steps s LEFT JOIN LATERAL (
  SELECT /*+ skewjoin(o) */ o.id, coalesce(s.n, 9) + c.credit FROM orders o JOIN customers c ON o.customer = c.id
  WHERE o.amount = s.n OFFSET 0) q ON true$$, 'rows');
SELECT verify($$WITH RECURSIVE r (id, depth) AS (SELECT 41, 0 UNION ALL
  SELECT /*+ skewjoin(o) */ o.customer, depth + 1 FROM r JOIN orders o ON o.id = r.id WHERE depth < 5) SELECT * FROM r$$, 'rows');

-- A cursor is shut down after every fetch, and must go on.
CREATE FUNCTION fetched(query text) RETURNS SETOF text LANGUAGE plpgsql SET work_mem = '64kB' AS $$
DECLARE
  r record;
BEGIN
  FOR r IN EXECUTE query LOOP
    RETURN NEXT r::text;
  END LOOP;
END $$;
SELECT ARRAY(SELECT r FROM fetched(query) r ORDER BY r COLLATE "C") = stock_rows(query)
FROM (VALUES ('SELECT /*+ skewjoin(o) */ o.note, c.name FROM orders o FULL JOIN customers c ON o.customer = c.id')) q (query);

BEGIN;
DECLARE scrolled SCROLL CURSOR FOR
  SELECT /*+ skewjoin(o) */ r.name FROM orders o JOIN regions r ON o.customer = r.id WHERE r.name = 'north';
MOVE FORWARD ALL IN scrolled;
\echo :ROW_COUNT
FETCH BACKWARD 2 FROM scrolled;
COMMIT;

-- A rescanned Append starts row by row.  Some keys have enough rows in a partition for
-- the rest to come in batches, and some end just as a batch does.
CREATE TABLE parted (k int, part int, f float8) PARTITION BY LIST (part);
CREATE TABLE parted_0 PARTITION OF parted FOR VALUES IN (0);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES IN (1);
CREATE TABLE parted_2 PARTITION OF parted FOR VALUES IN (2);
INSERT INTO parted SELECT k, part, i % 11 FROM generate_series(1, 130) k, generate_series(0, 2) part,
  generate_series(1, CASE WHEN (k + part) % 3 > 0 THEN k END) i;
CREATE INDEX ON parted (k);
ANALYZE parted;
SET skewjoin.mode = force;
SET enable_seqscan = off;
SELECT verify(query, 'rows'), plan_of(query) @? 'strict $.** ? (@."Custom Plan Provider" == "SkewAgg").Plans[*] ? (@."Node Type" == "Append")'
FROM unnest('{"", "AND part = c.region", "AND part >= c.region"}'::text[]) pruning,
     format('SELECT c.serial, (SELECT (count(*), sum(f * part)) FROM parted p WHERE p.k = c.serial %s)
             FROM customers c LEFT JOIN regions r ON r.id = c.region WHERE c.serial < 140', pruning) query;

-- Each partition's source takes its memory with it, also the server's hash table for an IN list.
CREATE FUNCTION executor_bytes() RETURNS numeric LANGUAGE sql
RETURN (SELECT sum(used_bytes) FROM pg_backend_memory_contexts WHERE name = 'ExecutorState');
SELECT max(bytes) - min(bytes) < 64 * 1024, sum(matches) > 0
FROM (SELECT (SELECT count(*) FROM parted p WHERE p.k = 130 + 0 * c.serial AND f IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
                AND f - c.region NOT IN (11, 12, 13, 14, 15, 16, 17, 18, 19)) AS matches,
             CASE WHEN c.serial % 100 = 0 THEN executor_bytes() END AS bytes
      FROM customers c LEFT JOIN regions r ON r.id = c.region WHERE c.serial <= 500 OFFSET 0) q;
RESET enable_seqscan;
RESET skewjoin.mode;

-- Where lookups give up at each rescan, an inner table that does not change comes to be held, and is read no more.
CREATE TABLE steady AS SELECT i AS id, i % 7 AS weight FROM generate_series(1, 20000) i;
ALTER TABLE steady ADD PRIMARY KEY (id);
ANALYZE steady;
SET skewjoin.lookup_limit = 10;
SELECT verify(query, 'rows'),
       jsonb_path_query_array(plan_of(query), 'strict $.** ? (@."Node Type" == "Seq Scan" && @."Alias" == "s")."Actual Loops"')
FROM (VALUES ('SELECT n, (SELECT /*+ skewjoin(o) */ sum(weight) FROM orders o JOIN steady s ON s.id = o.customer WHERE o.amount = n)
               FROM generate_series(1, 9) n')) q (query);
RESET skewjoin.lookup_limit;
