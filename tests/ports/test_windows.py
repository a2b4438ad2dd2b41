"""Paths, streams, replacing files and ONNX Runtime on Windows, under Wine."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import onnx
import pytest

from ports import BUILDS, CONVNET, ROOT, scaled_product

FOREIGN = "模型 é😀"  # No one code page has all of these.
RULE = "rule drop_relu\n  match   Relu(x)\n  replace x\n"


def on_drive(path):
    """Wine shows this system's files as drive Z."""
    return "Z:" + str(Path(path).absolute()).replace("/", "\\")


def contents(folder="."):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture(scope="session")
def simplified(x86):
    return x86("apply", CONVNET, "-o", "-").stdout


@pytest.mark.parametrize(
    "spelling", ["{whole}", "\\\\?\\{whole}", "Z:sub\\out.onnx", ".\\sub/../sub\\out.onnx"]
)
def test_spellings_of_a_path(windows, simplified, spelling):
    Path("sub").mkdir()
    windows("apply", on_drive(CONVNET), "-o", spelling.format(whole=on_drive("sub/out.onnx")))
    assert contents("sub") == {"out.onnx": simplified}


def test_another_drive(windows, simplified, tmp_path):
    folder = Path(os.environ["WINEPREFIX"], "drive_c", tmp_path.name)
    folder.mkdir(exist_ok=True)
    windows("apply", on_drive(CONVNET), "-o", f"C:\\{folder.name}\\out.onnx")
    assert contents(folder) == {"out.onnx": simplified}
    shutil.rmtree(folder)


def test_names_in_any_language(windows):
    Path(FOREIGN).mkdir()
    data = f"{FOREIGN}.bin"
    onnx.save(scaled_product(), f"{FOREIGN}/in.onnx", save_as_external_data=True, location=data)
    windows("apply", f"{FOREIGN}\\in.onnx", "-o", on_drive(f"{FOREIGN}/{FOREIGN}.onnx"))
    assert len(onnx.load(f"{FOREIGN}/{FOREIGN}.onnx").graph.node) == 2


def test_a_long_path(windows, simplified):
    """Without external data, since Wine 8 can't give the real path of so deep a file."""
    folder = Path(*["long" * 20] * 4)
    folder.mkdir(parents=True)
    path = on_drive(shutil.copy(CONVNET, folder))
    windows("apply", path, "-o", path)
    assert contents(folder) == {CONVNET.name: simplified}


def test_packs_by_path_and_by_search(windows):
    pack = Path(FOREIGN, "mine")
    pack.mkdir(parents=True)
    (pack / f"{FOREIGN}.rw").write_bytes(RULE.replace("\n", "\r\n").encode())
    apply = ["apply", "--dry-run", on_drive(CONVNET), "--expect", "Relu=0"]
    windows(*apply, "-r", f"{FOREIGN}\\mine\\", "--only", "mine.drop_relu")
    windows(*apply, "-r", "mine", env={"RWC_PATH": f"C:\\absent;{on_drive(FOREIGN)}"})


def test_messages_are_utf8(windows):
    message = windows("show", f"{FOREIGN}.onnx", status=3).stderr.decode()
    assert f"can't read {FOREIGN}.onnx: No such file" in message


def test_pipes_carry_every_byte(windows, x86):
    source = scaled_product().SerializeToString()
    assert b"\x1a" in source and b"\r\n" in source  # Text mode ends at one, and changes the other.
    ours, theirs = (rwc("apply", "-", "-o", "-", input=source) for rwc in (windows, x86))
    assert ours.stdout == theirs.stdout
    assert windows("fmt", "-", input=RULE.encode()).stdout == RULE.encode()


def test_the_language_server_counts_bytes(windows):
    def framed(**message):
        body = json.dumps({"jsonrpc": "2.0", **message})
        return f"Content-Length: {len(body)}\r\n\r\n{body}".encode()

    uri = f"file:///{on_drive('a.rw')}".replace("\\", "/")
    document = {"uri": uri, "version": 1, "text": RULE.replace("Relu", "Reluu")}
    replies = windows(
        "lsp",
        input=framed(id=1, method="initialize", params={"capabilities": {}})
        + framed(method="textDocument/didOpen", params={"textDocument": document})
        + framed(id=2, method="textDocument/documentSymbol", params={"textDocument": document})
        + framed(id=3, method="shutdown"),
    ).stdout
    assert b"drop_relu" in replies and b"\r\r" not in replies


def test_the_null_device(windows):
    windows("apply", on_drive(CONVNET), "-o", "NUL")
    assert contents() == {}


@pytest.mark.parametrize("is_external", [False, True])
def test_in_place_while_the_input_is_mapped(windows, x86, is_external):
    for name, rwc in ("ours", windows), ("theirs", x86):
        Path(name).mkdir()
        path = f"{name}/m.onnx"
        onnx.save(scaled_product(), path, save_as_external_data=is_external, location="m.onnx.data")
        rwc("apply", path, "-o", path)
    assert len(onnx.load("ours/m.onnx").graph.node) == 2
    assert contents("ours") == contents("theirs")


