"""What rwc compare and rwc apply --check try beyond ordinary inputs, and on which runtime."""

import os
import platform
import re
import signal
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from support import RELEASE, parse
from tracing import resume, stop_after

PACKAGE = Path(onnxruntime.__file__).parent
COPY = "g (float[N, 4] x) => (float[N, 4] y) { y = Identity(x) }"


def compare(rwc, first, second, *flags, status=0, **versions):
    paths = rwc.model(first, "a.onnx", **versions), rwc.model(second, "b.onnx", **versions)
    return rwc("compare", *flags, *(path.name for path in paths), status=status).stdout


def hard_runs(rwc, first, second, **versions):
    """The report on two models that agree on ordinary inputs, and differ on others."""
    compare(rwc, first, second, "--quick", **versions)
    compare(rwc, first, first, **versions)
    return compare(rwc, first, second, status=1, **versions)


def test_off_centre_inputs(rwc):
    head = "g (float[2, 16] x) => (float[2, 1] y) <int64[1] a = {1}> { m = ReduceMean(x, a) "
    two_passes = head + "d = Sub(x, m) s = Mul(d, d) y = ReduceMean(s, a) }"
    one_pass = head + "s = Mul(x, x) t = ReduceMean(s, a) u = Mul(m, m) y = Sub(t, u) }"
    assert "floats around 1000" in hard_runs(rwc, two_passes, one_pass)


def test_constant_inputs(rwc):
    head = "g (float[4] x) => (float[4] y) <float k = {1}, float e = {1e-9}> { "
    guarded = head + "d = Sub(x, k) a = Abs(d) s = Add(a, e) y = Log(s) }"
    report = hard_runs(rwc, guarded, head + "d = Sub(x, k) a = Abs(d) y = Log(a) }")
    assert "every element 1" in report
    assert "against -inf" in report


def test_padding_on_the_left(rwc):
    head = "g (int64[B, S] attention_mask) => (int64[B, 1] y) <int64[1] a = {1}, int64[1] z = {0}> "
    first_token = head + "{ y = Gather<axis = 1>(attention_mask, z) }"
    any_token = head + "{ y = ReduceMax(attention_mask, a) }"
    assert "padding on the left" in hard_runs(rwc, first_token, any_token)


@pytest.mark.parametrize(("side", "row"), [("left", 0), ("right", -1)])
def test_padded_rows_of_floats(rwc, side, row):
    head = f"g (float[2, 6, 4] x) => (float[2, 4] y) <int64 i = {{{row}}}, float e = {{1e-30}}> {{"
    head += "r = Gather<axis = 1>(x, i) a = Abs(r) "
    guarded = head + "s = Add(a, e) y = Div(r, s) }"
    assert f"padding on the {side}" in hard_runs(rwc, guarded, head + "y = Div(r, a) }")


@pytest.mark.parametrize(
    ("hidden", "contents"), [("-3.4028235e38", "padding on"), ("-inf", "padding of -inf on")]
)
def test_a_bias_of_scores_hides_every_key_from_some_queries(rwc, hidden, contents):
    """The second model gives 7 for such a query."""
    head = f"""g (float[2, 1, 6, 6] s, float[2, 1, 6, 6] bias) => (float[2, 1, 6, 6] y)
        <int64[1] last = {{-1}}, float k = {{7}}, float zero = {{0}}, float low = {{{hidden}}}> {{
        t = Add(s, bias) p = Softmax(t) lost = IsNaN(p) q = Where(lost, zero, p) """
    wrong = head + "m = ReduceMax(bias, last) blind = Equal(m, low) y = Where(blind, k, q) }"
    assert f"{contents} the left" in hard_runs(rwc, head + "y = Identity(q) }", wrong)


def length_of(name):
    return f"""g (float[N] a, float[N] b) => (int64[1] n, float[?] y) {{
        n = Shape({name})  y = Concat<axis = 0>(a, b) }}"""


def test_axes_that_share_a_name_get_different_sizes(rwc):
    assert "axis 0 of b=" in hard_runs(rwc, length_of("a"), length_of("b"))
    compare(rwc, length_of("a"), length_of("b"), "--same-dims")
    compare(rwc, length_of("a"), length_of("b"), "--dim", "N=3")


def test_only_sizes_that_the_first_model_accepts_count(rwc):
    first, second = (
        length_of(name).replace("Concat<axis = 0>", "MatMul").replace("[?]", "") for name in "ab"
    )
    compare(rwc, first, second)


def test_check_follows_same_dims(rwc):
    rules = "rule r match Shape(Concat(a, b, axis=0)) replace Shape(a) * 2"
    flags = "apply", "--check", "--dry-run", "-r", rwc.write("r.rw", rules)
    model = rwc.model(
        "g (float[N] a, float[N] b) => (int64[1] n) { y = Concat<axis = 0>(a, b)  n = Shape(y) }"
    )
    assert "[1] r.r" in rwc(*flags, model, status=1).stderr
    assert "r.r" in rwc(*flags, "--same-dims", model).stdout


