"""Whole statements: what is selected from a join, grouped, ordered or modified."""

import random
from dataclasses import dataclass, field

from test.generator.expressions import CANONICAL, PRINTS_ALIKE, Scope
from test.generator.joins import MOST_COMPARISONS, Edge, Joins
from test.generator.schema import Schema

MOST_ROWS = 25_000
MOST_AGGREGATED_ROWS = 200_000

HINT = "/*+ */"
NEXT_NUMBER = "nextval('calls')"
PARAMETERS = "(VALUES (1), (2), (2), (NULL), (0), (1)) o (p)"

UPPER_STAGES = [
    "SELECT+ DISTINCT ON ({@n}) {@n}, {@id} BODY ORDER BY 1, 2 DESC",
    "SELECT+ {@n}, {@g} BODY ORDER BY 1 FETCH FIRST 20 ROWS WITH TIES",
    "SELECT+ DISTINCT count(*) BODY GROUP BY {@n}",
    "SELECT+ {@g}, count(*), rank() OVER (ORDER BY sum({int})) BODY GROUP BY 1",
    "SELECT+ {@g}, generate_series(1, count(*) % 3) BODY GROUP BY 1",
    "SELECT+ {@n}, (SELECT count({@id}) + count(*) FROM f WHERE f.n = {@n}), AGGREGATE BODY GROUP BY 1",
    "SELECT+ {@g}, AGGREGATE BODY GROUP BY 1 HAVING count(*) > (SELECT count(*) FROM f WHERE f.g = {@g})",
    "SELECT+ {@n}, {@s} BODY {UNION|UNION ALL|INTERSECT|EXCEPT ALL} SELECT n, s FROM c",
    "SELECT+ md5(t0::text), t0 IS NULL, {@id} BODY",
    "SELECT size, count(*), max(n) FROM (SELECT+ {@n} AS n, count(*) AS size BODY GROUP BY 1) q GROUP BY 1",
    "SELECT q.*, c.id FROM (SELECT+ {@n} AS n, AGGREGATE BODY GROUP BY 1) q {LEFT|INNER|FULL} JOIN c USING (n)",
    "SELECT g, count(*), sum(w) FROM (SELECT+ {@id} AS id, {int} AS w BODY OFFSET 0) q JOIN c USING (id) GROUP BY 1",
    "SELECT e.id, q.* FROM e LEFT JOIN (SELECT+ {@n} AS n, coalesce({int}, {int}, 0), 1 BODY) q USING (n)",
    "SELECT count(w), sum(w) FROM (SELECT+ {@n} AS n, coalesce({int}, {int}, 0) AS w BODY) q FULL JOIN e USING (n)",
    "SELECT id FROM c WHERE n {IN|NOT IN|<> ALL} (SELECT+ {@n} BODY)",
    "SELECT ARRAY(SELECT+ DISTINCT {int} BODY ORDER BY 1)",
]


@dataclass
class Statement:
    """The text has HINT where the hint goes, and may have the integer parameter $1."""

    text: str
    most_rows: int = MOST_ROWS  # that its joins may have
    aliases: list[str] = field(default_factory=list)
    ordered_by: int = 0  # leading columns
    window: slice = field(default_factory=lambda: slice(0, None))  # its OFFSET and LIMIT, which are not in the text
    numbered: bool = False  # the last column is NEXT_NUMBER
    may_fail: bool = False
    modifies: str | None = None

    @property
    def limit(self) -> str:
        start, stop = self.window.start, self.window.stop
        return "" if stop is None else f" LIMIT {stop - start} OFFSET {start}"


def draw_order(rng: random.Random, statement: Statement, columns: int, chance: float = 0.35) -> Statement:
    """Order by up to that many leading columns, and perhaps stop early."""
    statement.ordered_by = rng.randint(1, columns) if columns and rng.random() < chance else 0
    directions = ["", "", "", " DESC", " NULLS FIRST"]
    keys = [f"{position + 1}{rng.choice(directions)}" for position in range(statement.ordered_by)]
    statement.text += f" ORDER BY {', '.join(keys)}" if keys else ""
    if not statement.may_fail and rng.random() < (0.5 if keys else 0.08):
        start = 0 if statement.numbered else rng.choice([0, 0, 5])
        statement.window = slice(start, start + rng.choice([1, 10, 100, 1500]))
    return statement


