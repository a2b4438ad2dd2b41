"""Runs the examples of README.md and docs/, each page from top to bottom in a folder of its own.

A block's first line says what it is:

  console           Each `$ command` is run, and must print the lines below it. In those, `...`
                    stands for any text, and alone on a line for any lines.
  rw                Must pass `rwc check --strict`, `rwc test` and `rwc fmt --check`.
  rw file=NAME      The same, and it is written to that file for the commands that follow.
  rw append=NAME    Is added to that file, which must then pass.
  diff file=NAME    Its `+` lines replace its `-` lines in that file, which must then pass.

It also checks that every link between the pages leads to a file, and to a heading there.
"""

import re
import shutil
import subprocess

import huggingface_hub
import pytest

from support import ROOT, RWC, environment

BLOCK = re.compile(r"^```(console|rw|diff)(?: (file|append)=(\S+))?\n(.*?)^```$", re.M | re.S)
MANUAL = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.md")])
PAGES = [page for page in MANUAL if BLOCK.search(page.read_text(encoding="utf-8"))]


def is_shown_by(shown, output):
    parts = [
        r"(?:.*\n)*?"
        if line.strip() == "..."
        else ".*".join(map(re.escape, line.rstrip().split("..."))) + r" *\n"
        for line in shown.splitlines()
    ]
    return re.fullmatch("".join(parts), output) is not None


def run_console(rwc, block):
    before, *steps = re.split(r"^\$ ((?:.*\\\n)*.*)\n", block, flags=re.M)
    assert not before, "a console block starts with a command"
    variables = environment()
    variables["PATH"] = f"{RWC.parent}:{variables['PATH']}"
    for command, shown in zip(steps[::2], steps[1::2], strict=True):
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=rwc.folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )
        assert is_shown_by(shown, result.stdout), f"$ {command}\n{result.stdout}"
        may_fail = re.search(r"\b(error|warning): ", shown)
        assert result.returncode in (range(4) if may_fail else [0]), command


def patched(text, diff):
    old, new = (
        "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] in " " + sign)
        for sign in "-+"
    )
    assert text.count(old) == 1, f"the file does not have this once:\n{old}"
    return text.replace(old, new)


def fetch_models(page, folder):
    """A page's `hf download REPOSITORY FILE --local-dir .`, through the client's cache."""
    for repository, file in re.findall(r"^hf download (\S+) (\S+)", page, re.M):
        try:
            cached = huggingface_hub.hf_hub_download(repository, file)
        except (OSError, huggingface_hub.errors.LocalEntryNotFoundError) as error:
            pytest.skip(f"can't download {repository}: {error}")
        (folder / file).parent.mkdir(exist_ok=True)
        shutil.copyfile(cached, folder / file)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_do_what_the_page_shows(rwc, page):
    shutil.copytree(ROOT / "examples", rwc.folder / "examples")
    # For the pages that run it from a checkout.
    (rwc.folder / "build").symlink_to(RWC.parent)
    fetch_models(page.read_text(encoding="utf-8"), rwc.folder)
    for kind, action, name, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if kind == "console":
            run_console(rwc, text)
        elif kind == "rw" or name:
            path = rwc.folder / (name or "example.rw")
            if kind == "diff":
                text = patched(path.read_text(encoding="utf-8"), text)
            elif action == "append":
                text = f"{path.read_text(encoding='utf-8')}\n{text}"
            rwc.write(path, text)
            rwc("check", "--strict", path)
            rwc("test", path)
            rwc("fmt", "--check", path)


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    """Those that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*MANUAL, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\(([^):\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_tutorial_is_among_the_pages():
    assert ROOT / "docs" / "tutorial.md" in PAGES


@pytest.mark.parametrize(
    ("shown", "output", "agrees"),
    [
        ("a\n...\nd ... f\n", "a\nb\nc\nd e f\n", True),
        ("a\n", "a\nb\n", False),
        ("a ...\n", "a b\nc\n", False),
        ("a.\n", "ab\n", False),
        ("", "a\n", False),
    ],
)
def test_only_dots_stand_for_other_text(shown, output, agrees):
    assert is_shown_by(shown, output) == agrees
