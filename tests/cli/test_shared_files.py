"""A run changes only the files that it was asked to write, and data that no other model reads."""

import fcntl
import json
import os
import shutil
import stat
import subprocess
import time

import onnx
import pytest
from google.protobuf import json_format, text_format

from model_files import (
    arguments,
    copy,
    loaded_weights,
    model_with_tensors_everywhere,
    move_out,
    place_of,
    relu_model,
    save_external,
    tensors,
    weighted_model,
)
from support import RWC, environment
from tracing import STRACE

# Root may read and write anything, unless it gives that up.
OVERRIDES = "-dac_override,-dac_read_search"
MODEST = ["setpriv", f"--bounding-set={OVERRIDES}", f"--inh-caps={OVERRIDES}"]


def location(path):
    model = onnx.ModelProto.FromString(path.read_bytes())
    return place_of(model.graph.initializer[0])["location"]


def weights_of(path):
    """The onnx package would refuse links, and read by the file's extension."""
    return (path.parent / location(path)).read_bytes()


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def start(rwc, *words, under=()):
    return subprocess.Popen([*under, RWC, *words], cwd=rwc.folder, env=environment())


@pytest.fixture
def new(rwc):
    """The weights of in.onnx."""
    return save_external(rwc.folder / "in.onnx", "in.bin", seed=2)


@pytest.fixture
def target(rwc):
    return rwc.folder / "d" / "m.onnx"


@pytest.fixture
def old(target):
    """The weights of the model that is at the target."""
    return save_external(target, "m.onnx.data", seed=1)


@pytest.mark.parametrize("keep", [shutil.copy, os.rename, os.link])
@pytest.mark.parametrize("name", ["m.orig.onnx", "m.onnx~", ".hidden", "copy", "m.onnx.data.1"])
def test_another_name_for_the_old_model_keeps_its_data(rwc, new, old, target, keep, name):
    backup = target.with_name(name)
    keep(target, backup)
    for _ in range(3):
        copy(rwc, "in.onnx", target)
        assert (weights_of(backup), weights_of(target)) == (old, new)
        assert len(names(target.parent)) == 4


def test_the_data_takes_its_usual_name_once_that_is_free(rwc, new, old, target):
    backup = shutil.copy(target, target.with_name("backup"))
    shown = rwc("apply", "in.onnx", "-o", target).stdout
    assert "the weights are in m.onnx.data.1, since m.onnx.data is taken" in shown
    os.unlink(backup)
    assert "note" not in rwc("apply", "in.onnx", "-o", target).stdout
    assert names(target.parent) == ["m.onnx", "m.onnx.data"]
    assert weights_of(target) == new


@pytest.mark.parametrize("place", range(len(list(tensors(model_with_tensors_everywhere(1))))))
def test_a_claim_is_found_wherever_its_tensor_lies(rwc, new, target, place):
    model = model_with_tensors_everywhere(4)
    target.parent.mkdir()
    move_out(list(tensors(model))[place], target.with_name("m.onnx.data"))
    rwc.model(model, "d/other.onnx")
    before = tree(target.parent)
    copy(rwc, "in.onnx", target)
    assert before.items() <= tree(target.parent).items()


@pytest.mark.parametrize("spelling", ["./m.onnx.data", "link", "hard", "sub/up"])
def test_a_claim_is_found_however_it_is_spelled(rwc, new, old, target, spelling):
    folder = target.parent
    (folder / "link").symlink_to("m.onnx.data")
    (folder / "hard").hardlink_to(folder / "m.onnx.data")
    (folder / "sub").mkdir()
    (folder / "sub" / "up").symlink_to("../m.onnx.data")
    save_external(folder / "other.onnx", "unused", location=spelling)
    copy(rwc, "in.onnx", target)
    assert (weights_of(folder / "other.onnx"), weights_of(target)) == (old, new)


def test_a_model_whose_data_is_missing_is_not_given_another_s(rwc, new, old, target):
    target.rename(target.with_name("old.onnx"))
    target.with_name("m.onnx.data").rename(target.with_name("old.onnx.data"))
    copy(rwc, "in.onnx", target)
    assert location(target) == "m.onnx.data.1"


