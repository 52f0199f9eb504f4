"""What a policy is shown."""

from jax import Array

from jbandit.core.record import Record


class Observation(Record):
    """What a policy saw in one round, or in all the rounds of a plan.

    Attributes:
        t: the last round that it covers.
        rounds: how many rounds it covers.
        arm: the first arm that was pulled.
        reward: what the pulls earned in all.
        counts: for each arm, how many of its rewards were seen.
        sums: for each arm, the sum of those rewards.
    """

    t: Array
    rounds: Array
    arm: Array
    reward: Array
    counts: Array
    sums: Array
