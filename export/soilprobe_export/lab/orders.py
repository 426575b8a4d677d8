"""A lab order: which soils to bag, why each, and the table that the lab fills in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.database import StorageError
from soilprobe_edge.domain.bag import AUDIT, CALIBRATION, Bag
from soilprobe_edge.domain.core import Core, field_key
from soilprobe_edge.domain.profile import BULK_DENSITY, STONES
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.lab import LabOrder
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.log.schema import LOG_NAME
from soilprobe_edge.log.writer import write_log
from soilprobe_edge.results.export import Selection
from soilprobe_edge.results.table import targets_of
from soilprobe_edge.tables import Cell
from soilprobe_export.adaptation.instruments import Instrument
from soilprobe_export.adaptation.selection import Candidates
from soilprobe_export.library.cells import fold, has_column
from soilprobe_export.library.library import Library
from soilprobe_export.library.logged import LOG_COLUMNS
from soilprobe_export.library.origins import origins_of_scans
from soilprobe_export.library.wording import count as counted
from soilprobe_export.sampling.pivotal import pivotal_sample

_USUAL_TARGETS = ("carbon_pct", "clay_pct", "ph")
"""For the first order of a log, which has no model yet."""
_SPREAD_COMPONENTS = 4


@dataclass(frozen=True)
class Order:
    header: list[str]
    rows: list[list[Cell]]
    notes: list[str]
    for_logs: Mapping[Path, LabOrder]
    """By data folder, the part of it that was scanned there."""

    def keep(self) -> list[str]:
        """Add it to the logs that it was drawn from. Gives a note on each that cannot be written to."""
        notes = []
        for data, order in self.for_logs.items():
            try:
                with write_log(data, renew=False) as log:
                    log.add_order(order)
            except StorageError as error:
                notes.append(f"the log lacks this order, so an audit will not count as random: {error}")
        return notes


def make_order(
    library: Library,
    count: int = 0,
    *,
    audit: int = 0,
    selection: Selection,
    targets: Sequence[str] = (),
    group: str | None = None,
    method: str = "variance",
    instrument: Instrument = "probe",
    seed: int = 0,
) -> Order:
    """`count` chosen samples and then `audit` random ones. `soilprobe.select` explains the keywords.

    The audit is drawn first, so that every sample that has not been analysed has the same chance of being in it.
    """
    if count < 0 or audit < 0 or not count + audit:
        raise InputError("say how many samples to choose, with `count`, or to draw at random, with `audit`")
    wanted, analysed, spoilt = (
        _admitted(library, selection),
        _analysed(library, targets),
        library.samples.spoilt,
    )
    used = np.flatnonzero((wanted | analysed) & ~spoilt)
    if not (wanted & ~analysed & ~spoilt).any():
        raise InputError(
            "every sample has been analysed, or its scan is spoilt: scan more, or name new `targets`"
        )
    notes = [
        f"{counted(int(rows.sum()), 'scan')} left out {why}"
        for rows, why in (
            (wanted & analysed, "as analysed already; the rest are chosen given those"),
            (wanted & spoilt & ~analysed, "for a drifted white or a failed standard"),
        )
        if rows.any()
    ]
    library, wanted, analysed = library.take(used), wanted[used], analysed[used]
    candidates = Candidates(library, group, instrument)
    known = candidates.samples_with(analysed)
    free = candidates.samples_with(wanted) & ~known
    candidates.require(count + audit, free)

    drawn, chance = _draw(candidates, library, free, audit, seed)
    free[drawn] = False
    chosen = candidates.choose(count, method, among=free, given=known) if count else drawn[:0]
    # Of a sample that was scanned again, the latest scan is the one whose soil is at hand.
    rows = candidates.last_rows[np.concatenate([chosen, drawn])]
    bags = [(CALIBRATION, None)] * len(chosen) + [(AUDIT, chance)] * len(drawn)

    ordered = library.take(rows)
    if has_column("purpose", ordered.columns) and (again := sum(map(bool, ordered.text("purpose")))):
        notes.append(f"{again:,} of these were in an earlier order, whose results have not been added")
    design = {
        "method": method,
        "group": group,
        "seed": seed,
        "among": str(selection),
        "samples": int(free.sum()) + len(drawn),
    }
    for_logs, usual = _for_logs(ordered, bags, design)
    columns = _columns(ordered, group)
    if for_logs or audit:
        columns |= {
            "purpose": [purpose for purpose, _ in bags],
            "inclusion_probability": [chance for _, chance in bags],
        }
    taken = set(map(fold, columns))
    columns |= {name: [None] * len(rows) for name in targets or usual if fold(name) not in taken}
    return Order(list(columns), list(map(list, zip(*columns.values(), strict=True))), notes, for_logs)


def _admitted(library: Library, selection: Selection) -> Mask:
    origins = origins_of_scans(library.samples)
    cores = {origin: Core("", field=origin.field, survey=origin.survey) for origin in origins}
    selection.among(list(cores.values()), "the library")
    admitted = {origin: selection.admits(core) for origin, core in cores.items()}
    return np.array([admitted[origin] for origin in origins])


def _analysed(library: Library, targets: Sequence[str]) -> Mask:
    """Rows with a result for every target, or if none is named, with any result from a log or a lab sheet."""
    samples = library.samples
    if targets:
        if not all(has_column(name, samples.columns) for name in targets):
            return np.zeros(len(samples), bool)
        cells = zip(*(samples.column(name).lab_values for name in targets), strict=True)
        return np.array([all(value.is_result for value in row) for row in cells])
    describing = {
        *LOG_COLUMNS,
        BULK_DENSITY,
        STONES,
        *(name for names in samples.columns_by_role({}).values() for name in names),
    }
    analysed = np.zeros(len(samples), bool)
    for name, column in samples.columns.items():
        if name not in describing:
            rows = np.flatnonzero([notation.from_lab for notation in column.notations])
            analysed[rows] |= np.array([value.is_result for value in column.take(rows).lab_values], bool)
    return analysed


def _draw(
    candidates: Candidates, library: Library, free: Mask, count: int, seed: int
) -> tuple[Integers, float]:
    """Whole groups, each with the same chance, spread over the spectra, the fields, the positions and the depths."""
    samples = np.flatnonzero(free)
    groups = np.unique(candidates.groups[samples], return_inverse=True)[1]
    chance = count / (groups.max() + 1)
    if not count:
        return samples[:0], chance
    table = library.samples.take(candidates.last_rows[samples])
    fields = np.unique(list(map(field_key, table.fields)), return_inverse=True)[1]
    aspects = (
        candidates.scores[samples, :_SPREAD_COMPONENTS],
        table.xy if np.isnan(table.positions).all() else table.positions,
        table.depths.mean(axis=1, keepdims=True),
        fields[:, None].astype(float),
    )
    places = np.hstack(list(map(_standardised, aspects)))
    centres = np.column_stack([np.bincount(groups, axis) / np.bincount(groups) for axis in places.T])
    drawn = pivotal_sample(centres, np.full(len(centres), chance), np.random.default_rng(seed))
    chosen = np.flatnonzero(np.isin(groups, drawn))
    return samples[chosen[np.argsort(groups[chosen], kind="stable")]], chance


def _standardised(aspect: Floats) -> Floats:
    """With a total variance of 1, so that each aspect counts alike. What is not known lies in the middle."""
    centred = np.ma.masked_invalid(aspect)
    centred = (centred - centred.mean(axis=0)).filled(0)
    return np.asarray(centred / (np.sqrt(centred.var(axis=0).sum()) or 1))


def _columns(ordered: Library, group: str | None) -> dict[str, Sequence[Cell]]:
    """Those that are known of any of the samples. For a log, all of them."""
    samples, logged = ordered.samples, has_column("bag", ordered.columns)
    places: dict[str, Sequence[Cell]] = {
        "bag": ordered.text("bag") if logged else [],
        "field": samples.fields,
        "survey": samples.surveys,
        "core": samples.cores,
        **{
            name: [None if np.isnan(number) else number for number in numbers.tolist()]
            for names, pairs in (
                (("top_cm", "bottom_cm"), samples.depths),
                (("latitude", "longitude"), samples.positions),
                (("x", "y"), samples.xy),
            )
            for name, numbers in zip(names, pairs.T, strict=True)
        },
    }
    columns: dict[str, Sequence[Cell]] = {"id": ordered.ids}
    if group and fold(group) != "id":
        columns[group] = ordered.text(group)
    for name, cells in places.items():
        is_known = any(cell not in ("", None) for cell in cells) or (logged and name in LOG_COLUMNS)
        if is_known and name != fold(group or ""):
            columns[name] = cells
    return columns


def _for_logs(
    ordered: Library, bags: Sequence[tuple[str, float | None]], design: Mapping[str, object]
) -> tuple[dict[Path, LabOrder], list[str]]:
    """The order for each data folder that these rows are from, and the properties that those folders are about."""
    rows_of: dict[Path, list[int]] = {}
    for rows, part in ordered.placed_parts():
        if (path := Path(part.source)).name == LOG_NAME:
            rows_of.setdefault(path.parent, []).extend(range(rows.start, rows.stop))
    orders, targets = {}, list[str]()
    for data, own in rows_of.items():
        scans, ids, surveys = (
            ordered.text("scan_id"),
            ordered.text("bag"),
            {ordered.samples.surveys[row] for row in own},
        )
        with read_log(data) as log:
            by_soil = {log.soil_of(scans[row]): Bag(ids[row], *bags[row]) for row in own}
            measured = [name for name in log.lab.units if name not in (BULK_DENSITY, STONES)]
            targets += targets_of(log.models.values()) or measured or _USUAL_TARGETS
        survey = surveys.pop() if len(surveys) == 1 else None
        orders[data] = LabOrder(f"order of {date.today()}", by_soil, survey, design)
    return orders, list(dict.fromkeys(targets))
