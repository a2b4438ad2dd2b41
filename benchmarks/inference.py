#!/usr/bin/env python3
"""Time inference in ONNX Runtime before and after the `ort` pack, and after its peers.

    inference.py [--rwc build/rwc] [--batch 2] [--length 32] [--seconds 2] MODEL.onnx...

The runtime's own optimizations are on, with one thread. The candidates take turns, and each is
charged the median, over rounds, of its CPU time relative to the original's in the same round.
A candidate is "wrong" if its results differ from the original's, on full or on padded masks.
The peers are onnxruntime.transformers.optimizer, as the fastest model type that is right,
and onnxscript's optimize_for_ort. They need `pip install onnxscript sympy`.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import logging
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort

Feeds = dict[str, Any]
Rewriter = Callable[[Path, Path], None]
COLUMNS = ("rwc", "transformers", "onnxscript")
FEWEST_ROUNDS = 15


@dataclass
class Candidate:
    """A rewritten model that gives the right results, and its time in each round."""

    column: str
    session: ort.InferenceSession
    times: list[float] = field(default_factory=list)


def with_rwc(command: list[str], source: Path, target: Path) -> None:
    subprocess.run([*command, str(source), "-o", str(target)], check=True)


def with_transformers(model_type: str, source: Path, target: Path) -> None:
    from onnxruntime.transformers import optimizer

    optimizer.optimize_model(str(source), model_type, opt_level=0).save_model_to_file(str(target))


def with_onnxscript(source: Path, target: Path) -> None:
    from onnxscript import ir
    from onnxscript.rewriter.ort_fusions import optimize_for_ort

    ir.save(optimize_for_ort(ir.load(source))[0], target)


def rewriters(args: argparse.Namespace) -> list[tuple[str, Rewriter]]:
    settings = [f"--set={setting}" for setting in args.set]
    ours = partial(with_rwc, [args.rwc, "apply", "-q", "-r", args.pack, *settings])
    peers: list[tuple[str, Rewriter]] = [
        *[("transformers", partial(with_transformers, kind)) for kind in args.model_types],
        ("onnxscript", with_onnxscript),
    ]
    return [("rwc", ours), *([] if args.no_peers else peers)]


def open_session(path: Path) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    return ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def make_feeds(path: Path, batch: int, length: int) -> list[Feeds]:
    """Inputs to time, then the same with every mask padded on the right, and on the left."""
    graph = onnx.load(path, load_external_data=False).graph
    constants = {tensor.name for tensor in graph.initializer}
    random = np.random.default_rng(0)
    feeds: Feeds = {}
    for value in (value for value in graph.input if value.name not in constants):
        tensor = value.type.tensor_type
        shape = [d.dim_value or (length if i else batch) for i, d in enumerate(tensor.shape.dim)]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        if "mask" in value.name:
            feeds[value.name] = np.ones(shape, dtype)
        elif dtype.kind == "f":
            feeds[value.name] = random.standard_normal(shape).astype(dtype)
        else:
            feeds[value.name] = random.integers(0, 2, shape).astype(dtype)
    return [feeds, padded(feeds, slice(-2, None)), padded(feeds, slice(2))]


def padded(feeds: Feeds, where: slice) -> Feeds:
    result = {name: array.copy() for name, array in feeds.items()}
    for name in (name for name in result if "mask" in name):
        result[name][-1, ..., where] = 0
    return result


def is_right(got: list[Any], wanted: list[Any], tolerance: float) -> bool:
    def close(a: Any, b: Any) -> bool:
        limit = max(tolerance, 1e-2) if b.dtype == np.float16 else tolerance
        return a.shape == b.shape and np.allclose(a, b, limit, limit, equal_nan=True)

    return all(close(a, b) for a, b in zip(got, wanted, strict=True))


def take_turns(candidates: list[Candidate], feeds: Feeds, seconds: float) -> None:
    """Each round starts one candidate later, and warms each before timing it."""
    end = time.thread_time() + seconds
    rounds = 0
    while rounds < FEWEST_ROUNDS or time.thread_time() < end:
        first = rounds % len(candidates)
        for candidate in candidates[first:] + candidates[:first]:
            candidate.session.run(None, feeds)
            start = time.thread_time()
            candidate.session.run(None, feeds)
            candidate.times.append(time.thread_time() - start)
        rounds += 1


def gather(
    path: Path, all_feeds: list[Feeds], args: argparse.Namespace
) -> tuple[list[Candidate], dict[str, str]]:
    """The original and each right result, and what went wrong with the others."""
    candidates = [Candidate("original", open_session(path))]
    wanted = [out for feeds in all_feeds for out in candidates[0].session.run(None, feeds)]
    faults = {}
    for column, rewrite in rewriters(args):
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            target = Path(folder, "model.onnx")
            try:
                rewrite(path, target)
                session = open_session(target)
                got = [out for feeds in all_feeds for out in session.run(None, feeds)]
            except ImportError:
                faults[column] = "not installed"
                continue
            except Exception:  # noqa: BLE001 - peers and the runtime raise errors of any class
                faults[column] = "fails"
                continue
        if is_right(got, wanted, args.tolerance):
            candidates.append(Candidate(column, session))
        else:
            faults[column] = "wrong"
    return candidates, faults


def measure(path: Path, args: argparse.Namespace) -> str:
    """One row of the table."""
    all_feeds = make_feeds(path, args.batch, args.length)
    candidates, faults = gather(path, all_feeds, args)
    take_turns(candidates, all_feeds[0], args.seconds)
    base = candidates[0].times
    cells = [path.stem, f"{statistics.median(base) * 1e3:.2f}"]
    for column in COLUMNS:
        ratios = [
            statistics.median(t / b for t, b in zip(candidate.times, base, strict=True))
            for candidate in candidates
            if candidate.column == column
        ]
        cells.append(f"{min(ratios):.2f}" if ratios else faults.get(column, "-"))
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--rwc", default=str(Path(__file__).parent.parent / "build" / "rwc"))
    parser.add_argument("--pack", default="ort")
    parser.add_argument("--set", action="append", default=[], metavar="PARAM=VALUE")
    parser.add_argument("--batch", type=int, default=2, help="a symbolic first dimension")
    parser.add_argument("--length", type=int, default=32, help="any other symbolic dimension")
    parser.add_argument("--seconds", type=float, default=2, help="CPU time for each model")
    parser.add_argument("--tolerance", type=float, default=1e-3)
    parser.add_argument(
        "--model-types",
        type=lambda text: text.split(","),
        default="bert,gpt2,t5,vit",
        help="those to try in onnxruntime.transformers",
    )
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    logging.disable(logging.CRITICAL)
    ort.set_default_logger_severity(4)
    print(f"| Model | Original, ms | {' | '.join(COLUMNS)} |\n|---|--:|--:|--:|--:|")
    for path in args.models:
        print(measure(path, args), flush=True)


if __name__ == "__main__":
    main()
