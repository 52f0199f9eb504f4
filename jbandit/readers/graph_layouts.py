"""Telling an edge list from adjacency lists and from an adjacency matrix."""

import re

import numpy as np

from jbandit.environments.arms import whole_name
from jbandit.errors import InputError
from jbandit.readers.cells import Row, is_value, key, parse
from jbandit.readers.sheet import Sheet

END_HEADING = re.compile(
    r"(from|to|source|target|src|dst|dest|u|v)( ?(node|id|node ?id))?|(node|id|vertex) ?[12ab]"
)
_SMALL = re.compile(r"[0-9]{1,12}")


def only_reading(sheet: Sheet) -> str:
    rows = sheet.rows
    if header_row(sheet, usual_only=True) is not None:
        return "edgelist"
    if all(row.cells[0].endswith(":") for row in rows):
        return "adjlist"
    grid, widest = square(sheet), max(len(row.cells) for row in rows)
    if grid is not None:
        weights = grid[1]
        binary, symmetric = np.isin(weights, (0, 1)).all(), (weights == weights.T).all()
        hollow, named = not weights.diagonal().any(), grid[0] == [row.cells[0] for row in rows[1:]]
        if len(weights) > 1 and not rows[0].cells[0] and (named or binary or hollow):
            return "matrix"
        if len(weights) > 2 and (binary or (symmetric and (hollow or widest > 3))):
            if binary or widest > 3 or not all(map(whole_name, rows[0].cells[:2])):
                return "matrix"
            raise _ambiguous(sheet, rows[0], "matrix")
    if header_row(sheet) is not None:
        return "edgelist"
    if _could_be_counts(rows):
        cause = "is this an edge, or the numbers of nodes and edges? Say which"
        raise sheet.error(rows[0], cause, graph_format=["edgelist", "headed-edgelist"])
    return "edgelist" if widest <= 2 else _list_reading(sheet)


def _list_reading(sheet: Sheet) -> str:
    """Rows of over two cells, with no header: are the further cells nodes?"""
    rows = [row.cells for row in sheet.rows]
    further = [cell for row in rows for cell in row[2:]]
    firsts, ends = {row[0] for row in rows}, {cell for row in rows for cell in row[:2]}
    widths = {len(row) for row in rows} - {1}
    # Adjacency lists give each node one row, and as a rule every node has one.
    lists = len(firsts) == len(rows) and all(len(set(row)) == len(row) for row in rows)
    complete = lists and firsts.issuperset([*ends, *further])
    weights = widths <= {2, 3} and all(parse(cell) is not None for cell in further)
    if complete and not weights:
        return "adjlist"
    nodes = not weights and (len(widths) > 1 or not ends.isdisjoint(further))
    if all(map(whole_name, ends)):
        ragged = len(widths) > 1 and len(firsts) == len(rows)
        nodes = all(map(whole_name, further)) and (complete or ragged)
    if nodes or max(widths) > 3:
        raise _ambiguous(sheet, next(row for row in sheet.rows if len(row.cells) > 2), "adjlist")
    return "edgelist"


def _ambiguous(sheet: Sheet, row: Row, other: str) -> InputError:
    words = {"adjlist": "adjacency lists", "matrix": "an adjacency matrix"}[other]
    cause = f"this could be an edge list with further columns, or {words}; say which"
    return sheet.error(row, cause, graph_format=["edgelist", other], graph_columns=None)


def _could_be_counts(rows: list[Row]) -> bool:
    first, nodes = rows[0].cells, {cell for row in rows[1:] for cell in row.cells[:2]}
    if len(rows) < 2 or len(first) < 2 or not all(map(_SMALL.fullmatch, first)):
        return False
    highest = max(map(int, filter(_SMALL.fullmatch, nodes)), default=0)
    counts = first[1] if len(first) == 2 or first[0] != first[1] else first[2]
    return int(counts) == len(rows) - 1 and int(first[0]) >= max(len(nodes), highest)


def has_usual_headings(cells: list[str]) -> bool:
    return sum(bool(END_HEADING.fullmatch(key(cell))) for cell in cells) >= 2


def header_row(sheet: Sheet, *, usual_only: bool = False) -> int | None:
    """A header has the usual headings, or is the last row of words above a column of numbers.

    Its words are not nodes in any later row, and only a title stands above it.
    """

    def numbered(row: Row) -> bool:
        return any(map(whole_name, row.cells[:2]))

    def heads_numbers(row: Row, later: list[Row], column: int) -> bool:
        return not is_value(row.get(column)) and all(is_value(r.get(column)) for r in later)

    rows = sheet.rows
    for position, row in enumerate(rows[:20]):
        if numbered(row):
            break
        above, later = rows[:position], rows[position + 1 :]
        if usual := has_usual_headings(row.cells):  # which come again where files were joined
            later = [r for r in later if r.cells != row.cells]
        titled = not above or len(above[-1].cells) == 1 or row.line > above[-1].line + 1
        weighted = any(heads_numbers(row, later, column) for column in range(2, len(row.cells)))
        over_numbers = (weighted and titled) or (len(row.cells) > 1 and all(map(numbered, later)))
        words = set(row.cells) - {""}
        over_numbers = over_numbers and len(later) > len(above) * (not titled) and not usual_only
        if ((usual and titled) or over_numbers) and not any(words & {*r.cells} for r in later):
            return position
    return None


def square(sheet: Sheet) -> tuple[list[str], np.ndarray] | None:
    """The names, if any, and the weights of a square of numbers with or without labels."""
    cells = [row.cells for row in sheet.rows]
    top, side, size = cells[0], [row[0] for row in cells[1:]], len(cells) - 1
    corner = top[0] if len(top) > size else ""
    counting = [[str(n + start) for n in range(size)] for start in (0, 1)]
    names, labelled = list[str](), side == top[-size:] or (not corner and side in counting)
    if size and len(cells[1]) == size + 1 and parse(corner) is None and labelled:
        names, cells = top[-size:], [row[1:] for row in cells[1:]]
    elif len(top) == size and all(top):
        names, cells = top, cells[1:]
    elif len(top) == size + 2 and all(parse(row[0]) is None for row in cells):
        names, cells = [row[0] for row in cells], [row[1:] for row in cells]
    if any(len(row) != len(cells) for row in cells) or len(set(names)) not in (0, len(cells)):
        return None
    weights = np.array([np.array(list(map(parse, row)), float) for row in cells])
    return None if np.isnan(weights).any() else (names, weights)
