"""Files with a row for each past pull. They are read as a stream, keeping twelve bytes a row."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, Unpack

import numpy as np

from jbandit.environments.data import Log
from jbandit.errors import InputError, counted, listing
from jbandit.limits import MAX_ARMS
from jbandit.readers.cells import NO_NAME, Row, clean, gist, is_value, key
from jbandit.readers.files import MAX_LOG_BYTES, WAY_ROUND, opened
from jbandit.readers.numbers import NumberReader
from jbandit.readers.options import Layout, flag
from jbandit.readers.sheet import Sheet

MAX_LOG_ROWS = 20_000_000


def read_log(
    path: str | os.PathLike[str],
    *,
    arm_column: str | int,
    reward_column: str | int,
    reward_range: tuple[float, float] | None = None,
    success: str | Iterable[str] | None = None,
    lower_is_better: bool = False,
    skip_missing: bool = False,
    spellings: Literal["merge", "keep"] | None = None,
    **layout: Unpack[Layout],
) -> Log:
    """Read one row for each past pull. Each arm's rewards are resampled from its rows.

    A column is given by its heading, or by its number from 1. docs/files.md has every option.
    """
    if spellings not in (None, "merge", "keep"):
        raise InputError(f"spellings must be 'merge' or 'keep', not {spellings!r}")
    with opened(path, MAX_LOG_BYTES) as file:
        sheet = Sheet(file, layout, whole=False)
        _find_header(sheet, str(arm_column), str(reward_column))
        arm, reward = sheet.column(arm_column), sheet.column(reward_column)
        if arm == reward:
            raise sheet.error(None, "the arm column and the reward column must differ")
        arms = _Arms(sheet, skip_missing, spellings)
        numbers = NumberReader(
            sheet, "reward", reward_range, success=success, skip_missing=skip_missing
        )
        pulled, paid, rows = list[np.ndarray](), list[np.ndarray](), 0
        for chunk, last in sheet.chunks():
            if (rows := rows + len(chunk.rows)) > MAX_LOG_ROWS:
                raise sheet.error(
                    None, f"it holds more than the limit of {MAX_LOG_ROWS:,} rows; {WAY_ROUND}"
                )
            if last:
                _refuse_footer(sheet, chunk.tidied(), arm, reward, arms, numbers.high)
            lines = chunk.lines
            positions = arms.read(chunk.column(arm), lines)
            values = numbers.read(chunk.column(reward), lines, reward)
            if (missing := (positions < 0) | np.isnan(values)).any():
                sheet.skipped.add(
                    "row{s} with a missing value", lines[missing.argmax()], int(missing.sum())
                )
            pulled.append(positions[~missing])
            paid.append(values[~missing])
    numbers.finish()
    positions, names = arms.in_use(np.concatenate(pulled))
    values = numbers.oriented(np.concatenate(paid), lower_is_better)
    del pulled, paid
    log = Log.from_positions(positions, names, values, reward_range=reward_range)
    found = f"{counted(len(names), 'arm')} ({listing(names)}) in {counted(len(values), 'row')}"
    counts = {"arms": len(names), "rows": len(values)}
    return sheet.finished(log, found, counts, arms=[arm], rewards=[reward])


def _find_header(sheet: Sheet, arm: str, reward: str) -> None:
    top, width, wanted = sheet.rows[:100], sheet.width, {key(arm), key(reward)}

    def likeness(number: int) -> tuple[int, bool]:
        return len(wanted & set(map(key, top[number].cells))), len(top[number].cells) >= width - 1

    if arm.isdecimal() and reward.isdecimal():
        place = int(reward) - 1
        sheet.find_header(
            lambda row: (
                is_value(row.get(place)) or sum(r.get(place) == row.get(place) for r in top) > 1
            )
        )
    elif sheet.layout.get("header") is not False:
        sheet.take_header(max(range(len(top)), key=likeness))


def _refuse_footer(
    sheet: Sheet, rows: list[Row], arm: int, reward: int, arms: "_Arms", high: float
) -> None:
    """A last row whose arm has no other pull may be a footer."""
    pulls = Counter(row.get(arm) for row in rows)
    name = rows[-1].get(arm)
    if name in NO_NAME or (pulls[name] == 1 and name not in arms.position):
        sheet.refuse_labelled_summary(rows, {0, arm}, [reward], high)


class _Arms:
    """Numbers the arms as they first appear."""

    def __init__(self, sheet: Sheet, skip_missing: bool, spellings: str | None) -> None:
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
