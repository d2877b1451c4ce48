"""Every kernel against the server's own function, on edge and random values.

A PL/pgSQL function gives the server's answer or error for each row of `operands`. Column `t_a` of each type meets
`u_b` of every type with each pair of their first values, and then with random ones.
"""

import random
import re
from collections.abc import Callable, Iterator

import psycopg
import pytest

from tools.memory import explain_and_watch
from tools.plans import by_row, explain, multiset, value, without_hints
from tools.server import Connection, Server

PAIRED = 32
ROWS = PAIRED * PAIRED + 300
ERRORS_TRIED = 4

draw = random.Random(1)


def integers(bits: int) -> list[str]:
    top = 2 ** (bits - 1)
    root = int(top**0.5)
    return [str(n) for n in (0, 1, -1, 2, -2, 3, 7, -7, 18, 19, top - 1, top - 2, -top, 1 - top, root, root + 1, -root)]


def random_integer(bits: int) -> str:
    return str(draw.choice((1, -1)) * draw.getrandbits(draw.randint(1, bits - 1)))


def random_numeric() -> str:
    return f"{random_integer(draw.choice((20, 40, 66)))}e-{draw.choice((0, 1, 2, 2, 2, 3, 4, 5, 8, 13, 18, 19))}"


def random_text() -> str:
    return "".join(draw.choices("aab %_\\é", k=draw.choice((1, 2, 3, 4, 7, 8, 9, 17, 70))))


def random_time() -> str:
    """Often in the days when clocks change."""
    year = draw.choice((draw.randint(1, 9999), draw.randint(1880, 2050), draw.randint(2005, 2026)))
    month = draw.choice((3, 4, 10, 11, draw.randint(1, 12)))
    day = draw.choice((1, 2, draw.randint(1, 28), 28 if month == 2 else 30))
    return f"{year:04}-{month}-{day} {draw.randint(0, 23)}:{draw.randint(0, 59)}:{draw.uniform(0, 59):.6f}"


def random_interval() -> str:
    return " ".join(f"{draw.choice((0, draw.randint(-40, 40)))} {unit}" for unit in ("months", "days", "hours"))


FLOATS = "0 -0 1 -1 0.1 2.5 NaN Infinity -Infinity 3.4e38 -3.4e38 1e-38 1.4e-45 16777217 1e19".split()
NUMERICS = """0 0.00 1 1.0 1.00 -1 0.5 -0.5 2.5 0.05 9999 10000 0.0001 0.00001 99.995 32767.5 -2147483648.5 NaN Infinity
    -Infinity 144115188075855871 144115188075855872 -1441151880758558.71 9007199254740993 1e-18 1e-19 1e17 1e100
    1e-70 -72057594037927936 2""".split()
TEXTS = ["", " ", "a", "a ", "A", "ab", "aab", "aba", "abab", "a%b", "a_b", "a\\b", "é", "aéb", "abcdefgh", "abcdefgi"]
TEXTS += ["a" + " " * 9, "a" * 5000 + "b", "ab" * 10000]
TIMES = """infinity, -infinity, 4713-01-01 BC, 0001-12-31 23:59:59 BC, 0001-01-01, 0002-01-01, 1883-11-18 16:59:59,
    1969-12-31 23:59:59.999999, 1999-12-31 23:59:59.5, 2000-01-01, 2011-12-30 12:00, 2018-11-04, 2018-02-18 02:30,
    2021-01-03, 2024-01-31, 2024-02-29 12:00, 2025-03-09 02:30, 2025-03-09 07:00, 2025-03-08 07:30, 2025-11-02 01:30,
    2025-11-02 05:59:59, 2025-11-02 06:00, 2025-11-01 05:30, 9998-12-31 23:00, 294276-12-30""".split(
    ","
)
INTERVALS = "0, 1 day, 24 hours, -1 day, 1 month, 30 days, -13 months, 1 mon -1 day 1 us, 9000 years".split(",")
INTERVALS += ["2147483647 days", "-2147483648 months", "2562047788 hours"]

