-- Tenant n has n invoices, for each n in {sizes}.  Those below zero are ordinary, with 20 each.

CREATE UNLOGGED TABLE accounts AS
SELECT id, id % 50 AS region FROM generate_series(1, {accounts}) id ORDER BY hashint4(id);

CREATE UNLOGGED TABLE invoices AS
SELECT tenant, 1 + (hashint4extended(i, tenant) & 2147483647)::int % {accounts} AS account, i % 100 AS amount
FROM (SELECT n, n FROM unnest(ARRAY{sizes}) n UNION ALL SELECT -n, 20 FROM generate_series(1, {accounts} / 20) n) t (tenant, size),
     generate_series(1, size) i;

ALTER TABLE accounts ADD PRIMARY KEY (id);
CREATE INDEX ON invoices (tenant);
ANALYZE accounts, invoices;
