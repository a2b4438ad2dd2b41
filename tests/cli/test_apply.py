"""The flags of `rwc apply`, its summary and its report."""

import json
import os
import resource
import subprocess

import onnx
import pytest

from support import RWC, count_ops, environment

MODEL = """g (float[N, 3] x) => (float[N, 3] y) {
  [first] a = Neg(x)
  [second] b = Neg(a)
  c = Relu(b)
  d = Relu(c)
  y = Abs(d)
}"""
RULES = """
param max_rank = 4
rule neg_neg in simplify match Neg(Neg(x)) where rank(x) <= max_rank replace x
rule relu_relu match Relu(Relu(x)) replace Relu(x)
"""
FUSION = """
domain acme = "com.acme" version 1
op acme::Rectify(x) means Abs(Relu(x))
rule rectify match Abs(Relu(x)) replace acme::Rectify(x)
"""


@pytest.fixture
def apply(rwc):
    """Runs the rules above on the model above."""
    rwc.model(MODEL)
    rwc.write("rules.rw", RULES)
    rwc.write("fusion.rw", FUSION)
    return lambda *args, **how: rwc("apply", "-r", "rules.rw", "in.onnx", *args, **how)


def files(rwc):
    return {path.name: path.read_bytes() for path in rwc.folder.iterdir()}


def test_summary(rwc, apply):
    summary = apply("-o", "out.onnx").stdout
    before, after = (len(files(rwc)[name]) for name in ("in.onnx", "out.onnx"))
    assert summary == (
        "Fired:\n      1  rules.neg_neg\n      1  rules.relu_relu\n"
        "Operators:\n      2 -> 0      Neg\n      2 -> 1      Relu\n"
        f"Nodes: 5 -> 2\nSize: {before} B -> {after} B\n"
    )
    assert apply("-qoquiet.onnx").stdout == ""
    assert files(rwc)["quiet.onnx"] == files(rwc)["out.onnx"]
    written = files(rwc)
    assert apply("--dry-run", "-o", "dry.onnx").stdout == summary
    assert files(rwc) == written


@pytest.mark.parametrize(
    ("flags", "negs", "relus"),
    [
        ("--only neg_neg", 0, 2),
        ("--only=rules.relu_*", 2, 1),
        ("--only neg_neg --only relu_relu", 0, 1),
        ("--only * --disable n??_neg", 2, 1),
        ("--set max_rank=1", 2, 1),
        ("--set max_rank=1 --set rules.max_rank=2", 0, 1),
        ("--keep first", 2, 1),
        ("--stop-after 0", 2, 2),
        ("--stop-after 1", 0, 2),
    ],
)
def test_choosing_rules(rwc, flags, negs, relus):
    counts = count_ops(rwc.apply(MODEL, *flags.split(), rules=RULES))
    assert (counts["Neg"], counts["Relu"]) == (negs, relus)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--only neg_nge", 2, "no loaded rule matches 'neg_nge'; did you mean 'neg_neg'?"),
        ("--disable other.neg_neg", 2, "no loaded rule matches"),
        ("--only rules*", 2, "no loaded rule matches"),
        ("--set max_rnak=1", 2, "did you mean 'max_rank'?"),
        ("--set max_rank=[", 2, "max_rank"),
        ("--keep nothing", 2, "nothing"),
        ("--dim M=1", 2, "M"),
        ("--expand com.acme", 2, "com.acme"),
        ("--expect Sofmax=0", 2, "did you mean 'Softmax'?"),
        ("--expect com.acme::Relu=0", 2, "com.acme::Relu"),
        ("--expect Relu", 2, "NAME=N"),
        ("--expect Relu>1", 2, "NAME=N"),
        ("--expect Relu=-1", 2, "NAME=N"),
        ("--expect Relu=0", 1, "expected Relu=0, but 1 such node remains"),
        ("--expect neg_neg>=2", 1, "expected neg_neg>=2, but it fired 1 time"),
        ("--expect rules.*<=1", 1, "it fired 2 times"),
        ("--expect neg_neg=1 --disable neg_neg", 1, "it fired 0 times"),
        ("-r missing.rw", 3, "missing.rw"),
    ],
)
def test_a_failure_writes_nothing(rwc, apply, flags, status, message):
    rwc.write("out.onnx", "old")
    before = files(rwc)
    result = apply("-o", "out.onnx", "--report", "report.json", *flags.split(), status=status)
    assert message in result.stderr
    assert files(rwc) == before


