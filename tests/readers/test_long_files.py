"""Long files are checked to their end, and stopped at the limits."""

import gzip

import pytest

import jbandit as jb
from jbandit.readers import files, logs, sheet, tables
from tests.readers.helpers import found


@pytest.mark.parametrize(
    ("kind", "module", "limit"),
    [
        ("log", logs, "MAX_LOG_ROWS"),
        ("table", tables, "MAX_TABLE_CELLS"),
        ("edges", sheet, "MAX_ROWS"),
    ],
)
def test_limits_count_what_takes_memory(read, monkeypatch, kind, module, limit):
    monkeypatch.setattr(module, limit, 50)
    with pytest.raises(jb.InputError, match=r"limit of (50|25) "):
        read(kind, "arm,reward\n" + "0,1\n" * 60)


def test_a_gzip_bomb_is_stopped(tmp_path):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b"0" * 10**7))
    with pytest.raises(jb.InputError, match="limit of 2 MB"):
        files.opened(tmp_path / "bomb.gz", {}, 2 * 10**6)


def test_a_long_log_is_checked_to_its_last_line(read):
    rows = "arm,reward\n" + "a,1\nb,0.5\n\n" * 40_000
    assert found(read("log", rows + "c,0\nSum,3\n", footer=1)) == {"a": 1, "b": 0.5, "c": 0}
    for tail, cause in [
        ("b,2", "outside"),
        ("B,1", "one arm"),
        ("a,1,2", "3 cells"),
        ("Sum,60000", "footer"),
    ]:
        with pytest.raises(jb.InputError, match=f"line 120002: .*{cause}"):
            read("log", rows + tail)
