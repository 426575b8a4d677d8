"""The fixed-point spec: named chains of integer stages on a grid."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate, pairwise

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_edge.spectra.absorbance import FRACTION_BITS, LARGEST_INPUT
from soilprobe_edge.spectra.grid import Grid
from soilprobe_export.preprocessing.recipes import parse_recipe
from soilprobe_export.preprocessing.stages import MAX_SEGMENT_BANDS, Signal, Stage, design_stage


@dataclass(frozen=True)
class Chain:
    recipe: str
    first_bands: tuple[int, ...]
    """Where in the spectrum each segment of `input` starts."""
    input: Signal
    stages: tuple[Stage, ...]
    positions: tuple[Floats, ...]
    """The features' wavelengths, by segment."""

    @property
    def output(self) -> Signal:
        return self.stages[-1].output if self.stages else self.input


@dataclass(frozen=True)
class Spec:
    grid: Grid
    chains: tuple[Chain, ...]

    @classmethod
    def design(cls, grid: Grid, recipes: Sequence[str]) -> "Spec":
        return cls(grid, tuple(_design_chain(grid, recipe) for recipe in dict.fromkeys(recipes)))

    @property
    def columns(self) -> dict[str, slice]:
        """Where each recipe's features lie, the chains being side by side."""
        edges = pairwise([0, *accumulate(sum(chain.output.segments) for chain in self.chains)])
        return {chain.recipe: slice(*edge) for chain, edge in zip(self.chains, edges, strict=True)}

    @property
    def units(self) -> Floats:
        """What one count of each feature is worth."""
        outputs = [chain.output for chain in self.chains]
        return np.repeat([2.0**-one.fraction_bits for one in outputs], [sum(one.segments) for one in outputs])

    def wavelengths(self, recipe: str) -> Floats:
        return np.concatenate(next(chain.positions for chain in self.chains if chain.recipe == recipe))

    def to_json(self) -> bytes:
        chains = [
            {
                "name": chain.recipe,
                "first_bands": chain.first_bands,
                "input": asdict(chain.input),
                "stages": [{"kind": type(stage).__name__.lower(), **asdict(stage)} for stage in chain.stages],
            }
            for chain in self.chains
        ]
        return json.dumps({"bands": self.grid.bands, "rounding": "half up", "chains": chains}).encode()


def _design_chain(grid: Grid, recipe: str) -> Chain:
    steps = parse_recipe(recipe)
    first_bands, sizes, positions, first = [], [], [], 0
    for centres in grid.segment_centres:
        if len(centres) > MAX_SEGMENT_BANDS:
            raise InputError(
                f"a segment may have {MAX_SEGMENT_BANDS} bands at most: use a coarser `interval_nm`"
            )
        left: Sequence[float] = centres.tolist()
        for step in steps:
            left = step.positions(left)
        # A segment shorter than the recipe's windows gives no features, and the others still serve.
        if len(left):
            first_bands.append(first)
            sizes.append(len(centres))
            positions.append(np.array(left))
        first += len(centres)
    if not sizes:
        raise InputError(
            f"recipe {recipe!r} needs more bands than {grid} has at {grid.interval_nm:g} nm: "
            "use smaller windows or a finer `interval_nm`"
        )
    start = Signal(tuple(sizes), FRACTION_BITS, LARGEST_INPUT)
    stages: list[Stage] = []
    for step in steps:
        stages.append(design_stage(step, stages[-1].output if stages else start))
    return Chain(recipe, tuple(first_bands), start, tuple(stages), tuple(positions))
