"""Sums up the executions of a site as one finding, with a witness for the worst of them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from softfloat.checker.causes import NAN_BITS, UNEXPLAINED, ZERO_SIGN
from softfloat.checker.checker import Checker
from softfloat.checker.families.arithmetic import NOT_CORRECTLY_ROUNDED
from softfloat.checker.flushing import FLUSHED
from softfloat.checker.numbers import Classes
from softfloat.codegen.rewriter import Site
from softfloat.model.models import Model
from softfloat.reports.wording import counted
from softfloat.spec.formats import Array, Float, Format
from softfloat.spec.literals import show
from softfloat.tolerance.closeness import Closeness, nearest_results
from softfloat.tolerance.computations import GEOMETRIC
from softfloat.tolerance.grading import Tolerance
from softfloat.tolerance.numbers import ulps
from softfloat.tolerance.sites import (
    Computation,
    DeviceRules,
    Evaluate,
    Reason,
    SiteGrades,
    allowance,
    grade_site,
)
from softfloat.vectors.cases import Cases

_SAMPLE = 4096  # executions that are kept from the witness's chunk, as evidence for its cause
_NOUNS = {
    "add": "this addition",
    "sub": "this subtraction",
    "mul": "this multiplication",
    "div": "this division",
    "fmuladd": "this multiply-add",
    "fneg": "this negation",
    "fcmp": "this comparison",
    "convert": "this conversion",
    "convert_sat": "this conversion",
}
EVIDENT_CAUSES = {
    Reason.NAN_BITS: NAN_BITS,
    Reason.PINNED_NAN_BITS: NAN_BITS,
    Reason.CHOICE: "left open",
    Reason.FLUSHING: FLUSHED,
}
_PREDICATES = {
    Reason.NAN_BITS: "gives a NaN with other bits, which OpenCL leaves open",
    Reason.CHOICE: "gives another result, which OpenCL leaves open for these operands",
    Reason.FUSING: "is {cause}, which OpenCL leaves open",
    Reason.PINNED_NAN_BITS: "gives a NaN with other bits, which OpenCL allows",
    Reason.PINNED_FUSING: "is {cause}, which OpenCL allows",
    Reason.FLUSHING: "flushes a subnormal number, which is allowed here",
    Reason.FAST_MATH: "{differs}, which the build options or the fast-math flags allow",
    Reason.WRONG: "is wrong for these operands",
}


class Finding(Site):
    """A finding is a site whose results differ from the model's, with a witness.

    The witness's numbers are in hexadecimal. A vector's lanes are joined by commas.
    """

    status: str  # "open", "allowed" or "wrong": the worst among the executions
    summary: str  # such as "this division is 1 ULP off, and 2.5 are allowed"
    operands: list[str]
    operand_values: list[str]
    expected: str
    expected_value: str
    got: str
    got_value: str
    result: int  # which of the site's results the witness shows, from 0
    ulps: float | None  # None unless both results are numbers
    allowance: float  # in ULPs, for the witness's operands; infinite if there is no limit
    cause: str
    executions: int
    differing: int  # the executions that have this status

    @property
    def allowed(self) -> bool:
        """Tells whether every execution kept to OpenCL's rules."""
        return self.status != "wrong"

    def to_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints. An allowance with no limit is null."""
        limit = self.allowance if math.isfinite(self.allowance) else None
        return self._asdict() | vars(self) | {"allowed": self.allowed, "allowance": limit}

    def lines(self) -> list[str]:
        """Returns the summary, and then the witness as a bug report needs it."""
        operands = map("{} ({})".format, self.operands, self.operand_values)
        which = " as the second result" if self.result else ""
        error = f", {_figure(self.ulps)} ULP off" if self.ulps else ""
        if self.ulps and not self.allowed and 0 < self.allowance < self.ulps:
            error += f" where {_allowed(self.allowance)}"
        share = f"{self.differing:,} of {counted(self.executions, 'execution')}"
        return [
            self.summary,
            f"  operands  {'  '.join(operands)}",
            f"  expected  {self.expected} ({self.expected_value}){which}",
            f"  got       {self.got} ({self.got_value}){error}",
            f"  cause     {self.cause}",
            f"  differs   in {share}",
        ]


class _Rank(NamedTuple):
    """The execution with the greatest rank is the witness."""

    grade: int  # 1 if left open, 2 if allowed and 3 if wrong
    is_ordinary: bool  # whether its operands and its expected result are normal numbers
    error: float


class Witness(NamedTuple):
    """A witness is one lane of the first of these executions. The others help to find its cause."""

    rank: _Rank
    reason: Reason
    row: int  # among the executions that were added with it
    lane: int
    operands: list[Array]
    expected: list[Array]
    got: list[Array]

    def pair(self, result: int) -> tuple[Array, Array]:
        """Returns one of the witness's results as expected and as given, in arrays of one."""
        return self.expected[result][0, [self.lane]], self.got[result][0, [self.lane]]


