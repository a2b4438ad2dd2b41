"""Old forms of operators keep their meaning when a rule rebuilds them and when the opset rises."""

import itertools
import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from judge import open_session
from support import count_ops, parse

IMAGE = (1, 4, 5, 6)


def ints(*items):
    return np.array(items, np.int64)


def floats(*items):
    return np.array(items, np.float32)


def noise(*shape):
    return np.random.default_rng(sum(shape)).uniform(0.1, 0.9, shape).astype(np.float32)


def case(opset, node, x=IMAGE, dtype=np.float32, **constants):
    """One node, which reads the graph's input `x` through an Identity, as `t`."""
    return pytest.param(opset, node, x, dtype, constants, id=f"{opset}: {node}")


NORM = {"s": noise(4), "b": noise(4) - 1, "m": noise(4) * 2, "v": noise(4) + 1}
PER_ELEMENT = {name: noise(4, 2) + i for i, name in enumerate("sbmv")}
TF_PIXELS = 'coordinate_transformation_mode="tf_half_pixel_for_nn"'
QUANTIZED = {"s": np.float32(0.1), "z": np.int8(3)}
ROIS = {"r": floats([0, 1, 4, 3]), "i": ints(0)}
RECURRENT = {"w": noise(1, 8, 3), "r": noise(1, 8, 2)}
SCATTERED = {"i": ints([1, 0]), "u": floats([5, 6]), "x": (2, 2)}
SCALES = floats(1, 1, 2, 1.7)
REDUCTIONS = ["L1", "L2", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]

