"""Random small graphs with dynamic axes, heavy in the operators that compute and change shapes.

Each node is tried in ONNX Runtime as it is added, so a graph runs at least at its first size."""

import random

import numpy as np
import onnx
from onnx import helper, numpy_helper

from judge import open_session

INT64_MAX = 2**63 - 1
INPUTS = {"x": ["N", "S", 4], "y": ["N", "S"], "z": ["T", 1, 6], "w": ["N", "S", 4]}
SIZES = [(2, 5, 3), (1, 1, 1), (3, 8, 1), (1, 2, 7), (0, 3, 2), (4, 0, 0), (5, 5, 5), (0, 0, 1)]
# How many more runs give each axis its own size, whatever its name.
UNEVEN_RUNS = 24
NODES = 14


def untyped(names):
    return [onnx.ValueInfoProto(name=name) for name in names]


class Refused(Exception):
    """ONNX Runtime does not run the node, or its result is too large."""


class RandomGraph:
    def __init__(self, seed):
        self.seed = seed
        self.random = random.Random(seed)
        self.opset = self.random.choice([13, 18, 22])
        self.nodes = []
        self.constants = {}
        self.values = next(self.feeds())
        self.names = (f"v{index}" for index in range(10**6))
        makers = [getattr(self, name) for name in dir(self) if name.startswith("make_")]
        makers += [self.make_arithmetic] * 5 + [self.make_slice, self.make_reshape] * 2
        makers += [self.make_full_reshape, self.make_broadcast, self.make_concat] * 2
        for _ in range(NODES):
            try:
                self.random.choice(makers)()
            except Refused:
                continue
        self.add("Identity", ["x"])

    def feeds(self):
        chance = random.Random(self.seed)
        for run, sizes in enumerate(SIZES + chance.choices(SIZES, k=UNEVEN_RUNS)):
            size = dict(zip("NST", sizes, strict=True))
            shapes = {name: [size.get(d, d) for d in dims] for name, dims in INPUTS.items()}
            for _ in range(chance.randint(1, 2) if run >= len(SIZES) else 0):
                shapes[chance.choice("xyw")][chance.randrange(2)] = chance.choice([0, 1, 1, 2, 4])
            yield {name: np.resize(np.float32([1, 0, 2, 5, 3]), s) for name, s in shapes.items()}

    def build(self, nodes, inputs):
        read = {name for node in nodes for name in node.input}
        graph = helper.make_graph(
            nodes,
            "random",
            inputs,
            untyped(name for node in nodes for name in node.output),
            [
                numpy_helper.from_array(v, name)
                for name, v in self.constants.items()
                if name in read
            ],
        )
        imports = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=imports, ir_version=10)

    def model(self, last_only=False):
        """Its outputs are every value, or only those that no node reads."""
        inputs = [helper.make_tensor_value_info(name, 1, dims) for name, dims in INPUTS.items()]
        model = self.build(self.nodes, inputs)
        read = {name for node in self.nodes for name in node.input} if last_only else set()
        outputs = [output.name for output in model.graph.output if output.name not in read]
        del model.graph.output[:]
        model.graph.output.extend(untyped(outputs))
        return model

    def leaves_a_gap(self, values):
        """Whether a Concat skipped a part that has a length, and so left its result unwritten."""
        for node in (node for node in self.nodes if node.op_type == "Concat"):
            if values[node.output[0]].size != sum(
                (self.constants | values)[n].size for n in node.input
            ):
                return True
        return False

    def is_undefined(self, values):
        """Whether there is such a gap, or a Reshape has the forbidden literal 0 beside a -1."""
        literal = (
            n for n in self.nodes if n.op_type == "Reshape" and any(a.i for a in n.attribute)
        )
        return self.leaves_a_gap(values) or any({0, -1} <= set(values[n.input[1]]) for n in literal)

    def add(self, op, inputs, count=1, **attributes):
        """Inputs are names or constants. Returns the first output's name."""
        inputs = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        outputs = [next(self.names) for _ in range(count)]
        node = helper.make_node(op, inputs, outputs, **attributes)
        feed = {name: self.values[name] for name in inputs if name in self.values}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(v.dtype), None)
            for name, v in feed.items()
        ]
        try:
            results = open_session(self.build([node], declared), reuse_memory=False).run(None, feed)
        except Exception as error:  # Its errors share no other base class.
            raise Refused from error
        if any(result.size > 2000 or result.ndim > 5 for result in results):
            raise Refused
        self.nodes.append(node)
        self.values.update(zip(outputs, results, strict=True))
        return outputs[0]

    def constant(self, value):
        name = next(self.names)
        self.constants[name] = value if isinstance(value, np.ndarray) else np.array(value, np.int64)
        return name

    def pick(self, wanted):
        names = [name for name, value in self.values.items() if wanted(value)]
        if not names:
            raise Refused
        return self.random.choice(names + names[-2:] * 2)

    def data(self, rank=None):
        """A float tensor that is not a scalar, and its rank."""
        name = self.pick(lambda v: v.dtype == np.float32 and v.ndim == (rank or v.ndim or -1))
        return name, self.values[name].ndim

    def anything(self):
        name = self.pick(lambda v: v.ndim > 0)
        return name, self.values[name].ndim

    def axis(self, rank):
        return self.random.randrange(-rank, rank)

    def small(self, low=-3, high=6):
        return self.random.randint(low, high)

    def flag(self):
        return self.random.randrange(2)

    def number(self, chance_of_constant=0.3):
        """An int64 vector of one small element."""
        if self.random.random() < chance_of_constant:
            return self.constant([self.small()])
        known = [n for n, v in self.values.items() if v.dtype == np.int64 and v.shape == (1,)]
        known = [name for name in known if abs(int(self.values[name][0])) < 30]
        if known and self.random.random() < 0.7:
            return self.random.choice(known[-4:])
        name, rank = self.anything()
        return self.add("Gather", [self.add("Shape", [name]), [self.axis(rank)]])

    def vector(self, length):
        return self.add("Concat", [self.number() for _ in range(length)], axis=0)

    def make_arithmetic(self):
        op = self.random.choice(["Add", "Sub", "Sub", "Mul", "Div", "Mod", "Min", "Max"])
        right = self.number(0.5)
        if op in ("Div", "Mod"):  # Never by 0, at any size.
            right = [self.random.choice([-3, 2, 3, 4])]
            if self.flag():
                right = self.add("Max", [self.number(), [1]])
        self.add(op, [self.number(0.1), right])

    def make_sign(self):
        self.add(self.random.choice(["Abs", "Neg"]), [self.number(0)])

    def make_choice(self):
        op = self.random.choice(["Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"])
        condition = self.add(op, [self.number(), self.number()])
        if self.flag():
            condition = self.add("Not", [condition])
        self.add("Where", [condition, self.number(), self.number()])

    def make_cast(self):
        large = self.add("Mul", [self.number(), [self.random.choice([1, 50, 2**30])]])
        narrow = self.add("Cast", [large], to=self.random.choice([2, 3, 6, 9, 13]))
        self.add("Cast", [narrow], to=7)

    def make_shape(self):
        bounds = {"start": self.small(), "end": self.small()} if self.opset >= 15 else {}
        self.add("Shape", [self.anything()[0]], **(bounds if self.flag() else {}))

    def make_size(self):
        name = self.anything()[0]
        self.add("Size", [name])
        self.add("ReduceProd", [self.add("Shape", [name])])

    def make_slice(self):
        name, rank = self.anything()
        far = [[INT64_MAX], [-INT64_MAX], [-INT64_MAX - 1], [2**31 - 1]]
        start, end = (self.random.choice([self.number(0.6)] * 8 + far) for _ in range(2))
        stride = self.random.choice([1, 1, 1, 2, 3, -1, -2])
        self.add("Slice", [name, start, end, [self.axis(rank)], [stride]])

    def make_reshape(self):
        name, rank = self.anything()
        shape = self.add("Shape", [name])
        kept = self.random.sample(range(rank), self.random.randrange(rank))
        parts = [self.add("Gather", [shape, [axis]]) for axis in kept]
        parts.append(self.random.choice([[0], [1], [2], self.number()]))
        parts.insert(self.random.randint(0, len(parts)), [-1])
        self.add("Reshape", [name, self.add("Concat", parts, axis=0)])

    def make_full_reshape(self):
        """To the extents of any value, in any order, some of them merged."""
        name = self.anything()[0]
        like = self.pick(lambda v: v.ndim > 0 and v.size == self.values[name].size)
        shape = self.add("Shape", [like])
        parts = [self.add("Gather", [shape, [axis]]) for axis in range(self.values[like].ndim)]
        if self.flag():
            self.random.shuffle(parts)
        if len(parts) > 1 and self.flag():
            parts[:2] = [self.add("Mul", parts[:2])]
        literal = {"allowzero": self.flag()} if self.opset >= 14 else {}
        if self.flag():
            parts[self.random.randrange(len(parts))] = [-1]
        self.add("Reshape", [name, self.add("Concat", parts, axis=0)], **literal)

    def make_broadcast(self):
        self.add("Add", [self.data()[0], self.data()[0]])

    def make_expand(self):
        self.add("Expand", [self.anything()[0], self.vector(self.small(1, 3))])

    def make_fill(self):
        one = numpy_helper.from_array(self.random.choice([np.float32([1]), np.int64([1])]))
        self.add(
            "NonZero", [self.add("ConstantOfShape", [self.vector(self.small(1, 2))], value=one)]
        )

    def make_range(self):
        start, limit = (self.add("Squeeze", [self.number()]) for _ in range(2))
        steps = self.add("Range", [start, limit, self.random.choice([1, 1, 2, -1, -3])])
        self.add("Cast", [steps], to=1)

    def make_concat(self):
        name, rank = self.anything()
        dtype = self.values[name].dtype
        other = self.pick(lambda v: v.ndim == rank and v.dtype == dtype)
        self.add("Concat", [name, other, name][: self.small(2, 3)], axis=self.axis(rank))

    def make_split(self):
        name, rank = self.anything()
        count = self.small(2, 3)
        parts = {"num_outputs": count} if self.opset >= 18 else {}
        self.add("Split", [name], count, axis=self.axis(rank), **parts)

    def make_rearrangement(self):
        name, rank = self.anything()
        self.random.choice(
            [
                lambda: self.add("Transpose", [name], perm=self.random.sample(range(rank), rank)),
                lambda: self.add("Flatten", [name], axis=self.small(-rank, rank)),
                lambda: self.add("Unsqueeze", [name, [self.axis(rank + 1)]]),
                lambda: self.add("Squeeze", [name, [self.axis(rank)]][: 1 + self.flag()]),
                lambda: self.add("Tile", [name, [self.small(0, 2) for _ in range(rank)]]),
                lambda: self.add("Gather", [name, [[0, -1]]], axis=self.axis(rank)),
            ]
        )()

    def make_pad(self):
        name, rank = self.data()
        self.add("Pad", [name, [self.small(-1, 2) for _ in range(2 * rank)]])

    def make_reduction(self):
        name, rank = self.data()
        axes = [self.axis(rank) for _ in range(self.small(0, 2))]
        self.add("ReduceSum", [name, axes], keepdims=self.flag(), noop_with_empty_axes=self.flag())
        self.add("ArgMax", [name], axis=self.axis(rank), keepdims=self.flag())

    def make_product(self):
        name, rank = self.data()
        order = [*range(rank - 2), rank - 1, rank - 2] if rank > 1 else [0]
        other = self.pick(lambda v: v.dtype == np.float32 and v.shape == self.values[name].shape)
        self.add("MatMul", [name, self.add("Transpose", [other], perm=order)])

    def make_selection(self):
        name, rank = self.data()
        self.add("NonZero", [name])
        self.add("TopK", [name, self.number()], 2, axis=self.axis(rank))

    def window(self):
        padding = {"pads": [self.small(0, 2), self.small(0, 2)]}
        if self.random.random() < 0.4:
            padding = {"auto_pad": self.random.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])}
        return {"strides": [self.small(1, 3)], "dilations": [self.small(1, 2)], **padding}

    def make_pool(self):
        name = self.data(3)[0]
        name = self.add("Transpose", [name], perm=self.random.sample(range(3), 3))
        kernel = [self.small(1, 4)]
        self.add("MaxPool", [name], kernel_shape=kernel, ceil_mode=self.flag(), **self.window())

    def make_convolution(self):
        name = self.add("Unsqueeze", [self.data(2)[0], [1]])
        weights = np.ones([1, 1, self.small(1, 4)], np.float32)
        self.add(self.random.choice(["Conv", "ConvTranspose"]), [name, weights], **self.window())

    def make_resize(self):
        name, rank = self.data()
        scales = [self.random.choice([1, 1, 2, 0.5, 1.5, 0.7]) for _ in range(rank)]
        self.add("Resize", [name, "", np.float32(scales)])
