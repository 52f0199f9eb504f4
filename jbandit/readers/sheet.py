"""The one reader of tabular files: text in any common encoding and delimiter, or .xlsx."""

import codecs
import csv
import dataclasses
import io
import os
import re
import unicodedata
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from jbandit.core.errors import InputError, listing

MAX_BYTES = 200_000_000

_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
NO_NAME = {
    "",
    "NA",
    "N/A",
    "n/a",
    "<NA>",
    "nan",
    "NaN",
    "NULL",
    "#N/A",
    "#REF!",
    "#VALUE!",
    "#DIV/0!",
}
_INDEX_NAMES = re.compile(r"unnamed: ?\d+|\.\.\.1|x|#|index|id|row|round|t|time|step")


class Row(NamedTuple):
    line: int
    cells: list[str]  # stripped, without empty ones at the end
    span: int = 0  # how many cells there were with those

    def get(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclasses.dataclass(frozen=True)
class Sheet:
    """The rows of a file that hold something, and its header once that has been found."""

    path: Path
    rows: list[Row]
    delimiter: str
    header: Row | None = None

    def error(self, row: Row | None, cause: str) -> InputError:
        return InputError(f"{self.path}{f', line {row.line}' if row else ''}: {cause}")

    @property
    def width(self) -> int:
        """The usual number of cells in a row."""
        widths = Counter(len(row.cells) for row in self.rows[:1000])
        return max(widths, key=lambda width: (widths[width], width))

    def find_header(self, is_data: Callable[[Row], bool]) -> "Sheet":
        """Split off a header, if there is one above the data, and drop any title above that."""
        top = next((n for n, row in enumerate(self.rows) if is_data(row)), len(self.rows))
        width = self.width
        wide = [n for n in range(top) if len(self.rows[n].cells) >= min(width, max(width - 1, 2))]
        if not wide:
            return self
        # What a blank line separates from a later wide row is a title.
        parted = [n for n in wide[1:] if self.rows[n].line > self.rows[n - 1].line + 1]
        full = [n for n in wide if len(self.rows[n].cells) >= width]
        return self.with_header(parted[-1] if parted else (full or wide)[0])

    def with_header(self, position: int) -> "Sheet":
        header, rows = self.rows[position], self.rows[position + 1 :]
        if not rows:
            raise self.error(header, "there are no rows of data under this header")
        # R's write.table gives its row names no heading. They are distinct, which also tells
        # them from the first column of a file that unquoted decimal commas have widened.
        one_more = all(len(row.cells) == header.span + 1 for row in rows)
        if one_more and [row.cells[0] for row in rows] == [str(n + 1) for n in range(len(rows))]:
            header = Row(header.line, ["", *header.cells])
        return dataclasses.replace(self, header=header, rows=rows)

    def columns(self) -> list[int]:
        """The columns that hold data: not empty ones, and not an index from R or pandas."""
        width = max(len(self.header.cells), self.header.span) if self.header else self.width
        for row in self.rows:
            if len(row.cells) > width:
                advice = "; is a decimal comma unquoted?" * (self.delimiter == ",")
                raise self.error(row, f"{len(row.cells)} cells, but {width} columns{advice}")
        columns = [c for c in range(width) if self.name(c) or any(r.get(c) for r in self.rows)]
        while self.header and len(columns) > 1 and self._is_index(columns[0]):
            del columns[0]
        return columns

    def name(self, column: int) -> str:
        return self.header.get(column) if self.header else ""

    def _is_index(self, column: int) -> bool:
        name = self.name(column).lower()
        if not name or name.startswith("unnamed:"):
            return True
        cells = [row.get(column) for row in self.rows]
        counted = any(cells == [str(n + start) for n in range(len(cells))] for start in (0, 1))
        return counted and len(cells) > 2 and bool(_INDEX_NAMES.fullmatch(name))


def key(name: str) -> str:
    """A heading without what varies between typists: case, padding, spaces or underscores."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        with Path(path).open("rb") as file:
            _check_size(path, os.fstat(file.fileno()).st_size)
            content = file.read(MAX_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    _check_size(path, len(content))
    return content


def _check_size(path: object, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} holds more than the limit of {MAX_BYTES // 10**6} MB; "
            "load it yourself and pass jbandit the arrays"
        )


def decode(path: object, content: bytes) -> str:
    encodings = [name for mark, name in _ENCODINGS.items() if content.startswith(mark)][:1]
    if not encodings and b"\0" in content[:4]:
        encodings = ["utf-16-be" if content[0] == 0 else "utf-16-le"]
    for encoding in encodings or ["utf-8-sig", "cp1252"]:
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return unicodedata.normalize("NFC", text).rstrip("\x1a")
    raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252, nor an .xlsx workbook")


def read_sheet(
    path: str | os.PathLike[str], content: bytes | None = None, ignored: str = r"^#(?:[ #].*)?$"
) -> Sheet:
    """Read a file's rows. `ignored` matches what to remove from each line, such as a comment."""
    content = read_bytes(path) if content is None else content
    if content.startswith(b"PK\x03\x04"):
        delimiter, rows = "", _workbook_rows(path, content)
    else:
        lines = io.StringIO(decode(path, content), newline=None)
        delimiter, rows = _text_rows(path, [re.sub(ignored, "", line) for line in lines])
    tidy = [Row(line, _trimmed(cells), len(cells)) for line, cells in rows]
    sheet = Sheet(Path(path), [row for row in tidy if row.cells], delimiter)
    if not sheet.rows:
        raise sheet.error(None, "the file is empty")
    return sheet


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip().strip("\ufeff\u200b") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _text_rows(path: object, lines: list[str]) -> tuple[str, list[tuple[int, list[str]]]]:
    if lines and (hint := re.fullmatch(r'"?sep=(.)"?\n?', lines[0])):  # Excel's way to name it
        delimiter, lines[0] = hint[1], "\n"
    else:
        delimiter = _delimiter(lines)
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, first = [], 1
    try:
        for cells in reader:
            rows.append((first, cells))
            first = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {first}: {error}; is a quotation mark unclosed?") from None
    if rows and rows[-1][0] < len(lines) and "".join(lines[rows[-1][0] - 1 :]).count('"') % 2:
        raise InputError(f"{path}, line {rows[-1][0]}: a quotation mark is never closed")
    return delimiter, rows


def _delimiter(lines: list[str]) -> str:
    """The first candidate that splits most of the lines that any of them splits."""
    text = re.sub(r'"[^"]*"', "_", "".join(lines[:2000]))
    sample = [line.strip(" \t") for line in text.split("\n") if line.strip()]
    counts = {mark: sum(mark in line for line in sample) for mark in "\t;|, "}
    if sum(" " in line and not re.search("[\t;|,]", line) for line in sample) > 3 and counts["\t"]:
        return " "  # spaces on some lines and tabs on others
    return next((mark for mark in counts if 2 * counts[mark] > max(counts.values())), ",")


def _workbook_rows(path: object, content: bytes) -> list[tuple[int, list[str]]]:
    import openpyxl

    def filled(page: openpyxl.worksheet.worksheet.Worksheet) -> Iterator[tuple[int, list[str]]]:
        page.reset_dimensions()  # some programs write a wrong size
        for line, values in enumerate(page.iter_rows(values_only=True), start=1):
            if any(value is not None for value in values):
                yield line, [_cell_text(value) for value in values]

    try:
        _check_size(path, sum(m.file_size for m in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # of styles that openpyxl does not know
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            pages = {page.title: rows for page in book.worksheets if (rows := list(filled(page)))}
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError) as error:
        raise InputError(f"{path} is not a readable .xlsx workbook ({error})") from None
    if len(pages) > 1:
        raise InputError(f"{path} has data on the sheets {listing(pages)}; save the one to use")
    return next(iter(pages.values()), [])


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else unicodedata.normalize("NFC", str(value))
