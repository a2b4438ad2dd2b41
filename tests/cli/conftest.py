"""Fixtures for the command-line tests. RWC names the executable, which is build/rwc by default."""

import pytest

from support import RWC, Workspace, judging


@pytest.fixture
def rwc(tmp_path):
    assert RWC.is_file(), f"{RWC} is not built"
    return Workspace(tmp_path)


@pytest.fixture(autouse=True)
def choose_judging(request):
    judging["optimized"] = request.node.get_closest_marker("every_release") is not None


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "every_release: scripts/test-releases also runs it on older ONNX Runtimes"
    )
