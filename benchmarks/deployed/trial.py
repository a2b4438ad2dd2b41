"""Checking and timing the candidates for one model, beside its original."""

import statistics
import sys
from collections import deque
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from deployed import inference
from deployed.inference import Script, Session, Step, Tensors
from deployed.tools import ORIGINAL
from deployed.workloads import Subject, Workload
from measure import Failure, Outcome


@dataclass
class Result:
    """All that is known of one model."""

    nodes: int
    tools: dict[str, Outcome] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)  # The largest of each right tool.
    times: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # By case and tool.

    def seconds(self, case: str) -> float:
        return statistics.median(self.times[case][ORIGINAL])

    def ratio(self, case: str, tool: str, base: str = ORIGINAL) -> float | None:
        """A tool that is wrong anywhere has no figure."""
        times = self.times.get(case, {})
        if not all(name == ORIGINAL or name in self.errors for name in (tool, base)) or not times:
            return None
        return inference.median_ratio(times[tool], times[base])


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def last_feeds(script: Script, session: Session) -> Tensors:
    [(feeds, _)] = deque(inference.walk(script, session), maxlen=1)
    return feeds


class Trial:
    """Writes into `result`. A candidate leaves the trial at its first fault."""

    def __init__(
        self, original: Path, workload: Workload, cases: list[str], result: Result
    ) -> None:
        # The inputs come from a session of their own, so that all the timed ones have run the same.
        with closing(Session(original)) as session:
            subject = Subject(session, workload.tokenize)
            self.checks = {label: make(subject) for label, make in workload.checks.items()}
            self.feeds = {
                case: last_feeds(workload.cases[case](subject), session) for case in cases
            }
        self.result = result
        self.original = Session(original)
        self.candidates: dict[str, Session] = {}

    def close(self) -> None:
        for session in (self.original, *self.candidates.values()):
            session.close()

    def reject(self, tool: str, failure: Failure) -> None:
        outcome = self.result.tools[tool]
        outcome.verdict, outcome.detail = failure.args
        self.result.errors.pop(tool, None)
        if session := self.candidates.pop(tool, None):
            session.close()

    def admit(self, tool: str, path: Path) -> None:
        self.result.tools[tool].verdict, self.result.errors[tool] = "right", 0.0
        try:
            self.candidates[tool] = Session(path)
        except Failure as failure:
            self.reject(tool, failure)

    def compare(self, label: str, script: Script) -> None:
        wanted, errors = inference.play(script, self.original), self.result.errors
        for tool, session in list(self.candidates.items()):
            try:
                errors[tool] = max(errors[tool], inference.check(label, script, wanted, session))
            except Failure as failure:
                self.reject(tool, failure)

    def check(self) -> None:
        for label, script in self.checks.items():
            self.compare(label, script)

    def time(self, case: str, seconds: float) -> None:
        self.compare(case, [Step(self.feeds[case])])
        sessions = {ORIGINAL: self.original, **self.candidates}
        self.result.times[case] = inference.take_turns(sessions, seconds)
