#!/usr/bin/env python3
"""Measure rwc and other ONNX optimizers on full-size models.

    pip install --upgrade -r benchmarks/requirements.txt
    benchmarks/run.py                                    # everything
    benchmarks/run.py 'ocr-*' vit --tools default,ort    # some models and tools
    benchmarks/run.py smollm2 --case '*256' --file a.onnx --file b.onnx --profile

It exports or downloads each model, optimizes it with each tool, checks the results, and times them
in ONNX Runtime. Models, exporters and the peers' results stay in the cache, which takes about
30 GB. It needs Linux and GNU time. docs/performance.md has the method.

The exit status is 1 if a pack or a --file fails, or gives a wrong result.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

from measure import BUILD, HERE, Outcome, advice, describe_setting

try:
    from deployed import inference, manual, report
    from deployed.catalog import MODELS
    from deployed.sources import fetch
    from deployed.tools import (
        CONTROL,
        PACKS,
        PEERS,
        TOOLS,
        applies,
        peer_output,
        run_pack,
        run_peer,
    )
    from deployed.trial import Result, Trial, log
    from verdict import count_nodes
except ModuleNotFoundError as missing:
    sys.exit(advice(missing))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("globs", nargs="*", default=["*"], metavar="MODEL", help="a glob of models; all by default")
    add("--list", action="store_true", help="print the models and their cases")
    add("--case", default="*", metavar="GLOB", help="time only these cases")
    add("--tools", metavar="NAME,...", help=f"run only these, of {', '.join(TOOLS)}")
    add("--file", action="append", default=[], type=Path, help="try this version of the model")
    add("--rwc", type=Path, default=BUILD / "rwc", help="a Release build")
    add("--seconds", type=float, default=12, help="the least time to spend on each case")
    add("--profile", action="store_true", help="also print the runtime's time for each operator")
    add("--cache", type=Path, default=BUILD / "benchmark", metavar="FOLDER")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--prepare", action="store_true", help="only fetch the models and run the peers")
    mode("--saved", action="store_true", help="measure nothing, and report the last full results")
    add("--update-docs", action="store_true", help="write the last full results into the manual")
    args = parser.parse_args()

    args.cache = args.cache.resolve()
    args.is_full = args.case == "*" and not args.tools and not args.file
    args.tools = args.tools.split(",") if args.tools else [CONTROL] if args.file else TOOLS
    args.models = [name for name in MODELS if any(fnmatch(name, glob) for glob in args.globs)]
    if complaint := find_complaint(args):
        parser.error(complaint)
    args.models = [name for name in args.models if cases_of(name, args.case)]
    return args


def cases_of(name: str, glob: str) -> list[str]:
    return [case for case in MODELS[name].workload.cases if fnmatch(case, glob)]


def find_complaint(args: argparse.Namespace) -> str | None:
    for glob in args.globs:
        if not any(fnmatch(name, glob) for name in MODELS):
            return f"no model matches {glob!r}: see --list"
    for tool in args.tools:
        if tool not in TOOLS:
            return f"no tool is called {tool!r}: choose from {', '.join(TOOLS)}"
    for path in args.file:
        if not path.is_file():
            return f"can't find {path}"
    if not any(cases_of(name, args.case) for name in args.models):
        return f"no case matches {args.case!r}: see --list"
    if args.file and len(args.models) > 1:
        return "--file needs exactly one model"
    if args.update_docs and not args.is_full:
        return "--update-docs needs every tool and case, and no --file"
    return None


def original_of(name: str, cache: Path) -> Path:
    try:
        return fetch(MODELS[name].source, cache) / MODELS[name].file
    except subprocess.CalledProcessError as error:
        sys.exit(f"can't fetch {name}: {error}")


def optimize(name: str, tool: str, work: Path, args: argparse.Namespace) -> tuple[Path, Outcome]:
    original = original_of(name, args.cache)
    if tool == CONTROL:
        return original, Outcome()
    log(f"{name}: {tool}")
    if tool in PACKS:
        output = work / tool / "model.onnx"
        return output, run_pack(args.rwc, tool, original, output)
    output = peer_output(args.cache, name, tool)
    return output, run_peer(tool, MODELS[name], original, output)


def prepare(name: str, args: argparse.Namespace) -> None:
    original_of(name, args.cache)
    for tool in args.tools:
        if tool in PEERS and applies(tool, MODELS[name]):
            optimize(name, tool, args.cache, args)


def measure(name: str, work: Path, args: argparse.Namespace) -> Result:
    model, original = MODELS[name], original_of(name, args.cache)
    made = {tool: optimize(name, tool, work, args) for tool in args.tools if applies(tool, model)}
    made |= {str(path.absolute()): (path, Outcome()) for path in args.file}
    result = Result(count_nodes(original), {tool: outcome for tool, (_, outcome) in made.items()})
    with closing(Trial(original, model.workload, cases_of(name, args.case), result)) as trial:
        for tool, (path, outcome) in made.items():
            if not outcome.verdict:
                trial.admit(tool, path)
        log(f"{name}: checking")
        trial.check()
        for case, feeds in trial.feeds.items():
            log(f"{name}: timing {case}")
            trial.time(case, args.seconds)
            if args.profile:
                paths = {tool: session.path for tool, session in trial.candidates.items()}
                print(report.profile(f"{name}, {case}", inference.profile(paths, feeds)))
    return result


def save(cache: Path, name: str, result: Result, setting: dict[str, str]) -> None:
    (cache / "results").mkdir(exist_ok=True)
    record = {"setting": setting, "result": asdict(result)}
    (cache / "results" / f"{name}.json").write_text(json.dumps(record))


def load(cache: Path, names: list[str]) -> tuple[report.Results, dict[str, str]]:
    results: report.Results = {}
    settings = []
    for name in names:
        path = cache / "results" / f"{name}.json"
        if not path.exists():
            sys.exit(f"{name} has no saved result: run it with every tool and case")
        record = json.loads(path.read_text())
        tools = {tool: Outcome(**fields) for tool, fields in record["result"].pop("tools").items()}
        results[name] = Result(tools=tools, **record["result"])
        settings.append(record["setting"])
        if settings[-1] != settings[0]:
            sys.exit(f"{name} and {names[0]} were measured with different versions or processors")
    return results, settings[0]


def measure_all(args: argparse.Namespace) -> tuple[report.Results, dict[str, str]]:
    packages = ["onnxruntime", *(PEERS[tool] for tool in args.tools if tool in PEERS)]
    setting = describe_setting(args.rwc if set(args.tools) & set(PACKS) else None, packages)
    results = {}
    for name in args.models:
        with tempfile.TemporaryDirectory(dir=args.cache) as work:
            results[name] = measure(name, Path(work), args)
        if args.is_full:
            save(args.cache, name, results[name], setting)
    return results, setting


def main() -> None:
    args = parse_arguments()
    if args.list:
        print(report.catalog(args.models))
        return
    args.cache.mkdir(parents=True, exist_ok=True)
    if args.prepare:
        describe_setting(None, (PEERS[tool] for tool in args.tools if tool in PEERS))
        for name in args.models:
            prepare(name, args)
        return
    results, setting = load(args.cache, args.models) if args.saved else measure_all(args)
    print(report.markdown(results, setting))
    if args.update_docs:
        manual.update(HERE.parent, *load(args.cache, list(MODELS)))
    if any(tool not in PEERS for _, tool, _ in report.faults(results)):
        sys.exit("a result is wrong or fails: see Faults")


if __name__ == "__main__":
    try:
        main()
    except ModuleNotFoundError as missing:
        sys.exit(advice(missing))
