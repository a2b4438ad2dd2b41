"""The tools, as functions of the Python package."""

import dataclasses
import gc
import pickle
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import rwc
from rwc import _options, _result
from support import count_ops, parse

MODEL = parse("""g (float[N, 2] x) => (float[N, 2] y) <float[2] w = {1, 2}> {
    a = Neg(x)  b = Neg(a)  [times] c = Mul(b, w)  d = Abs(c)  y = Softmax<axis=1>(d) }""")
PACK = """## Cancels.
rule neg_neg exact match Neg(Neg(x)) where rank(x) == 2 replace x
test "fires" input x: float[2, 3] output Abs(Neg(Neg(x))) expect Abs(x)

rule wrong match Abs(x) replace Relu(x)
test "passes all the same" input x: float[4] output Abs(x) expect Relu(x)
"""
WRONG = rwc.Text(PACK, "wrong.rw")


def unary(op, dtype="float", shape="[N]"):
    return parse(f"g ({dtype}{shape} x) => ({dtype}{shape} y) {{ y = {op}(x) }}", opset=21)


def test_find():
    [match] = rwc.find("match Mul(v, const k) let n = rank(v) let s = shape(v)", MODEL)
    assert (match.value, match.nodes, match.owner) == ("c", (rwc.Node("times", "", "Mul"),), None)
    assert match.bindings == {
        "v": rwc.Tensor("b", "float[N, 2]", False),
        "k": rwc.Tensor("w", "float[2]", True),
        "n": 2,
        "s": ("N", 2),
    }
    assert rwc.find("Relu", MODEL) == ()
    with pytest.raises(rwc.RulesError) as raised:
        rwc.find("Rleu(x)", MODEL)
    assert raised.value.diagnostics[0].help == "did you mean 'Relu'?"


def test_find_sees_the_declarations_of_every_stage():
    pack = rwc.Text("pattern twice(x) = Neg(Neg(x))")
    for rules in (pack, [pack], rwc.Rules(pack, rwc.THEN, "default", target="tract")):
        assert [match.value for match in rwc.find("twice(v)", MODEL, rules=rules)] == ["b"]


def test_explain():
    fires, _ = rwc.explain("wrong.*", MODEL, rules=WRONG)
    assert (fires.rule.name, fires.rule.line, fires.rule.modifiers) == ("neg_neg", 2, ("exact",))
    assert len(fires.firings) == 1
    flat = parse("g (float[3] x) => (float[3] y) { a = Neg(x)  b = Neg(a)  y = Exp(b) }")
    [stopped] = rwc.explain("neg_neg", flat, rules=WRONG)
    assert (stopped.firings, stopped.causes[0].note.file) == ((), "wrong.rw")
    assert "`rank(x)` is 1" in stopped.causes[0].misses[0].detail
    assert not rwc.explain("neg_neg", MODEL, rules=WRONG, keep="a")[0].firings
    with pytest.raises(TypeError, match="'expect'"):
        rwc.explain("*", MODEL, expect="Neg=0")


def test_the_keywords_of_explain_agree_with_the_table_of_options():
    matching = {keyword for keyword, info in _options.OPTIONS.items() if not info.apply_only}
    assert _options.MatchOptions.__annotations__.keys() == matching


def test_test():
    passed = rwc.test(WRONG)
    assert passed
    assert [run.test.name for run in passed.tests] == ["fires", "passes all the same"]
    assert len(rwc.test(WRONG, only="neg_neg").tests) == 1
    uncovered = rwc.test(WRONG, coverage=True)
    assert (bool(uncovered), uncovered.failed, uncovered.gaps) == (False, 0, 1)
    failed = rwc.test(rwc.Text(PACK.replace("expect Relu", "expect Exp")))
    assert (bool(failed), [run.passed for run in failed.tests]) == (False, [True, False])
    assert (failed.diagnostics[0].severity, failed.diagnostics[0].line) == ("error", 6)
    with pytest.raises(rwc.UsageError, match="nothing would be checked"):
        rwc.test(WRONG, only=[])


