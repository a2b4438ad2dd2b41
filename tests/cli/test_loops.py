"""Folding and unrolling Loop and Scan, judged by ONNX Runtime."""

import resource
import subprocess

import pytest

from support import RWC, count_ops, is_sanitized, parse

FOLD = "builtin fold_constants\n"
UNROLL = "builtin unroll_loops\n"
FREELY = ["--unroll-limit", 1000]
CONSTANTS = """int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 three = {3},
    int64 many = {1000}, int64 ever = {9223372036854775807}, bool yes = {1}, bool no = {0},
    float half = {0.5}, float[3] k = {0.5, -1, 2}"""
GOES_ON = "c2 = Identity(c)"


def loop(inputs, body, outputs="y", results="float[3] v2", carried="float[3] v"):
    return f"""{outputs} = Loop({inputs}) <body = b (int64 i, bool c, {carried})
                                               => (bool c2, {results}) {{ {body} }}>"""


def model(nodes, outputs="float[3] y", inputs="", opset=13):
    return parse(f"g (float[3] x {inputs}) => ({outputs}) <{CONSTANTS}> {{ {nodes} }}", opset)


def stacking(inputs, body=GOES_ON):
    body += " f = Cast<to=1>(i) v2 = Add(v, f) s = Mul(v2, k)"
    nodes = loop(inputs, body, "y, z", "float[3] v2, float[3] s")
    return nodes, "float[3] y, float[?,3] z"


INNER = """v2 = Loop(i, yes, v) <body = inner (int64 j, bool d, float[3] u)
    => (bool d2, float[3] u2) { d2 = Identity(d) u2 = Add(u, v) }>"""
BRANCH = """odd = Equal(i, one) v2 = If(odd) <
    then_branch = t () => (float[3] p) { p = Neg(v) },
    else_branch = e () => (float[3] q) { q = Add(v, k) }>"""
SWAP = loop(
    "three, yes, START, k",
    f"{GOES_ON} v2 = Identity(w) w2 = Sub(v, w)",
    "y, z",
    "float[3] v2, float[3] w2",
    "float[3] v, float[3] w",
)
# START is a constant, or the model's input.
COUNTED = {
    "carried": (loop("three, yes, START", f"{GOES_ON} v2 = Tanh(v)"),),
    "no condition": (loop('three, "", START', f"{GOES_ON} v2 = Add(v, k)"),),
    "no count": (loop('"", yes, START', "c2 = Less(i, two) v2 = Add(v, v)"),),
    "its condition ends it": stacking("ever, yes, START", "c2 = Less(i, two)"),
    "scan output": stacking("three, yes, START"),
    "one trip": stacking("one, yes, START"),
    "no trips": stacking("zero, yes, START"),
    "never starts": (loop("three, no, START", f"{GOES_ON} v2 = Neg(v)"),),
    "nested": (loop("three, yes, START", f"{GOES_ON} {INNER}"),),
    "branch": (loop("three, yes, START", f"{GOES_ON} {BRANCH}"),),
    "swapped": (SWAP, "float[3] y, float[3] z"),
    "growing": (
        loop(
            "two, yes, START",
            f"{GOES_ON} v2 = Concat<axis=0>(v, k)",
            "y",
            "float[?] v2",
            "float[?] v",
        ),
        "float[?] y",
    ),
}


def counted(name, start, opset=13):
    nodes, *outputs = COUNTED[name]
    return model(nodes.replace("START", start), *outputs, opset=opset)


@pytest.mark.parametrize("name", COUNTED)
def test_a_constant_loop_folds(rwc, name):
    assert not count_ops(rwc.apply(counted(name, "k"), rules=FOLD))


@pytest.mark.parametrize("opset", [11, 18])
@pytest.mark.parametrize("name", COUNTED)
def test_a_counted_loop_unrolls(rwc, name, opset):
    assert "Loop" not in count_ops(rwc.apply(counted(name, "x", opset), *FREELY, rules=UNROLL))


@pytest.mark.parametrize("name", COUNTED)
def test_default_unrolls_only_where_no_nodes_are_added(rwc, name):
    before = counted(name, "x")
    once = rwc.apply(before)
    assert count_ops(once).total() <= count_ops(before).total()
    assert rwc.apply(once, judged=False) == once


def test_a_long_constant_loop_folds_and_an_endless_one_stays(rwc):
    assert not count_ops(rwc.apply(model(*stacking("many, yes, k"))))
    endless = rwc.model(model(loop('"", yes, k', f"{GOES_ON} v2 = Neg(v)")))
    rwc("apply", endless, "-o", "out.onnx", capped=True)
    assert count_ops(rwc.folder / "out.onnx")["Loop"] == 1


def test_a_constant_loop_that_would_grow_the_file_stays(rwc):
    before = model(*stacking("many, yes, k"))
    assert count_ops(rwc.apply(before, "--fold-limit", 4096))["Loop"] == 1


def test_a_random_loop_is_not_folded(rwc):
    before = model(loop("three, yes, k", f"{GOES_ON} v2 = RandomUniformLike(v)"))
    assert count_ops(rwc.apply(before, rules=FOLD, judged=False))["Loop"] == 1


def test_iterations_that_merge_are_unrolled(rwc):
    nodes = "n = Constant<value_int=8>() " + loop("n, yes, x", f"{GOES_ON} v2 = Mul(v, half)")
    assert count_ops(rwc.apply(model(nodes))) == {"Mul": 1}


