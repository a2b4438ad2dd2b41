"""Einsum, and attention as Keras, tf2onnx and convolutional networks spell it."""

import math

import numpy as np

from .builder import Builder, Value, motif, need
from .layout import transpose, unsqueeze

LETTERS = "abcdefghijklmnopqrstuvwxyz"


def einsum_of(b: Builder, operands: list[Value], terms: list[str], result: str) -> Value:
    """An Einsum, now and then with an ellipsis, an implicit result, other letters or spaces."""
    need(b.opset >= 12)
    # ONNX Runtime's Einsum may end the process on an empty operand.
    need(isinstance(b, Spelled) or all(x.shapes.all() for x in operands))
    sizes: dict[str, np.ndarray] = {}
    for x, term in zip(operands, terms, strict=True):
        for letter, column in zip(term, x.shapes.T, strict=True):
            sizes[letter] = np.where(column == 1, sizes.get(letter, column), column)
    left, right = ",".join(terms), result
    if result and all(term[:1] == result[0] for term in terms) and b.chance(0.3):
        left, right = left.replace(result[0], "..."), result.replace(result[0], "...")
    lone = "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    is_implied = right == ("..." if "..." in left else "") + lone
    equation = left if is_implied and b.chance(0.5) else left + b.pick("->", " -> ") + right
    equation = equation.upper() if b.chance(0.2) else equation
    return b.node(
        "Einsum", *operands, dims=[sizes[c] for c in result], rounds=True, equation=equation
    )


def shuffled(b: Builder, letters: list[str]) -> str:
    return "".join(b.rng.sample(letters, len(letters)) if b.chance(0.5) else letters)


@motif(2)
def any_einsum(b: Builder, x: Value) -> Value:
    """Of one operand or two, with any of the labels shared, summed or moved."""
    need(x.dtype in ("float32", "float64") and 1 <= x.rank <= 4)
    term = "".join(b.rng.sample(LETTERS[:20], x.rank))
    operands, terms = [x], [term]
    if b.chance(0.75):
        sizes = {c: d for c, d in zip(term, x.dims, strict=True) if d and b.chance(0.6)}
        sizes |= {c: b.pick(2, 3) for c in "yz"[: b.pick(0, 1, 1, 2)]}
        other = shuffled(b, list(sizes))
        dims = [1 if c in term and b.chance(0.1) else sizes[c] for c in other]
        place = b.pick(0, 1, 1)
        operands.insert(place, b.weights(x, *dims) if b.chance(0.5) else b.input(x.dtype, dims))
        terms.insert(place, other)
    labels = "".join(terms)
    kept = [c for c in dict.fromkeys(labels) if b.chance(0.9 if labels.count(c) == 1 else 0.4)]
    return einsum_of(b, operands, terms, shuffled(b, kept))


def view(b: Builder, x: Value, dims: list) -> Value:
    """A Reshape whose target has 0 for each size that x has in that place, and -1 for one other."""
    columns = [np.broadcast_to(d, len(x.shapes)) for d in dims]
    target = [
        int(c[0]) if len(set(c)) == 1 else 0 if i < x.rank and all(c == x.shapes[:, i]) else -1
        for i, c in enumerate(columns)
    ]
    need(target.count(-1) <= 1)
    return b.node("Reshape", x, b.const(target), dims=columns)


def heads_of(b: Builder, x: Value) -> Value:
    """x [B, S, H], projected to [B, S, 2, 2]."""
    batch, length, width = x.shapes[:, 0], x.shapes[:, 1], x.static(2)
    if b.chance(0.5):
        y = einsum_of(b, [x, b.weights(x, width, 2, 2)], ["abc", "cde"], "abde")
    else:
        y = b.node("MatMul", x, b.weights(x, width, 4), dims=[batch, length, 4], rounds=True)
        y = view(b, y, [batch, length, 2, 2])
    return b.math("Add", y, b.weights(x, 2, 2)) if b.chance(0.5) else y


def folded_product(b: Builder, left: Value, right: Value) -> Value:
    """left [B, N, S, K] times right [B, L, N, K] transposed, folded as by tf2onnx."""
    batch, heads, rows, inner = left.shapes.T
    columns = right.shapes[:, 1]
    wide = transpose(b, unsqueeze(b, right, 1), [0, 3, 1, 2, 4])
    flat = view(b, unsqueeze(b, left, 3), [batch * heads, rows, inner])
    other = transpose(b, view(b, wide, [batch * heads, columns, inner]), [0, 2, 1])
    y = b.node("MatMul", flat, other, dims=[batch * heads, rows, columns], rounds=True)
    return view(b, y, [batch, heads, rows, columns])


