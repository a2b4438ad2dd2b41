"""A model in the library, read from a path, bytes or a ModelProto."""

from __future__ import annotations

import ctypes
import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from ._library import Handle, StrPath, call, encode, lib

if TYPE_CHECKING:
    import onnx

    StoredModel = StrPath | bytes | bytearray | memoryview | onnx.ModelProto


def absolute(path: StrPath) -> Path:
    """It still holds after a change of folder, and is never the library's "-"."""
    return Path(path).absolute()


def settle(source: StoredModel) -> Path | bytes:
    if isinstance(source, str | os.PathLike):
        return absolute(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    kind = type(source).__name__
    if kind == "ModelProto":
        return bytes(source.SerializeToString())
    raise TypeError(f"a model is a path, bytes, an onnx.ModelProto or a Result, not {kind}")


class Model(Handle):
    def __init__(self, source: Path | bytes, data_folder: StrPath | None) -> None:
        self._lock = threading.Lock()
        if isinstance(source, Path):
            super().__init__(call(lib.rwc_model_read_file, encode(source)), lib.rwc_model_free)
        else:
            folder = None if data_folder is None else encode(absolute(data_folder))
            pointer = call(lib.rwc_model_read_memory, source, len(source), folder)
            super().__init__(pointer, lib.rwc_model_free, borrowed=source)

    def write_file(self, path: StrPath, external_data: str | None = None) -> Path | None:
        """Returns the path of the data file, if there is one."""
        name = None if external_data is None else encode(external_data)
        with self._lock:
            call(lib.rwc_model_write_file, self, encode(absolute(path)), name)
            written = lib.rwc_model_data_file(self)
        return Path(path).with_name(os.fsdecode(written)) if written else None

    def size(self) -> int:
        """The bytes that were last read or written, external data included."""
        with self._lock:
            return int(lib.rwc_model_size(self))

    def write_memory(self) -> bytes:
        size = ctypes.c_size_t()
        with self._lock:
            data = call(lib.rwc_model_write_memory, self, ctypes.byref(size))
            return ctypes.string_at(data, size.value)
