"""The committed table of signatures is the one that the pinned onnx release gives."""

import subprocess
import sys

from support import ROOT


def test_the_table_is_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/generate_signatures.py", tmp_path], check=True)
    for name in ("op_ids.h", "signature_table.inc"):
        current = (tmp_path / name).read_text() == (ROOT / "src/ops/schema" / name).read_text()
        assert current, f"{name} is stale: run scripts/generate_signatures.py"
