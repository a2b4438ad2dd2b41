"""The `means` and `requires` of contrib's quantized operators, against ONNX Runtime's kernels."""

import re
from dataclasses import dataclass

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import judge
from support import ROOT, count_ops

U8, I8, F32 = np.uint8, np.int8, np.float32
RNG = np.random.default_rng(0)


@dataclass
class Call:
    """One node. Its first input is fed, and the others are constants or None."""

    op: str
    inputs: list
    attrs: dict

    def names(self):
        return ["" if x is None else f"x{i}" for i, x in enumerate(self.inputs)]

    def model(self, domain):
        node = helper.make_node(self.op, self.names(), ["y"], domain=domain, **self.attrs)
        given = zip(self.inputs, self.names(), strict=True)
        first, *rest = (numpy_helper.from_array(np.asarray(x), name) for x, name in given if name)
        inputs = [helper.make_tensor_value_info("x0", first.data_type, first.dims)]
        if self.op == "QLinearConcat":  # It starts with a scale, which has to be known.
            inputs, rest = [], [first, *rest]
        graph = helper.make_graph([node], "call", inputs, [onnx.ValueInfoProto(name="y")], rest)
        imports = [helper.make_opsetid("", 21), helper.make_opsetid(domain, 1)]
        return helper.make_model(graph, ir_version=10, opset_imports=imports)

    def run(self, path):
        session = judge.open_session(path)
        return session.run(None, {x.name: self.inputs[0] for x in session.get_inputs()})[0]


def call(op, *inputs, **attrs):
    return Call(op, list(inputs), attrs)


def integers(dtype, *shape, limit=255):
    info = np.iinfo(dtype)
    return RNG.integers(max(info.min, -limit), min(info.max, limit), shape, dtype, endpoint=True)


def floats(*shape):
    return RNG.uniform(0.01, 0.02, shape).astype(F32)


def grid(dtype, scale):
    return F32(scale), dtype(120 if dtype == U8 else -8)


def operand(dtype, *shape, scale=0.05, limit=255):
    return integers(dtype, *shape, limit=limit), *grid(dtype, scale)


def byte_calls(t):
    x, row, y = operand(t, 2, 3, 7, 8), operand(t, 8, scale=0.03), grid(t, 0.04)
    probabilities = F32(1 / 255), t(np.iinfo(t).min)
    window = {"kernel_shape": [3, 2], "strides": [2, 2]}
    return [
        call("QLinearAdd", *x, *row, *y),
        call("QLinearMul", *x, *row, *y),
        call("QLinearSigmoid", *x, *probabilities),
        call("QLinearLeakyRelu", *x, *y),
        call("QLinearLeakyRelu", *x, *y, alpha=0.3),
        call("QLinearSoftmax", *x, *probabilities, opset=13),
        call("QLinearSoftmax", *x, *probabilities, opset=13, axis=1),
        call("QLinearSoftmax", *x, *probabilities, opset=11, axis=2),
        call("QLinearWhere", RNG.random((7, 1)) < 0.5, *x, *row, *y),
        call("QLinearConcat", *y, *x, *operand(t, 2, 1, 7, 8, scale=0.02), axis=1),
        call("QLinearGlobalAveragePool", *x, *grid(t, 0.01)),
        call("QLinearGlobalAveragePool", *x, *grid(t, 0.01), channels_last=1),
        call("QLinearAveragePool", *x, *y, **window, pads=[1, 0, 2, 1]),
        call("QLinearAveragePool", *x, *y, **window, pads=[1, 0, 2, 1], count_include_pad=1),
        call("QLinearAveragePool", *x, *y, **window, ceil_mode=1),
        call("QLinearAveragePool", *x, *y, **window, auto_pad="SAME_LOWER"),
        call("QLinearAveragePool", *x, *y, **window, channels_last=1),
    ]


def gemm_calls(ta, tb):
    # Seven bits, since wider int8 weights saturate beside uint8 on some processors.
    a, b, y = operand(ta, 5, 5), operand(tb, 5, 5, limit=64), grid(ta, 0.3)
    columns = b[0], floats(5), integers(tb, 5, limit=9)
    c = RNG.integers(-5000, 5000, 5, np.int32)
    return [
        call("QGemm", *a, *b),
        call("QGemm", *a, *b, c, *y, transA=1, alpha=0.5),
        call("QGemm", *a, *columns, c.reshape(5, 1), alpha=-2.0),
        call("QGemm", *a, *columns, c, *y, transB=1),
    ]