# Both forms agree for these, so rules see them and can build them.
ADAPTED = [
    case(7, "y = ArgMax<axis=2>(t)"),
    case(7, "y = AveragePool<kernel_shape=[2,2], pads=[1,0,1,0]>(t)"),
    case(10, "y = AveragePool<kernel_shape=[2,2], strides=[2,2], ceil_mode=1>(t)"),
    case(7, "y = BatchNormalization<spatial=1>(t, s, b, m, v)", **NORM),
    case(9, "y = BatchNormalization<epsilon=0.1>(t, s, b, m, v)", **NORM),
    case(13, "y = Cast<to=10>(t)"),
    case(7, "y = Clip<min=-0.5, max=0.25>(t)"),
    case(7, "y = Clip<max=0.1>(t)", dtype=np.float16),
    case(7, "y = Clip(t)"),
    case(7, "y = Concat<axis=-1>(t, x)"),
    case(17, "y = DFT(t)", x=(2, 4, 3, 1)),
    case(17, "y = DFT<axis=2>(t)", x=(2, 4, 3, 1)),
    case(7, "y = DepthToSpace<blocksize=2>(t)"),
    case(10, "y = DequantizeLinear(t, s, z)", dtype=np.int8, **QUANTIZED),
    case(7, "y = Dropout<ratio=0.25>(t)"),
    case(10, "y = Dropout(t)"),
    case(9, "y = Flatten<axis=2>(t)"),
    case(11, "y = GatherND(t, i)", i=ints([0, 1])),
    case(7, "y = Gemm<transB=1>(t, w, c)", x=(2, 3), w=noise(4, 3), c=noise(4)),
    case(9, "y = Gemm(t, w, c)", x=(2, 3), w=noise(3, 4), c=np.float32(0)),
    case(16, "y = GridSample(t, g)", g=noise(1, 2, 3, 2)),
    case(16, 'y = GridSample<mode="bicubic">(t, g)', g=noise(1, 2, 3, 2)),
    case(7, "y = LSTM<hidden_size=2>(t, w, r)", x=(2, 1, 3), **RECURRENT),
    case(11, "y = LpPool<kernel_shape=[2,2]>(t)"),
    case(7, "y = Max(t, x)"),
    case(7, "y = MaxPool<kernel_shape=[2,2]>(t)"),
    case(8, "y, where = MaxPool<kernel_shape=[2,2], storage_order=1>(t)"),
    case(9, "y = MeanVarianceNormalization(t)"),
    case(7, "y = Pad<pads=[0,0,1,0,0,0,0,2], value=1.5>(t)"),
    case(7, 'y = Pad<pads=[0,0,1,0,0,0,0,2], mode="reflect">(t)'),
    case(7, "y = Pad<pads=[0,0,1,0,0,0,0,2], value=0.1>(t)", dtype=np.float16),
    case(13, "y = Pad(t, p)", p=ints(0, 0, 1, 0, 0, 0, -1, 2)),
    case(10, "y = QuantizeLinear(t, s, z)", **QUANTIZED),
    case(19, "y = QuantizeLinear(t, s, z)", **QUANTIZED),
    *(case(7, f"y = Reduce{name}<axes=[1,3], keepdims=0>(t)") for name in REDUCTIONS),
    case(11, "y = ReduceSum(t)"),
    case(13, "y = ReduceMean<axes=[-1]>(t)"),
    case(7, "y = Reshape(t, s)", s=ints(0, -1)),
    case(11, 'y = Resize<mode="linear">(t, e, s)', e=floats(), s=SCALES),
    case(10, "y = Resize(t, s)", s=SCALES),
    case(10, "y = Resize(t, s)", s=floats(1, 1, 0.6, 0.7)),
    case(10, 'y = Resize<mode="linear">(t, s)', s=floats(1, 1, 0.6, 1.7)),
    case(11, "y = Resize(t, e, e, s)", e=floats(), s=ints(1, 4, 7, 3)),
    case(13, 'y = Resize(t, "", s)', s=SCALES),
    case(10, "y = RoiAlign<output_height=2, output_width=2>(t, r, i)", **ROIS),
    case(11, "y = ScatterElements(t, i, u)", **SCATTERED),
    case(11, "y = ScatterND(t, i, u)", x=(2, 2), i=ints([1]), u=floats([5, 6])),
    case(13, "y = Shape(t)"),
    case(7, "y = Slice<starts=[1,-3], ends=[3,100], axes=[1,3]>(t)"),
    case(7, "y = Slice<starts=[0,1], ends=[1,3]>(t)"),
    case(10, "y = Slice(t, s, e, a, p)", s=ints(4), e=ints(0), a=ints(-1), p=ints(-2)),
    case(7, "y = Softmax(t)", x=(2, 3)),
    case(7, "y = Softmax(t)", x=(2, 3, 1, 1)),
    case(11, "y = LogSoftmax(t)", x=(2, 1, 3)),
    case(11, "y = Hardmax<axis=-1>(t)"),
    case(7, "y, z = Split<axis=3>(t)"),
    case(11, "y, z = Split<axis=-2, split=[1,4]>(t)"),
    case(13, "y, z, w = Split<axis=3>(t)"),
    case(7, "y = Squeeze<axes=[0]>(t)", x=(1, 3, 1)),
    case(11, "y = Squeeze(t)", x=(1, 3, 1)),
    case(7, "y, i = TopK<k=2>(t)"),
    case(10, "y, i = TopK<axis=1>(t, k)", k=ints(3)),
    case(7, "y = Unsqueeze<axes=[0,5]>(t)"),
    case(11, "y = Unsqueeze<axes=[-1]>(t)"),
    case(7, "y = Upsample<scales=[1.0,1.0,2.0,1.7]>(t)"),
    case(9, 'y = Upsample<mode="linear">(t, s)', s=SCALES),
    case(9, "y = Scatter(t, i, u)", **SCATTERED),
]

