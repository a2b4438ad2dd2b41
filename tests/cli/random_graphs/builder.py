"""Grows a graph one motif at a time, knowing the type and shape of every value."""

from dataclasses import dataclass, replace

import numpy as np
from onnx import helper, numpy_helper

# The sizes of the symbolic dimensions in each run of a model. M broadcasts with N.
RUNS = [
    dict(zip("NSMT", sizes, strict=True))
    for sizes in [(2, 3, 1, 5), (1, 1, 3, 2), (4, 4, 4, 4), (0, 2, 1, 1), (3, 0, 3, 2)]
]
OPSETS = [9, 10, 11, 12, 13, 13, 14, 15, 17, 18, 18, 20, 21, 23, 23, 24]
DTYPES = ["float32"] * 8 + ["float16", "float64", "int32", "int64", "bool"]
MAX_ELEMENTS = 20000
# The opset in which attributes of an operator became its trailing inputs.
INPUTS_SINCE = {"Slice": 10, "Clip": 11, "Pad": 11, "Squeeze": 13, "Unsqueeze": 13, "Split": 13}
INPUTS_SINCE |= {"ReduceSum": 13, "ReduceMean": 18, "ReduceMax": 18, "ReduceMin": 18}

MOTIFS = []


class Unfit(Exception):
    """A motif does not apply to the value that it was given."""


def need(condition):
    if not condition:
        raise Unfit


def motif(weight=1):
    """Registers a function (builder, value) -> value."""

    def register(function):
        MOTIFS.extend([function] * weight)
        return function

    return register


@dataclass(frozen=True)
class Value:
    name: str
    dtype: str
    shapes: np.ndarray  # one row for each of RUNS
    rounded: bool = False  # a rewrite may change its last digits, so only steps.py may step on it

    @property
    def rank(self):
        return self.shapes.shape[1]

    @property
    def is_float(self):
        return self.dtype.startswith("float")

    @property
    def dims(self):
        """The dimensions, with None for one that differs between runs."""
        return [int(sizes[0]) if len(set(sizes)) == 1 else None for sizes in self.shapes.T]

    def static(self, axis):
        need(-self.rank <= axis < self.rank and self.dims[axis])
        return self.dims[axis]


def shapes_of(dims):
    """Rows for Value.shapes. A dimension is a number, a symbol or a column of other shapes."""
    columns = [[run[d] for run in RUNS] if isinstance(d, str) else d for d in dims]
    columns = [np.broadcast_to(column, len(RUNS)) for column in columns]
    return np.array(columns, np.int64).reshape(len(dims), len(RUNS)).T


def element_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def value_info(value, dims=None):
    dims = [None] * value.rank if dims is None else dims
    return helper.make_tensor_value_info(value.name, element_type(value.dtype), dims)


