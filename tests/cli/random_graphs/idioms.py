"""Models made of the long ways in which exporters spell fills, assignments, lists and sizes."""

from dataclasses import replace
from functools import partial

import numpy as np
from onnx import numpy_helper

from . import layout
from .builder import MOTIFS, Builder, Value, need, shapes_of
from .layout import END, concat, cut, extent, extents, scratch, squeeze, unsqueeze, with_axis


def filled(b: Builder, x: Value, number: int) -> Value:
    """A tensor of x's type and shape that holds one number."""
    shape = extents(b, x, range(x.rank))
    element = np.full([1], number).astype(x.dtype)
    if b.chance(0.5):
        value = numpy_helper.from_array(element)
        return b.node("ConstantOfShape", shape, dims=x.shapes.T, dtype=x.dtype, value=value)
    one = b.const(element.reshape([1] * x.rank), x.dtype)
    return b.node(b.pick("Expand", "Tile"), one, shape, dims=x.shapes.T)


def with_uniform(b: Builder, x: Value) -> Value:
    need(x.is_float)
    fill = filled(b, b.pick(x, x, b.partner(x)), b.pick(0, 1, 1, 2))
    for _ in range(b.pick(0, 1, 2)):
        move = b.pick(layout.unit_axes, layout.transposes, layout.slices, layout.concats, None)
        fill = move(b, fill) if move else b.math(b.pick("Sub", "Mul"), b.pick(1, -2), fill)
    if b.chance(0.2):
        condition = b.node("Cast", fill, dtype="bool", to=9)
        return b.broadcast("Where", condition, x, b.partner(x), dtype=x.dtype)
    return b.math(b.pick("Add", "Sub", "Mul"), x, fill) if b.chance(0.8) else fill


def counter(b: Builder, x: Value, axis: int) -> Value:
    limit = squeeze(b, extent(b, x, axis), 0)
    return b.node("Range", b.const(0), limit, b.const(1), dims=[x.shapes[:, axis]])


def coordinates(b: Builder, x: Value, bounds: list[tuple[int, int, int]]) -> Value:
    """The positions of a slice of the first axes of x, as PyTorch computes them."""
    runs = [counter(b, x, axis) for axis in range(len(bounds))]
    runs = [
        run if bound == (0, END, 1) else cut(b, run, 0, *bound)
        for run, bound in zip(runs, bounds, strict=True)
    ]
    grid = concat(b, [extent(b, run, 0) for run in runs], 0)
    dims = [run.shapes[:, 0] for run in runs]
    columns = []
    for axis, run in enumerate(runs):
        for _ in runs[axis + 1 :]:
            run = unsqueeze(b, run, run.rank)
        columns.append(unsqueeze(b, b.node("Expand", run, grid, dims=dims), len(runs)))
    return concat(b, columns, len(runs))


def box(b: Builder, x: Value) -> tuple[Value, Value]:
    """A slice of x, and its positions."""
    ranges = [(0, 1, 1), (1, END, 1), (1, 3, 1), (0, 2, 1), (2, 4, 1), (-1, END, 1), (0, END, 2)]
    bounds = [(0, END, 1)] * (b.axis(x) + 1)
    for axis in (-1, b.pick(-1, -1, -1, 0)):
        bounds[axis] = b.pick(bounds[axis], *ranges)
    part = x
    for axis, bound in enumerate(bounds):
        part = part if bound == (0, END, 1) else cut(b, part, axis, *bound)
    return part, scratch(b, lambda: coordinates(b, x, bounds))


def assignments(b: Builder, x: Value) -> Value:
    need(x.is_float)
    for _ in range(b.pick(1, 2, 3)):
        part, positions = box(b, x)
        updates = b.node("Neg", part) if b.chance(0.7) else filled(b, part, 2)
        x = b.node("ScatterND", x, positions, updates)
    return x


