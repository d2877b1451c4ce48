"""Typed expressions and aggregates whose values do not depend on the plan."""

import random
import re
from dataclasses import dataclass

# The columns and constants of each type. An `int` stays small, whatever is computed from it.
COLUMNS = {
    "int": ["id", "n", "g", "v", "late", "ref"],
    "wide": ["edge", "big"],
    "numeric": ["price", "price", "x"],
    "float": ["f"],
    "text": ["s", "word", "pad"],
    "date": ["d"],
    "time": ["at", "upto"],
    "zoned": ["tz"],
    "bool": ["flag"],
}
CONSTANTS = {
    "int": ["0", "1", "2", "(-3)", "50", "7::int2", "30::int8", "$1", "NULL::int", "length(current_user)"],
    "wide": ["2147483647", "(-2147483648)", "4294967296", "0", "(-1)"],
    "numeric": ["0.0", "1.00", "0.05", "(-2.5)", "1e15", "12.345678", "NULL::numeric", "'NaN'::numeric"],
    "float": ["0::float8", "0.5::float8", "2.25::float4", "'NaN'::float8", "'Infinity'::float8"],
    "text": ["''::text", "'s1'::text", "'ab'::text", "'été'::text", "'a long prefiy'::text", "NULL::text"],
    "date": ["date '2000-01-01'", "date '2000-07-31'", "date 'infinity'"],
    "time": ["timestamp '2000-01-01'", "timestamp '2000-01-02 12:20'"],
    "zoned": ["timestamptz '2024-03-10 07:00+00'", "timestamptz '2024-04-01 00:00+00'"],
    "bool": ["true", "false", "NULL::bool", "(current_user <> 'nobody')"],
}

