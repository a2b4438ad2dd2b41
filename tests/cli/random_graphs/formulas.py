"""Motifs that spell out activations, normalizations and attention, now and then wrongly."""

import numpy as np

from .algebra import clip
from .builder import motif, need
from .layout import END, concat, cut, reduce, reshape, transpose, unsqueeze
from .networks import split_heads


def need_narrow_float(x):
    need(x.dtype in ("float32", "float16"))


def nearly(b, n):
    return n if b.chance(0.93) else n * 1.25


def divide(b, x, n):
    n = nearly(b, n)
    return b.math("Div", x, n) if b.chance(0.5) else b.math("Mul", x, 1 / n)


def product(b, *factors):
    """Three factors, of which one may be a number, in any association."""
    first, second, third = b.rng.sample(factors, 3)
    return b.math("Mul", b.math("Mul", first, second), third)


@motif(2)
def gelu(b, x):
    need_narrow_float(x)
    if b.chance(0.5):
        curve = b.node("Erf", divide(b, x, 2**0.5))
    else:
        cube = b.math("Pow", x, 3) if b.chance(0.5) else product(b, x, x, x)
        inner = b.math("Add", x, b.math("Mul", cube, nearly(b, 0.044715)))
        curve = b.node("Tanh", b.math("Mul", inner, (2 / np.pi) ** 0.5))
    return product(b, x, b.math("Add", curve, 1), nearly(b, 0.5))


@motif(2)
def activation(b, x):
    need_narrow_float(x)
    match b.pick("hard", "swish", "mish", "softsign"):
        case "hard":
            gate = divide(b, clip(b, b.math("Add", x, nearly(b, 3)), 0, nearly(b, 6)), 6)
            return b.math("Mul", x, gate) if b.chance(0.5) else gate
        case "swish":
            scaled = b.math("Mul", x, 1.702) if b.chance(0.5) else x
            return b.math("Mul", x, b.node("Sigmoid", scaled))
        case "mish":
            return b.math("Mul", x, b.node("Tanh", b.node("Softplus", x)))
    return b.math("Div", x, b.math("Add", b.node("Abs", x), nearly(b, 1)))


@motif(3)
def normalization(b, x):
    need(x.is_float and x.rank)
    axes = b.pick([x.rank - 1], [x.rank - 1], [b.axis(x)], list(range(b.axis(x), x.rank)))
    dtype = x.dtype
    x = b.cast(x, "float32") if dtype == "float16" else x
    if b.chance(0.5):
        x = b.math("Sub", x, reduce(b, "ReduceMean", x, axes))
    square = b.math("Pow", x, 2) if b.chance(0.5) else b.math("Mul", x, x)
    need(square.rank == x.rank)
    # A large epsilon keeps a row of nearly equal numbers from magnifying their rounding.
    root = b.node("Sqrt", b.math("Add", reduce(b, "ReduceMean", square, axes), 0.125))
    y = b.math("Div", x, root) if b.chance(0.5) else b.math("Mul", x, b.node("Reciprocal", root))
    y = b.cast(y, dtype) if dtype == "float16" else y
    for op in ("Mul", "Add")[: b.pick(0, 1, 2, 2)]:
        y = b.math(op, y, b.weights(y, y.static(-1)) if b.chance(0.7) else b.operand(y, 0.5, 2))
    return y


def softmax_of(b, x, axis):
    return b.node("Softmax", x, rounds=True, axis=b.spell(axis, x.rank))


@motif()
def softmax(b, x):
    need(x.dtype == "float32")
    axis = b.axis(x)
    if b.chance(0.5):
        return softmax_of(b, x, axis)
    powers = b.node("Exp", b.math("Sub", x, reduce(b, "ReduceMax", x, [axis])))
    return b.math("Div", powers, reduce(b, "ReduceSum", powers, [b.pick(axis, axis, b.axis(x))]))


def rotate(b, x):
    """A rotary embedding of [B, H, S, 2], with a table computed from x itself."""
    angle = cut(b, cut(b, x, 1, 0, 1), 3, 0, 1)
    angles = concat(b, [angle, b.pick(angle, angle, b.node("Abs", angle))], 3)
    turned = concat(b, [b.node("Neg", cut(b, x, 3, 1, END)), cut(b, x, 3, 0, 1)], 3)
    terms = [b.math("Mul", v, b.node(op, angles)) for v, op in ((x, "Cos"), (turned, "Sin"))]
    return b.math("Add", *terms)


def masked(b, scores, x):
    """The scores, with some keys or some queries masked by a test on x."""
    first = reshape(b, cut(b, x, 2, 0, 1), [[0], [1]])
    keep = b.broadcast("Greater", first, b.const(-0.5, x.dtype), dtype="bool")
    keep = unsqueeze(b, unsqueeze(b, keep, 1), b.pick(1, 1, 1, 3))
    low = b.const(b.pick(-100, np.finfo(x.dtype).min, -np.inf), x.dtype)
    if b.chance(0.3):
        return b.broadcast("Where", keep, scores, low, dtype=x.dtype)
    return b.math(
        "Add", scores, b.broadcast("Where", keep, b.const(0, x.dtype), low, dtype=x.dtype)
    )


@motif(5)
def attention(b, x):
    need(x.dtype == "float32" and x.rank == 3 and not x.rounded)
    q, k, v = (split_heads(b, x, [0, 2, 1, 3]) for _ in "qkv")
    q, k = (rotate(b, q), rotate(b, k)) if b.chance(0.3) else (q, k)
    k = transpose(b, k, [0, 1, 3, 2])
    q, k = (b.math("Mul", t, 0.75) if b.chance(0.4) else t for t in (q, k))
    scores = b.node("MatMul", q, k, dims=[*q.shapes.T[:3], q.shapes[:, 2]])
    scores = divide(b, scores, 2) if b.chance(0.5) else scores
    scores = masked(b, scores, x) if b.chance(0.6) else scores
    need(q.rank == k.rank == scores.rank == 4)
    p = softmax_of(b, scores, b.pick(3, 3, 3, 3, 2))
    # As PyTorch exports it: a row with every key masked gives zeros.
    lost = b.node("IsNaN", p, dtype="bool")
    p = b.broadcast("Where", lost, b.const(0, x.dtype), p, dtype=x.dtype)
    y = b.node("MatMul", p, v, dims=v.shapes.T)
    return reshape(b, transpose(b, y, [0, 2, 1, 3]), [[0], [1], [2, 3]])
