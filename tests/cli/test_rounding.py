"""The engine's guard of `rounds` rules: where they are declined, and where they still fire."""

import numpy as np
import onnx
import pytest

from judge import open_session
from support import count_ops, parse

# It multiplies in place of a division, wherever the engine lets it.
THIRD = "rule third {} match x / 3 replace x * (1 / 3)"
CONSTANTS = """<float three = {3}, float zero = {0}, float one = {1}, float tiny = {1e-9},
    float eps = {1e-6},
    float half = {0.5}, float two = {2}, float magic = {12582912}, int64[1] k = {1}, int64 n = {2},
    float[1] image = {1}>"""

MAGNIFIERS = {
    "floor": "y = Floor(h)",
    "round": "y = Round(h)",
    "mod": "y = Mod<fmod=1>(h, one)",
    "integer": "y = Cast<to=2>(h)",
    "like_integer": "y = CastLike(h, k)",
    "bool": "y = Cast<to=9>(h)",
    "range": "y = Range(zero, h, one)",
    "scales": "s = Concat<axis=0>(h) y = Resize(image, , s)",
    "adding": "a = Add(h, magic) y = Sub(a, magic)",
    "greater": "y = Greater(h, one)",
    "equal": "y = Equal(one, h)",
    "ramp": "a = Sub(h, one) y = Div(a, tiny)",
    "sign": "y = Sign(h)",
    "argmax": "y = ArgMax(h)",
    "top": "v, y = TopK(h, k)",
    "log": "y = Log(h)",
    "log_with_epsilon": "a = Abs(h) b = Add(a, tiny) y = Log(b)",
    "root": "y = Sqrt(h)",
    "power": "y = Pow(h, half)",
    "exponent": "y = Pow(x, h)",
    "divisor": "y = Div(one, h)",
    "norm_without_epsilon": "a = ReduceL2(h) y = Div(x, a)",
    "tiny_epsilon": "a = Mul(h, h) b = ReduceMean(a) e = Add(b, tiny) r = Sqrt(e) y = Div(h, r)",
    "fused_tiny_epsilon": "y = LayerNormalization<epsilon = 1e-12>(h, image)",
    "ramp_of_a_distance": "a = Sub(h, one) b = Abs(a) y = Div(b, tiny)",
    "unique": "y = Unique(h)",
    "sine": "y = Sin(h)",
    "quantizer": "y = QuantizeLinear(h, one)",
    "unknown_operator": "y = com.acme.Unknown(h)",
    "far_away": "a = Tanh(h) b = Mul(a, x) r = Relu(b) y = Floor(r)",
    "sequence": "s = SequenceConstruct(h) a = ConcatFromSequence<axis=0>(s) y = Floor(a)",
    "captured": """y = If(c) <then_branch = t () => (a) { a = Floor(h) },
                              else_branch = e () => (b) { b = Neg(x) }>""",
    "loop_input": """y = Loop(n, , h) <body = b (i, go, v) => (on, w) {
                         on = Identity(go) w = Floor(v) }>""",
    "argument": "y = local.Whole(x, h)",
}
HARMLESS = {
    "output": "y = Neg(h)",
    "dividend": "y = Div(h, x)",
    "square": "y = Pow(h, two)",
    "shape": "s = Shape(h) f = Cast<to=1>(s) y = Floor(f)",
    "narrower_float": "y = Cast<to=10>(h)",
    "type_only": "a = CastLike(x, h) y = Floor(a)",
    "resized_image": "y = Resize(h, , image)",
    "norm": "a = Mul(h, h) b = ReduceMean(a) e = Add(b, eps) r = Sqrt(e) y = Div(h, r)",
    "fused_norm": "y = LayerNormalization(h, image)",
    "softmax": "e = Exp(h) s = ReduceSum(e) y = Div(e, s)",
    "log_of_one_more": "a = Abs(h) b = Add(a, one) y = Log(b)",
    "quantizer_after_a_curve": "a = Tanh(h) y = QuantizeLinear(a, one)",
    "other_argument": "y = local.Whole(h, x)",
}


def model_of(body, functions=""):
    imports = '<ir_version: 10, opset_import: ["" : 18, "com.acme" : 1, "local" : 1]>'
    whole = """<domain: "local", opset_import: ["" : 18]>
        Whole (a, b) => (y) { f = Floor(b) y = Add(a, f) }"""
    graph = f"g (float[1] x, bool c) => (y) {CONSTANTS} {{ {body} }}"
    return onnx.parser.parse_model("\n".join([imports, graph, whole, functions]))


def fires(rwc, model, *flags, rules="", modifier="rounds"):
    rules = rwc.write("r.rw", f"{THIRD.format(modifier)}\n{rules}")
    result = rwc("apply", "-r", rules, *flags, rwc.model(model), "-o", "out.onnx")
    return "  r.third\n" in result.stdout.split("Matched, but declined")[0]


@pytest.mark.parametrize("name", MAGNIFIERS)
def test_only_a_rule_that_rounds_is_declined_ahead_of_a_magnifier(rwc, name):
    model = model_of(f"h = Div(x, three) {MAGNIFIERS[name]}")
    assert not fires(rwc, model)
    assert fires(rwc, model, modifier="")
    assert fires(rwc, model, "--allow-rounding")


