"""Targets: what is legal, how `lower` rules get there, and the report when they can't."""

import json
import random

import onnx
import pytest
from onnx import TensorProto, helper

from support import ROOT, assert_equivalent, count_ops

SUB = "g (float[2] a, float[2] b) => (float[2] y) { [minus] y = Sub(a, b) }"
BOTH_WAYS = """
rule sub_as_add in lower match a - b replace a + -b
rule neg_as_sub in lower match -a replace 0 - a
"""
OWN_RULES = ("--disable", "lower.*")


def target(rwc, clauses, rules=""):
    return "--target", rwc.write("t.rw", f"target npu\n{clauses}\n{rules}")


def audit(rwc, clauses, model, *flags, **versions):
    """The operator and cause of each group of illegal nodes."""
    path = rwc.model(model, **versions)
    flags = (*target(rwc, clauses), *flags, path)
    report = rwc(
        "apply", "--partial", "--only", "remove_unused", "--dry-run", "--report", "-", *flags
    )
    groups = json.loads(report.stdout)["illegal"]
    shown = json.loads(rwc("audit", "--format", "json", *flags, status=int(bool(groups))).stdout)
    assert shown["errors"] == len(groups)
    return {(group["op_type"], group["cause"]) for group in groups}


def refused(rwc, model, *flags, **versions):
    """The report of a run that must fail, and write nothing."""
    result = rwc("apply", *flags, rwc.model(model, **versions), "-o", "out.onnx", status=1)
    assert not (rwc.folder / "out.onnx").exists()
    return result.stderr


def opset_of(model):
    return next(entry.version for entry in model.opset_import if not entry.domain)


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/targets").glob("*.rw")), ids=lambda p: p.stem
)
def test_the_routes_of_the_shipped_pack(rwc, path):
    rwc("check", "--strict", path)
    rwc("test", path)


@pytest.mark.parametrize(
    ("clauses", "illegal"),
    [
        ("accept Sub", set()),
        ("accept _", set()),
        ("accept Add | Mul", {("Sub", "operator")}),
        ("accept Sub(_, const _)", {("Sub", "form")}),
        ("accept Sub(_, const _) accept Sub(a, _) where rank(a) == 1", set()),
        ("accept Sub reject Sub(a, _) where dtype(a) == float", {("Sub", "rejected")}),
        ("accept Sub reject Sub(a, _) where dtype(a) == int64", set()),
        ("accept _ tensors t where rank(t) == 2", {("", "tensor"), ("Sub", "tensor")}),
        ("accept _ opset 6", {("Sub", "opset")}),
    ],
)
def test_what_is_legal(rwc, clauses, illegal):
    assert audit(rwc, clauses, SUB) == illegal


@pytest.mark.parametrize(
    ("clauses", "cause"),
    [
        ("accept Relu(x) where dim(x, 0) <= 8", "form"),
        ("accept _ reject Relu(x) where dim(x, 0) > 8", "rejected"),
    ],
)
def test_unknown_is_not_legal(rwc, clauses, cause):
    model = "g (float[N] x) => (float[N] y) { y = Relu(x) }"
    assert audit(rwc, clauses, model) == {("Relu", cause)}
    assert audit(rwc, clauses, model, "--dim", "N=4") == set()


def test_an_undeclared_operator_is_legal_only_where_any_is(rwc):
    model = """<ir_version: 8, opset_import: ["" : 18, "acme" : 1]>
        g (float[2] x) => (float[2] y) { y = acme.Mystery(x) }"""
    assert audit(rwc, "accept Relu", model) == {("Mystery", "operator")}
    assert audit(rwc, "accept _", model) == set()


def test_constants_and_kept_nodes_are_judged_as_they_are(rwc):
    model = """g (float[2] x) => (float[2] y) {
        c = Constant <value = float[1, 1, 2] {1, 2}> ()
        d = Constant <value = float[2] {1, 2}> ()
        [add] y = Add(x, d) }"""
    assert audit(rwc, "accept Add tensors t where rank(t) == 1", model, "--keep", "add") == set()


