import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend.random import threefry_2x32
from scipy import stats

import jbandit as jb
from jbandit.random.streams import RunStreams, Stream, threefry


@pytest.mark.parametrize(
    ("key", "counter", "expected"),
    [
        ((0, 0), (0, 0), (0x6B200159, 0x99BA4EFE)),
        ((0xFFFFFFFF,) * 2, (0xFFFFFFFF,) * 2, (0x1CB996FC, 0xBB002BE7)),
        ((0x13198A2E, 0x03707344), (0x243F6A88, 0x85A308D3), (0xC4923A9C, 0x483DF7A0)),
    ],
)
def test_threefry_gives_the_vectors_of_random123(key, counter, expected):
    assert tuple(map(int, threefry(*np.uint32([*key, *counter])))) == expected


def test_threefry_is_jaxs_own():
    words = np.random.default_rng(0).integers(0, 2**32, 2002, dtype=np.uint32)
    ours = threefry(words[0], words[1], words[2:1002], words[1002:])
    np.testing.assert_array_equal(np.concatenate(ours), threefry_2x32(words[:2], words[2:]))


def test_no_two_addresses_share_a_draw(x64):
    numbers = jnp.array([0, 1, 2, 2**32, 2**32 + 1, 2**33, 2**50])
    grid = numbers[:, None], numbers[None, :]
    draws = []
    for root in (Stream.from_seed(0), Stream.from_seed(1)):
        streams = (
            root,
            root.at(numbers),
            root.at(*grid),
            root.at(*grid, 0),
            root.at(*grid).rekeyed(),
        )
        draws += [s.uniform(attempt=attempt).ravel() for s in streams for attempt in (0, 1)]
    draws = np.concatenate(draws)
    assert len(np.unique(draws)) == len(draws)


def test_the_streams_of_runs_are_separate(x64):
    streams = jax.vmap(RunStreams.of, (None, 0))(Stream.from_seed(0), jnp.arange(20_000))
    draws = np.array([stream.at(1, 0).uniform() for stream in vars(streams).values()])
    assert (
        abs(np.corrcoef([*draws, np.roll(draws[0], 1)]) - np.eye(len(draws) + 1)).max()
        < 4 / 20_000**0.5
    )


@pytest.mark.parametrize("kind", ["uniform", "laplace"])
def test_draws_have_their_distribution(x64, kind):
    assert stats.kstest(getattr(Stream.from_seed(3), kind)(400_000), kind).pvalue > 1e-3


def test_drawing_in_32_bits_is_refused():
    with pytest.raises(jb.InputError, match="enable_x64"):
        Stream.from_seed(0).uniform()
