"""A chain of folds is charged for what it leaves in the file, and not for each step."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support import count_ops, parse

FOLD = "builtin fold_constants\n"
NORMALIZED = """q = Pow(v, two) s = ReduceSum(q, axes) m = Max(s, tiny) n = Sqrt(m)
                d = Div(v, n) w = Mul(d, g)"""
STANDARDIZED = """m = ReduceMean(v, axes) c = Sub(v, m) q = Mul(c, c) s = ReduceMean(q, axes)
                  e = Add(s, tiny) n = Sqrt(e) w = Div(c, n)"""
IN_FLOAT = """f = Cast<to=1>(half) q = Mul(f, f) s = ReduceSum(q, axes) n = Sqrt(s) w = Div(f, n)"""


def model_with(body, size=256, outputs="float[1,?] y"):
    """`body` makes the weight `w`, from whichever of these constants it names."""
    rng = np.random.default_rng(0)
    v = rng.standard_normal((size, size)).astype(np.float32)
    constants = {
        "v": v,
        "g": v[:, :1] + 3,
        "low": v[:, :4] / 8,
        "high": v[:4] / 8,
        "half": v.astype(np.float16),
        "bytes": (v * 20).astype(np.int8),
        "two": np.float32(2),
        "tiny": np.float32(1e-5),
        "axes": np.array([1]),
        "wide": np.array([8, size, size]),
    }
    model = parse(f"g (float[1,{size}] x) => ({outputs}) {{ {body} y = MatMul(x, w) }}")
    read = {name for node in model.graph.node for name in node.input}
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(data), name)
        for name, data in constants.items()
        if name in read
    )
    return model


@pytest.mark.parametrize("size", [16, 256, 1024])
@pytest.mark.parametrize(
    "body", [NORMALIZED, STANDARDIZED, "p = MatMul(low, high) w = Add(v, p)"], ids=range(3)
)
def test_a_chain_that_ends_no_larger_folds_at_any_size(rwc, body, size):
    model = model_with(body, size)
    result = rwc.apply(model, "--fold-limit", 0, rules=FOLD)
    assert count_ops(result) == {"MatMul": 1}
    assert result.ByteSize() <= model.ByteSize()


def test_a_weight_may_be_wide_on_the_way(rwc):
    body = IN_FLOAT.replace("w =", "u =") + " h = Cast<to=10>(u) w = Cast<to=1>(h)"
    result = rwc.apply(model_with(body), rules=FOLD)
    assert count_ops(result) == {"Cast": 1, "MatMul": 1}
    assert [t.data_type for t in result.graph.initializer] == [onnx.TensorProto.FLOAT16]


@pytest.mark.parametrize("size", [64, 256])
@pytest.mark.parametrize(
    "body",
    [
        "f = Cast<to=1>(bytes) s = Mul(f, g) w = Transpose(s)",
        "f = Cast<to=1>(half) w = Transpose(f)",
        IN_FLOAT,
    ],
    ids=range(3),
)
def test_a_chain_that_widens_a_weight_stays(rwc, body, size):
    model = model_with(body, size)
    assert count_ops(rwc.apply(model, rules=FOLD)) == count_ops(model)


def test_a_chain_stays_while_its_weight_has_another_reader(rwc):
    model = model_with(NORMALIZED + " z = MatMul(x, v)", outputs="float[1,?] y, float[1,?] z")
    result = rwc.apply(model, rules=FOLD)
    assert count_ops(result) == {"Div": 1, "Mul": 1, "MatMul": 2}
    assert result.ByteSize() < model.ByteSize() + 4096


def test_an_end_that_grows_does_not_hold_back_the_rest(rwc):
    body = NORMALIZED.replace("w =", "z = Expand(d, wide) u =").replace("Mul(d, g)", "Neg(z)")
    model = model_with(body + " w = Mul(z, u)", outputs="float[?,?,?] y")
    assert count_ops(rwc.apply(model, rules=FOLD)) == {"Expand": 1, "Neg": 1, "Mul": 1, "MatMul": 1}


def test_a_chain_ends_before_a_node_that_the_evaluator_declines(rwc):
    body = NORMALIZED.replace("w =", "u =") + " i = Cast<to=6>(u) w = Cast<to=1>(i)"
    model = model_with(body.replace("Mul(d, g)", "Neg(d)").replace("Sqrt(m)", "Sub(m, m)"))
    result = rwc.apply(model, "--allow-rounding", rules=FOLD, judged=False)
    assert count_ops(result) == {"Cast": 2, "MatMul": 1}


def test_many_readers_of_one_weight_take_linear_time(rwc):
    model = model_with("w = Identity(v)")
    for i in range(20_000):
        model.graph.node.append(helper.make_node("Neg", ["v"], [f"n{i}"]))
        model.graph.output.append(helper.make_tensor_value_info(f"n{i}", 1, [256, 256]))
    rwc("apply", "-r", rwc.write("fold.rw", FOLD), rwc.model(model), "-o", "out.onnx", capped=True)
    assert count_ops(rwc.folder / "out.onnx")["Neg"] == 20_000
