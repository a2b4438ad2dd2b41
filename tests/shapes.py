#!/usr/bin/env python3
"""Measure shape inference on models, and check it against ONNX Runtime.

    shapes.py [--tool build/dump_types] PATH...

PATH is a .onnx, a .onnxtxt or a folder, with the hints that judge.py reads. Each model loses its
value_info and its output shapes. Of the tensors that its main graph's nodes compute, the script
counts those that get a rank, and those whose shape has only numbers and the inputs' own symbols.
It then runs the model with every value exposed, at several sizes, and fails on any contradiction.
"""

# onnxruntime errors share no base class below Exception.
# ruff: noqa: BLE001
from __future__ import annotations

import argparse
import json
import math
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx

import judge

Json = Any
FUNCTIONS: dict[str, Callable[[int, int], int | None]] = {
    "min": min,
    "max": max,
    "floor_div": lambda a, b: a // b if b else None,
    "broadcast": lambda a, b: b if a == 1 else a,
    "or": lambda a, b: a or b,
}


def infer(tool: Path, paths: Iterable[Path]) -> list[Json]:
    """The answers of tests/tools/dump_types.c."""
    request = "".join(f"{path}\n" for path in paths)
    done = subprocess.run([tool], input=request, stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def erased(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy whose main graph declares the types of its inputs alone."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    del copy.graph.value_info[:]
    for output in copy.graph.output:
        output.ClearField("type")
    return copy


def computed_names(model: onnx.ModelProto) -> list[str]:
    return [name for node in model.graph.node for name in node.output if name]


def exposed(model: onnx.ModelProto) -> onnx.ModelProto:
    """An erased copy in which every computed value is an output."""
    copy = erased(model)
    del copy.graph.output[:]
    copy.graph.output.extend(onnx.ValueInfoProto(name=name) for name in computed_names(model))
    return copy


class Run:
    """Checks types against the values of one run. A symbol takes the first size that it is seen
    alone with, and must keep it."""

    def __init__(self) -> None:
        self.sizes: dict[str, int] = {}
        self.claims: list[tuple[str, Json, int]] = []
        self.faults: list[str] = []

    def evaluate(self, dim: Json) -> int | None:
        if isinstance(dim, str):
            return self.sizes.get(dim)
        if isinstance(dim, list):
            left, right = self.evaluate(dim[1]), self.evaluate(dim[2])
            return None if left is None or right is None else FUNCTIONS[dim[0]](left, right)
        if not isinstance(dim, dict):
            return None if dim is None else int(dim)
        total = 0
        for term in dim["terms"]:
            factors = [self.evaluate(factor) for factor in term]
            if None in factors:
                return None
            total += math.prod(factor or 0 for factor in factors)
        return total

    def claim(self, name: str, dims: list[Json], actual: Iterable[int]) -> None:
        for dim, size in zip(dims, actual, strict=True):
            if isinstance(dim, dict) and dim["terms"] == [[1, dim["text"]]] and size >= 0:
                self.sizes.setdefault(dim["text"], int(size))
            self.claims.append((name, dim, int(size)))

    def observe(self, name: str, inferred: Json, value: Any) -> None:
        kind = inferred["kind"]
        if kind == "optional" and value is not None and "element" in inferred:
            self.observe(name, inferred["element"], value)
        elif kind in ("tensor", "sequence") and isinstance(value, list) != (kind == "sequence"):
            self.faults.append(f"{name}: a {type(value).__name__} was inferred to be a {kind}")
        elif kind == "sequence":
            self.claim(f"length of {name}", [inferred.get("length")], [len(value)])
            for item in value if "element" in inferred else []:
                self.observe(f"item of {name}", inferred["element"], item)
        elif kind == "tensor":
            self.observe_tensor(name, inferred, np.asarray(value))

    def observe_tensor(self, name: str, inferred: Json, value: Any) -> None:
        if inferred["dtype"]:
            dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(inferred["dtype"]))
            if dtype != value.dtype and not (dtype.kind == "O" and value.dtype.kind in "SU"):
                self.faults.append(f"{name}: {value.dtype} was inferred to be {dtype}")
        if "dims" not in inferred:
            return
        if len(inferred["dims"]) != value.ndim:
            self.faults.append(f"{name}: {value.shape} was inferred to be {spell(inferred)}")
            return
        self.claim(f"shape of {name}", inferred["dims"], value.shape)
        if "contents" in inferred and len(inferred["contents"]) == value.size:
            self.claim(f"contents of {name}", inferred["contents"], value.reshape(-1).tolist())

    def contradictions(self) -> Iterator[str]:
        yield from self.faults
        for name, dim, size in self.claims:
            if (expected := self.evaluate(dim)) not in (None, size):
                yield f"{name}: {size} was inferred to be {spell_dim(dim)} = {expected}"


def contradictions(types: Json, values: dict[str, Any]) -> list[str]:
    """`values` holds the inputs of one run, and then what it computed."""
    run = Run()
    for name, value in values.items():
        run.observe(name, types[name], value)
    return list(run.contradictions())


def spell_dim(dim: Json) -> str:
    return "?" if dim is None else str(dim["text"] if isinstance(dim, dict) else dim)


def spell(inferred: Json) -> str:
    """As in `[N, 4]`, `[2] = N, 4` with contents, `sequence([N, ?])`, or `?` with no rank."""
    if "element" in inferred:
        return f"{inferred['kind']}({spell(inferred['element'])})"
    if "dims" not in inferred:
        return "?"
    shape = f"[{', '.join(map(spell_dim, inferred['dims']))}]"
    contents = ", ".join(map(spell_dim, inferred.get("contents", [])))
    return f"{shape} = {contents}" if contents else shape


def feeds_for(model: onnx.ModelProto, hints: judge.Hints) -> Iterator[dict[str, Any]]:
    """The hinted runs, then runs at other sizes, which the model may refuse."""
    defaults = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in defaults]
    names = sorted({d for v in inputs for d in judge.dim_names(v) if isinstance(d, str)})
    others = [{name: 2 + i for i, name in enumerate(names)}]
    others += [dict.fromkeys(names, size) for size in (1, 5) if names]
    for run, sizes in enumerate(hints.dims + others):
        given = hints if run < len(hints.dims) or not names else judge.Hints(ranges=hints.ranges)
        yield {value.name: judge.make_input(value, sizes, given, run, 1) for value in inputs}


