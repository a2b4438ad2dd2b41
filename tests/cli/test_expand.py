"""--expand and --functions: declared operators made runnable through their `means`."""

import numpy as np
import onnx
import pytest

from judge import open_session
from support import count_ops

ACME = """
domain acme = "com.acme" version 1
op acme::Scale(x, by: float = 1.0)
  means x * by
op acme::Affine(x, w, b?)
  let   p = MatMul(x, Transpose(w))
  means if b == none then p else acme::Scale(p + b, by=2.0)
op acme::Parts(x) -> low, high?, same?
  means Min(x, 0), Max(x, 0), x
op acme::Total(x)
  means ReduceSum(x, [rank(x) - 1])
op acme::Smooth(x)
  means Gelu(x)
op acme::Secret(x)
"""
X = np.array([[1, -2], [-3, 4]], np.float32)
W = np.array([[1, 2], [3, 4]], np.float32)
BOTH = pytest.mark.parametrize("flag", ["--expand", "--functions"])


def model(body, opset=18):
    return f"""<ir_version: 8, opset_import: ["" : {opset}, "com.acme" : 1]>
        g (float[2,2] x) => (float[?,?] y)
        <float[2,2] w = {{1.0, 2.0, 3.0, 4.0}}, float[2,2] v = {{0.0, 1.0, 1.0, 0.0}},
         bool c = {{1}}>
        {{ {body} }}"""


def lower(rwc, flag, body, expected, opset=18):
    result = rwc.apply(model(body, opset), flag, "acme", rules=ACME, judged=False)
    onnx.checker.check_model(result, full_check=True)
    session = open_session(result)
    np.testing.assert_allclose(session.run(None, {"x": X})[0], expected)
    return result


@BOTH
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = com.acme.Scale<by = 3.0>(x)", X * 3),
        ("t = com.acme.Affine(x, w) y = com.acme.Affine(t, w, x)", (X @ W.T @ W.T + X) * 2),
        ("t = com.acme.Affine(x, x) y = com.acme.Affine(t, w)", X @ X.T @ W.T),
        ("low, y = com.acme.Parts(x)", np.maximum(X, 0)),
        ("low, high, y = com.acme.Parts(x)", X),
        (
            """y = If(c) <then_branch = a () => (float[2,2] t) { t = com.acme.Scale<by = 2.0>(x) },
                          else_branch = b () => (float[2,2] e) { e = Neg(x) }>""",
            X * 2,
        ),
    ],
    ids=["attribute", "nested", "repeated input", "second output", "input as output", "branch"],
)
def test_the_result_computes_the_meaning(rwc, flag, body, expected):
    lower(rwc, flag, body, expected)


@BOTH
def test_the_meaning_is_spelled_for_the_models_opset(rwc, flag):
    lower(rwc, flag, "y = com.acme.Total(x)", X.sum(1, keepdims=True), opset=11)


def test_expanding_computes_new_weights(rwc):
    result = lower(rwc, "--expand", "y = com.acme.Affine(x, w)", X @ W.T)
    assert count_ops(result) == {"MatMul": 1}
    assert [entry.domain for entry in result.opset_import] == [""]


def test_a_function_gets_the_import_that_the_file_only_implied(rwc):
    pack = 'domain ms = "com.microsoft" version 1\nop ms::Gelu(x) means Gelu(x)'
    source = "g (float[4] x) => (float[4] y) { y = com.microsoft.Gelu(x) }"
    result = rwc.apply(source, "--functions", "ms", rules=pack, opset=20)
    onnx.checker.check_model(result, full_check=True)


def test_calls_with_other_weights_share_a_function(rwc):
    body = "t = com.acme.Affine(x, w) y = com.acme.Affine(t, v)"
    result = lower(rwc, "--functions", body, (X @ W.T)[:, ::-1])
    assert [(f.domain, f.name, f.overload) for f in result.functions] == [
        ("com.acme", "Affine", "")
    ]
    assert [node.op_type for node in result.graph.node] == ["Affine", "Affine"]


def test_only_bodies_that_differ_are_overloads(rwc):
    body = """a = com.acme.Scale<by = 2.0>(x) b = com.acme.Scale<by = 3.0>(a)
              y = com.acme.Scale<by = 2.0>(b)"""
    result = lower(rwc, "--functions", body, X * 12)
    assert [node.overload for node in result.graph.node] == ["", "form_2", ""]


@BOTH
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y = com.acme.Secret(x)", "no `means`"),
        ("y = com.acme.Stranger(x)", "no loaded pack declares it"),
        ("y = com.acme.Scale<times = 2.0>(x)", "don't fit its declaration"),
        ("y = com.acme.Smooth(x)", "--opset 20"),
    ],
)
def test_what_cannot_be_expressed_is_an_error(rwc, flag, body, cause):
    pack, source = rwc.write("acme.rw", ACME), rwc.model(model(body))
    result = rwc("apply", "-r", pack, flag, "acme", source, "-o", "out.onnx", status=1)
    assert cause in result.stderr
    assert "'y'" in result.stderr
    assert not (rwc.folder / "out.onnx").exists()
