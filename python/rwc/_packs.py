"""The ways to name a pack, and compiling a list of them."""

import enum
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Final

from ._errors import UsageError
from ._library import Handle, StrPath, call, encode, lib


@dataclass(frozen=True)
class Text:
    """A pack given as text. `name` stands for its file in messages and reports."""

    text: str
    name: str = "text.rw"


class Then(enum.Enum):
    THEN = "then"


THEN: Final = Then.THEN
"""Among the packs of `Rules`: the later ones run after the earlier ones have finished."""

Pack = StrPath | Text | Then


def _spell(pack: StrPath) -> str:
    """A path object is never a pack's name, though pathlib drops the `./` that would say so."""
    if isinstance(pack, str):
        if "\n" in pack and not os.path.exists(pack):
            raise UsageError("a string names a pack; give its text to Rules.from_text or rwc.Text")
        return pack
    if not isinstance(pack, os.PathLike):
        raise TypeError(f"each pack is a name, a path or an rwc.Text, not {type(pack).__name__}")
    path = os.fspath(pack)
    return path if "/" in path else f"./{path}"


def _give(sources: Handle, pack: StrPath | Text, by_name: Any, as_text: Any) -> None:
    if isinstance(pack, Text):
        text = pack.text.encode()
        as_text(sources, encode(pack.name), text, len(text))
    else:
        by_name(sources, encode(_spell(pack)))


def compile_packs(
    packs: Iterable[Pack], target: StrPath | Text | None, search_path: str, lint: bool
) -> Handle:
    sources = Handle(lib.rwc_sources_new(), lib.rwc_sources_free)
    lib.rwc_sources_set_search_path(sources, encode(search_path))
    lib.rwc_sources_set_lint(sources, lint)
    for pack in packs:
        if isinstance(pack, Then):
            lib.rwc_sources_then(sources)
        else:
            _give(sources, pack, lib.rwc_sources_add, lib.rwc_sources_add_text)
    if target is not None:
        _give(sources, target, lib.rwc_sources_set_target, lib.rwc_sources_set_target_text)
    return Handle(call(lib.rwc_compile, sources), lib.rwc_rules_free)
