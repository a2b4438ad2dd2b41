"""The types of a report, which is the JSON of `rwc apply --report`."""

from typing import Literal, TypedDict


class Totals(TypedDict):
    firings: int
    nodes_before: int
    nodes_after: int
    bytes_before: int
    bytes_after: int
    stopped: bool
    opset: int | None
    target_opset: int | None


class PackInfo(TypedDict):
    name: str
    path: str | None
    hash: str
    stage: int
    runs: bool


class RuleInfo(TypedDict):
    pack: str
    name: str
    stage: int
    fired: int
    needed_opset: int | None
    declined: int


class OperatorInfo(TypedDict):
    domain: str
    op_type: str
    before: int
    after: int


class Node(TypedDict):
    name: str
    domain: str
    op_type: str


Renaming = TypedDict("Renaming", {"from": str | None, "to": str | None})


class Firing(TypedDict):
    pack: str
    rule: str
    matched: list[Node]
    built: list[Node]
    replaced: list[Renaming]


class Hint(TypedDict):
    option: str
    value: int | None
    keys: list[str]
    pack: str
    rule: str
    condition: str


class Illegal(TypedDict):
    """The nodes of one operator that a target can't run for one cause. `op_type` is empty for
    graph inputs."""

    domain: str
    op_type: str
    cause: Literal["operator", "form", "rejected", "tensor", "opset"]
    count: int
    names: list[str]
    file: str | None
    line: int | None
    message: str
    help: str


class Report(TypedDict):
    """What a run did, and with which packs."""

    version: int
    rwc: str
    totals: Totals
    packs: list[PackInfo]
    rules: list[RuleInfo]
    operators: list[OperatorInfo]
    hints: list[Hint]
    illegal: list[Illegal]
    firings: list[Firing]
