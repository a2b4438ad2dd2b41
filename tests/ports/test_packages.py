"""The manylinux wheel, the build for macOS, and the Python package's search for its library."""

import shutil
import struct
import subprocess
import sys

import pytest

from ports import CONVNET, built


def python(folder, code, *words):
    subprocess.run([sys.executable, "-S", "-c", code, *words], check=True, cwd=folder, env={})


def test_auditwheel_accepts_the_wheel(wheel):
    shown = subprocess.check_output([sys.executable, "-m", "auditwheel", "show", wheel], text=True)
    tag = "manylinux_2_17_x86_64"
    assert f'consistent with the following platform tag: "{tag}"' in " ".join(shown.split())
    assert tag in wheel.name and "-py3-none-" in wheel.name


def test_the_wheels_package_and_command_agree(installed, x86, tmp_path):
    code = "import sys, rwc; rwc.Rules('default').apply(sys.argv[1]).save(sys.argv[2])"
    python(installed, code, CONVNET, tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx").read_bytes() == x86("apply", CONVNET, "-o", "-").stdout


@pytest.mark.parametrize(
    ("platform", "port", "pattern"),
    [("win32", "windows", "*.dll"), ("darwin", "macos", "*c.dylib")],
)
def test_python_looks_for_the_name_that_is_built(installed, tmp_path, platform, port, pattern):
    """Python runs on Linux here, so Linux's library stands in under the other system's name."""
    (library,) = built(port).glob(pattern)
    shutil.copytree(installed / "rwc", tmp_path / "rwc")
    (tmp_path / "rwc/librwc.so").rename(tmp_path / "rwc" / library.name)
    imports = "import ctypes, pathlib, shutil, subprocess, sys, tempfile"
    python(tmp_path, f"{imports}; sys.platform = {platform!r}; import rwc")


@pytest.mark.parametrize(("name", "kind"), [("rwc", 2), ("librwc.dylib", 6)])
def test_macos_links(name, kind):
    mach_o, arm64 = 0xFEEDFACF, 0x0100000C
    header = struct.unpack_from("<II4xI", (built("macos") / name).read_bytes())
    assert header == (mach_o, arm64, kind)
