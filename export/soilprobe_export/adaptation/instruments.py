"""The instrument that a model is for, and the grid that follows from it."""

from collections.abc import Sequence
from pathlib import Path

from soilprobe_edge.spectra.grid import Grid, check_interval
from soilprobe_export.library.library import Library

Instrument = str | Path | Library
"""`probe`, `library`, the TOML file that describes one probe, or spectra from some other instrument."""


def is_probe(instrument: Instrument) -> bool:
    return bool(instrument.from_probe.all()) if isinstance(instrument, Library) else instrument != "library"


def describe_instrument(instrument: Instrument) -> str:
    """For people who read the manifest."""
    if instrument in ("probe", "library"):
        return str(instrument)
    file = Path(instrument.parts[0].source if isinstance(instrument, Library) else instrument)
    return f"the probe of {file.name}" if is_probe(instrument) else f"that of {file.name}"


def choose_grid(libraries: Sequence[Library], instrument: Instrument, interval_nm: float) -> Grid:
    """The bands that the instrument and every library cover."""
    check_interval(interval_nm)
    covered = [part.wavelengths for library in libraries for part in library.parts]
    if isinstance(instrument, Library):
        covered += [part.wavelengths for part in instrument.parts]
    elif instrument not in ("probe", "library"):
        from soilprobe_edge.probe_file.reading import probe_wavelengths

        covered.append(probe_wavelengths(Path(instrument)))

    grid = Grid.of_probe(interval_nm) if is_probe(instrument) else Grid.spanning(covered[0], interval_nm)
    for wavelengths in {one.tobytes(): one for one in covered}.values():
        grid = grid.cut_to(wavelengths, whole_bands=instrument != "library")
    return grid
