"""Hard cases in bulk."""

from softfloat.vectors.stream import Stream


def hard_cases(operation, count, seed=1):
    """At least that many, and no random fill."""
    return Stream(operation, seed).hard(count)