# In a form, {type} is any expression of that type, {@type} one and the same column wherever it
# appears, {T} an expression of the type being drawn or compared, and {a|b} one of those words.
COMPARE = "{=|<>|<|<=|>|>=}"
ANY_TYPE = [
    "CASE WHEN {bool} THEN {T} ELSE {T} END",
    "CASE WHEN {bool} THEN {T} WHEN {bool} THEN {T} END",
    "CASE {int} WHEN 0 THEN {T} WHEN 1 THEN {T} ELSE {T} END",
    "coalesce({T}, {T})",
    "{nullif|greatest|least}({T}, {T})",
]
COMPARISONS = [
    *["{T} " + COMPARE + " {T}"] * 4,
    "{T} {BETWEEN|NOT BETWEEN} {T} AND {T}",
    "{T} {IN|NOT IN} ({T}, {T}, {T})",
    "{T} IS {NULL|NOT NULL}",
    "{T} IS {DISTINCT|NOT DISTINCT} FROM {T}",
]
FORMS = {
    "int": [
        "{int} {+|-} {int}",
        "{int} % 100 * ({int} % 100)",
        "{int} {/|%} {2|7|-3}",
        "{-|abs}({int})",
        "{int} {/|%} nullif({int}, 0)",
        "CASE WHEN {@int} <> 0 THEN {int} / {@int} END",
        "CASE WHEN {@int} = 0 THEN -1 ELSE 1000 % {@int} END",
        "coalesce(nullif({@int}, 1), 100 / {@int})",
        "{wide} % 1000",
        "{int}::{int4|int8}",
        "{bool}::int",
        "{length|octet_length|ascii}({text})",
        "{inlined|called}({int})",
        "CASE WHEN isfinite({@date}) THEN ({@date} - date '2000-01-01') % 5000 END",
        "CASE WHEN {@text} ~ '^[0-9]+$' THEN {@text}::int END",
        "CASE WHEN abs({@numeric}) < 5000 THEN {@numeric}::int END",
    ],
    "wide": ["{int}::int8 * {int}", "{wide} / {2|1000}", "{wide} {&|#} {wide}", "{wide}::int8"],
    "numeric": [
        *["{numeric} {+|-|*} {numeric}"] * 3,
        "{numeric} * (1 - {numeric})",
        "{numeric} {+|*} {int}",
        "{numeric} {/|%} nullif({numeric}, 0)",
        "CASE WHEN {@numeric} > 0 THEN {numeric} / {@numeric} ELSE 0 END",
        "{-|abs|round|ceil|floor|sign}({numeric})",
        "{round|trunc}({numeric}, {-1|0|1|3})",
        "{int}::numeric",
        "{wide}::numeric",
        "{int}::numeric(20, 3)",
        "extract({year|month|day|dow|doy|quarter|week|epoch} FROM {date})",
        "extract({year|month|day|hour|minute|second|isodow|epoch} FROM {time})",
        "extract({year|month|day|hour|epoch} FROM {zoned})",
    ],
    "float": [
        "{float} {+|-|*} {float}",
        "{float} / nullif({float}, 0)",
        "{-|abs|floor}({float})",
        "{int}::{float4|float8}",
        "{wide}::float8",
        "date_part('{year|month|hour}', {time})",
    ],
    "text": [
        "{text} || {text}",
        "{lower|upper|btrim|md5}({text})",
        "{left|right}({text}, {1|2|-1})",
        "substring({text} FROM {1|2} FOR {1|3})",
        "{int}::text",
        "{text}::varchar(2)",
        "concat({text}, {int})",
        "{@code}::text",
    ],
    "date": ["{date} {+|-} {int}::int % 400", "{time}::date", "{zoned}::date"],
    "time": [
        "{time} {+|-} interval '{30 min|1 day|1 month|1 year 2 days 3 s}'",
        "date_trunc('{minute|hour|day|week|month|quarter|year}', {time})",
        "{date}::timestamp",
        "{date} + interval '{3 hours|1 month}'",
        "{zoned} AT TIME ZONE 'Asia/Kolkata'",
    ],
    "zoned": [
        "date_trunc('{hour|day|week|month|year}', {zoned})",
        "date_trunc('month', {date})",
        "{zoned} {+|-} interval '{24 hours|1 day|1 month}'",
        "{time}::timestamptz",
    ],
    "bool": [
        *["{bool} {AND|OR|OR} {bool}"] * 4,
        "NOT {bool}",
        "{bool} IS {TRUE|NOT TRUE|FALSE|NOT FALSE|UNKNOWN}",
        "{@int} <> 0 AND 100 / {@int} > 3",
        "{@int} = 0 OR 100 / {@int} < 30",
        "{int} {IN|NOT IN} (0, 1, 2, 3, 5, 8, 13, 21, 34, 55, {89|NULL})",
        "{int} " + COMPARE + " {ANY|ALL} ('{{1,50}}'::int[])",
        "{int} " + COMPARE + " {wide}",
        "{int} " + COMPARE + " {numeric}",
        "{date} " + COMPARE + " {time}",
        "{date} " + COMPARE + " {zoned}",
        "{text} {IN|NOT IN} ('s0', 's2', 'ab', '')",
        "{text} {LIKE|NOT LIKE|ILIKE} '{s%|%b|%a%b%|a_b|_t_|%|ab|%点|%o%fix}'",
        "{@code} " + COMPARE + " '{a|ab  }'",
        "{@code} LIKE '{a%|ab|% }'",
        "{@span} @> {int}::int8",
    ],
}

# These fail on some values. They are drawn only where any plan evaluates them on the same rows.
FAILING = {
    "wide": ["{wide} {+|-|*|/|%} {wide}", "{-|abs}({wide})", "{wide}::{int2|int4}", "{numeric}::int8", "{float}::int4"],
    "numeric": ["{numeric} / {numeric}", "{numeric}::numeric(6, 1)", "{float}::numeric"],
    "float": ["{float} / {float}", "{float} * 1e308", "{numeric}::float4"],
}

# Equal values that print differently. Which of them stands for a group depends on the plan.
CANONICAL = {"numeric": "trim_scale({})", "float": "({} + 0)"}
PRINTS_ALIKE = [kind for kind in COLUMNS if kind not in CANONICAL]