def test_met_expectations(rwc, apply):
    met = "neg_neg=1 *>=2 Neg=0 Softmax=0 ai.onnx::Relu<=1 acme::Rectify=1 com.acme::Rectify=1"
    flags = [f"--expect={one}" for one in met.split()]
    apply("-r", "fusion.rw", "-o", "out.onnx", *flags)
    assert count_ops(rwc.folder / "out.onnx")["Rectify"] == 1


def test_then_runs_stages_in_order(rwc, apply):
    rwc.write("undo.rw", "rule undo in prepare match Abs(Relu(Relu(x))) replace Abs(x)")
    assert "undo.undo" in apply("-r", "undo.rw", "--dry-run").stdout
    assert "undo.undo" not in apply("--then", "-r", "undo.rw", "--dry-run").stdout
    flags = ["--then", "-r", "fusion.rw", "--dry-run", "--stop-after"]
    assert "rectify" not in apply(*flags, 2).stdout
    assert "rectify" in apply(*flags, 3).stdout


@pytest.mark.parametrize("domain", ["acme", "com.acme"])
def test_expand_and_functions_follow_every_stage(rwc, domain):
    later = ["--then", "-r", rwc.write("later.rw", RULES), "--expect", "rectify=1"]
    expanded = rwc.apply(MODEL, *later, "--expand", domain, rules=FUSION)
    assert {node.domain for node in expanded.graph.node} == {""}
    kept = rwc.apply(MODEL, *later, "--functions", domain, rules=FUSION)
    assert [function.name for function in kept.functions] == ["Rectify"]


def test_a_rule_held_back_by_the_opset_is_named(rwc):
    model = "g (float[2] x) => (float[2] y) { s = Softplus(x) t = Tanh(s) y = Mul(x, t) }"
    rwc.write("m.rw", "rule mish match x * Tanh(Softplus(x)) replace Mish(x)")
    args = ["apply", "-r", "m.rw", rwc.model(model, opset=17), "--dry-run"]
    assert "only the model's opset held back m.mish; try --opset 18" in rwc(*args).stdout
    assert "mish needs opset 18" in rwc(*args, "--expect", "mish=1", status=1).stderr
    assert "note" not in rwc(*args, "--opset", 18, "--expect", "mish=1").stdout


def test_rules_that_never_settle_are_named(rwc, apply):
    rwc.write("loop.rw", "rule grow match Abs(x) replace Abs(Abs(x))")
    result = apply("-r", "loop.rw", "--max-rewrites", 20, "-o", "out.onnx", status=1)
    assert "grow" in result.stderr
    assert "out.onnx" not in files(rwc)


def test_trace(apply):
    lines = apply("--dry-run", "-v").stderr.splitlines()
    assert len(lines) == 2
    assert lines[0].startswith('[1] rules.neg_neg at "b": Neg "')
    assert lines[1] == '[2] rules.relu_relu at "d": Relu, Relu -> Relu'


def test_report(rwc, apply):
    apply("--then", "-r", "fusion.rw", "-o", "out.onnx", "--report", "report.json")
    report = json.loads(files(rwc)["report.json"])
    assert report["version"] == 1
    assert report["totals"] == {
        "firings": 3,
        "nodes_before": 5,
        "nodes_after": 1,
        "bytes_before": len(files(rwc)["in.onnx"]),
        "bytes_after": len(files(rwc)["out.onnx"]),
        "stopped": False,
        "opset": 18,
        "target_opset": None,
    }
    running = [(pack["name"], pack["stage"]) for pack in report["packs"] if pack["path"]]
    assert running == [("rules", 0), ("fusion", 1)]
    assert {"domain": "com.acme", "op_type": "Rectify", "before": 0, "after": 1} in report[
        "operators"
    ]
    assert [rule["fired"] for rule in report["rules"]] == [1, 1, 1]
    first, _, last = report["firings"]
    assert {node["name"] for node in first["matched"]} == {"first", "second"}
    assert first["replaced"] == [{"from": "b", "to": "x"}]
    assert last["replaced"] == [{"from": "y", "to": "y"}]
    built = onnx.load(rwc.folder / "out.onnx").graph.node[0]
    assert last["built"] == [{"name": built.name, "domain": "com.acme", "op_type": "Rectify"}]


