-- The SkewAgg node.
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA aggregates;
SET search_path = aggregates, public;

CREATE FUNCTION aggregate_spills(query text) RETURNS bool LANGUAGE sql SET work_mem = '64kB' SET hash_mem_multiplier = 1
RETURN EXISTS (SELECT FROM nodes_of(plan_of(query, 'ANALYZE, TIMING OFF'), 'SkewAgg') node WHERE (node -> 'Disk Usage')::int > 0);

CREATE FUNCTION aggregate_is_split(query text) RETURNS bool LANGUAGE sql
SET parallel_setup_cost = 0 SET parallel_tuple_cost = 0 SET min_parallel_table_scan_size = 0
RETURN plan_of(wrapped(query), 'ANALYZE, TIMING OFF, VERBOSE')
  @? 'strict $.** ? (@."Workers Launched" > 0).** ? (@."Custom Plan Provider" == "SkewAgg" && @."Partial Mode" == "Partial")';

-- Compare with stock, and tell how many SkewAgg nodes ran, and whether one spilled or ran in workers.
CREATE FUNCTION grouped(query text) RETURNS text LANGUAGE sql
RETURN concat_ws(', ', split_part(verify(query, 'rows'), ':', 1),
  (SELECT count(*) || ' SkewAgg' FROM nodes_of(plan_of(query, 'VERBOSE'), 'SkewAgg')),
  CASE WHEN aggregate_spills(query) THEN 'spills' END, CASE WHEN aggregate_is_split(query) THEN 'parallel' END);

