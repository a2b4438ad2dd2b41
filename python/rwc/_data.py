"""What the tools return. Each has the fields of a struct in tools.h, and outlives the library's
result. A field named `text` is for people, and its wording may change."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

from ._errors import Diagnostic


@dataclass(frozen=True)
class Node:
    """A node of a model. Its name may be empty, and so is the domain of standard ONNX."""

    name: str
    domain: str
    op_type: str


@dataclass(frozen=True)
class Declaration:
    """A rule, a builtin or a test, with the place of its name. A test's name is its title."""

    kind: Literal["rule", "builtin", "param", "op", "test", "target"]
    pack: str
    name: str
    doc: str
    file: str | None
    line: int
    column: int
    phase: str | None
    priority: int
    modifiers: tuple[str, ...]


@dataclass(frozen=True)
class Tensor:
    """A value of a model. `type` is spelled as in a rule, such as `float[batch, 16]`."""

    name: str
    type: str
    constant: bool


Bound = Tensor | bool | int | float | str | tuple["Bound", ...] | None


@dataclass(frozen=True)
class Match:
    """One place where a pattern matches. `value` names the tensor that the whole of it matches.

    `owner` is the node in whose subgraph it lies, and `function` the model-local function.
    """

    value: str
    nodes: tuple[Node, ...]
    bindings: Mapping[str, Bound]
    owner: Node | None
    function: str | None


@dataclass(frozen=True)
class NearMiss:
    """The places where a cause has the same details. Each names a node, in words."""

    detail: str
    places: tuple[str, ...]


@dataclass(frozen=True)
class Cause:
    """One reason why a rule did not fire. `note` points into the rule, and `flag` is one of
    `rwc apply` that would let it fire."""

    note: Diagnostic
    help: str | None
    flag: str | None
    is_near: bool
    misses: tuple[NearMiss, ...]


@dataclass(frozen=True)
class Explanation:
    """Where a rule fires, and what stops it elsewhere, nearest first. `absence` says why there was
    no place to try it."""

    rule: Declaration
    firings: tuple[str, ...]
    absence: str | None
    causes: tuple[Cause, ...]


@dataclass(frozen=True)
class TestRun:
    """One `test` block."""

    __test__: ClassVar[bool] = False  # For pytest, which would collect it by its name.

    test: Declaration
    passed: bool


@dataclass(frozen=True)
class TestResult:
    """True if no test failed, and coverage found no gap. `diagnostics` describes both."""

    __test__: ClassVar[bool] = False

    tests: tuple[TestRun, ...]
    failed: int
    gaps: int
    diagnostics: tuple[Diagnostic, ...]

    def __bool__(self) -> bool:
        return not (self.failed or self.gaps)


@dataclass(frozen=True)
class Verified:
    """The verdict on one rule. It is "unverified" if no variant of its tests both fired and ran,
    and "broken" if the model of a test can't be built.

    `counterexamples` has a `test` block that the rule fails for each distinct cause, and
    `counterexample` is the first. `exhaustive_values` counts the float16 and 8-bit values that an
    element-wise rule was given, if it holds.
    """

    subject: Declaration
    verdict: Literal["holds", "refuted", "unverified", "broken"]
    tried: int
    compared: int
    counterexample: str | None
    text: str
    counterexamples: tuple[str, ...]
    exhaustive_values: int


@dataclass(frozen=True)
class Verification:
    """True if no rule is refuted or broken. The numbers count the subjects by verdict."""

    runtime: str
    subjects: tuple[Verified, ...]
    held: int
    refuted: int
    unverified: int
    broken: int

    def __bool__(self) -> bool:
        return not (self.refuted or self.broken)


@dataclass(frozen=True)
class Difference:
    """One output, or inner tensor, of two models. The error is infinite for another shape."""

    output: str
    differs: bool
    largest_error: float
    beyond_tolerance: int
    text: str


@dataclass(frozen=True)
class ComparedRun:
    """The second model's run on one set of inputs, which `inputs` describes."""

    input_set: int
    inputs: str
    optimized: bool
    differs: bool
    failure: str | None
    outputs: tuple[Difference, ...]


@dataclass(frozen=True)
class Intermediate:
    """Where a difference starts, among the tensors that have one name in both models.

    `tensor` is the first whose difference reaches an output, or else the first that differs.
    """

    input_set: int
    optimized: bool
    compared: int
    differing: int
    tensor: Difference | None
    reaches_output: bool
    first_node: Node | None
    second_node: Node | None


@dataclass(frozen=True)
class Comparison:
    """True if the models agree. There are no runs if the second does not load."""

    agree: bool
    runtime: str
    runs: tuple[ComparedRun, ...]
    text: str
    intermediate: Intermediate | None

    def __bool__(self) -> bool:
        return self.agree


@dataclass(frozen=True)
class ChangePlace:
    """One place where the first model has some nodes, and the second has others. `value` names a
    tensor that it gives."""

    value: str
    removed: tuple[Node, ...]
    added: tuple[Node, ...]


@dataclass(frozen=True)
class Change:
    """The places that changed in one way. `before` and `after` show the first in rule syntax."""

    before: str
    after: str
    places: tuple[ChangePlace, ...]
    text: str


@dataclass(frozen=True)
class PropertyChange:
    """A difference outside the nodes, as in an opset or an input. None stands for a model that
    lacks it. `count` of them differ in this way, and the rest describes the first."""

    subject: str
    before: str | None
    after: str | None
    count: int


@dataclass(frozen=True)
class Diff:
    """True if anything changed, as a list of changes would be. Nodes that were only `renamed` are
    no change."""

    same: bool
    properties: tuple[PropertyChange, ...]
    changes: tuple[Change, ...]
    renamed: int
    text: str
    dot: str | None

    def __bool__(self) -> bool:
        return not self.same
