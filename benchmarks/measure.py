"""Timing one optimizer on one model. Linux only."""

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


def measure_process(command: Command, folder: Path, limit: float) -> Outcome:
    """Times a whole process that writes into `folder`. A first run, not timed, warms the caches and
    gives the memory: through GNU time, since a child of this process would inherit its peak."""

    times: list[float] = []
    cpu_times: list[float] = []
    empty(folder)
    _, kilobytes = run_limited(["time", "--quiet", "--format=%M", *command], limit)
    while len(times) < FEWEST_RUNS or (len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS):
        empty(folder)
        start, cpu_start = time.perf_counter(), children_cpu_seconds()
        subprocess.run(command, check=True)
        times.append(time.perf_counter() - start)
        cpu_times.append(children_cpu_seconds() - cpu_start)
    return Outcome(
        "", statistics.median(times), statistics.median(cpu_times), int(kilobytes) / 1024
    )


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
