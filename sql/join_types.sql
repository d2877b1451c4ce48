-- Every join type, with either input hinted and either held.
\pset format unaligned
\pset tuples_only on

-- mapjoin fixes the held input.
SELECT type, hint, verify(format('SELECT /*+ %s */ o.id, o.note, c.serial, c.name FROM orders o %s JOIN customers c
                                  ON o.customer = c.id', hint, type))
FROM unnest('{INNER, LEFT, RIGHT, FULL}'::text[]) type,
     unnest('{skewjoin(o), skewjoin(c), mapjoin(o), mapjoin(c)}'::text[]) hint;

-- A further condition decides which rows have matched.
SELECT type, hint, verify(format('SELECT /*+ %s */ o.id, c.serial FROM orders o %s JOIN customers c
                                  ON o.customer = c.id AND o.amount < c.credit', hint, type))
FROM unnest('{INNER, LEFT, RIGHT, FULL}'::text[]) type,
     unnest('{skewjoin(o), "skewjoin(c(id)(1, 77))", mapjoin(o)}'::text[]) hint;

SELECT test, hint, more, verify(format('SELECT /*+ %s */ c.serial, c.name FROM customers c
                                        WHERE %s (SELECT FROM orders o WHERE o.customer = c.id %s)', hint, test, more))
FROM unnest('{EXISTS, NOT EXISTS}'::text[]) test,
     unnest('{skewjoin(o), skewjoin(c), mapjoin(o), mapjoin(c)}'::text[]) hint,
     unnest('{"", AND o.amount < c.credit}'::text[]) more;

-- WHERE sees null-extended rows, and an equality in it is no key.
SELECT verify($$SELECT /*+ skewjoin(o) */ o.id, c.serial FROM orders o LEFT JOIN customers c ON o.customer = c.id
  WHERE o.region = coalesce(c.region, 2)$$);

-- The planner may join a semi join's inner key to a third table.
SELECT verify($$SELECT /*+ skewjoin(o) */ o.id, r.name FROM orders o JOIN regions r ON r.id = o.customer
  WHERE o.customer IN (SELECT id FROM customers)$$, 'parallel');

-- A semi join to part of its left side.
SELECT verify($$SELECT /*+ skewjoin(o) */ a.name, b.name FROM regions a, regions b
  WHERE (a.id, b.id) IN (SELECT customer, region FROM orders o)$$, 'rows');

-- Placeholders below the join, and computed at it.
SELECT verify($$SELECT r.name, q.* FROM regions r LEFT JOIN (
  SELECT /*+ skewjoin(o) */ o.region, coalesce(c.credit, -1) + o.amount AS total, c.one
  FROM orders o LEFT JOIN (SELECT *, 1 AS one FROM customers) c ON o.customer = c.id) q ON q.region = r.id$$);

-- Empty inputs, and inputs with only NULL keys.
SELECT verify($$SELECT /*+ skewjoin(o) */ o.id, c.id FROM (SELECT * FROM orders WHERE id < 0) o FULL JOIN customers c ON o.customer = c.id$$, 'parallel');
SELECT verify($$SELECT /*+ mapjoin(c) */ o.id, c.id FROM orders o LEFT JOIN (SELECT * FROM customers WHERE id < 0) c ON o.customer = c.id$$, 'parallel');
SELECT verify($$SELECT /*+ skewjoin(o) */ o.id, c.name FROM orders o FULL JOIN customers c ON o.customer + nullif(o.id, o.id) = c.id$$);

-- Whole rows and system columns.
SELECT verify($$SELECT /*+ skewjoin(o) */ o, c, o.ctid, c.tableoid::regclass FROM split_orders o FULL JOIN customers c ON o.customer = c.id$$);
