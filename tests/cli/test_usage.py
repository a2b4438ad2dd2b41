"""The command line itself: help, argument parsing, colour, and check, list and disasm."""

import json
import os
import pty
import re
import subprocess

import pytest

from support import ROOT, RWC, environment

GOOD = """\
param width = 4

## Two negations cancel.
rule neg_neg in simplify
  match   Neg(Neg(x))
  where   rank(x) < width
  replace x
"""
BAD = "rule a\n  match Rleu(x)\n  replace x\nrule b\n  match Softmax(x, axes=1)\n  replace x\n"
WARNED = "rule a\n  match Neg(Neg(x))\n  let unused = rank(x)\n  replace x\n"


def test_version(rwc):
    assert re.fullmatch(r"rwc \d+\.\d+\.\d+\n", rwc("--version").stdout)


def test_every_command_has_help_and_every_flag_is_in_the_manual(rwc):
    overview = rwc("--help").stdout
    assert rwc(status=2).stderr == overview
    commands = re.findall(r"^  (\w+)  ", overview, re.MULTILINE)
    assert {"apply", "check", "list", "disasm"} <= set(commands)
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    for command in commands:
        text = rwc(command, "--help").stdout
        assert text == rwc("help", command).stdout
        assert f"rwc {command}" in text.partition("Examples:")[2]
        for flag in re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.MULTILINE):
            assert flag in manual, f"{command} {flag}"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("aply", "unknown command 'aply'; did you mean 'apply'?"),
        ("-q apply", "a command must come before '-q'"),
        ("apply --dryrun m", "did you mean '--dry-run'?"),
        ("apply --freeze m", "did you mean '--freeze-initializers'?"),
        ("apply -opset 17 m", "did you mean '--opset'?"),
        ("apply -z m", "unknown flag '-z'"),
        ("apply m -o", "--output needs a value"),
        ("apply m -o --dry-run", "--output needs a value"),
        ("apply m -o a -o b", "--output is given twice"),
        ("apply m --dry-run=yes", "--dry-run takes no value"),
        ("apply m", "-o FILE"),
        ("apply -o a", "too few arguments"),
        ("apply m n -o a", "unexpected argument 'n'"),
        ("apply a.rw m -o a", "a pack needs its flag: -r a.rw"),
        ("apply m.onnx n.onnx", "the result needs its flag: -o n.onnx"),
        ("explain a.rw m", "rwc explain -r a.rw RULE MODEL"),
        ("explain my_own_fusion m", "load your own with -r PACK"),
        ("find m.onnx Relu(x)", "the pattern comes before the model"),
        ("apply m -o a --stop-after -1", "a whole number of at least 0, not '-1'"),
        ("apply m -o a --max-rewrites 0", "a whole number of at least 1"),
        ("apply m -o a --opset 99999999999999999999", "too large"),
        ("apply m -o a --set width", "--set needs NAME=VALUE"),
        ("apply m -o a --dim N=two", "a whole number"),
        ("apply m -o a --then -r x", "before it"),
        ("apply m -o a -r x --then", "after it"),
        ("apply - -o a -r -", "only one argument can read standard input"),
        ("apply m -o a --report ./a", "--report needs a file of its own"),
        ("apply m -o a --external-data b --report b", "--report needs a file of its own"),
        ("apply m -o - --report -", "--report needs a file of its own"),
        ("check --format xml a.rw", "text, json or github"),
        ("\x1b[2J", "unknown command '\\x1b[2J'"),
    ],
)
def test_wrong_usage(rwc, words, message):
    result = rwc(*words.split(), status=2)
    assert message in result.stderr
    assert result.stdout == ""
    assert not list(rwc.folder.iterdir())


def test_a_model_is_not_read_as_rules(rwc):
    result = rwc("verify", rwc.write("m.onnx", b"\x08\x08"), status=3)
    assert "m.onnx is a model, not a pack of rules" in result.stderr


def test_check_is_silent_on_good_rules(rwc):
    rwc.write("-good.rw", GOOD)
    for result in (rwc("check", "--strict", "--", "-good.rw"), rwc("check", "-", stdin=GOOD)):
        assert result.stdout + result.stderr == ""


def test_check_reports_every_error(rwc):
    rwc.write("bad.rw", BAD)
    errors = rwc("check", "bad.rw", status=1).stderr
    assert re.findall(r"^bad.rw:(\d+:\d+): error", errors, re.MULTILINE) == ["2:9", "5:20"]
    assert errors.endswith("2 errors, 0 warnings\n")
    assert "missing.rw" in rwc("check", "missing.rw", status=3).stderr


def test_strict_makes_warnings_fail(rwc):
    rwc.write("a.rw", WARNED)
    assert "warning" in rwc("check", "a.rw").stderr
    assert "warning" in rwc("check", "a.rw", "--strict", status=1).stderr


def test_check_as_json(rwc):
    rwc.write("bad.rw", BAD)
    result = json.loads(rwc("check", "--format=json", "bad.rw", status=1).stdout)
    assert (result["version"], result["errors"], result["warnings"]) == (1, 2, 0)
    first = result["diagnostics"][0]
    place = [first[key] for key in ("severity", "file", "line", "column", "end_line", "end_column")]
    assert place == ["error", "bad.rw", 2, 9, 2, 13]
    assert "Relu" in first["help"]
    assert json.loads(rwc("check", "--format=json", "-", stdin=GOOD).stdout)["diagnostics"] == []


def test_check_as_annotations(rwc):
    rwc.write("a,b.rw", BAD)
    lines = rwc("check", "--format", "github", "a,b.rw", status=1).stdout.splitlines()
    assert len(lines) == 2
    assert lines[0].startswith("::error file=a%2Cb.rw,line=2,endLine=2,col=9,endColumn=13::")


@pytest.mark.parametrize("pack", ["bad.rw", "missing.rw"])
@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(rwc, pack, no_color, coloured):
    rwc.write("bad.rw", BAD)
    screen, terminal = pty.openpty()
    env = environment(NO_COLOR=no_color, TERM="xterm")
    subprocess.run([RWC, "check", pack], stderr=terminal, cwd=rwc.folder, env=env, check=False)
    shown = os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert b"error" in shown
    assert (b"\x1b[" in shown) == coloured


def test_a_name_is_found_on_rwc_path_and_not_in_the_current_folder(rwc):
    rwc.write("packs/acme.rw", GOOD)
    rwc.write("default.rw", BAD)
    env = {"RWC_PATH": "nowhere::packs"}
    assert "rule neg_neg" in rwc("list", "acme", env=env).stdout
    assert "neg_neg" not in rwc("list", "prelude", env=env).stdout
    rwc("check", "default", env=env)
    names = [line for line in rwc("list", env=env).stdout.splitlines() if line[:1].strip()]
    assert names[0] == "acme"
    assert names.count("default") == 1


def test_list_shows_rules_and_params(rwc):
    assert rwc("list", rwc.write("acme.rw", GOOD)).stdout == (
        "acme\n  param width = 4\n  rule neg_neg in simplify\n    Two negations cancel.\n"
    )


def test_disasm(rwc):
    path = rwc.write("acme.rw", GOOD)
    one = rwc("disasm", path, "neg_*").stdout
    assert "neg_neg" in one
    assert "Neg" in one
    assert one in rwc("disasm", path).stdout
    assert "did you mean 'neg_neg'?" in rwc("disasm", path, "neg_ne", status=2).stderr


def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        result = subprocess.run([RWC, "--help"], stdout=full, stderr=subprocess.PIPE, check=False)
    assert result.returncode == 3
    assert b"can't write standard output" in result.stderr
