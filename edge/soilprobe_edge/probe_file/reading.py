"""Reading a probe file. Whatever is misspelt or impossible is refused by name, never ignored."""

import difflib
import math
import tomllib
from collections.abc import Iterable
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from soilprobe_bridge.hardware import About
from soilprobe_bridge.protocols import c9914gb
from soilprobe_bridge.protocols.calibration_checks import as_described
from soilprobe_bridge.protocols.usb2000_eeprom import usb2000_calibration
from soilprobe_bridge.spectrometer import join_wavelengths
from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_edge.probe_file.curves import Curve, flat_curve, read_curve
from soilprobe_edge.probe_file.settings import ProbeSettings, as_toml, keys_of

PROBE_FILE_NAME = "probe.toml"

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


def find_settings(path: Path | None, data: Path) -> ProbeSettings:
    """From the file given, else the data folder's own, else those of a bare probe."""
    own = data / PROBE_FILE_NAME
    return read_probe_file(path or own) if path or own.exists() else ProbeSettings()


def read_probe_file(path: Path) -> ProbeSettings:
    if not path.is_file():
        raise InputError(
            f"there is no probe file at {path}: write one with `soilprobe doctor --describe FILE`"
        )
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}; correct that line") from None
    sections = get_type_hints(ProbeSettings)
    try:
        _require_known(document, sections, "section")
        settings = ProbeSettings(
            **{name: _section(sections[name], name, table, path.parent) for name, table in document.items()}
        )
        _require_consistent(settings)
    except InputError as error:
        raise InputError(f"in {path}, {error}") from None
    return settings


def probe_wavelengths(path: Path) -> Floats:
    """The wavelengths in nm, ascending, of the live pixels of the probe that a file describes."""
    settings = read_probe_file(path)
    if not (settings.visible.wavelength_coefficients and settings.nir.wavelength_coefficients):
        raise InputError(
            f"{path} does not give both units' wavelength_coefficients: "
            "write a file that does with `soilprobe doctor --describe FILE` on the probe"
        )
    units = (
        as_described(usb2000_calibration(str(settings.visible.serial), ()), settings.visible),
        as_described(c9914gb.c9914gb_calibration(str(settings.nir.serial), ()), settings.nir),
    )
    return join_wavelengths(unit.wavelengths()[unit.usable] for unit in units)[0]


def _section(section: type, name: str, table: object, folder: Path) -> Any:
    if not isinstance(table, dict):
        raise InputError(f"`{name}` is a section: write [{name}] on a line of its own")
    keys = keys_of(section)
    _require_known(table, keys, f"setting of [{name}]")
    values = {}
    for key, value in table.items():
        kind, about = keys[key]
        if not _fits(value, kind, about):
            raise InputError(f"[{name}] {key} cannot be {as_toml(value)}: give {_wanted(kind, about)}")
        values[key] = tuple(value) if isinstance(value, list) else value
    if (given := values.get("reflectance")) is not None:
        percent = bool(values.get("percent"))
        values["reflectance"] = (
            read_curve(folder / Path(given).expanduser(), percent=percent)
            if isinstance(given, str)
            else flat_curve(table["reflectance"], f"[{name}] reflectance", percent=percent)
        )
    return section(**values)


def _require_known(names: Iterable[str], known: Iterable[str], what: str) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name.lower(), known, 1)
            remedy = f"did you mean `{close[0]}`?" if close else f"use {', '.join(known)}"
            raise InputError(f"{name!r} is no {what}: {remedy}")


def _fits(value: Any, kind: Any, about: About) -> bool:
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return any(_fits(value, part, about) for part in parts)
    if origin is Literal:
        return any(value == part and type(value) is type(part) for part in parts)
    if origin is tuple:
        return isinstance(value, list) and all(_fits(item, parts[0], about) for item in value)
    if kind is Curve:
        return _fits(value, float, about) or _fits(value, str, about)
    if kind in (int, float):
        is_number = type(value) in (int, kind) and abs(value) < 2**63 and math.isfinite(value)
        return is_number and (about.low is None or about.low <= value <= about.high)
    return type(value) is kind and (not isinstance(value, str) or (value.isprintable() and value != ""))


def _wanted(kind: Any, about: About) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return ", or ".join(_wanted(part, about) for part in parts if part is not NoneType)
    if origin is Literal:
        return " or ".join(map(as_toml, parts))
    if origin is tuple:
        return f"a list in brackets, each {_wanted(parts[0], about)}"
    if kind is Curve:
        return "a number, or a file's name in quotes"
    return _KINDS[kind] + (f" from {about.low:g} to {about.high:g}" if about.low is not None else "")


def _require_consistent(settings: ProbeSettings) -> None:
    users: dict[int | str, str] = {}
    for part, pin in settings.pins.items():
        if users.setdefault(pin, part) != part:
            raise InputError(f"[{users[pin]}] and [{part}] both use pin {as_toml(pin)}: give each its own")
    for name, unit in (("visible", settings.visible), ("nir", settings.nir)):
        if unit.wavelength_coefficients and not unit.serial:
            raise InputError(f"[{name}] wavelength_coefficients belong to one unit: give its `serial` too")
    nir = settings.nir
    if any(pixel >= c9914gb.PIXELS for pixel in nir.dead_pixels):
        raise InputError(f"[nir] dead_pixels names a pixel that it has not: give 0 to {c9914gb.PIXELS - 1}")
    if nir.shortest_ms > nir.longest_ms:
        raise InputError("[nir] shortest_ms is longer than longest_ms: swap them")
    if 2 * (nir.first_pixel_word + c9914gb.PIXELS) > nir.frame_bytes:
        raise InputError(
            "[nir] first_pixel_word leaves no room for the pixels: lower it, or raise frame_bytes"
        )
    if settings.gps.port and settings.gps.port == settings.visible.port:
        raise InputError(f"[gps] and [visible] both use {settings.gps.port}: give each its own port")
