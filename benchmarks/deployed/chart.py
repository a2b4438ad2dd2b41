"""Inference times as an SVG chart: a row for each case, and a mark for each tool."""

import math
from xml.sax.saxutils import escape

from deployed.report import Results, best_peer, cases_in

LEFT, WIDTH, MARGIN, LINE = 230, 480, 30, 20
BEST_PEER = "best other optimizer"
# Marks differ in shape and size, so that they can be told apart in grey and when they overlap.
MARKS = {
    BEST_PEER: '<rect x="-6" y="-6" width="12" height="12" fill="#cbd5e1"/>',
    "onnx": '<circle r="6" fill="none" stroke="#1d4ed8" stroke-width="2"/>',
    "ort": '<circle r="3.5" fill="#c2410c"/>',
}


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def mark(x: float, y: float, tool: str) -> str:
    return f'<g transform="translate({x:.0f} {y:.0f})">{MARKS[tool]}</g>'


def chart(results: Results) -> str:
    rows = {
        f"{name}, {case}": {
            tool: best_peer(result, case) if tool == BEST_PEER else result.ratio(case, tool)
            for tool in MARKS
        }
        for name, case, result in cases_in(results)
    }
    tenths = [10, *(10 * ratio for row in rows.values() for ratio in row.values() if ratio)]
    low, high = math.ceil(min(tenths)) - 1, math.floor(max(tenths)) + 1
    bottom = LINE * (len(rows) + 2)

    def place(ratio: float) -> float:
        return LEFT + WIDTH * (10 * ratio - low) / (high - low)

    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for column, tool in enumerate(reversed(MARKS)):
        parts += [mark(LEFT + 90 * column, LINE, tool), text(LEFT + 90 * column + 12, LINE, tool)]
    for tenth in range(low, high + 1):
        x, colour = place(tenth / 10), "#475569" if tenth == 10 else "#ddd"
        parts.append(f'<path d="M{x:.0f} {2 * LINE}V{bottom}" stroke="{colour}"/>')
        parts.append(text(x, bottom + LINE / 2, f"{tenth / 10:.1f}", "middle"))
    for number, (label, row) in enumerate(rows.items()):
        y = LINE * (number + 2.5)
        parts.append(text(10, y, label))
        parts.append(f'<path d="M{LEFT} {y:.0f}h{WIDTH}" stroke="#eee"/>')
        parts += [mark(place(ratio), y, tool) for tool, ratio in row.items() if ratio]
    title = "Inference time, beside the original's"
    parts.append(text(LEFT + WIDTH / 2, bottom + 1.5 * LINE, title, "middle"))
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + MARGIN}" '
        f'height="{bottom + 2.5 * LINE:.0f}" font-family="sans-serif" font-size="12">'
    )
    return "\n".join([f"{head}<title>{title}</title>", *parts, "</svg>\n"])
