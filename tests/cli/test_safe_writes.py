"""A write that fails or is stopped leaves the old output whole, and nothing else behind."""

import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from onnx import TensorProto

from model_files import (
    arguments,
    contents,
    copy,
    loaded_weights,
    relu_model,
    save_external,
    weighted_model,
)
from support import RWC, environment
from tracing import STRACE, heed_interrupts, resume, stop_after


def start(rwc, source, target, *flags, under=(), **options):
    command = [*under, RWC, *arguments(rwc, source, target, *flags)]
    return subprocess.Popen(
        command, cwd=rwc.folder, env=environment(), stderr=subprocess.PIPE, text=True, **options
    )


def assert_fails(process, cause):
    assert cause in process.stderr.read()
    assert process.wait() == 3


@pytest.fixture
def old_output(rwc):
    """An earlier result with external data, which the test must leave as it is."""
    target = rwc.folder / "b" / "out.onnx"
    save_external(target, "out.onnx.data", seed=1)
    before = contents(target.parent)
    yield target
    assert contents(target.parent) == before


@pytest.mark.parametrize("flags", [[], ["--external-data", "out.onnx.data"]])
def test_a_full_disk(rwc, old_output, flags):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    with start(rwc, rwc.model(weighted_model()), old_output, *flags, preexec_fn=limit) as process:
        assert_fails(process, "File too large")


def test_a_full_device(rwc):
    assert "No space left" in copy(rwc, rwc.model(relu_model()), "/dev/full", status=3).stderr


def test_a_closed_pipe(rwc):
    reader, writer = os.pipe()
    os.close(reader)
    with start(rwc, rwc.model(weighted_model()), "-", stdout=writer) as process:
        os.close(writer)
        assert_fails(process, "Broken pipe")


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_kill_during_the_write(rwc, old_output, ending):
    size = 2**32
    with (rwc.folder / "w.bin").open("wb") as file:
        # Quick to make, but with holes too small to skip.
        for offset in range(0, size + 1, 2**22):
            os.pwrite(file.fileno(), b"x", offset)
    model = relu_model()
    tensor = model.graph.initializer.add(name="w", data_type=TensorProto.UINT8, dims=[size])
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="w.bin")
    process = stop_after(rwc, "copy_file_range", arguments(rwc, rwc.model(model), old_output))
    resume(process, ending)
    assert process.returncode == -ending


@pytest.mark.parametrize("flags", [[], ["--external-data", "out.onnx.data"]])
@pytest.mark.parametrize("locked", ["b", "b/out.onnx"])
def test_a_read_only_folder_or_file(rwc, old_output, locked, flags):
    # Root may write anywhere, unless it gives that up.
    modest = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    source = rwc.model(weighted_model())
    (rwc.folder / locked).chmod(0o555)
    with start(rwc, source, old_output, *flags, under=[] if os.geteuid() else modest) as process:
        assert_fails(process, "Permission denied")
    (rwc.folder / locked).chmod(0o755)


WRITING_CALLS = ["pwrite64", "fallocate", "copy_file_range", "linkat", "link", "rename", "unlink"]
FAULTS = {"full": "error=ENOSPC", "interrupt": "signal=INT", "kill": "signal=KILL"}


def traced(rwc, source, target, *options):
    """Copies a model under strace. Returns the exit status, and the calls that wrote."""
    log = rwc.folder / "calls"
    calls = ",".join(f"?{call}" for call in WRITING_CALLS)
    tracer = [*STRACE, "-o", log, "-e", calls, *options]
    with start(rwc, source, target, under=tracer, preexec_fn=heed_interrupts) as process:
        process.communicate()
    return process.returncode, re.findall(r"^(\w+)\(", log.read_text(), re.MULTILINE)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("case", ["inline", "external", "in_place"])
