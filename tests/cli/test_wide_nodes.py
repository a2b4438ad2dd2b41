"""A long list of inputs is rewritten within the limits on steps and memory, which work that grew
with the square of its length would pass."""

from collections import Counter

import onnx
import pytest

from model_files import info, model_of, node, weights
from support import count_ops, parse

WIDTH = 20_000


def operators_left(rwc, nodes):
    """The nodes may read the products p0, p1, ... and the constants w0, w1, ..., and give y."""
    products = [node("Mul", f"x w{i}", f"p{i}") for i in range(WIDTH)]
    stored = [weights(f"w{i}", seed=i) for i in range(WIDTH)]
    model = model_of([*products, *nodes], initializer=stored)
    model.graph.output[0].CopyFrom(info("y", [None]))
    rwc("apply", rwc.model(model), "-o", "out.onnx", capped=True)
    return Counter(each.op_type for each in onnx.load(rwc.folder / "out.onnx").graph.node)


def test_a_concat_with_many_neighbouring_constants(rwc):
    inputs = " ".join(f"w{i}" if i % 3 else f"p{i}" for i in range(WIDTH))
    assert operators_left(rwc, [node("Concat", inputs, "y", axis=0)])["Concat"] == 1


def test_a_sequence_that_is_appended_to_many_times(rwc):
    appends = [node("SequenceInsert", f"s{i} p{i}", f"s{i + 1}") for i in range(WIDTH)]
    join = node("ConcatFromSequence", f"s{WIDTH}", "y", axis=0)
    left = operators_left(rwc, [node("SequenceEmpty", "", "s0"), *appends, join])
    assert left["SequenceInsert"] == WIDTH - 256


@pytest.mark.parametrize("read", ["Identity(u)", "Slice(x{0}, i{0}, i{1})", "Gather(x{0}, i{0})"])
def test_a_tensor_that_is_assigned_to_row_by_row(rwc, read):
    rows = 2000
    places = ", ".join(f"int64[1] i{i} = {{{i}}}, int64[1,1] j{i} = {{{i}}}" for i in range(rows))
    nodes = " ".join(
        f"r{i} = {read.format(i, i + 1)} t{i} = Tanh(r{i}) x{i + 1} = ScatterND(x{i}, j{i}, t{i})"
        for i in range(rows - 1)
    )
    signature = f"(float[{rows},1] x0, float[1,1] u) => (float[{rows},1] x{rows - 1})"
    model = parse(f"g {signature} <{places}> {{ {nodes} }}")
    rwc("apply", rwc.model(model), "-o", "out.onnx", capped=True)
    assert count_ops(rwc.folder / "out.onnx").total() <= count_ops(model).total()
