"""The benchmark's queries, over the tables in tables.sql and tenants.sql."""

from tools.plans import without_hints

TOTALS = "SELECT /*+ skewjoin(o) */ count(*), sum(amount), sum(segment) FROM"
TESTED = "SELECT /*+ skewjoin(o) */ count(*), sum(amount) FROM orders o WHERE {} EXISTS "
TESTED += "(SELECT FROM customers c WHERE c.id = o.zipf AND segment < 350)"
ROWS = "SELECT /*+ skewjoin(o) */ o.id, amount, segment FROM orders o JOIN customers c ON o.zipf = c.id"

JOINS = {
    "20 hot keys": f"{TOTALS} orders o JOIN customers c ON o.hot = c.id",
    "Zipf keys": f"{TOTALS} orders o JOIN customers c ON o.zipf = c.id",
    "no skew": f"{TOTALS} orders o JOIN customers c ON o.flat = c.id",
    "hot keys last": f"{TOTALS} sorted o JOIN customers c ON o.k = c.id",
    "fits in memory": "SELECT /*+ skewjoin(o) */ sum(amount), sum(shelf) "
    "FROM orders o JOIN products p ON product = p.id",
    "text key": f"{TOTALS} clicks o JOIN customers c USING (email)",
    "uuid key": f"{TOTALS} clicks o JOIN customers c USING (token)",
    "numeric key": f"{TOTALS} clicks o JOIN customers c USING (account)",
    "two keys": f"{TOTALS} clicks o JOIN customers c USING (country, code)",
    "wide rows": "SELECT /*+ skewjoin(o) */ sum(octet_length(url) + octet_length(c.email)) "
    "FROM clicks o JOIN customers c ON hot = c.id",
    "left, NULL keys": f"{TOTALS} orders o LEFT JOIN customers c ON optional = c.id",
    "nullable side": f"{TOTALS} customers c LEFT JOIN orders o ON o.zipf = c.id",
    "full": f"{TOTALS} orders o FULL JOIN customers c ON optional = c.id",
    "semi": TESTED.format(""),
    "anti": TESTED.format("NOT"),
    "anti, inner side": "SELECT /*+ skewjoin(o) */ sum(segment) FROM customers c "
    "WHERE NOT EXISTS (SELECT FROM orders o WHERE o.hot = c.id)",
    "filtered scans": f"{TOTALS} orders o JOIN customers c ON o.zipf = c.id WHERE amount < 50 AND segment < 10",
    "partitions": f"{TOTALS} monthly o JOIN customers c ON o.zipf = c.id",
    "GROUP BY": "SELECT /*+ skewjoin(o) */ segment, avg(amount) "
    "FROM orders o JOIN customers c ON hot = c.id GROUP BY 1",
    "three tables": "SELECT /*+ mapjoin(p) skewjoin(o) */ sum(segment), sum(shelf) "
    "FROM orders o JOIN customers c ON o.zipf = c.id JOIN products p ON product = p.id",
    "many to many": "SELECT /*+ skewjoin(a) */ sum(a.weight * b.weight) FROM tags a JOIN tags b USING (k)",
    "long tail": "SELECT /*+ skewjoin(s) */ sum(weight * plays) FROM fans f JOIN songs s USING (k)",
    "stale statistics": "SELECT /*+ skewjoin(s) */ sum(v), sum(amount) FROM stale s JOIN orders o ON s.k = o.id",
    "rows to a client": ROWS,
    "CREATE TABLE AS": f"CREATE UNLOGGED TABLE made AS {ROWS}",
}

# Stock's plan need not read the tables, or they are tiny.
LOSSES = {
    "one row by index": "SELECT /*+ skewjoin(t) */ segment FROM tiny t JOIN indexed i ON t.k = i.id WHERE t.id = 7",
    "first rows in key order": "SELECT /*+ skewjoin(a) */ a.id "
    "FROM indexed a JOIN indexed b USING (id) ORDER BY 1 LIMIT 10",
    "100 rows": "SELECT /*+ skewjoin(a) */ count(*) FROM tiny a JOIN tiny b ON a.k = b.id",
}

# The last two hold hundreds of megabytes if they may, the very last under one key.
CANCELLED = [JOINS[name] for name in ("text key", "full", "long tail", "stale statistics")] + [
    "SELECT /*+ mapjoin(o) */ count(url) FROM clicks o JOIN customers c USING (email)",
    "SELECT /*+ mapjoin(o) */ count(url) FROM clicks o JOIN customers c ON o.hot * 0 + 1 = c.id",
]

HOT_VALUES = {"hot": ", ".join(str(1 + 997 * n) for n in range(20)), "zipf": ", ".join(map(str, range(1, 21)))}

ONE_TENANT = """SELECT /*+ skewjoin(i) */ count(*), sum(amount), sum(region)
FROM invoices i JOIN accounts a ON a.id = i.account WHERE tenant = $1"""
STOCK_REPORT = f"SET enable_mergejoin = off; PREPARE report AS {without_hints(ONE_TENANT)}"
TENANT_PLANS = {
    "Nested loop": f"SET enable_hashjoin = off; {STOCK_REPORT}",
    "Hash join": f"SET enable_nestloop = off; {STOCK_REPORT}",
    "Hinted": f"PREPARE report AS {ONE_TENANT}",
}
