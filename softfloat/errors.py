"""Defines the errors that a user can cause, and mend."""

from collections.abc import Collection


class SoftfloatError(ValueError):
    """The input is bad or a device is unusable. The message names the cause and the place."""


class OperandTypeError(SoftfloatError, TypeError):
    """The operands' types do not fit the operation or one another."""


def require_choice(noun: str, name: object, choices: Collection[str]) -> None:
    """Refuses a name that is not among the choices, with a message that lists them."""
    if name not in choices:
        raise SoftfloatError(f"unknown {noun} {name!r}: choose from {', '.join(choices)}")
