"""No command passes on a control character, wherever a model or a rule file has one."""

import json
import re
import sys
import unicodedata

import pytest
from onnx import helper

from model_files import graph_of, info, model_of, node, weights

# Clears the screen, rings, returns the carriage, and does the first again as one C1 character. Then
# come characters that reverse text, break a line, or are not drawn.
HIDDEN = "\u202e\u2066\u200f\u061c\u2028\u200b\u00ad\ufeff\U000e0041"
MARK = "\x1b[2J\x07\r\x7f\u009b2J" + HIDDEN
ESCAPED = "".join(f"\\x{byte:02x}" for byte in MARK.encode())
RAW = MARK.replace("\r", "")
CONTROL = re.compile(rf"[\x00-\x08\x0b-\x1f\x7f-\x9f{HIDDEN}]")

RULES = f"""## The pack {RAW}.

domain odd = "d{ESCAPED}" version 1
## A param {RAW}.
param mode = "{ESCAPED}"
## An operator {RAW}.
op odd::"Keep{ESCAPED}"(x, mode: string = "{ESCAPED}") means Identity(x)
op odd::"Opaque{ESCAPED}"(x)

## A rule {RAW}.
rule keep
  match   Neg(Neg(x))  # {RAW}
  where   name(x) != "{ESCAPED}"
  replace odd::"Keep{ESCAPED}"(x, mode=mode)

test "passes {ESCAPED}"
  input   x: float[2]
  let     y = Neg(Neg(x)) named "{ESCAPED}"
  output  y
  expect  odd::"Keep{ESCAPED}"(x)

test "fails {ESCAPED}"
  input   x: float[2]
  output  Neg(Neg(x))
  expect  x

test "fails on a file {ESCAPED}"
  model   "m{ESCAPED}.onnx"
  expect  unchanged

test "loops {ESCAPED}"
  input   x: float[len(range(9999999))]
  output  x
  expect  unchanged

test "has no file"
  model   "missing{ESCAPED}.onnx"
  expect  unchanged
"""
WRONG = f'rule wrong match Neg(x) replace Abs(x) test "{ESCAPED}" model "plain.onnx" expect _'
RESHAPING = "rule bad match Neg(x) replace Unsqueeze(x, [0])"
LOOPING = "rule loop match Neg(x) replace Abs(Neg(x))"

PACK = f"r{MARK}.rw"
MODEL = f"m{MARK}.onnx"
APPLY = ["apply", "-r", PACK, MODEL]
COMMANDS = {
    "apply": (0, [*APPLY, "-v", "-o", f"o{MARK}"]),
    "report": (0, [*APPLY, "--dry-run", "--report", "-"]),
    "default": (0, ["apply", "-v", MODEL, "--dry-run"]),
    "expand": (1, [*APPLY, "--expand", "odd", "--dry-run"]),
    "functions": (1, [*APPLY, "--functions", "odd", "--dry-run"]),
    "dim": (2, [*APPLY, "--dim", f"n{MARK}x=1", "--dry-run"]),
    "keep": (2, [*APPLY, "--keep", f"x{MARK}x", "--dry-run"]),
    "set": (2, [*APPLY, "--set", f"{MARK}=1", "--dry-run"]),
    "output": (3, [*APPLY, "-o", f"missing{MARK}/o"]),
    "type_error": (1, ["apply", "-r", f"bad{MARK}.rw", MODEL, "--dry-run"]),
    "loop": (1, ["apply", "-r", f"loop{MARK}.rw", MODEL, "--dry-run"]),
    "apply_check": (1, ["apply", "-r", "wrong.rw", "--check", "plain.onnx", "--dry-run"]),
    "compare": (1, ["compare", "plain.onnx", MODEL]),
    "compare_unrunnable": (3, ["compare", MODEL, MODEL]),
    "show": (0, ["show", MODEL]),
    "show_value": (0, ["show", MODEL, f"y{MARK}"]),
    "show_unknown": (2, ["show", MODEL, f"y{MARK}y"]),
    "show_test": (0, ["show", "plain.onnx", "--test"]),
    "show_summary": (0, ["show", MODEL, "--summary"]),
    "show_dot": (0, ["show", MODEL, "--dot"]),
    "explain": (0, ["explain", "-r", PACK, "--all", "keep", MODEL]),
    "find": (0, ["find", "Neg(x)", MODEL]),
    "list": (0, ["list", PACK]),
    "disasm": (0, ["disasm", PACK]),
    "test": (1, ["test", "--coverage", PACK]),
    "test_json": (1, ["test", "--format", "json", PACK]),
    "test_github": (1, ["test", "--format", "github", PACK]),
    "verify": (1, ["verify", "--effort", "0.1", PACK]),
    "verify_refuted": (1, ["verify", "--effort", "0.1", "wrong.rw"]),
}


