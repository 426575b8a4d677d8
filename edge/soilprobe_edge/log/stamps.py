"""When an entry was written, how far that can be believed, and which of two entries is the later.

A file's counter cannot say which is later, because it depends on the order in which logs were merged. Nor can a
clock, because a Pi's may run backwards after a power cut. So each entry has a rank: the time in ms, raised if need
be above that of every rival that its writer could see. This is a hybrid logical clock.
"""

import sqlite3
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

UNTRUSTED = "untrusted"

T = TypeVar("T")

# A Pi has no clock of its own. systemd-timesyncd creates this once it has set the time since boot.
_CLOCK_WAS_SET = Path("/run/systemd/timesync/synchronized")
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True)
class Stamp:
    time: str
    time_source: str
    boot: str | None
    monotonic_s: float

    @classmethod
    def now(cls, gps_time: datetime | None = None) -> "Stamp":
        source = "gps" if gps_time else "network" if _CLOCK_WAS_SET.exists() else UNTRUSTED
        boot = _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else None
        return cls(
            (gps_time or datetime.now(UTC)).isoformat(timespec="seconds"), source, boot, time.monotonic()
        )

    def seconds_since(self, earlier: "Stamp") -> float | None:
        """None if it cannot be known: after a restart, an unset clock goes on from when it was switched off."""
        if self.boot and self.boot == earlier.boot:
            return self.monotonic_s - earlier.monotonic_s
        if UNTRUSTED in (self.time_source, earlier.time_source):
            return None
        return (datetime.fromisoformat(self.time) - datetime.fromisoformat(earlier.time)).total_seconds()


def rank_after(rivals: Iterable[sqlite3.Row], now: Stamp) -> int:
    """The rank of a new entry that is to stand over these rows of `entries`."""
    now_ms = _milliseconds(now.time) if now.time_source == "gps" else time.time_ns() // 10**6
    return max([now_ms, *((rival["rank"] or _milliseconds(rival["time"])) + 1 for rival in rivals)])


def in_order(entries: Iterable[tuple[sqlite3.Row, T]]) -> list[T]:
    """Sort values from the earliest entry to the latest, with the same outcome in every log that holds them.

    Each value comes with the `id`, `log`, `time` and `rank` of its entry, in the order of the counter. Entries of
    format 1 have no rank. They go by their time, but never before one that the same log wrote earlier.
    """
    latest: dict[str, tuple[int, str]] = {}
    ranked, placed = [], []
    for entry, value in entries:
        log = entry["log"]
        if entry["rank"] is None:
            own = _milliseconds(entry["time"]), entry["id"]
            latest[log] = max(own, latest.get(log, own))
            placed.append((latest[log], value))
        else:
            ranked.append(((entry["rank"], entry["id"]), log, value))
    ranked.sort(key=lambda item: item[0])
    placed += [(max(own, latest.get(log, own)), value) for own, log, value in ranked]
    return [value for _, value in sorted(placed, key=lambda item: item[0])]


def _milliseconds(moment: str) -> int:
    return round(datetime.fromisoformat(moment).timestamp() * 1000)
