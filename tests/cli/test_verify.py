"""rwc verify: it refutes wrong rules, spares right ones, and says what it did."""

import platform
import re

import onnxruntime
import pytest

from support import RELEASE, ROOT, sampled

WRONG_RULES = ROOT / "tests" / "wrong_rules"

DOUBLE_NEGATION = """
rule double_negation
  match   Neg(Neg(x))
  replace x
test "cancels"
  input   x: float[N, 3]
  output  Relu(Neg(Neg(x)))
  expect  Relu(x)
"""


def wrong_rules():
    """Each rule's name, with its text and the declarations that its file starts with."""
    for path in sorted(WRONG_RULES.glob("*.rw")):
        head, *rules = re.split(r"^(?=rule )", path.read_text(), flags=re.MULTILINE)
        for rule in rules:
            yield rule.split()[1], re.sub(r"^##.*", "", head + rule, flags=re.MULTILINE)


def one_rule(pattern, replacement, model, head="", rule="rule r"):
    return f"""{head}
{rule}
  match {pattern}
  replace {replacement}
test "fires"
  {model}
  expect _
"""


def test_every_wrong_rule_passes_its_test_and_is_refuted_by_a_test_that_fails(rwc):
    rules = dict(wrong_rules())
    assert len(rules) >= 40
    assert f"{len(rules)} passed, 0 failed" in rwc("test", WRONG_RULES).stdout
    report = rwc("verify", WRONG_RULES, status=1).stdout
    assert report.endswith(f"0 held, {len(rules)} refuted, 0 not verified\n")

    found = re.findall(r"error: (\w+): refuted.*?\n(test .*?unchanged\n)", report, re.DOTALL)
    assert [name for name, _ in found] == list(rules)
    assert report.count("Another cause") < len(rules) / 4, "most of these have one mistake"
    rwc.write("common.rw", (WRONG_RULES / "common.rw").read_text())
    for name, block in sampled(found):
        assert len(block.splitlines()) <= 18, f"not shrunk:\n{block}"
        pasted = rwc.write("pasted.rw", rules[name] + block)
        assert "1 passed, 1 failed" in rwc("test", pasted, status=1).stdout, block
        if not re.search(
            r"input .*[?A-Z]|input .*: \w+$", block, re.MULTILINE
        ):  # It has its sizes.
            again = rwc("verify", "--effort", "0", pasted, status=1).stdout
            assert "0 held, 1 refuted" in again, block


def test_an_overflow_into_a_kernel_that_mishandles_infinity_refutes_nothing(rwc):
    """ONNX Runtime's padded MaxPool gives the lowest float for a window of minus infinity."""
    rules = """
    rule pad_first exact
      match   MaxPool(x, kernel_shape=[2, 2], pads=[1, 1, 1, 1])
      where   dtype(x) == float
      replace MaxPool(Pad(x, [0, 0, 1, 1, 0, 0, 1, 1], -inf), kernel_shape=[2, 2])
    test "overflows"
      input   x: float[1, 1, 1, 1]
      output  MaxPool(x / 1e-45, kernel_shape=[2, 2], pads=[1, 1, 1, 1])
      expect  MaxPool(Pad(_, _, _), kernel_shape=[2, 2])"""
    assert "1 held" in rwc("verify", "--effort", "0", rwc.write("rules.rw", rules)).stdout


def test_the_same_rules_hold_once_they_are_mended(rwc):
    report = rwc("verify", "--strict", "--effort", "0.25", "--set", "careful=true", WRONG_RULES)
    counts = [int(n) for n in re.findall(r"holds on the (\d+) variant", report.stdout)]
    assert len(counts) == len(dict(wrong_rules()))
    assert min(counts) >= 25


def test_the_report_depends_on_the_seed_and_not_on_the_jobs(rwc):
    def report(*flags):
        return rwc(
            "verify", "--effort", 0.1, "--only", "*_clip", *flags, WRONG_RULES, status=1
        ).stdout

    assert report("-j", "1") == report("-j", "3") != report("--seed", "1")


