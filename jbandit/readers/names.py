"""A column of arms' names, in which one arm may be spelt in several ways."""

from collections.abc import Sequence

import numpy as np

from jbandit.errors import InputError, listing
from jbandit.limits import MAX_ARMS
from jbandit.readers.cells import NO_NAME, Row, clean, gist
from jbandit.readers.options import flag
from jbandit.readers.sheet import Sheet


class Arms:
    """Numbers the arms as they first appear."""

    def __init__(self, sheet: Sheet, skip_missing: bool, spellings: str | None) -> None:
        if spellings not in (None, "merge", "keep"):
            raise InputError(f"spellings must be 'merge' or 'keep', not {spellings!r}")
        self._sheet, self._skip_missing, self._spellings = sheet, skip_missing, spellings
        self.position: dict[str, int] = {}  # of each cell as it stands; −1 if it is missing
        self._by_gist: dict[str, tuple[int, str]] = {}
        self._merged: dict[str, str] = {}

    def read(self, cells: list[str], lines: Sequence[int]) -> np.ndarray:
        if new := [cell for cell in dict.fromkeys(cells) if cell not in self.position]:
            first_line = dict(zip(reversed(cells), reversed(lines), strict=True))
            self.position |= {cell: self._admit(clean(cell), first_line[cell]) for cell in new}
            if len(self.position) > MAX_ARMS:
                raise self._sheet.error(
                    None,
                    f"it has more than the limit of {MAX_ARMS:,} arms; is the arm column right?",
                )
        return np.fromiter(map(self.position.__getitem__, cells), np.int32, len(cells))

    def refuse_footer(self, rows: list[Row], column: int, numbers: list[int], high: float) -> None:
        """A last row whose arm is in no other row may be a footer."""
        name = rows[-1].get(column)
        alone = sum(row.get(column) == name for row in rows) == 1 and name not in self.position
        if name in NO_NAME or alone:
            self._sheet.refuse_labelled_summary(rows, {0, column}, numbers, high)

    def in_use(self, positions: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """The positions and names, without any arm whose every row was skipped."""
        names = np.array([name for _, name in self._by_gist.values()], object)
        used = np.bincount(positions, minlength=len(names)) > 0
        if not used.any():
            raise self._sheet.error(None, "no row has both an arm and a reward")
        if not used.all():
            self._sheet.notes.append(f"no reward is left for {listing(names[~used])}")
        if self._merged:
            self._sheet.notes.append(
                f"merged {listing(self._merged)} into {listing(self._merged.values())}"
            )
        return (used.cumsum(dtype=np.int32) - 1)[positions], names[used].tolist()

    def _admit(self, name: str, line: int) -> int:
        if name in NO_NAME:
            if self._skip_missing:
                return -1
            raise self._sheet.error(
                line,
                f"the arm's name is missing ({name!r}); skip such rows with {flag('skip_missing')}",
            )
        sense = name if self._spellings == "keep" else gist(name)
        position, first = self._by_gist.setdefault(sense, (len(self._by_gist), name))
        if first != name:
            if self._spellings is None:
                raise self._sheet.error(
                    line,
                    f"are {first!r} and {name!r} one arm? Say so with "
                    f"{flag('spellings', 'merge')}, or else {flag('spellings', 'keep')}",
                )
            self._merged[name] = first
        return position
