"""The results on full-size models, as Markdown tables."""

from collections.abc import Callable, Iterable, Iterator

from deployed.catalog import MODELS
from deployed.inference import Costs
from deployed.tools import CONTROL, PACKS, PEERS, TOOLS
from deployed.trial import Result
from measure import Outcome
from tables import duration, figure, sections, table

Results = dict[str, Result]
FUSING_PACKS = ("onnx", "ort")
MOST_SLOWDOWN = 1.03  # Of a fusing pack, beside `default`.
PROFILED_OPERATORS = 14
ABSENT = "-"


def title(tool: str) -> str:
    return f"`{tool}`" if tool in PACKS else tool


def tools_in(results: Results) -> list[str]:
    used = dict.fromkeys(tool for result in results.values() for tool in result.tools)
    return [*(tool for tool in TOOLS if tool in used), *(t for t in used if t not in TOOLS)]


def cases_in(results: Results) -> Iterator[tuple[str, str, Result]]:
    return ((name, case, result) for name, result in results.items() for case in result.times)


def faults(results: Results) -> Iterator[tuple[str, str, Outcome]]:
    for name, result in results.items():
        yield from ((name, t, o) for t, o in result.tools.items() if o.verdict != "right")


def ratio_cell(result: Result, case: str, tool: str) -> str:
    ratio = result.ratio(case, tool)
    return f"{ratio:.2f}" if ratio else result.tools.get(tool, Outcome(ABSENT)).verdict


def best_peer(result: Result, case: str) -> float | None:
    return min(filter(None, (result.ratio(case, peer) for peer in PEERS)), default=None)


def inference(results: Results, tools: list[str]) -> str:
    rows = (
        [name, case, duration(result.seconds(case)), *(ratio_cell(result, case, t) for t in tools)]
        for name, case, result in cases_in(results)
    )
    return table(["Model", "Case", "Original", *map(title, tools)], rows, words=2)


def is_met(result: Result, case: str, tools: Iterable[str], target: float) -> bool:
    """Judged on the figures as they are printed."""
    ratios = (result.ratio(case, tool) for tool in tools)
    return all(ratio is not None and round(ratio, 2) <= target for ratio in ratios)


def targets(results: Results) -> str:
    packs = [pack for pack in FUSING_PACKS if pack in tools_in(results)]
    rows = []
    for name, case, result in cases_in(results):
        if packs and (target := MODELS[name].targets.get(case)):
            met = "yes" if is_met(result, case, packs, target) else "**no**"
            cells = (ratio_cell(result, case, pack) for pack in packs)
            rows.append([name, case, f"{target:.2f}", *cells, met])
    return table(["Model", "Case", "Target", *map(title, packs), "Met"], rows, 2) if rows else ""


def slowdowns(results: Results) -> str:
    ratios = {
        f"`{pack}` on {name}, {case}": ratio
        for name, case, result in cases_in(results)
        for pack in FUSING_PACKS
        if (ratio := result.ratio(case, pack, "default"))
    }
    if not ratios:
        return ""
    limit = f"over {MOST_SLOWDOWN - 1:.0%} slower than `default`"
    slow = [f"- {what}: {r:.3f}" for what, r in ratios.items() if r > MOST_SLOWDOWN]
    if slow:
        return "\n".join([f"These are {limit}, as ratios to its time:", "", *slow])
    worst = max(ratios, key=ratios.__getitem__)
    return f"No pack is {limit}. The highest ratio to its time is {ratios[worst]:.3f}, for {worst}."


def per_model(results: Results, tools: list[str], cell: Callable[[Outcome], str]) -> str:
    def row(name: str, result: Result) -> list[str]:
        outcomes = (result.tools.get(tool, Outcome(ABSENT)) for tool in tools)
        return [name, f"{result.nodes:,}", *(cell(o) if o.seconds else o.verdict for o in outcomes)]

    return table(["Model", "Nodes", *map(title, tools)], (row(*item) for item in results.items()))


def nodes_left(results: Results, tools: list[str]) -> str:
    return per_model(
        results, tools, lambda o: f"{o.nodes:,}" if o.verdict == "right" else o.verdict
    )


