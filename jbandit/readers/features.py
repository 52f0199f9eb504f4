"""Files with a row of features for each example, each arm or each logged round."""

import dataclasses
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from jbandit.environments.classification import Classification
from jbandit.environments.ratings import Ratings
from jbandit.environments.words import holds_words, with_dummies
from jbandit.errors import counted, flag, listing
from jbandit.readers.body import read_body
from jbandit.readers.cells import Pieces, Row, is_missing, parse
from jbandit.readers.files import opened
from jbandit.readers.footers import numbers_in, refuse_labelled, refuse_sums
from jbandit.readers.names import Arms, Words
from jbandit.readers.numbers import ANY_SIZE, NumberReader, Scale
from jbandit.readers.options import Layout
from jbandit.readers.sheet import Sheet, arm_headings, counts_up
from jbandit.readers.tables import MAX_TABLE_CELLS

Column = str | int


@dataclasses.dataclass
class Columns:
    arms: np.ndarray  # each row's name
    features: np.ndarray  # row × feature
    further: list[pd.Series]  # the other columns that were asked for, named by their headings
    sheet: Sheet
    used: dict[str, list[int]]


def read_classification(
    path: str | os.PathLike[str],
    *,
    label_column: str | int,
    feature_columns: Sequence[str | int] | None = None,
    word_columns: Sequence[str | int] = (),
    standardise: bool = False,
    skip_missing: bool = False,
    spellings: Literal["merge", "keep"] | None = None,
    **layout: Unpack[Layout],
) -> Classification:
    """Read one row for each example, as a `Classification`. The labels become the arms.

    A column is given by its heading, or by its number from 1. By default every column is a
    feature, but for the labels and an index. The manual has every option.
    """
    options: Any = {"word_columns": word_columns, "spellings": spellings} | layout
    found = read_columns(path, label_column, feature_columns, skip_missing=skip_missing, **options)
    problem = Classification(found.features, found.arms, standardise=standardise)
    (rows, features), names = found.features.shape, problem.names
    text = f"{counted(len(names), 'label')} ({listing(names)}) in {counted(rows, 'row')}"
    text += f" of {counted(features, 'feature')}"
    counts = {"arms": len(names), "rows": rows, "features": features}
    return found.sheet.finished(problem, text, counts, **found.used)


def read_ratings(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str | int],
    feature_columns: Sequence[str | int] | None = None,
    word_columns: Sequence[str | int] = (),
    reward_range: tuple[float, float] | None = None,
    success: str | Iterable[str] | None = None,
    lower_is_better: bool = False,
    standardise: bool = False,
    by_arm: bool = False,
    skip_missing: bool = False,
    spellings: Literal["merge", "keep"] | None = None,
    **layout: Unpack[Layout],
) -> Ratings:
    """Read one row for each person, as `Ratings`. `columns` are the arms, and hold the rewards.

    By default every other column is a feature. The manual has every option.
    """
    scale = Scale(reward_range, success, lower_is_better)
    options: Any = {"word_columns": word_columns, "spellings": spellings} | layout
    further = [(name, scale) for name in ([columns] if isinstance(columns, str) else columns)]
    found = read_columns(path, None, feature_columns, further, skip_missing=skip_missing, **options)
    sheet, arms = found.sheet, found.used["numbers"]
    problem = Ratings(
        found.features,
        scale.oriented(np.column_stack(found.further), sheet.notes),
        reward_range=reward_range,
        standardise=standardise,
        by_arm=by_arm,
        names=arm_headings(sheet, arms),
    )
    counts = dict(zip(("rows", "features"), found.features.shape, strict=True), arms=len(arms))
    text = f"{counted(len(arms), 'arm')} in {counted(counts['rows'], 'row')}"
    text += f" of {counted(counts['features'], 'feature')}"
    return sheet.finished(problem, text, counts, arms=arms, features=found.used["features"])