def test_a_node_is_judged_though_its_first_output_is_omitted(rwc):
    model = """g (float[2, 1, 1] x, float[1, 1, 1] w) => (float[1, 1, 1] h) {
        "", h = RNN <hidden_size = 1> (x, w, w) }"""
    assert audit(rwc, "accept RNN(_, _, _, **_)", model) == set()


IN_BRANCH = """g (bool c, float[2] a, float[2] b) => (float[2] y) {
    y = If(c) <then_branch = t () => (float[2] p) { p = Sub(a, b) },
               else_branch = e () => (float[2] q) { q = Add(a, b) }> }"""
IN_FUNCTION = """<ir_version: 10, opset_import: ["" : 20, "local" : 1]>
    g (float[N, 4] a) => (float[N, 4] y) { p = local.outer(a)  y = local.outer(p) }
    <domain: "local", opset_import: ["" : 20, "local" : 1]>
    outer (x) => (y) { y = local.inner(x) }
    <domain: "local", opset_import: ["" : 20]>
    inner (x) => (y) { y = %s(x) }"""


def test_subgraphs_are_judged_and_lowered(rwc):
    assert audit(rwc, "accept If | Add", IN_BRANCH) == {("Sub", "operator")}
    result = rwc.apply(IN_BRANCH, *target(rwc, "accept If | Add | Neg"))
    assert count_ops(result) == {"If": 1, "Add": 2, "Neg": 1}


def test_a_call_that_the_target_lacks_is_inlined(rwc):
    result = rwc.apply(IN_FUNCTION % "Tanh", *target(rwc, "accept Tanh"))
    assert [node.op_type for node in result.graph.node] == ["Tanh", "Tanh"]
    assert not result.functions


def test_a_function_that_the_target_runs_stays(rwc):
    assert len(rwc.apply(IN_FUNCTION % "Tanh", *target(rwc, "accept _")).functions) == 2


@pytest.mark.parametrize(("op", "functions"), [("Softmax", 2), ("Gelu", 0)])
def test_functions_go_to_a_lower_opset(rwc, op, functions):
    result = rwc.apply(IN_FUNCTION % op, "--opset", 13)
    assert len(result.functions) == functions
    assert {opset_of(part) for part in (result, *result.functions)} == {13}
    assert result.ir_version == (8 if functions else 7)


def test_a_loop_that_the_target_lacks_is_unrolled(rwc):
    model = """g (float[2] x) => (float[2] y) <int64 n = {100}, bool go = {1}> {
        y = Loop(n, go, x) <body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w) {
            d = Identity(c)  w = Tanh(v) }> }"""
    assert count_ops(rwc.apply(model, *target(rwc, "accept Tanh"))) == {"Tanh": 100}


@pytest.mark.parametrize(("has", "ops"), [("Add | Neg", {"Add": 1, "Neg": 1}), ("Sub", {"Sub": 1})])
def test_rules_may_lead_both_ways(rwc, has, ops):
    assert count_ops(rwc.apply(SUB, *target(rwc, f"accept {has}", BOTH_WAYS), *OWN_RULES)) == ops


def test_a_route_that_ends_nowhere_leaves_the_model_as_it_was(rwc):
    flags = (*target(rwc, "accept Add", BOTH_WAYS), *OWN_RULES)
    assert "t.sub_as_add would need Neg" in refused(rwc, SUB, *flags)
    assert count_ops(rwc.apply(SUB, *flags, "--partial")) == {"Sub": 1}


def test_the_next_rule_is_tried_after_a_dead_end(rwc):
    rules = BOTH_WAYS + "rule sub_by_mul in lower match a - b replace a + b * -1"
    result = rwc.apply(SUB, *target(rwc, "accept Add | Mul", rules), *OWN_RULES)
    assert count_ops(result) == {"Add": 1, "Mul": 1}


