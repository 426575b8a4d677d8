"""Which of a depth's scans stands."""

import json
import sqlite3
from collections.abc import Sequence

from soilprobe_edge.log.amendments import Amendment
from soilprobe_edge.log.records import Status
from soilprobe_edge.log.stamps import in_order


def standing_scan(scans: Sequence[sqlite3.Row], choice: Amendment | None) -> tuple[sqlite3.Row, bool]:
    """The one that stands, and whether it hides a good one that its writer never saw. `scans` are as they arrived.

    It is the one that was chosen, or that was accepted since. A try that failed never displaces a good one.
    """
    if len(scans) == 1:
        return scans[0], False
    ordered = in_order((scan, scan) for scan in scans)
    accepted = [scan for scan in ordered if scan["status"] == Status.ACCEPTED]
    if not accepted:
        return ordered[-1], False
    last = accepted[-1]
    chosen = next((scan for scan in accepted if choice and scan["id"] == choice.value), None)
    if choice and chosen and in_order([(last, False), (choice.row, True)])[-1]:
        return chosen, False
    if last["rank"] is None:  # Format 1 did not count what it had seen.
        return last, any((scan["log"], scan["probe"]) != (last["log"], last["probe"]) for scan in accepted)
    return last, json.loads(last["details"]).get("accepted_before", 0) < len(accepted) - 1
