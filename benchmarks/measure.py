"""Timing one tool on one model. Linux only."""

import json
import os
import resource
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from cases import HERE, Outcome

MOST_RUNS = 21
FEWEST_RUNS = 3
ENOUGH_SECONDS = 1.0
IMPORT_SECONDS = 30
TOO_SLOW = "too slow"

Command = Sequence[str | Path]


class Failure(Exception):
    """Its arguments are a verdict and the detail."""


def limit_memory() -> None:
    """A tool that needs more than the machine has should fail, and not bring the machine down."""
    most = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4
    resource.setrlimit(resource.RLIMIT_DATA, (most, most))


def run_limited(command: Command, seconds: float) -> tuple[str, str]:
    """Returns the last line of its output, and that of its errors."""
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        preexec_fn=limit_memory,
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


def empty(folder: Path) -> None:
    """Also lets the disk catch up, so that no run pays for the one before."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.sync()


def measure_process(command: Command, folder: Path, limit: float) -> Outcome:
    """Times a whole process that writes into `folder`. A first run, not timed, warms the caches and
    gives the memory: through GNU time, since a child of this process would inherit its peak."""

    def run() -> float:
        empty(folder)
        start = time.perf_counter()
        subprocess.run(command, check=True)
        return time.perf_counter() - start

    empty(folder)
    _, kilobytes = run_limited(["time", "--quiet", "--format=%M", *command], limit)
    times = [run() for _ in range(FEWEST_RUNS)]
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        times.append(run())
    return Outcome(seconds=statistics.median(times), megabytes=int(kilobytes) / 1024)


def measure_peer(peer: str, model: Path, output: Path, limit: float) -> Outcome:
    """Each run is a new process, as it is for a user, but its imports are not timed."""
    outcome = Outcome()

    def run() -> float:
        empty(output.parent)
        command: Command = [sys.executable, HERE / "peers.py", peer, model, output]
        figures = json.loads(run_limited(command, limit + IMPORT_SECONDS)[0])
        outcome.megabytes = figures["megabytes"]
        return float(figures["seconds"])

    times = [run()]
    if times[0] > limit:
        raise Failure(TOO_SLOW, f"took {times[0]:.0f} s")
    while len(times) < FEWEST_RUNS and times[0] < ENOUGH_SECONDS:
        times.append(run())
    outcome.seconds = statistics.median(times)
    return outcome
