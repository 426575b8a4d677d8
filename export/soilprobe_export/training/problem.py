"""One training run: its rows, its folds and the candidate models that are fitted to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.errors import InputError
from soilprobe_edge.spectra.absorbance import to_absorbance
from soilprobe_edge.tables import prediction_columns
from soilprobe_export.adaptation.moisture import FEWEST_SOILS, MoistPairs, moisture_models
from soilprobe_export.adaptation.pairs import Pairs
from soilprobe_export.adaptation.transfer import Transfer
from soilprobe_export.library.cells import has_column
from soilprobe_export.library.library import Library
from soilprobe_export.library.samples import Column
from soilprobe_export.models.folds import MIN_GROUPS, assign_folds
from soilprobe_export.models.rows import Fitted, Learner, Rows
from soilprobe_export.preprocessing.spec import Spec
from soilprobe_export.training.calibration_set import CalibrationSet
from soilprobe_export.training.domain import Domain, domain_recipe
from soilprobe_export.training.limits import TargetLimits
from soilprobe_export.training.methods import find_method
from soilprobe_export.training.options import Options

SPIKE_WEIGHTS = (1, 4, 16)
ENOUGH_ROWS, ENOUGH_GROUPS = 3000, 300
"""Held out, for each target. Each further fold costs a whole fit, for a little more precision in the figures."""


class Candidate(NamedTuple):
    spike_weight: int | None
    """How many library rows a local one counts for. None leaves local rows out."""
    moisture: str | None


UNADAPTED = Candidate(None, None)


@dataclass(frozen=True)
class Fit:
    models: dict[Candidate, Fitted]
    domain: Domain


@dataclass(frozen=True)
class Problem:
    spec: Spec
    learn: Learner
    rows: Rows
    fold_of: Integers
    local: Mask
    """The rows of `spike`."""
    pairs: MoistPairs | None
    fold_of_pair: Integers
    bands: slice
    """The columns that hold broad bands of absorbance."""
    band_wavelengths: Floats
    limits: TargetLimits

    @property
    def folds(self) -> int:
        return int(self.fold_of.max()) + 1

    @property
    def folds_needed(self) -> int:
        """The first few folds of a large library validate it. Local rows and pairs are too scarce for that."""
        if self.local.any() or self.pairs:
            return self.folds
        for count in range(1, self.folds):
            held_out = ~np.isnan(self.rows.values.T) & (self.fold_of < count)
            groups = [self.rows.groups[rows] for rows in held_out]
            if all(len(one) >= ENOUGH_ROWS and len(set(one)) >= ENOUGH_GROUPS for one in groups):
                return count
        return self.folds

    def is_eligible(self, candidate: Candidate) -> bool:
        """The unadapted model is fitted only to show what adapting gained."""
        spiked, for_moisture = map(bool, candidate)
        return spiked == self.local.any() and for_moisture == bool(self.pairs)

    def fit(self, without_fold: int | None) -> Fit:
        kept = self.fold_of != without_fold
        rows, local = self.rows.take(kept), self.local[kept]
        pairs = self.pairs and self.pairs.take(self.fold_of_pair != without_fold)

        models = {}
        if not self.local.any() or without_fold is not None:
            models[UNADAPTED] = self.learn(rows.take(~local))
        for weight in SPIKE_WEIGHTS if self.local.any() else [None]:
            weighted = replace(rows, weights=np.where(local, weight or 1, 1))
            dry = models[Candidate(weight, None)] = self.learn(weighted) if weight else models[UNADAPTED]
            for name, model in (moisture_models(weighted, pairs, dry, self.learn) if pairs else {}).items():
                models[Candidate(weight, name)] = model

        seen = [rows, pairs.dry, pairs.moist] if pairs else [rows]
        bands = np.vstack([part.features[:, self.bands] for part in seen])
        noise = None if rows.noise is None else rows.noise[..., self.bands]
        return Fit(models, Domain.of(bands, noise, self.band_wavelengths))


def prepare(library: Library, targets: Sequence[str], options: Options) -> tuple[CalibrationSet, Problem]:
    """The library's rows on the grid, and the problem that is to be fitted."""
    method = find_method(options.method)
    data = CalibrationSet.of(
        _with_spike(library, options.spike, targets, options.group),
        targets,
        group=options.group,
        instrument=options.instrument,
        interval_nm=options.interval_nm,
        also_covering=[*(options.moist_pairs or ()), *(options.transfer_pairs or ())],
    )
    _require_distinct_columns(data.targets)
    limits = TargetLimits.of(data, options.units, options.composition)
    local = data.library_rows >= len(library)
    if options.spike is not None and (count := len(set(data.groups[local]))) < MIN_GROUPS:
        raise InputError(
            f"`spike` has lab values for {count} group(s) of rows, and choosing its weight needs {MIN_GROUPS}: "
            "add local samples, or give a finer `group`"
        )
    transfer = None
    if options.transfer_pairs:
        moving = _is_moved(data, options) & ~local
        if not moving.any():
            raise InputError(
                "`transfer_pairs` would move nothing: its first file must be from the library's instrument, "
                "and so a probe's log only if the library is one"
            )
        transfer = Transfer(Pairs.of(*options.transfer_pairs, data.grid, "transfer_pairs"), data.grid)
        data = data.moved(transfer, moving)

    broad = domain_recipe(options.interval_nm)
    settings = {"n_components": options.components, "scale": options.scale}
    spec, learn = method.design(data.grid, options.preprocess, [broad], options.seed, settings)
    rows = data.with_noise(options.seed).rows(spec)
    fold_of = assign_folds(data.groups, method.folds, options.seed, np.column_stack([data.known, local]))
    if (folds := int(fold_of.max()) + 1) < method.folds:
        options.tell(
            f"Validation uses {folds} folds, not {method.folds}, because there are only {folds} groups."
        )

    pairs = _moist_pairs(data, spec, spec.columns[broad], transfer, options)
    fold_of_pair = assign_folds(np.arange(len(pairs.dry) if pairs else 0), folds, options.seed)
    problem = Problem(
        spec,
        learn,
        rows,
        fold_of,
        local,
        pairs,
        fold_of_pair,
        spec.columns[broad],
        spec.wavelengths(broad),
        limits,
    )
    return data, problem


