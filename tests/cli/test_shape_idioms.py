"""What inference must know, and must not claim, of small models. Each case gives the type of `y`,
and is also run in ONNX Runtime."""

import re

import pytest

import shapes
from support import RWC, parse

TOOL = RWC.parent / "dump_types"
INPUTS = "float[N,S,8] x, int64[2] target, bool flag, int64 count"
CONSTANTS = """
    int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] back = {-1},
    int64[1] far = {9223372036854775807}, int64[1] far_back = {-9223372036854775807},
    int64 i0 = {0}, int64 i1 = {1}, int64 i3 = {3}, float[6] table = {1, 2, 3, 4, 5, 6}
"""
SIZES = "n = Shape<end = 1>(x) s = Shape<start = 1, end = 2>(x)"
FUNCTIONS = """
    <domain: "local", opset_import: ["" : 18]>
    Join <axis> (a, b) => (c) { c = Concat<axis: int = @axis>(a, b) }
    <domain: "local", opset_import: ["" : 18, "local" : 1]>
    Double <axis> (a) => (c) { c = local.Join<axis: int = @axis>(a, a) }
    <domain: "local", opset_import: ["" : 18]>
    Find (a) => (c) { c = NonZero(a) }
    <domain: "local", opset_import: ["" : 18]>
    Total (a, axes) => (c) { c = ReduceSum<keepdims = 0>(a, axes) }
"""


def branches(then_body, else_body):
    return f"""y = If(flag) <then_branch = a () => (p) {{ {then_body} }},
                             else_branch = b () => (q) {{ {else_body} }}>"""


def loop(trips, body):
    """`now` starts as x and becomes `next`; `each` is stacked into `all`."""
    return f"""last, all = Loop({trips}, "", x)
        <body = b (int64 i, bool go, now) => (on, next, each) {{ on = Identity(go) {body} }}>"""


