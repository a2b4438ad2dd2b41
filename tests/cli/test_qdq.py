"""The qdq pack on the output of ONNX Runtime's quantizer, and on graphs beyond .rw tests."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

import judge
from in_steps import steps_off
from support import count_ops, parse

NETWORK = """
network (float[N,3,8,8] x) => (float[N,6] y) <int64[3] rows = {0, 16, 16}> {
  c1 = Conv<pads = [1, 1, 1, 1]>(x, w1, b1)
  r1 = Relu(c1)
  c2 = Conv<group = 8, pads = [1, 1, 1, 1]>(r1, w2, b2)
  gate = Sigmoid(c2)
  gated = Mul(c2, gate)
  sum = Add(gated, r1)
  leaky = LeakyRelu<alpha = 0.1>(sum)
  most = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(leaky)
  mean = AveragePool<kernel_shape = [2, 2], strides = [2, 2]>(r1)
  both = Concat<axis = 1>(most, mean)
  flat = Reshape(both, rows)
  tokens = Transpose<perm = [0, 2, 1]>(flat)
  projected = MatMul(tokens, w3)
  scores = MatMul(projected, flat)
  weights = Softmax(scores)
  mixed = MatMul(weights, tokens)
  pooled = GlobalAveragePool(mixed)
  features = Flatten(pooled)
  y = Gemm<transB = 1>(features, w4, b4)
}"""
WEIGHTS = {
    "w1": (8, 3, 3, 3),
    "b1": (8,),
    "w2": (8, 1, 3, 3),
    "b2": (8,),
    "w3": (16, 16),
    "w4": (6, 16),
    "b4": (6,),
}
FUSED = {
    "QuantizeLinear": 1,
    "QLinearConv": 2,
    "QLinearSigmoid": 1,
    "QLinearMul": 1,
    "QLinearAdd": 1,
    "QLinearLeakyRelu": 1,
    "MaxPool": 1,
    "QLinearAveragePool": 1,
    "QLinearConcat": 1,
    "Reshape": 1,
    "Transpose": 1,
    "QLinearMatMul": 3,
    "QLinearSoftmax": 1,
    "QLinearGlobalAveragePool": 1,
    "Flatten": 1,
    "QGemm": 1,
    "DequantizeLinear": 1,
}
IMAGES = {"x": np.random.default_rng(1).standard_normal((4, 3, 8, 8), np.float32)}
INT8, UINT8 = QuantType.QInt8, QuantType.QUInt8


class Calibration(CalibrationDataReader):
    def __init__(self):
        self.feeds = iter([IMAGES])

    def get_next(self):
        return next(self.feeds, None)


def quantized_network(rwc, activations, weights, per_channel=False, **extra):
    model, rng = parse(NETWORK), np.random.default_rng(0)
    for name, shape in WEIGHTS.items():
        contents = 0.3 * rng.standard_normal(shape, np.float32)
        model.graph.initializer.append(numpy_helper.from_array(contents, name))
    path = rwc.folder / "quantized.onnx"
    quantize_static(
        rwc.model(model),
        path,
        Calibration(),
        activation_type=activations,
        weight_type=weights,
        per_channel=per_channel,
        op_types_to_quantize=[node.op_type for node in model.graph.node],
        extra_options=extra,
    )
    return path


def firings(rwc, *args):
    report = rwc("apply", "-r", "qdq", *args, "out.onnx", "--dry-run", "--report", "-").stdout
    return json.loads(report)["totals"]["firings"]


# Integers are compared by name, and a shifted activation is a new value.
SIGNED = ["--set", "unsigned_activations=false"]


def assert_fuses(rwc, path, *flags):
    assert count_ops(rwc.apply(path, "-r", "qdq", *flags, judged=False)) == FUSED
    onnx.checker.check_model(rwc.folder / "out.onnx", full_check=True)
    errors = steps_off(rwc.folder, path, rwc.folder / "out.onnx", [IMAGES])
    assert len(errors) == sum(FUSED.values()) - 1
    assert max(error.max() for error in errors) <= 1
    assert firings(rwc, *flags) == 0


@pytest.mark.every_release
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("types", [(INT8, INT8), (UINT8, INT8), (UINT8, UINT8)], ids=str)
def test_every_group_of_the_quantizer_fuses(rwc, types, per_channel):
    assert_fuses(rwc, quantized_network(rwc, *types, per_channel), *SIGNED)


@pytest.mark.parametrize("option", ["AddQDQPairToWeight", "DedicatedQDQPair", "QuantizeBias"])
def test_other_styles_of_the_quantizer_fuse(rwc, option):
    path = quantized_network(rwc, INT8, INT8, **{option: option != "QuantizeBias"})
    assert_fuses(rwc, path, *SIGNED)
    assert count_ops(rwc.apply(path, "-r", "qdq", judged=False)) == FUSED


def test_a_relu_that_must_stay_does_not_hold_up_its_conv(rwc):
    text = """
    symmetric (int8[1,1,8] q) => (int8[1,1,7] y)
    <float s = {0.25}, int8 z = {0}, int8[1,1,2] w = {4, -4}> {
      x = DequantizeLinear(q, s, z)
      f = DequantizeLinear(w, s, z)
      c = Conv(x, f)
      r = Relu(c)
      y = QuantizeLinear(r, s, z)
    }"""
    counts = count_ops(rwc.apply(text, "-r", "qdq"))
    assert counts["QLinearConv"] == 1
    assert counts.total() == 2


@pytest.mark.every_release
def test_a_certain_probability_does_not_wrap_between_integer_products(rwc):
    text = """
    attend (float[2,2] x) => (float[2,2] y)
    <float s = {0.25}, float step = {0.00390625}, int8 low = {-128}, int8 z = {0},
     int8[2,2] w = {100, -100, -100, 100}> {
      q = QuantizeLinear(x, s, z)
      a = DequantizeLinear(q, s, z)
      keys = DequantizeLinear(w, s, z)
      scores = MatMul(a, keys)
      scores_q = QuantizeLinear(scores, s, z)
      logits = DequantizeLinear(scores_q, s, z)
      p = Softmax(logits)
      p_q = QuantizeLinear(p, step, low)
      weights = DequantizeLinear(p_q, step, low)
      values = DequantizeLinear(w, s, z)
      mixed = MatMul(weights, values)
      mixed_q = QuantizeLinear(mixed, s, z)
      y = DequantizeLinear(mixed_q, s, z)
    }"""
    assert count_ops(rwc.apply(text, "-r", "qdq", judged=False))["QLinearMatMul"] == 2
    for optimized in (False, True):
        session = judge.open_session(rwc.folder / "out.onnx", optimized)
        (y,) = session.run(None, {"x": np.eye(2, dtype=np.float32)})
        assert y.tolist() == [[25, -25], [-25, 25]]


@pytest.mark.parametrize(("flags", "fused"), [([], 0), (["--set", "filter_zero_points=true"], 1)])
def test_filter_zero_points_allows_what_old_releases_refuse(rwc, flags, fused):
    text = """
    filters (uint8[1,1,4] q) => (uint8[1,2,4] y)
    <float s = {0.5}, uint8[2,1,1] w = {3, 3}, float[2] sw = {1, 1}, uint8[2] zw = {1, 2}> {
      x = DequantizeLinear(q, s)
      f = DequantizeLinear<axis = 0>(w, sw, zw)
      c = Conv(x, f)
      y = QuantizeLinear(c, s)
    }"""
    assert count_ops(rwc.apply(text, "-r", "qdq", *flags))["QLinearConv"] == fused


@pytest.mark.parametrize(("signed", "dtype"), [("false", "UINT8"), ("true", "INT8")])
def test_signed_weights_decides_the_type_beside_uint8(rwc, signed, dtype):
    path = quantized_network(rwc, UINT8, INT8)
    graph = rwc.apply(path, "-r", "qdq", "--set", f"signed_weights={signed}", judged=False).graph
    types = {t.name: onnx.TensorProto.DataType.Name(t.data_type) for t in graph.initializer}
    assert [types[n.input[3]] for n in graph.node if n.op_type == "QLinearConv"] == [dtype] * 2


def test_unsigned_activations_is_exact_and_still_fuses(rwc):
    path = quantized_network(rwc, INT8, INT8)
    shifted = rwc.apply(path, "-r", "qdq", "--only", "*int8")
    types = {t.name: t.data_type for t in shifted.graph.initializer}
    zeros = [n.input[2] for n in shifted.graph.node if n.op_type == "QuantizeLinear"]
    assert {types[zero] for zero in zeros} == {onnx.TensorProto.UINT8}
    assert_fuses(rwc, rwc.model(shifted, "shifted.onnx"))
    assert count_ops(rwc.apply(path, "-r", "qdq", judged=False)) == FUSED


def test_qdq_form_changes_only_the_count_of_dequantize(rwc):
    path = quantized_network(rwc, INT8, INT8)
    flags = ["--only", "unique_dequantize"]
    result = rwc.apply(path, "-r", "qdq", *flags)
    assert count_ops(result) - count_ops(path) == {"DequantizeLinear": 5}
    assert not count_ops(path) - count_ops(result)
    assert firings(rwc, *flags) == 0


def test_unique_dequantize_in_and_around_subgraphs(rwc):
    text = """
    branches (uint8[4] q, bool c) => (float[4] y, float[4] z, float[4] x) <float s = {0.5}> {
      x = DequantizeLinear(q, s)
      z = Neg(x)
      y = If(c) <
        then_branch = yes () => (float[4] a) { a = Relu(x) },
        else_branch = no () => (float[4] b) {
          inner = DequantizeLinear(q, s)
          e = Exp(inner)
          b = Sub(e, inner)
        }>
    }"""
    flags = ["--only", "unique_dequantize"]
    result = rwc.apply(text, "-r", "qdq", *flags)
    assert count_ops(result)["DequantizeLinear"] == 5
    assert all("x" not in node.input for node in result.graph.node)
    assert firings(rwc, *flags) == 0


def test_the_runtimes_own_dequantize_stays_unique(rwc):
    text = """
    <ir_version: 8, opset_import: ["" : 13, "com.microsoft" : 1]>
    wide (uint16[4] q) => (float[4] y) <float s = {0.5}> {
      x = com.microsoft.DequantizeLinear(q, s)
      e = Exp(x)
      y = Sub(e, x)
    }"""
    assert count_ops(rwc.apply(text, "-r", "qdq"))["DequantizeLinear"] == 2
    assert firings(rwc) == 0


def test_large_weights_are_repacked_ahead_of_time(rwc):
    model = parse(
        """
        large (float[2,512] x, uint8[2,512] q) => (float[2,512] y, float[2,512] z)
        <float s = {0.01}> {
          nibbles = DequantizeLinear<axis = 0, block_size = 32>(w4, scales)
          y = MatMul(x, nibbles)
          a = DequantizeLinear(q, s)
          b = DequantizeLinear(w8, s)
          z = MatMul(a, b)
        }""",
        opset=21,
        ir_version=10,
    )
    rng = np.random.default_rng(0)
    model.graph.initializer.extend(
        [
            helper.make_tensor("w4", onnx.TensorProto.INT4, [512, 512], rng.bytes(2**17), raw=True),
            helper.make_tensor("w8", onnx.TensorProto.INT8, [512, 512], rng.bytes(2**18), raw=True),
            numpy_helper.from_array(rng.random((16, 512), np.float32), "scales"),
        ]
    )
    result = rwc.apply(model, "-r", "qdq")
    assert count_ops(result) == {"MatMulNBits": 1, "MatMulIntegerToFloat": 1}
    assert result.ByteSize() < model.ByteSize() * 1.01
