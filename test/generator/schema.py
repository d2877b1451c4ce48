"""Six tables with the same columns, and random keys, storage, indexes and statistics."""

import random
from dataclasses import dataclass

# A key column's type, and its value as a function of the integer n. Where a type allows, equal
# values are spelled differently from row to row.
KEY_TYPES = {
    "int": [("int2", "n"), ("int4", "n"), ("int8", "n")],
    "colliding": [("int8", "(n::int8 << 32) | (n # 7)")],
    "float": [("float4", "nullif(n, 3) * CASE WHEN n = 0 AND id % 2 = 0 THEN -1::float4 ELSE 1 END"), ("float8", "n")],
    "numeric": [("numeric", "round(n * (1 - n % 2 * 2), id % 3)"), ("int4", "n")],
    "scaled": [("numeric", "round((n / 8 + 1) * (1 - n % 2 * 2) * 1e4 ^ (n % 8 / 2 - 1), 4 + id % 3 * 40)")],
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

# The other columns: each one's type, and its value as a function of id and of r, which is id scrambled.
COLUMNS = {
    "id": ("int", "id"),
    "n": ("int", "n"),
    "ref": ("int", "ref"),
    "g": ("int2", "nullif(id % 4, 3)"),
    "v": ("int8", "nullif(r % 101, 100)"),
    "s": ("text", "nullif('s' || id % 5, 's4')"),
    "word": ("varchar(20)", "(ARRAY['', 'a', 'ab', 'Ab ', 'a%b', 'a_b', 'été', '热点', '12', 'a long prefix'])[r % 11]"),
    "code": ("char(4)", "(ARRAY['', 'a', 'ab', 'abcd'])[r % 5]"),
    "flag": ("bool", "nullif(r % 5, 4) < 2"),
    "edge": ("int4", "r % 21 - 10"),
    "big": ("int8", "(r - 5000) * 1000003::int8"),
    "price": ("numeric(12, 2)", "(nullif(r, 7) - 900) / 100.0"),
    "x": ("numeric", "round((nullif(r % 90, 7) - 20) / 8.0, id % 5)"),
    "f": ("float8", "(nullif(r % 64, 9) - 8) / 4.0"),
    "d": ("date", "date '1999-11-20' + nullif(r % 500, 3)"),
    "at": ("timestamp", "timestamp '1999-12-31' + nullif(r % 300, 5) * interval '20 min'"),
    "upto": ("timestamp", "timestamp '1999-12-31' + (r % 300 + nullif(id % 9, 8) ^ 2 - 1) * interval '20 min'"),
    "tz": ("timestamptz", "timestamptz '2024-02-27 00:00+00' + nullif(r, 11) * interval '7 min 0.25 s'"),
    "span": ("int8range", "CASE WHEN id % 13 > 0 THEN int8range(r % 101, r % 101 + id % 7) END"),
}
EDGE_VALUES: dict[str, list[str | None]] = {
    "edge": ["2147483647", "-2147483648", "65536", "46341", None],
    "big": ["9223372036854775807", "-9223372036854775808", "4294967296", "0", "-1", None],
    "price": ["9999999999.99", "-9999999999.99", "0"],
    "x": ["NaN", "Infinity", "-Infinity", "1e18", "-9223372036854775808", "9" * 38, "1e-20", "0.000", "1e40", "9999.5"],
    "f": ["NaN", "Infinity", "-Infinity", "-0", "16777217"],
    "d": ["infinity", "-infinity", "0001-01-01", "0044-03-15 BC", "2000-02-29", "9999-12-31"],
    "at": ["infinity", "-infinity", "1969-12-31 23:59:59.999999", "2000-01-01"],
    "upto": ["infinity", "-infinity"],
    "tz": ["infinity", "2024-03-10 07:00+00", "2024-11-03 05:30+00", "2024-11-03 06:30+00", "1880-01-01 00:00+00"],
    "span": ["empty", "(,)", "[50,)", "(,10)"],
}
INDEXES = ["n", "k", "id", "ref", "n, at", "v"]
PARTITIONINGS = {
    "HASH (n)": [f"FOR VALUES WITH (MODULUS 3, REMAINDER {part})" for part in range(3)],
    "RANGE (n)": ["FOR VALUES FROM (MINVALUE) TO (3)", "FOR VALUES FROM (3) TO (99)", "DEFAULT"],
    "LIST (g)": ["FOR VALUES IN (0, NULL)", "FOR VALUES IN (1, 2)", "FOR VALUES IN (9)"],
}
FUNCTIONS = [
    "CREATE FUNCTION inlined(i int8) RETURNS int8 LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN i % 7 + 1",
    "CREATE FUNCTION called(i int8) RETURNS int8 LANGUAGE plpgsql PARALLEL SAFE IMMUTABLE "
    "AS 'BEGIN RETURN coalesce(i, 3) % 11; END'",
    "CREATE FUNCTION costly(i int8) RETURNS text LANGUAGE sql STABLE STRICT AS 'SELECT (SELECT i::text)'",
]


@dataclass
class Table:
    """The columns that queries join on are kept, so that a join's size is known before it runs."""

    name: str
    columns: dict[str, list[int | None]]

    def __len__(self) -> int:
        return len(self.columns["id"])


@dataclass
class Schema:
    tables: list[Table]
    statements: list[str]
    indexed: bool  # on every column that is joined on


def draw_large_keys(rng: random.Random, hot: int, hot_in_both: int) -> list[int | None]:
    """Key 1 is hot in one of the large tables, 2 in the other, and 3 in both."""
    size = rng.choice([0, 1, 30, 300, 300, 1200, 1200, 1200, 2500, 2500, 2500, 4000, 12000])
    keys: list[int | None] = [rng.randrange(4, 5 + size * rng.choice([1, 4]) // 2) for _ in range(size)]
    keys += [hot] * rng.choice([0, 0, 50, 400, 1500]) + [3 - hot] * rng.choice([0, 1, 3])
    keys += [3] * rng.randint(hot_in_both // 2, hot_in_both) + [0] * rng.choice([0, 2])
    return keys + [None] * rng.choice([0, 0, 5, 600])


def draw_keys(rng: random.Random, name: str, hot_in_both: int) -> list[int | None]:
    """a and b are large, c and d are middling, e is unique and f is tiny."""
    keys: list[int | None]
    if name in "ab":
        keys = draw_large_keys(rng, 1 + "ab".index(name), hot_in_both)
    elif name in "cd":
        size = rng.choice([20, 100, 400])
        keys = [rng.randrange(size) for _ in range(size)]
        keys += [3] * rng.randint(0, min(hot_in_both, 100)) + [None] * rng.choice([0, 0, 1, 20])
    elif name == "e":
        keys = list(range(rng.choice([0, 0, 2]), rng.choice([10, 200, 1500]), rng.choice([1, 1, 3])))
    else:
        keys = [rng.choice([None, *range(8)]) for _ in range(rng.choice([0, 1, 6]))] + list(range(8, 30))
    if rng.random() < 0.6:
        rng.shuffle(keys)
    return keys


def array(values: list[int | None] | list[str | None]) -> str:
    return "'{" + ",".join("NULL" if value is None else f'"{value}"' for value in values) + "}'"


def draw_columns(rng: random.Random, family: str, edges_one_in: int) -> dict[str, tuple[str, str]]:
    width = rng.choice([0, 8, 40, 150, 500])
    columns = COLUMNS | {
        "k": rng.choice(KEY_TYPES[family]),
        "pad": ("text", f"CASE WHEN id % 7 > 0 THEN repeat(chr(65 + id % 26), {width} + id % 5) END"),
        "gone": ("int", "id"),
    }
    for name, edges in EDGE_VALUES.items() if edges_one_in else []:
        kind, value = columns[name]
        some = rng.sample(edges, rng.randint(1, len(edges)))
        edge = f"({array(some)}::{kind}[])[1 + id % {len(some)}]"
        columns[name] = (
            kind,
            f"CASE WHEN r % {edges_one_in} = {rng.randrange(edges_one_in)} THEN {edge} ELSE {value} END",
        )
    return dict(rng.sample(list(columns.items()), len(columns)))


def create_table(rng: random.Random, name: str, definitions: list[str], partitioning: str | None) -> list[str]:
    if partitioning is None:
        return [f"CREATE TABLE {name} ({', '.join(definitions)})"]
    statements = [f"CREATE TABLE {name} ({', '.join(definitions)}) PARTITION BY {partitioning}"]
    for part, bounds in enumerate(PARTITIONINGS[partitioning]):
        statements.append(f"CREATE TABLE {name}_{part} ({', '.join(rng.sample(definitions, len(definitions)))})")
        statements.append(f"ALTER TABLE {name} ATTACH PARTITION {name}_{part} {bounds}")
    return statements


def fill_table(rng: random.Random, table: Table, values: list[str]) -> list[str]:
    """The statistics are right, missing, or taken when the table had next to no rows."""
    insert = (
        f"INSERT INTO {table.name} SELECT {', '.join(values)} FROM (SELECT n, ref, i::int AS id, "
        f"i::int * {rng.choice([1, 7919, 7919])} % 10007 AS r FROM unnest({array(table.columns['n'])}::int[], "
        f"{array(table.columns['ref'])}::int[]) WITH ORDINALITY u (n, ref, i)) u"
    )
    analyze = f"ANALYZE {table.name}"
    early = rng.choice([0, 2, 20])
    stale = [f"{insert} WHERE id <= {early}", analyze, f"{insert} WHERE id > {early}"]
    return rng.choice([[insert, analyze]] * 4 + [[insert], stale])


def draw_table(rng: random.Random, name: str, hot_in_both: int) -> Table:
    keys = draw_keys(rng, name, hot_in_both)
    spread = rng.choice([5, 40, 1000])
    references = [rng.choice([1, 1, None, *rng.choices(range(spread), k=7)]) for _ in keys]
    return Table(name, {"id": list(range(1, len(keys) + 1)), "n": keys, "ref": references})


def draw_schema(rng: random.Random) -> Schema:
    family = rng.choice([*KEY_TYPES, "int", "int"])
    hot_in_both = rng.choice([0, 4, 4, 20, 40, 150, 150, 400])
    edges_one_in = rng.choice([0, 0, 7, 199])
    usual_partitioning = rng.choice(list(PARTITIONINGS))
    indexed = family != "padded" and rng.random() < 0.5
    schema = Schema([draw_table(rng, name, hot_in_both) for name in "abcdef"], [*FUNCTIONS], indexed)

    for table in schema.tables:
        name = table.name
        columns = draw_columns(rng, family, edges_one_in)
        partitioning = rng.choice([usual_partitioning] * 3 + [rng.choice(list(PARTITIONINGS))] + [None] * 14)
        indexes = INDEXES[: rng.randint(4, 6)] if schema.indexed else rng.sample(INDEXES, rng.choice([0, 0, 1]))
        schema.statements += [
            *create_table(rng, name, [f"{column} {kind}" for column, (kind, _) in columns.items()], partitioning),
            *fill_table(rng, table, [value for _, value in columns.values()]),
            f"ALTER TABLE {name} DROP gone, ADD late int DEFAULT {rng.choice(['NULL', '7'])}",
            f"UPDATE {name} SET late = id WHERE id % {rng.choice([9, 9999])} = 0",
            # A btree takes equal bpchar values for identical, which fails an assertion of the server's.
            *(f"CREATE INDEX ON {name} ({key})" for key in indexes if (key, family) != ("k", "padded")),
            f"CREATE FUNCTION {name}_without(p int) RETURNS SETOF {name} LANGUAGE sql STABLE PARALLEL SAFE "
            f"AS 'SELECT * FROM {name} WHERE id % 4 <> p'",
        ]
        if partitioning is None:
            unique = ["id", "n"] if name == "e" else rng.choice([["id"], []])
            schema.statements += [f"ALTER TABLE {name} ADD UNIQUE ({key}), ALTER {key} SET NOT NULL" for key in unique]
    return schema
