"""Fits a table to a terminal without cutting through a name, a number or an interval."""

import re
from collections.abc import Iterator, Sequence

GAP = 2
"""Blanks between two columns."""

_UNBROKEN = re.compile(r"\[[^\]]{,30}\]\S*|\S+")

Column = Sequence[str]


def fit(columns: Sequence[Column], width: int) -> Iterator[list[Column]]:
    """Tables whose cells hold line breaks. Columns that do not fit go on beside the first again."""
    first, *rest = columns
    table = [first]
    for column in rest:
        if len(table) > 1 and _total([_narrowest(each) for each in (*table, column)]) > width:
            yield _wrapped(table, width)
            table = [first]
        table.append(column)
    yield _wrapped(table, width)


def wrap(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    lines: list[str] = []
    for word in _UNBROKEN.findall(text):
        if lines and len(lines[-1]) + 1 + len(word) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return "\n".join(lines)


def _wrapped(table: Sequence[Column], width: int) -> list[Column]:
    """The widest columns give way first."""
    floors = [_narrowest(column) for column in table]
    widths = [min(max(map(len, column)), width) for column in table]
    while _total(widths) > width and (slack := [i for i, w in enumerate(widths) if w > floors[i]]):
        widths[max(slack, key=widths.__getitem__)] -= 1
    return [[wrap(cell, widths[index]) for cell in column] for index, column in enumerate(table)]


def _narrowest(column: Column) -> int:
    return max((len(word) for cell in column for word in _UNBROKEN.findall(cell)), default=0)


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + GAP * (len(widths) - 1)
