"""The other commands, as functions that return data. A failed test, a refuted rule or a difference
is a result, and raises nothing."""

from __future__ import annotations

import ctypes
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ._check import compare_models, own_onnxruntime, real, whole
from ._data import (
    Bound,
    Comparison,
    Diff,
    Explanation,
    Match,
    Node,
    Tensor,
    TestResult,
    Verification,
)
from ._errors import UsageError
from ._library import Handle, StrPath, encode, lib, tool_result
from ._options import MatchOptions, Options, Setting, Words, join_folders, listed, matching_options
from ._packs import THEN, Pack, Sources, Text
from ._report import Illegal
from ._result import read_models
from ._rules import Rules, audit_model
from ._structs import DiffSettings, VerifySettings, copy

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._inputs import Inputs
    from ._result import ModelSource

Packs = Rules | Pack | Iterable[Pack]

_FIND_JSON = 2
_LABELS = (b"the first model", b"the second model")


def _sources(rules: Packs) -> Sources:
    if isinstance(rules, Rules):
        return rules._sources.anchored()
    is_one = isinstance(rules, str | bytes) or not isinstance(rules, Iterable)
    packs: Any = (rules,) if is_one else rules
    return Sources(tuple(packs), None, join_folders(None))


def _declaring(rules: Packs) -> Sources:
    """ONNX Runtime's own operators are in many models, so their declarations come unasked. A tool
    that only reads declarations takes them as one stage."""
    sources = _sources(rules)
    named = (*sources.packs, sources.target)
    packs = [pack for pack in named if pack is not None and pack is not THEN]
    return replace(sources, packs=(*packs, "contrib"), target=None)


def _bound(value: Any) -> Bound:
    if isinstance(value, dict):
        return Tensor(value["name"], value["type"], value["constant"])
    return tuple(map(_bound, value)) if isinstance(value, list) else value


def _node(node: Mapping[str, str]) -> Node:
    return Node(node["name"], node["domain"], node["op_type"])


def find(
    pattern: str, model: ModelSource, *, rules: Packs = (), data_folder: StrPath | None = None
) -> tuple[Match, ...]:
    """The places that match a pattern, which is spelled as after a rule's `match`, and may go on
    with `where` and `let`. It may use the declarations of `rules`. No rule runs."""
    sources = _declaring(rules).open()
    [searched] = read_models(model, data_folder)
    with tool_result(lib.rwc_find, sources, encode(pattern), searched, _FIND_JSON) as result:
        matches = json.loads(result.contents.json)["matches"]
    return tuple(
        Match(
            match["value"],
            tuple(map(_node, match["nodes"])),
            {name: _bound(value) for name, value in match["bindings"].items()},
            match["owner"] and _node(match["owner"]),
            match["function"],
        )
        for match in matches
    )


def explain(
    rule: str,
    model: ModelSource,
    *,
    rules: Packs = "default",
    data_folder: StrPath | None = None,
    **options: Unpack[MatchOptions],
) -> tuple[Explanation, ...]:
    """For each rule that a name or glob matches, where it fires when `rules` are applied, and what
    stops it elsewhere. For many rules on a large model, near misses are given only for the nodes
    that the run leaves. The other keywords are those of `Rules.apply`."""
    chosen = matching_options("explain", options)
    compiled = _sources(rules).compile(keep_syntax=True)
    [rewritten] = read_models(model, data_folder)
    with tool_result(lib.rwc_explain, compiled, encode(rule), rewritten, chosen) as result:
        return tuple(copy(result.contents.rules[i]) for i in range(result.contents.rule_count))


def audit(
    model: ModelSource,
    target: StrPath | Text,
    *,
    rules: Packs = (),
    data_folder: StrPath | None = None,
    **options: Unpack[MatchOptions],
) -> list[Illegal]:
    """What a target can't run of the model as it is, as `Rules.audit` gives it."""
    chosen = matching_options("audit", options)
    compiled = replace(_sources(rules), target=target).compile()
    return audit_model(compiled, model, data_folder, chosen)


