"""The few forms that the pages are made of."""

import re
from collections.abc import Iterable, Sequence


def code(text: str) -> str:
    return f"`{text}`"


def anchor(heading: str) -> str:
    """The name that GitHub gives a heading, unless an earlier one has it."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def link(heading: str) -> str:
    """A link to a heading of the same page."""
    return f"[{heading}](#{anchor(heading)})"


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def sentence(text: str) -> str:
    return text if text.endswith(".") else f"{text}."


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A column in which every cell is empty is left out."""
    columns = [column for column in zip(headings, *rows, strict=True) if any(column[1:])]
    lines = [
        "| " + " | ".join(cell.replace("|", r"\|").replace("\n\n", "<br><br>") for cell in row) + " |"
        for row in zip(*columns, strict=True)
    ]
    return "\n".join([lines[0], "|" + "---|" * len(columns), *lines[1:]])
