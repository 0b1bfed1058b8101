"""Explains one case: its exact value, each profile's result, and what the CTS accepts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, cached_property
from math import inf
from typing import Any

import numpy as np

from softfloat.checker.flushing import toggled
from softfloat.checker.hypotheses import peers
from softfloat.checker.real_value import RealValue
from softfloat.errors import SoftfloatError
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.reports.wording import Printed, flag_names, shown_outputs
from softfloat.spec import literals
from softfloat.spec.formats import Array, Float, Format
from softfloat.spec.profiles import PROFILES, Fault
from softfloat.spec.signature import Port
from softfloat.tolerance.allowances import HALF_ULPS
from softfloat.tolerance.choices import fpu_models
from softfloat.tolerance.cts.base import CtsTest, flushed_attempts
from softfloat.tolerance.cts.selection import cts_test, relaxed_cts_test
from softfloat.tolerance.grading import Tolerance
from softfloat.tolerance.numbers import is_subnormal, signed_ulps

_Group = tuple[tuple[int, ...] | None, bool, tuple[Fault, ...]]
_VARIANTS = {"relaxed": "relaxed maths", "half": "its half_ form"}


@dataclass(frozen=True)
class Answer:
    """An answer is a result that some profiles give, with the reasons that it is not exact."""

    results: tuple[int, ...] | None  # None where the device's undefined cast decides
    profiles: tuple[str, ...]
    flushed: bool  # whether the device's flushing has a part in it
    faults: tuple[Fault, ...]
    cts: str

    @property
    def result(self) -> int | None:
        return self.results[0] if self.results else None

    @property
    def rules(self) -> list[str]:
        """Returns the reasons, in words."""
        faults = [f"{fault.label}: {fault.summary}" for fault in self.faults]
        return ["the device flushes subnormals", *faults] if self.flushed else faults


@dataclass(frozen=True, repr=False)
class Explanation(Printed):
    """An explanation shows one case under every profile. Its numbers are bit patterns."""

    exact: Model
    operands: tuple[int, ...]
    variant: str | None = None  # "relaxed" or "half", for the CTS's test of such a function
    _verdicts: dict[tuple[tuple[int, ...], bool], bool] = field(default_factory=dict, compare=False)

    @cached_property
    def results(self) -> tuple[int, ...]:
        """Returns the exact result for each output."""
        return self.exact.reference_results(*self.operands)

    @property
    def result(self) -> int:
        return self.results[0]

    @cached_property
    def columns(self) -> list[Array]:
        """Returns the operands as arrays of one element."""
        return one_case(self.exact.operation.signature.inputs, self.operands)

    @property
    def value(self) -> Fraction | None:
        """Returns the value before any rounding or clamping, or None if it is not rational.

        For an inexact function of the library, it is None unless the result is exact.
        """
        return self._real.exactly

    @cached_property
    def _real(self) -> RealValue:
        return RealValue(self.exact, self.operands)

    def error(self, results: Sequence[int]) -> float | None:
        """Returns how many ULPs the worst of these outputs is from the real value, if any does."""
        return self._real.error(results)

    @property
    def fpu_results(self) -> dict[str, int]:
        """Returns what each FPU gives, or nothing if the choice of FPU does not matter."""
        if self.exact.rules.fpu.name or not self.exact.has_flags:
            return {}
        found = {name: x.reference(*self.operands) for name, x in fpu_models(self.exact).items()}
        return found if len(set(found.values())) > 1 or self.outcomes[0].results is None else {}

    @property
    def may_give_nan(self) -> bool:
        """Tells whether a NaN is valid in place of a result that ignores a signalling NaN."""
        fmt, outputs = self.exact.operation.result, self.exact.operation.signature.outputs
        if not isinstance(fmt, Float) or not self.exact.operation.function.is_of_library:
            return False
        got = one_case(outputs, (fmt.quiet_nan, *self.results[1:]))
        expected = one_case(outputs, self.results)
        grades = Tolerance().grade(self.exact, self.columns, got, expected=expected)
        return bool(grades.is_valid_nan[0])

    @property
    def flags(self) -> int | None:
        return self.exact.reference_flags(*self.operands) if self.exact.has_flags else None

    @cached_property
    def outcomes(self) -> list[Answer]:
        """Returns the distinct answers that the profiles give."""
        groups: dict[_Group, list[str]] = {}
        under = cache(self._under)  # many profiles have the same rules
        for peer in peers(self.exact):
            groups.setdefault(under(peer), []).append(peer.label)
        return [
            Answer(results, tuple(profiles), flushed, faults, self.cts_verdict(results))
            for (results, flushed, faults), profiles in groups.items()
        ]

    @cached_property
    def _cts_model(self) -> Model:
        """Returns the model that the CTS holds results to, which knows no FPU."""
        return Tolerance("cts").model_for(self.exact)

    @cached_property
    def cts_test(self) -> CtsTest:
        return self._test(may_flush=False)

    def _test(self, may_flush: bool) -> CtsTest:
        """Returns the CTS's test for a device. Every device may flush in the two variants."""
        if self.variant == "relaxed":
            return relaxed_cts_test(self._cts_model)
        if self.variant == "half":
            return cts_test(self._cts_model, may_flush=True, ulps=HALF_ULPS)
        return cts_test(self._cts_model, may_flush)

    def accepts(self, results: Sequence[int], may_flush: bool) -> bool:
        """Tells whether the CTS's test accepts these outputs."""
        if tuple(results) == self._cts_results and self.cts_test.ulps:
            return True
        if (key := (tuple(results), may_flush)) not in self._verdicts:
            got = one_case(self.exact.operation.signature.outputs, results)
            self._verdicts[key] = bool(self._test(may_flush).accepts(self.columns, got)[0])
        return self._verdicts[key]

    @cached_property
    def _cts_results(self) -> tuple[int, ...]:
        return self._cts_model.reference_results(*self.operands)

    def cts_verdict(self, results: Sequence[int] | None) -> str:
        """Says in words whether the CTS accepts these outputs. None is an undefined cast's."""
        if results is None:
            return "passes" if self._is_never_judged() else "fails unless the cast saturates"
        if self.accepts(results, may_flush=False):
            return "passes"
        return "passes only without subnormal support" if self.accepts(results, True) else "fails"

    def accepted(self, may_flush: bool) -> list[int]:
        """Returns the first outputs that the CTS accepts, but for those of an allowance."""
        model, fmt = self._cts_model, self.exact.operation.result
        attempts = flushed_attempts(model, self.columns) if may_flush else ()
        found = [
            self._cts_results,
            *(model.reference_results(*(int(x[0]) for x in a.operands)) for a in attempts),
        ]
        zeros = (0, fmt.sign_bit) if isinstance(fmt, Float) else (0,)
        found += [(zero, *more) for _, *more in found for zero in zeros]
        if model.operation.function.name == "ilogb":  # the other values of OpenCL's two macros
            found += [(fmt.sign_bit,), (fmt.sign_bit + 1,)]
        elif model.operation.function.name == "nextafter":  # it may step over the subnormals
            found += [(zero | model.rules.result.min_normal,) for zero in zeros]
        return sorted({results[0] for results in set(found) if self.accepts(results, may_flush)})

    @property
    def flushed_results(self) -> list[int]:
        """Returns what else the CTS accepts from a device that may flush subnormals."""
        fmt, is_inexact = self.exact.operation.result, bool(self.cts_test.ulps)
        if is_inexact and isinstance(fmt, Float) and not self._is_near_subnormals(fmt):
            return []
        anyway = self.accepted(may_flush=False)
        return [x for x in self.accepted(may_flush=True) if x not in anyway]

    def _is_near_subnormals(self, fmt: Float) -> bool:
        """Tells whether an operand is subnormal, or the result in or next to that range."""
        formats = self.exact.operation.signature.input_formats
        has_subnormal = np.any([*map(is_subnormal, formats, self.columns)])
        return bool(has_subnormal or fmt.magnitude(self.result) < 2 * fmt.min_normal)

    @property
    def limit(self) -> str:
        """Returns in words the error that the CTS allows in this case."""
        return self.cts_test.limit_at(self.columns)

    def _is_never_judged(self) -> bool:
        """Tells whether the CTS skips this case."""
        return bool(self.cts_test.skips(self.columns)[0])

    def _under(self, peer: Model) -> _Group:
        """Returns a profile's results, whether flushing changes them, and the faults that do."""
        if (undefined := peer.undefined(*self.columns)) is not None and undefined[0]:
            return None, False, _applying(peer.undefined_by(*self.columns))
        results = peer.reference_results(*self.operands)
        if results == self.results:
            return results, False, ()
        keeping = toggled(peer) if peer.rules.ftz else peer
        flushed = results != keeping.reference_results(*self.operands)
        return results, flushed, _applying((peer if flushed else keeping).faults_at(*self.columns))

    def to_dict(self) -> dict[str, Any]:
        operation = self.exact.operation
        return {
            "operation": str(operation),
            "rounding": self.exact.rules.rounding,
            "operands": [
                fmt.hex(x)
                for fmt, x in zip(operation.signature.input_formats, self.operands, strict=True)
            ],
            "value": self._real.spelled_exactly(),
            "real_value": self._real.decimal(),
            **self._by_output(self.results),
            "flags": self.flags,
            "outcomes": [
                {
                    **self._by_output(outcome.results),
                    "profiles": outcome.profiles,
                    "rules": outcome.rules,
                    "cts": outcome.cts,
                }
                for outcome in self.outcomes
            ],
            "fpus": {name: operation.result.hex(x) for name, x in self.fpu_results.items()},
            "cts_ulps": self.cts_test.ulps if self.cts_test.ulps < inf else None,
            "cts_accepts_if_flushing": [operation.result.hex(x) for x in self.flushed_results],
        }

    def _by_output(self, results: Sequence[int] | None) -> dict[str, str | None]:
        outputs = enumerate(self.exact.operation.signature.outputs)
        return {name: fmt.hex(results[i]) if results else None for i, (name, fmt) in outputs}

    def __str__(self) -> str:
        operation = self.exact.operation
        variant = f", as the CTS tests {_VARIANTS[self.variant]}" if self.variant else ""
        lines = [str(self.exact).replace(" exact", "") + variant]
        for (name, fmt), x in zip(operation.signature.inputs, self.operands, strict=True):
            lines.append(f"  {name}  {literals.show_with_bits(fmt, x)}")
        lines += [f"  {line}" for line in self._real.lines()]
        if self.flags:
            lines.append(f"  flags  {flag_names(self.flags)}")
        for outcome in self.outcomes:
            lines += [
                "",
                f"  {self._heading(outcome.results)}",
                f"    from  {_profiles(outcome.profiles)}",
            ]
            lines += [f"    rule  {rule}" for rule in outcome.rules] + [f"    CTS   {outcome.cts}"]
        if fpus := self.fpu_results:
            lines.append("")
            lines += [
                f"  {n:5} gives {literals.show_with_bits(operation.result, x)}"
                for n, x in fpus.items()
            ]
        if self.may_give_nan:
            lines += ["", "  A NaN is valid too, since an operand is signalling. The CTS fails it."]
        verb = "accepts" if operation.is_in_opencl else "has no such test. Its general rules accept"
        lines += ["", f"  The CTS {verb} {self._allowance()}."]
        if flushed := self.flushed_results:
            lines.append(f"  Without subnormal support, also {self._described(flushed)}.")
        return "\n".join(lines)

    def _heading(self, results: Sequence[int] | None) -> str:
        if results is None:
            return "undefined"
        operation = self.exact.operation
        ulps = signed_ulps(operation.result, self.result, results[0])
        return shown_outputs(operation.signature.outputs, results) + (
            f", {ulps:+,} ulp" if ulps else ""
        )

    def _allowance(self) -> str:
        """Says in words what the CTS accepts."""
        if self._is_never_judged():
            return "anything"
        if self.cts_test.wants_bits(self.columns)[0]:
            return f"only {self.exact.operation.result.hex(self.result)}, in its test of edge cases"
        if self.cts_test.ulps == inf and not self.exact.rules.result.is_nan(self.result):
            return "any number"
        if self.cts_test.ulps and self.exact.rules.result.is_finite(self.result):
            return f"anything within {self.limit} of the exact value"
        listed = self._described(self.accepted(may_flush=False))
        if self.cts_test.ulps and self._barely_overflows():
            listed += f", or any number within {self.limit} of the exact value"
        return listed + self.cts_test.proviso

    def _barely_overflows(self) -> bool:
        """Tells whether the result is infinite, but the CTS accepts the finite number beside it."""
        fmt = self.exact.rules.result
        is_infinite = fmt.magnitude(self.result) == fmt.infinity
        return is_infinite and self.accepts((self.result - 1, *self.results[1:]), may_flush=False)

    def _described(self, results: list[int]) -> str:
        fmt = self.exact.operation.result

        def described(x: int) -> str:
            if isinstance(fmt, Float) and fmt.is_zero(x) and x ^ fmt.sign_bit in results:
                return "either zero"
            return "any NaN" if isinstance(fmt, Float) and fmt.is_nan(x) else fmt.hex(x)

        return " or ".join(dict.fromkeys(map(described, results)))


