"""The lab's part of the log: orders of bags, batches of results, and the values that stand for each soil."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from soilprobe_edge.domain.bag import Bag
from soilprobe_edge.domain.core import Core, field_key
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.profile import NOT_DETECTED, Estimate, LabLayer, Profile
from soilprobe_edge.log.entries import by_digest, digest_of, withdrawn

_RESULTS = "SELECT * FROM lab_samples CROSS JOIN lab_results USING (lab_batch, sample)"


class LabResult(NamedTuple):
    property: str
    value: float
    qualifier: str | None = None
    """`<` or `>` if the value is a limit, and `n.d.` if there is none to tell."""
    unit: str | None = None
    method: str | None = None


@dataclass(frozen=True)
class LabSample:
    """A row of a lab's sheet. With neither `core` nor `core_name`, it is for every core of its field and survey."""

    depth: Depth
    results: tuple[LabResult, ...]
    core: str | None = None
    """The id of the scanned core. The rest is what the sheet says, and places soil that was not scanned."""
    label: str | None = None
    bag: str | None = None
    core_name: str | None = None
    field: str | None = None
    survey: str | None = None
    sampled_on: date | None = None
    position: Position | None = None

    def columns(self) -> dict[str, object]:
        """Those of `lab_samples`."""
        texts = {
            name: getattr(self, name) for name in ("core", "label", "bag", "core_name", "field", "survey")
        }
        place = dict(zip(("latitude", "longitude"), self.position or (), strict=False))
        return (
            texts
            | place
            | self.depth._asdict()
            | {"sampled_on": self.sampled_on and self.sampled_on.isoformat()}
        )


@dataclass(frozen=True)
class LabBatch:
    name: str
    samples: Sequence[LabSample]
    lab: str | None = None
    analysed_on: date | None = None

    @cached_property
    def digest(self) -> str:
        """The same for the same results of the same soils, however the sheet was named, sorted or saved."""
        rows = (
            [
                one.core or [one.core_name, one.field, one.survey, one.sampled_on, one.position],
                one.depth,
                sorted(map(digest_of, one.results)),
            ]
            for one in self.samples
        )
        return digest_of(sorted(map(digest_of, rows)))


@dataclass(frozen=True)
class LabOrder:
    name: str
    bags: Mapping[tuple[str, Depth], Bag]
    """By the core's id and the depth."""
    survey: str | None = None
    design: Mapping[str, Any] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        return digest_of(sorted(self.bags.items()))


