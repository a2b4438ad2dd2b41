"""Small random models for the runtimes' targets, and running them in OpenCV and tract."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from random_nodes import FAMILY_OF, Maker, code

# The families whose every operand may be computed at run time.
FREE_OPERANDS = {"binary", "variadic", "where", "concat", "gather", "matmul", "gemm", "einsum"}


class PlainMaker(Maker):
    """Nodes as networks have them: mostly float, with finite contents and no empty axis."""

    def node(self, op):
        return getattr(self, "make_" + FAMILY_OF[op])(op)

    def shape(self, low=0, high=5):
        return self.several(self.between(low, high), 1, 4)

    def array(self, dtype, shape):
        if dtype in (np.float16, np.float32, np.float64):
            return np.asarray(self.rng.normal(size=shape), np.float32)
        return super().array(dtype, shape)

    def typed(self, op, shape, index=0):
        if "tensor(float)" in onnx.defs.get_schema(op).inputs[index].types and self.chance(0.9):
            return self.array(np.float32, shape)
        return super().typed(op, shape, index)

    def make_reverse(self, op):
        spec = super().make_reverse(op)
        # Old releases of ONNX Runtime are no standard for a sequence of length 0.
        return spec._replace(inputs=[spec.inputs[0], np.maximum(spec.inputs[1], 1)])

    def model(self, op, opset):
        """A model of one node, and its inputs. It may be invalid."""
        spec = self.node(op)
        arrays = {f"x{i}": np.array(a) for i, a in enumerate(spec.inputs) if a is not None}
        free = FAMILY_OF[op] in FREE_OPERANDS
        fed = [name for name in arrays if free and self.chance(0.6)] or ["x0"]
        names = [f"x{i}" if f"x{i}" in arrays else "" for i in range(len(spec.inputs))]
        while not names[-1]:
            names.pop()
        outputs = [f"y{i}" for i in range(spec.output_count)]
        attrs = {name: value for name, value in spec.attrs.items() if value is not None}
        graph = helper.make_graph(
            [helper.make_node(op, names, outputs, **attrs)],
            op,
            [declare(name, arrays[name]) for name in fed],
            [onnx.ValueInfoProto(name=name) for name in outputs],
            [numpy_helper.from_array(a, name) for name, a in arrays.items() if name not in fed],
        )
        imports = [helper.make_opsetid("", opset)]
        model = helper.make_model(graph, opset_imports=imports, ir_version=10)
        return model, {name: arrays[name] for name in fed}


def declare(name, array):
    return helper.make_tensor_value_info(name, code(array.dtype), array.shape)


def in_onnxruntime(path, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(path, options).run(None, feed)


def in_opencv4(path, feed):
    import cv2

    net = cv2.dnn.readNetFromONNX(path)
    for name, array in feed.items():
        net.setInput(array.astype(np.uint8) if array.dtype == np.bool_ else array, name)
    return net.forward([output.name for output in onnx.load(path).graph.output])


def in_tract(path, feed):
    import tract

    runnable = tract.onnx().load(path).into_model().into_runnable()
    return [value.to_numpy() for value in runnable.run(list(feed.values()))]


RUNNERS = {"onnxruntime": in_onnxruntime, "opencv4": in_opencv4, "tract": in_tract}


def find_fault(target, path, feed, expected):
    # A target may narrow the integer inputs.
    types = {v.name: v.type.tensor_type.elem_type for v in onnx.load(path).graph.input}
    feed = {k: v.astype(helper.tensor_dtype_to_np_dtype(types[k])) for k, v in feed.items()}
    try:
        results = RUNNERS[target](path, feed)
    except Exception as error:  # noqa: BLE001  The runtimes' errors share no other base.
        return f"refused: {error}"
    for want, got in zip(expected, results, strict=True):
        # OpenCV has no rank 0 or 1, and gives every type as float.
        if got.shape != want.shape and (want.ndim > 1 or got.size != want.size):
            return f"wrong: {want.shape} became {got.shape}"
        tolerance = 2e-2 if want.dtype == np.float16 else 1e-3
        pair = got.reshape(want.shape).astype(float), want.astype(float)
        if not np.allclose(*pair, tolerance, tolerance, equal_nan=True):
            return f"wrong: {want} became {got}"
    return None


def quieten():
    os.environ.update(OPENCV_LOG_LEVEL="SILENT", RUST_BACKTRACE="0")


class Runtimes:
    """Runs models in another process, since a runtime may crash on a form that it lacks."""

    def __init__(self):
        self.pool = None

    def fault(self, target, path, feed, expected):
        """What goes wrong when the target's runtime runs the file, or None."""
        context = multiprocessing.get_context("spawn")
        self.pool = self.pool or ProcessPoolExecutor(1, context, initializer=quieten)
        try:
            return self.pool.submit(find_fault, target, str(path), feed, expected).result()
        except BrokenProcessPool:
            self.close()
            return "crashed"

    def close(self):
        if self.pool:
            self.pool.shutdown()
        self.pool = None