def test_the_users_rules_come_first_at_any_priority(rwc):
    rules = "rule mine in lower priority -99 match a - b replace Sum(a, -b)"
    result = rwc.apply(SUB, *target(rwc, "accept Add | Sum | Neg", rules), "-r", "contrib")
    assert count_ops(result) == {"Sum": 1, "Neg": 1}


def test_the_users_rules_see_nodes_before_they_are_taken_apart(rwc):
    model = "g (float[2] a, float[2] b) => (float[2] y) { d = Sub(a, b) y = Neg(d) }"
    rules = "rule swapped in lower match -(a - b) replace Sum(b, a * -1)"
    flags = target(rwc, "accept Add | Mul | Sum", rules)
    assert count_ops(rwc.apply(model, *flags, rules="")) == {"Mul": 1, "Sum": 1}


def test_a_lower_rule_needs_a_target(rwc):
    assert count_ops(rwc.apply(SUB, rules=BOTH_WAYS)) == {"Sub": 1}
    told = rwc("explain", "-r", "rules.rw", "sub_as_add", "in.onnx").stdout
    assert "only under --target" in told


UNARY = ["Abs", "Ceil", "Cos", "Erf", "Exp", "Floor", "Log", "Neg", "Relu", "Sin", "Sqrt", "Tan"]


@pytest.mark.parametrize("seed", range(12))
def test_a_route_is_found_whenever_there_is_one(rwc, seed):
    """Random rules from one operator to one or two others, against the closure of what is legal."""
    rng = random.Random(seed)
    edges = [(rng.choice(UNARY), rng.sample(UNARY, rng.choice([1, 2, 2]))) for _ in range(24)]
    edges = [(old, new) for old, new in edges if new != [old]]
    legal = set(rng.sample(UNARY, 3))
    rules = "".join(
        f"rule r{i} in lower match {old}(x) replace {'('.join(new)}(x{')' * len(new)}\n"
        for i, (old, new) in enumerate(edges)
    )
    reachable = set(legal)
    while more := {old for old, new in edges if set(new) <= reachable} - reachable:
        reachable |= more
    outputs = ", ".join(f"float[2] y{op}" for op in UNARY)
    model = f"g (float[2] x) => ({outputs}) {{ {' '.join(f'y{op} = {op}(x)' for op in UNARY)} }}"
    flags = (*target(rwc, f"accept {' | '.join(legal)}", rules), "-r", "contrib", *OWN_RULES)
    left = count_ops(rwc.apply(model, *flags, "--partial", judged=False))
    assert {op: n for op, n in left.items() if op not in legal} == dict.fromkeys(
        set(UNARY) - reachable, 1
    )


def chain(op, length):
    nodes = [helper.make_node(op, [f"v{i}"], [f"v{i + 1}"]) for i in range(length)]
    ends = [helper.make_tensor_value_info(f"v{i}", TensorProto.FLOAT, [2]) for i in (0, length)]
    graph = helper.make_graph(nodes, "g", ends[:1], ends[1:])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)


@pytest.mark.parametrize(
    "rules",
    [
        "".join(
            f"rule r{a}{b} in lower match {a}(x) | Elu(x, **_) replace {b}({a}(x))\n"
            for a in UNARY
            for b in UNARY
        ),
        "rule up in lower match Elu(x, alpha=a) replace Elu(x, alpha=a + 1)",
        """rule left in lower match Elu(x, alpha=a) replace Elu(x, alpha=2 * a)
           rule right in lower match Elu(x, alpha=a) replace Elu(x, alpha=2 * a + 1)""",
    ],
    ids=["web", "endless", "endless tree"],
)
def test_rules_that_lead_nowhere_end_in_a_report(rwc, rules):
    path = rwc.model(chain("Elu", 300))
    flags = (*target(rwc, "accept Add", rules), "-r", "contrib", *OWN_RULES)
    report = rwc("apply", *flags, path, "--dry-run", status=1, capped=True).stderr
    assert "300 Elu nodes" in report
    assert "limit" not in report


