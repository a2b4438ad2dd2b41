"""What `Rules.apply` returns."""

from __future__ import annotations

import json
import threading
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ._library import Handle, StrPath, call, lib
from ._model import Model
from ._report import Report

if TYPE_CHECKING:
    import onnx


class Result:
    """A rewritten model. If it came from a path, its weights are still in the input's files, which
    may be replaced or removed. Once one is overwritten in place, the result raises FileError."""

    def __init__(self, model: Model, report: Handle) -> None:
        self._model = model
        self._report = report
        self._report_lock = threading.Lock()

    def save(self, path: StrPath, *, external_data: str | None = None) -> Path | None:
        """Writes the model whole or not at all, so `path` may be the input's.

        Large tensors go in a file named `external_data` beside it. Without that, they do so only
        if the input had external data or the result passes 2 GB. Returns that file's path, which
        has a number added if another model needs the name; or None if there is no such file.
        """
        return self._model.write_file(path, external_data)

    def to_bytes(self) -> bytes:
        """The model with every tensor inline, as ONNX Runtime's InferenceSession takes it."""
        return self._model.write_memory()

    @cached_property
    def model(self) -> onnx.ModelProto:
        """A copy, with every tensor inline, made on first use. `save` ignores changes to it."""
        try:
            import onnx
        except ImportError as error:
            raise ImportError("Result.model needs `pip install onnx`; save() does not") from error
        model = onnx.ModelProto()
        model.ParseFromString(self.to_bytes())
        return model

    @cached_property
    def report(self) -> Report:
        """What `rwc apply --report` writes."""
        with self._report_lock:
            report: Report = json.loads(call(lib.rwc_report_json, self._report))
        return report
