"""The library is a guest: it exports what rwc.h declares, and neither prints nor exits."""

import re
import subprocess

import pytest

from support import ROOT, RWC


def symbols(library, *flags):
    command = ["nm", "--print-file-name", *flags, RWC.parent / library]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return {line.split()[-1].partition("@")[0] for line in lines}


@pytest.mark.parametrize(("library", "flag"), [("librwc.so", "-D"), ("librwc.a", "-g")])
def test_exports_are_the_headers_functions(library, flag):
    header = (ROOT / "include" / "rwc" / "rwc.h").read_text()
    declared = set(re.findall(r"RWC_API [^(;#]*\b(rwc_\w+)\(", header))
    assert "rwc_apply" in declared
    defined = symbols(library, flag, "--defined-only")
    assert {name for name in defined if not name.startswith("_")} == declared


def test_nothing_prints_or_exits():
    used = symbols("librwc.so", "-D", "--undefined-only")
    assert any("memcpy" in name for name in used)
    assert not used & {"exit", "_exit", "printf", "puts", "perror", "stdout", "stderr", "getenv"}