def costs(results: Results, tools: list[str]) -> str:
    def cell(outcome: Outcome) -> str:
        return f"{duration(outcome.cpu_seconds or 0)}, {outcome.megabytes:,.0f} MB"

    return per_model(results, tools, cell)


def kept_nodes(result: Result, tool: str) -> int:
    """A model that a tool fails on, or gets wrong, keeps all its nodes."""
    outcome = result.tools.get(tool, Outcome())
    return outcome.nodes if outcome.verdict == "right" and outcome.nodes else result.nodes


def cpu_seconds(results: Results, tool: str, beside: str) -> float:
    """Over the models for which both tools wrote a file."""
    pairs = (
        [r.tools.get(t, Outcome()).cpu_seconds for t in (tool, beside)] for r in results.values()
    )
    return sum(ours for ours, theirs in pairs if ours and theirs)


def times_default(results: Results, tool: str) -> float | None:
    base = cpu_seconds(results, "default", tool)
    return cpu_seconds(results, tool, "default") / base if base else None


def peak_megabytes(results: Results, tool: str) -> float:
    return max(result.tools.get(tool, Outcome()).megabytes or 0 for result in results.values())


def totals(results: Results, tools: list[str]) -> str:
    def row(tool: str) -> list[str]:
        errors = [result.errors[tool] for result in results.values() if tool in result.errors]
        times = times_default(results, tool)
        return [
            title(tool),
            duration(cpu_seconds(results, tool, tool)),
            figure(times) if times else ABSENT,
            f"{peak_megabytes(results, tool):,.0f} MB",
            f"{sum(kept_nodes(result, tool) for result in results.values()):,}",
            f"{len(errors)} of {sum(tool in result.tools for result in results.values())}",
            f"{max(errors):.0e}" if errors else ABSENT,
        ]

    head = ["Tool", "CPU time", "Times `default`'s", "Peak memory", "Nodes left", "Right"]
    return table([*head, "Largest error"], map(row, tools))


def catalog(names: Iterable[str]) -> str:
    rows = ([n, str(MODELS[n].source), "; ".join(MODELS[n].workload.cases)] for n in names)
    return table(["Model", "Source", "Cases"], rows, words=3)


def versions(setting: dict[str, str]) -> str:
    return table(["Part", "Version"], map(list, setting.items()))


def profile(subject: str, profiles: dict[str, Costs]) -> str:
    most: dict[str, float] = {}
    for operators in profiles.values():
        for op, (_, seconds) in operators.items():
            most[op] = max(most.get(op, 0), seconds)

    def row(label: str, ops: list[str]) -> list[str]:
        found = (
            [operators[op] for op in ops if op in operators] for operators in profiles.values()
        )
        sums = ((sum(count for count, _ in f), sum(seconds for _, seconds in f)) for f in found)
        return [
            label,
            *(f"{duration(time)} ({count})" if count else ABSENT for count, time in sums),
        ]

    ranked = sorted(most, key=most.__getitem__, reverse=True)
    rows = [row(op, [op]) for op in ranked[:PROFILED_OPERATORS]]
    rows += [row("Others", ranked[PROFILED_OPERATORS:]), row("All", ranked)]
    return sections({f"Profile of {subject}": table(["Operator (nodes)", *profiles], rows)})


def markdown(results: Results, setting: dict[str, str]) -> str:
    tools = tools_in(results)
    optimizers = [tool for tool in tools if tool in TOOLS and tool != CONTROL]
    bodies = {
        "Inference time, beside the original's": inference(results, tools),
        "Targets": targets(results),
        "Beside `default`": slowdowns(results),
        "Faults": "\n".join(
            f"- {name}, {title(tool)}: {outcome.verdict}: {' '.join(outcome.detail.split())}"
            for name, tool, outcome in faults(results)
        ),
    }
    if optimizers:
        bodies["Optimizers"] = totals(results, optimizers)
        bodies["Nodes left"] = nodes_left(results, optimizers)
        bodies["CPU time and peak memory"] = costs(results, optimizers)
    bodies["Setting"] = versions(setting)
    return sections({heading: body for heading, body in bodies.items() if body})
