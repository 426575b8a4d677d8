"""`calibrate`: a bundle, a farm's scans and a few lab values in, and a bundle for that farm out."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_edge.domain.core import field_key
from soilprobe_edge.domain.flags import BEYOND_RANGE, OFFSET_BATCH, WEAK_MODEL
from soilprobe_edge.domain.units import bounds_of
from soilprobe_edge.errors import InputError
from soilprobe_edge.model import bundle
from soilprobe_edge.model.manifest import WEAK_R2, Target
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.spectra.grid import Grid
from soilprobe_export.adaptation.drying import Drying
from soilprobe_export.adaptation.instruments import choose_grid
from soilprobe_export.checking.correction import Correction, local_views, spectral_points, spectral_terms
from soilprobe_export.checking.farm_values import Farm
from soilprobe_export.checking.lab_values import lab_values_for, own_samples
from soilprobe_export.checking.local_model import Inputs, LocalModel, bands_among
from soilprobe_export.checking.local_validation import validate, without_own_field
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.library.library import Library
from soilprobe_export.library.wording import count
from soilprobe_export.models.auto.views import components_by_view
from soilprobe_export.models.groups import CORE, MIN_GROUPS, SAMPLE, core_numbers
from soilprobe_export.preprocessing.integer_graph import write_features
from soilprobe_export.preprocessing.spec import Spec
from soilprobe_export.training import export, trained_on
from soilprobe_export.training.calibration_set import CalibrationSet
from soilprobe_export.training.domain import Domain, domain_recipe
from soilprobe_export.training.intervals import Widths
from soilprobe_export.training.limits import TargetLimits
from soilprobe_export.training.trainer import TrainedModel, provenance
from soilprobe_export.training.validation import LOCAL, MOIST, HeldOut, validation_of

if TYPE_CHECKING:
    from pandas import DataFrame

FEWEST_LAB_VALUES, MOST_LAB_SAMPLES = 5, 1500
BEFORE, NEW_FIELD = "local, before calibration", "new field"

_SCANS_LEARNED_FROM = 1500
"""Without lab values. They show how the farm's spectra vary."""
_WET_COPIES_TESTED = 500


class CalibratedModel(TrainedModel):
    """A local model, with the farm's scans that it was calibrated on."""

    def __init__(self, packed: bytes, data: CalibrationSet, held_out: HeldOut, farm: Farm) -> None:
        super().__init__(packed, data, held_out)
        self.farm = farm

    def values(self) -> "DataFrame":
        """The table of `calibrate --values`: each scan's prediction, helped by its depth, its core and its position."""
        from pandas import DataFrame

        return DataFrame(self.farm.table(self, self.farm.predict(self).predictions))


def calibrate(
    model: Model,
    library: Library,
    *,
    units: Mapping[str, str],
    wetting: bool,
    seed: int,
    say: Callable[[str], None],
) -> CalibratedModel:
    """`soilprobe.calibrate` explains it."""
    if packed := model.member(bundle.BASE):
        say("This model is calibrated already, so the calibration starts again from its base.")
        model = Model(packed)
    lab = lab_values_for(model, library, units)
    fitted, rows = _choose(model, library, lab, seed, say)
    columns = np.flatnonzero(~np.isnan(fitted).all(axis=0))
    names = tuple(model.manifest.targets[column].name for column in columns)
    data = CalibrationSet.on_grid(
        library.take(rows), _widest_grid(model, library), names, fitted[rows][:, columns], group=None,
        for_probe=model.manifest.is_for_probe,
    )  # fmt: skip
    with threadpool_limits(1):
        local, held_out, targets, (graph, flags) = _fit(model, data, columns, wetting, seed)
        particulars = {"base": model.sha256, "held_out": CORE if any(data.samples.cores) else SAMPLE}
        manifest = replace(
            model.manifest,
            targets=tuple(targets),
            grid=data.grid,
            method=f"{model.manifest.method}, calibrated",
            soil_state="dry and moist" if held_out.dried else "as-scanned",
            synthetic=model.manifest.synthetic or library.synthetic,
            flags=flags,
            provenance=provenance(library, data, seed, particulars),
        )
        used = np.flatnonzero(data.known.any(axis=1))
        record = trained_on.record(data.absorbance[used], data.samples.take(used).ids, fitted[rows][used])
        records = {bundle.TRAINED_ON: record, bundle.BASE: model.packed}
        records |= trained_on.own_scans(data, held_out, local.limits.low[columns], local.limits.high[columns])
        packed = export.pack(graph, local.inputs.spec, manifest, local.predict, data.absorbance, records)
    return CalibratedModel(packed, data, held_out, Farm(local, library, lab, fitted, seed))


