"""Finds the few values in a region whose tests show that none of its values is subnormal.

A value's quantum is an n for which it is a multiple of 2**n, unless it is infinite or a NaN. Such a
value is zero or at least 2**n in size. So it is not subnormal, before or after rounding, if n is at
least the least exponent, which is -126 in binary32. With p bits of precision:

- A value that is zero or at least 2**(n + p - 1) in size has the quantum n. That is the test.
- A sum has the lesser of its terms' quanta, and a product has the sum of its factors'.
- Rounding keeps a quantum, since it only moves a number to a multiple of a larger power of two.
- A sum with a constant c, where 2**e <= |c|, has the quantum e - p whatever the other term is.
  Either that term is below |c| / 2, and the sum is above it, or both terms have that quantum. If
  the term is the product in a fused multiply-add, it has 2p bits, and the quantum is e - 2p.

Tests are placed as if each asked for half the least exponent, which is enough for a factor. Two
factors then share what they need: one that is itself a product of many gets more room to be small.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from softfloat.codegen.ir.types import Value
from softfloat.codegen.rewriter.trusted.methods import Rule, least_exponent
from softfloat.codegen.rewriter.trusted.values import literals
from softfloat.spec.formats import Float

_ANY = 1 << 20  # the quantum of a zero, an infinity or a NaN
_PATIENCE = 3  # how often a quantum may sink around a loop, before it is given up
_LEAN, _MOST_LEAN = 6, 12  # binades that go to a factor for each degree that it has over the other


class Definition(NamedTuple):
    """A definition says how a value in the region is made."""

    rule: Rule
    operands: Sequence[Value]
    floors: Sequence[int | None] = ()  # the quanta that its operands must have in any case


def format_of(value: Value) -> Float:
    fmt = value.type.format(signed=True)
    assert isinstance(fmt, Float)
    return fmt


def tests(definitions: Mapping[str, Definition]) -> dict[Value, int]:
    """Returns each value to test, with the quantum that it must have.

    The definitions come in reverse postorder. Nothing is known of a value that has none.
    """
    analysis = _Analysis(definitions)
    for lean in (0, _MOST_LEAN):
        analysis.lean = lean
        while analysis.choose_tests():
            pass
    return analysis.loosest_tests()


def _bare(value: Value) -> Value:
    return Value(value.type, value.name)  # without the attributes that it has as an argument


def _is_constant(value: Value) -> bool:
    return value.name[0] != "%"


def _quantum_of(number: float) -> int:
    if number == 0 or not math.isfinite(number):
        return _ANY
    numerator, denominator = number.as_integer_ratio()
    return (numerator & -numerator).bit_length() - denominator.bit_length()


class _Analysis:
    def __init__(self, definitions: Mapping[str, Definition]) -> None:
        self._definitions = definitions
        self._tested: set[Value] = set()  # those that have a rule, and need a test all the same
        self._quanta: dict[str, int] = {}
        self.lean = 0  # how much more than half the least exponent a test may ask for
        self._degrees: dict[str, int] = {}  # how many values each is roughly the product of
        for name, (rule, operands, _) in definitions.items():
            degrees = [self._degree(x) for x in operands]
            is_product = rule not in (Rule.MOVED, Rule.SUM, Rule.WHOLE)  # or a quotient
            self._degrees[name] = max([sum(degrees[:2]), *degrees[2:]] if is_product else degrees)

    def _degree(self, value: Value) -> int:
        return self._degrees.get(value.name, int(not _is_constant(value)))

    def _is_tested(self, value: Value) -> bool:
        if _bare(value) in self._tested:
            return True
        if definition := self._definitions.get(value.name):
            return definition.rule is Rule.UNKNOWN
        return literals(value) is None

    def _quantum(self, value: Value) -> int:
        """Returns the best quantum that a value can be shown to have, with the tests so far."""
        if self._is_tested(value):
            return least_exponent(format_of(value)) // 2 + self.lean
        if value.name in self._definitions:
            return self._quanta.get(value.name, _ANY)
        return min(map(_quantum_of, literals(value) or [0.0]))

    def choose_tests(self) -> bool:
        """Works out every quantum, adds a test wherever one falls short, and tells if any did."""
        count, sinkings, is_settled = len(self._tested), dict.fromkeys(self._definitions, 0), False
        self._quanta = {}
        while not is_settled:
            is_settled = True
            for name, definition in self._definitions.items():
                self._meet_needs(definition)
                if (quantum := self._of_result(definition)) < self._quanta.get(name, _ANY):
                    sinkings[name] += 1
                    if sinkings[name] > _PATIENCE:
                        quantum = min(quantum, least_exponent(format_of(definition.operands[0])))
                    self._quanta[name], is_settled = quantum, False
        return len(self._tested) > count

    def _meet_needs(self, definition: Definition) -> None:
        for operand, floor in zip(definition.operands, definition.floors, strict=False):
            if floor is not None and self._quantum(operand) < floor:
                self._tested.add(_bare(operand))
        if self._needs_product(definition):
            factors = sorted(
                definition.operands[:2], key=lambda x: (_is_constant(x), self._quantum(x))
            )
            least = least_exponent(format_of(factors[0]))
            for factor in factors:
                if sum(map(self._quantum, factors)) < least and self._quantum(factor) < least // 2:
                    self._tested.add(_bare(factor))

    def _needs_product(self, definition: Definition) -> bool:
        is_product = definition.rule in (Rule.PRODUCT, Rule.FUSED, Rule.BUILT)
        return is_product and self._beside_constant(definition) is None

    def _beside_constant(self, definition: Definition) -> int | None:
        """Returns the quantum that a sum has because one term is a constant, if it has one so."""
        rule, operands, _ = definition
        for term in {Rule.SUM: operands, Rule.FUSED: operands[2:]}.get(rule, ()):
            numbers, fmt = literals(term), format_of(term)
            if numbers and all(number and math.isfinite(number) for number in numbers):
                exponent = min(math.frexp(number)[1] for number in numbers) - 1
                quantum = exponent - fmt.precision * (2 if rule is Rule.FUSED else 1)
                return quantum if quantum >= least_exponent(fmt) else None
        return None

    def _of_result(self, definition: Definition) -> int:
        rule, operands, _ = definition
        if rule in (Rule.UNKNOWN, Rule.WHOLE):
            return 0
        if (quantum := self._beside_constant(definition)) is not None:
            return quantum
        quanta = [self._quantum(x) for x in operands]
        return min(quanta if rule in (Rule.MOVED, Rule.SUM) else [sum(quanta[:2]), *quanta[2:]])

    def loosest_tests(self) -> dict[Value, int]:
        """Passes each step's needs back to the tested values, which need be no larger than that."""
        pending = [need for x in self._definitions.values() for need in self._needs(x, None)]
        wanted: dict[Value, int] = {}
        while pending:
            value, quantum = pending.pop()
            if quantum > wanted.get(value := _bare(value), -_ANY):
                wanted[value] = quantum
                if value.name in self._definitions and not self._is_tested(value):
                    pending += self._needs(self._definitions[value.name], quantum)
        return {value: quantum for value, quantum in wanted.items() if self._is_tested(value)}

    def _needs(self, definition: Definition, result: int | None) -> Iterator[tuple[Value, int]]:
        """Yields the quanta that a step's operands need, so that it is right and has that one."""
        rule, operands, floors = definition
        yield from (
            (x, floor) for x, floor in zip(operands, floors, strict=False) if floor is not None
        )
        if self._needs_product(definition):
            x, y, *addend = operands
            total = least_exponent(format_of(x)) if result is None else result
            share = self._share(x, y, total)
            yield from ((x, share), (y, total - share), *((z, total) for z in addend))
        elif (
            result is not None
            and rule in (Rule.MOVED, Rule.SUM)
            and self._beside_constant(definition) is None
        ):
            yield from ((x, result) for x in operands)

    def _share(self, x: Value, y: Value, total: int) -> int:
        """Returns the quantum that x must have, if x * y needs the total and y gives the rest.

        A constant gives all that it has. Neither factor is asked for more than it can show.
        """
        most, least = self._quantum(x), total - self._quantum(y)
        if _is_constant(x) or _is_constant(y):
            return least if _is_constant(y) else most
        lean = max(-self.lean, min(self.lean, _LEAN * (self._degree(y) - self._degree(x))))
        return max(least, min(most, total // 2 + lean))
