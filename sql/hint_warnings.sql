-- A hint that has no effect says why, once, and the statement still runs.
\pset format unaligned
\pset tuples_only on

SET skewjoin.mode = hint;
\set join 'count(*) FROM orders o JOIN regions r ON o.region = r.id'

-- Syntax.
SELECT /*+ skew_join(o) */ :join;
SELECT /*+ skew join(o), mapjion(r) */ :join;
SELECT /*+ skewjoin o */ :join;
SELECT /*+ skewjoin() */ :join;
SELECT /*+ skewjoin(o, r) */ :join;
SELECT /*+ skewjoin(o(region)((1)) */ :join;
SELECT /*+ skewjoin(o(region)('1)) */ :join;
SELECT /*+ skewjoin(o(region)((1, 2))) */ :join;
SELECT /*+ skewjoin(o(region)(one)) */ :join;
SELECT /*+ skewjoin(o((1), (2))) */ :join;
SELECT /*+ skewjoin【o】 */ :join;

SELECT /*+ query(1) */ :join;

-- Names and values.
SELECT /*+ skewjoin(x) */ :join;
SELECT /*+ skewjoin(orders) */ :join;
SELECT /*+ skewjoin(o(regoin)) */ :join;
SELECT * FROM orders o, (SELECT /*+ skewjoin(o) */ 1 FROM regions) q LIMIT 0;
SELECT /*+ no_skewjoin(x) */ :join;
SELECT /*+ skewjoin(o(region)('one')) */ :join;
SELECT /*+ skewjoin(o(region)(3000000000)) */ :join;

-- Joins.
SELECT /*+ skewjoin(o(amount)) */ :join;
SELECT /*+ skewjoin(o(amount)) */ count(*) FROM orders o LEFT JOIN regions r ON o.region = r.id WHERE amount = 1;
SELECT /*+ skewjoin(j) */ count(*) FROM (orders JOIN regions USING (id)) j;
SELECT /*+ skewjoin(o), skewjoin(r) */ :join;
SELECT /*+ skewjoin(o), mapjoin(r) */ :join;
SELECT /*+ skewjoin(o) */ count(*) FROM orders o JOIN regions r ON o.region < r.id;
SELECT /*+ skewjoin(o) */ count(*) FROM orders o JOIN regions r ON o.region::money = r.id::money;
SELECT /*+ skewjoin(o) */ count(*) FROM orders o FULL JOIN regions r ON o.region = r.id AND random() < o.id + r.id;

-- What stays out of reach gets its cause and a rewrite, and stock's plan.
CREATE FUNCTION cause(hint text, query text) RETURNS text LANGUAGE plpgsql SET client_min_messages = error AS $$
DECLARE
  plan jsonb := plan_of(format('/*+ %s */ %s', hint, query), 'VERBOSE');
  remedy text;
BEGIN
  ASSERT plan = plan_of(query, 'VERBOSE'), 'the plan changed';
  PERFORM set_config('skewjoin.strict', 'on', true);
  PERFORM plan_of(format('/*+ %s */ %s', hint, query), 'COSTS');
  RAISE 'no warning';
EXCEPTION WHEN feature_not_supported THEN
  GET STACKED DIAGNOSTICS remedy = PG_EXCEPTION_HINT;
  RETURN split_part(SQLERRM, ': ', 2) || E'\n  ' || remedy;
END $$;
SELECT cause('skewjoin(o)', 'SELECT 1 FROM orders o JOIN customers c ON o.customer = c.id OR o.amount = c.credit');
SELECT cause('skewjoin(o(customer))', 'SELECT 1 FROM orders o LEFT JOIN customers c ON coalesce(o.customer, -random() * 99) = c.id');
SELECT cause('skewjoin(o)', 'SELECT 1 FROM orders o JOIN customers c ON o.customer = c.id WHERE c.id = 1');
SELECT cause('skewjoin(o)', 'SELECT 1 FROM orders o JOIN customers c ON o.customer = c.id AND c.id = 1 AND o.customer = pg_backend_pid()');
SELECT cause('skewjoin(o)', 'SELECT 1 FROM orders o JOIN customers c ON make_date(2000, 1, o.id) = to_timestamp(c.id)::timestamp');
SELECT cause('skewjoin(o)', 'SELECT 1 FROM orders o WHERE amount = 1 OR customer NOT IN (SELECT id FROM customers)');
SELECT cause('skewjoin(c)', 'SELECT 1 FROM orders WHERE (customer, region) NOT IN (SELECT id, region FROM customers c)');
SELECT cause('skewjoin(o)', 'SELECT customer <> ALL (SELECT id FROM customers) FROM orders o');
SELECT cause('skewjoin(o)', 'SELECT 1 FROM orders o WHERE customer::money NOT IN (SELECT id::money FROM customers)');
SELECT cause('skewjoin(o)', 'SELECT 1 FROM orders o WHERE customer NOT IN (SELECT id FROM customers WHERE random() < 1)');
SELECT cause('skewjoin(o)', 'SELECT 1 FROM orders o WHERE (customer IN (SELECT id FROM customers)) IS NULL');
SELECT cause('skewjoin(o)', 'SELECT 1 FROM orders o JOIN customers c ON o.customer = c.id WHERE false');
SELECT cause('skewjoin(o)', 'SELECT count(*) FROM (SELECT DISTINCT customer FROM orders o) q JOIN customers c ON q.customer = c.id');
-- The rewrites work, and so do the keys on which NULL matches NULL.
SELECT shape('SELECT /*+ skewjoin(o(customer)(1, NULL)) */ 1 FROM orders o JOIN customers c ON o.customer IS NOT DISTINCT FROM c.id');
SELECT shape('SELECT /*+ skewjoin(c(id)) */ 1 FROM orders o JOIN customers c ON o.customer = c.id OR o.customer IS NULL AND c.id IS NULL');
SELECT shape('SELECT /*+ skewjoin(o) */ 1 FROM orders o JOIN customers c ON o.customer = c.id WHERE c.id BETWEEN 1 AND 1');
SELECT shape('SELECT /*+ skewjoin(o) */ 1 FROM (SELECT coalesce(customer, -random() * 99) k FROM orders) o JOIN customers c ON k = c.id') <> 'stock';

-- With no equality, mapjoin has nothing to change.
SELECT /*+ mapjoin(r) */ count(*) FROM orders o JOIN regions r ON o.region < r.id;

-- Definitions that lose their comments.
CREATE VIEW hinted_view AS SELECT /*+ skewjoin(o) */ :join;
CREATE MATERIALIZED VIEW hinted_matview AS SELECT /*+ skewjoin(o) */ :join;
CREATE FUNCTION hinted_atomic() RETURNS bigint BEGIN ATOMIC SELECT 1; SELECT /*+ skewjoin(o) */ :join; END;

-- A prepared statement warns when it is planned.
\set VERBOSITY terse
PREPARE lonely AS SELECT /*+ skewjoin(o) */ count(*) FROM orders o;
EXECUTE lonely;
EXECUTE lonely;

SET skewjoin.strict = on;
EXECUTE lonely;
SELECT /*+ skewjoin(o) */ :join;
SET skewjoin.mode = off;
EXECUTE lonely;
