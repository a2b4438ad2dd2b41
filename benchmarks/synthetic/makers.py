"""Make large and awkward models, and rules that never fire, for measuring how cost grows.

synthetic.py deep 100000 deep.onnx
synthetic.py heavy 4000 heavy.onnx --external
synthetic.py idle-rules 1000 idle.rw
"""

import argparse
import itertools
import math
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from synthetic.builder import Builder

SMALL = [2, 2]


def deep(b: Builder, nodes: int) -> bytes:
    """SIZE nodes with tiny weights, a third of them removable."""
    x = "x"
    for _ in range(nodes // 21):
        y = b.op("Conv", x, b.weight(4, 4, 3, 3), b.weight(4), pads=(1,) * 4, kernel_shape=(3, 3))
        y = b.batchnorm(y, 4)  # folds into the Conv
        y = b.op("Relu", b.op("Relu", y))  # one goes
        y = b.op("Transpose", b.op("Transpose", y, perm=(0, 2, 3, 1)), perm=(0, 3, 1, 2))  # both go
        y = b.op("MaxPool", y, kernel_shape=(3, 3), pads=(1,) * 4)
        y = b.op("Reshape", b.op("Reshape", y, b.ints(1, 4, 16)), b.ints(8, 8))  # one goes
        y = b.op("Tanh", b.linear(y, 8, 8))  # MatMul + Add becomes Gemm
        y = b.op("Identity", b.norm(y, 8))  # goes
        y = b.op("MatMul", b.op("Softmax", y), y)
        y = b.op("Reshape", y, b.ints(1, 4, 4, 4))
        y = b.op("Mul", y, b.op("Sigmoid", b.op("GlobalAveragePool", y)))
        # Each block adds to the model's input, so values stay bounded at any depth.
        x = b.op("Add", y, "x")
    for _ in range(nodes % 21):
        x = b.op("Tanh", x)
    return b.model([1, 4, 4, 4], x)


def heavy(b: Builder, megabytes: int) -> bytes:
    """A transformer of 24 layers, with about SIZE MiB of weights."""
    x, layers = "x", 24
    width = max(4, 4 * round(math.sqrt(megabytes * 2**20 / (layers * 12 * 4)) / 4))
    split, merge = b.ints(1, 8, 4, width // 4), b.ints(1, 8, width)
    scale = b.number(math.sqrt(width / 4))
    for _ in range(layers):
        y = b.norm(x, width)
        q, k, v = (
            b.op("Transpose", b.op("Reshape", b.linear(y, width, width), split), perm=perm)
            for perm in ((0, 2, 1, 3), (0, 2, 3, 1), (0, 2, 1, 3))
        )
        y = b.op("MatMul", b.op("Softmax", b.op("Div", b.op("MatMul", q, k), scale)), v)
        y = b.op("Reshape", b.op("Transpose", y, perm=(0, 2, 1, 3)), merge)
        x = b.op("Add", x, b.op("Identity", b.linear(y, width, width)))  # the Identity goes
        y = b.op("Relu", b.linear(b.norm(x, width), width, 4 * width))
        x = b.op("Add", x, b.linear(y, 4 * width, width))
    return b.model([1, 8, width], x)


def batchnorm(b: Builder, megabytes: int) -> bytes:
    """SIZE MiB of Conv weights, each with a BatchNormalization to fold in."""
    x, layers = "x", 25
    width = max(1, round(math.sqrt(megabytes * 2**20 / (layers * 9 * b.dtype.itemsize))))
    for _ in range(layers):
        filters = b.weight(width, width, 3, 3, std=(4.5 * width) ** -0.5)
        y = b.op("Conv", x, filters, b.weight(width), pads=(1,) * 4)
        x = b.op("Relu", b.batchnorm(y, width))
    return b.model([1, width, 4, 4], x)


def batchnorm_float16(b: Builder, megabytes: int) -> bytes:
    """The same, with SIZE MiB of float16 weights."""
    b.dtype = np.dtype(np.float16)
    return batchnorm(b, megabytes)


def scaled(b: Builder, megabytes: int) -> bytes:
    """SIZE MiB of MatMul weights, each with a factor to fold in. One above 1 might overflow."""
    x, layers = "x", 25
    width = max(1, round(math.sqrt(megabytes * 2**20 / (layers * 4))))
    for _ in range(layers):
        product = b.op("MatMul", x, b.weight(width, width, std=width**-0.5))
        x = b.op("Tanh", b.op("Mul", product, b.number(1.5)))
    return b.model([8, width], x)


def maximum(b: Builder, values: list[str]) -> str:
    """Joins values in a tree, so that no node is wide and no chain is long."""
    while len(values) > 1:
        values = [b.op("Max", *values[i : i + 16]) for i in range(0, len(values), 16)]
    return values[0]


def many_users(b: Builder, count: int) -> bytes:
    """One value with SIZE users, which is replaced."""
    y = b.op("Identity", b.op("Tanh", "x"))
    return b.model(SMALL, maximum(b, [b.op("Mul", y, b.weight(2, 2)) for _ in range(count)]))


def shared_weight(b: Builder, count: int) -> bytes:
    """One weight with SIZE users, at each of which a rule asks how many it has."""
    x, shared = "x", b.weight(2, 2)
    for _ in range(count):
        x = b.op("Tanh", b.op("Mul", b.op("MatMul", x, shared), b.weight(2)))
    return b.model(SMALL, x)


def wide_concat(b: Builder, count: int) -> bytes:
    """A Concat of SIZE inputs, each of which is replaced."""
    parts = [b.op("Identity", b.op("Mul", "x", b.weight(2, 2))) for _ in range(count)]
    return b.model(SMALL, b.op("Concat", *parts, axis=0), [2 * count, 2])


def wide_reads(b: Builder, count: int) -> bytes:
    """A Concat and a sequence, with SIZE inputs between them and as many users."""
    parts = [b.op("Mul", "x", b.weight(2, 2)) for _ in range(max(1, count // 2))]
    joined, listed = b.op("Concat", *parts, axis=0), b.op("SequenceConstruct", *parts)
    reads = []
    for i in range(len(parts)):
        reads.append(b.op("Slice", joined, b.ints(2 * i), b.ints(2 * i + 2), b.ints(0)))
        reads.append(b.op("SequenceAt", listed, b.const(np.array(i, np.int64))))
    return b.model(SMALL, maximum(b, reads))


def collapsing_chain(b: Builder, nodes: int) -> bytes:
    """SIZE nodes, in four chains that each collapse."""
    x = "x"
    steps: list[Callable[[str, int], str]] = [
        lambda y, _: b.op("Identity", y),
        lambda y, _: b.op("Transpose", y, perm=(1, 0)),
        lambda y, i: b.op("Reshape", y, b.ints(2, 2) if i % 2 else b.ints(4)),
        lambda y, _: b.op("Relu", y),
    ]
    for step, i in itertools.product(steps, range(nodes // 8 * 2)):
        x = step(x, i)
    return b.model(SMALL, b.op("Tanh", x))


def equal_nodes(b: Builder, count: int) -> bytes:
    """SIZE nodes that compute the same value."""
    return b.model(SMALL, maximum(b, [b.op("Tanh", "x") for _ in range(count)]))


def equal_constants(b: Builder, count: int) -> bytes:
    """SIZE constants with the same contents, each read by another node."""
    x, contents = "x", np.array([[0.5, 1], [2, 3]], np.float32)
    for _ in range(count):
        x = b.op("Sub", b.const(contents), x)
    return b.model(SMALL, x)


def constant_chain(b: Builder, nodes: int) -> bytes:
    """A chain of SIZE nodes that folds to one constant."""
    y, step = b.weight(2, 2), b.weight(2, 2)
    for i in range(nodes):
        y = b.op("Add", y, step) if i % 2 else b.op("Neg", y)
    return b.model(SMALL, b.op("Add", "x", y))


def many_ifs(b: Builder, count: int) -> bytes:
    """SIZE If nodes in a chain. Every other one has a constant condition."""
    x = "x"
    positive = b.op("Greater", b.op("ReduceSum", x, keepdims=0), b.number(0))
    for i in range(count):
        with b.subgraph() as then_branch:
            then_branch.result(b.op("Identity", b.op("Add", b.op("Tanh", x), "x")), SMALL)
        with b.subgraph() as else_branch:
            else_branch.result(b.op("Sigmoid", x), SMALL)
        x = b.branch(positive if i % 2 else b.const(np.array(True)), then_branch, else_branch)
    return b.model(SMALL, x)


def diamonds(b: Builder, nodes: int) -> bytes:
    """SIZE nodes, in a ladder whose number of paths doubles at each rung."""
    x = "x"
    for _ in range(nodes // 4):
        y = b.op("Identity", x)
        x = b.op("Add", b.op("Tanh", y), b.op("Sigmoid", y))
    return b.model(SMALL, x)


def idle_rules(count: int) -> str:
    """Rules at the operators of `deep`. Each fails on an operator, a constant or a condition."""
    roots = [
        "Add({}, _)",
        "Mul({}, _)",
        "MatMul({}, _)",
        "Conv({}, *_, **_)",
        "Reshape({}, _)",
        "Transpose({}, **_)",
        "Relu({})",
        "Tanh({})",
        "Softmax({}, **_)",
        "Sigmoid({})",
    ]
    rare = ["Sin", "Cos", "Erf", "Exp", "Log", "Sqrt", "Abs", "Floor", "Ceil", "Sign"]
    rules = []
    for i in range(count):
        n = i // len(roots)
        inner, condition = [
            (f"{rare[n // 4 % len(rare)]}(x)", f"rank(x) == {n % 5}"),
            (f"Add({rare[n // 4 % len(rare)]}(x), _)", f"rank(x) == {n % 5}"),
            (f"Mul(x, {n}.5)", "is_float(x)"),
            ("Tanh(x)", f"dim(x, -1) == {1000 + n}"),
        ][n % 4]
        pattern = roots[i % len(roots)].format(inner)
        rules.append(f"rule idle_{i}\n  match {pattern}\n  where {condition}\n  replace Neg(x)\n")
    return "\n".join(rules)


MAKERS: dict[str, Callable[[Builder, int], bytes]] = {
    maker.__name__.replace("_", "-"): maker
    for maker in (
        deep,
        heavy,
        batchnorm,
        batchnorm_float16,
        scaled,
        many_users,
        shared_weight,
        wide_concat,
        wide_reads,
        collapsing_chain,
        equal_nodes,
        equal_constants,
        constant_chain,
        many_ifs,
        diamonds,
    )
}


def make(kind: str, size: int, path: Path, external: bool = False) -> None:
    """The file appears last, and whole, so one that exists can be used again."""
    partial = path.with_name(path.name + ".partial")
    if kind == "idle-rules":
        partial.write_text(idle_rules(size))
    else:
        data = path.with_name(path.name + ".data")
        with data.open("wb") if external else nullcontext() as file:
            partial.write_bytes(MAKERS[kind](Builder(file), size))
    partial.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{kind:18}{maker.__doc__}" for kind, maker in MAKERS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("kind", choices=[*MAKERS, "idle-rules"], metavar="KIND")
    parser.add_argument("size", type=int, metavar="SIZE")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--external", action="store_true", help="put the weights in OUT.data")
    args = parser.parse_args()
    if args.size < 1:
        parser.error("SIZE must be positive")
    make(args.kind, args.size, args.out, args.external)


if __name__ == "__main__":
    main()