def test_a_failure_leaves_the_old_file(windows):
    Path("out.onnx").write_bytes(b"old")
    windows("apply", on_drive(CONVNET), "-o", "out.onnx", "--expect", "Conv=99", status=1)
    assert contents() == {"out.onnx": b"old"}


def test_the_inputs_data_is_known_in_any_case(windows):
    onnx.save(scaled_product(), "in.onnx", save_as_external_data=True, location="in.bin")
    before = contents()
    done = windows("apply", "in.onnx", "-o", "IN.BIN", status=2)
    assert contents() == before, done.stderr


def save_with_location(location):
    Path("model/sub").mkdir(parents=True)
    model = scaled_product()
    onnx.save(model, "whole.onnx", save_as_external_data=True, location="secret.bin")
    shutil.copy("secret.bin", "model/sub/own.bin")
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = location
    Path("model/m.onnx").write_bytes(model.SerializeToString())


@pytest.mark.parametrize(
    "location",
    [
        "..\\secret.bin",
        "sub\\..\\..\\secret.bin",
        ".. \\secret.bin",
        "{whole}",
        "{rooted}",
        "\\\\?\\{whole}",
        "Z:secret.bin",
        "sub\\own.bin:stream",
        "NUL",
        "sub\\con",
    ],
)
def test_external_data_stays_in_the_models_folder(windows, location):
    whole = on_drive("secret.bin")
    save_with_location(location.format(whole=whole, rooted=whole[2:]))
    done = windows("apply", "model\\m.onnx", "-o", "out.onnx", status=3)
    assert b"a location must be a relative path" in done.stderr


def test_a_location_may_have_backslashes(windows):
    save_with_location("sub\\own.bin")
    windows("apply", "model\\m.onnx", "-o", "out.onnx")
    assert len(onnx.load("out.onnx").graph.node) == 2


@pytest.mark.parametrize("name", ["..\\data", "C:data", "nul"])
def test_written_data_stays_beside_the_model(windows, name):
    done = windows("apply", on_drive(CONVNET), "-o", "o.onnx", "--external-data", name, status=2)
    assert b"give only a file name" in done.stderr


def describe(program):
    return subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", program], text=True)


def test_programs_need_only_the_systems_libraries(windows):
    for name in "rwc.exe", "librwc.dll":
        needed = set(re.findall(r"dll name: (\S+)", describe(windows.folder / name).lower()))
        assert needed == {"advapi32.dll", "kernel32.dll", "msvcrt.dll"}


def test_the_dll_exports_the_headers_functions(windows):
    headers = "".join(path.read_text() for path in (ROOT / "include/rwc").iterdir())
    declared = set(re.findall(r"RWC_API [^(;#]*\b(rwc_\w+)\(", headers))
    listing = describe(windows.folder / "librwc.dll").partition("[Ordinal/Name Pointer] Table")[2]
    assert set(re.findall(r"\] (\w+)", listing.partition("\n\n")[0])) == declared


def test_a_program_uses_the_dll(windows):
    rules = on_drive(ROOT / "examples/embed/acme.rw")
    windows(rules, on_drive(CONVNET), "out.onnx", program="embed")
    assert b"ClippedPool" in Path("out.onnx").read_bytes()


@pytest.fixture
def with_runtime():
    """The worker and its models go to a temporary folder, which must be empty afterwards."""
    Path(FOREIGN).mkdir()
    yield {"PYTHONPATH": on_drive(BUILDS / "onnxruntime"), "TMP": on_drive(FOREIGN)}
    assert contents(FOREIGN) == {}


def test_compare(windows, with_runtime):
    shutil.copy(CONVNET, f"{FOREIGN}.onnx")
    Path("wrong.rw").write_text(RULE)
    windows("apply", "--check", f"{FOREIGN}.onnx", "-o", "right.onnx", env=with_runtime)
    windows("apply", "-r", "wrong.rw", f"{FOREIGN}.onnx", "-o", "wrong.onnx")
    windows("compare", f"{FOREIGN}.onnx", "right.onnx", env=with_runtime)
    windows("compare", f"{FOREIGN}.onnx", "wrong.onnx", env=with_runtime, status=1)


@pytest.mark.parametrize(("pattern", "status"), [("Neg(Neg(x))", 0), ("Relu(x)", 1)])
def test_verify(windows, with_runtime, pattern, status):
    test = f'test "fires"\n  input x: float[N]\n  output {pattern}\n  expect x\n'
    Path("a.rw").write_text(RULE.replace("Relu(x)", pattern) + test)
    done = windows("verify", "--effort", "0.1", "a.rw", env=with_runtime, status=status)
    assert f"{1 - status} held, {status} refuted".encode() in done.stdout
