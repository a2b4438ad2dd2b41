"""No shipped pack falls for a trap: a small model made to catch a careless rewrite."""

from dataclasses import replace

import pytest

import judge
from support import ROOT, count_ops

TRAPS = sorted((ROOT / "tests" / "traps").rglob("*.onnxtxt"))
PACKS = sorted(
    path.stem
    for folder in ("stdrules", "rules.d")
    for path in (ROOT / folder).glob("*")
    if (path.is_dir() or path.suffix == ".rw") and path.stem != "prelude"
)


@pytest.mark.parametrize("trap", TRAPS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_trap(rwc, trap):
    assert "default" in PACKS
    before = judge.as_binary(trap, rwc.folder / "in.onnx")
    reference = judge.observe(before, judge.read_hints(trap))
    faults = {}
    for pack in PACKS:
        after = rwc.folder / f"{pack}.onnx"
        rwc("apply", "-r", pack, before, "-o", after)
        # fp16 changes values on purpose, so it is held to the types and shapes of the results.
        only_types = reference.hints.random or pack == "fp16"
        hints = replace(reference.hints, for_ort=pack == "ort", random=only_types)
        if fault := judge.find_fault(before, after, replace(reference, hints=hints)):
            faults[pack] = fault
    assert not faults
    assert count_ops(rwc.folder / "default.onnx").total() <= count_ops(before).total()
