"""Judging a quantized model one operator at a time. End to end, one step can grow without bound."""

import numpy as np
import onnx
from onnx import helper

import judge


def open_for(folder, model, names, optimized=False):
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    onnx.save(model, folder / "probe.onnx")
    return judge.open_session(folder / "probe.onnx", optimized)


def steps_off(folder, before, after, feeds, optimized=False):
    """For each set of inputs and each quantized value that both models name, its error in steps
    when the operator that makes it reads the original's integers."""
    before, after = onnx.load(before), onnx.load(after)
    quantized = {n.output[0] for n in before.graph.node if n.op_type == "QuantizeLinear"}
    makers = [n for n in after.graph.node if n.output[0] in quantized]
    names = [n.output[0] for n in makers]
    if not names:
        return []
    original = open_for(folder, before, names)
    runs = [dict(zip(names, original.run(None, feed), strict=True)) for feed in feeds]
    for node, (name, contents) in zip(makers, runs[0].items(), strict=True):
        node.output[0] += "/fused"
        dtype = helper.np_dtype_to_tensor_dtype(contents.dtype)
        after.graph.input.append(helper.make_tensor_value_info(name, dtype, [None] * contents.ndim))
    result = open_for(folder, after, [n.output[0] for n in makers], optimized)
    errors = []
    for feed, wanted in zip(feeds, runs, strict=True):
        for want, got in zip(wanted.values(), result.run(None, feed | wanted), strict=True):
            assert (want.dtype, want.shape) == (got.dtype, got.shape)
            errors.append(np.abs(want.astype(int) - got))
    return errors
