"""Graph files. The contents tell the format, or else the user does."""

import os
import re
from collections.abc import Sequence
from typing import Any, Unpack

from jbandit.environments.rewards import Source
from jbandit.errors import InputError, suggestion
from jbandit.readers import graph_formats, graph_tables
from jbandit.readers.edges import Edges
from jbandit.readers.files import MAX_BYTES, MAX_PARSED_BYTES, check_bytes, opened
from jbandit.readers.options import GRAPH_FORMATS, Layout, check_layout
from jbandit.readers.sheet import reported

_OPENINGS = {
    "mtx": r"%%matrixmarket",
    "graphml": r"<(\?xml|!--|graphml|!doctype)",
    "gml": r"((creator|version|#).*\n\s*)*graph\s*\[",
    "pajek": r"(%.*\n\s*)*\*(network|vertices)\s",
}
_PARSERS = {
    "mtx": graph_formats.matrix_market,
    "graphml": graph_formats.graphml,
    "gml": graph_formats.gml,
    "pajek": graph_formats.pajek,
}


def read_graph(
    path: str | os.PathLike[str],
    *,
    graph_format: str | None = None,
    graph_columns: Sequence[str | int] | None = None,
    undirected: bool = False,
    **layout: Unpack[Layout],
) -> Any:
    """Read a graph for `Problem(graph=...)`.

    A matrix with no names gives a sparse matrix, and all else a networkx graph. An edge of weight
    0 is no edge, and other weights are ignored. docs/files.md has every format and option.
    """
    check_layout(layout)
    if graph_format not in (None, *GRAPH_FORMATS):
        advice = suggestion(str(graph_format), GRAPH_FORMATS)
        raise InputError(f"there is no graph format {graph_format!r}; {advice}")
    edges = Edges(str(path), undirected)
    with opened(path) as file:
        if graph_format is None and not file.is_workbook:
            opening = file.text(4096).lstrip().lower()
            graph_format = next((k for k, v in _OPENINGS.items() if re.match(v, opening)), None)
        if graph_format not in _PARSERS:
            return graph_tables.read(file, layout, graph_format, graph_columns, edges)
        check_bytes(path, file.size, MAX_BYTES if graph_format == "mtx" else MAX_PARSED_BYTES)
        graph = _PARSERS[graph_format](file.text().lstrip(), edges)
    source = Source(str(path), *edges.summary(graph, graph_format), {}, edges.notes)
    return reported(graph, source, layout)
