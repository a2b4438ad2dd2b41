"""Motifs around convolutions, poolings and matrix products."""

import numpy as np

from .algebra import with_constant
from .builder import motif, need
from .layout import kept, pad, reshape, squeeze, transpose, unsqueeze, with_axis


def need_image(x):
    need(x.rank in (3, 4) and x.dtype in ("float32", "float16"))


@motif()
def batchnorm(b, x):
    need(x.rank >= 2 and x.is_float)
    c = x.static(1)
    statistics = [b.weights(x, c) for _ in range(3)] + [b.weights(x, c, low=0.5, high=2)]
    return b.node("BatchNormalization", x, *statistics, rounds=True, epsilon=b.pick(1e-5, 0.1))


def affine(b, x):
    """What may fold into the weights beside it."""
    for _ in range(b.pick(0, 1, 1, 2)):
        x = b.pick(batchnorm, with_constant, with_constant)(b, x)
    return x


def padded(b, x):
    sides = [[0, 0, *(b.pick(0, 1) for _ in range(x.rank - 2))] for _ in "ab"]
    return pad(b, x, sides[0] + sides[1], value=b.pick(0, 0, 0, 1))


def window(b, x, may_dilate):
    """Attributes of a sliding window over x, and the spatial sizes of its result."""
    count, sizes = x.rank - 2, x.shapes[:, 2:]
    kernel, strides = (np.array([b.pick(1, 2, n) for _ in range(count)]) for n in (3, 1))
    attrs = {"kernel_shape": kernel.tolist(), "strides": strides.tolist()}
    if b.chance(0.2) and (strides <= kernel).all():
        return attrs | {"auto_pad": b.pick("SAME_UPPER", "SAME_LOWER")}, -(-sizes // strides)
    pads = np.array([[b.pick(0, 0, k - 1) for k in kernel] for _ in "ab"])
    if may_dilate and b.chance(0.2):
        attrs["dilations"], kernel = [2] * count, 2 * kernel - 1
    result = (sizes + pads.sum(axis=0) - kernel) // strides + 1
    need((result[:3] > 0).all())
    return attrs | {"pads": pads.ravel().tolist()}, np.maximum(result, 0)


def bias_for(b, x, count):
    return b.pick(None, b.weights(x, count), b.weights(x, count), b.const([0] * count, x.dtype))


@motif(5)
def convolution(b, x):
    need_image(x)
    x = b.pick(affine, padded)(b, x)
    need_image(x)
    channels = x.static(1)
    group = b.pick(*(g for g in (1, 1, 2, channels) if channels % g == 0))
    filters = group * b.pick(1, 2, 3)
    if b.chance(0.25):
        op, attrs, sizes = "ConvTranspose", {}, x.shapes[:, 2:] + 1
        w = b.weights(x, channels, filters // group, *[2] * (x.rank - 2))
    else:
        op, (attrs, sizes) = "Conv", window(b, x, may_dilate=True)
        w = b.weights(x, filters, channels // group, *attrs["kernel_shape"])
    dims = [x.shapes[:, 0], filters, *sizes.T]
    bias = bias_for(b, x, filters)
    y = b.node(op, x, w, bias, dims=dims, rounds=True, group=group, **attrs)
    return affine(b, squeeze(b, y, y.rank - 1) if y.dims[-1] == 1 and b.chance(0.5) else y)


@motif(2)
def pooling(b, x):
    need_image(x)
    x = b.node("Relu", x) if b.chance(0.5) else x
    x = padded(b, x) if b.chance(0.7) else x
    op, (attrs, sizes) = b.pick("MaxPool", "AveragePool"), window(b, x, may_dilate=False)
    if op == "AveragePool":
        attrs["count_include_pad"] = b.pick(0, 1)
    return b.node(op, x, dims=[*x.shapes.T[:2], *sizes.T], rounds=True, **attrs)


def matrix(b, x, rows, columns):
    match b.pick("const", "const", "input", "transposed"):
        case "const":
            return b.weights(x, rows, columns)
        case "input":
            return b.input(x.dtype, [rows, columns])
    return transpose(b, b.input(x.dtype, [columns, rows]), [1, 0])


def project(b, x, columns):
    dims = with_axis(x, x.rank - 1, columns)
    return b.node("MatMul", x, matrix(b, x, x.static(-1), columns), dims=dims, rounds=True)


@motif(3)
def matmul(b, x):
    need(x.is_float and x.rank)
    return affine(b, project(b, x, b.pick(1, 3, 4)))


@motif()
def one_hot_product(b, x):
    need(x.dtype in ("int32", "int64") and b.opset >= 11)
    labels = b.const(np.arange(3) + b.pick(0, 0, 0, 1), x.dtype)
    hot = b.broadcast("Equal", unsqueeze(b, x, x.rank), labels, dtype="bool")
    return project(b, b.cast(hot, "float32"), 2)


def gemm_of(b, x):
    flip_a, flip_b, columns = b.pick(0, 0, 0, 1), b.pick(0, 1), b.pick(1, 3, 4)
    w = matrix(b, x, *[x.static(1 - flip_a), columns][:: -1 if flip_b else 1])
    bias = b.weights(x, columns) if b.opset < 11 else bias_for(b, x, columns)
    attrs = {"alpha": b.pick(1.0, 1.0, 0.5), "beta": b.pick(1.0, 1.0, 2.0)}
    attrs |= {"transA": flip_a, "transB": flip_b}
    return b.node("Gemm", x, w, bias, dims=[x.shapes[:, flip_a], columns], rounds=True, **attrs)


@motif(3)
def gemm(b, x):
    need(x.is_float and x.rank == 2)
    y = gemm_of(b, transpose(b, x, [1, 0]) if b.chance(0.3) else x)
    return transpose(b, y, [1, 0]) if b.chance(0.2) else affine(b, y)


@motif(2)
def flattened_product(b, x):
    need(x.is_float and x.rank > 2)
    lead = b.rng.randint(2, x.rank - 1)
    flat = reshape(b, x, [list(range(lead)), list(range(lead, x.rank))])
    y = gemm_of(b, flat) if b.chance(0.6) else project(b, flat, 4)
    need(np.array_equal(y.shapes[:, 0], flat.shapes[:, 0]))
    dims = [*x.dims[:lead], y.static(1)]
    need(dims.count(None) < 2)
    target = b.const([-1 if d is None else d for d in dims])
    return b.node("Reshape", y, target, dims=[*x.shapes.T[:lead], dims[-1]])


@motif()
def einsum(b, x):
    need(x.dtype == "float32" and 2 <= x.rank <= 4 and b.opset >= 12)
    lead, right = "abc"[: x.rank - 1], b.pick("kn", "nk")
    w = b.weights(x, *({"k": x.static(-1), "n": 3}[label] for label in right))
    dims = with_axis(x, x.rank - 1, 3)
    return b.node("Einsum", x, w, dims=dims, rounds=True, equation=f"{lead}k,{right}->{lead}n")


def split_heads(b, x, perm):
    """A projection of [B, S, W] into two heads of width 2."""
    y = b.node("MatMul", x, b.weights(x, x.static(2), 4), dims=with_axis(x, 2, 4), rounds=True)
    y = b.math("Add", y, b.weights(x, 4)) if b.chance(0.5) else y
    return transpose(b, reshape(b, y, [*kept([0, 1]), 2, 2]), perm)
