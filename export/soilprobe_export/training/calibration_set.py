"""A library made ready for fitting: on a grid, with checked targets and whole groups."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.domain.probe import is_probe_id
from soilprobe_edge.errors import InputError
from soilprobe_edge.spectra.absorbance import to_absorbance
from soilprobe_edge.spectra.grid import DEFAULT_INTERVAL_NM, Grid
from soilprobe_export.adaptation.drying import WetCopies
from soilprobe_export.adaptation.instruments import Instrument, choose_grid, is_probe
from soilprobe_export.adaptation.probe_view import ProbeView
from soilprobe_export.adaptation.transfer import Transfer
from soilprobe_export.adaptation.wetting import shipped_wetting
from soilprobe_export.library.library import Library
from soilprobe_export.library.options import one_or_several
from soilprobe_export.library.samples import Samples
from soilprobe_export.models.groups import MIN_GROUPS, Grouping, group_rows
from soilprobe_export.models.rows import Rows
from soilprobe_export.preprocessing.integer_graph import Features
from soilprobe_export.preprocessing.spec import Spec

MIN_ROWS = 12
SCAN_ID = "scan_id"

_FEWEST_OF_A_PROBE = 5
_WET_COPIES = 2000
_EXAGGERATED_SHARE, _MOST_EXAGGERATION = 0.6, 1.0
_DARKEST = 4.0
_NOISE_DRAWS = 2000
"""In all. A few times the number of bands, so that no direction looks free of noise."""


@dataclass(frozen=True, kw_only=True)
class CalibrationSet:
    grid: Grid
    absorbance: Floats
    """[rows, bands]."""
    samples: Samples
    """Their ids and roles, and of their columns only `scan_id`."""
    library_rows: Integers
    targets: tuple[str, ...]
    values: Floats
    """[rows, targets], NaN where the lab gave none."""
    grouping: Grouping
    from_probe: Mask
    """Rows that a probe scanned. They have its response and its noise already."""
    through_probe: Floats | None
    """Reflectance as the probe's pixels would give it, if the model is for the probe."""
    transferred: tuple[Mask, Transfer] | None = None
    scanned: Floats | None = None
    """[rows, draws, bands]: absorbance as the instrument might measure it. `with_noise` draws it."""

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
        """The rows that have a lab value for any of the targets, but for spoilt scans.

        Refuses too few of them to validate a model.
        """
        names = tuple(dict.fromkeys(one_or_several(targets)))
        if not names:
            raise InputError("name at least one target")
        values = np.column_stack([library.values(name) for name in names])
        values[library.samples.spoilt] = np.nan
        _require_variation(names, values)
        measured = np.flatnonzero(~np.isnan(values).all(axis=1))
        library = library.take(measured)
        grid = choose_grid([library, *also_covering], instrument, interval_nm)
        data = cls.on_grid(
            library, grid, names, values[measured], group=group, for_probe=is_probe(instrument)
        )
        for name, known in zip(names, data.known.T, strict=True):
            if (count := len(set(data.groups[known]))) < MIN_GROUPS:
                raise InputError(
                    f"{name} is known for {count} group(s) of rows, and validation needs {MIN_GROUPS}: rows "
                    "with the same id, spectrum, logged core or `group` are one group, so add samples or give a "
                    "finer `group`"
                )
        return replace(data, library_rows=measured)

    @classmethod
    def on_grid(
        cls,
        library: Library,
        grid: Grid,
        targets: tuple[str, ...],
        values: Floats,
        *,
        group: str | None,
        for_probe: bool,
    ) -> "CalibrationSet":
        """Every row of the library, with these lab values."""
        reflectance = library.on_grid(grid)
        absorbance, from_probe = to_absorbance(reflectance)[0], library.from_probe
        if for_probe and not from_probe.all():
            reflectance[~from_probe] = ProbeView(grid).through_pixels(library.take(~from_probe))
        return cls(
            grid=grid,
            absorbance=absorbance,
            samples=replace(
                library.samples,
                columns={name: one for name, one in library.samples.columns.items() if name == SCAN_ID},
            ),
            library_rows=np.arange(len(library)),
            targets=targets,
            values=values,
            grouping=group_rows(library, absorbance, values, group),
            from_probe=from_probe,
            through_probe=reflectance if for_probe else None,
        )

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def groups(self) -> Integers:
        return self.grouping.held_out

    @property
    def known(self) -> Mask:
        return ~np.isnan(self.values)

    @property
    def draws(self) -> int:
        """Of noise, for each row."""
        return -(-_NOISE_DRAWS // len(self))

    def probes(self, target: int) -> tuple[str, ...]:
        """Those that scanned enough of a target's rows for a model to count as fitted to them."""
        scans = Counter(filter(is_probe_id, compress(self.samples.instruments, self.known[:, target])))
        return tuple(probe for probe, count in scans.items() if count >= _FEWEST_OF_A_PROBE)

    def draw_groups(self, rows: int, seed: int) -> Mask:
        """Whole groups at random, until they hold this many rows. A larger draw contains a smaller one."""
        order = np.random.default_rng(seed).permutation(self.groups.max() + 1)
        rows_so_far = np.bincount(self.groups)[order].cumsum()
        return np.isin(self.groups, order[: np.searchsorted(rows_so_far, rows) + 1])

    def moved(self, transfer: Transfer, moving: Mask) -> "CalibrationSet":
        """With these rows as the other instrument would give them, pixels and all."""
        absorbance = self.absorbance.copy()
        absorbance[moving] = to_absorbance(10 ** -transfer.apply(absorbance[moving]))[0]
        seen = None if self.through_probe is None else 10**-absorbance
        return replace(self, absorbance=absorbance, through_probe=seen, transferred=(moving, transfer))

    def with_noise(self, seed: int, draws: int | None = None) -> "CalibrationSet":
        """With draws of how any probe might scan each row, and of what a transfer leaves over."""
        if self.through_probe is None and self.transferred is None:
            return self
        source = np.arange(len(self)).repeat(draws or self.draws)
        soil = None if self.through_probe is None else self.through_probe[source]
        scanned = self._scan(source, soil, np.random.default_rng(seed)).reshape(
            len(self), -1, self.grid.bands
        )
        return replace(self, scanned=scanned, through_probe=None, transferred=None)

    def wet_copies(self, spec: Spec, seed: int, count: int = _WET_COPIES) -> WetCopies:
        """Each row about equally often, wetted to some degree and then scanned as `with_noise` scans it."""
        assert self.through_probe is not None
        random = np.random.default_rng([seed, 1])
        source = np.resize(random.permutation(len(self)), count)
        dry = to_absorbance(self.through_probe[source])[0]
        exaggerated = random.random(len(source)) < _EXAGGERATED_SHARE
        dry += (dry - dry.mean(axis=0)) * (_MOST_EXAGGERATION * random.random(len(source)) * exaggerated)[
            :, None
        ]
        wet, extract = (
            shipped_wetting().wet(dry.clip(0, _DARKEST, out=dry), self.grid.centres, random),
            Features(spec),
        )
        scanned = self._scan(source, 10**-wet, random)
        return WetCopies(source, exaggerated, extract(dry), extract(scanned), (wet - dry).mean(axis=1))

    def _scan(self, source: Integers, soil: Floats | None, random: np.random.Generator) -> Floats:
        """The absorbance of scans of these rows, whose reflectance is `soil` if the model is for the probe."""
        if soil is None:
            scanned = self.absorbance[source]
        else:
            scanned = to_absorbance(ProbeView(self.grid).scan(soil, ~self.from_probe[source], random))[0]
        if self.transferred:
            moved, transfer = self.transferred[0][source], self.transferred[1]
            scanned[moved] += random.choice(np.vstack([transfer.errors, -transfer.errors]), moved.sum())
        return scanned

    def rows(self, spec: Spec, chosen: Mask | slice = slice(None)) -> Rows:
        """The features of these rows, and of the noise that has been drawn."""
        extract = Features(spec)
        clean, noise = extract(self.absorbance[chosen]), None
        if self.scanned is not None:
            noise = extract(self.scanned[chosen].reshape(-1, spec.grid.bands)).reshape(
                len(clean), -1, clean.shape[1]
            )
            noise -= clean[:, None]
        samples, weights = (
            self.samples.take(np.arange(len(self))[chosen]),
            np.ones(len(clean), dtype=np.int64),
        )
        return Rows(
            clean,
            noise,
            self.values[chosen],
            samples,
            self.groups[chosen],
            self.grouping.cores[chosen],
            weights,
        )


def _require_variation(targets: tuple[str, ...], values: Floats) -> None:
    for name, column in zip(targets, values.T, strict=True):
        known = column[~np.isnan(column)]
        if len(known) < MIN_ROWS:
            raise InputError(
                f"too few rows: {len(known)} have a value for {name}, and a model needs {MIN_ROWS}; add samples"
            )
        if np.ptp(known) == 0:
            raise InputError(f"{name} is constant ({known[0]:g} in every row): choose a target that varies")