def test_check_accepts_a_refusal_of_an_empty_batch_only_from_a_nonempty_rule(rwc):
    model = rwc.model(
        "g (float[2, 3, N] x) => (float[2, 3, 1] y) { y = ReduceMean<axes = [2]>(x) }", opset=13
    )

    def check(modifier, status):
        rule = f"rule r {modifier} match ReduceMean(x, [2]) replace GlobalAveragePool(x)"
        flags = "--check", "--dry-run", "-r", rwc.write("r.rw", rule)
        return rwc("apply", *flags, model, status=status)

    assert "N=0" in check("", 1).stderr
    assert "refuses an empty input" in check("nonempty", 0).stdout


def test_a_nonempty_rule_excuses_no_operator_that_it_did_not_build(rwc):
    model = """g (float[2, 3, N] x, float[4] a) => (float[2, 3, 1] y, float[4] b) {
        y = ReduceMean<axes = [2]>(x)  b = Neg(a) }"""
    rules = """rule harmless nonempty match Neg(a) replace a * -1
               rule pool match ReduceMean(x, [2]) replace GlobalAveragePool(x)"""
    flags = "--check", "--dry-run", "-r", rwc.write("r.rw", rules)
    report = rwc("apply", *flags, rwc.model(model, opset=13), status=1).stderr
    assert "N=0" in report
    assert "r.pool" in report.split("The first firing that makes it differ")[1]


@pytest.mark.every_release
@pytest.mark.parametrize("pack", ["default", "ort"])
def test_the_excuse_follows_a_node_that_is_fused_further(rwc, pack):
    """1.19 refuses a Gemm of no terms. Both `ort` and the runtime make it a FusedGemm."""
    model = """g (float[M, K] a, float[K, N] b, float[1] c) => (float[M, N] y) {
        p = MatMul(a, b)  s = Add(p, c)  y = Relu(s) }"""
    report = rwc("apply", "--check", "--dry-run", "-r", pack, rwc.model(model)).stdout
    assert "matmul_add_to_gemm" in report
    assert ("refuses an empty input" in report) == (RELEASE < (1, 20))


def test_a_result_that_the_runtime_never_writes_sets_no_standard(rwc):
    model = """g (int8[M, K] a, int8[K, N] b) => (float[M, N] y) {
        p = MatMulInteger(a, b)  y = Cast<to = 1>(p) }"""
    for seed in range(5):
        compare(rwc, model, model, "--seed", seed)


@pytest.mark.every_release
def test_a_result_that_the_runtime_does_not_write_never_passes_for_zeros(rwc):
    """From 1.20 to 1.31, only the first of these products of no terms is cleared."""
    head = """<ir_version: 8, opset_import: ["" : 18, "com.microsoft" : 1]>
        g (float[2, 3, 0] x) => (float[2, 3, 3] y)"""
    zeros = f"{head} <int64[3] size = {{2, 3, 3}}> {{ y = ConstantOfShape(size) }}"
    product = f"{head} {{ y = com.microsoft.FusedMatMul<transB = 1>(x, x) }}"
    is_flawed = (1, 20) <= RELEASE < (1, 32)
    report = compare(rwc, zeros, product, status=int(is_flawed))
    assert ("DIFFERS in 9 of 18" in report) == is_flawed


@pytest.mark.every_release
def test_the_second_model_also_runs_with_optimizations_on(rwc):
    """Up to 1.26, they move a FusedConv to a blocked layout, and leave its addend behind."""
    plain = "g (float[1, 16, 3, 3] x) => (float[1, 16, 3, 3] y) { c = Conv(x, w, b) y = Add(c, x) }"
    header = '<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]>'
    fused = header + plain.split("{")[0] + "{ y = com.microsoft.FusedConv(x, w, b, x) }"
    models = [parse(text, opset=17) for text in (plain, fused)]
    for model in models:
        for name, shape in ("w", (16, 16, 1, 1)), ("b", (16,)):
            numbers = np.random.default_rng(0).standard_normal(shape, np.float32)
            model.graph.initializer.append(onnx.numpy_helper.from_array(numbers, name))
    faulty = RELEASE <= (1, 26) and platform.machine() == "x86_64"
    report = compare(rwc, *models, status=int(faulty))
    runs, sets = map(int, re.search(r"(\d+) runs in all, on (\d+) sets", report).groups())
    assert runs == 2 * sets
    assert ("optimizations on" in report) == faulty


