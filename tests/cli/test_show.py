"""rwc show."""

import re

import pytest
from onnx import helper

from support import ROOT, count_ops, parse

HEAD = """g (float[batch, 4] x) => (float[batch, 3] y)
    <float[4, 3] w = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}> {
    ["/head/MatMul"] "/head/MatMul_output_0" = MatMul(x, w)
    half = Constant<value = float {0.5}>()
    Scaled = Mul("/head/MatMul_output_0", half)
    const = Clip<min = 0.0, max = 6.0>(Scaled)
    "1" = Softmax<axis = 1>(const)
    y = LeakyRelu<alpha = 0.01>("1") }"""
NESTED = """<ir_version: 8, opset_import: ["" : 18, "com.acme" : 1]>
    g (bool c, float[2] x) => (float[2] y) {
        y = If <then_branch = t () => (float[2] a) { a = com.acme.Twice(x) },
                else_branch = e () => (float[2] b) { b = Neg(x) }> (c) }
    <domain: "com.acme", opset_import: ["" : 18]> Twice (p) => (q) { q = Add(p, p) }"""


def clauses(listing):
    return [line.split("  #")[0].rstrip() for line in listing.splitlines()]


def test_a_listing_has_valid_names_inline_constants_and_newest_forms(rwc):
    listing = rwc("show", rwc.model(HEAD, opset=10)).stdout
    assert clauses(listing) == [
        "opset   10",
        "input   x: float[batch, 4]",
        "match   head_matmul = MatMul(x, const w)",
        "match   scaled = Mul(head_matmul, 0.5)",
        "match   const_2 = Clip(scaled, 0, 6)",
        "match   v1 = Softmax(const_2, axis=1)",
        "match   y = LeakyRelu(v1)",
        "output  y",
    ]
    assert '# float[batch, 3]; w: float[4, 3]; node "/head/MatMul"' in listing


def test_its_lines_match_the_model_when_pasted_into_a_rule(rwc):
    model = rwc.model(HEAD, opset=10)
    lines = [line for line in rwc("show", model).stdout.splitlines() if line.startswith("match")]
    rule = "\n".join(["rule pasted", *lines, "replace y with MatMul(x, w)"])
    assert count_ops(rwc.apply(model, rules=rule, judged=False)) == {"MatMul": 1}


@pytest.mark.parametrize("name", ["const", "const_2", "c?nst"])
def test_the_part_around_a_value(rwc, name):
    assert clauses(rwc("show", rwc.model(HEAD, opset=10), name, "--depth", "1").stdout)[1:] == [
        "input   head_matmul: float[batch, 3]",
        "match   scaled = Mul(head_matmul, 0.5)",
        "match   const_2 = Clip(scaled, 0, 6)",
        "match   v1 = Softmax(const_2, axis=1)",
        "output  v1",
    ]


def test_subgraphs_and_functions(rwc):
    model = rwc.model(NESTED)
    listing = clauses(rwc("show", model).stdout)
    for line in [
        'domain  acme = "com.acme" version 1',
        "match   y = If(c, then_branch=_, else_branch=_)",
        "    match   a = acme::Twice(x)",
        "# function acme::Twice:",
        "    match   q = Add(p, p)",
    ]:
        assert line in listing
    assert "match   b = Neg(x)" in clauses(rwc("show", model, "b").stdout)
    assert "subgraph" in rwc("show", "--test", model, status=2).stderr


def test_summary(rwc):
    model = rwc.model(NESTED)
    summary = rwc("show", "--summary", "-", stdin=model.read_bytes()).stdout
    for line in [
        f"size      {model.stat().st_size} bytes",
        "opset     1 of com.acme",
        "input     x: float[2]",
        "output    y: float[2]",
        "nodes     4",
        "       1  acme::Twice",
    ]:
        assert line in summary


def test_printed_tests_of_the_traps_build(rwc):
    blocks = []
    traps = ROOT / "tests" / "traps"
    topics = "axes", "cast", "clip", "conv_bn", "pad", "qdq", "slice"
    for path in sorted(p for topic in topics for p in (traps / topic).glob("*.onnxtxt")):
        model = parse(path.read_text())
        if not any(a.HasField("g") for node in model.graph.node for a in node.attribute):
            block = rwc("show", "--test", rwc.model(model)).stdout
            blocks.append(block.replace("as exported", f"{path.parent.name}/{path.stem}"))
    assert len(blocks) > 10
    rules = rwc.write("rules.rw", "\n".join(["rule never match Det(x) replace x", *blocks]))
    assert f"{len(blocks)} passed" in rwc("test", rules).stdout


def test_dot_joins_the_nodes(rwc):
    drawing = rwc("show", "--dot", rwc.model(NESTED)).stdout
    labels = dict(re.findall(r'^  (\w+) \[.*label="([^"\\]*)', drawing, re.MULTILINE))
    edges = {(labels[a], labels[b]) for a, b in re.findall(r"(\w+) -> (\w+)", drawing)}
    assert {("x", "b = Neg(x)"), ("b = Neg(x)", "b"), ("p", "q = Add(p, p)")} <= edges
    assert drawing.count("subgraph cluster") == 3


@pytest.mark.parametrize("flags", [[], ["--summary"], ["--dot"], ["--test"]])
def test_names_stay_text(rwc, flags):
    name = 'a"];\x1b[2J\nmatch evil &lt;\\'
    value = helper.make_tensor_value_info(name, 1, [name])
    node = helper.make_node(name, [name], ["y"], name=name, domain=name, **{name: name})
    graph = helper.make_graph([node], name, [value], [helper.make_tensor_value_info("y", 1, [2])])
    imports = [helper.make_opsetid("", 18), helper.make_opsetid(name, 1)]
    text = rwc("show", *flags, rwc.model(helper.make_model(graph, opset_imports=imports))).stdout
    assert "evil" in text
    assert "\x1b" not in text
    assert "\nmatch evil" not in text
    if flags == ["--dot"]:
        outside_labels = re.sub(r'"(\\.|[^"\\])*"', "", text)
        assert "evil" not in outside_labels
        assert "&lt;" not in text


def test_wrong_usage(rwc):
    model = rwc.model(HEAD, opset=10)
    assert "no value or node named 'absent'" in rwc("show", model, "absent", status=2).stderr
    rwc("show", "--dot", "--summary", model, status=2)
    rwc("show", "--depth", "1", model, status=2)
    rwc("show", "absent.onnx", status=3)
