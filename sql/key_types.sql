-- Keys are equal by their operator, and each row keeps its own value.
\pset format unaligned
\pset tuples_only on

CREATE TYPE season AS ENUM ('spring', 'summer', 'autumn');
CREATE DOMAIN code AS varchar(20) CHECK (VALUE <> 'none');

-- The same key n, as each side's type has it.
CREATE FUNCTION verify_key(ours text, theirs text DEFAULT NULL) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  result text;
BEGIN
  EXECUTE format('CREATE TABLE l AS SELECT id, %s AS k FROM (SELECT id, customer AS n FROM orders WHERE id <= 1500) q', ours);
  EXECUTE format('CREATE TABLE r AS SELECT id, %s AS k FROM (SELECT serial AS id, id AS n FROM customers) q', coalesce(theirs, ours));
  result := verify('SELECT /*+ skewjoin(l) */ * FROM l FULL JOIN r ON l.k = r.k');
  DROP TABLE l, r;
  RETURN result;
END $$;

SELECT verify_key('(-n)::int2', '-n::int8');
SELECT verify_key('n::int8 + n % 2 * 4294967296', 'n');
SELECT verify_key('(4294967295 - n)::oid');
SELECT verify_key($$CASE WHEN n = 0 THEN (id % 2 - 0.5)::float8 * 0 WHEN n = 2 THEN 'NaN' ELSE n END$$, 'n::float4');
SELECT verify_key('round(n * (n % 2 * 2 - 1), id % 3)');
-- Numerics with the same digits but another sign or weight, in short, long and compressed forms.
SELECT verify_key($$CASE n WHEN 2 THEN 'NaN' WHEN 37 THEN 'Infinity' WHEN 74 THEN '-Infinity'
  ELSE round((n / 40) * (n % 2 * 2 - 1) * ('1e' || (ARRAY[0, 4, -4, 252, 256, -256, -260])[n % 7 + 1])::numeric,
             CASE WHEN n % 7 > 4 OR id % 3 = 0 THEN 300 ELSE 4 END) END$$);
SELECT verify_key($$(repeat('1234', CASE WHEN n % 50 = 2 THEN 3000 ELSE n % 80 END) || n || repeat('.0', id % 2))::numeric$$);
SELECT verify_key($$repeat('x', n % 70) || n$$, $$(repeat('x', n % 70) || n)::varchar$$);
SELECT verify_key($$repeat('x', CASE WHEN n % 50 = 2 THEN 5000 ELSE 0 END) || n$$);
SELECT verify_key($$(n || repeat(' ', id % 3))::bpchar$$);
SELECT verify_key('n::text::name', 'n::text');
SELECT verify_key('n::text::code');
SELECT verify_key('int4send(n)');
SELECT verify_key('md5(n::text)::uuid');
SELECT verify_key($$timestamptz '2020-01-01 UTC' + n * interval '1 s'$$);
SELECT verify_key($$n * CASE WHEN id % 2 = 0 THEN interval '1 day' ELSE interval '24 hours' END$$);
SELECT verify_key($$(enum_range(NULL::season))[n]$$);
SELECT verify_key($$jsonb_build_array(round(n, id % 2))$$);
SELECT verify_key('array_append(ARRAY[NULL::int], n)');

-- Several keys: packed into one word, too wide for that, and of mixed types.
SELECT verify($$SELECT /*+ skewjoin(o) */ o.id, c.serial FROM orders o JOIN customers c ON o.customer = c.id AND o.region = c.region$$);
SELECT verify($$SELECT /*+ skewjoin(o) */ o.id, c.serial FROM orders o JOIN customers c ON o.customer::int8 = c.id AND o.region::int8 = c.region$$);
SELECT verify($$SELECT /*+ skewjoin(o(customer)(1, 2)) */ o.id, c.serial FROM orders o LEFT JOIN customers c
  ON o.customer = c.id AND o.region::text = c.region::text$$);

-- A type whose every value has the same hash.
CREATE FUNCTION same_hash(int) RETURNS int LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN 7;
CREATE FUNCTION same_number(int, int) RETURNS bool LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int4eq';
CREATE OPERATOR === (LEFTARG = int, RIGHTARG = int, FUNCTION = same_number, COMMUTATOR = ===, HASHES);
CREATE OPERATOR CLASS colliding FOR TYPE int USING hash AS OPERATOR 1 ===, FUNCTION 1 same_hash(int);
SELECT verify($$SELECT /*+ mapjoin(c) */ o.id, c.name FROM (SELECT * FROM orders WHERE id < 300) o FULL JOIN customers c ON o.customer === c.id$$);
