"""Knowing a model's own samples again, so that they are never taken for a test of it.

A bundle keeps a few numbers for each, which are too few to rebuild its spectrum, and no id.
"""

import io
import json
import zlib
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.model import bundle
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.spectra.absorbance import to_absorbance
from soilprobe_export.library.cells import fold
from soilprobe_export.library.library import Library
from soilprobe_export.training.calibration_set import SCAN_ID, CalibrationSet
from soilprobe_export.training.intervals import held_out_half_widths
from soilprobe_export.training.validation import KNOWN, MOIST, HeldOut

_TERMS = 8
_SAME_SCAN = 1e-4
"""In absorbance. Saving a spectrum with four decimals moves its outline by far less."""
_SAME_SOIL = 0.5
"""As a share of the library's spread. Only a row with the same id and lab values is allowed this much."""


def record(absorbance: Floats, ids: Sequence[str], values: Floats) -> bytes:
    """From absorbance as [rows, bands] on the model's grid, and lab values as [rows, the model's targets]."""
    table = np.empty(len(ids), [("outline", "<f4", (_TERMS,)), ("labels", "<u4", values.shape[1:])])
    table["outline"], table["labels"] = _outlines(absorbance), _labels(ids, values)
    np.save(stream := io.BytesIO(), table)
    return stream.getvalue()


def own_scans(data: CalibrationSet, held_out: HeldOut, lowest: Floats, highest: Floats) -> dict[str, bytes]:
    """The member that `rescore` reads, if any of the rows are from a log. The bounds are [targets]."""
    if SCAN_ID not in data.samples.columns:
        return {}
    ids, half_widths = data.samples.columns[SCAN_ID].labels, held_out_half_widths(held_out)
    numbers = [(held_out.predicted + sign * half_widths).clip(lowest, highest) for sign in (0, -1, 1)]
    by_scan: dict[str, dict[str, list[float]]] = {}
    # The field is one of the model's own, so a prediction that knew it comes last, and stands.
    for row in np.argsort(held_out.kinds == KNOWN, kind="stable"):
        if held_out.kinds[row] != MOIST and (scan := ids[held_out.sources[row]]):
            for column in np.flatnonzero(~np.isnan(held_out.measured[row])):
                by_scan.setdefault(scan, {})[data.targets[column]] = [one[row, column] for one in numbers]
    return {bundle.OWN_SCANS: json.dumps(by_scan).encode()}


def trained_on(model: Model, library: Library, values: Floats) -> Mask | None:
    """The rows that the model, or its base, was fitted to; or None if its bundle does not tell.

    `values` is [rows, the model's targets]. A row is one of them if it has the same spectrum, or is another scan of
    a sample with the same id and lab values.
    """
    if not (recorded := model.member(bundle.TRAINED_ON)):
        return None
    table = np.load(io.BytesIO(recorded))
    theirs, outlines = table["outline"], _outlines(to_absorbance(library.on_grid(model.manifest.grid))[0])
    found = KDTree(theirs).query(outlines, distance_upper_bound=_SAME_SCAN)[0] < np.inf

    labels, near = _labels(library.ids, values), _SAME_SOIL * np.sqrt(theirs.var(axis=0).sum())
    for row in np.flatnonzero(~found & (np.isin(labels, table["labels"]) & (labels > 0)).any(axis=1)):
        both, same = (table["labels"] > 0) & (labels[row] > 0), table["labels"] == labels[row]
        twins = both.any(axis=1) & (same | ~both).all(axis=1)
        found[row] = (np.linalg.norm(theirs[twins] - outlines[row], axis=1) < near).any()
    if (base := model.member(bundle.BASE)) and (
        by_base := trained_on(Model(base), library, values)
    ) is not None:
        found |= by_base
    return np.asarray(found)


def _outlines(absorbance: Floats) -> Floats:
    """The first few terms of each spectrum's cosine series."""
    bands = absorbance.shape[1]
    cosines = np.cos(np.outer(np.arange(bands) + 0.5, np.arange(_TERMS)) * np.pi / bands)
    return np.asarray(absorbance @ cosines / bands)


def _labels(ids: Sequence[str], values: Floats) -> Integers:
    """A checksum of the id with each lab value, or 0 where there is none."""
    labels = np.zeros(values.shape, dtype=np.int64)
    for row, column in np.argwhere(~np.isnan(values)).tolist():
        labels[row, column] = zlib.crc32(f"{fold(ids[row])} {values[row, column]:.6g}".encode())
    return labels
