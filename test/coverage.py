"""What the differential tester's runs really exercised, by their own plans."""

import json
import re
from collections import Counter
from collections.abc import Callable

import psycopg

from tools.plans import Plan, nodes
from tools.server import Connection

OBSERVE = """
LOAD 'skewjoin'; LOAD 'auto_explain'; SET auto_explain.log_analyze = on; SET auto_explain.log_timing = off;
SET auto_explain.log_verbose = on; SET auto_explain.log_format = json; SET auto_explain.log_level = notice;
"""

# The server's warnings of resources that were not released, and of damaged memory.
COMPLAINT = re.compile("leak|not closed|still referenced|problem in alloc|write past")
MERGE_INTO_SEVERAL = re.compile('"Operation": "Merge".*"Target Tables"', re.S)


def is_aggregate(node: Plan) -> bool:
    return bool(node["Custom Plan Provider"] == "SkewAgg")


# Each is counted once for a run in which it holds of one of our nodes.
PATHS: dict[str, Callable[[Plan], object]] = {
    "ran a join": lambda node: "Join Type" in node,
    "took the hot path": lambda node: node.get("Hot Rows"),
    "merged": lambda node: "Merge" in node.get("Cold Path", ""),
    "used an array": lambda node: "Array" in node.get("Cold Path", ""),
    "spilled a join": lambda node: "Join Type" in node and node.get("Disk Usage"),
    "went parallel": lambda node: node["Parallel Aware"],
    "rescanned": lambda node: node["Actual Loops"] > 1 and not node["Parallel Aware"],
    "kept to lookups": lambda node: node.get("Join Strategy") == "Lookups",
    "changed over": lambda node: node.get("Join Strategy") == "Lookups, then Whole Read",
    "kept an order": lambda node: "Ordered" in node.get("Join Strategy", ""),
    "could search a hot key": lambda node: node.get("Hot Key Search"),
    "spared pairs": lambda node: node.get("Pairs Spared"),
    "filtered a scan by keys": lambda node: node.get("Rows Removed by Key Filter"),
    "ran NOT IN": lambda node: "IS NOT FALSE" in node.get("Join Cond", ""),
    "had a null-safe key": lambda node: "IS DISTINCT FROM" in node.get("Join Cond", ""),
    "aggregated batches": lambda node: is_aggregate(node) and node["Input"] == "batches",
    "aggregated in parallel": lambda node: is_aggregate(node) and node.get("Partial Mode") == "Partial",
    "spilled an aggregate": lambda node: is_aggregate(node) and node.get("Disk Usage"),
    "reused a subquery's result": lambda node: node.get("Cache Hits"),
}


def place_of_change(node: Plan, lookup_limit: int) -> str | None:
    """Where a serial join's probes and looked-up rows came to the limit."""
    if lookup_limit < 0 or node["Parallel Aware"] or "Ordered" in node.get("Join Strategy", "Ordered"):
        return None
    probes, rows, switches = (node.get(field, 0) for field in ("Lookups", "Lookup Rows", "Switches"))
    if node["Actual Loops"] > 1:
        return "on a rescan" if switches > 1 else None
    if not switches:
        return "after the last row" if probes and probes + rows >= lookup_limit else None
    if not probes:
        return "before the first row"
    return "inside a key's matches" if probes == 1 and 1 < lookup_limit <= rows else "further on"


class Observer:
    """Loads the extension in a connection, and listens to what the server says there."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.counts: Counter[str] = Counter()
        self.complaint: str | None = None
        self.lookup_limit = -1  # of the current run
        connection.add_notice_handler(self.on_notice)
        connection.execute(OBSERVE)

    def on_notice(self, notice: psycopg.errors.Diagnostic) -> None:
        message = notice.message_primary or ""
        _, found, plan = message.partition("plan:\n")
        # For a MERGE into several tables, the server writes JSON that does not parse.
        if found and "parallel worker" not in (notice.context or "") and not MERGE_INTO_SEVERAL.search(plan):
            ours = [node for node in nodes(json.loads(plan)["Plan"]) if "Custom Plan Provider" in node]
            ran = [node for node in ours if node.get("Actual Loops")]
            self.counts.update(path for path, taken in PATHS.items() if any(map(taken, ran)))
            places = {place_of_change(node, self.lookup_limit) for node in ran}
            self.counts.update(f"were due to change over {place}" for place in places if place)
        elif not found and COMPLAINT.search(message):
            self.complaint = message

    def take_complaint(self) -> str | None:
        complaint, self.complaint = self.complaint, None
        return complaint