def test_effort_scales_the_search(rwc):
    rules = rwc.write("rules.rw", DOUBLE_NEGATION)
    few, many = (
        int(re.search(r"on the (\d+) variant", rwc("verify", "--effort", effort, rules).stdout)[1])
        for effort in (0.1, 1)
    )
    assert 20 < few < many / 4


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("rule r match Neg(Neg(x)) replace x", "it has no test"),
        (
            'param on = false rule r match Neg(Neg(x)) where on replace x test "t" '
            "input x: float[2] output Neg(Neg(x)) expect unchanged",
            "it fired on none of",
        ),
        (
            one_rule(
                "Relu(x)",
                "acme::Opaque(x)",
                "input x: float[2] output Relu(x)",
                head='domain acme = "com.acme" version 1 op acme::Opaque(x)',
            ),
            "Opaque",
        ),
    ],
)
def test_a_vacuous_pass_is_flagged(rwc, rules, cause):
    path = rwc.write("rules.rw", rules)
    report = rwc("verify", "--effort", "0.1", path).stdout
    assert "warning: r: not verified" in report
    assert cause in report
    rwc("verify", "--effort", "0.1", "--strict", path, status=1)


def test_a_lossy_rule_only_has_to_run(rwc):
    def verify(rule, guard, status):
        text = one_rule(f"Abs(x) {guard}", "Relu(x)", "input x: float[2] output Abs(x)", rule=rule)
        return rwc("verify", rwc.write("rules.rw", text), status=status).stdout

    assert "results differ" in verify("rule r", "where dtype(x) == float", 1)
    assert "lossy" in verify("rule r lossy", "where dtype(x) == float", 0)
    assert "does not load" in verify("rule r lossy", "", 1)


def test_a_nonempty_rule_may_refuse_empty_inputs_but_not_be_wrong(rwc):
    def verify(rule, pool, status):
        match = "ReduceMean(x, [2]) where dtype(x) == float and rank(x) == 3"
        text = one_rule(match, pool, "input x: float[2, 3, N] output ReduceMean(x, [2])", rule=rule)
        return rwc("verify", rwc.write("rules.rw", text), status=status).stdout

    assert "does not run" in verify("rule r", "GlobalAveragePool(x)", 1)
    assert "results differ" in verify("rule r nonempty", "GlobalMaxPool(x)", 1)
    verify("rule r nonempty", "GlobalAveragePool(x)", 0)


def test_an_exact_rule_may_change_only_the_sign_of_a_zero(rwc):
    def verify(rule, pattern, replacement, status):
        model = f"input x: float[4] output {pattern}"
        match = f"{pattern} where dtype(x) == float and is_input(x)"
        text = one_rule(match, replacement, model, rule=rule)
        return rwc("verify", "--effort", "0.1", rwc.write("r.rw", text), status=status).stdout

    assert "results differ" in verify("rule r exact", "x / 3", "x * 0.33333334", 1)
    verify("rule r rounds", "x / 3", "x * 0.33333334", 0)
    verify("rule r exact", "Sub(0, x)", "Neg(x)", 0)


def test_only_a_finite_rule_is_spared_nan_and_infinity(rwc):
    def verify(rule, status):
        model = "input a: float[4], b: float[4] output Not(Less(a, b))"
        text = one_rule("Not(Less(a, b))", "GreaterOrEqual(a, b)", model, rule=rule)
        return rwc("verify", "--effort", "0.1", rwc.write("r.rw", text), status=status).stdout

    assert "nan" in verify("rule r exact", 1)
    verify("rule r exact finite", 0)


def test_a_result_that_does_not_load_may_be_passed_over(rwc):
    model = "input x: float[2] output Neg(Neg(x))"
    rules = rwc.write(
        "r.rw",
        one_rule(
            "Neg(Neg(x)) where dtype(x) in [float, int16]",
            "Relu(x) + Min(x, 0)",
            model,
            rule="rule r finite",
        ),
    )
    assert "does not load" in rwc("verify", "--effort", "0.2", rules, status=1).stdout
    assert "1 held" in rwc("verify", "--effort", "0.2", "--if-it-loads", rules).stdout


