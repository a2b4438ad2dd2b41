"""A write that fails or is stopped leaves the old output whole, and nothing else behind."""

import contextlib
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from onnx import TensorProto

from model_files import arguments, contents, copy, relu_model, save_external, weighted_model
from support import RWC, environment


def start(rwc, source, target, *flags, **options):
    command = [RWC, *arguments(rwc, source, target, *flags)]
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


def is_writing_data(process, folder):
    with contextlib.suppress(OSError):
        for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
            if descriptor.readlink().parent == folder and descriptor.stat().st_size > 2**20:
                return True
    return False


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_during_the_write(rwc, old_output, ending):
    size = 2**32
    with (rwc.folder / "w.bin").open("wb") as file:
        # Quick to make, and with holes too small to skip, seconds to copy.
        for offset in range(0, size + 1, 2**22):
            os.pwrite(file.fileno(), b"x", offset)
    model = relu_model()
    tensor = model.graph.initializer.add(name="w", data_type=TensorProto.UINT8, dims=[size])
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="w.bin")
    with start(rwc, rwc.model(model), old_output) as process:
        while not is_writing_data(process, old_output.parent.resolve()):
            assert process.poll() is None
        process.send_signal(ending)
        assert process.wait() == -ending


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
@pytest.mark.parametrize("locked", ["b", "b/out.onnx"])
def test_a_read_only_folder_or_file(rwc, old_output, locked):
    (rwc.folder / locked).chmod(0o555)
    result = copy(rwc, rwc.model(relu_model()), old_output, status=3)
    (rwc.folder / locked).chmod(0o755)
    assert "Permission denied" in result.stderr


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
