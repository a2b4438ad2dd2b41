"""The structs of the headers, and copying one that the library made into its dataclass.

A test holds each to its header. One that is only read may leave out the fields at its end."""

import ctypes
import dataclasses
import os
from ctypes import (
    POINTER,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any, ClassVar

from . import _data, _errors


def decode(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


class FileName(c_char_p):
    """A string that Python must be able to open again, whatever its bytes."""


class Enum(c_int):
    """It becomes the word at its index. In C, each is in capitals after `prefix`."""

    prefix: ClassVar[str]
    words: ClassVar[tuple[str, ...]]


class Severity(Enum):
    prefix = "RWC_SEVERITY_"
    words = ("error", "warning", "note")


class DeclarationKind(Enum):
    prefix = "RWC_DECLARATION_"
    words = ("rule", "builtin", "param", "op", "test", "target")


class Verdict(Enum):
    prefix = "RWC_VERDICT_"
    words = ("holds", "refuted", "unverified", "broken", "pending")


class Struct(ctypes.Structure):
    """Its name in C is its own, in snake case after `rwc_`. `copy` makes a `becomes` of it."""

    becomes: ClassVar[Any] = None


def _list(name: str, item: Any, count: str) -> tuple[tuple[str, Any], ...]:
    """An array of pointers, and its length."""
    return (name, POINTER(item if item is c_char_p else POINTER(item))), (count, c_size_t)


def copy(value: Any) -> Any:
    """What a field or a pointer holds, as Python's own data."""
    if isinstance(value, bytes):
        return decode(value)
    if isinstance(value, FileName):
        return value.value and os.fsdecode(value.value)
    if isinstance(value, Enum):
        return value.words[value.value]
    if isinstance(value, ctypes._Pointer):
        return _copy_struct(value.contents) if value else None
    return value


def _copy_struct(struct: Struct) -> Any:
    names = [field[0] for field in struct._fields_]

    def copy_field(name: str) -> Any:
        value = getattr(struct, name)
        if not isinstance(value, ctypes._Pointer) or issubclass(value._type_, Struct):
            return copy(value)
        count = getattr(struct, names[names.index(name) + 1])
        return tuple(copy(value[i]) for i in range(count))

    return struct.becomes(*(copy_field(field.name) for field in dataclasses.fields(struct.becomes)))


class Diagnostic(Struct):
    becomes = _errors.Diagnostic
    _fields_ = (
        ("severity", Severity),
        ("file", FileName),
        ("line", c_uint32),
        ("column", c_uint32),
        ("end_line", c_uint32),
        ("end_column", c_uint32),
        ("message", c_char_p),
        ("help", c_char_p),
        ("text", c_char_p),
    )


class OptionInfo(Struct):
    _fields_ = (
        ("name", c_char_p),
        ("kind", c_int),
        ("placeholder", c_char_p),
        ("help", c_char_p),
        ("least", c_size_t),
        ("apply_only", c_bool),
    )


class Node(Struct):
    becomes = _data.Node
    _fields_ = (("name", c_char_p), ("domain", c_char_p), ("op_type", c_char_p))


class Declaration(Struct):
    becomes = _data.Declaration
    _fields_ = (
        ("kind", DeclarationKind),
        ("pack", c_char_p),
        ("name", c_char_p),
        ("domain", c_char_p),
        ("doc", c_char_p),
        ("file", FileName),
        ("line", c_uint32),
        ("column", c_uint32),
        ("value", c_char_p),
        ("phase", c_char_p),
        ("priority", c_int64),
        *_list("modifiers", c_char_p, "modifier_count"),
    )


class FindResult(Struct):
    _fields_ = (("matches", c_void_p), ("match_count", c_size_t), ("json", c_char_p))


class NearMiss(Struct):
    becomes = _data.NearMiss
    _fields_ = (("detail", c_char_p), *_list("places", c_char_p, "place_count"))


class Cause(Struct):
    becomes = _data.Cause
    _fields_ = (
        ("note", POINTER(Diagnostic)),
        ("help", c_char_p),
        ("flag", c_char_p),
        ("is_near", c_bool),
        *_list("misses", NearMiss, "miss_count"),
    )


class Explanation(Struct):
    becomes = _data.Explanation
    _fields_ = (
        ("rule", POINTER(Declaration)),
        *_list("firings", c_char_p, "firing_count"),
        ("absence", c_char_p),
        *_list("causes", Cause, "cause_count"),
    )


class ExplainResult(Struct):
    _fields_ = _list("rules", Explanation, "rule_count")


class TestRun(Struct):
    becomes = _data.TestRun
    _fields_ = (("test", POINTER(Declaration)), ("passed", c_bool))


class TestResult(Struct):
    becomes = _data.TestResult
    _fields_ = (
        *_list("tests", TestRun, "test_count"),
        ("failed", c_size_t),
        ("gaps", c_size_t),
        *_list("diagnostics", Diagnostic, "diagnostic_count"),
    )


class Verified(Struct):
    becomes = _data.Verified
    _fields_ = (
        ("subject", POINTER(Declaration)),
        ("label", c_char_p),
        ("verdict", Verdict),
        ("tried", c_size_t),
        ("compared", c_size_t),
        ("counterexample", c_char_p),
        ("text", c_char_p),
        *_list("counterexamples", c_char_p, "counterexample_count"),
        ("exhaustive_values", c_size_t),
    )


class VerifyResult(Struct):
    becomes = _data.Verification
    _fields_ = (
        ("runtime", c_char_p),
        *_list("subjects", Verified, "subject_count"),
        ("held", c_size_t),
        ("refuted", c_size_t),
        ("unverified", c_size_t),
        ("broken", c_size_t),
    )


class VerifySettings(Struct):
    _fields_ = (
        ("size", c_size_t),
        ("seed", c_uint64),
        ("timeout", c_uint64),
        ("jobs", c_size_t),
        ("effort", POINTER(c_double)),
        ("optimized", c_bool),
        ("if_it_loads", c_bool),
        ("onnxruntime", c_char_p),
        ("progress", c_void_p),
        ("progress_data", c_void_p),
        ("types", c_char_p),
    )


class Difference(Struct):
    becomes = _data.Difference
    _fields_ = (
        ("output", c_char_p),
        ("differs", c_bool),
        ("largest_error", c_double),
        ("beyond_tolerance", c_size_t),
        ("text", c_char_p),
    )


class ComparedRun(Struct):
    becomes = _data.ComparedRun
    _fields_ = (
        ("input_set", c_size_t),
        ("inputs", c_char_p),
        ("optimized", c_bool),
        ("differs", c_bool),
        ("failure", c_char_p),
        *_list("outputs", Difference, "output_count"),
    )


class Intermediate(Struct):
    becomes = _data.Intermediate
    _fields_ = (
        ("input_set", c_size_t),
        ("optimized", c_bool),
        ("compared", c_size_t),
        ("differing", c_size_t),
        ("tensor", POINTER(Difference)),
        ("reaches_output", c_bool),
        ("first_node", POINTER(Node)),
        ("second_node", POINTER(Node)),
    )


class Comparison(Struct):
    becomes = _data.Comparison
    _fields_ = (
        ("agree", c_bool),
        ("runtime", c_char_p),
        *_list("runs", ComparedRun, "run_count"),
        ("text", c_char_p),
        ("report", c_void_p),
        ("culprit", c_void_p),
        ("culprit_number", c_size_t),
        ("intermediate", POINTER(Intermediate)),
    )


class InputFile(Struct):
    _fields_ = (("name", c_char_p), ("path", c_char_p))


class InputArray(Struct):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_char_p),
        ("dims", POINTER(c_int64)),
        ("rank", c_size_t),
        ("data", c_void_p),
        ("size", c_size_t),
    )


