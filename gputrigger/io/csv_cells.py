"""The cells of a text table, as numbers or as text."""

from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .csv_layout import NO_WORD, NUMBER

MISSING = pa.array(NO_WORD)
_FORMULA = r"'*[=+@\t\r-]"  # what a spreadsheet would run


def _every(cells: Any, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, f"^({pattern})$")).as_py())


def _could_be_thousands(cells: Any, mark: str) -> bool:
    """Whether every cell with the mark looks like 1,234, which is one number or a thousand times more."""
    return _every(cells.filter(pc.match_substring(cells, mark)), rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+")


def _numbers(cells: Any, decimal_comma: bool) -> Any:
    """Raises for what is no number, and gives None where a number would lose digits or be a guess."""
    for whole in (pa.int64(), pa.uint64()) if not cells.null_count and _every(cells[:1], r"-?\d+") else ():
        with suppress(pa.ArrowInvalid):
            values = cells.cast(whole)
            return values if values.cast(cells.type).equals(cells) else None  # 007 is a name
    if decimal_comma and _could_be_thousands(cells, "."):
        return None
    values = cells.cast(pa.float64()).fill_null(float("nan"))
    too_long = (pc.max(pc.abs(values)).as_py() or 0) >= 2**53 and _every(cells, r"-?\d+")
    return None if too_long else values


def typed(cells: Any, decimal_comma: bool) -> Any:
    """A column of text as integers, floats with NaN for missing cells, truth values, or else text."""
    with suppress(pa.ArrowInvalid):
        if (values := _numbers(cells, decimal_comma)) is not None:
            return values
    cells = pc.utf8_trim_whitespace(cells)
    given = pc.if_else(pc.is_in(cells, MISSING), None, cells)
    with suppress(pa.ArrowInvalid):
        plain = pc.replace_substring(given, "\N{MINUS SIGN}", "-")
        commas = pc.any(pc.match_substring(plain, ",")).as_py()
        if commas and (decimal_comma or not _could_be_thousands(plain, ",")):
            plain, decimal_comma = pc.replace_substring(plain, ",", "."), False
        if (values := _numbers(plain, decimal_comma)) is not None:
            return values
    if len(cells) and _every(cells, "(?i:true|false)"):
        return cells.cast(pa.bool_())
    return pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1")


def inert(cells: Any) -> Any:
    """Text that a spreadsheet would run as a formula, behind the apostrophe that `typed` takes off again."""
    number = pc.match_substring_regex(cells, f"^{NUMBER}$")
    return pc.if_else(number, cells, pc.replace_substring_regex(cells, f"^({_FORMULA})", r"'\1"))
