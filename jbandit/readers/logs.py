"""Files with a row for each past pull. They are read as a stream, keeping twelve bytes a row."""

import os
from collections.abc import Iterable
from typing import Literal, Unpack

import numpy as np

from jbandit.environments.data import Log, range_of
from jbandit.errors import InputError, counted, listing
from jbandit.readers.cells import is_value, key
from jbandit.readers.files import MAX_LOG_BYTES, WAY_ROUND, opened
from jbandit.readers.names import Arms
from jbandit.readers.numbers import ANY_SIZE, NumberReader
from jbandit.readers.options import Layout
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
    unbounded: bool = False,
    **layout: Unpack[Layout],
) -> Log:
    """Read one row for each past pull. Each arm's rewards are resampled from its rows.

    A column is given by its heading, or by its number from 1. docs/files.md has every option.
    """
    reward_range = range_of(reward_range, unbounded)
    if unbounded and (lower_is_better or success is not None):
        raise InputError(
            "unbounded rewards are read as they stand; a trial has its own lower_is_better"
        )
    with opened(path, MAX_LOG_BYTES) as file:
        sheet = Sheet(file, layout, whole=False)
        _find_header(sheet, str(arm_column), str(reward_column))
        arm, reward = sheet.column(arm_column), sheet.column(reward_column)
        if arm == reward:
            raise sheet.error(None, "the arm column and the reward column must differ")
        arms = Arms(sheet, skip_missing, spellings)
        ends = ANY_SIZE if unbounded else reward_range
        numbers = NumberReader(sheet, "reward", ends, success=success, skip_missing=skip_missing)
        pulled, paid, rows = list[np.ndarray](), list[np.ndarray](), 0
        for chunk, last in sheet.chunks():
            if (rows := rows + len(chunk.rows)) > MAX_LOG_ROWS:
                raise sheet.error(
                    None, f"it holds more than the limit of {MAX_LOG_ROWS:,} rows; {WAY_ROUND}"
                )
            if last:
                arms.refuse_footer(chunk.tidied(), arm, [reward], numbers.high)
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