# The prefix of a pair of columns: their type, its edge values and a source of others.
TYPES: dict[str, tuple[str, list[str], Callable[[], str]]] = {
    "i2": ("int2", integers(16), lambda: random_integer(16)),
    "i4": ("int4", integers(32), lambda: random_integer(32)),
    "i8": ("int8", integers(64), lambda: random_integer(64)),
    "f4": ("float4", FLOATS, lambda: repr(draw.uniform(-1e4, 1e4))),
    "f8": ("float8", [*FLOATS, "1.7e308", "5e-324", "1e-200"], lambda: repr(draw.uniform(-1e9, 1e9))),
    "n": ("numeric", NUMERICS, random_numeric),
    "m": ("money", ["0", "-1"], lambda: random_integer(20)),
    "o": ("oid", ["0", "4294967295"], lambda: str(draw.randint(1, 5))),
    "b": ("bool", [], lambda: draw.choice("tf")),
    "e": ("mood", [], lambda: draw.choice(("sad", "fine", "glad"))),
    "u": ("uuid", [32 * "0", 32 * "f", 31 * "0" + "1", "8" + 31 * "0"], lambda: f"{draw.getrandbits(128):032x}"),
    "t": ("text", TEXTS, random_text),
    "v": ("varchar", TEXTS, random_text),
    "c": ("bpchar", TEXTS, random_text),
    "d": ("date", [*TIMES, "5874897-12-31"], random_time),
    "ts": ("timestamp", TIMES, random_time),
    "tz": ("timestamptz", TIMES, random_time),
    "tm": ("time", ["00:00", "24:00"], lambda: random_time().split()[1]),
    "iv": ("interval", INTERVALS, random_interval),
}


def each(template: str, *choices: str) -> list[str]:
    """The template with each combination of words in its places, which are numbered."""
    results = [template]
    for place, words in enumerate(choices):
        results = [result.replace(f"{{{place}}}", word) for result in results for word in words.split("|")]
    return results


COMPARE = "=|<>|<|<=|>|>="
INTEGERS = "i2|i4|i8"
UNITS = "second|minute|hour|day|week|month|quarter|year"

