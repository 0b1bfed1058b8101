"""Says who is at fault for each failure in a log."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import inf
from typing import Any

import numpy as np

from softfloat.checker.causes import FLAGS, SIGNALLING_NAN, UNEXPLAINED
from softfloat.checker.checker import Checker
from softfloat.checker.explanation import Explanation, one_case
from softfloat.checker.families.fmod import DIVIDEND_RETURNED
from softfloat.checker.logs.entries import entries
from softfloat.checker.logs.failure import Failure, Skipped
from softfloat.errors import SoftfloatError, require_choice
from softfloat.model.models import Model
from softfloat.reports.wording import Printed, counted, flag_names, shown_outputs
from softfloat.spec.formats import Array, Float
from softfloat.spec.fpus import fpu_named
from softfloat.spec.profiles import ROUNDINGS, Flag
from softfloat.tolerance.grading import OperationGrades, Tolerance
from softfloat.tolerance.numbers import same
from softfloat.vectors.cases import Cases

MAX_FAILURES = 2000
_OWN_RULES = "its own rules accept this from a device without subnormal support"
_WRONG_VALUE = "its expected value is not the correct result"


@dataclass(frozen=True, repr=False)
class ExplainedFailure(Printed):
    """This is one failure in a log, with its explanation and who is at fault."""

    failure: Failure
    explanation: Explanation
    blame: dict[str, str]  # a reason for each party: "device", "libclc" or a suite's reference

    def to_dict(self) -> dict[str, Any]:
        failure, fmt = self.failure, self.failure.operation.result
        found = {"line": failure.line, "suite": failure.suite, **self.explanation.to_dict()}
        found["cts_expected"] = fmt.hex(failure.expected_results[0])
        found["got"] = fmt.hex(failure.got_results[0])
        for position, (name, fmt) in enumerate(failure.operation.signature.outputs[1:], 1):
            found[f"expected_{name}"] = fmt.hex(failure.expected_results[position])
            found[f"got_{name}"] = fmt.hex(failure.got_results[position])
        if failure.got_flags is not None:
            found |= {"expected_flags": failure.expected_flags, "got_flags": failure.got_flags}
        found["error_ulps"] = self.explanation.error(failure.got_results)
        return found | {"at_fault": self.blame}

    def __str__(self) -> str:
        failure, outputs = self.failure, self.failure.operation.signature.outputs
        suite = "The CTS" if failure.suite == "CTS" else failure.suite
        expected = shown_outputs(outputs, failure.expected_results, failure.expected_flags)
        blame = self.blame or {"nobody": "both results are allowed"}
        lines = [
            failure.caveat,
            f"{f'{suite} expected':16} {expected}.",
            f"The device gave  {shown_outputs(outputs, failure.got_results, failure.got_flags)}.",
            self._error(),
            *(f"At fault: {party}: {reason}." for party, reason in blame.items()),
        ]
        heading = f"line {failure.line}: {self.explanation}\n"
        return "\n".join([heading, *(f"  {line}" for line in lines if line)])

    def _error(self) -> str | None:
        """Says how far the device's result is from the real value, unless it is the exact one."""
        explanation, got = self.explanation, self.failure.got_results
        error = explanation.error(got)
        if not error or got == explanation.results:
            return None
        size = f"{error:,.3f}" if error < 1e9 else f"{error:.3g}"
        is_limited = 0 < explanation.cts_test.ulps < inf and not self.failure.strict
        allowance = f", where the CTS allows {explanation.limit}" if is_limited else ""
        return f"That is {size} ulp from the real value{allowance}."


@dataclass(frozen=True, repr=False)
class LogExplanation(Printed):
    """This holds a log's explained failures, and the lines that could not be explained."""

    verdicts: list[ExplainedFailure]
    skipped: list[Skipped]

    def to_dict(self) -> dict[str, Any]:
        skipped = list(map(asdict, self.skipped))
        return {"failures": [verdict.to_dict() for verdict in self.verdicts], "skipped": skipped}

    def __str__(self) -> str:
        skipped = "\n".join(
            f"line {item.line}: not explained: {item.reason}" for item in self.skipped
        )
        return "\n\n".join(filter(None, [*map(str, self.verdicts), skipped, self._tally()]))

    def _tally(self) -> str:
        """Returns a table of the failures by who is at fault, if there are several."""
        if len(self.verdicts) + len(self.skipped) < 2:
            return ""
        counts = Counter(
            f"{' and '.join(verdict.blame) or 'nobody'}, in {verdict.failure.operation}"
            for verdict in self.verdicts
        )
        counts["not explained"] = len(self.skipped)
        return "\n".join(
            [
                f"{counted(counts.total(), 'failure')}, by who is at fault:",
                *(f"{count:>7,}  {party}" for party, count in (+counts).most_common()),
            ]
        )


