"""A fused kernel computes its subgraph on awkward data too, and on every release."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import judge
from support import RELEASE, count_ops, parse

pytestmark = pytest.mark.every_release

SHAPE = (2, 16, 16)
CENTRE = "m = ReduceMean<axes = [-1]>({0})\n d = Sub({0}, m)\n"
SCALE = """q = Pow({0}, two)\n v = ReduceMean<axes = [-1]>(q)\n ve = Add(v, eps)\n r = Sqrt(ve)
    n = Div({0}, r)\n scaled = Mul(n, g)\n"""
LAYER_NORM = CENTRE + SCALE.format("d") + "y = Add(scaled, b)"
RMS_NORM = SCALE + "y = Identity(scaled)"
GELU = """u = Div({0}, root)\n e = Erf(u)\n t = Add(e, one)\n p = Mul({0}, t)\n y = Mul(p, half)"""
TANH_GELU = """c = Pow({0}, three)\n k = Mul(c, cubic)\n s = Add({0}, k)\n u = Mul(s, slope)
    e = Tanh(u)\n t = Add(e, one)\n p = Mul({0}, t)\n y = Mul(p, half)"""
RELU6 = "s = Add(x, three)\n c = Clip(s, zero, six)\n"
CONV = "image = Unsqueeze(x, last)\n c = Conv(image, filters, b)\n"
GEMM = "rows = Flatten<axis = 2>(x)\n c = Gemm(rows, w, b)\n"

# Each subgraph takes x to y, and is followed by what some pack makes of it in float.
SUBGRAPHS = {
    "layer norm": (LAYER_NORM.format("x"), "LayerNormalization"),
    "residual layer norm": ("z = Add(x, skip)\n" + LAYER_NORM.format("z"), "LayerNormalization"),
    "channel norm": (LAYER_NORM.format("x").replace("[-1]", "[1]"), "LayerNormalization"),
    "rms norm": (RMS_NORM.format("x"), "SimplifiedLayerNormalization"),
    "residual rms norm": (
        "z = Add(x, skip)\n" + RMS_NORM.format("z"),
        "SkipSimplifiedLayerNormalization",
    ),
    "group norm": (
        """a = Reshape(x, groups)\n n = InstanceNormalization(a, g, b)\n s = Shape(x)
        y = Reshape(n, s)""",
        "InstanceNormalization",
    ),
    "gelu": (GELU.format("x"), "Gelu"),
    "biased gelu": ("z = Add(x, b)\n" + GELU.format("z"), "BiasGelu"),
    "tanh gelu": ("z = Add(x, b)\n" + TANH_GELU.format("z"), "FastGelu"),
    "swish": ("s = Sigmoid(x)\n y = Mul(x, s)", "QuickGelu"),
    "steep swish": ("u = Mul(x, root)\n s = Sigmoid(u)\n y = Mul(x, s)", "QuickGelu"),
    "hard sigmoid": (RELU6 + "y = Div(c, six)", "HardSigmoid"),
    "hard swish": (RELU6 + "p = Mul(x, c)\n y = Div(p, six)", "HardSwish"),
    "softplus": ("e = Exp(x)\n s = Add(e, one)\n y = Log(s)", "Exp"),
    "mish": ("s = Softplus(x)\n t = Tanh(s)\n y = Mul(x, t)", "Mish"),
    "softsign": ("a = Abs(x)\n s = Add(a, one)\n y = Div(x, s)", "Softsign"),
    "leaky relu": ("p = Mul(x, half)\n y = Max(x, p)", "LeakyRelu"),
    "sigmoid": ("n = Neg(x)\n e = Exp(n)\n s = Add(e, one)\n y = Reciprocal(s)", "Exp"),
    "softmax": (
        """m = ReduceMax<axes = [-1]>(x)\n d = Sub(x, m)\n e = Exp(d)\n s = ReduceSum(e, last)
        y = Div(e, s)""",
        "Softmax",
    ),
    "unshifted softmax": ("e = Exp(x)\n s = ReduceSum(e, last)\n y = Div(e, s)", "Exp"),
    "log softmax": ("p = Softmax(x)\n y = Log(p)", "Softmax"),
    "log sum exp": ("e = Exp(x)\n s = ReduceSum(e, last)\n y = Log(s)", "Exp"),
    "l1": ("a = Abs(x)\n y = ReduceSum(a, last)", "ReduceL1"),
    "l2": ("q = Mul(x, x)\n s = ReduceSum(q, last)\n y = Sqrt(s)", "ReduceL2"),
    "pool": ("i = Unsqueeze(x, last)\n y = ReduceMean<axes = [2, 3]>(i)", "GlobalAveragePool"),
    "conv relu": (CONV + "y = Relu(c)", "FusedConv"),
    "conv clip": (CONV + "y = Clip(c, zero, six)", "FusedConv"),
    "conv sigmoid": (CONV + "y = Sigmoid(c)", "FusedConv"),
    "conv tanh": (CONV + "y = Tanh(c)", "FusedConv"),
    "conv leaky": (CONV + "y = LeakyRelu(c)", "FusedConv"),
    "conv hard sigmoid": (CONV + "y = HardSigmoid(c)", "FusedConv"),
    "conv residual": (CONV + "s = Add(c, image)\n y = Relu(s)", "Conv"),
    "gemm relu": (GEMM + "y = Relu(c)", "FusedGemm"),
    "gemm sigmoid": (GEMM + "y = Sigmoid(c)", "FusedGemm"),
    "gemm softplus": (GEMM + "y = Softplus(c)", "FusedGemm"),
    "scaled product": (
        "t = Transpose<perm = [0, 2, 1]>(skip)\n p = MatMul(x, t)\n y = Div(p, six)",
        "FusedMatMul",
    ),
}
NUMBERS = {
    "zero": 0,
    "half": 0.5,
    "one": 1,
    "two": 2,
    "three": 3,
    "six": 6,
    "sixteen": 16,
    "eps": 1e-3,
    "root": 2**0.5,
    "cubic": 0.044715,
    "slope": 0.7978845608,
}


def awkward_inputs():
    normal = np.random.default_rng(0).standard_normal(SHAPE)
    yield "normal", normal
    yield "off centre", normal + 300
    yield "blank", np.full(SHAPE, 255.25)
    yield "zero", normal * 0
    yield "tiny", normal * 1e-4
    yield "wide", normal * 15
    yield "low", normal * 3 - 25
    yield "masked", np.where(normal > 0, normal, -1e4)
    for special in (np.nan, np.inf, -np.inf):
        for where in ((0, 0, 0), (1, 2, 5), (1, 3)):
            x = normal.copy()
            x[where] = special
            yield f"{special} at {where}", x
    yield "empty", normal[:0]


def build(body, dtype):
    kind = "float" if dtype == "float32" else dtype
    model = parse(f"g ({kind}[N,16,16] x) => (y) {{ skip = Abs(x)\n {body} }}", opset=17)
    rng = np.random.default_rng(1)
    shapes = {"g": 16, "b": 16, "w": (16, 16), "filters": (16, 16, 1, 1)}
    floats = NUMBERS | {name: rng.uniform(-1, 1, shape) for name, shape in shapes.items()}
    constants = {name: np.array(value, dtype) for name, value in floats.items()}
    constants |= {"last": np.array([-1]), "groups": np.array([0, 16, 16])}
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in constants.items())
    model.graph.output[0].CopyFrom(
        helper.make_tensor_value_info("y", helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), None)
    )
    return onnx.shape_inference.infer_shapes(model)


def faults(before, after, dtype, has_root):
    """Where `after`, with optimizations off or on, differs from `before` as it is written."""
    original = judge.open_session(before)
    results = {level: judge.open_session(after, level) for level in (False, True)}
    tolerance = 1e-3 if dtype == "float32" else 2e-2
    for name, x in awkward_inputs():
        if has_root and "inf" in name and RELEASE < (1, 21):
            continue  # There the original is wrong: Sqrt makes NaN of an infinity.
        feeds = {"x": x.astype(dtype)}
        want = original.run(None, feeds)[0].astype(float)
        scale = np.abs(want[np.isfinite(want)]).max(initial=0)
        for level, session in results.items():
            got = session.run(None, feeds)[0].astype(float)
            if got.shape != want.shape or not np.allclose(
                got, want, tolerance, tolerance * scale, equal_nan=True
            ):
                yield f"{name}{', optimized' if level else ''}"


@pytest.mark.parametrize(
    ("usual", "spelling"),
    [
        ("n = Div(d, r)", "i = Reciprocal(r) n = Mul(d, i)"),
        ("d = Sub(x, m)", "less = Neg(m) d = Add(x, less)"),
        ("d = Sub(x, m)", "s = Shape(x) wide = Expand(m, s) d = Sub(x, wide)"),
        ("m = ReduceMean<axes = [-1]>(x)", "t = ReduceSum(x, last) m = Div(t, sixteen)"),
        (
            "v = ReduceMean<axes = [-1]>(q)",
            "t = ReduceMean<axes = [2], keepdims = 0>(q) v = Unsqueeze(t, last)",
        ),
    ],
)
def test_simplifying_hands_the_runtime_no_layer_norm_to_fuse(rwc, usual, spelling):
    body = LAYER_NORM.format("x")
    assert usual in body
    before = rwc.model(build(body.replace(usual, spelling), "float32"))
    assert count_ops(rwc.apply(before, judged=False))["Div"] == 1
    assert list(faults(before, rwc.folder / "out.onnx", "float32", True)) == []


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("name", SUBGRAPHS)
def test_a_kernel_computes_its_subgraph(rwc, name, dtype):
    body, fused = SUBGRAPHS[name]
    before = rwc.model(build(body, dtype))
    newest = ["--set", f"min_ort_version={RELEASE[0]}.{RELEASE[1]}"]
    opset = ["--opset", 21 if RELEASE < (1, 23) else 23]
    built, found = set(), {}
    for flags in (["ort"], ["ort", *newest], ["onnx", *opset], ["onnx", *opset, *newest]):
        built |= set(count_ops(rwc.apply(before, "-r", *flags, judged=False)))
        if wrong := list(faults(before, rwc.folder / "out.onnx", dtype, "Sqrt" in body)):
            found[" ".join(map(str, flags))] = wrong
    assert not found
    assert fused in built or dtype == "float16"


@pytest.mark.parametrize(
    "body",
    [
        "r = ReduceMean<axes = [-1]>(x)",
        "r = ReduceSum<keepdims = 0>(x, last)",
        "r = ArgMax<axis = -1>(x)",
    ],
)
def test_an_empty_batch_is_still_reduced_without_the_reshape(rwc, body):
    source = f"""g (float[N,3,4] x) => (y) <int64[1] last = {{-1}}, int64[2] rows = {{-1, 3}}>
                 {{ {body} s = Reshape(r, rows) y = Abs(s) }}"""
    assert "Reshape" not in count_ops(rwc.apply(parse(source, opset=17), judged=False))
    feeds = {"x": np.ones((0, 3, 4), np.float32)}
    assert judge.open_session(rwc.folder / "out.onnx").run(None, feeds)[0].shape == (0, 3)


@pytest.mark.parametrize("pack", ["default", "ort"])
@pytest.mark.parametrize(
    "body",
    [
        "t = Transpose<perm = [0, 2, 1]>(x)  y = MatMul(x, t)",
        "t = Transpose<perm = [0, 2, 1]>(z)  y = MatMul(t, z)",
        "p = MatMul(x, z)  y = Transpose<perm = [0, 2, 1]>(p)",
        'y = Einsum<equation = "bik,bjk->bij">(x, x)',
    ],
)
def test_every_product_of_no_terms_is_zero(rwc, pack, body):
    """--check tries K = 0, in memory that does not hold zeros by chance."""
    model = rwc.model(f"g (float[2, 3, K] x, float[2, K, 3] z) => (float[2, 3, 3] y) {{ {body} }}")
    for flags in ([], ["--set", f"min_ort_version={RELEASE[0]}.{RELEASE[1]}"]):
        rwc("apply", "--check", "--dry-run", "-r", pack, *flags, model)


def test_the_addend_of_a_product_of_no_terms_is_scaled(rwc):
    source = """g (float[2, K] a, float[K, 3] b, float[3] c) => (float[2, 3] y) <float k = {2}>
                { p = Gemm(a, b, c)  y = Mul(p, k) }"""
    for flags in ([], ["--set", f"min_ort_version={RELEASE[0]}.{RELEASE[1]}"]):
        rwc("apply", "--check", "--dry-run", *flags, rwc.model(source))


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_an_average_counts_the_padding_that_was_folded_into_it(rwc, rank):
    x = np.ones((1, 1, *[3] * rank), np.float32)
    for pads in itertools.product([0, 1], repeat=2 * rank):
        before, after = pads[:rank], pads[rank:]
        amounts = ", ".join(map(str, [0, 0, *before, 0, 0, *after]))
        source = f"""g (float{list(x.shape)} x) => (y) <int64[{2 * rank + 4}] p = {{{amounts}}}>
            {{ t = Pad(x, p)  a = AveragePool<kernel_shape = {[3] * rank}>(t)  y = Neg(a) }}"""
        rwc.apply(parse(source, opset=19, ir_version=9), judged=False)
        y = judge.open_session(rwc.folder / "out.onnx").run(None, {"x": x})[0]
        assert y.flat[-1] == pytest.approx(-((2 / 3) ** sum(after))), pads


@pytest.mark.skipif(RELEASE < (1, 27), reason="the original gives NaN, or does not load")
def test_a_hidden_key_stays_hidden_behind_a_large_float16_score(rwc):
    """The first query's scores are -56,500 and 33,200. is_causal only takes 65,504 off."""
    source = "g (float16[1,1,2,2] q, float16[1,1,2,2] k) => (y) { y = Attention(q, k, k, mask) }"
    model = parse(source, opset=23)
    mask = np.array([[0, -np.inf], [0, 0]], np.float16)
    model.graph.initializer.append(numpy_helper.from_array(mask, "mask"))
    rwc.apply(model, "-r", "onnx", judged=False)
    q, k = np.array([[34, 32, 1, 1], [-2462, 110, -93, 1562]], np.float16).reshape(2, 1, 1, 2, 2)
    y = judge.open_session(rwc.folder / "out.onnx").run(None, {"q": q, "k": k})[0]
    assert y[0, 0, 0].tolist() == [-2462, 110]