def test_nodes_that_were_saved_elsewhere_pay_for_unrolling(rwc):
    body = f"{GOES_ON} a = Tanh(v) v2 = Add(a, x)"
    assert count_ops(rwc.apply(model(loop("three, yes, x", body))))["Loop"] == 1
    spare = "p = Identity(x) q = Identity(p) r = Identity(q) "
    assert count_ops(rwc.apply(model(spare + loop("three, yes, r", body)))) == {"Tanh": 3, "Add": 3}


@pytest.mark.parametrize(
    ("inputs", "body"),
    [
        ("n, yes, x", GOES_ON),
        ("three, go, x", GOES_ON),
        ("three, yes, x", "t = ReduceSum<keepdims=0>(v) c2 = Less(t, half)"),
        (
            'three, "", x',
            "c2 = Less(i, one)",
        ),  # ONNX Runtime stops, and the specification does not.
        ("many, yes, x", GOES_ON),
    ],
)
def test_a_loop_whose_count_is_open_or_large_stays(rwc, inputs, body):
    before = model(loop(inputs, f"{body} v2 = Neg(v)"), inputs=", int64 n, bool go")
    assert count_ops(rwc.apply(before, "--unroll-limit", 100))["Loop"] == 1


def test_a_counter_that_is_declared_as_a_list_stays_one(rwc):
    nodes = loop("two, yes, x", f"{GOES_ON} f = Cast<to=1>(i) v2 = Concat<axis=0>(v, f)")
    nodes = nodes.replace("int64 i", "int64[1] i").replace("float[3] v", "float[?] v")
    assert "Loop" not in count_ops(rwc.apply(model(nodes, "float[?] y"), *FREELY))


def test_a_loop_that_fills_a_sequence_unrolls(rwc):
    body = f"{GOES_ON} t = Gather(x, i) v2 = SequenceInsert(v, t)"
    nodes = loop("three, yes, e", body, "s", "seq(float) v2", "seq(float) v")
    nodes = f"e = SequenceEmpty() {nodes} y = ConcatFromSequence<axis=0, new_axis=1>(s)"
    assert "Loop" not in count_ops(rwc.apply(model(nodes), *FREELY))


def test_a_loop_unrolls_inside_a_branch_and_a_function(rwc):
    inner = loop("n, on, a", f"{GOES_ON} v2 = Tanh(v)", "r")
    source = f"""<ir_version: 8, opset_import: ["" : 13, "local" : 1]>
    g (float[3] a, bool pick) => (float[3] y) <int64 n = {{2}}, bool on = {{1}}> {{
        y = If(pick) <then_branch = t () => (float[3] r) {{ {inner} }},
                      else_branch = e () => (float[3] q) {{ q = local.f(a) }}> }}
    <domain: "local", opset_import: ["" : 13]>
    f (a) => (r) {{ n = Constant<value_int=2>() on = Constant<value = bool {{1}}>() {inner} }}"""
    assert "Loop" not in count_ops(rwc.apply(source, *FREELY))


def test_what_keep_names_stays_in_its_loop(rwc):
    assert count_ops(rwc.apply(counted("carried", "k"), "--keep", "v2", *FREELY))["Loop"] == 1


@pytest.mark.parametrize(
    ("attributes", "opset"),
    [
        ("", 9),
        (", scan_input_directions=[1, 0]", 11),
        (", scan_output_directions=[1], scan_output_axes=[1]", 11),
        (", scan_input_axes=[1, -1], scan_output_axes=[-1]", 16),
    ],
)
def test_a_scan_of_known_length_unrolls(rwc, attributes, opset):
    nodes = f"""y, z = Scan(x, p, q) <num_scan_inputs=2 {attributes},
        body = b (float[3] v, float[3] a, float[3] e) => (float[3] v2, float[3] s) {{
            t = Mul(v, a) v2 = Add(t, e) s = Neg(v2) }}>"""
    before = model(nodes, "float[3] y, float[3,3] z", ", float[3,3] p, float[3,3] q", opset)
    assert "Scan" not in count_ops(rwc.apply(before, *FREELY))
    assert count_ops(rwc.apply(before))["Scan"] == 1


@pytest.mark.parametrize("start", ["x", "k"])
def test_deeply_nested_loops_neither_grow_nor_take_long(rwc, start):
    nodes = "r20 = Tanh(v20)"
    for d in range(20, 0, -1):
        nodes = f"""r{d - 1} = Loop(three, yes, {f"v{d - 1}" if d > 1 else start}) <
            body = b{d} (int64 i{d}, bool c{d}, float[3] v{d}) => (bool e{d}, float[3] r{d}) {{
                e{d} = Identity(c{d}) {nodes} }}>"""
    before = rwc.model(model(f"{nodes} y = Neg(r0)"))
    rwc("apply", before, "-o", "out.onnx", capped=True)
    assert count_ops(rwc.folder / "out.onnx").total() <= count_ops(before).total()


@pytest.mark.skipif(is_sanitized(), reason="a sanitizer reserves terabytes")
def test_trying_out_many_loops_keeps_no_memory_for_each(rwc):
    body = f"{GOES_ON} h = Tanh(v) v2 = Relu(h)"
    nodes = " ".join(loop(f"three, yes, r{i}", body, f"r{i + 1}") for i in range(2000))
    before = rwc.model(model(f"r0 = Abs(x) {nodes} y = Neg(r2000)"))
    subprocess.run(
        [RWC, "apply", "-q", before, "-o", rwc.folder / "out.onnx"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (64 << 20, 64 << 20)),
        check=True,
    )