def test_rules_keep_their_files_when_the_folder_changes(monkeypatch):
    Path("packs").mkdir()
    Path("packs/mine.rw").write_text(PACK)
    made = [rwc.Rules("packs/mine.rw"), rwc.Rules("mine", search_path="packs")]
    monkeypatch.chdir("packs")
    assert [len(rwc.test(rules).tests) for rules in made] == [2, 2]


def test_verify():
    found = rwc.verify(WRONG, effort=0.1, jobs=2)
    assert (bool(found), found.held, found.refuted) == (False, 1, 1)
    right, wrong = found.subjects
    assert (right.verdict, right.counterexample) == ("holds", None)
    assert (wrong.subject.name, wrong.verdict) == ("wrong", "refuted")
    assert (right.counterexamples, wrong.counterexamples[0]) == ((), wrong.counterexample)
    assert rwc.test(rwc.Text(PACK + wrong.counterexample)).failed == 1
    assert rwc.verify(rwc.Rules(WRONG), disable="wrong", effort=0)
    with pytest.raises(rwc.UsageError, match="effort"):
        rwc.verify(WRONG, effort=-1)


def test_verify_keeps_to_the_types_given():
    pack = rwc.Text("""rule twice match Abs(Abs(x)) replace Abs(x)
        test "fires" input x: float[4] output Abs(Abs(x)) expect Abs(x)""")
    [both] = rwc.verify(pack, types=["int8", "float16"], effort=0.1).subjects
    [one] = rwc.verify(pack, types="int8", effort=0.1).subjects
    assert (both.exhaustive_values, one.exhaustive_values) == (2**16 + 2**8, 2**8)
    for types in ("float32", []):
        with pytest.raises(rwc.UsageError, match="type"):
            rwc.verify(pack, types=types)


def test_compare_returns_data_that_outlives_the_library():
    wrong = rwc.Rules(WRONG).apply(MODEL)
    found = rwc.compare(MODEL, wrong, quick=True, intermediate=True, dim={"N": 5})
    del wrong
    gc.collect()
    assert not found
    assert (found.runs[0].inputs, found.runs[0].outputs[0].output) == ("N=5", "y")
    assert 0 < found.runs[0].outputs[0].largest_error < 1
    inside = found.intermediate
    assert (inside.tensor.output, inside.reaches_output) == ("d", True)
    assert (inside.first_node.op_type, inside.second_node.op_type) == ("Abs", "Relu")
    assert pickle.loads(pickle.dumps(found)) == found
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.agree = True
    same = rwc.compare(MODEL, MODEL, quick=True)
    assert (bool(same), same.intermediate) == (True, None)


def test_compare_can_round_float16_after_each_node():
    there_and_back = parse("""g (float16[1] x) => (float16[1] y)
        { a = Mul(x, x)  b = Sqrt(a)  y = Abs(b) }""")
    models = unary("Abs", "float16", "[1]"), there_and_back
    assert rwc.compare(*models, input={"x": np.float16([300])})
    assert not rwc.compare(*models, input={"x": np.float16([300])}, strict_float16=True)


def test_diff():
    result = rwc.Rules(WRONG).apply(MODEL, only="wrong", rename={"x": "image"})
    found = rwc.diff(MODEL, result, dot=True)
    assert found
    assert "image" in str(found.properties)
    [change] = [change for change in found.changes if "Abs(" in change.before]
    [place] = change.places
    assert [node.op_type for node in (*place.removed, *place.added)] == ["Abs", "Relu"]
    assert "digraph" in found.dot
    same = rwc.diff(MODEL, MODEL)
    assert (bool(same), same.same, same.changes, same.dot) == (False, True, (), None)


def fed(model, other, value):
    return rwc.compare(model, other, quick=True, input={"x": value}).runs[0].outputs[0].text


