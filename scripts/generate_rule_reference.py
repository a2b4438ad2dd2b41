"""Writes docs/rules.md from the `##` lines of the shipped packs.

Usage: generate_rule_reference.py RWC [--check]

With --check, it writes nothing, and fails if the page is out of date.
"""

import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "rules.md"
PACKS = ("default", "onnx", "ort", "qdq", "tinyml")
# The last sentence of a rule's doc: its label here, and what that promises.
EXACTNESS = {
    "Exact.": ("exact", "Every bit is the same."),
    "Exact but for the sign of a zero.": (
        "zero's sign",
        "So too, but 0.0 may become -0.0, or back.",
    ),
    "Exact on finite values.": (
        "finite values",
        "The same where the inputs are finite. An infinity or a NaN may give something else.",
    ),
    "Rounds differently.": (
        "rounding",
        "The same in real arithmetic. Floats round at other steps, so the last bits differ, and a "
        "step that overflowed or underflowed may no longer.",
    ),
    "Within one quantization step.": ("one step", "A quantized result may differ by 1."),
    "Changes results.": ("changes", "An approximation. It runs only when a param asks for it."),
}
HEAD = """\
# Rule reference

Generated from the packs' `##` lines by `scripts/generate_rule_reference.py`. `rwc list PACK` prints
the same, and `--only` and `--disable` take these names.

## The same results

A rewritten model has the same inputs and outputs, and gives the same results for every input that
the original runs on, under [the assumptions about shapes](shapes.md). It may also run on inputs
that made the original fail. A rule marked `nonempty` builds an operator that ONNX Runtime refuses
to run on an empty tensor. How exact each rule is:

| Results | Meaning |
|---|---|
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
    sentence = next((ending for ending in EXACTNESS if doc.endswith(ending)), None)
    if sentence is None:
        sys.exit(f"the doc of {name} must end with one of: {' '.join(EXACTNESS)}")
    label = EXACTNESS[sentence][0] + (", `nonempty`" if "nonempty" in rest.split() else "")
    return f"| `{name}` | {doc.removesuffix(sentence).strip()} | {label} |"


def page(rwc: str) -> str:
    lines = [f"| {label} | {meaning} |" for label, meaning in EXACTNESS.values()]
    for pack in PACKS:
        lines += ["", f"## {pack}", "", "| Rule | Does | Results |", "|---|---|---|"]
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
