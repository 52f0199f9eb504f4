import functools
import math

import opendp.prelude as dp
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
    chain = sum(math.exp(step * epsilon) * delta for step in range(people))
    assert group.delta == pytest.approx(min(chain, 1), rel=1e-9, abs=1e-300)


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


@pytest.mark.parametrize("rho", [1e-6, 0.01, 0.5, 8, 300])
@pytest.mark.parametrize("delta", [1e-12, 1e-5, 0.1])
def test_zcdp_converts_as_opendp_converts_it(rho, delta):
    dp.enable_features("contrib")
    space = dp.atom_domain(T=float, nan=False), dp.absolute_distance(T=float)
    theirs = dp.c.make_zCDP_to_approxDP(dp.m.make_gaussian(*space, (2 * rho) ** -0.5)).map(1.0)
    assert Guarantee.zcdp(rho).at(delta).epsilon == pytest.approx(
        theirs.epsilon(delta), rel=1e-4, abs=1e-9
    )


def test_zcdp_composes_and_covers_groups():
    half = Guarantee.zcdp(0.5)
    assert half.at(1e-5).epsilon == pytest.approx(4.72839, abs=5e-6)
    assert half.compose(Guarantee("local", 2)).for_group(3) == Guarantee.zcdp(9 * (0.5 + 2**2 / 2))
    assert half.implies("sequential") == Guarantee.zcdp(0.5, "sequential")
    assert (
        str(half.at(0))
        == str(half.implies("instantaneous"))
        == str(half.implies("local"))
        == "none"
    )
    with pytest.raises(InputError, match="convert it first"):
        half.compose(Guarantee("global", 1, 0.1))


def test_a_delta_blocks_what_is_known_only_for_a_pure_epsilon():
    loose = Guarantee("global", 1, 0.01)
    assert loose.implies("sequential") == Guarantee("sequential", 1, 0.01)
    assert (
        loose.implies("instantaneous").epsilon == loose.rho == loose.at(0.001).epsilon == math.inf
    )
    assert Guarantee("instantaneous", 1, 0.01).implies("global", horizon=9).epsilon == math.inf


def test_a_group_of_one_changes_nothing_and_many_small_releases_keep_their_rho():
    assert Guarantee("global", 1, 1e-5).for_group(1) == Guarantee("global", 1, 1e-5)
    hundred = functools.reduce(Guarantee.compose, [Guarantee("global", 0.1)] * 100)
    assert hundred.epsilon == pytest.approx(10) and not hundred.is_zcdp
    assert hundred.at(1e-5).epsilon == pytest.approx(4.73, abs=0.005)
    assert hundred.for_group(3).rho == pytest.approx(9 * 0.5)


def test_a_parameter_left_at_none_is_no_delta():
    with pytest.raises(InputError, match="give that parameter of the policy a value"):
        Guarantee("joint", 1, None)
