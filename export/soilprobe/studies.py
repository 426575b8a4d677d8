"""`compare` and `sweep`, giving DataFrames."""

from collections.abc import Sequence

from pandas import DataFrame

from soilprobe_edge.spectra.grid import DEFAULT_INTERVAL_NM
from soilprobe_export.adaptation.instruments import Instrument
from soilprobe_export.library.options import one_or_several
from soilprobe_export.library.reading import LibraryInput, as_library
from soilprobe_export.preprocessing.recipes import PAPER_RECIPES
from soilprobe_export.reports import compare as comparison_report
from soilprobe_export.reports import sweep as sweep_report
from soilprobe_export.studies import compare as ontario
from soilprobe_export.studies import sweep as lucas
from soilprobe_export.studies.jobs import Runner
from soilprobe_export.training.calibration_set import CalibrationSet
from soilprobe_export.training.methods import LUCAS_METHODS, ONTARIO_METHODS


def compare(
    library: LibraryInput,
    targets: str | Sequence[str],
    *,
    quantity: str | None = None,
    recipes: str | Sequence[str] = PAPER_RECIPES,
    methods: str | Sequence[str] = ONTARIO_METHODS,
    split: str = "cv",
    screen: str | None = None,
    quick: bool = False,
    group: str | None = None,
    instrument: Instrument = "probe",
    interval_nm: float = DEFAULT_INTERVAL_NM,
    seed: int = 0,
    jobs: int = -1,
    scheduler: str | None = None,
) -> DataFrame:
    """Compare every preprocessing recipe with every method, as the Ontario study did.

    Args:
        library, targets, quantity, group, instrument, interval_nm, seed, jobs: As for `train`.
        recipes, methods: By default the study's thirteen recipes and four methods.
        split: `cv` for 5-fold cross-validation, or `kennard-stone` for the study's split, which flatters.
        screen: A target on which every recipe is tried. The others get only its best three.
        quick: Tune nothing but the number of components.
        scheduler: The address of a Dask cluster to run the jobs on.

    Returns:
        A row for each target and pipeline, the best first: `target`, `preprocess`, `method`, `rank`, indicators
        such as `r2` and `rmse` (in the lab's unit), and a `note`.

    Example:
        soilprobe.compare(library, "carbon_pct", recipes=["d1", "snv"], methods=["plsr"])
    """
    data = CalibrationSet.of(
        as_library(library, quantity), targets, group=group, instrument=instrument, interval_nm=interval_nm
    )
    comparison = ontario.compare(
        data,
        recipes=one_or_several(recipes),
        methods=one_or_several(methods),
        split=split,
        screen=screen,
        quick=quick,
        seed=seed,
        runner=Runner(jobs, scheduler),
    )
    header, rows = comparison_report.results_table(comparison)
    return DataFrame(rows, columns=header)


def sweep(
    library: LibraryInput,
    target: str,
    *,
    quantity: str | None = None,
    methods: str | Sequence[str] = LUCAS_METHODS,
    intervals_nm: int | Sequence[int] = lucas.INTERVALS_NM,
    sizes: int | Sequence[int] = (),
    inputs: str | Sequence[str] = tuple(lucas.INPUTS),
    repeats: int = lucas.REPEATS,
    components: int = lucas.COMPONENTS,
    group: str | None = None,
    instrument: Instrument = "probe",
    seed: int = 0,
    jobs: int = -1,
    scheduler: str | None = None,
) -> DataFrame:
    """Sweep linear models over wavelength interval, sample size and input, as the LUCAS study did.

    Args:
        library, target, quantity, group, instrument, seed, jobs: As for `train`.
        methods: Any of `mlr`, `pcr`, `plsr` and `stepwise`.
        intervals_nm: The spacings that the spectra are thinned to.
        sizes: Numbers of rows. By default 1,000, 4,000 and all; or a quarter, half and all of a smaller library.
        inputs: Any of `raw`, `d1` and `d2`.
        repeats: Of 5-fold cross-validation.
        components: For PCR and PLSR.
        scheduler: The address of a Dask cluster to run the jobs on.

    Returns:
        A row for each combination, with the mean and SD of `rmsecv` (in the lab's unit) and `r2`, and its `grade`.

    Example:
        soilprobe.sweep(library, "carbon_pct", intervals_nm=[20, 30], repeats=2)
    """
    intervals = one_or_several(intervals_nm)
    data = CalibrationSet.of(
        as_library(library, quantity),
        target,
        group=group,
        instrument=instrument,
        interval_nm=lucas.base_interval(intervals),
    )
    result = lucas.sweep(
        data,
        methods=one_or_several(methods),
        intervals_nm=intervals,
        sizes=one_or_several(sizes),
        inputs=one_or_several(inputs),
        repeats=repeats,
        components=components,
        seed=seed,
        runner=Runner(jobs, scheduler),
    )
    header, rows = sweep_report.results_table(result)
    return DataFrame(rows, columns=header)
