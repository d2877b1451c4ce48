# The shortcuts of scans in batches must not hide a conflict from SERIALIZABLE.
# The rows in question lie amid an all-visible page that is not the first.

setup
{
  CREATE TABLE shifts WITH (fillfactor = 50) AS SELECT id, id / 200 AS ward, true AS on_call FROM generate_series(1, 1000) id;
  CREATE INDEX ON shifts (ward);
  CREATE UNIQUE INDEX ON shifts (id);
  CREATE TABLE labels AS SELECT true AS on_call;
}
setup { VACUUM ANALYZE shifts, labels; }

teardown { DROP TABLE shifts, labels; }

session one
setup { SET skewjoin.strict = on; SET enable_bitmapscan = off; BEGIN ISOLATION LEVEL SERIALIZABLE; }
step by_index1 { SET LOCAL enable_seqscan = off; }
step count1 { SELECT /*+ mapjoin(l) */ count(*) FROM shifts JOIN labels l USING (on_call) WHERE ward = 2; }
step count_all1 { SELECT /*+ mapjoin(l) */ count(*) FROM shifts JOIN labels l USING (on_call); }
step leave1 { UPDATE shifts SET on_call = false WHERE id = 500; }
step commit1 { COMMIT; }

session two
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step look2 { SELECT on_call FROM shifts WHERE id = 500; }
step leave2 { UPDATE shifts SET on_call = false WHERE id = 510; }
step commit2 { COMMIT; }

# An index scan locks each tuple that it reads.
permutation by_index1 count1 look2 leave1 leave2 commit1 commit2

# A sequential scan notices a change that it cannot see.
permutation look2 leave2 count_all1 leave1 commit1 commit2
