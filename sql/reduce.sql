-- Aggregates over keys that are hot on both sides, without listing the pairs.
\pset format unaligned
\pset tuples_only on

-- Keys 0 and 1 are hot, 2 to 11 are warm, and some keys are in one table only.
CREATE TABLE clicks AS
SELECT id, CASE WHEN id % 10 = 0 THEN id / 10 % 2 WHEN id % 10 = 1 THEN 2 + id / 10 % 10 WHEN id % 50 = 2 THEN NULL ELSE id END AS k,
       nullif(id / 20 % 4, 3) AS channel, id % 37 AS seconds, 'page ' || id / 20 % 3 AS page
FROM generate_series(1, 3000) id;
CREATE TABLE sales AS
SELECT id, CASE WHEN id % 10 = 0 THEN id / 10 % 2 WHEN id % 10 = 1 THEN 3 + id / 10 % 10 WHEN id % 50 = 2 THEN NULL ELSE 2 * id END AS k,
       id / 20 % 3 AS shop, nullif(id % 91, 0) * 1.25 AS price, round(1, id / 20 % 2) AS one
FROM generate_series(1, 2600) id;
CREATE TABLE shops (id int PRIMARY KEY, city text);
INSERT INTO shops VALUES (0, 'Oslo'), (1, 'Oslo'), (5, 'Rome');
ANALYZE clicks, sales, shops;

-- Which joins, from the top, spared more pairs than they returned.
CREATE FUNCTION spared(query text) RETURNS text LANGUAGE sql AS $$
  SELECT string_agg(CASE WHEN (node -> 'Pairs Spared')::numeric > (node -> 'Actual Rows')::numeric THEN 'reduced' ELSE 'listed' END, ', ')
  FROM nodes_of(plan_of(query)) node
$$;
CREATE FUNCTION reduced(query text) RETURNS text LANGUAGE sql
RETURN split_part(verify(query), ':', 1) || ': ' || spared(query);

-- Measures of neither side, of each, and of both.
SELECT reduced($$SELECT /*+ skewjoin(c) */ count(*) FROM clicks c JOIN sales s USING (k)$$);
SELECT reduced($$SELECT /*+ skewjoin(c) */ count(price), sum(price), avg(seconds), max(page), min(s.id) FROM clicks c JOIN sales s USING (k)$$);
SELECT reduced($$SELECT /*+ skewjoin(s) */ sum(channel * shop), sum(price) FILTER (WHERE channel = 1), sum(c.id) FROM clicks c JOIN sales s USING (k)$$);
SELECT reduced($$SELECT /*+ skewjoin(c) */ page, count(DISTINCT s.id), count(DISTINCT c.id), sum(DISTINCT seconds) FROM clicks c JOIN sales s USING (k) GROUP BY 1$$);

-- Grouping columns of both sides, NULLs among them; equal values that are not identical.
SELECT reduced($$SELECT /*+ skewjoin(c) */ channel, shop, count(*), sum(seconds), sum(price) FROM clicks c JOIN sales s USING (k) GROUP BY 1, 2$$);
SELECT reduced($$SELECT /*+ skewjoin(c) */ one::text, sum(one * seconds) FROM clicks c JOIN sales s USING (k) GROUP BY 1$$);
SELECT reduced($$SELECT /*+ skewjoin(c) */ DISTINCT page, shop FROM clicks c JOIN sales s USING (k)$$);

-- Grouping by expressions on columns that never repeat, unless the column itself is seen too.
SELECT reduced($$SELECT /*+ mapjoin(s) */ c.id / 1000, nullif(s.id % 3, 0) || 'x', sum(seconds), sum(price) FROM clicks c JOIN sales s USING (k) GROUP BY 1, 2$$);
SELECT reduced($$SELECT /*+ mapjoin(c) */ extract(month FROM date '2025-01-01' + c.id / 30), count(DISTINCT s.id), sum(seconds) FROM clicks c LEFT JOIN sales s USING (k) GROUP BY 1$$);
SELECT reduced($$SELECT /*+ skewjoin(c) */ 1000 / (c.id - 2), sum(s.id) FROM clicks c JOIN sales s USING (k) GROUP BY 1$$);
SELECT reduced($$SELECT /*+ skewjoin(c) */ c.id / 1000, (c.id + s.id) % 2, sum(seconds), sum(s.id) FROM clicks c JOIN sales s USING (k) GROUP BY 1, 2$$);

-- A group for each row of one side, whichever is held; and for each pair, which nothing can spare.
SELECT reduced($$SELECT /*+ mapjoin(s) */ s.id, count(*), sum(channel) FROM clicks c JOIN sales s USING (k) GROUP BY 1$$);
SELECT reduced($$SELECT /*+ mapjoin(c) */ s.id, count(*), sum(channel), sum(price) FROM clicks c JOIN sales s USING (k) GROUP BY 1$$);
SELECT reduced($$SELECT /*+ skewjoin(c) */ (c.id + s.id) % 7, sum(seconds), sum(price) FROM clicks c JOIN sales s USING (k) GROUP BY 1$$);

-- Outer joins mark the rows whose pairs are spared.  A condition above the join keeps rows apart.
SELECT reduced($$SELECT /*+ mapjoin(s) */ shop, count(*), count(c.id), count(s.id) FROM clicks c LEFT JOIN sales s USING (k) GROUP BY 1$$);
SELECT reduced($$SELECT /*+ mapjoin(c) */ shop, count(*), count(c.id), count(s.id) FROM clicks c LEFT JOIN sales s USING (k) GROUP BY 1$$);
SELECT reduced($$SELECT /*+ skewjoin(s(k)(0, 1, 12)) */ channel, sum(c.id), sum(s.id) FROM clicks c FULL JOIN sales s ON c.k = s.k WHERE coalesce(shop, 9) <> coalesce(channel, 8) GROUP BY 1$$);

