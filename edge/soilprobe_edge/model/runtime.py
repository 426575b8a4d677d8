"""The only module that imports onnxruntime."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soilprobe_edge.errors import BundleError

# Read at import. Without it onnxruntime writes a device id under ~/.cache and tries to send telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime  # noqa: TID251

BATCH_SIZE_KEY = "rows_a_run"
"""The key in a graph's metadata that says how many rows it should be given at once."""


class Session:
    """An ONNX graph with one input, run the same way on every machine."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # The optimiser reorders integer arithmetic, which changes its results.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # Waiting threads spin, which costs forty times the CPU of a single prediction.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise BundleError(
                f"onnxruntime {onnxruntime.__version__} cannot load this model ({error}): upgrade onnxruntime"
            ) from error
        self.outputs: list[str] = [output.name for output in self._session.get_outputs()]
        self._input = self._session.get_inputs()[0].name
        self.batch_size = int(self._session.get_modelmeta().custom_metadata_map[BATCH_SIZE_KEY])

    def run(self, rows: NDArray[Any], outputs: Sequence[str], threads: int = 1) -> list[NDArray[Any]]:
        """Rows go in small batches, which keeps the graph's working arrays in cache."""

        def run_batch(start: int) -> Any:
            return self._session.run(outputs, {self._input: rows[start : start + self.batch_size]})

        starts = range(0, len(rows), self.batch_size)
        if threads == 1 or len(starts) == 1:
            batches = list(map(run_batch, starts))
        else:
            with ThreadPoolExecutor(threads) as pool:
                batches = list(pool.map(run_batch, starts))
        return [np.concatenate(parts) for parts in zip(*batches, strict=True)]
