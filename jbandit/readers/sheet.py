"""A file as a header over rows, whether it is text or a workbook."""

import itertools
import re
import sys
from collections.abc import Callable, Iterable, Iterator

from jbandit.environments.rewards import Loaded, Source, attach
from jbandit.errors import InputError, listing, suggestion
from jbandit.readers.cells import Chunk, Row, Rows, Skipped, clean, is_summary, key, sums_up
from jbandit.readers.delimited import Text, usual_width
from jbandit.readers.files import WAY_ROUND, File
from jbandit.readers.options import Layout, check_layout, flag

MAX_ROWS = 5_000_000  # of a file that is held whole
MAX_CELLS = 15_000_000
EMPTY_ROWS = "empty row{s}"

_HEAD_ROWS, _HEAD_CELLS, _CHUNK_CELLS = 2000, 2**20, 2**14
_INDEX_NAMES = re.compile(r"unnamed: ?\d+|\.\.\.1|x|#|index|id|row|round|t|time|step")


class Sheet:
    """The layout is worked out from `rows`: all of them, or the first few thousand of a stream."""

    def __init__(self, file: File, layout: Layout, *, whole: bool, text: type[Text] = Text) -> None:
        check_layout(layout)
        self.path, self.layout, self.header = file.path, layout, Row(0, [])
        if file.is_workbook:
            from jbandit.readers.workbooks import Workbook

            self._source: Rows = Workbook(file, layout)
        elif layout.get("sheet") is not None:
            raise InputError(f"{file.path} is not a workbook, so it has no sheets")
        else:
            self._source = text(file, layout)
        self.delimiter, self.notes = self._source.delimiter, self._source.notes
        self.skipped, self._scanned = Skipped(), Skipped()
        self.rows, self.gaps, cells = list[Row](), list[Row](), 0  # gaps are the empty rows
        for row in (row for chunk in self._source.scan(self._scanned) for row in chunk.tidied()):
            cells += row.span
            (self.rows if row.cells else self.gaps).append(row)
            if len(self.rows) + len(self.gaps) > MAX_ROWS or cells > MAX_CELLS:
                limit = f"{MAX_ROWS:,} rows or {MAX_CELLS:,} cells"
                raise self.error(None, f"it holds more than the limit of {limit}; {WAY_ROUND}")
            if not whole and (
                len(self.rows) > _HEAD_ROWS or (cells > _HEAD_CELLS and len(self.rows) > 3)
            ):
                break
        else:
            del self.rows[self._before_footer([row.line for row in self.rows], whole) :]
        if not self.rows:
            raise self.error(None, "the file is empty")

    def error(self, row: Row | int | None, cause: str) -> InputError:
        line = row.line if isinstance(row, Row) else row
        return InputError(f"{self.path}{f', line {line}' if line else ''}: {cause}")

    @property
    def width(self) -> int:
        """The usual number of cells in a row."""
        return usual_width([len(row.cells) for row in self.rows[:1000]])

    @property
    def headed(self) -> bool:
        return self.header.line > 0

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

    def take_header(self, position: int) -> None:
        header, rows = self.rows[position], self.rows[position + 1 :]
        if not rows:
            raise self.error(header, "there are no rows of data under this header")
        if position:
            self.skipped.add("row{s} above the header", self.rows[0].line, position)
        # R's write.table gives its row names no heading. They are distinct, which also tells
        # them from the first column of a file that unquoted decimal commas have widened.
        one_more = all(len(row.cells) == header.span + 1 for row in rows)
        if one_more and [row.cells[0] for row in rows] == [str(n + 1) for n in range(len(rows))]:
            header = Row(header.line, ["", *header.cells], header.span + 1)
        self.header, self.rows = header, rows

    def columns(self) -> list[int]:
        """The columns that hold data: not empty ones, and not an index from R or pandas."""
        width = self._most_cells
        for row in self.rows:
            self._check_width(row, width)
        columns = [
            c for c in range(width) if self.header.get(c) or any(r.get(c) for r in self.rows)
        ]
        while self.headed and len(columns) > 1 and self._is_index(columns[0]):
            del columns[0]
        return columns

    def column(self, name: str | int) -> int:
        """The column with this heading, or else with this number, from 1."""
        headings, name = self.header.cells, str(name)
        found = [c for c, heading in enumerate(headings) if heading == name]
        found = found or [c for c, heading in enumerate(headings) if key(heading) == key(name)]
        if len(found) > 1:
            numbers = " or ".join(str(column + 1) for column in found)
            raise self.error(
                self.header, f"{len(found)} columns are called {name!r}; ask for {numbers}"
            )
        if not found and name.isascii() and name.isdecimal() and 1 <= int(name) <= self._most_cells:
            return int(name) - 1
        if not found:
            known = [heading for heading in headings if heading]
            advice = suggestion(name, known) if known else "with no header, give its number"
            if len(known) < 2:
                advice += f"; or is the delimiter wrong? Give it with {flag('delimiter')}"
            raise self.error(self.header, f"there is no column {name!r}; {advice}")
        return found[0]

    def label(self, column: int) -> str:
        """A column's heading, or else its number."""
        return self.header.get(column) or str(column + 1)

    def where(self, column: int) -> str:
        heading = self.header.get(column)
        return f"in column {heading!r}" if heading else f"in column {column + 1}"

    def note_unused(self, used: list[int]) -> None:
        others = set(range(self._most_cells)) - set(used)
        if unused := [self.label(c) for c in sorted(others) if any(r.get(c) for r in self.rows)]:
            self.notes.append(f"did not use the column{'s' * (len(unused) > 1)} {listing(unused)}")

    def refuse_summary(self, row: Row, cause: str, after: int) -> None:
        """Stop at what may be a footer, `after` rows from the end, unless told there is none."""
        if (footer := self.layout.get("footer")) != 0:
            drop = (
                f"skip it with {flag('footer', (footer or 0) + after + 1)}"
                if after < 9
                else "remove it"
            )
            raise self.error(
                row, f"{cause}, or is it data? Either {drop}, or keep it with {flag('footer', 0)}"
            )

    def refuse_labelled_summary(
        self, rows: list[Row], labels: Iterable[int], numbers: list[int], high: float
    ) -> None:
        """Stop at a row with a label such as Total, if its numbers bear that out."""
        marks = {
            n: row.get(c) for c in labels for n, row in enumerate(rows) if is_summary(row.get(c))
        }
        data = [row for n, row in enumerate(rows) if n not in marks]
        for before, number in itertools.pairwise([-1, *sorted(marks)]):
            row, label = rows[number], marks[number]
            last = bool(data) and row.line > data[-1].line
            if any(
                all(
                    sums_up(label, row.get(c), [r.get(c) for r in some], last=last, high=high)
                    for c in numbers
                )
                for some in (data, rows[before + 1 : number] or data)
            ):
                self.refuse_summary(row, f"is {label!r} a footer", len(rows) - number - 1)

    def chunks(self) -> Iterator[tuple[Chunk, bool]]:
        """All the rows of data, a few thousand at a time, and whether they are the last."""
        self._scanned, width, first = Skipped(), self._most_cells, self.rows[0].line
        held, size = (self.layout.get("footer") or 0) + 8, _CHUNK_CELLS // width + 1
        lines, rows, empty = list[int](), list[list[str]](), list[int]()  # empty: first line, count
        for chunk in self._source.scan(self._scanned):
            filled = all(map(str.strip, map("".join, chunk.rows)))
            if filled and chunk.rows and not empty and chunk.lines[0] >= first:
                lines += chunk.lines
                rows += chunk.rows
            else:
                for line, cells in zip(*chunk, strict=True):
                    if line >= first and not clean("".join(cells)):
                        empty[:] = (empty[0], empty[1] + 1) if empty else (line, 1)
                    elif line >= first:
                        if empty:  # those at the very end are not worth a word
                            self.skipped.add(EMPTY_ROWS, *empty)
                            empty.clear()
                        lines.append(line)
                        rows.append(cells)
            if len(rows) > size + held:
                yield self._narrow(Chunk(lines[:-held], rows[:-held]), width), False
                del lines[:-held], rows[:-held]
        end = self._before_footer(lines, note=True)
        yield self._narrow(Chunk(lines[:end], rows[:end]), width), True

    def finished(
        self, loaded: Loaded, found: str, counts: dict[str, int], **columns: list[int]
    ) -> Loaded:
        used = {use: [self.label(column) for column in some] for use, some in columns.items()}
        notes = [*self.notes, *self._scanned, *self.skipped]
        return reported(loaded, Source(str(self.path), found, counts, used, notes), self.layout)

    @property
    def _most_cells(self) -> int:
        return max(len(self.header.cells), self.header.span) if self.headed else self.width

    def _narrow(self, chunk: Chunk, width: int) -> Chunk:
        if max(map(len, chunk.rows)) > width:
            for row in chunk.tidied():
                self._check_width(row, width)
        return chunk

    def _check_width(self, row: Row, width: int) -> None:
        if len(row.cells) > width:
            advice = "; is a decimal comma unquoted?" if self.delimiter == "," else "."
            if self.delimiter:
                advice += f" If the delimiter is not {self.delimiter!r}, give {flag('delimiter')}"
            raise self.error(row, f"{len(row.cells)} cells, but {width} columns{advice}")

    def _before_footer(self, lines: list[int], note: bool) -> int:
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
        if not name or name.startswith("unnamed:"):
            return True
        return counts_up(self, column) and bool(_INDEX_NAMES.fullmatch(name))


def counts_up(sheet: Sheet, column: int) -> bool:
    """Whether a column holds 0, 1, 2, … or 1, 2, 3, …."""
    cells = [row.get(column) for row in sheet.rows]
    counted = any(all(c == str(n) for n, c in enumerate(cells, start)) for start in (0, 1))
    return counted and len(cells) > 2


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
