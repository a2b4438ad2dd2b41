"""From Python's values to the library's options."""

import enum
import itertools
import keyword as python_keyword
import numbers
import operator
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypedDict

from ._library import Handle, StrPath, call, encode, lib


class Listable(Protocol):
    """A NumPy array or scalar."""

    def tolist(self) -> Any: ...


Words = str | Iterable[str]
Setting = bool | int | float | str | Listable | Sequence["Setting"]
Shape = str | Sequence[int | str | None]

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
    if hasattr(value, "tolist") and type(plain := value.tolist()) is not type(value):
        return _spell(plain, in_list)
    raise TypeError(f"a param can't be set to a {type(value).__name__}")


def _spell_whole(value: Any) -> str:
    return str(int(operator.index(value)))


def _spell_axis(axis: int | str | None) -> str:
    if not isinstance(axis, str):
        return "?" if axis is None else _spell_whole(axis)
    if "," in axis:
        raise ValueError(f"the name of an axis can't hold a comma, as {axis!r} does")
    return axis


def _spell_shape(shape: Shape) -> str:
    return shape if isinstance(shape, str) else ",".join(map(_spell_axis, shape))


def _spell_name(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a name is a string, not {type(name).__name__}")
    return name


def listed(name: str, words: Words) -> list[str]:
    if isinstance(words, Mapping) or not isinstance(words, Iterable):
        raise TypeError(f"{name} takes a string or several, not {type(words).__name__}")
    items = [words] if isinstance(words, str) else list(words)
    for item in items:
        if not isinstance(item, str):
            raise TypeError(f"{name} takes a string or several, not {item!r}")
    return items


def join_folders(folders: StrPath | Iterable[StrPath] | None) -> str:
    if folders is None:
        return os.environ.get("RWC_PATH", "")
    if isinstance(folders, str | os.PathLike):
        return os.fspath(folders)
    return os.pathsep.join(os.fspath(folder) for folder in folders)


class Kind(enum.Enum):
    """rwc.h's `rwc_option_kind`."""

    SWITCH = 0
    NUMBER = 1
    STRINGS = 2
    KEYED_STRINGS = 3
    KEYED_NUMBERS = 4


def _keyword_for(option: str) -> str:
    word = option.replace("-", "_")
    return f"{word}_" if python_keyword.iskeyword(word) else word


# The library's options, by their keywords.
OPTIONS = {
    _keyword_for(option.contents.name.decode()): option.contents
    for option in itertools.takewhile(bool, map(lib.rwc_option, itertools.count()))
}
KINDS = {keyword: Kind(option.kind) for keyword, option in OPTIONS.items()}


class MatchOptions(TypedDict, total=False):
    """The keywords of `Rules.apply` that bear on where a rule fires."""

    only: Words | None
    disable: Words
    set: Mapping[str, Setting] | None
    keep: Words
    dim: Mapping[str, int] | None
    shape: Mapping[str, Shape] | None
    from_: Words
    to: Words
    add_output: Words
    drop_output: Words
    rename: Mapping[str, str] | None
    same_dims: bool
    allow_rounding: bool
    opset: int | None
    inline_functions: bool
    freeze_initializers: bool
    fold_limit: int | None
    unroll_limit: int | None
    max_rewrites: int | None


_SPELLINGS: dict[str, Callable[[Any], str]] = {
    "set": _spell,
    "shape": _spell_shape,
    "rename": _spell_name,
}


def _items(keyword: str, value: Any) -> list[tuple[str | None, str]]:
    """The key and the text for each call of `rwc_options_set`."""
    kind = KINDS[keyword]
    if kind is Kind.SWITCH:
        return [(None, _spell(bool(value)))]
    if kind is Kind.NUMBER:
        return [(None, _spell_whole(value))]
    if kind is Kind.STRINGS:
        return [(None, word) for word in listed(keyword, value)]
    spell = _SPELLINGS[keyword] if kind is Kind.KEYED_STRINGS else _spell_whole
    return [(key, spell(item)) for key, item in (value or {}).items()]


class Options(Handle):
    """Takes from `keywords` those that are options of the library. None leaves the default."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        super().__init__(lib.rwc_options_new(), lib.rwc_options_free)
        for keyword in KINDS:
            if keywords.get(keyword) is None:
                continue
            name = encode(keyword.rstrip("_").replace("_", "-"))
            items = _items(keyword, keywords[keyword])
            for key, text in items:
                encoded_key = None if key is None else encode(key)
                call(lib.rwc_options_set, self, name, encoded_key, encode(text))
            # To the library, no globs at all mean every rule.
            if keyword == "only":
                lib.rwc_options_set_no_rules(self, not items)


def matching_options(function: str, keywords: MatchOptions) -> Options:
    for keyword in keywords:
        if keyword not in MatchOptions.__annotations__:
            raise TypeError(f"{function}() got an unexpected keyword argument {keyword!r}")
    return Options(keywords)