def test_lowering_may_multiply_the_nodes_of_a_long_model(rwc):
    rules = """rule halve in lower match Elu(x, alpha=a)
        replace if a < 2 then Tanh(x) else Elu(Elu(x, alpha=a / 2), alpha=a / 2)"""
    model = chain("Elu", 1000)
    for node in model.graph.node:
        node.attribute.append(helper.make_attribute("alpha", 32.0))
    flags = (*target(rwc, "accept Tanh", rules), *OWN_RULES)
    rwc("apply", *flags, rwc.model(model), "-o", "out.onnx", capped=True)
    assert count_ops(rwc.folder / "out.onnx") == {"Tanh": 32000}


SWISH = "g (float[2] x) => (float[2] y) { s = Sigmoid(x)  y = Mul(x, s) }"
FUSE = "rule fuse match x * Sigmoid(x) replace Swish(x)"


@pytest.mark.parametrize("stages", [(), ("--then", "-r", "default")])
@pytest.mark.parametrize(("more", "ops"), [("", {"Sigmoid", "Mul"}), ("| Swish", {"Swish"})])
def test_a_fusion_builds_only_what_the_target_has(rwc, more, ops, stages):
    flags = (*target(rwc, f"accept Sigmoid | Mul {more}"), *OWN_RULES, *stages)
    assert set(count_ops(rwc.apply(SWISH, *flags, rules=FUSE, opset=24, ir_version=12))) == ops


def test_explain_says_that_the_target_declined(rwc):
    path = rwc.model(SWISH, opset=24, ir_version=12)
    flags = (*target(rwc, "accept Sigmoid | Mul"), "-r", rwc.write("fuse.rw", FUSE))
    assert "the target can't run the new Swish" in rwc("explain", *flags, "fuse", path).stdout


def test_a_rule_keeps_the_readers_of_its_result_legal(rwc):
    model = "g (float[2] x) => (float[2] y) { e = Exp(x)  i = Identity(e)  y = Log(i) }"
    result = rwc.apply(model, *target(rwc, "accept _ reject Log(Exp)"), *OWN_RULES)
    assert count_ops(result) == {"Exp": 1, "Identity": 1, "Log": 1}


def test_no_identity_is_added_for_an_outputs_name(rwc):
    model = "g (float[2] x) => (float[2] y, float[2] z) { y = Tanh(x)  z = Tanh(x) }"
    assert count_ops(rwc.apply(model, *target(rwc, "accept Tanh"))) == {"Tanh": 2}


def test_an_illegal_constant_node_is_computed_whatever_its_size(rwc):
    model = """g (float[300, 300] x) => (float[300, 300] y) <int64[2] s = {300, 300}> {
        ones = ConstantOfShape <value = float[1] {1}> (s)  m = Trilu(ones)  y = Add(x, m) }"""
    assert count_ops(rwc.apply(model, *target(rwc, "accept Add"))) == {"Add": 1}


