"""The Python API."""

import copy
import gc
import inspect
import json
import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import rwc
from rwc import _check, _library, _options, _report
from support import ROOT, RWC, assert_equivalent, count_ops, parse

CONVNET = ROOT / "examples" / "convnet.onnx"
ACME = ROOT / "examples" / "embed" / "acme.rw"
NEG_NEG = "rule neg_neg match Neg(Neg(x)) replace Identity(x)\n"


@pytest.fixture(scope="module")
def rules():
    return rwc.Rules("default", ACME)


def command(*words):
    return subprocess.run([RWC, *words], capture_output=True, check=True).stdout


def python(code):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, stdout=subprocess.PIPE, check=True
    )
    return done.stdout.decode()


def negations():
    return parse("g (float[N] x) => (float[N] y) { a = Neg(x) b = Neg(a) y = Abs(b) }")


def weighty(elements):
    model = parse("g (float[1] x) => (float[N] y) { a = Neg(x) b = Neg(a) y = Mul(b, w) }")
    weights = np.arange(elements, dtype=np.float32)
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    return model


@pytest.mark.parametrize(
    "given", [str, Path, Path.read_bytes, lambda path: bytearray(path.read_bytes()), onnx.load]
)
def test_each_kind_of_model_gives_the_commands_result(rules, given):
    expected = command("apply", "-r", "default", "-r", ACME, CONVNET, "-o-", "--report=report.json")
    result = rules.apply(given(CONVNET))
    gc.collect()
    result.save("out.onnx")
    assert Path("out.onnx").read_bytes() == result.to_bytes() == expected
    assert count_ops(result.model)["ClippedPool"] == 1
    assert result.report == json.loads(Path("report.json").read_text())


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({"only": "conv_*"}, "--only conv_*"),
        ({"disable": ["conv_*", "acme.*"]}, "--disable conv_* --disable acme.*"),
        ({"keep": "bn1"}, "--keep bn1"),
        ({"dim": {"batch": np.int64(2)}}, "--dim batch=2"),
        ({"opset": 20}, "--opset 20"),
        ({"expand": "acme"}, "--expand acme"),
        ({"functions": "com.acme"}, "--functions com.acme"),
        ({"stop_after": 0}, "--stop-after 0"),
    ],
)
def test_keywords_act_as_flags(rules, keywords, flags):
    expected = command("apply", "-r", "default", "-r", ACME, *flags.split(), CONVNET, "-o-")
    assert rules.apply(CONVNET, **keywords).to_bytes() == expected
    assert rules.apply(CONVNET).to_bytes() != expected


def test_limits_and_frozen_initializers(rules):
    model = parse("""g (float[64] x, float[1] w) => (float[64] y)
                     <float[1] w = {2}, int64[1] n = {64}>
                     { t = Tile(w, n) y = Add(x, t) }""")
    frozen = {"freeze_initializers": True, "only": "fold_constants"}
    assert count_ops(rules.apply(model).model)["Tile"] == 1
    assert count_ops(rules.apply(model, **frozen).model)["Tile"] == 0
    assert count_ops(rules.apply(model, **frozen, fold_limit=0).model)["Tile"] == 1
    with pytest.raises(rwc.RulesError, match="rewrites"):
        rules.apply(CONVNET, max_rewrites=1)


def test_inputs_and_outputs_are_edited_and_checked():
    model = parse("g (float[1, 4] x) => (float[1, 4] y) { a = Exp(x) b = Neg(a) y = Relu(b) }")
    result = rwc.Rules().apply(
        model,
        shape={"x": ["N", None]},
        from_="a",
        to=["b"],
        rename={"a": "in", "b": '"out"'},
        write_shapes=True,
        check=True,
        quick=True,
    )
    graph = onnx.load_from_string(result.to_bytes()).graph
    assert [info.name for info in (*graph.input, *graph.output)] == ["in", '"out"']
    assert [dim.dim_param for dim in graph.input[0].type.tensor_type.shape.dim] == ["N", ""]


