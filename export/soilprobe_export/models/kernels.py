"""Covariances between soils, as terms that add and multiply.

A term names the input that it looks at, so one kernel can span spectra, cores, fields, depths and places:

    spectral_kernel(stretch, 0.3) + 0.1 * Same("field") + Same("core") * Matern("depth", np.array([[1 / 30]]))

Given a graph's values in place of arrays, the same terms write their ONNX.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_export.graphs.builder import Tensor

Points = Mapping[str, Tensor]
"""Inputs by name, with a row for each soil: [rows, dimensions] for coordinates, and [rows] for labels."""
Predictor = Callable[[Points], Tensor]
SPECTRUM = "spectrum"


class Kernel(ABC):
    @abstractmethod
    def between(self, first: Points, second: Points) -> Tensor:
        """The covariances, as a new array that broadcasts to [first's rows, second's rows]."""

    def diagonal(self, points: Points) -> Tensor:
        """The variances, as something that broadcasts to [rows]."""
        return 1.0

    @classmethod
    def predictor(cls, kernels: Sequence[Self], centres: Points, weights: Floats) -> Predictor:
        """Gives `between(points, centres) @ weights` for each of several kernels of one form, as [rows, kernels].

        `weights` is [kernels, centres]. Terms that go into a bundle do the same with less work and storage.
        """
        return lambda points: np.hstack(
            [
                kernel.between(points, centres) @ own[:, None]
                for kernel, own in zip(kernels, weights, strict=True)
            ]
        )

    def __add__(self, other: "Kernel") -> "Sum":
        return Sum(self, other)

    def __mul__(self, other: "Kernel") -> "Product":
        return Product(self, other)

    def __rmul__(self, variance: float) -> "Scaled":
        return Scaled(variance, self)


@dataclass(frozen=True)
class _OnCoordinates(Kernel):
    name: str
    stretch: Floats
    """[dimensions, dimensions]. The input is multiplied by this first."""

    @property
    def metric(self) -> Floats:
        return self.stretch @ self.stretch.T

    def _stretched(self, points: Points) -> Tensor:
        """In the precision of the input."""
        return points[self.name] @ self.stretch.astype(points[self.name].dtype)


class Matern(_OnCoordinates):
    """Matérn 3/2: (1 + d) exp(-d), at a distance d."""

    def between(self, first: Points, second: Points) -> Tensor:
        return self.with_decay(first, second)[0]

    def with_decay(self, first: Points, second: Points) -> tuple[Tensor, Tensor]:
        """The covariances, and exp(-d), which is minus twice their slope in d²."""
        a, b = self._stretched(first), self._stretched(second)
        return self._at(a @ (-2 * b.T), (a * a).sum(axis=1, keepdims=True), (b * b).sum(axis=1))

    @classmethod
    def predictor(cls, kernels: Sequence[Self], centres: Points, weights: Floats) -> Predictor:
        # The kernels share the centres as they are, so that a bundle stores them once.
        name = kernels[0].name
        at, (count, rows), dimensions = centres[name], weights.shape, centres[name].shape[1]
        metrics, across = np.hstack([kernel.metric for kernel in kernels]), -2 * at.T
        centre_norms = np.array([(kernel._stretched(centres) ** 2).sum(axis=1) for kernel in kernels])

        def predict(points: Points) -> Tensor:
            measured = (points[name] @ metrics).reshape(-1, count, dimensions)
            norms = (measured * points[name].reshape(-1, 1, dimensions)).sum(axis=2, keepdims=True)
            products = (measured.reshape(-1, dimensions) @ across).reshape(-1, count, rows)
            return (cls._at(products, centre_norms, norms)[0] * weights).sum(axis=2)

        return predict

    @staticmethod
    def _at(products: Tensor, norms: Tensor, other_norms: Tensor) -> tuple[Tensor, Tensor]:
        """From -2 a·b, a·a and b·b. It works in the first one's memory: this is where training spends its time."""
        squares = products
        squares += norms
        squares += other_norms
        distances = np.sqrt(np.maximum(squares, 0.0, out=squares), out=squares)
        decay = np.exp(-distances)
        distances += 1.0
        distances *= decay
        return distances, decay


class Linear(_OnCoordinates):
    """The inner product."""

    def between(self, first: Points, second: Points) -> Tensor:
        return self._stretched(first) @ self._stretched(second).T

    def diagonal(self, points: Points) -> Tensor:
        return (self._stretched(points) ** 2).sum(axis=1)

    @classmethod
    def predictor(cls, kernels: Sequence[Self], centres: Points, weights: Floats) -> Predictor:
        name = kernels[0].name
        slopes = np.column_stack(
            [k.metric @ (own @ centres[name]) for k, own in zip(kernels, weights, strict=True)]
        )
        return lambda points: points[name] @ slopes


@dataclass(frozen=True)
class Constant(Kernel):
    """A level that all soils share."""

    def between(self, first: Points, second: Points) -> Tensor:
        return 1.0

    @classmethod
    def predictor(cls, kernels: Sequence[Self], centres: Points, weights: Floats) -> Predictor:
        return lambda points: weights.sum(axis=1)


@dataclass(frozen=True)
class Same(Kernel):
    """1 between soils with the same label, such as those of one core, and 0 between others."""

    name: str

    def between(self, first: Points, second: Points) -> Tensor:
        return (first[self.name][:, None] == second[self.name]).astype(np.float64)


@dataclass(frozen=True)
class Scaled(Kernel):
    variance: float
    kernel: Kernel

    def between(self, first: Points, second: Points) -> Tensor:
        covariances = self.kernel.between(first, second)
        covariances *= self.variance
        return covariances

    def diagonal(self, points: Points) -> Tensor:
        return self.variance * self.kernel.diagonal(points)

    @classmethod
    def predictor(cls, kernels: Sequence[Self], centres: Points, weights: Floats) -> Predictor:
        variances = np.array([[one.variance] for one in kernels])
        return predictor([one.kernel for one in kernels], centres, variances * weights)


@dataclass(frozen=True)
class Sum(Kernel):
    left: Kernel
    right: Kernel

    def between(self, first: Points, second: Points) -> Tensor:
        covariances = self.left.between(first, second)
        covariances += self.right.between(first, second)
        return covariances

    def diagonal(self, points: Points) -> Tensor:
        return self.left.diagonal(points) + self.right.diagonal(points)

    @classmethod
    def predictor(cls, kernels: Sequence[Self], centres: Points, weights: Floats) -> Predictor:
        left = predictor([one.left for one in kernels], centres, weights)
        right = predictor([one.right for one in kernels], centres, weights)
        return lambda points: left(points) + right(points)


@dataclass(frozen=True)
class Product(Kernel):
    left: Kernel
    right: Kernel

    def between(self, first: Points, second: Points) -> Tensor:
        return self.left.between(first, second) * self.right.between(first, second)

    def diagonal(self, points: Points) -> Tensor:
        return self.left.diagonal(points) * self.right.diagonal(points)


def predictor(kernels: Sequence[Kernel], centres: Points, weights: Floats) -> Predictor:
    """See `Kernel.predictor`."""
    return type(kernels[0]).predictor(kernels, centres, weights)


def spectral_kernel(stretch: Floats, linear: float) -> Sum:
    """Soils with like spectra are alike (the left term), about a linear trend and a level (the right)."""
    return Matern(SPECTRUM, stretch) + (linear * Linear(SPECTRUM, stretch) + Constant())
