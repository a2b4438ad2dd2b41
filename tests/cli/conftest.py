"""Fixtures for the command-line tests. RWC names the executable, which is build/rwc by default."""

import pytest

pytest.register_assert_rewrite("support")

from support import RWC, Workspace  # noqa: E402


@pytest.fixture
def rwc(tmp_path):
    assert RWC.is_file(), f"{RWC} is not built"
    return Workspace(tmp_path)
