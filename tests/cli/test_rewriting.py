"""The engine's guarantees that a `test` block can't show: scopes, files, errors and limits."""

import onnx
import pytest

from support import ROOT, count_ops, parse

CANCEL = "rule cancel match Neg(Neg(x)) replace x"
SCALE = "rule scale match (x * const a) * const b replace x * (a * b)"


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/language/semantics").glob("*.rw")), ids=lambda path: path.stem
)
def test_language(rwc, path):
    assert rwc("test", path).stdout.endswith(" passed, 0 failed\n")


def test_a_read_from_a_subgraph_is_a_use(rwc):
    result = rwc.apply(
        """g (float[2] x, bool c) => (float[2] y, float[2] z) {
          h = Neg(x)
          t = Neg(h)
          y = Relu(t)
          z = If(c) <then_branch = a () => (float[2] p) { p = Abs(h) },
                     else_branch = b () => (float[2] q) { q = Abs(x) }>
        }""",
        rules=CANCEL,
    )
    assert count_ops(result)["Neg"] == 2


def test_a_match_lies_in_one_graph_and_sees_outer_constants(rwc):
    result = rwc.apply(
        """g (float[2] x, bool c) => (float[2] z) <float k = {3}> {
          h = Mul(x, k)
          z = If(c) <then_branch = a () => (float[2] p) { p = Mul(h, k) },
                     else_branch = b () => (float[2] q) { m = Mul(x, k)  q = Mul(m, k) }>
        }""",
        rules=SCALE,
    )
    branches = {a.name: a.g for a in result.graph.node[1].attribute}
    assert list(branches["then_branch"].node[0].input) == ["h", "k"]
    assert len(branches["else_branch"].node) == 1


def test_a_branch_returns_an_outer_value_through_an_identity(rwc):
    result = rwc.apply(
        """g (float[2] x, bool c) => (float[2] z) {
          h = Relu(x)
          z = If(c) <then_branch = a () => (float[2] p) { n = Neg(h)  p = Neg(n) },
                     else_branch = b () => (float[2] q) { q = Abs(x) }>
        }""",
        rules=CANCEL,
    )
    assert count_ops(result) == {"Relu": 1, "If": 1, "Identity": 1, "Abs": 1}


def test_subgraphs_pass_from_one_node_to_another(rwc):
    result = rwc.apply(
        """g (float[2] x, bool c) => (float[2] z) {
          h = Relu(x)
          n = Not(c)
          z = If(n) <then_branch = a () => (float[2] p) { p = Neg(h) },
                     else_branch = b () => (float[2] q) { q = Abs(x) }>
        }""",
        rules="""rule flip match *outs = If(Not(c), then_branch=a, else_branch=b)
                 where len(outs) == 1 replace If(c, then_branch=b, else_branch=a)""",
    )
    assert count_ops(result) == {"Relu": 1, "If": 1, "Neg": 1, "Abs": 1}


FUNCTION = """
<ir_version: 8, opset_import: ["" : 18, "local" : 1]>
g (float[2] x) => (float[2] y) { y = local.F <slope = 0.5> (x) }
<domain: "local", opset_import: ["" : 18]>
F <slope> (x) => (y) {
  two = Constant <value_float = 2.0> ()
  a = Mul(x, two)
  b = Mul(a, two)
  y = LeakyRelu <alpha: float = @slope> (b)
}"""


def test_new_constants_in_a_function_are_nodes(rwc):
    body = rwc.apply(FUNCTION, rules=SCALE).functions[0].node
    assert [node.op_type for node in body] == ["Constant", "Mul", "LeakyRelu"]


@pytest.mark.parametrize(
    "rule",
    [
        "match LeakyRelu(x) replace Relu(x)",
        "match LeakyRelu(x, alpha=a) where a != 7 replace Relu(x)",
        "match LeakyRelu(x, **attrs) replace Elu(x, **attrs)",
        "match LeakyRelu(x, **_) where rank(x) == 1 replace Relu(x)",
    ],
)
def test_references_and_inputs_are_unknown_in_a_function(rwc, rule):
    assert count_ops(rwc.apply(FUNCTION, rules=f"rule r {rule}"))["LeakyRelu"] == 1


def test_a_reference_passes_to_the_same_operator(rwc):
    rules = "rule r match LeakyRelu(x * const c, **attrs) replace LeakyRelu(x, **attrs) * c"
    body = rwc.apply(FUNCTION, rules=rules).functions[0].node
    (leaky,) = [node for node in body if node.op_type == "LeakyRelu"]
    assert (leaky.input[0], leaky.attribute[0].ref_attr_name) == ("x", "slope")


def test_a_new_node_takes_the_metadata_of_the_one_it_replaces(rwc):
    model = parse("g (float[2] x) => (float[2] y) { [head] y = Relu(x) }", ir_version=10)
    model.graph.node[0].metadata_props.add(key="layer", value="7")
    rules = 'rule r match y = Relu(x) where metadata(y, "layer") == "7" replace Max(x, 0)'
    (node,) = rwc.apply(model, rules=rules).graph.node
    assert (node.op_type, node.name, node.metadata_props[0].value) == ("Max", "head", "7")


@pytest.mark.parametrize("ir_version", [3, 8])
def test_a_parameter_is_an_input_with_a_default(rwc, ir_version):
    rules = 'rule r once match y = Relu(_) replace y * parameter("gain", tensor(1, float))'
    source = "g (float[2] x) => (float[2] y) { h = Relu(x)  y = Relu(h) }"
    result = rwc.apply(source, rules=rules, judged=False, opset=9, ir_version=ir_version)
    onnx.checker.check_model(result, full_check=True)
    assert [value.name for value in result.graph.input] == ["x", "gain"]
    assert [tensor.name for tensor in result.graph.initializer] == ["gain"]
    assert result.ir_version == max(4, ir_version)


