"""What a target's name says: how to write it for people, its unit, and whether it is carbon."""

import re
import unicodedata

CARBON_IN_ORGANIC_MATTER = 0.58
"""Van Bemmelen's factor, 1 / 1.724."""

_UNIT_ENDINGS = {
    "vol pct": "vol%",
    "pct": "%",
    "percent": "%",
    "%": "%",
    "g kg": "g/kg",
    "gkg": "g/kg",
    "mg kg": "mg/kg",
    "ppm": "ppm",
    "g cm3": "g/cm3",
    "kg m3": "kg/m3",
    "t ha": "t/ha",
    "mmolckg": "mmolc/kg",
    "cmolc kg": "cmolc/kg",
}
_ORGANIC_CARBON = ("oc", "soc", "toc", "corg", "orgc", "org c", "c org", "organic c")
_ORGANIC_MATTER = ("om", "som", "organic matter", "loi", "humus", "materia organica", "matiere organique")
_CARBON = (*_ORGANIC_CARBON, "c", "tc", "ciso", "ctot", "carbon", "carbono", "carbone", "kohlenstoff")
_NOT_ORGANIC = ("inorganic", "inorg", "carbonate", "n", "ratio", "stock")
_LABELS = {
    **dict.fromkeys(_ORGANIC_CARBON, "Organic carbon"),
    **dict.fromkeys(("om", "som"), "Organic matter"),
    **dict.fromkeys(("tc", "total c"), "Total carbon"),
    **dict.fromkeys(("n", "nt", "tn", "total n"), "Total nitrogen"),
    "c": "Carbon",
    "bd": "Bulk density",
    "ca": "Calcium",
    "mg": "Magnesium",
    "k": "Potassium",
    "p": "Phosphorus",
    "cec": "Cation exchange capacity",
    "ph": "pH",
    "ph h2o": "pH in water",
    "ph cacl2": "pH in CaCl₂",
    "ph kcl": "pH in KCl",
}


def unit_in_name(target: str) -> str | None:
    """The unit that a name such as `oc_pct` or `Carbon (g/kg)` ends in."""
    return _split(target)[1]


def target_label(target: str, unit: str | None = None) -> str:
    """`Organic carbon, %` for `oc_pct` in `%`. A name that is not known keeps its own words."""
    words, named_unit = _split(target)
    if not (label := _LABELS.get(words, "")):
        own = (
            re.split(r"[_\s(\[,]+", target.strip())[: len(words.split())] if named_unit else target.split("_")
        )
        label = " ".join(own)
        label = label.capitalize() if label.islower() else label
    return f"{label}, {unit.replace('m3', 'm³')}" if unit and unit.casefold() != "ph" else label


def carbon_share(target: str) -> float | None:
    """1 if the name says carbon, van Bemmelen's factor if it says organic matter, and None for any other."""
    words = f" {_split(target)[0]} "

    def says(names: tuple[str, ...]) -> bool:
        return any(f" {name} " in words for name in names)

    if says(_NOT_ORGANIC):
        return None
    if says(_ORGANIC_MATTER):
        return CARBON_IN_ORGANIC_MATTER
    return 1.0 if says(_CARBON) else None


def _split(target: str) -> tuple[str, str | None]:
    """Its words in lower case and without accents, and the unit that follows them."""
    spaced = re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", unicodedata.normalize("NFKD", target))
    plain = "".join(letter for letter in spaced.casefold() if not unicodedata.combining(letter))
    words = " ".join(re.findall(r"[^\W_]+|%", plain))
    for ending, unit in _UNIT_ENDINGS.items():
        if words.endswith(f" {ending}"):
            return words.removesuffix(f" {ending}"), unit
    return words, None
