"""How both engines play on a GPU: many steps for each time that it waits for the host.

Each lane goes at its own pace. A step is taken `hastily`, and a lane for which that was not enough
stays where it is until a more thorough step comes. So the runs are those of the plain form.
"""

import functools
from collections.abc import Callable
from typing import TypeAlias

import jax.numpy as jnp
from jax import Array, lax

from jbandit._jax.branching import choose
from jbandit._jax.haste import hastily
from jbandit.engine.game import Game
from jbandit.engine.lanes import Lanes, Progress

# One lane's next progress, and whether it has further to go. Whatever a step saves about the
# checkpoints, it must overwrite if it is taken again.
Step: TypeAlias = Callable[[Game, Progress], tuple[Progress, Array]]
_Carry: TypeAlias = tuple[Progress, Array, Array]  # and which lanes are moving, and which stuck


def in_chunks(
    lanes: Lanes, step: Step, progress: Progress, steps: Array | float, *, parts: int, part: int
) -> tuple[Progress, Array]:
    """Take about so many steps. A chunk has so many parts, each ending in a thorough step."""
    in_lanes = lanes.mapper()

    def in_haste(thorough: bool, _: Array, carry: _Carry) -> _Carry:
        def attempt(game: Game, lane: Progress) -> _Carry:
            (after, moving), sure = hastily(lambda: step(game, lane), thorough=thorough)
            return choose(sure, after, lane.replace(saved=after.saved)), moving | ~sure, ~sure

        return in_lanes(attempt, carry[0])

    def play_part(number: Array, carry: _Carry) -> _Carry:
        if part > 1:
            carry = lax.fori_loop(0, part - 1, functools.partial(in_haste, False), carry)
        return in_haste(True, number, carry)

    def play_chunk(state: tuple[Array, _Carry]) -> tuple[Array, _Carry]:
        return state[0] + parts * part, lax.fori_loop(0, parts, play_part, state[1])

    def goes_on(state: tuple[Array, _Carry]) -> Array:
        return (state[0] < steps) & state[1][1].any()

    def unstick(state: tuple[Array, _Carry]) -> tuple[Array, _Carry]:
        taken, carry = lax.while_loop(lambda s: goes_on(s) & ~s[1][2].any(), play_chunk, state)
        progress, moving = lax.cond(
            carry[2].any(), lambda: in_lanes(step, carry[0]), lambda: carry[:2]
        )
        return taken + 1, (progress, moving, jnp.zeros_like(moving))

    nobody = jnp.zeros(lanes.runs.shape, bool)
    return lax.while_loop(goes_on, unstick, (jnp.array(0), (progress, ~nobody, nobody)))[1][:2]
