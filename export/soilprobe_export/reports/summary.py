"""A model described in words and tables."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

from soilprobe_edge.domain.flags import WEAK_MODEL
from soilprobe_edge.model.manifest import WEAK_R2, Manifest
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.tables import Cell, format_cell, format_table
from soilprobe_export.library.wording import some

if TYPE_CHECKING:
    from soilprobe_export.training.disagreements import Disagreement


_UNITS = ("field", "core", "sample", "group")


def figures(manifest: Manifest, *, with_cases: bool = False) -> tuple[list[str], list[list[Cell]]]:
    """A row for each target, and one for each other case that it was validated on."""
    with_cases = with_cases or any(target.cases for target in manifest.targets)
    rows: list[list[Cell]] = []
    for target in manifest.targets:
        for kind, one in {target.validated_on: target.validation, **target.cases}.items():
            case = describe_kind(kind, manifest)
            numbers: list[Cell] = [one.rows, one.sd, one.rmse, one.r2, one.rpiq, one.bias]
            rows.append([target.name, target.unit, *[case] * with_cases, *numbers])
    return ["target", "unit", *["on"] * with_cases, "rows", "SD", "RMSE", "R2", "RPIQ", "bias"], rows


def describe_kind(kind: str, manifest: Manifest) -> str:
    return "new field" if kind == "library" and manifest.provenance.get("held_out") == "field" else kind


def method_note(manifest: Manifest) -> str:
    if base := manifest.provenance.get("base"):
        kept = [target.name for target in manifest.targets if "weight of the base" not in target.settings]
        return (
            f"The model {base[:12]}, calibrated. Each {manifest.provenance['held_out']} was held out in turn. "
            "Any moist figures are estimates, from wetted copies of the scans."
            + f" As the base has them: {', '.join(kept)}."
            * bool(kept)
        )
    scores = max((target.validation for target in manifest.targets), key=lambda scores: scores.rows)
    unit = manifest.provenance.get("held_out", "group")
    groups = f"{scores.groups} {unit}s" if unit in _UNITS else f"{scores.groups} groups of {unit}"
    note = f"From {scores.folds}-fold cross-validation over {groups}"
    if dealt := manifest.provenance.get("folds_dealt"):
        note = f"From {scores.folds} of {dealt} folds, holding out {groups}"
    note += ", tuned inside each fold" + (", with the probe's noise." if manifest.is_for_probe else ".")
    if moisture := manifest.provenance.get("moisture"):
        note += (
            f" Moisture is met by {moisture}; the moist figures are estimates, from how far held-out moist scans,"
            " real or simulated, stray from their dry twins."
        )
    if weight := manifest.provenance.get("spike_weight"):
        note += f" A local row counts for {weight} of the library's rows."
    if transfer := manifest.provenance.get("transfer"):
        note += f" The library was moved to the probe by {transfer}: give this model the probe's spectra."
    return note


def warnings(manifest: Manifest) -> list[str]:
    weak: dict[str, list[str]] = defaultdict(list)
    for target in manifest.targets:
        if target.is_weak:
            only_when_new = target.known_fields and not target.is_weak_in_known_field
            weak["in a new field" if only_when_new else "in every prediction"].append(target.name)
        elif WEAK_MODEL + target.name in manifest.flags:
            weak["on wet soil"].append(target.name)
    lines = [
        f"Weak (R2 under {WEAK_R2}), and flagged so {when}: {', '.join(names)}."
        for when, names in weak.items()
    ]
    return (
        lines + ["Trained on SYNTHETIC soil: these figures say nothing about real soil."] * manifest.synthetic
    )


def disagreements_note(found: Sequence["Disagreement"]) -> str:
    lines = [
        "These lab values are far from their held-out predictions. Look for a typing slip or swapped bags:"
    ]
    for target, rows in groupby(found, attrgetter("target")):
        named = [f"{one.id} (lab {one.lab:g}, predicted {format_cell(one.predicted)})" for one in rows]
        lines.append(f"  {target}: {some(map(format_cell, named))}")
    return "\n".join(lines)


def validation_table(manifest: Manifest) -> str:
    return "\n".join([format_table(*figures(manifest)), method_note(manifest), *warnings(manifest)])


def facts(model: Model) -> list[list[str]]:
    manifest, grid = model.manifest, model.manifest.grid
    probes = list(dict.fromkeys(probe for target in manifest.targets for probe in target.probes))
    named = {
        "sha256": model.sha256,
        "method": manifest.method,
        "grid": f"{grid}, {grid.bands} bands of {grid.interval_nm:g} nm",
        "instrument": manifest.instrument,
        "soil state": manifest.soil_state,
        **({"checked on": probes} if probes else {}),
        **manifest.provenance,
    }
    settings = [(target.name, target.settings) for target in manifest.targets]
    return [[name, _in_words(fact)] for name, fact in [*named.items(), *settings]]


def describe(model: Model) -> str:
    first, *rest = facts(model)
    return f"{format_table(first, rest)}\n\n{validation_table(model.manifest)}"


def _in_words(fact: object) -> str:
    if isinstance(fact, dict):
        return ", ".join(f"{name} {_in_words(value)}" for name, value in fact.items())
    if isinstance(fact, list):
        return ", ".join(map(_in_words, fact))
    return f"{fact:.4g}" if isinstance(fact, float) else str(fact)
