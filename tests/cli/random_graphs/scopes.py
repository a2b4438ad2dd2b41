"""Motifs with subgraphs and sequences."""

from dataclasses import replace

import numpy as np
from onnx import helper

from .builder import Value, motif, need, shapes_of, value_info
from .layout import with_axis


def subgraph(b, start, parameters=(), passed=()):
    """A graph that grows from `start`, reads outer values, and ends in the same type and shape."""
    outer_nodes, outer_values = b.nodes, b.values
    b.nodes, b.values = [], list(outer_values)
    try:
        y = b.grow(start, b.pick(1, 2))
        need(y.dtype == start.dtype and np.array_equal(y.shapes, start.shapes))
        results = [value_info(b.node("Identity", v)) for v in (*passed, y)]
        return helper.make_graph(b.nodes, b.name(), list(map(value_info, parameters)), results)
    finally:
        b.nodes, b.values = outer_nodes, outer_values


@motif(3)
def branches(b, x):
    condition = b.const(b.chance(0.5), "bool") if b.chance(0.3) else b.input("bool", [])
    bodies = {"then_branch": subgraph(b, x), "else_branch": subgraph(b, x)}
    return b.node("If", condition, dims=x.shapes.T, dtype=x.dtype, rounds=True, **bodies)


@motif()
def loop(b, x):
    count, going = (Value(b.name(), dtype, shapes_of([])) for dtype in ("int64", "bool"))
    carried = replace(x, name=b.name(), rounded=x.is_float)
    body = subgraph(b, carried, [count, going, carried], [going])
    trips, start = b.const(b.pick(0, 1, 2)), b.const(True, "bool")
    return b.node("Loop", trips, start, x, dims=x.shapes.T, dtype=x.dtype, rounds=True, body=body)


@motif()
def sequences(b, x):
    need(b.opset >= 11)
    axis = b.axis(x)
    if b.chance(0.5):
        keep = b.pick(0, 1)
        x.static(axis)
        items = b.node("SplitToSequence", x, axis=b.spell(axis, x.rank), keepdims=keep)
        b.values.pop()
        dims = with_axis(x, axis, *[1] * keep)
        return b.node("SequenceAt", items, b.const(b.pick(0, -1)), dims=dims)
    items = b.node("SequenceInsert", b.node("SequenceConstruct", x), x)
    del b.values[-2:]
    stacks = b.pick(0, 1)
    dims = with_axis(x, axis, *([2, x.shapes[:, axis]] if stacks else [2 * x.shapes[:, axis]]))
    return b.node("ConcatFromSequence", items, dims=dims, axis=axis, new_axis=stacks)
