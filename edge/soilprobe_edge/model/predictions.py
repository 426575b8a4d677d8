"""What a model says about spectra."""

from dataclasses import dataclass

import numpy as np

from soilprobe_edge.arrays import Floats


@dataclass(frozen=True)
class Predictions:
    """Arrays are [rows, targets], in the lab's units. `low` to `high` is a 90 % interval."""

    values: Floats
    low: Floats
    high: Floats
    flags: tuple[tuple[str, ...], ...]

    def numbers(self) -> list[list[float]]:
        """Each row in the order of `tables.prediction_columns`."""
        table: list[list[float]] = (
            np.stack([self.values, self.low, self.high], axis=2).reshape(len(self.values), -1).tolist()
        )
        return table
