"""Says who is at fault for each failure in a log of the OpenCL CTS."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from softfloat.checker.causes import UNEXPLAINED, choose, fitting_causes, ranking
from softfloat.checker.cts import same
from softfloat.checker.cts_lines import Failure, Skipped, failures
from softfloat.checker.explanation import Explanation
from softfloat.errors import SoftfloatError
from softfloat.formats import Float
from softfloat.literals import show_with_bits
from softfloat.model import Model
from softfloat.operations import Operation

MAX_FAILURES = 2000


@dataclass(frozen=True)
class Verdict:
    failure: Failure
    explanation: Explanation
    blame: dict[str, str]  # from "device", "libclc" or "CTS reference" to the reason

    def to_dict(self) -> dict[str, Any]:
        fmt = self.failure.operation.result
        logged = {"cts_expected": fmt.hex(self.failure.expected), "got": fmt.hex(self.failure.got)}
        return {
            "line": self.failure.line,
            **self.explanation.to_dict(),
            **logged,
            "at_fault": self.blame,
        }

    def __str__(self) -> str:
        fmt = self.failure.operation.result
        lines = [
            f"line {self.failure.line}: {self.explanation}",
            "",
            *["  Taken for mad_sat: other tests print the same line."]
            * (self.failure.operation.function.name == "mad_sat"),
            f"  The CTS expected {show_with_bits(fmt, self.failure.expected)}.",
            f"  The device gave  {show_with_bits(fmt, self.failure.got)}.",
            *(f"  At fault: {party}: {reason}." for party, reason in self.blame.items()),
        ]
        return "\n".join(
            lines if self.blame else [*lines, "  At fault: nobody: both values are right."]
        )


@dataclass(frozen=True)
class LogExplanation:
    verdicts: list[Verdict]
    skipped: list[Skipped]

    def to_dict(self) -> dict[str, Any]:
        skipped = [{"line": item.line, "reason": item.reason} for item in self.skipped]
        return {"failures": [verdict.to_dict() for verdict in self.verdicts], "skipped": skipped}

    def __str__(self) -> str:
        skipped = "\n".join(
            f"line {item.line}: not explained: {item.reason}" for item in self.skipped
        )
        return "\n\n".join(filter(None, [*map(str, self.verdicts), skipped]))


def explain_log(text: str, *, ftz: bool = False, rounding: str | None = None) -> LogExplanation:
    """`ftz` and `rounding` describe the device: the log does not say."""
    verdicts, skipped = [], []
    found = list(islice(failures(text.splitlines()), MAX_FAILURES + 1))
    if len(found) > MAX_FAILURES:
        raise SoftfloatError(
            f"the log has more than the limit of {MAX_FAILURES:,} failures: give a part"
        )
    for item in found:
        if isinstance(item, Failure) and item.operation.function.name == "mad_sat":
            item = _as_mad_sat(item)
        if isinstance(item, Skipped):
            skipped.append(item)
        else:
            converts = item.operation.function.results
            exact = Model.of(item.operation, rounding=item.rounding if converts else rounding)
            explanation = Explanation(exact, item.operands)
            verdicts.append(Verdict(item, explanation, _blame(explanation, item, ftz)))
    if not verdicts:
        reasons = "".join(f"; line {item.line}: {item.reason}" for item in skipped[:3])
        raise SoftfloatError(
            f"the log has no CTS failure with operands that can be explained{reasons}"
        )
    return LogExplanation(sorted(verdicts, key=lambda verdict: verdict.failure.line), skipped)


def _as_mad_sat(failure: Failure) -> Failure | Skipped:
    """Other tests print the same line, so one of its two results must be mad_sat's."""
    bits = failure.operation.operand.bits
    operations = [Operation.parse(f"mad_sat.{sign}{bits}") for sign in "iu"]
    results = {
        operation: Model.of(operation).reference(*failure.operands)
        for operation in (operations if failure.guessed else [failure.operation])
    }
    fitting = [operation for operation, result in results.items() if result == failure.expected]
    if fitting:
        return replace(failure, operation=fitting[0])
    if not failure.guessed and failure.got in results.values():
        return failure
    return Skipped(failure.line, "the expected value is not mad_sat's, so this is some other test")


def _blame(explanation: Explanation, failure: Failure, ftz: bool) -> dict[str, str]:
    blame: dict[str, str] = {}
    got_right, reference_right = (
        explanation.accepts(x, False) for x in (failure.got, failure.expected)
    )
    if (
        failure.bitwise
        and failure.got ^ explanation.result == explanation.exact.operation.result.sign_bit
    ):
        got_right = bool(same(explanation.exact.operation.result, failure.got, explanation.result))
    if ftz and not failure.bitwise and explanation.accepts(failure.got, True) and not got_right:
        return {
            "CTS reference": "its own rules accept this from a device without subnormal support"
        }
    if not got_right:
        blame |= _device_or_libclc(explanation, failure.got)
    # The float fma test has a flushing reference, which is no fault while the device is wrong too.
    if not reference_right and (got_right or not explanation.accepts(failure.expected, True)):
        modes = _rounding_modes(explanation, failure.expected)
        blame["CTS reference"] = f"its expected value is not the correct result{modes}"
    return blame


def _device_or_libclc(explanation: Explanation, got: int) -> dict[str, str]:
    fmt = explanation.exact.operation.result
    flushing = explanation.accepts(got, may_flush=True)
    allowed = "; the CTS allows that only without subnormal support (--ftz)" * flushing
    for outcome in (outcome for outcome in explanation.outcomes if outcome.faults):
        builds = ", ".join(dict.fromkeys(label.split()[0] for label in outcome.profiles))
        rules = "; ".join(outcome.rules)
        if outcome.result is None:
            return {"libclc": f"if the build is {builds} ({rules}); with another, the device"}
        if same(fmt, got, outcome.result):
            return {"libclc": f"the device's value is that of {builds} ({rules}){allowed}"}
    fits = fitting_causes(explanation.exact, explanation.columns, np.array([got], fmt.bits_dtype))
    cause = choose(int(fits[0]), ranking({}, []))
    modes = _rounding_modes(explanation, got)
    likely = f", and fits the cause '{cause}'" * (cause != UNEXPLAINED)
    return {"device": f"its value comes from no libclc fault{likely}{modes}{allowed}"}


def _rounding_modes(explanation: Explanation, result: int) -> str:
    """A device that rounds toward zero gets a reference that does."""
    exact = explanation.exact
    for other in exact.other_roundings() if isinstance(exact.operation.result, Float) else ():
        mode = other.rules.rounding
        if mode in ("rte", "rtz") and other.reference(*explanation.operands) == result:
            return f"; it would be right under --rounding {mode}"
    return ""