class CompareSettings(Struct):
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
        ("progress", c_void_p),
        ("progress_data", c_void_p),
        ("arrays", POINTER(InputArray)),
        ("array_count", c_size_t),
        ("intermediate", c_bool),
        ("strict_float16", c_bool),
    )


class ChangePlace(Struct):
    becomes = _data.ChangePlace
    _fields_ = (
        ("value", c_char_p),
        *_list("removed", Node, "removed_count"),
        *_list("added", Node, "added_count"),
    )


class Change(Struct):
    becomes = _data.Change
    _fields_ = (
        ("before", c_char_p),
        ("after", c_char_p),
        *_list("places", ChangePlace, "place_count"),
        ("text", c_char_p),
    )


class PropertyChange(Struct):
    becomes = _data.PropertyChange
    _fields_ = (
        ("subject", c_char_p),
        ("before", c_char_p),
        ("after", c_char_p),
        ("count", c_size_t),
    )


class DiffResult(Struct):
    becomes = _data.Diff
    _fields_ = (
        ("same", c_bool),
        *_list("properties", PropertyChange, "property_count"),
        *_list("changes", Change, "change_count"),
        ("renamed", c_size_t),
        ("text", c_char_p),
        ("dot", c_char_p),
    )


class DiffSettings(Struct):
    _fields_ = (("size", c_size_t), ("dot", c_bool), ("each", c_bool), ("labels", c_char_p * 2))
