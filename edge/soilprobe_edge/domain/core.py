"""A soil core, and the names that people give to cores and fields."""

import dataclasses
import unicodedata
from datetime import date, datetime, tzinfo
from functools import lru_cache

from soilprobe_edge.domain.depth import DepthPlan
from soilprobe_edge.domain.position import Position
from soilprobe_edge.errors import InputError

_JOINERS = dict.fromkeys((0x200C, 0x200D))
"""Persian, the Indic scripts and emoji need these, although they print as nothing."""


@dataclasses.dataclass(frozen=True, slots=True)
class Core:
    """Names may repeat. A core that is not in a log, such as one from a lab's table, has no id."""

    name: str
    plan: DepthPlan = dataclasses.field(default_factory=dict)
    field: str | None = None
    model_sha256: str | None = None
    """The model that it was begun with."""
    emulated: bool = False
    synthetic_soil: bool = False
    position: Position | None = None
    """That of the hole, wherever its depths were scanned."""
    id: str = ""
    time: str | None = None
    """When it was begun, in ISO 8601."""
    time_source: str | None = None
    survey: str | None = None
    """The one that it was begun in. `LogReader.cores` gives every other core the one that its date falls in."""
    point: tuple[str, str] | None = None
    """The digest of the sampling plan that it was taken for, and the name of its point."""
    excluded: bool = False
    ended: str | None = None
    """Why no more depths will come, if it was ended early."""

    @property
    def handle(self) -> str:
        """Its name with the start of its id, which tells it from any other core of that name."""
        return f"{self.name}#{self.id[:8]}"

    @property
    def day(self) -> date | None:
        return day_of(self.time) if self.time else None


def day_of(time: str, zone: tzinfo | None = None) -> date:
    """By default in this computer's time zone, because in much of the world a working day spans two UTC dates."""
    return datetime.fromisoformat(time).astimezone(zone).date()


@lru_cache(maxsize=1024)  # A log has few fields, and many cores in each.
def field_key(name: str | None) -> str:
    """Two typed names are one field if their keys are equal. No field at all has the empty key.

    Letter case, runs of spaces and the way that an accent is encoded make no difference. Accents, digits and
    punctuation do, since `1.1` and `11` may well be two fields.
    """
    return " ".join(unicodedata.normalize("NFKC", name or "").casefold().split())


def require_line(text: str, purpose: str) -> str:
    """Gives it trimmed, with plain spaces for the no-break ones that phones type."""
    line = "".join(" " if unicodedata.category(letter) == "Zs" else letter for letter in text).strip(" ")
    visible = line.translate(_JOINERS)
    if not visible.strip() or not visible.isprintable():
        raise InputError(f"{text!r} cannot {purpose}: give one line of visible text")
    return line
