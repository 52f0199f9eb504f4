"""Cells and rows, whether from text or a workbook, and what one cell can be."""

import functools
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from decimal import Context, Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jbandit.environments.arms import NO_NAME

_MISSING = {name.lower() for name in NO_NAME}
_WORDS = dict(zip(("false", "true", "f", "t", "no", "yes", "n", "y"), (0.0, 1.0) * 4, strict=True))
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,3})?)\s*(%?)")
_MARKUP = re.compile(r"\x1b\[[\d;]*m|</?(?:[abipu]|br|em|strong|span|div|td)>|&nbsp;|\*\*")
Pieces = dict[int, list[np.ndarray]]  # of each column, in order


class Row(NamedTuple):
    line: int
    cells: list[str]  # stripped, without empty ones at the end
    span: int = 0  # how many cells there were with those

    @classmethod
    def of(cls, line: int, raw: list[str]) -> "Row":
        cells = [sys.intern(clean(cell)) for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        return cls(line, cells, len(raw))

    def get(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def clean(cell: str) -> str:
    return cell.strip().strip("\ufeff\u200b")


@functools.lru_cache(maxsize=4096)
def parse(cell: str) -> float | None:
    """The value of 0.5, 0,5, 50%, TRUE, no and the like; None for anything else."""
    cell = cell.lower().replace("−", "-")
    if len(cell) < 400 and (match := _NUMBER.fullmatch(cell)):
        return float(Decimal(match[1].replace(",", ".")).scaleb(-2 * len(match[2])))
    return _WORDS.get(cell)


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_value(cell: str) -> bool:
    """Whether a cell is a number or stands for a missing one, as opposed to a heading.

    A single letter such as T or Y may well be an arm's name.
    """
    if len(cell) == 1 and cell.isalpha():
        return False
    return parse(cell) is not None or (cell != "" and is_missing(cell))


def key(name: str) -> str:
    """A heading without what varies between typists: case, padding, spaces or underscores."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


def gist(name: str) -> str:
    """What two spellings of one name would share, as Drug and drug., or 1 and 1.0."""
    name = _MARKUP.sub("", name) or name
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())
    if re.fullmatch(r"[+-]?\d{1,30}([.,]\d{1,30})?(e[+-]?\d{1,2})?", name):
        return f"{Decimal(name.replace(',', '.')).normalize(Context(prec=70)):f}"
    return name


class Skipped:
    """A count of what was passed over, by kind, with the first line of each kind."""

    def __init__(self) -> None:
        self.kinds: dict[str, tuple[int, int]] = {}

    def add(self, kind: str, line: int, count: int = 1) -> None:
        """`kind` has {s} where its plural takes an s."""
        before, first = self.kinds.get(kind, (0, line))
        self.kinds[kind] = before + count, min(first, line)

    def __iter__(self) -> Iterator[str]:
        for kind, (count, line) in self.kinds.items():
            where = f"line {line:,}" if count == 1 else f"the first on line {line:,}"
            yield f"skipped {count:,} {kind.format(s='s' * (count > 1))} ({where})"


def by_distinct(cells: pd.Series, meaning: Callable[[str, int], Any], kind: type) -> np.ndarray:
    """The meaning of each cell, which is asked once for each spelling, with its first line."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    first = np.searchsorted(np.maximum.accumulate(codes), np.arange(len(distinct)))
    meanings = map(meaning, (clean(str(cell)) for cell in distinct), cells.index[first])
    return np.fromiter(meanings, kind, len(distinct))[codes]


def column_of(rows: Sequence[Row], column: int) -> pd.Series:
    return pd.Series([row.get(column) for row in rows], [row.line for row in rows], object)
