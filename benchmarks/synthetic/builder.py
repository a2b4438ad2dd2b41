"""Builds a model as protobuf bytes.

Encoded messages merge when they are joined, so the small parts come from the onnx package, once
each, and the rest is concatenation. That makes a million nodes in seconds, and lets weights go
straight to their data file.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, helper

NOISE = 2**22 + 15  # A prime, so that weights start at different places.
SMALLEST_EXTERNAL = 1024
FLOAT: np.dtype[Any] = np.dtype(np.float32)


def field(number: int, contents: bytes) -> bytes:
    head, size = [number << 3 | 2], len(contents)
    while size > 0x7F:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*head, size]) + contents


@functools.cache
def node_head(op_type: str, **attrs: Any) -> bytes:
    return bytes(helper.make_node(op_type, [], [], **attrs).SerializeToString())


@functools.cache
def tensor_head(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    code = helper.np_dtype_to_tensor_dtype(dtype)
    return bytes(TensorProto(dims=shape, data_type=code).SerializeToString())


def value_info(number: int, name: str, shape: list[int], dtype: np.dtype[Any]) -> bytes:
    info = helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
    return field(number, info.SerializeToString())


class Graph:
    def __init__(self) -> None:
        self.nodes: list[bytes] = []
        self.rest = [field(GraphProto.NAME_FIELD_NUMBER, b"synthetic")]

    def result(self, name: str, shape: list[int], dtype: np.dtype[Any] = FLOAT) -> None:
        self.rest.append(value_info(GraphProto.OUTPUT_FIELD_NUMBER, name, shape, dtype))

    def as_field(self, number: int) -> bytes:
        return field(number, b"".join(self.nodes + self.rest))


class Builder:
    """Collects nodes and seeded random initializers under fresh names. The input is `x`."""

    def __init__(self, data_file: BinaryIO | None = None) -> None:
        self.graph = Graph()
        self.data_file = data_file
        self.numbers = itertools.count()
        self.noise = np.random.default_rng(0).standard_normal(NOISE, np.float32)
        self.position = 0
        self.dtype = FLOAT  # Of the weights, the input and the output.

    def add_node(self, head: bytes, *inputs: str) -> str:
        n = next(self.numbers)
        parts = [field(NodeProto.INPUT_FIELD_NUMBER, name.encode()) for name in inputs]
        parts.append(field(NodeProto.OUTPUT_FIELD_NUMBER, b"v%d" % n))
        parts.append(field(NodeProto.NAME_FIELD_NUMBER, b"n%d" % n))
        self.graph.nodes.append(field(GraphProto.NODE_FIELD_NUMBER, b"".join(parts) + head))
        return f"v{n}"

    def op(self, op_type: str, *inputs: str, **attrs: int | tuple[int, ...]) -> str:
        return self.add_node(node_head(op_type, **attrs), *inputs)

    @contextmanager
    def subgraph(self) -> Iterator[Graph]:
        outer, self.graph = self.graph, Graph()
        yield self.graph
        self.graph = outer

    def branch(self, condition: str, then_branch: Graph, else_branch: Graph) -> str:
        head = node_head("If")
        for name, graph in (("then_branch", then_branch), ("else_branch", else_branch)):
            attr = AttributeProto(name=name, type=AttributeProto.GRAPH).SerializeToString()
            attr += graph.as_field(AttributeProto.G_FIELD_NUMBER)
            head += field(NodeProto.ATTRIBUTE_FIELD_NUMBER, attr)
        return self.add_node(head, condition)

    def payload(self, value: NDArray[Any]) -> bytes:
        if not self.data_file or value.nbytes < SMALLEST_EXTERNAL:
            return field(TensorProto.RAW_DATA_FIELD_NUMBER, value.tobytes())
        tensor = TensorProto(data_location=TensorProto.EXTERNAL)
        tensor.external_data.add(key="location", value=Path(self.data_file.name).name)
        tensor.external_data.add(key="offset", value=str(self.data_file.tell()))
        tensor.external_data.add(key="length", value=str(self.data_file.write(value.data)))
        return bytes(tensor.SerializeToString())

    def const(self, value: NDArray[Any]) -> str:
        name = f"w{next(self.numbers)}"
        head = tensor_head(value.dtype, value.shape)
        tensor = head + field(TensorProto.NAME_FIELD_NUMBER, name.encode()) + self.payload(value)
        self.graph.rest.append(field(GraphProto.INITIALIZER_FIELD_NUMBER, tensor))
        return name

    def ints(self, *values: int) -> str:
        return self.const(np.array(values, np.int64))

    def number(self, value: float) -> str:
        return self.const(np.array(value, np.float32))

    def weight(self, *shape: int, std: float = 0.1, mean: float = 0.0) -> str:
        count = math.prod(shape)
        values = self.noise[self.position : self.position + count]
        if len(values) < count:
            values = np.resize(np.roll(self.noise, -self.position), count)
        self.position = (self.position + count) % NOISE
        values = values * np.float32(std)
        values = values + np.float32(mean) if mean else values
        return self.const(values.astype(self.dtype, copy=False).reshape(shape))

    def linear(self, x: str, rows: int, columns: int) -> str:
        product = self.op("MatMul", x, self.weight(rows, columns, std=rows**-0.5))
        return self.op("Add", product, self.weight(columns))

    def norm(self, x: str, width: int) -> str:
        return self.op("LayerNormalization", x, self.weight(width, mean=1), self.weight(width))

    def batchnorm(self, x: str, width: int) -> str:
        return self.op("BatchNormalization", x, *(self.weight(width, mean=m) for m in (1, 0, 0, 1)))

    def model(self, shape: list[int], result: str, result_shape: list[int] | None = None) -> bytes:
        self.graph.rest.append(value_info(GraphProto.INPUT_FIELD_NUMBER, "x", shape, self.dtype))
        self.graph.result(result, result_shape or shape, self.dtype)
        head = ModelProto(ir_version=8, opset_import=[onnx.OperatorSetIdProto(version=18)])
        return bytes(head.SerializeToString()) + self.graph.as_field(ModelProto.GRAPH_FIELD_NUMBER)
