import pytest

import jbandit as jb

READERS = {
    "means": jb.read_means,
    "table": jb.read_table,
    "log": lambda path, **more: jb.read_log(
        path, **{"arm_column": "arm", "reward_column": "reward"} | more
    ),
    "edges": jb.read_graph,
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Read text or bytes as a file of this kind."""
    path = tmp_path_factory.mktemp("files") / "data.csv"

    def read(kind, content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return READERS[kind](path, **options)

    return read
