"""Touch every dependency of an installed jbandit. Run it beside the result.nc of try-install."""

import sys
from pathlib import Path

import networkx as nx

import jbandit as jb

data = Path(sys.argv[1])
result = jb.load("result.nc")
assert list(result) == ["dp-se", "gradient"]
assert len(jb.load(data / "format1.nc").summary()) == 6
assert jb.load(data / "format2.nc").sel(arms=2).summary().guarantee[0].startswith("global ρ")
assert jb.load(data / "format3.nc")["summed"].attrs["notion"] == "shuffle"
assert jb.load(data / "format4.nc").problems[0].attrs["rows"].startswith("shape (30, 2)")
assert jb.concat([result.sel(run=[0]), result.sel(run=[1])]).regret.sizes["run"] == 2
result.to_csv("pulls.csv", "pulls")

rewards = jb.read_means(data / "means.xlsx")
nx.write_gml(nx.path_graph(rewards.names), "path.gml")
problem = jb.Problem(rewards, graph=jb.read_graph("path.gml"))
assert (
    jb.bounds.graph(dict(zip(rewards.names, rewards.means, strict=True)), 100, problem.graph) >= 0
)
record = {"estimate": lambda view: view.state.means}
swept = jb.simulate(jb.UCBN(), problem, horizon=[50, 100], runs=4, record=record)
report = jb.audit(jb.UCB1(), epsilon=1, horizon=8, runs=300)
assert report.violated
for figure in (
    jb.plot.final_regret(swept, "horizon"),
    jb.plot.record(swept, "estimate"),
    jb.plot.audit(report),
):
    figure.savefig("figure.pdf")
