"""Models that give one name to axes of different sizes, as exporters do."""

import numpy as np

from . import algebra, layout
from .builder import MOTIFS, Builder, need, shapes_of


def with_other_batch(b, x):
    """Broadcasts x with an input that is longer, or has length 1, where x has N."""
    need(x.is_float)
    is_n = [np.array_equal(sizes, shapes_of(["N"])[:, 0]) for sizes in x.shapes.T]
    need(any(is_n))
    dims = ["M" if n else d or 1 for n, d in zip(is_n, x.dims, strict=True)]
    return b.math(b.pick("Add", "Sub", "Mul"), x, b.input(x.dtype, dims))


def with_past(b, x):
    """Joins x to an input of another length."""
    axis = b.axis(x)
    symbols = {tuple(shapes_of([s])[:, 0]): s for s in "NSMT"}
    dims = [d or symbols.get(tuple(sizes)) for d, sizes in zip(x.dims, x.shapes.T, strict=True)]
    dims[axis] = "T"
    need(None not in dims)
    return layout.concat(b, [b.input(x.dtype, dims), x][:: b.pick(1, -1)], axis)


def scaled_by_extent(b, x):
    need(x.is_float)
    source = b.pick(*b.values)
    size = layout.extents(b, source, [b.axis(source)])
    return b.math(b.pick("Add", "Mul"), x, b.cast(size, x.dtype))


class SharedNames(Builder):
    about_sizes = (with_other_batch, with_past, scaled_by_extent, layout.reshapes)
    about_sizes += (layout.repeats, layout.gathers, layout.transposes, algebra.with_repeated)
    motifs = MOTIFS + list(about_sizes) * 15

    def start(self):
        dims = ["N", self.pick("S", "S", "N", 4), *[self.pick(2, 4, "S")] * self.pick(0, 1, 1)]
        return self.input("float32", dims)

    def declare(self, dim):
        return "N" if isinstance(dim, str) else dim
