"""Run skewed joins without and with the hint, on a throwaway server."""

import math
import sys
import time

from psycopg.errors import QueryCanceled

from tools.plans import without_hints
from tools.server import Connection, installation, server

PATIENCE_S = 5

# Tenant 1 has a third of the orders, and the others 20 each. Customer 1 is the guest account.
TABLES = """
CREATE UNLOGGED TABLE customers AS SELECT id, id % 10 AS segment FROM generate_series(1, 500000) id ORDER BY random();

CREATE UNLOGGED TABLE orders AS
SELECT id, CASE WHEN id <= 1000000 THEN 1 ELSE id / 20 END AS tenant,
       CASE WHEN id % 60 = 0 THEN 1 ELSE 2 + floor(random() * 499999)::int END AS customer, id % 100 AS amount
FROM generate_series(1, 3000000) id;

CREATE UNLOGGED TABLE clicks AS SELECT greatest(id - 19999, 1) AS customer FROM generate_series(1, 100000) id;

ALTER TABLE customers ADD PRIMARY KEY (id);
CREATE INDEX ON orders (tenant);
"""

REPORT = """SELECT /*+ skewjoin(o) */ segment, sum(amount)
FROM orders o JOIN customers c ON o.customer = c.id WHERE tenant = $1 GROUP BY 1 ORDER BY 1"""

PAIRS = "SELECT /*+ skewjoin(o) */ count(*), sum(amount) FROM orders o JOIN clicks USING (customer)"
PAIRS_BY_HAND = """SELECT sum(n), sum(amount * n)
FROM orders JOIN (SELECT customer, count(*) AS n FROM clicks GROUP BY 1) c USING (customer)"""


def timed(db: Connection, query: str) -> tuple[float, object]:
    """The best of three in milliseconds, and the rows."""
    best = math.inf
    for _ in range(3):
        start = time.perf_counter()
        try:
            rows = db.execute(query).fetchall()
        except QueryCanceled:
            return math.inf, None
        best = min(best, time.perf_counter() - start)
    return best * 1000, rows


def compare(db: Connection, label: str, plain: str, hinted: str, reference: str) -> None:
    (plain_ms, _), (hinted_ms, rows) = timed(db, plain), timed(db, hinted)
    if rows != db.execute(reference).fetchall():
        raise SystemExit("The rows differ from stock's. Please report this.")
    stock = f"{plain_ms:,.1f} ms" if plain_ms < math.inf else f"stopped after {PATIENCE_S} s"
    print(f"  {label:<32}without the hint: {stock:<20}with it: {hinted_ms:,.1f} ms", flush=True)


def main() -> int:
    print("Building the extension and starting a server ...", flush=True)
    with installation() as installed, server(installed, "shared_buffers=1GB") as pg, pg.connect() as db:
        print("Making 3,000,000 orders ...", flush=True)
        pg.execute(TABLES, "VACUUM (FREEZE, ANALYZE)")
        db.execute(f"SET statement_timeout = '{PATIENCE_S}s'; SET plan_cache_mode = force_generic_plan")

        print(f"\nOne prepared statement, with one plan for every tenant:\n\n{REPORT};\n")
        db.execute(f"PREPARE hinted AS {REPORT}")
        db.execute(f"PREPARE plain AS {without_hints(REPORT)}")
        for label, tenant in (("a tenant with 20 orders", 77777), ("a tenant with 1,000,000 orders", 1)):
            compare(db, label, f"EXECUTE plain({tenant})", f"EXECUTE hinted({tenant})", f"EXECUTE plain({tenant})")

        print(f"\nThe guest account's 50,000 orders meet its 20,000 clicks:\n\n{PAIRS};\n")
        compare(db, "a billion pairs", without_hints(PAIRS), PAIRS, PAIRS_BY_HAND)

        print("\nThe rows agree with stock's. For the large tenant, the hinted plan did this:\n")
        for (line,) in db.execute("EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, BUFFERS OFF) EXECUTE hinted(1)"):
            print(line)
    return 0


if __name__ == "__main__":
    sys.exit(main())