def test_the_file_that_a_link_led_to_before_keeps_its_data(rwc, new, old, target):
    first = target.rename(target.with_name("v1.onnx"))
    target.symlink_to("v2.onnx")
    for _ in range(2):
        copy(rwc, "in.onnx", target)
        assert (weights_of(first), weights_of(target.with_name("v2.onnx"))) == (old, new)
        assert len(names(target.parent)) == 5


def test_two_outputs_ask_for_one_data_file(rwc, new):
    other = save_external(rwc.folder / "other.onnx", "other.bin", seed=3)
    folder = rwc.folder / "d"
    folder.mkdir()
    for _ in range(2):
        copy(rwc, "in.onnx", "d/a.onnx", "--external-data", "w")
        copy(rwc, "other.onnx", "d/b.onnx", "--external-data", "w")
        assert (weights_of(folder / "a.onnx"), weights_of(folder / "b.onnx")) == (new, other)
        assert names(folder) == ["a.onnx", "b.onnx", "w", "w.1"]


@pytest.mark.parametrize("flags", [[], ["--external-data", "w"]])
@pytest.mark.parametrize("is_taken", [False, True])
def test_removing_the_output_between_runs_piles_nothing_up(rwc, new, target, flags, is_taken):
    target.parent.mkdir()
    if is_taken:
        save_external(target.with_name("other.onnx"), "w" if flags else "m.onnx.data")
    for _ in range(3):
        copy(rwc, "in.onnx", target, *flags)
        assert weights_of(target) == new
        assert len(names(target.parent)) == (4 if is_taken else 2)
        target.unlink()


@pytest.fixture
def marks(rwc):
    try:
        os.setxattr(rwc.folder, "user.test", b"")
    except OSError:
        pytest.skip("the file system has no extended attributes")


def another_input(rwc, seed):
    """Gives in.onnx other weights, and returns them."""
    (rwc.folder / "in.bin").unlink(missing_ok=True)
    return save_external(rwc.folder / "in.onnx", "in.bin", seed=seed)


@pytest.mark.parametrize("flags", [[], ["--external-data", "w"]])
@pytest.mark.parametrize("is_taken", [False, True])
def test_nor_does_it_when_the_weights_change(rwc, marks, target, flags, is_taken):
    target.parent.mkdir()
    if is_taken:
        save_external(target.with_name("other.onnx"), "w" if flags else "m.onnx.data")
    for count in range(1000, 1003):
        model = weighted_model(count)
        move_out(model.graph.initializer[0], rwc.folder / f"{count}.bin")
        copy(rwc, rwc.model(model), target, *flags)
        assert weights_of(target) == (rwc.folder / f"{count}.bin").read_bytes()
        assert len(names(target.parent)) == (4 if is_taken else 2)
        target.unlink()


@pytest.mark.parametrize("has_same_size", [False, True])
def test_an_unrelated_file_keeps_the_name_that_was_asked_for(rwc, marks, new, has_same_size):
    text = "n" * (len(new) if has_same_size else 5)
    notes = rwc.write("notes.txt", text)
    copy(rwc, "in.onnx", "out.onnx", "--external-data", "notes.txt")
    assert (notes.read_text(), weights_of(rwc.folder / "out.onnx")) == (text, new)


@pytest.mark.parametrize("change", ["renamed", "overwritten"])
def test_earlier_data_that_the_user_has_taken_over_stays(rwc, marks, new, change):
    kept = rwc.folder / "kept"
    copy(rwc, "in.onnx", "out.onnx", "--external-data", "w" if change == "renamed" else "kept")
    (rwc.folder / "out.onnx").unlink()
    time.sleep(0.05)  # File times are coarse.
    if change == "renamed":
        (rwc.folder / "w").rename(kept)
    else:
        kept.write_bytes(bytes(len(new)))
    before = kept.read_bytes()
    another_input(rwc, 3)
    copy(rwc, "in.onnx", "out.onnx", "--external-data", "kept")
    assert kept.read_bytes() == before


def test_without_marks_the_name_that_was_asked_for_is_replaced(rwc, new, target):
    rwc.write("d/w", "earlier")
    tracer = [*STRACE, "-o", "calls", "-e", "inject=/xattr:error=EOPNOTSUPP"]
    words = arguments(rwc, "in.onnx", target, "--external-data", "w")
    assert start(rwc, *words, under=tracer).wait() == 0
    assert (names(target.parent), weights_of(target)) == (["m.onnx", "w"], new)