def test_every_flag_of_apply_has_a_keyword():
    flags = re.findall(r"^  (?:-\w,|   ) --([\w-]+)", command("apply", "-h").decode(), re.MULTILINE)
    keywords = {name.rstrip("_") for name in inspect.signature(rwc.Rules.apply).parameters}
    assert {flag.replace("-", "_") for flag in flags} - keywords == {
        *("rules", "then", "target"),  # Rules takes these.
        *("output", "external_data", "report", "dry_run"),  # A Result covers these.
        *("quiet", "verbose", "help"),
    }


@pytest.mark.parametrize(
    ("default", "value", "literal"),
    [
        ("false", True, "true"),
        ("1", -3, "-3"),
        ("1.0", np.float32(0.25), "0.25"),
        ("1.0", float("inf"), "inf"),
        ('"a"', "b c", '"b c"'),
        ('"a"', '"b"', r'"\"b\""'),
        ("float", "float16", "float16"),
        ("[float]", ["double", "int8"], "[double, int8]"),
        ('["a"]', ("b", "if", 'c"\n'), r'["b", "if", "c\"\n"]'),
    ],
)
def test_params_take_python_values(default, value, literal):
    text = f"param p = {default}\nrule r match Abs(x) where p == {literal} replace Relu(x)"
    rules = rwc.Rules.from_text(text)
    rules.apply(negations(), expect="r=0")
    assert count_ops(rules.apply(negations(), set={"p": value}).model)["Relu"] == 1


def test_a_model_proto_is_left_as_it_is():
    model = negations()
    assert count_ops(rwc.Rules.from_text(NEG_NEG).apply(model).model)["Neg"] == 0
    assert model == negations()


def test_what_is_not_a_pack():
    with pytest.raises(TypeError, match="each pack is"):
        rwc.Rules(["default", "ort"])
    with pytest.raises(rwc.UsageError, match="from_text"):
        rwc.Rules(NEG_NEG)


def test_packs_by_name_path_and_stage(monkeypatch):
    Path("default").mkdir()
    Path("default/mine.rw").write_text(NEG_NEG)

    def loaded(*packs, **keywords):
        report = rwc.Rules(*packs, **keywords).apply(negations()).report
        return [(rule["name"], rule["stage"]) for rule in report["rules"]]

    assert len(loaded()) == len(loaded("default")) > 10
    assert loaded(Path("default")) == loaded("mine", search_path=["default"]) == [("neg_neg", 0)]
    monkeypatch.setenv("RWC_PATH", "default")
    later = rwc.Text("rule later match Abs(x) replace Relu(x)")
    assert loaded("mine", rwc.THEN, later) == [("neg_neg", 0), ("later", 1)]


def test_errors_carry_diagnostics():
    with pytest.raises(rwc.RulesError, match="bad.rw:2:9: error") as caught:
        rwc.Rules.from_text("rule r\n  match Rleu(x)\n  replace x", "bad.rw")
    [found] = pickle.loads(pickle.dumps(caught.value)).diagnostics
    assert (found.severity, found.file, found.line, found.column) == ("error", "bad.rw", 2, 9)
    assert (found.end_line, found.end_column) == (2, 13)
    assert "Rleu" in found.message
    assert "Relu" in found.help
    assert "^~~~" in str(found)


def test_lint_gives_warnings():
    text = "rule r match Add(x, unused) replace Neg(x)"
    assert rwc.Rules.from_text(text).diagnostics == ()
    [found] = rwc.Rules.from_text(text, lint=True).diagnostics
    assert found.severity == "warning"


