"""rwc diff."""

import copy
import random
import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support import parse

RICH = """<ir_version: 10, opset_import: ["" : 18, "com.acme" : 1], producer_name: "p",
        doc_string: "d", metadata_props: ["author" : "me"]>
    g (bool c, float[N, 2] x, float[2] d = {1, 2}) => (float[N, 2] y, float[N, 2] z)
        <float[2, 2] w = {1, 2, 3, 4}, float[1] unused = {7}, float[N, 2] m> {
        m = MatMul(x, w)
        k = Constant<value = float[2] {5, 6}>()
        s = Sub(m, k)
        z = com.acme.Odd<names = ["a"], sizes = [1, 2]>(s, d)
        y = If <then_branch = t () => (float[N, 2] a) { a = com.acme.Leak<slope = 0.5>(s) },
                else_branch = e () => (float[N, 2] b) { b = Div(m, x) }> (c) }
    <domain: "com.acme", opset_import: ["" : 18]>
    Leak <slope> (p) => (q) { q = LeakyRelu<alpha: float = @slope>(p) }"""


def diff(rwc, first, second, *flags, status=1, **options):
    paths = rwc.model(first, "a.onnx"), rwc.model(second, "b.onnx")
    return rwc("diff", *flags, *(path.name for path in paths), status=status, **options).stdout


def changes(report):
    """Each change as its count, and its `-` and `+` clauses without comments."""
    found = []
    for block in report.split("\n@@ ")[1:]:
        lines = [line.split("  #")[0].rstrip() for line in block.splitlines()[1:]]
        clauses = [line for line in lines if re.match(r"[-+] (match|let|replace)", line)]
        found.append((int(block.split()[0]), clauses))
    return found


def scrambled(model, seed=0):
    """With the nodes shuffled, and every inner value numbered afresh."""
    model = copy.deepcopy(model)
    graph = model.graph
    names = {value.name: value.name for value in [*graph.input, *graph.output]} | {"": ""}
    shuffle = random.Random(seed).shuffle

    def renamed(name):
        return names.setdefault(name, f"v{len(names)}")

    def visit(graph):
        nodes = list(map(copy.deepcopy, graph.node))
        shuffle(nodes)
        for value in [*graph.input, *graph.output, *graph.initializer, *graph.value_info]:
            value.name = renamed(value.name)
        for node in nodes:
            node.name = f"n{len(names)}"
            node.input[:], node.output[:] = map(renamed, node.input), map(renamed, node.output)
            for attribute in node.attribute:
                if attribute.HasField("g"):
                    visit(attribute.g)
        del graph.node[:]
        graph.node.extend(nodes)

    visit(graph)
    return model


def stack(count, layer):
    """`layer(i)` gives nodes that read `x` and `w`, and end in `y`."""
    nodes, weights = [], []
    for i in range(count):
        outer = {"x": f"h{i}", "y": f"h{i + 1}"}
        for op, inputs, output, *attributes in layer(i):
            *reads, result = (outer.get(name, f"{name}{i}") for name in [*inputs, output])
            nodes.append(helper.make_node(op, reads, [result], **dict(*attributes)))
        if any("w" in node[1] for node in layer(i)):
            contents = np.random.default_rng(i).random((4, 4), dtype=np.float32)
            weights.append(numpy_helper.from_array(contents, f"w{i}"))
    ends = [[helper.make_tensor_value_info(f"h{i}", TensorProto.FLOAT, [4, 4])] for i in (0, count)]
    graph = helper.make_graph(nodes, "g", *ends, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 24)])


def test_names_and_order_are_no_difference(rwc):
    model = parse(RICH)
    assert diff(rwc, model, model, status=0) == ""
    rwc.model(scrambled(model), "b.onnx")
    result = rwc("diff", "a.onnx", "b.onnx")
    assert result.stdout == ""
    assert "the same, but for names" in result.stderr


def test_duplicates_pair_whatever_their_order(rwc):
    model = parse("""g (float[2] x) => (float[2] y, float[2] z) {
        a = Neg(x)  b = Neg(x)  c = Abs(a)  d = Abs(b)  y = Sub(c, d)  z = Exp(d) }""")
    for seed in range(4):
        diff(rwc, model, scrambled(model, seed), status=0)


