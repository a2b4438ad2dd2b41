"""Settings for the tools that run ONNX Runtime, which the library does in a child process."""

import ctypes
import importlib.util
import math
import numbers
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ._data import Comparison
from ._errors import UsageError
from ._inputs import GivenInputs
from ._library import Handle, encode, lib, tool_result
from ._model import Model
from ._structs import CompareSettings, InputArray, InputFile, copy

# The keywords that `compare` shares with `check=True`.
COMPARE_KEYWORDS = (
    "quick",
    "intermediate",
    "strict_float16",
    "input",
    "rtol",
    "atol",
    "seed",
    "timeout",
)

_MOST = 2**63 - 1


def own_onnxruntime() -> bytes | None:
    """The folder of the library in the package that this Python would import."""
    package = importlib.util.find_spec("onnxruntime")
    return encode(Path(package.origin).with_name("capi")) if package and package.origin else None


def whole(name: str, value: int | None, least: int) -> int:
    """ctypes would wrap a number that does not fit."""
    if value is None:
        return 0
    if not isinstance(value, numbers.Integral) or not least <= value <= _MOST:
        raise UsageError(f"{name} takes a whole number from {least} to {_MOST}, not {value!r}")
    return int(value)


def real(name: str, value: float | None) -> Any:
    if value is None:
        return None
    if not 0 <= value < math.inf:
        raise UsageError(f"{name} takes a number of 0 or more, not {value!r}")
    return ctypes.pointer(ctypes.c_double(value))


def compare_models(
    models: Sequence[Model],
    labels: tuple[bytes, bytes],
    rules: Handle | None,
    options: Handle,
    keywords: Mapping[str, Any],
) -> Comparison:
    given = GivenInputs(keywords["input"])
    settings = CompareSettings(
        size=ctypes.sizeof(CompareSettings),
        seed=whole("seed", keywords["seed"], 0),
        timeout=whole("timeout", keywords["timeout"], 1),
        rtol=real("rtol", keywords["rtol"]),
        atol=real("atol", keywords["atol"]),
        inputs=(InputFile * len(given.files))(*given.files),
        input_count=len(given.files),
        arrays=(InputArray * len(given.arrays))(*given.arrays),
        array_count=len(given.arrays),
        quick=keywords["quick"],
        intermediate=keywords["intermediate"],
        strict_float16=keywords["strict_float16"],
        labels=labels,
        onnxruntime=own_onnxruntime(),
    )
    with tool_result(lib.rwc_compare, *models, rules, options, ctypes.byref(settings)) as result:
        comparison: Comparison = copy(result)
    return comparison