@pytest.mark.parametrize(
    ("model", "keywords", "kind", "message"),
    [
        ("missing.onnx", {}, rwc.FileError, "missing.onnx"),
        ("-", {}, rwc.FileError, "No such file"),
        (b"not a model", {}, rwc.FileError, "model"),
        (f"{CONVNET}\0x", {}, rwc.UsageError, "zero byte"),
        (3, {}, TypeError, "not int"),
        (CONVNET, {"only": "nothing"}, rwc.UsageError, "nothing"),
        (CONVNET, {"stop_after": -1}, rwc.UsageError, "whole number"),
        (CONVNET, {"opset": 2**64 + 20}, rwc.UsageError, "whole number"),
        (CONVNET, {"dim": {"batch": 1.5}}, TypeError, "float"),
        (CONVNET, {"functions": True}, TypeError, "functions takes a string"),
        (CONVNET, {"expect": {"Relu": 1}}, TypeError, "expect takes a string"),
        (CONVNET, {"keep": [1]}, TypeError, "keep takes a string or several, not 1"),
        (CONVNET, {"atol": 1.0}, rwc.UsageError, "check=True"),
        (CONVNET, {"quick": True}, rwc.UsageError, "check=True"),
        (CONVNET, {"expect": "Softmax=0"}, rwc.RulesError, "Softmax"),
    ],
)
def test_bad_arguments(rules, model, keywords, kind, message):
    with pytest.raises(kind, match=message):
        rules.apply(model, **keywords)


def test_a_failed_save_can_be_tried_again(rules):
    result = rules.apply(CONVNET, expand="acme")
    with pytest.raises(OSError, match="missing"):
        result.save("missing/out.onnx")
    result.save("out.onnx")
    assert_equivalent(CONVNET, Path("out.onnx"))


def test_check():
    own = rwc.Rules("default", rwc.Text(ACME.read_text()), rwc.Text(NEG_NEG, "other.rw"))
    own.apply(CONVNET, check=True, dim={"batch": 2}, expect="ClippedPool=1")
    wrong = rwc.Rules.from_text("rule r match Abs(x) replace Relu(x)")
    with pytest.raises(rwc.RulesError, match="differ"):
        wrong.apply(negations(), check=True)
    wrong.apply(negations(), check=True, atol=100)
    np.save("positive.npy", np.ones(3, np.float32))
    wrong.apply(negations(), check=True, input={"x": "positive.npy"})


def test_external_data(rules, monkeypatch):
    Path("in").mkdir()
    expected = rules.apply(weighty(10_000)).model
    onnx.save(weighty(10_000), "in/m.onnx", save_as_external_data=True, location="w.bin")
    bare = onnx.load("in/m.onnx", load_external_data=False)
    with pytest.raises(rwc.FileError, match="external"):
        rules.apply(bare)
    results = [rules.apply(bare, data_folder="in"), rules.apply("in/m.onnx")]
    monkeypatch.chdir("in")
    for result in results:
        result.save("../out.onnx", external_data="weights")
        assert Path("../weights").stat().st_size >= 40_000
        result.save("m.onnx")
        for model in (result.model, onnx.load("../out.onnx"), onnx.load("m.onnx")):
            assert model.graph.initializer[0].raw_data == expected.graph.initializer[0].raw_data


def test_an_input_may_be_replaced_but_not_overwritten(rules):
    onnx.save(weighty(100_000), "m.onnx")
    result = rules.apply("m.onnx")
    result.save("m.onnx")
    assert result.to_bytes() == Path("m.onnx").read_bytes()
    result = rules.apply("m.onnx")
    onnx.save(negations(), "m.onnx")
    with pytest.raises(rwc.FileError, match="overwritten"):
        result.save("out.onnx")


def test_a_data_file_that_shrinks_is_an_error(rules):
    onnx.save(weighty(100_000), "m.onnx", save_as_external_data=True, location="w.bin")
    result = rules.apply("m.onnx")
    os.truncate("w.bin", 100)
    for write in result.to_bytes, lambda: result.save("out.onnx"):
        with pytest.raises(rwc.FileError, match=r"w\.bin: it was cut short"):
            write()
    assert sorted(os.listdir()) == ["m.onnx", "w.bin"]


def test_save_spares_other_models_and_the_rules(monkeypatch):
    Path("r.rw").write_text("include default")
    result = rwc.Rules("r.rw").apply(weighty(10_000))
    assert result.save("a.onnx") is None
    assert result.save("a.onnx", external_data="w") == Path("w")
    assert result.save("b.onnx", external_data="w") == Path("w.1")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    for path, cause in ("../r.rw", "rule file"), ("../w", "a.onnx"):
        with pytest.raises(rwc.UsageError, match=cause):
            result.save(path)


