"""How numbers, and their absence, are written."""

import re

_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)

MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "#n/a"})
NO_VALUE = MISSING | {"n.a.", "n.a", "<na>", "-", "--", "\u2013", "\u2014", ".", "?", "missing"}
SPREADSHEET_ERRORS = frozenset({"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"})

SENTINELS = (
    *(-99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -9999.9, -9999.99, -99999.0, -999999.0),
    *(-7777.0, -8888.0, -32767.0, -32768.0, 9999.0, 99999.0, 999999.0),
)
"""Numbers that databases write for no value."""


_LOOKALIKES = {0x2212: "-"} | {full_width: chr(full_width - 0xFEE0) for full_width in range(0xFF01, 0xFF5F)}


def in_ascii(text: str) -> str:
    """A typographer's minus, and the wide digits of East Asian keyboards."""
    return text if text.isascii() else text.translate(_LOOKALIKES)


def to_number(text: str) -> float | None:
    """With a decimal point or a decimal comma. None for anything else."""
    text = in_ascii(text)
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None
