"""Running models in ONNX Runtime: comparing their results, timing them and profiling them."""

import json
import multiprocessing
import os
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from measure import Failure

TOLERANCE = 1e-3
LEAST_SCALE = 1e-3  # Near 0, the runtime's Sigmoid moves in steps of 6e-8.
FEWEST_ROUNDS = 9
TURN_SECONDS = 0.025
PROFILED_RUNS = 5

Tensors = dict[str, NDArray[Any]]
Costs = dict[str, tuple[int, float]]  # The nodes and the seconds of each operator that runs.
T = TypeVar("T")


@dataclass(frozen=True)
class Step:
    """One run of a model. An input that it does not set keeps its value from the step before."""

    feeds: Tensors
    carried: dict[str, str] = field(default_factory=dict)  # Inputs from the last step's outputs.


Script = list[Step]


def open_runtime(path: Path, profile: str = "") -> ort.InferenceSession:
    ort.set_default_logger_severity(4)
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_profiling, options.profile_file_prefix = bool(profile), profile
    return ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class Worker:
    """The state of a session's process."""

    runtime: ort.InferenceSession
    feeds: Tensors

    @classmethod
    def open(cls, path: Path) -> dict[str, tuple[str, list[Any]]]:
        cls.runtime = open_runtime(path)
        return {value.name: (value.type, value.shape) for value in cls.runtime.get_inputs()}

    @classmethod
    def run(cls, feeds: Tensors) -> Tensors:
        cls.feeds = feeds
        names = [value.name for value in cls.runtime.get_outputs()]
        return dict(zip(names, cls.runtime.run(names, feeds), strict=True))

    @classmethod
    def time(cls) -> float:
        """A short run is repeated, since the first pays for emptied processor caches."""
        times: list[float] = []
        while sum(times) < TURN_SECONDS:
            start = time.thread_time()
            cls.runtime.run(None, cls.feeds)
            times.append(time.thread_time() - start)
        return min(times)


@contextmanager
def huge_pages() -> Iterator[None]:
    """For the processes that start meanwhile. On small pages, where the weights happen to lie makes
    two sessions of one decoder differ by a tenth, and the first to load is the slowest."""
    before = os.environ.get("GLIBC_TUNABLES", "")
    os.environ["GLIBC_TUNABLES"] = f"glibc.malloc.hugetlb=1:{before}".rstrip(":")
    try:
        yield
    finally:
        os.environ["GLIBC_TUNABLES"] = before


class Session:
    """A model in a process of its own, since a wrong one may crash the runtime."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        with huge_pages():
            self.inputs = self.ask(Worker.open, path)

    def ask(self, function: Callable[..., T], *args: object) -> T:
        """A session that fails is closed."""
        try:
            return self.process.submit(function, *args).result()
        except Exception as error:
            self.close()
            raise Failure("fails", str(error)[:300]) from error

    def run(self, feeds: Tensors) -> Tensors:
        return self.ask(Worker.run, feeds)

    def time(self) -> float:
        """The CPU time of a run on the last inputs."""
        return self.ask(Worker.time)

    def close(self) -> None:
        self.process.shutdown()


def walk(script: Script, session: Session) -> Iterator[tuple[Tensors, Tensors]]:
    """The inputs and the outputs of each step."""
    feeds: Tensors = {}
    outputs: Tensors = {}
    for step in script:
        feeds = feeds | {name: outputs[source] for name, source in step.carried.items()}
        feeds |= step.feeds
        outputs = session.run(feeds)
        yield feeds, outputs


def play(script: Script, session: Session) -> list[Tensors]:
    return [outputs for _, outputs in walk(script, session)]


def error_of(got: NDArray[Any], wanted: NDArray[Any]) -> float:
    """The largest difference, relative to the element's size plus that of a typical one."""
    if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
        return np.inf
    finite = np.isfinite(wanted)
    if not np.array_equal(got[~finite], wanted[~finite], equal_nan=True):
        return np.inf
    got, wanted = got[finite].astype(np.float64), wanted[finite].astype(np.float64)
    if np.array_equal(got, wanted):
        return 0.0
    scale = np.abs(wanted) + np.abs(wanted).mean() + LEAST_SCALE
    return float(np.nan_to_num(np.abs(got - wanted) / scale, nan=np.inf).max())


def check(label: str, script: Script, wanted: list[Tensors], session: Session) -> float:
    """Returns the largest error, or raises Failure."""
    largest = 0.0
    for number, (expected, (_, got)) in enumerate(zip(wanted, walk(script, session), strict=True)):
        for name, value in expected.items():
            error = error_of(got[name], value) if name in got else np.inf
            if error > TOLERANCE:
                raise Failure("wrong", f"{label}, step {number + 1}: {name} is off by {error:.2g}")
            largest = max(largest, error)
    return largest


def take_turns(sessions: dict[str, Session], seconds: float) -> dict[str, list[float]]:
    """Each session's time in each round. The order changes, so that none has a fixed neighbour."""
    times: dict[str, list[float]] = {name: [] for name in sessions}
    random = np.random.default_rng(0)
    end = time.monotonic() + seconds
    rounds = 0
    while rounds < FEWEST_ROUNDS or time.monotonic() < end:
        for name in random.permutation(list(sessions)):
            times[name].append(sessions[name].time())
        rounds += 1
    return times


def median_ratio(times: list[float], base: list[float]) -> float:
    return statistics.median(a / b for a, b in zip(times, base, strict=True))


def profile(paths: dict[str, Path], feeds: Tensors) -> dict[str, Costs]:
    with tempfile.TemporaryDirectory() as folder:
        runtimes = [open_runtime(path, f"{folder}/{i}") for i, path in enumerate(paths.values())]
        for runtime in runtimes * PROFILED_RUNS:
            runtime.run(None, feeds)
        logs = (json.loads(Path(runtime.end_profiling()).read_text()) for runtime in runtimes)
        return dict(zip(paths, map(costs_in, logs), strict=True))


def costs_in(events: list[dict[str, Any]]) -> Costs:
    """Each node is charged its fastest run."""
    nodes: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for event in events:
        # An If's time is that of the nodes in its branch, which are listed too.
        if event["name"].endswith("_kernel_time") and event["args"]["op_name"] != "If":
            nodes[event["args"]["op_name"]][event["name"]].append(event["dur"])
    return {op: (len(runs), sum(map(min, runs.values())) / 1e6) for op, runs in nodes.items()}
