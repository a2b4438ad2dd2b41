"""rwc compare and rwc apply --check."""

import re

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

RELU = "g (float[N, S] x) => (float[N, S] y) { y = Relu(x) }"
CHAIN = """g (float[N, 4] x) => (float[N, 4] y) {
    a = Identity(x)  b = Identity(a)  c = Abs(b)  d = Identity(c)  y = Sigmoid(d) }"""
RULES = """
rule harmless in simplify  match Identity(x)  replace x
rule harmful  match Abs(x)  replace Relu(x)
"""


def compare(rwc, first, second, *flags, status=0):
    paths = rwc.model(first, "a.onnx"), rwc.model(second, "b.onnx")
    return rwc("compare", *flags, *paths, status=status)


def scaled(factor):
    return RELU.replace(
        "y = Relu(x)", f"r = Relu(x) k = Constant<value_float={factor}>() y = Mul(r, k)"
    )


def test_equal_models_agree_at_two_sizes(rwc):
    report = compare(
        rwc, RELU, RELU.replace("Relu(x)", "Max(x, z)").replace("{", "<float z = {0}> {")
    )
    assert "y: float[2, 3]  identical" in report.stdout
    assert "y: float[1, 8]  identical" in report.stdout


def test_tolerances(rwc):
    assert "largest error" in compare(rwc, RELU, scaled(1.00001)).stdout
    assert "DIFFERS" in compare(rwc, RELU, scaled(1.01), status=1).stdout
    compare(rwc, RELU, scaled(1.01), "--rtol", "0.02")
    compare(rwc, RELU, scaled(1.01), "--atol", "0.5")
    compare(rwc, RELU, scaled(1.00001), "--rtol", "0", "--atol", "0", status=1)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("g (float[N, S] x) => (float[S, N] y) { y = Transpose(x) }", "gives float[3, 2]"),
        ("g (float[N, S] x) => (double[N, S] y) { y = Cast<to=11>(x) }", "gives double[2, 3]"),
        (RELU.replace("y", "z"), "no such output"),
        (RELU.replace("Relu", "Sqrt"), "against nan"),
        (RELU.replace("Relu", "Unheard"), "does not load"),
        (RELU.replace("x)", "w)"), "does not run"),
    ],
)
def test_differences(rwc, second, cause):
    assert cause in compare(rwc, RELU, second, status=1).stdout


def test_dimensions_are_given_or_taken_from_the_second_model(rwc):
    assert "float[7, 2]" in compare(rwc, RELU, RELU, "--dim", "N=7").stdout
    assert "float[5, 2]" in compare(rwc, RELU, RELU.replace("N", "5")).stdout
    assert "'M'" in compare(rwc, RELU, RELU, "--dim", "M=1", status=2).stderr


@pytest.mark.parametrize("order", ["C", "F"])
def test_given_inputs(rwc, order):
    np.save(rwc.folder / "x.npy", np.array([[1, 2, 3], [-4, 5, 6]], "float32", order=order))
    report = compare(rwc, RELU, RELU.replace("Relu", "Abs"), "--input", "x=x.npy", status=1)
    assert "1 of 6: 0 against 4 at [1, 0]" in report.stdout


def test_inputs_that_do_not_fit(rwc):
    np.save(rwc.folder / "double.npy", np.zeros(2))
    np.save(rwc.folder / "text.npy", np.array(["a"]))
    rwc.write("cut.npy", (rwc.folder / "double.npy").read_bytes()[:-1])
    for given, status, cause in [
        ("x=double.npy", 2, "holds double[2]"),
        ("z=double.npy", 2, "no input 'z'"),
        ("x=cut.npy", 3, "not a whole"),
        ("x=text.npy", 3, "elements"),
        ("x=a.onnx", 3, "not a .npy"),
        ("x=none.npy", 3, "none.npy"),
    ]:
        assert cause in compare(rwc, RELU, RELU, "--input", given, status=status).stderr


def test_indices_stay_in_their_table_and_masks_have_padding(rwc):
    model = """g (int64[B, S] ids, int64[B, S] mask) => (float[B, S] y, int64[B, S] m)
        <float[3] table = {1, 2, 3}> { y = Gather(table, ids)  m = Identity(mask) }"""
    last_row_differs = model.replace("2, 3}", "2, 4}")
    assert "3 against 4" in compare(rwc, model, last_row_differs, status=1).stdout
    all_ones = model.replace("m = Identity(mask)", "s = Shape(mask) m = Expand(one, s)")
    all_ones = all_ones.replace("3}>", "3}, int64 one = {1}>")
    assert "1 of 6: 0 against 1 at [1, 2]" in compare(rwc, model, all_ones, status=1).stdout


