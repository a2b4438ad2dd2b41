"""Motifs of element-wise arithmetic, casts, bounds and masks."""

import numpy as np
from onnx import numpy_helper

from .builder import element_type, motif, need
from .layout import concats, extents, scratch, transposes, unit_axes

CAST_TYPES = ["float32"] * 3 + ["float16", "float64", "int8", "uint8", "int32", "int64", "bool"]


def need_arithmetic(x):
    need(x.is_float or x.dtype in ("int32", "int64"))


@motif(4)
def with_constant(b, x):
    need_arithmetic(x)
    op = b.pick("Add", "Sub", "Mul", "Div")
    choices = [1, 2, -3] if op == "Div" else [0, 1, 2, -1]
    c = b.operand(x, *choices, *([0.5, -0.25] if x.is_float else []))
    return b.math(op, c, x) if op == "Sub" and b.chance(0.2) else b.math(op, x, c)


@motif(2)
def with_value(b, x):
    need_arithmetic(x)
    other = b.partner(x)
    if b.chance(0.3):
        other = b.node("Neg", other)
    return b.math(b.pick("Add", "Sub", "Mul"), x, other)


@motif()
def with_repeated(b, x):
    need_arithmetic(x)
    target = extents(b, x, range(x.rank))
    if b.chance(0.5):
        small = b.partner(x)
        other = b.node("Expand", small, target, dims=x.shapes.T)
    else:
        value = numpy_helper.from_array(np.array([b.pick(0, 1, 2)], x.dtype))
        other = b.node("ConstantOfShape", target, dims=x.shapes.T, dtype=x.dtype, value=value)
    return b.math(b.pick("Add", "Sub", "Mul"), b.pick(x, b.partner(x)), other)


@motif()
def reciprocal(b, x):
    need(x.is_float)
    divisor = b.math("Add", b.node("Abs", b.partner(x)), 1)
    inverse = b.node("Reciprocal", divisor) if b.chance(0.5) else b.math("Div", 1, divisor)
    return b.math("Mul", x, inverse)


@motif(3)
def unary(b, x):
    need_arithmetic(x)
    ops = ["Identity", "Neg", "Abs"]
    if x.is_float:
        ops += ["Relu", "Relu", "Dropout"] + ([] if x.rounded else ["Floor", "Ceil", "Sign"])
    op = b.pick(*ops)
    return b.node(op, b.node(op, x) if b.chance(0.3) else x)


@motif()
def smooth(b, x):
    need(x.dtype in ("float16", "float32"))
    if b.chance(0.3):
        return b.node("LeakyRelu", x, rounds=True, alpha=b.pick(0.0, 1.0, 0.1))
    return b.node(b.pick("Sigmoid", "Tanh"), x, rounds=True)


def clip(b, x, lo, hi):
    if b.opset < 11:
        need(x.dtype == "float32")
        bounds = {"min": lo, "max": hi}
        return b.node("Clip", x, **{k: float(v) for k, v in bounds.items() if v is not None})
    return b.node("Clip", x, *(None if v is None else b.const(v, x.dtype) for v in (lo, hi)))


@motif(3)
def bounds(b, x):
    need_arithmetic(x)
    need(x.is_float or b.opset >= 12)
    limits = [-2, -1, 0, 0, 1, 6] + ([-0.5, 0.5] if x.is_float else [])
    for _ in range(b.pick(1, 2, 2)):
        op = b.pick("Clip", "Clip", "Min", "Max", *(["Relu"] if x.is_float else []))
        if op == "Clip":
            x = clip(b, x, b.pick(None, *limits), b.pick(None, *limits))
        else:
            x = b.node(op, x) if op == "Relu" else b.broadcast(op, x, b.operand(x, *limits))
    return x


@motif(2)
def casts(b, x):
    original = x.dtype
    for dtype in (b.pick(*CAST_TYPES), b.pick(original, "float32", "int64")):
        need(not (x.is_float and dtype.endswith("int8")))  # undefined when it does not fit
        if b.opset >= 15 and b.chance(0.2) and not x.rounded:
            x = b.node("CastLike", x, b.const(0, dtype), dtype=dtype)
        else:
            x = b.cast(x, dtype)
    return x


@motif()
def through_bfloat16(b, x):
    """A type for which ONNX Runtime has few kernels."""
    need(x.dtype == "float32" and b.opset >= 13)
    y = scratch(b, lambda: b.pick(transposes, concats, unit_axes)(b, b.cast(x, "bfloat16")))
    return b.cast(y, "float32")


@motif(2)
def compare(b, x):
    need_arithmetic(x)
    need(not x.rounded)
    ops = ["Less", "Greater"] + ["Equal"] * (b.opset >= 11)
    ops += ["LessOrEqual", "GreaterOrEqual"] * (b.opset >= 12)
    operands = [x, b.operand(x, 0, 0, 1)][:: b.pick(1, 1, -1)]
    mask = b.broadcast(b.pick(*ops), *operands, dtype="bool")
    return b.node("Not", mask) if b.chance(0.4) else mask


@motif(3)
def logic(b, x):
    need(x.dtype == "bool")
    other = b.operand(x, 0, 1) if b.chance(0.4) else b.partner(x)
    operands = [b.node("Not", v) if b.chance(0.4) else v for v in (x, other)]
    return b.broadcast(b.pick("And", "Or", "Xor"), *operands)


@motif(5)
def mask_to_numbers(b, x):
    need(x.dtype == "bool")
    dtype = b.pick("float32", "float32", "int64")
    if b.chance(0.5):
        y = b.node("Cast", x, dtype=dtype, to=element_type(dtype))
    else:
        branches = [b.const(np.full([1] * b.pick(0, 0, 1), b.pick(0, 1, -9)), dtype) for _ in "ab"]
        y = b.broadcast("Where", x, *branches, dtype=dtype)
    return b.pick(with_constant, compare, casts)(b, y)


@motif(2)
def select(b, x):
    need_arithmetic(x)
    dims = [d if d and b.chance(0.7) else 1 for d in x.dims]
    c = b.const(np.full(dims, b.chance(0.5)), "bool") if b.chance(0.3) else b.input("bool", dims)
    for _ in range(b.pick(1, 2)):
        branches = [x, b.pick(b.partner(x), b.operand(x, 0, 2))][:: b.pick(1, -1)]
        condition = b.node("Not", c) if b.chance(0.3) else c
        x = b.broadcast("Where", condition, *branches, dtype=x.dtype)
    return x
