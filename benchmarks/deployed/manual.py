"""Writing the results into the manual, between `<!-- benchmark NAME -->` and `<!-- end -->`."""

import re
import statistics
import textwrap
from collections.abc import Iterable
from pathlib import Path

from deployed import report
from deployed.chart import chart
from deployed.report import Results
from deployed.tools import PACKS, PEERS, TOOLS
from tables import duration

PAGES = ("README.md", "docs/performance.md", "docs/packs/ort.md")
CHART = "docs/performance.svg"
BLOCK = re.compile(r"^<!-- benchmark (\S+) -->\n.*?^<!-- end -->$", re.M | re.S)
WIDTH = 120
HIGHLIGHTS = {
    "a token of SmolLM2 on a cache of 2,048": ("smollm2", "cache of 2048"),
    "DistilBERT": ("distilbert", "128 tokens"),
    "Keras' MobileNetV3": ("keras-mobilenet", "224x224"),
    "ResNet-50": ("resnet50", "224x224"),
}


def mean(ratios: Iterable[float | None]) -> str:
    """Where a tool has no right result, its user keeps the original."""
    return f"{statistics.geometric_mean(ratio or 1 for ratio in ratios):.2f}"


def speed_summary(results: Results) -> str:
    cases = [(result, case) for _, case, result in report.cases_in(results)]
    means = {pack: mean(result.ratio(case, pack) for result, case in cases) for pack in PACKS}
    peers = mean(report.best_peer(result, case) for result, case in cases)
    *examples, last = (
        f"{report.ratio_cell(results[name], case, 'ort')} for {words}"
        for words, (name, case) in HIGHLIGHTS.items()
    )
    return (
        f"On {len(results)} full-size models in ONNX Runtime, inference takes {means['ort']} of "
        f"the original's time after `ort`, {means['onnx']} after `onnx`, and {peers} "
        "after the best other optimizer for each case, as geometric means. "
        f"`ort` gives {', '.join(examples)}, and {last}."
    )


def cost_summary(results: Results) -> str:
    def left(tools: Iterable[str]) -> int:
        return sum(min(report.kept_nodes(r, tool) for tool in tools) for r in results.values())

    times = sorted(filter(None, (report.times_default(results, peer) for peer in PEERS)))
    return (
        f"Of their {sum(result.nodes for result in results.values()):,} nodes, `default` leaves "
        f"{left(['default']):,}, `ort` {left(['ort']):,}, and the best other optimizer for each "
        f"model {left(PEERS):,}. `default` rewrites them all in "
        f"{duration(report.cpu_seconds(results, 'default', 'default'))} of CPU time and at most "
        f"{report.peak_megabytes(results, 'default'):,.0f} MB; the others take "
        f"{times[0]:.0f} to {times[-1]:.0f} times as long."
    )


def blocks(results: Results, setting: dict[str, str]) -> dict[str, str]:
    optimizers = [*PACKS, *PEERS]
    summaries = (speed_summary(results), cost_summary(results))
    return {
        "summary": "\n\n".join(textwrap.fill(text, WIDTH) for text in summaries),
        "inference": report.inference(results, list(TOOLS)),
        "ort": report.inference(results, ["default", "ort", "onnxscript-ort", "transformers"]),
        "slowdowns": report.slowdowns(results),
        "totals": report.totals(results, optimizers),
        "nodes": report.nodes_left(results, optimizers),
        "costs": report.costs(results, optimizers),
        "models": report.catalog(results),
        "setting": report.versions(setting),
    }


def update(root: Path, results: Results, setting: dict[str, str]) -> None:
    texts = blocks(results, setting)

    def filled(block: re.Match[str]) -> str:
        return f"<!-- benchmark {block[1]} -->\n\n{texts[block[1]]}\n\n<!-- end -->"

    for page in PAGES:
        (root / page).write_text(BLOCK.sub(filled, (root / page).read_text("utf-8")), "utf-8")
    (root / CHART).write_text(chart(results), "utf-8")