def select_rows(joins: Joins) -> Statement:
    rng = joins.rng
    body, joined, further = joins.from_where()
    scope = Scope(rng, [relation.alias for relation in joined], may_fail=rng.random() < 0.1)
    statement = Statement("", may_fail=scope.may_fail)

    # The planner drops a sort on a column that is fixed to one value.
    fixed = rng.random() < 0.15
    leading = [scope.column(rng.choice(["id", "n", "n", "g", "s"])) for _ in range(rng.randint(1, 2))]
    if fixed:
        leading = [scope.column(rng.choice(["g", "g", "n"]))]
        body += f" AND {leading[0]} = $1"
    columns = leading + further + [scope.value(scope.any_type()) for _ in range(rng.randint(0, 3))]
    columns += [scope.column(rng.choice(["k", "pad", "pad", "code", "span"])) for _ in range(rng.randint(0, 2))]

    style = rng.random()
    if style < 0.1:
        columns.append(joins.scalar_subquery(joined))
    elif style < 0.25 and joins.parameter == "$1":
        columns.append(NEXT_NUMBER)
        statement.numbered = True
    elif style < 0.3:
        columns.append(scope.expand("{called|costly}({@int})", 0))
    elif style < 0.34:
        columns.append(scope.expand("generate_series(1, {@g})", 0))
    elif style < 0.4:
        columns.append(scope.expand("{rank()|count(*)|sum(1)} OVER (PARTITION BY {@g} ORDER BY {@n})", 0))
    statement.text = f"SELECT {HINT} {', '.join(columns)} {body}"
    return draw_order(rng, statement, len(leading), 0.8 if fixed else 0.35)


def select_distinct(joins: Joins) -> Statement:
    rng = joins.rng
    body, joined, _ = joins.from_where()
    scope = Scope(rng, [relation.alias for relation in joined])
    columns = [scope.value(rng.choice(PRINTS_ALIKE)) for _ in range(rng.randint(1, 3))]
    statement = Statement(f"SELECT {HINT} DISTINCT {', '.join(columns)} {body}", MOST_AGGREGATED_ROWS)
    return draw_order(rng, statement, len(columns))


def select_groups(joins: Joins) -> Statement:
    rng = joins.rng
    body, joined, further = joins.from_where()
    scope = Scope(rng, [relation.alias for relation in joined], may_fail=rng.random() < 0.1)

    keys, columns = [], []
    for _ in range(rng.choice([0, 0, 1, 1, 1, 2, 2, 3])):
        kind = rng.choice(["g", "s", "id", "n", "k", "code", *(scope.any_type() for _ in range(5))])
        key = scope.value(kind) if kind in [*PRINTS_ALIKE, *CANONICAL] else scope.column(kind)
        keys.append(key)
        columns += [] if kind == "k" else [CANONICAL.get(kind, "{}").format(key)]
    sortable = len(columns)
    columns += [scope.aggregate() for _ in range(rng.choice([1, 1, 2, 3, 5]))]
    columns += [f"count({column})" for column in further]
    if rng.random() < 0.05:
        columns.append(f"sum({joins.scalar_subquery(joined)})")
    if not keys and joins.parameter == "$1" and rng.random() < 0.08:
        columns.append(f"sum({NEXT_NUMBER})")

    text = f"SELECT {HINT} {', '.join(columns)} {body}"
    if keys:
        text += " GROUP BY " + rng.choice(["{}"] * 30 + ["ROLLUP ({})"]).format(", ".join(keys))
    if not scope.may_fail and rng.random() < 0.15:
        text += scope.expand(" HAVING {count(*)|count(DISTINCT 1)|sum(2)} {>|<>} 2 OR max({int}) > 60", 1)
    return draw_order(rng, Statement(text, MOST_AGGREGATED_ROWS, may_fail=scope.may_fail), sortable)


def select_groups_of_pairs(joins: Joins) -> Statement:
    """With nothing to test on each pair, a join need not list those of a hot key."""
    joins.equalities_only = True
    return joins.rng.choice([select_groups] * 6 + [select_distinct, select_again_and_again])(joins)


def select_first_rows(joins: Joins) -> Statement:
    """In an order that an index may give."""
    rng = joins.rng
    body, joined, further = joins.from_where()
    scope = Scope(rng, [relation.alias for relation in joined])
    columns = [f"t0.{rng.choice(['n', 'id'])}", *further, scope.value(scope.any_type()), scope.column("id")]
    text = f"SELECT {HINT} {', '.join(columns)} {body} ORDER BY 1{rng.choice(['', '', ' DESC'])}"
    return Statement(text, ordered_by=1, window=slice(0, rng.choice([1, 20, 20, 1100])))


def select_from_above(joins: Joins) -> Statement:
    """A join beneath the planner's other upper stages, or beneath another query."""
    body, joined, _ = joins.from_where()
    scope = Scope(joins.rng, [relation.alias for relation in joined])
    form = scope.expand(joins.rng.choice(UPPER_STAGES), 1).replace("AGGREGATE", scope.aggregate())
    return Statement(form.replace("SELECT+", f"SELECT {HINT}").replace("BODY", body))


