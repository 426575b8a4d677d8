"""What a user asks of training. Importing this loads no numerical library, so mistakes are refused at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from soilprobe_edge.errors import InputError
from soilprobe_edge.spectra.band_width import DEFAULT_INTERVAL_NM
from soilprobe_export.library.cells.names import find_column
from soilprobe_export.preprocessing.recipes import parse_recipe
from soilprobe_export.training.methods import WITH_COMPONENTS, find_method

if TYPE_CHECKING:
    from soilprobe_export.library.library import Library
    from soilprobe_export.training.instruments import Instrument


@dataclass(frozen=True, kw_only=True)
class Options:
    """Those of `soilprobe train`."""

    method: Any = "auto"
    """A name, or a scikit-learn regressor."""
    preprocess: str | None = None
    components: int | None = None
    scale: bool = False
    group: str | None = None
    instrument: "Instrument" = "probe"
    interval_nm: float = DEFAULT_INTERVAL_NM
    units: Mapping[str, str] = field(default_factory=dict)
    composition: Sequence[str] = ()
    soil_state: str | None = None
    moist_pairs: "tuple[Library, Library] | None" = None
    transfer_pairs: "tuple[Library, Library] | None" = None
    spike: "Library | None" = None
    seed: int = 0
    jobs: int = -1
    say: Callable[[str], None] = lambda message: None
    """Hears of progress, and of options that had to be adapted."""

    def check(self, targets: Sequence[str]) -> None:
        """Refuse whatever is wrong with any library."""
        name = find_method(self.method).name
        if (self.components or self.scale) and name not in WITH_COMPONENTS:
            raise InputError(f"--components and --scale are not for {name}: use them with plsr or pcr")
        if self.preprocess:
            parse_recipe(self.preprocess)
        for option, columns in (("--unit", self.units), ("--composition", self.composition)):
            for column in columns:
                find_target(column, targets, option)


def find_target(name: str, targets: Sequence[str], option: str) -> str:
    try:
        return find_column(name, targets)
    except InputError:
        raise InputError(f"{option} names {name}, which is not a target: use {', '.join(targets)}") from None
