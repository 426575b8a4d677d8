"""One training run: its rows, its folds and the candidate models that are fitted to them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.errors import InputError
from soilprobe_edge.spectra.absorbance import to_absorbance
from soilprobe_edge.tables import prediction_columns
from soilprobe_export.adaptation.drying import Drying, WetCopies
from soilprobe_export.adaptation.moisture import (
    FEWEST_SOILS,
    STANDARDISATION,
    MoistPairs,
    moisture_models,
    standardised,
)
from soilprobe_export.adaptation.pairs import Pairs
from soilprobe_export.adaptation.transfer import Transfer
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.library.cells import has_column
from soilprobe_export.library.library import Library
from soilprobe_export.library.samples import Column
from soilprobe_export.library.wording import count
from soilprobe_export.models.folds import assign_folds
from soilprobe_export.models.groups import FIELD, MIN_GROUPS, SAMPLE, Grouping
from soilprobe_export.models.rows import Fitted, Learner, Rows
from soilprobe_export.preprocessing.spec import Spec
from soilprobe_export.training.calibration_set import MIN_ROWS, CalibrationSet
from soilprobe_export.training.domain import Domain, Place, domain_recipe
from soilprobe_export.training.limits import TargetLimits, declared_units
from soilprobe_export.training.methods import find_method
from soilprobe_export.training.options import Options

SPIKE_WEIGHTS = (1, 4, 16)
_ROWS_FOR_KNOWN_FIELDS = 1000
_PAIRS_ENOUGH_ALONE = 25
"""Soils. This many teach a model more about water by themselves than after the wetting model."""
ENOUGH_ROWS, ENOUGH_GROUPS = 3000, 300
"""Held out, for each target. Each further fold costs a whole fit, for a little more precision in the figures."""


class Candidate(NamedTuple):
    spike_weight: int | None
    """How many library rows a local one counts for. None leaves local rows out."""
    moisture: str | None
    """What it learned from moist pairs."""
    dries: bool = True
    """Whether the wetting model goes first, if there is one."""


UNADAPTED = Candidate(None, None)


@dataclass(frozen=True)
class Fit:
    models: dict[Candidate, Fitted]
    drying: Drying | None
    domain: Domain

    def predict(self, features: Tensor, candidates: Iterable[Candidate]) -> tuple[list[Tensor], Place]:
        """Each candidate's values as [rows, targets], and where each spectrum lies in the library."""
        dried, wetness = self.drying(features) if self.drying else (features, None)
        place = self.domain.locate(dried)
        values = [self.models[one].predict(dried if one.dries else features) for one in candidates]
        return values, place if wetness is None else place._replace(wetness=wetness)


@dataclass(frozen=True)
class Problem:
    spec: Spec
    learn: Learner
    rows: Rows
    fold_of: Integers
    known_fold_of: Integers
    """The fold in which a row is held out although its field is not, or -1."""
    local: Mask
    """The rows of `spike`."""
    wet: WetCopies | None
    pairs: MoistPairs | None
    fold_of_pair: Integers
    broad_recipe: str
    limits: TargetLimits

    @property
    def folds(self) -> int:
        return int(self.fold_of.max()) + 1

    @property
    def folds_needed(self) -> int:
        """The first few folds of a large library validate it. Local rows and pairs are too scarce for that."""
        if self.local.any() or self.pairs:
            return self.folds
        for folds in range(1, self.folds):
            held_out = ~np.isnan(self.rows.values.T) & (self.fold_of < folds)
            groups = [self.rows.groups[rows] for rows in held_out]
            if all(len(one) >= ENOUGH_ROWS and len(set(one)) >= ENOUGH_GROUPS for one in groups):
                return folds
        return self.folds

    def kept_by(self, fold: int | None) -> Mask:
        return np.asarray((self.fold_of != fold) & (self.known_fold_of != fold))

    def is_eligible(self, candidate: Candidate) -> bool:
        """A model without the local rows, or without the pairs, only shows what adapting gained."""
        serves_moist = bool(candidate.moisture or not self.pairs)
        return bool(candidate.spike_weight) == self.local.any() and serves_moist

    def fit(self, without_fold: int | None) -> Fit:
        kept, bands = self.kept_by(without_fold), self.spec.columns[self.broad_recipe]
        rows, local = self.rows.take(kept), self.local[kept]
        pairs = self.pairs and self.pairs.take(self.fold_of_pair != without_fold)
        drying, seen = None, [rows.features]
        if self.wet:
            drying = Drying.fit(rows, wet := self.wet.of_rows(kept), bands)
            seen.append(drying(wet.wet[~wet.exaggerated][: len(rows)])[0])
        dried_pairs = pairs.dried(drying) if pairs and drying else pairs
        seen += [dried_pairs.dry.features, dried_pairs.moist.features] if dried_pairs else []

        models = {}
        if not self.local.any() or without_fold is not None:
            models[UNADAPTED] = self.learn(rows.take(~local))
        for weight in SPIKE_WEIGHTS if self.local.any() else [None]:
            weighted = replace(rows, weights=np.where(local, weight or 1, 1))
            dry = models[Candidate(weight, None)] = self.learn(weighted) if weight else models[UNADAPTED]
            if pairs:
                alone = moisture_models(weighted, pairs, dry, self.learn)
                models |= {Candidate(weight, name, dries=False): model for name, model in alone.items()}
            if drying and dried_pairs and self.fold_of_pair.size < _PAIRS_ENOUGH_ALONE:
                models[Candidate(weight, STANDARDISATION)] = standardised(weighted, dried_pairs, dry)
        return Fit(
            models, drying, Domain.of(seen, rows.noise, bands, self.spec.wavelengths(self.broad_recipe))
        )