def _is_moved(spectra: CalibrationSet, options: Options) -> Mask:
    """A transfer from the lab leaves a probe's scans alone, and one from a probe leaves the lab's."""
    assert options.transfer_pairs
    return np.asarray(spectra.from_probe == options.transfer_pairs[0].from_probe.all())


def _with_spike(
    library: Library, spike: Library | None, targets: Sequence[str], group: str | None
) -> Library:
    if spike is None:
        return library
    if not any(has_column(name, spike.columns) for name in targets):
        raise InputError(
            f"`spike` has no column {' or '.join(targets)}: name its lab values as the library does, or give `lab`"
        )
    if group and not has_column(group, spike.columns):
        own_groups = spike.samples.cores if spike.from_probe.all() else spike.ids
        columns = spike.samples.columns | {group: Column.of(f"local {name}" for name in own_groups)}
        spike = replace(spike, samples=replace(spike.samples, columns=columns))
    return Library.join([library, spike])


def _moist_pairs(
    data: CalibrationSet, spec: Spec, bands: slice, transfer: Transfer | None, options: Options
) -> MoistPairs | None:
    if not options.moist_pairs:
        return None
    pairs = Pairs.of(*options.moist_pairs, data.grid, "moist_pairs")
    if (soils := len(pairs.first)) < FEWEST_SOILS:
        raise InputError(
            f"`moist_pairs` has {soils} soil(s) scanned both ways, and needs {FEWEST_SOILS}: add more"
        )

    if np.median(pairs.second.mean(axis=1) / pairs.first.mean(axis=1)[pairs.soil_of]) > 1:
        raise InputError(
            "`moist_pairs` takes the dry scans, then the moist, but the second file's scans are the "
            "brighter, and water darkens soil: swap the files, or check their `quantity`"
        )

    def unlabelled(source: Library, rows: Integers, reflectance: Floats, groups: Integers) -> Rows:
        scans = replace(
            data,
            absorbance=to_absorbance(reflectance)[0],
            samples=replace(source.samples, columns={}).take(rows),
            library_rows=rows,
            values=np.full((len(rows), len(data.targets)), np.nan),
            groups=groups,
            from_probe=np.full(len(rows), source.from_probe.all()),
            through_probe=None if data.through_probe is None else reflectance,
            transferred=None,
        )
        scans = scans.moved(transfer, _is_moved(scans, options)) if transfer else scans
        return scans.with_noise(options.seed + len(rows), data.draws).rows(spec)

    dry, moist = options.moist_pairs
    return MoistPairs(
        unlabelled(dry, pairs.first_rows, pairs.first, np.arange(soils)),
        unlabelled(moist, np.arange(len(moist)), pairs.second, pairs.soil_of),
        bands,
    )


def _require_distinct_columns(targets: Sequence[str]) -> None:
    columns = [name.casefold() for name in ("id", *prediction_columns(targets), "flags")]
    if repeated := [name for name in columns if columns.count(name) > 1]:
        raise InputError(f"predictions would have two columns named {repeated[0]}: rename that target")
