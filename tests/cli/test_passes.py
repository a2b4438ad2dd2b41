"""The engine's passes, each alone and together, judged by ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import judge
from support import ROOT, count_ops, parse

FOLD = "builtin fold_constants\n"
MERGE = "builtin merge_duplicates\n"
REMOVE = "builtin remove_unused\n"
BRANCHES = "builtin inline_branches\n"
FUNCTIONS = "builtin inline_functions\n"
ALL = FOLD + MERGE + REMOVE + BRANCHES + FUNCTIONS
LOCAL = '<ir_version: 9, opset_import: ["" : 18, "local" : 1]>\n'
FUNCTION = '\n<domain: "local", opset_import: ["" : 18, "local" : 1]>\n'
TOPICS = ["bloat", "cse", "fold", "functions", "ir3", "outputs", "overridable", "subgraph"]
TRAPS = sorted(p for topic in TOPICS for p in (ROOT / "tests/traps" / topic).glob("*.onnxtxt"))


def with_weights(text, **weights):
    model = parse(text)
    model.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in weights.items())
    return model


def weight(*shape, dtype=np.float32):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def top_level_ops(model):
    return [node.op_type for node in model.graph.node]


@pytest.mark.parametrize("trap", TRAPS, ids=lambda path: path.stem)
def test_a_trap_survives_and_a_second_run_changes_nothing(rwc, trap):
    once = rwc.apply(trap.read_text(), rules=ALL, judged=False)
    assert judge.compare(trap, rwc.folder / "out.onnx") is None
    assert rwc.apply(once, rules=ALL, judged=False) == once


def test_constant_nodes_become_initializers(rwc):
    model = """g (float[2] x) => (float[2] y) {
        k = Constant<value_floats = [1.0, 2.0]>()
        y = Add(x, k) }"""
    result = rwc.apply(model, rules=FOLD)
    assert top_level_ops(result) == ["Add"]
    assert [t.name for t in result.graph.initializer] == ["k"]


def test_a_folded_output_keeps_its_name(rwc):
    model = "g (float[N,3] x) => (int64[1] y, int64[1] z) { y = Shape<start=1>(x) z = Abs(y) }"
    assert not count_ops(rwc.apply(model, rules=ALL))


def test_an_old_branch_gets_no_integer_constant(rwc):
    model = """g (bool c, float[2] x, float[3] u) => (int64[1] y) {
        y = If(c) <then_branch = a () => (int64[1] t) { t = Shape(x) },
                   else_branch = b () => (int64[1] e) { e = Shape(u) }> }"""
    assert count_ops(rwc.apply(model, rules=FOLD, opset=8, ir_version=3))["Shape"] == 2


def test_a_fault_in_a_branch_stays_a_run_time_one(rwc):
    model = """g (float[6] x) => (float[?] y) <int64[1] four = {4}, float never = {1e30}> {
        total = ReduceSum<keepdims = 0>(x)
        c = Greater(total, never)
        y = If(c) <then_branch = a () => (float[?] t) { s = Abs(four) t = Reshape(x, s) },
                   else_branch = b () => (float[?] e) { e = Neg(x) }> }"""
    assert count_ops(rwc.apply(model, rules=FOLD))["Abs"] == 1


@pytest.mark.parametrize("declared", ["3,-1", "1,1,6"])
def test_a_wrong_declaration_that_folding_exposes_is_corrected(rwc, declared):
    model = f"""g (float[6] x) => (float[{declared}] y) <int64[2] k = {{-3, -2}}> {{
        n = Neg(k) y = Reshape(x, n) }}"""
    shape = rwc.apply(model, rules=FOLD).graph.output[0].type.tensor_type.shape
    assert [d.dim_value for d in shape.dim] == [3, 2]


def test_the_fold_limit_is_measured_against_what_dies(rwc):
    model = with_weights(
        "g (float[1,256] x) => (float[1,256] y) { t = Transpose(w) y = MatMul(x, t) }",
        w=weight(256, 256),
    )
    assert count_ops(rwc.apply(model, "--fold-limit", 0, rules=FOLD)) == {"MatMul": 1}


def test_a_shared_weight_is_not_copied(rwc):
    model = with_weights(
        """g (float[1,256] x) => (float[1,256] y) {
            h = MatMul(x, w) t = Transpose(w) y = MatMul(h, t) }""",
        w=weight(256, 256),
    )
    assert count_ops(rwc.apply(model, rules=FOLD))["Transpose"] == 1
    assert count_ops(rwc.apply(model, "--fold-limit", 2**20, rules=FOLD))["Transpose"] == 0


def test_a_packed_weight_is_divided_up(rwc):
    model = with_weights(
        """g (float[1,256] x) => (float[1,256] y) <int64 first = {0}, int64 second = {1}> {
            a = Gather(w, first) b = Gather(w, second) h = MatMul(x, a) y = MatMul(h, b) }""",
        w=weight(2, 256, 256),
    )
    assert count_ops(rwc.apply(model, rules=FOLD)) == {"MatMul": 2}


@pytest.mark.parametrize("dtype", [np.float16, np.int8])
def test_narrow_weights_stay_narrow(rwc, dtype):
    model = with_weights(
        "g (float[1,64] x) => (float[1,64] y) { f = Cast<to=1>(w) y = MatMul(x, f) }",
        w=weight(64, 64, dtype=dtype),
    )
    assert count_ops(rwc.apply(model, rules=FOLD))["Cast"] == 1


@pytest.mark.parametrize("copies", [2, 40])
def test_equal_chains_merge(rwc, copies):
    nodes = " ".join(f"a{i} = Abs(x) b{i} = Sqrt(a{i}) c{i} = Add(b{i}, x)" for i in range(copies))
    results = ", ".join(f"c{i}" for i in range(copies))
    model = f"g (float[3] x) => (float[3] y) {{ {nodes} y = Sum({results}) }}"
    assert count_ops(rwc.apply(model, rules=MERGE)) == {"Abs": 1, "Sqrt": 1, "Add": 1, "Sum": 1}


def test_a_branch_reuses_only_what_ran_before_it(rwc):
    model = """g (bool c, float[2] x) => (float[2] y) {
        before = Sin(x)
        r = If(c) <then_branch = a () => (float[2] t) { s = Sin(x) u = Cos(x) t = Add(s, u) },
                   else_branch = b () => (float[2] e) { v = Cos(x) e = Neg(v) }>
        after = Cos(x)
        y = Sum(before, r, after) }"""
    counts = count_ops(rwc.apply(model, rules=MERGE))
    assert (counts["Sin"], counts["Cos"]) == (1, 3)


def test_weights_merge_only_when_every_element_agrees(rwc):
    other = weight(5000)
    other[3001] += 1
    model = with_weights(
        "g (float[5000] x) => (float[5000] y) { y = Sum(x, a, b, c) }",
        a=weight(5000),
        b=other,
        c=weight(5000),
    )
    assert [t.name for t in rwc.apply(model, rules=MERGE).graph.initializer] == ["a", "b"]


def test_everything_unused_goes_but_inputs(rwc):
    model = (
        """<ir_version: 9, opset_import: ["" : 18, "local" : 1, "spare" : 1]>
        g (float[1,1,4] x, float[1] unread) => (float[1,1,3] y) <float[1] w = {1.0}> {
            dead = local.Twice(x)
            y, indices = MaxPool<kernel_shape = [2]>(x) }"""
        + FUNCTION
        + "Twice (v) => (out) { out = Add(v, v) }"
    )
    result = rwc.apply(model, rules=REMOVE)
    assert [list(node.output) for node in result.graph.node] == [["y"]]
    assert not result.graph.initializer
    assert not result.functions
    assert [entry.domain for entry in result.opset_import] == [""]


def test_an_unused_part_of_a_split_stays(rwc):
    model = "g (float[4] x) => (float[2] y) { y, rest = Split(x) }"
    assert len(rwc.apply(model, rules=REMOVE, opset=13).graph.node[0].output) == 2


def test_nested_branches_are_inlined_by_a_static_shape(rwc):
    model = """g (float[N,3] x) => (float[N,3] y, float[N,3] z) <int64[1] three = {3}> {
        width = Shape<start=1>(x)
        c = Equal(width, three)
        y, z = If(c) <
          then_branch = a () => (float[N,3] t, float[N,3] u) <bool no = {0}> {
            t = If(no) <then_branch = p () => (float[N,3] v) { v = Abs(x) },
                        else_branch = q () => (float[N,3] v) { v = Neg(x) }>
            u = Sin(t) },
          else_branch = b () => (float[N,3] t, float[N,3] u) { t = Cos(x) u = Cos(x) }> }"""
    assert top_level_ops(rwc.apply(model, rules=BRANCHES)) == ["Neg", "Sin"]


def test_attributes_pass_through_nested_calls(rwc):
    model = (
        LOCAL
        + """g (float[8] x) => (float[8] y) {
            a = local.Outer<steep = 2.0>(x) b = local.Outer(x) c = local.Bare(x)
            y = Sum(a, b, c) }"""
        + FUNCTION
        + "Outer <steep: float = 0.25> (v) => (out) { out = local.Bare<slope: float = @steep>(v) }"
        + FUNCTION
        + "Bare <slope> (v) => (out) { out = LeakyRelu<alpha: float = @slope>(v) }"
    )
    result = rwc.apply(model, rules=FUNCTIONS + REMOVE)
    assert [[a.f for a in node.attribute] for node in result.graph.node] == [[2.0], [0.25], [], []]
    assert not result.functions


def test_omitted_inputs_and_outputs_are_inlined(rwc):
    model = (
        LOCAL
        + 'g (float[8] x) => (float[8] y) <float top = {0.5}> { y = local.Limit(x, "", top) }'
        + FUNCTION
        + "Limit (v, low, high) => (out, extra) { out = Clip(v, low, high) extra = Neg(out) }"
    )
    result = rwc.apply(model, rules=FUNCTIONS, judged=False)
    assert [(node.op_type, list(node.input)) for node in result.graph.node] == [
        ("Clip", ["x", "", "top"])
    ]


def test_a_function_with_a_subgraph_is_inlined_twice(rwc):
    model = (
        LOCAL
        + """g (bool c, float[4] x) => (float[4] y) {
            t = local.Pick<k = 2.0>(c, x) y = local.Pick<k = 3.0>(c, t) }"""
        + FUNCTION
        + """Pick <k> (flag, v) => (out) {
            out = If(flag) <
              then_branch = a () => (float[4] t) {
                x = Constant<value_float: float = @k>() t = Mul(v, x) },
              else_branch = b () => (float[4] t) { t = Neg(v) }> }"""
    )
    assert top_level_ops(rwc.apply(model, rules=ALL)) == ["If", "If"]


@pytest.mark.parametrize(("opset", "inlined"), [(13, True), (11, False)])
def test_a_function_is_inlined_only_where_its_operators_mean_the_same(rwc, opset, inlined):
    model = (
        LOCAL
        + "g (float[2,3,4] x) => (float[2,3,4] y) { y = local.Soft(x) }"
        + f'\n<domain: "local", opset_import: ["" : {opset}]>\n'
        + "Soft (v) => (out) { out = Softmax<axis = 1>(v) }"
    )
    result = rwc.apply(model, rules=FUNCTIONS, judged=inlined)
    assert top_level_ops(result) == ["Softmax" if inlined else "Soft"]


def test_inlining_that_would_explode_is_refused(rwc):
    doubling = "".join(
        f"{FUNCTION}F{i} (v) => (out) {{ t = local.F{i + 1}(v) out = local.F{i + 1}(t) }}"
        for i in range(40)
    )
    last = FUNCTION + "F40 (v) => (out) { out = Neg(v) }"
    main = "g (float[2] x) => (float[2] y) { y = local.F0(x) }"
    source, pack = rwc.model(LOCAL + main + doubling + last), rwc.write("inline.rw", FUNCTIONS)
    result = rwc("apply", "-r", pack, source, "-o", "out.onnx", status=1)
    assert "more than 5000000 nodes" in result.stderr


def test_the_only_import_in_the_file_stays(rwc):
    source = """<ir_version: 8, opset_import: ["unused" : 1]>
        g (float[2] x) => (float[2] y) { y = com.microsoft.Gelu(x) }"""
    result = rwc.apply(source, judged=False)
    assert [entry.domain for entry in result.opset_import] == ["unused"]


def test_a_widely_used_twin_moves_up_to_replace_an_earlier_one(rwc):
    readers = "".join(f"r{i} = Sub(late, r{i - 1})\n" for i in range(1, 20))
    source = f"""g (float[2] x) => (float[2] y) {{
        early = Tanh(x)  r0 = Sin(early)  late = Tanh(x)  {readers}  y = Cos(r19) }}"""
    result = rwc.apply(source)
    assert [(n.op_type, n.output[0]) for n in result.graph.node][:2] == [
        ("Tanh", "late"),
        ("Sin", "r0"),
    ]
    assert count_ops(result)["Tanh"] == 1


def test_a_twin_does_not_move_above_its_constant(rwc):
    """Only merge_duplicates runs, so the Constant nodes stay nodes."""
    readers = "".join(f"r{i} = Sub(late, r{i - 1})\n" for i in range(1, 20))
    source = f"""g (float[2] x) => (float[2] y, float b) {{
        a = Constant<value = float {{2}}>()  early = Pow(x, a)  r0 = Sin(early)
        b = Constant<value = float {{2}}>()  late = Pow(x, b)  {readers}  y = Cos(r19) }}"""
    result = rwc.apply(source, "--only", "merge_duplicates")
    onnx.checker.check_model(result)
    assert count_ops(result)["Pow"] == 1


@pytest.mark.parametrize(
    ("signature", "body"),
    [
        (
            "(float[N,S,3] x, int64[N,S] ids) => (float[?,?,?] y, float[?,?] z)",
            "s = Shape(ids) z = ConstantOfShape(s) y = Relu(x)",
        ),
        (
            "(float[N,S,3] x, float[3,5] w) => (float[?,?,?] y, int64[3] s)",
            "h = MatMul(x, w) y = Relu(h) s = Shape(h)",
        ),
        (
            "(float[6] x) => (float[2] a, float[2] b, float[2] d, float[2] e)",
            "a, b, c = Split(x) d, e, f = Split(x)",
        ),
        (
            "(float[2] a, float[2] b, float[2] c) => (float[3,2] y)",
            "s = SequenceConstruct(a, b, c) y = ConcatFromSequence<axis=0, new_axis=1>(s)",
        ),
    ],
    ids=["shape of an input", "rebuilt shape", "twin outputs", "stack"],
)
def test_default_leaves_no_more_nodes_than_it_was_given(rwc, signature, body):
    model = parse(f"g {signature} {{ {body} }}", opset=13)
    assert count_ops(rwc.apply(model, "--same-dims")).total() <= count_ops(model).total()
    assert count_ops(rwc.apply(model)).total() <= count_ops(model).total()


def test_a_rewrite_may_add_nodes_that_later_ones_take_away(rwc):
    model = "g (float[2] x) => (float[2] y) { y = Abs(x) }"
    rules = """builtin limit_growth
        rule longer  match Abs(x) replace Max(x, Neg(x))
        rule shorter match Max(x, Neg(x)) replace Relu(x)"""
    assert count_ops(rwc.apply(model, rules=rules, judged=False)) == {"Relu": 1}
    assert count_ops(rwc.apply(model, "--disable", "shorter", rules=rules)) == {"Abs": 1}
    unlimited = rwc.apply(model, "--disable", "shorter", "--disable", "limit_growth", rules=rules)
    assert count_ops(unlimited) == {"Max": 1, "Neg": 1}


def test_new_nodes_that_nothing_will_read_are_no_growth(rwc):
    # With a function in the model, no trial can make up for a wrong count.
    model = """<ir_version: 8, opset_import: ["" : 18, "local" : 1]>
        g (float[1,2,3,4] x) => (float[1,2,3,4] y) {
            a = Transpose<perm=[0,2,3,1]>(x)  b = Tanh(a)  c = Sin(a)  d = Add(b, c)  e = Mul(d, b)
            f = Transpose<perm=[0,3,1,2]>(e)  y = local.negate(f) }
        <domain: "local", opset_import: ["" : 18]> negate (u) => (v) { v = Neg(u) }"""
    only = ["--only", "cancel_transposes", "--only", "limit_growth"]
    assert count_ops(rwc.apply(model, *only))["Transpose"] == 0
