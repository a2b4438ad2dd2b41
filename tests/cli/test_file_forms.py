"""Files as people have them: inputs for --input, and models in onnx's text forms."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from google.protobuf import json_format
from onnx import TensorProto, helper, numpy_helper

from support import parse

pytestmark = pytest.mark.filterwarnings("ignore:The onnxtxt format")

# The two differ in every element, so the report shows what was fed.
SUB = "g (float[N] a, float[1] k, float[N] b) => (float[N] y) <float[1] k = {0}> { y = Sub(a, b) }"
ADD = SUB.replace("Sub", "Add")
FIVE, TWO = np.float32([5]), np.float32([2])
FED = "3 against 7 at [0]"
AWKWARD = os.fsdecode('it\'s "a" $HOME `id` \\n!\n{é\u202e}'.encode() + b"\xff")


def compare(rwc, *inputs, status=1, models=(SUB, ADD)):
    paths = rwc.model(models[0], "a.onnx"), rwc.model(models[1], "b.onnx")
    flags = [word for given in inputs for word in ("--input", given)]
    result = rwc("compare", "--quick", *flags, *paths, status=status)
    return result.stdout + result.stderr


def save(rwc, path, array, name=None):
    rwc.write(path, numpy_helper.from_array(array, name).SerializeToString())


def follow_help(rwc, message):
    """Runs its last line in a shell, and returns the one path that this makes."""
    before = set(rwc.folder.iterdir())
    variables = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    subprocess.run(message.splitlines()[-1], shell=True, cwd=rwc.folder, env=variables, check=True)
    (made,) = set(rwc.folder.iterdir()) - before
    return made


@pytest.mark.parametrize(
    "files",
    [
        [(FIVE, None), (TWO, None)],
        [(TWO, "b"), (FIVE, "a")],
        [(FIVE, "data_0"), (TWO, "data_1")],
    ],
    ids=["unnamed", "named", "misnamed"],
)
def test_a_folder_of_test_data(rwc, files):
    for i, (array, name) in enumerate(files):
        save(rwc, f"lr=1/set/input_{i}.pb", array, name)
    save(rwc, "lr=1/set/output_0.pb", FIVE - TWO)
    assert FED in compare(rwc, "lr=1/set")


def test_the_tenth_file_comes_after_the_second(rwc):
    inputs = ", ".join(f"float[1] x{i}" for i in range(11))
    model = f"g ({inputs}) => (float[1] y) {{ y = Sub(x10, x2) }}"
    for i in range(11):
        save(rwc, f"set/input_{i}.pb", np.float32([i]))
    assert "8 against 12" in compare(rwc, "set", models=(model, model.replace("Sub", "Add")))


def test_single_tensors(rwc):
    rwc.write("five", helper.make_tensor("a", TensorProto.FLOAT, [1], [5]).SerializeToString())
    save(rwc, "two.pb", TWO, "a")
    assert FED in compare(rwc, "five", "b=two.pb")


def test_strings_sequences_and_optionals(rwc):
    model = """g (string[1] s, seq(float[N]) q, optional(int8) o)
        => (string[1] t, float[M] y, int8 z)
        { t = Identity(s)  y = ConcatFromSequence<axis=0>(q)  z = OptionalGetElement(o) }"""
    save(rwc, "set/input_0.pb", np.array(["word"], object))
    rwc.write("set/input_1.pb", numpy_helper.from_list([FIVE, np.ones(6, "f")]).SerializeToString())
    rwc.write("set/input_2.pb", numpy_helper.from_optional(np.array(3, "b")).SerializeToString())
    other = model.replace("Identity(s)", 'Constant<value_strings=["other"]>()')
    report = compare(rwc, "set", models=(model, other))
    assert '"word" against "other"' in report
    assert "y: float[7]  identical" in report


@pytest.mark.parametrize(
    ("dtype", "number", "status", "said"),
    [
        ("float", 0.1, 1, "0.1 against -0.1"),
        ("float16", -np.inf, 1, "-inf against inf"),
        ("float16", 1e5, 2, "at [0], which is out of that type's range"),
        ("int32", 7, 1, "7 against -7"),
        ("int32", 2**31, 2, "holds 2147483648 at [0]"),
        ("int32", 7.0, 2, "holds double[1]"),
        ("float", 7, 2, "holds int64[1]"),
    ],
)
def test_numpys_default_types_are_converted(rwc, dtype, number, status, said):
    model = f"g ({dtype}[1] x) => ({dtype}[1] y) {{ y = Identity(x) }}"
    np.save(rwc.folder / "x.npy", np.array([number]))
    models = model, model.replace("Identity", "Neg")
    assert said in compare(rwc, "x.npy", status=status, models=models)


def test_inputs_that_are_refused(rwc):
    save(rwc, "zoo/test_data_set_0/input_0.pb", FIVE)
    save(rwc, "many/input_2.pb", FIVE)
    save(rwc, "lone.pb", FIVE)
    rwc.write("cut.pb", (rwc.folder / "lone.pb").read_bytes()[:-1])
    rwc.write("short.pb", TensorProto(data_type=1, dims=[2], raw_data=b"1234").SerializeToString())
    rwc.write("two.pb", numpy_helper.from_list([FIVE, TWO]).SerializeToString())
    rwc.write("none.pb", numpy_helper.from_list([]).SerializeToString())
    rwc.write("lfs.pb", "version https://git-lfs.github.com/spec/v1\n")
    for given, status, cause in [
        (["zoo"], 3, "did you mean zoo/test_data_set_0?"),
        (["a=zoo"], 2, "without the name"),
        (["many"], 2, "too few inputs"),
        (["lone.pb"], 2, "as in --input a=lone.pb"),
        (["zoo/test_data_set_0", "a=lone.pb"], 2, "'a' twice"),
        (["a=cut.pb"], 3, "nor a whole ONNX tensor"),
        (["a=short.pb"], 3, "not a valid ONNX tensor: a tensor holds 4 bytes"),
        (["a=two.pb"], 2, "a sequence of 2 tensors"),
        (["a=none.pb"], 3, "holds no tensor"),
        (["a=lfs.pb"], 3, "git lfs pull"),
    ]:
        assert cause in compare(rwc, *given, status=status)


def test_the_result_may_not_replace_a_file_of_the_folder(rwc):
    save(rwc, "set/input_0.pb", FIVE)
    flags = ["--check", "--quick", "--input", "set", "-o", "set/input_0.pb"]
    assert "an input of --check" in rwc("apply", rwc.model(SUB), *flags, status=2).stderr


@pytest.mark.parametrize("dtype", [">f2", ">f4", ">f8"])
def test_a_npy_may_be_big_endian(rwc, dtype):
    np.save(rwc.folder / "a.npy", FIVE.astype(dtype))
    np.save(rwc.folder / "b.npy", TWO.astype(dtype))
    assert FED in compare(rwc, "a=a.npy", "b=b.npy")


def test_the_help_for_an_npz_works(rwc):
    np.savez_compressed(rwc.folder / f"{AWKWARD}.npz", b=TWO, a=FIVE)
    assert FED in compare(rwc, follow_help(rwc, compare(rwc, f"{AWKWARD}.npz", status=3)))
    made = follow_help(rwc, compare(rwc, f"a={AWKWARD}.npz", status=3))
    assert np.load(made) == FIVE
    assert "NumPy file" in rwc("show", f"{AWKWARD}.npz", status=3).stderr


def as_text(form):
    return onnx.serialization.registry.get(form).serialize_proto(parse(SUB))


TEXTS = {
    f"{AWKWARD}.onnxtxt": as_text("onnxtxt"),
    "windows.onnx": b"\xef\xbb\xbf# Mine\r\n" + as_text("onnxtxt").replace(b"\n", b"\r\n"),
    "powershell.json": as_text("json").decode().encode("utf-16"),
    "unicode.txtpb": ("\ufeff# \u010a\n" + as_text("textproto").decode()).encode("utf-16-be"),
    "misnamed.json": b"# proto-file: onnx.proto\n" + as_text("textproto"),
    "sorted": json_format.MessageToJson(parse(SUB), sort_keys=True, indent=None),
}


@pytest.mark.parametrize("name", TEXTS, ids=range(len(TEXTS)))
def test_the_help_for_a_model_in_text_works(rwc, name):
    rwc.write(name, TEXTS[name])
    made = follow_help(rwc, rwc("show", name, status=3).stderr)
    assert "Sub(a, b)" in rwc("show", made).stdout


def test_text_on_standard_input_has_no_name(rwc):
    message = rwc("show", "-", stdin=as_text("json"), status=3).stderr
    assert "save it as model.txt" in message
    assert "onnx.load('model.txt', 'json'" in message


@pytest.mark.parametrize("text", ['name: "caffe"\nlayer {}', '{"format": "layers"}', "<html>", "{"])
def test_other_text_is_not_taken_for_a_model(rwc, text):
    assert "it is text" in rwc("show", rwc.write("other.prototxt", text), status=3).stderr


def test_no_output_has_a_name_that_onnx_would_read_as_text(rwc):
    source = rwc.model(SUB)
    for form in ("onnxtxt", "textproto", "json"):
        for extension in onnx.serialization.registry.get(form).file_extensions:
            assert f"'{form}'" in rwc("apply", source, "-o", f"out{extension}", status=2).stderr
    assert list(rwc.folder.iterdir()) == [source]
    rwc("apply", source, "-o", "out.pb")


def test_the_help_for_such_a_name_works(rwc):
    source = rwc.model(SUB)
    message = rwc("apply", source, "-o", f"{AWKWARD}.json", status=2).stderr
    rwc("apply", source, "-o", f"{AWKWARD}.onnx")
    assert onnx.load(follow_help(rwc, message)) == onnx.load(source)
