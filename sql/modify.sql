-- UPDATE, DELETE, MERGE and row locks.  Concurrency is in specs/.
\pset format unaligned
\pset tuples_only on

-- Run the statement with and without its hint, undoing each, and compare the table.
CREATE FUNCTION effect(statement text, target regclass) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  result text[];
BEGIN
  EXECUTE statement;
  result := sorted_rows('TABLE ' || target);
  RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
  RETURN result;
END $$;
CREATE FUNCTION stock_effect(statement text, target regclass) RETURNS text[] LANGUAGE sql SET skewjoin.mode = off
RETURN effect(statement, target);

CREATE TABLE limits AS SELECT DISTINCT ON (id) id, credit FROM customers WHERE id IS NOT NULL ORDER BY id, credit;
ANALYZE limits;

SELECT target, split_part(statement, ' ', 1), hinted_shape(sql),
       effect(sql, target) = stock_effect(sql, target) AS as_stock, effect(sql, target) <> sorted_rows('TABLE ' || target) AS changed
FROM unnest('{orders, split_orders}'::regclass[]) target,
     unnest(ARRAY['UPDATE /*+ skewjoin(o) */ %s o SET amount = credit, customer = customer + 900 FROM limits l WHERE o.customer = l.id',
                  'DELETE /*+ skewjoin(o) */ FROM %s o USING limits l WHERE o.customer = l.id AND amount > credit',
                  'DELETE /*+ mapjoin(o) */ FROM %s o WHERE NOT EXISTS (SELECT FROM limits l WHERE o.customer = l.id)',
                  'MERGE /*+ skewjoin(o) */ INTO %s o USING limits l ON o.customer = l.id WHEN MATCHED AND amount > credit THEN DELETE
                   WHEN MATCHED THEN UPDATE SET amount = credit WHEN NOT MATCHED THEN INSERT (id, customer) VALUES (0, l.id)']) statement,
     format(statement, target) sql;

-- A partitioned target below another join, and a view as the target.
CREATE VIEW small_orders AS SELECT * FROM orders WHERE amount < 10;
SELECT hinted_shape(sql), effect(sql, target) = stock_effect(sql, target)
FROM (VALUES ('split_orders'::regclass, 'UPDATE /*+ skewjoin(o) */ split_orders o SET amount = a.credit + b.credit
                                         FROM limits a, limits b WHERE o.customer = a.id AND o.amount = b.id'),
             ('orders', 'DELETE /*+ skewjoin(s) */ FROM small_orders s USING limits l WHERE s.customer = l.id')) s (target, sql);

SELECT verify($$SELECT /*+ skewjoin(o) */ o.id, l.credit FROM orders o LEFT JOIN limits l ON o.customer = l.id FOR SHARE OF o$$, 'spill');