@pytest.mark.parametrize("name", ["a" * 243 + ".onnx", "a" * 250 + ".onnx", "\u00e9" * 127])
def test_a_long_name_leaves_room_for_the_data_s(rwc, target, name):
    target = target.with_name(name)
    target.parent.mkdir()
    backup = target.with_name("backup")
    for seed, count in enumerate([2, 2, 4, 4, 2]):
        if seed == 2:
            shutil.copy(target, backup)
        if seed == 4:
            backup.unlink()
        new = another_input(rwc, seed)
        copy(rwc, "in.onnx", target)
        assert (weights_of(target), len(names(target.parent))) == (new, count)


@pytest.mark.parametrize("form", ["textproto", "json", "onnxtxt", "sorted", "octal"])
@pytest.mark.parametrize("name", ["w", "value", 'a "\t\u00e9\u4e2d\U0001f600'])
def test_a_model_that_is_stored_as_text_keeps_its_data(rwc, new, target, form, name):
    old = save_external(target, name, seed=1)
    model = onnx.load(target, load_external_data=False)
    if form == "sorted":
        text = json_format.MessageToJson(model, sort_keys=True, indent=None)
    elif form == "octal":
        text = text_format.MessageToString(model, as_utf8=False)
    else:
        text = onnx.serialization.registry.get(form).serialize_proto(model)
    rwc.write("d/kept", text)
    for _ in range(2):
        copy(rwc, "in.onnx", target, "--external-data", name)
        assert (target.with_name(name).read_bytes(), weights_of(target)) == (old, new)
    assert "external data of d/kept" in copy(rwc, "in.onnx", f"d/{name}", status=2).stderr


def test_a_backup_of_the_data_under_a_numbered_name_stays(rwc, new, old, target):
    target.rename(target.with_name("m.onnx.1"))
    backup = target.with_name("m.onnx.data").rename(target.with_name("m.onnx.data.1"))
    for _ in range(3):
        copy(rwc, "in.onnx", target)
        assert (backup.read_bytes(), weights_of(target)) == (old, new)
        assert len(names(target.parent)) == 4


@pytest.mark.parametrize("folder", ["d", "d/e"])
def test_a_model_in_a_folder_above_keeps_its_data(rwc, new, folder):
    (rwc.folder / folder).mkdir(parents=True)
    old = save_external(rwc.folder / "above.onnx", "w", seed=1, location=f"{folder}/w")
    (rwc.folder / "w").rename(rwc.folder / folder / "w")
    assert "above.onnx" in copy(rwc, "in.onnx", f"{folder}/w", status=2).stderr
    copy(rwc, "in.onnx", f"{folder}/m.onnx", "--external-data", "w")
    assert weights_of(rwc.folder / "above.onnx") == old
    assert weights_of(rwc.folder / folder / "m.onnx") == new


@pytest.mark.parametrize("name", ["m.onnx.data", "m.onnx.data.1"])
def test_a_model_above_keeps_data_that_the_old_output_reads_too(rwc, new, target, name):
    old = save_external(target, name, seed=1)
    save_external(rwc.folder / "above.onnx", "unused", location=f"d/{name}")
    for _ in range(3):
        copy(rwc, "in.onnx", target)
        assert (weights_of(rwc.folder / "above.onnx"), weights_of(target)) == (old, new)
        assert len(names(target.parent)) == 3


CROWD = 300


def crowd(folder):
    for i in range(CROWD):
        (folder / f"{i}.txt").write_text("text")


@pytest.mark.parametrize("name", ["m.onnx.data", "m.onnx.data.1", "m.onnx.data.rwc"])
def test_a_backup_is_found_among_many_files(rwc, new, target, name):
    old = save_external(target, name, seed=1)
    crowd(target.parent)
    backup = shutil.copy(target, target.with_name("backup"))
    for _ in range(3):
        copy(rwc, "in.onnx", target)
        assert (weights_of(backup), weights_of(target)) == (old, new)
        assert len(names(target.parent)) == CROWD + 4
    assert "external data of" in copy(rwc, "in.onnx", f"d/{name}", status=2).stderr


