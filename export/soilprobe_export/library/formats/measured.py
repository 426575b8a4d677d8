"""What a format hands over: a file's spectra as the file has them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from soilprobe_edge.arrays import Floats
from soilprobe_export.library.samples import Column


@dataclass(frozen=True)
class Measured:
    source: str
    wavelengths: Floats
    """In nm, in the file's order."""
    values: Floats
    """[spectra, wavelengths]. Later steps work on it in place."""
    quantity: str | None = None
    """Only if the file states it."""
    columns: dict[str, Column] = field(default_factory=dict)
    places: Sequence[str] = ()
    """Where each spectrum is in the file. Without them, the file is one spectrum and its name is the id."""
    splices: Sequence[float] = ()
    """The last wavelength of each detector but the last."""
    exposure_s: float | None = None
    dark_corrected: bool = False
    notes: Sequence[str] = ()
    synthetic: bool = False
