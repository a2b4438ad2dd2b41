"""--from, --to, --add-output, --drop-output, --rename and --write-shapes, and `input` and `output`
in rules. test_input_shapes.py has --shape."""

import numpy as np
import onnx
import onnxruntime
import pytest

CHAIN = """
g (float[N, 4] x, float[N, 4] skip) => (float[N, 4] y, float[N, 4] z) <float[4] w = {1, 2, 3, 4}> {
    [scale] a = Mul(x, w)
    b = Relu(a)
    c = Add(b, skip)
    y = Tanh(c)
    z = Neg(a)
}
"""
BRANCHES = """
g (float[N, 4] x, bool flag) => (float[N, 4] y) {
    a = Exp(x)
    b = Neg(x)
    y = If(flag) <then_branch = t () => (float[N, 4] r) { inner = Relu(a) r = Sqrt(inner) },
                  else_branch = e () => (float[N, 4] s) { s = Abs(b) }>
}
"""
CUSTOM = """
<ir_version: 8, opset_import: ["" : 18, "com.acme" : 1]>
g (float[N, 4] x) => (float[N, 4] y) {
    a = com.acme.Twice(x)
    y = Relu(a)
}
"""
DECLARATION = 'domain acme = "com.acme" version 1\nop acme::Twice(x)\n  means x + x\n'
IMAGES = """
g (float[N, 3, H, W] pixel_values, float[N, 1, 1, 1] gain) => (float[N, 3, H, W] y) {
    a = Mul(pixel_values, gain)
    y = Softmax<axis = 1>(a)
}
"""
TAKE_BYTES = """
rule take_bytes lossy once
  match   x
  where   is_input(x) and name(x) == "pixel_values"
  let     image = input("image", uint8, [dim(x, 0), dim(x, 2), dim(x, 3), 3])
  replace Transpose(Cast(image, to=float), perm=[0, 3, 1, 2]) / 255

test "takes bytes"
  input   pixel_values: float[N, 3, H, W], other: float[N, 3, H, W]
  output  Concat(pixel_values, other, axis=1)
  expect  Concat(_ / 255, other, axis=1)
"""
EXPOSE = 'rule expose lossy once\n  match Softmax(y, **_)\n  replace y with output("logits", y)\n'


def edit(rwc, model, *flags, **keywords):
    result = rwc.apply(model, *flags, judged=False, **keywords)
    onnx.checker.check_model(result, full_check=True)
    return result


def refusal(rwc, model, *flags, status=2):
    error = rwc("apply", *flags, rwc.model(model), "-o", "out.onnx", status=status).stderr
    assert not (rwc.folder / "out.onnx").exists()
    return error


def names(items):
    return [item.name for item in items]


def operators(model):
    return [node.op_type for node in model.graph.node]


def shape(info):
    return [dim.dim_param or dim.dim_value or None for dim in info.type.tensor_type.shape.dim]


def run(model, **feeds):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)


@pytest.mark.parametrize("rules", [None, ""])
@pytest.mark.parametrize(
    ("flags", "inputs", "outputs", "nodes"),
    [
        (["--from", "a"], ["skip", "a"], ["y", "z"], ["Relu", "Add", "Tanh", "Neg"]),
        (["--from", "c"], ["x", "c"], ["y", "z"], ["Mul", "Tanh", "Neg"]),
        (["--from", "w", "--to", "a"], ["x", "w"], ["a"], ["Mul"]),
        (["--from", "x", "--to", "z"], ["x"], ["z"], ["Mul", "Neg"]),
        (["--from", "y"], ["x", "y"], ["y", "z"], ["Mul", "Neg"]),
        (["--to", "b", "--to", "a"], ["x"], ["b", "a"], ["Mul", "Relu"]),
        (["--to", "c", "--from", "b"], ["skip", "b"], ["c"], ["Add"]),
        (["--to", "b", "--add-output", "z"], ["x"], ["b", "z"], ["Mul", "Relu", "Neg"]),
        (["--drop-output", "y"], ["x"], ["z"], ["Mul", "Neg"]),
        (["--add-output", "?"], ["x", "skip"], list("yzabc"), None),
        (["--to", "b", "--rename", "b=out", "--rename", "x=a"], ["a"], ["out"], ["Mul", "Relu"]),
        (["--rename", "y=z", "--rename", "z=y"], ["x", "skip"], ["z", "y"], None),
        (["--from", "b", "--rename", "b=first"], ["x", "skip", "first"], ["y", "z"], None),
        (["--keep", "c", "--to", "a"], ["x"], ["a"], ["Mul"]),
    ],
)
def test_cuts_pass_the_check(rwc, rules, flags, inputs, outputs, nodes):
    result = edit(rwc, CHAIN, *flags, "--check", "--quick", rules=rules)
    assert (names(result.graph.input), names(result.graph.output)) == (inputs, outputs)
    assert nodes is None or operators(result) == nodes