def explain_log(
    text: str, *, ftz: bool = False, rounding: str | None = None, fpu: str | None = None
) -> LogExplanation:
    """Explains each failure in a log. The options describe the device, where the log does not."""
    if rounding is not None:
        require_choice("rounding", rounding, ROUNDINGS)
    fpu_named(fpu)
    failures: list[Failure] = []
    skipped: list[Skipped] = []
    for entry in entries(text):
        if isinstance(entry, Skipped):
            skipped.append(entry)
        else:
            failures.append(entry)
        if len(failures) > MAX_FAILURES:
            limit = f"the limit of {MAX_FAILURES:,} failures"
            raise SoftfloatError(f"the log has more than {limit}: give a part")
    verdicts = []
    for failure in sorted(failures, key=lambda failure: failure.line):
        has_mode = rounding in failure.operation.function.roundings
        mode = failure.rounding or (rounding if has_mode else None)
        try:
            exact = Model.of(failure.operation, rounding=mode, fpu=fpu)
            explanation = Explanation(exact, failure.operands, failure.variant)
            blame = _blame(explanation, failure, ftz)
        except SoftfloatError as error:
            skipped.append(Skipped(failure.line, str(error)))
        else:
            verdicts.append(ExplainedFailure(failure, explanation, blame))
    log = LogExplanation(verdicts, sorted(skipped, key=lambda item: item.line))
    if not verdicts:
        reasons = "".join(f"\n  line {item.line}: {item.reason}" for item in log.skipped)
        raise SoftfloatError(
            f"the log has no CTS failure, nor TestFloat's or PoCL's, that can be explained{reasons}"
        )
    return log


def _blame(explanation: Explanation, failure: Failure, ftz: bool) -> dict[str, str]:
    """Returns each party that is at fault for a failure, with the reason."""
    reference = f"{failure.suite} reference"
    is_approximate = failure.operation.function.is_of_library or failure.variant
    if is_approximate and not failure.strict:
        return _blame_for_approximation(explanation, failure, ftz or failure.may_flush)
    got, expected = failure.got_results, failure.expected_results
    got_right = _is_right(explanation, failure, got, failure.got_flags)
    reference_right = _is_right(explanation, failure, expected, failure.expected_flags)
    if not failure.strict:
        # An allowance in ULPs does not clear a device: the test that failed it was stricter.
        passes = explanation.accepts(got, may_flush=False)
        has_no_allowance = not explanation.cts_test.ulps
        got_right = passes and (got_right or has_no_allowance)
        if (ftz or failure.may_flush) and not passes and explanation.accepts(got, may_flush=True):
            return {reference: _OWN_RULES}
        # Some tests have a flushing reference, which is no fault while the device is wrong too.
        if has_no_allowance or not explanation.accepts(expected, may_flush=False):
            reference_right |= explanation.accepts(expected, may_flush=not got_right)
    blame = {} if got_right else _device_or_libclc(explanation, failure)
    if not reference_right:
        flags = _wrong_flags(explanation, failure, expected, failure.expected_flags)
        modes = _rounding_modes(explanation, failure, expected)
        blame[reference] = flags or _WRONG_VALUE + modes
    return blame


def _blame_for_approximation(
    explanation: Explanation, failure: Failure, may_flush: bool
) -> dict[str, str]:
    """Returns who is at fault where nobody, the CTS's reference included, need round correctly."""
    got, reported, reference = failure.got_results, failure.reported_ulps, "CTS reference"
    is_reference_near = explanation.accepts(failure.expected_results, may_flush=False)
    blame = {} if is_reference_near else {reference: _WRONG_VALUE}
    if not explanation.accepts(got, may_flush):
        return _device_or_libclc(explanation, failure) | blame
    if not explanation.accepts(got, may_flush=False):
        return {reference: _OWN_RULES}
    if blame or not _graded(explanation, got).differs[0]:
        return {reference: _WRONG_VALUE}
    # A test that fails an error within today's allowance is an older one, or has other options.
    if failure.variant == "relaxed" or reported is None or reported <= explanation.cts_test.ulps:
        return _device_or_libclc(explanation, failure)
    return {reference: f"it finds {reported:g} ulp, but the real error is within the allowance"}


