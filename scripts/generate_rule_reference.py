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

<!-- Generated from the packs by scripts/generate_rule_reference.py. -->

This page lists the rules and params of each [shipped pack](packs.md), as `rwc list PACK` does.
Pass a rule's name to `--only` or `--disable`, and set a param with `--set NAME=VALUE`.

The descriptions use a few terms of rwc's own:

| Term | Meaning |
|---|---|
| View | An operator that changes only the shape: `Reshape`, `Flatten`, `Squeeze` or `Unsqueeze`. |
| Region | A connected group of nodes that one rewrite changes together. |
| Selection | A `Gather` or `Slice` of a few positions of one axis. See [`rows`](packs/rows.md). |
| Target | The runtime or accelerator that a model is rewritten for. See [Targets](targets.md). |
| `builtin` | A [pass](passes.md) that is part of the engine, and that the pack turns on. |

## The same results

A rewritten model has the same inputs and outputs as the original. It gives the same results for
every input that the original runs on, under [rwc's assumptions about shapes](shapes.md). It may
also run on inputs that made the original fail. The *Promise* column gives each rule's
[modifiers](language.md#what-a-rule-promises), which say how close "the same" is:

| Promise | Meaning |
|---|---|
| `exact` | The values are equal, NaN and infinities included. Only the sign of a zero may change. |
| `rounds` | The last bits of a float may differ, and a quantized value may differ by one step. \
rwc [skips the rule](rounding.md) where the model would magnify that into a large error. |
| `lossy` | The rule changes results on purpose. It runs only if you ask, by a param or `-r fp16`. |
| `finite` | The promise holds only if the operands have no NaN or infinity. |
| `nonempty` | The rule builds an operator that ONNX Runtime refuses to run on an empty tensor. |
"""
ENTRY = re.compile(r"^  (rule|builtin|param) (\S+)(.*)\n((?:    .*\n)*)", re.M)

PATTERNS_HEAD = """\
# Pattern reference

<!-- Generated from the packs by scripts/generate_rule_reference.py. -->

Exporters decompose Gelu, layer normalization or attention in many different ways. Each of these
[named patterns](language.md#patterns) matches the usual variants of one computation, so that your
rule need not list them. `use onnx` imports the patterns without running that pack's rules:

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

The patterns expect a simplified graph, so run `default` together with your rules.

A match binds each parameter of the pattern: above, `x` becomes the input of the Gelu. A parameter
is a tensor unless its entry says otherwise. An argument can itself be a pattern, as `x: float` is.

The names and parameters on this page are stable across releases, as are those of
[the prelude](language.md#the-prelude). All other helpers of the shipped packs are
[private](language.md#private-declarations). `rwc list PACK` shows a pack's params and operators.
"""
# For each file that has public helpers: the heading of its section, and any introduction.
SUBJECTS = {
    "stdrules/onnx/patterns/arithmetic.rw": ("Arithmetic",),
    "stdrules/onnx/patterns/activations.rw": ("Activations",),
    "stdrules/onnx/patterns/normalization.rw": ("Normalization",),
    "stdrules/onnx/patterns/attention.rw": (
        "Attention",
        "In the shapes below, B is the batch size, N the number of heads, S the number of\n"
        "queries, L the number of keys, and D the head size.",
    ),
    "stdrules/onnx/patterns/choices.rw": ("Masks that overwrite",),
    "stdrules/onnx/patterns/rotary.rw": (
        "Rotary embedding",
        "A rotary position embedding (RoPE) rotates pairs of elements of the last axis. If\n"
        "`interleaved` is 1, a pair is two adjacent elements. If it is 0, a pair is the elements\n"
        "at the same position in the two halves of the axis.",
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
        lines += ["", f"## {pack}", "", "| Rule | Description | Promise |", "|---|---|---|"]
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
