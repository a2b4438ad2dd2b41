"""The inputs of a comparison: paths, and arrays that the library reads where they lie."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from ._library import StrPath, encode
from ._model import absolute
from ._structs import InputArray, InputFile


class Array(Protocol):
    """A NumPy array or scalar, or what converts to one, as a PyTorch tensor does."""

    def __array__(self) -> Any: ...


Inputs = StrPath | Mapping[str, StrPath | Array | Sequence[Array]]

_TYPE_NAMES = {"float32": "float", "float64": "double"}


def _encode_string(name: str, item: object) -> bytes:
    if not isinstance(item, str | bytes):
        raise TypeError(f"the array for {name!r} holds a {type(item).__name__}, not a string")
    return encode(item if isinstance(item, str) else os.fsdecode(item))


class GivenInputs:
    """It keeps alive the memory that its structs point to."""

    def __init__(self, inputs: Inputs | None) -> None:
        self.files: list[InputFile] = []
        self.arrays: list[InputArray] = []
        self._buffers: list[object] = []
        if isinstance(inputs, str | os.PathLike):
            self.files.append(InputFile(None, encode(absolute(inputs))))
        elif isinstance(inputs, Mapping):
            for name, value in inputs.items():
                self._add(name, value)
        elif inputs is not None:
            raise TypeError(f"input takes a path or a mapping, not {type(inputs).__name__}")

    def _add(self, name: str, value: Any) -> None:
        if isinstance(value, str | os.PathLike):
            self.files.append(InputFile(encode(name), encode(absolute(value))))
            return
        items = value if isinstance(value, list | tuple) else [value]
        if not items or not all(hasattr(item, "__array__") for item in items):
            raise TypeError(
                f"the input {name!r} takes a path, a NumPy array, or for a sequence, a list of "
                f"one or more arrays; this is a {type(value).__name__}"
            )
        for item in items:
            self._add_array(name, item)

    def _add_array(self, name: str, value: Array) -> None:
        import numpy  # Whoever has an array has NumPy.

        array = numpy.asarray(value)
        if array.dtype.kind in "OSTU":
            strings = [_encode_string(name, item) for item in array.flat]
            buffer: Any = (ctypes.c_char_p * len(strings))(*strings)
            element, address, size = "string", ctypes.addressof(buffer), ctypes.sizeof(buffer)
        else:
            buffer = numpy.asarray(array, array.dtype.newbyteorder("="), order="C")
            # ml_dtypes spells float8e5m2 as float8_e5m2.
            element = _TYPE_NAMES.get(array.dtype.name, array.dtype.name.replace("_", ""))
            address, size = buffer.ctypes.data, buffer.nbytes
        self._buffers.append(buffer)
        dims = (ctypes.c_int64 * array.ndim)(*array.shape)
        self.arrays.append(
            InputArray(encode(name), encode(element), dims, array.ndim, address, size)
        )
