"""Rewrites ONNX models by rules.

>>> rules = rwc.Rules("default", "packs/acme")
>>> result = rules.apply("model.onnx", dim={"batch": 1})
>>> result.save("out.onnx")
"""

from ._errors import Diagnostic, Error, FileError, RulesError, UsageError
from ._library import lib as _lib
from ._packs import THEN, Text
from ._report import Illegal, Report
from ._result import Result
from ._rules import Rules

__all__ = [
    "THEN",
    "Diagnostic",
    "Error",
    "FileError",
    "Illegal",
    "Report",
    "Result",
    "Rules",
    "RulesError",
    "Text",
    "UsageError",
]

__version__: str = _lib.rwc_version().decode()