def test_a_weight_is_widened_for_a_node_that_needs_it_constant(rwc):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 18]>
        g (float[2, 300] x) => (float[2, 300] y) { w = Cast <to = 1> (h)  y = MatMul(x, w) }""")
    model.graph.initializer.append(helper.make_tensor("h", 10, [300, 300], [0.5] * 90000))
    result = rwc.apply(model, *target(rwc, "accept Cast | MatMul(_, const _)"))
    assert count_ops(result) == {"MatMul": 1}


def test_nothing_is_converted_beside_a_tensor_that_must_stay(rwc):
    model = (
        """g (float[2, 2, 2] x) => (float[2, 2, 2] y) { a = Tanh(x)  b = Tanh(a)  y = Tanh(b) }"""
    )
    flags = target(rwc, "accept Tanh | Reshape tensors t where rank(t) <= 2")
    assert count_ops(rwc.apply(model, *flags, "--partial")) == {"Tanh": 3}


def test_the_report_names_nodes_clause_and_reason(rwc):
    flags = target(rwc, 'accept _\nreject Sub because "it has no subtractor"')
    report = refused(rwc, SUB, *flags, *OWN_RULES)
    assert 't.rw:3:1: error: 1 Sub node ("minus")' in report
    assert "because it has no subtractor" in report
    assert "--partial" in report
    shown = rwc("audit", *flags, "--format", "github", "in.onnx", status=1).stdout
    assert shown.startswith("::error file=") and "line=3" in shown


def test_names_in_a_report_stay_text(rwc):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 18]> {SUB}')
    model.graph.node[0].name = "a\x1b[2J\nb"
    shown = rwc("audit", *target(rwc, "accept Add"), rwc.model(model), status=1).stdout
    assert "\x1b" not in shown and "\nb" not in shown


SMOOTH = "g (float[2] x) => (float[2] y) { y = Softsign(x) }"


@pytest.mark.parametrize(
    ("clauses", "rules", "model", "flags"),
    [
        (
            "accept _ tensors t where is_static(shape(t))",
            "",
            "g (float[batch] x) => (float[batch] y) { y = Relu(x) }",
            ["--dim batch=1"],
        ),
        (
            "accept Tanh",
            """param loose = false
            rule r in lower lossy match Softsign(x) where loose replace Tanh(x)""",
            SMOOTH,
            ["--set loose=true"],
        ),
        (
            "accept Abs | Add | Div | Floor",
            "rule r in lower rounds match Softsign(x) replace x / (Abs(x) + 1)",
            "g (float[2] x) => (float[2] y) { s = Softsign(x)  y = Floor(s) }",
            ["--allow-rounding"],
        ),
        (
            "accept Add(_, const _)",
            "",
            "g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { y = Add(x, w) }",
            ["--freeze-initializers"],
        ),
        (
            "opset 11 accept Softmax(_, axis=-1) | Flatten | Reshape | Shape",
            "",
            """<ir_version: 6, opset_import: ["" : 11]>
            g (float[2, 3, 4] x) => (float[2, 3, 4] y) { y = Softmax(x) }""",
            ["--opset 13"],
        ),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_the_flag_that_a_report_names_helps(rwc, clauses, rules, model, flags):
    chosen = (*target(rwc, clauses, rules), *OWN_RULES)
    assert flags[0] in refused(rwc, model, *chosen)
    rwc.apply(model, *chosen, *flags[0].split(), judged=False)
    rwc("audit", *target(rwc, clauses), "out.onnx")


def test_an_input_that_lacks_sizes_is_told_so_where_a_clause_counts_its_users(rwc):
    clauses = "accept _ tensors t where is_static(shape(t)) and users(t) > 0"
    model = "g (float[N] x) => (float[N] y) { y = Relu(x) }"
    report = refused(rwc, model, *target(rwc, clauses))
    assert report.count("help:") == report.count("--dim N=1") > 0


def test_an_input_that_only_lacks_sizes_is_not_told_to_change_its_type(rwc):
    clauses = "accept _ tensors t where is_static(shape(t)) and (is_float(t) or is_input(t))"
    model = "g (int64[N] ids) => (float[N] y) { y = Cast <to = 1> (ids) }"
    report = refused(rwc, model, *target(rwc, clauses))
    assert "--dim N=1" in report
    assert "float16" not in report


def test_an_input_that_chooses_a_branch_is_named_and_can_be_fixed(rwc):
    model = """g (float[2] x, bool first) => (float[2] y) {
        y = If <then_branch = t () => (float[2] a) { a = Relu(x) },
                else_branch = e () => (float[2] b) { b = Neg(x) }> (first) }"""
    assert 'the input "first" chooses' in refused(rwc, model, *target(rwc, "accept Relu | Neg"))
    rules = """rule always_first lossy
        match flag where is_input(flag) and name(flag) == "first" replace tensor(true, bool)"""
    result = rwc.apply(
        model, *target(rwc, "accept Relu | Neg", rules), "-r", "default", judged=False
    )
    assert count_ops(result) == {"Relu": 1}


def test_audit_changes_nothing_and_names_the_route(rwc):
    path = rwc.model(SUB)
    before = path.read_bytes()
    shown = rwc("audit", *target(rwc, "accept Add | Neg", BOTH_WAYS), path, status=1).stdout
    assert "the rule t.sub_as_add can lower it" in shown
    assert shown.endswith("1 of 1 nodes are illegal\n")
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("text", "fault"),
    [("", "declares no target"), ("target a accept _ target b accept _", "declares 2 targets")],
)
def test_a_pack_for_target_declares_one(rwc, text, fault):
    flags = ("--target", rwc.write("t.rw", text), rwc.model(SUB))
    assert fault in rwc("audit", *flags, status=2).stderr


def test_a_pack_stands_for_the_target_that_it_includes(rwc):
    target(rwc, "accept Add | Neg")
    result = rwc.apply(SUB, "--target", rwc.write("mine.rw", 'include "t.rw"'))
    assert count_ops(result) == {"Add": 1, "Neg": 1}


def test_what_expand_builds_is_judged_too(rwc):
    rules = """domain acme = "acme" version 1
        op acme::Minus(a, b) means a - b
        rule r in lower match a - b replace acme::Minus(a, b)"""
    flags = target(rwc, "accept acme::Minus", rules)
    assert "1 Sub node" in refused(rwc, SUB, *flags, "--expand", "acme")


NEWER = """g (float[N, 4] x) => (float[N, 1] y) <int64[1] last = {-1}> {
    h = HardSwish(x)  y = ReduceMean(h, last) }"""


@pytest.mark.parametrize(("opset", "ir_version"), [(11, 6), (13, 7), (17, 8)])
def test_a_lower_opset_brings_its_ir_version(rwc, opset, ir_version):
    result = rwc.apply(NEWER, "--opset", opset, opset=21, ir_version=10)
    assert (opset_of(result), result.ir_version) == (opset, ir_version)
    assert ("HardSwish" in count_ops(result)) == (opset >= 14)
    assert not any(tensor.name == "last" for tensor in result.graph.initializer)
    onnx.checker.check_model(result, full_check=True)


def test_the_lower_of_two_opsets_counts(rwc):
    for own, asked in (13, 17), (17, 13):
        assert (
            opset_of(rwc.apply(NEWER, *target(rwc, f"accept _ opset {own}"), "--opset", asked))
            == 13
        )


def test_a_targets_opset_is_no_reason_to_raise(rwc):
    result = rwc.apply(SUB, *target(rwc, "accept _ opset 13"), opset=11, ir_version=10)
    assert (opset_of(result), result.ir_version) == (11, 7)


def test_a_lower_opset_runs_each_rule_as_often_as_ever(rwc):
    rules = """rule twice lossy once match y = ReduceMean(*_, **_) replace y + y
               rule last in finish lossy once match y = _ + _ replace Neg(y)
               rule mine in lower match HardSwish(x) replace x * Clip(x / 6 + 0.5, 0, 1)"""
    result = rwc.apply(NEWER, "--opset", 13, "--disable", "last", rules=rules, judged=False)
    assert count_ops(result) == {"Div": 1, "Add": 2, "Clip": 1, "Mul": 1, "ReduceMean": 1}
    result = rwc.apply(NEWER, "--opset", 13, "--only", "last", rules=rules, judged=False)
    assert "HardSwish" not in count_ops(result)


def test_every_node_in_the_way_of_an_opset_is_listed(rwc):
    model = """g (string[2] s) => (string[2] y, bool[2] z) {
        y = StringConcat(s, s)  z = RegexFullMatch <pattern = "a"> (s) }"""
    report = refused(rwc, model, "--opset", 13, opset=20, ir_version=9)
    assert "StringConcat node" in report and "RegexFullMatch node" in report
    assert "it needs opset 20" in report
    assert (
        opset_of(rwc.apply(model, "--opset", 13, "--partial", opset=20, ir_version=9, judged=False))
        == 20
    )


@pytest.mark.parametrize("opset", [99, 2**63 - 1])
def test_an_opset_that_is_too_new_to_know_is_not_lowered(rwc, opset):
    model = onnx.load(rwc.model(SUB))
    model.opset_import[0].version = opset
    assert "rwc knows no opset after" in refused(rwc, model, "--opset", 13)


def test_check_compares_a_lowered_model(rwc):
    path = rwc.model(NEWER)
    rwc("apply", "--opset", 11, "--check", "--quick", path, "-o", "out.onnx")
    assert_equivalent(path, rwc.folder / "out.onnx")


def test_a_failed_expect_legal_says_what_is_left(rwc):
    rwc.write(
        "t.rw",
        """target npu accept Add
        test "t" with npu input x: float[2] output Det(Reshape(x, [2, 1, 1])) expect legal""",
    )
    assert "1 Det node" in rwc("test", "t.rw", status=1).stderr


def test_a_route_may_read_a_shape_that_is_known(rwc):
    rules = "rule r in lower match Tanh(x) replace Reshape(Sigmoid(Reshape(x, [-1])), Shape(x))"
    model = "g (float[2, 3] x) => (float[2, 3] y) { y = Tanh(x) }"
    flags = (*target(rwc, "accept Sigmoid | Reshape(_, const _)", rules), *OWN_RULES)
    assert set(count_ops(rwc.apply(model, *flags, "-r", "contrib", judged=False))) == {
        "Reshape",
        "Sigmoid",
    }


def test_large_quantized_weights_become_floats_where_they_must(rwc):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 18]>
        g (float[2, 400] x) => (float[2, 400] y) <float s = {0.5}, int8 z = {1}> {
            w = DequantizeLinear(q, s, z)  y = MatMul(x, w) }""")
    model.graph.initializer.append(helper.make_tensor("q", 3, [400, 400], [3, -2] * 80000))
    assert count_ops(rwc.apply(model, *target(rwc, "accept MatMul"))) == {"MatMul": 1}


