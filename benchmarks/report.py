"""The benchmark's results as Markdown tables and an SVG chart."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from xml.sax.saxutils import escape

from cases import AWKWARD_SIZES, DEEP_SIZES, REAL, Outcome, Result

Results = dict[str, Result]
CHARTED = ("deep-3000", "heavy-400", "batchnorm-100")


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def duration(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1000)} ms"


def table(head: list[str], rows: Iterable[list[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (head, *rows)]
    return "\n".join([lines[0], "|---|" + "--:|" * (len(head) - 1), *lines[1:]])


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


def real_total(results: Results, tool: str, beside: str) -> Outcome:
    """Over the real models that both tools finished."""
    real = (name for name, result in results.items() if result.kind == REAL)
    shared = [name for name in real if outcome_of(results, name, beside).seconds]
    return Outcome(seconds=sum(outcome_of(results, name, tool).seconds or 0 for name in shared))


def growth(results: Results, kind: str, small: int, large: int) -> float | None:
    return ratio(outcome_of(results, f"{kind}-{large}"), outcome_of(results, f"{kind}-{small}"))


def targets(results: Results) -> Iterator[tuple[str, str, float, float | None]]:
    """What is measured, "at least" or "at most", the target and the figure."""
    for peer, times in (("onnxruntime", 10), ("onnxscript", 100), ("onnxslim", 100)):
        speedup = ratio(real_total(results, peer, "rwc"), real_total(results, "rwc", peer))
        yield f"Real models: times as fast as {peer}", "at least", times, speedup
    for case, most in (("heavy-400", 1.5), ("heavy-4000-external", 1.5), ("batchnorm-100", 3)):
        ours = outcome_of(results, case)
        yield f"{case}: times `cp`", "at most", most, ratio(ours, outcome_of(results, case, "cp"))
        if case.startswith("heavy"):
            yield f"{case}: MB of memory", "at most", 64, ours.megabytes
    for small, large in pairwise(DEEP_SIZES):
        times_longer = growth(results, "deep", small, large)
        yield f"deep-{large}: times deep-{small}", "at most", 13, times_longer
    for size in DEEP_SIZES:
        megabytes = outcome_of(results, f"deep-{size}").megabytes
        yield f"deep-{size}: KB a node", "at most", 1.5, megabytes and megabytes * 1024 / size
    idle, plain = (outcome_of(results, f"deep-100000{end}") for end in ("-idle-rules", ""))
    yield "deep-100000: times as long with 1,000 idle rules", "at most", 1.5, ratio(idle, plain)
    for kind, size in AWKWARD_SIZES.items():
        times_longer = growth(results, kind, size // 10, size)
        yield f"{kind}-{size}: times {kind}-{size // 10}", "at most", 13, times_longer


def target_rows(results: Results) -> Iterator[list[str]]:
    for what, side, target, seen in targets(results):
        if seen is not None:
            is_met = seen >= target if side == "at least" else seen <= target
            yield [what, f"{side} {target:g}", figure(seen), "yes" if is_met else "**no**"]


def markdown(results: Results, setting: dict[str, str]) -> str:
    tools = tools_in(results)
    sections = {
        "Targets": table(["Measure", "Target", "rwc", "Met"], target_rows(results)),
        "Time": per_tool(results, tools, lambda o: duration(o.seconds or 0)),
        "Peak memory, in MB": per_tool(results, tools, lambda o: figure(o.megabytes or 0)),
        "Nodes left": per_tool(results, [tool for tool in tools if tool != "cp"], nodes_left),
        "Setting": table(["Part", "Version"], map(list, setting.items())),
    }
    return "\n".join(f"### {title}\n\n{body}\n" for title, body in sections.items())


def chart_groups(results: Results) -> dict[str, dict[str, float]]:
    """Seconds by tool. The real models are those that every tool finished."""
    real = [result for result in results.values() if result.kind == REAL]
    whole = [result for result in real if all(o.seconds for o in result.tools.values())]
    groups = {f"{len(whole)} real models": whole} if whole else {}
    groups |= {name: [results[name]] for name in CHARTED if name in results}
    return {
        title: {
            tool: sum(result.tools[tool].seconds or 0 for result in members)
            for tool, outcome in members[0].tools.items()
            if outcome.seconds
        }
        for title, members in (groups or {name: [r] for name, r in results.items()}).items()
    }


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def chart(results: Results) -> str:
    """A dot for each time, on a logarithmic axis."""
    left, width, line = 130, 500, 18
    groups = chart_groups(results)
    powers = [math.log10(s) for group in groups.values() for s in group.values()] or [0]
    low, high = math.floor(min(powers)), math.floor(max(powers)) + 1
    height = line * (3 + sum(len(group) + 2 for group in groups.values()))

    def place(power: float) -> float:
        return left + width * (power - low) / (high - low)

    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for power in range(low, high + 1):
        parts.append(f'<path d="M{place(power):.0f} {line}V{height - 2 * line}" stroke="#ddd"/>')
        label = duration(10.0**power)
        parts.append(text(place(power), height - line, label, 'text-anchor="middle"'))
    y = 0
    for title, group in groups.items():
        y += 2 * line
        parts.append(text(10, y, title, 'font-weight="bold"'))
        for tool, seconds in group.items():
            y += line
            x, colour = place(math.log10(seconds)), "#c2410c" if tool == "rwc" else "#475569"
            parts.append(text(20, y, tool, f'fill="{colour}"'))
            parts.append(f'<circle cx="{x:.0f}" cy="{y - 4}" r="5" fill="{colour}"/>')
            parts.append(text(x + 10, y, duration(seconds), f'fill="{colour}"'))
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 70}" height="{height}" '
        'font-family="sans-serif" font-size="12"><title>Time to optimize a model</title>'
    )
    return "\n".join([head, *parts, "</svg>\n"])
