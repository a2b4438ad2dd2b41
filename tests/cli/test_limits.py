"""A rule can't hang or exhaust rwc: it meets a limit, under a cap on memory and time.

The limits on loading are tested in test_packs.py."""

import numpy as np
import onnx
import pytest

from model_files import model_of, node

LONG = '"' + "a" * 100_000 + '"'
ACME = 'domain acme = "com.acme" version 1\n'


def doubling(template, levels):
    return "".join(template.format(i=i, next=i + 1) + "\n" for i in range(levels))


def each_of(count, condition):
    return f"all([{condition} for _i in range({count})])"


def at_relu(clauses, modifiers=""):
    return f"rule big {modifiers} match Relu(x) {clauses}"


def never(condition, before=""):
    return at_relu(f"{before} where {condition} and rank(x) == 9 replace x")


def subject(rwc, length=30):
    """A chain of Relus, and a Sum of 200 inputs."""
    nodes = [node("Relu", f"h{i - 1}" if i else "x", f"h{i}") for i in range(length)]
    return rwc.model(model_of([*nodes, node("Sum", f"h{length - 1} " * 200, "y")]))


AT_ONE_VALUE = "steps at one value"
IN_ALL = "steps over the whole model"
MEMORY = "MiB of memory"
WIDE = "fn wide(x) = Max(*[Neg(x) for _i in range(90000)])\n"
RULES = {
    "list": (never("len(range(1000000000)) > 0"), "list of more"),
    "repeated_list": (never("len([1, 2] * 4611686018427387904) > 0"), "list of more"),
    "loop": (never(each_of(9999, "all([a >= 0 for a in range(9999)])")), AT_ONE_VALUE),
    "backtracking": (
        "rule big match Sum(*a, *b, *c, *d, *e, *f, *g, *h) "
        "where len([*a, *b, *c, *d, *e, *f, *g, *h]) == 0 replace a[0]",
        AT_ONE_VALUE,
    ),
    "just_under_the_limit_everywhere": (
        never(each_of(1000, "known(r)"), "let r = range(9000)"),
        IN_ALL,
    ),
    "string": (
        'fn f0(s) = s + s\n' + doubling("fn f{next}(s) = f{i}(f{i}(s))", 8)
        + never('f8("a") != ""'),
        AT_ONE_VALUE,
    ),
    "glob": (never('not glob(s + s + s + s, "*" + s + "b")', f"let s = {LONG}"), AT_ONE_VALUE),
    "fill": (at_relu("replace x + fill([99999, 99999], 0, float)"), "constant of more"),
    "fill_in_a_loop": (never(each_of(99, "rank(fill([4000, 4000], 0, float)) > 0")), MEMORY),
    "fill_at_each_firing": (
        at_relu("replace ReduceSum(x + fill([9000000, 1], 1, float), [0], keepdims=0)"),
        MEMORY,
    ),
    "rank": (
        never(each_of(9999, "rank(Neg(t)) > 0"), "let t = fill([1] * 99999, 0, float)"),
        MEMORY,
    ),
    "comparing": (
        never(each_of(99999, "a == b"), "let a = fill([9999999], 0, float) let b = a * 1"),
        "steps to compute and compare",
    ),
    "chain": (
        "fn f0(x) = Neg(x)\n" + doubling("fn f{next}(x) = f{i}(f{i}(x))", 20)
        + at_relu("replace f20(x)"),
        "chain of more",
    ),
    "patterns": (
        "pattern p0(x) = Relu(x)\n" + doubling("pattern p{next}(x) = p{i}(x) | Neg(p{i}(x))", 30)
        + "rule big match p30(x) replace x",
        "too large",
    ),
    "patterns_in_many_rules": (
        "pattern p0(x) = Relu(x)\n" + doubling("pattern p{next}(x) = p{i}(x) | Neg(p{i}(x))", 13)
        + "".join(f"rule r{i} match p13(x) replace x\n" for i in range(49))
        + "rule big match p13(x) replace x",
        "more than 4000000 parts",
    ),
    "growing_slowly": (at_relu("replace Relu(Neg(x))"), "limit of"),
    "growing_fast": (WIDE + at_relu("replace Relu(wide(x))"), MEMORY),
    "doubling_inputs": ("rule big match Sum(*xs) replace Sum(*xs, *xs)", "'big'"),
    "undoing": (at_relu("replace Abs(x)") + " rule back match Abs(x) replace Relu(x)", "limit of"),
    "lossy_undoing": (
        at_relu("replace Unsqueeze(Abs(x), [0])", "lossy")
        + " rule back lossy match Unsqueeze(Abs(x), _) replace Relu(x)",
        "limit of",
    ),
    "growing_rank": (at_relu("replace Relu(Unsqueeze(x, [0]))", "lossy"), "limit of"),
}  # fmt: skip


