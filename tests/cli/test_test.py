"""rwc test: choosing tests, params, formats and coverage."""

import json

import pytest

RULES = """\
param trust = false

pattern flat(x) = Relu(x)
pattern flat(x) = Abs(x)
  where rank(x) == 1

rule twice for Op in [Relu, Abs]
  match   Op(y @ (flat(x) | Exp(x)))
  where   dtype(x) == float
  replace y

rule guarded
  match   Neg(Neg(x))
  where   trust
  replace x
"""


def block(title, output, expect, rule="twice", type_="float[2]", extra=""):
    return f'test "{title}"\n  with {rule}\n  {extra}\n  input x: {type_}\n' + (
        f"  output {output}\n  expect {expect}\n"
    )


TESTS = {
    "relu": block("relu", "Relu(Relu(x))", "Relu(x)"),
    "abs": block("abs", "Relu(Abs(x))", "Abs(x)"),
    "exp": block("exp", "Abs(Exp(x))", "Exp(x)"),
    "rank": block("rank", "Abs(Abs(x))", "unchanged", type_="float[2, 2]"),
    "type": block("type", "Relu(Relu(x))", "unchanged", type_="double[2]"),
    "on": block("on", "Neg(Neg(x))", "Identity(x)", "guarded", extra="set trust = true"),
    "off": block("off", "Neg(Neg(x))", "unchanged", "guarded"),
}


def pack(rwc, without=(), extra=""):
    tests = "".join(text for name, text in TESTS.items() if name not in without)
    return rwc.write("pack.rw", RULES + tests + extra)


def diagnostics(rwc, *arguments, status=1):
    return json.loads(rwc("test", "--format", "json", *arguments, status=status).stdout)[
        "diagnostics"
    ]


def test_full_coverage_passes(rwc):
    result = rwc("test", "--coverage", pack(rwc))
    assert (result.stdout, result.stderr) == ("7 passed, 0 failed, 0 gaps in coverage\n", "")


@pytest.mark.parametrize(
    ("without", "line", "column", "message"),
    [
        ("relu", 3, 9, "no test fires through this definition of 'flat'"),
        ("abs", 4, 9, "no test fires through this definition of 'flat'"),
        ("exp", 8, 29, "no test fires through this alternative of 'twice'"),
        ("rank", 5, 9, "no test makes this condition of 'flat' fail"),
        ("type", 9, 11, "no test makes this condition of 'twice' fail"),
        ("on", 12, 6, "no test makes 'guarded' fire"),
        ("off", 14, 11, "no test makes this condition of 'guarded' fail"),
    ],
)
def test_each_missing_test_leaves_one_gap(rwc, without, line, column, message):
    path = pack(rwc, [without])
    rwc("test", path)
    [gap] = diagnostics(rwc, "--coverage", path)
    assert (gap["line"], gap["column"], gap["message"]) == (line, column, message)


def test_a_declined_match_covers_no_alternative(rwc):
    path = rwc.write(
        "declined.rw",
        """rule r match Neg(Neg(x) | Mul(x, -1)) replace x
        test "fires" input x: float[2] output Neg(Neg(x)) expect Identity(x)
        test "shared" input x: float[2] let h = x * -1 output Neg(h), h expect unchanged""",
    )
    [gap] = diagnostics(rwc, "--coverage", path)
    assert gap["column"] == 27


def test_an_alternative_under_not_counts_when_it_stops_a_match(rwc):
    rule = """rule r match Identity(x @ not (Relu | Abs)) replace Neg(Neg(x))
        test "fires" input x: float[2] output Identity(x) expect Neg(Neg(x))
        test "relu" input x: float[2] output Identity(Relu(x)) expect unchanged"""
    [gap] = diagnostics(rwc, "--coverage", rwc.write("not.rw", rule))
    assert gap["column"] == rule.index("Abs") + 1


def test_imported_packs_need_no_coverage(rwc):
    pack(rwc, TESTS)
    path = rwc.write(
        "user.rw",
        """include "pack.rw"
        rule r match Sqrt(flat(x)) replace Sqrt(x)
        test "t" input x: float[2] output Sqrt(Relu(x)) expect Sqrt(x)""",
    )
    assert "0 gaps" in rwc("test", "--coverage", path).stdout


def test_only_chooses_by_rule_or_title(rwc):
    path = pack(rwc, ["exp"])
    assert rwc("test", "--coverage", "--only", "guard*", path).stdout.startswith("2 passed")
    assert rwc("test", "--only", "rank", path).stdout.startswith("1 passed")
    assert "did you mean 'twice'" in rwc("test", "--only", "twise", path, status=2).stderr


@pytest.mark.parametrize(
    ("clause", "message"),
    [
        ("set trust = 3", "param 'trust' takes true or false"),
        ("set trusty = true", "unknown param 'trusty'"),
        ("set other.trust = true", "unknown param 'other.trust'"),
    ],
)
def test_a_bad_setting_is_an_error(rwc, clause, message):
    path = pack(rwc, extra=block("bad", "Neg(x)", "unchanged", extra=clause))
    assert [error["message"] for error in diagnostics(rwc, path)] == [message]


def test_set_is_also_a_name(rwc):
    path = rwc.write(
        "set.rw",
        """param set = [1, 2]
        rule r match Neg(Neg(x)) where rank(x) in set replace x
        test "t" input x: float[] output Neg(Neg(x)) set set = [-1, 0] expect Identity(x)""",
    )
    rwc("test", path)


def test_verify_honours_a_setting_and_repeats_it(rwc):
    path = rwc.write(
        "wrong.rw",
        """param trust = false
        rule r match Abs(x) where trust replace x
        test "t" set trust = true input x: float[2] within [1, 2] output Abs(x) + 1 expect x + 1
        rule s match Relu(x + const c) where trust replace Relu(x)
        test "u" set trust = true input x: float[2] output Relu(x + 0) expect Relu(x)""",
    )
    output = rwc("verify", "--only", "s", path, status=1).stdout
    assert "  set     trust = true\n" in output


def test_failures_are_annotations(rwc):
    path = pack(rwc, extra=block("wrong", "Relu(Relu(x))", "unchanged"))
    lines = rwc("test", "--format", "github", path, status=1).stdout.splitlines()
    assert lines[0].startswith("::error file=")
    assert "::test \"wrong\" fails: 'twice' fires%0Ahelp: the result is Relu(x)" in lines[0]
    assert lines[-1] == "7 passed, 1 failed"


def test_a_misfit_names_the_types(rwc):
    rules = """rule r match Neg(Neg(x)) replace x
        test "t" input a: float[N, 4], b: float[5] output a + b expect unchanged"""
    result = rwc("test", rwc.write("rules.rw", rules), status=1)
    assert "Add(float[N, 4], float[5]) don't fit together" in result.stderr
