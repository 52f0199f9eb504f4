"""Graphs in rows and cells: edge lists, adjacency lists and adjacency matrices."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from jbandit.environments.arms import NO_NAME, whole_name
from jbandit.environments.graphs import IN_ORDER
from jbandit.errors import InputError, flag, listing
from jbandit.readers import graph_layouts as layouts
from jbandit.readers.cells import key
from jbandit.readers.delimited import Text
from jbandit.readers.edges import Edges, Entry
from jbandit.readers.files import File
from jbandit.readers.footers import is_summary, refuse
from jbandit.readers.options import Layout
from jbandit.readers.sheet import Sheet

_NO_END = re.compile(r"weight|w|type|count|n|value|strength|label|time|timestamp|date|year")
_ATTRIBUTES = re.compile(r"""([\s,;|])"?\{(.*)\}"?\s*$""")  # as networkx writes them
_WEIGHT = re.compile(r"""['"]weight['"]: (?:np\.\w+\()?([^,})]+)""")


def _bare(line: str) -> str:
    """An edge without a comment after it, and with its weight in place of its attributes."""
    line = re.sub(r"(?<=\S)\s+#\s.*", "", line)
    if found := _ATTRIBUTES.search(line):
        weight = _WEIGHT.search(found[2])
        # The exponent keeps a whole number from being taken for a node.
        cell = found[1] + weight[1] + "e0" * weight[1].isdecimal() if weight else ""
        return line[: found.start()] + cell
    return line


class _GraphText(Text):
    comment = re.compile(r"\s*(?!#N/A|#[A-Z/0]+[!?])[#%].*")

    def rewritten(self, text: str) -> str:
        return "\n".join(_bare(x) if "#" in x or "{" in x else x for x in text.split("\n"))

    def judge(self, plain: list[list[str]]) -> Callable[[list[str]], bool]:
        rows = [cells for cells in plain if not layouts.has_usual_headings(cells)]
        numbered = bool(rows) and all(whole_name(cells[0]) for cells in rows[len(rows) > 1 :])
        widths, nodes = {2, *map(len, plain)} - {1}, {x for cells in rows for x in cells[:2]}
        tagged = any(node.startswith("#") for node in nodes)

        def is_data(cells: list[str]) -> bool:
            named = not numbered and len(cells) in widths and bool(cells[0].strip("#%"))
            return named and (tagged or cells[1].startswith("#") or cells[1] in nodes)

        return is_data


def read(
    file: File, layout: Layout, given: str | None, columns: Sequence[str | int] | None, edges: Edges
) -> Any:
    sheet = Sheet(file, layout, whole=True, text=_GraphText)
    if given is None and ".adjlist" in file.path.suffixes:
        given = "adjlist"
    if given == "headed-edgelist" or (given != "matrix" and layout.get("header")):
        sheet.take_header(0)
    elif columns:
        sheet.find_headings(*columns)
    reading = given or ("edgelist" if columns or sheet.headed else layouts.only_reading(sheet))
    ends, weight = list[int](), None
    if reading == "matrix":
        graph = _matrix(sheet, edges)
    elif reading == "adjlist":
        graph = edges.graph(_neighbours(sheet))
    else:
        unsaid = not sheet.headed and layout.get("header") is None
        if unsaid and (position := layouts.header_row(sheet)) is not None:
            sheet.take_header(position)
        ends, weight = _edge_columns(sheet, columns)
        graph = edges.graph(_edges(sheet, ends, weight, edges))
    found = edges.summary(graph, reading)
    sheet.notes += edges.notes
    if weight is not None and edges.zeros:
        sheet.notes.append(f"weights are {sheet.where(weight)}; see {flag('graph_columns')}")
    return sheet.finished(graph, *found, ends=ends)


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
    ends = [column for column in columns if layouts.END_HEADING.fullmatch(heading[column])]
    if len(ends) != 2:
        ends = [column for column in columns if not _NO_END.fullmatch(heading[column])]
    if len(ends) != 2 and len(columns) > 2:
        cause = f"which two of {listing(map(sheet.label, columns), 8)} are the ends? Name them"
        raise sheet.error(sheet.header, cause, graph_columns=None)
    ends = ends if len(ends) == 2 else [*columns, columns[-1] + 1][:2]
    return ends, next((c for c in columns if heading[c] == "weight" and c not in ends), None)


def _edges(sheet: Sheet, ends: list[int], weight: int | None, edges: Edges) -> Iterator[Entry]:
    first, second = ends
    kind = next((c for c, heading in enumerate(sheet.header.cells) if key(heading) == "type"), None)
    if not any(sheet.cells(second)):
        raise sheet.error(None, "no line holds an edge: expected two nodes on a line")
    *above, last = sheet.rows
    numbered = all(whole_name(row.get(end) or "0") for row in above for end in ends)
    if above and numbered and is_summary(last.get(first)):
        refuse(sheet, last, f"is {last.get(first)!r} a footer", 0)
    for row in sheet.rows:
        u, v = row.get(first), row.get(second)
        if u in NO_NAME or (v in NO_NAME and len(row.cells) > second):
            raise sheet.error(row, "an end of this edge is missing")
        if kind is not None and row.get(kind).lower() == "directed":
            edges.directed(f", line {row.line}: this edge")
        yield u, v or None, None if weight is None else row.get(weight)  # alone, it is isolated


def _neighbours(sheet: Sheet) -> Iterator[Entry]:
    for row in sheet.rows:
        node, *others = row.cells
        if not NO_NAME.isdisjoint(row.cells):
            raise sheet.error(row, "a node is missing")
        yield node.removesuffix(":"), None, None
        yield from ((node.removesuffix(":"), other, None) for other in others)


def _matrix(sheet: Sheet, edges: Edges) -> Any:
    if (grid := layouts.square(sheet)) is None:
        cause = "an adjacency matrix is a full square of numbers, with any names in the same order"
        raise sheet.error(None, f"{cause} along its top and side")
    names, matrix = grid[0], edges.matrix(grid[1])
    if not names:
        return matrix
    joined = ((names[u], names[v], None) for u, v in zip(*matrix.nonzero(), strict=True))
    graph = edges.graph(joined, names)
    graph.graph[IN_ORDER] = True
    return graph