KERNELS = {
    "integers": [
        *each("{0}_a {1} {2}_b", INTEGERS, f"{COMPARE}|+|-|*|/", INTEGERS),
        *each("i4_a {0} 7|-1 {0} i2_a|i8_a {0} 9223372036854775807", COMPARE),
        *each("{0}_a % {0}_b|mod({0}_a, {0}_b)|-{0}_a|abs({0}_a)", INTEGERS),
        *each("{0}_a::{1}", INTEGERS, "int2|int4|int8|float8|numeric"),
        *each("i2_a::float4|i4_a::float4|b_a::int|o_a = o_b|e_a = e_b|e_a <> 'fine'"),
        *each("{0}_a {1} {0}_b", "b|m|u|tm|iv|d|ts|tz|n", COMPARE),
    ],
    "floats": [
        *each("{0}_a {1} {2}_b", "f4|f8", f"{COMPARE}|+|-|*|/", "f4|f8"),
        *each("-{0}_a|abs({0}_a)|{0}_a::float4|{0}_a::float8", "f4|f8"),
    ],
    "numerics": [
        *each("n_a {0} n_b|n_a {0} 100.0|i4_a {0} n_b", "+|-|*|/"),
        *each("{0}(n_a)|{0}(n_a, 2)|{0}(n_a, i2_b % 21)", "round|trunc"),
        *each("n_a::{0}", "int2|int4|int8|float8|numeric(4,2)|numeric(30,18)|numeric(2,5)|numeric(9,-2)|numeric(9)"),
        *each("-n_a|abs(n_a)|n_a * (1 - n_b) * (1 + n_a) > 0.5|round(n_a / n_b, 2)"),
    ],
    "strings": [
        *each("{0}_a {1} {0}_b|{0}_a {1} 'a'|'ab' {1} {0}_a", "t|v|c", "=|<>"),
        *each("{0}({1}_a)", "length|char_length|octet_length", "t|c"),
        *each("substring(t_a, i4_b)|substr(t_a, i2_b, 2)|substring(c_a from 1 for 2)|substr(t_a, 2, -1)"),
        *each("left(t_a, i4_b)|c_a::text|t_a = c_b"),
        *each("{0} LIKE '{1}'", "t_a|c_a NOT", r"|%|%%|a|a%|%b|%a%|a%a|%a%b%|%ab%ab|a%%é%|a\%b|%\_%|%\\%|% "),
    ],
    "lists": [
        *each("{0}_a {1} (1, 7, -1, 18)|{0}_a {1} (0, NULL)", f"{INTEGERS}|n", "IN|NOT IN"),
        *each("{0}_a {1} ('a', 'aba', 'abcdefgi', 'a ', '')|{0}_a {1} ('é', NULL)", "t|v|c", "IN|NOT IN"),
        *each("i4_a {0} ('{1}'::int8[])", "= ANY|<> ALL", "{}|{NULL}|{{1,2},{3,4294967295}}"),
        *each("e_a IN ('sad', 'glad')|d_a IN ('2000-01-01', 'infinity')|n_a * 2 IN (1, 2.000, 'NaN', 2e100)"),
        f"u_a IN ('{32 * 'f'}', '{32 * '0'}')",
        f"t_a IN ('b', '{'ab' * 10000}')",
        f"i2_a IN ({', '.join(str(n) for n in range(-30000, 30000, 7))})",
        "i4_a = ANY (string_to_array(current_setting('extra_float_digits'), ',')::int[])",
        "i4_a <> ALL (current_setting('no.such', true)::int[])",
    ],
    "logic": [
        *each("b_a {0} b_b|NOT (b_a {0} b_b {0} i2_a > 0)::int::int2 = 1|b_a {0} 1 / i4_b > 0", "AND|OR"),
        *each("(b_a AND 1 / i4_b > 0) OR i2_a < 0|(b_a AND i4_b > 0) OR (b_b AND i2_a < 0) OR t_a = 'a'"),
        *each("(NOT b_a) = b_b|i4_b <> 0 AND i4_a / i4_b > 1"),
        *each("b_a IS {0} {1}", "|NOT", "TRUE|FALSE|UNKNOWN|NULL"),
        *each("{0}_a IS DISTINCT FROM {0}_b|{0}_a IS NOT DISTINCT FROM {0}_b|nullif({0}_a, {0}_b)", "i4|n|t|f8"),
        *each("{0}({1}_a, {1}_b)|{0}({1}_a, NULL, {1}_b, {1}_a)", "greatest|least|coalesce", "i8|n|f4|tz"),
        *each("coalesce(i4_a, 1 / i4_b, 0)|coalesce(t_a, 'none')|i4_a / nullif(i4_b, 0)|least(n_a, 1.0) + 1"),
        "CASE WHEN i4_b = 0 THEN NULL WHEN b_a THEN i4_a / i4_b ELSE -i4_a END",
        "CASE WHEN t_a LIKE 'a%' THEN n_a * (1 - n_b) WHEN b_b THEN n_b ELSE 0 END + 0",
        "CASE n_a + 1 WHEN 2 THEN t_a WHEN n_b THEN CASE i4_a WHEN i2_b THEN 'in' END ELSE 'out' END",
        "CASE WHEN i4_a > 2147483647 THEN 1 / (length(current_user) * 0) ELSE length(current_user) END",
    ],
    "times": [
        *each("{0}_a {1} {2}_b|{2}_a {1} {0}_b", "d", COMPARE, "ts"),
        *each("d_a {0} i4_b|{1}_a {0} iv_b", "+|-", "d|ts"),
        *each("{0}_a - {0}_b", "d|ts|tz"),
        *each("d_a::timestamp|ts_a::date|d_a < timestamp '2025-03-09 02:30'"),
        *each("date_trunc('{0}', ts_a)|date_part('{0}', ts_a)|extract({0} FROM ts_a)", UNITS),
        *each("extract({0} FROM {1}_a)", "epoch|year|quarter|month|week|day|doy|dow|isodow", "d|ts"),
    ],
}

