"""Hints and settings, none of which may change a result."""

import random

from test.generator.schema import Schema

HOT_VALUES = ["1", "2", "3", "0", "-1", "NULL", "'1'", "2147483647", "1e300", "'k1'", "''", "true", "'2000-01-02'"]


def draw_hint(rng: random.Random, aliases: list[str]) -> str:
    def one(alias: str) -> str:
        values = ", ".join(rng.sample(HOT_VALUES[: rng.choice([6, 6, len(HOT_VALUES)])], rng.randint(1, 4)))
        several = rng.choice(["(n, g)((3, 1), (1, 0))", "(g, n)((1, 3), (NULL, 2))", "(k, s)", "(s, k)(('s1', 3))"])
        forms = [f"skewjoin({alias}({rng.choice('kkn')})({values}))", f"mapjoin({alias})"] * 2
        return rng.choice([f"skewjoin({alias})"] * 8 + forms + [f"skewjoin({alias}{several})"])

    chosen = rng.sample(aliases, min(rng.choice([1, 1, 2, 3]), len(aliases)))
    return f"/*+ {' '.join(one(alias) for alias in chosen)} */"


def draw_settings(rng: random.Random, schema: Schema) -> dict[str, object]:
    prefer_lookups = schema.indexed and rng.random() < 0.5
    return {
        "work_mem": rng.choice(["64kB", "64kB", "64kB", "100kB", "256kB", "4MB", "64MB"]),
        "skewjoin.mode": rng.choice(["hint", "hint", "force", "force", "auto"]),
        "skewjoin.topk_num": rng.choice([0, 1, 2, 20, 20, 20, 1000]),
        "skewjoin.lookup_limit": rng.choice(
            [-1, -1, 0, 1, 2, 10**9, *(int(10 ** rng.uniform(0, 4)) for _ in range(5))]
        ),
        "max_parallel_workers_per_gather": rng.choice([0, 0, 0, 0, 0, 0, 1, 3]),
        "parallel_leader_participation": rng.random() < 0.8,
        "enable_partitionwise_join": rng.random() < 0.4,
        "enable_partitionwise_aggregate": rng.random() < 0.3,
        "enable_hashagg": rng.random() < 0.9,
        "enable_hashjoin": not prefer_lookups and rng.random() < 0.9,
        "enable_mergejoin": not prefer_lookups,
        "enable_memoize": rng.random() < 0.6,
        "random_page_cost": rng.choice([1, 4]),
        "join_collapse_limit": rng.choice([1, 8, 8, 8]),
        "geqo_threshold": rng.choice([2] + [12] * 19),
    }
