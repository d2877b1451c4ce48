-- Ways to write a hint, and text that only looks like one.
\pset format unaligned
\pset tuples_only on

SET skewjoin.mode = hint;

-- The hot keys that the plan has for a hint.
CREATE FUNCTION given(hint text) RETURNS text LANGUAGE sql AS $$
  SELECT coalesce((SELECT concat_ws(' ', node ->> 'Skew Key', node ->> 'Hot Keys') FROM nodes_of(plan_of(format(
    'SELECT %s 1 FROM orders o JOIN customers c ON o.customer = c.id AND o.note = c.name', hint), 'COSTS'), 'topk') node), 'stock')
$$;

SELECT given('/*+ skewjoin(o) */');
SELECT given('/*+SkewJoin(O(Customer))*/');
SELECT given('/*+ skewjoin(o(customer)(1, -2, +3, "4", NULL)) */');
SELECT given($$/*+ skewjoin(o(note, customer)(('it''s', 1), ("a ""b"", (c)", 2), ('', null), (TRUE, 3))) */$$);
SELECT given($$/*+ skewjoin(o(customer, note)(1, 'one key')) */$$);
SELECT given($$/*+ skewjoin(o(note)(E'\*\/ \\', 'back\slash')) */$$);
SELECT given('/*+ skewjoin("o"(`customer`)((1), (2),)) */');
SELECT given('/*+ skewjoin(o(o.customer)((1))) */');
SELECT given(E'/*+\r\n\tskewjoin ( o -- it''s large\r\n ( customer ) /* so far */ ( 1 ) )\r\n*/');
SELECT given('/*+ Leading((o c)) Set(x "skewjoin(c)") NO_MERGE, skewjoin(o) Rows(o c #10) */');
SELECT given('/*+ Leading((o c) skewjoin(o) */');
SELECT given('/*+ SeqScan(o) */ /*+ skewjoin(c) */');

-- Without commas, and with names in strings.
SELECT given('/*+ skewjoin(o(customer note)((1 "a")(-2 "b"))) */');
SELECT given($$/*+ skewjoin('public.O', ('"customer"'), (1 2)) */$$);

-- As Databricks and GaussDB write it.
SELECT given($$/*+ SKEW('o') */$$);
SELECT given($$/*+ SKEW('o', 'customer') */$$);
SELECT given($$/*+ SKEW('o', 'customer', 1) */$$);
SELECT given($$/*+ SKEW('o', 'customer', (1, 2)) */$$);
SELECT given($$/*+ SKEW('o', ('customer', 'note'), ((1, 'a'), (2, 'b'))) */$$);
SELECT given($$/*+ skew(o (customer) (1 2)) */$$);
SELECT given($$/*+ skew(o (customer note) (1 'a' 2 'b')) */$$);

-- As Spark and MaxCompute write mapjoin.
SELECT shape(format('SELECT /*+ %s */ 1 FROM orders o JOIN customers c ON o.customer = c.id JOIN regions r ON r.id = o.region', hint))
FROM unnest(ARRAY['mapjoin(c r)', 'BROADCAST(c, r)', $$BROADCASTJOIN('c'), BROADCASTJOIN(r)$$,
                  'DISTMAPJOIN(c(shard_count=5, replica_count=2), r(shard_count=1))']) hint;

-- As pasted from a web page.
SELECT given(U&'/*+\00A0skewjoin\FF08o(customer\FF0Cnote)\3000((\22121, \201Ca\FF0Cb\201D))\FF09\200B*/');

-- Not hints.
SELECT given('/* skewjoin(o) */ /* + skewjoin(o) */ /* /*+ skewjoin(o) */ */');
SELECT given(E'-- /*+ skewjoin(o) */\n');
SELECT given($a$'/*+ skewjoin(o) */', E'\' /*+ skewjoin(o) */', $b$ /*+ skewjoin(o) */ $b$ AS "/*+ skewjoin(o) */",$a$);
SELECT given('/*+ SEMIJOIN(o) HashJoin(o c) PQ_SKEW(o) no broadcast(c) mind the skew */ /*+*/');

-- Ten thousand values.
SELECT jsonb_array_length(node -> 'Hot Keys')
FROM nodes_of(plan_of(format('SELECT /*+ skewjoin(o(customer)(%s)) */ count(*) FROM orders o JOIN customers c ON o.customer = c.id',
                             (SELECT string_agg(i::text, ', ') FROM generate_series(1, 10000) i))), 'topk') node;

-- The limits.
CREATE FUNCTION refusal(hint text) RETURNS text LANGUAGE plpgsql SET skewjoin.strict = on AS $$
BEGIN
  RETURN given('/*+ ' || hint || ' */');
EXCEPTION WHEN syntax_error THEN
  RETURN SQLERRM;
END $$;
SELECT refusal('skewjoin(o(customer)(1' || repeat(', 1', 100000) || '))');
SELECT refusal('skewjoin(o(id' || repeat(', id', 32) || '))');
SELECT refusal('other' || repeat('(', 33));
SELECT refusal(repeat(' ', 16 * 1024 * 1024));
SELECT refusal('mapjoin(o' || repeat(', o', 1000) || ')');