ZONED_KERNELS = [
    *each("{0}_a {1} tz_b|tz_a {1} {0}_b", "d|ts", "=|<|>="),
    *each("tz_a + iv_b|tz_a - iv_b|tz_a::date|tz_a::timestamp|d_a::timestamptz|ts_a::timestamptz"),
    *each("date_trunc('{0}', tz_a)", f"{UNITS}|MONTHS"),
    *each("extract({0} FROM tz_a)|date_part('{0}', tz_a)", "epoch|second|hour|day"),
]
ZONES = ["UTC", "America/New_York", "America/Sao_Paulo", "Pacific/Apia", "Australia/Lord_Howe", "Africa/Casablanca"]

# These take a call, or the server's interpreter, for each row.
BY_ROW = [
    *each("t_a < t_b|t_a LIKE t_b|t_a LIKE 'a_%'|t_a LIKE 'a%\\'|upper(t_a) = t_b|concat(t_a, n_a + 1, NULL)"),
    *each("e_a < e_b|greatest(t_a, t_b)|sqrt(n_a * 2)|ARRAY[i4_a, i4_b + 1]|(n_a + 1)::text::int|i8_a::float4"),
    *each("extract(hour FROM d_a)|date_trunc('century', ts_a)|date_trunc('dow', ts_a)|f8_a IN (0, 1)"),
    *each("i4_a < ANY ('{1,2}')|i4_a = ANY (ARRAY[i4_b, 1])|nullif(ARRAY[i4_a], ARRAY[i4_b])|substr(t_a, 1, i2_b)"),
    "CASE ARRAY[i2_a]::int[] WHEN ARRAY[i4_b] THEN 1 END",
    "1" + " + i2_a" * 300,
]


def split(templates: list[str]) -> list[str]:
    return list(dict.fromkeys(expression for template in templates for expression in template.split("|")))


