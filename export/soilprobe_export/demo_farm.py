"""The made-up farm of the demo: its boundary, its soil, and the people who scan and analyse it."""

import csv
import json
from pathlib import Path

import numpy as np

from soilprobe_bridge.hardware import GpsSettings
from soilprobe_edge.probe_file.settings import ProbeSettings
from soilprobe_edge.scanning.emulated import open_emulated_probe
from soilprobe_edge.synthetic import synthetic_cores

FIELD = "Demo field"
_CORNER = np.array([-123.3933, -48.8767])
"""In the open ocean, so that no map can pass it off as a real field."""
_SIZE = np.array([0.008, 0.004])
_OUTLINE = np.array([(0, 0), (1, 0), (1, 0.65), (0.7, 1), (0, 0.9), (0, 0)])
_DEPTHS = [(0, 10), (10, 20), (20, 30)]
_CORES_TO_DRAW_FROM = 400
_HIDDEN_CARBON = 0.3
"""In %. The library's soils have none, so its model reads this farm low until it is calibrated."""


class DemoFarm:
    def __init__(self, seed: int) -> None:
        self._seed, self._random = seed, np.random.default_rng(seed)
        self._soils = synthetic_cores(seed + 1, _CORES_TO_DRAW_FROM, np.mean(_DEPTHS, axis=1))
        self._first_row: dict[str, int] = {}

    def write_boundary(self, path: Path) -> None:
        outline = {"type": "Polygon", "coordinates": [(_CORNER + _OUTLINE * _SIZE).tolist()]}
        field = {"type": "Feature", "properties": {"field": FIELD}, "geometry": outline}
        path.write_text(json.dumps({"type": "FeatureCollection", "features": [field]}), "utf-8")

    def scan(self, plan: Path, data: Path) -> None:
        """Core each point of the plan. Carbon rises toward the field's south-east."""
        by_carbon = np.argsort(self._soils.properties["carbon_pct"].reshape(-1, len(_DEPTHS)).mean(axis=1))
        settings = ProbeSettings(gps=GpsSettings(port="emulated"))
        with open_emulated_probe(data, self._seed, settings=settings) as probe:
            for point in _rows(plan):
                latitude, longitude = float(point["latitude"]), float(point["longitude"])
                east, north = ((longitude, latitude) - _CORNER) / _SIZE
                rank = np.clip(0.4 + 0.35 * east - 0.25 * north + self._random.normal(0, 0.06), 0, 0.99)
                first = self._first_row[point["core"]] = by_carbon[int(rank * len(by_carbon))] * len(_DEPTHS)
                spectra = self._soils.reflectance[first : first + len(_DEPTHS)]
                probe.scan_core(
                    point["core"], _DEPTHS, self._soils.wavelengths, spectra,
                    field=FIELD, position=(latitude, longitude), synthetic_soil=True,
                )  # fmt: skip

    def analyse(self, order: Path, results: Path) -> None:
        """Fill in the order's empty columns, as a lab would."""
        bags = _rows(order)
        for bag in bags:
            row = self._first_row[bag["core"]] + [top for top, _ in _DEPTHS].index(int(bag["top_cm"]))
            for name in bag.keys() & self._soils.properties.keys():
                bag[name] = (
                    f"{self._soils.properties[name][row] + _HIDDEN_CARBON * (name == 'carbon_pct'):.2f}"
                )
        with results.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(bags[0]))
            writer.writeheader()
            writer.writerows(bags)


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
