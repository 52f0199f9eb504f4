import math

import pytest
from hypothesis import given, strategies as st

from jbandit import Guarantee, InputError


@pytest.mark.parametrize(
    ("have", "want", "epsilon"),
    [
        ("local", "global", 0.5),
        ("local", "sequential", 0.5),
        ("global", "sequential", 0.5),
        ("global", "instantaneous", 1),
        ("instantaneous", "global", 50),
        ("global", "local", math.inf),
        ("sequential", "global", math.inf),
    ],
)
def test_implications(have, want, epsilon):
    assert Guarantee(have, 0.5).implies(want, horizon=100) == Guarantee(want, epsilon)


def test_composition_adds_under_the_weaker_notion():
    both = Guarantee("local", 1, 0.25).compose(Guarantee("global", 0.5, 0.125))
    assert both == Guarantee("global", 1.5, 0.375)


@given(st.floats(0, 3), st.floats(0, 1e-3), st.integers(1, 20))
def test_group_privacy(epsilon, delta, people):
    group = Guarantee("global", epsilon, delta).for_group(people)
    assert group.epsilon == people * epsilon
    assert group.delta == pytest.approx(min(people * math.exp(people * epsilon) * delta, 1))


def test_no_privacy_stays_no_privacy():
    assert str(Guarantee("global", math.inf).for_group(3)) == "none"


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: Guarantee("globl", 1), "did you mean 'global'"),
        (lambda: Guarantee("global", math.nan), "ε ≥ 0"),
        (lambda: Guarantee("instantaneous", 1).implies("global"), "horizon"),
    ],
)
def test_mistakes(attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt()
