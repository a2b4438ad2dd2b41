"""Input files that change during a run, or that are too many to keep open."""

import os
import resource
import subprocess
from pathlib import Path

import onnx
import pytest
from onnx import TensorProto

from model_files import (
    arguments,
    loaded_weights,
    model_of,
    move_out,
    node,
    place_of,
    relu_model,
    save_external,
    weights,
)
from support import RWC, environment
from tracing import resume, stop_after


def start(rwc, words, **options):
    return subprocess.Popen(
        [RWC, *words],
        cwd=rwc.folder,
        env=environment(),
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def busy_model(count):
    """Its firings fill a pipe before the last of them reads the weights."""
    nodes = [node("Identity", f"v{i}", f"v{i + 1}") for i in range(5000)]
    nodes += [node("Neg", "w", "n"), node("Add", "v5000 n", "y")]
    return model_of(nodes, inputs="v0", shape=[count], initializer=[weights("w", count)])


def shrink(path):
    os.truncate(path, 100)


def overwrite(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"other weights")


@pytest.mark.parametrize("change", [shrink, overwrite])
@pytest.mark.parametrize("victim", ["in.onnx", "w.bin"])
@pytest.mark.parametrize("count", [100_000, 3_000_000])
def test_a_file_that_changes_during_the_rewrite(rwc, change, victim, count):
    model = busy_model(count)
    if victim == "w.bin":
        move_out(model.graph.initializer[0], rwc.folder / victim)
    rwc.model(model, "in.onnx")
    os.utime(rwc.folder / victim, (0, 0))  # File times are too coarse to show so quick a change.
    before = set(rwc.folder.iterdir())
    with start(rwc, ["apply", "-v", "in.onnx", "-o", "out.onnx", "--report", "r"]) as process:
        process.stderr.readline()
        change(rwc.folder / victim)
        last = process.stderr.readlines()[-1]
    assert process.returncode == 3
    assert victim in last
    assert "overwritten while in use" in last
    assert set(rwc.folder.iterdir()) == before


@pytest.mark.parametrize(
    "words",
    [
        ["show", "m.onnx"],
        ["find", "Neg(_)", "m.onnx"],
        ["explain", "fold_constants", "m.onnx"],
        ["compare", "m.onnx", "m.onnx"],
        ["apply", "--dry-run", "m.onnx"],
    ],
    ids=lambda words: words[0],
)
def test_every_command_names_a_file_that_shrinks(rwc, words):
    path = rwc.model(busy_model(100_000), "m.onnx")
    process = stop_after(rwc, "mmap", words, path=path)
    shrink(path)
    assert "m.onnx: it was cut short" in resume(process)
    assert process.returncode == 3


def test_a_model_that_is_replaced_before_its_data_is_opened_is_read_again(rwc):
    source = rwc.folder / "m.onnx"
    save_external(source, "m.onnx.data", seed=1)
    model = model_of([node("Mul", "x w", "y")], shape=[30_000], initializer=[weights("w", 30_000)])
    rwc.model(model, "other.onnx")
    process = stop_after(rwc, "openat", arguments(rwc, source, "out.onnx"), path=source)
    try:
        rwc(*arguments(rwc, "other.onnx", source, "--external-data", "m.onnx.data"))
    finally:
        resume(process)
    assert process.returncode == 0
    assert loaded_weights(rwc.folder / "out.onnx") == model.graph.initializer[0].raw_data


def test_more_data_files_than_mappings_or_descriptors(rwc):
    limit = int(Path("/proc/sys/vm/max_map_count").read_text())
    count, size, kinds = min(limit, 65530) + 2000, 5000, 7
    model = relu_model()
    for i in range(count):
        if i < kinds:
            rwc.write(f"w{i}", bytes([i]) * size)
        else:
            os.link(rwc.folder / f"w{i % kinds}", rwc.folder / f"w{i}")
        tensor = model.graph.initializer.add(name=f"w{i}", data_type=TensorProto.UINT8, dims=[size])
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=f"w{i}")

    def limit_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    (rwc.folder / "d").mkdir()
    words = arguments(rwc, rwc.model(model), "d/out.onnx")
    with start(rwc, words, preexec_fn=limit_descriptors) as process:
        assert (process.stderr.read(), process.wait()) == ("", 0)
    result = onnx.load(rwc.folder / "d" / "out.onnx", load_external_data=False)
    assert len(result.graph.initializer) == count
    data = rwc.folder / "d" / "out.onnx.data"
    with data.open("rb") as file:
        data.unlink()
        for i, tensor in enumerate(result.graph.initializer):
            file.seek(int(place_of(tensor)["offset"]))
            assert file.read(size) == bytes([i % kinds]) * size
