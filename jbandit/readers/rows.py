"""What the two sources of rows, text and workbooks, have in common."""

import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from jbandit.readers.cells import Row


class Chunk(NamedTuple):
    """Some rows as they stand in the file. Working on a column at a time makes reading fast."""

    lines: Sequence[int]
    rows: list[list[str]]

    def column(self, column: int) -> list[str]:
        try:
            return list(map(operator.itemgetter(column), self.rows))
        except IndexError:
            return [cells[column] if column < len(cells) else "" for cells in self.rows]

    def tidied(self, last: int | None = None) -> list[Row]:
        """All the rows, or the last few."""
        start = -last if last else 0
        return list(map(Row.of, self.lines[start:], self.rows[start:]))


class Skipped:
    """A count of what was passed over, by kind, with the first line of each kind."""

    def __init__(self) -> None:
        self._kinds: dict[str, tuple[int, int]] = {}

    def add(self, kind: str, line: int, count: int = 1) -> None:
        """`kind` has {s} where its plural takes an s."""
        before, first = self._kinds.get(kind, (0, line))
        self._kinds[kind] = before + count, min(first, line)

    def count(self, kind: str) -> int:
        return self._kinds.get(kind, (0, 0))[0]

    def __iter__(self) -> Iterator[str]:
        for kind, (count, line) in self._kinds.items():
            where = f"line {line:,}" if count == 1 else f"the first on line {line:,}"
            yield f"skipped {count:,} {kind.format(s='s' * (count > 1))} ({where})"


class Rows(Protocol):
    delimiter: str  # empty for a workbook
    notes: list[str]

    def scan(self, skipped: Skipped) -> Iterator[Chunk]:
        """Every row from the first, empty ones too, but no comments."""
