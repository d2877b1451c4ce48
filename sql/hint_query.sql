-- query() in skewjoin.hints, and what SET says of a value.
\pset format unaligned
\pset tuples_only on
SET skewjoin.mode = hint;

SET compute_query_id = off;
SET skewjoin.hints = 'query(1), query(2, skewjoin(orders))';
SET compute_query_id = on;

CREATE FUNCTION id_of(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (VERBOSE, FORMAT JSON) ' || query INTO plan;
  RETURN plan -> 0 -> 'Query Identifier';
END $$;
CREATE FUNCTION set_hints(hints text, id numeric) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('SET skewjoin.hints = %L', format(hints, id));
END $$;

\set one 'SELECT o.id FROM orders o JOIN customers c ON o.customer = c.id WHERE amount > '
\set other 'SELECT c.id FROM orders o JOIN customers c ON o.customer = c.id'
SELECT id_of(:'one' || '5') AS id \gset
PREPARE cached (int) AS :one $1;
SET plan_cache_mode = force_generic_plan;
SELECT shape('EXECUTE cached (1)');

-- Only that statement, whatever its constants and comments.
SELECT set_hints('query(%s, skewjoin(customers))', :id);
SELECT shape(:'one' || '7 /* again */'), shape(:'other');
SELECT set_hints('query(%s mapjoin(customers))', id_of('EXECUTE cached (1)'));
SELECT shape('EXECUTE cached (1)'), shape(:'other');

-- Alone it means auto.  The identifier may be unsigned, or quoted.
SELECT set_hints('query("%s")', (:id + 2::numeric ^ 64)::numeric(20) % (2::numeric ^ 64)::numeric(20));
SELECT shape(:'one' || '7') <> 'stock', shape(:'other');

-- It can take back a statement's own hint.
SET skewjoin.strict = on;
SELECT set_hints('query(%s, no_skewjoin())', :id);
SELECT shape('/*+ skewjoin(c) */' || :'one' || '7'), shape('/*+ skewjoin(c) */' || :'other');
RESET skewjoin.strict;

-- The hints reach a statement that is run, and not only explained: this value is read when they do.
SELECT set_hints($$query(%s, skewjoin(orders(customer)('x')))$$, :id);
:one 100;
:other LIMIT 0;

SET skewjoin.hints = 'query()';
SET skewjoin.hints = 'query(0)';
SET skewjoin.hints = 'query(18446744073709551616)';
SET skewjoin.hints = 'query(1, SeqScan(o))';
SET skewjoin.hints = 'query(1, query(2))';
SET skewjoin.hints = 'query(1, skewjoin(orders)';
SET skewjoin.hints = 'query(1, skewjoin(orders(1)))';

-- A name that can only be an alias is pointed out when it is set, but not by each call or worker.
SET skewjoin.hints = 'skewjoin(ordres), query(-1, no_skewjoin(customers))';
SELECT cardinality(parallel_rows(:'other', '4MB'));
RESET skewjoin.hints;
CREATE FUNCTION shape_with_alias(query text) RETURNS text LANGUAGE sql SET skewjoin.hints = 'skewjoin(c)' RETURN shape(query);
SELECT shape_with_alias(:'other');
