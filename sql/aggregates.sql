-- An aggregate above the join takes its rows in batches.
\pset format unaligned
\pset tuples_only on

SELECT verify($$SELECT /*+ skewjoin(o) */ count(*), count(note), count(c.id), sum(amount), sum(credit), sum(o.region)
  FROM orders o FULL JOIN customers c ON o.customer = c.id$$);

-- States by value, by reference and internal; strict and not; expressions and FILTER.
SELECT verify($$SELECT /*+ skewjoin(o) */ max(note), min(credit), avg(amount), sum(amount::int8 * credit), var_pop(credit),
  sum(credit::float8), bool_or(amount > credit), sum(length(name)) FILTER (WHERE o.region < 2) FROM orders o JOIN customers c ON o.customer = c.id$$);

-- No rows, and no values.
SELECT verify($$SELECT /*+ skewjoin(o) */ count(*), sum(amount), max(name) FROM orders o JOIN customers c ON o.customer = c.id + 100000$$);
SELECT verify($$SELECT /*+ skewjoin(o) */ count(credit), sum(credit), max(name) FROM orders o LEFT JOIN customers c ON o.customer = c.id + 100000$$);

-- Groups: one key with NULLs, several keys, text, and more than fit.
SELECT verify($$SELECT /*+ skewjoin(o) */ o.region, count(*), sum(credit), max(name) FROM orders o JOIN customers c ON o.customer = c.id GROUP BY 1$$);
SELECT verify($$SELECT /*+ skewjoin(o) */ o.region, c.region, count(*) FROM orders o LEFT JOIN customers c ON o.customer = c.id GROUP BY 1, 2$$);
SELECT verify($$SELECT /*+ skewjoin(o) */ name, sum(amount) FROM orders o JOIN customers c ON o.customer = c.id GROUP BY 1 HAVING count(*) > 1$$);
SELECT verify($$SELECT /*+ skewjoin(o) */ o.id, sum(credit), avg(credit) FROM orders o JOIN customers c ON o.customer = c.id GROUP BY 1$$);

-- Keys that are equal but not identical are one group.
CREATE TABLE scaled AS SELECT customer, round(amount % 3, id % 2) AS k FROM orders;
SELECT verify($$SELECT /*+ skewjoin(s) */ count(*) FROM scaled s JOIN customers c ON s.customer = c.id GROUP BY k$$);

-- Groups do not outlive a rescan.
SELECT verify($$SELECT r.id, q.* FROM regions r, LATERAL (SELECT /*+ skewjoin(o) */ c.region, sum(amount)
  FROM orders o JOIN customers c ON o.customer = c.id WHERE o.region = r.id GROUP BY 1) q$$, 'spill');

-- These need every row.
SELECT verify($$SELECT /*+ skewjoin(o) */ count(DISTINCT credit), sum(amount) FROM orders o JOIN customers c ON o.customer = c.id$$);
SELECT verify($$SELECT /*+ skewjoin(o) */ o.region, c.region, count(*) FROM orders o JOIN customers c ON o.customer = c.id GROUP BY ROLLUP (1, 2)$$);

SELECT /*+ skewjoin(o) */ sum(amount * 2147483647) FROM orders o JOIN customers c ON o.customer = c.id;
