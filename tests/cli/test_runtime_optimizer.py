"""Results stay clear of the faults in ONNX Runtime's own optimizer, on every release."""

import subprocess
import sys

import numpy as np
import pytest
from onnx import numpy_helper

import judge
from support import RELEASE, parse

pytestmark = pytest.mark.every_release


def run_optimized(rwc, **feed):
    return judge.open_session(rwc.folder / "out.onnx", optimized=True).run(None, feed)[0]


@pytest.mark.parametrize("pack", ["ort", "onnx"])
@pytest.mark.parametrize("perm", [[1, 0, 2], [1, 2, 0]])
@pytest.mark.parametrize("operands", ["t, w", "w, t", "v, t"])
@pytest.mark.parametrize("stored", ["float16", "float"])
@pytest.mark.parametrize("scale", [1, 2])
def test_a_projection_of_a_transposed_batch_loads(rwc, pack, perm, operands, stored, scale):
    """The original loads only because its second product is one that the runtime fuses."""
    widen = "Cast<to = 1>" if stored == "float" else "Identity"
    model = parse(f"""g (float16[8,8,8] x, {stored}[8,8] v) => (y) <int64[1] at = {{1}}> {{
        u = Transpose<perm = {perm}>(x)  t = {widen}(u)  p = MatMul({operands})  m = Mul(p, c)
        q = Unsqueeze(m, at)  k = Transpose<perm = [0, 1, 3, 2]>(q)
        s = MatMul(q, k)  a = Softmax(s)  y = MatMul(a, q) }}""")
    dtype = np.float32 if stored == "float" else np.float16
    for name, value in ("w", np.random.default_rng(0).uniform(-0.2, 0.2, (8, 8))), ("c", scale):
        model.graph.initializer.append(numpy_helper.from_array(np.array(value, dtype), name))
    flags = ["--opset", 23] if pack == "onnx" and RELEASE >= (1, 23) else []
    rwc.apply(model, "-r", pack, *flags, judged=False)
    # The fault is a crash, so the model is loaded in another process.
    load = "import onnxruntime; onnxruntime.InferenceSession('out.onnx')"
    subprocess.run([sys.executable, "-c", load], cwd=rwc.folder, check=True)


@pytest.mark.parametrize("width", [4, 1])
def test_an_axis_that_is_expanded_to_nothing_stays_empty(rwc, width):
    """The runtime drops such an Expand once its target is a constant."""
    source = f"""g (float[N, 1, {width}] x) => (y) <int64[2] rest = {{0, 4}}> {{
        n = Shape<end = 1>(x)  target = Concat<axis = 0>(n, rest)
        t = Exp(x)  cache = Expand(t, target)  y = Concat<axis = 1>(cache, cache) }}"""
    rwc.apply(source, judged=False)
    assert run_optimized(rwc, x=np.ones((2, 1, width), np.float32)).shape == (2, 0, 4)


def test_a_relu_that_is_a_bound_stays(rwc):
    source = 'g (float x) => (float y) { r = Relu(x)  y = Clip(r, "", r) }'
    rwc.apply(source, judged=False)
    assert run_optimized(rwc, x=np.array(-0.5, np.float32)) == 0


@pytest.mark.parametrize("operator", ["Add", "Mul"])
@pytest.mark.parametrize("clamp", ["Relu(p)", "Clip(p, zero, one)", "Identity(p)"])
@pytest.mark.parametrize("zero_point", [0, 9])
def test_a_result_of_a_tiny_scale_saturates(rwc, operator, clamp, zero_point):
    """Calibration gives such a scale to an activation that it only saw at 0."""
    source = f"""g (uint8[2] a) => (uint8[2] y) <float s = {{4}}, float tiny = {{1.2e-7}},
        float zero = {{0}}, float one = {{1}}, uint8 z = {{{zero_point}}}> {{
        x = DequantizeLinear(a, s, z)  p = {operator}(x, x)  c = {clamp}
        y = QuantizeLinear(c, tiny, z) }}"""
    rwc.apply(source, "-r", "qdq", judged=False)
    y = run_optimized(rwc, a=np.array([zero_point, 200], np.uint8))
    assert y.tolist() == [zero_point, 255]


@pytest.mark.parametrize("types", [("uint8", "int32"), ("int32", "int8"), ("int32", "int32")])
def test_a_product_of_wide_integers_loads(rwc, types):
    source = f"""g ({types[0]}[1, 2] a) => (float[1, 1] y) <{types[1]}[1, 2] w = {{3, 4}},
        float s = {{2}}> {{
        x = DequantizeLinear(a, s)  d = DequantizeLinear(w, s)  t = Transpose(d)
        y = MatMul(x, t) }}"""
    rwc.apply(source, "-r", "qdq", judged=False)
    assert run_optimized(rwc, a=np.array([[1, 2]], types[0])) == 44