-- Keys that must be compared, stored in several ways, or NULL.
SELECT reduced($$SELECT /*+ skewjoin(c) */ sum(seconds), sum(price) FROM clicks c FULL JOIN sales s ON md5(c.k::text) = md5(s.k::text)$$);
SELECT reduced($$SELECT /*+ mapjoin(s) */ sum(seconds), sum(price) FROM clicks c JOIN sales s ON c.k::numeric = s.k * one$$);
SELECT reduced($$SELECT /*+ skewjoin(c) */ sum(seconds), sum(price) FROM clicks c JOIN sales s ON c.k IS NOT DISTINCT FROM s.k$$);

-- Weights pass through further joins of every type, on either side.
SET join_collapse_limit = 1;
SELECT reduced($$SELECT /*+ skewjoin(c) mapjoin(h) */ city, sum(seconds), sum(price) FROM clicks c JOIN sales s USING (k) LEFT JOIN shops h ON h.id = shop GROUP BY 1$$);
SELECT reduced($$SELECT /*+ skewjoin(c) */ count(*), sum(seconds), sum(price), count(o.id) FROM clicks c JOIN sales s USING (k) FULL JOIN orders o ON o.id = c.channel * 100$$);
SELECT reduced($$SELECT /*+ skewjoin(c) */ sum(seconds), sum(price) FROM clicks c JOIN sales s USING (k) WHERE EXISTS (SELECT FROM regions r WHERE r.id = coalesce(channel, shop))$$);
SELECT reduced($$SELECT /*+ skewjoin(c) */ sum(seconds), sum(price) FROM clicks c JOIN sales s USING (k) WHERE NOT EXISTS (SELECT FROM regions r WHERE r.id = channel AND r.id < shop)$$);
SELECT reduced($$SELECT /*+ mapjoin(c, s) */ r.name, count(*), sum(seconds), sum(price) FROM orders o JOIN (clicks c JOIN sales s USING (k)) ON o.id = c.channel + s.shop JOIN regions r ON r.id = o.region GROUP BY 1$$);

-- Lookups pass weights on too, and may give way to a whole read at any row.
CREATE TABLE stores AS SELECT id, id % 7 AS size FROM generate_series(1, 9000) id;
ALTER TABLE stores ADD PRIMARY KEY (id);
ANALYZE stores;
CREATE FUNCTION looked_up(most int, query text) RETURNS text LANGUAGE plpgsql SET skewjoin.lookup_limit = 0 AS $$
BEGIN
  PERFORM set_config('skewjoin.lookup_limit', most::text, true);
  RETURN reduced(query) || '; ' || (SELECT node ->> 'Join Strategy' FROM nodes_of(plan_of(query)) node LIMIT 1);
END $$;
SELECT looked_up(most, $$SELECT /*+ skewjoin(c) */ size, count(*), sum(seconds), sum(price)
  FROM clicks c JOIN sales s USING (k) LEFT JOIN stores t ON t.id = shop WHERE c.id % 1 = 0 AND c.k % 1 = 0 GROUP BY 1$$) FROM unnest('{10, 3000, 1000000}'::int[]) most;

-- Three children of one parent, and more pairs than could ever be listed.
SELECT reduced($$SELECT /*+ skewjoin(a) */ count(*), count(DISTINCT a.id), sum(b.price), max(c.page)
  FROM clicks a JOIN sales b USING (k) JOIN (SELECT * FROM clicks WHERE id < 500) c USING (k)$$);
CREATE TABLE same AS SELECT 1 AS k, id FROM generate_series(1, 5000) id;
ANALYZE same;
SET max_parallel_workers_per_gather = 0;
SELECT /*+ skewjoin(a) */ count(*) = 5000::numeric ^ 4, sum(d.id) = 5000::numeric ^ 3 * 2500 * 5001 FROM same a JOIN same b USING (k) JOIN same c USING (k) JOIN (SELECT k, id::bigint FROM same) d USING (k);

-- A weight beyond bigint does for max(), but not for a count.
SELECT /*+ skewjoin(a) */ max(a.id), count(DISTINCT g.id) FROM same a JOIN same b USING (k) JOIN same c USING (k) JOIN same d USING (k) JOIN same e USING (k) JOIN same f USING (k) JOIN same g USING (k);
SELECT /*+ skewjoin(a) */ count(*) FROM same a JOIN same b USING (k) JOIN same c USING (k) JOIN same d USING (k) JOIN same e USING (k) JOIN same f USING (k) JOIN same g USING (k);
RESET max_parallel_workers_per_gather;
RESET join_collapse_limit;

-- Rescans, with the held side kept and not.
SELECT verify($$SELECT n, (SELECT /*+ mapjoin(s) */ (count(*), sum(price), sum(seconds)) FROM clicks c RIGHT JOIN sales s ON c.k = s.k AND channel = n) FROM generate_series(0, 3) n$$, 'rows');
SELECT verify($$SELECT n, (SELECT /*+ mapjoin(s) */ (count(*), sum(price), sum(seconds)) FROM clicks c JOIN sales s USING (k) WHERE shop = n) FROM generate_series(0, 3) n$$, 'rows');

DROP TABLE clicks, sales, shops, stores, same;
