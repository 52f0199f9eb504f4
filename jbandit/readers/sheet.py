"""A file as a header over rows, whether it is text or a workbook."""

import functools
import re
import statistics
import sys
from collections.abc import Callable
from typing import Any

from jbandit.environments.rewards import Loaded, Source, attach
from jbandit.errors import InputError, flag, listing, suggestion
from jbandit.readers.cells import Row, Skipped, is_value, key
from jbandit.readers.delimited import Text
from jbandit.readers.files import WAY_ROUND, File
from jbandit.readers.options import Layout
from jbandit.readers.workbooks import Workbook

MAX_ROWS = 5_000_000  # of a file that is held whole
MAX_CELLS = 15_000_000
EMPTY_ROWS = "empty row{s}"

_HEAD_ROWS, _HEAD_CELLS = 2000, 2**20
_INDEX_NAMES = re.compile(r"unnamed: ?\d+|\.\.\.1|x|#|index|id|row|round|t|time|step")


class Sheet:
    """The layout is worked out from `rows`: all of them, or the first few thousand of a stream."""

    def __init__(self, file: File, layout: Layout, *, whole: bool, text: type[Text] = Text) -> None:
        self.path, self.layout, self.header = file.path, layout, Row(0, [])
        self.skipped, self._whole, self.headed = Skipped(), whole, False
        if file.is_workbook:
            self.source: Text | Workbook = Workbook(file, layout)
        elif layout.get("sheet") is not None:
            raise InputError(f"{file.path} is not a workbook, so it has no sheets")
        else:
            self.source = text(file, layout, self.skipped)
        self.delimiter, self.notes = self.source.delimiter, file.notes
        self.rows, self.gaps, cells = list[Row](), list[Row](), 0  # gaps are the empty rows
        for row in self.source.rows():
            cells += row.span
            (self.rows if row.cells else self.gaps).append(row)
            if len(self.rows) + len(self.gaps) > MAX_ROWS or cells > MAX_CELLS:
                limit = f"{MAX_ROWS:,} rows or {MAX_CELLS:,} cells"
                raise self.error(None, f"it holds more than the limit of {limit}; {WAY_ROUND}")
            if not whole and len(self.rows) > (_HEAD_ROWS if cells < _HEAD_CELLS else 3):
                break
        else:
            del self.rows[self.before_footer([row.line for row in self.rows], whole) :]
        if not self.rows:
            raise self.error(None, "the file is empty")

    def error(self, row: Row | int | None, cause: str, **ways: Any) -> InputError:
        """It ends with the options that are the way round, each with a list of values or None."""
        line = row.line if isinstance(row, Row) else row
        flags = " or ".join(flag(name, x) for name in ways for x in ways[name] or [None])
        where = f"{self.path}, line {line}" if line else self.path
        return InputError(f"{where}: {cause}{f' with {flags}' * bool(flags)}")

    @property
    def width(self) -> int:
        """The usual number of cells in a row."""
        return max(statistics.multimode(len(row.cells) for row in self.rows[:1000]))

    def find_header(self, is_data: Callable[[Row], bool]) -> None:
        """Split off a header, if there is one above the data, and drop any title above that."""
        if (given := self.layout.get("header")) is False:
            return
        top = next((n for n, row in enumerate(self.rows) if is_data(row)), len(self.rows))
        width = self.width
        wide = [n for n in range(top) if len(self.rows[n].cells) >= min(width, max(width - 1, 2))]
        # What a blank line separates from a later wide row is a title.
        parted = [n for n in wide[1:] if self.rows[n].line > self.rows[n - 1].line + 1]
        full = [n for n in wide if len(self.rows[n].cells) >= width]
        if wide or given:
            self.take_header(parted[-1] if parted else (full or wide or [0])[0])

    def find_headings(self, *names: object) -> bool:
        """Take the row with most of these headings for the header, unless they are all numbers."""
        top, width, wanted = self.rows[:100], self.width, {key(str(name)) for name in names}
        if all(map(str.isdecimal, wanted)) or self.layout.get("header") is False:
            return False
        likeness = [(len(wanted & set(map(key, r.cells))), len(r.cells) >= width - 1) for r in top]
        self.take_header(likeness.index(max(likeness)))
        return True

    def take_numbered_header(self, high: float) -> bool:
        """Headings that count from 0 or 1 are pandas's or R's, unless they could be data."""
        first, given = self.rows[0], self.layout.get("header")
        numbered = [cell for cell in first.cells if cell]
        if given is not None or len(numbered) < 2 or not _count(numbered):
            return False
        if first.cells[0] and int(numbered[-1]) <= high:
            raise self.error(first, "is this a header or data? Say which", header=[True, False])
        self.take_header(0)
        return True

    def take_header(self, position: int) -> None:
        self.header = header = self.rows[position]
        rows = [r for r in self.rows[position + 1 :] if not self.repeats_header(r, self._whole)]
        if not rows:
            raise self.error(header, "there are no rows of data under this header")
        if position:
            self.skipped.add("row{s} above the header", self.rows[0].line, position)
        # R's write.table gives its row names no heading. They are distinct, which also tells
        # them from the first column of a file that unquoted decimal commas have widened.
        one_more = all(len(row.cells) == header.span + 1 for row in rows)
        if one_more and [row.cells[0] for row in rows] == [str(n + 1) for n in range(len(rows))]:
            header = Row(header.line, ["", *header.cells], header.span + 1)
        self.header, self.rows, self.headed = header, rows, True

    def repeats_header(self, row: Row, note: bool = True) -> bool:
        """As where two files were joined. Headings that are numbers may well be data too."""
        headings = set(self.header.cells) - {""}
        if set(row.cells) - {""} != headings or any(map(is_value, headings)):
            return False
        if row.cells != self.header.cells[-len(row.cells) :]:
            raise self.error(row, "the headings come again in another order; read the parts apart")
        if note:
            self.skipped.add("repeat{s} of the header", row.line)
        return True

    def columns(self) -> list[int]:
        """The columns that hold data: not empty ones, and not an index from R or pandas."""
        for row in self.rows:
            self.check_width(row)
        columns = [c for c in range(self.most_cells) if self.header.get(c) or any(self.cells(c))]
        while self.headed and len(columns) > 1 and self._is_index(columns[0]):
            del columns[0]
        return columns

    def column(self, name: str | int) -> int:
        """The column with this heading, or else with this number, from 1."""
        headings, text = self.header.cells, str(name)
        found = [c for c, heading in enumerate(headings) if heading == text]
        found = found or [c for c, heading in enumerate(headings) if key(heading) == key(text)]
        placed = [c for c in range(self.most_cells) if str(c + 1) == text]
        if len(found) > 1:
            ways = " or ".join(str(column + 1) for column in found)
            raise self.error(self.header, f"{len(found)} columns are called {text!r}; give {ways}")
        if found and placed and found != placed and not isinstance(name, str):
            ways = f"give {text!r} for the first, or {self.label(*placed)!r} for the second"
            raise self.error(self.header, f"is {text} a heading or a column's number? {ways}")
        if not found + placed:
            known = [heading for heading in headings if heading]
            advice = suggestion(text, known) if known else "with no header, give its number"
            advice += f"; or is the {flag('delimiter')} wrong?" * (len(known) < 2)
            raise self.error(self.header, f"there is no column {text!r}; {advice}")
        return (found + placed)[0]

    def cells(self, column: int) -> list[str]:
        return [row.get(column) for row in self.rows]

    def label(self, column: int) -> str:
        """A column's heading, or else its number."""
        return self.header.get(column) or str(column + 1)

    def where(self, column: int) -> str:
        return f"in column {self.header.get(column) or column + 1!r}"

    def note_unused(self, used: list[int]) -> None:
        others = set(range(self.most_cells)) - set(used)
        if unused := [self.label(c) for c in sorted(others) if any(self.cells(c))]:
            self.notes.append(f"did not use the column{'s' * (len(unused) > 1)} {listing(unused)}")

    def finished(
        self, loaded: Loaded, found: str, counts: dict[str, int], **columns: list[int]
    ) -> Loaded:
        used = {use: [self.label(column) for column in some] for use, some in columns.items()}
        notes = [*self.notes, *self.skipped]
        return reported(loaded, Source(str(self.path), found, counts, used, notes), self.layout)

    @functools.cached_property
    def most_cells(self) -> int:
        """Ask only once the header is settled."""
        return max(len(self.header.cells), self.header.span) if self.headed else self.width

    def check_width(self, row: Row) -> None:
        if len(row.cells) > self.most_cells:
            advice = f"; is a decimal comma unquoted, or the {flag('delimiter')} wrong?"
            cause = f"{len(row.cells)} cells, but {self.most_cells} columns"
            raise self.error(row, cause + advice * bool(self.delimiter))

    def before_footer(self, lines: list[int], note: bool) -> int:
        """How many of the last rows, which stand on these lines, are data."""
        if not (footer := self.layout.get("footer")):
            return len(lines)
        if footer >= len(lines):
            raise self.error(None, f"a footer of {footer} rows leaves no data")
        if note:
            self.skipped.add("row{s} of the footer", lines[-footer], footer)
        return len(lines) - footer

    def _is_index(self, column: int) -> bool:
        name = self.header.get(column).lower()
        unnamed = not name or name.startswith("unnamed:")
        return unnamed or (counts_up(self, column) and bool(_INDEX_NAMES.fullmatch(name)))


def counts_up(sheet: Sheet, column: int) -> bool:
    """Whether a column holds 0, 1, 2, … or 1, 2, 3, …."""
    return len(sheet.rows) > 2 and _count(sheet.cells(column))


def _count(cells: list[str]) -> bool:
    return any(all(cell == str(n) for n, cell in enumerate(cells, start)) for start in (0, 1))


def reported(loaded: Loaded, source: Source, layout: Layout) -> Loaded:
    if not layout.get("quiet"):
        print(f"jbandit: {source}", file=sys.stderr)
    return attach(loaded, source)


def arm_headings(sheet: Sheet, columns: list[int]) -> list[str] | None:
    """The names of arms that have a column each."""
    names = [sheet.header.get(column) for column in columns] if sheet.headed else None
    if names and ("" in names or len(set(names)) < len(names)):
        raise sheet.error(sheet.header, "every column needs a name of its own")
    return names
