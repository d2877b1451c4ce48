"""Random schemas, queries, hints and settings for the differential tester."""

import random
from dataclasses import dataclass

# A key column's type, and its value as a function of the integer n. Where a type allows, equal
# values are spelled differently from row to row.
KEY_TYPES = {
    "int": [("int2", "n"), ("int4", "n"), ("int8", "n")],
    "colliding": [("int8", "(n::int8 << 32) | (n # 7)")],
    "float": [("float4", "nullif(n, 3) * CASE WHEN n = 0 AND id % 2 = 0 THEN -1::float4 ELSE 1 END"), ("float8", "n")],
    "numeric": [("numeric", "round(n * (1 - n % 2 * 2), id % 3)"), ("int4", "n")],
    "scaled": [("numeric", "round((n / 8) * (1 - n % 2 * 2) * 1e4 ^ (n % 8 / 2 - 1), 4 + id % 3 * 40)")],
    "text": [("text", "repeat('k', abs(n) % 40) || n"), ("varchar", "repeat('k', abs(n) % 40) || n")],
    "toasted": [("text", "repeat('long', CASE WHEN n % 16 = 5 THEN 900 ELSE 1 END) || n")],
    "padded": [("bpchar", "n || repeat(' ', id % 3)")],
    "uuid": [("uuid", "md5(n::text)::uuid")],
    "date": [("date", "date '2000-01-01' + n")],
    "interval": [("interval", "CASE WHEN id % 2 = 0 THEN n * interval '1 day' ELSE n * interval '24 hours' END")],
    "array": [("int[]", "CASE WHEN n IS NOT NULL THEN ARRAY[n, NULL] END")],
    "weakly hashed": [("int8[]", "nullif(ARRAY[((n % 4)::int8 << 32) | ((n / 4) # (n % 4))], '{NULL}')")],
    "name": [("name", "'n' || n"), ('text COLLATE "C"', "'n' || n")],
}
HOT_VALUES = ["1", "2", "3", "0", "-1", "NULL", "'1'", "2147483647", "1e300", "'k1'", "''", "true", "'2000-01-02'"]
JOINS = ["JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
TABLES = ["a", "b", "c"]


@dataclass
class Query:
    text: str  # with {hint} where the hint goes
    aliases: list[str]


def draw_keys(rng: random.Random, table: str, hot_in_both: int) -> list[int | None]:
    """Key 1 is hot in a, 2 in b, and 3 in both, which bounds the size of any join."""
    if table == "c":
        return [rng.choice([None, *range(8)]) for _ in range(rng.choice([0, 1, 6]))] + list(range(8, 30))
    size = rng.choice([0, 1, 30, 300, 300, 1200, 2500])
    keys: list[int | None] = [rng.randrange(4, 5 + size * rng.choice([1, 4]) // 2) for _ in range(size)]
    keys += [1 if table == "a" else 2] * rng.choice([0, 0, 50, 400, 1500])
    keys += [2 if table == "a" else 1] * rng.choice([0, 1, 3])
    keys += [3] * rng.randint(hot_in_both // 2, hot_in_both) + [0] * rng.choice([0, 2])
    keys += [None] * rng.choice([0, 0, 5, 600])
    if rng.random() < 0.6:
        rng.shuffle(keys)
    return keys


def draw_table(rng: random.Random, table: str, family: str, hot_in_both: int) -> list[str]:
    key_type, key_value = rng.choice(KEY_TYPES[family])
    keys = ",".join("NULL" if key is None else str(key) for key in draw_keys(rng, table, hot_in_both))
    width = rng.choice([0, 8, 8, 150, 500])
    columns = {
        "id int": "id",
        "n int": "n",
        f"k {key_type}": key_value,
        "g int2": "nullif(id % 4, 3)",
        "v int8": "nullif(id * 7919 % 101, 100)",
        "s text": "nullif('s' || id % 5, 's4')",
        "pad text": f"CASE WHEN id % 7 > 0 THEN repeat(chr(65 + id % 26), {width} + id % 5) END",
        "gone int": "id",
    }
    order = rng.sample(list(columns), len(columns))
    partitioned = rng.random() < 0.25
    statements = [f"CREATE TABLE {table} ({', '.join(order)}){' PARTITION BY HASH (n)' if partitioned else ''}"]
    for part in range(3 if partitioned else 0):
        statements.append(
            f"CREATE TABLE {table}{part} PARTITION OF {table} FOR VALUES WITH (MODULUS 3, REMAINDER {part})"
        )
    if rng.random() < 0.3:
        statements.append(f"ANALYZE {table}")  # while it is empty
    statements += [
        f"INSERT INTO {table} SELECT {', '.join(columns[column] for column in order)} "
        f"FROM (SELECT n, i::int AS id FROM unnest('{{{keys}}}'::int[]) WITH ORDINALITY u (n, i)) u",
        f"ALTER TABLE {table} DROP gone, ADD late int DEFAULT {rng.choice(['NULL', '7'])}",
        f"UPDATE {table} SET late = id WHERE id % {rng.choice([9, 9999])} = 0",
    ]
    if rng.random() < 0.2:
        statements.append(f"CREATE INDEX ON {table} (n)")
    return statements + ([f"ANALYZE {table}"] if rng.random() < 0.7 else [])


def draw_schema(rng: random.Random) -> list[str]:
    family = rng.choice(list(KEY_TYPES))
    hot_in_both = rng.choice([0, 0, 0, 4, 4, 4, 20, 20, 20, 40])
    return ["DROP TABLE IF EXISTS a, b, c"] + [
        statement for table in TABLES for statement in draw_table(rng, table, family, hot_in_both)
    ]


def draw_source(rng: random.Random, table: str, parameter: str) -> str:
    simple = ["true", "v < 60", "g IS NOT NULL AND v > length(current_user) * 3", "id > (SELECT count(*) FROM c)"]
    restriction = rng.choice([*simple, "g IS NULL OR s <> 's1'", "id % 3 > 0 AND pad LIKE '%'", parameter, parameter])
    return rng.choice(
        [
            table,
            table,
            table,
            f"(SELECT * FROM {table} WHERE {restriction}) {table}",
            f"(SELECT * FROM {table} WHERE {restriction} OFFSET 0) {table}",
            f"(SELECT id, n, k, g, coalesce(v, -1) AS v, 'x'::text AS s, pad, late FROM {table}) {table}",
            f"(SELECT * FROM {table} WHERE id % 2 = 0 UNION ALL SELECT * FROM {table} WHERE id % 2 = 1) {table}",
        ]
    )


def draw_condition(rng: random.Random, x: str, y: str, parameter: str) -> str:
    first = [f"{x}.k = {y}.k"] * 4 + [f"{y}.n = {x}.n"] * 2 + [f"{x}.n + 1 = {y}.n + 1", f"{x}.n::text = {y}.n::text"]
    more = [f"{x}.g = {y}.g", f"{x}.s = {y}.s", f"{x}.v > {y}.v", f"{x}.v < 50", f"{y}.id % 5 = {x}.id % 5"]
    more += [f"length({x}.pad) % 2 <> {y}.id % 2", f"{x}.v + {y}.v = 100", parameter.replace("id", f"{x}.id + {y}.id")]
    return " AND ".join([rng.choice(first), *rng.sample(more, rng.choice([0, 0, 0, 1, 1, 2]))])


def draw_select(rng: random.Random, aliases: list[str]) -> tuple[str, str]:
    def column(names: str) -> str:
        return f"{rng.choice(aliases)}.{rng.choice(names.split())}"

    if rng.random() < 0.6:
        columns = [column("id id k n g v s pad late") for _ in range(rng.randint(1, 5))]
        return ", ".join(columns + [f"coalesce({column('v g')}, -5) + 1"] * (rng.random() < 0.2)), ""

    aggregates = [
        "count(*)",
        f"count({column('k pad g')})",
        f"sum({column('id g v late')})",
        f"sum({column('id n')} * {column('g')})",
        f"avg({column('id v')})",
        f"max({column('s pad v')})",
        f"sum(length({column('pad')})) FILTER (WHERE {column('v')} > 30)",
    ]
    groups = [column("g s n id pad") for _ in range(rng.choice([0, 0, 1, 1, 2]))]
    return ", ".join(groups + rng.sample(aggregates, 3)), f" GROUP BY {', '.join(groups)}" if groups else ""


def draw_query(rng: random.Random) -> Query:
    rescanned = rng.random() < 0.15
    parameter = "id % 4 <> o.p" if rescanned else "id <> 11"
    tables = rng.sample(["a", "b"], 2) + ["c"] * (rng.random() < 0.3)
    if len(tables) == 3:
        rng.shuffle(tables)
    tested = tables[-1] if rng.random() < 0.35 else None
    joined = [table for table in tables if table != tested]

    source = draw_source(rng, joined[0], parameter)
    for position, table in enumerate(joined[1:], 1):
        condition = draw_condition(rng, rng.choice(joined[:position]), table, parameter)
        source += f" {rng.choice(JOINS)} {draw_source(rng, table, parameter)} ON {condition}"

    where = [rng.choice(["true"] * 4 + [f"coalesce({joined[0]}.v, 0) + coalesce({joined[-1]}.v, 0) < 120"])]
    if tested:
        condition = draw_condition(rng, rng.choice(joined), tested, parameter)
        where.append(
            f"{rng.choice(['', 'NOT '])}EXISTS (SELECT FROM {draw_source(rng, tested, parameter)} WHERE {condition})"
        )

    select, group_by = draw_select(rng, joined)
    text = f"SELECT {{hint}} {select} FROM {source} WHERE {' AND '.join(where)}{group_by}"
    if rescanned:
        text = f"SELECT o.p, q FROM (VALUES (1), (2), (2)) o (p), LATERAL ({text} OFFSET o.p * 0) q"
    return Query(text, tables)


def draw_hint(rng: random.Random, aliases: list[str]) -> str:
    def one(alias: str) -> str:
        column = rng.choice("kkn")
        values = ", ".join(rng.sample(HOT_VALUES[: rng.choice([6, 6, len(HOT_VALUES)])], rng.randint(1, 4)))
        return rng.choice([f"skewjoin({alias})"] * 4 + [f"skewjoin({alias}({column})({values}))", f"mapjoin({alias})"])

    return f"/*+ {' '.join(one(alias) for alias in rng.sample(aliases, rng.choice([1, 1, 2])))} */"


def draw_settings(rng: random.Random) -> dict[str, object]:
    return {
        "work_mem": rng.choice(["64kB", "64kB", "64kB", "100kB", "256kB", "4MB"]),
        "skewjoin.mode": rng.choice(["hint", "hint", "force", "force", "auto"]),
        "skewjoin.topk_num": rng.choice([0, 1, 2, 20, 20, 1000]),
        "max_parallel_workers_per_gather": rng.choice([0, 0, 0, 0, 0, 0, 1, 3]),
        "parallel_leader_participation": rng.random() < 0.8,
        "enable_partitionwise_join": rng.random() < 0.5,
        "enable_hashagg": rng.random() < 0.9,
        "geqo_threshold": rng.choice([2] + [12] * 19),
    }
