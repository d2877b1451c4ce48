-- An expression is evaluated as often as in stock, and on no row that stock keeps from it.
\pset format unaligned
\pset tuples_only on

CREATE TEMP SEQUENCE calls;
CREATE FUNCTION doubled(n int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 2 * n; END';

-- Under a sort that it then drops, the planner gives the join a new target list in place.
SELECT verify(format('SELECT /*+ skewjoin(o) */ o.region, %s FROM orders o JOIN customers c ON o.customer = c.id
                      WHERE o.region = 1 AND o.id < 400 ORDER BY o.region %s', computed, rest), 'rows')
FROM (VALUES ('doubled(o.id)', ''), ('generate_series(1, c.region)', ''),
             ('(SELECT count(*) FROM regions r WHERE r.id <= o.amount)', 'LIMIT 10000')) v (computed, rest);

SET skewjoin.mode = force;
CREATE TABLE numbered AS
SELECT o.region, nextval('calls') AS n FROM orders o JOIN customers c ON o.customer = c.id WHERE o.region = 1 ORDER BY o.region;
SELECT count(*), count(DISTINCT n), max(n) FROM numbered;
SELECT plan_of('SELECT o.region, random() FROM orders o JOIN customers c ON o.customer = c.id
                WHERE o.region = 1 ORDER BY o.region', 'VERBOSE') -> 'Output';

-- A volatile condition above a lateral join is tested once for each row.
SET join_collapse_limit = 1;
ALTER SEQUENCE calls RESTART;
SELECT count(*), currval('calls')
FROM regions r CROSS JOIN LATERAL (SELECT g, c.credit FROM generate_series(1, length(r.name) * 20) g JOIN customers c ON c.serial = g) x
WHERE (nextval('calls') + 0 * (length(r.name) + x.g + x.credit)) % 2 = 0;
RESET join_collapse_limit;
RESET skewjoin.mode;

-- One in a subquery of an outer join's ON, too: no row is both matched and null-extended.
SET work_mem = '64kB';
ALTER SEQUENCE calls RESTART;
SELECT count(*) FILTER (WHERE matched > 0 AND matched < total) AS both_ways, sum(matched), currval('calls')
FROM (SELECT /*+ skewjoin(o(customer)(1, 2)) */ count(o.id) AS matched, count(*) AS total
      FROM customers c LEFT JOIN orders o ON o.customer = c.id AND (SELECT nextval('calls') % 5 = 0 WHERE o.id + c.serial > 0)
      GROUP BY c.serial) q;
RESET work_mem;

-- A later key is not computed where an earlier one is NULL.
CREATE TABLE spelled AS SELECT region, CASE WHEN region IS NULL THEN 'none' ELSE customer::text END AS customer FROM orders;
ANALYZE spelled;
SELECT /*+ skewjoin(s) */ count(*) FROM spelled s JOIN customers c ON s.region = c.region AND s.customer::int = c.id;

-- Row security leaves the order of a join's other conditions alone.
CREATE TABLE policed AS SELECT 1 AS k, 0 AS x, 0 AS y, 0 AS z;
CREATE TABLE unpoliced AS TABLE policed;
ALTER TABLE policed ENABLE ROW LEVEL SECURITY;
CREATE POLICY positive ON policed USING (k > 0);
SET ROLE pg_read_all_data;
SELECT verify($$SELECT /*+ skewjoin(a) */ 1 FROM policed a JOIN unpoliced b USING (k)
  WHERE (a.x <> b.x OR a.y <> b.y OR a.z <> b.z) AND a.x / b.x > 0$$, 'rows');
RESET ROLE;

-- A condition without a column holds, inside a security barrier too.
CREATE VIEW for_nobody WITH (security_barrier) AS
SELECT o.id FROM orders o JOIN customers c ON o.customer = c.id WHERE current_user = 'nobody';
SET skewjoin.mode = force;
SELECT count(*) FROM for_nobody;
RESET skewjoin.mode;

-- A rescanned Gather would keep the first LIMIT for its workers.
SELECT verify($$SELECT n, (SELECT count(*) FROM (SELECT /*+ skewjoin(o) */ o.id FROM orders o JOIN customers c ON o.customer = c.id LIMIT n) q)
  FROM (VALUES (1), (1000000)) v (n)$$, 'spill');

-- Given values follow the hint's columns, in whatever order the join has its keys.
SELECT hint, (node ->> 'Hot Rows')::int
FROM unnest('{"o(customer, region)((1, 2))", "o(region, customer)((2, 1))"}'::text[]) hint,
     nodes_of(plan_of(format('SELECT /*+ skewjoin(%s) */ o.id FROM orders o
                              LEFT JOIN customers c ON o.customer = c.id AND o.region = c.region', hint))) node;

-- An expression so large that the least work_mem has room for one row at a time.
SELECT verify(format('SELECT /*+ skewjoin(o) */ c.region, sum(CASE o.id %s ELSE o.amount / 4.0 END)
                      FROM orders o JOIN customers c ON o.customer = c.id WHERE o.id < 400 GROUP BY 1',
                     string_agg(format('WHEN %s THEN c.credit + 0.%1$s', i), ' ')), 'rows')
FROM generate_series(1, 300) i;
