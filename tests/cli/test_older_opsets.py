"""Lowering ONNX's node tests, mostly by `--opset`, and tensors that are empty.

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
from support import IS_SAMPLED, RWC, Workspace, enough, environment, parse, sampled

PLAIN_TYPES = {
    np.dtype(code) for code in ("?", "i1", "u1", "i2", "u2", "i4", "i8", "f2", "f4", "f8")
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


def lowered(rwc: Workspace, model: onnx.ModelProto, *flags: object) -> onnx.ModelProto | None:
    """None where rwc reports that it has no route."""
    result = rwc.folder / "out.onnx"
    command = [RWC, "apply", *map(str, flags), rwc.model(model), "-o", result]
    run = subprocess.run(command, capture_output=True, env=environment(), check=False)
    assert run.returncode == 0 or b"--partial" in run.stderr, run.stderr
    return onnx.load(result) if run.returncode == 0 else None


def outputs_of(model: onnx.ModelProto, feeds: dict[str, np.ndarray]) -> list[np.ndarray] | str:
    """The results, or ONNX Runtime's error."""
    try:
        return open_session(model).run(None, feeds)
    except Exception as error:  # noqa: BLE001  Its errors share no other base class.
        return str(error)


def difference(outputs: list[np.ndarray], wanted: list[np.ndarray], rtol: float) -> str | None:
    for actual, expected in zip(outputs, wanted, strict=True):
        slack = 1e-2 if expected.dtype == np.float16 else 1e-4
        if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            return f"{actual.dtype}{actual.shape} should be {expected.dtype}{expected.shape}"
        same = np.isclose(actual, expected, max(rtol, slack), slack, equal_nan=True)
        if not same.all():
            return f"{actual[~same][:4]} should be {expected[~same][:4]}"
    return None


def fault_in(
    result: onnx.ModelProto, original: onnx.ModelProto, feeds: dict[str, np.ndarray], case: Case
) -> str | None:
    """The result may miss the expected values only where ONNX Runtime's original does so too: by
    giving the same ones, or by lacking a kernel."""
    after = outputs_of(result, feeds)
    fault = after if isinstance(after, str) else difference(after, case.outputs, case.rtol)
    if not fault:
        return None
    before = outputs_of(original, feeds)
    if isinstance(before, str):
        return None if "NOT_IMPLEMENTED" in fault else fault
    return fault if isinstance(after, str) or difference(after, before, case.rtol) else None


def operators(model: onnx.ModelProto) -> list[str]:
    return [node.op_type for node in model.graph.node]


@pytest.mark.parametrize(
    ("opset", "prepare", "share"), [(13, as_written, 0.85), (11, with_constant_lists, 0.89)]
)
def test_most_node_tests_are_lowered_and_none_wrongly(rwc, opset, prepare, share):
    cases = sampled(cases_above(opset))
    refused, faults = [], []
    for case in cases:
        model, feeds = prepare(case)
        result = lowered(rwc, model, "--opset", opset)
        if result is None:
            refused.append(case.name)
            continue
        onnx.checker.check_model(result)
        assert result.opset_import[0].version == opset
        is_rewritten = operators(result) != operators(model)
        if is_rewritten and (fault := fault_in(result, model, feeds, case)):
            faults.append(f"{case.name}: {fault}")
    print(f"{len(cases) - len(refused)} of {len(cases)} are lowered; not", *refused)
    assert not faults, "\n".join(faults)
    assert len(refused) <= (0.5 if IS_SAMPLED else 1 - share) * len(cases)


def test_forms_that_the_runtime_lacks_are_lowered_rightly(rwc):
    judged, faults = 0, []
    for case in sampled(cases_above(0)):
        model, feeds = with_constant_lists(case)
        if len(model.graph.node) != 1 or not isinstance(outputs_of(model, feeds), str):
            continue
        lacking = f"target lacking opset 22 accept _ reject {operators(model)[0]}"
        if result := lowered(rwc, model, "--target", rwc.write("lacking.rw", lacking)):
            judged += 1
            if fault := fault_in(result, model, feeds, case):
                faults.append(f"{case.name}: {fault}")
    assert not faults, "\n".join(faults)
    assert judged >= enough(50)


def lowered_rightly(rwc: Workspace, case: Case, *flags: object) -> onnx.ModelProto:
    """Requires a route, and the case's own values: unlike `fault_in`, it excuses nothing."""
    model, feeds = as_written(case)
    result = lowered(rwc, model, *flags)
    assert result is not None, case.name
    outputs = open_session(result).run(None, feeds)
    assert not difference(outputs, case.outputs, case.rtol), case.name
    return result


NO_SUBGRAPHS = """
    target flat
      opset   17
      tensors t where rank(t) <= 4 and is_static(shape(t))
      accept  any Op where name(Op) != "FlexAttention"
"""


@pytest.mark.parametrize("target", ["onnxruntime", "flat.rw"])
def test_flex_attention_runs_its_subgraphs_in_line(rwc, target):
    flat = rwc.write("flat.rw", NO_SUBGRAPHS)
    cases = [case for case in node_cases() if operators(case.model) == ["FlexAttention"]]
    for case in cases:
        result = lowered_rightly(rwc, case, "--target", flat if target == flat.name else target)
        assert "Scan" not in operators(result)
    assert len(cases) >= 10


def test_linear_attention_gives_the_state_after_each_token(rwc):
    cases = [
        case
        for case in node_cases()
        if operators(case.model) == ["LinearAttention"]
        and len(case.outputs) == 3
        and case.inputs[0].size > 0
    ]
    for case in cases:
        lowered_rightly(rwc, case, "--opset", 17)
    assert len(cases) >= 4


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
    result = lowered(rwc, model, "--opset", opset)
    assert result is not None
    rows = np.arange(4 * np.prod(sizes), dtype=np.float32).reshape(-1, 4)
    (y,) = open_session(result).run(None, {"rows": rows, "like": np.zeros(sizes, np.float32)})
    np.testing.assert_array_equal(y, rows.reshape(*sizes, 4), strict=True)


def test_a_constant_that_is_an_output_becomes_a_tensor(rwc):
    model = """
        g (float[2] x) => (float[2] y, float one, int64[2] pair, string[2] words) {
            one = Constant <value_float = 1.0> ()
            pair = Constant <value_ints = [3, 4]> ()
            words = Constant <value_strings = ["a", "b"]> ()
            y = Add(x, one)
        }"""
    result = rwc.apply(model, "--opset", 11, rules="")
    assert {a.name for node in result.graph.node for a in node.attribute} == {"value"}


def test_the_steps_of_a_long_recurrence_share_their_weights(rwc):
    """A copy for each step would take 600 MB."""
    model = parse("""
        g (float[300, 1, 512] x) => (float[300, 1, 1, 512] y) {
            y = RNN <hidden_size = 512> (x, w, r)
        }""")
    weights = np.random.default_rng(0).normal(0, 0.02, (2, 1, 512, 512)).astype(np.float32)
    model.graph.initializer.extend(map(numpy_helper.from_array, weights, "wr"))
    target = rwc.write("target.rw", "target no_cells accept _ reject RNN")
    result = rwc.apply(model, "--target", target)
    assert "RNN" not in operators(result)
    assert result.ByteSize() < 1.2 * model.ByteSize()
