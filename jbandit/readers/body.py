"""All the rows of a long sheet, as arrays."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jbandit.readers.cells import Pieces, Row, by_distinct, is_value
from jbandit.readers.files import WAY_ROUND
from jbandit.readers.names import Words
from jbandit.readers.numbers import NumberReader
from jbandit.readers.sheet import EMPTY_ROWS, Sheet

_LAST_CELLS = 2**14  # which are looked through for a footer


def read_body(
    sheet: Sheet,
    readers: Mapping[int, NumberReader | Words],
    most_rows: int,
    check_end: Callable[[list[Row], Pieces], None],
) -> dict[int, np.ndarray]:
    """What the readers make of their columns, without the rows that lack a value.

    `check_end` gets the last rows before they are read, and the columns above them.
    """
    pieces: Pieces = {c: [np.empty(0, np.float32)] for c in readers}
    kept, held = (sheet.layout.get("footer") or 0) + 50 + _LAST_CELLS // sheet.most_cells, []

    def read(frame: pd.DataFrame) -> None:
        found = {column: reader.read(frame[column], column) for column, reader in readers.items()}
        if len(lost := frame.index[missing := np.isnan(list(found.values())).any(axis=0)]):
            sheet.skipped.add("row{s} with a missing value", lost[0], len(lost))
        for column, values in found.items():
            pieces[column].append(values[~missing])
        if sum(map(len, pieces[column])) > most_rows:
            raise sheet.error(None, f"it is past the limit of {most_rows:,} rows; {WAY_ROUND}")

    for frame in _rows_of_data(sheet, readers):
        held.append(frame)
        while (spare := sum(map(len, held)) - kept) > 0:
            read((oldest := held.pop(0))[:spare])
            held[:0] = [oldest[spare:]] * (spare < len(oldest))
    rows = [_row(*cells) for frame in held for cells in frame.itertuples()]
    del rows[sheet.before_footer([row.line for row in rows], note=True) :]
    check_end(rows, pieces)
    for frame in held:
        read(frame.loc[: rows[-1].line])
    for reader in dict.fromkeys(readers.values()):
        reader.finish()
    if not sum(map(len, next(iter(pieces.values())))):
        raise sheet.error(None, "no row has all of its values")
    return {column: np.concatenate(pieces.pop(column)) for column in readers}


def _rows_of_data(sheet: Sheet, readers: Mapping[int, Any]) -> Iterator[pd.DataFrame]:
    """An empty row or a header shows in the first column that is read, and a long row past all."""
    width, first = sheet.most_cells, next(iter(readers))
    marks = {column: reader.plain_mark(column) for column, reader in readers.items()}
    span = max(width, *(row.span for row in sheet.rows + sheet.gaps)) + 1
    words = [column for column in range(span) if column >= width or not marks.get(column, ".")]
    headings = {"", *(cell for cell in sheet.header.cells if not is_value(cell))}
    mark = next(filter(None, marks.values()), ".")
    for frame in sheet.source.frames(sheet.rows[0].line, span, words, mark):
        odd = ~frame.iloc[:, width:].isin([""]).all(axis=1)
        if frame[first].dtype.kind not in "if":
            odd |= by_distinct(frame[first], lambda cell, _: cell in headings, bool)
        rows = [_row(*cells) for cells in frame[odd].itertuples()]
        for row in rows:
            sheet.check_width(row)
            if not row.cells:
                sheet.skipped.add(EMPTY_ROWS, row.line)
        yield frame.drop([row.line for row in rows if not row.cells or sheet.repeats_header(row)])


def _row(line: int, *cells: object) -> Row:
    return Row.of(line, list(map(str, cells)))
