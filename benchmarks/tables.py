"""Figures and tables in Markdown."""

from collections.abc import Iterable


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def duration(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1000)} ms"


def table(head: list[str], rows: Iterable[list[str]], words: int = 1) -> str:
    """The first `words` columns are aligned left, and the others right."""
    lines = ["| " + " | ".join(row) + " |" for row in (head, *rows)]
    return "\n".join([lines[0], "|" + "---|" * words + "--:|" * (len(head) - words), *lines[1:]])


def sections(bodies: dict[str, str]) -> str:
    return "\n".join(f"### {title}\n\n{body}\n" for title, body in bodies.items())