def alterations(message):
    """Changes each field of each message in turn, set or not, and yields while it is changed."""
    renames = {("NodeProto", "name"), ("TensorProto", "name")}
    storage = {"raw_data", "data_location", "external_data"}
    for field in message.DESCRIPTOR.fields:
        if (message.DESCRIPTOR.name, field.name) in renames or field.name in storage:
            continue
        value = getattr(message, field.name)
        is_list = hasattr(value, "extend")
        saved = copy.deepcopy(message)
        if field.message_type:
            for item in value if is_list else [value] * message.HasField(field.name):
                yield from alterations(item)
            if not is_list or field.message_type.name != "StringStringEntryProto":
                continue
            value.add(key="k", value="v")
        elif is_list and len(value) == 0:
            continue
        else:
            old = value[-1] if is_list else value
            new = old + {str: "x", bytes: b"x"}.get(type(old), -1 if old else 1)
            value.__setitem__(-1, new) if is_list else setattr(message, field.name, new)
        yield field.full_name
        message.CopyFrom(saved)


def test_no_field_changes_unnoticed(rwc):
    model = parse(RICH)
    first = rwc.model(model, "a.onnx")
    seen = set()
    for field in alterations(model):
        if field in seen:
            continue
        seen.add(field)
        result = rwc("diff", first, rwc.model(model, "b.onnx"), status=None)
        assert result.returncode in (1, 2), field
        assert result.returncode == 2 or len(result.stdout.splitlines()) > 2, field
    assert len(seen) > 45


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("Sub(m, k)", "Sub(k, m)", "+ replace y with Sub(const w, x)"),
        ("Div(m, x)", "Div(x, m)", "in a subgraph of the If node"),
        ("Div(m, x)", "Div(s, x)", "+ replace y with Div(x3, x2)"),
        ("{5, 6}", "{5, -6}", '"k": 1 of 2 elements differs, at [1]: 6 -> -6'),
        ("slope = 0.5", "slope = 0.25", "slope=0.25"),
        ("q = LeakyRelu", "q = Elu", "in the function com.acme::Leak"),
        ("d = {1, 2}", "d = {1, 3}", '+ default of input "d": 1 of 2 elements differs'),
        ("{7}", "{8}", '- unused constant "unused"'),
        ('"" : 18, "com', '"" : 19, "com', "- opset: 18\n+ opset: 19"),
        ("[N, 2] x", "[M, 2] x", '+ type of input "x": float[M, 2]'),
        ("y, float[N, 2] z", "z, float[N, 2] y", '+ position of output "y": 2'),
        ("y, float[N, 2] z", "y", '- output "z"'),
        ("bool c,", "bool c, int8 more,", '+ input "more": int8[]'),
        ('"me"', '"you"', '+ metadata_props "author": "you"'),
        ("Odd<", "Odd<mode = 0, ", "mode=0"),
        ("Leak<slope = 0.5>(s)", "Leak<slope = 0.5>(m)", "acme::Leak(x2"),
    ],
)
def test_each_kind_of_difference_is_told(rwc, old, new, told):
    assert old in RICH
    assert told in diff(rwc, RICH, RICH.replace(old, new))


def test_outputs_that_trade_values_differ(rwc):
    text = "g (float[2] x) => (float[2] y, float[2] z) { %s = Neg(x)  %s = Abs(x) }"
    report = diff(rwc, text % ("y", "z"), text % ("z", "y"))
    assert changes(report) == [(2, ["+ replace x with x2"])]
    assert re.search(r'- input .* "y", from Neg\n\+ input .* "y", from Abs', report)


def test_a_default_that_is_written_out_is_one_line(rwc):
    text = "g (float[2] x) => (float[2] y) { t = Elu%s(x)  y = Elu%s(t) }"
    report = diff(rwc, text % ("", ""), text % ("<alpha = 1.0>", "<alpha = 1.0>"))
    assert report.splitlines()[3].endswith("Elu(_, alpha=1)  # and 1 more like it")
    assert changes(report) == []


def test_weights_are_compared_wherever_they_are_stored(rwc):
    contents = np.zeros((100, 100), np.float32)
    model = parse("g (float[100, 100] x) => (float[100, 100] y) { y = MatMul(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(contents, "w"))
    rwc.model(model, "a.onnx")
    onnx.save(model, rwc.folder / "b.onnx", save_as_external_data=True, location="b.data")
    rwc("diff", "a.onnx", "b.onnx")
    contents[77, 3] = -0.0
    rwc.write("b.data", contents.tobytes())
    report = rwc("diff", "a.onnx", "b.onnx", status=1).stdout
    assert '"w": 1 of 10000 elements differs, at [77, 3]: 0 -> -0.0' in report


def test_sparse_weights_are_compared(rwc):
    def model(index):
        result = parse("g (float[4] x) => (float[4] y) { y = Add(x, w) }")
        values = numpy_helper.from_array(np.ones(1, np.float32), "w")
        indices = numpy_helper.from_array(np.array([index]))
        result.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [4]))
        return result

    diff(rwc, model(1), model(1), status=0)
    assert '"w": the contents differ' in diff(rwc, model(1), model(2))


