"""FROM and WHERE clauses: trees of joins, with subqueries, whose size is known before they run."""

import random
from collections import Counter
from dataclasses import dataclass, field

from test.generator.expressions import Scope
from test.generator.schema import COLUMNS, Schema, Table

# For what stock can only run as a nested loop: one side's rows times the other's.
MOST_COMPARISONS = 600_000

JOINS = ["JOIN"] * 4 + ["LEFT JOIN"] * 2 + ["RIGHT JOIN", "FULL JOIN"]

# Equalities, each with the two columns whose matches bound its own.
PLAIN_KEYS = [*[("x.k = y.k", "n", "n")] * 3, *[("y.n = x.n", "n", "n")] * 2, ("x.ref = y.id", "ref", "id")]
KEYS = [
    *PLAIN_KEYS * 3,
    ("x.id = y.ref", "id", "ref"),
    ("x.id = y.id", "id", "id"),
    ("x.n + 1 = y.n + 1", "n", "n"),
    ("x.n::text = y.n::text", "n", "n"),
    ("x.n::int8 = y.n", "n", "n"),
]
NULL_SAFE_KEYS = [
    "x.n IS NOT DISTINCT FROM y.n",
    "x.k IS NOT DISTINCT FROM y.k",
    "(x.k = y.k OR (x.k IS NULL AND y.k IS NULL))",
    "x.n IS NOT DISTINCT FROM y.n AND y.s IS NOT DISTINCT FROM x.s",
]
FURTHER_CONDITIONS = [
    "x.g = y.g",
    "x.s = y.s",
    "x.price = y.price",
    "x.g IS NOT DISTINCT FROM y.g",
    "x.v < 50",
    "y.id % 5 = x.id % 5",
    "length(x.pad) % 2 <> y.id % 2",
    "x.v + y.v = 100",
    "(x.v + y.v IN (SELECT id FROM f) OR x.flag)",
    "x.g + y.g < (SELECT count(*) FROM f WHERE f.g = x.g AND f.v > y.v AND f.id < 9)",
]
INEQUALITIES = [
    *(f"x.{column} {{<|<=|>|>=|<>|<>}} y.{column}" for column in "v g id s x f d word code price big".split()),
    "x.edge {<|>=|<>} y.big",
    "x.d {<|>} y.at",
    "x.at + interval '8835 days' {<|>} y.tz",
    "tsrange(least(x.at, x.upto), x.upto) @> y.at",
    "x.at BETWEEN y.at AND y.at + interval '{20 min|3 hours}'",
    "x.at > y.at AND x.at < y.at + interval '1 hour'",
    "x.v BETWEEN y.v - {0|2} AND y.v + {1|5}",
    "x.x {>|>=} y.x - 0.5 AND x.x {<|<=} y.x",
    "x.at {>|>=} y.at AND x.at {<|<=} y.upto",
    "x.at >= y.at AND (x.at < y.upto OR y.upto IS NULL)",
    *["(x.v {>|<} y.g OR y.g IS NULL) AND x.v {<|>} y.v", "(x.at > y.upto OR y.upto IS NULL) AND x.at < y.at"] * 2,
    "x.at < y.upto AND y.at < x.upto",
    "x.v > y.v AND x.price {<|<>} y.price",
    *["x.v {<|>} y.v AND x.g <> y.g", "x.at {<|>} y.at AND x.s <> y.s"] * 3,
    *["(x.late > y.g OR y.g IS NULL) AND x.late < y.id", "(x.late < y.g OR y.g IS NULL) AND x.late > y.id"] * 2,
    "x.span @> y.v",
    "x.v <@ y.span",
    "x.span {&&|@>} y.span",
]
GROUPED_COLUMNS = {"n": "n", "id": "min(id)", "ref": "max(ref)", "g": "count(DISTINCT g)", "v": "count(*)"}
GROUPED_COLUMNS |= {"price": "sum(price)", "x": "avg(v)", "s": "max(s)", "at": "min(at)", "late": "max(late)"}


