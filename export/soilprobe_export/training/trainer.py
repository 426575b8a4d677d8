"""`train`: a library in, a validated model out."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from soilprobe_edge.errors import InputError
from soilprobe_edge.model.bundle import sha256
from soilprobe_edge.model.manifest import Manifest, Target
from soilprobe_edge.model.predictor import Model
from soilprobe_export.library.library import Library
from soilprobe_export.training import export
from soilprobe_export.training.calibration_set import CalibrationSet
from soilprobe_export.training.fitting import Candidate
from soilprobe_export.training.instruments import describe_instrument
from soilprobe_export.training.options import Options
from soilprobe_export.training.preparation import Prepared, prepare
from soilprobe_export.training.validation import LIBRARY, LOCAL, MOIST, HeldOut, fit_and_validate

_FILES_LISTED = 20


class TrainedModel(Model):
    """A model, with the evidence that its card is drawn from."""

    def __init__(self, packed: bytes, data: CalibrationSet, held_out: HeldOut) -> None:
        super().__init__(packed)
        self.data = data
        self.held_out = held_out


def train(library: Library, targets: Sequence[str], **keywords: Any) -> TrainedModel:
    """Fit, validate and export a model of the targets, which are columns of the library.

    The keywords are the fields of `Options`.
    """
    options = Options(**keywords)
    prepared = prepare(library, targets, options)
    method, data, spec, problem = prepared.method, prepared.data, prepared.spec, prepared.problem
    options.say(f"Fitting {method.name} to {len(data.ids)} spectra, and validating it ...")
    threads = data.known.sum() <= method.most_values_on_threads
    fit, best, held_out = fit_and_validate(problem, options.jobs, threads=threads)
    model = fit.models[best]

    manifest = Manifest(
        tuple(
            _target(name, unit, settings, held_out, column)
            for column, (name, unit, settings) in enumerate(
                zip(data.targets, problem.limits.units, model.settings, strict=True)
            )
        ),
        data.grid,
        method.name,
        "probe" if data.from_probe.all() else describe_instrument(options.instrument),
        _soil_state(data, options),
        library.synthetic,
        export.FLAGS,
        _provenance(library, prepared, best, options),
    )
    graph = export.write_graph(spec, problem, model, fit.domain, held_out)
    packed = export.pack(
        graph, spec, manifest, lambda X: problem.limits.apply(model.predict(X)), data.absorbance
    )
    return TrainedModel(packed, data, held_out)


def _soil_state(data: CalibrationSet, options: Options) -> str:
    if options.moist_pairs:
        return "dry and moist"
    return options.soil_state or ("as-scanned" if data.from_probe.all() else "dry")


def _target(name: str, unit: str | None, settings: dict[str, Any], held_out: HeldOut, column: int) -> Target:
    cases = {kind: held_out.figures(column, kind) for kind in (LIBRARY, LOCAL, MOIST)}
    cases["local, before spiking"] = held_out.figures(column, LOCAL, adapted=False)
    cases["moist, uncorrected"] = held_out.figures(column, MOIST, adapted=False)
    headline = cases.pop(held_out.headline_kind(column))
    if headline is None:
        raise InputError(f"{name} does not vary in the library: choose a target that does")
    return Target(
        name, unit, headline, settings, {kind: figures for kind, figures in cases.items() if figures}
    )


def _provenance(library: Library, prepared: Prepared, best: Candidate, options: Options) -> dict[str, Any]:
    data, files = prepared.data, list(dict.fromkeys(Path(part.source).name for part in library.parts))
    if len(files) > _FILES_LISTED:
        files[_FILES_LISTED:] = [f"and {len(files) - _FILES_LISTED} more"]
    problem = prepared.problem
    facts = {
        "trained": datetime.now(UTC).isoformat(timespec="seconds"),
        "files": files,
        "data_sha256": sha256(data.reflectance.tobytes() + data.values.tobytes()),
        "group": options.group,
        "folds_dealt": problem.folds if problem.folds_needed < problem.folds else None,
        "composition": list(options.composition) or None,
        "moisture": best.moisture,
        "transfer": prepared.transfer and prepared.transfer.description,
        "spike_weight": best.spike_weight,
        "seed": options.seed,
        "software": {name: version(name) for name in ("soilprobe", "onnxruntime", "scikit-learn", "numpy")},
    }
    return {name: fact for name, fact in facts.items() if fact is not None}
