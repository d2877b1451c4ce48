-- Names that reach beneath their block, hints that meet, no_skewjoin, and what a hint does to its statement.
\pset format unaligned
\pset tuples_only on
SET skewjoin.mode = hint;
SET skewjoin.strict = on;
SET join_collapse_limit = 1;

-- The skewed keys alone, whichever way the joins face.
CREATE FUNCTION skewed(query text) RETURNS text LANGUAGE sql AS $$
  SELECT coalesce(string_agg(node -> 'Skew Key' ->> 0, ', '), 'stock') FROM nodes_of(plan_of(query, 'VERBOSE'), 'topk') node
$$;
CREATE VIEW purchases AS SELECT o.amount, c.id AS buyer, c.region FROM orders o JOIN customers c ON o.customer = c.id;
CREATE VIEW spending AS SELECT buyer, sum(amount) FROM purchases GROUP BY buyer;
CREATE FUNCTION purchases_over(least_amount int DEFAULT 0) RETURNS SETOF int LANGUAGE sql STABLE
AS 'SELECT buyer FROM purchases WHERE amount > least_amount';
CREATE FUNCTION big_purchases() RETURNS SETOF int LANGUAGE sql STABLE BEGIN ATOMIC SELECT * FROM purchases_over(least_amount => 50); END;

-- By alias, and then by table name; in subqueries, CTEs, views and functions.
SELECT skewed($$SELECT /*+ skewjoin(c) */ * FROM spending$$);
SELECT skewed($$SELECT /*+ skewjoin(customers(id)) */ * FROM spending$$);
SELECT skewed($$SELECT /*+ skewjoin(orders) */ * FROM (SELECT 1 FROM orders o JOIN customers orders ON o.customer = orders.id) q$$);
SELECT skewed($$WITH w AS MATERIALIZED (TABLE purchases) SELECT (SELECT /*+ skewjoin(c) */ count(*) FROM w)$$);
SELECT skewed($$/*+ skewjoin(c) */ SELECT 1 UNION SELECT buyer FROM purchases$$);
SELECT skewed($$SELECT (SELECT /*+ skewjoin(c) */ count(*) FROM purchases_over())$$);
SELECT skewed($$SELECT /*+ skewjoin(c) */ * FROM big_purchases()$$);

-- The block's own name comes first.
SELECT skewed($$SELECT /*+ skewjoin(c) */ 1 FROM purchases p JOIN regions c ON c.id = p.region$$);

-- A view that is joined to nothing stands for the joins inside it.
SELECT verify($$SELECT /*+ skewjoin(purchases) */ * FROM purchases$$);
SELECT skewed($$SELECT /*+ skewjoin(spending(buyer)) */ * FROM spending$$);
SELECT shape($$SELECT /*+ mapjoin(purchases) */ * FROM purchases$$);

-- The block that wrote a join wins it, and the other does not complain.
SELECT skewed($$SELECT /*+ skewjoin(o) */ * FROM (SELECT /*+ skewjoin(c) */ 1 FROM orders o JOIN customers c ON o.customer = c.id) q$$);
SELECT skewed($$SELECT /*+ skewjoin(c) */ 1 FROM (SELECT /*+ mapjoin(o) */ * FROM orders o) q JOIN customers c ON q.customer = c.id$$);
SELECT skewed($$WITH w AS (SELECT /*+ skewjoin(o) */ * FROM orders o) SELECT /*+ skewjoin(c) */ 1 FROM w JOIN customers c ON w.customer = c.id$$);
SELECT skewed($$SELECT 1 FROM (SELECT /*+ skewjoin(c) */ * FROM customers c) p JOIN (SELECT /*+ skewjoin(o) */ * FROM orders o) q ON customer = p.id$$);

-- A hint that applies mends the other joins.  One that does not leaves stock's plan.
\set three '1 FROM orders o JOIN orders p ON o.id = p.id JOIN customers c ON p.customer = c.id'
SELECT count(*) FROM nodes_of(plan_of('SELECT /*+ skewjoin(c) */ ' || :'three', 'COSTS'));
SET skewjoin.hints = 'skewjoin(customers(credit))';
SELECT shape('SELECT ' || :'three');
RESET skewjoin.hints;
SELECT shape('SELECT /*+ mapjoin(r) */ ' || :'three' || ' JOIN regions r ON r.id > c.credit');

-- no_skewjoin, in any mode and over any other hint.
SET skewjoin.mode = force;
SELECT hint, (SELECT count(*) FROM nodes_of(plan_of(format('SELECT /*+ %s */ %s', hint, :'three'), 'COSTS')))
FROM unnest(ARRAY['', 'no_skewjoin(o)', 'no_skewjoin(p)', 'no_skewjoin(o c)', 'no_skewjoin()',
                  'skewjoin(p) no_skewjoin(c)', 'skewjoin(c) no_skewjoin(p)', 'skewjoin(c) no_skewjoin()']) hint;
SELECT shape($$SELECT /*+ no_skewjoin(purchases) */ * FROM purchases$$);
SET skewjoin.hints = 'no_skewjoin(orders)';
SELECT shape($$SELECT /*+ skewjoin(c) */ * FROM purchases$$);
RESET skewjoin.hints;
SET skewjoin.mode = hint;

-- A shard's name matches its table's only beside Citus, which is known by its setting.
CREATE TEMP TABLE orders_102008 AS TABLE orders;
CREATE TEMP TABLE orders_2024q1 AS TABLE orders;
SET skewjoin.hints = 'skewjoin(orders)';
SELECT skewed($$SELECT 1 FROM orders_102008 s JOIN customers c ON s.customer = c.id$$);
SET citus.version = 'stand-in';
SELECT skewed($$SELECT 1 FROM orders_102008 s JOIN customers c ON s.customer = c.id$$);
SELECT skewed($$SELECT 1 FROM orders_2024q1 s JOIN customers c ON s.customer = c.id$$);
