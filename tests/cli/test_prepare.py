"""What `apply` does to a model before the rules: --dim, --freeze-initializers, --keep, --opset."""

import pytest

from support import count_ops

PASSES = "builtin fold_constants\nbuiltin merge_duplicates\nbuiltin remove_unused\n"
DYNAMIC = """g (float[batch, seq] x) => (float[batch, seq] y, int64[1] n) {
    y = Relu(x) n = Shape<end=1>(y) }"""
OVERRIDABLE = """g (float[2] x, float[2] k) => (float[2] y) <float[2] k = {1.0, 2.0}> {
    n = Neg(k) y = Mul(x, n) }"""
FOLDABLE = """g (float[2] x) => (float[2] y) <float[2] k = {1.0, 2.0}> {
    ["head/negate"] n = Neg(k)
    a = Abs(n)
    dead = Sin(x)
    y = Mul(x, a) }"""


def shape_of(value):
    return [d.dim_param or d.dim_value for d in value.type.tensor_type.shape.dim]


def test_dim_fixes_inputs_and_what_follows_from_them(rwc):
    result = rwc.apply(DYNAMIC, "--dim", "batch=1", rules=PASSES, judged=False)
    assert shape_of(result.graph.input[0]) == [1, "seq"]
    assert shape_of(result.graph.output[0]) == [1, "seq"]
    assert count_ops(result) == {"Relu": 1}


def test_dim_must_name_a_dimension(rwc):
    result = rwc("apply", "--dim", "bach=1", rwc.model(DYNAMIC), "-o", "out.onnx", status=2)
    assert "'bach'; the inputs are float[batch, seq]" in result.stderr
    assert not (rwc.folder / "out.onnx").exists()


def test_dim_must_fit_a_stored_default(rwc):
    model = rwc.model("g (float[N] k) => (float[N] y) <float[2] k = {1.0, 2.0}> { y = Neg(k) }")
    assert "'k'" in rwc("apply", "--dim", "N=3", model, "-o", "out.onnx", status=2).stderr


def test_frozen_initializers_fold(rwc):
    assert count_ops(rwc.apply(OVERRIDABLE, rules=PASSES))["Neg"] == 1
    result = rwc.apply(OVERRIDABLE, "--freeze-initializers", rules=PASSES, judged=False)
    assert [value.name for value in result.graph.input] == ["x"]
    assert count_ops(result) == {"Mul": 1}


@pytest.mark.parametrize(
    ("glob", "left"),
    [("head/*", {"Neg", "Abs", "Mul"}), ("n", {"Neg", "Abs", "Mul"}), ("de?d", {"Sin", "Mul"})],
)
def test_keep_spares_nodes_and_values(rwc, glob, left):
    assert set(count_ops(rwc.apply(FOLDABLE, "--keep", glob, rules=PASSES))) == left


def test_keep_must_match_something(rwc):
    result = rwc("apply", "--keep", "tail/*", rwc.model(FOLDABLE), "-o", "out.onnx", status=2)
    assert "'tail/*'" in result.stderr


def test_opset_turns_attributes_into_inputs(rwc):
    model = "g (float[2,3] x) => (float[1,2,3] y) { y = Unsqueeze<axes=[0]>(x) }"
    result = rwc.apply(model, "--opset", 18, rules="", opset=11)
    assert result.opset_import[0].version == 18
    assert len(result.graph.node[-1].input) == 2


def input_sizes(model):
    return [[d.dim_value for d in i.type.tensor_type.shape.dim] for i in model.graph.input]


def test_an_unnamed_axis_is_fixed_by_the_name_that_show_prints(rwc):
    path = rwc.model("""g (float[N,?] x, float[?,3] z) => (float[?,?] y, int64[2] s) {
        y = Relu(x) s = Shape(z) }""")
    assert "z: float[?2, 3]" in rwc("show", path).stdout
    result = rwc.apply(path, "--dim", "?2=5", "--check", judged=False)
    assert input_sizes(result) == [[0, 0], [5, 3]]
    assert [node.op_type for node in result.graph.node] == ["Relu"]
    rwc("compare", path, "out.onnx")
    assert "float[N, ?1]" in rwc("apply", "--dim", "?7=5", path, "--dry-run", status=2).stderr


def test_unnamed_axes_that_show_prints_alike_are_fixed_together(rwc):
    path = rwc.model("g (float[2,?] x, float[?,3] z) => (float[2,3] y) { y = MatMul(x, z) }")
    assert "z: float[?0, 3]" in rwc("show", path).stdout
    result = rwc.apply(path, "--dim", "?0=7", "--check", judged=False)
    assert input_sizes(result) == [[2, 7], [7, 3]]
