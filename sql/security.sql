-- Nothing shows a value that the user could not select.
\pset format unaligned
\pset tuples_only on

SET skewjoin.mode = hint;
CREATE ROLE regress_skewjoin_reader;
CREATE TABLE secrets AS
SELECT id, CASE WHEN id % 2 = 0 THEN 424242 ELSE id END AS secret, id % 3 AS open, id % 2 AS divisor FROM generate_series(1, 1000) id;
CREATE VIEW masked AS SELECT s.id FROM secrets s JOIN customers c ON s.secret = c.id;
CREATE VIEW barrier WITH (security_barrier) AS SELECT id, divisor FROM secrets WHERE divisor = 1;
CREATE TABLE guarded AS SELECT * FROM secrets;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY odd ON guarded USING (divisor = 1);
GRANT SELECT ON masked, barrier, guarded, customers TO regress_skewjoin_reader;
GRANT SELECT (id, open) ON secrets TO regress_skewjoin_reader;

CREATE VIEW writable AS SELECT open FROM guarded g WHERE EXISTS (SELECT FROM customers c WHERE g.secret = c.id);
GRANT UPDATE ON writable TO regress_skewjoin_reader;
CREATE SCHEMA closed;
CREATE TABLE closed.secrets AS TABLE secrets;
CREATE VIEW window_in AS SELECT s.id FROM closed.secrets s JOIN customers c ON s.secret = c.id;
GRANT SELECT ON closed.secrets, window_in TO regress_skewjoin_reader;

CREATE FUNCTION disclosed(query text) RETURNS text LANGUAGE sql AS $$
  SELECT format('keys %s, counts %s, secret %s', plan::text ~ 'Hot Keys', plan::text ~ '(Hot|Cold|Null Key) Rows', plan::text ~ '424242')
  FROM plan_of(query) plan WHERE plan::text ~ 'topk_agg'
$$;

SET skewjoin.hints = 'skewjoin(secrets) skewjoin(guarded)';
SELECT disclosed('SELECT * FROM masked');

SET ROLE regress_skewjoin_reader;
SELECT disclosed('SELECT * FROM masked');
SELECT disclosed('SELECT 1 FROM guarded g JOIN customers c ON g.secret = c.id');
SELECT disclosed('UPDATE writable SET open = 0');
SELECT disclosed('SELECT * FROM window_in');
SELECT disclosed('SELECT 1 FROM secrets s JOIN customers c ON s.open = c.id');

-- A guessed value is echoed, but not confirmed.
SET skewjoin.hints = 'skewjoin(secrets(secret)(424242))';
SELECT disclosed('SELECT * FROM masked');
RESET skewjoin.hints;

-- No key or condition sees a hidden row, where it would divide by zero.
SELECT verify($$SELECT /*+ skewjoin(g) */ g.id FROM guarded g JOIN customers c ON g.id / g.divisor = c.id WHERE 1 / g.divisor = 1$$, 'parallel');
SELECT verify($$SELECT /*+ skewjoin(b) */ b.id FROM barrier b JOIN customers c ON b.id / b.divisor = c.id WHERE 1 / b.divisor = 1$$, 'parallel');

-- The functions have the caller's rights.
\set VERBOSITY terse
SELECT * FROM skewjoin_hot_keys('secrets', 'secret');
SELECT key_values, estimated_rows FROM skewjoin_hot_keys('secrets', 'open') ORDER BY 1;
SELECT skewjoin_hint('guarded', 'secret');

-- A cursor keeps the rights of whoever opened it.
RESET ROLE;
BEGIN;
DECLARE opened CURSOR FOR SELECT /*+ skewjoin(o) */ count(*) FROM orders o JOIN regions r ON o.region = r.id
  WHERE o.id > 4990 + num_nonnulls(pg_replication_origin_oid('none'));
SET LOCAL ROLE regress_skewjoin_reader;
FETCH opened;
COMMIT;

DROP OWNED BY regress_skewjoin_reader;
DROP ROLE regress_skewjoin_reader;
