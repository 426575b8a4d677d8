"""The one way to get cores: from tables, DataFrames, logs and data folders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from soilprobe_edge.errors import InputError
from soilprobe_edge.log.plans import read_plans
from soilprobe_edge.log.reader import read_log_file, require_log
from soilprobe_edge.results.export import Selection
from soilprobe_export.library.formats import probe_log
from soilprobe_export.library.options import Input, ReadOptions, is_path, one_or_several
from soilprobe_export.library.source import open_source
from soilprobe_export.library.wording import count
from soilprobe_export.surveys.core_tables import read_core_table
from soilprobe_export.surveys.cores import Cores, SurveyedProfile


@dataclass(frozen=True)
class CoreSource:
    """Where the cores are, how to read them, and which are wanted. `read_cores` explains the first four."""

    inputs: "Input | Sequence[Input]"
    options: ReadOptions = field(default_factory=ReadOptions)
    units: Mapping[str, str] = field(default_factory=dict)
    crs: str | None = None
    fields: Sequence[str] = ()
    survey: str | None = None

    def read_all(self, targets: Sequence[str]) -> Cores:
        """Every survey of every field."""
        return read_cores(self.inputs, targets, units=self.units, options=self.options, crs=self.crs)

    def read(self, targets: Sequence[str]) -> Cores:
        """The chosen survey's cores in the chosen fields. Their notes are for the caller to pass on."""
        return self.read_all(targets).in_fields(self.fields).of_survey(self.survey)


def core_source(
    inputs: "Input | Sequence[Input]",
    *,
    fields: str | Sequence[str] = (),
    survey: str | int | None = None,
    units: Mapping[str, str] | None = None,
    crs: str | None = None,
    **reading: Any,
) -> CoreSource:
    """From a front-door function's keywords. `reading` are those of `read_library`, such as `sheet` and `roles`."""
    named = None if survey is None else str(survey)
    return CoreSource(
        inputs, ReadOptions(**reading), units or {}, crs, [*map(str, one_or_several(fields))], named
    )


def read_cores(
    inputs: "Input | Sequence[Input]",
    targets: Sequence[str] = (),
    *,
    units: Mapping[str, str] | None = None,
    options: ReadOptions | None = None,
    crs: str | None = None,
) -> Cores:
    """Every core of every survey. `Cores.of_survey` and `Cores.in_fields` choose among them.

    Args:
        inputs: Tables with a row a layer, as files or DataFrames; logs; or data folders.
        targets: The columns of values to read from tables. A log gives all that it has.
        units: By column, for tables that do not state their own.
        options: How the tables are written, and which columns have which roles.
        crs: The coordinate system of the tables' columns x and y, such as `EPSG:32722`.
    """
    options, units = options or ReadOptions(), units or {}
    if options.lab:
        raise InputError(
            "`lab` joins a sheet to spectra: keep its values with `lab add`, or in columns T_lab"
        )
    parts = []
    for given in _distinct(one_or_several(inputs)):
        is_folder = is_path(given) and Path(given).is_dir()
        source = open_source(require_log(Path(given)) if is_folder else given, options)
        is_log = is_folder or probe_log.recognises(source)
        parts.append(_read_log(source.path) if is_log else read_core_table(source, targets, units, crs))
    profiles = [profile for part in parts for profile in part.profiles]
    notes = [note for part in parts for note in part.notes]
    if not profiles:
        raise InputError("there are no cores: give a table of them, or a data folder with scans")
    real = [profile for profile in profiles if not profile.core.emulated]
    if real and len(real) < len(profiles):
        notes.append(f"{count(len(profiles) - len(real), 'emulated core')} left out, beside real ones")
    plans = [plan for part in parts for plan in part.plans]
    return Cores(real or profiles, notes, plans, [name for part in parts for name in part.columns])


def _distinct(inputs: Sequence[Input]) -> list[Input]:
    """A file that is named twice must not count twice."""
    return list({Path(one).resolve() if is_path(one) else id(one): one for one in inputs}.values())


def _read_log(path: Path) -> Cores:
    with read_log_file(path) as log:
        profiles = [
            SurveyedProfile(replace(one.core, position=one.position), one.layers, lab=one.lab)
            for one in Selection().profiles(log)
        ]
        return Cores(profiles, plans=read_plans(log))
