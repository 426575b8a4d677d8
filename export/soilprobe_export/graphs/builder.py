"""ONNX graphs, written as numpy arithmetic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

from soilprobe_edge.model.runtime import BATCH_SIZE_KEY

DEFAULT_BATCH_SIZE = 64

# onnx's own defaults run ahead of what onnxruntime loads.
IR_VERSION = 10
OPSETS = {"": 21, "ai.onnx.ml": 3}


_UFUNCS: dict[np.ufunc, str] = {
    np.absolute: "Abs",
    np.add: "Add",
    np.divide: "Div",
    np.exp: "Exp",
    np.floor: "Floor",
    np.greater: "Greater",
    np.less_equal: "LessOrEqual",
    np.log: "Log",
    np.logical_or: "Or",
    np.matmul: "MatMul",
    np.maximum: "Max",
    np.minimum: "Min",
    np.multiply: "Mul",
    np.negative: "Neg",
    np.remainder: "Mod",
    np.sqrt: "Sqrt",
    np.subtract: "Sub",
}

Tensor = Any
"""A numpy array or a `Value`. A formula written on these both predicts and writes its own graph."""


@dataclass(frozen=True, eq=False)
class Value(NDArrayOperatorsMixin):
    """A tensor in a graph. numpy arithmetic on it adds nodes; on integers, `/` truncates toward zero."""

    graph: "Graph"
    name: str
    dtype: np.dtype[Any]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Tensor, **options: Any) -> "Value":
        # A formula may work in place to be quick on arrays. Here it gets a new value, and must use that.
        if (
            method != "__call__"
            or options.keys() - {"out"}
            or not isinstance(options.get("out", [self])[0], Value)
        ):
            raise TypeError("a graph's values cannot be reduced by a ufunc, or written into an array")
        compares = ufunc in (np.greater, np.less_equal)
        return self.graph.node(
            _UFUNCS[ufunc], list(map(self.like, inputs)), np.bool_ if compares else self.dtype
        )

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.hstack:
            return self.graph.node("Concat", list(map(self.like, arguments[0])), self.dtype, axis=1)
        if function is np.where:
            dtype = next((one.dtype for one in arguments[1:] if isinstance(one, Value)), np.dtype(np.float64))
            branches = [
                one if isinstance(one, Value) else self.graph.constant(one, dtype) for one in arguments[1:]
            ]
            return self.graph.node("Where", [arguments[0], *branches], dtype)
        return NotImplemented

    def __getitem__(self, key: tuple[slice, Any]) -> "Value":
        """`value[:, columns]`, by indices or by a slice with both ends."""
        columns = key[1]
        if isinstance(columns, slice):
            return self.op("Slice", *map(self.indices, ([columns.start], [columns.stop], [1])))
        return self.op("Gather", self.indices(columns), axis=1)

    def astype(self, dtype: DTypeLike) -> "Value":
        return self.graph.node("Cast", [self], dtype, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, *shape: int) -> "Value":
        return self.op("Reshape", self.indices(shape))

    def sum(self, axis: int, keepdims: bool = False) -> "Value":
        return self.op("ReduceSum", self.indices([axis]), keepdims=int(keepdims))

    def clip(self, low: Tensor, high: Tensor) -> "Value":
        return self.op("Max", low).op("Min", high)

    def op(self, kind: str, *others: Tensor, **attributes: Any) -> "Value":
        """Any operator whose result has this value's type."""
        return self.graph.node(kind, [self, *map(self.like, others)], self.dtype, **attributes)

    def like(self, other: Tensor) -> "Value":
        return other if isinstance(other, Value) else self.graph.constant(other, self.dtype)

    def indices(self, indices: ArrayLike) -> "Value":
        return self.graph.constant(indices, np.int64)


def kth_smallest(columns: Tensor, k: int) -> Tensor:
    """Of each row, counting from 1, as [rows, 1]."""
    if not isinstance(columns, Value):
        return np.partition(columns, k - 1, axis=1)[:, k - 1 : k]
    inputs, outputs = [columns, columns.indices([k])], [columns.dtype, np.dtype(np.int64)]
    return columns.graph.node_with_outputs("TopK", inputs, outputs, axis=1, largest=0)[0][:, k - 1 : k]


class Graph:
    """A graph with one input of [rows, columns]."""

    def __init__(self, input_name: str, dtype: DTypeLike, columns: int) -> None:
        self.input = Value(self, input_name, np.dtype(dtype))
        self._columns = columns
        self._batch_size = DEFAULT_BATCH_SIZE
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[tuple[str, tuple[int, ...], bytes], onnx.TensorProto] = {}
        self._names = (f"v{number}" for number in count())

    @property
    def operators(self) -> set[str]:
        return {node.op_type for node in self._nodes}

    def limit_batch_size(self, rows: int) -> None:
        """For a graph whose working arrays are large for each row."""
        self._batch_size = min(self._batch_size, rows)

    def constant(self, content: ArrayLike, dtype: DTypeLike) -> Value:
        array = np.asarray(content, dtype=dtype)
        key = (array.dtype.str, array.shape, array.tobytes())
        if key not in self._constants:
            self._constants[key] = numpy_helper.from_array(array, next(self._names))
        return Value(self, self._constants[key].name, array.dtype)

    def node(self, kind: str, inputs: Sequence[Value], dtype: DTypeLike, **attributes: Any) -> Value:
        return self.node_with_outputs(kind, inputs, [dtype], **attributes)[0]

    def node_with_outputs(
        self, kind: str, inputs: Sequence[Value], dtypes: Sequence[DTypeLike], **attributes: Any
    ) -> list[Value]:
        outputs = [Value(self, next(self._names), np.dtype(dtype)) for dtype in dtypes]
        names = [value.name for value in inputs], [value.name for value in outputs]
        self._nodes.append(helper.make_node(kind, *names, **attributes))
        return outputs

    def include(self, model: onnx.ModelProto, argument: Value) -> dict[str, Value]:
        """Run another model, of one input, on `argument`; gives its outputs by name."""
        inner = onnx.compose.add_prefix_graph(model.graph, f"{next(self._names)}_")
        self._nodes.append(helper.make_node("Identity", [argument.name], [inner.input[0].name]))
        self._nodes += [helper.make_node("Constant", [], [one.name], value=one) for one in inner.initializer]
        self._nodes += inner.node
        return {
            named.name: Value(self, one.name, helper.tensor_dtype_to_np_dtype(one.type.tensor_type.elem_type))
            for named, one in zip(model.graph.output, inner.output, strict=True)
        }

    def serialise(self, outputs: Mapping[str, Value]) -> bytes:
        def declare(name: str, value: Value, columns: int | None) -> onnx.ValueInfoProto:
            element = helper.np_dtype_to_tensor_dtype(value.dtype)
            return helper.make_tensor_value_info(name, element, ["rows", columns])

        graph = helper.make_graph(
            self._nodes + [helper.make_node("Identity", [one.name], [name]) for name, one in outputs.items()],
            "soilprobe",
            [declare(self.input.name, self.input, self._columns)],
            [declare(name, value, None) for name, value in outputs.items()],
            list(self._constants.values()),
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        model = helper.make_model(
            graph, ir_version=IR_VERSION, opset_imports=opsets, producer_name="soilprobe"
        )
        helper.set_model_props(model, {BATCH_SIZE_KEY: str(self._batch_size)})
        return bytes(model.SerializeToString())