def test_a_packs_hash_follows_its_contents(rwc, apply):
    def hashes():
        report = json.loads(apply("--dry-run", "--report", "-").stdout)
        return {pack["name"]: pack["hash"] for pack in report["packs"]}

    before = hashes()
    assert hashes() == before
    rwc.write("rules.rw", RULES.replace("4", "5"))
    assert {name for name, _ in hashes().items() - before.items()} == {"rules"}


def test_any_name_survives_in_the_report_and_stays_text(rwc, apply):
    odd = (
        files(rwc)["in.onnx"]
        .replace(b"first", b'\xff"\x1b\\\n')
        .replace(b"second", "\ufffd\u00e9.".encode())
    )
    rwc.write("in.onnx", odd)
    result = apply("--dry-run", "-v", "--report", "-")
    names = {node["name"] for node in json.loads(result.stdout)["firings"][0]["matched"]}
    assert names == {'\ufffdff"\x1b\\\n', "\ufffdef\ufffdbf\ufffdbd\u00e9."}
    assert r'"\xff\"\x1b\\\x0a"' in result.stderr


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_a_model_on_standard_output_is_alone_there(rwc, apply, output):
    apply("-o", "out.onnx")
    model = files(rwc)["in.onnx"]
    result = rwc("apply", "-r", "rules.rw", "-", "-o", output, stdin=model, binary=True)
    assert result.stdout == files(rwc)["out.onnx"]
    assert "Nodes: 5 -> 2" in result.stderr


def test_the_output_may_be_the_input_but_the_report_may_not(rwc, apply):
    apply("--dry-run", "--report", "./in.onnx", status=2)
    apply("-o", "in.onnx")
    assert count_ops(rwc.folder / "in.onnx") == {"Relu": 1, "Abs": 1}


@pytest.mark.parametrize(
    ("model", "report"), [("no/out.onnx", "r.json"), ("out.onnx", "no/r.json")]
)
def test_model_and_report_appear_together(rwc, apply, model, report):
    before = files(rwc)
    assert "no/" in apply("-o", model, "--report", report, status=3).stderr
    assert files(rwc) == before


def run_hampered(rwc, output, **how):
    before = files(rwc)
    command = [RWC, "apply", "-r", "rules.rw", "in.onnx", "-o", output, "--report", "report.json"]
    result = subprocess.run(command, cwd=rwc.folder, env=environment(), check=False, **how)
    assert result.returncode == 3
    assert files(rwc) == before


@pytest.mark.usefixtures("apply")
def test_a_closed_pipe_leaves_nothing(rwc):
    reader, writer = os.pipe()
    os.close(reader)
    run_hampered(rwc, "-", stdout=writer)
    os.close(writer)


@pytest.mark.usefixtures("apply")
def test_a_size_limit_leaves_nothing(rwc):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))

    run_hampered(rwc, "out.onnx", preexec_fn=limit, capture_output=True)


@pytest.mark.parametrize(("opset", "noted"), [(21, False), (23, True)])
def test_an_opset_that_onnx_runtime_has_no_kernel_for_is_noted(rwc, opset, noted):
    model = rwc.model("g (float[2] x) => (float[2] y) { y = RandomNormalLike(x) }")
    result = rwc("apply", "--opset", opset, model, "-o", "out.onnx")
    assert ("can't load RandomNormalLike" in result.stdout + result.stderr) == noted


def test_the_summary_counts_the_places_that_stay_declined(rwc):
    rules = """rule twice exact match Abs(Neg(x)) replace Abs(x)
        rule late exact in fuse match Cos(shared Neg(x)) replace Cos(x)"""
    # `twice` is declined in every round at `p`, and at `q` only until `late` has fired.
    model = rwc.model("""g (float[2] x, float[2] y)
        => (float[2] a, float[2] p, float[2] q, float[2] r) {
        a = Neg(x)  p = Abs(a)  b = Neg(y)  q = Abs(b)  r = Cos(b) }""")
    result = rwc(
        "apply", "-r", rwc.write("r.rw", rules), model, "-o", "o.onnx", "--report", "r.json"
    )
    assert "declined (`rwc explain RULE MODEL` says why):\n      1  r.twice\nOp" in result.stdout
    report = json.loads((rwc.folder / "r.json").read_text())
    counts = {rule["name"]: (rule["fired"], rule["declined"]) for rule in report["rules"]}
    assert counts == {"twice": (1, 1), "late": (1, 0)}