def scores_of(b: Builder, q: Value, k: Value) -> Value:
    """[B, N, S, S], of queries and keys [B, S, N, D]."""
    batch, length, heads, _ = q.shapes.T
    form = b.pick("einsum", "folded", "swapped")
    if form == "einsum":
        return einsum_of(b, [k, q], ["aecd", "abcd"], "acbe")
    if form == "folded":
        return folded_product(b, transpose(b, q, [0, 2, 1, 3]), k)
    operands = transpose(b, k, [0, 2, 1, 3]), transpose(b, q, [0, 2, 3, 1])
    y = b.node("MatMul", *operands, dims=[batch, heads, length, length], rounds=True)
    return transpose(b, y, [0, 1, 3, 2])


def choose(b: Builder, keep: Value, x: Value, fill: float) -> Value:
    """Where(keep, x, fill), or the arithmetic that tf2onnx writes for it."""
    number = b.const(fill, x.dtype)
    if b.chance(0.4):
        return b.broadcast("Where", keep, x, number, dtype=x.dtype, rounds=True)
    hidden = b.math("Mul", number, b.cast(b.node("Not", keep), x.dtype))
    return b.math("Add", b.math("Mul", b.cast(keep, x.dtype), x), hidden)


def mask_for(b: Builder, x: Value) -> Value:
    """A mask of keys or of pairs for x [B, S, H], which may have a batch of its own."""
    batch = b.pick(1, "M", *["N"] * 2) if x.dims[0] is None else b.pick(1, x.dims[0])
    length = x.dims[1] or "S"
    return b.input("bool", [batch, 1, b.pick(1, 1, length), length])


@motif(2)
def keras_attention(b: Builder, x: Value) -> Value:
    need(x.dtype == "float32" and x.rank == 3 and not x.rounded)
    x = b.node("Tanh", x, rounds=True) if b.chance(0.5) else x  # That bounds the scores.
    q, k, v = (heads_of(b, x) for _ in "qkv")
    need(q.rank == k.rank == v.rank == 4)
    scores = scores_of(b, b.math("Mul", q, b.const(0.5, x.dtype)) if b.chance(0.5) else q, k)
    keep = mask_for(b, x) if b.chance(0.7) else None
    if keep:
        fill, count = b.pick(-2, -1e4, -1e9, -2e38), len(b.values)
        scores = choose(b, keep, scores, fill)
        if fill < -2:  # Only a Softmax reads such numbers: their sums cancel or overflow.
            del b.values[count:]
    p = b.node("Softmax", scores, rounds=True, axis=3)
    p = choose(b, keep, p, 0) if keep and b.chance(0.4) else p
    batch, heads, length, _ = p.shapes.T
    form = b.pick("einsum", "rows", "columns")
    if form == "einsum":
        y = einsum_of(b, [p, v], ["acbe", "aecd"], "abcd")
    elif form == "rows":
        y = b.node("MatMul", p, transpose(b, v, [0, 2, 1, 3]), dims=[batch, heads, length, 2])
        y = transpose(b, y, [0, 2, 1, 3])
    else:
        operands = transpose(b, v, [0, 2, 3, 1]), transpose(b, p, [0, 1, 3, 2])
        y = transpose(b, b.node("MatMul", *operands, dims=[batch, heads, 2, length]), [0, 3, 1, 2])
    return view(b, y, [batch, length, math.prod(v.dims[2:])])


@motif()
def keras_normalization(b: Builder, x: Value) -> Value:
    """With the variance as the mean square less the squared mean, of data that is centred."""
    need(x.dtype == "float32" and x.rank == 3)
    width = x.static(2)

    def mean(t: Value) -> Value:
        return b.node("GlobalAveragePool", t, dims=[*t.shapes.T[:2], 1], rounds=True)

    centred = b.math("Sub", x, mean(x))
    rest = mean(centred)
    variance = b.math("Sub", mean(b.math("Mul", centred, centred)), b.math("Mul", rest, rest))
    root = b.node("Sqrt", b.math("Add", b.node("Relu", variance), 0.125))
    return b.math("Mul", centred, b.math("Div", b.weights(x, width), root))


class Spelled(Builder):
    opsets = (13, 17, 18, 21)
    motifs = (*[keras_attention] * 4, any_einsum, any_einsum, keras_normalization)

    def start(self) -> Value:
        return self.input("float32", self.with_symbols([2, 3, 4], ("N", 0), ("S", 1)))

    def feeds(self) -> list[dict[str, np.ndarray]]:
        """None is empty, which lets an Einsum have symbolic sizes."""
        return [feed for feed in super().feeds() if all(x.size for x in feed.values())]
