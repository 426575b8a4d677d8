"""`survey`, giving a DataFrame."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pandas import DataFrame

from soilprobe_edge.results.stocks import stock_options
from soilprobe_export.library.options import FilePath, Input, one_or_several
from soilprobe_export.surveys.reading import core_source
from soilprobe_export.surveys.survey import HEADER, run_survey


def survey(
    cores: "Input | Sequence[Input]",
    *,
    means: str | None = None,
    targets: str | Sequence[str] = (),
    stocks: str | None = None,
    carbon: str | None = None,
    carbon_factor: float | None = None,
    bulk_density: float | str | Path | None = None,
    stones: float | str | Path | None = None,
    esm: str | None = None,
    reference: str | None = None,
    reference_mass: float | None = None,
    baseline: "int | Input | Sequence[Input] | None" = None,
    plan: "Input | None" = None,
    boundary: FilePath | None = None,
    strata: FilePath | None = None,
    fields: str | Sequence[str] = (),
    survey: str | int | None = None,
    units: Mapping[str, str] | None = None,
    report: FilePath | None = None,
    title: str | None = None,
    client: str | None = None,
    author: str | None = None,
    appendix: bool = False,
    crs: str | None = None,
    roles: Mapping[str, str | None] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    missing: str | Sequence[str] = (),
    below_limit: str | None = None,
    above_limit: str | None = None,
    not_detected: str | None = None,
) -> DataFrame:
    """Give each field's means or carbon stocks with their 90 % intervals, and their change since a baseline.

    Args:
        cores: Tables with a row a layer, as files or DataFrames; or a data folder.
        means, targets: Intervals in cm, such as `0-30,30-60` or `standard`, and what to average over them.
        stocks, carbon: Intervals in cm for carbon stocks in t/ha, and the target that is carbon or organic matter.
        carbon_factor: The share of that target that is carbon. By its name, 1 for carbon and 0.58 for organic matter.
        bulk_density, stones: In g/cm³ of fine earth, and in % by volume. Each is a number, a column or a CSV file.
            By default they are the lab's, or the columns `bulk_density_g_cm3` and `stones_vol_pct`.
        esm: `spline` puts equivalent mass on mineral soil, by Hyman's spline. `layers` adds up fine earth.
        reference, reference_mass: The core, or the t/ha of soil, that sets that mass. By default it is the
            baseline's mean, or less if some core does not hold that much.
        baseline: The name of an earlier survey among the cores, or its own tables or data folder.
        plan: The plan that was followed, as `plan` wrote it. By default, the log's.
        boundary, strata: The fields' outlines, and polygons or a raster of classes within them.
        fields, survey: Only these fields' cores, of this survey. By default, each field's latest.
        units: By column, for tables that do not state their own.
        report: Where to write the client's report, as one HTML file.
        title, client, author, appendix: Its title, whom it is for and from, and whether it lists every core.
        crs: The coordinate system of a table's x and y, such as `EPSG:32722`.
        roles, sheet, encoding, decimal, missing, below_limit, above_limit, not_detected: As for `read_library`.

    Returns:
        A row for each field, interval and quantity: `field`, `quantity`, `top_cm`, `bottom_cm`, `cores`,
        `lab_cores`, `mean`, `se`, `low`, `high`, `basis` and the command's further columns. Its `attrs["notes"]`
        has what the command says, such as which cores were left out.

    Example:
        soilprobe.survey("cores.csv", stocks="0-30", carbon="oc_pct", baseline="2021.csv")
    """
    written = {"roles": roles, "sheet": sheet, "encoding": encoding, "decimal": decimal, "missing": missing}
    limits = {"below_limit": below_limit, "above_limit": above_limit, "not_detected": not_detected}
    result = run_survey(
        core_source(cores, fields=fields, survey=survey, units=units, crs=crs, **written, **limits),
        means=means,
        targets=one_or_several(targets),
        stocks=stock_options(
            stocks,
            carbon,
            bulk_density,
            stones,
            reference,
            reference_mass,
            carbon_factor,
            esm,
            usual_esm="spline",
        ),
        baseline=str(baseline) if isinstance(baseline, int) else baseline,
        plan=plan,
        boundary=boundary,
        strata=strata,
    )
    if report:
        from soilprobe_export.reports.client import Heading, write_report

        write_report(result, Path(report), Heading(title, client, author), appendix=appendix)
    table = DataFrame(result.rows(), columns=HEADER)
    table.attrs["notes"] = list(result.notes)
    return table