def test_an_audit_tells_apart_the_nodes_that_can_be_lowered(rwc):
    model = """g (float[2, 3] x, int64[1] i) => (float[1, 3] y, int64[1] n) <int64[1] zero = {0}> {
        s = Shape(x)  [size] n = Gather(s, zero)  [row] y = Gather(x, i) }"""
    shown = rwc(
        "audit", *target(rwc, "accept Shape"), "--format", "json", rwc.model(model), status=1
    )
    size, row = json.loads(shown.stdout)["diagnostics"]
    assert '"size"' in size["message"] and size["help"] == "constant folding removes it"
    assert '"row"' in row["message"] and "would need" in row["help"]


def test_no_rule_builds_a_constant_that_an_old_subgraph_cannot_hold(rwc):
    rules = "rule r match Sub(a, b) replace Reshape(a + -b, [2])"
    assert count_ops(rwc.apply(IN_BRANCH, rules=rules, opset=8, ir_version=3))["Sub"] == 1


def test_an_audit_says_when_only_the_files_opset_is_too_new(rwc):
    shown = rwc("audit", *target(rwc, "accept Sub opset 13"), rwc.model(SUB)).stdout
    assert "the file is at opset 18" in shown


@pytest.mark.parametrize(
    ("types", "body", "opset"),
    [
        (("int32", "int32"), "r = Relu(p)  y = Add(r, q)", 13),
        (("float", "int64"), "y = Pow(p, q)", 11),
        (("int64", "int64"), "y = Max(p, q)", 11),
    ],
)
def test_a_function_is_lowered_for_the_types_that_it_is_called_with(rwc, types, body, opset):
    model = f"""<ir_version: 8, opset_import: ["" : 18, "local" : 1]>
        g ({types[0]}[2] a, {types[1]}[2] b) => ({types[0]}[2] y) {{ y = local.f(a, b) }}
        <domain: "local", opset_import: ["" : 18]> f (p, q) => (y) {{ {body} }}"""
    assert opset_of(rwc.apply(model, "--opset", opset)) == opset


