"""Graphs in rows and cells: edge lists, adjacency lists and adjacency matrices."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from jbandit.core.errors import InputError, listing
from jbandit.problems.arms import whole_name
from jbandit.problems.graphs import IN_ORDER
from jbandit.readers.cells import NO_NAME, Row, key, parse
from jbandit.readers.delimited import Text
from jbandit.readers.edges import Edges
from jbandit.readers.files import File
from jbandit.readers.options import Layout, flag
from jbandit.readers.sheet import Sheet

_END = re.compile(
    r"(from|to|source|target|src|dst|dest|u|v)( ?(node|id|node ?id))?|(node|id|vertex) ?[12ab]"
)
_NO_END = re.compile(r"weight|w|type|count|n|value|strength|label|time|timestamp|date|year")
_ATTRIBUTES = re.compile(r"""([\s,;|])"?\{(.*)\}"?\s*$""")  # as networkx writes them
_WEIGHT = re.compile(r"""['"]weight['"]: (?:np\.\w+\()?([^,})]+)""")


def _bare(line: str) -> str:
    """An edge without a comment after it, and with its weight in place of its attributes."""
    line = re.sub(r"(?<=\S)\s+#\s.*", "", line)
    if found := _ATTRIBUTES.search(line):
        weight = _WEIGHT.search(found[2])
        return line[: found.start()] + (found[1] + weight[1] if weight else "") + "\n"
    return line


class _GraphText(Text):
    comment = re.compile(r"\s*(?!#N/A|#[A-Z/0]+[!?])[#%].*\n?")

    def rewritten(self, lines: list[str]) -> list[str]:
        return [_bare(line) if "#" in line or "{" in line else line for line in lines]

    def judge(
        self, plain: list[list[str]], marked: list[list[str]]
    ) -> Callable[[list[str]], bool | None]:
        rows = [cells for cells in plain if not _has_usual_headings(cells)]
        numbered = bool(rows) and all(whole_name(cells[0]) for cells in rows[len(rows) > 1 :])
        widths = {2, *map(len, plain)} - {1}
        ends = [cell for cells in rows for cell in cells[:2]] + [
            c for cells in marked for c in cells[1:2]
        ]
        tags = {cell[0] for cell in ends if len(cell) > 1}  # the first characters of names

        def is_data(cells: list[str]) -> bool | None:
            if numbered or len(cells) not in widths or not cells[0].strip("#%"):
                return False
            if _has_usual_headings([cells[0].lstrip("#% "), *cells[1:]]):
                return False
            return cells[0][0] in tags or None

        return is_data


def read(
    file: File, layout: Layout, given: str | None, columns: Sequence[str | int] | None, edges: Edges
) -> Any:
    sheet = Sheet(file, layout, whole=True, text=_GraphText)
    if given is None and ".adjlist" in file.path.suffixes:
        given = "adjlist"
    if given == "headed-edgelist" or (given != "matrix" and layout.get("header")):
        sheet.take_header(0)
    elif columns and not all(str(column).isdecimal() for column in columns):
        wanted = {key(str(column)) for column in columns}
        top = sheet.rows[:20]
        sheet.take_header(
            max(range(len(top)), key=lambda n: len(wanted & set(map(key, top[n].cells))))
        )
    reading = given or ("edgelist" if columns or sheet.headed else _only_reading(sheet))
    ends: list[int] = []
    if reading == "matrix":
        graph = _matrix(sheet, edges)
    elif reading == "adjlist":
        graph = edges.graph(_neighbours(sheet))
    else:
        if not sheet.headed and layout.get("header") is None:
            _find_header(sheet)
        ends, weight = _edge_columns(sheet, columns)
        graph = edges.graph(_edges(sheet, ends, weight, edges))
        if weight is not None and edges.zeros:
            edges.notes.append(
                f"weights are {sheet.where(weight)}; {flag('graph_columns')} can leave them out"
            )
    sheet.notes += edges.notes
    return sheet.finished(graph, *edges.summary(graph, reading), ends=ends)


