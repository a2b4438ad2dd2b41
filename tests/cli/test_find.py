"""rwc find."""

import json

import pytest

from support import ROOT, parse

MODEL = """
<ir_version: 8, opset_import: ["" : 18, "com.acme" : 2, "com.microsoft" : 1, "local" : 1]>
g (float[N, 4] x, bool c) => (float[N, 4] y, float[N, 4] h) <float[4] b = {1, 2, 3, 4}> {
  [add] h = Add(x, b)
  [relu] r = Relu(h)
  [leaky] k = LeakyRelu<alpha = 0.25>(r)
  [foo] f, g = com.acme.Foo<mode = "fast", sizes = [1, 2]>(k, , x)
  [other] o = com.microsoft.Unheard<n = 3>(f)
  [own] w = OwnNorm(o)
  [call] t = local.Twice(w)
  [choose] y = If(c) <
    then_branch = yes () => (float[N, 4] p) { [inner] p = Relu(t) },
    else_branch = no () => (float[N, 4] q) { q = Neg(g) }>
}
<domain: "local", opset_import: ["" : 18]>
Twice (a) => (d) { [body] e = Relu(a) d = Add(e, e) }
"""


def matches(rwc, query, model=MODEL, *flags):
    path = rwc.model(model) if isinstance(model, str) else model
    return json.loads(rwc("find", "--json", *flags, query, path).stdout)["matches"]


def test_a_match_has_its_nodes_and_bindings_though_they_have_other_users(rwc):
    query = "Relu(s @ (v + const c)) let n = shape(v) where rank(c) == 1"
    assert rwc("find", query, rwc.model(MODEL)).stdout == (
        '"relu", "add"\n'
        '  s is "h": float[N, 4]\n'
        '  v is "x": float[N, 4]\n'
        "  c is the constant float[4] = [1, 2, 3, 4]\n"
        "  n is [N, 4]\n"
        "1 match\n"
    )


def test_subgraphs_and_functions_are_searched(rwc):
    found = matches(rwc, "Relu")
    places = [(m["nodes"][0]["name"], (m["owner"] or {}).get("name"), m["function"]) for m in found]
    assert places == [("relu", None, None), ("inner", "choose", None), ("body", None, "Twice")]
    assert rwc("find", "--count", "Relu", "in.onnx").stdout == "3\n"
    assert rwc("find", "-c", "Relu(v) where rank(v) == 9", "in.onnx").stdout == "0\n"


def test_json_has_typed_bindings(rwc):
    query = """LeakyRelu(v @ not Neg(u), alpha=a) match v = Relu(*xs) | Abs(z)
        let facts = [dtype(v), dim(v, 0), dim(v, 1), true, "s", inf, [i for i in range(2)]]"""
    [match] = matches(rwc, query)
    assert match["bindings"] == {
        "v": {"name": "r", "type": "float[N, 4]", "constant": False},
        "a": 0.25,
        "xs": [{"name": "h", "type": "float[N, 4]", "constant": False}],
        "z": None,
        "facts": ["float", "N", 4, True, "s", "inf", [0, 1]],
    }


@pytest.mark.parametrize("model", ["in.onnx", ROOT / "examples" / "mlp.onnx"])
def test_each_line_of_show_finds_its_node(rwc, model):
    rwc.model(MODEL)
    lines = [line for line in rwc("show", model).stdout.splitlines() if "match " in line]
    assert len(lines) > 10
    for line in lines:
        names = [match["nodes"][0]["name"] for match in matches(rwc, line, rwc.folder / model)]
        assert (line.split('node "')[1][:-1] if 'node "' in line else "") in names, line


def test_several_lines_of_show_make_one_pattern(rwc):
    lines = [line for line in rwc("show", rwc.model(MODEL)).stdout.splitlines() if "match " in line]
    [match] = matches(rwc, "\n".join(lines[:4]))
    assert [node["name"] for node in match["nodes"]] == ["add", "relu", "leaky", "foo"]


def test_a_pack_lends_its_declarations(rwc):
    pack = "pattern act(v) = Relu(v) | LeakyRelu(v, **_)"
    assert len(matches(rwc, "act(act(v))", MODEL, "-r", rwc.write("p.rw", pack))) == 1
    query = "acme::Foo(act(v), *_, **_)"
    assert rwc("find", "-c", "-r", "-", query, "in.onnx", stdin=pack).stdout == "1\n"


def test_names_stay_text(rwc):
    model = parse("g (float[2] BBBBB) => (float[2] y) { [AAAAA] y = Relu(BBBBB) }")
    data = (
        model.SerializeToString()
        .replace(b"AAAAA", b'\x1b["\n\xff')
        .replace(b"BBBBB", b"\r\\\x07\xc3(")
    )
    path = rwc.write("odd.onnx", data)
    assert rwc("find", "Relu(v)", path).stdout.splitlines() == [
        r'"\x1b[\"\x0a\xff"',
        r'  v is "\x0d\\\x07\xc3(": float[2]',
        "1 match",
    ]
    [match] = matches(rwc, "Relu(v)", path)
    assert match["nodes"][0]["name"].lower() == '\x1b["\n\ufffdff'


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["Rleu(v)", "in.onnx"], 1, "<query>:1:1: error"),
        (["match Relu(v", "in.onnx"], 1, "<query>:1:"),
        (["", "in.onnx"], 1, "error"),
        (["Relu(v) replace v", "in.onnx"], 1, "a query can't have 'replace'"),
        (["--json", "--count", "Relu", "in.onnx"], 2, "only one"),
        (["Relu", "missing.onnx"], 3, "missing.onnx"),
    ],
)
def test_exit_statuses(rwc, arguments, status, message):
    rwc.model(MODEL)
    assert message in rwc("find", *arguments, status=status).stderr
