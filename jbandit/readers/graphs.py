"""Graph files. The contents tell the format, or else the user does."""

import os
import re
from collections.abc import Sequence
from typing import Any, Unpack

from jbandit.environments.rewards import Source
from jbandit.errors import InputError, flag, suggestion
from jbandit.readers import graph_tables
from jbandit.readers.edges import Edges
from jbandit.readers.files import MAX_BYTES, MAX_PARSED_BYTES, File, check_bytes, opened
from jbandit.readers.graph_formats import PARSERS
from jbandit.readers.options import GRAPH_FORMATS, Layout
from jbandit.readers.sheet import reported

_OPENINGS = {
    "mtx": r"%%matrixmarket",
    "gexf": r"<.*<gexf|<gexf",
    "graphml": r"<(\?xml|!--|graphml|!doctype)",
    "json": r"""[{\[]\s*["{\[]""",
    "gml": r"""(#[^\n]*\n\s*|\w+\s+("[^"]*"|[\w.]+)\s+)*+graph\s*\[""",
    "pajek": r"(%[^\n]*\n\s*)*\*(network|vertices)\s",
}
# These would pass for lists of edges.
_LACKING = {
    "DIMACS": r"(([cpnv]\s[^\n]*|c|[\d ]+)\n+)+[ea] +\d+ +\d+",
    "DOT": r"((//|#)[^\n]*\n\s*)*(strict\s+)?(di)?graph\b[^\n]*\s*\{",
    "GDF, LEDA, Tulip or UCINET": r"nodedef>|leda\.graph|\(tlp\s|dl[\s,]+n\s*=",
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
    0 is no edge, and other weights are ignored. The manual has every format and option.
    """
    if graph_format not in (None, *GRAPH_FORMATS):
        advice = suggestion(str(graph_format), GRAPH_FORMATS)
        raise InputError(f"there is no graph format {graph_format!r}; {advice}")
    edges, file = Edges(str(path), undirected), opened(path, layout)
    if graph_format is None and not file.is_workbook:
        graph_format = _recognised(file)
    if graph_format not in PARSERS:
        return graph_tables.read(file, layout, graph_format, graph_columns, edges)
    check_bytes(path, len(file.content), MAX_BYTES if graph_format == "mtx" else MAX_PARSED_BYTES)
    declared = graph_format in ("graphml", "gexf") and not layout.get("encoding")  # XML's encoding
    name, parser = PARSERS[graph_format]
    try:
        graph = parser((file.content if declared else file.text()).lstrip(), edges)
    except InputError:
        raise
    except Exception as error:  # networkx lets whatever a malformed file causes escape
        raise InputError(f"{path} is not valid {name}: {error}") from None
    source = Source(str(path), *edges.summary(graph, graph_format), {}, file.notes + edges.notes)
    return reported(graph, source, layout)


def _recognised(file: File) -> str | None:
    """Every format opens in ASCII, whatever the encoding of its names."""
    opening = file.content[: 2**14].replace(b"\0", b"").decode("ascii", "ignore").lstrip().lower()
    openings = (_OPENINGS | _LACKING).items()
    found = next((k for k, v in openings if re.match(v, opening.replace("\r", "\n"), re.S)), None)
    if found in _LACKING:
        raise InputError(
            f"{file.path} looks like {found}, which jbandit does not read; save it as GraphML, or "
            f"if it is a plain list of edges, give {flag('graph_format', 'edgelist')}"
        )
    return found