def _choose(
    model: Model, library: Library, lab: Floats, seed: int, say: Callable[[str], None]
) -> tuple[Floats, Integers]:
    """The lab values to fit to, and the rows to learn from: theirs, and a sample of the rest."""
    fitted, cores = lab.copy(), core_numbers(library.samples)
    fitted[own_samples({"the model": model}, library, [lab], say)] = np.nan
    order = np.argsort(np.random.default_rng(seed).permutation(cores.max() + 1)[cores], kind="stable")
    labelled = order[~np.isnan(fitted[order]).all(axis=1)]
    if len(labelled) > MOST_LAB_SAMPLES:
        say(
            f"Using {MOST_LAB_SAMPLES:,} of the {len(labelled):,} lab samples. `soilprobe train` can use them all."
        )
        fitted[labelled[MOST_LAB_SAMPLES:]] = np.nan
    too_few, ids = [], np.array(library.ids)
    for target, values in zip(model.manifest.targets, fitted.T, strict=True):
        known = ~np.isnan(values)
        samples, own_cores = len(set(ids[known])), len(set(cores[known]))
        if samples < FEWEST_LAB_VALUES or own_cores < MIN_GROUPS or not np.ptp(values[known]):
            too_few.append(
                f"{target.name} has {count(samples, 'lab value')}"
                + f" in {count(own_cores, 'core')}" * bool(samples)
            )
            values[:] = np.nan
    needed = f"{FEWEST_LAB_VALUES} that differ, from {MIN_GROUPS} cores or more"
    if len(too_few) == lab.shape[1]:
        raise InputError(
            f"{', and '.join(too_few)}, and a calibration needs {needed}: send more samples to the lab"
        )
    if too_few:
        say(f"{', and '.join(too_few)}. A target needs {needed}, or it stays as the base predicts it.")
    has_lab = ~np.isnan(fitted).all(axis=1)
    others = order[~(has_lab | library.samples.spoilt)[order]][:_SCANS_LEARNED_FROM]
    return fitted, np.sort(np.r_[np.flatnonzero(has_lab), others])


def _widest_grid(base: Model, library: Library) -> Grid:
    """A farm's scans may reach bands that the base's library lacked."""
    grid = base.manifest.grid
    library.take([0]).on_grid(grid)  # Says what the base needs, if the scans fall short of it.
    wider = choose_grid([library], "probe", grid.interval_nm) if base.manifest.is_for_probe else grid
    return wider if bands_among(wider, grid).sum() == grid.bands else grid


def _fit(
    base: Model, data: CalibrationSet, columns: Integers, wetting: bool, seed: int
) -> tuple[LocalModel, HeldOut, list[Target], tuple[bytes, tuple[str, ...]]]:
    views, broad = local_views(data.grid), domain_recipe(data.grid.interval_nm)
    spec = Spec.design(data.grid, [*(view.recipe for view in views), "raw", broad])
    wetting, drying = wetting and data.through_probe is not None, None
    with ThreadPoolExecutor(1) as beside:
        taught = beside.submit(data.wet_copies, spec, seed) if wetting else None
        rows = data.with_noise(seed).rows(spec)
        inputs = Inputs(base, spec, views, components_by_view(views, spec, rows), None)
        said = list(inputs.ask_base(rows.features).values())
        tested = beside.submit(data.wet_copies, spec, seed + 1, _WET_COPIES_TESTED) if wetting else None
        if taught:
            drying = Drying.fit(rows, taught.result(), spec.columns[broad])
    inputs, copies = replace(inputs, drying=drying), tested.result() if tested else None

    scores = inputs.scores(inputs.dried(rows.features)[0])
    points, own = spectral_points(scores) | {"core": rows.cores}, [one[:, columns] for one in said]
    correction = Correction.fit(spectral_terms(scores), points, rows.values, own, seed)
    model = LocalModel(inputs, columns, correction, _limits(base, said[0], data.values, columns))

    domain, held_out = validate(model, rows, said[0], copies, seed)
    by_field, targets = without_own_field(model, rows, said, seed), list(base.manifest.targets)
    for place, column in enumerate(columns):
        targets[column] = _target(targets[column], place, data, held_out, correction, by_field)
    return model, held_out, targets, _write_graph(model, domain, held_out, targets)


