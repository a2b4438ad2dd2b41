"""The summary and the report name an option only when it would let a rule fire."""

import json

import pytest

from support import count_ops

LOOP = """y = Loop(n, yes, x) <body = b (int64 i, bool c, float[3] v) => (bool d, float[3] w) {
    d = Identity(c) t = Tanh(v) w = Add(t, x) }>"""
CALLS = """<ir_version: 8, opset_import: ["" : 18, "local" : 1]>
    g (float[N,3] x) => (float[N,3] y) { a = local.swap(x) r = Relu(a) y = local.swap(r) }
    <domain: "local", opset_import: ["" : 18]>
    swap (v) => (r) { r = Transpose<perm=[1,0]>(v) }"""
HELD_BACK = {
    "--freeze-initializers": """g (float[2] x, float[2] k = {1, 2}) => (float[2] y) {
        n = Neg(k) y = Pow(x, n) }""",
    "--fold-limit 262128": """g (float[256,256] x) => (float[?,?] y, float[?,?] z)
        <int64[2] s = {256, 256}> { z = ConstantOfShape(s) y = Relu(x) }""",
    "--unroll-limit 5": f"""g (float[3] x) => (float[3] y)
        <int64 n = {{4}}, bool yes = {{1}}> {{ {LOOP} }}""",
    "--same-dims": """g (float[N,3] x, float[N,3] z) => (float[?,?] y) {
        s = Shape(z) e = Expand(x, s) a = Sin(e) b = Cos(a) y = Relu(b) }""",
    "--allow-rounding": """g (float[1,2] x) => (float[1,1] y)
        <float[2,1] w = {1, 3}, float k = {0.1}> { p = MatMul(x, w) q = Mul(p, k) y = Floor(q) }""",
    "--inline-functions": CALLS,
    "--dim N=SIZE --dim '?1=SIZE'": """g (float[N,?] x) => (int64[2] y) { y = Shape(x) }""",
}
NOT_HELD_BACK = [
    "g (float[2] x, float[2] k = {1, 2}) => (float[2] y) { y = Pow(x, k) }",
    "g (float[N,3] x, float[N,3] z) => (float[?,?] y) { y = Add(x, z) }",
    "g (float[2] x) => (float[2] y) <float a = {0.1}> { p = Mul(x, a) y = Floor(p) }",
    "g (int64[2] x, int64[2] k = {1, 0}) => (int64[2] y) { q = Div(k, k) y = Add(x, q) }",
    "g (float[3] x, int64 n) => (float[3] y) <bool yes = {1}> { " + LOOP + " }",
    """g (float[N,3] x) => (float[?,?] y, int64[2] s) {
        a = Tanh(x) b = Sin(a) c = Cos(b) y = Exp(c) s = Shape(x) }""",
]


def report_of(rwc, *args):
    return json.loads(rwc("apply", *args, "-o", "out.onnx", "--report", "-").stdout)


def flags_of(hint):
    flag = f"--{hint['option']}"
    keyed = [word for key in hint["keys"] for word in (flag, f"{key}=2")]
    return keyed or [flag, *([hint["value"]] if hint["value"] else [])]


@pytest.mark.parametrize("flag", HELD_BACK)
def test_a_hint_comes_true(rwc, flag):
    path = rwc.model(HELD_BACK[flag])
    assert f" could still fire with {flag}; " in rwc("apply", path, "--dry-run").stdout
    [hint] = report_of(rwc, path)["hints"]
    followed = report_of(rwc, path, *flags_of(hint))
    fired = {(rule["pack"], rule["name"]) for rule in followed["rules"] if rule["fired"]}
    assert (hint["pack"], hint["rule"]) in fired
    assert not followed["hints"]


@pytest.mark.parametrize("source", NOT_HELD_BACK, ids=range(len(NOT_HELD_BACK)))
def test_an_option_that_would_change_nothing_is_not_named(rwc, source):
    assert "note:" not in rwc("apply", rwc.model(source), "--dry-run").stdout


def test_a_rule_that_is_off_or_a_node_that_is_kept_earns_no_hint(rwc):
    path = rwc.model(HELD_BACK["--freeze-initializers"])
    assert not report_of(rwc, path, "--only", "remove_unused")["hints"]
    assert not report_of(rwc, path, "--keep", "n")["hints"]


def test_looking_for_hints_leaves_the_model_as_it_was(rwc):
    source = HELD_BACK["--freeze-initializers"]
    assert rwc.apply(source).SerializeToString() == rwc.model(source).read_bytes()


def test_an_error_in_a_rule_that_only_a_hint_would_reach_is_no_error(rwc):
    rules = "rule wrong match Neg(const k) replace Cast(k, to=int32)"
    assert count_ops(rwc.apply(HELD_BACK["--freeze-initializers"], rules=rules))["Neg"] == 1


def test_inlining_may_add_an_import_that_the_model_lacked(rwc):
    model = """<ir_version: 8, opset_import: ["local" : 1]>
        g (float[8] x) => (float[8] y) { twice = local.Double(x)  y = Neg(twice) }
        <domain: "local", opset_import: ["" : 18]>
        Double (v) => (out) { out = Add(v, v) }"""
    result = rwc.apply(model, "--inline-functions", judged=False)
    assert count_ops(result) == {"Add": 1, "Neg": 1}


def test_calls_are_inlined_before_any_rule_runs(rwc):
    rules = "rule swaps in prepare match Transpose(Relu(Transpose(x, **_)), **_) replace Relu(x)"
    result = rwc.apply(CALLS, "--inline-functions", "--expect", "inline_functions=2", rules=rules)
    assert count_ops(result) == {"Relu": 1}
    assert not result.functions
    assert [each.domain for each in result.opset_import] == [""]
