-- Which block and which FROM item a hint means, in every kind of statement.
\pset format unaligned
\pset tuples_only on

-- With strict, any hint that is read but not used is an error.
SET skewjoin.mode = hint;
SET skewjoin.strict = on;

SELECT shape($$/*+ skewjoin(o) */ WITH r AS MATERIALIZED (SELECT 1 FROM regions o) SELECT 1 FROM r, orders o JOIN customers c ON o.customer = c.id$$);
SELECT shape($$SELECT 1 FROM orders o JOIN customers c ON o.customer = c.id /*+ skewjoin(c) */$$);
SELECT shape($$SELECT /*+ skewjoin(public.orders) */ FROM orders JOIN customers USING (id)$$);
SELECT shape($$SELECT 1 FROM (SELECT /*+ skewjoin(orders) */ FROM orders JOIN customers USING (id) LIMIT 1) q$$);

-- The same aliases in sibling blocks.
SELECT shape($$SELECT /*+ skewjoin(o) */ 1 FROM orders o JOIN customers c ON o.customer = c.id UNION ALL
  SELECT 2 FROM orders o JOIN customers c ON o.customer = c.id UNION ALL
  /*+ skewjoin(c) */ SELECT 3 FROM orders o JOIN customers c ON o.customer = c.id$$);
SELECT shape($$SELECT (SELECT /*+ skewjoin(c) */ count(*) FROM orders o JOIN customers c ON o.customer = c.id)
  FROM orders o JOIN customers c ON o.customer = c.id$$);

-- Views, subqueries, CTEs, functions and VALUES lists, pulled up or not.
CREATE VIEW regional_orders AS SELECT o.customer AS buyer, r.name FROM orders o JOIN regions r ON o.region = r.id;
CREATE FUNCTION orders_over(least_amount int) RETURNS TABLE (buyer int) LANGUAGE sql STABLE
AS 'SELECT customer FROM orders WHERE amount > least_amount';
SET join_collapse_limit = 1;
SELECT shape($$SELECT /*+ skewjoin(s(buyer)) */ s.name FROM regional_orders s JOIN customers c ON s.buyer = c.id$$);
RESET join_collapse_limit;
SELECT shape($$SELECT /*+ skewjoin(q(code)('1')) */ 1 FROM (SELECT customer::text AS code FROM orders) q JOIN customers c ON code = name$$);
SELECT shape($$WITH w AS (SELECT * FROM orders) SELECT /*+ skewjoin(w(customer)) */ 1 FROM w JOIN customers c ON w.customer = c.id$$);
SELECT shape($$WITH w AS MATERIALIZED (SELECT * FROM orders) SELECT /*+ skewjoin(y) */ 1 FROM w x JOIN w y ON x.id = y.customer$$);
SELECT shape($$SELECT /*+ skewjoin(f(buyer)) */ 1 FROM orders_over(least_amount => 5) f JOIN customers c ON f.buyer = c.id$$);
SELECT shape($$SELECT /*+ skewjoin(g) */ 1 FROM generate_series(1, 9) g JOIN customers c ON g = c.id$$);
SELECT shape($$SELECT /*+ skewjoin(v(k)) */ 1 FROM (VALUES (1), (1), (2)) v (k) JOIN customers c ON k = c.id$$);

-- A pulled-up block's hint reaches its parent's join.
SELECT shape($$SELECT 1 FROM customers c WHERE c.id IN (SELECT /*+ skewjoin(o) */ customer FROM orders o)$$);

-- A column that the planner replaces by a constant.
SELECT shape($$SELECT /*+ skewjoin(o(region, customer)((1, 2))) */ 1 FROM orders o JOIN customers c ON o.customer = c.id AND o.region = c.region
  WHERE o.region = 1$$);

SELECT shape($$SELECT /*+ skewjoin(o(region, customer)((1, 2))) */ 1 FROM orders o LEFT JOIN customers c
  ON o.customer = c.id AND o.region = c.region WHERE o.region = 1$$) ~ '^Left SkewJoin';

-- A hint in a SQL function keeps it from being inlined, and works.
CREATE FUNCTION hinted_body() RETURNS SETOF int LANGUAGE sql STABLE
AS 'SELECT /*+ skewjoin(nobody) */ o.id FROM orders o JOIN customers c ON o.customer = c.id';
\set VERBOSITY terse
SELECT count(*) FROM hinted_body();
\set VERBOSITY default

-- An inlined function that changes takes the cached plan with it.
PREPARE inlined AS SELECT /*+ skewjoin(f) */ count(*) FROM orders_over(50) f JOIN customers c ON f.buyer = c.id;
EXECUTE inlined;
CREATE OR REPLACE FUNCTION orders_over(least_amount int) RETURNS TABLE (buyer int) LANGUAGE sql STABLE
AS 'SELECT customer FROM orders WHERE amount < least_amount - 45';
EXECUTE inlined;

