"""Finding the header, the means and the names in a file of means."""

import re

from jbandit.errors import listing
from jbandit.readers.cells import Row, is_missing, is_value, key, parse
from jbandit.readers.numbers import NumberReader
from jbandit.readers.options import flag
from jbandit.readers.sheet import Sheet

# The first kind of heading can be nothing but the means, and the second is taken only where no
# other column could hold them.
_MEAN = re.compile(r"((true|arm) )?(means?|mu|μ)( reward)?")
_CHANCE = re.compile(r"(success )?(rate|prob|probability)")
_MEAN_WORD = re.compile(r"(?!p val)(.* )?(means?|mu|p|rate|prob|probability)( .*)?")
_NO_MEAN = re.compile(r"se|sd|std|(std\.? ?|standard )(error|dev|deviation)|weight|dose")
_NAME = re.compile(r"names?|arms?|nodes?|id|(arm|node) (name|id)|label")
_NAME_WORD = re.compile(r"(.* )?(names?|arms?|nodes?|id)( .*)?")
_NO_HEADING = re.compile(
    r"\W*\d.*|.?[.,]\d+|#\w.*|tb[acd]|pending|unknown|error|missing|none|[+-]?inf"
)


def find_means_header(sheet: Sheet) -> None:
    _rejoin_decimal_commas(sheet)
    width = sheet.width
    if sheet.rows[0].cells == ["", "0"]:  # as pandas heads a Series
        sheet.take_header(0)
    else:
        sheet.find_header(lambda row: len(row.cells) >= width and any(map(is_value, row.cells)))


def _rejoin_decimal_commas(sheet: Sheet) -> None:
    """One column of 0,5 and 0,25 was split at its commas: no two arms can both be named 0."""
    split = [row for row in sheet.rows if len(row.cells) > 1]
    fractions = all(re.fullmatch(r"[01],\d+%?", ",".join(row.cells)) for row in split)
    firsts = [row.cells[0] for row in split]
    repeats = len(set(firsts)) < len(firsts) or (split and sheet.layout.get("decimal") == ",")
    if sheet.delimiter == "," and fractions and repeats and not sheet.layout.get("delimiter"):
        sheet.rows = [Row(row.line, [",".join(row.cells)], 1) for row in sheet.rows]
        sheet.delimiter = ";"


def _heading(sheet: Sheet, column: int) -> str:
    return key(re.sub(r"[(\[]?%[)\]]?", "", sheet.header.get(column)))


def _headed(sheet: Sheet, columns: list[int], *kinds: re.Pattern[str]) -> list[int]:
    return [c for c in columns if any(kind.fullmatch(_heading(sheet, c)) for kind in kinds)]


def _values(sheet: Sheet, column: int) -> list[float | None]:
    """What a column holds where it is not missing; None for words."""
    cells = (row.get(column) for row in sheet.rows)
    return [parse(cell) if is_value(cell) else None for cell in cells if not is_missing(cell)]


def _could_be_means(sheet: Sheet, column: int, numbers: NumberReader) -> bool:
    values, high = _values(sheet, column), numbers.high
    high = max(high, 100) if "%" in sheet.header.get(column) else high
    return bool(values) and all(x is not None and numbers.low <= x <= high for x in values)


def _is_text(sheet: Sheet, column: int) -> bool:
    values = _values(sheet, column)
    return 2 * values.count(None) > len(values)


def is_one_row(sheet: Sheet, columns: list[int], numbers: NumberReader) -> bool:
    """Whether the arms run across the sheet."""
    if len(sheet.rows) > 1 or len(columns) < 2 or _headed(sheet, columns, _MEAN, _CHANCE, _NAME):
        return False
    return all(_could_be_means(sheet, c, numbers) or not _values(sheet, c) for c in columns)


def find_mean_column(sheet: Sheet, columns: list[int], numbers: NumberReader) -> int:
    if len(sure := _headed(sheet, columns, _MEAN) if len(columns) > 1 else columns) == 1:
        return sure[0]
    named = _headed(sheet, columns, _NAME)
    numeric = [c for c in columns if c not in named and not _is_text(sheet, c)]
    numeric = [c for c in numeric if not _headed(sheet, [c], _NO_MEAN)] or numeric
    possible = [c for c in numeric if _could_be_means(sheet, c, numbers)]
    if len(columns) == 2 and len(numeric) < 2:
        return (numeric or [c for c in columns if c not in named] or columns)[-1]
    if len(columns) == 2 and possible != columns[:1] and _numbers_the_arms(sheet, columns[0]):
        return columns[1]
    # Beside two columns of counts, "p" or "dropout rate" may be anything.
    chances = _headed(sheet, possible, _MEAN_WORD if len(numeric) < 3 else _CHANCE)
    if len(possible) == 1 and (len(columns) == 2 or len(numeric) == 1 or chances):
        return possible[0]
    raise sheet.error(
        sheet.header.line or sheet.rows[0],
        f"which column holds the means: {listing(map(sheet.label, numeric or columns), 8)}? "
        f"Name it with {flag('mean_column')}, or name two with {flag('successes_column')} and "
        f"{flag('trials_column')}",
    )


def _numbers_the_arms(sheet: Sheet, column: int) -> bool:
    ids = _values(sheet, column)
    return len(set(ids)) == len(ids) and all(x is None or x % 1 == 0 for x in ids)


def find_name_column(sheet: Sheet, columns: list[int], used: list[int]) -> list[int]:
    others = [column for column in columns if column not in used]
    found = _headed(sheet, others, _NAME)
    found = [c for c in found if _heading(sheet, c) != "label"] or found
    found = found or _headed(sheet, others, _NAME_WORD) or [c for c in others if _is_text(sheet, c)]
    found = found if len(found) < 2 else [c for c in found if _is_text(sheet, c)] or found
    if len(found) > 1:
        raise sheet.error(
            sheet.header.line or sheet.rows[0],
            f"which column names the arms: {listing(map(sheet.label, found), 8)}? "
            f"Give it with {flag('arm_column')}",
        )
    if not found and len(others) == 1 and others[0] < min(used):
        cells = [row.get(others[0]) for row in sheet.rows]
        return others if len(columns) == 2 or len(set(cells)) == len(cells) else []
    if not found and columns[0] > 0 and _is_text(sheet, columns[0] - 1):
        return [columns[0] - 1]  # the index holds the names
    return found


def refuse_a_lost_first_row(sheet: Sheet, mean: int) -> None:
    heading = sheet.header.get(mean)
    if sheet.layout.get("header") or not sheet.headed or sheet.header.cells == ["", "0"]:
        return
    if _NO_HEADING.fullmatch(heading.lower()) and not _headed(
        sheet, sheet.columns(), _NAME, _MEAN_WORD
    ):
        raise sheet.error(
            sheet.header,
            f"{heading!r} is neither a mean nor a likely heading; "
            f"mend it, or give {flag('header', True)}",
        )