SPELLED_OUT = [
    ("MatMul", "xw", "a"),
    ("Sigmoid", "a", "b"),
    ("Mul", "ab", "c"),
    ("Neg", "c", "d"),
    ("Neg", "d", "e"),
    ("Add", "ex", "y"),
]


@pytest.mark.parametrize("disguise", [lambda model: model, scrambled], ids=["named", "scrambled"])
def test_layers_are_told_once_and_counted(rwc, disguise):
    fused = [SPELLED_OUT[0], ("Swish", "a", "c"), *SPELLED_OUT[3:]]
    report = diff(rwc, stack(12, lambda i: SPELLED_OUT), disguise(stack(12, lambda i: fused)))
    fusion = ["- match   t1 = Sigmoid(x)", "- match   y = Mul(x, t1)", "+ replace y with Swish(x)"]
    assert changes(report) == [(12, fusion)]


def test_fusions_in_a_row_stay_apart_without_names(rwc):
    before = stack(12, lambda i: [("MatMul", "xw", "a"), ("Add", "ax", "y")])
    after = stack(12, lambda i: [("Gemm", "xwx", "y")])
    assert [count for count, _ in changes(diff(rwc, before, scrambled(after)))] == [12]


def test_an_odd_layer_stands_out_and_many_variants_merge(rwc):
    def model(alpha):
        return stack(6, lambda i: [("MatMul", "xw", "a"), ("Elu", "a", "y", {"alpha": alpha(i)})])

    before = model(lambda i: 2.0)
    report = diff(rwc, before, model(lambda i: 4.0 if i == 3 else 3.0))
    assert [count for count, _ in changes(report)] == [5, 1]
    varied = model(lambda i: i + 3.0)
    merged = ["- match   y = Elu(x, alpha=2)", "+ replace y with Elu(x, alpha=_)"]
    assert changes(diff(rwc, before, varied)) == [(6, merged)]
    assert [count for count, _ in changes(diff(rwc, before, varied, "--each"))] == [1] * 6


def test_a_long_chain_without_weights_or_names_takes_little_time(rwc):
    before = [("Relu", "x", "a"), ("Neg", "a", "b"), ("Neg", "b", "c"), ("Tanh", "c", "y")]
    after = [before[0], ("Tanh", "a", "y")]
    models = stack(4000, lambda i: before), scrambled(stack(4000, lambda i: after))
    removal = ["- match   t1 = Neg(x)", "- match   y = Neg(t1)", "+ replace y with x"]
    assert changes(diff(rwc, *models, capped=True)) == [(4000, removal)]


def test_a_drawing_has_both_sides_and_keeps_names_as_text(rwc):
    text = r'g (float[2] x) => (float[2] "y\"&\\") { "y\"&\\" = %s(x) }'
    drawing = diff(rwc, text % "Neg", text % "Abs", "--dot")
    before, after = drawing.split("cluster_a1")[1].split("cluster_b1")
    assert 'label="y = Neg(x)"' in before
    assert 'label="Abs(x)"' in after
    assert r'at \"y\\\"&amp;\\\\\""' in before


def test_nodes_that_nothing_unchanged_reads_come_last(rwc):
    first = "g (float[2] x) => (float[2] y) { a = Exp(x) b = Exp(x) y = Neg(x) }"
    second = "g (float[2] x) => (float[2] y) { y = Abs(x) }"
    assert [count for count, _ in changes(diff(rwc, first, second))] == [1, 2]


def test_the_exit_status_is_that_of_diff(rwc):
    model = rwc.model(RICH)
    assert diff(rwc, RICH, RICH.replace("Sub", "Add"), "-q") == ""
    rwc("diff", "-", model, stdin=model.read_bytes())
    assert "absent.onnx" in rwc("diff", model, "absent.onnx", status=2).stderr
    assert "junk" in rwc("diff", rwc.write("junk", "text"), model, status=2).stderr
    rwc("diff", "-r", rwc.write("bad.rw", "rule"), model, model, status=2)
    rwc("diff", model, status=2)
