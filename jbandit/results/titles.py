"""Policies, parameters and values as a paper would print them."""

import re
from collections.abc import Callable

import jbandit

_WRAPPERS = "ldp-|held-|delayed-|warm-|disjoint-"
_FORMS = r"-as-printed|-in-batches|-local|-exact-noise|-per-person|-after-\d+"
# Prices such as "$5-$10" and "US$/AU$" are no formulas.
_FORMULA = re.compile(r"((?<![\w\\])\$(?!\s)[^$%&#|]+(?<![\s\\])\$(?!\d))")


def title_of(label: str) -> str:
    """The literature's name for a built-in policy. Any other label comes back as it is.

    Examples:
        >>> title_of("anytime-lazy-ucb"), title_of("ftnl-as-printed"), title_of("my-ucb")
        ('Anytime-Lazy-UCB', 'FTNL as printed', 'my-ucb')
    """
    pattern = rf"((?:{_WRAPPERS})*?)({'|'.join(jbandit.POLICIES)})((?:{_FORMS})*)(, .*)?"
    if not (match := re.fullmatch(pattern, label)):
        return label
    wrappers, name, form, rest = match.groups("")
    title = wrappers.title().replace("Ldp", "LDP") + jbandit.POLICIES[name].title
    return title + form.replace("-", " ") + rest


def with_formulas(
    label: str, escaped: Callable[[str], str], formula: Callable[[str], str] = str
) -> str:
    r"""A label with its text escaped, and by default its formulas as they are.

    Examples:
        >>> with_formulas(r"ucb, $\alpha=2$, $5-$10", lambda text: text.replace("$", "USD "))
        'ucb, $\\alpha=2$, USD 5-USD 10'
    """
    parts = enumerate(_FORMULA.split(label))
    return "".join((formula if n % 2 and _is_formula(part) else escaped)(part) for n, part in parts)


def _is_formula(text: str) -> bool:
    """matplotlib knows TeX's mathematics and none of its other commands, such as `input`."""
    from matplotlib.mathtext import MathTextParser  # slow to import

    try:
        return bool(MathTextParser("path").parse(text))
    except ValueError:
        return False


def symbol(parameter: str) -> str:
    return {"epsilon": "ε", "rho": "ρ", "delta": "δ"}.get(parameter, parameter)


def number_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:g}".replace("inf", "∞")
    return f"{value:,}" if isinstance(value, int) else str(value)


def settings_text(values: dict[str, object]) -> str:
    """A value in words, such as a problem's name, speaks for itself.

    Examples:
        >>> settings_text({"problem": "one swap", "epsilon": 0.5})
        'one swap, ε = 0.5'
    """
    return ", ".join(
        value if isinstance(value, str) else f"{symbol(name)} = {number_text(value)}"
        for name, value in values.items()
    )


def measure_words(measure: str) -> str:
    return "rounds played" if measure == "stopped_at" else measure.replace("_", " ")
