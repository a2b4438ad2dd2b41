"""`check=True`, through tools.h. The library runs ONNX Runtime in a process that it forks."""

import ctypes
import importlib.util
import math
import numbers
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._errors import RulesError, UsageError
from ._library import CompareSettings, Handle, InputFile, StrPath, call, decode, encode, lib
from ._model import Model

_MOST = 2**63 - 1


def _own_onnxruntime() -> bytes | None:
    """The folder of the library in the package that this Python would import."""
    package = importlib.util.find_spec("onnxruntime")
    return encode(Path(package.origin).with_name("capi")) if package and package.origin else None


def _whole(name: str, value: int | None, least: int) -> int:
    """ctypes would wrap a number that does not fit."""
    if value is None:
        return 0
    if not isinstance(value, numbers.Integral) or not least <= value <= _MOST:
        raise UsageError(f"{name} takes a whole number from {least} to {_MOST}, not {value!r}")
    return int(value)


def _tolerance(name: str, value: float | None) -> Any:
    if value is None:
        return None
    if not 0 <= value < math.inf:
        raise UsageError(f"{name} takes a number of 0 or more, not {value!r}")
    return ctypes.pointer(ctypes.c_double(value))


def compare_settings(
    *,
    quick: bool,
    input: Mapping[str, StrPath] | None,
    rtol: float | None,
    atol: float | None,
    seed: int | None,
    timeout: int | None,
) -> CompareSettings:
    files = [InputFile(encode(name), encode(path)) for name, path in (input or {}).items()]
    return CompareSettings(
        size=ctypes.sizeof(CompareSettings),
        seed=_whole("seed", seed, 0),
        timeout=_whole("timeout", timeout, 1),
        rtol=_tolerance("rtol", rtol),
        atol=_tolerance("atol", atol),
        inputs=(InputFile * len(files))(*files),
        input_count=len(files),
        quick=quick,
        labels=(b"the input", b"the result"),
        onnxruntime=_own_onnxruntime(),
    )


def require_agreement(
    before: Model, after: Model, rules: Handle, options: Handle, settings: CompareSettings
) -> None:
    result = call(lib.rwc_compare, before, after, rules, options, ctypes.byref(settings))
    try:
        if not result.contents.agree:
            raise RulesError(f"{decode(result.contents.text)}The models differ.")
    finally:
        lib.rwc_result_free(result)
