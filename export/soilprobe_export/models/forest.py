"""The random forest."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost
from numpy.typing import NDArray

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.models.base import Regressor, Scaling, as_measured

# The share of distinct rows in a bootstrap sample; xgboost draws without replacement.
_BOOTSTRAP_SHARE = 0.632
_LIBRARY_ROWS_PER_LEAF_ROW = 2400
"""Leaves grow with a large library. That holds 500 trees to about 16 MB, so that ten forests fit one bundle."""


class Forest(Regressor):
    """Breiman's random forest, grown by xgboost. X is [rows, features], and y is [rows].

    Args:
        trees: How many to grow.
        feature_share: The share of the features that each split chooses among.
        leaf_rows: The fewest rows in a leaf. Beyond 7,200 rows it grows with the library.
        bins: The number of quantiles that each feature is cut into.

    Example:
        soilprobe.Forest(trees=200).fit(features, carbon).predict(new_features)
    """

    def __init__(
        self,
        trees: int = 500,
        *,
        feature_share: float = 1 / 3,
        leaf_rows: int = 3,
        bins: int = 32,
        random_state: int = 0,
    ) -> None:
        self.trees = trees
        self.feature_share = feature_share
        self.leaf_rows = leaf_rows
        self.bins = bins
        self.random_state = random_state

    @property
    def settings(self) -> dict[str, Any]:
        return {"trees": self.trees, "leaf rows": self.leaf_rows_}

    def write_onnx(self, features: Tensor) -> Tensor:
        return self._unscaled(_Nodes.of(self.booster_).walk(self._inputs(features)))

    def _fit(self, X: Floats, y: Floats, groups: Integers | None, noise: Floats | None) -> None:
        # Tree learners take tiny differences, of features or of the target, for none.
        self.scaling_, self.target_scaling_ = Scaling.of(X), Scaling.of(y)
        rows = xgboost.QuantileDMatrix(
            self._inputs(as_measured(X, noise)), self.target_scaling_(y), max_bin=self.bins, nthread=1
        )
        self.leaf_rows_ = max(self.leaf_rows, -(-len(y) // _LIBRARY_ROWS_PER_LEAF_ROW))
        options = {
            "num_parallel_tree": self.trees,
            "subsample": _BOOTSTRAP_SHARE,
            "colsample_bynode": self.feature_share,
            "min_child_weight": self.leaf_rows_,
            "max_bin": self.bins,
            "max_depth": 0,
            "learning_rate": 1,
            "reg_lambda": 0,
            "base_score": 0,
            "nthread": 1,
            "seed": self.random_state,
        }
        self.booster_ = xgboost.train(options, rows, num_boost_round=1)

    def _predict(self, X: Floats) -> Floats:
        return np.asarray(self._unscaled(self.booster_.inplace_predict(self._inputs(X))[:, None]))

    def _inputs(self, X: Tensor) -> Tensor:
        return self.scaling_(X).astype(np.float32)

    def _unscaled(self, y: Tensor) -> Tensor:
        return y.astype(np.float64) * self.target_scaling_.sd + self.target_scaling_.mean


@dataclass(frozen=True)
class _Nodes:
    """Every tree's nodes in flat arrays, for a graph that steps down all the trees at once.

    onnxruntime's own tree operators take over a hundred bytes a node while loading; these take sixteen.
    """

    roots: NDArray[np.int32]
    feature: NDArray[np.int32]
    threshold: NDArray[np.float32]
    left: NDArray[np.int32]
    """The right child is the next node. A leaf is its own left child, and no value reaches its threshold."""
    value: NDArray[np.float32]

    @classmethod
    def of(cls, booster: xgboost.Booster) -> "_Nodes":
        trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
        left, feature, number = (
            np.concatenate([tree[key] for tree in trees])
            for key in ("left_children", "split_indices", "split_conditions")
        )
        sizes = np.array([len(tree["left_children"]) for tree in trees])
        roots, leaf = sizes.cumsum() - sizes, left < 0
        return cls(
            roots.astype(np.int32),
            np.where(leaf, 0, feature).astype(np.int32),
            np.where(leaf, np.inf, number).astype(np.float32),
            np.where(leaf, np.arange(len(left)), left + roots.repeat(sizes)).astype(np.int32),
            np.where(leaf, number, 0).astype(np.float32),
        )

    @property
    def depth(self) -> int:
        level, depth = self.roots, 0
        while len(level := self.left[level[self.left[level] != level]]):
            level, depth = np.concatenate([level, level + 1]), depth + 1
        return depth

    def walk(self, x: Tensor) -> Tensor:
        feature, threshold, left, value = (
            x.graph.constant(table[None], table.dtype)
            for table in (self.feature, self.threshold, self.left, self.value)
        )
        node = (x[:, 0:1] > np.inf).astype(np.int32) + self.roots

        def at(table: Tensor) -> Tensor:
            # GatherElements is several times quicker than Gather for single numbers.
            return table.op("GatherElements", node.reshape(1, -1), axis=1).reshape(-1, len(self.roots))

        for _ in range(self.depth):
            node = at(left) + (at(threshold) <= x.op("GatherElements", at(feature), axis=1)).astype(np.int32)
        return at(value).astype(np.float64).sum(axis=1, keepdims=True)