def test_strings_and_sequences(rwc):
    model = """g (string[8] words, seq(float[2]) items) => (string[8] w, seq(float[2]) rest) {
        w = Identity(words)  rest = SequenceErase(items) }"""
    assert "sequence(float[2], float[2])  identical" in compare(rwc, model, model).stdout
    upper = model.replace("Identity", 'StringNormalizer<case_change_action="UPPER", locale="C">')
    report = compare(rwc, model, upper, status=1).stdout
    before, after = re.search(r'"(\w+)" against "(\w+)"', report).groups()
    assert before.upper() == after


def test_a_model_that_does_not_run_is_not_a_difference(rwc):
    never = "g (float[N] x) => (float[97] y) <int64[1] s = {97}> { y = Reshape(x, s) }"
    assert "--dim" in compare(rwc, never, never, status=3).stderr
    compare(rwc, never, never, "--dim", "N=97")


def test_a_crash_of_onnx_runtime_is_a_difference(rwc):
    model = """g (int32[2] x) => (int32[2] y) <int32 low = {-2147483648}, int32 d = {1}> {
        q = Div(low, d)  y = Add(x, q) }"""
    report = compare(rwc, model, model.replace("{1}", "{-1}"), status=1).stdout
    assert "ONNX Runtime crashed" in report


def test_random_models_are_compared_by_shape(rwc):
    model = RELU.replace("Relu", "RandomNormalLike")
    assert "not compared" in compare(rwc, model, model).stdout


def test_check_passes_a_right_result(rwc):
    rules = rwc.write("rules.rw", RULES)
    flags = "--check", "-r", rules, "--only", "harmless", "--dim", "N=5"
    report = rwc("apply", *flags, rwc.model(CHAIN), "-o", "out.onnx").stdout
    assert "y: float[5, 4]  identical" in report
    assert len(onnx.load(rwc.folder / "out.onnx").graph.node) == 2


@pytest.mark.parametrize("piped", [False, True])
def test_check_names_the_firing_and_writes_nothing(rwc, piped):
    model = rwc.model(CHAIN)
    later = rwc.write("later.rw", "rule late match Sigmoid(x) replace 1 / (1 + Exp(-x))")
    flags = "--check", "-r", rwc.write("rules.rw", RULES), "--then", "-r", later
    flags += "--expect", "late=1", "--report", "report.json", "-o", "out.onnx"
    stdin = model.read_bytes() if piped else None
    message = rwc("apply", *flags, "-" if piped else model, stdin=stdin, status=1).stderr
    assert '[4] rules.harmful at "c"' in message
    assert sorted(p.name for p in rwc.folder.iterdir()) == ["in.onnx", "later.rw", "rules.rw"]


def test_check_with_external_data(rwc):
    model = onnx.load(
        rwc.model("g (float[N, 64] x) => (float[N, 64] y) { a = Abs(x) y = MatMul(a, w) }")
    )
    model.graph.initializer.append(numpy_helper.from_array(np.eye(64, dtype="float32"), "w"))
    (rwc.folder / "models").mkdir()
    onnx.save(model, rwc.folder / "models/big.onnx", save_as_external_data=True, location="w.bin")
    rwc("apply", "--check", "models/big.onnx", "-o", "out.onnx")
    rwc("compare", "models/big.onnx", "out.onnx")
    flags = "--check", "--dry-run", "-r", rwc.write("rules.rw", RULES)
    assert "[1] rules.harmful" in rwc("apply", *flags, "models/big.onnx", status=1).stderr


def test_declared_operators_run_through_their_means(rwc):
    rules = """domain acme = "com.acme" version 1
        op acme::Magnitude(x) means Max(x, -x)
        rule fuse match Abs(x) replace acme::Magnitude(x)"""
    model = rwc.model(CHAIN)
    rwc("apply", "--check", "-r", rwc.write("rules.rw", rules), model, "-o", "out.onnx")
    assert "Magnitude" in [node.op_type for node in onnx.load(rwc.folder / "out.onnx").graph.node]
    assert "add -r PACK" in rwc("compare", model, "out.onnx", status=1).stdout
    rwc("compare", "-r", "rules.rw", model, "out.onnx")
    wrong = rwc.write("rules.rw", rules.replace("Max", "Min"))
    rwc("apply", "--check", "--dry-run", "-r", wrong, model, status=1)


def test_flags_of_check_need_it(rwc):
    assert "--check" in rwc("apply", "--dry-run", "--atol", "1", rwc.model(RELU), status=2).stderr