def select_again_and_again(joins: Joins) -> Statement:
    """A query that is rescanned, with a parameter that changes and repeats, and sometimes cut short."""
    rng = joins.rng
    joins.parameter = "o.p"
    inner = rng.choice([select_rows, select_groups])(joins)
    if inner.may_fail or rng.random() < 0.7:
        text = f"SELECT o.p, q.* FROM {PARAMETERS}, LATERAL ({inner.text} OFFSET o.p * 0) q"
    else:
        text = f"SELECT o.p, (SELECT count(*) FROM ({inner.text} LIMIT 30 ^ o.p) q) FROM {PARAMETERS}"
    return Statement(text, inner.most_rows // 4, may_fail=inner.may_fail)


def look_up_again_and_again(joins: Joins) -> Statement:
    """Keys that repeat, so that lookups are memoized, and a changing parameter on either side."""
    rng = joins.rng
    x, y = (joins.add_relation(joins.next_table(), bare=True) for _ in range(2))
    joins.edges.append(Edge({x.alias: "ref", y.alias: "id"}))
    body = f"FROM {x.text} {rng.choice(['', 'LEFT '])}JOIN {y.text} ON t0.ref = t1.id AND t{rng.choice('011')}.g <> o.p"
    return Statement(f"SELECT o.p, (SELECT {HINT} sum(t0.id + t1.v) {body}) FROM {PARAMETERS}")


def count_null_extended(joins: Joins) -> Statement:
    """A few keys above an outer join. Were they not null-safe, the planner would make that an inner one."""
    rng = joins.rng
    x, y = (joins.add_relation(table, bare=True) for table in rng.sample(joins.schema.tables[:2], 2))
    outer = f"{x.text} {rng.choice(['LEFT', 'FULL'])} JOIN {y.text} ON {joins.condition(x, y)}"
    few = f"(SELECT nullif(id, 2) AS key FROM f WHERE id < {rng.choice([3, 9])} OFFSET 0) few"
    key = f"{rng.choice([x, y, y]).alias}.{rng.choice(['id', 'n', 'v'])} IS NOT DISTINCT FROM few.key"
    text = f"SELECT {HINT} count(*), sum(t0.id), sum(t1.id) FROM {outer} JOIN {few} ON {key}"
    return Statement(text, MOST_AGGREGATED_ROWS)


def count_volatile_tests(joins: Joins) -> Statement:
    """A volatile condition on all the relations is tested once for each joined row."""
    joins.plain = True
    body, joined, _ = joins.from_where()
    ids = " + ".join(f"{relation.alias}.id" for relation in joined)
    return Statement(f"SELECT {HINT} count(*) {body} AND ({NEXT_NUMBER} + 0 * ({ids} + {ids})) % 3 = 0")


def lock_rows(joins: Joins) -> Statement:
    joins.plain = True
    body, joined, _ = joins.from_where()
    columns = ", ".join(f"{relation.alias}.id" for relation in joined)
    return Statement(f"SELECT {HINT} {columns} {body} FOR {joins.rng.choice(['UPDATE', 'SHARE OF t0'])}", 5000)


def modify(joins: Joins) -> Statement:
    """New values come from the target, or from the one row that can match it."""
    rng = joins.rng
    target = joins.add_relation(joins.next_table(), bare=True)
    change = rng.choice(["late = t0.id % 50", "g = (t0.g + 1) % 3", "v = t0.v + 1, pad = 'new'"])
    style = rng.random()
    if style < 0.25:
        source = joins.add_relation(joins.next_table(), bare=True)
        text = (
            f"MERGE {HINT} INTO {target.text} USING {source.text} ON t0.ref = t1.id "
            "WHEN MATCHED AND t0.v > t1.v THEN DELETE WHEN MATCHED THEN UPDATE SET late = t1.v"
        )
        text += rng.choice(["", " WHEN NOT MATCHED THEN INSERT (id, n, v) VALUES (-t1.id, -t1.id, t1.v)"])
    elif style < 0.5:
        text = f"DELETE {HINT} FROM {target.text} WHERE {joins.subquery_test([target])}"
    else:
        tree, joined = joins.tree(rng.choice([1, 1, 2]))
        head = rng.choice([f"UPDATE {HINT} {target.text} SET {change} FROM", f"DELETE {HINT} FROM {target.text} USING"])
        text = f"{head} {tree} WHERE {joins.condition(target, joined[0])}"
    return Statement(text, modifies=target.table.name)


KINDS = {
    select_rows: 25,
    select_groups: 25,
    select_groups_of_pairs: 20,
    select_distinct: 6,
    select_first_rows: 6,
    select_from_above: 12,
    select_again_and_again: 14,
    look_up_again_and_again: 2,
    count_null_extended: 2,
    count_volatile_tests: 2,
    lock_rows: 2,
    modify: 6,
}


def draw_statement(rng: random.Random, schema: Schema) -> Statement:
    while True:
        joins = Joins(rng, schema)
        statement = rng.choices(list(KINDS), list(KINDS.values()))[0](joins)
        repeats = 1 if joins.parameter == "$1" else 4
        if joins.size() <= statement.most_rows and joins.comparisons * repeats <= MOST_COMPARISONS:
            break
    if joins.ctes:
        statement.text = f"WITH {', '.join(joins.ctes)} {statement.text}"
    statement.aliases = list(joins.relations)
    return statement
