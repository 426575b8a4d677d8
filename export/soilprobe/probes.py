"""The commands on a probe and on its data folder, as functions."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from datetime import date
from pathlib import Path

from pandas import DataFrame

from soilprobe_edge.doctor import connect, examine
from soilprobe_edge.errors import InputError
from soilprobe_edge.log import recovery
from soilprobe_edge.results.export import Selection, open_export
from soilprobe_edge.results.stocks import stock_options
from soilprobe_edge.scanning import rescoring
from soilprobe_edge.store.models import Install, ModelStore
from soilprobe_export.library.options import FilePath, one_or_several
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
) -> DataFrame:
    """Give the logged predictions, their means over intervals of depth, or carbon stocks.

    Args:
        data: A data folder.
        cores, fields, surveys: Only the cores with these names, or from these fields or surveys.
        since, until: Only the cores begun from or up to this day, such as `2026-05-31`.
        means: Intervals in cm, such as `0-30,30-60`, or `standard`.
        stocks: Intervals in cm for carbon stocks, in t/ha. They need `carbon` and `bulk_density`.
        carbon: The target that is carbon.
        bulk_density, stones: In g/cm³ of fine earth, and in % by volume. Each is a number, a target or a CSV file.
        reference, reference_mass: The core, or the t/ha of fine earth, that sets the equivalent mass.

    Returns:
        A row for each depth, or with `means` or `stocks` for each core and interval.

    Example:
        soilprobe.results("season", fields="north", means="0-30")
    """
    selection = Selection(_names(cores), _names(fields), _day(since), _day(until), surveys=_names(surveys))
    wanted = stock_options(stocks, carbon, bulk_density, stones, reference, reference_mass)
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
    selection = Selection(_names(core), _names(field), surveys=_names(survey))
    rows = rescoring.table_rows(rescoring.rescore(Path(data), opened, selection))
    return DataFrame(list(rows), columns=rescoring.RESCORE_HEADER)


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
    rollback: bool = False,
    ssh_config: FilePath | None = None,
    remote_data: str | None = None,
    command: str = "soilprobe",
) -> Install:
    """Send a model to a probe over SSH. The probe checks it, and then makes it active.

    Args:
        model: The path of a bundle, or None with `rollback`.
        host: Whatever `ssh` accepts.
        rollback: Go back to the model before the active one instead.
        ssh_config: Another config for ssh than your own.
        remote_data: The data folder on the probe, if not its usual one.
        command: Where soilprobe is on the probe, if not on its PATH.

    Returns:
        The `name` and `sha256` of the model that is now active.

    Example:
        soilprobe.push("farm.soilmodel", "probe-1")
    """
    if rollback != (model is None):
        raise InputError("give either a model or `rollback=True`")
    with _reaching(host, ssh_config, remote_data, command) as probe:
        return pushing.roll_back(probe) if model is None else pushing.push(Path(model), probe)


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


def _names(given: str | Sequence[str] | None) -> tuple[str, ...]:
    return tuple(map(str, one_or_several(given or ())))


def _path(given: FilePath | None) -> Path | None:
    return None if given is None else Path(given)


def _day(given: date | str | None) -> date | None:
    try:
        return None if given is None else date.fromisoformat(str(given)[:10])
    except ValueError:
        raise InputError(f"cannot read the day {given!r}: write it as 2026-05-31") from None