@pytest.mark.every_release
def test_a_fault_that_needs_the_runtimes_optimizations(rwc):
    """Up to 1.26, they move a FusedConv to a blocked layout, and leave its addend behind."""
    model = """input x: float[1, 16, 3, 3]  const w: float[16, 16, 1, 1], b: float[16]
        output Conv(x, w, b) + x"""
    match = "(y @ Conv(x, w, b, **conv)) + x where dtype(x) == float and shape(x) == shape(y)"
    text = one_rule(match, "ms::FusedConv(x, w, b, x, **conv)", model, head="use contrib")
    flags = "verify", "--effort", "0", rwc.write("r.rw", text)
    assert f"ONNX Runtime {onnxruntime.__version__} (" in rwc(*flags).stdout
    faulty = RELEASE <= (1, 26) and platform.machine() == "x86_64"
    report = rwc(*flags, "--optimized", status=int(faulty)).stdout
    assert ("optimizations on" in report) == faulty


@pytest.mark.every_release
def test_a_test_for_a_later_release_is_passed_over(rwc):
    def verify(minor, status):
        model = f"set min_ort_version = 1.{minor} input x: float[4] output Abs(x)"
        text = one_rule("Abs(x)", "Relu(x)", model)
        return rwc("verify", "--effort", "0", rwc.write("r.rw", text), status=status).stdout

    assert "refuted, starting" in verify(RELEASE[1], 1)
    assert "for a later release" in verify(RELEASE[1] + 1, 0)


@pytest.mark.every_release
def test_an_original_with_no_meaning_refutes_nothing(rwc):
    """Old releases run a short bias, a reflection that is too wide, and a Concat with a gap."""
    rules = "conv_add", "transpose_through_pad", "concat_drop_empty", "reduce_l2"
    flags = [word for rule in rules for word in ("--only", rule)]
    report = rwc("verify", "--optimized", "--effort", "0.3", *flags, "default", "onnx").stdout
    assert "4 held" in report


@pytest.mark.every_release
@pytest.mark.parametrize(
    ("pattern", "replacement", "model"),
    [
        (
            "ReduceSum(x, noop_with_empty_axes=1)",
            "x",
            "input x: float[0] output ReduceSum(x, noop_with_empty_axes=1)",
        ),
        (
            "ArgMax(x, axis=axis) where axis < 0",
            "ArgMax(x, axis=axis + rank(x))",
            "input x: float[0] output ArgMax(x, axis=-1)",
        ),
        (
            "ConvTranspose(x, w, **rest) * 2",
            "ConvTranspose(x, w * 2, **rest)",
            "input x: float[1, 1, 1, 1], w: float[1, 1, 1, 1] "
            "output ConvTranspose(x, w, output_padding=[0, 16]) * 2",
        ),
        (
            "Transpose(PRelu(c, Transpose(x))) where rank(c) == 1 and rank(x) == 2",
            "PRelu(Unsqueeze(c, [1]), x)",
            "input x: float[2, 2] output Transpose(PRelu([1, 1], Transpose(x)))",
        ),
        (
            "MaxPool(x, kernel_shape=[2], strides=[7], ceil_mode=1)",
            "Concat(MaxPool(x, kernel_shape=[2], strides=[7]), Slice(x, [2], [3], [2]), axis=2)",
            "opset 21 input x: float[1, 1, 3] "
            "output MaxPool(x, kernel_shape=[2], strides=[7], ceil_mode=1)",
        ),
        (
            "LayerNormalization(x, g, b) where rank(b) == 0",
            "LayerNormalization(x, g) + b",
            "input x: float16[1, 9], g: float16[9] output LayerNormalization(x, g, 1)",
        ),
    ],
)
def test_a_right_rule_is_not_blamed_for_the_original(rwc, pattern, replacement, model):
    """ONNX gives each of these no meaning, or some release computes it wrongly."""
    rules = rwc.write("rules.rw", one_rule(pattern, replacement, model))
    assert " 0 refuted" in rwc("verify", "--if-it-loads", "--effort", "0", rules).stdout


def test_a_test_may_widen_the_tolerance(rwc):
    def rules(clause):
        model = f"input x: float[4] {clause} output Tanh(x)"
        text = one_rule("y = Tanh(x)", "y * 1.002", model, rule="rule r once")
        return rwc.write("rules.rw", text)

    rwc("verify", rules(""), status=1)
    rwc("verify", "--effort", "0.3", rules("tolerance 1e-2"))


