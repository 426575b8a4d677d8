"""`amend`, `history`, `spare` and `bags`, giving DataFrames."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from pandas import DataFrame

from soilprobe_edge.log.reader import read_log
from soilprobe_edge.results.bags import bag_order
from soilprobe_edge.results.export import Selection
from soilprobe_edge.scanning import amending
from soilprobe_export.library.options import FilePath, as_day, names_in


def amend(
    core: str,
    data: FilePath,
    *,
    name: str | None = None,
    field: str | None = None,
    survey: str | None = None,
    position: str | tuple[float, float] | None = None,
    depth: str | float | None = None,
    exclude: bool = False,
    restore: bool = False,
    scan: str | None = None,
    note: str | None = None,
    note_id: str | None = None,
    end: str | None = None,
    go_on: bool = False,
    depths: str | None = None,
    bagged: bool | None = None,
    reason: str | None = None,
) -> DataFrame:
    """Correct what a log says of a core. All of the changes are made or none, and nothing is overwritten.

    Args:
        core: Its name, or where cores share one, as `N07#1f3c9a2b`.
        data: A data folder.
        name, field, survey: Its new ones. Empty text means no field, or the survey of its date.
        position: The hole's latitude and longitude in degrees. Empty text goes back to the GPS's.
        depth: One depth, by its top in cm or its horizon, for `exclude`, `restore`, `bagged` or a new `note`.
        exclude, restore: Leave it out of results and training, or bring it back.
        scan: The id of the scan that is to stand at its depth.
        note: A note to add.
        note_id: The note to change to `note` instead. Empty text withdraws it.
        end, go_on: Why no more depths will come, such as `rock`; or take that back.
        depths: Those still to come, such as `30:60:10`.
        bagged: Tick off the depth's bag, or with False take that back.
        reason: Why, for the history.

    Returns:
        The core's `history`.

    Example:
        soilprobe.amend("N07", "season", depth="20-30", exclude=True, reason="dropped in the mud")
    """
    changes = amending.Changes(
        name=name,
        field=field,
        survey=None if survey is None else str(survey),
        position=position,
        depth=None if depth is None else str(depth),
        exclude=exclude,
        restore=restore,
        scan=scan,
        note=note,
        note_id=note_id,
        end=end,
        go_on=go_on,
        depths=depths,
        bagged=bagged,
        reason=reason,
    )
    return DataFrame(amending.amend(Path(data), core, changes), columns=amending.HISTORY_HEADER)


def history(core: str, data: FilePath) -> DataFrame:
    """List a core's scans, notes and corrections, from the earliest.

    Returns:
        A row for each: its `time`, `top_cm`, `bottom_cm`, the `event` in words, the `reason`, and its `id`.

    Example:
        soilprobe.history("N07", "season")
    """
    return DataFrame(amending.history_rows(Path(data), core), columns=amending.HISTORY_HEADER)


def spare(
    point: str, data: FilePath, *, reason: str | None = None, field: str | None = None, undo: bool = False
) -> DataFrame:
    """Replace a plan's point that cannot be reached by the next spare of its stratum.

    Args:
        reason: Why it cannot be cored.
        field: Its field, if several have such a point.
        undo: Core the point after all.

    Returns:
        A row for the point and one for its spare: `point`, `field`, `stratum`, `latitude`, `longitude`, `state`
        and `reason`.

    Example:
        soilprobe.spare("N07", "season", reason="flooded")
    """
    return DataFrame(
        amending.spare(Path(data), point, field, reason, undo=undo), columns=amending.VISIT_HEADER
    )


def bags(
    data: FilePath,
    *,
    fields: str | Sequence[str] = (),
    since: date | str | None = None,
    until: date | str | None = None,
) -> DataFrame:
    """List the bags that were ticked off in the field.

    Args:
        fields, since, until: Only those of the cores of these fields, or begun from or up to this day.

    Returns:
        A row for each bag, with the columns of `select`. Filled in, it is a sheet for `lab_add`.

    Example:
        soilprobe.bags("season", since="2026-05-31").to_csv("order.csv", index=False)
    """
    selection = Selection(fields=names_in(fields), since=as_day(since), until=as_day(until))
    with read_log(Path(data)) as log:
        header, rows = bag_order(log, selection.choose(log))
    frame = DataFrame(rows, columns=header)
    return frame.astype({name: float for name in frame if frame[name].isna().all()})