AFTER_MYSTERY = """<ir_version: 8, opset_import: ["" : 18, "acme" : 1]>
    g (%s[2] x) => (float[2] y) { m = acme.Mystery(x)  r = Relu(m)  y = Cast <to = 1> (r) }"""


def test_a_node_of_unknown_type_is_lowered_unless_its_type_may_be_lacking(rwc):
    assert "which is unknown" in refused(rwc, AFTER_MYSTERY % "int32", "--opset", 13)
    assert opset_of(rwc.apply(AFTER_MYSTERY % "float", "--opset", 13, judged=False)) == 13


def test_the_report_asks_for_a_declaration(rwc):
    flags = target(rwc, "accept _ tensors t where rank(t) <= 4")
    assert "nothing says what acme::Mystery gives" in refused(rwc, AFTER_MYSTERY % "float", *flags)


def test_a_rule_keeps_legal_what_sees_its_result_from_afar(rwc):
    model = "g (float[2] x) => (float[2] y) { a = Neg(x)  b = Neg(a)  r = Relu(b)  y = Exp(r) }"
    result = rwc.apply(model, *target(rwc, "accept Neg | Relu | Exp(Relu(Neg))"))
    assert count_ops(result) == {"Neg": 2, "Relu": 1, "Exp": 1}


def test_operands_are_swapped_for_a_target_that_needs_it(rwc):
    model = "g (float[2] x) => (float[2] y) <float[2] c = {1, 2}> { y = Add(c, x) }"
    result = rwc.apply(model, *target(rwc, "accept y @ Add where is_const(inputs(y)[1])"))
    assert [list(node.input) for node in result.graph.node] == [["x", "c"]]


