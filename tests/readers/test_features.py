import json

import numpy as np
import pandas as pd
import pytest

import jbandit as jb
from jbandit.cli import main

FRAME = pd.DataFrame(
    {
        "größe": [1.5, -2.25, 1250.5, 0.125],
        "kind": ["ill", "well", "ill", "well"],
        "smokes": [True, False, False, True],
    }
)
SAVED = {
    "plain.csv": lambda path: FRAME.to_csv(path, index=False),
    "indexed.csv": FRAME.to_csv,
    "german.csv": lambda path: FRAME.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
    "unicode.txt": lambda path: FRAME.to_csv(path, sep="\t", encoding="utf-16", index=False),
    "packed.csv.gz": FRAME.to_csv,
    "titled.xlsx": lambda path: FRAME.to_excel(path, startrow=2, startcol=1, index=False),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_labelled_table_as_people_save_it(name, tmp_path):
    SAVED[name](tmp_path / name)
    found, expected = (
        jb.read_classification(tmp_path / name, label_column="kind"),
        jb.Classification(FRAME, "kind"),
    )
    assert (found.names, found.labels.tolist()) == (("ill", "well"), [0, 1, 0, 1])
    np.testing.assert_array_equal(found.features, expected.features)


def read(tmp_path, text, **options):
    (tmp_path / "rows.csv").write_text(text, "utf-8")
    return jb.read_classification(tmp_path / "rows.csv", **{"label_column": "y"} | options)


def test_no_header_numbered_labels_and_skipped_rows(tmp_path, capsys):
    found = read(
        tmp_path, "0.5,7,10\n0.1,8,9\n0.2,NA,9\n0.3,3,10\n", label_column=3, skip_missing=True
    )
    assert found.names == ("9", "10") and found.features.tolist() == [[0.5, 7], [0.1, 8], [0.3, 3]]
    assert "skipped 1 row with a missing value (line 3)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,y\n1,2,p\n3,,q\n", "line 3: the value in column 'b' is missing.*skip-missing"),
        ("a,b,y\n1,2,p\n3,red,q\n", "line 3: 'red' in column 'b' is not a number.*--word-columns"),
        ("a,b,y\n1,2,p\n3,4,P\n", "are 'p' and 'P' one arm"),
        ("a,b,y\n1,2,p\n3,4,\n4,4,q\n", "line 3: the arm's name is missing"),
        ("case,b,y\n1,2,p\n2,7,q\n3,4,q\n", "'case' is a feature, or it numbers the rows"),
        ("y,a,b\np,1,2\nq,3,7\nq,3,4\nTotal,7,13\n", "line 5: is 'Total' a footer"),
        ("a,b,y\n1,2,p\nb,a,y\n3,4,q\n", "line 3: the headings come again in another order"),
        ("a;b;y\n1.250;2;p\n300;4;q\n", "could be 1.25 or 1250"),
        ("a,b,why\n1,2,p\n3,4,q\n", "no column 'y'"),
        ("y\np\nq\n", "no column of features"),
    ],
)
def test_what_is_unclear_is_refused_by_line_and_column(text, cause, tmp_path):
    with pytest.raises(jb.InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (
            "--classification rows.csv --label-column kind --standardise",
            jb.Classification(FRAME, "kind", standardise=True),
        ),
        (
            "--features arms.csv --theta -0.6,0.8 --noise 0.5",
            jb.Linear([-0.6, 0.8], [[1, 0], [0.5, 0.25]], 0.5),
        ),
        ("--features planted:3:0.2 --theta 0.6,0.8", jb.Linear([0.6, 0.8], jb.Planted(3, 0.2))),
    ],
)
def test_the_command_line_plays_what_python_plays(flags, problem, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("rows.csv")
    (tmp_path / "arms.csv").write_text("drug,dose,age\nold,1,0\nnew,0.5,0.25\n")
    command = f"run --policy linucb --horizon 50 --runs 8 --json --out r.nc --plot r.png {flags}"
    assert main(command.split()) == 0
    assert json.loads(capsys.readouterr().out)["results"]
    expected = jb.simulate(jb.LinUCB(), problem, horizon=50, runs=8)
    np.testing.assert_array_equal(jb.load("r.nc").regret, expected.regret)
