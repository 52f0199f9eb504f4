"""Reading cells as means or rewards, without guessing."""

import contextlib
import dataclasses
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from jbandit.environments.arms import checked_range
from jbandit.errors import InputError, flag, listing
from jbandit.limits import MAX_FEATURE_SIZE
from jbandit.readers.cells import by_distinct, gist, is_missing, parse
from jbandit.readers.sheet import Sheet

ANY_SIZE = -MAX_FEATURE_SIZE, MAX_FEATURE_SIZE

_WAYS = {"reward": ["success"], "value": ["word_columns"], "mean": [], "count": []}
_GROUPED = {x: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{x}\d{{3}})+([^\d\{x}].*)?") for x in ".,"}
_GROUPED_WHOLE = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_FRACTION = re.compile(r"[+-]?\d*([.,])\d+")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


@dataclasses.dataclass(frozen=True)
class Scale:
    """What outcomes mean as rewards. Every reader of rewards takes these options."""

    reward_range: tuple[float, float] | None = None
    success: str | Iterable[str] | None = None
    lower_is_better: bool = False

    def __post_init__(self) -> None:
        if self.success is not None and self.reward_range is not None:
            raise InputError("a success value makes every reward 0 or 1, so give no range with it")

    @property
    def successes(self) -> dict[str, str] | None:
        """By their gists."""
        listed = self.success if isinstance(self.success, list | tuple | set) else [self.success]
        return None if self.success is None else {gist(str(x)): str(x) for x in listed}

    def oriented(self, values: np.ndarray, notes: list[str]) -> np.ndarray:
        """Values in the range, with its better end on top."""
        low, high = ends = checked_range(self.reward_range)
        notes += [f"rescaled from [{low:g}, {high:g}] to [0, 1]"] * (ends not in ((0, 1), ANY_SIZE))
        notes += ["turned over, since lower is better"] * self.lower_is_better
        return np.clip(low + (high - values), low, high) if self.lower_is_better else values


