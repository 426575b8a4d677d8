"""Cores as the log has them, and choosing among them."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from statistics import median_low

from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.records import BegunCore, LoggedDepth, ModelSummary, Status


@dataclass(frozen=True)
class Profile:
    """A core, with the last scan of each of its depths from the top down."""

    begun: BegunCore
    depths: tuple[LoggedDepth, ...]
    notes: tuple[str, ...]

    @classmethod
    def read(cls, log: LogReader, begun: BegunCore) -> "Profile":
        return cls(begun, tuple(log.depths_of(begun.id, begun.core)), log.notes(begun.id)[None])

    @property
    def core(self) -> Core:
        return self.begun.core

    @property
    def day(self) -> date:
        return day_of(self.begun)

    @cached_property
    def position(self) -> Position | None:
        """The median of its fixes, since a receiver wanders while a core is scanned."""
        fixes = [fix for logged in self.depths if (fix := logged.result.position)]
        if not fixes:
            return None
        return Position(median_low(fix.latitude for fix in fixes), median_low(fix.longitude for fix in fixes))

    @cached_property
    def units(self) -> dict[str, str | None]:
        """By target, for every target that it has a prediction of."""
        return {target: unit for model in self.models.values() for target, unit in model.units.items()}

    @cached_property
    def models(self) -> dict[str, ModelSummary]:
        """By hash."""
        return {logged.model.sha256: logged.model for logged in self.depths if logged.model}

    @property
    def unfinished(self) -> list[Depth]:
        done = {logged.result.depth for logged in self.depths if logged.result.status is not Status.REJECTED}
        return [depth for depth in self.core.plan if depth not in done]


@dataclass(frozen=True)
class Selection:
    """A core must meet every condition that is given. Cores are never split."""

    cores: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    since: date | None = None
    until: date | None = None
    core_id: str | None = None

    def choose(self, log: LogReader) -> list[BegunCore]:
        """In the order begun. Refuses a name that the log lacks, or a slip would leave out a core unseen."""
        named = list(log.begun_cores(self.core_id, names=self.cores))
        for kind, wanted, known in (
            ("name", self.cores, {begun.core.name for begun in named}),
            ("field", self.fields, log.fields() if self.fields else ()),
        ):
            if unknown := [name for name in wanted if name not in known]:
                raise InputError(
                    f"the log has no core with {kind} {' or '.join(unknown)}: check the spelling"
                )
        chosen = [begun for begun in named if self._admits(begun)]
        if str(self) and not chosen:
            raise InputError(f"the log has no core with {self}: check the names and the dates")
        return chosen

    def _admits(self, begun: BegunCore) -> bool:
        in_field = not self.fields or begun.core.field in self.fields
        return in_field and (self.since or date.min) <= day_of(begun) <= (self.until or date.max)

    def __str__(self) -> str:
        """Empty if it admits every core."""
        conditions = {
            "name": " or ".join(self.cores),
            "field": " or ".join(self.fields),
            "date from": self.since,
            "date up to": self.until,
            "core id": self.core_id,
        }
        return ", ".join(f"{name} {value}" for name, value in conditions.items() if value)


def day_of(begun: BegunCore) -> date:
    """In this computer's time zone: in much of the world, a working day spans two UTC dates."""
    return datetime.fromisoformat(begun.time).astimezone().date()
