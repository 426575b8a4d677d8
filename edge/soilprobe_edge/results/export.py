"""The results that were asked for, as the log stood at one moment."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from soilprobe_edge.errors import InputError
from soilprobe_edge.log.reader import LogReader, read_log
from soilprobe_edge.log.records import Depth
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
        self._chosen = selection.choose(log)
        self._targets = targets_of(log.models.values())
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
