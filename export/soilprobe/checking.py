"""`evaluate` and `calibrate`."""

from collections.abc import Callable, Mapping
from pathlib import Path

from pandas import DataFrame

from soilprobe.predicting import as_model
from soilprobe_edge.files import text_output
from soilprobe_edge.model.predictor import Model
from soilprobe_export.checking import calibration
from soilprobe_export.checking.evaluation import HEADER, Evaluation, named_models
from soilprobe_export.library.options import FilePath, is_path, one_or_several
from soilprobe_export.library.reading import LibraryInput, as_library


def evaluate(
    model: Model | FilePath,
    library: LibraryInput,
    *,
    quantity: str | None = None,
    against: Model | FilePath | None = None,
    by: str | None = None,
    units: Mapping[str, str] | None = None,
    report: FilePath | None = None,
    save: FilePath | None = None,
) -> DataFrame:
    """Score a model on lab values. Samples that it was trained on are left out.

    Args:
        model: A model, or the path of its bundle.
        library: Spectra with lab values under the targets' names: a `Library`, files, a data folder or a DataFrame.
        quantity: What the spectra of those files or that DataFrame are, such as `reflectance`.
        against: Another model, to compare on the same rows.
        by: `depth`, `field` or a column, each of whose levels is scored too.
        units: Of the lab's values, by target, where their source does not say.
        report: Where to write a page of HTML with plots.
        save: Where to write the model again, marked weak or checked as these samples show.

    Returns:
        A row for each model, target and subset: `model`, `target`, `subset`, `n`, `rmse` and `bias` in the lab's unit,
        `r2`, `rpiq`, and `coverage` from 0 to 1. `attrs["notes"]` has what was left out, and the verdicts.

    Example:
        soilprobe.evaluate("farm.soilmodel", "season", by="depth")
    """
    notes: list[str] = []
    models = named_models([model] if against is None else [model, against])
    evaluation = Evaluation.of(models, as_library(library, quantity), units or {}, notes.append)
    table = DataFrame(evaluation.table(by), columns=HEADER)
    if save:
        evaluation.audited(notes.append).save(save)
    if report:
        from soilprobe_export.reports.evaluation import evaluation_report

        with text_output(Path(report)) as stream:
            stream.write(evaluation_report(evaluation, by))
    table.attrs["notes"] = [*notes, *evaluation.verdicts()]
    return table


def calibrate(
    model: Model | FilePath,
    library: LibraryInput,
    *,
    quantity: str | None = None,
    units: Mapping[str, str] | None = None,
    wetting: bool = True,
    keep_values: bool = False,
    seed: int = 0,
    say: Callable[[str], None] | None = None,
) -> calibration.CalibratedModel:
    """Fit a model to a farm, from all its scans and as few as five lab values. The model's library is not needed.

    Args:
        model: The base, or the path of its bundle.
        library: The farm's scans, some with lab values under the targets' names, as for `evaluate`.
        quantity, units: As for `evaluate`.
        wetting: Serve soil that is wetter than the farm's scans too.
        keep_values: Make the model's `values()` the newest predictions in each data folder that `library` names.
        seed: The same seed gives the same model.
        say: Is called with each remark.

    Returns:
        The local model. `inspect` gives its errors before and after, and its `values()` has a row for each scan.

    Example:
        local = soilprobe.calibrate("world.soilmodel", "season")
        local.save("farm.soilmodel")
        soilprobe.survey(local.values(), means="0-30", targets="carbon_pct")
    """
    scans, tell = as_library(library, quantity), say or (lambda remark: None)
    local = calibration.calibrate(
        as_model(model), scans, units=units or {}, wetting=wetting, seed=seed, say=tell
    )
    if keep_values:
        sources = [Path(one) for one in one_or_several(library) if is_path(one)]
        local.farm.keep(local, local.farm.predict(local).predictions, sources)
    return local
