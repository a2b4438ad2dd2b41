"""`any Op` and `operator(t)` on operators that nothing declares, and on model-local functions."""

import onnx
import pytest

from support import count_ops

UNDECLARED = """
<ir_version: 10, opset_import: ["" : 18, "acme" : 3]>
g (float[2] x, float[2] w) => (float[2] y, float[2] z, float[2] r) <float[2] a, float[2] b> {
  a, spare = acme.Mix<gain = 0.5, modes = ["a", "b"]>(x, "", w)
  y = acme.Mix<gain = 2.0>(a)
  b = acme.Other(x)
  z = acme.Mix<gain = 2.0>(b)
  r = Relu(x)
}
"""
FUNCTION = """
<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
g (float[N, 2] x, bool c) => (float[N, 2] y, float[N, 2] z) {
  n = Neg(x)
  y = local.Odd<k = 3.0>(n)
  m = Neg(x)
  z = If(c) <then_branch = t () => (float[N, 2] p) { p = Abs(m) },
             else_branch = e () => (float[N, 2] q) { q = Exp(m) }>
}
<domain: "local", opset_import: ["" : 18]>
Odd <k> (p) => (q) { f = Constant<value_float: float = @k>()  s = Sin(p)  q = Mul(s, f) }
"""


def nodes(model, op_type):
    return [node for node in model.graph.node if node.op_type == op_type]


def attrs(node):
    return {attr.name: onnx.helper.get_attribute_value(attr) for attr in node.attribute}


def test_an_undeclared_node_is_rebuilt_whole(rwc):
    rules = """rule r lossy once match any Op(x, none, w, modes=["a", *_], **attrs)
               replace Op(Abs(x), none, w, modes=["c"], **attrs)"""
    model = rwc.apply(UNDECLARED, rules=rules, judged=False)
    rebuilt = nodes(model, "Mix")[0]
    assert list(rebuilt.input) == [nodes(model, "Abs")[0].output[0], "", "w"]
    assert (rebuilt.domain, len(rebuilt.output), rebuilt.output[0]) == ("acme", 2, "a")
    assert attrs(rebuilt) == {"gain": 0.5, "modes": [b"c"]}
    assert {(i.domain, i.version) for i in model.opset_import} == {("", 18), ("acme", 3)}


def test_rebuilding_an_undeclared_node_as_it_was_does_not_fire(rwc):
    rules = "rule r match any Op(x, **attrs) let same = [x][0] replace Op(same, **attrs)"
    result = rwc("apply", "-r", rwc.write("r.rw", rules), rwc.model(UNDECLARED), "-o", "out.onnx")
    assert count_ops(rwc.folder / "out.onnx") == {"Mix": 3, "Other": 1, "Relu": 1}
    assert "  r " not in result.stderr + result.stdout


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("any Op", 5),
        ("any Op(x)", 2),  # An undeclared operator's attributes have no defaults.
        ("any Op(x, gain=2)", 2),
        ("any Op(x, gain=none)", 2),
        ("any Op(x, **_) where Op == operator(x)", 1),
        ("any Op(x, **_) where operator(x) not in [none, Op, Relu]", 1),
        ('any Op where name(Op) == "Mix"', 3),
        ("any Op where Op != Relu", 4),
        ("any Op(x, **_) where len(inputs(x)) == 3", 1),
        ("any Op(_, **a) where Op != Relu", 3),
    ],
)
def test_an_undeclared_operator_equals_only_itself(rwc, query, count):
    found = rwc("find", "--count", query, rwc.model(UNDECLARED))
    assert int(found.stdout) == count


def test_a_call_of_a_function_is_rebuilt_and_a_node_with_subgraphs_is_left(rwc):
    rules = """rule odd match any Op(Neg(x), **attrs) where name(Op) in ["Odd", "If"]
               replace Neg(Op(x, **attrs))
               rule every lossy match y = any Op where name(Op) == "If" replace Neg(y)"""
    model = rwc.apply(FUNCTION, rules=rules)
    assert list(nodes(model, "Odd")[0].input) == ["x"]
    assert nodes(model, "If")[0].output == ["z"]
    assert len(model.functions) == 1


