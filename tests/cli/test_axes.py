"""Input axes that share a name, what a graph forces of them, and stored shapes that are stale."""

import numpy as np
import onnx
import pytest

import judge
import shapes
from support import RWC, count_ops, parse

INPUTS = "float[N,S] a, float[N,S] b, bool flag"
CONSTANTS = """int64[1] back = {-1}, int64[1] one = {1},
               float[1,1,3] w = {1, 2, 3}"""
INNER = "t = Transpose(b) p = MatMul(a, t)"
# `p` is the model's output. Each case gives the type of the input `b`, or of another value.
FORCED = {
    "nothing": ("p = Relu(b)", "b", "[N#2, S#2]"),
    "a broadcast forces nothing": ("p = Add(a, b)", "p", "[broadcast(N, N#2), broadcast(S, S#2)]"),
    "inner axes": (INNER, "b", "[N#2, S]"),
    "a late fact reaches earlier values": (f"r = Add(a, b) {INNER}", "r", "[broadcast(N, N#2), S]"),
    "a node that nothing reads": (
        "t = Transpose(b) d = MatMul(a, t) p = Relu(a)",
        "b",
        "[N#2, S#2]",
    ),
    "a call": ("t = Transpose(b) p = local.Product(a, t)", "b", "[N#2, S]"),
    "a part that may be empty": ("p = Concat<axis = 1>(a, b)", "b", "[N#2, S#2]"),
    "parts that can't be": (
        "e = Pad(a, pads) f = Pad(b, pads) p = Concat<axis = 1>(e, f)",
        "b",
        "[N, S#2]",
    ),
    "a branch, inside it": (
        """p = If(flag) <
               then_branch = x () => (q) { r = Relu(b) t = Transpose(r) q = MatMul(a, t) },
               else_branch = y () => (u) { u = Relu(a) }>""",
        "r",
        "[N#2, S]",
    ),
    "a branch, outside it": (
        """p = If(flag) <then_branch = x () => (q) { t = Transpose(b) q = MatMul(a, t) },
                         else_branch = y () => (u) { u = Relu(b) }> r = Relu(b)""",
        "r",
        "[N#2, S#2]",
    ),
    "the other branch": (
        """p = If(flag) <then_branch = x () => (q) { t = Transpose(b) q = MatMul(a, t) },
                         else_branch = y () => (u) { u = Relu(b) }>""",
        "u",
        "[N#2, S#2]",
    ),
    "a loop that may not run": (
        """p = Loop("", flag, a) <body = x (int64 i, bool go, now) => (stop, next)
               { stop = Not(go) t = Transpose(b) m = MatMul(a, t) next = MatMul(m, b) }>""",
        "b",
        "[N#2, S#2]",
    ),
    "a computed 0 copies": (
        "t = Transpose(a) s = Shape(t) p = Reshape(a, s)",
        "p",
        "[(S or N), (N or S)]",
    ),
    "a -1 rules out a 0 beside it": (
        """s = Shape<start = 1>(a) c = Concat<axis = 0>(back, s) p = Reshape(a, c)
           u = Slice(a, one, far, one)""",
        "u",
        "[N, S - 1]",
    ),
    "a convolution needs room": (
        "u = Unsqueeze(a, one) p = Conv(u, w) v = Slice(a, one, far, one)",
        "v",
        "[N, S - 1]",
    ),
}


def forcing_model(body):
    return parse(f"""<ir_version: 8, opset_import: ["" : 18, "local" : 1]>
        g ({INPUTS}) => (p) <{CONSTANTS}, int64[4] pads = {{1, 1, 0, 0}},
                             int64[1] far = {{9223372036854775807}}> {{ {body} }}
        <domain: "local", opset_import: ["" : 18]> Product (x, y) => (z) {{ z = MatMul(x, y) }}""")


@pytest.mark.parametrize("name", FORCED)
def test_what_a_graph_forces(rwc, name):
    body, value, expected = FORCED[name]
    model = forcing_model(body)
    [answer] = shapes.infer(RWC.parent / "dump_types", [rwc.model(model)])
    assert shapes.spell((answer["nested"] | answer["values"])[value]) == expected

    sizes = [(2, 3), (1, 3), (2, 1), (2, 0), (0, 3), (0, 0), (3, 4)]
    feeds = [
        {"a": np.ones(a, np.float32), "b": np.ones(b, np.float32), "flag": np.array(flag)}
        for a in sizes
        for b in sizes
        for flag in (False, True)
    ]
    runs = list(shapes.run_exposed(rwc.model(shapes.exposed(model), "exposed.onnx"), feeds))
    assert runs
    assert [fault for run in runs for fault in shapes.contradictions(answer["values"], run)] == []


