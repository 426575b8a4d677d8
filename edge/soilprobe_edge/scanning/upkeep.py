"""Looking after the card between steps. What goes wrong here is told, and never stops the scanning."""

from collections.abc import Iterator

from soilprobe_edge.errors import SoilprobeError
from soilprobe_edge.log.writer import LogWriter
from soilprobe_edge.scanning.core import CoreInProgress
from soilprobe_edge.store.card import CardState, card_status


class Upkeep:
    def __init__(self, log: LogWriter) -> None:
        self._log = log
        self._warned: tuple[CoreInProgress | None, CardState] | None = None

    def tend(self, core: CoreInProgress | None) -> Iterator[str]:
        """Bring the core's CSV up to date, and warn of the card: once a core, and when it gets worse."""
        try:
            if core:
                core.update_sheet()
        except (OSError, SoilprobeError) as error:
            yield f"The scans are in the log, but the core's CSV is behind it ({error})."
        card = card_status(self._log.folder)
        if card.state is not CardState.OK and self._warned != (core, card.state):
            yield f"The card needs care: {card.message}."
        self._warned = core, card.state

    def damage_notice(self) -> str:
        return (
            f"A damaged log is kept in {self._log.set_aside_in or self._log.folder}, and scanning goes on in a "
            "new one. `soilprobe recover` copies back what can be read."
        )
