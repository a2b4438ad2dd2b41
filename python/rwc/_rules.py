"""Compiled rules, and applying them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ._check import COMPARE_KEYWORDS, compare_models
from ._errors import Diagnostic, RulesError, UsageError
from ._library import Handle, StrPath, call, lib, read_diagnostics
from ._options import Options, Setting, Shape, Words, join_folders
from ._packs import Pack, Sources, Text
from ._report import Illegal
from ._result import Result, read_models, read_report

if TYPE_CHECKING:
    from ._inputs import Inputs
    from ._result import ModelSource


class Rules:
    """Packs, compiled once. Any number of threads may apply one `Rules` at a time.

    A pack is the path of a `.rw` file or a folder, a `Text`, or a name, which is looked for in
    `search_path` (by default `RWC_PATH`) and then among the shipped packs. With none, `default`
    is loaded. `target` is a pack that declares what the model has to run on, as for `--target`.
    `lint` also checks `test` blocks, and looks for what deserves a warning.
    """

    def __init__(
        self,
        *packs: Pack,
        target: StrPath | Text | None = None,
        search_path: StrPath | Iterable[StrPath] | None = None,
        lint: bool = False,
    ) -> None:
        if not packs and target is None:
            packs = ("default",)
        self._sources = Sources(packs, target, join_folders(search_path))
        self._rules = self._sources.compile(lint=lint)

    @classmethod
    def from_text(
        cls,
        text: str,
        name: str = Text.name,
        *,
        search_path: StrPath | Iterable[StrPath] | None = None,
        lint: bool = False,
    ) -> Rules:
        """Only the rules in `text` run, and those of any pack that it `include`s."""
        return cls(Text(text, name), search_path=search_path, lint=lint)

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """The warnings, with their notes."""
        return read_diagnostics(lib.rwc_rules_diagnostic, self._rules)

    def apply(
        self,
        model: ModelSource,
        *,
        only: Words | None = None,
        disable: Words = (),
        set: Mapping[str, Setting] | None = None,
        keep: Words = (),
        expect: Words = (),
        dim: Mapping[str, int] | None = None,
        shape: Mapping[str, Shape] | None = None,
        from_: Words = (),
        to: Words = (),
        add_output: Words = (),
        drop_output: Words = (),
        rename: Mapping[str, str] | None = None,
        write_shapes: bool = False,
        same_dims: bool = False,
        allow_rounding: bool = False,
        opset: int | None = None,
        partial: bool = False,
        inline_functions: bool = False,
        freeze_initializers: bool = False,
        expand: Words = (),
        functions: Words = (),
        fold_limit: int | None = None,
        unroll_limit: int | None = None,
        max_rewrites: int | None = None,
        stop_after: int | None = None,
        check: bool = False,
        quick: bool = False,
        intermediate: bool = False,
        strict_float16: bool = False,
        input: Inputs | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        seed: int | None = None,
        timeout: int | None = None,
        data_folder: StrPath | None = None,
    ) -> Result:
        """Rewrites a path, bytes, an `onnx.ModelProto` or a `Result`, which is left as it is.

        The keywords are the flags of `rwc apply`. One that may be repeated takes a string or
        several, or a mapping for `NAME=VALUE`. An empty `only` runs no rule, and None runs them
        all. `data_folder` is where the external data of bytes or a ModelProto lies. `from_` is
        `--from`, and a `shape` is a sequence of numbers, names and None for an unnamed axis.
        """
        keywords = locals()
        options = Options(keywords)
        for keyword in () if check else COMPARE_KEYWORDS:
            if keywords[keyword] is not None and keywords[keyword] is not False:
                raise UsageError(f"{keyword} and the other keywords of compare need check=True")

        models = read_models(model, data_folder, 2 if check else 1)
        rewritten = models[-1]
        report = Handle(call(lib.rwc_apply, self._rules, rewritten, options), lib.rwc_report_free)
        if check:
            labels = (b"the input", b"the result")
            comparison = compare_models(models, labels, self._rules, options, keywords)
            if not comparison.agree:
                raise RulesError(f"{comparison.text}The models differ.")
        return Result(rewritten, report)

    def audit(
        self,
        model: ModelSource,
        *,
        set: Mapping[str, Setting] | None = None,
        dim: Mapping[str, int] | None = None,
        shape: Mapping[str, Shape] | None = None,
        same_dims: bool = False,
        opset: int | None = None,
        inline_functions: bool = False,
        freeze_initializers: bool = False,
        data_folder: StrPath | None = None,
    ) -> list[Illegal]:
        """What the target can't run of the model as it is, by operator and cause.

        The list is empty if it runs all of it. The keywords are those of `apply`.
        """
        return audit_model(self._rules, model, data_folder, Options(locals()))


def audit_model(
    rules: Handle, model: ModelSource, data_folder: StrPath | None, options: Options
) -> list[Illegal]:
    [audited] = read_models(model, data_folder)
    report = Handle(call(lib.rwc_audit, rules, audited, options), lib.rwc_report_free)
    return read_report(report)["illegal"]