# Rules never see these, yet `--opset` has an exact way to convert them.
CONVERTED = [
    case(7, "y = Softmax(t)"),
    case(11, "y = Softmax<axis=-2>(t)", x=("N", 3, "M")),
    case(11, "y = LogSoftmax<axis=0>(t)"),
    case(11, "y = Hardmax<axis=2>(t)"),
    case(10, "y = Resize(t, s)", s=floats(1, 1, 0.6, 1.7)),
    case(10, "y = Resize(t, s)", s=floats(1, 1, 1.1, 0.5)),
    case(10, "y = Resize(t, s)", x=(1, 2, "H", "W"), s=floats(1, 1, 1.1, 0.5)),
    *(
        case(11, f"y = Resize<{TF_PIXELS}{rounding}>(t, e, s)", e=floats(), s=scales)
        for rounding in ("", ', nearest_mode="floor"')
        for scales in (SCALES, floats(1, 0.5, 0.7, 3))
    ),
    case(8, "y = BatchNormalization<spatial=0>(t, s, b, m, v)", x=("N", 4, 2), **PER_ELEMENT),
]

# ONNX Runtime has these in the default domain, though ONNX does not at that opset.
RUNTIME_ONLY = [
    case(8, "y = Affine<alpha=2.0, beta=0.5>(t)"),
    case(8, "y = Affine(t)"),
    case(8, "y = Crop<border=[1,2,0,1]>(t)"),
    case(9, "y = Crop<border=[1,2,0,1], scale=[2,3]>(t)"),
    case(9, "y = DynamicSlice(t, s, e, a)", s=ints(1, -3), e=ints(3, 100), a=ints(1, 3)),
    case(8, "y = ImageScaler<scale=0.5, bias=[1.0,2.0,3.0,4.0]>(t)"),
    case(12, "y = LayerNormalization<axis=-1>(t, s)", s=noise(6)),
    case(12, "y = LayerNormalization<misspelt=0.5>(t, s)", s=noise(6)),
    case(17, "y = SimplifiedLayerNormalization<misspelt=0.5>(t, s)", s=noise(6)),
    case(8, "y = MeanVarianceNormalization(t)"),
    case(8, "y = MeanVarianceNormalization<across_channels=1>(t)"),
    case(8, "y = MeanVarianceNormalization<normalize_variance=0>(t)"),
    case(8, "y = ParametricSoftplus<alpha=2.0, beta=0.5>(t)"),
    case(8, "y = Scale<scale=3.0>(t)"),
    case(8, "y = ScaledTanh<alpha=2.0, beta=0.5>(t)"),
    case(17, "y = SimplifiedLayerNormalization<epsilon=0.1>(t, s)", s=noise(6)),
    case(12, "y = SimplifiedLayerNormalization<axis=2>(t, s)", s=noise(5, 6)),
    case(8, "y = ThresholdedRelu<alpha=0.25>(t)"),
]


