"""The shipped packs keep the meaning of random models, and finish their work in one application.

RWC_RANDOM_GRAPHS=5000 runs that many models of each kind, and RWC_RANDOM_SEED=N starts at another
seed. A failure names its seed, and leaves the model in the test's folder as SEED.onnx.
"""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass, replace

import onnx
import pytest

import judge
from in_steps import open_for, steps_off
from random_graphs import random_model
from support import ROOT, SAMPLING, count_ops

COUNT = int(os.environ.get("RWC_RANDOM_GRAPHS", "0"))
FIRST_SEED = int(os.environ.get("RWC_RANDOM_SEED", "0"))
# These rules declare that what they build may refuse an empty input.
NONEMPTY_RULES = {
    name
    for folder in ("stdrules", "rules.d")
    for path in (ROOT / folder).rglob("*.rw")
    for name in re.findall(r"^rule (\w+) .*\bnonempty\b", path.read_text(), re.MULTILINE)
}
DEFAULT, ONNX, NEWEST = ["-r", "default"], ["-r", "onnx"], ["-r", "onnx", "--opset", "24"]
ORT, QDQ, TINYML = ["-r", "ort"], ["-r", "qdq"], ["-r", "tinyml"]
# Steps are counted between integers of one name, so the shift to uint8 is judged by itself.
SIGNED, SHIFT = [*QDQ, "--set", "unsigned_activations=false"], [*QDQ, "--only", "*int8"]


@dataclass
class Suite:
    kind: str  # Of random_graphs.KINDS.
    commands: list  # The seeds take turns with them.
    count: int
    fewest_rules: int  # So many must fire, or the models have drifted out of the rules' reach.
    pack: str = ""  # Counts only the rules of this pack.
    tolerance: float = 1e-3
    optimized: bool = False  # Also with ONNX Runtime's optimizations on.


def observe(path, feeds, hints):
    """What the model computes on each set of inputs that it accepts, or None if it never runs."""
    try:
        session = judge.open_session(path)
    except Exception:  # noqa: BLE001 (ONNX Runtime lacks a kernel for some type)
        return None
    runs = []
    for feed in feeds:
        try:
            runs.append((feed, session.run(None, feed)))
        except Exception:  # noqa: BLE001 (such as a -1 beside an empty dimension)
            continue
    return judge.Reference(hints, judge.checker_complaint(path) is None, runs) if runs else None


def has_no_gap(path, feed):
    """A Concat skips an empty part. If that has a length, so much of the result is not written."""
    model = onnx.load(path)
    joins = [node for node in model.graph.node if node.op_type == "Concat"]
    names = sorted({name for node in joins for name in (*node.input, *node.output)})
    results = open_for(path.parent, model, names).run(None, feed) if names else []
    size = {name: result.size for name, result in zip(names, results, strict=True)}
    return all(size[node.output[0]] == sum(size[name] for name in node.input) for node in joins)


def hints_for(suite, model):
    text = onnx.printer.to_text(model)
    uses_float16 = "float16" in text or f"to: int = {onnx.TensorProto.FLOAT16}>" in text
    tolerance = 3e-2 if uses_float16 else suite.tolerance
    in_steps = suite.kind == "quantized" and suite.tolerance > 0
    return judge.Hints(tolerance=(tolerance, tolerance), for_ort=True, random=in_steps)


def fired(rwc, flags, source, target):
    report = json.loads(rwc("apply", *flags, source, "-o", target, "--report", "-").stdout)
    return Counter({f"{r['pack']}.{r['name']}": r["fired"] for r in report["rules"] if r["fired"]})


def compare_here(before, after, reference):
    if fault := judge.find_fault(before, after, reference):
        return fault
    if not reference.hints.random:
        return None
    feeds = [feed for feed, _ in reference.runs]
    errors = steps_off(after.parent, before, after, feeds, reference.hints.optimized)
    most = max((error.max(initial=0) for error in errors), default=0)
    return f"an operator is off by {most} steps" if most > 1 else None


def compare(before, after, reference):
    """In another process, so that a crash is a fault like any other."""
    fault, crash = judge.isolated(compare_here, before, after, reference)
    return fault or crash


def compare_at_each_level(suite, before, after, reference):
    """What the optimizations also do to the original is not the result's fault."""
    fault = compare(before, after, reference)
    if fault:
        reference.runs = [run for run in reference.runs if has_no_gap(before, run[0])]
        fault = reference.runs and compare(before, after, reference)
    if fault or not suite.optimized:
        return fault
    reference = replace(reference, hints=replace(reference.hints, optimized=True))
    fault = compare(before, after, reference)
    return fault and not compare(before, before, reference) and f"with optimizations on, {fault}"


