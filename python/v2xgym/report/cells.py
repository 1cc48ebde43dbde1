"""Rows that hold users' text, made safe to open in a spreadsheet."""

import math

from v2xgym.report.files import Rows

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def spreadsheet_rows(rows: Rows) -> Rows:
    """Text that would run as a formula gets a leading apostrophe, and NaN becomes an empty cell."""
    return [{name: _cell(value) for name, value in row.items()} for row in rows]


def _cell(value: object) -> object:
    if isinstance(value, str):
        text = value.encode(errors="backslashreplace").decode()
        return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
    return None if isinstance(value, float) and math.isnan(value) else value
