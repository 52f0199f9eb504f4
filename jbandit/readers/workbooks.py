"""The rows of a workbook from Excel or LibreOffice. calamine does the parsing."""

import io
import itertools
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from jbandit.errors import InputError, flag, listing, suggestion
from jbandit.readers.cells import Row, is_value
from jbandit.readers.files import WAY_ROUND, File
from jbandit.readers.options import Layout

MAX_CELLS = 10_000_000
_NO_VALUE = re.compile(rb'<c r="(\w+)"[^>]*><f[^<]*</f>(?:<v ?/>|<v>0?</v>|</c>)')


class Workbook:
    delimiter = ""

    def __init__(self, file: File, layout: Layout) -> None:
        try:
            self._sheets = _load(file, layout.get("sheet"))
        except (InputError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in calamine is no Exception
            raise InputError(f"{file.path} is not a readable workbook ({error})") from None
        self._stacked = layout.get("sheet") == "*"

    def rows(self) -> Iterator[Row]:
        """Sheets that are stacked get a first column of their names, headed in their top rows."""
        lines = itertools.count(1)
        for name, rows in self._sheets.items():
            mark = "sheet"
            for number, cells in enumerate((list(map(_text, values)) for values in rows), 1):
                if number == len(rows) and not any(cells):  # only an error keeps such a row in use
                    cells = ["#N/A"] * len(cells)
                if self._stacked and any(cells):
                    cells, mark = [name if any(map(is_value, cells)) else mark, *cells], name
                yield Row.of(next(lines), cells)

    def frames(self, first: int, width: int, *_: object) -> Iterator[pd.DataFrame]:
        cells = {row.line: row.cells for row in self.rows() if row.line >= first}
        frame = pd.DataFrame(list(cells.values()), list(cells), dtype=object)
        yield frame.reindex(columns=range(max(width, frame.shape[1]))).astype(object).fillna("")


def _load(file: File, wanted: str | None) -> dict[str, list[list[Any]]]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
    shown = {p.name: p.visible for p in book.sheets_metadata if p.typ == SheetTypeEnum.WorkSheet}
    pages = {name: book.get_sheet_by_name(name) for name in shown}
    filled = [name for name in pages if pages[name].height]
    chosen = [name for name in filled if shown[name] == SheetVisibleEnum.Visible] or filled
    if wanted not in (None, "*"):
        chosen = [name for name in pages if name.casefold() == str(wanted).casefold()]
        if not chosen:
            advice = suggestion(str(wanted), pages)
            raise InputError(f"{file.path} has no sheet {wanted!r}; {advice}")
    if not chosen or (len(chosen) > 1 and wanted != "*"):
        ways = f"pick one with {flag('sheet')}, or stack them all with {flag('sheet', '*')}"
        cause = f"has data on the sheets {listing(chosen)}; {ways}" if chosen else "is empty"
        raise InputError(f"{file.path} {cause}")
    if sum((pages[x].total_height + 1) * (pages[x].total_width + 1) for x in chosen) > MAX_CELLS:
        raise InputError(f"{file.path} is past the limit of {MAX_CELLS:,} cells; {WAY_ROUND}")
    _refuse_formulas(file, {name: list(shown).index(name) + 1 for name in chosen})
    if others := [name for name in filled if name not in chosen]:
        file.notes.append(f"used the sheet {listing(chosen)}, not {listing(others)}")
    return {name: pages[name].to_python(skip_empty_area=False) for name in chosen}


def _refuse_formulas(file: File, numbers: dict[str, int]) -> None:
    """A script saves a formula with no value or with 0, and asks that it be computed on loading."""
    if not zipfile.is_zipfile(content := io.BytesIO(file.content)):
        return
    book = zipfile.Path(content, "xl/workbook.xml")
    if book.exists() and b'fullCalcOnLoad="1"' in book.read_bytes():
        for name, number in numbers.items():
            page = zipfile.Path(content, f"xl/worksheets/sheet{number}.xml")
            if page.exists() and (cell := _NO_VALUE.search(page.read_bytes())):
                raise InputError(
                    f"{file.path}: the formula in cell {cell[1].decode()} of {name!r} has never "
                    "been computed; open the workbook in a spreadsheet program, and save it"
                )


def _text(value: object) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return f"{value:.0f}" if whole else unicodedata.normalize("NFC", str(value))
