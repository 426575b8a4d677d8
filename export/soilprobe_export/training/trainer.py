"""`train`: a library in, a validated model out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.domain.core import field_key
from soilprobe_edge.errors import InputError
from soilprobe_edge.model.bundle import TRAINED_ON, sha256
from soilprobe_edge.model.manifest import WEAK_R2, Manifest, Target
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.spectra.grid import DEFAULT_INTERVAL_NM
from soilprobe_edge.tables import Cell
from soilprobe_export.adaptation.instruments import Instrument, describe_instrument, is_probe
from soilprobe_export.library.library import Library
from soilprobe_export.library.options import one_or_several
from soilprobe_export.library.reading import LibraryInput, as_library
from soilprobe_export.training import export, trained_on
from soilprobe_export.training.calibration_set import CalibrationSet
from soilprobe_export.training.disagreements import Disagreement, find_disagreements
from soilprobe_export.training.intervals import has_known_fields, held_out_half_widths
from soilprobe_export.training.methods import find_method
from soilprobe_export.training.options import Options
from soilprobe_export.training.problem import Candidate, Problem, prepare
from soilprobe_export.training.validation import KNOWN, LIBRARY, LOCAL, MOIST, HeldOut, fit_and_validate

_FILES_LISTED = 20


class TrainedModel(Model):
    """A model, with the evidence that its card is drawn from."""

    def __init__(self, packed: bytes, data: CalibrationSet, held_out: HeldOut) -> None:
        super().__init__(packed)
        self.data = data
        self.held_out = held_out

    def target(self, name: str) -> Target:
        return next(target for target in self.manifest.targets if target.name == name)

    @cached_property
    def half_widths(self) -> Floats:
        """Of the 90 % intervals of the held-out predictions, as [rows, targets]."""
        return held_out_half_widths(self.held_out)

    def held_out_table(self) -> tuple[list[str], list[list[Cell]]]:
        """A header, and a row for each held-out prediction of a real lab value, with its 90 % interval."""
        rows, table = self.held_out, list[list[Cell]]()
        for column, name in enumerate(self.data.targets):
            for row in np.flatnonzero((rows.kinds != MOIST) & ~np.isnan(rows.measured[:, column])):
                lab, value, half = (
                    float(one[row, column]) for one in (rows.measured, rows.predicted, self.half_widths)
                )
                sample, kind = self.data.samples.ids[rows.sources[row]], str(rows.kinds[row])
                table.append([sample, name, kind, lab, value, value - half, value + half])
        return ["id", "target", "held_out_as", "lab", "predicted", "low", "high"], table

    @cached_property
    def disagreements(self) -> list[Disagreement]:
        """Lab values that are far from their held-out predictions, as mistyped ones and swapped bags are."""
        return find_disagreements(self.data, self.held_out)


def train(
    library: LibraryInput,
    targets: str | Sequence[str],
    *,
    quantity: str | None = None,
    method: Any = "auto",
    preprocess: str | None = None,
    components: int | None = None,
    scale: bool = False,
    group: str | None = None,
    instrument: Instrument = "probe",
    interval_nm: float = DEFAULT_INTERVAL_NM,
    units: Mapping[str, str] | None = None,
    composition: Sequence[str] = (),
    soil_state: str | None = None,
    wetting: bool = True,
    moist_pairs: tuple[LibraryInput, LibraryInput] | None = None,
    transfer_pairs: tuple[LibraryInput, LibraryInput] | None = None,
    spike: "LibraryInput | None" = None,
    seed: int = 0,
    jobs: int = -1,
    say: Callable[[str], None] | None = None,
) -> TrainedModel:
    """Fit a model, validate it on rows that it has not seen, and export it.

    Args:
        library: A `Library`, or files or a DataFrame for `read_library`. So are the pairs and the spike.
        targets: The columns of lab values to predict.
        quantity: What the spectra of those files or DataFrames are, such as `reflectance`.
        method: `auto`, `plsr`, `pcr`, `mlr`, `stepwise`, `cubist`, `rf`, `elm`, or a scikit-learn regressor.
        preprocess: A recipe, such as `sg(w=15,p=2,m=1)+snv`. By default, the method's own.
        components, scale: For `plsr` and `pcr`: a fixed number of components, and whether to standardise the bands.
        group: A column whose rows are held out together. By default the field, or else the core, or else the sample.
        instrument: `probe` fits for the probe's range and noise, and `library` keeps the library's own. It may
            also be the path of a probe file, or a `Library` of spectra from the instrument that the model is for.
        interval_nm: The width of the bands that spectra are averaged into.
        units: By target, as `{"clay_pct": "%"}`. Predictions stay within a unit's bounds.
        composition: Targets that add up to a whole, such as sand, silt and clay.
        soil_state: Whether the library was scanned `dry` or `moist`, for the bundle to record.
        wetting: Make a model for the probe serve moist soil too, from wetted copies of the library.
        moist_pairs: The same soils scanned dry and moist, joined by id.
        transfer_pairs: The same soils on the library's instrument and on the probe, joined by id.
        spike: Local spectra with lab values, to add to the library.
        seed: The same seed gives the same model.
        jobs: The number of processor cores to use, or -1 for all.
        say: Is called with each message of progress.

    Returns:
        The model. Its figures are in `manifest.targets[i].validation`, in the lab's units.

    Example:
        model = soilprobe.train(library, ["carbon_pct"], group="core_id", units={"carbon_pct": "%"})
        model.save("farm.soilmodel")
    """
    arguments = dict(locals())
    settings = {field.name: arguments[field.name] for field in fields(Options)}
    for name in ("moist_pairs", "transfer_pairs"):
        settings[name] = settings[name] and tuple(as_library(one, quantity) for one in settings[name])
    settings |= {"units": units or {}, "spike": None if spike is None else as_library(spike, quantity)}
    return _train(as_library(library, quantity), one_or_several(targets), Options(**settings))


def _train(library: Library, names: Sequence[str], options: Options) -> TrainedModel:
    method, (data, problem) = find_method(options.method), prepare(library, names, options)
    options.tell(f"Fitting {method.name} to {len(data)} spectra, and validating it ...")
    threads = data.known.sum() <= method.most_values_on_threads
    fit, best, held_out = fit_and_validate(problem, options.jobs, threads=threads)
    model, scanned_by_probe = fit.models[best], bool(data.from_probe.all())
    targets = [
        _target(data, column, unit, settings, held_out)
        for column, (unit, settings) in enumerate(zip(problem.limits.units, model.settings, strict=True))
    ]
    graph, flags = export.write_graph(problem, fit, best, held_out, targets)
    manifest = Manifest(
        targets=tuple(targets),
        grid=data.grid,
        method=method.name,
        instrument="probe" if scanned_by_probe else describe_instrument(options.instrument),
        is_for_probe=scanned_by_probe or is_probe(options.instrument),
        soil_state=_soil_state(data, problem, options),
        synthetic=library.synthetic,
        flags=flags,
        provenance=_provenance(library, data, problem, best, options),
    )

    def predict(features: Floats) -> Any:
        return problem.limits.apply(fit.predict(features, [best])[0][0])

    records = {TRAINED_ON: trained_on.record(data.absorbance, data.samples.ids, data.values)}
    records |= trained_on.own_scans(data, held_out, problem.limits.low, problem.limits.high)
    return TrainedModel(
        export.pack(graph, problem.spec, manifest, predict, data.absorbance, records), data, held_out
    )


def _soil_state(data: CalibrationSet, problem: Problem, options: Options) -> str:
    if problem.pairs or problem.wet:
        return "dry and moist"
    return options.soil_state or ("as-scanned" if data.from_probe.all() else "dry")


def _target(
    data: CalibrationSet, column: int, unit: str | None, settings: dict[str, Any], held_out: HeldOut
) -> Target:
    name, kind = data.targets[column], held_out.headline_kind(column)
    cases = {kind: held_out.figures(column, kind) for kind in (LIBRARY, KNOWN, LOCAL, MOIST)}
    cases["local, before spiking"] = held_out.figures(column, LOCAL, adapted=False)
    if (held_out.sources < 0).any():
        cases["moist, without the pairs"] = held_out.figures(column, MOIST, adapted=False)
    if (headline := cases.pop(kind)) is None:
        raise InputError(f"{name} does not vary in the library: choose a target that does")
    known = cases[KNOWN] = cases[KNOWN] if has_known_fields(held_out, column) else None
    fields = set(map(field_key, compress(data.samples.fields, data.known[:, column]))) - {""}
    # A model that cannot tell how wet a scan is must be good for all of them.
    moist = headline if held_out.dried else cases[MOIST] or headline
    return Target(
        name,
        unit,
        validation=headline,
        validated_on=kind,
        cases={kind: figures for kind, figures in cases.items() if figures},
        is_weak=min(headline.r2, moist.r2) < WEAK_R2,
        known_fields=tuple(sorted(fields)) if known else (),
        is_weak_in_known_field=min((known or headline).r2, moist.r2 if moist is not headline else 1)
        < WEAK_R2,
        probes=data.probes(column),
        settings=settings,
    )


def _provenance(
    library: Library, data: CalibrationSet, problem: Problem, best: Candidate, options: Options
) -> dict[str, Any]:
    facts = {
        "held_out": data.grouping.unit,
        "library_state": options.soil_state,
        "folds_dealt": problem.folds if problem.folds_needed < problem.folds else None,
        "composition": list(options.composition) or None,
        "moisture": " and then ".join(
            filter(None, ["the wetting model" * bool(problem.wet and best.dries), best.moisture])
        )
        or None,
        "transfer": data.transferred and data.transferred[1].description,
        "spike_weight": best.spike_weight,
    }
    return provenance(library, data, options.seed, facts)


def provenance(
    library: Library, data: CalibrationSet, seed: int, particulars: dict[str, Any]
) -> dict[str, Any]:
    files = list(dict.fromkeys(Path(part.source).name for part in library.parts))
    if len(files) > _FILES_LISTED:
        files[_FILES_LISTED:] = [f"and {len(files) - _FILES_LISTED} more"]
    facts = {
        "trained": datetime.now(UTC).isoformat(timespec="seconds"),
        "files": files,
        "data_sha256": sha256(data.absorbance.tobytes() + data.values.tobytes()),
        **particulars,
        "seed": seed,
        "software": {name: version(name) for name in ("soilprobe", "onnxruntime", "scikit-learn", "numpy")},
    }
    return {name: fact for name, fact in facts.items() if fact is not None}