def moved_assignments(b: Builder, x: Value) -> Value:
    """As PyTorch's newer exporter writes them: on the first axis, or with ScatterElements."""
    need(x.is_float)
    axis = b.axis(x)
    size, perm = x.static(axis), list(range(x.rank))
    perm[0], perm[axis] = axis, 0
    for start, end, step in b.pick(
        [(0, END, 2), (1, END, 2)], [(0, 1, 1), (1, 3, 1)], [(-1, END, 1)]
    ):
        rows = np.arange(size)[start:end:step]
        updates = b.node("Neg", cut(b, b.pick(x, b.node("Abs", x)), axis, start, end, step))
        if len(rows) == 1 and b.chance(0.5):
            indices = filled(b, replace(updates, dtype="int64"), start)
            x = b.node("ScatterElements", x, indices, updates, axis=b.spell(axis, x.rank))
        else:
            data, updates = (layout.transpose(b, t, perm) for t in (x, updates))
            x = layout.transpose(
                b, b.node("ScatterND", data, b.const(rows[:, None]), updates), perm
            )
    return x


def interleaved(b: Builder, x: Value) -> Value:
    need(x.is_float)
    axis, y = b.axis(x), filled(b, x, 0)
    for start in b.pick((0, 1), (1, 0), (1, 1)):
        bounds = [*[(0, END, 1)] * axis, (start, END, 2)]
        positions = scratch(b, partial(coordinates, b, x, bounds))
        y = b.node("ScatterND", y, positions, b.node("Neg", cut(b, x, axis, start, END, 2)))
    return y


def lookups(b: Builder, x: Value) -> Value:
    if b.chance(0.5):
        part, positions = box(b, x)
        return b.node("GatherND", x, positions, dims=part.shapes.T)
    axis = b.axis(x)
    places = scratch(b, lambda: unsqueeze(b, counter(b, x, axis), b.pick(0, 1)))
    return b.node("Gather", x, places, dims=with_axis(x, axis, *places.shapes.T), axis=axis)


def split(b: Builder, x: Value, axis: int, sizes: list[int]) -> list[Value]:
    first = b.moved("Split", x, {"split": sizes}, dims=with_axis(x, axis, sizes[0]), axis=axis)
    others = [
        replace(first, name=b.name(), shapes=shapes_of(with_axis(x, axis, n))) for n in sizes[1:]
    ]
    b.nodes[-1].output.extend(other.name for other in others)
    b.values.extend(others)
    return [first, *others]


def seams(b: Builder, x: Value) -> Value:
    axis = b.axis(x)
    parts = [b.pick(x, cut(b, x, axis, 0, b.pick(1, 2))) for _ in range(b.pick(2, 3, 4))]
    whole = concat(b, parts, axis)
    size = whole.static(axis)
    places = sorted(b.rng.sample(range(1, size), min(size - 1, b.pick(1, 2, 3))))
    if b.chance(0.3):
        return cut(b, whole, axis, places[0], b.pick(places[-1], END))
    pieces = split(b, whole, axis, np.diff([0, *places, size]).tolist())
    return concat(b, pieces[::-1], axis)


def windows(b: Builder, x: Value) -> Value:
    axis, width = b.axis(x), b.pick(1, 2, 3)
    starts = range(0, x.static(axis) - width + 1, b.pick(1, 2, width))
    need(len(starts) > 1)
    parts = [cut(b, x, axis, start, start + width) for start in starts]
    if b.chance(0.4):
        perm = b.rng.sample(range(x.rank), x.rank)
        parts = [layout.transpose(b, part, perm) for part in parts]
    stacked = b.pick(axis, axis, b.rng.randint(0, x.rank))
    return concat(b, [unsqueeze(b, part, stacked) for part in parts], stacked)


def lists(b: Builder, x: Value) -> Value:
    """Cuts an axis into a list, edits that, and joins it again."""
    need(x.is_float)
    axis, keeps = b.axis(x), b.pick(0, 1)
    count, item = x.static(axis), with_axis(x, axis, *[1] * keeps)

    def edit(op: str, *inputs: Value, **attrs: int) -> Value:
        return scratch(b, lambda: b.node(op, *inputs, dims=item, **attrs))

    def place() -> Value:
        return b.const(b.rng.randrange(-count, count))

    items = edit("SplitToSequence", x, axis=b.spell(axis, x.rank), keepdims=keeps)
    if b.chance(0.4):
        items = edit("SequenceConstruct", *[edit("SequenceAt", items, place()) for _ in range(3)])
        count = 3
    for _ in range(b.pick(0, 1, 2)):
        new = edit("Neg", edit("SequenceAt", items, place()))
        items = edit("SequenceInsert", items, new, *[place()] * b.pick(0, 1))
        if b.chance(0.7):
            items = edit("SequenceErase", items, *[place()] * b.pick(0, 1))
        else:
            count += 1
    joined = axis if keeps else b.axis(x)
    dims = with_axis(x, axis, count) if keeps else [*item[:joined], count, *item[joined:]]
    return b.node("ConcatFromSequence", items, dims=dims, axis=joined, new_axis=1 - keeps)


