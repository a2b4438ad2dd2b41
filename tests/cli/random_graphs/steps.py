"""Models that end in a step function, with many values exactly on a step.

Inputs and weights are whole numbers, so that sums are exact until something divides them. A last
bit then shows as a whole step, and the results must be identical."""

import numpy as np

from . import algebra, formulas, layers, layout, networks
from .builder import Builder, element_type, need

DIVISORS = (3, 7, 25, 41, 49, 255)


def divided(b, x):
    divisor = b.pick(*DIVISORS)
    match b.pick("Div", "Div", "Mul", "Reciprocal", "round trip"):
        case "Div":
            return b.math("Div", x, divisor)
        case "Mul":
            return b.math("Mul", x, 1 / divisor)
        case "Reciprocal":
            positive = b.math("Add", b.node("Abs", x), 1)
            return b.math("Mul", b.node("Reciprocal", positive), b.pick(positive, 224))
    return b.math("Mul", b.math("Div", x, divisor), divisor)


def shifted(b, x):
    shift = b.pick(0.1, 0.3, 1e-3)
    return b.math("Add", b.math("Add", x, shift), 1 - shift)


def step(b, x):
    match b.pick("Floor", "Floor", "Ceil", "Round", "Cast", "Cast", "Greater", "Equal", "ArgMax"):
        case "Cast":
            x = algebra.clip(b, x, -1e6, 1e6)
            return b.node("Cast", x, dtype="int32", to=element_type("int32"))
        case "Greater" | "Equal" as op:
            return b.broadcast(op, x, b.const(b.pick(0, 1, 2, 3), x.dtype), dtype="bool")
        case "ArgMax":
            dims = layout.with_axis(x, x.rank - 1, 1)
            return b.node("ArgMax", x, dims=dims, dtype="int64", axis=x.rank - 1)
        case "Round":
            return b.node("Round", b.math("Add", x, 0.5))
        case op:
            return b.node(op, x)


def mean(b, x):
    axis = b.axis(x)
    return b.math("Div", layout.reduce(b, "ReduceSum", x, [axis]), x.static(axis))


def product(b, x):
    return networks.project(b, x, b.pick(3, 4))


def linear(b, x):
    need(x.rank == 2)
    return networks.gemm_of(b, x)


class Stepped(Builder):
    opsets = layers.Convolutional.opsets
    exact = (layers.same_conv, layers.parallel_convs, layers.stacked_convs, product, linear)
    rounding = (divided, divided, divided, shifted, mean, networks.batchnorm, formulas.activation)
    between = (layout.transposes, layout.unit_axes, layout.concats, algebra.bounds, divided)

    def weights(self, x, *dims, low=-1.0, high=1.0):
        most = self.pick(1, 1, 3)
        least = 1 if low > 0 or self.chance(0.5) else -most
        return self.const(self.numbers.integers(least, most, dims, endpoint=True), x.dtype)

    def grow_by(self, motifs, x, steps):
        self.motifs = motifs
        return self.grow(x, steps) if steps else x

    def outputs(self):
        x = self.input("float32", self.pick([4, 6], [2, 3, 6], ["N", 2, 6, 6], [1, 1, 8, 8]))
        x = self.grow_by(self.rounding, x, self.pick(0, 0, 0, 1))
        x = self.grow_by(self.exact, x, self.pick(0, 1, 1, 1))
        x = self.grow_by(self.rounding, x, self.pick(1, 1, 2))
        x = self.grow_by(self.between, x, self.pick(0, 0, 1, 2))
        return [step(self, x)]

    def contents(self, value, run):
        """A flat image, pixels, or small counts."""
        if run == 0:
            return np.full(value.shapes[run], self.pick(1, 255, *DIVISORS))
        return self.numbers.integers(0, 255 if run % 2 else 7, value.shapes[run], endpoint=True)