@pytest.mark.parametrize("case", RULES)
def test_a_rule_meets_a_limit(rwc, case):
    rules, cause = RULES[case]
    model = subject(rwc)
    stderr = rwc(
        "apply", "-r", rwc.write("r.rw", rules), model, "-o", "out", status=1, capped=True
    ).stderr
    assert "'big'" in stderr or "big, at" in stderr
    assert cause in stderr
    assert not (rwc.folder / "out").exists()


def test_max_rewrites_raises_the_allowance(rwc):
    rules = rwc.write("r.rw", never(each_of(400, "known(r)"), "let r = range(9000)"))
    command = ["apply", "-r", rules, subject(rwc), "--dry-run"]
    assert IN_ALL in rwc(*command, status=1).stderr
    rwc(*command, "--max-rewrites", 100_000)


@pytest.mark.parametrize(
    ("shape", "clauses"),
    [
        ((2,), "match const w replace Floor(w)"),
        ((2,), "match const w where users(w) == 1 replace Floor(w)"),
        (None, "match const w replace Floor(w)"),
    ],
)
def test_changes_of_type_are_not_each_followed_to_the_end(rwc, shape, clauses):
    """That would pass the limit on steps."""
    nodes = [node("Add", f"h{i - 1} w{i}" if i else "x w0", f"h{i}") for i in range(20_000)]
    model = model_of([*nodes, node("Relu", "h19999", "y")], shape=shape)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.float32(i + 0.5), f"w{i}") for i in range(20_000)
    )
    rules = rwc.write("r.rw", f"rule whole once lossy {clauses}")
    stdout = rwc("apply", "-r", rules, rwc.model(model), "--dry-run", capped=True).stdout
    assert "20000  r.whole" in stdout


def test_following_changes_of_type_meets_a_limit(rwc):
    rule = "rule big once lossy match y = Relu(_) replace Concat(y, [1], axis=0)"
    command = "apply", "-r", rwc.write("r.rw", rule), subject(rwc, 3500), "--dry-run"
    assert IN_ALL in rwc(*command, status=1, capped=True).stderr


def test_operators_downstream_of_a_lossy_rule_do_not_spend_its_attempt(rwc):
    costly = each_of(100_000, "rank(x) == 1")
    rules = f"""{ACME}op acme::Slow(x) means if {costly} then Neg(x) else x
        rule grow once lossy match y = Relu(_) replace Concat(y, [1], axis=0)"""
    slow = [node("Slow", f"h{i}", f"h{i + 1}", domain="com.acme") for i in range(30)]
    model = model_of([node("Relu", "x", "h0"), *slow, node("Neg", "h30", "y")])
    model.opset_import.add(domain="com.acme", version=1)
    result = rwc.apply(model, rules=rules, judged=False)
    assert result.graph.output[0].type.tensor_type.shape.dim[0].dim_value == 3


TYPED = "op acme::Op{next}(x) returns dtype(x)[*shape(x)] "
MEANINGS = {
    "inferred": ("op acme::Op{next}(x) means acme::Op{i}(acme::Op{i}(x))", AT_ONE_VALUE),
    "deep": (TYPED + "means acme::Op{i}(acme::Op{i}(x))", "chain of more"),
    "wide": (TYPED + "means acme::Op{i}(x) + acme::Op{i}(x)", MEMORY),
}


@pytest.mark.parametrize("flag", ["--expand", "--functions"])
@pytest.mark.parametrize("case", MEANINGS)
def test_a_meaning_meets_a_limit(rwc, case, flag):
    template, cause = MEANINGS[case]
    rules = ACME + "op acme::Op0(x) means Neg(x)\n" + doubling(template, 40)
    rules = rwc.write("r.rw", rules + at_relu("replace acme::Op40(x)"))
    command = ["apply", "-r", rules, flag, "acme", subject(rwc), "--dry-run"]
    assert cause in rwc(*command, status=1, capped=True).stderr


TESTS = {
    "constant": ("const c: float[99999, 99999] output c", "at most 16777216 elements"),
    "constants": (doubling("const c{i}: int8[9000000] = 0", 999) + "output c0", "at most 16777216"),
    "fills": (doubling("let c{i} = fill([9000000], 0, float)", 999) + "output c0", MEMORY),
    "nodes": ("input x: float " + doubling("let c{i} = wide(x)", 999) + "output c0", MEMORY),
}


@pytest.mark.parametrize("case", TESTS)
def test_a_test_meets_a_limit(rwc, case):
    clauses, cause = TESTS[case]
    rules = rwc.write("r.rw", WIDE + at_relu("replace x") + f' test "t" {clauses} expect unchanged')
    assert cause in rwc("test", rules, status=1, capped=True).stderr
