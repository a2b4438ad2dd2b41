"""Stopping a run at a chosen system call, so that a test need not race with it."""

import os
import signal
import subprocess

from support import RWC, environment

# LeakSanitizer can't run under a tracer.
STRACE = ["strace", "-E", "LSAN_OPTIONS=detect_leaks=0"]


def heed_interrupts():
    """A shell starts a background job with them ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def stop_after(rwc, call, words, *, path=None, count=1, **variables):
    """Starts a run, and returns it stopped after `count` such calls, on `path` if one is given."""
    stop = ["-e", call, "-e", f"inject={call}:signal=STOP:when={count}"]
    # -DDD detaches the tracer, so that the status and the process group are the run's own.
    process = subprocess.Popen(
        [*STRACE, "-DDD", *(["-P", path] if path else []), *stop, RWC, *words],
        cwd=rwc.folder,
        env=environment(**variables),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=heed_interrupts,
    )
    assert any("stopped by SIGSTOP" in line for line in process.stderr)
    return process


def resume(process, ending=None):
    """Lets a stopped run go on, or ends it with a signal, and returns its standard error.

    The signal goes to the whole group, as one from a terminal or a job runner does."""
    if ending:
        os.killpg(process.pid, ending)
    process.send_signal(signal.SIGCONT)
    return process.communicate()[1]
