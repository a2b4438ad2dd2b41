"""Motifs that move elements about, and the shape arithmetic that steers them."""

from dataclasses import replace

import numpy as np

from .builder import motif, need, shapes_of

END = 2**63 - 1


def with_axis(x, axis, *sizes):
    """The dimensions of x, with one replaced by any number of others."""
    columns = list(x.shapes.T)
    return [*columns[:axis], *sizes, *columns[axis + 1 :]]


def transpose(b, x, perm):
    return b.node("Transpose", x, dims=x.shapes.T[list(perm)], perm=list(perm))


def unsqueeze(b, x, axis):
    dims = np.insert(x.shapes, axis, 1, axis=1).T
    return b.moved("Unsqueeze", x, {"axes": [b.spell(axis, x.rank + 1)]}, dims=dims)


def squeeze(b, x, axis):
    return b.moved("Squeeze", x, {"axes": [b.spell(axis, x.rank)]}, dims=with_axis(x, axis))


def concat(b, parts, axis):
    dims = with_axis(parts[0], axis, sum(part.shapes[:, axis] for part in parts))
    return b.node("Concat", *parts, dims=dims, axis=b.spell(axis, parts[0].rank))


def cut(b, x, axis, start, end, step=1):
    need(step == 1 or b.opset >= 10)
    sizes = [len(range(n)[start:end:step]) for n in x.shapes[:, axis]]
    operands = {"starts": [start], "ends": [end], "axes": [b.spell(axis, x.rank)]}
    if step != 1 or (b.opset >= 10 and b.chance(0.5)):
        operands["steps"] = [step]
    return b.moved("Slice", x, operands, dims=with_axis(x, axis, sizes))


def scratch(b, make):
    """Builds nodes whose values no other motif may read, such as extents, which may be huge."""
    count = len(b.values)
    result = make()
    del b.values[count:]
    return result


def extent(b, x, axis):
    """One dimension of x, as a vector of one element computed in one of the exporters' ways."""
    sources = [
        (v, i)
        for v in b.values
        for i in range(v.rank)
        if np.array_equal(v.shapes[:, i], x.shapes[:, axis])
    ]
    x, axis = b.pick(*sources) if sources and b.chance(0.4) else (x, axis)
    if b.opset >= 15 and b.chance(0.3):
        return b.node("Shape", x, dims=[1], dtype="int64", start=axis, end=axis + 1)
    shape = b.node("Shape", x, dims=[x.rank], dtype="int64")
    if b.chance(0.3):
        return cut(b, shape, 0, axis, axis + 1)
    size = b.node("Gather", shape, b.const(b.spell(axis, x.rank)), dims=[])
    if b.chance(0.15):
        size = b.cast(b.cast(size, b.pick("int32", "float32")), "int64")
    return unsqueeze(b, size, 0)


def extents(b, x, axes):
    need(x.rank)
    return scratch(b, lambda: concat(b, [extent(b, x, axis) for axis in axes], 0))


def reshape(b, x, groups):
    """Reshapes x. Each group gives a dimension: a number, or a list of axes of x to multiply."""
    need(groups)
    dims = [g if isinstance(g, int) else x.shapes[:, g].prod(axis=1) for g in groups]
    result = replace(x, shapes=shapes_of(dims))
    free = b.pick(None, *range(len(groups)))
    attrs = {"allowzero": 1} if b.opset >= 14 and free is None and b.chance(0.3) else {}
    spelled = []
    for i, (group, size) in enumerate(zip(groups, result.dims, strict=True)):
        copies = group == [i] and not attrs and b.chance(0.4)
        known = size if isinstance(group, int) or b.chance(0.8) else None
        spelled.append(-1 if i == free else 0 if copies else known)

    def piece(group, number):
        if number is not None:
            return b.const([number])
        product = extent(b, x, group[0])
        for axis in group[1:]:
            product = b.math("Mul", product, extent(b, x, axis))
        return product

    def target():
        if None not in spelled:
            return b.const(spelled)
        return concat(b, list(map(piece, groups, spelled)), 0)

    return b.node("Reshape", x, scratch(b, target), dims=dims, **attrs)


def kept(axes):
    return [[axis] for axis in axes]


