"""The ctypes structs, held to the headers by the C compiler."""

import ctypes
import dataclasses
import os
import re
import subprocess
from pathlib import Path

from rwc import _library, _structs, _tools
from support import ROOT

HEADERS = "".join(path.read_text() for path in (ROOT / "include" / "rwc").iterdir())
STRUCTS = _structs.Struct.__subclasses__()
# The library reads all of these, and steps through arrays of the inputs.
FILLED_IN = re.compile("Input|Settings")
SCALARS = {
    ctypes.c_bool: ["bool"],
    ctypes.c_double: ["double"],
    ctypes.c_uint32: ["uint32_t"],
    ctypes.c_int64: ["int64_t"],
    ctypes.c_uint64: ["uint64_t"],  # On Linux, that is size_t too.
    ctypes.c_char_p: ["const char *"],
    _structs.FileName: ["const char *"],
    ctypes.POINTER(ctypes.c_char_p): ["const char *const *"],
    ctypes.POINTER(ctypes.c_double): ["const double *"],
    ctypes.POINTER(ctypes.c_int64): ["const int64_t *"],
}


def c_name(kind):
    return "rwc" + re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", kind.__name__)


def spellings(kind):
    """The C types that it may stand for. Empty if only its size is known."""
    target = getattr(kind, "_type_", None)
    if issubclass(kind, _structs.Enum):
        return [c_name(kind)]
    if target in STRUCTS:
        return [f"const {c_name(target)} *", f"{c_name(target)} *"]
    if getattr(target, "_type_", None) in STRUCTS:
        return [f"const {c_name(target._type_)} *const *"]
    return SCALARS.get(kind, [])


def has_type(expression, kind):
    cases = "".join(f"{spelling}: 1, " for spelling in spellings(kind))
    if cases:
        yield f"_Generic({expression}, {cases}default: 0)"
    yield f"sizeof({expression}) == {ctypes.sizeof(kind)}"


def claims():
    for struct in STRUCTS:
        name = c_name(struct)
        if FILLED_IN.search(struct.__name__):
            yield f"sizeof({name}) == {ctypes.sizeof(struct)}"
        for field, kind in struct._fields_:
            yield f"offsetof({name}, {field}) == {getattr(struct, field).offset}"
            yield from has_type(f"(({name} *)0)->{field}", kind)
    for enum in _structs.Enum.__subclasses__():
        for number, word in enumerate(enum.words):
            yield f"{enum.prefix}{word.upper()} == {number}"
    yield f"RWC_FIND_JSON == {_tools._FIND_JSON}"


def test_every_field_has_the_place_and_type_that_the_header_gives_it():
    lines = [f'_Static_assert({claim}, "");' for claim in claims()]
    assert len(lines) > 2 * len(STRUCTS)
    Path("claims.c").write_text("\n".join(["#include <rwc/tools.h>", *lines, ""]))
    compiler = [os.environ.get("CC", "cc"), "-std=c11", "-fsyntax-only", f"-I{ROOT}/include"]
    subprocess.run([*compiler, "claims.c"], check=True)


def test_enums_and_results_agree_with_the_headers():
    for enum in _structs.Enum.__subclasses__():
        assert len(re.findall(rf"{enum.prefix}\w+ = ", HEADERS)) == len(enum.words)
    for function, (result, *_) in _library.PROTOTYPES.items():
        if getattr(result, "_type_", None) in STRUCTS:
            assert f"{c_name(result._type_)} *{function}(" in HEADERS


def test_every_field_of_a_dataclass_is_in_its_struct():
    for struct in filter(lambda struct: struct.becomes, STRUCTS):
        wanted = {field.name for field in dataclasses.fields(struct.becomes)}
        assert wanted <= dict(struct._fields_).keys()


def test_no_setting_hides_in_the_padding():
    code = re.sub(r"/\*.*?\*/", "", HEADERS, flags=re.DOTALL)
    for struct in filter(lambda struct: FILLED_IN.search(struct.__name__), STRUCTS):
        body = re.search(rf"struct {c_name(struct)} {{(.*?)}}", code, re.DOTALL)[1]
        assert body.count(";") == len(struct._fields_), struct