def resized(b: Builder, x: Value) -> Value:
    need(x.dtype == "float32" and x.rank >= 2 and b.opset >= 13)
    factors = [1] * (x.rank - 2) + [b.pick(1, 2, 2, 3, 1.5, 0.5, None) for _ in range(2)]

    def size(axis: int, factor: float | None) -> Value:
        if factor is None:
            return b.const([5])
        if factor == 1:
            return extent(b, x, axis)
        product = b.math("Mul", b.cast(extent(b, x, axis), "float32"), b.const(factor, "float32"))
        return b.node("Cast", b.node("Floor", product), dtype="int64", to=7)

    sizes = scratch(b, lambda: concat(b, list(map(size, range(x.rank), factors)), 0))
    dims = [
        5 if f is None else (n * f).astype(int) for n, f in zip(x.shapes.T, factors, strict=True)
    ]
    modes = ["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"]
    attrs = {"mode": b.pick("nearest", "linear"), "coordinate_transformation_mode": b.pick(*modes)}
    return b.node("Resize", x, None, None, sizes, dims=dims, rounds=True, **attrs)


def recurrent(b: Builder, x: Value) -> Value:
    need(x.dtype == "float32" and x.rank == 3 and x.shapes[:, :2].min() > 0)
    op, gates = b.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    w, r = b.weights(x, 1, gates * 2, x.static(2)), b.weights(x, 1, gates * 2, 2)
    bias = b.pick(None, b.weights(x, 1, gates * 4), b.const(np.zeros((1, gates * 4)), x.dtype))
    batch, lengths = scratch(b, lambda: extent(b, x, 1)), None
    if b.chance(0.5):
        steps = b.const(b.pick(1, x.static(0)), "int32")
        lengths = scratch(b, lambda: b.node("Expand", steps, batch, dims=[x.shapes[:, 1]]))
    shape = scratch(b, lambda: concat(b, [b.const([1]), batch, b.const([2])], 0))
    dims = [1, x.shapes[:, 1], 2]
    states = [
        b.node("Expand", b.const(b.pick(0, 0, 1), x.dtype), shape, dims=dims)
        for _ in range(2 if op == "LSTM" else 1)
    ]
    attrs = {"hidden_size": 2, "direction": b.pick("forward", "reverse")}
    inputs = [x, w, r, bias, lengths, *states]
    return b.node(op, *inputs, dims=[x.shapes[:, 0], *dims], rounds=True, **attrs)


def in_one_batch(b: Builder, x: Value) -> Value:
    """Attention of x on itself, with its batch axes merged."""
    need(x.dtype == "float32" and x.rank >= 4)
    *batch, rows, columns = range(x.rank)
    q, k, v = (layout.reshape(b, t, [batch, [rows], [columns]]) for t in (x, b.node("Abs", x), x))
    square = [*q.shapes.T[:2], q.shapes[:, 1]]
    scores = b.node("MatMul", q, layout.transpose(b, k, [0, 2, 1]), dims=square, rounds=True)
    y = b.node("MatMul", b.node("Softmax", scores, axis=2), v, dims=v.shapes.T)
    order = b.pick(batch, batch, batch[::-1]) + [rows, columns]
    return b.node("Reshape", y, extents(b, x, order), dims=x.shapes.T[order])


class Idiomatic(Builder):
    idioms = (with_uniform, with_uniform, assignments, assignments, lookups, seams, windows, lists)
    idioms += (
        moved_assignments,
        interleaved,
        resized,
        recurrent,
        recurrent,
        in_one_batch,
        in_one_batch,
    )
    motifs = MOTIFS + list(idioms) * 25
    opsets = (11, 13, 14, 17, 18, 21)

    def start(self) -> Value:
        dims = [self.pick(1, 2, 3, 4, 6) for _ in range(self.pick(1, 2, 3, 3, 4))]
        return self.input("float32", self.with_symbols(dims, ("N", 0), ("S", self.pick(1, 2, 3))))