def test_a_cut_computes_the_rest(rwc):
    result = edit(rwc, CHAIN, "--from", "a", "--to", "c")
    assert [shape(info) for info in (*result.graph.input, *result.graph.output)] == [["N", 4]] * 3
    assert not result.graph.initializer
    a = np.float32([[-1, 2, -3, 4]])
    np.testing.assert_array_equal(run(result, a=a, skip=a)[0], np.maximum(a, 0) + a)


def test_dim_reaches_the_new_ends(rwc):
    result = edit(rwc, CHAIN, "--dim", "N=2", "--from", "b", "--to", "c", "--check", "--quick")
    assert [shape(info) for info in (*result.graph.input, *result.graph.output)] == [[2, 4]] * 3


def test_a_subgraph_reads_the_new_input(rwc):
    result = edit(rwc, BRANCHES, "--from", "a", "--rename", "a=inner", "--check", "--quick")
    assert names(result.graph.input) == ["x", "flag", "inner"]
    assert operators(result) == ["Neg", "If"]


def test_one_result_of_a_node_is_cut(rwc):
    model = """g (float[4] x) => (float[2] y) {
        a, b = Split<num_outputs = 2>(x)
        y = Sub(a, b)
    }"""
    result = edit(rwc, model, "--from", "a", "--check", "--quick")
    assert run(result, x=np.float32([0, 0, 1, 2]), a=np.float32([5, 5]))[0].tolist() == [4, 3]


def test_a_name_comes_before_a_glob(rwc):
    model = onnx.load(rwc.model(CHAIN))
    model.graph.node[1].output[0] = model.graph.node[2].input[0] = "*"
    assert names(edit(rwc, model, "--to", "*").graph.output) == ["*"]


def test_a_pack_gives_the_type(rwc):
    assert "unknown type" in refusal(rwc, CUSTOM, "--to", "a")
    result = edit(rwc, CUSTOM, "--from", "a", "--check", "--quick", rules=DECLARATION)
    assert [(info.name, shape(info)) for info in result.graph.input] == [("a", ["N", 4])]


def test_a_stored_type_serves(rwc):
    result = edit(rwc, CUSTOM.replace("y) {", "y) <float[N, 4] a> {"), "--to", "a")
    assert shape(result.graph.output[0])[1] == 4


def test_shape_gives_a_new_input_its_rank(rwc):
    model = "g (float[N, M] x) => (float[?] y) { a = Squeeze(x) y = Relu(a) }"
    assert "--shape" in refusal(rwc, model, "--from", "a")
    assert shape(edit(rwc, model, "--from", "a", "--shape", "a=K").graph.input[0]) == ["K"]


@pytest.mark.parametrize(
    ("model", "flags", "message"),
    [
        (IMAGES, ["--to", "pixel_value"], "did you mean 'pixel_values'?"),
        (IMAGES, ["--shape", "gian=1,1,1,1"], "did you mean 'gain'?"),
        (IMAGES, ["--from", "a", "--shape", "gian=1"], "no input matches 'gian'"),
        (CHAIN, ["--from", "scale"], "did you mean its result 'a'?"),
        (CHAIN, ["--drop-output", "nothing"], "the model has 'y', 'z'"),
        (CHAIN, ["--add-output", "b", "--drop-output", "?"], "with no output"),
        (CHAIN, ["--rename", "b=c"], "no input or output matches 'b'"),
        (CHAIN, ["--rename", "x=y"], "would name two"),
        (CHAIN, ["--rename", "?=q"], "matches 3"),
        (CHAIN, ["--rename", "x="], "needs a new name"),
        (CHAIN, ["--rename", "x=p", "--rename", "x=q"], "twice"),
        (BRANCHES, ["--add-output", "inner"], "inside a subgraph"),
    ],
)
def test_refusals(rwc, model, flags, message):
    assert message in refusal(rwc, model, *flags)


def test_check_finds_a_wrong_rule_after_a_cut(rwc):
    rules = rwc.write("wrong.rw", "rule wrong\n  match Relu(x)\n  replace Abs(x)\n")
    flags = ["-r", rules, "--check", "--quick", "--from", "a", "--rename", "c=out"]
    assert "wrong.wrong" in refusal(rwc, CHAIN, *flags, "--to", "c", status=1)