def read_columns(
    path: str | os.PathLike[str],
    arm_column: Column | None = 1,
    feature_columns: Iterable[Column] | None = None,
    further: Sequence[tuple[Column, Scale | None]] = (),
    *,
    word_columns: Iterable[Column] = (),
    skip_missing: bool = False,
    spellings: str | None = None,
    **layout: Any,
) -> Columns:
    """A `further` column holds numbers on its scale, or with None, whatever its cells suggest."""
    sheet = Sheet(opened(path, layout), layout, whole=False)  # type: ignore[arg-type]
    chosen, forced = ([x] if isinstance(x, str) else x for x in (feature_columns, word_columns))
    named = [] if arm_column is None else [arm_column]
    if not sheet.find_headings(*named, *chosen or (), *(name for name, _ in further)):
        _find_header(sheet)
    arm, others = list(map(sheet.column, named)), [sheet.column(x) for x, _ in further]
    features = _the_rest(sheet, arm + others) if chosen is None else list(map(sheet.column, chosen))
    words = set(map(sheet.column, forced or ()))
    for column in (x for x in arm or others if (arm + features + others).count(x) > 1):
        raise sheet.error(None, f"the column {sheet.label(column)!r} cannot have two uses")
    plain = NumberReader(sheet, "value", Scale(ANY_SIZE), skip_missing)
    readers: dict[int, Any] = {x: Arms(sheet, x, skip_missing, spellings) for x in arm}
    for column in features + others:
        in_words = column in words or holds_words(sheet.cells(column))
        readers[column] = Words(sheet, column, skip_missing, spellings) if in_words else plain
    for column, (_, scale) in zip(others, further, strict=True):
        if scale:
            what = "value" if scale == Scale(ANY_SIZE) else "reward"
            readers[column] = NumberReader(sheet, what, scale, skip_missing)
    numeric = [column for column, reader in readers.items() if isinstance(reader, NumberReader)]

    def check_end(rows: list[Row], above: Pieces) -> None:
        if arm:
            return readers[arm[0]].refuse_footer(rows, above, numbers=numeric, high=1)
        refuse_labelled(sheet, rows, {0}, others[-1], readers[others[-1]].high)
        refuse_sums(sheet, rows[-2:], numbers_in(rows, others, above), fewest=3, averages=True)

    found = read_body(sheet, readers, MAX_TABLE_CELLS // max(len(readers) - 1, 1), check_end)
    sheet.note_unused(list(readers))
    places, names = readers[arm[0]].in_use(found[arm[0]]) if arm else ([], [])
    table = pd.DataFrame({n: _decoded(found[c], readers[c]) for n, c in enumerate(features)})
    matrix, notes = with_dummies(table.set_axis(map(sheet.label, features), axis=1), sheet.path)
    sheet.notes += notes
    rest = [pd.Series(_decoded(found[c], readers[c]), name=sheet.header.get(c)) for c in others]
    labels = [int(name) for name in names] if all(map(_is_whole, names)) else names
    used = {"arms": arm, "features": features, "numbers": others}
    return Columns(np.array(labels, object)[places], matrix, rest, sheet, used)


def _decoded(values: np.ndarray, reader: NumberReader | Words) -> Any:
    """Words that are all such as yes and no stand for 1 and 0."""
    if isinstance(reader, NumberReader):
        return values
    if all(word.isalpha() and parse(word) is not None for word in reader.places):
        return np.array(list(map(parse, reader.places)))[values.astype(int)]
    return pd.Categorical.from_codes(values.astype(int), list(reader.places))


def _find_header(sheet: Sheet) -> None:
    """A cell of data is like its column: a number among numbers, or a word that comes again."""
    rows, width = {tuple(row.cells) for row in sheet.rows}, sheet.width
    seen = [Counter(cells[c] for cells in rows if c < len(cells)) for c in range(width)]
    in_words = [holds_words(sheet.cells(column)[1:]) for column in range(width)]

    def vote(cell: str, column: int) -> int:
        if is_missing(cell) or not in_words[column]:
            return 0 if is_missing(cell) else -1 if holds_words([cell]) else 1
        return 1 if seen[column][cell] > 1 else -(2 * len(seen[column]) <= len(rows) + 1)

    def is_data(row: Row) -> bool:
        return len(row.cells) > width / 2 and sum(map(vote, row.cells, range(width))) > 0

    if not sheet.take_numbered_header(np.inf):
        sheet.find_header(is_data)


def _is_whole(name: str) -> bool:
    return name.isascii() and name.removeprefix("-").isdecimal() and str(int(name)) == name


def _the_rest(sheet: Sheet, taken: list[int]) -> list[int]:
    """Every other column. One that numbers the rows would give the labels away in a sorted file."""
    if not (columns := [column for column in sheet.columns() if column not in taken]):
        raise sheet.error(None, f"it has no column of features; is the {flag('delimiter')} wrong?")
    for column in (column for column in columns if counts_up(sheet, column)):
        cause = f"column {sheet.label(column)!r} is a feature, or it numbers the rows; list them"
        raise sheet.error(sheet.rows[0], cause, feature_columns=None)
    return columns
