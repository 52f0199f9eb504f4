"""Making files for the readers, and summing up what they read."""

import io
import zipfile

import networkx as nx
import openpyxl
import pytest

import jbandit as jb


def found(loaded):
    """Means by name, or the edges as sorted pairs of letters."""
    if isinstance(loaded, jb.Rewards):
        return pytest.approx(dict(zip(loaded.names or range(9), loaded.means, strict=False)))
    graph = loaded if isinstance(loaded, nx.Graph) else nx.from_scipy_sparse_array(loaded)
    return " ".join(sorted("".join(sorted(map(str, edge))) for edge in graph.edges))


def workbook(rows, *, other=None, edit=lambda member: member):
    book, saved, edited = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    if other:
        book.create_sheet("Read me").append(["other", 0.25])
        book["Read me"].sheet_state = other
    book.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(edited, "w") as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)))
    return edited.getvalue()