@pytest.mark.parametrize(
    "array",
    [
        np.float32([[1, 2], [-3, 4]]),
        np.float64([[1, -3], [2, 4]]).T,
        np.array([[1, 2], [-3, 4]], ">f4"),
        np.float16([[1, 0, 2], [-3, 0, 4]])[:, ::2],
        np.array([[1, 2], [-3, 4]], ml_dtypes.bfloat16),
    ],
    ids=["plain", "transposed", "big-endian", "strided", "bfloat16"],
)
def test_arrays_of_any_layout(array):
    models = (unary(op, shape="[N, M]") for op in ("Identity", "Abs"))
    assert "1 of 4: -3 against 3 at [1, 0]" in fed(*models, array)


def test_scalars_strings_sequences_and_empty_arrays():
    scalars = (unary(op, "int32", "") for op in ("Identity", "Neg"))
    assert "7 against -7" in fed(*scalars, np.int64(7))
    assert "float[0]" in fed(unary("Abs"), unary("Neg"), np.zeros(0))
    words = unary("Identity", "string")
    other = parse('g (string[N] x) => (string[1] y) { y = Constant<value_strings=["b"]>() }')
    for array in (np.array(["é"]), np.array(["é"], object), np.array(["é".encode()])):
        assert '"é" against "b"' in fed(words, other, array)
    joined = parse("g (seq(float[N]) x) => (float[M] y) { y = ConcatFromSequence<axis=0>(x) }")
    assert "float[5]" in fed(joined, joined, [np.ones(2), np.ones(3)])


@pytest.mark.parametrize(
    ("value", "kind", "cause"),
    [
        ([1.0, 2.0], TypeError, "NumPy array"),
        (np.array([None]), TypeError, "NoneType"),
        (np.ones(2, complex), rwc.UsageError, "complex128"),
        (np.ones((2, 2)), rwc.UsageError, r"holds double\[2, 2\]"),
        ([np.ones(2)] * 2, rwc.UsageError, "a sequence"),
    ],
)
def test_arrays_that_do_not_fit(value, kind, cause):
    with pytest.raises(kind, match=cause):
        fed(unary("Abs"), unary("Abs"), value)


def test_check_takes_arrays_and_folders():
    rules = rwc.Rules(WRONG)
    rules.apply(MODEL, check=True, input={"x": np.ones((3, 2))})
    Path("set").mkdir()
    onnx.save_tensor(numpy_helper.from_array(np.float32([[-1, 0]])), "set/input_0.pb")
    with pytest.raises(rwc.RulesError, match=r"first tensor that differs:\n  d: float\[1, 2\]"):
        rules.apply(MODEL, check=True, intermediate=True, input="set")
    with pytest.raises(rwc.UsageError, match="check=True"):
        rules.apply(MODEL, input={"x": np.ones((3, 2))})


def test_params_take_arrays():
    rules = rwc.Rules.from_text("""param on = false  param factors = [1.0, 1.0]
        rule r once match Abs(x) where on replace x * factors""")
    result = rules.apply(MODEL, set={"on": np.True_, "factors": np.float32([0.1, 3])})
    stored = numpy_helper.to_array(result.model.graph.initializer[-1])
    np.testing.assert_array_equal(stored, np.float32([0.1, 3]))


@pytest.mark.parametrize("largest_in_memory", [_result._LARGEST_IN_MEMORY, 0])
def test_a_result_serves_as_a_model_and_stays_as_it_is(monkeypatch, largest_in_memory):
    monkeypatch.setattr(_result, "_LARGEST_IN_MEMORY", largest_in_memory)
    monkeypatch.setattr(tempfile, "tempdir", ".")
    rules = rwc.Rules(WRONG)
    first = rules.apply(MODEL, only="neg_neg")
    before = first.to_bytes()
    second = rules.apply(first, check=True, input={"x": np.ones((1, 2))})
    assert count_ops(second.model) == {"Mul": 1, "Relu": 1, "Softmax": 1}
    assert rwc.compare(first, first, quick=True)
    assert rwc.explain("wrong", first, rules=rules)[0].firings
    assert not rwc.find("Neg", first)
    [illegal] = rwc.audit(first, rwc.Text("target t accept Mul | Abs"))
    assert illegal["op_type"] == "Softmax"
    assert first.to_bytes() == before
    assert not list(Path().iterdir())
