"""The errors that a user can cause, and mend."""


class SoftfloatError(ValueError):
    """Bad input or an unusable device. The message names the cause and the place."""


class OperandTypeError(SoftfloatError, TypeError):
    """Operands whose types do not fit the operation or one another."""
