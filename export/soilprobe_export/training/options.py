"""What a user asks of training."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from soilprobe_edge.errors import InputError
from soilprobe_edge.spectra.grid import DEFAULT_INTERVAL_NM
from soilprobe_export.adaptation.instruments import Instrument
from soilprobe_export.library.cells import find_column
from soilprobe_export.library.library import Library
from soilprobe_export.training.methods import WITH_COMPONENTS, find_method


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of `train`, which explains them."""

    method: Any = "auto"
    preprocess: str | None = None
    components: int | None = None
    scale: bool = False
    group: str | None = None
    instrument: Instrument = "probe"
    interval_nm: float = DEFAULT_INTERVAL_NM
    units: Mapping[str, str] = field(default_factory=dict)
    composition: Sequence[str] = ()
    soil_state: str | None = None
    wetting: bool = True
    moist_pairs: tuple[Library, Library] | None = None
    transfer_pairs: tuple[Library, Library] | None = None
    spike: Library | None = None
    seed: int = 0
    jobs: int = -1
    say: Callable[[str], None] | None = None

    def __post_init__(self) -> None:
        name = find_method(self.method).name
        if (self.components or self.scale) and name not in WITH_COMPONENTS:
            raise InputError(f"`components` and `scale` are not for {name}: use them with plsr or pcr")

    def tell(self, message: str) -> None:
        if self.say:
            self.say(message)


def find_target(name: str, targets: Sequence[str], option: str) -> str:
    try:
        return find_column(name, targets)
    except InputError:
        raise InputError(
            f"`{option}` names {name}, which is not a target: use {', '.join(targets)}"
        ) from None
