"""Fitted estimators as ONNX."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from soilprobe_edge.errors import BundleError, InputError
from soilprobe_edge.model.runtime import Session
from soilprobe_export.graphs.builder import OPSETS, Graph, Tensor


def write(estimator: Any, features: Tensor) -> Tensor:
    """Add `estimator.predict` (or `.transform`) of float64 features; the result is float64 [rows, outputs]."""
    if hasattr(estimator, "write_onnx"):
        return estimator.write_onnx(features)
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            features = features if step in (None, "passthrough") else write(step, features)
        return features
    if type(estimator) is StandardScaler:
        # skl2onnx multiplies by the inverse, and one last bit can send a row down another branch of a tree.
        centred = features - estimator.mean_ if estimator.with_mean else features
        return centred / estimator.scale_ if estimator.with_std else centred
    return _through_skl2onnx(estimator, features)


def _through_skl2onnx(estimator: Any, features: Tensor) -> Tensor:
    """In float64 where onnxruntime has the kernels for it. Trees have none, and compare in float32 anyway."""
    from skl2onnx import to_onnx

    width, failure = estimator.n_features_in_, None
    for dtype in (np.float32,) if _is_made_of_trees(estimator) else (np.float64, np.float32):
        try:
            model = to_onnx(estimator, np.zeros((1, width), dtype), target_opset=dict(OPSETS))
            if dtype is np.float64:
                trial = Graph("features", dtype, width)
                Session(trial.serialise(trial.include(model, trial.input)))
        except (RuntimeError, TypeError, ValueError, BundleError) as error:
            failure = error
            continue
        result = next(iter(features.graph.include(model, features.astype(dtype)).values())).astype(np.float64)
        return result.reshape(-1, 1) if hasattr(estimator, "predict") else result
    reason = str(failure).splitlines()[0]
    raise InputError(
        f"{type(estimator).__name__} cannot be written as ONNX ({reason}): use another estimator"
    )


def _is_made_of_trees(estimator: Any) -> bool:
    return hasattr(np.ravel(getattr(estimator, "estimators_", [estimator]))[0], "tree_")
