"""`predict`, `inspect` and `select`, giving DataFrames."""

from pandas import DataFrame

from soilprobe_edge.model.predictor import Model, load
from soilprobe_export.adaptation import selection
from soilprobe_export.adaptation.instruments import Instrument
from soilprobe_export.library.options import FilePath
from soilprobe_export.library.reading import LibraryInput, as_library
from soilprobe_export.reports.summary import figures
from soilprobe_export.reports.tables import prediction_table, selection_table


def predict(model: Model | FilePath, library: LibraryInput, *, quantity: str | None = None) -> DataFrame:
    """Predict from spectra.

    Args:
        model: A model, or the path of its bundle.
        library: A `Library`, or files or a DataFrame for `read_library`.
        quantity: What the spectra of those files or that DataFrame are, such as `reflectance`.

    Returns:
        A row for each spectrum: `id`; for each target T, its value `T` and its 90 % interval from `T_low` to
        `T_high`, in the lab's unit; and `flags`, with `;` between them.

    Example:
        soilprobe.predict("farm.soilmodel", "new.csv", quantity="reflectance")
    """
    header, rows = prediction_table(_as_model(model), as_library(library, quantity))
    return DataFrame(rows, columns=header)


def inspect(model: Model | FilePath) -> DataFrame:
    """Give a model's figures on held-out rows. The rest of what it holds is in `load(path).manifest`.

    Args:
        model: A model, or the path of its bundle.

    Returns:
        A row for each target and each kind of rows that it was validated on: `target`, `unit`, `on`, `rows`,
        and `sd`, `rmse`, `r2`, `rpiq` and `bias`. The SD, the RMSE and the bias are in the lab's unit.

    Example:
        soilprobe.inspect("farm.soilmodel").set_index("target").rmse
    """
    header, rows = figures(_as_model(model).manifest, with_cases=True)
    return DataFrame(rows, columns=[name.lower() for name in header])


def select(
    library: LibraryInput,
    count: int,
    *,
    quantity: str | None = None,
    group: str | None = None,
    method: str = "variance",
    instrument: Instrument = "probe",
) -> DataFrame:
    """Choose the samples to send to the lab.

    Args:
        library: A `Library`, or files or a DataFrame for `read_library`. It needs no lab values.
        count: How many samples, or how many groups.
        quantity: What the spectra of those files or that DataFrame are, such as `reflectance`.
        group: A column whose rows are chosen together, such as a core.
        method: `variance` takes what would teach a model most; `kennard-stone` spreads over the extremes.
        instrument: As for `train`.

    Returns:
        A row for each sample, the most useful first: `id`, and the group's column if there is one.

    Example:
        soilprobe.select(library, 20).to_csv("for_the_lab.csv", index=False)
    """
    spectra = as_library(library, quantity)
    chosen = selection.select(spectra, count, group=group, method=method, instrument=instrument)
    header, rows = selection_table(spectra, chosen, group)
    return DataFrame(rows, columns=header)


def _as_model(model: Model | FilePath) -> Model:
    return model if isinstance(model, Model) else load(model)
