"""The shared library is a guest: it exports what rwc.h declares, and neither prints nor exits."""

import re
import subprocess

from support import ROOT, RWC


def symbols(kind):
    command = ["nm", "--dynamic", kind, RWC.parent / "librwc.so"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return {line.split()[-1].partition("@")[0] for line in lines}


def test_exports_are_the_headers_functions():
    header = (ROOT / "include" / "rwc" / "rwc.h").read_text()
    declared = set(re.findall(r"RWC_API [^(;#]*\b(rwc_\w+)\(", header))
    assert "rwc_apply" in declared
    assert {name for name in symbols("--defined-only") if not name.startswith("_")} == declared


def test_nothing_prints_or_exits():
    used = symbols("--undefined-only")
    assert any("memcpy" in name for name in used)
    assert not used & {"exit", "_exit", "printf", "puts", "perror", "stdout", "stderr", "getenv"}
