"""A model described in words and tables."""

from soilprobe_edge.model.manifest import WEAK_R2, Manifest
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.tables import Cell, format_table


def figures(manifest: Manifest, *, with_cases: bool = False) -> tuple[list[str], list[list[Cell]]]:
    """A row for each target, and one for each other case that it was validated on."""
    with_cases = with_cases or any(target.cases for target in manifest.targets)
    rows: list[list[Cell]] = []
    for target in manifest.targets:
        for case, one in {target.validated_on: target.validation, **target.cases}.items():
            numbers: list[Cell] = [one.rows, one.sd, one.rmse, one.r2, one.rpiq, one.bias]
            rows.append([target.name, target.unit, *[case] * with_cases, *numbers])
    return ["target", "unit", *["on"] * with_cases, "rows", "SD", "RMSE", "R2", "RPIQ", "bias"], rows


def method_note(manifest: Manifest) -> str:
    scores = max((target.validation for target in manifest.targets), key=lambda scores: scores.rows)
    note = f"From {scores.folds}-fold cross-validation over {scores.groups} groups"
    if dealt := manifest.provenance.get("folds_dealt"):
        note = f"From {scores.folds} of {dealt} folds, holding out {scores.groups} groups"
    note += ", tuned inside each fold" + (", with the probe's noise." if manifest.is_for_probe else ".")
    if moisture := manifest.provenance.get("moisture"):
        note += (
            f" Moisture is met by {moisture}; the moist figures are estimates, from how far held-out moist scans"
            " stray from their dry twins."
        )
    if weight := manifest.provenance.get("spike_weight"):
        note += f" A local row counts for {weight} of the library's rows."
    if transfer := manifest.provenance.get("transfer"):
        note += f" The library was moved to the probe by {transfer}: give this model the probe's spectra."
    return note


def warnings(manifest: Manifest) -> list[str]:
    weak = ", ".join(target.name for target in manifest.targets if target.is_weak)
    return [f"Weak (R2 under {WEAK_R2}), and flagged so in every prediction: {weak}."] * bool(weak) + [
        "Trained on SYNTHETIC soil: these figures say nothing about real soil."
    ] * manifest.synthetic


def validation_table(manifest: Manifest) -> str:
    return "\n".join([format_table(*figures(manifest)), method_note(manifest), *warnings(manifest)])


def facts(model: Model) -> list[list[str]]:
    manifest, grid = model.manifest, model.manifest.grid
    named = {
        "sha256": model.sha256,
        "method": manifest.method,
        "grid": f"{grid}, {grid.bands} bands of {grid.interval_nm:g} nm",
        "instrument": manifest.instrument,
        "soil state": manifest.soil_state,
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