RESHAPE_LIKE = """g (float[N,4] a, float[N,4] b) => (float[N,4] y)
                  { s = Shape(b) e = Expand(a, s) y = Relu(e) }"""


def test_names_are_trusted_only_on_request(rwc):
    assert count_ops(rwc.apply(RESHAPE_LIKE))["Expand"] == 1
    assert count_ops(rwc.apply(RESHAPE_LIKE, "--same-dims")) == {"Relu": 1}


def test_a_replacement_keeps_no_matched_node_for_its_broadcast_extent(rwc):
    result = rwc.apply(
        """g (float[N,2,3] a, float[N,3,2] b) => (float[?,2,2] y)
           { p = MatMul(a, b) y = Sign(p) }""",
        rules="rule r lossy match y = Sign(MatMul(_, _)) replace fill(shape(y), 1, float)",
        judged=False,
    )
    assert "MatMul" not in count_ops(result)
    for sizes in ((1, 3), (3, 1), (0, 1)):
        feeds = {"a": np.ones((sizes[0], 2, 3), "f"), "b": np.ones((sizes[1], 3, 2), "f")}
        [y] = judge.open_session(rwc.folder / "out.onnx").run(None, feeds)
        assert y.shape == (feeds["a"] @ feeds["b"]).shape


def test_dim_fixes_every_axis_of_a_name(rwc):
    result = rwc.apply(RESHAPE_LIKE, "--dim", "N=2", judged=False)
    assert [judge.dim_names(value) for value in result.graph.input] == [[2, 4], [2, 4]]
    assert count_ops(result) == {"Relu": 1}


def test_explain_points_to_same_dims(rwc):
    rules = rwc.write("r.rw", "rule r match Expand(x, t) where shape(x) == value(t) replace x")
    output = rwc("explain", "-r", rules, "r", rwc.model(RESHAPE_LIKE)).stdout
    assert "N and N#2 are equal only if" in output
    assert "--same-dims" in output
    other = rwc.model(RESHAPE_LIKE.replace("float[N,4] b", "float[M,4] b"))
    assert "--same-dims" not in rwc("explain", "-r", rules, "r", other).stdout


def test_the_interface_keeps_its_names_and_nothing_else_gains_a_shared_one(rwc):
    result = rwc.apply(
        """g (float[B,N,K] a, float[B,L,N] b, float[B,N,1] c) => (float[B,N,N] y)
           <float[B,?,?] p> { p = MatMul(a, b) y = Add(p, c) }""",
        *("--dim", "B=2"),
        judged=False,
    )
    graph = result.graph
    assert [judge.dim_names(v) for v in graph.input] == [[2, "N", "K"], [2, "L", "N"], [2, "N", 1]]
    assert judge.dim_names(graph.output[0]) == [2, "N", "N"]
    assert judge.dim_names(graph.value_info[0]) == [2, "?1", "?2"]


@pytest.mark.every_release
@pytest.mark.parametrize("stored", ["", "<float[S,2] q, float[S,2] r, float[S,2] k>"])
@pytest.mark.parametrize("sizes", [(1, 5), (5, 1)])
def test_values_of_different_sizes_share_no_buffer(rwc, stored, sizes):
    """The runtime would put each of the later values in the buffer of an earlier one."""
    rwc.apply(
        f"""g (float[S,2] a, float[S,2] b) => (float[?,?] y) {stored} {{
            i = Identity(a) q = Sin(i) r = Cos(q) t = Transpose(r) m = MatMul(t, a)
            k = MatMul(b, m) v = Sin(k) w = Cos(v) u = Transpose(w) y = MatMul(u, b) }}""",
        judged=False,
    )
    a, b = (np.linspace(0, 1, 2 * n, dtype=np.float32).reshape(n, 2) for n in sizes)
    [y] = judge.open_session(rwc.folder / "out.onnx").run(None, {"a": a, "b": b})
    m = np.cos(np.sin(a)).T @ a
    np.testing.assert_allclose(y, np.cos(np.sin(b @ m)).T @ b, rtol=1e-5)


