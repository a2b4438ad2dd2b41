"""Writes docs/rules.md and docs/patterns.md from the `##` lines of the shipped packs.

Usage: generate_rule_reference.py RWC [--check]

With --check, it writes nothing, and fails if a page is out of date.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TARGETS = ("opencv4", "tract", "onnxruntime")
PACKS = ("default", "rows", "channels", "onnx", "ort", "qdq", "tinyml", "fp16", "lower", *TARGETS)
PROMISES = ("exact", "rounds", "lossy")
MODIFIERS = (*PROMISES, "finite", "nonempty")
RULES_HEAD = """\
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

PATTERNS_HEAD = """\
# Pattern reference

Generated from the packs by `scripts/generate_rule_reference.py`.

These [named patterns](language.md#patterns) match a computation in the spellings that exporters
give it. `use onnx` imports them, and runs none of that pack's rules.

```rw
use onnx

domain acme = "com.acme" version 1

op acme::GatedGelu(x, gate)
  means    Gelu(x) * gate

rule gated_gelu rounds
  match   gelu_erf(x: float) * gate
  replace acme::GatedGelu(x, gate)

test "takes the Gelu that PyTorch writes out"
  input   x: float[N, 8], gate: float[N, 8]
  output  x * (Erf(x / 1.4142135) + 1) * 0.5 * gate
  expect  acme::GatedGelu(x, gate)
```

An argument is a pattern too, as `x: float` is here. A parameter is bound to a tensor unless its
entry says otherwise. The patterns expect a simplified graph, so run `default` with your rules.

The names and parameters on this page stay from one release to the next, as do those of
[the prelude](language.md#the-prelude). The packs' other helpers are
[private](language.md#private-declarations). `rwc list PACK` shows a pack's params and operators.
"""
# For each file that has public helpers: the heading of its section, and any introduction.
SUBJECTS = {
    "stdrules/onnx/patterns/arithmetic.rw": ("Arithmetic",),
    "stdrules/onnx/patterns/activations.rw": ("Activations",),
    "stdrules/onnx/patterns/normalization.rw": ("Normalization",),
    "stdrules/onnx/patterns/attention.rw": (
        "Attention",
        "B is the batch, N the number of heads, S of queries and L of keys, and D a head's size.",
    ),
    "stdrules/onnx/patterns/choices.rw": ("Masks that overwrite",),
    "stdrules/onnx/patterns/rotary.rw": (
        "Rotary embedding",
        "A rotary embedding turns pairs of elements of the last axis. A pair is two neighbours if\n"
        "`interleaved` is 1, and the same place in both halves if it is 0.",
    ),
    "stdrules/default/slice.rw": ("Constants",),
}
HELPERS = ("fn", "pattern", "define")
PUBLIC = re.compile(
    r"^(?P<comments>(?:#.*\n)*)(?P<kind>fn|pattern|define|param|domain|op|builtin) "
    r"(?P<name>[\w:]+)(?P<params>\([^)]*\))?",
    re.M,
)


def own_listing(rwc: str, pack: str) -> str:
    """What `rwc list` says of the pack itself, without those that it includes."""
    listing = subprocess.run([rwc, "list", pack], capture_output=True, text=True, check=True).stdout
    return next(part for part in re.split(r"\n(?=\S)", listing) if part.split()[0] == pack) + "\n"


def cell(doc: str) -> str:
    """On one line, and escaped for a table. A `*` between backticks needs no escape."""
    parts = " ".join(doc.split()).replace("|", "\\|").split("`")
    return "`".join(part if i % 2 else part.replace("*", "\\*") for i, part in enumerate(parts))


def rule_row(kind: str, name: str, rest: str, lines: str) -> str:
    doc = cell(lines)
    if kind != "rule":
        return f"| `{kind} {name}{rest}` | {doc} | |"
    modifiers = [word for word in rest.split() if word in MODIFIERS]
    if not doc or not set(modifiers) & set(PROMISES):
        sys.exit(f"{name} needs a ## line, and one of the modifiers {', '.join(PROMISES)}")
    return f"| `{name}` | {doc} | {', '.join(modifiers)} |"


def rules_page(rwc: str) -> str:
    lines: list[str] = []
    for pack in PACKS:
        lines += ["", f"## {pack}", "", "| Rule | Does | Promise |", "|---|---|---|"]
        lines += [rule_row(*entry) for entry in ENTRY.findall(own_listing(rwc, pack))]
    return RULES_HEAD + "\n".join(lines) + "\n"


def helper_rows(file: str) -> list[str]:
    """A row for each public helper. Stops at any public declaration that is not documented."""
    rows: dict[str, str] = {}
    for found in PUBLIC.finditer((ROOT / file).read_text(encoding="utf-8")):
        kind, name, params = found["kind"], found["name"], found["params"] or ""
        if f"{kind} {name}" in rows:  # A pattern's first definition speaks for the others.
            continue
        doc = cell(" ".join(re.findall(r"^##(.*)", found["comments"], re.M)))
        if not doc:
            sys.exit(f"{file}: {kind} {name} is public, so it needs ## lines")
        if kind not in HELPERS:
            continue
        if file not in SUBJECTS:
            sys.exit(f"{file}: make {kind} {name} private, or add the file to SUBJECTS")
        quoted = re.findall(r"\w+", " ".join(doc.split("`")[1::2]))
        if missing := [param for param in re.findall(r"\w+", params) if param not in quoted]:
            sys.exit(f"{file}: the ## lines of {name} don't say what `{missing[0]}` is")
        rows[f"{kind} {name}"] = f"| `{name}{params}` | {doc} |"
    return list(rows.values())


def patterns_page() -> str:
    files = [
        path.relative_to(ROOT).as_posix()
        for folder in ("stdrules", "rules.d")
        for path in sorted((ROOT / folder).glob("*/**/*.rw"))  # The prelude is in no pack.
    ]
    rows = {file: helper_rows(file) for file in files}
    blocks: list[str] = []
    for file, (heading, *introduction) in SUBJECTS.items():
        table = "\n".join(["| Name | Matches |", "|---|---|", *rows[file]])
        blocks += [f"## {heading}", *introduction, table]
    return PATTERNS_HEAD + "\n" + "\n\n".join(blocks) + "\n"


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--check"]):
        sys.exit(__doc__)
    pages = {"docs/rules.md": rules_page(sys.argv[1]), "docs/patterns.md": patterns_page()}
    for name, text in pages.items():
        page = ROOT / name
        if not sys.argv[2:]:
            page.write_text(text, encoding="utf-8")
        elif not page.exists() or page.read_text(encoding="utf-8") != text:
            sys.exit(f"{name} is out of date: run scripts/generate_rule_reference.py build/rwc")


if __name__ == "__main__":
    main()