def operand_rows() -> Iterator[list[object]]:
    firsts = [[None, *edges, *(other() for _ in range(PAIRED))][:PAIRED] for _, edges, other in TYPES.values()]
    for row in range(ROWS):
        pairs = [(first[row % PAIRED], first[row // PAIRED % PAIRED]) for first in firsts]
        if row >= PAIRED * PAIRED:
            pairs = [(other(), other()) for _, _, other in TYPES.values()]
        yield [row, 1, *(operand for pair in pairs for operand in pair)]


@pytest.fixture(scope="module", autouse=True)
def tables(pg: Server) -> None:
    columns = ", ".join(f"{prefix}_{side} {kind[0]}" for prefix, kind in TYPES.items() for side in "ab")
    with pg.connect() as db:
        db.execute("SET timezone = 'UTC'; CREATE TYPE mood AS ENUM ('sad', 'glad')")
        db.execute("ALTER TYPE mood ADD VALUE 'fine' BEFORE 'glad'")
        db.execute(f"CREATE TABLE operands (id int, k int, {columns}); CREATE TABLE one AS SELECT 1 AS k")
        with db.cursor().copy("COPY operands FROM STDIN") as copy:
            for row in operand_rows():
                copy.write_row(row)
        db.execute("ANALYZE operands, one")


def ask_server(db: Connection, expression: str) -> None:
    """Fill `answers` with the operands, and the expression's text or its error."""
    columns = sorted(set(re.findall(r"\b(\w+)_([ab])\b", expression)))
    names = ", ".join(f"{prefix}_{side}" for prefix, side in columns)
    parameters = ", ".join(f"{prefix}_{side} {TYPES[prefix][0]}" for prefix, side in columns)
    db.execute(
        f"""
        DROP TABLE IF EXISTS answers; DROP FUNCTION IF EXISTS pg_temp.ask;
        CREATE FUNCTION pg_temp.ask({parameters}, OUT answer text, OUT error text) LANGUAGE plpgsql AS $body$
        BEGIN answer := ({expression})::text; EXCEPTION WHEN OTHERS THEN error := SQLERRM; END $body$;
        CREATE TEMP TABLE answers AS SELECT id, k, {names}, answer, error FROM operands, pg_temp.ask({names})
        """
    )


def filtered(condition: str) -> str:
    return f"SELECT /*+ skewjoin(answers) */ id FROM answers JOIN one USING (k) WHERE {condition}"


def check(db: Connection, expression: str, has_kernels: bool = True) -> None:
    ask_server(db, expression)
    differs = f"({expression})::text IS DISTINCT FROM answer"
    wrong = [row[0] for row in db.execute(filtered(f"CASE WHEN error IS NULL THEN {differs} END"))]
    assert not wrong, (expression, db.execute("SELECT * FROM answers WHERE id = %s", wrong[:1]).fetchall())

    if value(db, "SELECT bool_or(answer IN ('true', 'false')) FROM answers"):
        expected = multiset(db, "SELECT id FROM answers WHERE answer = 'true'")
        assert multiset(db, filtered(f"error IS NULL AND (id < 0 OR {expression})")) == expected, expression

    errors = db.execute("SELECT error, array_agg(id) FROM answers WHERE error IS NOT NULL GROUP BY 1").fetchall()
    for error, ids in errors[:ERRORS_TRIED]:
        for row in draw.sample(ids, min(len(ids), ERRORS_TRIED)):
            with pytest.raises(psycopg.Error) as raised:
                db.execute(filtered(f"CASE WHEN id = {row} THEN {differs} END"))
            assert raised.value.diag.message_primary == error, expression

    plan = explain(db, f"SELECT /*+ skewjoin(o) */ count({expression}) FROM operands o JOIN one USING (k)", "VERBOSE")
    assert plan.get("Custom Plan Provider") == "SkewAgg", expression
    parts = by_row(plan)
    assert (not parts) == has_kernels, (expression, parts)


@pytest.mark.parametrize("family", KERNELS)
def test_kernels(db: Connection, family: str) -> None:
    for expression in split(KERNELS[family]):
        check(db, expression)


@pytest.mark.parametrize("zone", ZONES)
def test_time_zones(db: Connection, zone: str) -> None:
    db.execute(f"SET timezone = '{zone}'")
    for expression in split(ZONED_KERNELS):
        check(db, expression)


def test_parts_without_kernels(db: Connection) -> None:
    for expression in split(BY_ROW):
        check(db, expression, has_kernels=False)


PLACES = {
    "scan filter": "SELECT /*+ skewjoin(o) */ id FROM operands o JOIN one USING (k) WHERE ({})::text > '1'",
    "join filter": "SELECT /*+ skewjoin(o) */ id FROM operands o JOIN one ON o.k = one.k AND ({})::text > one.k::text",
    "join key": "SELECT /*+ skewjoin(o) */ id FROM operands o JOIN one ON length(({})::text) % 2 = one.k",
    "group key": "SELECT /*+ skewjoin(o) */ ({})::text, count(*) FROM operands o JOIN one USING (k) GROUP BY 1",
    "aggregate": "SELECT /*+ skewjoin(o) */ id, min(({})::text) FILTER (WHERE b_a) FROM operands o JOIN one USING (k) "
    "GROUP BY 1",
}


def same_as_stock(db: Connection, query: str) -> None:
    assert multiset(db, query) == multiset(db, without_hints(query)), query


@pytest.mark.parametrize("work_mem", ["64kB", "4MB"])
@pytest.mark.parametrize("place", PLACES)
def test_places(db: Connection, place: str, work_mem: str) -> None:
    """At the least work_mem, the long texts fill the arena and passes are repeated."""
    db.execute(f"SET work_mem = '{work_mem}'")
    for expression in (
        "n_a * (1 - n_b) + CASE WHEN n_b <> 0 THEN n_a / n_b ELSE n_a * (1 - n_b) END",
        "length(CASE WHEN b_b THEN t_a || t_b ELSE coalesce(upper(t_b), substr(t_a, 2), current_user) END)",
        "nullif(t_a || 'b', t_b) IN ('ab', 'b') OR greatest(n_a + 1, n_b)::text < t_b",
    ):
        same_as_stock(db, PLACES[place].format(expression))


def test_numerics_shared_among_aggregates(db: Connection) -> None:
    same_as_stock(
        db,
        """SELECT /*+ skewjoin(o) */ id, sum(n_a / n_b) FILTER (WHERE n_b <> 0), sum(n_a * 2) FILTER (WHERE b_a),
               sum(CASE WHEN b_b THEN n_a - 1 END), sum(n_a * 2), max(n_a * 2), sum(n_a * 2 * (n_a - 1)), avg(n_a - 1)
           FROM operands o JOIN one USING (k) GROUP BY 1""",
    )


@pytest.mark.parametrize("place", PLACES)
def test_large_values_stay_inside_the_limit(db: Connection, place: str) -> None:
    """A whole batch of these would take 100 MB."""
    db.execute("SET work_mem = '1MB'")
    _, growth = explain_and_watch(db, PLACES[place].format("octet_length(repeat(repeat('x', 1000 + id), 100))"))
    assert growth < 8192


def test_parameters_change_between_scans(db: Connection) -> None:
    same_as_stock(
        db,
        """SELECT list, (SELECT /*+ skewjoin(o) */ sum(id) FROM operands o JOIN one USING (k)
                         WHERE i4_a = ANY (list) OR i2_b > cardinality(list) * (SELECT 9000))
           FROM (VALUES ('{1,2}'::int[]), ('{1,2}'), ('{1,3}'), (NULL), ('{}'), ('{7,NULL,-7}')) lists (list)""",
    )


def test_nondeterministic_collation(db: Connection) -> None:
    if not value(db, "SELECT count(*) FROM pg_collation WHERE collname = 'und-x-icu'"):
        pytest.skip("this server has no ICU")
    db.execute("CREATE COLLATION pg_temp.caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = off)")
    for expression in split(each("{0}_a COLLATE pg_temp.caseless {1}", "t|c", "= 'A'|IN ('A', 'AB')")):
        check(db, expression, has_kernels=False)


def test_like_in_an_encoding_whose_characters_overlap(pg: Server) -> None:
    """In EUC_JP, the bytes of the pattern straddle the two characters of the first string."""
    pg.execute("CREATE DATABASE japanese TEMPLATE template0 ENCODING 'EUC_JP' LOCALE 'C'")
    with pg.connect("japanese") as db:
        db.execute("LOAD 'skewjoin'; SET skewjoin.strict = on")
        db.execute("CREATE TABLE words AS SELECT 1 AS k, unnest(ARRAY['ああ', 'あ△']) AS word")
        db.execute(r"INSERT INTO words VALUES (1, E'\xa4\xa2\xa4\xa4'), (1, E'\xa2\xa4')")
        same_as_stock(
            db, r"SELECT /*+ skewjoin(a) */ a.* FROM words a JOIN words b USING (k) WHERE a.word LIKE E'%\xa2\xa4%'"
        )


def test_calls_are_counted_and_strict(db: Connection) -> None:
    db.execute(
        """SET track_functions = 'pl'; BEGIN;
           CREATE FUNCTION tracked(int) RETURNS int STRICT STABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END'"""
    )
    db.execute("SELECT /*+ skewjoin(o) */ id FROM operands o JOIN one USING (k) WHERE b_a OR tracked(i4_a) = 1")
    calls = value(db, "SELECT pg_stat_get_xact_function_calls('tracked'::regproc)")
    assert calls == value(db, "SELECT count(i4_a) FROM operands WHERE b_a IS NOT TRUE")
    db.execute("ROLLBACK")


@pytest.mark.parametrize("place", PLACES)
def test_a_kernel_needs_the_right_to_its_function(db: Connection, place: str) -> None:
    db.execute(
        """BEGIN; REVOKE EXECUTE ON FUNCTION abs(numeric) FROM PUBLIC;
           CREATE ROLE limited; GRANT SELECT ON operands, one TO limited; SET LOCAL ROLE limited"""
    )
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="function abs"):
        db.execute(PLACES[place].format("abs(n_a)"))
    db.execute("ROLLBACK")
