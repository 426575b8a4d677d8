"""The results that were asked for, as the log stood at one moment."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.units import plain_unit
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.reader import LogReader, read_log
from soilprobe_edge.log.records import ModelSummary
from soilprobe_edge.results.depth_table import depth_table, targets_of
from soilprobe_edge.results.means import Means
from soilprobe_edge.results.profiles import Profile, Selection
from soilprobe_edge.results.stock_survey import StockOptions, StockSurvey
from soilprobe_edge.results.table import Table


class Export:
    def __init__(
        self, log: LogReader, selection: Selection, means: Sequence[Depth], stocks: StockOptions | None
    ) -> None:
        self.selection = selection
        self._log = log
        admitted = selection.choose(log)
        real = [begun for begun in admitted if not begun.core.emulated]
        # Practice must not be mapped or averaged with measurements, unless it is asked for by name.
        self._chosen = real if real and not (selection.cores or selection.core_id) else admitted
        self.practice_left_out = len(admitted) - len(self._chosen)
        self._targets = targets_of(log.models.values())
        if _in_two_units(log.models.values()):  # Seldom, and only then are the cores read for it.
            self._require_one_unit_each()
        self.means = Means(means) if means else None
        self.stocks = StockSurvey(stocks, self._targets, log, self._chosen) if stocks else None

    def profiles(self) -> Iterator[Profile]:
        """One in memory at a time."""
        return (Profile.read(self._log, begun) for begun in self._chosen)

    @property
    def tables(self) -> list[Table]:
        tables = [depth_table(self._targets)]
        if self.means:
            tables.append(self.means.table(self._targets))
        if self.stocks:
            tables.append(self.stocks.table())
        return tables

    @property
    def only_table(self) -> Table:
        """For formats that hold one: the means or the stocks if asked for, or else the depths."""
        if self.means and self.stocks:
            raise InputError(
                "this format holds one table: ask for means or stocks, or use xlsx, gpkg or html"
            )
        return self.tables[-1]

    def _require_one_unit_each(self) -> None:
        shown = (model for profile in self.profiles() for model in profile.models.values())
        if clash := _in_two_units(shown):
            raise InputError(
                f"{clash}, which cannot share a column: run `soilprobe rescore`, or choose the cores of one model"
            )


def _in_two_units(models: Iterable[ModelSummary]) -> str | None:
    """Describes the first such target."""
    first: dict[str, str] = {}
    for model in models:
        for target, unit in model.units.items():
            if unit and plain_unit(first.setdefault(target, unit)) != plain_unit(unit):
                return f"{target} is in both {first[target]} and {unit}"
    return None


@contextmanager
def open_export(
    data: Path,
    selection: Selection | None = None,
    *,
    means: Sequence[Depth] = (),
    stocks: StockOptions | None = None,
) -> Iterator[Export]:
    with read_log(data) as log:
        yield Export(log, selection or Selection(), means, stocks)
