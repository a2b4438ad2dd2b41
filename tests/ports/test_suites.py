"""The unit tests and the packs' own tests pass on each emulated port."""

import re

import pytest

from ports import ROOT

QUICK = {"RWC_QUICK_TESTS": "1"}
PROGRAMS = sorted(path.stem for path in (ROOT / "tests" / "unit").glob("test_*.c"))
FOLDERS = [*ROOT.glob("stdrules/*"), *ROOT.glob("rules.d/*"), *ROOT.glob("examples/*")]
PACKS = sorted(
    folder.relative_to(ROOT).as_posix()
    for folder in FOLDERS
    if any(re.search(r"^test\b", path.read_text(), re.M) for path in folder.rglob("*.rw"))
)


@pytest.mark.parametrize("program", PROGRAMS)
def test_unit_tests(port, program):
    if f"add_test({program} " not in (port.folder / "CTestTestfile.cmake").read_text():
        pytest.skip(f"{program} is for another system")
    assert b"100%: Checks" in port(program=program, cwd=ROOT, env=QUICK).stdout


@pytest.mark.parametrize("pack", PACKS)
def test_pack(port, x86, pack):
    assert port("test", pack, cwd=ROOT).stdout == x86("test", pack, cwd=ROOT).stdout
