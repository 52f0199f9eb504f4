import pandas as pd
import pytest

from experiments.__main__ import main
from experiments.report import Report

pytestmark = pytest.mark.slow

FIGURES = {
    "chapter2": ["classic"],
    "chapter3": ["fig3.1", "fig3.2"],
    "chapter4": [*(f"fig4.{n}" for n in range(1, 17)), "ftnl_arms", "ftnl_epsilon"],
    "chapter5": [*(f"fig5.{n}" for n in range(2, 9)), "comparison"],
    "chapter6": ["clique_size", "clique_count", "epsilon", "les_miserables"],
    "privacy_cost": ["against_epsilon", "minimax", "bayesian"],
    "audit": ["audit", "witness1"],
    "leaderboard": ["setting1_300", "setting2_300", "growth"],
    "benchmark": [],
    "audit_seeds": [],
}

# A claim that must hold even at a token size.
AT_ANY_SIZE = {
    "chapter2": "UCB1 stays under Theorem 1's bound",
    "chapter3": "UCB-MaxN equals UCB-N",
    "chapter4": "the naive form's grows",
    "chapter5": "ε = 100 is about the non-private regret",
    "audit": "every known leak is caught",
    "benchmark": "the regrets agree",
    "audit_seeds": "every seed convicts the policy",
}
# Where that size is too small for every claim: a table, a column, and whether regret rises with it.
TRENDS = {
    "chapter6": ("clique_count", "cliques", True),
    "privacy_cost": ("final", "epsilon", False),
    "leaderboard": ("leaderboard", "epsilon", False),
}


@pytest.mark.parametrize("name", FIGURES)
def test_a_quick_run_writes_figures_numbers_and_claims(name, tmp_path):
    main([name, "--quick", "--out", str(tmp_path)])
    folder = tmp_path / f"{name}-quick"
    assert {path.stem for path in folder.glob("*.png")} == set(FIGURES[name])
    assert min(len(pd.read_csv(path)) for path in folder.glob("*.csv")) > 0
    report = (folder / "report.md").read_text("utf-8")
    if name in AT_ANY_SIZE:
        assert f"HOLDS: {AT_ANY_SIZE[name]}" in report
    else:
        file, column, rises = TRENDS[name]
        first, *_, last = pd.read_csv(folder / f"{file}.csv").groupby(column)["mean"].mean()
        assert 0 < first < last if rises else 0 < last < first


def test_a_failed_claim_is_reported(tmp_path):
    with Report(tmp_path, quick=False) as report:
        report.claim("up is down", False, "it is not")
    assert "FAILS: up is down (it is not)" in (tmp_path / "report.md").read_text()