def _only_reading(sheet: Sheet) -> str:
    rows = sheet.rows
    if _header_row(sheet, usual_only=True) is not None:
        return "edgelist"
    grid, widest = _square(sheet), max(len(row.cells) for row in rows)
    if grid is not None:
        weights = grid[1]
        binary, symmetric = np.isin(weights, (0, 1)).all(), (weights == weights.T).all()
        if len(weights) > 1 and not rows[0].cells[0]:  # no edge lacks its first end
            return "matrix"
        if len(weights) > 2 and (binary or symmetric):
            if binary or widest > 3 or not all(map(whole_name, rows[0].cells[:2])):
                return "matrix"
            raise _ambiguous(sheet, rows[0], ["edgelist", "matrix"])
    if _header_row(sheet) is not None:
        return "edgelist"
    if _could_be_counts(rows):
        raise sheet.error(
            rows[0],
            "is this an edge, or the numbers of nodes and edges? Say which with "
            f"{flag('graph_format', 'edgelist')} or {flag('graph_format', 'headed-edgelist')}",
        )
    if widest <= 2:
        return "edgelist"
    return _list_reading(sheet)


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
    if all(map(whole_name, ends)):
        nodes = all(map(whole_name, further)) and (complete or len(widths) > 1)
    else:
        nodes = not weights and (len(widths) > 1 or not ends.isdisjoint(further))
    if nodes or max(widths) > 3:
        first_long = next(row for row in sheet.rows if len(row.cells) > 2)
        raise _ambiguous(sheet, first_long, ["edgelist", "adjlist"])
    return "edgelist"


def _ambiguous(sheet: Sheet, row: Row, readings: list[str]) -> InputError:
    words = {
        "edgelist": "an edge list with further columns",
        "adjlist": "adjacency lists",
        "matrix": "an adjacency matrix",
    }
    options = " or ".join(flag("graph_format", reading) for reading in readings)
    return sheet.error(
        row,
        f"this could be {' or '.join(map(words.__getitem__, readings))}; say which with {options}, "
        f"or pick an edge's ends with {flag('graph_columns')}",
    )


def _could_be_counts(rows: list[Row]) -> bool:
    first = rows[0].cells
    if (
        len(rows) < 2
        or len(first) < 2
        or not all(re.fullmatch(r"[0-9]{1,12}", cell) for cell in first)
    ):
        return False
    nodes = {cell for row in rows[1:] for cell in row.cells[:2]}
    highest = max((int(n) for n in nodes if re.fullmatch(r"[0-9]{1,12}", n)), default=0)
    counts = first[1] if len(first) == 2 or first[0] != first[1] else first[2]
    return int(counts) == len(rows) - 1 and int(first[0]) >= max(len(nodes), highest)


def _has_usual_headings(cells: list[str]) -> bool:
    return sum(bool(_END.fullmatch(key(cell))) for cell in cells) >= 2


def _header_row(sheet: Sheet, *, usual_only: bool = False) -> int | None:
    """A header has the usual headings, or is the last row of words above numbered nodes.

    Its words are not nodes in any later row, and only a title stands above it.
    """

    def numbered(row: Row) -> bool:
        return any(map(whole_name, row.cells[:2]))

    rows = sheet.rows
    for position, row in enumerate(rows[:20]):
        if numbered(row):
            break
        above, later = rows[:position], rows[position + 1 :]
        titled = not above or len(above[-1].cells) == 1 or row.line > above[-1].line + 1
        over_numbers = (
            not usual_only and len(row.cells) > 1 and bool(later) and all(map(numbered, later))
        )
        words = set(filter(None, row.cells))
        if ((_has_usual_headings(row.cells) and titled) or over_numbers) and all(
            words.isdisjoint(r.cells) for r in later
        ):
            return position
    return None


def _find_header(sheet: Sheet) -> None:
    if (position := _header_row(sheet)) is not None:
        sheet.take_header(position)