def _graded(
    explanation: Explanation, results: Sequence[int], flags: int | None = None
) -> OperationGrades:
    """Grades the outputs of the one case against the exact model, with no allowance."""
    exact = explanation.exact
    column: Array | None = None if flags is None else np.array([flags], np.uint8)
    got = one_case(exact.operation.signature.outputs, results)
    return Tolerance().grade(exact, explanation.columns, got, column)


def _is_right(
    explanation: Explanation, failure: Failure, results: Sequence[int], flags: int | None
) -> bool:
    """Tells whether these outputs, and the flags if there are any, are correct."""
    differs = _graded(explanation, results).differs[0]
    return not differs and not _wrong_flags(explanation, failure, results, flags)


def _wrong_flags(
    explanation: Explanation, failure: Failure, results: Sequence[int], flags: int | None
) -> str | None:
    """Says what is wrong with the flags. Returns None if there are none, or the value is wrong."""
    found = _graded(explanation, results, flags)
    if flags is None or found.differs_in_result[0]:
        return None
    right = int(found.expected[-1][0])
    if failure.raises_inexact is not None:  # the test's name settles what IEEE 754 leaves open
        raising = explanation.exact.with_fpu("riscv").reference_flags(*explanation.operands)
        right = raising if failure.raises_inexact else raising & ~int(Flag.INEXACT)
    elif not found.differs_in_flags[0]:
        return None
    changes = (("lack", right & ~flags), ("should not have", flags & ~right))
    listed = " and ".join(f"{verb} {flag_names(bits)}" for verb, bits in changes if bits)
    return f"its value is right, but its {FLAGS} {listed}" if listed else None


def _device_or_libclc(explanation: Explanation, failure: Failure) -> dict[str, str]:
    """Blames libclc for a wrong result that one of its faults gives, and else the device."""
    got, allowed = failure.got_results, ""
    if flags := _wrong_flags(explanation, failure, got, failure.got_flags):
        return {"device": flags}
    if _graded(explanation, got).is_valid_nan[0]:
        return {"device": f"{SIGNALLING_NAN}: a NaN is valid here, but the CTS fails it"}
    if not failure.strict and explanation.accepts(got, may_flush=False):
        is_skipped = explanation.cts_test.skips(explanation.columns)[0]
        allowed = "; today's CTS would allow it"
        allowed += " by default" if is_skipped else f", being within {explanation.limit}"
    elif not failure.strict and explanation.accepts(got, may_flush=True):
        allowed = "; the CTS allows that only without subnormal support (--ftz)"
    causes = _causes(explanation, got)
    faulty = [outcome for outcome in explanation.outcomes if outcome.faults]
    for outcome in faulty if failure.got_flags is None else ():  # an FPU runs no libclc
        builds = ", ".join(dict.fromkeys(label.split()[0] for label in outcome.profiles))
        rules = "; ".join(outcome.rules)
        if outcome.results is None:
            allowed += f"; {builds} would leave this case to the device's plain cast ({rules})"
        elif (
            same(failure.operation.result, got[0], outcome.result)
            and got[1:] == outcome.results[1:]
        ):
            if DIVIDEND_RETURNED not in causes or not outcome.flushed:
                return {"libclc": f"the device's value is that of {builds} ({rules}){allowed}"}
            # A device that flushes only in part does this with any libclc, so no build is named.
            causes = [DIVIDEND_RETURNED]
    likely = f", and fits the cause {' or '.join(map(repr, causes))}" if causes else ""
    modes = _rounding_modes(explanation, failure, got)
    return {"device": f"its value is wrong{likely}{modes}{allowed}"}


def _causes(explanation: Explanation, results: Sequence[int]) -> list[str]:
    """Returns the cause that `check` would name for this one case, and those that fit as well."""
    checker = Checker(explanation.exact, Tolerance())
    got = one_case(explanation.exact.operation.signature.outputs, results)
    checker.add(Cases(tuple(explanation.columns), tuple(got)))
    checker.report.candidates.clear()  # one case is too few to prefer a whole model
    causes = [*checker.report.causes, *checker.report.also_fit]
    return [cause for cause in causes if cause != UNEXPLAINED]


def _rounding_modes(explanation: Explanation, failure: Failure, results: Sequence[int]) -> str:
    """Returns a hint if the result is right in a rounding mode that the device may have.

    The CTS gives a device that rounds toward zero a reference that does so too.
    """
    exact = explanation.exact
    if isinstance(exact.operation.result, Float) and not failure.rounding:
        for other in exact.other_roundings():
            mode = other.rules.rounding
            if mode in ("rte", "rtz") and other.reference(*explanation.operands) == results[0]:
                return f"; it would be right under --rounding {mode}"
    return ""