def one_node_model(opset, node, shape, dtype, constants):
    node = onnx.parser.parse_node(node)
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = helper.make_graph(
        [helper.make_node("Identity", ["x"], ["t"]), node],
        "one_node",
        [helper.make_tensor_value_info("x", element, shape)],
        [helper.make_empty_tensor_value_info(name) for name in node.output],
        [numpy_helper.from_array(np.asarray(data), name) for name, data in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
    sample = np.ones([2 if isinstance(extent, str) else extent for extent in shape], dtype)
    for output, result in zip(model.graph.output, run(model, x=sample), strict=True):
        element = helper.np_dtype_to_tensor_dtype(result.dtype)
        output.type.CopyFrom(helper.make_tensor_type_proto(element, [None] * result.ndim))
    return model


def run(model, **feeds):
    return open_session(model).run(None, feeds)


def rebuilding_rule(node):
    old = [f"old{i}" for i in range(len(node.output))]
    new = [f"new{i}" for i in range(len(node.output))]
    return f"""
        rule rebuild
          match   {", ".join(old)} = {node.op_type}(Identity(x), *rest, **attrs)
          let     {", ".join(new)} = {node.op_type}(x, *rest, **attrs)
          replace {", ".join(f"{a} with {b}" for a, b in zip(old, new, strict=True))}
    """


def raise_to(rwc, source, opset, **options):
    result = rwc.apply(source, "--opset", opset, rules="", **options)
    assert [i.version for i in result.opset_import if not i.domain] == [opset]
    onnx.checker.check_model(result, full_check=True)
    return result


@pytest.mark.parametrize(("opset", "node", "shape", "dtype", "constants"), ADAPTED)
def test_an_adapted_node_is_rebuilt_and_raised(rwc, opset, node, shape, dtype, constants):
    model = one_node_model(opset, node, shape, dtype, constants)
    result = rwc.apply(model, rules=rebuilding_rule(model.graph.node[1]))
    assert count_ops(result) == {model.graph.node[1].op_type: 1}
    onnx.checker.check_model(result, full_check=True)
    assert len(raise_to(rwc, model, 21).graph.node) == 2


@pytest.mark.parametrize(("opset", "node", "shape", "dtype", "constants"), CONVERTED)
def test_an_opaque_node_stays_until_it_is_converted(rwc, opset, node, shape, dtype, constants):
    model = one_node_model(opset, node, shape, dtype, constants)
    assert rwc.apply(model, rules=rebuilding_rule(model.graph.node[1]), judged=False) == model
    for target in (13, 21):
        raise_to(rwc, model, target)


@pytest.mark.parametrize(("opset", "node", "shape", "dtype", "constants"), RUNTIME_ONLY)
def test_an_operator_of_the_runtime_becomes_standard(rwc, opset, node, shape, dtype, constants):
    model = one_node_model(opset, node, shape, dtype, constants)
    raise_to(rwc, model, 23)
    rwc.apply(model, "--opset", opset + 1, rules="", for_ort=True)


def test_a_normalization_that_has_no_standard_form_stays(rwc):
    node = "y, inverse = SimplifiedLayerNormalization(t, s)"
    model = one_node_model(17, node, IMAGE, np.float32, {"s": noise(6)})
    result = rwc.apply(model, "--opset", 23, rules="", for_ort=True)
    assert count_ops(result)["SimplifiedLayerNormalization"] == 1


@pytest.mark.every_release
def test_a_nearest_resize_is_converted_whatever_its_scales_turn_out_to_be(rwc):
    source = "g (float[1,2,5,6] x, float[4] s) => (float[?,?,?,?] y) { y = Resize(x, s) }"
    model, x = parse(source, opset=10), noise(1, 2, 5, 6)
    result = raise_to(rwc, model, 18, judged=False)
    for height, width in itertools.product([0.4, 1, 1.1, 2, 2.5], repeat=2):
        s = floats(1, 1, height, width)
        np.testing.assert_array_equal(run(result, x=x, s=s)[0], run(model, x=x, s=s)[0])


ASYMMETRIC = 'coordinate_transformation_mode="asymmetric"'


@pytest.mark.parametrize(
    ("operands", "fires"),
    [
        (f'[1.0, 1, 2, 2], nearest_mode="floor", {ASYMMETRIC}', True),
        (f'[1.0, 1, 0.5, 0.5], nearest_mode="ceil", {ASYMMETRIC}', True),
        (f'[1.0, 1, 2, 0.5], mode="linear", {ASYMMETRIC}', True),
        (f"[1.0, 1, 2, 2], {ASYMMETRIC}", False),
        (f'[1.0, 1, 2, 2], nearest_mode="ceil", {ASYMMETRIC}', False),
        (f'[1.0, 1, 2, 0.5], nearest_mode="floor", {ASYMMETRIC}', False),
        (f'[1.0, 1, 2, 2], mode="cubic", {ASYMMETRIC}', False),
        (f'none, [1, 1, 2, 2], mode="linear", {ASYMMETRIC}', False),
        ('[1.0, 1, 2, 2], mode="linear"', False),
    ],
)
def test_the_first_resize_is_built_only_where_it_means_the_same(rwc, operands, fires):
    rule = f"rule r lossy  match Relu(x)  replace Resize(x, none, {operands})"
    models = (one_node_model(opset, "y = Relu(x)", IMAGE, np.float32, {}) for opset in (10, 13))
    old, new = (rwc.apply(model, rules=rule, judged=False) for model in models)
    assert count_ops(old)["Resize"] == fires
    if fires:
        x = noise(*IMAGE)
        np.testing.assert_array_equal(run(old, x=x), run(new, x=x))


def test_the_passes_run_before_a_conversion(rwc):
    source = """g (float[1,1,H,W] x) => (float[?,?,?,?] y)
        <float[2] a = {1, 1}, float[2] b = {2, 2}> {
        dead = GRUUnit(x, x, x, x)
        s = Concat<axis=0>(a, b)
        y = Resize(x, s) }"""
    before = rwc.model(source, opset=10)
    report = json.loads(
        rwc("apply", "--opset", 21, before, "-o", "out.onnx", "--report", "-").stdout
    )
    assert count_ops(rwc.folder / "out.onnx") == {"Resize": 1}
    assert sum(rule["fired"] for rule in report["rules"]) == report["totals"]["firings"] > 0


@pytest.mark.parametrize(
    ("opset", "node", "expected"),
    [
        (1, 'Cast<to="DOUBLE">(x)', lambda x, _: x.astype(np.float64)),
        (1, "Concat(x, x)", lambda x, _: np.concatenate([x, x], 1)),
        (1, "GlobalLpPool<p=1.0>(x)", lambda x, _: abs(x).sum((2, 3), keepdims=True)),
        (1, "Split<axis=1>(x)", lambda x, _: x),
        (1, "Upsample<height_scale=2.0, width_scale=1.0>(x)", lambda x, _: x.repeat(2, 2)),
        (6, "PRelu(x, s)", lambda x, s: np.where(x < 0, x * s[:, None, None], x)),
        (
            6,
            "BatchNormalization<is_test=1, spatial=0, epsilon=0.0>(x, s, s, s, s)",
            lambda x, s: (x - s[:, None, None]) * np.sqrt(s[:, None, None]) + s[:, None, None],
        ),
    ],
)
def test_a_form_that_is_older_than_the_runtime_is_converted(rwc, opset, node, expected):
    x, s = noise(2, 3, 3, 3) - 0.5, noise(3)
    wanted = expected(x, s)
    kind = "double" if wanted.dtype == np.float64 else "float"
    source = f"g (float[2,3,3,3] x, float[3] s) => ({kind}[?,?,?,?] y) {{ y = {node} }}"
    result = raise_to(rwc, parse(source, opset=opset), 18, judged=False)
    np.testing.assert_allclose(run(result, x=x, s=s)[0], wanted, atol=1e-5)


@pytest.mark.parametrize("target", [10, 11, 12, 13, 18])
def test_raising_stops_at_any_opset(rwc, target):
    source = """g (float[1,2,3,3] x) => (float[1,2,?,?] y) {
        a = Upsample<scales=[1.0,1.0,2.0,2.0]>(x)
        b, mask = Dropout(a)
        c = Clip<min=0.0>(b)
        d = Slice<starts=[1], ends=[4], axes=[2]>(c)
        y = ReduceMean<axes=[3]>(d)
    }"""
    assert count_ops(raise_to(rwc, parse(source, opset=7), target))["Resize"] == 1


def test_raising_reaches_subgraphs_and_functions(rwc):
    source = """<ir_version: 8, opset_import: ["" : 10, "local" : 1]>
    g (float[2,3,4] x, bool c) => (float[1,2,3,4] y) {
        y = If(c) <
            then_branch = a () => (float[1,2,3,4] t) { t = Unsqueeze<axes=[0]>(x) },
            else_branch = b () => (float[1,2,3,4] e) { e = local.f<from=1>(x) }>
    }
    <domain: "local", opset_import: ["" : 10]>
    f <from> (v) => (w) {
        c = Clip<max=0.5>(v)
        p = Pad<pads=[0,0,1,0,0,-1], value=0.25>(c)
        s = Softmax<axis: int = @from>(p)
        w = Unsqueeze<axes=[0]>(s)
    }"""
    result = raise_to(rwc, source, 18)
    assert result.functions[0].opset_import[0].version == 18


@pytest.mark.parametrize("target", [24, 25])
def test_a_mask_of_the_lowest_float_keeps_its_meaning(rwc, target):
    """By the specification only -inf hides a key, at every opset. Runtimes differ."""
    source = """g (float[1,1,3,4] q, float[3,3] m) => (float[1,1,3,4] y) {
        y = Attention(q, q, q, m) }"""
    low = np.finfo(np.float32).min
    mask = np.array([[low, low, low], [low, 0, low], [low, 0, 0]], np.float32)
    q = noise(1, 1, 3, 4)
    rwc("apply", "--opset", target, rwc.model(source, opset=23, ir_version=11), "-o", "out.onnx")
    [y] = ReferenceEvaluator(str(rwc.folder / "out.onnx")).run(None, {"q": q, "m": mask})
    np.testing.assert_allclose(y[0, 0, 0], q[0, 0].mean(0), atol=1e-6)


def test_old_broadcasting_is_aligned_at_its_axis(rwc):
    source = (
        "g (float[2,3,3] x, float[3] b) => (float[2,3,3] y) { y = Sub<broadcast=1, axis=1>(x, b) }"
    )
    result = raise_to(rwc, parse(source, opset=6), 13, judged=False)
    x, b = noise(2, 3, 3), noise(3)
    np.testing.assert_array_equal(run(result, x=x, b=b)[0], x - b[:, None])


def test_group_normalization_gets_a_scale_for_each_channel(rwc):
    source = """g (float[1,4,3] x) => (float[1,4,3] y) <float[2] s = {2, 3}, float[2] b = {0, 1}> {
        y = GroupNormalization<num_groups=2>(x, s, b)
    }"""
    result = raise_to(rwc, source, 21, judged=False)
    x = noise(1, 4, 3)
    groups = x.reshape(2, 6)
    normal = (groups - groups.mean(1, keepdims=True)) / np.sqrt(groups.var(1, keepdims=True) + 1e-5)
    expected = (normal * [[2], [3]] + [[0], [1]]).reshape(x.shape)
    np.testing.assert_allclose(run(result, x=x)[0], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("opset", "body", "reason"),
    [
        (11, f'y = Resize<mode="linear", {TF_PIXELS}>(x, s, s)', "no mode tf_half_pixel_for_nn"),
        (9, "y, m, v, a, b = BatchNormalization(x, s, s, s, s)", "training outputs"),
        (10, "d, mask = Dropout(x) y = Cast<to=1>(mask)", "no well-defined mask output"),
        (9, "y = GivenTensorFill(x)", "GivenTensorFill is no standard operator"),
    ],
)
def test_a_node_that_cannot_be_converted_is_named(rwc, opset, body, reason):
    model = parse(f"g (float[1,4,2,2] x, float[4] s) => (float[?,?,?,?] y) {{ {body} }}", opset)
    model.graph.node[0].name = "/head/odd"
    error = rwc("apply", "--opset", 21, rwc.model(model), "-o", "out.onnx", status=1).stderr
    assert '"/head/odd"' in error
    assert reason in error
    assert not (rwc.folder / "out.onnx").exists()


def test_an_unknown_opset_is_wrong_usage(rwc):
    path = rwc.model("g (float[2] x) => (float[2] y) { y = Relu(x) }", opset=18)
    assert "unknown" in rwc("apply", "--opset", 99, path, "-o", "out.onnx", status=2).stderr
