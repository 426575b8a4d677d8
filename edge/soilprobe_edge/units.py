"""One spelling for a unit that people write in many ways."""

import re
import unicodedata

_PER = re.compile(r"[ .·](\w+?)\^?-(?:1|(3))$")
"""As journals write it: g kg-1, g cm-3."""
_PERCENT_BY_MASS = ("percent", "wt%", "wt.%", "%w/w")


def plain_unit(unit: str | None) -> str:
    """Letter case is kept in all but percentages: Mg/m3 is not mg/m3."""
    spelling = unicodedata.normalize("NFKC", unit or "").replace("\N{MINUS SIGN}", "-")
    spelling = "".join(_PER.sub(r"/\1\2", spelling).split())
    return "%" if spelling.casefold() in _PERCENT_BY_MASS else spelling
