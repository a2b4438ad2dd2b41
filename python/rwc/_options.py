"""From Python's values to the library's options."""

import numbers
import operator
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence

from ._errors import UsageError
from ._library import Handle, StrPath, encode, lib

Words = str | Iterable[str]
Setting = bool | int | float | str | Sequence["Setting"]

_RESERVED = re.compile(
    "and|or|not|in|if|then|else|for|let|match|where|replace|const|shared|each|all|unchanged"
    "|none|true|false"
)
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


def _spell(value: Setting, in_list: bool = False) -> str:
    """As in a rule file. A bare word may be a string, an element type or an operator: the param's
    own value tells the library which."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        if not in_list and not value.startswith('"'):
            return value
        is_word = value.isascii() and value.isidentifier() and not _RESERVED.fullmatch(value)
        return value if is_word else f'"{value.translate(_ESCAPES)}"'
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, list | tuple):
        return f"[{', '.join(_spell(item, in_list=True) for item in value)}]"
    raise TypeError(f"a param can't be set to a {type(value).__name__}")


def _whole(name: str, value: int, least: int) -> int:
    """ctypes would wrap a number that is out of range."""
    number = operator.index(value)
    if not least <= number <= sys.maxsize:
        raise UsageError(f"{name} takes a whole number from {least} to {sys.maxsize}, not {value}")
    return number


def _listed(name: str, words: Words) -> list[str]:
    if isinstance(words, Mapping) or not isinstance(words, Iterable):
        raise TypeError(f"{name} takes a string or several, not {type(words).__name__}")
    return [words] if isinstance(words, str) else list(words)


def join_folders(folders: StrPath | Iterable[StrPath] | None) -> str:
    if folders is None:
        return os.environ.get("RWC_PATH", "")
    if isinstance(folders, str | os.PathLike):
        return os.fspath(folders)
    return ":".join(os.fspath(folder) for folder in folders)


class Options(Handle):
    """Keywords have the names of rwc.h's functions."""

    def __init__(self) -> None:
        super().__init__(lib.rwc_options_new(), lib.rwc_options_free)

    def add_words(self, **lists: Words) -> None:
        for name, words in lists.items():
            for word in _listed(name, words):
                getattr(lib, f"rwc_options_add_{name}")(self, encode(word))

    def choose_only(self, globs: Words | None) -> None:
        """To the library, no globs at all mean every rule."""
        if globs is not None:
            listed = _listed("only", globs)
            self.add_words(only=listed)
            lib.rwc_options_set_no_rules(self, not listed)

    def add_params(self, params: Mapping[str, Setting]) -> None:
        for name, value in params.items():
            lib.rwc_options_add_param(self, encode(name), encode(_spell(value)))

    def add_dims(self, dims: Mapping[str, int]) -> None:
        for name, size in dims.items():
            lib.rwc_options_add_dim(self, encode(name), _whole("dim", size, 0))

    def set_numbers(self, least: int, **values: int | None) -> None:
        for name, value in values.items():
            if value is not None:
                getattr(lib, f"rwc_options_set_{name}")(self, _whole(name, value, least))
