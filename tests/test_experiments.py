import pandas as pd
import pytest

from experiments.__main__ import main
from experiments.report import Report

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unoptimised")]

FIGURES = {
    "chapter2": ["classic"],
    "chapter3": ["fig3.1", "fig3.2"],
    "chapter4": [*(f"fig4.{n}" for n in range(1, 17)), "ftnl_arms", "ftnl_epsilon"],
    "chapter5": [*(f"fig5.{n}" for n in range(2, 9)), "comparison"],
    "chapter6": ["clique_size", "clique_count", "epsilon", "les_miserables"],
    "privacy_cost": ["against_epsilon", "minimax", "bayesian"],
    "audit": ["audit", "witness1"],
    "leaderboard": ["rare_300"],
    "graph_leaderboard": ["arms"],
    "trials": ["decisions", "best_arm"],
    "changing": ["one_swap", "one_swap_by_round", "nine_swaps", "nine_swaps_by_round"],
    "dimension": ["dimension"],
    "private_contexts": ["joint", "rewards_alone"],
    "context_leaderboard": ["ratios"],
    "stress": [],
    "silos": ["trust", "joining"],
    "trust": ["trust", "corruption"],
    "sets": ["cascades"],
    "episodes": ["price"],
    "neural": [],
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
    "trials": "we reproduce adaptr's table",
    "changing": "with nine swaps, it beats",
    "stress": "UCB1's worst gap",
    "trust": "shuffling lies between",
    "silos": "from two silos on",
    "sets": "central regret falls",
    "episodes": "noise of a nominal",
    "benchmark": "the regrets agree",
    "audit_seeds": "every seed convicts the policy",
}
# Where that size is too small for every claim: a table, a column, and whether regret rises with it.
TRENDS = {
    "neural": ("wheel", "radius", False),
    "chapter6": ("clique_count", "cliques", True),
    "dimension": ("final", "d", True),
    "private_contexts": ("rewards_alone", "rho", False),
    "context_leaderboard": ("leaderboard", "epsilon", False),
    "privacy_cost": ("final", "epsilon", False),
    "leaderboard": ("leaderboard", "epsilon", False),
    "graph_leaderboard": ("leaderboard", "epsilon", False),
}


@pytest.mark.parametrize("name", FIGURES)
def test_a_quick_run_writes_figures_and_numbers_and_judges_nothing(name, tmp_path, monkeypatch):
    held, claim = [], Report.claim

    def listen(report, text, holds, evidence):
        held.extend([text] * bool(holds))
        claim(report, text, holds, evidence)

    monkeypatch.setattr(Report, "claim", listen)
    main([name, "--quick", "--out", str(tmp_path)])
    folder = tmp_path / f"{name}-quick"
    for kind in ("png", "pdf"):
        assert {path.stem for path in folder.glob(f"*.{kind}")} == set(FIGURES[name])
    assert not any(b"/Type3" in path.read_bytes() for path in folder.glob("*.pdf"))
    assert min(len(pd.read_csv(path)) for path in folder.glob("*.csv")) > 0
    report = (folder / "report.md").read_text("utf-8")
    assert "HOLDS" not in report and "FAILS" not in report
    if name in AT_ANY_SIZE:
        assert any(AT_ANY_SIZE[name] in text for text in held)
    else:
        file, column, rises = TRENDS[name]
        first, *_, last = pd.read_csv(folder / f"{file}.csv").groupby(column)["mean"].mean()
        assert 0 < first < last if rises else 0 < last < first


def test_a_failed_claim_is_reported(tmp_path):
    with Report(tmp_path, quick=False) as report:
        report.claim("up is down", False, "it is not")
    assert "FAILS: up is down (it is not)" in (tmp_path / "report.md").read_text()
