#!/usr/bin/env python3
"""Measure how close `-r fp16` and onnxconverter-common stay to a float text model, on real tokens.

    pip install --upgrade -r benchmarks/requirements.txt onnxconverter-common
    benchmarks/half_precision.py FOLDER...

Each folder holds a model.onnx and its tokenizer.json, as `optimum-cli export onnx` writes them.
ONNX Runtime's CPU kernels compute most float16 nodes in float and skip the rounding between them,
which hides overflow. So each result is also run with every float16 tensor rounded.
"""

import argparse
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnxconverter_common import float16
from tokenizers import Tokenizer

Array = NDArray[Any]
Feed = dict[str, Array]

ROOT = Path(__file__).resolve().parents[1]
TEXTS = (
    "The ferry left at dawn, and by noon the island was a grey line behind us.",
    "def mean(xs):\n    return sum(xs) / len(xs) if xs else 0.0\n",
    "Which is heavier, 1,000 grams of iron or 2.2 pounds of feathers? Explain step by step.",
    "Le train de nuit pour Vienne part du quai 7 avec vingt minutes de retard.",
    "Bread needs only flour, water, salt and time. Mix them in the evening, leave the bowl "
    "somewhere cool, and in the morning fold the dough over itself a few times. It should feel "
    "alive: soft, a little sticky, and full of small bubbles. Heat the oven as far as it will go, "
    "with a heavy pot inside, and bake the loaf under the lid for half an hour. Then take the lid "
    "off and wait until the crust is darker than seems wise. The hardest step comes last, which is "
    "to let it cool before you cut it.",
)


def make_feeds(model: onnx.ModelProto, tokenizer: Tokenizer) -> Iterator[Feed]:
    """Each text alone, and then the short ones as one padded batch."""
    tokenizer.no_padding()
    rows = [tokenizer.encode(text).ids for text in TEXTS]
    for batch in [*([row] for row in rows), rows[:-1]]:
        width = max(len(row) for row in batch)
        ids = np.array([row + [0] * (width - len(row)) for row in batch])
        known = {
            "input_ids": ids,
            "attention_mask": np.array([np.arange(width) < len(row) for row in batch], np.int64),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.tile(np.arange(width), (len(batch), 1)),
        }
        yield {v.name: known.get(v.name, empty_cache(v, len(batch))) for v in model.graph.input}


def empty_cache(value: onnx.ValueInfoProto, batch: int) -> Array:
    dims = value.type.tensor_type.shape.dim
    return np.zeros([batch, *(dim.dim_value for dim in dims[1:])], np.float32)


def run(model: onnx.ModelProto, feeds: list[Feed], names: list[str]) -> list[list[Array]]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return [session.run(names, feed) for feed in feeds]


def widen(tensor: TensorProto) -> None:
    if tensor.data_type == TensorProto.FLOAT16:
        wide = numpy_helper.to_array(tensor).astype(np.float32)
        tensor.CopyFrom(numpy_helper.from_array(wide, tensor.name))


def rounding(source: str, name: str) -> list[onnx.NodeProto]:
    """Rounds `source` to float16 as `name`, and gives its greatest magnitude as `name.peak`."""
    return [
        helper.make_node("Cast", [source], [f"{name}.half"], to=TensorProto.FLOAT16),
        helper.make_node("Cast", [f"{name}.half"], [name], to=TensorProto.FLOAT),
        helper.make_node("Abs", [source], [f"{name}.abs"]),
        helper.make_node("ReduceMax", [f"{name}.abs"], [f"{name}.peak"], keepdims=0),
    ]


def declared_halves(graph: onnx.GraphProto) -> set[str]:
    return {v.name for v in graph.value_info if v.type.tensor_type.elem_type == TensorProto.FLOAT16}