CASES = {
    "minus one cancels": ("t = Concat<axis = 0>(n, back, two) y = Reshape(x, t)", "[N, 4 * S, 2]"),
    "zero copies": ("t = Concat<axis = 0>(zero, back) y = Reshape(x, t)", "[N, 8 * S]"),
    "position table": (
        "p = Slice(table, zero, s) c = Unsqueeze(p, one) y = Add(x, c)",
        "[N, S, 8]",
    ),
    "slice to the end": ("y = Slice(x, zero, far, one)", "[N, S, 8]"),
    "slice to the end in 32 bits": (
        "e = Constant<value_ints = [2147483647]>() y = Slice(x, zero, e, one)",
        "[N, S, 8]",
    ),
    "slice off one": ("y = Slice(x, one, far, one)", "[N, max(S, 1) - 1, 8]"),
    "reversal": ("y = Slice(x, back, far_back, one, back)", "[N, S, 8]"),
    "runtimes differ on this end": ("y = Slice(x, back, far, two, back)", "[N, S, ?a]"),
    "a start that may be 0 or negative": ("m = Neg(s) y = Slice(x, m, far, one)", "[N, ?a, 8]"),
    "expand through where": (
        """t = Concat<axis = 0>(n, back) e = Equal(t, back) w = Where(e, one, t)
           y = Expand(table, w)""",
        "[N, 6]",
    ),
    "range": ("k = Squeeze(s) y = Range(i0, k, i1)", "[S]"),
    "range with float bounds": (
        "f = Constant<value_float = 0.0>() k = Squeeze(s) a = CastLike(f, k) y = Range(a, k, i1)",
        "[S]",
    ),
    "size": ("d = Shape(x) y = ReduceProd(d)", "[1] = 8 * N * S"),
    "division truncates": ("d = Sub(zero, s) y = Div(d, two)", "[1] = -(S // 2)"),
    "division of either sign": ("d = Sub(n, s) y = Div(d, two)", "[1]"),
    "single extents fit in int32": ("d = Shape(x) y = Cast<to = 6>(d)", "[3] = N, S, 8"),
    "a narrower cast may wrap": ("d = Shape(x) y = Cast<to = 5>(d)", "[3] = ?, ?, 8"),
    "one unknown extent": (
        "a = Cast<to = 6>(n) b = Cast<to = 7>(a) t = Concat<axis = 0>(b, s, two, two, two)"
        " y = Reshape(x, t)",
        "[N, S, 2, 2, 2]",
    ),
    "padding as exporters order it": (
        """t = Concat<axis = 0>(n, s, one, two) m = Concat<axis = 0>(back, two) r = Reshape(t, m)
           f = Slice(r, back, far_back, zero, back) p = Transpose(f) y = Reshape(p, back)""",
        "[4] = 1, N, 2, S",
    ),
    "equal computations": (
        "a = NonZero(x) b = NonZero(x) y = Concat<axis = 1>(a, b)",
        "[3, 2 * ?a]",
    ),
    "one unknown shape twice": (
        "a = ConstantOfShape(target) f = Cast<to = 1>(i1) b = Expand(f, target) y = Add(a, b)",
        "[?a, ?b]",
    ),
    "a window that may not fit": (
        "p = Transpose<perm = [0, 2, 1]>(x) y = MaxPool<kernel_shape = [2], strides = [2]>(p)",
        "[N, 8, ?a]",
    ),
    "einsum": ('y = Einsum<equation = "...ik, ...jk -> ...ji">(x, x)', "[N, S, S]"),
    "branches agree": (branches("p = Relu(x)", "q = Concat<axis = 2>(x, x)"), "[N, S, ?a]"),
    "branches differ in rank": (branches("p = Relu(x)", "q = Relu(table)"), "?"),
    "a branch's symbol stays in it": (branches("p = NonZero(x)", "q = NonZero(x)"), "[3, ?a]"),
    "a loop keeps a shape": (
        loop("count", "next = Relu(now) each = Relu(table)") + " y = Identity(last)",
        "[N, S, 8]",
    ),
    "a loop grows a shape": (
        loop("count", "next = Concat<axis = 1>(now, x) each = Relu(table)") + " y = Identity(last)",
        "[N, ?a, 8]",
    ),
    "a short loop is followed": (
        loop("i3", "next = Concat<axis = 1>(now, x) each = Relu(table)") + " y = Identity(last)",
        "[N, 4 * S, 8]",
    ),
    "a loop stacks": (
        loop("i3", "next = Relu(now) each = Relu(now)") + " y = Identity(all)",
        "[3, N, S, 8]",
    ),
    "a loop that may not run": (
        loop("count", "next = Relu(now) each = Relu(now)") + " y = Identity(all)",
        "?",
    ),
    "sequence items": (
        "q = SplitToSequence<axis = 2>(x, i3) b = Neg(i1) y = SequenceAt(q, b)",
        "[N, S, 2]",
    ),
    "sequence joined": (
        "a = SequenceConstruct(x) b = SequenceInsert(a, x) y = ConcatFromSequence<axis = 0>(b)",
        "[2 * N, S, 8]",
    ),
    "each call has its attributes": (
        "a = local.Double<axis = 0>(x) y = local.Double<axis = 2>(a)",
        "[2 * N, S, 16]",
    ),
    "each call has its symbols": (
        "a = local.Find(x) r = Relu(x) b = local.Find(r) y = Concat<axis = 1>(a, b)",
        "[3, ?a + ?b]",
    ),
    "a constant argument": ("y = local.Total(x, one)", "[N, 8]"),
    "an omitted argument": ('y = local.Total(x, "")', "[]"),
}


def infer_text(folder, text, **versions):
    path = folder / "model.onnx"
    path.write_bytes(parse(text, **versions).SerializeToString())
    [answer] = shapes.infer(TOOL, [path])
    return path, answer["nested"] | answer["values"]


