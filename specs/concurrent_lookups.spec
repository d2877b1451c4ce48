# The same rechecks as in concurrent_update, for a join that starts with lookups:
# staying with them, changing to a whole read midway, and doing so at once.

setup
{
  CREATE TABLE accounts AS SELECT id, 1 AS kind, 100 AS balance FROM generate_series(1, 4) id;
  CREATE TABLE rates AS SELECT kind, 10 * kind AS bonus FROM generate_series(1, 20000) kind;
  ALTER TABLE rates ADD PRIMARY KEY (kind);
  ANALYZE accounts, rates;
  CREATE FUNCTION strategy_of(query text) RETURNS text LANGUAGE plpgsql AS $$
  DECLARE
    plan jsonb;
  BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN jsonb_path_query_first(plan, 'strict $.**."Join Strategy"');
  END $$;
}

teardown { DROP TABLE accounts, rates; DROP FUNCTION strategy_of; }

session writer
step write
{
  BEGIN;
  UPDATE accounts SET balance = 500 WHERE id = 1;
  UPDATE accounts SET kind = 2 WHERE id = 2;
  DELETE FROM accounts WHERE id = 3;
  UPDATE rates SET bonus = 11 WHERE kind = 1;
}
step commit { COMMIT; }

session joiner
setup { SET skewjoin.strict = on; SET skewjoin.mode = hint; SET skewjoin.lookup_limit = -1; }
step stock { SET skewjoin.mode = off; }
step midway { SET skewjoin.lookup_limit = 2; }
step at_once { SET skewjoin.lookup_limit = 0; }
step plan { SELECT strategy_of('UPDATE /*+ skewjoin(a) */ accounts a SET balance = balance + bonus FROM rates r WHERE a.kind = r.kind'); }
step update { UPDATE /*+ skewjoin(a) */ accounts a SET balance = balance + bonus FROM rates r WHERE a.kind = r.kind; }
step lock { SELECT /*+ skewjoin(a) */ id, balance, bonus FROM accounts a JOIN rates r ON a.kind = r.kind ORDER BY id FOR UPDATE; }
step show { SELECT * FROM accounts ORDER BY id; }

permutation stock write update commit show
permutation plan write update commit show
permutation midway write update commit show
permutation at_once write update commit show
permutation stock write lock commit
permutation write lock commit
permutation midway write lock commit
permutation at_once write lock commit
