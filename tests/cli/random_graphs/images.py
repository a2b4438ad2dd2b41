"""Idioms of mobile networks, of TensorFlow's dilated convolutions and of YOLO's stem."""

import numpy as np

from . import algebra, formulas
from .builder import Builder, need
from .layers import conv, same_conv
from .layout import END, concat, cut, pad, transpose


def hard_swish(b, x):
    gate = algebra.clip(b, b.math("Add", x, formulas.nearly(b, 3)), 0, 6)
    match b.pick("last", "gate", "unscaled"):
        case "last":
            return formulas.divide(b, b.math("Mul", x, gate), 6)
        case "gate":
            return b.math("Mul", x, formulas.divide(b, gate, 6))
    return b.math("Mul", b.math("Mul", x, gate), 0.2)


def prelu(b, x):
    slope = b.operand(x, 0.25, -0.5, 2)
    negative = b.math("Mul", b.node("Relu", b.node("Neg", x)), slope)
    return b.math(b.pick("Add", "Sub"), b.node("Relu", x), negative)


def affine(b, x):
    return same_conv(b, b.math("Add", b.math("Mul", x, b.operand(x, 0.5, 2)), b.operand(x, 1, -1)))


def pool(b, x):
    return b.node("GlobalAveragePool", x, dims=[*x.shapes.T[:2], 1, 1], rounds=True)


def excited_block(b, x):
    need(x.rank == 4)
    wide = b.pick(15, 30, 16, 20)
    y = hard_swish(b, same_conv(b, conv(b, x, wide, 1, 0)))
    need(y.rank == 4)
    gate = conv(b, b.node("Relu", conv(b, pool(b, y), 3, 1, 0)), b.pick(wide, wide, 1), 1, 0)
    return conv(b, b.math("Mul", y, b.node("HardSigmoid", gate)), 2, 1, 0)


def focus(b, x):
    need(x.rank == 4 and b.opset >= 10 and x.static(2) % 2 == x.static(3) % 2 == 0)
    places = b.rng.sample(range(4), 4) if b.chance(0.7) else [0, 1, 2, b.pick(3, 3, 0)]
    rows = [cut(b, x, 2, i, END, 2) for i in range(2)]
    parts = [cut(b, rows[i // 2], 3, i % 2, END, 2) for i in places]
    width = b.pick(1, 3)
    return conv(b, concat(b, parts, 1), 2, width, width // 2)


def space_to_batch(b, x):
    need(x.rank == 4)
    k, swap = b.pick(2, 3), [1, 0, 2, 3]
    extra = [-x.static(axis) % k for axis in (2, 3)]
    y = pad(b, transpose(b, x, swap), [0, 0, k, k, 0, 0, k + extra[0], k + extra[1]])
    y = b.node("SpaceToDepth", y, dims=(y.shapes * [1, k * k, 1, 1] // [1, 1, k, k]).T, blocksize=k)
    channels = x.static(1)
    y = transpose(b, conv(b, transpose(b, y, swap), channels, 3, 0, b.pick(1, channels)), swap)
    dims = (y.shapes * np.array([1, 1, k, k]) // [1, k * k, 1, 1]).T
    y = b.node("DepthToSpace", y, dims=dims, blocksize=k)
    for axis in (2, 3):
        y = cut(b, y, axis, b.pick(0, 0, 0, 1), x.static(axis))
    return transpose(b, y, swap)


class Images(Builder):
    motifs = (hard_swish, prelu, affine, excited_block, focus, space_to_batch, same_conv)

    def start(self):
        dims = [self.pick(1, 2), self.pick(1, 2, 3, 4), self.pick(4, 6), self.pick(4, 8)]
        return self.input("float32", self.with_symbols(dims, ("N", 0)))