def test_a_difference_is_set_beside_what_the_optimizations_do(rwc):
    """They merge the two constants, and the Sin of a large angle magnifies the last bit."""
    chaotic = """g (float[1, 1, 64] x) => (float[1, 1, 64] y)
        <float[1, 1, 1] w = {12345.678}, float k = {7.654321}> {
        c = Conv(x, w)  m = Mul(c, k)  y = Sin(m) }"""
    report = compare(rwc, chaotic, chaotic.replace("Sin", "Cos"), status=1)
    assert float(re.search(r"own optimizations move a.onnx by (\S+)", report)[1]) > 1e-3
    assert "too numerically unstable to compare" in compare(rwc, chaotic, chaotic)
    steady = compare(rwc, COPY, COPY.replace("Identity", "Neg"), status=1)
    assert "own optimizations move a.onnx by 0\n" in steady


@pytest.mark.every_release
def test_the_release_is_the_one_that_python_imports(rwc):
    name = f"ONNX Runtime {onnxruntime.__version__} ("
    assert compare(rwc, COPY, COPY).startswith(name)
    assert name in rwc("apply", "--check", "--dry-run", "a.onnx").stdout


@pytest.mark.parametrize(
    ("variable", "packages"),
    [("PYTHONPATH", "."), ("VIRTUAL_ENV", "lib/python3.11/site-packages")],
)
def test_no_other_runtime_stands_in_for_the_environments(rwc, variable, packages):
    capi = rwc.folder / "env" / packages / "onnxruntime" / "capi"
    capi.mkdir(parents=True)
    env = {"RWC_ONNXRUNTIME": "", "PYTHONPATH": "", variable: str(rwc.folder / "env")}
    model = rwc.model(COPY)
    assert "it has no libonnxruntime" in rwc("compare", model, model, env=env, status=3).stderr
    (capi / "libonnxruntime.so.1").write_bytes(b"damaged")
    assert (
        "can't load the ONNX Runtime in" in rwc("compare", model, model, env=env, status=3).stderr
    )
    (capi / "libonnxruntime.so.1").unlink()
    (capi / "libonnxruntime.so.1").symlink_to(next((PACKAGE / "capi").glob("libonnxruntime.so*")))
    assert str(rwc.folder / "env") in rwc("compare", model, model, env=env).stdout


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_check_leaves_no_scratch_files(rwc, ending):
    """A result of over 256 MB reaches ONNX Runtime by way of files."""
    rows = 70000
    model = parse("g (int64[4] x) => (float[4, 1024] y) { y = Gather(w, x) }")
    weights = model.graph.initializer.add(name="w", data_type=1, dims=[rows, 1024], data_location=1)
    weights.external_data.add(key="location", value="w")
    os.truncate(rwc.write("w", b"\0\0\x80\x3f"), rows * 4096)  # A table of only zeros would go.
    scratch = rwc.folder / "tmp"
    scratch.mkdir()
    words = ["apply", "--check", "--quick", "--dry-run", rwc.model(model)]
    run = stop_after(rwc, "/^(link|rename)", words, count=2, TMPDIR=str(scratch))
    assert {path.name for path in scratch.glob("*/*")} == {"model.onnx", "model.data"}
    resume(run, ending)
    assert run.returncode == -(ending or 0)
    wait_until(lambda: not any(scratch.iterdir()))


@pytest.mark.every_release
@pytest.mark.parametrize(
    "body",
    [
        "s = Mul(x, x) y = Sqrt(s) }",
        "w = Cast<to = 1>(x) p = Mul(w, w) s = Cast<to = 10>(p) y = Sqrt(s) }",
        """c = Constant<value = bool {1}>() s = Mul(x, x)
           y = If(c) <then_branch = t () => (float16[4] a) { a = Sqrt(s) },
                      else_branch = e () => (float16[4] b) { b = Neg(s) }> }""",
        """y = local.root(x) }
           <domain: "local", opset_import: ["" : 18]>
           root (a) => (b) { s = Mul(a, a) b = Sqrt(s) }""",
    ],
    ids=["chain", "cast", "branch", "function"],
)
def test_strict_float16_shows_an_overflow_between_nodes(rwc, body):
    head = '<ir_version: 8, opset_import: ["" : 18, "local" : 1]> '
    head += "g (float16[4] x) => (float16[4] y) { "
    np.save(rwc.folder / "x.npy", np.array([1, -2, 300, 4], np.float16))
    models = head + "y = Abs(x) }", head + body, "--input", "x=x.npy"
    if "If" not in body:
        compare(rwc, *models)
    overflowed = "inf" if RELEASE >= (1, 21) else "nan"  # Before, the root of an infinity is NaN.
    assert f"300 against {overflowed}" in compare(rwc, *models, "--strict-float16", status=1)


def test_check_can_round_float16_after_each_node(rwc):
    rwc.model("g (float16[4] x) => (float16[4] y) { y = Abs(x) }")
    rwc.write("r.rw", "rule by_root match Abs(x) replace Sqrt(x * x)")
    flags = "apply", "-r", "r.rw", "--check", "in.onnx", "-o", "out.onnx"
    assert "by_root" in rwc(*flags, "--strict-float16", status=1).stderr
    assert not (rwc.folder / "out.onnx").exists()
    rwc(*flags)
