"""What `Rules.apply` returns, and reading a model from that or any other source."""

from __future__ import annotations

import json
import tempfile
import threading
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ._library import Handle, StrPath, call, lib
from ._model import Model, settle
from ._report import Report

if TYPE_CHECKING:
    import onnx

    from ._model import StoredModel

# A result that is larger is passed on through files, which are mapped and have no 2 GB limit.
_LARGEST_IN_MEMORY = 256 << 20


def read_report(report: Handle) -> Report:
    parsed: Report = json.loads(call(lib.rwc_report_json, report))
    return parsed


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
            return read_report(self._report)


if TYPE_CHECKING:
    ModelSource = StoredModel | Result


def read_models(source: ModelSource, data_folder: StrPath | None, count: int = 1) -> list[Model]:
    """Copies of a model, for calls that change it. The source stays as it is."""
    if isinstance(source, Result) and source._model.size() > _LARGEST_IN_MEMORY:
        with tempfile.TemporaryDirectory(prefix="rwc-") as folder:
            path = Path(folder, "result.onnx")
            source.save(path)
            return [Model(path, None) for _ in range(count)]
    settled = source.to_bytes() if isinstance(source, Result) else settle(source)
    return [Model(settled, data_folder) for _ in range(count)]
