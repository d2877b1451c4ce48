-- Helpers and tables for the other files.  Plans are tested through fields of
-- their JSON form, so that one expected file serves every server version.

CREATE FUNCTION plan_of(query text, options text DEFAULT 'ANALYZE') RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE format('EXPLAIN (%s, FORMAT JSON) %s', options, query) INTO plan;
  RETURN plan -> 0 -> 'Plan';
END $$;

CREATE FUNCTION nodes_of(plan jsonb, provider text DEFAULT 'Join$') RETURNS SETOF jsonb LANGUAGE sql AS $$
  SELECT node FROM jsonb_path_query(plan, 'strict $.** ? (exists(@."Custom Plan Provider"))') node
  WHERE node ->> 'Custom Plan Provider' ~ provider
$$;

-- Which of our nodes the query has, and on what.
CREATE FUNCTION shape(query text) RETURNS text LANGUAGE sql AS $$
  SELECT coalesce(string_agg(concat_ws(' ', node ->> 'Join Type', node ->> 'Custom Plan Provider', 'on ' || (
           SELECT string_agg(key, ', ')
           FROM jsonb_path_query(node, 'lax $.Plans[*]."Skew Key"[*]') k, btrim(k::text, '"') key)), '; '), 'stock')
  FROM nodes_of(plan_of(query, 'VERBOSE')) node
$$;

-- The query's rows as a client gets them, with nothing planned above it.
CREATE FUNCTION rows_of(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  result record;
BEGIN
  FOR result IN EXECUTE query LOOP
    RETURN NEXT result::text;
  END LOOP;
END $$;

-- That loop is a cursor, which is never parallel.  This needs a row type, and so a wrapper.
CREATE FUNCTION wrapped(query text) RETURNS text LANGUAGE sql
RETURN format('SELECT result::text FROM (%s) result', query);

CREATE FUNCTION wrapped_rows_of(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
  RETURN QUERY EXECUTE wrapped(query);
END $$;

CREATE FUNCTION sorted_rows(query text) RETURNS text[] LANGUAGE sql AS $$
  SELECT ARRAY(SELECT r FROM rows_of(query) r ORDER BY r COLLATE "C")
$$;

CREATE FUNCTION stock_rows(query text) RETURNS text[] LANGUAGE sql SET skewjoin.mode = off
RETURN sorted_rows(query);

CREATE FUNCTION spilled_rows(query text) RETURNS text[] LANGUAGE sql SET work_mem = '64kB' SET hash_mem_multiplier = 1
RETURN sorted_rows(query);

CREATE FUNCTION parallel_rows(query text, memory text) RETURNS text[] LANGUAGE plpgsql
SET parallel_setup_cost = 0 SET parallel_tuple_cost = 0 SET min_parallel_table_scan_size = 0
SET hash_mem_multiplier = 1 SET work_mem = '4MB' AS $$
BEGIN
  PERFORM set_config('work_mem', memory, true);
  RETURN ARRAY(SELECT r FROM wrapped_rows_of(query) r ORDER BY r COLLATE "C");
END $$;

-- Whether a node of ours writes to disk in spilled_rows().
CREATE FUNCTION does_spill(query text) RETURNS bool LANGUAGE sql SET work_mem = '64kB' SET hash_mem_multiplier = 1
RETURN plan_of(query, 'ANALYZE, TIMING OFF') @? 'strict $.** ? (exists(@."Custom Plan Provider") && @."Disk Usage" > 0)';

-- Whether workers run a node of ours in parallel_rows().
CREATE FUNCTION does_go_parallel(query text) RETURNS bool LANGUAGE sql
SET parallel_setup_cost = 0 SET parallel_tuple_cost = 0 SET min_parallel_table_scan_size = 0
SET hash_mem_multiplier = 1 SET work_mem = '4MB'
RETURN plan_of(wrapped(query), 'ANALYZE, TIMING OFF') @? 'strict $.** ? (@."Workers Launched" > 0).**."Custom Plan Provider"';

CREATE FUNCTION hinted_shape(query text) RETURNS text LANGUAGE sql SET skewjoin.mode = hint
RETURN shape(query);

-- Fail unless the query gives stock's rows in memory, spilled and in parallel,
-- and those runs really spill and go parallel.  Where the data or the query
-- rules that out, the caller demands less: 'spill', 'parallel' or just 'rows'.
CREATE FUNCTION verify(query text, demand text DEFAULT 'spill, parallel') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  expected text[] := stock_rows(query);
BEGIN
  ASSERT demand IN ('spill, parallel', 'spill', 'parallel', 'rows'), 'unknown demand';
  ASSERT sorted_rows(query) = expected, 'wrong rows';
  ASSERT spilled_rows(query) = expected, 'wrong rows when spilled';
  ASSERT parallel_rows(query, '4MB') = expected, 'wrong rows in parallel';
  ASSERT parallel_rows(query, '64kB') = expected, 'wrong rows when spilled in parallel';
  ASSERT demand !~ 'spill' OR does_spill(query), 'nothing spilled';
  ASSERT demand !~ 'parallel' OR does_go_parallel(query), 'nothing went parallel';
  RETURN format('%s rows: %s', cardinality(expected), hinted_shape(query));
END $$;

-- Customers 1 and 2 are hot, 0 has the Datum of a NULL, and 9999 does not exist.
CREATE TABLE orders AS
SELECT id,
       CASE WHEN id % 10 < 3 THEN 1 WHEN id % 10 = 3 THEN 2 WHEN id % 50 = 4 THEN NULL
            WHEN id % 50 = 5 THEN 0 WHEN id % 50 = 6 THEN 9999 ELSE id * 37 % 2500 END AS customer,
       nullif(id % 4, 3) AS region,
       id % 100 AS amount,
       CASE WHEN id % 9 > 0 THEN 'note ' || id END AS note
FROM generate_series(1, 5000) id;

-- Numbers 1 and 77 recur.  At the least work_mem, neither table fits.
CREATE TABLE customers AS
SELECT serial,
       CASE WHEN serial % 100 = 0 THEN NULL WHEN serial % 700 = 1 THEN 1 WHEN serial % 20 = 7 THEN 77
            WHEN serial = 3 THEN 0 ELSE serial END AS id,
       serial % 3 AS region,
       serial % 90 AS credit,
       'customer ' || serial AS name
FROM generate_series(1, 2000) serial;

CREATE TABLE regions AS SELECT * FROM (VALUES (0, 'north'), (1, 'south'), (1, 'south again'), (NULL, 'nowhere'), (7, 'far')) r (id, name);

CREATE TABLE split_orders (LIKE orders) PARTITION BY RANGE (customer);
CREATE TABLE split_orders_low (note text, gone int, amount int, region int, customer int, id int);
ALTER TABLE split_orders_low DROP gone;
ALTER TABLE split_orders ATTACH PARTITION split_orders_low FOR VALUES FROM (0) TO (1000);
CREATE TABLE split_orders_rest PARTITION OF split_orders DEFAULT;
INSERT INTO split_orders SELECT * FROM orders;

CREATE TABLE split_customers (LIKE customers) PARTITION BY RANGE (id);
CREATE TABLE split_customers_low PARTITION OF split_customers FOR VALUES FROM (0) TO (1000);
CREATE TABLE split_customers_rest PARTITION OF split_customers DEFAULT;
INSERT INTO split_customers SELECT * FROM customers;

ANALYZE orders, customers, regions, split_orders, split_customers;
