"""The rows of one sheet of an .xlsx workbook. calamine does the parsing."""

import posixpath
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from jbandit.errors import InputError, listing, suggestion
from jbandit.readers.cells import Chunk, Skipped
from jbandit.readers.files import MAX_BYTES, WAY_ROUND, File, check_bytes
from jbandit.readers.options import Layout, flag

MAX_CELLS = 10_000_000

_CELL = re.compile(rb"<(?:\w+:)?c\s([^<>]*?)(?:/>|>(.*?)</(?:\w+:)?c>)", re.S)
_PLACE = re.compile(rb"""\br=["']([A-Za-z]+)(\d+)""")
_CONTENT = re.compile(rb"<(?:\w+:)?(?:v|t)(?:\s[^<>]*)?>[^<]")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>/]")
_ERROR = re.compile(rb"""\bt=["']e["']""")


class Workbook:
    delimiter = ""

    def __init__(self, file: File, layout: Layout) -> None:
        try:
            self._load(file, layout.get("sheet"))
        except (InputError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in calamine is no Exception
            raise InputError(f"{file.path} is not a readable .xlsx workbook ({error})") from None

    def scan(self, skipped: Skipped) -> Iterator[Chunk]:
        for top in range(0, len(self._values), 1000):
            rows = [list(map(_text, values)) for values in self._values[top : top + 1000]]
            yield Chunk(range(top + 1, top + 1 + len(rows)), rows)

    def _load(self, file: File, wanted: str | None) -> None:
        archive = zipfile.ZipFile(file.content)
        check_bytes(file.path, sum(member.file_size for member in archive.infolist()), MAX_BYTES)
        surveys = {name: _survey(archive.read(member)) for name, member in _sheets(archive).items()}
        file.content.seek(0)
        book = CalamineWorkbook.from_filelike(file.content)
        pages = [page for page in book.sheets_metadata if page.typ == SheetTypeEnum.WorkSheet]
        filled = [page.name for page in pages if surveys[page.name][0] > 0]
        shown = [page.name for page in pages if page.visible == SheetVisibleEnum.Visible]
        choices = [name for name in filled if name in shown] or filled
        if wanted is not None:
            names = [page.name for page in pages]
            choices = [name for name in names if name.casefold() == wanted.casefold()]
            if not choices:
                raise InputError(
                    f"{file.path} has no sheet {wanted!r}; {suggestion(wanted, names)}"
                )
        if len(choices) != 1:
            cause = f"has data on the sheets {listing(choices)}; pick one with {flag('sheet')}"
            raise InputError(f"{file.path} {cause if choices else 'is empty'}")
        (name,) = choices
        height, width, unknown = surveys[name]
        if height * width > MAX_CELLS:
            raise InputError(
                f"{file.path} spans more than the limit of {MAX_CELLS:,} cells; {WAY_ROUND}"
            )
        others = [other for other in filled if other != name]
        self.notes = [f"used the sheet {name!r}, not {listing(others)}"] if others else []
        values = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        self._values: list[list[Any]] = values
        for row, column in unknown:
            self._values += [[] for _ in range(row - len(self._values))]
            cells = self._values[row - 1]
            cells += [""] * (column - len(cells))
            cells[column - 1] = "#N/A"


def _sheets(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's member of the archive."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    found = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        (link,) = (value for name, value in sheet.attrib.items() if name.endswith("}id"))
        found[sheet.attrib["name"]] = posixpath.normpath(posixpath.join("/xl", targets[link]))[1:]
    return found


def _survey(sheet: bytes) -> tuple[int, int, list[tuple[int, int]]]:
    """The rows and columns in use, and the cells with an error or a formula that has no value.

    calamine shows those cells as empty, and fills the whole rectangle in use with no limit.
    """
    height, width, unknown = int(bool(_CONTENT.search(sheet))), 0, []
    for cell in _CELL.finditer(sheet):
        attributes, body = cell[1], cell[2] or b""
        filled = _CONTENT.search(body)
        lost = _ERROR.search(attributes) or (
            not filled and _FORMULA.search(body) and b'"str"' not in attributes
        )
        if (filled or lost) and (place := _PLACE.search(attributes)):
            row, column = int(place[2]), 0
            for letter in place[1].upper():
                column = 26 * column + letter - ord("A") + 1
            height, width = max(height, row), max(width, column)
            unknown += [(row, column)] if lost else []
    return height, width, unknown


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return unicodedata.normalize("NFC", str(value))
