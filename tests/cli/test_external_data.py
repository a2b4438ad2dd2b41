"""Tensors that lie in other files."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from model_files import (
    FLOAT,
    contents,
    copy,
    heading,
    loaded_weights,
    model_of,
    model_with_tensors_everywhere,
    move_out,
    node,
    place_of,
    relu_model,
    save_external,
    tensors,
    weighted_model,
    weights,
)
from support import assert_equivalent


def initializers(path):
    return onnx.load(path, load_external_data=False).graph.initializer


@pytest.mark.parametrize("count", [4, 10_000])
def test_data_moves_from_every_place(rwc, count):
    model = model_with_tensors_everywhere(count)
    wanted = [tensor.raw_data for tensor in tensors(model)]
    (rwc.folder / "a").mkdir()
    for tensor in tensors(model):
        move_out(tensor, rwc.folder / "a" / "data.bin", checksum="stale")
    copy(rwc, rwc.model(model, "a/in.onnx"))

    found = []
    for tensor in tensors(onnx.load(rwc.folder / "out.onnx", load_external_data=False)):
        place = place_of(tensor)
        assert set(place) == (set() if count == 4 else {"location", "offset", "length"})
        if place:
            assert int(place["offset"]) % 4096 == 0
            data = (rwc.folder / place["location"]).read_bytes()
            tensor.raw_data = data[int(place["offset"]) :][: int(place["length"])]
        found.append(tensor.raw_data)
    assert found == wanted
    assert (rwc.folder / "out.onnx.data").exists() == (count > 4)


def test_data_is_moved_out_on_request_and_small_tensors_stay(rwc):
    stored = [
        helper.make_tensor("w", FLOAT, [600], np.arange(600)),
        helper.make_tensor("shape", TensorProto.INT64, [1], [600]),
        helper.make_tensor("sizes", TensorProto.INT64, [200], [3] * 200),
    ]
    parts = " ".join(f"p{i}" for i in range(200))
    nodes = [node("Add", "x w", "s"), node("Split", "s sizes", parts)]
    nodes += [node("Concat", parts, "c", axis=0), node("Reshape", "c shape", "y")]
    before = rwc.model(model_of(nodes, shape=[600], initializer=stored))
    copy(rwc, before, "out.onnx", "--external-data", "w.bin")
    after = rwc.folder / "out.onnx"
    assert [place_of(t).get("location") for t in initializers(after)] == ["w.bin", None, None]
    onnx.checker.check_model(after)
    assert_equivalent(before, after)


def test_lists_of_every_type_become_the_right_raw_bytes(rwc):
    model = relu_model()
    wanted = []
    for name, dtype in TensorProto.DataType.items()[1:]:
        if name != "STRING":
            low = -2 if name.startswith("INT") else 1 if "E8M0" in name else 0
            items = np.random.default_rng(dtype).integers(low, low + 4, [3, 1367])
            items = items.astype(helper.tensor_dtype_to_np_dtype(dtype))
            tensor = helper.make_tensor(name, dtype, items.shape, items)
            model.graph.initializer.append(tensor)
            wanted.append(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor)).raw_data)
    copy(rwc, rwc.model(model), "out.onnx", "--external-data", "w.bin")
    assert [t.raw_data for t in onnx.load(rwc.folder / "out.onnx").graph.initializer] == wanted


def test_offset_and_length_are_optional(rwc):
    data = save_external(rwc.folder / "in.onnx", "w.bin", offset=None, length=None)
    copy(rwc, "in.onnx")
    assert loaded_weights(rwc.folder / "out.onnx") == data


def test_shared_data_stays_shared(rwc):
    data = save_external(rwc.folder / "in.onnx", "w.bin")
    model = onnx.load(rwc.folder / "in.onnx", load_external_data=False)
    model.graph.initializer.append(model.graph.initializer[0])
    model.graph.initializer[1].name = "tied"
    copy(rwc, rwc.model(model))
    assert (rwc.folder / "out.onnx.data").read_bytes() == data


def test_a_file_for_each_of_many_tensors(rwc):
    model = relu_model()
    model.graph.initializer.extend(weights(f"w{i}", 9000, i) for i in range(60))
    wanted = [tensor.raw_data for tensor in model.graph.initializer]
    for tensor in model.graph.initializer:
        move_out(tensor, rwc.folder / tensor.name)
    copy(rwc, rwc.model(model))
    assert [t.raw_data for t in onnx.load(rwc.folder / "out.onnx").graph.initializer] == wanted


def test_a_download_cache_is_read_and_never_changed(rwc):
    blobs, snapshot = rwc.folder / "blobs", rwc.folder / "snapshot"
    data = save_external(blobs / "1", "2", location="m.onnx.data")
    snapshot.mkdir()
    (snapshot / "m.onnx").symlink_to("../blobs/1")
    (snapshot / "m.onnx.data").symlink_to("../blobs/2")
    before = contents(blobs)
    for target in rwc.folder / "out.onnx", snapshot / "m.onnx":
        copy(rwc, snapshot / "m.onnx", target)
        assert loaded_weights(target) == data
        assert contents(blobs) == before


FAULTS = {
    "no '..'": {"location": "../outside.bin"},
    "outside the model's folder": {"location": "link.bin"},
    "No such file": {"location": "missing.bin"},
    "not a regular file": {"location": "pipe"},
    "Git LFS pointer": {"location": "pointer.bin"},
    "has no location": {"location": None},
    "cut short": {"offset": 1},
    "'-1' as an offset": {"offset": -1},
    "as an offset or a length": {"offset": 2**70},
    "has a length of 8 bytes": {"length": 8},
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(rwc, cause):
    folder = rwc.folder / "a"
    rwc.write("outside.bin", save_external(folder / "in.onnx", "w.bin", **FAULTS[cause]))
    (folder / "link.bin").symlink_to("../outside.bin")
    os.mkfifo(folder / "pipe")
    rwc.write("a/pointer.bin", "version https://git-lfs.github.com/spec/v1\n")
    assert cause in copy(rwc, "a/in.onnx", status=3).stderr


def test_an_absolute_location_is_refused(rwc):
    save_external(rwc.folder / "in.onnx", "w.bin", location=rwc.folder / "w.bin")
    assert "relative path" in copy(rwc, "in.onnx", status=3).stderr


def test_streams_carry_no_external_data(rwc):
    data = save_external(rwc.folder / "in.onnx", "w.bin")
    piped = copy(rwc, "in.onnx", "-", binary=True).stdout
    assert onnx.ModelProto.FromString(piped).graph.initializer[0].raw_data == data
    assert "needs a file" in copy(rwc, "in.onnx", "-", "--external-data", "d", status=2).stderr
    model = (rwc.folder / "in.onnx").read_bytes()
    assert "has no folder" in copy(rwc, "-", stdin=model, status=3).stderr


@pytest.mark.parametrize("name", ["../w.bin", "sub/w.bin", "..", "in.onnx", "out.onnx"])
def test_a_bad_name_for_data_is_refused(rwc, name):
    rwc.model(weighted_model(), "a/in.onnx")
    before = contents(rwc.folder / "a")
    copy(rwc, "a/in.onnx", "a/out.onnx", "--external-data", name, status=2)
    assert contents(rwc.folder / "a") == before


def test_the_inputs_data_is_never_overwritten(rwc):
    data = save_external(rwc.folder / "in.onnx", "out.onnx.data")
    with (rwc.folder / "out.onnx.data").open("ab") as file:
        file.write(b"more")
    copy(rwc, "in.onnx")
    assert place_of(initializers(rwc.folder / "out.onnx")[0])["location"] == "out.onnx.data.1"
    assert loaded_weights(rwc.folder / "out.onnx") == data
    assert "input's external data" in copy(rwc, "in.onnx", "out.onnx.data", status=2).stderr
    assert (rwc.folder / "out.onnx.data").read_bytes() == data + b"more"


def test_writing_again_leaves_one_data_file(rwc):
    target = rwc.folder / "b" / "m.onnx"
    save_external(target, "m.onnx.data", seed=1)
    data = save_external(rwc.folder / "in.onnx", "w.bin", seed=2)
    for source in "in.onnx", target:
        copy(rwc, source, target)
        assert set(contents(target.parent)) == {"m.onnx", "m.onnx.data"}
        assert loaded_weights(target) == data


def test_a_link_in_the_datas_place_is_not_followed(rwc):
    data = save_external(rwc.folder / "in.onnx", "w.bin")
    (rwc.folder / "out.onnx.data").symlink_to(rwc.write("other", "untouched"))
    copy(rwc, "in.onnx")
    assert loaded_weights(rwc.folder / "out.onnx") == data
    assert (rwc.folder / "other").read_text() == "untouched"


def test_a_model_over_2_gb_gets_external_data(rwc):
    size = 2**31 + 4096
    tensor = TensorProto(name="big", data_type=TensorProto.UINT8, dims=[size]).SerializeToString()
    tensor += heading(9, size)
    model = relu_model()
    graph = model.graph.SerializeToString() + heading(5, len(tensor) + size) + tensor
    model.ClearField("graph")
    with (rwc.folder / "in.onnx").open("wb") as file:
        file.write(model.SerializeToString() + heading(7, len(graph) + size) + graph + b"first")
        file.seek(size - 9, os.SEEK_CUR)
        file.write(b"last")
    assert "over 2 GB" in copy(rwc, "in.onnx", "-", status=3).stderr
    copy(rwc, "in.onnx")
    data = rwc.folder / "out.onnx.data"
    with data.open("rb") as file:
        data.unlink()
        assert file.read(5) == b"first"
        file.seek(size - 4)
        assert file.read() == b"last"
    (rwc.folder / "in.onnx").unlink()
    assert place_of(initializers(rwc.folder / "out.onnx")[0])["length"] == str(size)
