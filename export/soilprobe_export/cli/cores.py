"""The arguments by which `survey`, `map` and `plan` take their cores."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, cast

import click
from click.core import ParameterSource

from soilprobe_edge.cli.options import data_option, fields_option
from soilprobe_export.cli import options
from soilprobe_export.cli.reading import Reader, with_reader

_FOR_TABLES = {
    "sheet",
    "encoding",
    "decimal",
    "roles",
    "missing",
    "below_limit",
    "above_limit",
    "not_detected",
}

crs_option = click.option("--crs", metavar="CRS", help="Of a table's columns x and y, such as EPSG:32722.")


def with_table_reader(command: Callable[..., None]) -> Callable[..., None]:
    """As `with_reader`, but the options that concern only spectra are left out of the help."""
    own = list(getattr(command, "__click_params__", ()))
    run = with_reader(command)
    for option in vars(run)["__click_params__"]:
        if option not in own and option.name not in _FOR_TABLES:
            option.hidden = True
    return run


def with_cores(command: Callable[..., None]) -> Callable[..., None]:
    """Adds FILE..., --data, --field, --survey and the options for tables, and hands over a `CoreSource` as `source`."""

    @click.argument("files", nargs=-1, type=options.FILE, metavar="[FILE...]")
    @data_option
    @fields_option
    @click.option("--survey", metavar="NAME", help="The survey.  [default: each field's latest]")
    @options.units
    @crs_option
    @with_table_reader
    @wraps(command)
    def run(
        files: tuple[Path, ...],
        data: Path,
        fields: tuple[str, ...],
        survey: str | None,
        units: dict[str, str],
        crs: str | None,
        reader: Reader,
        **others: Any,
    ) -> None:
        from soilprobe_export.surveys.reading import CoreSource

        named = click.get_current_context().get_parameter_source("data") is ParameterSource.COMMANDLINE
        inputs = [*files, data] if named or not files else list(files)
        command(source=CoreSource(inputs, reader.options, units, crs, fields, survey), **others)

    return cast(Callable[..., None], run)
