"""Calls the library's functions through ctypes, which releases the GIL during each call."""

import ctypes
import itertools
import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, NoReturn

from . import _structs
from ._errors import BY_STATUS, Diagnostic, UsageError
from ._structs import copy, decode

StrPath = str | os.PathLike[str]

_ERROR = POINTER(c_void_p)
_DIAGNOSTIC = POINTER(_structs.Diagnostic)

# Each function's result, then its arguments.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "rwc_version": (c_char_p,),
    "rwc_error_status": (c_int, c_void_p),
    "rwc_error_message": (c_char_p, c_void_p),
    "rwc_error_diagnostic": (_DIAGNOSTIC, c_void_p, c_size_t),
    "rwc_error_free": (None, c_void_p),
    "rwc_sources_new": (c_void_p,),
    "rwc_sources_add": (None, c_void_p, c_char_p),
    "rwc_sources_add_text": (None, c_void_p, c_char_p, c_char_p, c_size_t),
    "rwc_sources_set_target": (None, c_void_p, c_char_p),
    "rwc_sources_set_target_text": (None, c_void_p, c_char_p, c_char_p, c_size_t),
    "rwc_sources_then": (None, c_void_p),
    "rwc_sources_set_search_path": (None, c_void_p, c_char_p),
    "rwc_sources_set_lint": (None, c_void_p, c_bool),
    "rwc_sources_set_keep_syntax": (None, c_void_p, c_bool),
    "rwc_sources_free": (None, c_void_p),
    "rwc_compile": (c_void_p, c_void_p, _ERROR),
    "rwc_rules_diagnostic": (_DIAGNOSTIC, c_void_p, c_size_t),
    "rwc_rules_free": (None, c_void_p),
    "rwc_options_new": (c_void_p,),
    "rwc_option": (POINTER(_structs.OptionInfo), c_size_t),
    "rwc_options_set": (c_bool, c_void_p, c_char_p, c_char_p, c_char_p, _ERROR),
    "rwc_options_set_no_rules": (None, c_void_p, c_bool),
    "rwc_options_free": (None, c_void_p),
    "rwc_model_read_file": (c_void_p, c_char_p, _ERROR),
    "rwc_model_read_memory": (c_void_p, c_char_p, c_size_t, c_char_p, _ERROR),
    "rwc_model_write_file": (c_bool, c_void_p, c_char_p, c_char_p, _ERROR),
    "rwc_model_data_file": (c_char_p, c_void_p),
    "rwc_model_write_memory": (c_void_p, c_void_p, POINTER(c_size_t), _ERROR),
    "rwc_model_size": (c_uint64, c_void_p),
    "rwc_model_free": (None, c_void_p),
    "rwc_apply": (c_void_p, c_void_p, c_void_p, c_void_p, _ERROR),
    "rwc_audit": (c_void_p, c_void_p, c_void_p, c_void_p, _ERROR),
    "rwc_report_json": (c_char_p, c_void_p, _ERROR),
    "rwc_report_free": (None, c_void_p),
    "rwc_find": (POINTER(_structs.FindResult), c_void_p, c_char_p, c_void_p, c_int, _ERROR),
    "rwc_explain": (POINTER(_structs.ExplainResult), c_void_p, c_char_p, *[c_void_p] * 2, _ERROR),
    "rwc_test": (POINTER(_structs.TestResult), c_void_p, c_void_p, c_bool, _ERROR),
    "rwc_verify": (POINTER(_structs.VerifyResult), *[c_void_p] * 3, _ERROR),
    "rwc_compare": (POINTER(_structs.Comparison), *[c_void_p] * 5, _ERROR),
    "rwc_diff": (POINTER(_structs.DiffResult), *[c_void_p] * 4, _ERROR),
    "rwc_result_free": (None, c_void_p),
}


def _find_library() -> Path:
    if named := os.environ.get("RWC_LIBRARY"):
        return Path(named).absolute()
    name = {"win32": "librwc.dll", "darwin": "librwc.dylib"}.get(sys.platform, "librwc.so")
    # An editable install has the sources in one folder and the library in another.
    for folder in sys.modules["rwc"].__path__:
        if (path := Path(folder, name)).is_file():
            return path
    raise ImportError(f"this rwc has no {name}: install it with pip, or set RWC_LIBRARY to one")


lib = ctypes.CDLL(str(_find_library()))
for _name, (_result, *_arguments) in PROTOTYPES.items():
    getattr(lib, _name).restype = _result
    getattr(lib, _name).argtypes = _arguments


class Handle:
    """Owns a pointer from the library, and stands for it in calls."""

    def __init__(self, pointer: int, free: Any, borrowed: bytes | None = None) -> None:
        self._as_parameter_ = c_void_p(pointer)
        self._borrowed = borrowed
        # At exit, another thread may still be using it.
        weakref.finalize(self, free, pointer).atexit = False

    def __reduce__(self) -> NoReturn:
        raise TypeError("rwc's compiled rules and results can't be pickled or deep-copied")


def encode(text: StrPath) -> bytes:
    """A C string. C would take a zero byte for its end, and act on another name."""
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise UsageError(f"{text!r} holds a zero byte")
    return encoded


def read_diagnostics(function: Any, owner: Handle) -> tuple[Diagnostic, ...]:
    pointers = itertools.takewhile(bool, (function(owner, i) for i in itertools.count()))
    return tuple(map(copy, pointers))


def call(function: Any, *arguments: Any) -> Any:
    """Calls a function whose last argument is an `rwc_error **`, and raises what it stores."""
    stored = c_void_p()
    result = function(*arguments, ctypes.byref(stored))
    if stored.value is None:
        return result
    error = Handle(stored.value, lib.rwc_error_free)
    message = decode(lib.rwc_error_message(error))
    if kind := BY_STATUS.get(lib.rwc_error_status(error)):
        raise kind(message, read_diagnostics(lib.rwc_error_diagnostic, error))
    raise MemoryError(message)


@contextmanager
def tool_result(tool: Any, *arguments: Any) -> Iterator[Any]:
    """Calls a function of tools.h. Its result lives until the block ends."""
    result = call(tool, *arguments)
    try:
        yield result
    finally:
        lib.rwc_result_free(result)
