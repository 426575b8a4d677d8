"""The root of every error that a user can put right."""


class SoilprobeError(Exception):
    """Its message is one line that gives the cause and the remedy."""


class InstrumentError(SoilprobeError):
    """A unit is missing, busy, or not answering as it should."""


class UnitFault(InstrumentError):
    """What a unit did wrong, such as "was disconnected". `named` makes a whole message of it."""

    def named(self, unit: str) -> InstrumentError:
        return InstrumentError(f"{unit} {self}: check its cable and its power, then try again")


class ProtocolError(UnitFault):
    """One transfer went wrong, and the next may not."""


class MissingError(InstrumentError):
    """There is no such unit to open."""


class BusyError(InstrumentError):
    """Another process holds a unit."""

    def __init__(self, unit: str) -> None:
        super().__init__(f"the probe is busy: another program is using {unit}; end that one first")
