"""A lossy rule may change types, but not leave a node whose operands no longer go together."""

import onnx
import pytest

HALVE = "rule halve once lossy match y = Relu(_) replace Cast(y, to=float16)"
DOUBLE = "rule twice once lossy match y = Relu(_) replace Concat(y, y, axis=0)"
WHOLE = "rule whole once lossy match y = Relu(_) replace Cast(y, to=int32)"
BRANCHES = """y = If(c) <then_branch = t () => (float[2] a) { a = Relu(x) },
                         else_branch = e () => (float[2] b) { b = Neg(x) }>"""
LOOP = """y = Loop(, c, x) <body = b (int64 i, bool go, float[2] v) => (bool on, float[2] w) {
              on = Not(go) w = Relu(v) }>"""


def graph(body):
    return onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["" : 18, "local" : 1, "com.microsoft" : 1]>
        g (float[2] x, bool c) => (float[2] y) {{ {body} }}
        <domain: "local", opset_import: ["" : 18]> Plus (a, b) => (s) {{ s = Add(a, b) }}
        <domain: "local", opset_import: ["" : 18]>
        Skip (a) => (s) {{ r = Relu(a) s = Add(r, a) }}""")


@pytest.mark.parametrize(
    ("rule", "body", "cause"),
    [
        (HALVE, "h = Relu(x) y = Add(h, x)", "from float16[2], float[2]: Add needs float16"),
        (HALVE, "h = Relu(x) a = Neg(h) b = Abs(a) y = Mul(x, b)", "Mul needs float"),
        (WHOLE, "h = Relu(x) y = Tanh(h)", "Tanh does not allow int32"),
        (DOUBLE, "h = Relu(x) y = Add(h, x)", "Add can't take those shapes"),
        (HALVE, "h = Relu(x) y = local.Plus(h, x)", "Add needs float16"),
        (HALVE, "y = local.Skip(x)", "Add needs float16"),
        (HALVE, "h = Relu(x) y = com.microsoft.BiasGelu(h, x)", "Add needs float16"),
        (HALVE, "h = Relu(x) s = SequenceConstruct(x) y = SequenceInsert(s, h)", "sequence's type"),
        (HALVE, BRANCHES, "If has a subgraph whose results"),
        (HALVE, LOOP, "Loop has a subgraph whose results"),
    ],
)
def test_a_mismatch_is_an_error_in_the_rule(rwc, rule, body, cause):
    rules = rwc.write("r.rw", rule)
    said = rwc("apply", "-r", rules, rwc.model(graph(body)), "-o", "out.onnx", status=1).stderr
    assert f"r.rw:1:6: error: rule '{rule.split()[1]}' changes a type" in said
    assert cause in said and 'computes "y"' in said
    assert not (rwc.folder / "out.onnx").exists()


def test_a_later_firing_may_mend_it(rwc):
    source = graph("h = Relu(x) n = Neg(x) k = Relu(n) y = Add(h, k)")
    result = rwc.apply(source, rules=HALVE, judged=False)
    onnx.checker.check_model(result, full_check=True)
    assert result.graph.output[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT16


@pytest.mark.parametrize("op", ["local.Plus", "com.microsoft.BiasGelu"])
def test_a_call_or_a_runtime_s_operator_may_change_its_type_whole(rwc, op):
    result = rwc.apply(graph(f"h = Relu(x) y = {op}(h, h)"), rules=HALVE, judged=False)
    assert [node.op_type for node in result.graph.node][:2] == ["Relu", "Cast"]


def test_a_node_that_was_invalid_before_is_not_the_rules_fault(rwc):
    result = rwc.apply(graph("h = Relu(x) y = Add(h, c)"), rules=HALVE, judged=False)
    assert [node.op_type for node in result.graph.node] == ["Relu", "Cast", "Add"]


OPEN_RANK = "h = Relu(x) n = NonZero(x) s = ReduceSum<keepdims=0>(n, axes) y = Reshape(h, s)"


def of_open_rank():
    return onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 18]>
        g (float[2] x) => (float[2] y) <int64[1] axes = {{0}}> {{ {OPEN_RANK} }}""")


@pytest.mark.parametrize("rule", [HALVE, DOUBLE])
def test_an_output_whose_rank_is_not_inferred_keeps_its_rank(rwc, rule):
    result = rwc.apply(of_open_rank(), rules=rule, judged=False)
    onnx.checker.check_model(result, full_check=True)
    [dim] = result.graph.output[0].type.tensor_type.shape.dim
    assert not dim.HasField("dim_value")


def test_an_output_whose_rank_is_in_doubt_is_an_error_in_the_rule(rwc):
    rules = rwc.write("r.rw", "rule lift once lossy match y = Relu(_) replace Unsqueeze(y, [0])")
    said = rwc("apply", "-r", rules, rwc.model(of_open_rank()), "-o", "out.onnx", status=1).stderr
    assert "rule 'lift' changes a rank, and that of the output 'y' is then unknown" in said
