"""Rewrites ONNX models by rules.

>>> rules = rwc.Rules("default", "packs/acme")
>>> result = rules.apply("model.onnx", dim={"batch": 1})
>>> result.save("out.onnx")
>>> assert rwc.verify("packs/acme") and rwc.compare("model.onnx", result, rules=rules)
"""

from ._data import (
    Cause,
    Change,
    ChangePlace,
    ComparedRun,
    Comparison,
    Declaration,
    Diff,
    Difference,
    Explanation,
    Intermediate,
    Match,
    NearMiss,
    Node,
    PropertyChange,
    Tensor,
    TestResult,
    TestRun,
    Verification,
    Verified,
)
from ._errors import Diagnostic, Error, FileError, RulesError, UsageError
from ._library import lib as _lib
from ._packs import THEN, Text
from ._report import Illegal, Report
from ._result import Result
from ._rules import Rules
from ._tools import audit, compare, diff, explain, find, test, verify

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
    "Cause",
    "Change",
    "ChangePlace",
    "Diff",
    "PropertyChange",
    "diff",
    "ComparedRun",
    "Comparison",
    "Declaration",
    "Difference",
    "Explanation",
    "Intermediate",
    "Match",
    "NearMiss",
    "Node",
    "Tensor",
    "TestResult",
    "TestRun",
    "Verification",
    "Verified",
    "audit",
    "compare",
    "explain",
    "find",
    "test",
    "verify",
]

__version__: str = _lib.rwc_version().decode()
