"""The two sources of rows, text and workbooks, have this in common."""

from collections.abc import Iterator
from typing import Protocol, TypeAlias

RawRow: TypeAlias = tuple[int, list[str]]  # the line's number, and the cells as they stand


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

    def scan(self, skipped: Skipped) -> Iterator[RawRow]:
        """Every row from the first, empty ones too, but no comments."""