class NumberReader:
    """Reads cells some at a time. `finish` then settles what only all of them can show.

    `hint` ends the complaint about a cell that is there, but is no clear number in range.
    """

    def __init__(self, sheet: Sheet, what: str, scale: Scale, skip: bool, hint: str = "") -> None:
        self._sheet, self._what, self._skip_missing, self._hint = sheet, what, skip, hint
        self.low, self.high = checked_range(scale.reward_range)
        self._range_given, self._successes = scale.reward_range is not None, scale.successes
        self._outcomes: dict[str, str] = {}
        self._decimal = {mark} if (mark := sheet.layout.get("decimal")) else set()
        self._doubts: dict[tuple[str, bool], tuple[int, str]] = {}  # first cells such as 1,250
        self._whole = False  # whether some number from 100 up has no mark at all
        self._bare_percentages: dict[int, tuple[int, str] | None] = {}  # None once one is above 1

    @classmethod
    def of_counts(cls, sheet: Sheet, skip_missing: bool) -> "NumberReader":
        """A count is whole, so 12,500 and 12.500 are both twelve and a half thousand."""
        return cls(sheet, "count", Scale((0, 2**53)), skip_missing)

    def read(self, cells: pd.Series, column: int) -> np.ndarray:
        """The values of some cells of a column, by line. One that may be skipped is NaN."""
        parsed = cells.dtype.kind in "if"  # by pandas, which was given the plain mark
        if parsed or (self.plain_mark(column) == "." and "_" not in "".join(map(str, cells))):
            with contextlib.suppress(ValueError):  # Python would read 0_1
                if ((self.low <= (values := cells.to_numpy(float))) & (values <= self.high)).all():
                    return values
        if cells.dtype.kind == "f":
            cells = cells.astype(str).str.replace(".", min(self._decimal, default="."))
        return by_distinct(cells, lambda cell, line: self._value(cell, line, column), float)

    def plain_mark(self, column: int) -> str | None:
        """The decimal mark, if cells such as 0.5 among the first rows leave nothing in doubt."""
        if self._successes is not None or self._what == "count" or "%" in self._sheet.label(column):
            return None
        if not self._decimal:
            found = filter(None, map(_FRACTION.fullmatch, self._sheet.cells(column)))
            self._decimal |= {x[1] for x in found if not _THOUSANDS.fullmatch(x[0])}
        marks = self._decimal or ({"."} if self._sheet.delimiter == "," else set())
        return min(marks) if len(marks) == 1 else None

    def finish(self) -> None:
        sheet = self._sheet
        # A file with commas between cells has decimal points, and so has a workbook's number.
        assumed = {"."} if sheet.delimiter in (",", "") and "," not in self._decimal else set()
        for (mark, in_range), (line, cell) in self._doubts.items():
            foreign = mark == "," and sheet.delimiter != ";" and self.high > 1
            if mark not in self._decimal | assumed and (in_range or foreign or self._whole):
                cause = f"{cell!r} could be {(value := parse(cell) or 0):g} or {value * 1000:g}"
                raise sheet.error(line, f"{cause}; give the decimal mark", decimal=[".", ","])
        for line, cell in filter(None, self._bare_percentages.values()):
            cause = f"is {cell} a percentage? Say so by a {flag('reward_range')} of 0,100 or 0,1"
            raise sheet.error(line, cause + self._hint)
        if successes := self._successes:
            for absent in (word for k, word in successes.items() if k not in self._outcomes):
                values = listing(self._outcomes.values(), 8)
                raise sheet.error(None, f"no {self._what} is {absent!r}; the values are {values}")
            others = listing(word for k, word in self._outcomes.items() if k not in successes)
            sheet.notes.append(f"{listing(successes.values())} is 1, and {others or 'nothing'} 0")

    def _value(self, cell: str, line: int, column: int) -> float:
        sheet, where = self._sheet, self._sheet.where(column)
        if is_missing(cell) and gist(cell) not in (self._successes or ()):
            if self._skip_missing:
                return np.nan
            cause = f"the {self._what} {where} is missing; fill it in, or skip such rows"
            raise sheet.error(line, cause, skip_missing=None)
        if self._successes is not None:
            if (outcome := gist(cell)) in self._successes or len(self._outcomes) < 100:
                self._outcomes.setdefault(outcome, cell)
            return float(outcome in self._successes)
        value = self._number(cell, line, where)
        if self._what == "count" and value % 1:
            raise sheet.error(line, f"the count {cell} {where} is not a whole number")
        if "%" in cell and 1 < self.high < MAX_FEATURE_SIZE:
            raise sheet.error(line, f"{cell!r} means {value:g}; drop the % signs or the range")
        if "%" in sheet.header.get(column) and "%" not in cell and not self._range_given:
            first = self._bare_percentages.get(column, (line, f"{cell!r} {where}"))
            self._bare_percentages[column] = None if value > 1 else first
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
        if mark and (other := "," if mark == "." else ".") in plain:
            if not _GROUPED[other].fullmatch(plain):
                cause = f"{cell!r} {where} is no number with the decimal mark {mark!r}"
                raise sheet.error(line, cause + self._hint)
            plain = plain.replace(other, "")
        if (value := parse(plain)) is None:
            ways = ["decimal"] if re.fullmatch(r"[\d.,]+", cell) else ["footer", *_WAYS[self._what]]
            cause = f"{cell!r} {where} is not a number, TRUE/FALSE or yes/no; mend it, or give"
            raise sheet.error(line, f"{cause} {' or '.join(map(flag, ways))}{self._hint}")
        if doubt := _THOUSANDS.fullmatch(plain):
            self._doubts.setdefault((doubt[1], self.low <= 1000 * value <= self.high), (line, cell))
        else:
            self._decimal |= (marks := set(plain) & set(".,"))
            self._whole |= not marks and abs(value) >= 100
        return value
