"""What a class may be trusted to do."""

RULE = ("init", "select", "plan", "update", "index", "feedback")  # what defines a policy


def keeps(kind: type, ability: str, *rests_on: str) -> bool:
    """Whether a class has `ability`, and has not since overridden what it rests on."""
    for base in kind.__mro__:
        if ability in vars(base) or not vars(base).keys().isdisjoint(rests_on):
            return ability in vars(base)
    return False


def built_in(kind: type) -> bool:
    """Whether a class is jbandit's own, and so held to its promises by jbandit's tests.

    What a user's class promises is checked when it is used. No flag can turn that off.
    """
    return kind.__module__.startswith("jbandit.")
