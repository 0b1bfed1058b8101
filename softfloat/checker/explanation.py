"""One case under every profile."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import numpy as np

from softfloat import literals
from softfloat.checker import cts
from softfloat.errors import SoftfloatError
from softfloat.formats import Array, Float, Format, Integer
from softfloat.model import Model
from softfloat.operations import Operation
from softfloat.profiles import PROFILES, Fault
from softfloat.reference.floats import value


@dataclass(frozen=True)
class Outcome:
    """What some profiles give, and why."""

    result: int | None  # None where the device's undefined cast decides
    profiles: tuple[str, ...]
    flushed: bool  # whether the device's flushing has a part in it
    faults: tuple[Fault, ...]
    cts: str

    @property
    def rules(self) -> list[str]:
        faults = [f"{fault.label}: {fault.summary}" for fault in self.faults]
        return ["the device flushes subnormals"] * self.flushed + faults


@dataclass(frozen=True)
class Explanation:
    """Its numbers are bit patterns."""

    exact: Model
    operands: tuple[int, ...]

    @cached_property
    def result(self) -> int:
        return self.exact.reference(*self.operands)

    @property
    def columns(self) -> list[Array]:
        return [np.array([x], self.exact.operation.operand.bits_dtype) for x in self.operands]

    @property
    def value(self) -> Fraction | None:
        """Before any rounding or clamping. None if infinities or NaNs are involved."""
        operation = self.exact.operation
        fmt = operation.operand
        if isinstance(fmt, Integer):
            return Fraction(operation.function.formula(*map(fmt.value, self.operands)))
        assert isinstance(fmt, Float)
        divides_by_zero = operation.function.quotient and fmt.is_zero(self.operands[1])
        if divides_by_zero or not all(map(fmt.is_finite, self.operands)):
            return None
        return Fraction(operation.function.formula(*(value(fmt, x) for x in self.operands)))

    @cached_property
    def outcomes(self) -> list[Outcome]:
        groups: dict[tuple[int | None, bool, tuple[Fault, ...]], list[str]] = {}
        under = cache(self._under)  # many profiles have the same rules
        for peer in self.exact.peers():
            groups.setdefault(under(peer), []).append(peer.label)
        return [
            Outcome(result, tuple(profiles), flushed, faults, self.cts_verdict(result))
            for (result, flushed, faults), profiles in groups.items()
        ]

    @property
    def flushed_results(self) -> list[int]:
        """What else the CTS accepts from a device that may flush subnormals."""
        found = (x for _, results in cts.flushed_results(self.exact, self.columns) for x in results)
        fmt = self.exact.operation.result
        sized = (0 if isinstance(fmt, Float) and fmt.is_zero(x) else int(x) for x in found)
        return sorted({x for x in sized if not self.accepts(x, may_flush=False)})

    def accepts(self, result: int, may_flush: bool) -> bool:
        got = np.array([result], self.exact.operation.result.bits_dtype)
        return bool(cts.accepts(self.exact, self.columns, got, may_flush)[0])

    def cts_verdict(self, result: int | None) -> str:
        if result is None:
            return "passes" if self._is_never_judged() else "fails unless the cast saturates"
        if self.accepts(result, may_flush=False):
            return "passes"
        return "passes only without subnormal support" if self.accepts(result, True) else "fails"

    def _is_never_judged(self) -> bool:
        source = self.exact.operation.operand
        converts = isinstance(self.exact.operation.result, Integer)
        return converts and isinstance(source, Float) and source.is_nan(self.operands[0])

    def _under(self, peer: Model) -> tuple[int | None, bool, tuple[Fault, ...]]:
        if undefined := _applying(peer.undefined_by(*self.columns)):
            return None, False, undefined
        result = peer.reference(*self.operands)
        if result == self.result:
            return result, False, ()
        keeping = Model.of(peer.operation, peer.profile, False, peer.rules.rounding)
        flushed = result != keeping.reference(*self.operands)
        return result, flushed, _applying((peer if flushed else keeping).faults_at(*self.columns))

    def to_dict(self) -> dict[str, Any]:
        operation = self.exact.operation
        fmt = operation.result
        return {
            "operation": str(operation),
            "rounding": self.exact.rules.rounding,
            "operands": [operation.operand.hex(x) for x in self.operands],
            "value": None if self.value is None else _exactly(operation.operand, self.value),
            "result": fmt.hex(self.result),
            "outcomes": [
                {
                    "result": None if outcome.result is None else fmt.hex(outcome.result),
                    "profiles": outcome.profiles,
                    "rules": outcome.rules,
                    "cts": outcome.cts,
                }
                for outcome in self.outcomes
            ],
            "cts_accepts_if_flushing": [fmt.hex(x) for x in self.flushed_results],
        }

    def __str__(self) -> str:
        operation = self.exact.operation
        lines = [str(self.exact).replace(" exact", "")]
        for name, x in zip("abc", self.operands, strict=False):
            lines.append(f"  {name}  {literals.show_with_bits(operation.operand, x)}")
        if (exact := self.value) is not None:
            about = Context(prec=20).divide(Decimal(exact.numerator), Decimal(exact.denominator))
            approximately = f", about {about:g}" * isinstance(operation.operand, Float)
            lines.append(f"  exact value  {_exactly(operation.operand, exact)}{approximately}")
        for outcome in self.outcomes:
            lines += [
                "",
                f"  {self._heading(outcome.result)}",
                f"    from  {_profiles(outcome.profiles)}",
            ]
            lines += [f"    rule  {rule}" for rule in outcome.rules] + [f"    CTS   {outcome.cts}"]
        accepted = "anything" if self._is_never_judged() else self._accepted([self.result])
        lines += ["", f"  The CTS accepts {accepted}."]
        if flushed := self.flushed_results:
            lines.append(f"  Without subnormal support, also {self._accepted(flushed)}.")
        return "\n".join(lines)

    def _heading(self, result: int | None) -> str:
        if result is None:
            return "undefined"
        fmt = self.exact.operation.result
        ulps = literals.distance(fmt, result, self.result)
        return literals.show_with_bits(fmt, result) + (f", {ulps:+,} ulp" if ulps else "")

    def _accepted(self, results: list[int]) -> str:
        fmt = self.exact.operation.result

        def described(x: int) -> str:
            if isinstance(fmt, Float) and (fmt.is_nan(x) or fmt.is_zero(x)):
                return "any NaN" if fmt.is_nan(x) else "either zero"
            return fmt.hex(x)

        return " or ".join(map(described, results))


def explain(
    operation: str | Operation, *operands: str | int | float, rounding: str | None = None
) -> Explanation:
    """Operands are numbers, or strings of 0x bits, hex floats or decimals."""
    exact = Model.of(operation, rounding=rounding)
    fmt, arity = exact.operation.operand, exact.operation.arity
    if len(operands) != arity:
        raise SoftfloatError(f"{exact.operation} takes {arity} operands, not {len(operands)}")
    return Explanation(exact, tuple(_pattern(fmt, x) for x in operands))


def _pattern(fmt: Format, operand: Any) -> int:
    if isinstance(operand, np.generic) and operand.dtype in (fmt.dtype, fmt.bits_dtype):
        return int(operand.view(fmt.bits_dtype))
    if isinstance(fmt, Float) and not isinstance(operand, str):
        return literals.parse_float(
            fmt, operand.hex() if isinstance(operand, float) else str(operand)
        )
    return literals.parse(fmt, str(operand))


def _applying(cases: dict[Fault, Array]) -> tuple[Fault, ...]:
    return tuple(fault for fault, applies in cases.items() if applies[0])


def _exactly(fmt: Format, number: Fraction) -> str:
    return literals.hex_float(number) if isinstance(fmt, Float) else str(number)


def _profiles(labels: tuple[str, ...]) -> str:
    """Names a profile once where the device makes no difference."""
    both = [name for name in PROFILES if name in labels and f"{name} ftz" in labels]
    rest = [label for label in labels if label.removesuffix(" ftz") not in both]
    return "; ".join(
        filter(None, [", ".join(rest), ", ".join(both) + ", with or without ftz" * bool(both)])
    )
