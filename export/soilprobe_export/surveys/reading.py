"""The one way to get cores: from tables, DataFrames, logs and data folders."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from soilprobe_edge.errors import InputError
from soilprobe_edge.log.reader import read_log_file, require_log
from soilprobe_export.library.formats import probe_log
from soilprobe_export.library.options import Input, ReadOptions, is_path, one_or_several
from soilprobe_export.library.source import open_source
from soilprobe_export.library.wording import count
from soilprobe_export.surveys.core_tables import read_core_table
from soilprobe_export.surveys.cores import Cores, SurveyedProfile


def read_cores(
    inputs: "Input | Sequence[Input]",
    targets: Sequence[str] = (),
    *,
    units: Mapping[str, str] | None = None,
    options: ReadOptions | None = None,
) -> Cores:
    """Every core of every survey. `Cores.of_survey` and `Cores.in_fields` choose among them.

    Args:
        inputs: Tables with a row a layer, as files or DataFrames; logs; or data folders.
        targets: The columns of values to read from tables. A log gives all that it has.
        units: By column, for tables that do not state their own.
        options: How the tables are written, and which columns have which roles.
    """
    options, units = options or ReadOptions(), units or {}
    parts = []
    for given in _distinct(one_or_several(inputs)):
        is_folder = is_path(given) and Path(given).is_dir()
        source = open_source(require_log(Path(given)) if is_folder else given, options)
        is_log = is_folder or probe_log.recognises(source)
        parts.append(_read_log(source.path) if is_log else read_core_table(source, targets, units))
    profiles = [profile for part in parts for profile in part.profiles]
    notes = [note for part in parts for note in part.notes]
    if not profiles:
        raise InputError("there are no cores: give a table of them, or a data folder with scans")
    real = [profile for profile in profiles if not profile.core.emulated]
    if real and len(real) < len(profiles):
        notes.append(f"{count(len(profiles) - len(real), 'emulated core')} left out, beside real ones")
    return Cores(real or profiles, notes)


def _distinct(inputs: Sequence[Input]) -> list[Input]:
    """A file that is named twice must not count twice."""
    return list({Path(one).resolve() if is_path(one) else id(one): one for one in inputs}.values())


def _read_log(path: Path) -> Cores:
    with read_log_file(path) as log:
        logged = [log.profile(core) for core in log.cores()]
    return Cores([SurveyedProfile(replace(one.core, position=one.position), one.layers) for one in logged])
