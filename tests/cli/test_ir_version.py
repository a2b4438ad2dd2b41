"""The IR version rises with the opset and with new element types, and no further."""

import onnx
import pytest
from onnx import helper

from model_files import copy, model_of, node, weights

NARROW = "Cast(Cast(x, to=float8e4m3fn), to=float)"
BODIES = {
    "graph": "{ y = Relu(x) }",
    "subgraph": """{ y = If(c) <then_branch = t () => (float[2] p) { p = Relu(x) },
                               else_branch = e () => (float[2] q) { q = Sin(x) }> }""",
    "function": """{ y = f.F(x) }
                   <domain: "f", opset_import: ["": 21]> F (p) => (q) { q = Relu(p) }""",
    "declared": "{ y = f.Narrow(x) }",
}


def result(rwc):
    return onnx.load(rwc.folder / "out.onnx")


def apply(rwc, body, rules, *flags):
    text = '<ir_version: 8, opset_import: ["": 21, "f": 1]> g (float[2] x, bool c) => (float[2] y)'
    model = rwc.model(onnx.parser.parse_model(text + BODIES[body]))
    rwc("apply", "-r", rwc.write("r.rw", rules), *flags, model, "-o", "out.onnx")
    return result(rwc).ir_version


@pytest.mark.parametrize("opset", range(8, onnx.defs.onnx_opset_version() + 1))
def test_each_opset_gets_the_version_that_onnx_pairs_it_with(rwc, opset):
    model = model_of([node("Add", "x w", "y")], 3, 7, inputs="x w", initializer=[weights("w")])
    copy(rwc, rwc.model(model), "out.onnx", "--opset", str(opset))
    wanted = min(row[1] for row in helper.VERSION_TABLE if row[2] >= opset)
    assert result(rwc).ir_version == wanted
    # A constant must not become an input that callers may override.
    assert len(result(rwc).graph.input) == (2 if wanted == 3 else 1)
    onnx.checker.check_model(result(rwc))


def test_a_model_that_gains_nothing_keeps_its_version(rwc):
    assert apply(rwc, "graph", "rule r match Relu(x) replace Abs(x)", "--opset", "21") == 8


@pytest.mark.parametrize("body", ["graph", "subgraph", "function"])
def test_a_new_cast(rwc, body):
    assert apply(rwc, body, f"rule r match Relu(x) replace {NARROW}") == 9


@pytest.mark.parametrize("flag", ["--expand", "--functions"])
def test_a_cast_in_what_an_operator_means(rwc, flag):
    rules = f'domain f = "f" version 1\nop f::Narrow(x) means {NARROW}'
    assert apply(rwc, "declared", rules, flag, "f") == 9


def test_a_type_that_only_a_new_value_has(rwc):
    rules = """rule r match Relu(x)
        replace DequantizeLinear(QuantizeLinear(x, 1.0, output_dtype=int4), 1.0)"""
    assert apply(rwc, "graph", rules) == 10