def test_inputs_stay_within_their_bounds(rwc):
    def rules(bounds):
        model = f"input x: float[4] {bounds} output Neg(Relu(x))"
        return rwc.write("rules.rw", one_rule("Relu(x) where is_input(x)", "x", model))

    rwc("verify", "--effort", "0.5", rules("within [0, 5]"))
    assert "within [-1, 5]" in rwc("verify", rules("within [-1, 5]"), status=1).stdout


def test_cancellation_is_put_down_to_rounding(rwc):
    model = "input x: float[4], a: float[4], b: float[4] output x * a - x * b"
    text = one_rule("x * a - x * b where is_float(x)", "x * (a - b)", model)
    text = text.replace("rule r", "rule r finite")
    assert "holds" in rwc("verify", rwc.write("rules.rw", text)).stdout


def test_a_kernel_that_loses_its_bias_is_not_the_rules_fault(rwc):
    pattern = "InstanceNormalization(x, const s, const b) where shape(x) == [1, 1, 1]"
    model = "input x: float[1, 1, 1] output InstanceNormalization(x, [2.0], [0.3])"
    text = one_rule(pattern, "Expand(b, [1, 1, 1])", model, rule="rule r finite")
    assert "holds" in rwc("verify", "--effort", "0.1", rwc.write("rules.rw", text)).stdout


def test_an_overflow_on_the_way_from_bfloat16_is_not_the_rules_fault(rwc):
    model = """opset 23 input h: float[8] within [-100000, 100000]
        let x = Cast(Cast(h, to=bfloat16), to=float16)
        output x / Sqrt(ReduceMean(x * x, [0]))"""
    match = "x / Sqrt(ReduceMean(x * x, [0])) where dtype(x) == float16 and shape(x) == [8]"
    fused = "RMSNormalization(x, tensor([1, 1, 1, 1, 1, 1, 1, 1], float16), epsilon=0.0)"
    rules = one_rule(match, fused, model, rule="rule r finite")
    assert "r: holds" in rwc("verify", "--effort", 0, rwc.write("r.rw", rules)).stdout


def test_a_rule_that_never_stops_is_refuted(rwc):
    model = "input x: float[4], y: float[4, 4] output Sub(x, y)"
    text = one_rule("Sub(a, b) where rank(a) <= rank(b)", "Neg(Sub(b, a))", model)
    assert "the rewrite fails" in rwc("verify", rwc.write("rules.rw", text), status=1).stdout


def test_a_model_with_subgraphs_is_run_as_it_is(rwc):
    rwc.model(
        """g (bool c, float[4] x) => (float[4] y) {
            y = If <then_branch = t () => (float[4] a) { a = Abs(x) },
                    else_branch = e () => (float[4] b) { b = Neg(x) }> (c) }""",
        "branches.onnx",
    )
    wrong = one_rule("Abs(x)", "Relu(x)", 'model "branches.onnx"')
    assert "results differ" in rwc("verify", rwc.write("rules.rw", wrong), status=1).stdout
    right = wrong.replace("Relu(x)", "Max(x, Neg(x))")
    assert "1 variant that fired, of 1 tried" in rwc("verify", rwc.write("rules.rw", right)).stdout


def test_a_result_that_hangs_is_refuted_and_the_next_rule_is_still_verified(rwc):
    rwc.model(
        """g (float[2] x) => (float[2] y) <int64 n = {2}, bool go = {1}> {
            trips = Abs(n)
            y = Loop(trips, go, x) <body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w) {
                d = Identity(c)  w = Neg(v) }> }""",
        "loop.onnx",
    )
    endless = one_rule("Abs(n)", "n * 1000000000000", 'model "loop.onnx"')
    rules = rwc.write("rules.rw", endless + DOUBLE_NEGATION)
    report = rwc("verify", "-j1", "--effort", "0.1", "--timeout", "2", rules, status=1).stdout
    assert "did not finish in 2 s" in report
    assert "double_negation: holds" in report


def test_wrong_usage(rwc):
    rules = rwc.write("rules.rw", DOUBLE_NEGATION)
    assert "double_negation" in rwc("verify", "--only", "double_negatio", rules, status=2).stderr
    assert "no param" in rwc("verify", "--set", "x=1", rules, status=2).stderr
    assert "--effort" in rwc("verify", "--effort", "lots", rules, status=2).stderr
    assert "no rules" in rwc("verify", rwc.write("empty.rw", "define a = 1"), status=2).stderr


