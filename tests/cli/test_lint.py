"""scripts/lint keeps the command to the public headers."""

import re
import shutil
import subprocess

import pytest

from support import ROOT


def check_command(folder, extra_line):
    shutil.copytree(ROOT / "src" / "cli", folder / "src" / "cli")
    (folder / "src" / "cli" / "extra.c").write_text(extra_line + "\n")
    lint = (ROOT / "scripts" / "lint").read_text()
    assert "\ncheck_command || failed+=" in lint
    function = re.search(r"^check_command\(\) \{$.*?^\}$", lint, re.MULTILINE | re.DOTALL)[0]
    script = f'set -euo pipefail; say() {{ echo "$@"; }}\n{function}\ncheck_command'
    return subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, check=False)


def test_the_command_passes(tmp_path):
    assert check_command(tmp_path, '#include "rwc/tools.h"').returncode == 0


@pytest.mark.parametrize(
    "line",
    [
        '#include "api/api.h"',
        '#include "tools/tools.h"',
        "#include <api/api.h>",
        '#include "base/../api/api.h"',
        "struct rwc_model { int guess; };",
        "extern void model_spare(void);",
    ],
)
def test_a_look_inside_the_library_fails(tmp_path, line):
    done = check_command(tmp_path, line)
    assert done.returncode == 1
    assert b"extra.c:1:" in done.stdout