def traced(rwc, target, *options):
    tracer = [*STRACE, "-o", "calls", *options]
    status = start(rwc, *arguments(rwc, "in.onnx", target), under=tracer).wait()
    return status, (rwc.folder / "calls").read_text()


def test_a_run_that_loses_no_bytes_does_not_open_many_files(rwc, new, target):
    target.parent.mkdir()
    crowd(target.parent)
    for _ in range(2):
        status, calls = traced(rwc, target, "-e", "%file")
        assert (status, weights_of(target)) == (0, new)
        assert "m.onnx.data" in calls
        assert ".txt" not in calls


@pytest.mark.parametrize("fault", ["error=ENOSPC", "signal=KILL"])
@pytest.mark.parametrize("when", [1, 2])
def test_a_rerun_that_fails_among_many_files_keeps_the_data(rwc, new, target, fault, when):
    target.parent.mkdir()
    crowd(target.parent)
    copy(rwc, "in.onnx", target)
    assert traced(rwc, target, "-e", f"inject=/^rename:{fault}:when={when}")[0] != 0
    assert weights_of(target) == new


@pytest.mark.parametrize("call", ["linkat", "/^link(at)?$", "/^rename", "/^unlink"])
@pytest.mark.parametrize("when", [1, 2, 3])
def test_a_rerun_clears_up_after_a_kill(rwc, new, old, target, call, when):
    backup = shutil.copy(target, target.with_name("backup"))
    copy(rwc, "in.onnx", target)
    for _ in range(3):
        traced(rwc, target, "-e", f"inject={call}:signal=KILL:when={when}")
        assert (weights_of(backup), weights_of(target)) == (old, new)
    copy(rwc, "in.onnx", target)
    assert loaded_weights(target) == new
    left = [name for name in names(target.parent) if not name.startswith(".rwc-")]
    assert left == ["backup", "m.onnx", "m.onnx.data", "m.onnx.data.1"]


def test_a_model_that_can_t_be_read_may_need_any_older_data(rwc, new, old, target):
    backup = target.with_name("private")
    shutil.copy(target, backup)
    backup.chmod(0)
    time.sleep(0.05)  # File times are coarse.
    for _ in range(3):
        assert modestly(rwc, target) == 0
    backup.chmod(0o600)
    assert (weights_of(backup), weights_of(target)) == (old, new)
    assert len(names(target.parent)) == 4


def modestly(rwc, target, *flags):
    """Copies in.onnx with no more rights than a user has, and returns the exit status."""
    words = arguments(rwc, "in.onnx", target, *flags)
    status = start(rwc, *words, under=[] if os.geteuid() else MODEST).wait()
    time.sleep(0.05)  # File times are coarse.
    return status


def give_away(path):
    if os.geteuid():
        pytest.skip("only root can make another user's file")
    os.chown(path, 65534, 65534)
    path.chmod(0o600)


def test_another_user_s_log_piles_nothing_up(rwc, target):
    log = rwc.write("d/other.log", "line")
    for seed in range(3):
        new = another_input(rwc, seed)
        give_away(log)
        assert modestly(rwc, target) == 0
        assert weights_of(target) == new
        assert names(target.parent) == ["m.onnx", "m.onnx.data", "other.log"]


def test_another_user_s_model_keeps_its_data(rwc, new, old, target):
    backup = shutil.copy(target, target.with_name("theirs.onnx"))
    for _ in range(3):
        give_away(backup)
        assert modestly(rwc, target) == 0
        assert (weights_of(backup), weights_of(target)) == (old, new)
        assert len(names(target.parent)) == 4


def test_data_with_the_same_bytes_is_shared_with_an_unreadable_model(rwc, new, target):
    target.parent.mkdir()
    copy(rwc, "in.onnx", target)
    backup = shutil.copy(target, target.with_name("private"))
    backup.chmod(0)
    time.sleep(0.05)
    assert modestly(rwc, target) == 0
    assert names(target.parent) == ["m.onnx", "m.onnx.data", "private"]
    later = another_input(rwc, 3)
    assert modestly(rwc, target) == 0
    backup.chmod(0o600)
    assert (weights_of(backup), weights_of(target)) == (new, later)