def test_says_how_to_install_onnx_runtime(rwc):
    rules = rwc.write("rules.rw", DOUBLE_NEGATION)
    missing = {"RWC_ONNXRUNTIME": str(rwc.folder / "libonnxruntime.so")}
    assert "pip install onnxruntime" in rwc("verify", rules, env=missing, status=3).stderr


EDGE_OF_A_DOMAIN = one_rule(
    "layer_norm(x, g, axis, eps)",
    "LayerNormalization(x, g, axis=axis, epsilon=eps)",
    """input x: float[500, 6]  let d = x - ReduceMean(x, [1])
    output Sqrt(d / Sqrt(ReduceMean(d * d, [1]) + 1e-5))""",
    head="use onnx",
)
END_OF_THE_RANGE = one_rule(
    "Attention(q, k, v, scale=1.0)",
    "MatMul(Softmax(MatMul(q, Transpose(k, perm=[0, 1, 3, 2]))), v)",
    """opset 23  input v: float16[1, 1, 2, 1]
    const q: float16[1, 1, 1, 2] = [0.5, 1], k: float16[1, 1, 2, 2] = [-65504, 0, -65504, -1]
    output Attention(q, k, v, scale=1.0)""",
)


@pytest.mark.parametrize("rules", [EDGE_OF_A_DOMAIN, END_OF_THE_RANGE], ids=["domain", "range"])
def test_rounding_at_an_edge_refutes_nothing(rwc, rules):
    assert "1 held" in rwc("verify", "--effort", "0", rwc.write("r.rw", rules)).stdout


def test_variants_may_chain_declared_operators(rwc):
    rules = """domain acme = "com.acme" version 1
        op acme::Twice(x) means x + x
        rule r rounds match acme::Twice(acme::Twice(x)) where is_float(x) replace x * 4
        test "t" input x: float[2] output acme::Twice(acme::Twice(Relu(x))) expect Relu(x) * 4"""
    assert "holds" in rwc("verify", rwc.write("r.rw", rules)).stdout


def test_a_disabled_rule_is_left_out(rwc):
    rwc.write(
        "two.rw",
        """rule right match Relu(Relu(x)) replace Relu(x)
        test "t" input x: float[2] output Relu(Relu(x)) expect Relu(x)
        rule untested match Neg(Neg(x)) replace x""",
    )
    flags = ("verify", "--strict", "--effort", 0, "two.rw")
    assert "1 not verified" in rwc(*flags, status=1).stdout
    assert "1 held, 0 refuted, 0 not" in rwc(*flags, "--disable", "unt*").stdout


def verify_one(rwc, pattern, replacement, model, *flags, status=0, rule="rule r"):
    rules = rwc.write("r.rw", one_rule(pattern, replacement, model, rule=rule))
    return rwc("verify", *flags, rules, status=status).stdout


def test_each_distinct_cause_is_reported_once(rwc):
    """It is wrong for NaN, for an integer that wraps, and for a constant that adds an axis."""
    pattern = "Not(Less(a + const c, a)) where min(value(c)) > 0 and dtype(a) in [float, int8]"
    model = "input a: float[4] output Not(Less(a + 2, a))"
    report = verify_one(rwc, pattern, "Equal(a, a)", model, status=1)
    causes = report.split("Another cause")
    assert len(causes) == 3, report
    assert sum("nan" in cause for cause in causes) == 1
    assert sum("int8" in cause for cause in causes) == 1
    tests = re.findall(r"^test .*?unchanged\n", report, re.DOTALL | re.MULTILINE)
    rules = rwc.write("pasted.rw", (rwc.folder / "r.rw").read_text() + "".join(tests))
    assert "1 passed, 3 failed" in rwc("test", rules, status=1).stdout
    rwc("fmt", "--check", rwc.write("tests.rw", "\n".join(tests)))


def test_one_mistake_is_one_cause(rwc):
    model = "input a: float[4], b: float[4] output Not(Less(a, b))"
    report = verify_one(rwc, "Not(Less(a, b))", "GreaterOrEqual(a, b)", model, status=1)
    assert report.count('test "counterexample') == 1