def test_a_lossy_rule_updates_declared_types(rwc):
    source = "g (float[2,3] x) => (float[2,3] y) <float[2,3] h> { h = Relu(x)  y = Neg(h) }"
    rules = "rule r once lossy match y = Relu(_) replace Cast(Transpose(y), to=double)"
    result = rwc.apply(source, rules=rules, judged=False)
    onnx.checker.check_model(result, full_check=True)
    assert onnx.printer.to_text(result.graph).count("double[3,2] y") == 1


def test_later_rules_see_the_types_that_a_lossy_rule_leaves(rwc):
    source = """g (float[2,3] x, bool c) => (float[2,3] y, int64[2] s, float[2,3] z) {
        h = Relu(x)
        y = If(c) <then_branch = t () => (float[2,3] a) { a = Neg(h) },
                   else_branch = e () => (float[2,3] b) { b = Abs(h) }>
        s = Shape(y)
        z = Tanh(x) }"""
    rules = """rule turn in prepare once lossy match y = Relu(_) replace Transpose(y)
        rule tall in prepare match Neg(v) where dim(v, 0) == 3 replace Sin(v)
        rule known in prepare match s = Shape(_) replace tensor(value(s), int64)"""
    result = rwc.apply(source, rules=rules, judged=False)
    onnx.checker.check_model(result, full_check=True)
    assert "Sin" in onnx.printer.to_text(result)
    assert [onnx.numpy_helper.to_array(t).tolist() for t in result.graph.initializer] == [[3, 2]]
    dims = [[d.dim_value for d in out.type.tensor_type.shape.dim] for out in result.graph.output]
    assert dims == [[3, 2], [2], [2, 3]]


def test_a_declaration_far_from_a_lossy_rule_is_not_trusted(rwc):
    """The ReduceSum keeps its type, but what the unknown operator makes of it may not."""
    source = """g (float[2,3] x) => (int64[1] s) <float[6] u> {
        h = Relu(x)  m = ReduceSum<keepdims=0>(h)  u = com.acme.Unknown(m)  s = Shape(u) }"""
    imports = '<ir_version: 10, opset_import: ["" : 18, "com.acme" : 1]>'
    model = onnx.parser.parse_model(imports + source)
    known = "rule known match Shape(u) where dtype(u) == float replace tensor([6], int64)\n"
    grow = "rule grow in prepare once lossy match y = Relu(_) replace Concat(y, y, axis=0)"
    for rules, stays in ((known, False), (known + grow, True)):
        result = rwc.apply(model, rules=rules, judged=False)
        assert any(node.op_type == "Shape" for node in result.graph.node) == stays


def test_a_lossy_rule_on_inputs_sees_the_types_that_it_has_changed(rwc):
    source = "g (float[1] a, float[1,1] b) => (float[1,1] y) { h = Neg(a)  y = Add(h, b) }"
    rules = """pattern wanted(v) = v where rank(v) == 1
        pattern wanted(v) = v where rank(v) == 2 match _y = Add(h, v) where dim(h, 0) == 1
        rule grow once lossy match v where is_input(v) match v = wanted(_)
        replace Concat(v, v, axis=0)"""
    result = rwc.apply(source, rules=rules, judged=False)
    assert [node.input[0] for node in result.graph.node if node.op_type == "Concat"] == ["a"]


RELU = "g (float[2] x) => (float[2] y) { y = Relu(x) }"


@pytest.mark.parametrize(
    ("replacement", "wrong"),
    [("Unsqueeze(x, [0])", "float[1, 2]"), ("Cast(x, to=int32)", "int32[2]")],
)
def test_a_replacement_of_another_type_is_an_error(rwc, replacement, wrong):
    rules = rwc.write("r.rw", f"rule bad\n  match Relu(x)\n  replace {replacement}")
    result = rwc("apply", "-r", rules, rwc.model(RELU), "-o", "out.onnx", status=1)
    assert f"r.rw:3:11: error: rule 'bad' replaces \"y\", a float[2], by a {wrong}" in result.stderr
    assert not (rwc.folder / "out.onnx").exists()


def test_rules_that_undo_each_other_are_named(rwc):
    rules = rwc.write(
        "r.rw",
        """rule there match Relu(x) replace Max(x, 0)
           rule back match Max(x, 0) replace Relu(x)
           rule idle match Sin(x) replace x""",
    )
    stderr = rwc("apply", "-r", rules, rwc.model(RELU), "-o", "out.onnx", status=1).stderr
    assert "there, at" in stderr
    assert "back, at" in stderr
    assert "idle" not in stderr
    assert not (rwc.folder / "out.onnx").exists()


def test_a_failed_match_all_is_not_repeated_for_each_user(rwc):
    """Were it repeated, this would take 400 million turns, and pass the cap on CPU time."""
    users = [
        onnx.helper.make_node("Elu", ["x"], [f"e{i}"], alpha=1.0 + i % 2) for i in range(20_000)
    ]
    model = parse("g (float[2] x) => (float[2] y) { y = Sum(x) }")
    total = model.graph.node.pop()
    total.input.extend(node.output[0] for node in users)
    model.graph.node.extend([*users, onnx.helper.make_node("Elu", ["x"], ["z"], alpha=3.0), total])
    model.graph.node[-1].input.append("z")
    rules = """rule lone match Elu(x, alpha=a) match all ys = Elu(x, alpha=a)
               where len(ys) == 1 replace ys with [Relu(x)]"""
    rwc("apply", "-r", rwc.write("r.rw", rules), rwc.model(model), "-o", "out.onnx", capped=True)
    assert count_ops(rwc.folder / "out.onnx") == {"Elu": 20_000, "Relu": 1, "Sum": 1}
