-- The hint forces the node, among any other joins and planner settings.
\pset format unaligned
\pset tuples_only on

SELECT verify($$SELECT /*+ mapjoin(r), skewjoin(o) */ o.id, c.serial, r.name
  FROM orders o JOIN customers c ON o.customer = c.id JOIN regions r ON o.region = r.id$$);
SELECT verify($$SELECT /*+ skewjoin(o(customer)) */ o.id, c.serial, r.name
  FROM orders o LEFT JOIN (customers c LEFT JOIN regions r ON c.region = r.id) ON o.customer = c.id$$);

SET geqo_threshold = 2;
SELECT verify($$SELECT /*+ skewjoin(o(customer)(1)) */ count(*) FROM orders o JOIN customers c ON o.customer = c.id
  JOIN regions a ON c.region = a.id JOIN regions b ON a.name = b.name$$);
RESET geqo_threshold;

SET enable_partitionwise_join = on;
SELECT verify($$SELECT /*+ skewjoin(o(customer)) */ o.id, c.name FROM split_orders o LEFT JOIN split_customers c ON o.customer = c.id$$);
RESET enable_partitionwise_join;

-- Even where a nested loop would be far cheaper, and with stock's row estimate.
SET skewjoin.mode = hint;
CREATE TABLE indexed AS SELECT id FROM orders;
ALTER TABLE indexed ADD PRIMARY KEY (id);
ANALYZE indexed;
SELECT shape($$SELECT /*+ skewjoin(a) */ 1 FROM indexed a JOIN indexed b ON a.id + 1 = b.id WHERE a.id = 7$$);
SELECT plan_of('SELECT /*+ skewjoin(o) */ 1 FROM orders o JOIN customers c ON o.customer = c.id') -> 'Plan Rows' =
       plan_of('SELECT 1 FROM orders o JOIN customers c ON o.customer = c.id') -> 'Plan Rows';

-- A one-time filter is not lost, whether or not this version lets the join be hinted.
SET client_min_messages = error;
SELECT /*+ skewjoin(o) */ count(*) FROM orders o JOIN customers c ON o.customer = c.id WHERE now() < '2000-01-01';
RESET client_min_messages;

-- The planner is re-entered, and the inner call fails.
CREATE FUNCTION folded() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
  PERFORM /*+ skewjoin(c) */ 1 / 0 FROM orders o JOIN customers c ON o.customer = c.id;
EXCEPTION WHEN division_by_zero THEN
  RETURN 5;
END $$;
SELECT shape($$SELECT /*+ skewjoin(o) */ 1 FROM orders o JOIN customers c ON o.customer = c.id WHERE amount < folded()$$);

-- A statement's only join is first planned with no merge joins.  If the hint is of no use, the plan is stock's all the same.
CREATE TABLE two_columns AS SELECT id, amount AS other FROM orders;
ALTER TABLE two_columns ADD PRIMARY KEY (id);
ANALYZE two_columns;
SET enable_nestloop = off;
SET enable_seqscan = off;
SET work_mem = '64kB';
SET client_min_messages = error;
SELECT plan_of(replace(query, '*/', 'skewjoin(a(other)) */'), 'COSTS') = plan_of(query, 'COSTS'),
       plan_of(query, 'COSTS') #>> '{Plans, 0, Node Type}', shape(replace(query, '*/', 'skewjoin(a) */')),
       current_setting('enable_mergejoin')
FROM (VALUES ('SELECT /*+ */ count(*) FROM two_columns a JOIN indexed b USING (id)')) q (query);
RESET client_min_messages;

-- They are still there for the sake of an order.
SELECT plan_of('SELECT /*+ skewjoin(a) */ * FROM two_columns a JOIN indexed b USING (id) ORDER BY id LIMIT 3')
       #>> '{Plans, 0, Plans, 2, Node Type}';
RESET enable_nestloop;
RESET enable_seqscan;
RESET work_mem;

-- A plan for small tables takes small batches and no key filter, and must serve once they have grown.
CREATE TABLE outgrown WITH (autovacuum_enabled = off) AS SELECT * FROM customers LIMIT 20;
ANALYZE outgrown;
PREPARE grown AS SELECT /*+ skewjoin(a) */ count(*), sum(a.credit * b.serial) FROM outgrown a JOIN outgrown b USING (id);
EXECUTE grown;
INSERT INTO outgrown SELECT * FROM customers;
SET work_mem = '64kB';
EXECUTE grown;
SELECT count(*), sum(a.credit * b.serial) FROM outgrown a JOIN outgrown b USING (id);
SELECT plan_of('EXECUTE grown') @? 'strict $.** ? (@."Plan Rows" == 20 && @."Actual Rows" == 2020)';
RESET work_mem;