def test_types_limit_the_search(rwc):
    """It is wrong for integers, and its mask is a bool whatever the types."""
    model = "input m: bool[4], a: float[4] within [1, 9] output Where(m, (a / 4) * 4, a)"

    def verify(types, status):
        flags = "--effort", 0.2, "--types", types
        return verify_one(rwc, "(a / 4) * 4", "a", model, *flags, status=status)

    assert "r: holds" in verify("float,double", 0)
    assert "r: holds" in verify("float16", 0)
    report = verify("int32", 1)
    assert "int32[" in report
    assert "float[" not in report
    for wrong in "flaot", "float,", "string":
        assert "not a type" in rwc("verify", "--types", wrong, "r.rw", status=2).stderr


def test_an_elementwise_rule_is_given_every_value(rwc):
    def verify(guard, model):
        return verify_one(rwc, f"Neg(Neg(x)) {guard}", "x", model, "--effort", 0.3)

    simple = "input x: float[2] output Abs(Neg(Neg(x)))"
    assert "on every value of float16, int8\n" in verify("", simple)
    assert "every value of float16 as a float\n" in verify("where dtype(x) == float", simple)
    assert "every value" not in verify(
        "where rank(x) > 9 or dtype(x) == int32", "input x: int32[2] output Abs(Neg(Neg(x)))"
    )


def test_the_one_wrong_value_is_named(rwc):
    pattern = "Equal(x * 0.013, 7.3) where dtype(x) == float16"
    model = "input x: float16[4] output Equal(x * 0.013, 7.3)"
    report = verify_one(
        rwc, pattern, "Less(x, x)", model, "--effort", 0.01, status=1, rule="rule r exact"
    )
    assert "within [561.5, 561.5]" in report


def test_the_report_tells_a_loss_of_accuracy_from_another_function(rwc):
    def verify(replacement):
        pattern = "Abs(x) where dtype(x) == float16"
        model = "input x: float16[4] output Abs(x)"
        return verify_one(rwc, pattern, replacement, model, "--effort", 0, status=1)

    assert "overflows or loses digits" in verify("Sqrt(x * x)")
    assert "overflows or loses digits" not in verify("Relu(x)")


@pytest.mark.parametrize(
    ("pattern", "replacement", "dtype"),
    [
        ("(x + 1000) - 1000", "x", "float"),
        ("Sqrt(x * x)", "Abs(x)", "float16"),
        ("Log(1 + Exp(x))", "Softplus(x)", "float"),
    ],
)
def test_a_replacement_may_be_more_accurate_than_the_original(rwc, pattern, replacement, dtype):
    model = f"input x: {dtype}[16] output Neg({pattern})"
    flags = "--effort", 0.2, "--types", dtype, "--if-it-loads"
    assert "r: holds" in verify_one(rwc, pattern, replacement, model, *flags)


def test_a_finite_rule_is_not_blamed_for_a_nan_that_the_model_makes(rwc):
    def verify(rule, status):
        model = "input a: float[4], b: float[4] output Not(Less(Sqrt(a), b))"
        match = "Not(Less(a @ Sqrt, b))"
        return verify_one(
            rwc, match, "GreaterOrEqual(a, b)", model, "--effort", 0, status=status, rule=rule
        )

    assert "r: holds" in verify("rule r exact finite", 0)
    assert "results differ" in verify("rule r exact", 1)


def test_the_report_says_why_nothing_was_compared(rwc):
    pattern = "Neg(Neg(x)) where is_float(x)"
    model = "input x: float[2] output Abs(Neg(Neg(x)))"
    assert "variants of those types" in verify_one(rwc, pattern, "x", model, "--types", "int32")
    model = "input x: float[1], s: float[2] output PRelu(x, s)"
    report = verify_one(rwc, "PRelu(x, s)", "x * s", model, "--effort", 0)
    assert "not verified: its test has a node that ONNX leaves undefined" in report


def test_a_cast_that_underflows_sets_no_standard(rwc):
    model = "input x: float[64] within [0, 1e-7] output Cast(x, to=float16) * 1000"
    match = "Cast(x, to=float16) * 1000 where dtype(x) == float"
    report = verify_one(rwc, match, "Cast(x * 1000, to=float16)", model, "--effort", 0)
    assert "r: holds" in report
