"""Finds and spells the value of one case before it is rounded, and the errors from that value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from functools import cached_property

from softfloat.checker.families import family_of
from softfloat.model.models import Model
from softfloat.reference.floats import exponent, value
from softfloat.spec import literals
from softfloat.spec.formats import Float
from softfloat.tolerance.numbers import by_output, error_from

# Beyond 2 to this power or its inverse, these families give a stand-in that merely rounds alike.
_RANGE = 2000
_STAND_IN_FAMILIES = ("library", "helpers")


@dataclass(frozen=True)
class RealValue:
    """This is the value of one case before any rounding or clamping."""

    exact: Model
    operands: tuple[int, ...]

    @cached_property
    def estimates(self) -> dict[str, Fraction]:
        """Returns the value, or a number very near it, for each output that has one."""
        operation = self.exact.operation
        family, names = family_of(operation), (port.name for port in operation.signature.outputs)
        operations = dict(zip(names, by_output(operation), strict=False))
        numbers = family.numbers(operation, self.operands)
        found = {name: family.estimate(x, *numbers) for name, x in operations.items() if numbers}
        return {name: number for name, number in found.items() if number is not None}

    @cached_property
    def exactly(self) -> Fraction | None:
        """Returns the first output's value, or None if it has none or is not known exactly."""
        operation, estimate = self.exact.operation, self.estimates.get("result")
        if estimate is None or self._is_out_of_range(estimate):
            return None
        if operation.function.is_of_library:
            result = self.exact.reference(*self.operands)
            return estimate if estimate == value(self.exact.rules.result, result) else None
        family = family_of(operation)
        return family.value(operation, *family.numbers(operation, self.operands) or ())

    def error(self, results: Sequence[int]) -> float | None:
        """Returns the error in ULPs of the worst float output, or None unless all are finite."""
        errors = []
        for (name, fmt), got in zip(self.exact.operation.signature.outputs, results, strict=True):
            if name in self.estimates and isinstance(fmt, Float):
                if not fmt.is_finite(got):
                    return None
                errors.append(error_from(self.estimates[name], fmt, got))
        return max(errors, default=None)

    def spelled_exactly(self) -> str | None:
        """Spells the value without rounding: as a hex float, over an odd number if need be."""
        if (number := self.exactly) is None:
            return None
        if not isinstance(self.exact.operation.operand, Float):
            return str(number)
        odd = number.denominator // (number.denominator & -number.denominator)
        return literals.hex_float(number * odd) + (f" / {odd}" if odd > 1 else "")

    def decimal(self, output: str = "result") -> str | None:
        """Spells an output's value to 20 digits, if it has one that is within reach."""
        number = self.estimates.get(output)
        if number is None or self._is_out_of_range(number):
            return None
        quotient = Context(prec=20).divide(Decimal(number.numerator), Decimal(number.denominator))
        return f"{quotient:g}"

    def lines(self) -> Iterator[str]:
        """Yields a line of text for each output that has a value."""
        operation = self.exact.operation
        for name, number in self.estimates.items():
            shown = f"about {self.decimal(name)}"
            if self._is_out_of_range(number):
                side = "above 2^" if abs(number) > 1 else "below 2^-"
                shown = f"{side}{_RANGE} in size"
            elif not number or not isinstance(operation.operand, Float):
                shown = str(number)
            elif name == "result" and self.exactly is not None:
                shown = f"{self.spelled_exactly()}, {shown}"
            elif not operation.function.is_of_library:
                shown = f"irrational, {shown}"
            yield f"exact {'value' if name == 'result' else name}  {shown}"

    def _is_out_of_range(self, number: Fraction) -> bool:
        has_stand_ins = self.exact.operation.function.family in _STAND_IN_FAMILIES
        return has_stand_ins and number != 0 and abs(exponent(number)) >= _RANGE
