"""`--opset` below a model's own, on ONNX's node tests and on tensors that are empty.

The node tests also cover the operators and layouts that ONNX Runtime can't run, and so
`rwc verify` can't check."""

import subprocess
from collections.abc import Iterator

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from judge import RANDOM_OPS, open_session
from node_cases import Case, node_cases
from support import RWC, Workspace, environment, parse

PLAIN_TYPES = {
    np.dtype(name)
    for name in "bool int8 uint8 int16 uint16 int32 int64 float16 float32 float64".split()
}


def cases_above(opset: int) -> Iterator[Case]:
    for case in node_cases():
        imports = {entry.domain: entry.version for entry in case.model.opset_import}
        if (
            case.on_tensors
            and list(imports) == [""]
            and imports[""] > opset
            and "_expanded" not in case.name
            and not any(node.op_type.startswith(RANDOM_OPS) for node in case.model.graph.node)
            and all(array.dtype in PLAIN_TYPES for array in [*case.inputs, *case.outputs])
        ):
            yield case


def with_constant_lists(case: Case) -> tuple[onnx.ModelProto, dict[str, np.ndarray]]:
    """The model with its axes, shapes and sizes as constants, as exporters write them, and the
    values of the inputs that are left."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.graph.ClearField("input")
    feeds = {}
    for place, (value, array) in enumerate(zip(case.model.graph.input, case.inputs, strict=True)):
        if place > 0 and array.dtype == np.int64 and array.ndim <= 1:
            model.graph.initializer.append(numpy_helper.from_array(array, value.name))
        else:
            model.graph.input.append(value)
            feeds[value.name] = array
    return model, feeds


def as_written(case: Case) -> tuple[onnx.ModelProto, dict[str, np.ndarray]]:
    names = [value.name for value in case.model.graph.input]
    return case.model, dict(zip(names, case.inputs, strict=True))


def lowered(rwc: Workspace, model: onnx.ModelProto, opset: int) -> onnx.ModelProto | None:
    """None where rwc reports that it has no route."""
    result = rwc.folder / "out.onnx"
    command = [RWC, "apply", "--opset", str(opset), rwc.model(model), "-o", result]
    run = subprocess.run(command, capture_output=True, env=environment(), check=False)
    assert run.returncode in (0, 1), run.stderr
    return onnx.load(result) if run.returncode == 0 else None


def fault_in(model: onnx.ModelProto, feeds: dict[str, np.ndarray], case: Case) -> str | None:
    try:
        outputs = open_session(model).run(None, feeds)
    except Exception as error:  # noqa: BLE001  ONNX Runtime's errors share no other base class.
        return str(error)
    for actual, expected in zip(outputs, case.outputs, strict=True):
        slack = 1e-2 if expected.dtype == np.float16 else 1e-4
        if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            return f"{actual.dtype}{actual.shape} should be {expected.dtype}{expected.shape}"
        if not np.allclose(actual, expected, max(case.rtol, slack), slack, equal_nan=True):
            return f"{actual.ravel()[:6]} should be {expected.ravel()[:6]}"
    return None


def operators(model: onnx.ModelProto) -> list[str]:
    return [node.op_type for node in model.graph.node]


@pytest.mark.parametrize(
    ("opset", "prepare", "share"), [(13, as_written, 0.8), (11, with_constant_lists, 0.8)]
)
def test_most_node_tests_are_lowered_and_none_wrongly(rwc, opset, prepare, share):
    cases = list(cases_above(opset))
    refused, faults = [], []
    for case in cases:
        model, feeds = prepare(case)
        result = lowered(rwc, model, opset)
        if result is None:
            refused.append(case.name)
            continue
        onnx.checker.check_model(result)
        assert result.opset_import[0].version == opset
        # Where the operator is as it was, a fault is the runtime's.
        if operators(result) != operators(model) and (fault := fault_in(result, feeds, case)):
            faults.append(f"{case.name}: {fault}")
    print(f"{len(cases) - len(refused)} of {len(cases)} are lowered; not", *refused)
    assert not faults, "\n".join(faults)
    assert len(refused) <= (1 - share) * len(cases)


@pytest.mark.parametrize("opset", [11, 13])
@pytest.mark.parametrize("sizes", [(2, 3), (0, 3), (2, 0), (0, 0)])
def test_a_zero_in_a_reshape_stays_a_zero(rwc, opset, sizes):
    model = parse("""
        g (float[N, 4] rows, float[B, S] like) => (float[B, S, 4] y) {
            four = Constant <value_ints = [4]> ()
            leading = Shape(like)
            target = Concat <axis = 0> (leading, four)
            y = Reshape <allowzero = 1> (rows, target)
        }""")
    result = lowered(rwc, model, opset)
    assert result is not None
    rows = np.arange(4 * np.prod(sizes), dtype=np.float32).reshape(-1, 4)
    (y,) = open_session(result).run(None, {"rows": rows, "like": np.zeros(sizes, np.float32)})
    np.testing.assert_array_equal(y, rows.reshape(*sizes, 4), strict=True)
