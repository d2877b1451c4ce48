# When a row changes under an update, its subquery is grouped again for the new
# version (EvalPlanQual), and must leave the same rows as without the node.

setup
{
  CREATE TABLE wallets (id int PRIMARY KEY, kind int, balance int);
  INSERT INTO wallets SELECT id, 1, 100 FROM generate_series(1, 2) id;
  CREATE TABLE bonuses AS SELECT n % 2 + 1 AS kind, n % 3 AS tier, n AS bonus FROM generate_series(1, 12) n;
}

teardown { DROP TABLE wallets, bonuses; }

session writer
step write { BEGIN; UPDATE wallets SET kind = 2, balance = 500 WHERE id = 2; }
step commit { COMMIT; }

session grouper
step stock { SET skewjoin.mode = off; }
step forced { SET skewjoin.mode = force; }
step update
{
  DO $$ DECLARE plan jsonb; BEGIN
    EXPLAIN (ANALYZE, FORMAT JSON) UPDATE wallets w
    SET balance = (SELECT sum(bonus + w.balance) FROM bonuses b WHERE b.kind = w.kind GROUP BY tier ORDER BY 1 LIMIT 1)
    INTO plan;
    RAISE NOTICE 'SkewAgg: %', plan::text ~ 'SkewAgg';
  END $$;
}
step show { SELECT * FROM wallets ORDER BY id; }

permutation stock write update commit show
permutation forced write update commit show
