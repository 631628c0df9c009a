"""Where a text table starts, what separates its cells, and what its columns are called."""

import csv
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from ..errors import InputError

DELIMITERS = "\t;|,"  # of two that fit equally well, the earlier is less likely to be part of a cell
NUMBER = r"[-+]?((\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|(?i:nan|inf))"
JUDGED_ROWS = 200


class Layout(NamedTuple):
    delimiter: str
    skipped: int  # lines before the first row
    names: list[str]
    decimal_comma: bool


class _Row(NamedTuple):
    start: int  # its first line
    stop: int
    cells: list[str]


def _rows(lines: list[str], delimiter: str) -> list[_Row]:
    """The first rows that are neither blank nor comments."""
    reader, rows, start = csv.reader(lines, delimiter=delimiter), list[_Row](), 0
    for cells in islice(reader, 5 * JUDGED_ROWS):
        if any(map(str.strip, cells)) and not (lines[start].startswith("#") and not rows):
            rows.append(_Row(start, reader.line_num, [cell.strip() for cell in cells]))
        start = reader.line_num
    return rows[:JUDGED_ROWS]


def _usual_width(rows: list[_Row]) -> tuple[int, int]:
    """The commonest number of cells, and the number of rows that have it."""
    return max(Counter(len(row.cells) for row in rows).items(), key=lambda item: item[::-1], default=(0, 0))


def _mostly_numbers(cells: list[str]) -> bool:
    return 2 * sum(bool(re.fullmatch(NUMBER, cell)) for cell in cells) > sum(map(bool, cells))


def _delimiter(lines: list[str]) -> str:
    """The mark that splits most rows alike. A single column is read as if it had semicolons."""
    usual = {mark: _usual_width(_rows(lines, mark)) for mark in DELIMITERS}
    if not (fitting := [mark for mark in usual if usual[mark][0] > 1]):
        return " " if _usual_width(_rows(lines, " "))[0] > 1 else ";"
    best = max(fitting, key=lambda mark: usual[mark][1])
    top = _rows(lines, best)[:2]
    decimals = best == "," and usual[best][0] == 2 and len(top[0].cells) == 1 and _mostly_numbers(top[1].cells)
    return ";" if decimals else best


def find_layout(lines: list[str], source: str) -> Layout:
    """From the first lines of a file. Titles and # comments above the table are passed over."""
    delimiter = _delimiter(lines)
    if not (rows := _rows(lines, delimiter)):
        raise InputError(f"{source}: cannot be read: it holds no table")
    width, _ = _usual_width(rows)
    filled = sorted(sum(map(bool, row.cells)) for row in rows)[len(rows) // 2]
    first = next((row for row in rows if 2 * sum(map(bool, row.cells)) > filled or row.cells[:1] == [""]), rows[0])
    header, skipped = first.cells, first.stop
    if _mostly_numbers(header) and header != [str(i) for i in range(max(width, 2))]:  # pandas' default names
        above = lines[first.start - 1] if first.start else ""
        comment = _rows([above.lstrip("# ")], delimiter) if above.startswith("#") else []  # NumPy's kind of header
        header, skipped = comment[0].cells if comment and len(comment[0].cells) == width else [""] * width, first.start
    names = [name or f"c{i}" for i, name in enumerate(header)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{source}: has more than one column called '{repeated[0]}'")
    commas = any(re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", cell) for row in rows for cell in row.cells)
    return Layout(delimiter, skipped, names, commas and delimiter == ";")
