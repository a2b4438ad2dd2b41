"""Models of which only a few rows are read."""

import numpy as np

from . import algebra, formulas, layers, layout, networks
from .builder import need

TO_THE_END = np.iinfo(np.int64).max


def few_rows(b, x):
    need(x.rank > 1)
    axis = b.pick(1, 1, 1, b.axis(x))
    if b.chance(0.5):
        return layout.pick_at(b, x, axis, b.pick(0, 0, -1, 1, [0], [-1], [1, 0]))
    start, end = b.pick((0, 1), (0, 2), (-1, TO_THE_END), (-2, TO_THE_END), (1, 2), (-2, -1))
    return layout.cut(b, x, axis, start, end, b.pick(1, 1, 1, 2))


def residual(b, x):
    need(x.is_float and x.rank > 1)
    inner = b.pick(formulas.attention, layers.feed_forward, networks.matmul)(b, x)
    return b.math("Add", x, networks.project(b, inner, x.static(-1)))


def broadcast_sum(b, x):
    """The other operand has one row or as many as x, and nothing says which."""
    need(x.is_float and x.rank == 3 and x.dims[1] is None)
    return b.math("Add", x, b.input(x.dtype, [1, b.pick("S", "M", "N"), x.static(2)]))


class PartlyRead(layers.Layered):
    motifs = (residual, formulas.attention, layers.residual_norm, layers.feed_forward) * 2
    motifs += (broadcast_sum, formulas.activation, formulas.softmax, algebra.with_constant)
    motifs += (layout.transposes, layout.reshapes, layout.concats, layout.reductions, networks.gemm)

    def start(self):
        dims = self.with_symbols([2, 6, self.pick(4, 6)], ("N", 0), ("S", 1))
        return self.input("float32", dims)

    def outputs(self):
        x = self.grow(self.start(), self.rng.randint(1, 4))
        self.motifs = (few_rows,)
        return [self.grow(x, 1) for _ in range(self.pick(1, 1, 1, 2))]
