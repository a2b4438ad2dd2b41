"""Each emulated port writes the very bytes that x86 Linux does."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from ports import CONVNET, make_model, scaled_product
from random_graphs import KINDS, random_model

ELEMENTWISE = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor Log Neg Reciprocal
    Relu Round Sigmoid Sin Sinh Softplus Softsign Sqrt Tan Tanh HardSwish Mish"""
ON_FINITE = """Celu Elu Gelu HardSigmoid LeakyRelu Selu Softmax LogSoftmax ReduceLogSumExp
    ReduceLogSum ReduceL2 ReduceMean ReduceProd ReduceSum LpNormalization"""
BINARY = "Add Sub Mul Div Pow Sum Mean Max Min MatMul"
CAST_TO = "FLOAT DOUBLE FLOAT16 BFLOAT16 FLOAT8E4M3FN FLOAT8E5M2 INT8 UINT8 INT32 INT64 UINT64 BOOL"


def assert_same_result(port, x86, model, *flags):
    """Returns the rewritten model."""
    source = model.SerializeToString()
    ours, theirs = (rwc("apply", *flags, "-", "-o", "-", input=source) for rwc in (port, x86))
    if ours.stdout != theirs.stdout:
        found, wanted = (onnx.load_from_string(done.stdout).graph for done in (ours, theirs))
        pairs = zip(found.initializer, wanted.initializer, strict=False)
        pytest.fail(f"they differ, as do these weights: {[a.name for a, b in pairs if a != b]}")
    assert ours.stderr == theirs.stderr
    return onnx.load_from_string(ours.stdout)


def samples(dtype):
    """Square arrays of ordinary numbers, of numbers of all sizes, and of special ones."""
    rng = np.random.default_rng(0)
    info = np.finfo(dtype)
    special = [0.0, -0.0, 1, -1, 0.5, 2, info.max, info.smallest_subnormal, np.inf, -np.inf]
    signs = rng.choice([-1, 1], (16, 16))
    return {
        "small": rng.uniform(-1, 1, (16, 16)).astype(dtype),
        "positive": rng.uniform(0, 9, (16, 16)).astype(dtype),
        "wide": (signs * 2 ** rng.uniform(info.minexp, info.maxexp - 1, (16, 16))).astype(dtype),
        "special": np.tile(np.array(special, dtype), (10, 1)),
        "nan": np.tile(np.array([np.nan, -np.nan, 1], dtype), (3, 1)),
    }


def nodes_on(name):
    for op in [*ELEMENTWISE.split(), *ON_FINITE.split()]:
        yield helper.make_node(op, [name], [f"{op} {name}"])
    for op in BINARY.split():
        yield helper.make_node(op, [name, f"{name}.T"], [f"{op} {name}"])
    yield helper.make_node("Mod", [name, f"{name}.T"], [f"Mod {name}"], fmod=1)
    for to in CAST_TO.split():
        yield helper.make_node("Cast", [name], [f"{to} {name}"], to=getattr(onnx.TensorProto, to))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_folded_constants(port, x86, dtype):
    arrays = samples(dtype)
    nodes = [node for name in arrays for node in nodes_on(name)]
    arrays |= {f"{name}.T": array.T for name, array in arrays.items()}
    outputs = [helper.make_empty_tensor_value_info(node.output[0]) for node in nodes]
    model = make_model(nodes, [], outputs, arrays, opset=28)
    result = assert_same_result(port, x86, model, "--allow-rounding", "--fold-limit", "1000000")
    assert len(result.graph.node) < len(nodes) / 2
    folded = {tensor.name: numpy_helper.to_array(tensor) for tensor in result.graph.initializer}
    assert np.isnan(folded["Div special"]).any() and "Sin positive" in folded


@pytest.mark.parametrize("kind", KINDS)
def test_random_models(port, x86, kind):
    for seed, pack in enumerate(["onnx", "ort", "qdq" if kind == "quantized" else "fp16"]):
        assert_same_result(port, x86, random_model(kind, seed)[0], "-r", pack)


def test_external_data(port, x86, tmp_path):
    onnx.save(scaled_product(), tmp_path / "in.onnx", save_as_external_data=True, location="in.bin")
    written = []
    for name, rwc in ("ours", port), ("theirs", x86):
        (tmp_path / name).mkdir()
        rwc("apply", "-r", "default", "-r", "fp16", "in.onnx", "-o", f"{name}/m.onnx", cwd=tmp_path)
        written.append({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()})
    assert len(written[0]) == 2
    assert written[0] == written[1]


def test_show(port, x86):
    source = CONVNET.read_bytes()
    assert port("show", "-", input=source).stdout == x86("show", "-", input=source).stdout
