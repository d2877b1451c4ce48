# When a row changes under a statement, its subqueries are run again for the new
# version (EvalPlanQual).  Each statement is tried as stock plans it and as we
# do, and must leave the same rows.

setup
{
  CREATE TABLE members (id int PRIMARY KEY, tier int, points int);
  INSERT INTO members SELECT id, 1, 0 FROM generate_series(1, 3) id;
  CREATE TABLE perks (tier int, points int);
  INSERT INTO perks VALUES (1, 10), (1, 5), (2, 20), (3, 1);
}

teardown { DROP TABLE members, perks; }

session writer
step write { BEGIN; UPDATE members SET tier = 2 WHERE id = 2; }
step commit { COMMIT; }

session reader
step stock { SET skewjoin.mode = off; }
step forced { SET skewjoin.mode = force; }
step scalar { UPDATE members m SET points = (SELECT sum(points) FROM perks p WHERE p.tier = m.tier); }
step lateral
{
  SELECT id, tier, total FROM members m, LATERAL (SELECT sum(points) AS total FROM perks p WHERE p.tier = m.tier) l
  ORDER BY id FOR UPDATE OF m;
}
step not_in { DELETE FROM members WHERE tier NOT IN (SELECT tier FROM perks WHERE tier > 1); }
step not_in_locked
{
  SELECT id, tier FROM members WHERE tier NOT IN (SELECT tier FROM perks WHERE tier > 2 UNION ALL SELECT 2) ORDER BY id FOR UPDATE;
}
step not_in_still { WITH u AS (UPDATE members SET points = 1 WHERE tier NOT IN (SELECT tier FROM perks WHERE tier > 2) RETURNING 1) SELECT count(*) FROM u; }
step show { SELECT * FROM members ORDER BY id; }

permutation stock write scalar commit show
permutation forced write scalar commit show
permutation stock write lateral commit
permutation forced write lateral commit
permutation stock write not_in commit show
permutation forced write not_in commit show
permutation stock write not_in_locked commit
permutation forced write not_in_locked commit
permutation stock write not_in_still commit
permutation forced write not_in_still commit