@pytest.mark.parametrize("is_data_newer", [False, True])
def test_no_result_replaces_what_an_unreadable_model_may_need(rwc, new, old, target, is_data_newer):
    if is_data_newer:
        os.utime(target.with_name("m.onnx.data"), (time.time() + 9,) * 2)
    target.chmod(0)
    assert modestly(rwc, "d/m.onnx.data") == 2
    assert modestly(rwc, "out.onnx", "--dry-run", "--report", "d/m.onnx.data") == 2
    for _ in range(2):
        target.chmod(0)
        assert modestly(rwc, "d/out.onnx", "--report", "d/report.json") == 0
    target.chmod(0o600)
    assert weights_of(target) == old


def test_the_survey_passes_over_what_is_no_model(rwc, new, old, target):
    os.mkfifo(target.with_name("pipe"))
    target.with_name("loop").symlink_to("loop")
    rwc.write("d/cut", target.read_bytes()[:-9])
    for byte in range(256):
        rwc.write(f"d/{byte}", bytes([byte]) * 20_000)
    copy(rwc, "in.onnx", target)
    assert weights_of(target) == new


PRECIOUS = {
    "in.bin": "input's external data",
    "alias": "input's external data",
    "d/m.onnx.data": "external data of d/m.onnx",
    "far": "external data of d/m.onnx",
    "top.rw": "a loaded rule file",
    "used.rw": "a loaded rule file",
    "path/acme/deep.rw": "a loaded rule file",
    "later.rw": "a loaded rule file",
}


@pytest.fixture
def attempt(rwc, new, old):
    """Runs a command that must be refused, and must change nothing. Returns its message."""
    rwc.write("top.rw", 'use "used.rw"\ninclude acme\n')
    for name in ("used.rw", "path/acme/deep.rw", "later.rw"):
        rwc.write(name, "# Nothing.\n")
    (rwc.folder / "alias").symlink_to("in.bin")
    (rwc.folder / "far").symlink_to("d/m.onnx.data")

    def run(*flags):
        before = tree(rwc.folder)
        packs = ["-r", "top.rw", "--then", "-r", "later.rw"]
        done = rwc("apply", *packs, "in.onnx", *flags, status=2, env={"RWC_PATH": "path"})
        assert tree(rwc.folder) == before
        return done.stderr

    return run


@pytest.mark.parametrize("path", PRECIOUS)
@pytest.mark.parametrize(
    "flags", [["-o"], ["-o", "d/m.onnx", "--report"], ["--dry-run", "--report"]]
)
def test_weights_and_rules_are_not_overwritten(attempt, flags, path):
    assert PRECIOUS[path] in attempt(*flags, path)


def test_nothing_takes_the_place_of_another_result(rwc, attempt):
    rwc.model(relu_model(), "other")
    assert "holds a model" in attempt("-o", "out", "--report", "other")
    assert "the report" in attempt("-o", "out", "--report", "out.data")
    assert "a model" in attempt("-o", "out", "--external-data", "other")
    assert "rule file" in attempt("-o", "out", "--external-data", "used.rw")


@pytest.mark.parametrize(("link", "to"), [("out", "r"), ("r", "out"), ("r", "out.data")])
def test_a_link_to_a_file_that_is_yet_to_be_written(rwc, attempt, link, to):
    (rwc.folder / link).symlink_to(to)
    cause = "the report" if to == "out.data" else "--report needs a file of its own"
    assert cause in attempt("-o", "out", "--report", "r")


def test_the_data_avoids_the_report(rwc, new, old, target):
    shutil.copy(target, target.with_name("backup"))
    report = target.with_name("m.onnx.data.1")
    for _ in range(2):
        copy(rwc, "in.onnx", target, "--report", report)
        assert json.loads(report.read_text())["version"] == 1
        assert weights_of(target) == new


@pytest.mark.parametrize("blob", ["5e", "5e.onnx"])
def test_a_rewrite_in_place_leaves_a_shared_file_alone(rwc, blob):
    rwc.model(weighted_model(), f"blobs/{blob}").chmod(0o640)
    link = rwc.folder / "m.onnx"
    link.symlink_to(f"blobs/{blob}")
    before = tree(rwc.folder / "blobs")
    rwc("apply", "--opset", "21", link, "-o", link)
    assert tree(rwc.folder / "blobs") == before
    assert (onnx.load(link).opset_import[0].version, mode(link)) == (21, 0o640)