@pytest.mark.parametrize("name", HARMLESS)
def test_it_fires_where_a_last_bit_stays_small(rwc, name):
    assert fires(rwc, model_of(f"h = Div(x, three) {HARMLESS[name]}"))


@pytest.mark.parametrize(
    "body",
    [
        """h = If(c) <then_branch = t () => (a) { a = Div(x, three) },
                      else_branch = e () => (b) { b = Neg(x) }>  y = Floor(h)""",
        """y = Loop(n, , x) <body = b (i, go, v) => (on, w) {
               on = Identity(go) f = Floor(v) w = Div(f, three) }>""",
        "h = local.Third(x) y = Floor(h)",
    ],
    ids=["branch", "next_iteration", "function"],
)
def test_a_last_bit_is_followed_out_of_a_body(rwc, body):
    third = """<domain: "local", opset_import: ["" : 18]>
        Third (a) => (y) { t = Constant<value_float = 3.0>() y = Div(a, t) }"""
    # Inside a function no shape is known, so the rule there asks for none.
    rule = "rule third {} match y = x / const c replace x * Reciprocal(c)"
    for modifier, divisions in (("rounds", 1), ("", 0)):
        model = model_of(body, third)
        result = rwc.apply(model, rules=rule.format(modifier), judged=False)
        assert count_ops(result)["Div"] == divisions


def test_a_step_inside_a_declared_operator_counts(rwc):
    rules = 'domain acme = "com.acme" version 1\nop acme::Unknown(a, b) means a + Floor(b)'
    assert not fires(rwc, model_of("h = Div(x, three) y = com.acme.Unknown(x, h)"), rules=rules)
    assert fires(rwc, model_of("h = Div(x, three) y = com.acme.Unknown(h, x)"), rules=rules)


def test_the_guard_follows_the_edits_of_a_round(rwc):
    """The first rule has the model analysed, and the second then makes a step."""
    rules = """rule first priority 2 rounds match Cosh(x) replace (Exp(x) + Exp(-x)) * 0.5
        rule second priority 1 match Neg(v @ Div) replace Floor(v)"""
    assert not fires(rwc, model_of("h = Div(x, three) a = Neg(h) y = Cosh(a)"), rules=rules)


def test_a_step_that_is_gone_holds_nothing_back(rwc):
    rules = "rule gone priority -1 match Floor(v) replace Neg(v)"
    assert fires(rwc, model_of("h = Div(x, three) y = Floor(h)"), rules=rules)


def network(last, weights, first="Identity(h)"):
    model = parse(f"""g (float[1,8] x) => (y) <float three = {{3}}> {{
        h = Div(x, three) i = {first} a = MatMul(i, u) b = MatMul(a, v) c = MatMul(b, w)
        y = {last}(c) }}""")
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(weights().astype(np.float32), name) for name in "uvw"
    )
    return model


def test_trained_weights_make_a_threshold_harmless_but_not_a_step(rwc):
    rng = np.random.default_rng(0)
    assert fires(rwc, network("ArgMax", lambda: rng.standard_normal((8, 8))))
    assert not fires(rwc, network("Floor", lambda: rng.standard_normal((8, 8))))
    assert not fires(rwc, network("ArgMax", lambda: rng.integers(-99, 99, (8, 8))))
    assert not fires(rwc, network("ArgMax", lambda: np.full((8, 8), 0.1)))


@pytest.mark.parametrize(
    ("angle", "is_large"),
    [
        ("angle = Mul(c, three)", False),
        ("f = Mul(c, thirty) angle = Div(f, three)", False),
        ("s = CumSum(c, axis) angle = Tanh(s)", False),
        ("f = Mul(thirty, c) g = Mul(f, thirty) angle = Transpose(g)", True),
        ("f = Div(c, small) angle = Add(c, f)", True),
        ("angle = Mul(c, octaves)", True),
        ("s = CumSum(c, axis) angle = Mul(s, three)", True),
    ],
)
def test_trained_weights_do_not_make_a_large_angle_harmless(rwc, angle, is_large):
    model = parse(f"""g (float[1,8] x) => (y) <float three = {{3}}, float thirty = {{30}},
        float small = {{0.005}}, float[2,1] octaves = {{1, -512}}, int64 axis = {{1}}> {{
        h = Div(x, three) c = Add(h, bias) {angle} y = Sin(angle) }}""")
    bias = np.random.default_rng(0).standard_normal((8, 8)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(bias, "bias"))
    assert fires(rwc, model) != is_large
    assert fires(rwc, model, "--allow-rounding")


def test_weights_without_a_bias_leave_a_cancelled_sum_at_zero(rwc):
    rng = np.random.default_rng(0)
    assert fires(rwc, network("Sign", lambda: rng.standard_normal((8, 8)), "Neg(h)"))
    assert not fires(rwc, network("Sign", lambda: rng.standard_normal((8, 8)), "Sub(h, three)"))