@pytest.mark.parametrize(
    ("condition", "fires"),
    [
        ("equal_by_name(dim(x, 0), dim(y, 0))", True),
        ("equal_by_name(dim(x + y, 0) * 2 + 1, dim(y, 0) + dim(x, 0) + 1)", True),
        ("equal_by_name(dim(c, 0), dim(x, 0))", True),
        ("equal_by_name(dim(x, 0), dim(x, 1))", False),
        ("dim(x, 0) == dim(y, 0)", False),
        ("stays_nonempty([size(x), *shape(c), min(dim(x, 1), 512), (dim(x, 1) + 1) // 2])", True),
        ("stays_nonempty(dim(x, 1) - 1)", False),
        ("stays_nonempty(dim(x, 1) // 2)", False),
        ("stays_nonempty(shape(found))", False),
        ("stays_nonempty(shape(pairs))", True),
    ],
)
def test_built_ins_that_make_assumptions(rwc, condition, fires):
    result = rwc.apply(
        """<ir_version: 8, opset_import: ["" : 18, "acme" : 1]>
           g (float[N,S] x, float[N,S] y) => (float z) <int64[2] two = {-1, 2}>
           { c = Concat<axis = 1>(x, y) n = NonZero(x) r = Reshape(x, two)
             z = acme.Op(c, n, r) }""",
        rules=f"""domain acme = "acme" version 1
                  op acme::Op(a, b, c)
                  rule r lossy match acme::Op(c @ Concat(x, y, **_), found, pairs)
                  where {condition} replace Neg(x)""",
        judged=False,
    )
    assert ("Neg" in count_ops(result)) == fires


AFTER_RUNTIME_OPERATOR = """<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]>
    g (float[N,4] x) => (int64[2] y, float[N,4] z) <float[1,4] h>
    { h = com.microsoft.Gelu(x) y = Shape(h) z = Neg(h) }"""


def test_the_runtime_s_operators_are_inferred_under_every_pack(rwc):
    result = rwc.apply(AFTER_RUNTIME_OPERATOR)
    assert [list(node.input) for node in result.graph.node if node.op_type == "Shape"] == [["x"]]
    assert [judge.dim_names(value) for value in result.graph.value_info] == [["N", 4]]


def test_a_user_s_own_declaration_decides(rwc):
    rules = """domain mine = "com.microsoft" version 1
               op mine::Gelu(x) returns float[7]
               rule r lossy match Neg(h) where shape(h) == [7] replace Abs(h)"""
    assert "Abs" in count_ops(rwc.apply(AFTER_RUNTIME_OPERATOR, rules=rules, judged=False))


def test_no_rule_sees_the_runtime_s_names(rwc):
    rules = rwc.write("r.rw", "rule r match ms::Gelu(x) replace x")
    rwc("apply", "-r", rules, rwc.model(AFTER_RUNTIME_OPERATOR), "-o", "out.onnx", status=1)


def test_a_stale_size_does_not_reach_a_value_that_takes_its_place(rwc):
    """Once the two Relus are one, a runtime would fold the Shape by the stored 1."""
    before = rwc.model("""g (float[N,4] x) => (float[N,4] y, int64[2] s) <float[1,4] a>
        { a = Relu(x) y = Neg(a) b = Relu(x) t = Transpose(b) s = Shape(t) }""")
    rwc("apply", "--only", "merge_duplicates", before, "-o", "out.onnx")
    assert count_ops(onnx.load(rwc.folder / "out.onnx"))["Relu"] == 1
    assert judge.compare(before, rwc.folder / "out.onnx", False, True) is None


def test_a_dimension_that_would_overflow_is_not_computed(rwc):
    def result(far):
        rules = f"""rule r match Neg(x: [n])
            replace x + Cast(tensor(max(n - {far}, 0), int64), to=float)
            test "t" input x: float[N] output Neg(x) expect x + Cast"""
        return rwc("test", rwc.write("r.rw", rules), status=None).stdout

    assert "1 passed" in result(5)
    assert "1 failed" in result(2**63 - 1)