def test_functions_are_added_to_a_legal_result(rwc):
    rules = """domain acme = "acme" version 1
        op acme::Minus(a, b) means a - b
        rule r in lower match a - b replace acme::Minus(a, b)"""
    result = rwc.apply(
        SUB, *target(rwc, "accept acme::Minus opset 13", rules), "--functions", "acme"
    )
    assert [opset_of(part) for part in (result, *result.functions)] == [13, 13]


@pytest.mark.parametrize("name", ["fp16", "lower", "tract"])
def test_a_test_that_names_its_own_pack_is_not_taken_over_by_a_new_shipped_one(rwc, name):
    text = f"""rule drop match Neg(Neg(x)) replace x
        test "a" with {name} input x: float[2] output Relu(-(-x)) expect Relu(x)
        test "b" with {name}.drop input x: float[2] output Relu(-(-x)) expect Relu(x)"""
    assert "2 passed" in rwc("test", rwc.write(f"{name}.rw", text)).stdout


MAPPED = """g (float[%s, 2] x, float[2] t) => (float[?, 2] y, bool[?, 2] z) {
    s = SplitToSequence <keepdims = 0> (x)
    r = Neg(x)  o = SplitToSequence <keepdims = 0> (r)
    p, q = SequenceMap(s, t, o) <body = b (float[2] u, float[2] v, float[2] w)
        => (float[2] a, bool[2] c) {
        k = Constant <value = float[2] {1, 2}> ()
        m = Mul(u, v)  n = Add(m, k)  a = Tanh(n)  c = IsNaN(w) }>
    y = ConcatFromSequence <axis = 0, new_axis = 1> (p)
    z = ConcatFromSequence <axis = 0, new_axis = 1> (q) }"""


def test_a_sequence_map_becomes_a_loop_at_an_older_opset(rwc):
    ops = count_ops(rwc.apply(MAPPED % "N", "--opset", 13))
    assert (ops["Loop"], ops["SequenceMap"]) == (1, 0)


def test_a_sequence_map_of_a_known_length_is_written_out(rwc):
    flags = target(rwc, "accept Mul | Add | Tanh | IsNaN | Neg | Slice | Concat | Reshape")
    assert count_ops(rwc.apply(MAPPED % 3, *flags))["Tanh"] == 3
