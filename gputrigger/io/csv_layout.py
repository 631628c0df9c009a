"""Where a text table starts, what separates its cells, and what its columns are called."""

import csv
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from ..errors import InputError

DELIMITERS = "\t;|,"  # of two that fit equally well, the earlier is less likely to be part of a cell
NUMBER = r"[-+]?((\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|(?i:nan|inf))"
NO_WORD = ("", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None")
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
    aligned = delimiter == " "
    reader = csv.reader(map(str.strip, lines) if aligned else lines, delimiter=delimiter, skipinitialspace=aligned)
    rows, start = list[_Row](), 0
    for cells in islice(reader, 5 * JUDGED_ROWS):
        if any(map(str.strip, cells)) and not (lines[start].startswith("#") and not rows):
            rows.append(_Row(start, reader.line_num, [cell.strip() for cell in cells]))
        start = reader.line_num
    return rows[:JUDGED_ROWS]


def _usual_width(rows: list[_Row]) -> tuple[int, int]:
    """The commonest number of cells, and the number of rows that have it."""
    return max(Counter(len(row.cells) for row in rows).items(), key=lambda item: item[::-1], default=(0, 0))


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell))


def _mostly_numbers(cells: list[str]) -> bool:
    return 2 * sum(map(_is_number, cells)) > sum(cell not in NO_WORD for cell in cells)


def _is_header(cells: list[str], below: list[list[str]]) -> bool:
    """Words above a column of numbers make one, and so do pandas' default names 0, 1, 2."""
    numbers = [cell for cell in cells if _is_number(cell)]
    if not numbers or numbers == [str(i) for i in range(max(len(numbers), 2))]:
        return True
    words = [i for i, cell in enumerate(cells) if cell not in NO_WORD and not _is_number(cell)]
    return any(_mostly_numbers([row[i] for row in below]) for i in words)


def _is_title(cells: list[str], width: int, filled: int) -> bool:
    """A spreadsheet pads a title with empty cells."""
    sparse = 2 * sum(map(bool, cells)) <= filled and cells[0] != "" and not any(map(_is_number, cells))
    return len(cells) != width or sparse


def _decimal_comma(cells: list[str]) -> bool:
    """Whether some cells have one, and none plainly has a decimal point."""
    points = [
        cell for cell in cells if "." in cell and _is_number(cell) and not re.fullmatch(r"-?\d{1,3}\.\d{3}", cell)
    ]
    return not points and any("," in cell and _is_number(cell) for cell in cells)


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
    at = next((i for i, row in enumerate(rows) if not _is_title(row.cells, width, filled)), 0)
    first, header, skipped = rows[at], rows[at].cells, rows[at].stop
    if not _is_header(header, [row.cells for row in rows[at + 1 :] if len(row.cells) == width]):
        if at and len(rows[at - 1].cells) > max(width / 2, 1) and all(rows[at - 1].cells[:2]):
            raise InputError(f"{source}: its header has {len(rows[at - 1].cells)} cells, but its rows have {width}")
        above = lines[first.start - 1] if first.start else ""
        comment = _rows([above.lstrip("# ")], delimiter) if above.startswith("#") else []  # NumPy's kind of header
        named = comment and len(comment[0].cells) == width
        header, skipped = comment[0].cells if named else [f"c{i}" for i in range(width)], first.start
    names = [name or f"Unnamed: {i}" for i, name in enumerate(header)]  # as in pandas
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{source}: has more than one column called '{repeated[0]}'")
    commas = delimiter == ";" and _decimal_comma([cell for row in rows for cell in row.cells])
    return Layout(delimiter, skipped, names, commas)