def test_a_declared_operator_keeps_its_free_number_of_outputs(rwc):
    rules = """domain acme = "acme" version 3
               op acme::Mix(x, b?, c?, gain: float, modes?: strings) -> *parts
               rule r lossy once match any Op(x, _?, w, **attrs) replace Op(w, none, x, **attrs)"""
    rebuilt = nodes(rwc.apply(UNDECLARED, rules=rules, judged=False), "Mix")[0]
    assert (list(rebuilt.input), len(rebuilt.output)) == (["w", "", "x"], 2)


WRAP = (
    "rule wrap exact once match any Op(x, *rest, **attrs) replace Op(Identity(x), *rest, **attrs)"
)
WRAP_ALL = """rule wrap exact once match *old = any Op(x, *rest, **attrs)
              let *new = Op(Identity(x), *rest, **attrs) replace old with new"""
# Nodes whose unread or omitted outputs are part of their meaning, each with its opset.
UNREAD = {
    "BatchNormalization": (
        """g (float[4, 2] x, float[2] s) => (float[4, 2] y) <float[2] one = {1, 1}> {
             y, m, v = BatchNormalization<training_mode = 1>(x, s, s, one, one) }""",
        18,
    ),
    "Attention": (
        """g (float[1, 2, 3, 4] x, float[1, 2, 5, 4] p) => (float[1, 2, 3, 4] y) {
             y, k, v = Attention(x, x, x, "", p, p) }""",
        23,
    ),
    "MultiHeadAttention": (
        """<ir_version: 10, opset_import: ["" : 18, "com.microsoft" : 1]>
           g (float[1, 3, 8] x, float[1, 2, 5, 4] p) => (float[1, 3, 8] y) {
             y, k, v = com.microsoft.MultiHeadAttention<num_heads = 2>(
               x, x, x, "", "", "", p, p) }""",
        18,
    ),
    "Split": ("g (float[6] x) => (float[2] y) { y, a, b = Split(x) }", 13),
}


@pytest.mark.parametrize("rules", [WRAP, WRAP_ALL], ids=["first", "all"])
@pytest.mark.parametrize("op", UNREAD)
def test_a_rebuilt_node_keeps_outputs_that_nothing_reads(rwc, op, rules):
    source, opset = UNREAD[op]
    model = rwc.apply(
        source, rules="use contrib " + rules, opset=opset, for_ort="microsoft" in source
    )
    assert count_ops(model)["Identity"] == 1
    assert len(nodes(model, op)[0].output) == 3


def test_a_split_keeps_its_parts_when_no_attribute_is_passed_on(rwc):
    rules = "rule r exact once match any Op(x) replace Op(Identity(x))"
    assert count_ops(rwc.apply(UNREAD["Split"][0], rules=rules, opset=13))["Identity"] == 1


@pytest.mark.parametrize("op", ["BatchNormalization", "Attention"])
def test_a_named_operator_gets_the_outputs_that_it_must_have(rwc, op):
    rules = WRAP.replace("any Op", op).replace("Op(", f"{op}(")
    model = rwc.apply(UNREAD[op][0], rules=rules, opset=UNREAD[op][1])
    assert count_ops(model)["Identity"] == 1


def test_omitted_outputs_stay_omitted(rwc):
    source = """g (float[3, 1, 2] x, float[1, 8, 2] w) => (float[1, 1, 2] h) {
                  "", h = LSTM<hidden_size = 2>(x, w, w) }"""
    model = rwc.apply(source, rules=WRAP_ALL)
    assert count_ops(model)["Identity"] == 1
    assert nodes(model, "LSTM")[0].output == ["", "h"]


def test_a_function_is_not_called_with_types_that_its_body_cannot_take(rwc):
    rules = """rule r lossy once match any Op(x, **attrs) where name(Op) == "Odd"
               replace Cast(Op(Cast(x, to=float16), **attrs), to=float)"""
    assert count_ops(rwc.apply(FUNCTION, rules=rules))["Cast"] == 0


def test_verify_tries_other_operators(rwc):
    rules = """rule twice exact match any Op(Op(x)) replace x
               test "t" input x: float[2] output Abs(-(-x)) expect Abs(x)"""
    assert "refuted" in rwc("verify", rwc.write("r.rw", rules), status=1).stdout
