"""Writes docs/rules.md from the `##` lines and modifiers of the shipped packs.

Usage: generate_rule_reference.py RWC [--check]

With --check, it writes nothing, and fails if the page is out of date.
"""

import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "rules.md"
PACKS = ("default", "onnx", "ort", "qdq", "tinyml")
PROMISES = ("exact", "rounds", "lossy")
MODIFIERS = (*PROMISES, "finite", "nonempty")
HEAD = """\
# Rule reference

Generated from the packs by `scripts/generate_rule_reference.py`. `rwc list PACK` prints the same,
and `--only` and `--disable` take these names.

## The same results

A rewritten model has the same inputs and outputs, and gives the same results for every input that
the original runs on, under [the assumptions about shapes](shapes.md). It may also run on inputs
that made the original fail. Each rule's [modifiers](language.md#what-a-rule-promises) say how close
the results are:

| Promise | Meaning |
|---|---|
| `exact` | The values are equal, NaN and infinities included. Only the sign of a zero may change. |
| `rounds` | The last bits may differ, and a quantized value by one step. \
The rule [does not fire](rounding.md) where that would become a large error. |
| `lossy` | The rule approximates. It runs only when a param asks for it. |
| `finite` | The promise covers only finite operands. |
| `nonempty` | The rule builds an operator that ONNX Runtime refuses to run on an empty input. |
"""
ENTRY = re.compile(r"^  (rule|builtin|param) (\S+)(.*)\n((?:    .*\n)*)", re.M)


def own_listing(rwc: str, pack: str) -> str:
    """What `rwc list` says of the pack itself, without those that it includes."""
    listing = subprocess.run([rwc, "list", pack], capture_output=True, text=True, check=True).stdout
    return next(part for part in re.split(r"\n(?=\S)", listing) if part.split()[0] == pack) + "\n"


def row(kind: str, name: str, rest: str, lines: str) -> str:
    doc = " ".join(lines.split()).replace("|", "\\|").replace("*", "\\*")
    if kind != "rule":
        return f"| `{kind} {name}{rest}` | {doc} | |"
    modifiers = [word for word in rest.split() if word in MODIFIERS]
    if not doc or not set(modifiers) & set(PROMISES):
        sys.exit(f"{name} needs a ## line, and one of the modifiers {', '.join(PROMISES)}")
    return f"| `{name}` | {doc} | {', '.join(modifiers)} |"


def page(rwc: str) -> str:
    lines: list[str] = []
    for pack in PACKS:
        lines += ["", f"## {pack}", "", "| Rule | Does | Promise |", "|---|---|---|"]
        lines += [row(*entry) for entry in ENTRY.findall(own_listing(rwc, pack))]
    return HEAD + "\n".join(lines) + "\n"


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--check"]):
        sys.exit(__doc__)
    text = page(sys.argv[1])
    if not sys.argv[2:]:
        PAGE.write_text(text, encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != text:
        sys.exit("docs/rules.md is out of date: run scripts/generate_rule_reference.py build/rwc")


if __name__ == "__main__":
    main()