def prepare(library: Library, targets: Sequence[str], options: Options) -> tuple[CalibrationSet, Problem]:
    """The library's rows on the grid, and the problem that is to be fitted."""
    method = find_method(options.method)
    joined = _with_spike(library, options.spike, targets, options.group)
    data = CalibrationSet.of(
        joined,
        targets,
        group=options.group,
        instrument=options.instrument,
        interval_nm=options.interval_nm,
        also_covering=[*(options.moist_pairs or ()), *(options.transfer_pairs or ())],
    )
    _require_distinct_columns(data.targets)
    limits = TargetLimits.of(data, declared_units(joined, data.targets, options.units), options.composition)
    local = data.library_rows >= len(library)
    if options.spike is not None and (groups := len(set(data.groups[local]))) < MIN_GROUPS:
        raise InputError(
            f"`spike` has lab values for {groups} group(s) of rows, and choosing its weight needs {MIN_GROUPS}: "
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
    if found := data.grouping.unnamed_replicates:
        options.tell(
            f"{count(found, 'row')} with another's lab values and nearly its spectrum: kept with it."
        )
    known_fold_of = _known_field_folds(data, fold_of, local, options.seed)
    wetted = data.through_probe is not None and options.wetting
    wet = data.wet_copies(spec, options.seed) if wetted else None
    pairs = _moist_pairs(data, spec, spec.columns[broad], transfer, options)
    fold_of_pair = assign_folds(np.arange(len(pairs.dry) if pairs else 0), folds, options.seed)
    return data, Problem(
        spec, learn, rows, fold_of, known_fold_of, local, wet, pairs, fold_of_pair, broad, limits
    )


def _known_field_folds(data: CalibrationSet, fold_of: Integers, local: Mask, seed: int) -> Integers:
    """Each fold also holds out a few cores of the fields that it keeps, so one fit tests both kinds of field."""
    known_fold_of, cores, folds = np.full(len(data), -1), data.grouping.cores, fold_of.max() + 1
    if data.grouping.unit != FIELD:
        return known_fold_of
    random = np.random.default_rng(seed)
    # These cores are lost to the fit as well, so a large library spares most.
    every = -(-len(data) // _ROWS_FOR_KNOWN_FIELDS)
    for field in np.unique(data.groups[~local]):
        rows = np.flatnonzero(data.groups == field)
        own = np.unique(cores[rows], return_inverse=True)[1]
        rank = random.permutation(own.max() + 1)[own] + random.integers(every)
        others = random.permutation(np.delete(np.arange(folds), fold_of[rows[0]]))
        if own.max():
            known_fold_of[rows] = np.where(rank % every, -1, others[rank // every % len(others)])
    left = [
        data.known[(fold_of != fold) & (known_fold_of != fold)].sum(axis=0).min() for fold in range(folds)
    ]
    return known_fold_of if min(left) >= MIN_ROWS // 2 else np.full(len(data), -1)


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
    # Local samples stand for soil of their own fields, so they are held out core by core.
    roles = {role: column for role, column in spike.samples.roles.items() if role != "field"}
    if "core" in roles:
        cores = zip(spike.samples.fields, spike.samples.cores, strict=True)
        roles["core"] = Column.of(core and f"local {field} {core}" for field, core in cores)
    return Library.join([library, replace(spike, samples=replace(spike.samples, roles=roles))])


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

    dry, moist = options.moist_pairs

    def unlabelled(source: Library, rows: Integers, reflectance: Floats, groups: Integers) -> Rows:
        scans = replace(
            data,
            absorbance=to_absorbance(reflectance)[0],
            samples=replace(source.samples, columns={}).take(rows),
            library_rows=rows,
            values=np.full((len(rows), len(data.targets)), np.nan),
            # Each scan is to teach the model by itself, though those of a soil have one value.
            grouping=Grouping(groups, SAMPLE, np.arange(len(rows)) + soils * (source is moist), 0),
            from_probe=np.full(len(rows), source.from_probe.all()),
            through_probe=None if data.through_probe is None else reflectance,
            transferred=None,
        )
        scans = scans.moved(transfer, _is_moved(scans, options)) if transfer else scans
        return scans.with_noise(options.seed + len(rows), data.draws).rows(spec)

    return MoistPairs(
        unlabelled(dry, pairs.first_rows, pairs.first, np.arange(soils)),
        unlabelled(moist, np.arange(len(moist)), pairs.second, pairs.soil_of),
        bands,
    )


def _require_distinct_columns(targets: Sequence[str]) -> None:
    columns = [name.casefold() for name in ("id", *prediction_columns(targets), "flags")]
    if repeated := [name for name in columns if columns.count(name) > 1]:
        raise InputError(f"predictions would have two columns named {repeated[0]}: rename that target")
