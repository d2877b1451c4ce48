-- NOT IN as an anti join, with its rules for NULL and for an empty list.
\pset format unaligned
\pset tuples_only on
SET skewjoin.strict = on;

-- NULLs on the left, on the right, on both and on neither; an empty list.
SELECT verify($$SELECT /*+ skewjoin(o) */ id FROM orders o WHERE customer NOT IN (SELECT serial FROM customers)$$);
SELECT verify($$SELECT /*+ skewjoin(c(id)) */ id FROM orders o WHERE id NOT IN (SELECT id FROM customers c)$$, 'rows');
SELECT verify($$SELECT /*+ skewjoin(o(customer)) */ id FROM orders o WHERE customer NOT IN (SELECT id FROM customers)$$, 'rows');
SELECT verify($$SELECT /*+ mapjoin(c) */ id FROM orders o WHERE id NOT IN (SELECT serial * 2 FROM customers c)$$);
SELECT verify($$SELECT /*+ skewjoin(o) */ id FROM orders o WHERE customer NOT IN (SELECT id FROM customers WHERE credit < 0)$$, 'rows');

-- Other spellings, types and lists.
SELECT verify($$SELECT /*+ skewjoin(o) */ id FROM orders o WHERE amount > 5 AND customer <> ALL (SELECT serial::bigint FROM customers)$$);
SELECT verify($$SELECT /*+ skewjoin(o) */ id FROM orders o WHERE NOT (note IN (SELECT ('note ' || serial)::varchar FROM customers))$$);
SELECT verify($$SELECT /*+ skewjoin(o) */ id FROM orders o WHERE customer::numeric NOT IN (SELECT serial FROM customers UNION ALL SELECT 9999)$$);
SELECT verify($$SELECT /*+ skewjoin(c(id)) */ id FROM orders o WHERE customer NOT IN (SELECT DISTINCT id FROM customers c WHERE id > 1)$$, 'rows');
SELECT verify($$SELECT /*+ skewjoin(o) */ id FROM orders o WHERE customer NOT IN (SELECT 1 FROM customers)$$, 'rows');
SELECT verify($$WITH known AS MATERIALIZED (SELECT serial FROM customers)
  SELECT /*+ skewjoin(o) */ id FROM split_orders o WHERE customer NOT IN (SELECT serial FROM known WHERE serial NOT IN (SELECT amount FROM orders))$$, 'rows');

-- Above an outer join, and in ON.
SELECT verify($$SELECT /*+ skewjoin(o) */ o.id FROM orders o LEFT JOIN customers c ON c.serial = o.customer WHERE c.credit NOT IN (SELECT id FROM orders WHERE id > 9)$$);
SELECT verify($$SELECT /*+ skewjoin(o) */ o.id, c.id FROM orders o LEFT JOIN customers c ON c.serial = o.customer AND c.id NOT IN (SELECT amount FROM orders)$$);

-- All but the first stay subplans, since a nested loop would be worse.
SET skewjoin.mode = auto;
CREATE FUNCTION anti_joins(query text) RETURNS bigint LANGUAGE sql
RETURN (SELECT count(*) FROM jsonb_path_query(plan_of(query, 'VERBOSE'), 'strict $.** ? (@."Join Type" like_regex "Anti")'));
SELECT anti_joins(query), query FROM unnest(ARRAY[
  'SELECT FROM orders WHERE id NOT IN (SELECT id FROM customers)',
  'SELECT FROM orders WHERE id NOT IN (SELECT id FROM customers) OR id = 1',
  'SELECT FROM orders WHERE (id, region) NOT IN (SELECT id, region FROM customers)',
  'SELECT FROM orders WHERE id NOT IN (SELECT id FROM customers WHERE credit = amount)',
  'SELECT FROM orders WHERE id + random() NOT IN (SELECT id FROM customers)',
  'SELECT FROM orders WHERE id::money NOT IN (SELECT id::money FROM customers)',
  'SELECT FROM orders WHERE 5 NOT IN (SELECT id FROM customers)',
  'SELECT FROM orders o LEFT JOIN regions ON o.id NOT IN (SELECT id FROM customers)']) query;

-- Statements that change or lock rows; specs/concurrent_subquery.spec has their rechecks.
CREATE FUNCTION changed(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  nrows bigint;
BEGIN
  EXECUTE query;
  GET DIAGNOSTICS nrows = ROW_COUNT;
  RAISE no_data_found;
EXCEPTION WHEN no_data_found THEN
  RETURN format('%s rows, %s anti joins', nrows, anti_joins(query));
END $$;
SELECT set_config('skewjoin.mode', mode, false), changed(query) FROM unnest(ARRAY[
  'DELETE FROM orders WHERE customer NOT IN (SELECT serial FROM customers)',
  'UPDATE split_orders SET amount = 0 WHERE customer NOT IN (SELECT serial FROM split_customers UNION ALL SELECT 9999)',
  'SELECT id FROM orders WHERE id NOT IN (SELECT serial FROM customers) FOR UPDATE']) query, unnest('{off, auto}'::text[]) mode;

-- Between NOT NULL columns it is a plain equality, unless an outer join brings NULLs back.
CREATE TABLE required (id int NOT NULL);
INSERT INTO required SELECT generate_series(1, 300, 2);
SELECT plan_of(query, 'VERBOSE')::text ~ 'IS NOT FALSE', sorted_rows(query) = stock_rows(query) FROM unnest(ARRAY[
  'SELECT id FROM required WHERE id NOT IN (SELECT id FROM required WHERE id > 9)',
  'SELECT r.id FROM regions r LEFT JOIN required q USING (id) WHERE q.id NOT IN (SELECT id FROM required WHERE id > 9)',
  'SELECT id FROM required WHERE id NOT IN (SELECT q.id FROM regions r LEFT JOIN required q USING (id))']) query;
DROP TABLE required;

-- An index that gives the order for a LIMIT is worth more than the join, unless a hint asks for that.
CREATE TABLE paged AS SELECT id, customer FROM orders;
CREATE INDEX ON paged (id);
ANALYZE paged;
SELECT anti_joins(format('SELECT %s id FROM paged p WHERE customer NOT IN (SELECT serial FROM customers) ORDER BY %s LIMIT 5', hint, key))
FROM (VALUES ('', 'id'), ('', 'customer'), ('/*+ skewjoin(p) */', 'id')) variants (hint, key);
DROP TABLE paged;
