"""The ways to name a pack, and compiling a list of them."""

import enum
import os
from dataclasses import dataclass, field, replace
from typing import Any, Final, TypeVar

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
    return path if os.path.dirname(path) else f"./{path}"


def _give(sources: Handle, pack: StrPath | Text, by_name: Any, as_text: Any) -> None:
    if isinstance(pack, Text):
        text = pack.text.encode()
        as_text(sources, encode(pack.name), text, len(text))
    else:
        by_name(sources, encode(_spell(pack)))


_Given = TypeVar("_Given", bound=Pack | None)


def _current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return ""


def _anchor(folder: str, pack: _Given) -> _Given | str:
    """Only what can't be the name of a pack changes."""
    if not isinstance(pack, str | os.PathLike):
        return pack
    spelled = _spell(pack)
    is_path = os.path.dirname(spelled) or spelled.endswith(".rw") or spelled in (".", "..")
    return os.path.join(folder, spelled) if is_path else spelled


@dataclass(frozen=True)
class Sources:
    """What to compile. Relative paths start from `folder`."""

    packs: tuple[Pack, ...]
    target: StrPath | Text | None
    search_path: str
    folder: str = field(default_factory=_current_folder)

    def anchored(self) -> "Sources":
        """The same files, even if the current folder has changed since."""
        if self.folder == _current_folder():
            return self
        searched = filter(None, self.search_path.split(os.pathsep))
        return replace(
            self,
            packs=tuple(_anchor(self.folder, pack) for pack in self.packs),
            target=_anchor(self.folder, self.target),
            search_path=os.pathsep.join(os.path.join(self.folder, each) for each in searched),
        )

    def open(self) -> Handle:
        sources = Handle(lib.rwc_sources_new(), lib.rwc_sources_free)
        lib.rwc_sources_set_search_path(sources, encode(self.search_path))
        for pack in self.packs:
            if isinstance(pack, Then):
                lib.rwc_sources_then(sources)
            else:
                _give(sources, pack, lib.rwc_sources_add, lib.rwc_sources_add_text)
        if self.target is not None:
            _give(sources, self.target, lib.rwc_sources_set_target, lib.rwc_sources_set_target_text)
        return sources

    def compile(self, *, lint: bool = False, keep_syntax: bool = False) -> Handle:
        sources = self.open()
        lib.rwc_sources_set_lint(sources, lint)
        lib.rwc_sources_set_keep_syntax(sources, keep_syntax)
        return Handle(call(lib.rwc_compile, sources), lib.rwc_rules_free)