def test_threads_may_save_to_one_path(rules):
    results = [rules.apply(weighty(count)) for count in (10_000, 20_000)]
    with ThreadPoolExecutor(2) as pool:
        for _ in range(20):
            list(pool.map(lambda result: result.save("m.onnx", external_data="w"), results))
            saved = onnx.load("m.onnx").graph.initializer[0].raw_data
            assert saved in [result.model.graph.initializer[0].raw_data for result in results]
            assert sorted(os.listdir()) == ["m.onnx", "w"]


@pytest.mark.parametrize("only", [[], (), set(), iter([])])
def test_an_empty_only_runs_no_rule(rules, only):
    assert rules.apply(negations(), only=only).model == negations()
    assert rules.apply(negations(), only=None).model != negations()
    assert rwc.Rules.from_text("").apply(negations(), only=only).model == negations()


def test_a_path_keeps_its_weights_out_of_memory_and_needs_no_onnx():
    onnx.save(weighty(32 << 20), "big.onnx")
    status = python("""if True:
        import sys
        sys.modules["onnx"] = sys.modules["numpy"] = None
        import rwc
        result = rwc.Rules().apply("big.onnx", expect="Neg=0")
        result.save("out.onnx")
        try:
            result.model
        except ImportError as error:
            print(error, open("/proc/self/status").read())""")
    assert "pip install onnx" in status
    assert Path("out.onnx").stat().st_size > 128 << 20
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 64 << 10


def test_threads_share_rules_and_results(rules):
    expected = rules.apply(CONVNET)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda _: rules.apply(CONVNET).to_bytes(), range(40))
        copies = pool.map(lambda _: expected.to_bytes(), range(200))
        assert {*results, *copies} == {expected.to_bytes()}


def test_the_gil_is_released():
    """The library waits on a pipe that only another Python thread can fill."""
    os.mkfifo("pipe")
    code = f"""if True:
        import faulthandler, pathlib, threading, rwc
        faulthandler.dump_traceback_later(120, exit=True)
        model = pathlib.Path({str(CONVNET)!r}).read_bytes()
        threading.Timer(0.1, pathlib.Path("pipe").write_bytes, [model]).start()
        print(rwc.Rules().apply("pipe").report["totals"]["nodes_before"])"""
    assert python(code) == "17\n"


def test_handles_outlive_their_makers_and_are_never_duplicated():
    result = copy.copy(rwc.Rules("default", ACME).apply(CONVNET))
    gc.collect()
    assert count_ops(result.model)["ClippedPool"] == 1
    with pytest.raises(TypeError, match="pickled"):
        pickle.dumps(rwc.Rules())


def test_prototypes_agree_with_the_header():
    header = "".join(path.read_text() for path in (ROOT / "include" / "rwc").iterdir())
    declared = dict(re.findall(r"RWC_API [^(;#]*\b(rwc_\w+)\(([^)]*)\)", header))
    for name, (_, *arguments) in _library.PROTOTYPES.items():
        assert len(arguments) == (declared[name] != "void") + declared[name].count(","), name


def test_typed_keywords_agree_with_the_table_of_options():
    kind = _options.Kind
    spellings = {
        kind.SWITCH: [("bool", False)],
        kind.NUMBER: [("int | None", None)],
        kind.STRINGS: [("Words", ()), ("Words | None", None)],
        kind.KEYED_STRINGS: [
            (f"Mapping[str, {item}] | None", None) for item in ("Setting", "Shape", "str")
        ],
        kind.KEYED_NUMBERS: [("Mapping[str, int] | None", None)],
    }
    of_check = {"check", *_check.COMPARE_KEYWORDS}
    parameters = inspect.signature(rwc.Rules.apply).parameters
    assert set(parameters) - of_check - {"self", "model", "data_folder"} == set(_options.KINDS)
    manual = (ROOT / "docs" / "python.md").read_text()
    for keyword, its_kind in _options.KINDS.items():
        parameter = parameters[keyword]
        assert (parameter.annotation, parameter.default) in spellings[its_kind], keyword
        assert f"`{keyword}`" in manual


