"""The spec as ONNX integer operators, and the features that this very graph gives."""

import numpy as np

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_edge.errors import InputError
from soilprobe_edge.model.runtime import Session
from soilprobe_edge.spectra.absorbance import to_fixed_point
from soilprobe_export.graphs.builder import Graph, Tensor, Value
from soilprobe_export.preprocessing import stages
from soilprobe_export.preprocessing.spec import Chain, Spec
from soilprobe_export.preprocessing.stages import SNV_FRACTION_BITS, SNV_SCALE, Signal

EXACT_OPERATORS = frozenset(
    {"Abs", "Add", "Cast", "Concat", "CumSum", "Div", "Gather", "Greater", "MatMul", "Mod", "Mul", "Sub"}
)
"""Exact on int64 in every onnxruntime tried. Max, Min, Clip and the reductions are not."""


def write_features(spec: Spec) -> Tensor:
    """A new graph from Q24 absorbance; gives its integer features."""
    graph = Graph("absorbance", np.int64, spec.grid.bands)
    features: Tensor = np.hstack([_chain(chain, graph.input, spec.grid.bands) for chain in spec.chains])
    if inexact := graph.operators - EXACT_OPERATORS:
        raise AssertionError(f"operators outside the allow-list: {inexact}")
    return features


def _chain(chain: Chain, x: Tensor, bands: int) -> Tensor:
    signal = chain.input
    if sum(signal.segments) < bands:
        x = x[:, _ranges(list(chain.first_bands), signal.segments)]
    for stage in chain.stages:
        match stage:
            case stages.Filter():
                x = _filter(stage, x, signal)
            case stages.Average():
                x = _average(stage, x, signal)
            case stages.Snv():
                x = _snv(x, signal)
            case stages.Detrend():
                x = _detrend(stage, x, signal)
        signal = stage.output
    return x


def _filter(stage: stages.Filter, x: Tensor, signal: Signal) -> Tensor:
    used = np.flatnonzero(stage.taps)
    windows = x[:, _ranges(signal.starts, stage.output.segments, stage.stride)[:, None] + used]
    return _rounded(windows @ np.array(stage.taps)[used], 1 << stage.shift)


def _average(stage: stages.Average, x: Tensor, signal: Signal) -> Tensor:
    firsts = np.concatenate(
        [
            start + np.arange(0, bands, stage.size)
            for start, bands in zip(signal.starts, signal.segments, strict=True)
        ]
    )
    counts = np.diff(firsts, append=sum(signal.segments))
    running = x.op("CumSum", 1)
    sums = running[:, firsts + counts - 1] - (running - x)[:, firsts]
    return _rounded(sums * stage.gain, counts)


def _snv(x: Tensor, signal: Signal) -> Tensor:
    counts = np.array(signal.segments)
    segment_of = np.repeat(np.arange(len(counts)), counts)
    members = segment_of[:, None] == np.arange(len(counts))

    centred = x * counts[segment_of] - (x @ members)[:, segment_of]
    spread = abs(centred) @ members
    up, down = (SNV_SCALE - 1) / (spread + 1) + 1, spread / SNV_SCALE + 1
    scaled = _rounded(centred * up[:, segment_of], down[:, segment_of])
    sd = _square_root(((scaled * scaled) @ members) / (counts - 1) + 1, signal.segments)
    return _rounded(scaled * (1 << SNV_FRACTION_BITS), sd[:, segment_of])


def _square_root(variance: Tensor, segments: tuple[int, ...]) -> Tensor:
    """Newton's method, for as many steps as the smallest root of a row that is not flat needs."""
    start = 2 * SNV_SCALE
    smallest = SNV_SCALE // (4 * max(segments))
    root, guess = variance.like(start), start
    while guess > smallest:
        guess = (guess + smallest**2 // guess) // 2
        root = (root + variance / root) / 2
    root = (root + variance / root) / 2
    # The iteration may end one above the root.
    return root - (root * root > variance).astype(np.int64)


def _detrend(stage: stages.Detrend, x: Tensor, signal: Signal) -> Tensor:
    basis = np.zeros((3 * len(signal.segments), sum(signal.segments)), dtype=np.int64)
    for segment, (start, bands) in enumerate(zip(signal.starts, signal.segments, strict=True)):
        basis[3 * segment : 3 * segment + 3, start : start + bands] = stage.bases[segment]
    coefficients = _rounded(x @ basis.T, 1 << stage.shift)
    return x - _rounded(coefficients @ basis, 1 << stage.shift)


def _rounded(x: Tensor, divisor: Tensor) -> Tensor:
    """Division, half up. Div truncates toward zero, so the remainder comes off first."""
    raised = x + (divisor / 2 if isinstance(divisor, Value) else np.asarray(divisor, dtype=np.int64) // 2)
    return (raised - raised % divisor) / divisor


def _ranges(starts: list[int], lengths: tuple[int, ...], stride: int = 1) -> Integers:
    return np.concatenate(
        [start + stride * np.arange(length) for start, length in zip(starts, lengths, strict=True)]
    )


class Features:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        integers = write_features(spec)
        self._session = Session(integers.graph.serialise({"features": integers}))

    def integers(self, fixed_absorbance: Integers) -> Integers:
        return self._session.run(fixed_absorbance, ["features"])[0]

    def __call__(self, absorbance: Floats) -> Floats:
        """Features in their natural units. Every one is an integer times a power of two, so exact."""
        fixed, beyond = to_fixed_point(absorbance)
        if beyond.any():
            raise InputError(f"row {beyond.argmax() + 1} has absorbance beyond ±8: check its quantity")
        return self.integers(fixed) * self.spec.units