def test_a_fault_at_each_system_call(rwc, case, fault):
    target = rwc.folder / "b" / "out.onnx"
    source = target if case == "in_place" else rwc.folder / "a" / "in.onnx"
    if case == "inline":
        rwc.model(weighted_model(), source)
    else:
        save_external(source, "out.onnx.data")
    new, inputs = loaded_weights(source), contents(source.parent)

    def reset():
        shutil.rmtree(target.parent, ignore_errors=True)
        save_external(target, "out.onnx.data", seed=int(case != "in_place"))
        return contents(target.parent)

    reset()
    status, calls = traced(rwc, source, target)
    assert status == 0
    assert "rename" in calls or "linkat" in calls
    for place, call in enumerate(calls):
        before = reset()
        injection = f"inject={call}:{FAULTS[fault]}:when={calls[: place + 1].count(call)}"
        status, _ = traced(rwc, source, target, "-e", injection)
        after = contents(target.parent)
        for name, data in after.items():  # The onnx package refuses a file that has two names.
            (target.parent / name).unlink()
            (target.parent / name).write_bytes(data)
        is_old = before.items() <= after.items()
        assert (is_old and status != 0) or loaded_weights(target) == new, injection
        assert source == target or contents(source.parent) == inputs, injection
        if fault == "full":
            assert status == 0 or (status == 3 and after == before), injection
        else:
            assert status == -(signal.SIGKILL if fault == "kill" else signal.SIGINT), injection
        assert fault == "kill" or not any(name.startswith(".") for name in after), injection


def test_a_folder_or_a_missing_one_is_named(rwc, old_output):
    source = rwc.model(relu_model())
    assert "it is a folder" in copy(rwc, source, old_output.parent, status=3).stderr
    assert "No such file" in copy(rwc, source, "missing/out.onnx", status=3).stderr


def test_the_output_may_be_the_input_and_keeps_its_permissions(rwc):
    path = rwc.model(weighted_model(), "a/m.onnx")
    path.chmod(0o640)
    before = contents(path.parent)
    copy(rwc, path, path)
    assert contents(path.parent) == before
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_is_written_through(rwc, exists):
    source = rwc.model(relu_model())
    target = rwc.write("b/real.onnx", "old")
    if not exists:
        target.unlink()
    (rwc.folder / "out.onnx").symlink_to("b/real.onnx")
    copy(rwc, source)
    assert (rwc.folder / "out.onnx").is_symlink()
    assert contents(target.parent) == {"real.onnx": source.read_bytes()}


def test_a_pipe_is_written_to_and_not_replaced(rwc):
    source = rwc.model(relu_model())
    pipe = rwc.folder / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    copy(rwc, source, pipe)
    assert os.read(reader, 4096) == source.read_bytes()
    os.close(reader)
    assert pipe.is_fifo()


def test_dev_null_takes_a_model_with_external_data(rwc):
    save_external(rwc.folder / "in.onnx", "w.bin")
    copy(rwc, "in.onnx", os.devnull)
    assert Path(os.devnull).is_char_device()


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("location", ["other.bin", "sub/w.bin", "../kept", "{folder}/kept"])
def test_a_location_does_not_choose_what_is_written(rwc, location):
    source = rwc.folder / "a" / "in.onnx"
    data = save_external(source, "w.bin", location=location.format(folder=rwc.folder))
    for name in ("a/other.bin", "a/sub/w.bin", "kept"):
        rwc.write(name, data)
    for name in ("b/other.bin", "b/sub/w.bin", "empty.rw"):
        rwc.write(name, "")
    before = tree(rwc.folder)
    is_inside = "kept" not in location
    copy(rwc, source, "b/out.onnx", status=0 if is_inside else 3)
    after = tree(rwc.folder)
    assert before.items() <= after.items()
    made = {path.relative_to(rwc.folder).as_posix() for path in after.keys() - before.keys()}
    assert made == ({"b/out.onnx", "b/out.onnx.data"} if is_inside else set())


@pytest.mark.parametrize("command", [["test"], ["verify", "--effort", "0.1"]])
def test_the_tests_of_a_rule_file_write_nothing(rwc, command):
    save_external(rwc.folder / "rules" / "m.onnx", "w.bin")
    rules = """
        rule swap once match x + const w replace Sum(w, x)
        test "../made" model "m.onnx" expect Sum(_, _)
        test "made.onnx" input x: float[2] const w: float[2]
          let y = x + w named "../made" output y expect Sum(_, _)"""
    rwc.write("rules/r.rw", rules)
    (rwc.folder / "temporary").mkdir()
    before = tree(rwc.folder)
    rwc(*command, "rules/r.rw", env={"TMPDIR": str(rwc.folder / "temporary")})
    assert tree(rwc.folder) == before
