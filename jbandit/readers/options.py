"""The options that every reader takes."""

from typing import TypedDict

from jbandit.errors import InputError, suggestion
from jbandit.limits import whole_number

GRAPH_FORMATS = (
    *("edgelist", "headed-edgelist", "adjlist", "matrix"),
    *("mtx", "graphml", "gexf", "gml", "pajek", "json"),
)


class Layout(TypedDict, total=False):
    """What a file's contents may leave open. Each is worked out unless it is given.

    Attributes:
        sheet: the sheet of a workbook, or "*" for all, with their names in a column "sheet".
        encoding: of text that is not in Unicode or Windows-1252, such as "cp1251".
        delimiter: one character, or "tab" or "space".
        comments: whether every line that starts with # is a comment, or none is.
        header: whether the first row holds headings.
        footer: how many rows at the end hold no data.
        decimal: "." or ",". The other one then separates thousands.
        quiet: do not say on stderr what was read.
    """

    sheet: str | None
    encoding: str | None
    delimiter: str | None
    comments: bool | None
    header: bool | None
    footer: int | None
    decimal: str | None
    quiet: bool


def check_layout(layout: Layout) -> None:
    if unknown := layout.keys() - Layout.__annotations__.keys():
        name = unknown.pop()
        raise TypeError(f"there is no option {name!r}; {suggestion(name, Layout.__annotations__)}")
    if layout.get("decimal") not in (None, ".", ","):
        raise InputError(f"the decimal mark is '.' or ',', not {layout['decimal']!r}")
    if (footer := layout.get("footer")) is not None:
        whole_number("the footer's number of rows", footer, 0, 1000)
