"""`check=True` in a host that has threads, signal handlers and an ONNX Runtime of its own."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import rwc
from support import ROOT, parse

ABS = parse("g (float[N] x) => (float[N] y) { a = Neg(x) b = Neg(a) y = Abs(b) }")
WRONG = "rule r match Abs(x) replace Relu(x)"
ENDLESS = parse("""g (float[1] x) => (float[1] y) <int64 trips = {4000000000000}, bool go = {1}> {
    y = Loop(trips, go, x) <body = b (int64 i, bool c, float[1] v) => (bool more, float[1] w) {
        more = Identity(c)  w = Tanh(v) }> }""")


@pytest.fixture(autouse=True)
def _no_named_runtime(monkeypatch):
    monkeypatch.delenv("RWC_ONNXRUNTIME", raising=False)


def children():
    tasks = Path("/proc/self/task").glob("*/children")
    return {child for task in tasks for child in task.read_text().split()}


def run_python(code, **options):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    return subprocess.Popen(
        [sys.executable, "-c", code], env=environment, stdout=subprocess.PIPE, text=True, **options
    )


def test_python_starts_no_process_and_loads_no_runtime():
    onnx.save(ABS, "m.onnx")
    with run_python("""if True:
        import sys, rwc
        events = set()
        sys.addaudithook(lambda event, _: events.add(event))
        rwc.Rules().apply("m.onnx", check=True)
        assert not events & {"subprocess.Popen", "os.fork", "os.posix_spawn", "os.system"}
        assert "onnxruntime" not in sys.modules
        assert "onnxruntime" not in open("/proc/self/maps").read()
        print("checked")""") as host:
        assert host.communicate()[0] == "checked\n"


def test_it_uses_the_interpreters_own_package(monkeypatch):
    monkeypatch.setenv("PATH", "")
    decoy = Path("decoy/lib/python3/site-packages/onnxruntime/capi")
    decoy.mkdir(parents=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(Path("decoy").absolute()))
    with pytest.raises(rwc.RulesError, match="The models differ") as caught:
        rwc.Rules.from_text(WRONG).apply(ABS, check=True)
    assert str(Path(onnxruntime.__file__).with_name("capi")) in str(caught.value)


def test_the_variable_overrides_the_package(monkeypatch):
    monkeypatch.setenv("RWC_ONNXRUNTIME", "missing.so")
    rules = rwc.Rules()
    with pytest.raises(rwc.FileError, match="RWC_ONNXRUNTIME"):
        rules.apply(ABS, check=True)
    assert rules.apply(ABS).report["totals"]["nodes_after"] == 1


def test_threads_check_while_others_run_onnx_runtime():
    right, wrong = rwc.Rules(), rwc.Rules.from_text(WRONG)
    before, stop = children(), threading.Event()

    def infer():
        runs = 0
        while not stop.is_set() or runs == 0:
            session = onnxruntime.InferenceSession(ABS.SerializeToString())
            assert session.run(None, {"x": np.float32([-2])})[0] == 2
            runs += 1

    def check(_):
        right.apply(ABS, check=True, quick=True, timeout=60)
        with pytest.raises(rwc.RulesError, match="DIFFERS"):
            wrong.apply(ABS, check=True, quick=True, timeout=60)

    with ThreadPoolExecutor(2) as users, ThreadPoolExecutor(3) as checkers:
        running = [users.submit(infer) for _ in range(2)]
        try:
            list(checkers.map(check, range(9)))
        finally:
            stop.set()
        for user in running:
            user.result()
    assert children() == before


def test_a_crash_of_onnx_runtime_does_not_end_the_host(capfd):
    model = parse("""g (int32[2] x) => (int32[2] y) <int32 low = {-2147483648}, int32 d = {1}> {
        q = Div(low, d)  y = Add(x, q) }""")
    overflows = rwc.Rules.from_text("rule r once match Div(a, b) replace Div(a, Neg(b))")
    with pytest.raises(rwc.RulesError, match="ONNX Runtime crashed"):
        overflows.apply(model, check=True)
    assert capfd.readouterr() == ("", "")
    rwc.Rules().apply(ABS, check=True, quick=True)


def test_a_hang_ends_at_the_timeout():
    with pytest.raises(rwc.FileError, match="did not finish in 1 s"):
        rwc.Rules().apply(ENDLESS, only=[], check=True, timeout=1)


@pytest.mark.parametrize(
    "call",
    [
        'rwc.Rules().apply("m.onnx", only=[], check=True, timeout=100)',
        'rwc.verify("default", effort=10000, jobs=2)',
    ],
)
def test_an_interrupt_ends_the_call(call):
    onnx.save(ENDLESS, "m.onnx")
    code = f"""if True:
        import pathlib, signal, threading, time, os, rwc
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def press_ctrl_c():
            tasks = pathlib.Path("/proc/self/task")
            while not any(task.read_text() for task in tasks.glob("*/children")):
                time.sleep(0.01)
            time.sleep(0.5)
            os.killpg(os.getpid(), signal.SIGINT)
        threading.Thread(target=press_ctrl_c).start()
        try:
            {call}
        except KeyboardInterrupt:
            print("interrupted")"""
    with run_python(code, start_new_session=True) as host:
        try:
            assert host.communicate(timeout=60)[0] == "interrupted\n"
        finally:
            host.send_signal(signal.SIGKILL)


@pytest.mark.parametrize(
    "keywords", [{"seed": -1}, {"seed": 1.5}, {"timeout": 0}, {"rtol": -1}, {"atol": float("nan")}]
)
def test_bad_settings(keywords):
    with pytest.raises(rwc.UsageError, match=next(iter(keywords))):
        rwc.Rules().apply(ABS, check=True, **keywords)