def _limits(base: Model, predicted: Floats, lab: Floats, columns: Integers) -> TargetLimits:
    """The base's own, as far as its manifest and its predictions show them."""
    names, units = zip(*((target.name, target.unit) for target in base.manifest.targets), strict=True)
    low, high = np.array([bounds_of(unit) for unit in units]).T
    least = predicted.min(axis=0)
    least[columns] = np.minimum(least[columns], np.nanmin(lab, axis=0))
    low[least >= 0] = 0
    # Parts that the lab did not measure would be bent to fit those that it did.
    parts = np.isin(names, base.manifest.provenance.get("composition", []))
    parts &= np.isin(np.flatnonzero(parts), columns).all()
    return TargetLimits(units, low, high, parts.astype(np.float64), float(np.median(predicted @ parts)))


def _target(
    base: Target,
    column: int,
    data: CalibrationSet,
    held_out: HeldOut,
    correction: Correction,
    by_field: tuple[Floats, Integers] | None,
) -> Target:
    known, headline = data.known[:, column], held_out.figures(column, LOCAL)
    assert headline
    cases = {BEFORE: held_out.figures(column, LOCAL, adapted=False), MOIST: held_out.figures(column, MOIST)}
    if by_field:
        fields = len(set(by_field[1][known]))
        cases[NEW_FIELD] = validation_of(
            data.values[known, column], by_field[0][known, column], fields, fields
        )
    named = set(map(field_key, compress(data.samples.fields, known))) - {""}
    return replace(
        base,
        validation=headline,
        validated_on=LOCAL,
        cases={kind: figures for kind, figures in cases.items() if figures},
        is_weak=min(headline.r2, (cases.get(NEW_FIELD) or headline).r2) < WEAK_R2,
        known_fields=tuple(sorted(named)),
        is_weak_in_known_field=headline.r2 < WEAK_R2,
        probes=data.probes(column),
        settings={"weight of the base": correction.processes[column].trust},
    )


def _write_graph(
    model: LocalModel, domain: Domain, held_out: HeldOut, targets: Sequence[Target]
) -> tuple[bytes, tuple[str, ...]]:
    inputs, columns, integers = model.inputs, model.columns, write_features(model.inputs.spec)
    features = integers.astype(np.float64) * inputs.spec.units
    base, (dried, wetness) = inputs.ask_base(features), inputs.dried(features)
    values, place = model.corrected(dried, base["values"]), domain.locate(dried)
    place = place if wetness is None else place._replace(wetness=wetness)
    own = [targets[column] for column in columns]

    def of_base(prefix: str) -> Tensor:
        low, high = (base.get(prefix + end, base[end]) for end in ("low", "high"))
        return np.maximum(high - base["values"], base["values"] - low)

    known = Widths(held_out).half_widths(values[:, columns], place.distance, place.wetness)[0]
    # In a field without lab values, the errors are those that held-out fields showed, or else the base's as well.
    growth = np.array(
        [max(one.cases.get(NEW_FIELD, one.validation).rmse / (one.validation.rmse or 1), 1) for one in own]
    )
    untested = np.array([bool(one.known_fields) and NEW_FIELD not in one.cases for one in own]) * 1.0
    grown, added = known * growth, of_base("")[:, columns] * untested
    new = np.sqrt(grown * grown + added * added)

    flags = export.spectrum_flags(place, held_out)
    for place_in_own, (column, target) in enumerate(zip(columns, own, strict=True)):
        lab, value = held_out.measured[:, place_in_own], values[:, column : column + 1]
        # A few lab values span less than the farm does, so only what is clearly beyond them is flagged.
        beyond = np.maximum(value - np.nanmax(lab), np.nanmin(lab) - value)
        flags[BEYOND_RANGE + target.name] = beyond > target.validation.rmse
        flags |= export.weak_when_wet(target, place, held_out)
    if kept := {target.name for target in targets} - {target.name for target in own}:
        for number, name in enumerate(inputs.base.manifest.flags):
            raised = base["flags"][:, number : number + 1]
            if name.removeprefix(BEYOND_RANGE).removeprefix(WEAK_MODEL) in kept:
                flags[name] = raised
            elif name in flags and ":" not in name and name != OFFSET_BATCH:
                flags[name] = np.logical_or(flags[name], raised)
    new, known = model.merged(new, of_base("")), model.merged(known, of_base("known_"))
    return export.finish_graph(integers, values, new, known, flags, model.limits, targets)
