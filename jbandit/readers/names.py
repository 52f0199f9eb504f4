"""Columns of words: a feature's, or the names of arms, one of which may have several spellings."""

import numpy as np
import pandas as pd

from jbandit.environments.arms import NO_NAME, is_no_name
from jbandit.errors import listing
from jbandit.limits import MAX_ARMS
from jbandit.readers import footers
from jbandit.readers.cells import Pieces, Row, by_distinct, gist, is_missing, parse
from jbandit.readers.sheet import Sheet


class Words:
    """Numbers the words of one column as they first appear. A row that is skipped gets NaN."""

    noun = "word"

    def __init__(self, sheet: Sheet, column: int, skip: bool, spellings: str | None) -> None:
        if spellings not in (None, "merge", "keep"):
            raise sheet.error(None, f"spellings must be 'merge' or 'keep', not {spellings!r}")
        self._sheet, self.column, self._skip, self._spellings = sheet, column, skip, spellings
        self._first, self._merged = dict[str, str](), dict[str, str]()  # by gist, and by spelling
        self._sample, self.places = set(sheet.cells(column)), dict[str, int]()

    def read(self, cells: pd.Series, column: int) -> np.ndarray:
        places = by_distinct(cells, self._admit, np.float32)
        if len(self.places) > MAX_ARMS:
            cause = f"there are over {MAX_ARMS:,} different words {self._sheet.where(column)}"
            raise self._sheet.error(None, f"{cause}; is that the right column?")
        return places

    def plain_mark(self, column: int) -> None:
        """Its cells are never taken for numbers."""

    def finish(self) -> None:
        if merged := self._merged:
            self._sheet.notes.append(f"merged {listing(merged)} into {listing(merged.values())}")

    def _admit(self, word: str, line: int) -> float:
        if self._skip and is_no_name(word, self._sample):
            return np.nan
        first = word if self._spellings == "keep" else self._first.setdefault(gist(word), word)
        if first != word and not (is_missing(word) and is_missing(first)):
            if self._spellings is None:
                cause = f"are {first!r} and {word!r} one {self.noun}? Say which"
                raise self._sheet.error(line, cause, spellings=["merge", "keep"])
            self._merged[word] = first
        return self.places.setdefault(first, len(self.places))


class Arms(Words):
    noun = "arm"

    def refuse_footer(
        self, rows: list[Row], above: Pieces, numbers: list[int], high: float
    ) -> None:
        """A last row whose arm is in no other row may be a footer, whatever it is called."""
        name, known = rows[-1].get(self.column), {row.get(self.column) for row in rows[:-1]}
        if not numbers or (name not in NO_NAME and name in known | self.places.keys()):
            return
        footers.refuse_labelled(self._sheet, rows, {0, self.column}, numbers[-1], high)
        *earlier, last = (row.get(numbers[0]) for row in rows)
        if earlier and parse(last) is not None and all(map(_is_word, earlier)):
            footers.refuse(self._sheet, rows[-1], "does this row hold the totals", 0)
        if (values := footers.numbers_in(rows, numbers, above))[-1].max() > 1:
            footers.refuse_sums(self._sheet, rows[-1:], values)

    def in_use(self, places: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """The positions and names, without any arm whose every row was skipped."""
        names, positions = np.array(list(self.places), object), places.astype(np.int32)
        used, notes = np.isin(np.arange(len(names)), pd.unique(positions)), self._sheet.notes
        if not used.all():
            positions = (used.cumsum(dtype=np.int32) - 1)[positions]
            notes.append(f"no reward is left for {listing(names[~used])}")
        return positions, names[used].tolist()

    def _admit(self, word: str, line: int) -> float:
        if not self._skip and is_no_name(word, self._sample):
            cause = f"the arm's name is missing ({word!r}); skip such rows"
            raise self._sheet.error(line, cause, skip_missing=None)
        return super()._admit(word, line)


def _is_word(cell: str) -> bool:
    return not is_missing(cell) and parse(cell) is None
