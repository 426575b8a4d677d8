"""Labels for the bags of a lab order, as a page to print."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import segno
from jinja2 import Environment, PackageLoader

from soilprobe_edge.errors import InputError
from soilprobe_edge.files import require_writable, text_output
from soilprobe_edge.tables import Cell


def require_labels_file(path: Path) -> None:
    """Refuse now a path that cannot be written, or that holds anything but earlier labels."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"the labels are a page to print from a browser, which {path} is not: end it in .html"
        )
    require_writable(path)
    if path.is_file() and b"<title>Bag labels</title>" not in path.read_bytes()[:200]:
        raise InputError(f"{path} is not earlier labels: choose another place, or delete it first")


def write_labels(path: Path, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    """A label for each row of an order. Its QR code holds the bag's id, or the sample's if it has no bag.

    They run by core and depth, as bags are filled. None tells why it was chosen, so an audit is analysed blind.
    """
    labels = []
    for cells in sorted((dict(zip(header, row, strict=True)) for row in rows), key=_place):
        name = str(cells.get("bag") or cells["id"])
        # Most phones cannot read a micro code, and a label on a bag gets muddy.
        code = segno.make_qr(name, error="q", encoding="utf-8").svg_inline(omitsize=True, border=4)
        labels.append(cells | {"name": name, "code": code})
    templates = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True)
    with text_output(path) as stream:
        stream.write(templates.get_template("labels.html").render(labels=labels))


def _place(cells: Mapping[str, Cell]) -> list[object]:
    """A shorter name comes first, so that core 2 is before core 10."""
    names = (str(cells.get(column) or "") for column in ("field", "survey", "core"))
    return [*((len(name), name) for name in names), cells.get("top_cm") or 0, str(cells["id"])]
