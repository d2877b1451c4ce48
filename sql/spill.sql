-- Groups and rows that do not fit in memory.
\pset format unaligned
\pset tuples_only on

-- Key 1 is far larger than 64kB on both sides, and key 2 on one.
CREATE TABLE heavy AS
SELECT id, CASE WHEN id <= 500 THEN 1 WHEN id <= 900 THEN 2 ELSE id END AS k, repeat('h', 200) || id AS pad
FROM generate_series(1, 3000) id;
CREATE TABLE other AS
SELECT id, CASE WHEN id <= 300 THEN 1 ELSE id END AS k, repeat('o', 300) || id AS pad FROM generate_series(1, 1500) id;
ANALYZE heavy, other;

SELECT type, held, verify(format('SELECT /*+ mapjoin(%s) */ hashtext(h.pad), hashtext(o.pad) FROM heavy h %s JOIN other o
                                  ON h.k = o.k AND (h.id + o.id * 7) %% 450 = 0', held, type))
FROM unnest('{INNER, LEFT, FULL}'::text[]) type, unnest('{h, o}'::text[]) held;

SELECT test, held, more, verify(format('SELECT /*+ mapjoin(%s) */ hashtext(h.pad) FROM heavy h
                                        WHERE %s (SELECT FROM other o WHERE h.k::text = o.k::text %s)', held, test, more))
FROM unnest('{EXISTS, NOT EXISTS}'::text[]) test, unnest('{h, o}'::text[]) held,
     unnest('{"", AND right(o.pad\, 2) = right(h.pad\, 2) AND h.id > 250}'::text[]) more;

-- Keys that differ and have one word: the server's hash of an int8 folds its halves.
SELECT type, verify(format('SELECT /*+ mapjoin(h) */ hashtext(h.pad), o.id FROM (SELECT * FROM heavy WHERE id <= 400) h
                            %s JOIN (SELECT * FROM other WHERE id <= 90) o
                            ON ARRAY[h.id / 2 * 4294967297] = ARRAY[o.id * 3 * 4294967297]', type))
FROM unnest('{INNER, FULL}'::text[]) type;

-- A key too large to hold, met by more rows than there is room to keep a bit for.
SELECT verify($$SELECT /*+ mapjoin(h) */ count(h.pad), count(n), sum(h.id * n) FROM (SELECT * FROM heavy WHERE id BETWEEN 300 AND 500) h
  FULL JOIN (SELECT generate_series(1, 30000) AS n, 1 + 0 * generate_series(1, 30000) AS k) s
  ON h.k = s.k AND n BETWEEN h.id * 70 AND h.id * 70 + 2$$, 'spill');

-- In parallel, the rows that meet a large group are shared out.
SELECT type, verify(format('SELECT /*+ skewjoin(h) */ count(*), count(h.id), count(o.id), sum(h.id * o.id)
                            FROM heavy h %s JOIN other o ON h.k = o.k', type))
FROM unnest('{INNER, LEFT, FULL}'::text[]) type;

-- Single rows that are larger than the limit.
SELECT verify($$SELECT /*+ skewjoin(a) */ a.id, b.id, hashtext(a.big), hashtext(b.big)
  FROM (SELECT id, id % 5 AS k, repeat(id::text, 90000) AS big FROM orders WHERE id <= 9 OFFSET 0) a
  FULL JOIN (SELECT id, id % 3 + 3 AS k, repeat(id::text, 70000) AS big FROM orders WHERE id <= 7 OFFSET 0) b USING (k)$$, 'spill');

-- The node really spills, and keeps within the limit.
SET skewjoin.mode = hint;
SET work_mem = '64kB';
SET hash_mem_multiplier = 1;
SELECT (node ->> 'Disk Usage')::int > 0 AS spilled, (node ->> 'Peak Memory Usage')::int <= 64 AS within_limit
FROM unnest('{INNER, LEFT, FULL}'::text[]) type,
     nodes_of(plan_of(format('SELECT /*+ skewjoin(h) */ h.pad, o.pad FROM heavy h %s JOIN other o ON h.k = o.k', type))) node;

-- Rows that have spilled come back if they fit as a dense array.
SELECT node ->> 'Cold Path', (node ->> 'Disk Usage')::int > 0, (node ->> 'Peak Memory Usage')::int <= 64, verify(query, 'spill')
FROM unnest('{INNER, RIGHT}'::text[]) type,
     format('SELECT /*+ skewjoin(o) */ o.id, h.k FROM orders o %s JOIN heavy h ON o.customer = h.id', type) query,
     nodes_of(plan_of(query)) node;

-- A small sketch still finds a key after it has evicted its counters thousands of times.
SELECT node -> 'Hot Keys' ->> 0 ~ '^\(0\)'
FROM nodes_of(plan_of('SELECT /*+ skewjoin(s) */ count(*) FROM (SELECT generate_series(1, 3000000) AS i) s
                       LEFT JOIN regions r ON i * (i <= 2000000)::int = r.id', 'ANALYZE, TIMING OFF'), 'topk') node;

-- Under a LIMIT, cold rows are returned before the streamed input has ended.
SELECT (node ->> 'Disk Usage')::int > 0, (node ->> 'Peak Memory Usage')::int <= 64, (input ->> 'Actual Rows')::numeric < 1000
FROM nodes_of(plan_of('SELECT /*+ mapjoin(h) */ o.id, h.pad FROM orders o JOIN heavy h ON o.id = h.id LIMIT 3')) node,
     jsonb_array_elements(node -> 'Plans') input
WHERE input ->> 'Relation Name' = 'orders';
BEGIN;
SET LOCAL cursor_tuple_fraction = 0.001;
DO $$
DECLARE
  query text := 'SELECT /*+ mapjoin(h) */ (o.id, h.pad)::text FROM orders o LEFT JOIN heavy h ON o.id = h.k';
  rows refcursor;
  fetched text[];
  one text;
BEGIN
  OPEN rows FOR EXECUTE query;
  LOOP
    FETCH rows INTO one;
    EXIT WHEN NOT FOUND;
    fetched := fetched || row(one)::text;
  END LOOP;
  ASSERT ARRAY(SELECT r FROM unnest(fetched) r ORDER BY r COLLATE "C") = stock_rows(query);
END $$;
COMMIT;