-- The error of a query, which must be stock's.
CREATE FUNCTION error_of(query text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE query;
  RETURN 'no error';
EXCEPTION WHEN OTHERS THEN
  RETURN SQLERRM;
END $$;
CREATE FUNCTION stock_error_of(query text) RETURNS text LANGUAGE sql SET skewjoin.mode = off RETURN error_of(query);
CREATE FUNCTION same_error(query text) RETURNS text LANGUAGE sql
RETURN (SELECT error_of(query) WHERE error_of(query) = stock_error_of(query) AND EXISTS (SELECT FROM nodes_of(plan_of(query, 'COSTS'), 'SkewAgg')));

-- A hint brings the node; without one, on tiny tables or without a join, the plan is stock's.
SELECT grouped($$SELECT /*+ skewjoin(o) */ count(*), count(note), count(c.id), sum(amount), sum(credit), sum(o.region)
  FROM orders o FULL JOIN customers c ON o.customer = c.id$$);
SET skewjoin.mode = hint;
SELECT count(*) FROM nodes_of(plan_of($$SELECT count(*) FROM orders o JOIN customers c ON o.customer = c.id$$), 'SkewAgg');
SET skewjoin.mode = auto;
SELECT count(*) FROM nodes_of(plan_of($$SELECT count(*) FROM regions a JOIN regions b USING (id)$$), 'SkewAgg');
SELECT count(*) FROM nodes_of(plan_of($$SELECT count(*) FROM orders o JOIN regions g ON g.id = o.region WHERE amount + 0 = 3 GROUP BY note$$), 'SkewAgg');
SET skewjoin.mode = force;
SELECT count(*) FROM nodes_of(plan_of($$SELECT region, count(*) FROM orders GROUP BY 1$$), 'SkewAgg');
SET enable_hashagg = off;
SELECT count(*) FROM nodes_of(plan_of($$SELECT count(*) FROM orders o JOIN customers c ON o.customer = c.id$$), 'SkewAgg');
RESET enable_hashagg;

-- The floats are small multiples of a quarter, whose sums do not depend on the order.
CREATE TABLE readings AS
SELECT id, id % 5 AS few, id * 7 % 500 AS many, nullif(id % 40 - 20, 7)::int2 AS i2, nullif(id * 31 % 1000 - 400, 0) * 2000000 AS i4,
       nullif(id % 19 - 9, 3) * 1000000000000000000 AS i8, (nullif(id % 33, 1) / 4.0 - 4)::float4 AS f4, (nullif(id % 77, 2) / 4.0 - 9)::float8 AS f8,
       round(nullif(id % 211, 5) / 7.0 - 12, id % 4) + 0.00001 * id AS n, (id % 101 / 4.0)::numeric(12, 2) AS price,
       date '2020-01-01' + nullif(id % 400, 9) AS day, timestamptz '2020-01-01 UTC' + id * interval '1 hour' AS at,
       nullif(repeat(chr(97 + id % 3), id % 23), 'aa') AS word, md5((id % 700)::text)::uuid AS token
FROM generate_series(1, 1500) id;
ANALYZE readings;

-- A subquery makes a statement ours, and keeps these tests to the one node.  The costly condition makes it parallel.
CREATE FUNCTION costly(int) RETURNS bool LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE COST 1000 AS 'int4_bool';
CREATE VIEW r AS SELECT * FROM readings WHERE (SELECT true) AND costly(id);

-- Each kernel with no groups, a few and more than fit.
SELECT grouped(format('SELECT %s FROM r GROUP BY %s', calls, keys)) FROM unnest(ARRAY[
  'count(*), count(i2), sum(i2), avg(i2), sum(i4), avg(i4), sum(i8), avg(i8), sum(f4), avg(f4), sum(f8), avg(f8)',
  'sum(n), avg(n), min(n), max(n), sum(price * (1 - n)), sum(n / 3), avg(1 / (price + 1)), max(n / 7)',
  'min(i2), max(i2), min(i4), max(i4), min(i8), max(i8), min(f4), max(f4), min(f8), max(f8), min(day), max(at), min(at::time), max(price::money)',
  'min(word), max(word::char(30)), max(ARRAY[i2, few]), bool_or(i2 > 18), bit_xor(i4), sum(price::money), avg(at - day), max(at - day),
   stddev(n), var_pop(i4), variance(i8), regr_count(f8, f4), regr_avgx(f8, f4)']) calls,
  unnest(ARRAY['few', 'many']) keys;
SELECT grouped($$SELECT count(i2), avg(i2), sum(i4), avg(i8), sum(f4), avg(f8), sum(n), avg(n / 3), min(n), max(i4), min(f8), max(word), stddev(n) FROM r$$);

-- No rows, and no values.
SELECT grouped($$SELECT count(*), sum(i4), avg(i8), sum(n), avg(f8), min(day), max(n), max(word), var_pop(f8), regr_count(f8, f8), count(DISTINCT i2) FROM r WHERE id < 0$$);
SELECT grouped($$SELECT count(i2), sum(i2), avg(i2::int8), sum(i2::numeric), avg(i2::float8), min(i2), max(i2::text), stddev(i2) FROM r WHERE i2 IS NULL$$);
SELECT grouped($$SELECT few, count(*) FROM r WHERE id < 0 GROUP BY 1$$);
SELECT grouped($$SELECT few, count(*) FROM r WHERE few = 2 GROUP BY 1$$);
SELECT grouped($$SELECT few, count(*) FROM r WHERE few = 7 GROUP BY 1$$);

-- Numerics that do not fit in 128 bits, or whose sum does not; floats that are not finite.
CREATE TABLE extremes AS
SELECT id % 300 AS k, (ARRAY['NaN', 'Infinity', '-Infinity', '9e37', '-9e37', '1e-30', '1e-60', '1.5e300', '0.000', '144115188075855871',
  '-144115188075855872', '0.123456789012345678', '7', '2.50', NULL, '99999999999999999999.999999999999999999', '-3.25'])[1 + abs(hashint4(id)) % 17]::numeric AS n,
  (ARRAY['NaN', 'Infinity', '-Infinity', '1', '2', '-3', '4', '5', '6', '7', '8'])[1 + abs(hashint4(id)) % 11]::float8 AS f
FROM generate_series(1, 900) id;
ANALYZE extremes;
SELECT grouped($$SELECT k, sum(n), avg(n), min(n), max(n), sum(f), avg(f), min(f), max(f::float4) FROM extremes WHERE (SELECT true) AND costly(k + 1) GROUP BY 1$$);
SELECT grouped($$SELECT n, sum(n), avg(n), sum(DISTINCT n) FROM extremes WHERE (SELECT true) GROUP BY 1$$);
SELECT grouped($$SELECT sum(x) FROM unnest('{9e131071, 9e131071, -9e131071, -9e131071, 1}'::numeric[]) x WHERE (SELECT true)$$);
SELECT grouped($$SELECT sum(x), avg(x), min(x) FROM unnest('{-0}'::float8[]) x WHERE (SELECT true)$$);
SELECT same_error(format('SELECT %s FROM r', call)) FROM unnest(ARRAY['sum(9e131071)', 'sum(3e38::float4)', 'sum(1e308::float8)',
  'avg(id * 1e200::float8)', 'sum(i4 * 1000)', 'sum(1 / few)', 'sum(90000000000000000::money)']) call;

-- Keys of every kind, with NULLs; short strings decide their words, and long ones do not.
SELECT grouped(format('SELECT %s, count(*), sum(id) FROM r GROUP BY %1$s', keys)) FROM unnest(ARRAY[
  'i2', 'i8', 'i4, i8, day', 'word', 'word::char(25)', 'left(word, 3), word, few', 'token', 'n', 'f8, at - day', 'ARRAY[few, i2]',
  'date_trunc(''month'', at), i2 > 0']) keys;

-- Keys that are equal but not identical are one group.
SELECT grouped($$SELECT count(*), count(DISTINCT round(i2, id % 2)) FROM r GROUP BY round(few, id % 3), (1 - id % 2 * 2) * 0::float8,
  CASE WHEN id % 2 = 0 THEN interval '1 day' ELSE '24 hours' END, rpad('x', 1 + id % 12)::bpchar$$);

-- Arrays that a function returns in expanded form.
CREATE FUNCTION pair(a int, b int) RETURNS int[] LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
  result int[] := ARRAY[a];
BEGIN
  result[2] := b;
  RETURN result;
END $$;
SELECT grouped($$SELECT pair(many, few), max(pair(i2, id)), count(DISTINCT array_append(ARRAY[i2], few::int2)) FROM r GROUP BY 1$$);

-- So is one that is the same in all rows: its memory is reused for the next batch.
CREATE FUNCTION stable_pair() RETURNS int[] STABLE LANGUAGE plpgsql AS 'BEGIN RETURN pair(1, 2); END';
SELECT grouped($$SELECT CASE WHEN id < 10 THEN stable_pair() ELSE pair(few, id) END, count(*) FROM r GROUP BY 1$$);

-- Keys whose words all collide: hashint8() gives these one value.
SELECT grouped($$SELECT ARRAY[many::int8 << 32 | many], count(*) FROM r WHERE id <= 700 GROUP BY 1$$);

-- Keys and states that are larger than the memory.
SELECT grouped($$SELECT length(repeat(few::text, 70000)), count(*), md5(max(repeat(token::text, 2000))) FROM r WHERE id <= 20 GROUP BY repeat(few::text, 70000)$$);

-- FILTER guards its argument; HAVING; columns that depend on a primary key.
SELECT grouped($$SELECT many, count(*) FILTER (WHERE i2 > 0), sum(100 / few) FILTER (WHERE few > 0), max(word) FILTER (WHERE day > '2020-06-01'),
  sum(n) FILTER (WHERE false) FROM r GROUP BY 1 HAVING sum(i2) > 0 AND many <> max(few)$$);
ALTER TABLE readings ADD PRIMARY KEY (id);
SELECT grouped($$SELECT g.id, g.word, g.n + sum(amount), count(DISTINCT o.region) FROM readings g JOIN orders o ON o.customer = g.id GROUP BY g.id$$);
SELECT grouped($$SELECT g.word || count(*), g.token FROM readings g JOIN orders o ON o.customer = g.id GROUP BY g.id HAVING g.few < count(*)$$);

-- DISTINCT.
SELECT grouped($$SELECT count(DISTINCT token), count(DISTINCT word), sum(DISTINCT price), avg(DISTINCT i2), stddev(DISTINCT i2), max(DISTINCT word), sum(i4) FROM r$$);
SELECT grouped($$SELECT many, count(DISTINCT i2), count(DISTINCT word) FROM r GROUP BY 1$$);
SELECT grouped($$SELECT many, count(DISTINCT 100 / few || word) FILTER (WHERE few > 0) FROM r GROUP BY 1$$);
SELECT grouped($$SELECT DISTINCT many, left(word, 2) FROM r$$);
SELECT grouped($$SELECT DISTINCT count(*), rank() OVER (ORDER BY count(*)) FROM r GROUP BY day$$);

-- Beneath a join, whose keys filter the input: a group that loses rows must not reach HAVING.
SELECT grouped($$SELECT c.region, sum(total) FROM customers c JOIN (SELECT customer, sum(amount) AS total FROM orders GROUP BY 1) o ON o.customer = c.id GROUP BY 1$$);
SELECT substring(grouped($$SELECT /*+ mapjoin(c) */ name, total FROM customers c JOIN (SELECT many, count(*) AS total FROM readings GROUP BY 1
  HAVING 1 / (count(*) / 3) = 1) g ON g.many = c.id WHERE credit = 4$$) FROM '.*SkewAgg');

-- A row that stands for a hot key's pairs, in each kind of aggregate and through the disk.
SELECT grouped(query), plan_of(query) @? '$.**."Pairs Spared"' FROM unnest(ARRAY[
  'count(*), count(i2), sum(i4), avg(i8), sum(n), avg(n / 3), sum(f8), avg(f4), min(day), max(word), sum(credit) FILTER (WHERE credit > 20)',
  'count(DISTINCT word), sum(DISTINCT credit), stddev(DISTINCT credit)', 'stddev(n), variance(i4), avg(at - day), sum(price::money), bit_xor(i4), regr_count(f8, f4)']) calls,
  format('SELECT /*+ mapjoin(c) */ many, %s FROM readings JOIN customers c ON c.region = few AND c.serial <= 150 GROUP BY 1', calls) query;

-- For each partition.  The servers differ in how they would share those among workers.
SET enable_partitionwise_aggregate = on;
SELECT replace(grouped($$SELECT customer, sum(amount) FROM split_orders WHERE (SELECT true) GROUP BY 1 HAVING count(*) > 1$$), ', parallel', '');
RESET enable_partitionwise_aggregate;

-- Rescans, with a parameter in the input, in an argument, and in HAVING alone.
SELECT grouped($$SELECT g.id, q.* FROM regions g, LATERAL (SELECT many, sum(i2) FROM readings WHERE few = g.id GROUP BY 1) q$$);
SELECT grouped($$SELECT g.id, q.* FROM regions g, LATERAL (SELECT few, sum(i2 * g.id) FROM readings GROUP BY 1) q$$);
SELECT grouped($$SELECT g.id, q.* FROM regions g, LATERAL (SELECT many FROM readings GROUP BY 1 HAVING sum(i2) > g.id) q$$);
SELECT grouped($$SELECT id, (SELECT 1 FROM readings GROUP BY many HAVING sum(i2) > g.id LIMIT 1) FROM regions g$$);

-- A cursor, forwards and back.
BEGIN;
DECLARE groups SCROLL CURSOR WITH HOLD FOR SELECT count(*) FROM r GROUP BY few;
FETCH 2 groups;
FETCH BACKWARD 1 groups;
COMMIT;
MOVE ABSOLUTE 0 groups;
FETCH ALL groups;
CLOSE groups;

-- These stay with the server.
CREATE AGGREGATE own_sum(int) (sfunc = int4pl, stype = int, combinefunc = int4pl);
SELECT count(node) FROM unnest(ARRAY['own_sum(few) FROM r', 'array_agg(id) FROM r', 'string_agg(word, '','') FROM r', 'sum(f8 ORDER BY id) FROM r',
  'mode() WITHIN GROUP (ORDER BY few) FROM r', 'sum(random()) FROM r', 'count(*) FROM r GROUP BY ROLLUP (few)', 'grouping(few) FROM r GROUP BY few',
  'count(*) FROM r GROUP BY price::money', 'count(DISTINCT price::money) FROM r', 'DISTINCT ON (few) id FROM r', 'random(), random() FROM r GROUP BY 1, 2',
  'id, count(*) FROM r GROUP BY 1 ORDER BY 1 LIMIT 3', 'min(id) FROM readings WHERE (SELECT true)']) query
  LEFT JOIN nodes_of(plan_of('SELECT ' || query, 'COSTS'), 'SkewAgg') node ON true;

-- Privileges are checked even if there are no rows.
BEGIN;
CREATE ROLE regress_skewjoin_grouper;
GRANT USAGE ON SCHEMA aggregates TO regress_skewjoin_grouper;
GRANT SELECT ON r TO regress_skewjoin_grouper;
REVOKE EXECUTE ON FUNCTION sum(int2), abs(int2) FROM PUBLIC;
SET ROLE regress_skewjoin_grouper;
SELECT error_of($$SELECT sum(i2) FROM r LIMIT 0$$), error_of($$SELECT max(abs(i2)) FROM r LIMIT 0$$);
ROLLBACK;

-- EXPLAIN.
SELECT node - ARRAY(SELECT key FROM jsonb_object_keys(node) key WHERE key !~ 'Group Key|Input|Row by Row|Filter|Output')
FROM nodes_of(plan_of($$SELECT few + 1, max(md5(word)) FROM r WHERE reverse(word) > 'a' GROUP BY 1 HAVING sum(i2) > 0$$, 'VERBOSE'), 'SkewAgg') node;