def marked_model(is_plain):
    """Every name has the mark. Only the plain one can run."""
    x, a, b, c, y, w = (name + MARK for name in "xabcyw")
    nodes = [
        helper.make_node("Neg", [x], [a], f"first{MARK}", MARK),
        helper.make_node("Neg", [a], [b], f"second{MARK}"),
        helper.make_node("Add", [b, w], [y if is_plain else c]),
    ]
    branch = graph_of([node("Relu", "r", "y")], inputs="r")
    branch.name = MARK
    odd = {f"text{MARK}": MARK, f"texts{MARK}": [MARK], f"graph{MARK}": branch}
    if not is_plain:
        nodes.append(helper.make_node(f"Opaque{MARK}", [c], ["o"], MARK, domain=f"d{MARK}"))
        nodes.append(helper.make_node(f"Op{MARK}", ["o"], ["p"], MARK, domain=f"e{MARK}", **odd))
        nodes.append(helper.make_node(f"Call{MARK}", ["p"], [y], domain=f"e{MARK}"))
    model = model_of(nodes, inputs="", outputs="", initializer=[weights(w)])
    model.graph.input.append(info(x, [f"n{MARK}", 2]))
    model.graph.output.append(info(y, [f"n{MARK}", 2]))
    if not is_plain:
        model.graph.input.append(info(f"extra{MARK}"))
        function = model.functions.add(domain=f"e{MARK}", name=f"Call{MARK}", input=[x], output=[a])
        function.node.append(nodes[0])
        function.opset_import.add(version=18)
        for domain in "de":
            model.opset_import.add(domain=domain + MARK, version=1)
    model.graph.name = model.producer_name = model.producer_version = model.doc_string = MARK
    model.metadata_props.add(key=MARK, value=MARK)
    return model


@pytest.mark.parametrize("case", COMMANDS)
def test_a_command_shows_them_escaped(rwc, case):
    rwc.model(marked_model(is_plain=False), MODEL)
    rwc.model(marked_model(is_plain=True), "plain.onnx")
    packs = {PACK: RULES, "wrong.rw": WRONG, f"bad{MARK}.rw": RESHAPING, f"loop{MARK}.rw": LOOPING}
    for name, text in packs.items():
        rwc.write(name, text)
    status, command = COMMANDS[case]
    result = rwc(*command, status=status)
    shown = result.stdout + result.stderr
    assert not [line for line in shown.split("\n") if CONTROL.search(line)]
    assert "2J" in shown, "the case must show a name"


def test_every_formatting_character_is_escaped_and_no_letter_is(rwc):
    characters = map(chr, range(0x80, sys.maxunicode + 1))
    hidden = "".join(c for c in characters if unicodedata.category(c) in {"Cc", "Cf", "Zl", "Zp"})
    plain = "\u00e9\u05d0\u4e2d\U0001f600"
    nodes = [node("Neg", "x", "a"), helper.make_node("Neg", ["a"], ["y"], plain + hidden)]
    model = rwc.model(model_of(nodes))
    report = rwc("apply", "-q", model, "--dry-run", "--report", "-").stdout
    assert plain + hidden in [item["name"] for item in json.loads(report)["firings"][0]["matched"]]
    for shown in report, rwc("show", model).stdout:
        assert plain in shown
        assert not set(shown) & set(hidden)
