"""The exceptions, one for each failing exit status of the command, and their diagnostics."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Diagnostic:
    """A message about a rule file. Lines and columns count from 1, and the end is exclusive."""

    severity: Literal["error", "warning", "note"]
    file: str | None
    line: int
    column: int
    end_line: int
    end_column: int
    message: str
    help: str | None
    text: str

    def __str__(self) -> str:
        return self.text


class Error(Exception):
    """The base of rwc's exceptions. `diagnostics` is empty unless rules failed to compile."""

    def __init__(self, message: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)


class RulesError(Error):
    """An error in the rules, an unmet `expect`, an illegal result, or a difference in `check`."""


class UsageError(Error, ValueError):
    """A wrong argument, such as a name that matches nothing."""


class FileError(Error, OSError):
    """A file can't be read or written, or is not a valid model."""


BY_STATUS: dict[int, type[Error]] = {1: RulesError, 2: UsageError, 3: FileError}