def test_a_clipped_value_is_exact_again(rwc):
    model = parse("""g (float[4,16] x) => (y)
        <float zero = {0}, float one = {1}, float ten = {10}, float k = {25.5}, float top = {255}> {
        h = Add(x, bias) c = Clip(h, zero, ten) a = Mul(c, k) b = Div(a, top) d = Sub(one, b)
        y = Sqrt(d) }""")
    bias = np.random.default_rng(0).standard_normal(16).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(bias, "bias"))
    result = rwc.apply(model, judged=False)
    assert not run(result, x=np.full((4, 16), 20, np.float32)).any()


def test_a_large_factor_is_not_folded_into_a_filter_that_cancels(rwc):
    source = """g (float[1,1,3] x) => (y)
        <float[1,1,3] w = {1, -3, 2}, float nine = {9}, float huge = {1e6}>
        { c = Conv(x, w) a = Div(c, nine) b = Mul(a, huge) y = Tanh(b) }"""
    result = rwc.apply(source, judged=False)
    for level in range(1, 256, 17):
        assert not run(result, x=np.full((1, 1, 3), level, np.float32)).any()


def test_a_small_epsilon_keeps_its_digits_in_float16(rwc):
    model = parse("""g (float16[1,1,1] x) => (y)
        { c = Conv(x, w) y = BatchNormalization<epsilon = 1e-7>(c, scale, zero, zero, zero) }""")
    constants = {"w": [[[1]]], "scale": [2**-10], "zero": [0]}
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.float16(v), name) for name, v in constants.items()
    )
    result = rwc.apply(model, judged=False)
    assert count_ops(result) == {"Conv": 1}
    y = run(result, x=np.ones((1, 1, 1), np.float16)).item()
    assert y == pytest.approx(2**-10 / 1e-7**0.5, rel=2e-3)


def test_explain_names_the_step(rwc):
    rules = rwc.write("r.rw", THIRD.format("rounds"))
    model = rwc.model(model_of("h = Div(x, three) y = Floor(h)"))
    said = rwc("explain", "-r", rules, "third", model).stdout
    assert 'a large error in the "Floor" node that computes "y"' in said


def run(model, **inputs):
    return open_session(model).run(None, inputs)[0]


def test_a_box_blur_keeps_every_grey(rwc):
    source = f"""g (uint8[256,1,5,5] x) => (uint8[256,1,1,1] y)
        <float[1,1,5,5] w = {{{", ".join("1" * 25)}}}, float n = {{25}}>
        {{ f = Cast<to=1>(x) s = Conv(f, w) m = Div(s, n) y = Cast<to=2>(m) }}"""
    greys = np.arange(256, dtype=np.uint8)
    images = np.tile(greys.reshape(-1, 1, 1, 1), (5, 5))
    assert run(rwc.apply(source), x=images).ravel().tolist() == greys.tolist()


def test_a_resized_image_keeps_its_height(rwc):
    source = """g (float[1,1,H,1] x) => (float[1,1,?,1] y)
        <int64[1] i = {2}, float[1] n = {224}, float[1] one = {1}> {
        s = Shape(x) h = Gather(s, i) f = Cast<to=1>(h) r = Reciprocal(f) k = Mul(r, n)
        scales = Concat<axis=0>(one, one, k, one) y = Resize(x, , scales) }"""
    result = rwc.apply(source)
    for height in (23, 41, 47, 55):
        image = np.ones((1, 1, height, 1), np.float32)
        assert run(result, x=image).shape == run(parse(source), x=image).shape


@pytest.mark.parametrize(
    "layer",
    [
        "r = Unsqueeze(x, last) h = Conv(r, filter, one)",
        "h = Gemm(x, w, one)",
        "h = BatchNormalization<epsilon=0.0>(x, minus, one, zero, one)",
    ],
)
def test_an_epsilon_still_keeps_a_logarithm_finite(rwc, layer):
    source = f"""g (float[1,1] x) => (y)
        <float[1,1] w = {{-1}}, float[1,1,1] filter = {{-1}}, float[1] one = {{1}},
         float[1] minus = {{-1}}, float[1] zero = {{0}}, float eps = {{1e-9}},
         int64[1] last = {{2}}>
        {{ {layer} e = Add(h, eps) y = Log(e) }}"""
    result = rwc.apply(source, judged=False)
    assert run(result, x=np.ones((1, 1), np.float32)).item() == pytest.approx(np.log(1e-9))


def test_a_logarithm_ahead_of_a_step_is_left_to_the_runtime(rwc):
    """A bucket of relative positions lies exactly on a whole number at each power of two."""
    source = """g () => (int64[3] y, float[3] z)
        <float[3] p = {2, 4, 8}, float[3] q = {2, 4, 9}, float half = {0.5},
         float k = {0.6931472}> {
        l = Log(p) d = Div(l, k) r = Pow(q, half) s = Add(d, r) y = Cast<to=7>(s) z = Log(q) }"""
    assert count_ops(rwc.apply(source)) == {"Log": 1, "Div": 1, "Add": 1, "Cast": 1}