def test_no_write_goes_through_a_link_into_a_cache(rwc):
    rwc.model(weighted_model(), "blobs/1")
    rwc.write("blobs/2", "{}")
    (rwc.folder / "m.onnx").symlink_to("blobs/1")
    (rwc.folder / "config.json").symlink_to("blobs/2")
    before = tree(rwc.folder / "blobs")
    source = rwc.model(relu_model(), "in.onnx")
    copy(rwc, source, "m.onnx", "--report", "config.json")
    assert tree(rwc.folder / "blobs") == before
    assert (rwc.folder / "m.onnx").read_bytes() == source.read_bytes()


@pytest.mark.parametrize("name", ["m.onnx.data", "w.bin"])
@pytest.mark.parametrize("where", ["d/m.onnx", "d/out.onnx"])
def test_data_keeps_its_permissions(rwc, target, name, where):
    save_external(target, name)
    target.with_name(name).chmod(0o600)
    copy(rwc, target, where)
    result = rwc.folder / where
    assert mode(result.with_name(location(result))) == 0o600


@pytest.mark.parametrize("flags", [[], ["--external-data", "w"]])
@pytest.mark.parametrize("private", ["inline.onnx", "in.onnx", "in.bin"])
@pytest.mark.parametrize("exists", [False, True])
def test_a_copy_of_private_weights_is_private(rwc, new, target, flags, private, exists):
    rwc.model(weighted_model(), "inline.onnx")
    (rwc.folder / private).chmod(0o600)
    target.parent.mkdir()
    if exists:
        rwc.model(relu_model(), target).chmod(0o644)
    copy(rwc, private.replace(".bin", ".onnx"), target, *flags)
    for path in target.parent.iterdir():
        assert mode(path) == (0o644 if exists and path == target else 0o600)


def test_a_model_from_a_pipe_is_not_taken_as_private(rwc):
    copy(rwc, "-", stdin=weighted_model().SerializeToString())
    assert mode(rwc.folder / "out.onnx") == mode(rwc.write("plain", ""))


def test_read_only_data_stays(rwc, new, old, target):
    data = target.with_name("m.onnx.data")
    data.chmod(0o440)
    for _ in range(3):
        copy(rwc, "in.onnx", target)
        assert (data.read_bytes(), weights_of(target)) == (old, new)
        assert names(target.parent) == ["m.onnx", "m.onnx.data", "m.onnx.data.1"]
    assert mode(target.with_name("m.onnx.data.1")) == 0o640


def test_a_run_waits_for_the_folder_and_then_looks_at_it(rwc, new, old, target):
    lock = os.open(target.parent, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    process = start(rwc, *arguments(rwc, "in.onnx", target))
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)
    backup = target.with_name("backup")
    shutil.copy(target, backup)
    os.close(lock)
    assert process.wait() == 0
    assert (weights_of(backup), weights_of(target)) == (old, new)


def test_runs_at_once_keep_each_model_with_its_data(rwc, target):
    """Two write the target, one rewrites it in place, and one copies it."""
    pairs = {}
    for name, count in ("a", 20_000), ("b", 30_000):
        model = weighted_model(count, seed=count)
        pairs[count] = model.graph.initializer[0].raw_data
        move_out(model.graph.initializer[0], rwc.folder / f"{name}.bin")
        rwc.model(model, f"{name}.onnx")
    target.parent.mkdir()
    copy(rwc, "a.onnx", target)
    ends = [("a.onnx", target), ("b.onnx", target), (target, target), (target, "d/copy.onnx")]
    commands = [arguments(rwc, *pair) for pair in ends]
    for _ in range(40):
        processes = [start(rwc, *command) for command in commands]
        assert [process.wait() for process in processes] == [0] * 4
        for path in target, target.with_name("copy.onnx"):
            tensor = onnx.load(path).graph.initializer[0]
            assert tensor.raw_data == pairs[tensor.dims[0]]
        assert names(target.parent) == ["copy.onnx", "copy.onnx.data", "m.onnx", "m.onnx.data"]
