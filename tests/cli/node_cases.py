"""ONNX's own node tests. Collecting them is slow, so they are kept in the build folder."""

import functools
import os
import pickle
import warnings
from typing import NamedTuple

import numpy as np
import onnx

from support import RWC


class Case(NamedTuple):
    """A model, with values for its inputs and outputs. Each tensor is a numpy array."""

    name: str
    model: onnx.ModelProto
    inputs: list
    outputs: list
    rtol: float
    atol: float

    @property
    def on_tensors(self):
        graph = self.model.graph
        return all(value.type.HasField("tensor_type") for value in [*graph.input, *graph.output])


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def collect():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from onnx.backend.test.case.node import collect_testcases

        np.random.seed(0)
        found = collect_testcases(None)
    for case in found:
        inputs, outputs = ([as_array(value) for value in side] for side in case.data_sets[0])
        yield Case(case.name, case.model, inputs, outputs, case.rtol, case.atol)


@functools.cache
def node_cases():
    """Every case, sorted by name. They are shared: copy a model before changing it."""
    cache = RWC.parent / f"node_cases-{onnx.__version__}-{np.__version__}.pickle"
    if cache.exists():
        return pickle.loads(cache.read_bytes())
    cases = sorted(collect(), key=lambda case: case.name)
    partial = cache.with_suffix(f".{os.getpid()}")
    partial.write_bytes(pickle.dumps(cases))
    partial.replace(cache)
    return cases
