"""Graph files: edge lists, GraphML and Matrix Market."""

import io
import os
import re
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx

from jbandit.core.errors import InputError
from jbandit.core.limits import MAX_ARMS
from jbandit.readers.numbers import parse
from jbandit.readers.sheet import NO_NAME, Row, Sheet, decode, key, read_bytes, read_sheet

# Comments (but not errors such as #N/A), and the attributes that networkx writes after an edge.
_IGNORED = r"^\s*(?!#N/A|#[A-Z/0]+!)[#%].*|\s+#\s.*|\s\{.*\}[ \t]*$"
_END_HEADING = re.compile(
    r"(from|to|source|target|src|dst|dest|u|v)( ?(node|id|node ?id))?|(node|id|vertex) ?[12ab]"
)


def read_graph(path: str | os.PathLike[str]) -> Any:
    """Read a graph for `Problem(graph=...)`; the file's contents tell its format.

    An edge list or GraphML gives a networkx graph, and Matrix Market a sparse matrix. An edge of
    weight 0 is no edge, and other weights are ignored.
    """
    content = read_bytes(path)
    if not content.startswith(b"PK\x03\x04"):
        text = decode(path, content).lstrip()
        if text[:14].lower() == "%%matrixmarket":
            return _matrix_market(path, text)
        if text.startswith("<") and re.search(r"<\?xml|<graphml", text[:1000]):
            return _graphml(path, text)
    return _edge_list(read_sheet(path, content, _IGNORED))


def _matrix_market(path: object, text: str) -> Any:
    import scipy.io

    content = (text.rstrip() + "\n").encode()
    try:
        rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(content))
        if max(rows, columns) > MAX_ARMS or entries > 2 * len(content):
            raise ValueError(f"it declares {rows:,} rows and {entries:,} entries")
        return scipy.io.mmread(io.BytesIO(content), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path} is not a usable Matrix Market file: {error}") from None


def _graphml(path: object, text: str) -> nx.Graph:
    try:
        graph = nx.parse_graphml(text)
    except (ParseError, nx.NetworkXError, ValueError, KeyError) as error:
        raise InputError(f"{path} is not valid GraphML: {error}") from None
    if graph.is_directed():
        raise InputError(
            f"{path} holds a directed graph, but feedback goes both ways; save it as undirected"
        )
    return graph


def _edge_list(sheet: Sheet) -> nx.Graph:
    sheet = _with_any_header(sheet)
    if sheet.header:
        columns = sheet.columns()
        ends = [c for c in columns if _END_HEADING.fullmatch(key(sheet.name(c)))]
        first, second, *_ = ends if len(ends) == 2 else [*columns, columns[-1] + 1]
        by_name = {key(sheet.name(column)): column for column in columns}
        weight, kind = by_name.get("weight"), by_name.get("type")
    else:
        _refuse_other_layouts(sheet)
        first, second, weight, kind = 0, 1, 2, None
    if not any(row.get(second) for row in sheet.rows):
        raise sheet.error(None, "no line holds an edge: expected two nodes on a line")
    graph = nx.Graph()
    for row in sheet.rows:
        u, v = row.get(first), row.get(second)
        if u in NO_NAME or (v in NO_NAME and len(row.cells) > second):
            raise sheet.error(row, "an end of this edge is missing")
        if kind is not None and row.get(kind).lower() == "directed":
            raise sheet.error(
                row, "this edge is directed, but feedback goes both ways; drop 'Type'"
            )
        graph.add_nodes_from([u, v] if v else [u])  # a node alone on its line is isolated
        if v and (weight is None or parse(row.get(weight)) != 0):
            graph.add_edge(u, v)
    return graph


def _with_any_header(sheet: Sheet) -> Sheet:
    """A header has the usual headings, or is the last row of words above numbered nodes.

    Its words are not nodes in any later row, and only a title stands above it.
    """

    def numbered(row: Row) -> bool:
        return any(cell.isdecimal() for cell in row.cells[:2])

    rows = sheet.rows
    for position, row in enumerate(rows[:20]):
        if numbered(row):
            break
        above, later = rows[:position], rows[position + 1 :]
        usual = sum(bool(_END_HEADING.fullmatch(key(cell))) for cell in row.cells) >= 2
        titled = not above or len(above[-1].cells) == 1 or row.line > above[-1].line + 1
        over_numbers = len(row.cells) > 1 and bool(later) and all(map(numbered, later))
        words = set(filter(None, row.cells))
        if ((usual and titled) or over_numbers) and all(words.isdisjoint(r.cells) for r in later):
            return sheet.with_header(position)
    return sheet


def _refuse_other_layouts(sheet: Sheet) -> None:
    """An adjacency matrix or adjacency lists would otherwise pass for a small graph."""
    square = all(len(row.cells) == len(sheet.rows) > 2 for row in sheet.rows)
    binary = square and all(parse(cell) in (0, 1) for row in sheet.rows for cell in row.cells)
    for row in sheet.rows:
        if binary or len(row.cells) > 3:
            raise sheet.error(
                row,
                "expected an edge: two nodes and perhaps a weight; give further columns a header, "
                "and save an adjacency matrix as Matrix Market",
            )
