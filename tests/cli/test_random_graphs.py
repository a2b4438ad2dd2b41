"""The standard packs keep the meaning of random models, and finish their work in one application.

RWC_RANDOM_GRAPHS=5000 runs that many models, and RWC_RANDOM_SEED=N starts at another seed.
A failure names its seed, and leaves the model in the test's folder as SEED.onnx.
"""

import json
import os
import re
from collections import Counter

import onnx
import pytest

import judge
from random_graphs import random_model
from support import ROOT

COUNT = int(os.environ.get("RWC_RANDOM_GRAPHS", "150"))
FIRST_SEED = int(os.environ.get("RWC_RANDOM_SEED", "0"))
COMMANDS = [["-r", "default"], ["-r", "onnx"], ["-r", "default"], ["-r", "onnx", "--opset", "24"]]
# These rules declare that what they build may refuse an empty input.
NONEMPTY_RULES = {
    name
    for path in (ROOT / "stdrules").rglob("*.rw")
    for name in re.findall(r"^rule (\w+) .*\bnonempty\b", path.read_text(), re.MULTILINE)
}


def observe(path, model, bindings):
    """What the model computes at each size that it accepts, or None if it never runs."""
    tolerance = 3e-2 if uses_float16(model) else 1e-3
    hints = judge.Hints(tolerance=(tolerance, tolerance))
    hints.ranges = {v.name: (-4, 4) for v in model.graph.input if is_integer(v)}
    try:
        session = judge.open_session(path)
    except Exception:  # noqa: BLE001 (ONNX Runtime lacks a kernel for some type)
        return None
    runs = []
    for run, sizes in enumerate(bindings):
        feed = {v.name: judge.make_input(v, sizes, hints, run, 0) for v in model.graph.input}
        try:
            runs.append((feed, session.run(None, feed)))
        except Exception:  # noqa: BLE001 (such as a -1 beside an empty dimension)
            continue
    return judge.Reference(hints, judge.checker_complaint(path) is None, runs) if runs else None


def is_integer(value):
    return value.type.tensor_type.elem_type in (onnx.TensorProto.INT32, onnx.TensorProto.INT64)


def uses_float16(model):
    text = onnx.printer.to_text(model)
    return "float16" in text or f"to: int = {onnx.TensorProto.FLOAT16}>" in text


def fired(rwc, flags, source, target):
    report = json.loads(rwc("apply", *flags, source, "-o", target, "--report", "-").stdout)
    return Counter({rule["name"]: rule["fired"] for rule in report["rules"] if rule["fired"]})


def find_fault(rwc, flags, before, reference, firings):
    after = rwc.folder / "after.onnx"
    try:
        rules = fired(rwc, flags, before, after)
        again = fired(rwc, flags, after, rwc.folder / "again.onnx")
    except AssertionError as error:
        return judge.brief(error)
    firings.update(rules)
    if NONEMPTY_RULES & rules.keys():
        reference.runs = [run for run in reference.runs if all(x.size for x in run[0].values())]
    if fault := judge.find_fault(before, after, reference):
        return f"{fault} (after {', '.join(rules)})"
    return f"a second application fires {', '.join(again)}" if again else None


def test_the_packs_keep_the_meaning_of_random_models(rwc):
    faults, firings, judged = [], Counter(), 0
    for seed in range(FIRST_SEED, FIRST_SEED + COUNT):
        model, bindings = random_model(seed)
        flags = COMMANDS[seed % len(COMMANDS)]
        before = rwc.model(model, f"{seed}.onnx")
        reference = observe(before, model, bindings)
        judged += reference is not None
        if reference and (fault := find_fault(rwc, flags, before, reference, firings)):
            faults.append(f"seed {seed}, {' '.join(flags)}: {fault}")
            print(faults[-1], flush=True)
        else:
            before.unlink()
    print(f"{judged} of {COUNT} models ran, and {len(firings)} rules fired: {dict(firings)}")
    if faults:
        pytest.fail("\n".join([f"see {rwc.folder}", *faults]), pytrace=False)
    if COUNT >= 150:  # the models must stay runnable, and within the rules' reach
        assert judged > 0.8 * COUNT
        assert len(firings) >= 50
