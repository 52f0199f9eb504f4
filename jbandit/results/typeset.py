"""A table of texts, in LaTeX or Markdown."""

import re
from collections.abc import Callable
from typing import NamedTuple

from jbandit.results.titles import with_formulas

_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **{mark: f"${mark}$" for mark in "<>|"},
    **{mark: "{" + mark + "}" for mark in "[*"},  # which a line break before them would take
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"ε": r"$\varepsilon$", "ρ": r"$\rho$", "α": r"$\alpha$", "δ": r"$\delta$"},
    **{"∞": r"$\infty$", "±": r"$\pm$", "−": "$-$"},
}
_IN_A_FORMULA = {"<": r"\lt ", ">": r"\gt ", "*": r"\ast ", "`": "'", "]": "] "}


class Cells(NamedTuple):
    rows: list[list[str]]  # the first holds the headings
    labels: int  # how many columns come before the numbers
    bold: frozenset[tuple[int, int]] = frozenset()  # by row and column
    note: str = ""  # which stands below


def _written(table: Cells, escaped: Callable[[str], str], bold: str) -> list[list[str]]:
    return [
        [
            (bold if (number, place) in table.bold else "%s") % escaped(" ".join(cell.split()))
            for place, cell in enumerate(row)
        ]
        for number, row in enumerate(table.rows)
    ]


def _in_latex(label: str) -> str:
    return with_formulas(label, lambda text: "".join(_LATEX.get(c, c) for c in text))


def _in_markdown(label: str) -> str:
    """A viewer that knows no formulas must find no HTML, link or emphasis in one."""

    def in_formula(text: str) -> str:
        return re.sub(r"[<>*`]|\](?=[(\[])", lambda mark: _IN_A_FORMULA[mark[0]], text)

    return with_formulas(label, lambda x: re.sub(r"([\\`*_\[\]<>|$~&])", r"\\\1", x), in_formula)


def latex(table: Cells) -> str:
    head, *body = (" & ".join(row) + r" \\" for row in _written(table, _in_latex, r"\textbf{%s}"))
    count, lines = len(table.rows[0]), [r"\hline", head, r"\hline", *body, r"\hline"]
    for sentence in re.findall(r"\S.*?\.(?= |$)", table.note):
        lines.append(rf"\multicolumn{{{count}}}{{l}}{{\footnotesize {_in_latex(sentence)}}} \\")
    alignment = "l" * table.labels + "r" * (count - table.labels)
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *lines, r"\end{tabular}", ""])


def markdown(table: Cells) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in _written(table, _in_markdown, "**%s**"))
    rule = "|" + "---|" * table.labels + "--:|" * (len(table.rows[0]) - table.labels)
    return "\n".join([head, rule, *body, *["", table.note] * bool(table.note), ""])
