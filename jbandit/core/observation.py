"""What a policy is shown."""

from jax import Array

from jbandit.core.record import Record


class Observation(Record):
    """What a policy saw in one round, or in all the rounds of a plan."""

    t: Array  # the last round covered
    rounds: Array
    arm: Array  # the first arm pulled
    reward: Array  # what the pulls earned in all
    counts: Array  # for each arm, how many of its rewards were seen
    sums: Array  # and their sum