def _choose_rules(only: Words | None, **others: Any) -> Options:
    """To the library, no globs mean every rule; and a check of no rule would pass."""
    globs = only if only is None or isinstance(only, str) else list(only)
    if globs == []:
        raise UsageError("only is empty, so nothing would be checked; pass None to check all")
    return Options({"only": globs, **others})


def test(rules: Packs, *, only: Words | None = None, coverage: bool = False) -> TestResult:
    """Runs the `test` blocks of packs. `only` has globs of rules and of the titles of tests.
    `coverage` also looks for rules, alternatives and conditions that no test reaches."""
    options = _choose_rules(only)
    compiled = _sources(rules).compile(lint=True)
    with tool_result(lib.rwc_test, compiled, options, coverage) as result:
        tested: TestResult = copy(result)
    return tested


# Otherwise pytest would collect it from a module that imports it.
test.__test__ = False  # type: ignore[attr-defined]


def verify(
    rules: Packs,
    *,
    only: Words | None = None,
    disable: Words = (),
    set: Mapping[str, Setting] | None = None,
    types: Words | None = None,
    effort: float | None = None,
    seed: int | None = None,
    optimized: bool = False,
    if_it_loads: bool = False,
    timeout: int | None = None,
    jobs: int | None = None,
) -> Verification:
    """Searches variants of each rule's tests for a model on which the rule fires and is wrong. The
    keywords are the flags of `rwc verify`, and `types` names element types as a rule does."""
    options = _choose_rules(only, disable=disable, set=set)
    settings = VerifySettings(
        size=ctypes.sizeof(VerifySettings),
        seed=whole("seed", seed, 0),
        timeout=whole("timeout", timeout, 1),
        jobs=whole("jobs", jobs, 1),
        effort=real("effort", effort),
        optimized=optimized,
        if_it_loads=if_it_loads,
        types=None if types is None else encode(",".join(listed("types", types))),
        onnxruntime=own_onnxruntime(),
    )
    compiled = _sources(rules).compile(lint=True)
    with tool_result(lib.rwc_verify, compiled, options, ctypes.byref(settings)) as result:
        verified: Verification = copy(result)
    return verified


def compare(
    first: ModelSource,
    second: ModelSource,
    *,
    rules: Packs | None = None,
    dim: Mapping[str, int] | None = None,
    same_dims: bool = False,
    quick: bool = False,
    intermediate: bool = False,
    strict_float16: bool = False,
    input: Inputs | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    seed: int | None = None,
    timeout: int | None = None,
    data_folder: StrPath | None = None,
) -> Comparison:
    """Runs two models in ONNX Runtime on the same inputs. The keywords are the flags of
    `rwc compare`. Operators that the runtime lacks run through their `means` in `rules`.

    `input` maps names to NumPy arrays or to files, or is the path of a `test_data_set` folder.
    """
    keywords = locals()
    if isinstance(rules, Rules):
        compiled: Handle | None = rules._rules
    else:
        compiled = None if rules is None else _sources(rules).compile()
    models = [*read_models(first, data_folder), *read_models(second, data_folder)]
    return compare_models(models, _LABELS, compiled, Options(keywords), keywords)


def diff(
    first: ModelSource,
    second: ModelSource,
    *,
    rules: Packs = (),
    each: bool = False,
    dot: bool = False,
    data_folder: StrPath | None = None,
) -> Diff:
    """What changed from one model to another. `each` makes every place a change of its own, and
    `dot` also draws them for Graphviz. `rules` gives the declarations of operators."""
    compiled = _declaring(rules).compile(keep_syntax=True)
    models = [*read_models(first, data_folder), *read_models(second, data_folder)]
    settings = DiffSettings(ctypes.sizeof(DiffSettings), dot, each, _LABELS)
    with tool_result(lib.rwc_diff, compiled, *models, ctypes.byref(settings)) as result:
        changed: Diff = copy(result)
    return changed
