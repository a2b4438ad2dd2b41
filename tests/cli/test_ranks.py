"""Seeded random nodes of rank 5 to 7, lowered to targets of rank 3 and 4 and judged.

RWC_RANDOM_GRAPHS sets how many models each case takes, and RWC_RANDOM_SEED the first seed.
"""

import math
import os
import random

import pytest

COUNT = int(os.environ.get("RWC_RANDOM_GRAPHS", "2"))
FIRST_SEED = int(os.environ.get("RWC_RANDOM_SEED", "0"))
CHAINS_PER_MODEL = 8

FEW_OPERATORS = (
    "Add | Sub | Mul | Div | Sqrt | Clip | Relu | Cast | MatMul | ReduceMean | ReduceMax"
    " | Reshape | Transpose | Concat | Slice | Gather | Softmax(_, axis=-1)"
)
TARGETS = {
    "rank 4": "tensors t where rank(t) <= 4 accept _",
    "rank 3": "tensors t where rank(t) <= 3 accept _",
    "few operators": f"opset 13 tensors t where rank(t) <= 4 accept {FEW_OPERATORS}",
    "no bool": f"tensors t where rank(t) <= 3 and dtype(t) != bool accept {FEW_OPERATORS}",
}


class Builder:
    """Writes a graph in ONNX text syntax, whose inputs and outputs are vectors."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.inputs, self.outputs, self.lines = [], [], []

    def node(self, text):
        name = f"t{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def ints(self, numbers):
        return self.node(f"Constant <value_ints = {list(numbers)}> ()")

    def shape(self):
        return [self.random.choice([1, 2, 2, 3]) for _ in range(self.random.randint(5, 7))]

    def input(self, shape):
        name = f"x{len(self.inputs)}"
        self.inputs.append(f"float[{math.prod(shape)}] {name}")
        return self.node(f"Reshape({name}, {self.ints(shape)})")

    def output(self, x, shape):
        flat = self.node(f"Reshape({x}, {self.ints([-1])})")
        self.outputs.append(f"float[{math.prod(shape)}] {flat}")

    def axes(self, shape):
        return self.random.sample(range(len(shape)), self.random.randint(1, min(len(shape), 3)))

    def partner(self, shape):
        """A shape that broadcasts against this one in both directions, and the result."""
        other = [self.random.choice([1, 2 if d == 1 else d]) for d in shape]
        dropped = self.random.randint(0, min(len(shape), 2))
        full = shape[:dropped] + list(map(max, shape[dropped:], other[dropped:]))
        return other[dropped:] or [1], full

    def text(self):
        head = f"g ({', '.join(self.inputs)}) => ({', '.join(self.outputs)})"
        return head + " {\n" + "\n".join(self.lines) + "\n}"


def transpose(b, x, shape):
    perm = b.random.sample(range(len(shape)), len(shape))
    return b.node(f"Transpose <perm = {perm}> ({x})"), [shape[axis] for axis in perm]


def broadcast(b, x, shape):
    other, full = b.partner(shape)
    return b.node(f"{b.random.choice(['Add', 'Sub', 'Mul'])}({b.input(other)}, {x})"), full


def select(b, x, shape):
    other, full = b.partner(shape)
    flags = b.node(f"Less({b.input(other)}, {b.input(other)})")
    return b.node(f"Where({flags}, {x}, {b.input(shape[-1:])})"), full


def expand(b, x, shape):
    other, full = b.partner(shape)
    return b.node(f"Expand({x}, {b.ints(other)})"), full


def reduce(b, x, shape):
    axes = b.axes(shape)
    op = b.random.choice(["ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2"])
    keeps = b.random.randint(0, 1) if len(shape) > 5 else 1
    kept = [1 if i in axes else d for i, d in enumerate(shape) if keeps or i not in axes]
    return b.node(f"{op} <keepdims = {keeps}> ({x}, {b.ints(axes)})"), kept


def softmax(b, x, shape):
    return b.node(f"Softmax <axis = {b.axes(shape)[0]}> ({x})"), shape


def matmul(b, x, shape):
    other, full = b.partner(shape[:-2])
    return b.node(f"MatMul({x}, {b.input([*other, shape[-1], 2])})"), [*full, shape[-2], 2]


def tile(b, x, shape):
    axes = b.axes(shape)
    counts = [2 if i in axes else 1 for i in range(len(shape))]
    tiled = [d * n for d, n in zip(shape, counts, strict=True)]
    return b.node(f"Tile({x}, {b.ints(counts)})"), tiled


def pad(b, x, shape):
    axes = b.axes(shape)
    before = [int(i in axes) for i in range(len(shape))]
    padded = [d + n for d, n in zip(shape, before, strict=True)]
    return b.node(f"Pad({x}, {b.ints(before + [0] * len(shape))})"), padded


def cut(b, x, shape):
    axes = b.axes(shape)
    bounds = f"{b.ints([-2] * len(axes))}, {b.ints([9] * len(axes))}, {b.ints(axes)}"
    cut_shape = [min(d, 2) if i in axes else d for i, d in enumerate(shape)]
    return b.node(f"Slice({x}, {bounds})"), cut_shape


def concat(b, x, shape):
    axis = b.axes(shape)[0]
    part, whole = ([*shape[:axis], n, *shape[axis + 1 :]] for n in (1, shape[axis] + 1))
    return b.node(f"Concat <axis = {axis}> ({x}, {b.input(part)})"), whole


def gather(b, x, shape):
    axis = b.axes(shape)[0]
    places = b.node("Constant <value = int64[2, 1] {-1, 0}> ()")
    picked = [*shape[:axis], 2, 1, *shape[axis + 1 :]]
    return b.node(f"Gather <axis = {axis}> ({x}, {places})"), picked


STEPS = [transpose, broadcast, reduce] * 3
STEPS += [select, expand, softmax, matmul, tile, pad, cut, concat, gather]


def random_model(seed):
    b = Builder(seed)
    for _ in range(CHAINS_PER_MODEL):
        shape = b.shape()
        x = b.input(shape)
        for step in b.random.choices(STEPS, k=3):
            x, shape = step(b, x, shape)
        b.output(x, shape)
    return b.text()


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + COUNT))
@pytest.mark.parametrize("target", TARGETS)
def test_any_node_reaches_a_lower_rank(rwc, target, seed):
    path = rwc.write("target.rw", f"target t {TARGETS[target]}")
    rwc.apply(random_model(f"{target} {seed}"), "--target", path)
    rwc("audit", "--target", path, "out.onnx")