def run_exposed(path: Path, feeds: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """All the values of each run that ONNX Runtime accepts."""
    try:
        session = judge.open_session(path)
    except Exception:
        return
    names = [output.name for output in session.get_outputs()]
    for feed in feeds:
        try:
            results = session.run(None, feed)
        except Exception:
            continue
        yield feed | dict(zip(names, results, strict=True))


def measure(tool: Path, path: Path, folder: Path) -> tuple[Counter[str], list[str]]:
    model = onnx.load(judge.as_binary(path, folder / "binary.onnx"))
    onnx.save(exposed(model), folder / "exposed.onnx")
    [answer] = infer(tool, [folder / "exposed.onnx"])
    if "error" in answer:
        return Counter(), [answer["error"]]
    types = answer["values"]
    counts = Counter(microseconds=answer["microseconds"])
    for inferred in (types[name] for name in computed_names(model)):
        dims = inferred.get("dims", [None])
        counts["tensors"] += inferred["kind"] in ("tensor", "unknown")
        counts["ranked"] += "dims" in inferred
        counts["derived"] += all(isinstance(d, int) or bool(d and d["from_inputs"]) for d in dims)
    faults = ["inferring again changed a type"] if answer["unstable"] else []
    for values in run_exposed(folder / "exposed.onnx", feeds_for(model, judge.read_hints(path))):
        counts["runs"] += 1
        faults += contradictions(types, values)
    return counts, faults


def summary(counts: Counter[str]) -> str:
    tensors = max(counts["tensors"], 1)
    return (
        f"{counts['tensors']} tensors, {counts['ranked'] / tensors:.1%} with a rank, "
        f"{counts['derived'] / tensors:.1%} derived, {counts['runs']} runs, "
        f"{counts['microseconds']} µs"
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--tool", type=Path, default=Path("build/dump_types"))
    parser.add_argument("paths", type=Path, nargs="+")
    args = parser.parse_args()
    found = [file for path in args.paths for file in (path.rglob("*") if path.is_dir() else [path])]
    models = sorted(file for file in found if file.suffix in (".onnx", ".onnxtxt"))
    if not models:
        parser.error("no models found")
    totals: Counter[str] = Counter()
    for path in models:
        with tempfile.TemporaryDirectory() as folder:
            counts, faults = measure(args.tool, path, Path(folder))
        totals.update(counts, faults=len(faults), ran=counts["runs"] > 0)
        print(f"{path.name}: {summary(counts)}", *(f"  FAULT {f}" for f in faults[:5]), sep="\n")
    print(
        f"{len(models)} models, {totals['ran']} run: {summary(totals)}, {totals['faults']} faults"
    )
    return 1 if totals["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
