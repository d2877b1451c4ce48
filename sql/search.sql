-- Searching a hot key's rows by the inequalities of the join.
\pset format unaligned
\pset tuples_only on

-- Key 1 is hot on both sides and, with its padding, far larger than 64kB.
CREATE TABLE ticks AS
SELECT id, CASE WHEN id % 4 > 0 THEN 1 ELSE id % 200 END AS k, t, t::numeric / 4 AS n, lpad(t::text, 4, '0') AS s,
       timestamptz '2025-03-01' + t * interval '1 hour' AS at, date '2025-03-01' + t / 24 AS day,
       nullif(id % 97 / 95, 7) + 0 * nullif(id % 50, 0) AS channel, repeat('t', 100) AS pad
FROM generate_series(1, 500) id, LATERAL (SELECT CASE WHEN id % 41 > 0 THEN id * 7919 % 2000 END) v (t);

CREATE TABLE spans AS
SELECT id, CASE WHEN id % 4 > 0 THEN 1 ELSE id % 300 END AS k, lo, hi, lo::numeric / 4 AS n, lpad(lo::text, 4, '0') AS s,
       timestamptz '2025-03-01' + lo * interval '1 hour' AS at, (hi - lo) * interval '1 hour' AS length,
       CASE WHEN id % 7 > 0 THEN int4range(lo, hi) END AS r, (id % 101 / 100)::int2 AS channel, repeat('s', 100) AS pad
FROM generate_series(1, 600) id, LATERAL (SELECT CASE WHEN id % 203 > 0 THEN id * 3571 % 2000 END) l (lo),
     LATERAL (SELECT CASE WHEN id % 190 > 0 THEN lo + CASE WHEN id = 5 THEN 1900 ELSE id % 6 END END) h (hi);

-- No row meets these, so their overflows are no errors.
INSERT INTO ticks (k, t, n, at, day) VALUES (-1, 2147483647, 'Infinity', '294276-12-31 23:59+00', '5874897-12-31');
INSERT INTO spans (k, lo, n, at, length) VALUES (-2, -2147483648, 'NaN', '4714-11-24 00:00+00 BC', '178000000 years');
ANALYZE ticks, spans;

-- Does the filter see under a twentieth of the hot key's pairs in vain?
CREATE FUNCTION searches(query text) RETURNS bool LANGUAGE sql AS $$
  SELECT node ? 'Hot Key Search' AND (node ->> 'Rows Removed by Join Filter')::int < 375 * 450 / 20
  FROM nodes_of(plan_of(query)) node
$$;

CREATE FUNCTION try(shape text, condition text, OUT result text, OUT searched bool) LANGUAGE sql AS $$
  SELECT string_agg(DISTINCT split_part(verify(query, 'spill'), ':', 1), ' or '), bool_and(searches(query))
  FROM unnest('{a, b}'::text[]) held, format('SELECT /*+ mapjoin(%s) */ ' || shape, held, condition) query
$$;
\set full 'a.id, b.id, length(a.pad), length(b.pad) FROM ticks a FULL JOIN spans b ON a.k = b.k AND %s'
\set inner 'a.id, b.id, length(a.pad), length(b.pad) FROM ticks a JOIN spans b ON a.k = b.k AND %s'
\set semi 'a.id, length(a.pad) FROM ticks a WHERE EXISTS (SELECT FROM spans b WHERE a.k = b.k AND b.pad <> a.pad AND %s)'
\set anti 'a.id, length(a.pad) FROM ticks a WHERE NOT EXISTS (SELECT FROM spans b WHERE a.k = b.k AND %s AND length(b.pad || a.pad) > 0)'

SELECT condition, t.* FROM unnest(ARRAY[
  'b.lo BETWEEN a.t - 3 AND a.t + 3',
  'b.n > a.n AND b.n < a.n + 1.5',
  'b.at BETWEEN a.at AND a.at + interval ''5 hours''',
  'a.at >= b.at AND a.at < b.at + b.length',
  'b.at >= a.day AND b.at < a.day + 1',
  'a.t >= b.lo AND a.t < coalesce(b.hi, 9999)',
  'a.t >= b.lo AND (b.hi IS NULL OR a.t < b.hi)',
  'a.s >= b.s AND a.t <= b.hi',
  'b.r @> a.t',
  'a.t <@ int4range(b.lo, b.hi, ''(]'')',
  'b.r && int4range(a.t, a.t + 2)']) condition, try(:'full', condition) t;

SELECT t.* FROM unnest(ARRAY[:'inner', :'semi', :'anti']) shape, try(shape, 'a.t >= b.lo AND a.t < b.hi') t;

SELECT condition, t.* FROM unnest(ARRAY[
  'b.lo > a.t + 1000',
  'b.s <= a.s',
  'b.channel <> a.channel',
  'b.channel <> a.channel AND b.lo < a.t']) condition, try(:'anti', condition) t;

-- What is not searched by: a bound that may raise an error, and any clause of a volatile filter.
SELECT node ->> 'Hot Key Search'
FROM unnest(ARRAY['b.lo < 1000 / a.t AND b.hi > a.t', 'b.lo < a.t AND random() < a.id + b.id']) condition,
     nodes_of(plan_of(format('SELECT /*+ skewjoin(a) */ ' || :'inner', condition), 'COSTS')) node;

-- With nothing to search by, a first match still ends the work on its row.
SELECT held, (node ->> 'Rows Removed by Join Filter')::int < 3000
FROM unnest('{a, b}'::text[]) held, nodes_of(plan_of(format('SELECT /*+ mapjoin(%s) */ a.id FROM ticks a
  WHERE EXISTS (SELECT FROM spans b WHERE a.k = b.k AND (a.id + b.id) %% 3 > 0)', held))) node;

DROP TABLE ticks, spans;
