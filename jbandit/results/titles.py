"""Policies, parameters and values as a paper would print them."""

import re

from jbandit.policies.catalogue import POLICIES

# The words of a policy's name that are more than capitalised.
_SPELLINGS = {
    **{word: word.upper() for word in ("dp", "ldp", "ucb", "ucb1", "kl", "klucb", "imed", "ts")},
    **{word: word.upper() for word in ("se", "ne", "ftl", "ftnl", "moss", "exp3", "inf")},
    **{"adap": "AdaP", "adac": "AdaC", "maxn": "MaxN", "alpha": "α"},
}
_PHRASES = {
    "thompson": "Thompson sampling",
    "gaussian-ts": "Gaussian Thompson sampling",
    "equal-allocation": "Equal allocation",
    "bayesian-trial": "Bayesian trial",
    "gradient": "Gradient bandit",
}
_LABEL = re.compile(
    rf"((?:ldp-|held-|delayed-)*?)({'|'.join(POLICIES)})((?:-as-printed|-after-\d+)*)(, .*)?"
)


def title_of(label: str) -> str:
    """The literature's name for a built-in policy. Any other label comes back as it is.

    Examples:
        >>> title_of("anytime-lazy-ucb"), title_of("ftnl-as-printed"), title_of("my-ucb")
        ('Anytime-Lazy-UCB', 'FTNL as printed', 'my-ucb')
    """
    if not (match := _LABEL.fullmatch(label)):
        return label
    wrappers, name, form, rest = match.groups("")
    words = (_SPELLINGS.get(word, word.capitalize()) for word in (wrappers + name).split("-"))
    return _PHRASES.get(wrappers + name, "-".join(words)) + form.replace("-", " ") + rest


def symbol(parameter: str) -> str:
    return {"epsilon": "ε", "rho": "ρ"}.get(parameter, parameter)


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
