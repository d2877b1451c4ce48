-- A held side's keys filter the scans beneath the streamed side; and dense keys address an array.
\pset format unaligned
\pset tuples_only on

CREATE TABLE wanted AS SELECT i * 50 + 3 AS id, 'note ' || i * 50 + 3 AS note, i % 3 AS region FROM generate_series(0, 1999) i;
ANALYZE wanted;

-- For each join from the top: did its filter remove rows?
CREATE FUNCTION filters(query text) RETURNS text LANGUAGE sql AS $$
  SELECT string_agg(((node ->> 'Rows Removed by Key Filter')::int > 0)::text, ', ') FROM nodes_of(plan_of(query)) node
$$;
CREATE FUNCTION spilled_filters(query text) RETURNS text LANGUAGE sql SET work_mem = '64kB' SET hash_mem_multiplier = 1
RETURN filters(query);

SELECT split_part(verify(query), ':', 1), filters(query), spilled_filters(query)
FROM unnest(ARRAY['JOIN wanted w ON o.id = w.id', 'JOIN wanted w ON o.note = w.note',
                  'JOIN wanted w ON o.id = w.id AND o.region = w.region', 'RIGHT JOIN wanted w ON o.id = w.id',
                  'LEFT JOIN wanted w ON o.id = w.id', 'JOIN wanted w ON ARRAY[o.id] = ARRAY[w.id]',
                  'JOIN (SELECT id, note FROM orders) w ON o.id = w.id']) how,
     format('SELECT /*+ mapjoin(w) */ o.amount, w.note FROM orders o %s', how) query;

-- Through another join, to its streamed or held input.
SET join_collapse_limit = 1;
SELECT type, held, split_part(verify(query), ':', 1), filters(query)
FROM unnest('{INNER, LEFT}'::text[]) type, unnest('{o, c}'::text[]) held,
     format('SELECT /*+ mapjoin(%s, w) */ o.id, c.serial FROM orders o %s JOIN customers c ON o.customer = c.id
             JOIN wanted w ON o.id = w.id', held, type) query;

-- Not to an input whose missing rows would be null-extended: those would then match the NULL here.
SELECT type, split_part(verify(format('SELECT /*+ mapjoin(c, w) */ o.id, c.serial FROM customers c %s JOIN orders o ON o.customer = c.id
  JOIN (SELECT nullif(id, 3) AS id FROM wanted ORDER BY wanted.id LIMIT 20) w ON o.id IS NOT DISTINCT FROM w.id', type), 'spill'), ':', 1)
FROM unnest('{LEFT, FULL}'::text[]) type;

-- A held side that was filtered is read again when the keys above it change.
SELECT verify($$SELECT n, (SELECT /*+ mapjoin(o, w) */ sum(o.id + c.serial) FROM orders o JOIN customers c ON o.customer = c.id
  JOIN wanted w ON o.id = w.id + n) FROM generate_series(0, 3) n$$, 'spill');
RESET join_collapse_limit;

-- Only unique keys that fill their range are addressed, but for a semi join repeats do no harm.
CREATE FUNCTION cold_path(query text) RETURNS text LANGUAGE sql AS $$
  SELECT node ->> 'Cold Path' FROM nodes_of(plan_of(query)) node
$$;
SELECT key, type, split_part(verify(query, 'rows'), ':', 1), cold_path(query)
FROM unnest(ARRAY['nullif(serial - 200, 7)', 'least(serial, 399) + serial / 400 * -9', 'serial * 1000',
                  '9223372036854775807 - serial', '(serial % 2 * 2 - 1) * 9223372036854775807']) key,
     unnest('{INNER, FULL}'::text[]) type,
     format('SELECT /*+ skewjoin(o) */ o.id, c.name FROM orders o
             %s JOIN (SELECT %s AS k, name FROM customers WHERE serial <= 400 OFFSET 0) c ON o.customer = c.k', type, key) query;
SELECT split_part(verify(query, 'rows'), ':', 1), cold_path(query) FROM format('SELECT /*+ skewjoin(o) */ o.id FROM orders o
  WHERE NOT EXISTS (SELECT FROM customers c WHERE c.id = o.customer)') query;

-- Given values are hot in whichever order the hint names the keys.
SELECT node -> 'Hot Rows' FROM unnest(ARRAY['(customer, region)((1, 2))', '(region, customer)((2, 1))']) given,
  nodes_of(plan_of(format('SELECT /*+ skewjoin(o%s) */ FROM orders o LEFT JOIN customers c
                           ON o.customer = c.id AND o.region = c.region', given))) node;

DROP TABLE wanted;
