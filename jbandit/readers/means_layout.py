"""Finding the header, the means and the names in a file of means."""

import re

from jbandit.errors import flag, listing
from jbandit.readers.cells import Row, is_missing, is_value, key, parse
from jbandit.readers.numbers import NumberReader
from jbandit.readers.sheet import Sheet

# The first kind of heading can be nothing but the means, and the second is taken only where no
# other column could hold them.
_MEAN = re.compile(r"((true|arm) )?(means?|mu|μ)( reward)?")
_MEAN_WORD = re.compile(r"(?!p val)(.* )?(means?|mu|p|rate|prob|probability)( .*)?")
_NAME = re.compile(r"names?|arms?|nodes?|id|.* (name|id)")
_NO_HEADING = re.compile(
    r"\W*\d.*|.?[.,]\d+|#\w.*|tb[acd]|pending|unknown|error|missing|none|.?inf"
)


def find_header(sheet: Sheet) -> None:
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


def _headed(sheet: Sheet, columns: list[int], *kinds: re.Pattern[str]) -> list[int]:
    headings = {c: key(re.sub(r"[(\[]?%[)\]]?", "", sheet.header.get(c))) for c in columns}
    return [c for c in columns if any(kind.fullmatch(headings[c]) for kind in kinds)]


def _values(sheet: Sheet, column: int) -> list[float | None]:
    """What a column holds where it is not missing; None for words."""
    return [parse(x) if is_value(x) else None for x in sheet.cells(column) if not is_missing(x)]


def _could_be_means(sheet: Sheet, column: int, numbers: NumberReader) -> bool:
    high = max(numbers.high, 100) if "%" in sheet.header.get(column) else numbers.high
    return all(x is not None and numbers.low <= x <= high for x in _values(sheet, column))


def _is_text(sheet: Sheet, column: int) -> bool:
    return 2 * (values := _values(sheet, column)).count(None) > len(values)


def is_one_row(sheet: Sheet, columns: list[int], numbers: NumberReader) -> bool:
    """Whether the arms run across the sheet."""
    across = len(sheet.rows) == 1 < len(columns) and not _headed(sheet, columns, _MEAN_WORD, _NAME)
    return across and all(_could_be_means(sheet, column, numbers) for column in columns)


def mean_column(sheet: Sheet, columns: list[int], numbers: NumberReader) -> int:
    if len(sure := _headed(sheet, columns, _MEAN) if len(columns) > 1 else columns) == 1:
        return sure[0]
    unnamed = [c for c in columns if not _headed(sheet, [c], _NAME)]
    numeric = [c for c in unnamed if not _is_text(sheet, c)]
    possible = [c for c in numeric if _values(sheet, c) and _could_be_means(sheet, c, numbers)]
    if len(columns) == 2 and len(numeric) < 2:
        return (numeric or unnamed or columns)[-1]
    # Beside two columns of counts, "p" may be a p-value.
    hinted = [c for c in _headed(sheet, possible, _MEAN_WORD) if len(sheet.label(c)) > 1]
    hinted = hinted if len(numeric) > 2 else _headed(sheet, possible, _MEAN_WORD)
    if len(possible) == 1 and (len(columns) == 2 or len(numeric) == 1 or hinted):
        return possible[0]
    cause = f"which column holds the means: {listing(map(sheet.label, numeric or columns), 8)}?"
    cause += f" Name two with {flag('successes_column')} and {flag('trials_column')}, or one"
    raise sheet.error(sheet.header.line or sheet.rows[0], cause, mean_column=None)


def name_column(sheet: Sheet, columns: list[int], used: list[int]) -> list[int]:
    others = [column for column in columns if column not in used]
    found = _headed(sheet, others, _NAME) or [c for c in others if _is_text(sheet, c)]
    if len(found := [c for c in found if _is_text(sheet, c)] or found) > 1:
        cause = f"which column names the arms: {listing(map(sheet.label, found), 8)}? Give it"
        raise sheet.error(sheet.header.line or sheet.rows[0], cause, arm_column=None)
    if not found and len(others) == 1 and others[0] < min(used):
        return others * (len(columns) == 2 or len(set(sheet.cells(*others))) == len(sheet.rows))
    index = columns[0] - 1  # which may hold the names
    return found or [index] * (index >= 0 and _is_text(sheet, index))


def refuse_a_lost_first_row(sheet: Sheet, mean: int) -> None:
    said = sheet.layout.get("header") or sheet.header.cells == ["", "0"]
    likely = said or _headed(sheet, sheet.columns(), _NAME, _MEAN_WORD)
    if not likely and _NO_HEADING.fullmatch((heading := sheet.header.get(mean)).lower()):
        cause = f"{heading!r} is neither a mean nor a likely heading; mend it, or call it a heading"
        raise sheet.error(sheet.header, cause, header=[True])
