"""The commands on a probe and on its data folder, as functions."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from datetime import date
from pathlib import Path

from pandas import DataFrame

from soilprobe_edge.doctor import connect, examine
from soilprobe_edge.domain.survey import Survey
from soilprobe_edge.errors import InputError
from soilprobe_edge.log import recovery
from soilprobe_edge.log.reader import require_log
from soilprobe_edge.results.export import Selection, open_export
from soilprobe_edge.results.stocks import stock_options
from soilprobe_edge.results.surveys import SURVEY_HEADER, name_survey, survey_rows, withdraw_survey
from soilprobe_edge.scanning import rescoring
from soilprobe_edge.store.models import Install, ModelStore
from soilprobe_export.library.options import FilePath, as_day, names_in
from soilprobe_export.remote import pulling, pushing
from soilprobe_export.remote.ssh import Remote


def results(
    data: FilePath,
    *,
    cores: str | Sequence[str] = (),
    fields: str | Sequence[str] = (),
    surveys: str | Sequence[str] = (),
    since: date | str | None = None,
    until: date | str | None = None,
    means: str | None = None,
    stocks: str | None = None,
    carbon: str | None = None,
    bulk_density: float | str | Path | None = None,
    stones: float | str | Path | None = None,
    reference: str | None = None,
    reference_mass: float | None = None,
    carbon_factor: float | None = None,
    esm: str | None = None,
) -> DataFrame:
    """Give the logged predictions, their means over intervals of depth, or carbon stocks.

    Args:
        data: A data folder.
        cores, fields, surveys: Only the cores with these names, or from these fields or surveys.
        since, until: Only the cores begun from or up to this day, such as `2026-05-31`.
        means: Intervals in cm, such as `0-30,30-60`, or `standard`.
        stocks: Intervals in cm for carbon stocks, in t/ha. They need `carbon`.
        carbon: The target that is carbon or organic matter.
        carbon_factor: The share of it that is carbon. By its name, 1 for carbon and 0.58 for organic matter.
        bulk_density, stones: In g/cm³ of fine earth, and in % by volume. Each is a number, a target or a CSV file.
            By default they are the lab's.
        esm: How the equivalent mass is found: by `layers` of fine earth, or by a `spline` on mineral soil.
        reference, reference_mass: The core, or the t/ha of fine earth, that sets the equivalent mass.

    Returns:
        A row for each depth, or with `means` or `stocks` for each core and interval.

    Example:
        soilprobe.results("season", fields="north", means="0-30")
    """
    selection = Selection(
        names_in(cores), names_in(fields), as_day(since), as_day(until), surveys=names_in(surveys)
    )
    wanted = stock_options(
        stocks, carbon, bulk_density, stones, reference, reference_mass, carbon_factor, esm
    )
    if means and wanted:
        raise InputError("`means` and `stocks` are two tables: ask for one at a time")
    with open_export(Path(data), selection, means=means, stocks=wanted) as export:
        table = export.only_table
        frame = DataFrame([row.cells for row in export.rows(table)], columns=table.header)
    if export.practice_left_out:
        warnings.warn(
            f"Emulated cores left out: {export.practice_left_out:,}. `cores` shows one.", stacklevel=2
        )
    return frame.astype({column.name: float for column in table.columns if column.numeric})


def rescore(
    data: FilePath,
    model: FilePath | None = None,
    *,
    core: str | Sequence[str] | None = None,
    field: str | Sequence[str] | None = None,
    survey: str | Sequence[str] | None = None,
) -> DataFrame:
    """Run logged scans through a model. `results` then gives the new values, and the old ones stay in the log.

    Args:
        data: A data folder.
        model: The path of a bundle. By default, the folder's active model.
        core, field, survey: Only the cores of these names, fields or surveys.

    Returns:
        A row for each depth and target that was rescored, with its new `value`, `low` and `high` and the value
        `before`, in the lab's unit.

    Example:
        soilprobe.rescore("season", "farm.soilmodel")
    """
    opened = rescoring.model_to_rescore_with(Path(data), _path(model))
    selection = Selection(names_in(core), names_in(field), surveys=names_in(survey))
    rows = rescoring.table_rows(rescoring.rescore(Path(data), opened, selection))
    return DataFrame(list(rows), columns=rescoring.RESCORE_HEADER)


def surveys_list(data: FilePath) -> DataFrame:
    """List a data folder's surveys. Until it is named, a survey is called by its year.

    Returns:
        A row for each field of each survey: `survey`, `field`, `first_day`, `last_day`, `cores` and `lab_only_cores`.

    Example:
        soilprobe.surveys_list("season")
    """
    return DataFrame(survey_rows(Path(data)), columns=SURVEY_HEADER)


def surveys_name(
    name: str,
    data: FilePath,
    *,
    since: date | str | None = None,
    until: date | str | None = None,
    fields: str | Sequence[str] = (),
) -> DataFrame:
    """Put the cores of some days in a survey of this name, including those still to come, and list the surveys.

    Args:
        since, until: Its first and last day, such as `2026-05-31`. Give at least one.
        fields: Only the cores of these fields.

    Example:
        soilprobe.surveys_name("baseline", "season", until="2026-06-30")
    """
    name_survey(Path(data), Survey(name.strip(), names_in(fields), as_day(since), as_day(until)))
    return surveys_list(data)


def surveys_withdraw(name: str, data: FilePath) -> DataFrame:
    """Take back a survey's name, so that its cores have the survey that they had before, and list the surveys.

    Example:
        soilprobe.surveys_withdraw("baseline", "season")
    """
    withdraw_survey(Path(data), name)
    return surveys_list(data)


def recover(data: FilePath) -> DataFrame:
    """Check a data folder's log, and copy back what can be read from damaged ones.

    Returns:
        A row for each damaged log: its `source`, whether it `opened`, the `scans` that were copied, and its
        `unreadable_entries`.

    Example:
        soilprobe.recover("season")
    """
    rows = map(astuple, recovery.recover(Path(data)))
    return DataFrame(rows, columns=["source", "opened", "scans", "unreadable_entries"])


def doctor(data: FilePath, *, probe_file: FilePath | None = None, emulate: bool = False) -> DataFrame:
    """Check the probe that is connected to this computer. Rest its window on the white panel first.

    Args:
        data: Its data folder.
        probe_file: Its settings, if they are not in that folder.
        emulate: Examine emulated instruments instead.

    Returns:
        A row for each check: its `subject`, its `verdict`, and a `text` with the remedy.

    Example:
        soilprobe.doctor("data", emulate=True)
    """
    findings = examine(Path(data), *connect(_path(probe_file), Path(data), emulate=emulate))
    return DataFrame(map(astuple, findings), columns=["subject", "verdict", "text"])


def models(data: FilePath) -> ModelStore:
    """Give a data folder's models, with `install(path)`, `installs()`, `active()` and `rollback()`.

    Example:
        soilprobe.models("data").install("farm.soilmodel")
    """
    return ModelStore(Path(data))


def push(
    model: FilePath | None,
    host: str,
    *,
    data: FilePath | None = None,
    rollback: bool = False,
    ssh_config: FilePath | None = None,
    remote_data: str | None = None,
    command: str = "soilprobe",
) -> Install | None:
    """Send a model to a probe over SSH, or a data folder's records, or both. The probe checks the model first.

    Args:
        model: The path of a bundle, or None with `data` or `rollback`.
        host: Whatever `ssh` accepts.
        data: A data folder here, whose lab results, orders, surveys and plans are sent too.
        rollback: Go back to the model before the active one instead.
        ssh_config: Another config for ssh than your own.
        remote_data: The data folder on the probe, if not its usual one.
        command: Where soilprobe is on the probe, if not on its PATH.

    Returns:
        The `name` and `sha256` of the model that is now active, or None if only records were sent.

    Example:
        soilprobe.push("farm.soilmodel", "probe-1")
    """
    if rollback == (model is not None or data is not None):
        raise InputError("give a model, `data` or both, or else `rollback=True`")
    records = [] if data is None else pushing.read_records(require_log(Path(data)).parent)
    with _reaching(host, ssh_config, remote_data, command) as probe:
        if rollback:
            return pushing.roll_back(probe)
        active = None if model is None else pushing.push(Path(model), probe)
        if records:
            pushing.push_records(records, probe)
        return active


def pull(
    host: str,
    data: FilePath,
    *,
    ssh_config: FilePath | None = None,
    remote_data: str | None = None,
    command: str = "soilprobe",
) -> int:
    """Copy a probe's new scans over SSH into a data folder here, and give their number.

    Args:
        data: The folder here. It is a library for `train` and `select`.
        host, ssh_config, remote_data, command: As for `push`.

    Example:
        soilprobe.pull("probe-1", "season")
    """
    with _reaching(host, ssh_config, remote_data, command) as probe:
        return pulling.pull(probe, Path(data))


@contextmanager
def _reaching(
    host: str, ssh_config: FilePath | None, remote_data: str | None, command: str
) -> Iterator[Remote]:
    yield (probe := Remote(host, _path(ssh_config), remote_data, command))
    for warning in probe.warnings:
        warnings.warn(f"{host}: {warning}", stacklevel=4)


def _path(given: FilePath | None) -> Path | None:
    return None if given is None else Path(given)
