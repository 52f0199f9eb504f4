"""Where an experiment puts its figures, the numbers behind them, and its claims."""

import contextlib
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Self, TypeVar

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import jbandit as jb

Size = TypeVar("Size")


class Report:
    """A folder of PNG, PDF and CSV files, with a `report.md` that shows them and the claims."""

    def __init__(self, folder: Path, quick: bool) -> None:
        self.folder, self.quick = folder, quick
        self._lines = [f"# {folder.name}"]
        self._began = time.perf_counter()

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.quick:
            self.say("This is a quick run. It exercises the code, and judges no claim.")
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self.say(f"Wrote {self.folder} in {time.perf_counter() - self._began:.0f} s.")
            (self.folder / "report.md").write_text("\n\n".join(self._lines) + "\n", "utf-8")

    def size(self, full: Size, quick: Size) -> Size:
        return quick if self.quick else full

    def say(self, text: str) -> None:
        self._lines.append(text)
        print(text.strip("`\n"), end="\n\n", flush=True)

    def claim(self, text: str, holds: object, evidence: str) -> None:
        """A claim that fails is a finding, and is reported. A quick run judges none."""
        if not self.quick:
            self.say(f"- {'HOLDS' if holds else 'FAILS'}: {text} ({evidence})")

    def table(self, name: str, frame: pd.DataFrame, title: str | None = None) -> None:
        """Save a table, and also show it if it has a title."""
        frame.to_csv(self.folder / f"{name}.csv", index=False)
        if title:
            text = frame.to_string(index=False, na_rep="", float_format=_short)
            self.say(f"{title}:")
            self.say(f"```\n{text}\n```")

    @contextlib.contextmanager
    def figure(self, name: str, caption: str) -> Iterator[Axes]:
        with self.panels(name, caption, (8, 4.9)) as figure:
            yield figure.subplots()

    @contextlib.contextmanager
    def panels(self, name: str, caption: str, inches: tuple[float, float]) -> Iterator[Figure]:
        """The PDF is for a paper, which sets its own caption."""
        figure = Figure(figsize=inches, dpi=110, layout="constrained")
        yield figure
        with jb.plot.paper(width=None):
            figure.savefig(self.folder / f"{name}.pdf")
        text = textwrap.fill(caption, int(14.5 * inches[0]))
        figure.supxlabel(text, fontsize="small", x=0.01, ha="left")
        figure.savefig(self.folder / f"{name}.png")
        self._lines.append(f"![{name}]({name}.png)")


def _short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