def find_fault(rwc, suite, flags, before, reference, firings):
    after = rwc.folder / "after.onnx"
    try:
        rules = fired(rwc, flags, before, after)
        again = fired(rwc, flags, after, rwc.folder / "again.onnx")
        if "tinyml" in flags:
            fired(rwc, [*flags, "--expand", "tinyml"], before, after)
    except AssertionError as error:
        return judge.brief(error)
    firings.update(rules)
    if flags == DEFAULT and count_ops(after).total() > count_ops(before).total():
        return f"the result has more nodes (after {', '.join(rules)})"
    if NONEMPTY_RULES & {name.split(".")[1] for name in rules}:
        reference.runs = [run for run in reference.runs if all(x.size for x in run[0].values())]
    if fault := compare_at_each_level(suite, before, after, reference):
        return f"{fault} (after {', '.join(rules)})"
    return f"a second application fires {', '.join(again)}" if again else None


def find_faults(rwc, suite, count, firings, judged):
    """Yields a line for each seed that fails. Adds to `firings`, and to the seeds in `judged`."""
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        model, feeds = random_model(suite.kind, seed)
        flags = suite.commands[seed % len(suite.commands)]
        before = rwc.model(model, f"{seed}.onnx")
        reference = observe(before, feeds, hints_for(suite, model))
        judged += [seed] if reference else []
        if reference and (fault := find_fault(rwc, suite, flags, before, reference, firings)):
            yield f"seed {seed}, {' '.join(flags)}: {fault}"
        else:
            before.unlink()


SUITES = {
    "standard": Suite("mixed", [DEFAULT, ONNX, DEFAULT, NEWEST], 150, 80),
    "others": Suite("mixed", [ORT, QDQ, ORT, TINYML], 40, 40),
    "ort": Suite("layered", [ORT], 60, 12, pack="ort.", optimized=True),
    "qdq": Suite("quantized", [SIGNED], 60, 12, pack="qdq.", optimized=True),
    "unsigned": Suite("quantized", [SHIFT], 30, 2, tolerance=0),
    "tinyml": Suite("convolutional", [TINYML], 50, 8, pack="tinyml."),
    "idioms": Suite("idioms", [DEFAULT, DEFAULT, ORT], 60, 40, optimized=True),
    "names": Suite("names", [DEFAULT, ORT, NEWEST], 60, 40),
    "rows": Suite("partly read", [["-r", "rows"], ORT, NEWEST], 60, 6, "rows.", optimized=True),
    "spellings": Suite("spelled", [DEFAULT, ORT, NEWEST], 45, 30, optimized=True),
    "layout": Suite("channels last", [DEFAULT, DEFAULT, ORT, NEWEST], 40, 10, optimized=True),
    "images": Suite("images", [DEFAULT, ORT, ONNX], 30, 15, optimized=True),
    "steps": Suite("stepped", [DEFAULT, ORT, NEWEST, TINYML], 100, 10, tolerance=0),
}


def marks_of(suite):
    """Old releases of ONNX Runtime can't load the newest opset."""
    return [pytest.mark.every_release] * (suite.optimized and NEWEST not in suite.commands)


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=marks_of(s)) for n, s in SUITES.items()],
)
def test_the_packs_keep_the_meaning_of_random_models(rwc, name):
    suite, faults, firings, judged = SUITES[name], [], Counter(), []
    count = COUNT or suite.count // SAMPLING
    for fault in find_faults(rwc, suite, count, firings, judged):
        faults.append(fault)
        print(fault, flush=True)
    rules = {rule: n for rule, n in firings.items() if rule.startswith(suite.pack)}
    print(f"{len(judged)} of {count} models ran, and {len(rules)} rules fired: {rules}")
    if faults:
        pytest.fail("\n".join([f"see {rwc.folder}", *faults]), pytrace=False)
    if count >= suite.count:
        assert len(judged) > 0.8 * count
        assert len(rules) >= suite.fewest_rules


@pytest.mark.parametrize(
    ("name", "flags", "symptom"),
    [
        ("ort", ["-r", "wrong.rw"], "values differ"),
        ("qdq", ["-r", "wrong.rw"], "an operator is off by"),
        ("tinyml", ["-r", "wrong.rw"], "values differ"),
        ("names", ["--same-dims"], "became"),
        ("steps", ["--allow-rounding"], "values differ"),
    ],
)
def test_the_models_show_a_fault(rwc, name, flags, symptom):
    """With a wrong rule, or without the guard that they are there to test."""
    rwc.write("wrong.rw", "rule wrong in simplify match Relu(x) replace Abs(x)")
    suite = SUITES[name]
    suite = replace(suite, commands=[command + flags for command in suite.commands])
    assert any(symptom in fault for fault in find_faults(rwc, suite, suite.count, Counter(), []))
