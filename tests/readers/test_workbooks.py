"""Workbooks as other programs write them."""

import re

import pytest

import jbandit as jb
from tests.readers.helpers import found, workbook


@pytest.mark.parametrize(
    "options",
    [
        {"other": "hidden"},
        {"edit": lambda xml: re.sub(rb"<fill>.*?</fill>", b"<fill/>", xml)},
        {"edit": lambda xml: xml.replace(b'family val="2"', b'family val="34"')},
        {
            "edit": lambda xml: xml.replace(
                b"schemas.openxmlformats.org/spreadsheetml/2006/main",
                b"purl.oclc.org/ooxml/spreadsheetml/main",
            ).replace(
                b"schemas.openxmlformats.org/officeDocument/2006/rel",
                b"purl.oclc.org/ooxml/officeDocument/rel",
            )
        },
    ],
    ids=["hidden sheet", "empty fill", "font family", "strict"],
)
def test_workbooks_as_exporters_write_them(read, options):
    assert found(read("means", workbook([["a", 0.5]], **options))) == {"a": 0.5}


def test_a_workbooks_sheets_lost_values_and_size(read):
    assert found(read("means", workbook([["a", 0.5]], other="visible"), sheet="read me")) == {
        "other": 0.25
    }
    for rows in ([[0.7], [0.3], ["#DIV/0!"]], [["a", 0.7], ["b", 0.3], ["c", "#REF!"]]):
        with pytest.raises(jb.InputError, match=r"line 3: the mean .* is missing"):
            read("means", workbook(rows))
    for corner in (b'r="K1048576"', b'r="XFD1048576"'):
        vast = workbook([[1], [2]], edit=lambda xml, new=corner: xml.replace(b'r="A2"', new))
        with pytest.raises(jb.InputError, match="limit"):
            read("means", vast)
