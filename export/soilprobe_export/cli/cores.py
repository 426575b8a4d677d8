"""The arguments by which `survey` and `map` take their cores."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from soilprobe_edge.cli.options import data_option
from soilprobe_export.cli import options
from soilprobe_export.cli.reading import Reader, with_reader
from soilprobe_export.library.options import ReadOptions

if TYPE_CHECKING:
    from soilprobe_export.surveys.cores import Cores


@dataclass(frozen=True)
class CoreSource:
    inputs: Sequence[Path]
    """The files, and the data folder if it was named or there are none."""
    options: ReadOptions
    units: Mapping[str, str]
    fields: Sequence[str]
    survey: str | None

    def read(self, targets: Sequence[str]) -> "Cores":
        """The chosen survey's cores in the chosen fields. Their notes are for the command to say."""
        from soilprobe_export.surveys.reading import read_cores

        cores = read_cores(self.inputs, targets, units=self.units, options=self.options)
        return cores.in_fields(self.fields).of_survey(self.survey)


def with_cores(command: Callable[..., None]) -> Callable[..., None]:
    """Adds FILE..., --data, --field, --survey, --unit and the reading options, and hands them over as `source`."""

    @click.argument("files", nargs=-1, type=options.FILE, metavar="[FILE...]")
    @data_option
    @click.option("--field", "fields", multiple=True, metavar="NAME", help="Only this field. Repeats.")
    @click.option("--survey", metavar="NAME", help="The survey.  [default: each field's latest]")
    @options.units
    @with_reader
    @wraps(command)
    def run(
        files: tuple[Path, ...],
        data: Path,
        fields: tuple[str, ...],
        survey: str | None,
        units: dict[str, str],
        reader: Reader,
        **others: Any,
    ) -> None:
        named = click.get_current_context().get_parameter_source("data") is ParameterSource.COMMANDLINE
        inputs = [*files, data] if named or not files else files
        command(source=CoreSource(inputs, reader.options, units, fields, survey), **others)

    return run
