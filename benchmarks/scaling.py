#!/usr/bin/env python3
"""Time rwc on very large and awkward generated models, beside `cp` and other ONNX optimizers.

    pip install --upgrade -r benchmarks/requirements.txt
    benchmarks/scaling.py deep-3000 heavy-400
    benchmarks/scaling.py --no-peers --no-judge 'deep-*'

rwc is timed as a whole process, loading its rules included, and the peers without their imports.
A time is the median of 3 to 21 runs, or for a peer of 3, or 1 if it takes over a second. Results
are judged by tests/judge.py. It needs Linux and GNU time, and about 10 GB of disk for all cases.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

from measure import (
    BUILD,
    HERE,
    TOO_SLOW,
    Command,
    Failure,
    Outcome,
    copy_command,
    describe_setting,
    limit_memory,
    measure_peer,
    measure_process,
    run_limited,
)
from synthetic import report
from synthetic.cases import Case, Result, all_cases, made
from tables import duration
from verdict import count_nodes

PEERS = ("onnxruntime", "onnxscript", "onnxslim", "onnxsim", "onnxoptimizer")
LONGEST_SECONDS = 600  # For rwc and `cp`, which are never skipped.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("globs", nargs="*", default=["*"], metavar="CASE", help="a glob of cases; all by default")
    add("--list", action="store_true", help="print the cases' names")
    add("--rwc", type=Path, default=BUILD / "rwc", help="a Release build")
    add("--peer", action="append", choices=PEERS, dest="peers", help="run only this peer")
    add("--no-peers", action="store_const", const=[], dest="peers")
    add("--no-judge", action="store_true", help="don't check the results or count their nodes")
    add("--limit", type=float, default=60, metavar="SECONDS", help="for a peer, or for the judge")
    add("--cache", type=Path, default=BUILD / "scaling" / "models", metavar="FOLDER")
    add("--out", type=Path, default=BUILD / "scaling", metavar="FOLDER", help="for the results")
    args = parser.parse_args()
    args.peers = list(PEERS) if args.peers is None else args.peers
    return args


class Benchmark:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        # A peer, or the judge, and a kind of case on which it has passed the time limit.
        self.too_slow: set[tuple[str, str]] = set()

    def give_up(self, tool: str, case: Case, failure: Failure) -> None:
        if failure.args[0] == TOO_SLOW and not case.external:
            self.too_slow.add((tool, case.kind))

    def measure(self, tool: str, case: Case, model: Path, output: Path) -> Outcome:
        args = self.args
        if tool in PEERS:
            return measure_peer(tool, model, output, args.limit)
        command = copy_command(model, output.parent)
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
            outcome.nodes = count_nodes(output)
            if ("judge", case.kind) not in self.too_slow:
                reference = output.parent.with_name("reference")
                command: Command = [sys.executable, HERE / "verdict.py", model, output, reference]
                answer = run_limited(command, self.args.limit, limit_memory)[0]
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
            return failure.outcome()
        if tool != "cp":
            self.judge(case, model, output, outcome)
        return outcome

    def run_case(self, case: Case) -> Result:
        model = made(self.args.cache, case.kind, case.size, case.external)
        result = Result(count_nodes(model))
        with tempfile.TemporaryDirectory(dir=self.args.out) as work:
            for tool in ["rwc"] if case.idle_rules else ["cp", "rwc", *self.args.peers]:
                outcome = result.tools[tool] = self.run_tool(tool, case, model, Path(work))
                time = duration(outcome.seconds) if outcome.seconds else ""
                line = f"{case.name:30}{tool:14}{time:>9}  {outcome.verdict}  {outcome.detail}"
                print(line.rstrip(), file=sys.stderr)
        return result


def save(folder: Path, results: report.Results, setting: dict[str, str]) -> None:
    cases = {name: asdict(result) for name, result in results.items()}
    (folder / "results.json").write_text(json.dumps({"setting": setting, "cases": cases}, indent=1))
    (folder / "results.md").write_text(report.markdown(results, setting))


def main() -> None:
    args = parse_arguments()
    known = all_cases()
    for wanted in args.globs:
        if not any(fnmatch(case.name, wanted) for case in known):
            sys.exit(f"no case matches {wanted!r}: see --list")
    cases = [case for case in known if any(fnmatch(case.name, wanted) for wanted in args.globs)]
    if args.list:
        print(*(case.name for case in cases), sep="\n")
        return
    setting, benchmark = describe_setting(args.rwc, args.peers), Benchmark(args)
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
