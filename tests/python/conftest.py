"""The binding in python/ is tested against the library that was built beside RWC."""

import os

import pytest

from support import RWC

os.environ["RWC_LIBRARY"] = str(RWC.with_name("librwc.so"))
os.environ.pop("RWC_PATH", None)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
