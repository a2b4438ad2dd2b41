"""Calls the library's functions through ctypes, which releases the GIL during each call."""

import ctypes
import itertools
import os
import sys
import weakref
from ctypes import (
    POINTER,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any, Literal, NoReturn

from ._errors import BY_STATUS, Diagnostic, UsageError

StrPath = str | os.PathLike[str]


class _Diagnostic(ctypes.Structure):
    _fields_ = (
        ("severity", c_int),
        ("file", c_char_p),
        ("line", c_uint32),
        ("column", c_uint32),
        ("end_line", c_uint32),
        ("end_column", c_uint32),
        ("message", c_char_p),
        ("help", c_char_p),
        ("text", c_char_p),
    )


class OptionInfo(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("kind", c_int))


class InputFile(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("path", c_char_p))


class CompareSettings(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("seed", c_uint64),
        ("timeout", c_uint64),
        ("rtol", POINTER(c_double)),
        ("atol", POINTER(c_double)),
        ("inputs", POINTER(InputFile)),
        ("input_count", c_size_t),
        ("quick", c_bool),
        ("labels", c_char_p * 2),
        ("onnxruntime", c_char_p),
    )


class Comparison(ctypes.Structure):
    _fields_ = (
        ("agree", c_bool),
        ("runtime", c_char_p),
        ("runs", c_void_p),
        ("run_count", c_size_t),
        ("text", c_char_p),
    )


_SEVERITIES: tuple[Literal["error", "warning", "note"], ...] = ("error", "warning", "note")
_ERROR = POINTER(c_void_p)

# Each function's result, then its arguments.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "rwc_version": (c_char_p,),
    "rwc_error_status": (c_int, c_void_p),
    "rwc_error_message": (c_char_p, c_void_p),
    "rwc_error_diagnostic": (POINTER(_Diagnostic), c_void_p, c_size_t),
    "rwc_error_free": (None, c_void_p),
    "rwc_sources_new": (c_void_p,),
    "rwc_sources_add": (None, c_void_p, c_char_p),
    "rwc_sources_add_text": (None, c_void_p, c_char_p, c_char_p, c_size_t),
    "rwc_sources_set_target": (None, c_void_p, c_char_p),
    "rwc_sources_set_target_text": (None, c_void_p, c_char_p, c_char_p, c_size_t),
    "rwc_sources_then": (None, c_void_p),
    "rwc_sources_set_search_path": (None, c_void_p, c_char_p),
    "rwc_sources_set_lint": (None, c_void_p, c_bool),
    "rwc_sources_free": (None, c_void_p),
    "rwc_compile": (c_void_p, c_void_p, _ERROR),
    "rwc_rules_diagnostic": (POINTER(_Diagnostic), c_void_p, c_size_t),
    "rwc_rules_free": (None, c_void_p),
    "rwc_options_new": (c_void_p,),
    "rwc_option": (POINTER(OptionInfo), c_size_t),
    "rwc_options_set": (c_bool, c_void_p, c_char_p, c_char_p, c_char_p, _ERROR),
    "rwc_options_set_no_rules": (None, c_void_p, c_bool),
    "rwc_options_free": (None, c_void_p),
    "rwc_model_read_file": (c_void_p, c_char_p, _ERROR),
    "rwc_model_read_memory": (c_void_p, c_char_p, c_size_t, c_char_p, _ERROR),
    "rwc_model_write_file": (c_bool, c_void_p, c_char_p, c_char_p, _ERROR),
    "rwc_model_data_file": (c_char_p, c_void_p),
    "rwc_model_write_memory": (c_void_p, c_void_p, POINTER(c_size_t), _ERROR),
    "rwc_model_free": (None, c_void_p),
    "rwc_apply": (c_void_p, c_void_p, c_void_p, c_void_p, _ERROR),
    "rwc_audit": (c_void_p, c_void_p, c_void_p, c_void_p, _ERROR),
    "rwc_report_json": (c_char_p, c_void_p, _ERROR),
    "rwc_report_free": (None, c_void_p),
    "rwc_compare": (POINTER(Comparison), c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, _ERROR),
    "rwc_result_free": (None, c_void_p),
}


def _find_library() -> Path:
    if named := os.environ.get("RWC_LIBRARY"):
        return Path(named).absolute()
    # An editable install has the sources in one folder and the library in another.
    for folder in sys.modules["rwc"].__path__:
        if (path := Path(folder, "librwc.so")).is_file():
            return path
    raise ImportError("this rwc has no librwc.so: install it with pip, or set RWC_LIBRARY to one")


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


def decode(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


def read_diagnostics(function: Any, owner: Handle) -> tuple[Diagnostic, ...]:
    pointers = itertools.takewhile(bool, (function(owner, i) for i in itertools.count()))
    return tuple(
        Diagnostic(
            _SEVERITIES[found.severity],
            found.file and os.fsdecode(found.file),
            found.line,
            found.column,
            found.end_line,
            found.end_column,
            decode(found.message),
            found.help and decode(found.help),
            decode(found.text),
        )
        for found in (pointer.contents for pointer in pointers)
    )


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