# A sum of floats is exact, whatever its order, only for the small multiples of 1/4 in column f.
AGGREGATES = [
    *["count(*){filter}"] * 3,
    "count({T}){filter}",
    "count(DISTINCT {T}){filter}",
    "count(DISTINCT {@k})",
    *["{sum|sum|avg}({int}){filter}", "{sum|sum|avg}({numeric}){filter}"] * 2,
    "{sum|avg}({wide}){filter}",
    "{sum|avg}({@float}){filter}",
    "{sum|avg}(DISTINCT {int}){filter}",
    "trim_scale(sum(DISTINCT {numeric}){filter})",
    "{min|max}({int}){filter}",
    "{min|max}({text}){filter}",
    "{min|max}({@code})",
    "{min|max}({wide})",
    "{min|max}({date})",
    "{min|max}({time})",
    "trim_scale({min|max}({numeric}){filter})",
    "{min|max}({float}) + 0",
    "{bool_and|bool_or}({bool}){filter}",
    "{bit_or|bit_xor|var_pop|stddev_samp}({int}){filter}",
    "var_samp({@numeric})",
    "sum({int} * interval '1 min')",
    "sum({numeric}) / nullif(count(*), 0)",
]
RARE_AGGREGATES = [
    "md5(string_agg(DISTINCT {@text}, ','))",
    "cardinality(array_agg({int}))",
    "percentile_disc(0.5) WITHIN GROUP (ORDER BY {int})",
]


@dataclass
class Scope:
    """Draws expressions on the columns of some aliases."""

    rng: random.Random
    aliases: list[str]
    may_fail: bool = False

    def column(self, kind: str) -> str:
        """A column of that type, or else of that name."""
        return f"{self.rng.choice(self.aliases)}.{self.rng.choice(COLUMNS.get(kind, [kind]))}"

    def any_type(self) -> str:
        return self.rng.choice([*COLUMNS, "int", "int", "numeric", "text"])

    def expand(self, form: str, depth: int, same_type: str = "int") -> str:
        columns: dict[str, str] = {}

        def fill(match: re.Match[str]) -> str:
            word: str = match[1]
            if word.startswith("{"):
                return word
            if "|" in word:
                return self.rng.choice(word.split("|"))
            if word.startswith("@"):
                return columns.setdefault(word, self.column(word[1:]))
            if word == "filter":
                return f" FILTER (WHERE {self.condition()})" if self.rng.random() < 0.2 else ""
            return self.expression(same_type if word == "T" else word, self.rng.randint(0, depth))

        return re.sub(r"\{(\{.*?\}|.*?)\}", fill, form)

    def expression(self, kind: str, depth: int) -> str:
        rng = self.rng
        if depth == 0:
            return rng.choice(CONSTANTS[kind]) if rng.random() < 0.2 else self.column(kind)
        if kind == "bool" and rng.random() < 0.5:
            return f"({self.expand(rng.choice(COMPARISONS), depth - 1, self.any_type())})"
        forms = ANY_TYPE if rng.random() < 0.2 else FORMS[kind] + FAILING.get(kind, []) * self.may_fail
        return f"({self.expand(rng.choice(forms), depth - 1, kind)})"

    def value(self, kind: str) -> str:
        """More often than not, a plain column."""
        depth = self.rng.choice([0, 0, 0, 1, 1, 2, 3])
        return self.expression(kind, depth) if depth else self.column(kind)

    def condition(self) -> str:
        """Most rows pass, so that a few of these together leave something to compare."""
        condition = self.expression("bool", self.rng.choice([1, 1, 2, 3]))
        return self.rng.choice([condition, f"({condition} OR {self.column('id')} % 3 > 0)"])

    def aggregate(self) -> str:
        """Usually on the columns of one alias, which lets a join reduce that side first."""
        rng = self.rng
        scope = Scope(rng, [rng.choice(self.aliases)], self.may_fail) if rng.random() < 0.7 else self
        form = rng.choice(RARE_AGGREGATES if rng.random() < 0.03 else AGGREGATES)
        return scope.expand(form, rng.choice([0, 0, 1, 2]), self.any_type())
