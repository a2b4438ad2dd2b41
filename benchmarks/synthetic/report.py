"""The results on synthetic models, as Markdown tables."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from measure import Outcome
from synthetic.cases import AWKWARD_SIZES, DEEP_SIZES, Result
from tables import duration, figure, sections, table

Results = dict[str, Result]


def tools_in(results: Results) -> list[str]:
    return list(dict.fromkeys(tool for result in results.values() for tool in result.tools))


def per_tool(results: Results, tools: list[str], cell: Callable[[Outcome], str]) -> str:
    def row(name: str, result: Result) -> list[str]:
        outcomes = (result.tools.get(tool, Outcome()) for tool in tools)
        cells = (o.verdict if o.seconds is None else cell(o) for o in outcomes)
        return [name, f"{result.nodes:,}", *cells]

    return table(["Case", "Nodes", *tools], (row(*item) for item in results.items()))


def nodes_left(outcome: Outcome) -> str:
    count = "?" if outcome.nodes is None else f"{outcome.nodes:,}"
    return count if outcome.verdict == "right" else f"{count} ({outcome.verdict})"


def outcome_of(results: Results, case: str, tool: str = "rwc") -> Outcome:
    return results[case].tools.get(tool, Outcome()) if case in results else Outcome()


def ratio(a: Outcome, b: Outcome) -> float | None:
    return a.seconds / b.seconds if a.seconds and b.seconds else None


def growth(results: Results, kind: str, small: int, large: int) -> float | None:
    return ratio(outcome_of(results, f"{kind}-{large}"), outcome_of(results, f"{kind}-{small}"))


def targets(results: Results) -> Iterator[tuple[str, float, float | None]]:
    """What is measured, the most that it should be, and the figure."""
    for case, most in (("heavy-400", 1.5), ("heavy-4000-external", 1.5), ("batchnorm-100", 3)):
        ours = outcome_of(results, case)
        yield f"{case}: times `cp`", most, ratio(ours, outcome_of(results, case, "cp"))
        if case.startswith("heavy"):
            yield f"{case}: MB of memory", 64, ours.megabytes
    for small, large in pairwise(DEEP_SIZES):
        times_longer = growth(results, "deep", small, large)
        yield f"deep-{large}: times deep-{small}", 13, times_longer
    for size in DEEP_SIZES:
        megabytes = outcome_of(results, f"deep-{size}").megabytes
        yield f"deep-{size}: KB a node", 1.5, megabytes and megabytes * 1024 / size
    idle, plain = (outcome_of(results, f"deep-100000{end}") for end in ("-idle-rules", ""))
    yield "deep-100000: times as long with 1,000 idle rules", 1.5, ratio(idle, plain)
    for kind, size in AWKWARD_SIZES.items():
        times_longer = growth(results, kind, size // 10, size)
        yield f"{kind}-{size}: times {kind}-{size // 10}", 13, times_longer


def target_rows(results: Results) -> Iterator[list[str]]:
    for what, most, seen in targets(results):
        if seen is not None:
            yield [what, f"at most {most:g}", figure(seen), "yes" if seen <= most else "**no**"]


def markdown(results: Results, setting: dict[str, str]) -> str:
    tools = tools_in(results)
    bodies = {
        "Targets": table(["Measure", "Target", "rwc", "Met"], target_rows(results)),
        "Time": per_tool(results, tools, lambda o: duration(o.seconds or 0)),
        "Peak memory, in MB": per_tool(results, tools, lambda o: figure(o.megabytes or 0)),
        "Nodes left": per_tool(results, [tool for tool in tools if tool != "cp"], nodes_left),
        "Setting": table(["Part", "Version"], map(list, setting.items())),
    }
    return sections(bodies)