def test_write_shapes(rwc):
    result = edit(rwc, BRANCHES, "--write-shapes", rules="")
    assert {info.name: shape(info) for info in result.graph.value_info} == {
        "a": ["N", 4],
        "b": ["N", 4],
    }
    assert names(result.graph.node[2].attribute[0].g.value_info) == ["inner"]


def test_write_shapes_corrects_a_stored_one(rwc):
    model = "g (float[2] x) => (float[2] y) <float[3] a> { a = Neg(x) y = Relu(a) }"
    assert [shape(info) for info in edit(rwc, model, "--write-shapes").graph.value_info] == [[2]]


def test_a_rule_replaces_an_input(rwc):
    result = edit(rwc, IMAGES, rules=TAKE_BYTES + EXPOSE)
    assert [(info.name, shape(info)) for info in result.graph.input] == [
        ("image", ["N", "H", "W", 3]),
        ("gain", ["N", 1, 1, 1]),
    ]
    assert [(info.name, shape(info)) for info in result.graph.output] == [
        ("y", ["N", 3, "H", "W"]),
        ("logits", ["N", 3, "H", "W"]),
    ]
    image = np.arange(24, dtype=np.uint8).reshape(1, 2, 4, 3)
    logits = run(result, image=image, gain=np.ones((1, 1, 1, 1), np.float32))[1]
    np.testing.assert_allclose(logits, image.transpose(0, 3, 1, 2) / 255, rtol=1e-6)


def test_an_output_gets_a_second_name(rwc):
    rules = 'rule again lossy once\n  match y = Tanh(_)\n  replace y with output("copy", y)\n'
    result = edit(rwc, CHAIN, "--check", "--quick", rules=rules)
    assert names(result.graph.output) == ["y", "z", "copy"]
    assert operators(result).count("Identity") == 1


def test_a_subgraph_gives_no_output(rwc):
    rules = 'rule inner lossy once\n  match y = Relu(_)\n  replace y with output("r", y)\n'
    assert names(edit(rwc, BRANCHES, rules=rules).graph.output) == ["y"]


def test_verify_feeds_a_new_input(rwc):
    flags = ["verify", "--strict", "--jobs", 1, "--effort", 0.1]
    assert "1 held" in rwc(*flags, rwc.write("bytes.rw", TAKE_BYTES)).stdout
    wrong = rwc.write(
        "wrong.rw", TAKE_BYTES.replace("[0, 3, 1, 2]", "[0, 3, 2, 1]").replace("W]", "7]")
    )
    assert "1 refuted" in rwc(*flags, wrong, status=1).stdout


def test_check_needs_the_contents_of_a_new_input(rwc):
    flags = ["-r", rwc.write("bytes.rw", TAKE_BYTES), "--check", "--quick"]
    assert "--input image=FILE.npy" in refusal(rwc, IMAGES, *flags)
    image = np.arange(24, dtype=np.uint8).reshape(1, 2, 4, 3)
    np.save(rwc.folder / "image.npy", image)
    np.save(rwc.folder / "right.npy", np.float32(image.transpose(0, 3, 1, 2) / 255).copy())
    np.save(rwc.folder / "wrong.npy", np.float32(image.transpose(0, 3, 1, 2)).copy())
    flags += ["--input", "image=image.npy", "--input"]
    assert "DIFFERS" in refusal(rwc, IMAGES, *flags, "pixel_values=wrong.npy", status=1)
    assert "no input 'pixels'" in refusal(rwc, IMAGES, *flags, "pixels=right.npy")
    edit(rwc, IMAGES, *flags, "pixel_values=right.npy")


@pytest.mark.parametrize(
    "text",
    [
        'rule r\n  match Relu(x)\n  replace x + input("b", float, [])',
        'rule r exact\n  match y = Relu(_)\n  replace y with output("b", y)',
        'fn b() = input("b", float, [])\nfn c() = b()\nrule r\n  match Relu(x)\n  replace x + c()',
        'pattern p(b) = Relu(_) let b = input("b", float, [])\nrule r\n  match p(b)\n  replace b',
        'domain d = "d" version 1\nop d::Op(x)\n  means output("b", x)',
    ],
)
def test_only_lossy_rules_change_the_interface(rwc, text):
    assert "only a 'lossy' rule" in rwc("check", rwc.write("r.rw", text), status=1).stderr
