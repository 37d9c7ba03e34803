"""A small vocabulary for writing ONNX graphs by hand."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Value = str | NDArray[Any] | np.generic
_MICROSOFT = "com.microsoft"


class Builder:
    """Collects nodes. An operand is the name of a tensor, or an array that becomes a constant."""

    def __init__(self, names: Iterator[int] | None = None) -> None:
        self._names = names or count()
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def branch(self) -> "Builder":
        """A builder for a subgraph, which may read this graph's tensors."""
        return Builder(self._names)

    def name(self) -> str:
        return f"t{next(self._names)}"

    def op(self, kind: str, *operands: Value, **attributes: Any) -> str:
        return self.ops(1, kind, *operands, **attributes)[0]

    def ops(self, outputs: int, kind: str, *operands: Value, **attributes: Any) -> list[str]:
        """`kind` starts with "ms." for ONNX Runtime's own operators."""
        names = [self.name() for _ in range(outputs)]
        self.nodes.append(
            helper.make_node(
                kind.removeprefix("ms."),
                [self._operand(value) for value in operands],
                names,
                domain=_MICROSOFT if kind.startswith("ms.") else "",
                **attributes,
            )
        )
        return names

    def graph(
        self, inputs: list[onnx.ValueInfoProto], outputs: list[onnx.ValueInfoProto]
    ) -> onnx.GraphProto:
        return helper.make_graph(self.nodes, self.name(), inputs, outputs, self.constants)

    def model(
        self, inputs: list[onnx.ValueInfoProto], outputs: dict[str, tuple[str, type]]
    ) -> onnx.ModelProto:
        """`outputs` maps each public name to a two-dimensional tensor and its type."""
        declared = []
        for name, (value, dtype) in outputs.items():
            self.nodes.append(helper.make_node("Identity", [value], [name]))
            declared.append(tensor(name, dtype, [None, None]))
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_MICROSOFT, 1)]
        return helper.make_model(self.graph(inputs, declared), opset_imports=opsets, ir_version=9)

    def _operand(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(np.asarray(value), self.name()))
        return self.constants[-1].name


def tensor(name: str, dtype: type, shape: list[str | int | None] | None) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, kind, shape)


def ints(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)