def _edge_columns(sheet: Sheet, given: Sequence[str | int] | None) -> tuple[list[int], int | None]:
    """The two ends, and the weight."""
    if given:
        if len(set(given)) != len(given) or len(given) not in (2, 3):
            raise InputError("graph columns are an edge's two ends, and perhaps its weight")
        first, second, *weight = map(sheet.column, given)
        return [first, second], next(iter(weight), None)
    if not sheet.headed or all(map(whole_name, sheet.header.cells)):
        return [0, 1], 2
    columns = sheet.columns()
    heading = {column: key(sheet.header.get(column)) for column in columns}
    ends = [column for column in columns if _END.fullmatch(heading[column])]
    if len(ends) != 2:
        ends = [column for column in columns if not _NO_END.fullmatch(heading[column])]
        nodes = {row.get(column) for row in sheet.rows for column in ends[:2]}
        rivals = [
            c
            for c in ends[2:]
            if 2 * sum(row.get(c) in nodes for row in sheet.rows) >= len(sheet.rows)
        ]
        if len(columns) > 2 and (rivals or len(ends) < 2):
            raise sheet.error(
                sheet.header,
                f"which two of {listing(map(sheet.label, columns), 8)} are an edge's ends? "
                f"Name them with {flag('graph_columns')}",
            )
        ends = ends[:2] if len(ends) >= 2 else [*columns, columns[-1] + 1][:2]
    return ends, next((c for c in columns if heading[c] == "weight" and c not in ends), None)


def _edges(
    sheet: Sheet, ends: list[int], weight: int | None, edges: Edges
) -> Iterator[tuple[str, str | None, str | None]]:
    first, second = ends
    kind = next((c for c, heading in enumerate(sheet.header.cells) if key(heading) == "type"), None)
    if not any(row.get(second) for row in sheet.rows):
        raise sheet.error(None, "no line holds an edge: expected two nodes on a line")
    if whole_name(sheet.rows[0].get(first)) and not whole_name(sheet.rows[-1].get(first)):
        sheet.refuse_labelled_summary(sheet.rows[-1:], [first])
    for row in sheet.rows:
        u, v = row.get(first), row.get(second)
        if u in NO_NAME or (v in NO_NAME and len(row.cells) > second) or "-" in (u, v):
            raise sheet.error(row, "an end of this edge is missing")
        if kind is not None and row.get(kind).lower() == "directed":
            edges.directed(f", line {row.line}: this edge")
        yield u, v or None, None if weight is None else row.get(weight)  # alone, it is isolated


def _neighbours(sheet: Sheet) -> Iterator[tuple[str, str | None, None]]:
    for row in sheet.rows:
        node, *others = row.cells
        if not NO_NAME.isdisjoint(row.cells):
            raise sheet.error(row, "a node is missing")
        yield node.removesuffix(":"), None, None
        yield from ((node.removesuffix(":"), other, None) for other in others)


def _square(sheet: Sheet) -> tuple[list[str], np.ndarray] | None:
    """The names, if any, and the weights of a square of numbers with or without labels."""
    cells = [row.cells for row in sheet.rows]
    top, side, size = cells[0], [row[0] for row in cells[1:]], len(cells) - 1
    corner = top[0] if len(top) > size else ""
    counting = [[str(n + start) for n in range(size)] for start in (0, 1)]
    names: list[str] = []
    if (
        size
        and len(cells[1]) == size + 1
        and parse(corner) is None
        and (side == top[-size:] or (not corner and side in counting))
    ):
        names, cells = top[-size:], [row[1:] for row in cells[1:]]
    elif len(top) == size:
        names, cells = top, cells[1:]
    elif len(top) == size + 2 and all(parse(row[0]) is None for row in cells):
        names, cells = [row[0] for row in cells], [row[1:] for row in cells]
    if any(len(row) != len(cells) for row in cells) or len(set(names)) not in (0, len(cells)):
        return None
    weights = np.array([np.array(list(map(parse, row)), float) for row in cells])
    return None if np.isnan(weights).any() else (names, weights)


def _matrix(sheet: Sheet, edges: Edges) -> Any:
    if (grid := _square(sheet)) is None:
        raise sheet.error(
            None,
            "an adjacency matrix is a full square of numbers, with any names in the same order "
            "along its top and side",
        )
    names, weights = grid
    matrix = edges.matrix(weights)
    if not names:
        return matrix
    alone = ((name, None, None) for name in names)
    joined = ((names[u], names[v], None) for u, v in zip(*matrix.nonzero(), strict=True))
    graph = edges.graph(itertools.chain(alone, joined))
    graph.graph[IN_ORDER] = True
    return graph