class SiteTally:
    """A tally grades a site's executions a chunk at a time, and keeps the worst."""

    def __init__(
        self, site: Site, computation: Computation, rules: DeviceRules, evaluate: Evaluate
    ) -> None:
        self.site, self.computation, self.rules, self._evaluate = site, computation, rules, evaluate
        self.executions = 0
        self._differing = Counter[int]()  # the executions that have a lane of each grade
        self._witness: Witness | None = None

    def add(self, operands: Sequence[Array], got: Sequence[Array]) -> SiteGrades:
        """Adds some executions to the tally, and returns their grades."""
        grades = grade_site(self.computation, self.rules, operands, got, self._evaluate)
        self.executions += len(grades.reasons)
        if grades.reasons.any():
            for grade, mask in _masks(grades).items():
                self._differing[grade] += int(np.count_nonzero(mask.any(axis=1)))
            witness = self._worst(operands, grades)
            if self._witness is None or witness.rank > self._witness.rank:
                self._witness = witness
        return grades

    @property
    def witness_place(self) -> tuple[int, int]:
        """Returns the witness's row, among the executions that were added with it, and its lane."""
        assert self._witness
        return self._witness.row, self._witness.lane

    def finding(self) -> Finding | None:
        """Returns the finding, or None if every execution was exact."""
        if (witness := self._witness) is None:
            return None
        computation, lane = self.computation, witness.lane
        result = max(range(len(witness.got)), key=lambda i: self._badness(witness, i))
        fmt = computation.results[result]
        operands = [
            shown(of, x[0] if self._takes_vectors else x[0, [lane % x.shape[1]]])
            for of, x in zip(computation.operands, witness.operands, strict=True)
        ]

        found = Finding(*self.site)
        found.status = ("open", "allowed", "wrong")[witness.rank.grade - 1]
        found.operands, found.operand_values = map(list, zip(*operands, strict=True))
        expected, got = witness.pair(result)
        found.expected, found.expected_value = shown(fmt, expected)
        found.got, found.got_value = shown(fmt, got)
        found.result = result
        found.ulps, found.allowance = self._measured(witness, result)
        found.cause = self._cause(witness, found)
        found.executions, found.differing = self.executions, self._differing[witness.rank.grade]
        found.summary = f"{_subject(computation)} {_predicate(witness.reason, found)}"
        return found

    def _worst(self, operands: Sequence[Array], grades: SiteGrades) -> Witness:
        """Returns the witness among one chunk's executions."""
        computation = self.computation
        grade, candidates = next((n, mask) for n, mask in _masks(grades).items() if mask.any())
        ordinary = candidates & _is_ordinary(computation.results[0], grades.expected[0])
        for fmt, x in zip(computation.operands, operands, strict=True):
            is_normal = _is_ordinary(fmt, x)
            ordinary &= is_normal.all(1, keepdims=True) if self._takes_vectors else is_normal
        is_ordinary = bool(ordinary.any())
        errors = np.where(ordinary if is_ordinary else candidates, grades.errors, -1)
        row, lane = divmod(int(errors.argmax()), errors.shape[1])

        rows = np.r_[row, : min(len(errors), _SAMPLE)]
        kept = ([x[rows] for x in part] for part in (operands, grades.expected, grades.got))
        rank = _Rank(grade, is_ordinary, float(errors[row, lane]))
        return Witness(rank, Reason(int(grades.reasons[row, lane])), row, lane, *kept)

    @property
    def _takes_vectors(self) -> bool:
        return self.computation.name in GEOMETRIC

    def _badness(self, witness: Witness, result: int) -> tuple[bool, float, bool]:
        """Returns a key by which the worst of a witness's results is the greatest."""
        fmt = self.computation.results[result]
        expected, got = witness.pair(result)
        differs = is_beyond_bound = bool(expected[0] != got[0])
        if differs and isinstance(fmt, Float):
            with np.errstate(all="ignore"):
                is_within = self._closeness(witness, result).is_within_bound()
            is_beyond_bound = not is_within[0, witness.lane]
        return is_beyond_bound, float(ulps(fmt, expected, got)[0]), differs

    def _closeness(self, witness: Witness, result: int) -> Closeness:
        operands = [x[:1] for x in witness.operands]
        exact = nearest_results(self.computation, operands) or witness.expected
        expected, got = exact[result][:1], witness.got[result][:1]
        return Closeness(self.computation, self.rules, operands, expected, got, position=result)

    def _measured(self, witness: Witness, result: int) -> tuple[float | None, float]:
        """Returns the witness's error and its allowance, in ULPs.

        The error counts from the expected value, unless only the real value explains the grade.
        """
        fmt = self.computation.results[result]
        if not isinstance(fmt, Float):
            return None, 0
        with np.errstate(all="ignore"):
            error, limit = self._closeness(witness, result).measured(0, witness.lane)
        if not math.isfinite(steps := float(ulps(fmt, *witness.pair(result))[0])):
            return None, limit
        if error is not None and math.isfinite(error) and (steps <= limit) != (error <= limit):
            return error, limit
        return int(steps), limit

    def _cause(self, witness: Witness, found: Finding) -> str:
        """Returns the witness's cause, by `check`'s own diagnosis if the site has a model."""
        computation, reason = self.computation, witness.reason
        if reason in EVIDENT_CAUSES:
            return EVIDENT_CAUSES[reason]
        cause = computation.model and _diagnosis(computation.model.scalar, witness)
        cause = cause or _description(
            computation.results[found.result], *witness.pair(found.result)
        )
        if cause and cause != UNEXPLAINED:
            return cause
        if reason is Reason.FAST_MATH:
            return "fast math"
        if found.allowance:
            return "inaccurate" if reason is Reason.WRONG else NOT_CORRECTLY_ROUNDED
        return "special value" if allowance(computation, self.rules) else UNEXPLAINED


