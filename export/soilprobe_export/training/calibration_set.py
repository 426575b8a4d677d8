"""A library made ready for fitting: on a grid, with checked targets and whole groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.errors import InputError
from soilprobe_edge.spectra.band_width import DEFAULT_INTERVAL_NM
from soilprobe_export.library.library import Library
from soilprobe_export.training.groups import MIN_GROUPS, find_groups, group_labels
from soilprobe_export.training.instruments import Instrument, choose_grid, is_probe
from soilprobe_export.training.measurements import GridSpectra
from soilprobe_export.training.probe_view import ProbeView

MIN_ROWS = 12


@dataclass(frozen=True, kw_only=True)
class CalibrationSet(GridSpectra):
    library_rows: Integers
    ids: list[str]
    targets: tuple[str, ...]
    values: Floats
    """[rows, targets], NaN where the lab gave none."""
    groups: Integers

    @classmethod
    def of(
        cls,
        library: Library,
        targets: Sequence[str],
        *,
        group: str | None = None,
        instrument: Instrument = "probe",
        interval_nm: float = DEFAULT_INTERVAL_NM,
        also_covering: Sequence[Library] = (),
    ) -> "CalibrationSet":
        """The rows that have a lab value for any of the targets."""
        names = (targets,) if isinstance(targets, str) else tuple(dict.fromkeys(targets))
        if not names:
            raise InputError("name at least one target")
        values = np.column_stack([library.values(name) for name in names])
        _require_variation(names, values)
        measured = np.flatnonzero(~np.isnan(values).all(axis=1))
        library, values = library.take(measured), values[measured]

        grid = choose_grid([library, *also_covering], instrument, interval_nm)
        reflectance = library.on_grid(grid)
        groups = find_groups(library, reflectance, *group_labels(library, group))
        for name, column in zip(names, values.T, strict=True):
            if (count := len(set(groups[~np.isnan(column)]))) < MIN_GROUPS:
                raise InputError(
                    f"{name} is known for {count} group(s) of rows, and validation needs {MIN_GROUPS}: rows "
                    "with the same id, spectrum, logged core or --group are one group, so add samples or give a "
                    "finer --group"
                )
        return cls(
            grid=grid,
            reflectance=reflectance,
            from_probe=library.from_probe,
            through_probe=ProbeView(grid).through_pixels(library) if is_probe(instrument) else None,
            library_rows=measured,
            ids=library.ids,
            targets=names,
            values=values,
            groups=groups,
        )

    @property
    def known(self) -> Mask:
        return ~np.isnan(self.values)

    def draw_groups(self, rows: int, seed: int) -> Mask:
        """Whole groups at random, until they hold this many rows. A larger draw contains a smaller one."""
        order = np.random.default_rng(seed).permutation(self.groups.max() + 1)
        rows_so_far = np.bincount(self.groups)[order].cumsum()
        return np.isin(self.groups, order[: np.searchsorted(rows_so_far, rows) + 1])


def _require_variation(targets: tuple[str, ...], values: Floats) -> None:
    for name, column in zip(targets, values.T, strict=True):
        known = column[~np.isnan(column)]
        if len(known) < MIN_ROWS:
            raise InputError(
                f"too few rows: {len(known)} have a value for {name}, and a model needs {MIN_ROWS}; add samples"
            )
        if np.ptp(known) == 0:
            raise InputError(f"{name} is constant ({known[0]:g} in every row): choose a target that varies")
