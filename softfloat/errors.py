"""Defines the errors that a user can cause, and mend."""


class SoftfloatError(ValueError):
    """The input is bad or a device is unusable. The message names the cause and the place."""


class OperandTypeError(SoftfloatError, TypeError):
    """The operands' types do not fit the operation or one another."""