@motif(5)
def reshapes(b, x):
    axis, groups = b.axis(x), kept(range(x.rank))
    size = x.dims[axis]
    match b.pick("join", "join", "split", "split", "swap", "unit", "flat", "same"):
        case "join":
            groups[axis : axis + 2] = [sum(groups[axis : axis + 2], [])]
        case "split" if size and size % 2 == 0:
            groups[axis : axis + 1] = [2, size // 2][:: b.pick(1, -1)]
        case "swap":
            b.rng.shuffle(groups)
        case "unit":
            groups.insert(axis, 1)
        case "flat":
            groups = [list(range(x.rank))]
    return reshape(b, x, groups)


@motif(3)
def unit_axes(b, x):
    units = [i for i, d in enumerate(x.dims) if d == 1]
    if units and b.chance(0.6):
        return squeeze(b, x, b.pick(*units))
    axis = b.rng.randint(0, x.rank)
    if b.chance(0.8):
        return unsqueeze(b, x, axis)
    dims = [x.shapes[:, :axis].prod(axis=1), x.shapes[:, axis:].prod(axis=1)]
    return b.node("Flatten", x, dims=dims, axis=axis)


@motif(3)
def transposes(b, x):
    need(x.rank)
    if b.chance(0.15):
        return b.node("Transpose", x, dims=x.shapes.T[::-1])
    return transpose(b, x, b.rng.sample(range(x.rank), x.rank))


@motif(4)
def between_transposes(b, x):
    need(x.rank > 1)
    perm = b.rng.sample(range(x.rank), x.rank)
    y = b.grow(transpose(b, x, perm), b.pick(1, 1, 2))
    need(y.rank == x.rank)
    return transpose(b, y, np.argsort(perm).tolist())


@motif()
def transposed_pair(b, x):
    need(x.rank > 1 and x.is_float)
    perm, other = b.rng.sample(range(x.rank), x.rank), b.node("Abs", x)
    pair = [transpose(b, v, perm) for v in (x, other)]
    return b.math("Sub", *pair) if b.chance(0.5) else concat(b, pair, b.axis(x))


@motif(3)
def slices(b, x):
    if b.chance(0.2):
        return cut(b, x, b.axis(x), *b.pick((-1, -END, -1), (END, 0, -1), (-1, 0, -2)))
    start, end = b.pick(0, 0, 1, -1, -2, -9), b.pick(END, END, 1, 2, 3, -1, 100)
    return cut(b, x, b.axis(x), start, end, b.pick(1, 1, 1, 2))


@motif(2)
def parts(b, x):
    """Cuts x up and joins some of the parts, in some order."""
    axis = b.axis(x)
    size = x.static(axis)
    need(size > 1)
    middle = b.rng.randint(1, size - 1)
    match b.pick("slice", "split", "gather"):
        case "slice":
            pieces = [cut(b, x, axis, 0, middle), cut(b, x, axis, middle, b.pick(size, END))]
        case "gather":
            pieces = [unsqueeze(b, pick_at(b, x, axis, i), axis) for i in range(size)]
        case _:
            sizes = {"split": [middle, size - middle]}
            first = b.moved("Split", x, sizes, dims=with_axis(x, axis, middle), axis=axis)
            shapes = shapes_of(with_axis(x, axis, size - middle))
            pieces = [first, replace(first, name=b.name(), shapes=shapes)]
            b.nodes[-1].output.append(pieces[1].name)
    return concat(b, pieces[:: b.pick(1, 1, -1)], axis)


def pick_at(b, x, axis, indices):
    dims = with_axis(x, axis, *np.shape(indices))
    return b.node("Gather", x, b.const(indices), dims=dims, axis=b.spell(axis, x.rank))


@motif(2)
def gathers(b, x):
    axis = b.axis(x)
    if b.opset >= 11 and b.chance(0.3):
        limit = scratch(b, lambda: squeeze(b, extent(b, x, axis), 0))
        rows = b.node("Range", b.const(0), limit, b.const(1), dims=[x.shapes[:, axis]])
        return b.node("Gather", x, rows, axis=axis)
    every = list(range(x.static(axis)))
    return pick_at(b, x, axis, b.pick(every, every[::2], every[::-1], [0], [-1], 0, -1, [every]))


@motif(2)
def concats(b, x):
    axis = b.axis(x)
    others = [b.pick(x, cut(b, x, axis, 0, b.pick(0, 1))) for _ in range(b.pick(0, 1, 1, 2))]
    y = concat(b, [x, *others][:: b.pick(1, -1)], axis)
    return cut(b, y, axis, *b.pick((0, x.dims[axis] or 1), (1, END))) if b.chance(0.4) else y


def pad(b, x, amounts, mode="constant", value=0):
    dims = (x.shapes + amounts[: x.rank] + amounts[x.rank :]).T
    if b.opset < 11:
        need(x.is_float)
        return b.node("Pad", x, dims=dims, pads=amounts, mode=mode, value=float(value))
    filler = b.const(value, x.dtype) if value or b.chance(0.5) else None
    return b.node("Pad", x, b.const(amounts), filler, dims=dims, mode=mode)


@motif()
def pads(b, x):
    need(x.rank and x.dtype != "bool")
    amounts = [b.pick(0, 0, 0, 0, 1, 2) for _ in range(2 * x.rank)]
    return pad(b, x, amounts, b.pick("constant", "constant", "edge"), b.pick(0, 0, 1))


@motif(2)
def repeats(b, x):
    need(x.rank)
    if b.chance(0.2):
        counts = [b.pick(1, 1, 1, 2) for _ in x.dims]
        return b.node("Tile", x, b.const(counts), dims=(x.shapes * counts).T)
    lead = [b.pick(1, 2) for _ in range(b.pick(0, 0, 1))]
    target = [b.pick(1, 3) if d == 1 else b.pick(1, d or 1) for d in x.dims]
    if b.chance(0.5):
        dims = [
            *lead,
            *(t if d == 1 else s for t, d, s in zip(target, x.dims, x.shapes.T, strict=True)),
        ]
        return b.node("Expand", x, b.const(lead + target), dims=dims)
    whole = scratch(b, lambda: concat(b, [b.const(lead), extents(b, x, range(x.rank))], 0))
    return b.node("Expand", x, whole, dims=[*lead, *x.shapes.T])


def reduce(b, op, x, axes, keep=1):
    dims = [1 if i in axes else s for i, s in enumerate(x.shapes.T) if keep or i not in axes]
    spelled = {"axes": [b.spell(axis, x.rank) for axis in axes]}
    return b.moved(op, x, spelled, dims=dims, rounds=True, keepdims=keep)


@motif(2)
def reductions(b, x):
    need(x.is_float)
    op, axis, keep = b.pick("Sum", "Sum", "Mean", "Max"), b.axis(x), b.pick(0, 1)
    y = reduce(b, "Reduce" + op, x, [axis], keep)
    if b.chance(0.4):
        return squeeze(b, y, axis) if keep else unsqueeze(b, y, axis)
    return b.math("Div", y, x.dims[axis] or 2) if b.chance(0.4) else y


@motif()
def shape_arithmetic(b, x):
    y = extents(b, x, [b.axis(x) for _ in range(b.pick(1, 2))])
    for _ in range(b.pick(1, 2, 3)):
        op = b.pick("Add", "Sub", "Mul", "Div", *(["Min", "Max", "Mod"] if b.opset >= 12 else []))
        if op in ("Div", "Mod") or b.chance(0.6):
            y = b.broadcast(op, y, b.const(b.pick(1, 2, 3, -2)))
        else:
            y = b.broadcast(op, y, extents(b, x, [b.axis(x)]))
    return y


@motif()
def pixel_shuffle(b, x):
    need(x.rank == 4 and x.is_float)
    c, h, w = (x.static(axis) for axis in (1, 2, 3))
    if c % 4 == 0:
        y = reshape(b, x, [[0], *b.pick([2, 2, c // 4], [c // 4, 2, 2]), h, w])
        y = transpose(b, y, b.pick([0, 3, 4, 1, 5, 2], [0, 1, 4, 2, 5, 3]))
        return reshape(b, y, [[0], c // 4, h * 2, w * 2])
    need(h % 2 == w % 2 == 0)
    y = reshape(b, x, [[0], c, h // 2, 2, w // 2, 2])
    y = transpose(b, y, b.pick([0, 3, 5, 1, 2, 4], [0, 1, 3, 5, 2, 4]))
    return reshape(b, y, [[0], c * 4, h // 2, w // 2])
