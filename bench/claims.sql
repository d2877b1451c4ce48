-- A health insurer's books, for the reports.  {claims} is a row count, and the other large tables follow it.

CREATE FUNCTION evenly(i bigint, stream int, n int) RETURNS int LANGUAGE sql IMMUTABLE
RETURN 1 + (hashint8extended(i, stream) >> 12 & 4294967295) % n;

-- Number k has a share of about 1/k.
CREATE FUNCTION skewed(i bigint, stream int, n int) RETURNS int LANGUAGE sql IMMUTABLE
RETURN floor(n::float8 ^ ((hashint8extended(i, stream) >> 12 & 4294967295) / 4294967296.0::float8));

CREATE UNLOGGED TABLE employers AS
SELECT i AS id, 'Employer ' || i AS name,
       (ARRAY['retail', 'education', 'manufacturing', 'public sector', 'transport', 'finance'])[evenly(i, 1, 6)] AS industry
FROM generate_series(1, 4000) i;

CREATE UNLOGGED TABLE members AS
SELECT i AS id, 'M' || lpad((i * 7::int8)::text, 10, '0') AS card, skewed(i, 2, 4000) AS employer,
       date '1940-01-01' + evenly(i, 3, 30000) AS born, (ARRAY['F', 'M'])[evenly(i, 4, 2)]::char(1) AS sex,
       (ARRAY['CA', 'TX', 'NY', 'FL', 'IL', 'PA', 'OH', 'GA', 'NC', 'MI', 'WA', 'AZ'])[skewed(i, 5, 13)] AS state,
       (ARRAY['bronze', 'silver', 'gold', 'platinum'])[evenly(i, 6, 4)] AS plan
FROM generate_series(1, {claims} / 3) i;

CREATE UNLOGGED TABLE providers AS
SELECT i AS id, (ARRAY['General Hospital ', 'Family Clinic ', 'Laboratory ', 'Imaging Center '])[evenly(i, 7, 4)] || i AS name,
       'specialty ' || skewed(i, 8, 40) AS specialty, evenly(i, 9, 10) <= 8 AS in_network
FROM generate_series(1, 60000) i;

CREATE UNLOGGED TABLE services AS
SELECT lpad(i::text, 5, '0')::varchar(7) AS code, 'category ' || evenly(i, 10, 25) AS category,
       (evenly(i, 11, 90000) / 100.0)::numeric(9, 2) AS list_price
FROM generate_series(1, 9000) i;

CREATE UNLOGGED TABLE drugs AS
SELECT i AS id, 'class ' || skewed(i, 12, 60) AS class, evenly(i, 13, 4) > 1 AS generic FROM generate_series(1, 20000) i;

-- Claims that could not be matched to anyone are booked to member 1.
CREATE UNLOGGED TABLE claims AS
SELECT i::bigint AS id, CASE WHEN evenly(i, 14, 100) <= 6 THEN 1 ELSE evenly(i, 15, {claims} / 3) END AS member,
       skewed(i, 16, 60000) AS provider, CASE WHEN evenly(i, 17, 4) = 1 THEN skewed(i, 18, 60000) END AS referrer,
       served, served + evenly(i, 19, 60 * 24) * interval '1 hour' AS received,
       (ARRAY['paid', 'paid', 'paid', 'paid', 'paid', 'paid', 'adjusted', 'denied', 'pending', 'paid'])[evenly(i, 20, 10)] AS status,
       chr(64 + skewed(i, 21, 26)) || lpad(skewed(i, 22, 99)::text, 2, '0') || '.' || evenly(i, 23, 9) AS diagnosis,
       (skewed(i, 24, 2000000) / 100.0 + 20)::numeric(11, 2) AS billed
FROM generate_series(1, {claims}) i, LATERAL (SELECT date '2022-01-01' + (i * 1095::int8 / {claims})::int) d (served);

CREATE UNLOGGED TABLE claim_lines AS
SELECT (1 + i * 2 / 5)::bigint AS claim, lpad(skewed(i, 25, 9000)::text, 5, '0')::varchar(7) AS service,
       skewed(i, 26, 8)::smallint AS units, (evenly(i, 27, 60000) / 100.0)::numeric(9, 2) AS allowed,
       (evenly(i, 28, 5) * 0.05)::numeric(3, 2) AS coinsurance
FROM generate_series(0, {claims} * 5 / 2 - 1) i;

CREATE UNLOGGED TABLE prescriptions AS
SELECT i::bigint AS id, 'M' || lpad(((2 + skewed(i, 29, 50) * evenly(i, 30, {claims} / 150)) * 7::int8)::text, 10, '0') AS card,
       skewed(i, 31, 20000) AS drug, skewed(i, 32, 60000) AS prescriber, evenly(i, 33, 3) * 30 AS days,
       timestamptz '2022-01-01' + evenly(i, 34, 1095 * 1440) * interval '1 min' AS filled,
       (skewed(i, 35, 300000) / 100.0)::numeric(9, 2) AS cost
FROM generate_series(1, {claims}) i;

-- Each provider's discount is agreed anew every year.
CREATE UNLOGGED TABLE contracts AS
SELECT id AS provider, make_date(year, 1, 1) AS starts, make_date(year + 1, 1, 1) AS ends,
       (evenly(id + year, 36, 40) / 100.0)::numeric(3, 2) AS discount
FROM providers, generate_series(2022, 2024) year WHERE in_network;

ALTER TABLE employers ADD PRIMARY KEY (id);
ALTER TABLE members ADD PRIMARY KEY (id), ADD UNIQUE (card);
ALTER TABLE providers ADD PRIMARY KEY (id);
ALTER TABLE services ADD PRIMARY KEY (code);
ALTER TABLE drugs ADD PRIMARY KEY (id);
ALTER TABLE claims ADD PRIMARY KEY (id);
ALTER TABLE contracts ADD PRIMARY KEY (provider, starts);
CREATE INDEX ON claims (member);
CREATE INDEX ON claim_lines (claim);
ANALYZE employers, members, providers, services, drugs, claims, claim_lines, prescriptions, contracts;
