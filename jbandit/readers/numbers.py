"""Reading cells as means or rewards, without guessing."""

import contextlib
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from jbandit.environments.arms import checked_range
from jbandit.environments.features import FOR_WORDS
from jbandit.errors import InputError, listing
from jbandit.limits import MAX_FEATURE_SIZE
from jbandit.readers.cells import by_distinct, gist, is_missing, parse
from jbandit.readers.options import flag
from jbandit.readers.sheet import Sheet

ANY_SIZE = -MAX_FEATURE_SIZE, MAX_FEATURE_SIZE

_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([^\d\{mark}].*)?") for mark in ".,"
}
_GROUPED_WHOLE = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


class NumberReader:
    """Reads cells some at a time. `finish` then settles what only all of them can show.

    `hint` ends the complaint about a cell that is there, but is no clear number in range.
    """

    def __init__(
        self,
        sheet: Sheet,
        what: str,
        reward_range: tuple[float, float] | None,
        *,
        success: str | Iterable[str] | None = None,
        skip_missing: bool = False,
        hint: str = "",
    ) -> None:
        if success is not None and reward_range is not None:
            raise InputError("a success value makes every reward 0 or 1, so give no range with it")
        self._sheet, self._what, self._skip_missing, self._hint = sheet, what, skip_missing, hint
        self._range_given, (self.low, self.high) = (
            reward_range is not None,
            checked_range(reward_range),
        )
        listed = success if isinstance(success, list | tuple | set) else [success]
        self._successes = None if success is None else {gist(str(x)): str(x) for x in listed}
        self._outcomes: dict[str, str] = {}
        self._decimal = {mark} if (mark := sheet.layout.get("decimal")) else set()
        self._doubts: dict[tuple[str, bool], tuple[int, str]] = {}  # first cells such as 1,250
        self._whole = False  # whether some number from 100 up has no mark at all
        self._bare_percentages: dict[int, tuple[int, str] | None] = {}  # None once one is above 1

    @classmethod
    def of_counts(cls, sheet: Sheet, skip_missing: bool) -> "NumberReader":
        """A count is whole, so 12,500 and 12.500 are both twelve and a half thousand."""
        return cls(sheet, "count", (0, 2**53), skip_missing=skip_missing)

    def read(self, cells: pd.Series, column: int) -> np.ndarray:
        """The values of some cells of a column, by line. One that may be skipped is NaN."""
        mark, parsed = self.plain_mark(column), cells.dtype.kind in "if"
        if parsed or (mark == "." and "_" not in "".join(map(str, cells))):  # Python reads 0_1
            with contextlib.suppress(ValueError):
                values = cells.to_numpy(float)
                if self.low <= values.min() and values.max() <= self.high:
                    return values
        cells = cells.astype(str).str.replace(".", mark) if parsed else cells
        return by_distinct(cells, lambda cell, line: self._value(cell, line, column), float)

    def plain_mark(self, column: int) -> str | None:
        """The decimal mark, once cells such as 0.5 leave nothing in doubt."""
        special = self._successes is not None or self._what == "count"
        special |= "%" in self._sheet.header.get(column)
        return None if special or len(self._decimal) != 1 else min(self._decimal)

    def finish(self) -> None:
        sheet = self._sheet
        # A file with commas between cells has decimal points, and so has a workbook's number.
        assumed = {"."} if sheet.delimiter in (",", "") and "," not in self._decimal else set()
        for (mark, in_range), (line, cell) in self._doubts.items():
            foreign = mark == "," and sheet.delimiter != ";" and self.high > 1
            if mark not in self._decimal | assumed and (in_range or foreign or self._whole):
                value, other = parse(cell) or 0, "," if mark == "." else "."
                raise sheet.error(
                    line,
                    f"{cell!r} could be {value:g} or {value * 1000:g}; give the decimal mark "
                    f"with {flag('decimal', mark)} or {flag('decimal', other)}",
                )
        for column, first in self._bare_percentages.items():
            if first:
                raise sheet.error(
                    first[0],
                    f"is {first[1]!r} {sheet.where(column)} a percentage? Say so by a range of "
                    f"0,100 or 0,1 with {flag('reward_range')}{self._hint}",
                )
        if self._successes is not None:
            if absent := [v for k, v in self._successes.items() if k not in self._outcomes]:
                values = listing(self._outcomes.values(), 8)
                raise sheet.error(
                    None, f"no {self._what} is {absent[0]!r}; the values are {values}"
                )
            others = [v for k, v in self._outcomes.items() if k not in self._successes]
            sheet.notes.append(
                f"{listing(self._successes.values())} is 1, and {listing(others) or 'nothing'} is 0"
            )

    def oriented(self, values: np.ndarray, lower_is_better: bool) -> np.ndarray:
        """The values with the better end of their range on top."""
        if (self.low, self.high) not in ((0, 1), ANY_SIZE):
            self._sheet.notes.append(f"rescaled from [{self.low:g}, {self.high:g}] to [0, 1]")
        if not lower_is_better:
            return values
        self._sheet.notes.append("turned over, since lower is better")
        return np.clip(self.low + (self.high - values), self.low, self.high)

    def _value(self, cell: str, line: int, column: int) -> float:
        sheet, where = self._sheet, self._sheet.where(column)
        if is_missing(cell) and gist(cell) not in (self._successes or ()):
            if self._skip_missing:
                return np.nan
            raise sheet.error(
                line,
                f"the {self._what} {where} is missing; fill it in, or skip such rows with "
                f"{flag('skip_missing')}",
            )
        if self._successes is not None:
            outcome = gist(cell)
            if len(self._outcomes) < 100 or outcome in self._successes:
                self._outcomes.setdefault(outcome, cell)
            return float(outcome in self._successes)
        value = self._number(cell, line, where)
        if self._what == "count" and value % 1:
            raise sheet.error(line, f"the count {cell} {where} is not a whole number")
        if "%" in cell and 1 < self.high < MAX_FEATURE_SIZE:
            raise sheet.error(line, f"{cell!r} means {value:g}; drop the % signs or the range")
        if "%" in sheet.header.get(column) and "%" not in cell and not self._range_given:
            self._bare_percentages.setdefault(column, (line, cell))
            if value > 1:
                self._bare_percentages[column] = None
            value = parse(f"{value!r}%") or 0.0
        if not self.low <= value <= self.high:
            advice = f"; state the range with {flag('reward_range')}" * (not self._range_given)
            cause = f"the {self._what} {cell} {where} is outside [{self.low:g}, {self.high:g}]"
            raise sheet.error(line, cause + advice + self._hint)
        return value

    def _number(self, cell: str, line: int, where: str) -> float:
        sheet, plain = self._sheet, re.sub(r"(?<=\d)[\s'’](?=\d{3}\b)", "", cell)
        both = "." in plain and "," in plain  # as in 1,250.5, where the last is the decimal mark
        mark = sheet.layout.get("decimal") or (both and max(".,", key=plain.rindex))
        grouped = self._what == "count" and not mark and _GROUPED_WHOLE.fullmatch(plain)
        if grouped and (grouped[2] or grouped[1] == sheet.delimiter or not plain.endswith("000")):
            self._decimal.add(mark := "," if grouped[1] == "." else ".")
        if mark:
            other = "," if mark == "." else "."
            if other in plain and not _GROUPED[other].fullmatch(plain):
                cause = f"{cell!r} {where} is no number with the decimal mark {mark!r}"
                raise sheet.error(line, cause + self._hint)
            plain = plain.replace(other, "")
        if (value := parse(plain)) is None:
            cause = f"{cell!r} {where} is not a number, TRUE/FALSE or yes/no; "
            raise sheet.error(line, cause + self._advice(cell, line) + self._hint)
        if doubt := _THOUSANDS.fullmatch(plain):
            self._doubts.setdefault((doubt[1], self.low <= 1000 * value <= self.high), (line, cell))
        elif marks := set(plain) & set(".,"):
            self._decimal |= marks
        else:
            self._whole |= abs(value) >= 100
        return value

    def _advice(self, cell: str, line: int) -> str:
        if any(pattern.fullmatch(cell) for pattern in _GROUPED.values()):
            return f"give the decimal mark with {flag('decimal')}"
        ways = ["mend it"]
        if line > self._sheet.rows[0].line:
            ways.append(f"skip a footer with {flag('footer')}")
        if self._what == "reward":
            ways.append(f"name the good outcome with {flag('success')}")
        if self._what == "value":
            ways.append(f"with {flag('feature_columns')} {FOR_WORDS}")
        return ", or ".join(ways)
