"""Timing one optimizer on one model. Linux only."""

import glob
import importlib.metadata
import json
import os
import re
import resource
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build"
MOST_RUNS = 21
FEWEST_RUNS = 3
ENOUGH_SECONDS = 1.0
IMPORT_SECONDS = 30
TOO_SLOW = "too slow"

Command = Sequence[str | Path]


@dataclass
class Outcome:
    """What one tool did with one model. Without `seconds`, the verdict says why not."""

    verdict: str = ""
    seconds: float | None = None
    cpu_seconds: float | None = None
    megabytes: float | None = None
    nodes: int | None = None
    detail: str = ""


class Failure(Exception):
    """Its arguments are a verdict and the detail."""

    def outcome(self) -> Outcome:
        return Outcome(self.args[0], detail=self.args[1])


def advice(error: ModuleNotFoundError) -> str:
    return f"{error.name} is not installed: pip install -r {HERE / 'requirements.txt'}"


def describe_setting(rwc: Path | None, packages: Iterable[str]) -> dict[str, str]:
    """Ends the program if any of them is missing."""
    try:
        setting = {package: importlib.metadata.version(package) for package in packages}
    except importlib.metadata.PackageNotFoundError as error:
        sys.exit(advice(error))
    if rwc:
        for program in (rwc, "time"):
            if not shutil.which(program):
                sys.exit(f"can't find the program {program}")
        version = subprocess.check_output([rwc, "--version"], text=True).split()[-1]
        setting = {"rwc": version, **setting}
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = processor[1] if processor else os.uname().machine
    return {**setting, "Processor": f"{name}, {os.cpu_count()} cores"}


def limit_memory() -> None:
    """A peer that needs more than the machine has should fail, and not bring the machine down."""
    most = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4
    resource.setrlimit(resource.RLIMIT_DATA, (most, most))


def run_limited(
    command: Command, seconds: float, prepare: Callable[[], None] | None = None
) -> tuple[str, str]:
    """Returns the last line of its output, and that of its errors."""
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        preexec_fn=prepare,
        start_new_session=True,
    ) as process:
        try:
            streams = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            raise Failure(TOO_SLOW, f"stopped after {seconds:g} s") from None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    output, errors = (text.strip().rpartition("\n")[2] for text in streams)
    if process.returncode != 0:
        raise Failure("fails", errors[:200] or f"exit status {process.returncode}")
    return output, errors


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def empty(folder: Path) -> None:
    """Also lets the disk catch up, so that no run pays for the one before."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.sync()


def time_process(command: Command, folder: Path) -> tuple[float, float]:
    """The elapsed and the CPU seconds."""
    empty(folder)
    start, cpu_start = time.perf_counter(), children_cpu_seconds()
    subprocess.run(command, check=True)
    return time.perf_counter() - start, children_cpu_seconds() - cpu_start


def peak_megabytes(command: Command, folder: Path, limit: float) -> float:
    """Through GNU time, since a child of this process would inherit its peak."""
    empty(folder)
    return int(run_limited(["time", "--quiet", "--format=%M", *command], limit)[1]) / 1024


def measure_processes(
    commands: Sequence[Command], folder: Path, limit: float, fewest_runs: int = FEWEST_RUNS
) -> list[Outcome]:
    """Times whole processes that write into `folder`, in turns. A first run of each, not timed,
    warms the caches and gives the memory."""
    peaks = [peak_megabytes(command, folder, limit) for command in commands]
    rounds: list[list[tuple[float, float]]] = []
    while len(rounds) < fewest_runs or (
        len(rounds) < MOST_RUNS and sum(run[0] for runs in rounds for run in runs) < ENOUGH_SECONDS
    ):
        rounds.append([time_process(command, folder) for command in commands])
    outcomes = []
    for runs, peak in zip(zip(*rounds, strict=True), peaks, strict=True):
        elapsed, cpu = (statistics.median(column) for column in zip(*runs, strict=True))
        outcomes.append(Outcome("", elapsed, cpu, peak))
    return outcomes


def measure_process(command: Command, folder: Path, limit: float) -> Outcome:
    return measure_processes([command], folder, limit)[0]


def copy_command(model: Path, folder: Path) -> Command:
    """With its data file."""
    return ["cp", *model.parent.glob(f"{glob.escape(model.name)}*"), folder]


def measure_peer(
    peer: str, model: Path, output: Path, limit: float, settings: Sequence[str] = ()
) -> Outcome:
    """Each run is a new process, as it is for a user, but its imports are not timed."""

    def run() -> dict[str, float]:
        empty(output.parent)
        command: Command = [sys.executable, HERE / "peers.py", peer, model, output, *settings]
        return dict(json.loads(run_limited(command, limit + IMPORT_SECONDS, limit_memory)[0]))

    runs = [run()]
    if runs[0]["seconds"] > limit:
        raise Failure(TOO_SLOW, f"took {runs[0]['seconds']:.0f} s")
    while len(runs) < FEWEST_RUNS and runs[0]["seconds"] < ENOUGH_SECONDS:
        runs.append(run())
    middle = sorted(runs, key=lambda figures: figures["seconds"])[len(runs) // 2]
    return Outcome("", middle["seconds"], middle["cpu_seconds"], middle["megabytes"])