def rounded_everywhere(half: onnx.ModelProto) -> tuple[onnx.ModelProto, list[str]]:
    """A float model that rounds each tensor which was float16, and the names of their peaks."""
    model = onnx.shape_inference.infer_shapes(half)
    graph = model.graph
    halves = declared_halves(graph)
    del graph.value_info[:]
    for tensor in graph.initializer:
        widen(tensor)
    nodes, peaks = [], []
    for node in graph.node:
        for attribute in node.attribute:
            widen(attribute.t)
            if attribute.name == "to" and attribute.i == TensorProto.FLOAT16:
                attribute.i = TensorProto.FLOAT
        nodes.append(node)
        for place, name in enumerate(node.output):
            if name in halves:
                node.output[place] = f"{name}.exact"
                nodes += rounding(node.output[place], name)
                peaks.append(f"{name}.peak")
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, []) for name in peaks]
    graph.CopyFrom(
        helper.make_graph(
            nodes, graph.name, graph.input, [*graph.output, *outputs], graph.initializer
        )
    )
    return model, peaks


def real_tokens(results: list[list[Array]], feeds: list[Feed]) -> Array:
    """The first output's rows, padding left out."""
    pairs = zip(results, feeds, strict=True)
    return np.concatenate([result[0][feed["attention_mask"] == 1] for result, feed in pairs])


def errors(got: Array, want: Array) -> str:
    difference = got.astype(np.float64) - want
    return f"{np.sqrt(np.mean(difference**2)):.2e} | {np.abs(difference).max():.2e}"


def measure(half: onnx.ModelProto, feeds: list[Feed], want: Array) -> str:
    first = [half.graph.output[0].name]
    plain = errors(real_tokens(run(half, feeds, first), feeds), want)
    strict, names = rounded_everywhere(half)
    results = run(strict, feeds, first + names)
    peaks = np.array([result[1:] for result in results])
    overflowing = np.sum(np.any(peaks > np.finfo(np.float16).max, axis=0))
    return (
        f"{half.ByteSize() / 1e6:.1f} MB | {plain} | {errors(real_tokens(results, feeds), want)} | "
        f"{np.nanmax(peaks):.3g} | {overflowing} of {len(names)}"
    )


def mend(graph: onnx.GraphProto) -> None:
    """Two faults keep onnxconverter-common 1.16's results from loading. It leaves a model's own
    Cast to float as it is, and it lets float16 nodes read an output after that is cast back."""
    halves = declared_halves(graph)
    outputs = {value.name for value in graph.output}
    before_cast: dict[str, str] = {}
    for node in graph.node:
        node.input[:] = [before_cast.get(name, name) for name in node.input]
        if node.op_type == "Cast" and node.output[0] in outputs:
            before_cast[node.output[0]] = node.input[0]
        elif node.op_type == "Cast" and node.output[0] in halves:
            next(a for a in node.attribute if a.name == "to").i = TensorProto.FLOAT16


def conversions(path: Path, rwc: str) -> Iterator[tuple[str, onnx.ModelProto]]:
    for flags in (["-r", "fp16"], ["-r", "default", "-r", "fp16"]):
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "half.onnx")
            subprocess.run([rwc, "apply", "--quiet", *flags, path, "-o", out], check=True)
            yield f"`{' '.join(flags)}`", onnx.load(out)
    with warnings.catch_warnings(action="ignore"):
        peer = float16.convert_float_to_float16(onnx.load(path), keep_io_types=True)
    mend(peer.graph)
    yield "onnxconverter-common", peer


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--rwc", default=str(ROOT / "build/rwc"), help="the command to measure")
    args = parser.parse_args()
    print(
        "| Model | Converter | Size | RMS | Worst | RMS, rounded | Worst, rounded | Peak | Over |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    for folder in args.folders:
        model = onnx.load(folder / "model.onnx")
        feeds = list(make_feeds(model, Tokenizer.from_file(str(folder / "tokenizer.json"))))
        want = real_tokens(run(model, feeds, [model.graph.output[0].name]), feeds)
        for name, half in conversions(folder / "model.onnx", args.rwc):
            print(f"| {folder.name} | {name} | {measure(half, feeds, want)} |", flush=True)


if __name__ == "__main__":
    main()