@dataclass
class Relation:
    alias: str
    table: Table
    text: str
    has_key: bool = True  # column k


@dataclass
class Edge:
    ends: dict[str, str]  # two aliases, each with its column
    null_safe: bool = False


@dataclass
class Joins:
    """Draws one query level. `parameter` is an integer that is constant at that level."""

    rng: random.Random
    schema: Schema
    parameter: str = "$1"
    plain: bool = False  # only tables, inner joins and equalities
    equalities_only: bool = False  # in conditions between relations
    relations: dict[str, Relation] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    ctes: list[str] = field(default_factory=list)
    comparisons: int = 0

    def size(self) -> int:
        """At least the rows of any join of these relations: as if every one were a left join."""

        def weights(alias: str, parent: Edge | None) -> list[int]:
            columns = self.relations[alias].table.columns
            result = [1] * len(columns["id"])
            for edge in self.edges:
                if alias in edge.ends and edge is not parent:
                    (child,) = edge.ends.keys() - {alias}
                    matches: Counter[int | None] = Counter()
                    for key, weight in zip(self.relations[child].table.columns[edge.ends[child]], weights(child, edge)):
                        matches[key] += weight if key is not None or edge.null_safe else 0
                    result = [
                        weight * (matches.get(key) or 1) for weight, key in zip(result, columns[edge.ends[alias]])
                    ]
            return result

        return max(sum(weights(alias, None)) for alias in self.relations)

    def restriction(self, table: str) -> str:
        simple = ["v < 60", "g IS NOT NULL AND v > length(current_user) * 3", "id > (SELECT count(*) FROM f)", "id < 9"]
        simple += ["(v IN (SELECT id FROM f) OR flag)", "n NOT IN (SELECT id * 3 FROM f)"]
        simple += [f"id % 4 <> {self.parameter}", f"g = {self.parameter}", f"n <= {self.parameter} + 1"]
        return self.rng.choice(simple) if self.rng.random() < 0.6 else Scope(self.rng, [table]).condition()

    def grouped(self, table: str) -> str:
        kinds = {name: kind for name, (kind, _) in COLUMNS.items()} | {"pad": "text", "k": "int", "late": "int"}
        columns = [f"{GROUPED_COLUMNS.get(name, f'NULL::{kind}')} AS {name}" for name, kind in kinds.items()]
        rest = self.rng.choice(["n", "n", "n, flag", "n HAVING count(*) > 1"])
        return f"(SELECT {', '.join(columns)} FROM {table} WHERE {self.restriction(table)} GROUP BY {rest})"

    def source(self, table: str, alias: str) -> str:
        rng = self.rng
        restricted = f"SELECT * FROM {table} WHERE {self.restriction(table)}"
        if self.parameter == "$1" and rng.random() < 0.1:
            self.ctes.append(f"{alias}_rows AS {rng.choice(['', 'MATERIALIZED '])}({restricted})")
            return f"{alias}_rows"
        others = ", ".join(name for name in [*COLUMNS, "k", "pad", "late"] if name not in ("v", "s", "price"))
        return rng.choice(
            [
                *[f"({restricted})"] * 4,
                f"({restricted} {rng.choice(['OFFSET 0', 'ORDER BY n', 'ORDER BY id LIMIT 700'])})",
                f"(SELECT {others}, coalesce(v, -1) AS v, 'x'::text AS s, price * 2 AS price FROM {table})",
                f"(SELECT * FROM {table} WHERE id % 2 = 0 UNION ALL SELECT * FROM {table} WHERE id % 2 = 1)",
                f"{table}_without({self.parameter})",
            ]
        )

    def add_relation(self, table: Table, bare: bool = False, may_group: bool = False) -> Relation:
        alias = f"t{len(self.relations)}"
        style = 0 if bare or self.plain else self.rng.random()
        grouped = may_group and style > 0.93
        text = self.grouped(table.name) if grouped else self.source(table.name, alias) if style > 0.65 else table.name
        self.relations[alias] = Relation(alias, table, f"{text} {alias}", has_key=not grouped)
        return self.relations[alias]

    def next_table(self) -> Table:
        """The two large tables come first, more often than not."""
        unused = [t for t in self.schema.tables[:2] if all(t is not r.table for r in self.relations.values())]
        return self.rng.choice(unused if unused and self.rng.random() < 0.75 else self.schema.tables)

    def table_to_loop_over(self) -> Table:
        """One that stock can afford to read once for each row so far."""
        rows = self.size()
        tables = [table for table in self.schema.tables if len(table) * rows <= MOST_COMPARISONS]
        table = self.rng.choice(tables[:3] or self.schema.tables[-1:])
        self.comparisons += len(table) * rows
        return table

    def condition(self, x: Relation, y: Relation, inequalities: float = 0.25, null_safe: bool = False) -> str:
        rng = self.rng
        scope = Scope(rng, [x.alias, y.alias])

        def between(form: str, one: Relation, other: Relation) -> str:
            form = form if x.has_key and y.has_key else form.replace(".k", ".n")
            return scope.expand(form, 0).replace("x.", f"{one.alias}.").replace("y.", f"{other.alias}.")

        key, *columns = (
            (rng.choice(NULL_SAFE_KEYS), "n", "n") if null_safe else rng.choice(PLAIN_KEYS if self.plain else KEYS)
        )
        self.edges.append(Edge(dict(zip(scope.aliases, columns)), null_safe))
        conditions = [between(key, x, y)]
        if self.plain or self.equalities_only:
            return conditions[0]
        if rng.random() < inequalities:
            conditions.append(between(rng.choice(INEQUALITIES), *rng.sample([x, y], 2)))
        for _ in range(rng.choice([0, 0, 0, 0, 1, 1, 2])):
            further = between(rng.choice(FURTHER_CONDITIONS), *rng.sample([x, y], 2))
            on_parameter = f"({x.alias}.id + {y.alias}.id) % 4 <> {self.parameter}"
            conditions.append(rng.choice([further, further, further, scope.condition(), on_parameter]))
        return " AND ".join(conditions)

    def tree(self, count: int) -> tuple[str, list[Relation]]:
        """A join of that many relations: usually a chain or a star, and sometimes bushy."""
        rng = self.rng
        if count == 1:
            relation = self.add_relation(self.next_table(), may_group=True)
            return relation.text, [relation]
        on_the_left = count - 1 if rng.random() < 0.8 else rng.randint(1, count - 1)
        left_text, left = self.tree(on_the_left)
        null_safe = not self.plain and on_the_left == count - 1 and rng.random() < 0.07
        if null_safe:
            right = [self.add_relation(self.table_to_loop_over())]
            right_text, join = right[0].text, rng.choice(JOINS[:-1])
        else:
            right_text, right = self.tree(count - on_the_left)
            join = "JOIN" if self.plain else rng.choice(JOINS)
        condition = self.condition(rng.choice([left[0], rng.choice(left)]), rng.choice(right), null_safe=null_safe)
        return f"({left_text} {join} {right_text} ON {condition})", left + right

    def correlated(self, outer: list[Relation], null_safe: bool = False) -> tuple[str, Scope]:
        """The FROM and WHERE of a subquery that may be run for each row."""
        inner = self.add_relation(self.table_to_loop_over())
        condition = self.condition(self.rng.choice(outer), inner, null_safe=null_safe)
        return f"FROM {inner.text} WHERE {condition}", Scope(self.rng, [inner.alias])

    def scalar_subquery(self, outer: list[Relation]) -> str:
        body, inner = self.correlated(outer)
        forms = ["count(*)", "sum({int})", "max({@int})", "avg({@numeric})", "sum({@price})"]
        if self.rng.random() < 0.2:
            return f"(SELECT {inner.column('int')} {body} ORDER BY 1 LIMIT 1)"
        # Equal parameters that are not identical must not share a result.
        addend = f" + {self.rng.choice(outer).alias}.x" if self.rng.random() < 0.15 else ""
        return f"(SELECT {inner.expand(self.rng.choice(forms), 1)}{addend} {body})"

    def lateral(self, outer: list[Relation]) -> tuple[str, str]:
        """A further join, and a column of it."""
        body, inner = self.correlated(outer)
        (alias,) = inner.aliases
        subquery = self.rng.choice(
            [
                f"SELECT {inner.aggregate()} AS value, count(*) {body}",
                f"SELECT {alias}.pad AS value {body} ORDER BY {alias}.id DESC LIMIT 2",
                f"SELECT sum({alias}.v) AS value {body} GROUP BY {alias}.g",
                f"SELECT coalesce({alias}.id, {outer[0].alias}.id) AS value {body} OFFSET 0",
            ]
        )
        return f"{self.rng.choice(['', 'LEFT '])}JOIN LATERAL ({subquery}) {alias}_l ON true", f"{alias}_l.value"

    def membership(self, outer: list[Relation]) -> str:
        rng = self.rng
        x, y = rng.choice(outer), self.add_relation(self.table_to_loop_over())
        columns = rng.choice([["n"], ["k" if x.has_key and y.has_key else "n"], ["id"], ["n", "g"], ["v"]])
        tested, listed = (", ".join(f"{side.alias}.{column}" for column in columns) for side in (x, y))
        where = rng.choice(["true", "false", f"{y.alias}.id < 0", *[f"{y.alias}.{columns[0]} IS NOT NULL"] * 4])
        return f"({tested}) {rng.choice(['', 'NOT ', 'NOT ', 'NOT '])}IN (SELECT {listed} FROM {y.text} WHERE {where})"

    def subquery_test(self, outer: list[Relation]) -> str:
        rng = self.rng
        exists = rng.choice(["EXISTS", "NOT EXISTS"])
        style = rng.random()
        if style < 0.5:
            text, inner = self.tree(rng.choice([1, 1, 1, 1, 2]))
            return f"{exists} (SELECT FROM {text} WHERE {self.condition(rng.choice(outer), inner[0], 0.6)})"
        if style < 0.57:
            return f"{exists} (SELECT {self.correlated(outer, null_safe=True)[0]})"
        if style < 0.64:
            return f"({outer[0].alias}.g = 1 OR {exists} (SELECT {self.correlated(outer)[0]}))"
        if style < 0.86:
            return rng.choice(["{}"] * 5 + [f"({{}} OR {outer[0].alias}.flag)"]).format(self.membership(outer))
        return f"{rng.choice(outer).alias}.v {rng.choice('<>')} {self.scalar_subquery(outer)}"

    def from_where(self) -> tuple[str, list[Relation], list[str]]:
        """The clauses, the relations in FROM, and further columns to select from them."""
        rng = self.rng
        tests = 0 if self.plain or self.equalities_only else rng.choice([0, 0, 0, 0, 0, 1, 1, 1, 2])
        text, joined = self.tree(rng.choice([1] * 8 * bool(tests) + [2] * 9 + [3, 3, 3, 4, 5, 6]))
        columns = []
        if not self.plain and rng.random() < 0.06:
            lateral, column = self.lateral(joined)
            text += f" {lateral}"
            columns.append(column)
        where = [self.subquery_test(joined) for _ in range(tests)]
        if not self.plain and rng.random() < 0.3:
            aliases = [relation.alias for relation in joined]
            where.append(Scope(rng, [rng.choice(aliases)] if self.equalities_only else aliases).condition())
        return f"FROM {text} WHERE {' AND '.join(where) or 'true'}", joined, columns
