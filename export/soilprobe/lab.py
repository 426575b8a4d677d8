"""`select`, `lab add` and `lab list`, giving DataFrames."""

from pandas import DataFrame

from soilprobe_export.adaptation import selection
from soilprobe_export.adaptation.instruments import Instrument
from soilprobe_export.library.reading import LibraryInput, as_library
from soilprobe_export.reports.tables import selection_table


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
