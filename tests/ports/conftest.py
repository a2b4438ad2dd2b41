import subprocess
import sys

import pytest

from ports import BUILDS, Port, built, emulated


@pytest.fixture(scope="session")
def wheel():
    built("wheel")
    (path,) = (BUILDS / "dist").glob("*.whl")
    return path


@pytest.fixture(scope="session")
def installed(wheel, tmp_path_factory):
    """A folder into which pip has installed the wheel, with no compiler or other tool on PATH."""
    folder = tmp_path_factory.mktemp("installed")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--target", folder]
    subprocess.run([*pip, wheel], check=True, env={"PATH": str(folder)})
    return folder


@pytest.fixture(scope="session")
def x86(installed):
    return Port(installed / "bin")


@pytest.fixture(params=["arm", "windows"])
def port(request):
    return emulated(request.param)


@pytest.fixture
def windows(tmp_path, monkeypatch):
    """It runs in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return emulated("windows")
