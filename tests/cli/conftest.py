"""Fixtures for the command-line tests. RWC names the executable, which is build/rwc by default."""

import pytest

from support import RWC, Workspace


@pytest.fixture
def rwc(tmp_path):
    assert RWC.is_file(), f"{RWC} is not built"
    return Workspace(tmp_path)
