"""The library is a guest: it exports what its headers declare, and neither prints nor exits."""

import re
import subprocess

import pytest

from support import ROOT, RWC, environment


def symbols(library, *flags):
    command = ["nm", "--print-file-name", *flags, RWC.parent / library]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return {line.split()[-1].partition("@")[0] for line in lines}


@pytest.mark.parametrize(("library", "flag"), [("librwc.so", "-D"), ("librwc.a", "-g")])
def test_exports_are_the_headers_functions(library, flag):
    header = "".join(path.read_text() for path in (ROOT / "include" / "rwc").iterdir())
    declared = set(re.findall(r"RWC_API [^(;#]*\b(rwc_\w+)\(", header))
    assert {"rwc_apply", "rwc_verify"} <= declared
    defined = symbols(library, flag, "--defined-only")
    assert {name for name in defined if not name.startswith("_")} == declared


def test_nothing_prints_or_exits():
    used = symbols("librwc.so", "-D", "--undefined-only")
    assert any("memcpy" in name for name in used)
    assert not used & {"exit", "_exit", "fork", "printf", "puts", "perror", "stdout", "stderr"}


def users_of(symbol):
    """The sources of the library that call a function. The build may hold stale objects."""
    objects = RWC.parent.glob("CMakeFiles/rwc_*.dir/src/**/*.o")
    command = ["nm", "--print-file-name", "--undefined-only", *objects]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    users = re.findall(rf"\.dir/(src/\S+)\.o: +U {symbol}$", listing, re.MULTILINE)
    return {user for user in users if (ROOT / user).exists() and not user.startswith("src/cli/")}


def test_only_temporary_folders_depend_on_the_environment():
    assert users_of("getenv") == {"src/os/posix/os.c"}
    assert users_of("os_variable") == {"src/os/posix/temporary.c"}


def test_onnx_runtime_is_not_linked():
    needed = subprocess.run(["ldd", RWC.parent / "librwc.so"], capture_output=True, check=True)
    assert b"libc" in needed.stdout
    assert b"onnxruntime" not in needed.stdout


RULES = """\
rule right in simplify match Neg(Neg(x)) replace Identity(x)
test "fires" input x: float[2] output Neg(Neg(x)) expect Identity(x)
rule wrong in fuse match Abs(x) replace Relu(x)
test "also fires" input x: float[8] output Abs(x) expect Relu(x)
rule untested match Tanh(Tanh(x)) replace x
"""


def test_the_tools_that_run_models_give_data(rwc):
    graph = "g (float[16] x) => (float[16] y, float[16] z) { a = Neg(x)  y = Neg(a)  z = Abs(x) }"
    command = [RWC.parent / "run_onnx_runtime", rwc.write("r.rw", RULES), rwc.model(graph)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment(), check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [
        "held 1, refuted 1, unverified 1, calls 3 3",
        "right line 1: verdict 0, compared 1, none",
        'wrong line 3: verdict 1, compared 1, test "counterexample"',
        "untested line 5: verdict 2, compared 0, none",
        "agree 0, firings 2, culprit 2 wrong",
        "y: differs 0, error 0, elements 0",
        "z: differs 1, error 1, elements 1",
    ]
