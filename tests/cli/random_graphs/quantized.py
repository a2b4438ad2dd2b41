"""Statically quantized models: each operator stands between DequantizeLinear and QuantizeLinear."""

import numpy as np

from . import algebra, formulas, layers, layout, networks
from .builder import Builder, need


def dequantized(b, integers, scale, zero, **attrs):
    return b.node("DequantizeLinear", integers, scale, zero, dtype="float32", **attrs)


def paired(b, x, parameters=None):
    """x through a Q and a DQ, with new parameters unless it is given those of another pair."""
    dtype, scale, zero = parameters = parameters or b.parameters()
    scale, zero = b.const(scale, "float32"), b.const(zero, dtype)
    integers = b.node("QuantizeLinear", x, scale, zero, dtype=dtype)
    y = dequantized(b, integers, scale, zero)
    b.pairs[y.name], b.integers[y.name] = parameters, integers
    return y


def other(b, x):
    """A dequantized value that broadcasts with x."""
    value = b.partner(x)
    return value if value.name in b.pairs else paired(b, value)


def quantized_weights(b, dims, axis):
    """Returns them with their scales, of which there may be one for each slice along `axis`."""
    dtype = b.pick("int8", "int8", b.dtype)
    per_axis = [dims[axis]] * b.chance(0.4)
    scale = b.numbers.uniform(0.002, 0.006, per_axis).astype("float32")
    middle = 128 * (dtype == "uint8")
    zero = middle + b.pick(0, 0, 0, 5) * b.numbers.integers(-1, 2, per_axis)
    integers = b.const(middle + b.numbers.integers(-127, 128, dims), dtype)
    w = dequantized(b, integers, b.const(scale, "float32"), b.const(zero, dtype), axis=axis)
    return w, scale


def bias(b, x, count, weight_scale):
    scale = np.float32(b.pairs[x.name][1]) * weight_scale * b.pick(1, 1, 1, 1.7)
    integers = b.const(b.numbers.integers(-5000, 5000, count), "int32")
    quantized = dequantized(b, integers, b.const(scale, "float32"), None, axis=0)
    return b.pick(quantized, quantized, b.weights(x, count), None)


def finished(b, y):
    return paired(b, layers.activated(b, y) if b.chance(0.3) else y)


def convolution(b, x):
    networks.need_image(x)
    channels = x.static(1)
    group = b.pick(1, 1, channels)
    filters = group * b.pick(1, 2)
    attrs, sizes = networks.window(b, x, may_dilate=True)
    w, scale = quantized_weights(b, [filters, channels // group, *attrs["kernel_shape"]], 0)
    dims = [x.shapes[:, 0], filters, *sizes.T]
    y = b.node("Conv", x, w, bias(b, x, filters, scale), dims=dims, group=group, **attrs)
    return finished(b, y)


def product(b, x):
    need(x.rank > 1)
    depth, dims = x.static(-1), layout.with_axis(x, x.rank - 1, 4)
    if x.rank > 2 or b.chance(0.3):
        return finished(b, b.node("MatMul", x, quantized_weights(b, [depth, 4], 1)[0], dims=dims))
    flip = b.pick(0, 1)
    w, scale = quantized_weights(b, [4, depth] if flip else [depth, 4], 1 - flip)
    return finished(b, b.node("Gemm", x, w, bias(b, x, 4, scale), dims=dims, transB=flip))


def binary(b, x):
    return finished(b, b.broadcast(b.pick("Add", "Mul"), x, other(b, x)))


def unary(b, x):
    return paired(b, b.pick(algebra.smooth, layers.activated)(b, x))


def softmax(b, x):
    whole_range = (b.dtype, 1 / 256, np.iinfo(b.dtype).min)
    y = formulas.softmax_of(b, x, b.pick(x.rank - 1, b.axis(x)))
    return paired(b, y, b.pick(whole_range, whole_range, None))


def pooling(b, x):
    networks.need_image(x)
    if b.chance(0.3):
        need(x.shapes[:, 2:].all())
        return paired(
            b, b.node("GlobalAveragePool", x, dims=[*x.shapes.T[:2], *[1] * (x.rank - 2)])
        )
    op, (attrs, sizes) = b.pick("MaxPool", "AveragePool"), networks.window(b, x, may_dilate=False)
    if op == "AveragePool":
        attrs["count_include_pad"] = b.pick(0, 1)
    y = b.node(op, x, dims=[*x.shapes.T[:2], *sizes.T], **attrs)
    return paired(b, y, b.pick(b.pairs[x.name], None))


def joined(b, x):
    parts = [x, b.pick(x, unary(b, x))]
    return paired(b, layout.concat(b, parts, b.axis(x)), b.pick(b.pairs[x.name], None))


def moved(b, x):
    y = b.pick(layout.transposes, layout.reshapes, layout.slices, layout.unit_axes)(b, x)
    return paired(b, y, b.pairs[x.name] if b.chance(0.8) else None)


class Quantized(Builder):
    opsets = (13, 13, 17, 19, 21)
    motifs = (convolution, convolution, product, product, binary, unary, softmax, pooling, joined)
    motifs += (moved, moved)

    def __init__(self, rng):
        super().__init__(rng)
        self.dtype = self.pick("int8", "uint8")
        # By the name of each dequantized activation.
        self.pairs, self.integers = {}, {}

    def parameters(self):
        """They cover about -4 to 4, or only what is above 0."""
        low = np.iinfo(self.dtype).min
        zero = self.pick(low + 128, low + 128, low + self.rng.randint(100, 150), low)
        return self.dtype, self.rng.uniform(0.025, 0.04), zero

    def outputs(self):
        dims = self.pick([2, 6], [2, 3, 6], [2, 3, 6, 6], [1, 4, 5, 5])
        x = self.input("float32", self.with_symbols(dims, ("N", 0), ("S", 2)))
        ends = [self.grow(paired(self, x), self.rng.randint(1, 4))]
        if self.chance(0.3):
            ends.append(self.grow(self.pick(*(v for v in self.values if v.name in self.pairs)), 1))
        # An output keeps its name, so every operator is judged at its own Q or at a later one.
        return [self.integers[end.name] for end in ends] + ends * self.chance(0.5)
