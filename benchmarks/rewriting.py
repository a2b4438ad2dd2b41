#!/usr/bin/env python3
"""Time rwc itself, beside `cp` on large models and beside ONNX Runtime's optimizer on small ones.

    pip install --upgrade -r benchmarks/requirements.txt
    benchmarks/rewriting.py full-size weights
    benchmarks/rewriting.py small --folder MY_MODELS

`full-size` takes the models of run.py, from its cache. `weights` generates models in which every
weight changes, and needs 10 GB of disk. The commands of one row take turns, so that a machine whose
speed drifts treats them alike. It needs Linux and GNU time.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from deployed.catalog import MODELS
from deployed.sources import fetch
from deployed.tools import LONGEST_SECONDS, PACKS
from measure import (
    BUILD,
    HERE,
    Command,
    Outcome,
    copy_command,
    describe_setting,
    measure_peer,
    measure_processes,
)
from synthetic.cases import made
from tables import duration, figure, sections, table

# What each does, the kind and size of its model, whether that has a data file, and its pack.
WEIGHTS = (
    ("A factor folded into 400 MB of weights", "scaled", 400, False, "default"),
    ("BatchNormalization folded into 100 MB", "batchnorm", 100, False, "default"),
    ("The same, in float16", "batchnorm-float16", 100, False, "default"),
    ("`default` on 4 GB of external weights", "heavy", 4000, True, "default"),
    ("`fp16` on the same", "heavy", 4000, True, "fp16"),
)
USER_PACK = HERE.parent / "examples" / "embed" / "acme.rw"


class Timer:
    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.args = args
        self.output = work / "result" / "out.onnx"

    def copying(self, model: Path) -> Command:
        return copy_command(model, self.output.parent)

    def applying(self, model: Path, *flags: str | Path) -> Command:
        return [self.args.rwc, "apply", "-q", *flags, model, "-o", self.output]

    def measure(self, *commands: Command) -> list[Outcome]:
        return measure_processes(commands, self.output.parent, LONGEST_SECONDS, self.args.rounds)


def seconds(outcome: Outcome) -> float:
    return outcome.seconds or 0


def total(outcomes: tuple[Outcome, ...]) -> Outcome:
    peak = max(outcome.megabytes or 0 for outcome in outcomes)
    return Outcome(seconds=sum(map(seconds, outcomes)), megabytes=peak)


def beside_copy(label: str, outcomes: list[Outcome]) -> list[str]:
    copy, *others = outcomes
    cells = (f"{seconds(o) / seconds(copy):.2f}, {o.megabytes:.0f} MB" for o in others)
    return [label, duration(seconds(copy)), *cells]


def full_size(timer: Timer) -> str:
    results = {}
    for name, model in MODELS.items():
        path = fetch(model.source, timer.args.cache) / model.file
        commands = (timer.applying(path, *flags) for flags in PACKS.values())
        label = f"{name}, {figure(path.stat().st_size / 1e6)} MB"
        results[label] = timer.measure(timer.copying(path), *commands)
    results["All"] = [total(column) for column in zip(*results.values(), strict=True)]
    head = ["Model", "`cp`", *(f"`{pack}`" for pack in PACKS)]
    return table(head, (beside_copy(*item) for item in results.items()))


def weights(timer: Timer) -> str:
    def rows() -> Iterator[list[str]]:
        for label, kind, size, external, pack in WEIGHTS:
            path = made(timer.args.cache / "generated", kind, size, external)
            outcomes = timer.measure(timer.copying(path), timer.applying(path, "-r", pack))
            yield beside_copy(label, outcomes)

    return table(["Work", "`cp`", "rwc"], rows())


def small(timer: Timer) -> str:
    results = []
    for path in sorted(timer.args.folder.glob("*.onnx")):
        both = timer.applying(path, "-r", "default", "-r", USER_PACK)
        ours = timer.measure(timer.applying(path), both)
        results.append([*ours, measure_peer("onnxruntime", path, timer.output, LONGEST_SECONDS)])
    times = [seconds(total(column)) for column in zip(*results, strict=True)]
    tools = ("`default`", "`default` and a small pack", "ONNX Runtime's optimizer")
    rows = ([t, duration(s), figure(s / times[0])] for t, s in zip(tools, times, strict=True))
    return table(["Tool", f"Time for {len(results)} models", "Times `default`'s"], rows)


PARTS = {"full-size": full_size, "weights": weights, "small": small}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("parts", nargs="+", choices=PARTS, metavar="PART", help=", ".join(PARTS))
    add("--folder", type=Path, default=HERE.parent / "examples", help="the small models")
    add("--rounds", type=int, default=7, help="the fewest runs of each command")
    add("--rwc", type=Path, default=BUILD / "rwc", help="a Release build")
    add("--cache", type=Path, default=BUILD / "benchmark", metavar="FOLDER")
    args = parser.parse_args()
    if not any(args.folder.glob("*.onnx")):
        parser.error(f"{args.folder} holds no .onnx files")
    setting = describe_setting(args.rwc, ["onnxruntime"])
    args.cache = args.cache.resolve()
    args.cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.cache) as work:
        bodies = {part: PARTS[part](Timer(args, Path(work))) for part in args.parts}
    print(sections({**bodies, "Setting": table(["Part", "Version"], map(list, setting.items()))}))


if __name__ == "__main__":
    main()