def renumbered(text):
    """Fresh symbols as ?a, ?b, ... in order of appearance."""
    numbers = list(dict.fromkeys(re.findall(r"\?\d+", text)))
    return re.sub(r"\?\d+", lambda match: "?" + "abcd"[numbers.index(match[0])], text)


@pytest.mark.parametrize("name", CASES)
def test_idiom(tmp_path, name):
    body, expected = CASES[name]
    path, types = infer_text(
        tmp_path,
        f"""<ir_version: 8, opset_import: ["" : 18, "local" : 1]>
        g ({INPUTS}) => (y) <{CONSTANTS}> {{ {SIZES} {body} }} {FUNCTIONS}""",
    )
    assert renumbered(shapes.spell(types["y"])) == expected
    counts, faults = shapes.measure(TOOL, path, tmp_path)
    assert counts["runs"] > 0
    assert faults == []


@pytest.mark.parametrize(
    ("opset", "body", "expected"),
    [
        (6, "y = Add<broadcast = 1, axis = 0>(x, scales)", "[4, C, 3, 5]"),
        (9, "y = Upsample(x, scales)", "[4, C, 6, 7]"),
        (9, "y = Slice<starts = [1], ends = [9], axes = [3]>(x)", "[4, C, 3, 4]"),
        (10, "y = Resize(x, scales)", "[4, C, 6, 7]"),
        (10, "y = Pad<pads = [0, 1, 0, 0, 0, 2, 0, 0]>(x)", "[4, C + 3, 3, 5]"),
        (11, "y = Softmax<axis = 1>(x)", "[4, C, 3, 5]"),
        (11, "y = ReduceMean<axes = [-1], keepdims = 0>(x)", "[4, C, 3]"),
        (999, "y = Relu(x)", "?"),
    ],
)
def test_other_opsets(tmp_path, opset, body, expected):
    text = f"g (float[4,C,3,5] x) => (y) <float[4] scales = {{1, 1, 2, 1.5}}> {{ {body} }}"
    assert shapes.spell(infer_text(tmp_path, text, opset=opset)[1]["y"]) == expected


def test_guesses_and_arguments_do_not_stay_in_bodies(tmp_path):
    grows = loop("i3", "next = Concat<axis = 1>(now, x) each = Relu(table)")
    _, types = infer_text(
        tmp_path,
        f"""<ir_version: 8, opset_import: ["" : 18, "local" : 1]>
        g ({INPUTS}) => (y) <{CONSTANTS}> {{ {grows} y = local.Pass(last) }}
        <domain: "local", opset_import: ["" : 18]> Pass (a) => (c) {{ c = Relu(a) }}""",
    )
    found = {name: renumbered(shapes.spell(types[name])) for name in ("now", "i", "a", "c", "y")}
    assert found == {"now": "[N, ?a, 8]", "i": "[]", "a": "?", "c": "?", "y": "[N, 4 * S, 8]"}


def test_declarations_give_only_element_types(tmp_path):
    _, types = infer_text(
        tmp_path,
        """<ir_version: 8, opset_import: ["" : 18, "acme" : 1]>
        g (float[N,4] x) => (float[N,7] stale, float[N,7] custom)
        { stale = Relu(x) custom = acme.Op(x) }""",
    )
    assert shapes.spell(types["stale"]) == "[N, 4]"
    assert types["custom"] == {"kind": "tensor", "dtype": 1}


def test_exponentially_many_calls_are_cut_short(tmp_path):
    header = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
    levels = "".join(
        f"{header} F{i} (a) => (c) {{ b = local.F{i + 1}(a) c = local.F{i + 1}(b) }}"
        for i in range(60)
    )
    _, types = infer_text(
        tmp_path,
        f"""<ir_version: 8, opset_import: ["" : 18, "local" : 1]>
        g (float[N] x) => (y, z) {{ y = local.F0(x) z = Relu(x) }}
        {levels} {header} F60 (a) => (c) {{ c = Relu(a) }}""",
    )
    assert [shapes.spell(types[name]) for name in "yz"] == ["?", "[N]"]
