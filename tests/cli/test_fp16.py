"""The pack `fp16` on what its own tests can't spell: subgraphs, functions, names and sizes."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import judge
from random_graphs import random_model
from support import count_ops, parse

pytestmark = pytest.mark.every_release

HALF, FLOAT = TensorProto.FLOAT16, TensorProto.FLOAT
TOLERANCE = judge.Hints(tolerance=(2e-2, 2e-2), ranges={"mask": (0, 1)}, for_ort=True)


def weighted(text, opset=18, ir_version=8, **shapes):
    model = parse(text, opset, ir_version)
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        weights = random.normal(0, 0.3, shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(weights, name))
    return model


def graphs_of(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_of(attribute.g)


def types_of(model):
    types = {}
    for graph in graphs_of(onnx.shape_inference.infer_shapes(model).graph):
        values = (*graph.input, *graph.output, *graph.value_info)
        types |= {value.name: value.type.tensor_type.elem_type for value in values}
        types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    return types


def halves_of(model):
    return {name for name, dtype in types_of(model).items() if dtype == HALF}


def casts_in_a_row(model):
    casts = [n for graph in graphs_of(model.graph) for n in graph.node if n.op_type == "Cast"]
    results = {node.output[0] for node in casts}
    return sum(node.input[0] in results for node in casts)


def convert(rwc, model, *flags, judged=True):
    """Also checks that the result is valid and close, and that a second run changes nothing."""
    before, after, again = rwc.model(model), rwc.folder / "out.onnx", rwc.folder / "again.onnx"
    flags = flags if "fp16" in flags else ("-r", "fp16", *flags)
    rwc("apply", *flags, before, "-o", after)
    rwc("apply", "-r", "fp16", *(flags if "--set" in flags else ()), after, "-o", again)
    onnx.checker.check_model(after, full_check=True)
    result = onnx.load(after)
    assert onnx.load(again).graph == result.graph or "--target" in flags
    assert casts_in_a_row(result) == 0
    for optimized in (False, True) if judged else ():
        hints = replace(TOLERANCE, optimized=optimized)
        assert judge.find_fault(before, after, judge.observe(before, hints)) is None
    return result


BLOCK = """g (float[N, 5, 8] x, int64[N, 1, 5] mask) => (float[N, 5, 8] y)
    <float one = {1}, float two = {2}, float fill = {-3e38}, float eps = {1e-6}> {
    same = Cast<to = 1>(x)  square = Pow(same, two)  mean = ReduceMean<axes = [-1]>(square)
    safe = Add(mean, eps)  root = Sqrt(safe)  normal = Div(same, root)
    [project] q = MatMul(normal, w)  k = Transpose<perm = [0, 2, 1]>(q)  scores = MatMul(q, k)
    flags = Cast<to = 1>(mask)  hidden = Sub(one, flags)  bias = Mul(hidden, fill)
    masked = Add(scores, bias)  shares = Softmax<axis = 2>(masked)
    mixed = MatMul(shares, q)  copy = Cast<to = 1>(mixed)  [activate] y = Tanh(copy) }"""


def block():
    return weighted(BLOCK, opset=17, w=(8, 8))


def test_activations_weights_and_nodes_keep_their_names(rwc):
    model = onnx.shape_inference.infer_shapes(block())
    result = convert(rwc, model)
    names = set(types_of(model))
    assert names <= set(types_of(result))
    assert halves_of(result) & names == {"w", "q", "k", "scores", "mixed", "copy"}
    operators = {node.name: node.op_type for node in result.graph.node}
    assert (operators["project"], operators["activate"]) == ("MatMul", "Tanh")


def test_an_annotated_tensor_is_converted_under_its_name(rwc):
    model = block()
    model.graph.quantization_annotation.add(tensor_name="q")
    result = convert(rwc, model)
    assert "q" in halves_of(result)
    assert count_ops(result) == count_ops(convert(rwc, block()))


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        (["--set", "keep_operators=[Transpose, Tanh]"], {"k"}),
        (["--set", 'keep_nodes=["pro*"]'], {"q", "w"}),
        (["--set", 'large_tensors=["sc?res"]'], {"scores"}),
    ],
)
def test_params_keep_more_in_float(rwc, flags, kept):
    names = {"w", "q", "k", "scores", "mixed"}
    assert names - halves_of(convert(rwc, block(), *flags)) == kept


@pytest.mark.parametrize(
    "flags", [("-r", "default", "-r", "fp16"), ("-r", "onnx", "--then", "-r", "fp16")]
)
def test_it_runs_after_other_packs(rwc, flags):
    assert {"w", "q", "mixed"} <= halves_of(convert(rwc, block(), *flags))


def interface_of(model):
    values = (*model.graph.input, *model.graph.output)
    return [(v.name, v.type.tensor_type.elem_type, judge.dim_names(v)) for v in values]


def test_inputs_and_outputs_become_float16_under_their_names_and_in_their_places(rwc):
    text = """g (float[N, 8] x, bool c, float[N, 8] past, float[N, 8] kept, float[2] spare)
        => (float[N, 8] y, int64[2] size, float[N, 8] present, float[N, 8] z) {
        present = Add(x, past)  y = MatMul(present, w)  size = Shape(y)
        z = If(c) <then_branch = t () => (float[N, 8] a) { a = Relu(kept) },
                   else_branch = e () => (float[N, 8] b) { b = Exp(present) }> }"""
    model = weighted(text, w=(8, 8))
    flags = ("--set", "keep_io=false", "--set", 'keep_io_names=["kept", "spare"]')
    result = convert(rwc, model, *flags, judged=False)
    halved = {"x", "past", "y", "present", "z"}
    assert interface_of(result) == [
        (name, HALF if name in halved else dtype, dims) for name, dtype, dims in interface_of(model)
    ]
    assert [node.op_type for node in result.graph.node] == [
        "Add",
        "Cast",
        "MatMul",
        "Shape",
        "If",
        "Cast",
    ]
    x = np.full((3, 8), 0.5, np.float16)
    feed = {"x": x, "c": np.array(False), "past": x, "kept": x.astype(np.float32)}
    feed["spare"] = np.zeros(2, np.float32)
    z = judge.open_session(rwc.folder / "out.onnx").run(["z"], feed)[0]
    np.testing.assert_allclose(z, np.e, rtol=1e-3)


def test_a_target_keeps_in_float_what_it_runs_only_in_float(rwc):
    target = rwc.write("t.rw", "target t accept _ reject Transpose(_: float16, **_)")
    result = convert(rwc, block(), "-r", "fp16", "--target", target)
    assert {"q", "k", "scores"} & halves_of(result) == {"q", "scores"}
    rwc("audit", "--target", target, "out.onnx")


def test_a_target_may_run_products_only_in_float16(rwc):
    target = rwc.write(
        "t.rw", "target t accept _ reject MatMul(_: float, _) | Gemm | Conv | Einsum"
    )
    model = weighted("g (float[N, 8] x) => (float[N, 8] y) { y = MatMul(x, w) }", w=(8, 8))
    assert count_ops(convert(rwc, model, "-r", "fp16", "--target", target))["MatMul"] == 1
    rwc("audit", "--target", target, "out.onnx")


def test_both_branches_share_one_copy_of_a_weight(rwc):
    text = """g (float[2, 8] x, bool c) => (float[2, 8] y) { r = Relu(x)
        y = If(c) <then_branch = t () => (float[2, 8] a) { p = MatMul(r, w) a = Tanh(p) },
                   else_branch = e () => (float[2, 8] b) { b = MatMul(x, w) }> }"""
    result = convert(rwc, weighted(text, w=(8, 8)))
    assert {"w", "r", "p"} <= halves_of(result)
    assert [t.name for graph in graphs_of(result.graph) for t in graph.initializer] == ["w"]


def test_a_float_reader_keeps_the_exact_weight(rwc):
    text = (
        """g (float[8] x) => (float[8] y, float[8] z) { y = Mul(x, w) a = Add(x, w) z = Sin(a) }"""
    )
    model = weighted(text, w=(8,))
    result = convert(rwc, model)
    assert model.graph.initializer[0] in result.graph.initializer
    assert sorted(t.data_type for t in result.graph.initializer) == [FLOAT, HALF]


def test_a_mask_and_an_angle_are_followed_through_an_if(rwc):
    text = """g (float[4] u, bool c) => (float[4] y, float[4] z) <float fill = {-1e9}> {
        x = Sigmoid(u)
        m, angle = If(c) <
            then_branch = t () => (float[4] a, float[4] b) {
                a = Mul(x, fill) n = Neg(x) b = Abs(n) },
            else_branch = e () => (float[4] d, float[4] f) { r = Relu(x) d = Neg(r) f = Abs(x) }>
        masked = Add(m, x)  y = Softmax(masked)  z = Cos(angle) }"""
    assert halves_of(convert(rwc, parse(text))) & {"n", "r", "masked"} == {"r"}


@pytest.mark.parametrize(
    "loop",
    [
        """s, h = Loop(n, , x, x) <body = b (int64 i, bool go, float[8] u, float[8] v)
               => (bool on, float[8] u2, float[8] v2) { on = Identity(go) BODY }>""",
        """s, h = Scan<num_scan_inputs = 1, body = b (float[8] u, float[8] v, float[8] row)
               => (float[8] u2, float[8] v2) { BODY }>(x, x, rows)""",
    ],
)
def test_a_state_that_grows_large_stays_float_from_the_start(rwc, loop):
    body = "early = Neg(u) u2 = Add(early, fill) p = MatMul(v, w) v2 = Tanh(p)"
    text = f"""g (float[8] x) => (float[8] y, float[8] h) <int64 n = {{3}}, float fill = {{1e6}}> {{
        {loop.replace("BODY", body)}  late = Abs(s)  y = Neg(late) }}"""
    result = convert(rwc, weighted(text, w=(8, 8), rows=(3, 8)))
    assert halves_of(result) & {"early", "late", "p", "w"} == {"p", "w"}


FUNCTION = """<ir_version: 8, opset_import: ["" : 18, "local" : 1]>
    g (float[2, 8] x) => (float[2, 8] y) { r = Relu(x) h = local.Layer(r, w) y = Neg(h) }
    <domain: "local", opset_import: ["" : 18]>
    Layer (a, b) => (c) { f = Cast<to = 1>(a) n = Neg(f) c = MatMul(n, b) }"""


def test_functions_are_inlined(rwc):
    assert {"w", "r", "h"} <= halves_of(convert(rwc, weighted(FUNCTION, w=(8, 8))))


def test_a_function_that_stays_computes_in_float(rwc):
    model = weighted(FUNCTION, w=(8, 8))
    result = rwc.apply(model, "-r", "fp16", "--disable", "inline_functions", judged=False)
    onnx.checker.check_model(result, full_check=True)
    assert result.functions == model.functions
    assert not halves_of(result) & {"w", "h"}


def test_an_unknown_operator_reads_and_gives_float(rwc):
    text = """<ir_version: 8, opset_import: ["" : 18, "acme" : 1]>
        g (float[8] x) => (float[8] y) <float[8] u> {
        r = Relu(x)  u = acme.Known(r, w)  n = Neg(u)  v = acme.Other(n)  y = Add(v, n) }"""
    result = convert(rwc, weighted(text, w=(8,)), judged=False)
    types = types_of(result)
    assert {types[n] for node in result.graph.node if node.domain for n in node.input} == {FLOAT}
    assert (types["r"], types["u"], types["n"]) == (HALF, FLOAT, HALF)


def test_an_initializer_that_callers_may_override_stays_until_it_is_frozen(rwc):
    text = "g (float[2, 8] x, float[8, 8] w) => (float[2, 8] y) { y = MatMul(x, w) }"
    assert "w" not in halves_of(convert(rwc, weighted(text, w=(8, 8))))
    frozen = convert(rwc, weighted(text, w=(8, 8)), "--freeze-initializers", judged=False)
    assert "w" in halves_of(frozen)


@pytest.mark.parametrize("opset", [7, 9, 10])
def test_old_opsets_and_ir_3(rwc, opset):
    text = """g (float[1, 2, 4, 4] x, float[2, 2, 1, 1] w) => (float[1, 2, 6, 6] y) {
        c = Conv(x, w)  low = Clip<min = -0.5>(c)  p = Pad<pads = [0, 0, 1, 1, 0, 0, 1, 1]>(low)
        safe = Clip<min = 1e-9>(p)  y = Sqrt(safe) }"""
    result = convert(rwc, weighted(text, opset, 3, w=(2, 2, 1, 1)))
    assert halves_of(result) & {"w", "c", "low", "p", "safe"} == {"w", "c", "low", "p"}
    assert result.ir_version == 3


def test_the_runtime_loads_a_transposed_batch_with_its_optimizations_on(rwc):
    text = """g (float[4, N, 8] x) => (float[N, 4, 8] y) {
        t = Transpose<perm = [1, 0, 2]>(x)  y = MatMul(t, w) }"""
    assert "w" in halves_of(convert(rwc, weighted(text, w=(8, 8))))


def load_fault(before, after):
    for optimized in (False, True):
        try:
            judge.open_session(before, optimized)
        except Exception:  # noqa: BLE001 (ONNX Runtime lacks a kernel for some type)
            continue
        judge.open_session(after, optimized)
    return None if judge.checker_complaint(before) else judge.checker_complaint(after)


@pytest.mark.parametrize("kind", ["mixed", "layered", "quantized", "idioms", "images"])
def test_random_models_still_load(rwc, kind):
    for seed in range(8):
        before, after = rwc.model(random_model(kind, seed)[0]), rwc.folder / "out.onnx"
        rwc("apply", "-r", "fp16", before, "-o", after)
        assert judge.isolated(load_fault, before, after) == (None, None), f"seed {seed}"
        assert (
            rwc("apply", "-r", "fp16", after, "-o", "-", binary=True).stdout == after.read_bytes()
        )


def test_a_long_wide_model_of_unknown_rank_stays_within_the_limits(rwc):
    """One weight and one float feed every link of a chain, and one Concat reads them all."""
    count = 20000
    model = weighted("g (float[N] x, int64[?] s) => (float[?] y) { h0 = Reshape(x, s) }", w=(1,))
    for i in range(count):
        model.graph.node.append(helper.make_node("Sum", [f"h{i}", "w", "x"], [f"h{i + 1}"]))
    model.graph.node.append(helper.make_node("Concat", [f"h{i}" for i in range(count + 1)], ["y"]))
    model.graph.node[-1].attribute.append(helper.make_attribute("axis", 0))
    rwc("apply", "-r", "fp16", rwc.model(model), "-o", "out.onnx", capped=True)
    result = onnx.load(rwc.folder / "out.onnx")
    assert count_ops(result)["Cast"] == 2
    assert [(t.name, t.data_type) for t in result.graph.initializer] == [("w", HALF)]


def test_a_weight_over_256_mb(rwc):
    model = parse("g (int64[2] i) => (float[2, 1024] y) { y = Gather(w, i) }")
    weight = model.graph.initializer.add(name="w", data_type=FLOAT, dims=[140_000, 1024])
    weight.data_location = TensorProto.EXTERNAL
    weight.external_data.add(key="location", value="w.bin")
    with (rwc.folder / "w.bin").open("wb") as sparse:
        sparse.truncate(140_000 * 1024 * 4)
    rwc("apply", "-r", "fp16", rwc.model(model), "-o", "out.onnx")
    result = onnx.load(rwc.folder / "out.onnx", load_external_data=False)
    assert [(t.name, t.data_type) for t in result.graph.initializer] == [("w", HALF)]
    for path in rwc.folder.iterdir():
        path.unlink()
