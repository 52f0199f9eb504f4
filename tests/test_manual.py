"""Every notebook runs, and so does every example in the README and the docs."""

import dataclasses
import inspect
import re
import shlex
from pathlib import Path

import griffe
import nbclient
import nbformat
import pytest

import jbandit as jb
from jbandit.cli import choices, main
from jbandit.core.policy import abilities

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PUBLIC = [jb, jb.parts, jb.privacy, jb.bounds, jb.plot]


def fewer_runs(text):
    """An example's code is the same at any size, and its time is not."""
    return re.sub(r"(runs[= ])(10_000|[12]e4|[12]000)\b", r"\g<1>500", text)


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda p: p.stem)
def test_a_notebook_runs_and_draws(path):
    book = nbclient.execute(nbformat.reads(fewer_runs(path.read_text("utf-8")), 4))
    outputs = [output for cell in book.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.stem}")
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    """Blocks share one namespace and folder. A block marked `csv NAME` is saved as that file."""
    monkeypatch.chdir(tmp_path)
    text, names = fewer_runs(page.read_text("utf-8")), {"__name__": "manual"}
    for kind, file, body in re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", text, re.M | re.S):
        if kind == "csv":
            Path(file).write_text(body, "utf-8")
        elif kind == "python":
            exec(body, names)
        elif kind == "sh":
            for line in body.replace("\\\n", "").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program != "jbandit" or main(arguments) == 0
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_manual_lists_every_policy_and_bound():
    policies, bounds = (
        (ROOT / "docs" / "reference" / f"{name}.md").read_text("utf-8")
        for name in ("policies", "bounds")
    )
    for name, kind in jb.POLICIES.items():
        (row,) = re.findall(rf"^\| `{name}` \| `{kind.__name__}` .*", policies, re.M)
        (policy,) = choices.policies(name, {"epsilon": 1, "rho": 1}).values()
        engine = (
            "rounds"
            if not (leap := abilities(policy).leap)
            else "leap"
            if leap.planned
            else "either"
        )
        assert f"| {engine} |" in row
    assert all(f"`{name}`" in bounds for name in jb.bounds.BOUNDS)


def test_the_reference_has_every_public_name_and_every_field_of_a_part():
    pages = "".join(page.read_text("utf-8") for page in (ROOT / "docs" / "api").glob("*.md"))
    for module in PUBLIC:
        for name in module.__all__:
            thing = getattr(module, name)
            assert inspect.ismodule(thing) or f"::: {module.__name__}.{name}\n" in pages
            invented = (thing.__doc__ or "").startswith(f"{name}(")  # by `dataclass`
            assert not callable(thing) or (thing.__doc__ and not invented), name
            if module is jb.parts and dataclasses.is_dataclass(thing):
                text = "".join(base.__doc__ or "" for base in thing.__mro__)
                public = (f.name for f in dataclasses.fields(thing) if not f.name.startswith("_"))
                assert all(f"  {field}: " in text for field in public), name


def test_the_reference_shows_and_explains_a_policys_parameters():
    extensions = griffe.load_extensions(ROOT / "docs" / "api" / "signatures.py")
    package = griffe.load("jbandit", search_paths=[ROOT], extensions=extensions)
    shown = [(one.name, one.default) for one in package["DPKLUCB"].parameters][1:]
    assert shown == [("epsilon", None), ("first_batch", "1"), ("growth", "2")]
    for kind in jb.POLICIES.values():
        names = {field.name for field in dataclasses.fields(kind)} - {"epsilon", "rho"}
        assert all(name in kind.__doc__ for name in names), kind


def test_the_citation_and_the_changelog_name_this_version():
    assert f"\nversion: {jb.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {jb.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


def test_every_exported_name_resolves():
    assert all(getattr(jb, name) is not None for name in jb.__all__)
    assert {kind.__name__ for kind in jb.POLICIES.values()} <= set(jb.__all__)


@pytest.mark.slow
def test_a_notebook_without_widgets_shows_progress():
    hide = "import sys; sys.modules['ipywidgets'] = None; import jbandit as jb"
    hide += "; from jbandit.simulation import pool; pool._SECONDS_WITH_NO_BAR = 0"
    play = "jb.simulate(jb.UCB1(), jb.Problem(jb.Bernoulli([0.5, 0.4])), horizon=100);"
    cells = [hide, play, "jb.audit(jb.UCB1(), epsilon=1, horizon=64, runs=1000);"]
    book = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    for cell in nbclient.execute(book).cells[1:]:
        assert "%|" in "".join(output.get("text", "") for output in cell.outputs)
