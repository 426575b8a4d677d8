"""From libraries and options to the problem that is to be fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.errors import InputError
from soilprobe_edge.tables import prediction_columns
from soilprobe_export.adaptation.moisture import FEWEST_SOILS, MoistPairs
from soilprobe_export.adaptation.pairs import Pairs
from soilprobe_export.adaptation.transfer import Transfer
from soilprobe_export.library.cells.names import has_column
from soilprobe_export.library.library import Library
from soilprobe_export.models.folds import assign_folds
from soilprobe_export.preprocessing.spec import Spec
from soilprobe_export.training.calibration_set import CalibrationSet
from soilprobe_export.training.domain import domain_recipe
from soilprobe_export.training.fitting import Problem
from soilprobe_export.training.groups import MIN_GROUPS
from soilprobe_export.training.limits import Limits
from soilprobe_export.training.measurements import GridSpectra
from soilprobe_export.training.methods import Method, find_method
from soilprobe_export.training.options import Options
from soilprobe_export.training.rows import Rows


@dataclass(frozen=True)
class Prepared:
    method: Method
    data: CalibrationSet
    spec: Spec
    problem: Problem
    transfer: Transfer | None


def prepare(library: Library, targets: Sequence[str], options: Options) -> Prepared:
    method, targets = find_method(options.method), [targets] if isinstance(targets, str) else targets
    options.check(targets)
    data = CalibrationSet.of(
        _with_spike(library, options.spike, targets, options.group),
        targets,
        group=options.group,
        instrument=options.instrument,
        interval_nm=options.interval_nm,
        also_covering=[*(options.moist_pairs or ()), *(options.transfer_pairs or ())],
    )
    _require_distinct_columns(data.targets)
    limits = Limits.of(data, options.units, options.composition)
    local = data.library_rows >= len(library)
    if options.spike is not None and (count := len(set(data.groups[local]))) < MIN_GROUPS:
        raise InputError(
            f"--spike has lab values for {count} group(s) of rows, and choosing its weight needs {MIN_GROUPS}: "
            "add local samples, or give a finer --group"
        )
    transfer = None
    if options.transfer_pairs:
        moving = _is_moved(data, options) & ~local
        if not moving.any():
            raise InputError(
                "--transfer-pairs would move nothing: its first file must be from the library's instrument, "
                "and so a probe's log only if the library is one"
            )
        transfer = Transfer(Pairs.of(*options.transfer_pairs, data.grid, "--transfer-pairs"), data.grid)
        data = data.moved(transfer, moving)

    broad = domain_recipe(options.interval_nm)
    settings = {"n_components": options.components, "scale": options.scale}
    spec, estimator = method.design(data.grid, options.preprocess, [broad], options.seed, settings)
    rows = Rows.of(data.measurements(options.seed).features(spec), data.values, data.groups)
    fold_of = assign_folds(data.groups, method.folds, options.seed, np.column_stack([data.known, local]))
    if (folds := int(fold_of.max()) + 1) < method.folds:
        options.say(
            f"Validation uses {folds} folds, not {method.folds}, because there are only {folds} groups."
        )

    pairs = _moist_pairs(data, spec, spec.columns[broad], transfer, options)
    fold_of_pair = assign_folds(np.arange(len(pairs.dry) if pairs else 0), folds, options.seed)
    problem = Problem(
        estimator,
        rows,
        fold_of,
        local,
        pairs,
        fold_of_pair,
        spec.columns[broad],
        spec.wavelengths(broad),
        limits,
    )
    return Prepared(method, data, spec, problem, transfer)


def _is_moved(spectra: GridSpectra, options: Options) -> Mask:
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
            f"--spike has no column {' or '.join(targets)}: name its lab values as the library does, or give --lab"
        )
    if group and not has_column(group, spike.columns):
        own_groups = spike.text("core") if spike.from_probe.all() else spike.ids
        spike = replace(spike, columns=spike.columns | {group: [f"local {name}" for name in own_groups]})
    return Library.join([library, spike])


def _moist_pairs(
    data: CalibrationSet, spec: Spec, bands: slice, transfer: Transfer | None, options: Options
) -> MoistPairs | None:
    if not options.moist_pairs:
        return None
    pairs = Pairs.of(*options.moist_pairs, data.grid, "--moist-pairs")
    if (soils := len(pairs.first)) < FEWEST_SOILS:
        raise InputError(
            f"--moist-pairs has {soils} soil(s) scanned both ways, and needs {FEWEST_SOILS}: add more"
        )

    if np.median(pairs.second.mean(axis=1) / pairs.first.mean(axis=1)[pairs.soil_of]) > 1:
        raise InputError(
            "--moist-pairs takes DRY, then MOIST, but the second file's scans are the brighter, and water "
            "darkens soil: swap the files, or check their --quantity"
        )

    def unlabelled(reflectance: Floats, source: Library, groups: Integers) -> Rows:
        spectra = GridSpectra(
            grid=data.grid,
            reflectance=reflectance,
            from_probe=np.full(len(groups), source.from_probe.all()),
            through_probe=None if data.through_probe is None else reflectance,
        )
        spectra = spectra.moved(transfer, _is_moved(spectra, options)) if transfer else spectra
        features = spectra.measurements(options.seed + len(groups), data.draws).features(spec)
        return Rows.of(features, np.full((len(groups), len(data.targets)), np.nan), groups)

    dry, moist = options.moist_pairs
    return MoistPairs(
        unlabelled(pairs.first, dry, np.arange(soils)), unlabelled(pairs.second, moist, pairs.soil_of), bands
    )


def _require_distinct_columns(targets: Sequence[str]) -> None:
    columns = [name.casefold() for name in ("id", *prediction_columns(targets), "flags")]
    if repeated := [name for name in columns if columns.count(name) > 1]:
        raise InputError(f"predictions would have two columns named {repeated[0]}: rename that target")
