#!/usr/bin/env python3
"""Run rwc beside `cp` and other ONNX optimizers: time, peak memory, nodes left, and correctness.

    pip install --upgrade -r benchmarks/requirements.txt
    benchmarks/run.py --models FOLDER
    benchmarks/run.py --no-peers --no-judge 'deep-*' heavy-400

rwc is timed as a whole process, loading its rules included, and the peers without their imports.
A time is the median of 3 to 21 runs, or for a peer of 3, or 1 if it takes over a second. Results
are judged by tests/judge.py. It needs Linux and GNU time, and about 10 GB of disk for all cases.
"""

import argparse
import glob
import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

import report
from cases import HERE, REAL, Case, Outcome, Result, all_cases, made
from measure import TOO_SLOW, Command, Failure, measure_peer, measure_process, run_limited
from peers import PEERS

BUILD = HERE.parent / "build"
LONGEST_SECONDS = 600  # For rwc, `cp` and counting nodes, which are never skipped.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("globs", nargs="*", default=["*"], metavar="CASE", help="a glob of cases; all by default")
    add("--list", action="store_true", help="print the cases' names")
    add("--rwc", type=Path, default=BUILD / "rwc", help="a Release build")
    add("--models", type=Path, metavar="FOLDER", help="real models, as the cases real/NAME")
    add("--export", action="store_true", help="first fill FOLDER, with export_corpus.py")
    add("--peer", action="append", choices=PEERS, dest="peers", help="run only this peer")
    add("--no-peers", action="store_const", const=[], dest="peers")
    add("--no-judge", action="store_true", help="don't check the results or count their nodes")
    add("--limit", type=float, default=60, metavar="SECONDS", help="for a peer, or for the judge")
    add("--cache", type=Path, default=BUILD / "benchmark" / "models", metavar="FOLDER")
    add("--out", type=Path, default=BUILD / "benchmark", metavar="FOLDER", help="for the results")
    args = parser.parse_args()
    args.peers = list(PEERS) if args.peers is None else args.peers
    if args.export and not args.models:
        parser.error("--export needs --models")
    if args.models and not args.export and not any(args.models.glob("*.onnx")):
        parser.error(f"{args.models} holds no .onnx files")
    return args


def describe_setting(args: argparse.Namespace) -> dict[str, str]:
    for program in (args.rwc, "time"):
        if not shutil.which(program):
            sys.exit(f"can't find the program {program}")
    try:
        versions = {peer: importlib.metadata.version(peer) for peer in args.peers}
    except importlib.metadata.PackageNotFoundError as error:
        sys.exit(f"{error.name} is not installed: pip install -r {HERE / 'requirements.txt'}")
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "rwc": subprocess.check_output([args.rwc, "--version"], text=True).split()[-1],
        **versions,
        "Processor": f"{processor[1] if processor else os.uname().machine}, {os.cpu_count()} cores",
    }


def ask_judge(seconds: float, *paths: Path) -> str:
    return run_limited([sys.executable, HERE / "verdict.py", *paths], seconds)[0]


class Benchmark:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        # A peer, or the judge, and a kind of case on which it has passed the time limit.
        self.too_slow: set[tuple[str, str]] = set()

    def give_up(self, tool: str, case: Case, failure: Failure) -> None:
        if failure.args[0] == TOO_SLOW and case.kind != REAL and not case.external:
            self.too_slow.add((tool, case.kind))

    def measure(self, tool: str, case: Case, model: Path, output: Path) -> Outcome:
        args = self.args
        if tool in PEERS:
            return measure_peer(tool, model, output, args.limit)
        command: Command = ["cp", *model.parent.glob(f"{glob.escape(model.name)}*"), output.parent]
        if tool == "rwc":
            idle: Command = (
                ["-r", made(args.cache, "idle-rules", case.idle_rules)] if case.idle_rules else []
            )
            command = [args.rwc, "apply", "-q", "-r", "default", *idle, model, "-o", output]
        return measure_process(command, output.parent, LONGEST_SECONDS)

    def judge(self, case: Case, model: Path, output: Path, outcome: Outcome) -> None:
        outcome.verdict = "not judged"
        if self.args.no_judge:
            return
        try:
            outcome.nodes = int(ask_judge(LONGEST_SECONDS, output))
            if ("judge", case.kind) not in self.too_slow:
                reference = output.parent.with_name("reference")
                answer = ask_judge(self.args.limit, model, output, reference)
                outcome.verdict, outcome.detail = (
                    ("right", "") if answer == "right" else ("wrong", answer)
                )
        except Failure as failure:
            self.give_up("judge", case, failure)
            outcome.detail = f"the judge: {failure.args[1]}"

    def run_tool(self, tool: str, case: Case, model: Path, work: Path) -> Outcome:
        if (tool, case.kind) in self.too_slow:
            return Outcome(TOO_SLOW, detail="on a smaller case")
        output = work / "result" / "out.onnx"
        try:
            outcome = self.measure(tool, case, model, output)
        except Failure as failure:
            self.give_up(tool, case, failure)
            return Outcome(failure.args[0], detail=failure.args[1])
        if tool != "cp":
            self.judge(case, model, output, outcome)
        return outcome

    def run_case(self, case: Case) -> Result:
        model = case.path or made(self.args.cache, case.kind, case.size, case.external)
        result = Result(case.kind, int(ask_judge(LONGEST_SECONDS, model)))
        with tempfile.TemporaryDirectory(dir=self.args.out) as work:
            for tool in ["rwc"] if case.idle_rules else ["cp", "rwc", *self.args.peers]:
                outcome = result.tools[tool] = self.run_tool(tool, case, model, Path(work))
                time = report.duration(outcome.seconds) if outcome.seconds else ""
                line = f"{case.name:30}{tool:14}{time:>9}  {outcome.verdict}  {outcome.detail}"
                print(line.rstrip(), file=sys.stderr)
        return result


def save(folder: Path, results: report.Results, setting: dict[str, str]) -> None:
    cases = {name: asdict(result) for name, result in results.items()}
    (folder / "results.json").write_text(json.dumps({"setting": setting, "cases": cases}, indent=1))
    (folder / "results.md").write_text(report.markdown(results, setting))
    (folder / "performance.svg").write_text(report.chart(results))


def main() -> None:
    args = parse_arguments()
    if args.export:
        subprocess.run([sys.executable, HERE / "export_corpus.py", args.models], check=True)
    known = all_cases(args.models)
    for wanted in args.globs:
        if not any(fnmatch(case.name, wanted) for case in known):
            sys.exit(f"no case matches {wanted!r}: see --list")
    cases = [case for case in known if any(fnmatch(case.name, wanted) for wanted in args.globs)]
    if args.list:
        print(*(case.name for case in cases), sep="\n")
        return
    setting, benchmark = describe_setting(args), Benchmark(args)
    args.out.mkdir(parents=True, exist_ok=True)
    results: report.Results = {}
    for case in cases:
        results[case.name] = benchmark.run_case(case)
        save(args.out, results, setting)  # After each case, so that a run may be cut short.
    print(report.markdown(results, setting))
    if any(r.tools["rwc"].verdict not in ("right", "not judged") for r in results.values()):
        sys.exit("rwc failed on a case, or its result is wrong")


if __name__ == "__main__":
    main()