def one_case(ports: Sequence[Port], patterns: Sequence[int]) -> list[Array]:
    """Returns each bit pattern as an array of one element, of its port's width."""
    return [np.array([x], port.format.bits_dtype) for port, x in zip(ports, patterns, strict=True)]


def explain(
    operation: str | Operation,
    *operands: str | int | float,
    rounding: str | None = None,
    fpu: str | None = None,
) -> Explanation:
    """Explains one case. Operands are numbers, or strings of 0x bits, hex floats or decimals."""
    exact = Model.of(operation, rounding=rounding, fpu=fpu)
    formats, arity = exact.operation.signature.input_formats, exact.operation.arity
    if len(operands) != arity:
        raise SoftfloatError(f"{exact.operation} takes {arity} operands, not {len(operands)}")
    return Explanation(exact, tuple(map(_pattern, formats, operands)))


def _pattern(fmt: Format, operand: Any) -> int:
    if isinstance(operand, np.generic) and operand.dtype in (fmt.dtype, fmt.bits_dtype):
        return int(operand.view(fmt.bits_dtype))
    if isinstance(fmt, Float) and not isinstance(operand, str):
        return literals.parse_float(
            fmt, operand.hex() if isinstance(operand, float) else str(operand)
        )
    return literals.parse(fmt, str(operand))


def _applying(cases: dict[Fault, Array]) -> tuple[Fault, ...]:
    """Returns the faults whose mask marks the one case."""
    return tuple(fault for fault, applies in cases.items() if applies[0])


def _profiles(labels: tuple[str, ...]) -> str:
    """Lists the profiles, naming one only once where flushing makes no difference."""
    both = [name for name in PROFILES if name in labels and f"{name} ftz" in labels]
    rest = [label for label in labels if label.removesuffix(" ftz") not in both]
    either_way = f"{', '.join(both)}, with or without ftz" if both else ""
    return "; ".join(filter(None, [", ".join(rest), either_way]))
