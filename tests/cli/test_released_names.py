"""What the shipped packs declare is used by commands and rule files that people keep, so no
declaration may go, or change its number of parameters. A new one is added to the list."""

import re
from pathlib import Path

from support import ROOT

LIST = Path(__file__).with_name("released_names.txt")
DECLARATION = re.compile(
    r"^(rule|builtin|param|define|domain|op|fn|pattern) +([\w:]+)(?:\(([^)]*)\))?", re.MULTILINE
)


def declared():
    """Lines such as `onnx fn can_pack 3`."""
    lines = set()
    for folder in (ROOT / "stdrules", ROOT / "rules.d"):
        for path in folder.rglob("*.rw"):
            pack = path.relative_to(folder).parts[0].removesuffix(".rw")
            for kind, name, parameters in DECLARATION.findall(path.read_text()):
                count = len(re.findall(r"\w+", parameters)) if kind in ("fn", "pattern") else ""
                lines.add(f"{pack} {kind} {name} {count}".rstrip())
    return lines


def test_the_packs_declare_what_is_listed():
    listed = set(LIST.read_text().splitlines())
    assert not listed - declared(), "these were released, and must stay"
    assert not declared() - listed, f"add these to {LIST.name}"
