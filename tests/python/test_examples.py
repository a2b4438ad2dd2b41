"""Runs the manual's Python and C examples. A page's Python blocks run in order, as one script."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import ROOT, RWC

PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def files_that_examples_name(in_empty_folder):
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy("examples/convnet.onnx", "model.onnx")
    shutil.copytree("examples/embed", "packs/acme")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples(page):
    """A rule block whose first line is `# NAME.rw` is there as that file."""
    for rules in blocks(page, "rw"):
        if named := re.match(r"# (\w+\.rw)\n", rules):
            Path(named[1]).write_text(rules)
    names = {}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), names)


@pytest.mark.parametrize(
    "code",
    [code for page in PAGES for code in blocks(page, "c") if "main(" in code],
    ids=lambda _: "program",
)
def test_c_programs(code):
    Path("example.c").write_text(code)
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"]
    library = [f"-L{RWC.parent}", f"-Wl,-rpath,{RWC.parent}", "-lrwc"]
    subprocess.run([os.environ.get("CC", "cc"), *flags, "example.c", *library], check=True)
    subprocess.run(["./a.out"], check=True)


def test_a_build_names_the_packages_that_it_lacks():
    """They are those that the manual says to install."""
    Path("bin").mkdir()
    for tool in ("cc", "as", "ld", "make", "cmake", "pkg-config", "uname"):
        Path("bin", tool).symlink_to(shutil.which(tool))
    configure = ["cmake", "-S", ROOT, "-B", "build", "-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF"]
    bare = {"PATH": str(Path("bin").absolute()), "PKG_CONFIG_LIBDIR": "nowhere"}
    done = subprocess.run(configure, env=bare, capture_output=True, text=True, check=False)
    listed = re.search(r"apt-get install pkg-config (.*)", (ROOT / "docs/install.md").read_text())
    assert done.returncode != 0
    assert f"apt-get install {listed[1]}\n" in done.stderr
