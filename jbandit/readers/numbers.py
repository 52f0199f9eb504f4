"""Reading a cell as a number, however it was typed."""

import functools
import re
from decimal import Decimal

from jbandit.problems.arms import checked_range
from jbandit.readers.sheet import Row, Sheet

MISSING = {"", "na", "n/a", "nan", "null", "<na>", "#n/a", "-", "?", "."}
_WORDS = dict.fromkeys(["true", "t", "yes", "y"], 1.0) | dict.fromkeys(
    ["false", "f", "no", "n"], 0.0
)
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,3})?)\s*(%?)")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


@functools.lru_cache(maxsize=4096)
def parse(cell: str) -> float | None:
    """The value of 0.5, 0,5, 50%, TRUE, no and the like; None for anything else."""
    cell = cell.lower().replace("−", "-")
    if match := _NUMBER.fullmatch(cell):
        return float(Decimal(match[1].replace(",", ".")).scaleb(-2 * len(match[2])))
    return _WORDS.get(cell)


def is_value(cell: str) -> bool:
    """Whether a cell is a number or stands for a missing one, as opposed to a heading."""
    return parse(cell) is not None or (cell != "" and cell.lower() in MISSING)


def read_column(
    sheet: Sheet, column: int, what: str, reward_range: tuple[float, float] | None = None
) -> list[float]:
    """A column of means or rewards, all present, unambiguous and within range."""
    low, high = checked_range(reward_range)
    heading = sheet.name(column)
    where = f"in column {heading!r}" if heading else f"in column {column + 1}"
    cells = {row.get(column) for row in sheet.rows}
    # A mark is known to be decimal by the file's kind, or from a cell such as 0,5.
    decimal = {mark for mark in ".," for c in cells if mark in c and not _THOUSANDS.fullmatch(c)}
    decimal |= {"."} if sheet.delimiter != ";" and "," not in decimal else set()

    def read(row: Row) -> float:
        cell = row.get(column)
        if cell.lower() in MISSING:
            raise sheet.error(row, f"the {what} {where} is missing; fill it in or remove the row")
        if (value := parse(cell)) is None:
            raise sheet.error(row, f"{cell!r} {where} is not a number, TRUE/FALSE or yes/no")
        grouped = _THOUSANDS.fullmatch(cell)
        if grouped and grouped[1] not in decimal and low <= value * 1000 <= high:
            raise sheet.error(
                row, f"{cell!r} could be {value:g} or {value * 1000:g}; drop thousands separators"
            )
        if "%" in cell and high > 1:
            raise sheet.error(row, f"{cell!r} means {value:g}; drop the % signs or the range")
        if "%" in heading and "%" not in cell and reward_range is None:
            if max(parse(other) or 0 for other in cells) <= 1:
                raise sheet.error(
                    row, f"is {cell!r} {where} a percentage? Add % signs, or rename it"
                )
            value = parse(cell + "%") or 0.0
        if not low <= value <= high:
            advice = "; state the range (--reward-range, or reward_range=)"
            advice *= what == "reward" and reward_range is None
            raise sheet.error(
                row, f"the {what} {cell} {where} is outside [{low:g}, {high:g}]{advice}"
            )
        return value

    values: dict[str, float] = {}
    for row in sheet.rows:
        if row.get(column) not in values:
            values[row.get(column)] = read(row)
    return [values[row.get(column)] for row in sheet.rows]
