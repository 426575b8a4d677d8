"""`predict` and `inspect`, giving DataFrames."""

from pandas import DataFrame

from soilprobe_edge.model.predictor import Model, load
from soilprobe_export.checking.predicting import predict_library, prediction_table
from soilprobe_export.library.options import FilePath
from soilprobe_export.library.reading import LibraryInput, as_library
from soilprobe_export.reports.summary import figures


def predict(model: Model | FilePath, library: LibraryInput, *, quantity: str | None = None) -> DataFrame:
    """Predict from spectra.

    Args:
        model: A model, or the path of its bundle.
        library: A `Library`, or files or a DataFrame for `read_library`.
        quantity: What the spectra of those files or that DataFrame are, such as `reflectance`.

    Returns:
        A row for each spectrum: `id`; for each target T, its value `T` and its 90 % interval from `T_low` to
        `T_high`, in the lab's unit; `flags`, with `;` between them; and whichever of `core`, `field`, `survey`,
        `top_cm`, `bottom_cm`, `longitude`, `latitude`, `x` and `y` are known.

    Example:
        soilprobe.predict("farm.soilmodel", "new.csv", quantity="reflectance")
    """
    opened, spectra = as_model(model), as_library(library, quantity)
    return DataFrame(prediction_table(opened, spectra.samples, predict_library(opened, spectra)))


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
    header, rows = figures(as_model(model).manifest, with_cases=True)
    return DataFrame(rows, columns=[name.lower() for name in header])


def as_model(model: Model | FilePath) -> Model:
    return model if isinstance(model, Model) else load(model)