def test_kinds_of_option_agree_with_the_header():
    header = (ROOT / "include" / "rwc" / "rwc.h").read_text()
    declared = re.findall(r"RWC_OPTION_(\w+) = (\d+)", header)
    assert declared == [(kind.name, str(kind.value)) for kind in _options.Kind]


def test_reserved_words_agree_with_the_manual():
    manual = (ROOT / "docs" / "language.md").read_text()
    reserved = re.search(r"Reserved: `([^`]*)`", manual)[1].split()
    assert set(_options._RESERVED.pattern.split("|")) == set(reserved)


def test_report_types_agree_with_the_schema():
    schema = json.loads((ROOT / "docs" / "report.schema.json").read_text())
    for name, part in {"report": schema, **schema["$defs"]}.items():
        typed = getattr(_report, name.title(), None) or getattr(_report, f"{name.title()}Info")
        assert list(typed.__annotations__) == part["required"]


@pytest.mark.parametrize(
    ("body", "keyword"),
    [
        ("s = Shape(b) e = Expand(a, s) y = Relu(e)", "same_dims"),
        ("p = MatMul(a, w) q = Mul(p, k) y = Floor(q)", "allow_rounding"),
    ],
)
def test_a_promise_buys_back_a_rewrite(body, keyword):
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 18]>
        g (float[N,1] a, float[N,1] b) => (float[N,1] y)
        <float k = {{0.3}}, float[1,1] w = {{7}}> {{ {body} }}""")
    rules = rwc.Rules("default")
    assert rules.apply(model).report["totals"]["nodes_after"] == 3
    assert rules.apply(model, **{keyword: True}).report["totals"]["nodes_after"] < 3


def test_a_hint_names_the_keyword_to_pass(rules):
    model = parse("""<ir_version: 8, opset_import: ["" : 18, "local" : 1]>
        g (float[2] x) => (float[2] y) { a = local.f(x) y = local.f(a) }
        <domain: "local", opset_import: ["" : 18]> f (v) => (r) { r = Relu(v) }""")
    [hint] = rules.apply(model).report["hints"]
    assert hint.keys() == _report.Hint.__annotations__.keys()
    result = rules.apply(model, **{hint["option"].replace("-", "_"): True})
    assert count_ops(result.model) == {"Relu": 1}
    assert not result.report["hints"]


SUB = "g (float[N] a, float[N] b) => (float[N] y) { [minus] y = Sub(a, b) }"
ADDER = rwc.Text("target npu accept Add | Neg tensors t where is_static(shape(t))", "npu.rw")


def test_a_target_is_reached():
    result = rwc.Rules(target=ADDER).apply(parse(SUB), dim={"N": 2})
    assert count_ops(result.model) == {"Add": 1, "Neg": 1}
    running = {pack["name"] for pack in result.report["packs"] if pack["runs"]}
    assert running == {"npu", "default", "lower"}


def test_an_illegal_result_raises_unless_it_is_asked_for():
    rules = rwc.Rules(target=ADDER)
    with pytest.raises(rwc.RulesError, match="--dim N=1"):
        rules.apply(parse(SUB))
    left = rules.apply(parse(SUB), partial=True).report["illegal"]
    assert [group["names"] for group in left] == [["a", "b"], ["minus"]]


def test_an_audit_returns_data():
    (found,) = rwc.Rules(target=ADDER).audit(parse(SUB), dim={"N": 2})
    assert (found["op_type"], found["cause"], found["count"]) == ("Sub", "operator", 1)
    assert (found["file"], found["line"]) == ("npu.rw", 1)
    assert rwc.Rules(target=rwc.Text("target any_node accept _")).audit(parse(SUB)) == []
    with pytest.raises(rwc.UsageError, match="no target"):
        rwc.Rules().audit(parse(SUB))