-- Other statements.
CREATE TABLE sink (id int);
SELECT shape($$INSERT INTO sink SELECT /*+ skewjoin(o) */ o.id FROM orders o JOIN customers c ON o.customer = c.id$$);
SELECT shape($$INSERT /*+ skewjoin(o) */ INTO sink SELECT o.id FROM orders o JOIN customers c ON o.customer = c.id$$);
SELECT shape($$CREATE TABLE made AS SELECT /*+ skewjoin(o) */ o.id FROM orders o JOIN customers c ON o.customer = c.id$$);
SELECT shape($$DECLARE d CURSOR FOR SELECT /*+ skewjoin(o) */ o.id FROM orders o JOIN customers c ON o.customer = c.id$$);
PREPARE generic (int) AS SELECT /*+ skewjoin(o) */ 1 FROM orders o JOIN customers c ON o.customer = c.id WHERE amount = $1;
SET plan_cache_mode = force_generic_plan;
SELECT shape($$EXECUTE generic (1)$$);

-- The text is scanned only as far as a hint or a block may come.
SELECT shape(format('SELECT %s o.id FROM orders o JOIN customers c ON o.customer = c.id %s', head, tail))
FROM (VALUES ('', $$WHERE note <> '/*+ mapjoin(c) */' /*+ skewjoin(o) */$$),
             ('/*+ mapjoin(o) */', 'UNION ALL sElEcT o.id FROM orders o JOIN regions r ON o.region = r.id'),
             ('/*+ skewjoin(o) */', $$WHERE note <> 'select /*+'$$)) q (head, tail);

-- A hint ahead of a query waits for its main block.
ALTER TABLE sink ADD PRIMARY KEY (id);
SELECT shape(format(statement, '/*+ skewjoin(o) */', 'SELECT o.id FROM orders o JOIN customers c ON o.customer = c.id'))
FROM unnest(ARRAY['%s INSERT INTO sink (%s) ON CONFLICT (id) DO UPDATE SET id = 1',
                  '%s (%s) FOR UPDATE',
                  '%s WITH r AS (SELECT 1 FROM regions o) (%s)',
                  'WITH i AS (INSERT %s INTO sink %s) SELECT 1',
                  'SELECT 1 FROM (%s WITH r AS (SELECT 1) %s) q',
                  '%s CREATE TABLE made WITH (fillfactor = 90) AS (%s)']) statement;

-- One of two references to an inlined CTE; a renamed column of an updated view; a rule.
SELECT verify($$WITH w AS NOT MATERIALIZED (SELECT * FROM orders)
  SELECT (SELECT /*+ skewjoin(y) */ count(*) FROM w x JOIN w y ON x.id = y.customer)$$);
CREATE VIEW renamed AS SELECT amount, customer AS buyer FROM orders;
SELECT shape($$UPDATE /*+ skewjoin(renamed(buyer)) */ renamed SET amount = 0 FROM customers c WHERE buyer = c.id$$);
CREATE TABLE redirected (id int);
CREATE RULE redirect AS ON INSERT TO redirected DO INSTEAD INSERT INTO sink VALUES (new.id);
SELECT shape($$INSERT INTO redirected SELECT /*+ skewjoin(o) */ o.id FROM orders o JOIN customers c ON o.customer = c.id$$);

-- The aliases inside an inlined function are not the statement's, and a function that never runs is not evaluated.
CREATE FUNCTION placed() RETURNS SETOF orders LANGUAGE sql STABLE AS 'SELECT o.* FROM orders o JOIN regions r ON r.id = o.region';
SELECT shape($$SELECT /*+ skewjoin(o) */ CASE WHEN false THEN (SELECT count(*) FROM generate_series(1, 1 / 0)) END
  FROM placed() p JOIN customers o ON p.customer = o.id$$);

-- That these are read shows in the name that each complains of.
RESET skewjoin.strict;
\set VERBOSITY terse
COPY (SELECT /*+ skewjoin(in_copy) */ 1) TO STDOUT;
DO $$BEGIN PERFORM /*+ skewjoin(in_plpgsql) */ 1; END$$;
SELECT /*+ skewjoin(first) */ 1 \; SELECT 2 \; /*+ skewjoin(third) */ SELECT 3;
CREATE TEMP TABLE one AS SELECT /*+ skewjoin(first) */ 1 \; CREATE TEMP TABLE two AS SELECT /*+ skewjoin(second) */ 2;
CREATE TEMP TABLE three AS SELECT /*+ skewjoin(first) */ \; CREATE TEMP TABLE four AS SELECT;

-- A statement that is planned again when its text would no longer scan.
PREPARE quoted AS SELECT /*+ skewjoin(o) */ count(*), '\' FROM orders o JOIN customers c ON o.customer = c.id;
SET standard_conforming_strings = off;
EXECUTE quoted;
