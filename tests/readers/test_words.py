"""Tables whose features are words."""

import io

import numpy as np
import pandas as pd
import pytest

import jbandit as jb

BIRDS = "beak,wing,song,kind\nlong,31,?,wader\nshort,12,trill,finch\nlong,28,pipe,wader\n"
BIRDS += "hooked,40,pipe,hawk\n"
# hooked, long, short; wing; ?, pipe, trill
COLUMNS = [[0, 1, 0, 31, 1, 0, 0], [0, 0, 1, 12, 0, 0, 1], [0, 1, 0, 28, 0, 1, 0]]
COLUMNS += [[1, 0, 0, 40, 0, 1, 0]]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "rows.csv").write_text(text)
        return jb.read_classification(tmp_path / "rows.csv", **options)

    return read


def test_each_word_gets_a_column_in_a_file_and_in_a_frame(read, capsys):
    frame = jb.Classification(pd.read_csv(io.StringIO(BIRDS)), "kind")
    for problem in (read(BIRDS, label_column="kind"), frame):
        assert np.asarray(problem.features).tolist() == COLUMNS
    assert "gave each word a column in 'beak (3)', 'song (3)'" in capsys.readouterr().err


def test_two_spellings_of_a_word_are_a_question(read):
    text = BIRDS.replace("long,28", "LONG,28")
    with pytest.raises(jb.InputError, match="line 4: are 'long' and 'LONG' one word"):
        read(text, label_column="kind")
    assert (
        np.asarray(read(text, label_column="kind", spellings="merge").features).tolist() == COLUMNS
    )


def test_codes_can_be_called_words(read):
    problem = read("ward,y\n7,a\n30,b\n7,b\n", label_column="y", word_columns=["ward"])
    assert sorted(np.asarray(problem.features).T.tolist()) == [[0, 1, 0], [1, 0, 1]]


def test_identifiers_are_refused_by_name(read):
    text = "ring,wing,kind\n" + "".join(f"r{n},{n % 7},{'ab'[n % 2]}\n" for n in range(50))
    with pytest.raises(jb.InputError, match=r"'ring' has 50 different words.*--feature-columns"):
        read(text, label_column="kind")
    assert read(text, label_column="kind", feature_columns=["wing"]).features.shape == (50, 1)


def test_a_first_row_of_words_is_data_and_its_cells_are_no_headings(read):
    text = "A,5,x,own,2,ok\nB,9,y,own,1,bad\nA,4,y,rent,1,ok\nB,7,x,rent,3,bad\n"
    problem = read(text, label_column=6, feature_columns=[2])
    assert np.asarray(problem.features).ravel().tolist() == [5, 9, 4, 7]
    assert read(text, label_column=6).features.shape == (4, 8)


@pytest.mark.parametrize("mark", "?-.")
def test_a_mark_for_no_label_is_no_arm(read, mark):
    text = f"wing,kind\n31,wader\n12,{mark}\n14,finch\n"
    with pytest.raises(jb.InputError, match=r"line 3: .*missing.*--skip-missing"):
        read(text, label_column="kind")
    assert read(text, label_column="kind", skip_missing=True).names == ("finch", "wader")
    with pytest.raises(jb.InputError, match="label in row 1"):
        jb.Classification(np.eye(3), ["wader", mark, "finch"])
