"""Reading cells as means or rewards, without guessing."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from jbandit.environments.arms import checked_range
from jbandit.environments.features import FOR_WORDS
from jbandit.errors import InputError, listing
from jbandit.limits import MAX_FEATURE_SIZE
from jbandit.readers.cells import clean, gist, is_missing, parse
from jbandit.readers.options import flag
from jbandit.readers.sheet import Sheet

ANY_SIZE = -MAX_FEATURE_SIZE, MAX_FEATURE_SIZE

_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([^\d\{mark}].*)?") for mark in ".,"
}
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_PLAIN = re.compile(r"[0-9.e+-]*")


class NumberReader:
    """Reads cells some at a time. `finish` then settles what only all of them can show."""

    def __init__(
        self,
        sheet: Sheet,
        what: str,
        reward_range: tuple[float, float] | None,
        *,
        success: str | Iterable[str] | None = None,
        skip_missing: bool = False,
    ) -> None:
        if success is not None and reward_range is not None:
            raise InputError("a success value makes every reward 0 or 1, so give no range with it")
        self._sheet, self._what, self._skip_missing = sheet, what, skip_missing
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
    def of_any(cls, sheet: Sheet, skip_missing: bool) -> "NumberReader":
        """For features and other numbers that have no range."""
        return cls(sheet, "value", ANY_SIZE, skip_missing=skip_missing)

    def read(self, cells: list[str], lines: Sequence[int], column: int) -> np.ndarray:
        """The values of some cells of a column. One that is missing and may be skipped is NaN."""
        if (values := self._all_plain(cells, column)) is not None:
            return values
        first_line = dict(zip(reversed(cells), reversed(lines), strict=True))
        in_order = sorted(first_line, key=first_line.__getitem__)
        value_of = {cell: self._value(clean(cell), first_line[cell], column) for cell in in_order}
        return np.fromiter(map(value_of.__getitem__, cells), float, len(cells))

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
                    f"0,100 or 0,1 with {flag('reward_range')}",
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

    def _all_plain(self, cells: list[str], column: int) -> np.ndarray | None:
        """The quick way, for cells such as 0.5 that are all in range and leave nothing in doubt."""
        special = (
            self._successes is not None
            or self._decimal == {","}
            or "%" in self._sheet.header.get(column)
        )
        if special or "." not in self._decimal or not _PLAIN.fullmatch("".join(cells)):
            return None
        try:
            values = np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            return None
        return values if self.low <= values.min() and values.max() <= self.high else None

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
        if "%" in cell and 1 < self.high < MAX_FEATURE_SIZE:
            raise sheet.error(line, f"{cell!r} means {value:g}; drop the % signs or the range")
        if "%" in sheet.header.get(column) and "%" not in cell and not self._range_given:
            self._bare_percentages.setdefault(column, (line, cell))
            if value > 1:
                self._bare_percentages[column] = None
            value = parse(f"{value!r}%") or 0.0
        if not self.low <= value <= self.high:
            advice = f"; state the range with {flag('reward_range')}" * (not self._range_given)
            raise sheet.error(
                line,
                f"the {self._what} {cell} {where} is outside [{self.low:g}, {self.high:g}]{advice}",
            )
        return value

    def _number(self, cell: str, line: int, where: str) -> float:
        sheet, plain = self._sheet, re.sub(r"(?<=\d)[\s'’](?=\d{3}\b)", "", cell)
        both = "." in plain and "," in plain  # as in 1,250.5, where the last is the decimal mark
        if mark := sheet.layout.get("decimal") or (both and max(".,", key=plain.rindex)):
            other = "," if mark == "." else "."
            if other in plain and not _GROUPED[other].fullmatch(plain):
                raise sheet.error(
                    line, f"{cell!r} {where} is no number with the decimal mark {mark!r}"
                )
            plain = plain.replace(other, "")
        if (value := parse(plain)) is None:
            raise sheet.error(
                line,
                f"{cell!r} {where} is not a number, TRUE/FALSE or yes/no; "
                f"{self._advice(cell, line)}",
            )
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
