"""Networks that keep their channels last, and transpose around each Conv, as converters write."""

from dataclasses import replace

import numpy as np

from . import algebra, layout
from .builder import Builder, need
from .layers import same_conv
from .layout import concat, reduce, reshape, squeeze, transpose, unsqueeze


def to_first(b, x):
    return transpose(b, x, [0, x.rank - 1, *range(1, x.rank - 1)])


def to_last(b, x):
    return transpose(b, x, [0, *range(2, x.rank), 1])


def conv(b, x):
    need(x.rank in (3, 4))
    if x.rank == 3 and b.chance(0.5):
        axis = b.pick(1, 2)
        return squeeze(b, conv(b, unsqueeze(b, x, axis)), axis)
    count = len(b.values)
    y = to_last(b, same_conv(b, to_first(b, x)))
    del b.values[count:-1]
    return y


def activation(b, x):
    gate = b.node(b.pick("Relu", "Sigmoid", "Tanh", "Abs"), x, rounds=True)
    return b.math("Mul", x, gate) if b.chance(0.4) else gate


def residual(b, x):
    return b.math(b.pick("Add", "Add", "Sub", "Mul"), conv(b, b.grow(x, 1)), x)


def joined(b, x):
    return concat(b, [x, conv(b, x), *[x] * b.pick(0, 0, 1)], b.pick(x.rank - 1, b.axis(x)))


def gate(b, x):
    axis = b.axis(x)
    size = x.static(axis)
    need(size % 2 == 0)
    dims = layout.with_axis(x, axis, size // 2)
    first = b.moved("Split", x, {"split": [size // 2] * 2}, dims=dims, axis=b.spell(axis, x.rank))
    second = replace(first, name=b.name())
    b.nodes[-1].output.append(second.name)
    return b.math("Mul", first, b.node("Sigmoid", second, rounds=True))


def excite(b, x):
    need(x.rank > 2)
    pixels, keeps = list(range(1, x.rank - 1)), b.pick(0, 1)
    mean = reduce(b, b.pick("ReduceMean", "ReduceSum"), x, pixels, keeps)
    if not keeps:
        mean = reshape(b, mean, [[0], *[1] * len(pixels), [1]])
    return b.math("Mul", x, b.node("Sigmoid", conv(b, mean), rounds=True))


def resize(b, x):
    need(b.opset >= 11 and x.rank > 2)
    scales, mode = [1, *[2] * (x.rank - 2), 1], b.pick("nearest", "linear")
    need(mode == "nearest" or x.rank == 4)
    dims, roi = (x.shapes * scales).T, b.const([], "float32") if b.opset < 13 else None
    return b.node("Resize", x, roi, b.const(scales, "float32"), dims=dims, rounds=True, mode=mode)


def tile(b, x):
    counts = [1, *(b.pick(1, 1, 2) for _ in x.dims[1:])]
    need(x.rank)
    return b.node("Tile", x, b.const(counts), dims=(x.shapes * counts).T)


def upsampling(b, x):
    """Repeats the rows and then the columns, as Keras does."""
    need(x.rank == 4)
    for axis in (1, 2):
        counts = [b.pick(2, 2, 3) if i == axis + 1 else 1 for i in range(5)]
        apart = unsqueeze(b, x, axis + 1)
        wide = b.node("Tile", apart, b.const(counts), dims=(apart.shapes * counts).T)
        x = reshape(b, wide, [[i, i + 1] if i == axis else [i + (i > axis)] for i in range(4)])
    return x


def running_total(b, x):
    need(b.opset >= 11)
    return b.node("CumSum", x, b.const(b.spell(b.axis(x), x.rank)), rounds=True)


def softmax(b, x):
    return b.node("Softmax", x, rounds=True, axis=b.spell(b.axis(x), x.rank))


def pooled_channels(b, x):
    axis = b.axis(x)
    x.static(axis)
    return b.math("Mul", x, reduce(b, b.pick("ReduceMax", "ReduceSum"), x, [axis]))


def extra_axis(b, x):
    axis = b.rng.randint(0, x.rank)
    return squeeze(b, activation(b, unsqueeze(b, x, axis)), axis)


def quantize_pair(b, x):
    """Of multiples of the step, since a value between two steps could round either way."""
    need(b.opset >= 13 and x.rank)
    whole = b.node("Sign", b.node("Add", b.node("Abs", x), b.const(1, x.dtype)))
    steps = np.array([b.pick(0.5, 0.25) for _ in range(x.static(-1))]) if b.chance(0.5) else 0.5
    scale, axis = b.const(steps, x.dtype), b.spell(x.rank - 1, x.rank)
    zero = b.const(np.zeros_like(steps), "int8")
    q = b.node("QuantizeLinear", whole, scale, zero, dtype="int8", axis=axis)
    return b.math("Mul", x, b.node("DequantizeLinear", q, scale, zero, dtype=x.dtype, axis=axis))


def between_views(b, x):
    """Flattens the leading axes around something element-wise."""
    need(x.rank > 2)
    y = reshape(b, x, [list(range(x.rank - 1)), [x.rank - 1]])
    for _ in range(b.pick(1, 2)):
        y = b.pick(activation, algebra.with_constant)(b, y)
    need(y.rank == 2)
    return b.node("Reshape", y, layout.extents(b, x, range(x.rank)), dims=x.shapes.T)


class ChannelsLast(Builder):
    motifs = (
        *[conv, residual, activation] * 3,
        *[joined, gate, excite, resize, tile, softmax, pooled_channels, extra_axis, quantize_pair],
        *[algebra.with_constant, algebra.with_value, layout.slices, layout.pads, between_views],
        *[upsampling, running_total],
    )

    def start(self):
        dims = [self.pick(1, 2), *(self.pick(2, 3, 4) for _ in range(self.pick(1, 2, 2, 2)))]
        dims = self.with_symbols([*dims, self.pick(2, 4, 6)], ("N", 0), ("T", 1))
        x = self.input("float32", dims)
        return conv(self, x)

    def ending(self, x):
        match self.pick("conv", "conv", "first", "mean", "shape", "none") if x.rank > 2 else "none":
            case "conv" if x.rank < 5 and x.dims[-1] and x.shapes[:3].all():
                return conv(self, x)
            case "first":
                return to_first(self, x)
            case "mean":
                return reduce(self, "ReduceSum", x, list(range(1, x.rank - 1)), 0)
            case "shape":
                return self.node("Shape", x, dims=[x.rank], dtype="int64")
        return x

    def outputs(self):
        ends = [self.grow(self.start(), self.rng.randint(2, 8))]
        while self.chance(0.25):
            ends.append(self.pick(*(v for v in self.values if v.is_float)))
        return [self.ending(x) for x in ends]