def _diagnosis(model: Model, witness: Witness) -> str | None:
    """Returns the cause that `check` names for the witness, or None if it names none."""
    # OpenCL asks for no correct rounding of the library, so that is never why a site is wrong.
    # And to diagnose such a function, its kernel must be traced in every mode, which is slow.
    is_library = model.operation.function.is_of_library
    if is_library and witness.reason is not Reason.WRONG:
        return None
    arrays, arity = np.broadcast_arrays(*witness.operands, *witness.got), len(witness.operands)
    columns = tuple(np.roll(x, -witness.lane, axis=1).ravel() for x in arrays)
    checker = Checker(model, Tolerance(), show=1)
    mismatches = checker.add(Cases(columns[:arity], columns[arity:]))
    is_mismatch = 0 in mismatches[:1]
    if witness.reason in (Reason.FUSING, Reason.PINNED_FUSING):
        return "not fused" if is_mismatch else "fused"
    cause = checker.report.cause(checker.report.first[0]) if is_mismatch else None
    return None if is_library and cause == NOT_CORRECTLY_ROUNDED else cause


def _masks(grades: SiteGrades) -> dict[int, Array]:
    """Returns the lanes of each grade, the worst first."""
    return {3: grades.wrong, 2: grades.allowed, 1: grades.left_open}


def _description(fmt: Format, expected: Array, got: Array) -> str | None:
    """Returns what is plainly amiss with one result, in the words that `check` has for it."""
    if not isinstance(fmt, Float):
        return None
    wanted, given = Classes.of(fmt, expected), Classes.of(fmt, got)
    descriptions = {
        ZERO_SIGN: wanted.zero & given.zero,
        FLUSHED: fmt.is_subnormal(expected) & given.zero,
        "finite result became NaN": wanted.finite & given.nan,
        "finite result became infinite": wanted.finite & given.infinite,
        "infinity became NaN": wanted.infinite & given.nan,
        "infinity became finite": wanted.infinite & given.finite,
        "NaN became a number": wanted.nan,
        "result became zero": given.zero,
        "wrong sign": (expected ^ got) == fmt.sign_bit,
    }
    return next((words for words, fits in descriptions.items() if fits.all()), None)


def _is_ordinary(fmt: Format, x: Array) -> Array:
    """Marks the normal numbers. Every integer counts as one."""
    if not isinstance(fmt, Float):
        return np.ones(x.shape, bool)
    normal: Array = fmt.is_finite(x) & (fmt.magnitude(x) >= fmt.min_normal)
    return normal


def shown(fmt: Format, lanes: Array) -> tuple[str, str]:
    """Returns the bits of some lanes in hexadecimal, and their values."""
    patterns = lanes.tolist()
    return ",".join(map(fmt.hex, patterns)), ", ".join(show(fmt, x) for x in patterns)


def _subject(computation: Computation) -> str:
    """Returns what a sentence calls the site: a builtin's name, or a noun for an operator."""
    name = computation.builtin or computation.function
    return _NOUNS.get(name.split()[0], name)


def _predicate(reason: Reason, found: Finding) -> str:
    differs = f"is {_figure(found.ulps)} ULP off" if found.ulps else "gives another result"
    if reason is not Reason.ACCURACY:
        return _PREDICATES[reason].format(cause=found.cause, differs=differs)
    if found.allowance == math.inf:
        return f"{differs}, and OpenCL sets no limit here"
    if found.ulps and found.ulps <= found.allowance:
        return f"{differs}, and {_allowed(found.allowance)}"
    return f"{differs}, which OpenCL allows for these operands"


def _allowed(limit: float) -> str:
    return f"{_figure(limit)} {'is' if limit == 1 else 'are'} allowed"


def _figure(number: float) -> str:
    return f"{number:,.3f}".rstrip("0").rstrip(".") if number < 1e20 else f"{number:.3g}"