def nbits(*optional, a=None, block_size=16):
    blocks = -(-40 // block_size)
    b = integers(U8, 4, blocks, block_size // 2)
    a = RNG.standard_normal((2, 3, 40), F32) if a is None else a
    return call("MatMulNBits", a, b, floats(4, blocks), *optional, K=40, N=4, block_size=block_size)


ACCEPTED = [
    *byte_calls(U8),
    *byte_calls(I8),
    *gemm_calls(U8, U8),
    *gemm_calls(U8, I8),
    *gemm_calls(I8, I8),
    nbits(),
    nbits(integers(U8, 4, 2), None, floats(4)),
    nbits(a=floats(40), block_size=256),
]

X, Y = operand(U8, 2, 3, 7, 8), grid(U8, 0.04)
MATRIX, SIGNED = operand(U8, 4, 4), operand(I8, 4, 4)
OVERHANG = {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1, "count_include_pad": 1}
REFUSED = {
    "no zero point": call("QLinearAdd", *X[:2], None, *X, *Y),
    "mixed types": call("QLinearAdd", *MATRIX, *SIGNED, *Y),
    "scales along an axis": call("QLinearAdd", MATRIX[0], floats(4), U8(0), *MATRIX, *Y),
    "a sum beyond int32": call("QLinearAdd", *X, *X, *grid(U8, 1e-10)),
    "a product beyond int32": call("QLinearMul", *X, *X, *grid(U8, 1e-10)),
    "16 bits": call("QLinearSigmoid", *operand(np.int16, 4), *grid(np.int16, 0.01)),
    "a result of another type": call("QLinearLeakyRelu", *X, *grid(I8, 0.01)),
    "a negative scale": call("QLinearSoftmax", X[0], F32(-1), U8(0), F32(0.004), U8(0), opset=13),
    "branches of two types": call("QLinearWhere", np.array([True]), *MATRIX, *SIGNED, *Y),
    "parts of two types": call("QLinearConcat", *Y, *MATRIX, *SIGNED, axis=0),
    "scales far apart": call("QLinearGlobalAveragePool", *X, *grid(U8, 1e-7)),
    "a window past the padding": call("QLinearAveragePool", *X, *Y, **OVERHANG),
    "int8 by uint8": call("QGemm", *SIGNED, *MATRIX),
    "a batch": call("QGemm", *operand(U8, 2, 4, 4), *MATRIX),
    "one zero point for many scales": call("QGemm", *MATRIX, MATRIX[0], floats(4), U8(0)),
    "small blocks": nbits(block_size=8),
    "a bias of one element": nbits(None, None, floats(1)),
}


def build(rwc, node):
    """Has a rule move the node from a stand-in domain to com.microsoft, which takes `requires`."""
    inputs = ", ".join(f"x{i}?" for i in range(len(node.inputs)))
    arguments = inputs.replace("?", "")
    attrs = "".join(f", {name}={value!r}" for name, value in node.attrs.items()).replace("'", '"')
    rules = f"""
        use contrib
        domain other = "other" version 1
        op other::{node.op}({inputs})
        rule move
          match   other::{node.op}({inputs})
          replace ms::{node.op}({arguments}{attrs})"""
    stand_in = Call(node.op, node.inputs, {}).model("other")
    return rwc.apply(stand_in, rules=rules, judged=False)


def contrib_without_requires(rwc):
    """A copy of the declarations that --expand also applies to nodes that break the conditions."""
    for path in (ROOT / "stdrules" / "contrib").glob("*.rw"):
        text = re.sub(r"^  requires .*\n(   .*\n)*", "", path.read_text(), flags=re.MULTILINE)
        rwc.write(f"lenient/contrib/{path.name}", text)
    for imported in ("onnx/patterns/batches.rw", "onnx/pack.rw"):
        rwc.write(f"lenient/{imported}", (ROOT / "stdrules" / imported).read_text())
    return rwc.folder / "lenient" / "contrib"


def run_meaning(rwc, node, pack="contrib"):
    native = node.model("com.microsoft")
    expanded = rwc.apply(native, "-r", pack, "--expand", "ms", judged=False)
    assert node.op not in count_ops(expanded)
    return node.run(rwc.folder / "out.onnx")


def agree(got, wanted):
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return False
    if wanted.dtype == F32:
        return np.allclose(got, wanted, rtol=1e-4, atol=1e-4)
    return np.abs(got.astype(int) - wanted).max() <= 1


@pytest.mark.parametrize("node", ACCEPTED, ids=lambda node: node.op)
def test_the_kernel_computes_the_meaning(rwc, node):
    assert build(rwc, node).graph.node[0].domain == "com.microsoft"
    got = node.run(rwc.folder / "out.onnx")
    assert len(np.unique(got)) > 3
    assert agree(got, run_meaning(rwc, node))


@pytest.mark.parametrize("node", REFUSED.values(), ids=REFUSED)
def test_requires_refuses_what_the_kernel_gets_wrong(rwc, node):
    assert build(rwc, node).graph.node[0].domain == "other"
    try:
        got = node.run(rwc.model(node.model("com.microsoft"), "native.onnx"))
    except Exception as error:  # noqa: BLE001 - ONNX Runtime's errors share no other base.
        assert "ONNXRuntimeError" in str(error)
    else:
        assert not agree(got, run_meaning(rwc, node, contrib_without_requires(rwc)))


def test_requires_wants_the_zero_point_of_the_result(rwc):
    # The node is not run: ONNX Runtime aborts the process while loading it.
    assert build(rwc, call("QLinearLeakyRelu", *X, Y[0])).graph.node[0].domain == "other"