class Builder:
    """Models of every motif. A subclass narrows them to what one pack or one guard is about."""

    motifs = MOTIFS
    opsets = OPSETS

    def __init__(self, rng):
        self.rng = rng
        self.numbers = np.random.default_rng(rng.getrandbits(32))
        self.opset = rng.choice(self.opsets)
        self.nodes, self.inputs, self.initializers = [], [], []
        self.values = []  # what later nodes may read
        self.names = 0

    def pick(self, *options):
        return self.rng.choice(options)

    def chance(self, probability):
        return self.rng.random() < probability

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def axis(self, x):
        need(x.rank)
        return self.rng.randrange(x.rank)

    def spell(self, axis, rank):
        return axis - rank if self.opset >= 11 and self.chance(0.4) else axis

    def input(self, dtype, dims):
        value = Value(self.name(), dtype, shapes_of(dims))
        self.inputs.append((value, dims))
        self.values.append(value)
        return value

    def const(self, data, dtype="int64"):
        data = np.asarray(data).astype(dtype)
        value = Value(self.name(), dtype, shapes_of(data.shape))
        tensor = numpy_helper.from_array(data, value.name)
        if self.chance(0.2):
            self.nodes.append(helper.make_node("Constant", [], [value.name], value=tensor))
        else:
            self.initializers.append(tensor)
        return value

    def weights(self, x, *dims, low=-1.0, high=1.0):
        return self.const(self.numbers.uniform(low, high, dims), x.dtype)

    def number(self, x, n):
        """A constant of x's type with one element, which now and then has axes."""
        rank = self.pick(*[0] * 12, 1, 1, x.rank, x.rank + 1)
        return self.const(np.full([1] * rank, n), x.dtype)

    def operand(self, x, *choices):
        """A constant that broadcasts with x, with elements among the choices."""
        if self.chance(0.5):
            return self.number(x, self.pick(*choices))
        varies = self.pick(1, 1, x.rank - 1, None)
        dims = [d if d and varies in (i, None) else 1 for i, d in enumerate(x.dims)]
        dims = dims[self.pick(0, 0, 1, max(x.rank - 1, 0)) :]
        choices = choices if self.chance(0.7) else [self.pick(*choices)]
        return self.const(self.numbers.choice(choices, dims), x.dtype)

    def partner(self, x):
        """A computed value of x's type that broadcasts with it."""
        alike = [
            v for v in self.values if v.dtype == x.dtype and np.array_equal(v.shapes, x.shapes)
        ]
        if alike and self.chance(0.6):
            return self.pick(*alike)
        dims = [d if d is not None and self.chance(0.7) else 1 for d in x.dims]
        return self.input(x.dtype, dims[self.pick(0, 0, 1) :])

    def node(self, op, *inputs, dims=None, dtype=None, rounds=False, **attrs):
        """Adds a node. Its result is shaped as its first input unless `dims` says otherwise."""
        given = [v for v in inputs if v is not None]
        shapes = given[0].shapes if dims is None else shapes_of(dims)
        need(shapes.min(initial=0) >= 0 and shapes.prod(axis=1).max() <= MAX_ELEMENTS)
        need(shapes.shape[1] <= 6)
        result = Value(self.name(), dtype or given[0].dtype, shapes)
        rounded = rounds or result.dtype == "float16" or any(v.rounded for v in given)
        result = replace(result, rounded=rounded and result.is_float)
        names = [v.name if v is not None else "" for v in inputs]
        while names and not names[-1]:
            names.pop()
        self.nodes.append(helper.make_node(op, names, [result.name], **attrs))
        self.values.append(result)
        return result

    def moved(self, op, x, operands, **attrs):
        """Adds a node whose integer operands are attributes in older opsets."""
        if self.opset < INPUTS_SINCE[op]:
            return self.node(op, x, **operands, **attrs)
        return self.node(op, x, *map(self.const, operands.values()), **attrs)

    def broadcast(self, op, *inputs, **attrs):
        try:
            rows = [
                np.broadcast_shapes(*row) for row in zip(*(v.shapes for v in inputs), strict=True)
            ]
        except ValueError:
            raise Unfit from None
        return self.node(op, *inputs, dims=np.array(rows).T, **attrs)

    def math(self, op, a, b):
        """Arithmetic between a value and a value or number, in either order if it commutes."""
        a = a if isinstance(a, Value) else self.number(b, a)
        b = b if isinstance(b, Value) else self.number(a, b)
        if op in ("Add", "Mul") and self.chance(0.3):
            a, b = b, a
        return self.broadcast(op, a, b, rounds=True)

    def cast(self, x, dtype):
        need(not x.rounded or dtype.startswith("float"))
        return self.node("Cast", x, dtype=dtype, to=element_type(dtype))

    def grow(self, x, steps):
        """Applies that many motifs in a chain. One that turns out not to fit is taken back."""
        previous = None
        for _ in range(steps * 20):
            lists = (self.nodes, self.inputs, self.initializers, self.values)
            lengths = [len(items) for items in lists]
            chosen = previous if previous and self.chance(0.25) else self.pick(*self.motifs)
            try:
                x, previous, steps = chosen(self, x), chosen, steps - 1
            except Unfit:
                for items, length in zip(lists, lengths, strict=True):
                    del items[length:]
            if steps == 0:
                break
        return x

    def with_symbols(self, dims, *places):
        for symbol, axis in places:
            if axis < len(dims) and self.chance(0.45):
                dims[axis] = symbol
        return dims

    def start(self):
        dims = [self.pick(1, 2, 3, 4, 4, 6) for _ in range(self.pick(1, 2, 2, 3, 3, 3, 4, 4))]
        dims = self.with_symbols(dims, ("N", 0), ("S", self.pick(1, 1, 2)))
        return self.input(self.pick(*DTYPES), dims)

    def outputs(self):
        ends = [self.grow(self.start(), self.rng.randint(2, 7))]
        while self.chance(0.35):  # interior values get other users, or become outputs
            ends.append(self.grow(self.pick(*self.values), self.pick(1, 2)))
        while self.chance(0.25):
            ends.append(self.pick(*self.values))
        return ends

    def declare(self, dim):
        """What an input says of one of its dimensions."""
        return dim

    def model(self):
        outputs = [value_info(v) for v in {v.name: v for v in self.outputs()}.values()]
        inputs = [value_info(v, list(map(self.declare, dims))) for v, dims in self.inputs]
        graph = helper.make_graph(self.nodes, "random", inputs, outputs, self.initializers)
        imports = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=imports, ir_version=10)

    def contents(self, value, run):
        shape = value.shapes[run]
        if value.dtype == "bool":  # A lone flag takes both branches of an If.
            return (
                np.full(shape, run % 2) if shape.prod() == 1 else self.numbers.random(shape) < 0.5
            )
        if value.is_float:
            return self.numbers.standard_normal(shape)
        return self.numbers.integers(-4, 4, shape, endpoint=True)

    def feeds(self):
        """The model's inputs for each of RUNS."""
        return [
            {v.name: np.asarray(self.contents(v, run)).astype(v.dtype) for v, _ in self.inputs}
            for run in range(len(RUNS))
        ]
