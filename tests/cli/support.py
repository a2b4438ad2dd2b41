"""Running the built command, making small models, and judging what became of them."""

import functools
import os
import resource
import subprocess
from collections import Counter
from pathlib import Path

import onnx
import onnx.parser
import onnxruntime
import pytest

import judge

ROOT = Path(__file__).resolve().parents[2]
RWC = Path(os.environ.get("RWC", ROOT / "build" / "rwc")).resolve()
# A sanitizer's usual status, 1, would pass for an error in the rules.
SANITIZER_OPTIONS = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}
# The ONNX Runtime that both the tests and rwc use, as in (1, 19). PYTHONPATH chooses another.
RELEASE = tuple(map(int, onnxruntime.__version__.split(".")[:2]))
IS_OLD_RELEASE = (
    f"onnxruntime=={onnxruntime.__version__}"
    not in (ROOT / "tests" / "requirements.txt").read_text().split()
)
# How the current test is judged. conftest.py sets it.
judging = {"optimized": False}
TOO_NEW = ("Unsupported model IR version", "official released onnx opset versions")


# A run that repeats the tests, with a sanitizer or an old runtime, may take every Nth case of each
# long sweep. Shares of the cases are then too rough to hold to a threshold.
SAMPLING = int(os.environ.get("RWC_SAMPLING", "1"))
IS_SAMPLED = SAMPLING > 1


def sampled(cases):
    return list(cases)[::SAMPLING]


def enough(count):
    """How many of a sample must succeed, if `count` of all the cases must."""
    return max(1, count // (2 * SAMPLING)) if IS_SAMPLED else count


def environment(**extra):
    inherited = {k: v for k, v in os.environ.items() if k not in ("RWC_PATH", "NO_COLOR")}
    return {**SANITIZER_OPTIONS, **inherited, **extra}


@functools.cache
def is_sanitized():
    return b"__asan_init" in RWC.read_bytes()


def cap_resources():
    """For a child process. A sanitizer is slow, has large frames and reserves terabytes."""
    caps = {resource.RLIMIT_CPU: 30, resource.RLIMIT_AS: 1 << 30, resource.RLIMIT_STACK: 1 << 20}
    for kind, cap in ({resource.RLIMIT_CPU: 120} if is_sanitized() else caps).items():
        resource.setrlimit(kind, (cap, cap))


def parse(text, opset=18, ir_version=8):
    """A model from ONNX text syntax. Without a `<...>` header, it gets the given versions."""
    if not text.lstrip().startswith(("<", "#")):
        text = f'<ir_version: {ir_version}, opset_import: ["" : {opset}]>\n{text}'
    return onnx.parser.parse_model(text)


def count_ops(model):
    """Nodes by operator, given a model or a path. Subgraphs and called functions count, and
    Constant does not."""
    return Counter(judge.op_types(judge.load(model) if isinstance(model, Path) else model))


def skip_if_release_is_too_old(fault):
    """An old ONNX Runtime says nothing about a model of a later IR version or opset."""
    if IS_OLD_RELEASE and any(words in str(fault) for words in TOO_NEW):
        pytest.skip(f"ONNX Runtime {onnxruntime.__version__} is older than the model")


def assert_equivalent(before, after, for_ort=False, optimized=None):
    """Both files have one interface, and agree in ONNX Runtime with its optimizations off. With
    `optimized`, which is the default in a test marked `every_release`, also with them on."""
    optimized = judging["optimized"] if optimized is None else optimized
    for level in (False, True) if optimized else (False,):
        fault = judge.compare(before, after, for_ort, level)
        if fault and not (for_ort and fault.startswith("result")):
            skip_if_release_is_too_old(fault)
        assert fault is None, f"with optimizations {'on' if level else 'off'}: {fault}"


class Workspace:
    """The `rwc` fixture: runs the command in an empty folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *args, status=0, stdin=None, env=None, binary=False, capped=False):
        """Runs rwc and checks its exit status, unless that is None. The result's stdout is text
        unless `binary`."""
        result = subprocess.run(
            [RWC, *map(str, args)],
            input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
            capture_output=True,
            cwd=self.folder,
            env=environment(**(env or {})),
            timeout=300,
            preexec_fn=cap_resources if capped else None,
            check=False,
        )
        result.stderr = result.stderr.decode()
        if not binary:
            result.stdout = result.stdout.decode()
        assert status in (None, result.returncode), (
            f"exit status {result.returncode}\n{result.stderr}"
        )
        return result

    def write(self, name, contents):
        """Writes text or bytes, making folders as needed, and returns the path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    def model(self, source, name="in.onnx", **versions):
        """Saves a ModelProto, or ONNX text syntax, and returns the path."""
        model = parse(source, **versions) if isinstance(source, str) else source
        return self.write(name, model.SerializeToString())

    def apply(self, source, *args, rules=None, judged=True, for_ort=False, **versions):
        """Rewrites a path, a ModelProto or ONNX text into out.onnx, judges the result and returns
        it loaded. `rules` is the text of a pack to run, and `args` are further flags."""
        before = source if isinstance(source, Path) else self.model(source, **versions)
        after = self.folder / "out.onnx"
        packs = [] if rules is None else ["-r", self.write("rules.rw", rules)]
        self("apply", *packs, *args, before, "-o", after)
        if judged:
            assert_equivalent(before, after, for_ort)
        return onnx.load(after)