class LabBook:
    """What a log holds from the lab and for it. Withdrawn batches and orders count for nothing."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        survey_on: Callable[[str | None, date], str],
        excluded_cores: Callable[[], Iterable[Core]],
    ) -> None:
        self._connection, self._survey_on, self._excluded_cores = connection, survey_on, excluded_cores
        self.batches = by_digest(connection, "lab_batches")
        """Withdrawn ones too, from the earliest."""
        self.orders = by_digest(connection, "lab_orders")
        self.withdrawn = withdrawn(connection) if self.batches or self.orders else set()
        self._batch_order, self._order_order = map(self._standing, (self.batches, self.orders))

    @cached_property
    def units(self) -> dict[str, str | None]:
        """By property, for every property that has results."""
        return self.units_without(None)

    def units_without(self, digest: str | None) -> dict[str, str | None]:
        """As they would be if that batch were withdrawn."""
        units: dict[str, str | None] = {}
        for batch in (row["id"] for key, row in self.batches.items() if key not in {digest, *self.withdrawn}):
            for name, unit in self._connection.execute(
                "SELECT DISTINCT property, unit FROM lab_results WHERE lab_batch = ?", (batch,)
            ):
                units[name] = unit or units.get(name)
        return dict(sorted(units.items(), key=_alphabetical))

    def results_of(self, digest: str) -> sqlite3.Cursor:
        """A row for each result of a batch, with the columns of `lab_samples` and `lab_results`."""
        return self._connection.execute(
            f"{_RESULTS} WHERE lab_batch = ? ORDER BY sample, property COLLATE NOCASE",
            (self.batches[digest]["id"],),
        )

    def bags(self, core: Core) -> dict[Depth, Bag]:
        """Each as the latest order that holds it has it."""
        if not self._order_order:
            return {}
        rows = self._connection.execute("SELECT * FROM bags WHERE core = ?", (core.id,))
        ordered = (row for row in rows if row["lab_order"] in self._order_order)
        return {
            _depth(row): Bag(row["bag"], row["purpose"], row["inclusion_probability"])
            for row in sorted(ordered, key=lambda row: self._order_order[row["lab_order"]])
        }

    def layers(self, core: Core) -> list[LabLayer]:
        """The lab's values for a core, from the top down. They include those that were added before its scans."""
        if not self._batch_order:
            return []
        rows = self._connection.execute(f"{_RESULTS} WHERE core = ?", (core.id,)).fetchall()
        if self._by_name:
            survey = core.survey or (self._survey_on(core.field, core.day) if core.day else "")
            place = field_key(core.field), field_key(survey)
            rows += self._by_name.get((*place, field_key(core.name)), [])
            own = {row["property"] for row in rows if row["lab_batch"] in self._batch_order}
            for wider in (place, ("", place[1])):
                shared = [row for row in self._by_name.get((*wider, ""), []) if row["property"] not in own]
                rows, own = rows + shared, own | {row["property"] for row in shared}
        return self._layers(rows)

    def unscanned(self, scanned: Iterable[Core]) -> list[Profile]:
        """The cores that only the lab knows. They have `lab` layers and no others."""
        if not self._by_name:
            return []
        scanned = [*scanned, *self._excluded_cores()]  # Or the lab's values would bring them back.
        known = {tuple(map(field_key, (core.field, core.survey, core.name))) for core in scanned}
        cores = (self._core(rows[-1]) for key, rows in self._by_name.items() if key[2] and key not in known)
        return [Profile(core, (), lab=self.layers(core)) for core in cores]

    @cached_property
    def _by_name(self) -> dict[tuple[str, str, str], list[sqlite3.Row]]:
        """The results that name no scanned core, by the keys of their field, survey and core."""
        found = defaultdict(list)
        for row in self._in_order(self._connection.execute(f"{_RESULTS} WHERE core IS NULL")):
            found[
                field_key(row["field"]), field_key(self.survey_of(row)), field_key(row["core_name"])
            ].append(row)
        return found

    def _core(self, row: sqlite3.Row) -> Core:
        position = None if row["latitude"] is None else Position(row["latitude"], row["longitude"])
        noon = row["sampled_on"] and f"{row['sampled_on']}T12:00:00"
        return Core(
            row["core_name"], field=row["field"], position=position, time=noon, survey=self.survey_of(row)
        )

    def survey_of(self, row: sqlite3.Row) -> str:
        """For a result that names no scanned core."""
        day = row["sampled_on"]
        return row["survey"] or (self._survey_on(row["field"], date.fromisoformat(day)) if day else "")

    def _layers(self, rows: Iterable[sqlite3.Row]) -> list[LabLayer]:
        """Of one depth and property, the latest batch's results stand."""
        standing: dict[Depth, dict[str, list[sqlite3.Row]]] = defaultdict(dict)
        for row in self._in_order(rows):
            results = standing[_depth(row)]
            earlier = results.get(row["property"], [])
            results[row["property"]] = [
                *(one for one in earlier if one["lab_batch"] == row["lab_batch"]),
                row,
            ]
        return [_layer(depth, results, self.units) for depth, results in sorted(standing.items())]

    def _in_order(self, rows: Iterable[sqlite3.Row]) -> list[sqlite3.Row]:
        standing = (row for row in rows if row["lab_batch"] in self._batch_order)
        return sorted(standing, key=lambda row: self._batch_order[row["lab_batch"]])

    def _standing(self, entries: Mapping[str, sqlite3.Row]) -> dict[str, int]:
        """By entry id, the place of each that has not been withdrawn."""
        ids = (row["id"] for digest, row in entries.items() if digest not in self.withdrawn)
        return {entry: place for place, entry in enumerate(ids)}


def _alphabetical(item: tuple[str, object]) -> str:
    return item[0].casefold()


def _depth(row: sqlite3.Row) -> Depth:
    return Depth(row["top_cm"], row["bottom_cm"])


def _layer(
    depth: Depth, results: Mapping[str, list[sqlite3.Row]], units: Mapping[str, str | None]
) -> LabLayer:
    """Replicates are averaged. A limit stands only where no replicate has a number."""
    estimates, limits, results = {}, {}, dict(sorted(results.items(), key=_alphabetical))
    for name, rows in results.items():
        if numbers := [row["value"] for row in rows if not row["qualifier"]]:
            estimates[name] = Estimate(*[sum(numbers) / len(numbers)] * 3)
        else:
            limits[name] = limit_text(rows[0]["qualifier"], rows[0]["value"])
    own_units = {name: rows[0]["unit"] or units[name] for name, rows in results.items()}
    return LabLayer(depth, estimates, own_units, limits=limits)


def limit_text(qualifier: str, value: float) -> str:
    """As labs write it: `<0.05`, `>80` or `n.d.`."""
    return qualifier if qualifier == NOT_DETECTED else f"{qualifier}{value:.9g}"
