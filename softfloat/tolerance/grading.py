"""Grades each result as exact, left open, allowed or wrong."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from softfloat.errors import SoftfloatError, require_choice
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Float, Format
from softfloat.spec.fpus import NO_FPU
from softfloat.spec.profiles import ACCEPTANCE
from softfloat.tolerance.choices import are_valid_flags, has_open_sign, is_valid_choice
from softfloat.tolerance.cts.base import CtsTest
from softfloat.tolerance.cts.selection import cts_test, relaxed_cts_test
from softfloat.tolerance.numbers import is_within_steps, model_of, same, ulps
from softfloat.tolerance.relaxed import RELAXED_OPTION


@dataclass(frozen=True)
class Tolerance:
    """A tolerance says how a device's results may differ from the model's."""

    accept: str = "exact"  # or another of `ACCEPTANCE`, for the rules of the OpenCL CTS
    may_flush: bool = False  # whether the CTS's rules let the device flush subnormals
    nan_bits: bool = False  # whether a NaN must have the expected sign and payload
    ulps: float = 0  # an allowance for any finite float, counted from the expected one

    def __post_init__(self) -> None:
        require_choice("acceptance", self.accept, ACCEPTANCE)
        if self.is_cts and self.nan_bits:
            raise SoftfloatError("the CTS accepts any NaN, so its rules cannot compare NaN bits")

    @property
    def is_cts(self) -> bool:
        return self.accept != "exact"

    @property
    def is_relaxed(self) -> bool:
        """Tells whether results are held to the CTS's tests of relaxed maths."""
        return self.accept == "cts-relaxed"

    @property
    def is_strict(self) -> bool:
        """Tells whether no result that differs is ever allowed."""
        return not (self.is_cts or self.ulps)

    @property
    def build_options(self) -> tuple[str, ...]:
        """Returns the options with which the CTS builds the native operations that it so tests."""
        return (RELAXED_OPTION,) if self.is_relaxed else ()

    def model_for(self, model: Model) -> Model:
        """Returns the model that results are held to. The CTS knows no profiles and no FPUs."""
        return model_of(model.operation, model.rules.rounding) if self.is_cts else model

    def cts_test(self, model: Model) -> CtsTest:
        """Returns the CTS's test of the model's operation, for the device that this describes."""
        exact = self.model_for(model)
        if self.is_relaxed:
            return relaxed_cts_test(exact)
        return cts_test(exact, self.may_flush, self.accept == "cts-finite")

    def lets_flush(self, model: Model) -> bool:
        """Tells whether a device that is held to this model may flush subnormals."""
        return (self.cts_test(model) if self.is_cts else self).may_flush or model.rules.ftz

    def sure_steps(self, model: Model) -> int:
        """Returns how many whole steps from the exact result are certainly allowed.

        This holds for each float output on the conditions of `numbers.is_within_steps`, if every
        other output is exact. A result that is further off may still be allowed.
        """
        return self.cts_test(model).sure_steps if self.is_cts else 0

    def grade(
        self,
        model: Model,
        operands: Sequence[Array],
        outputs: Sequence[Array],
        flags: Array | None = None,
        expected: Sequence[Array] | None = None,  # the model's results, if the caller has them
    ) -> OperationGrades:
        """Grades an operation's outputs, and its flags unless the model or the CTS has none."""
        model = self.model_for(model)
        flags = flags if model.has_flags and not self.is_cts else None
        expected = expected or model.results(*operands, flags=flags is not None)
        return OperationGrades(
            self, model.operation.result, expected, outputs, model, operands, flags
        )

    def grade_values(self, fmt: Format, expected: Array, got: Array) -> Grades:
        """Grades bit patterns that come from no one operation, so that no CTS test applies."""
        return Grades(self, fmt, [expected], [got])


@dataclass(frozen=True, eq=False)
class Grades:
    """Each case is in exactly one of the masks `exact`, `left_open`, `allowed` and `wrong`.

    A mask is computed when it is first read.
    """

    tolerance: Tolerance
    format: Format  # of the first output
    expected: Sequence[Array]  # a column for each output
    got: Sequence[Array]

    @property
    def exact(self) -> Array:
        """Marks the cases that have the expected results."""
        return ~(self.left_open | self.allowed | self.wrong)

    @property
    def left_open(self) -> Array:
        """Marks the cases with several right answers, where the device need not give ours."""
        return self._nowhere()

    @cached_property
    def allowed(self) -> Array:
        """Marks the cases that differ, but by no more than the tolerance allows."""
        if not self.tolerance.ulps:
            return self._nowhere()
        return self._in_doubt & self.is_measurable & (self.ulps() <= self.tolerance.ulps)

    @cached_property
    def wrong(self) -> Array:
        """Marks the mismatches."""
        return self._in_doubt if self.tolerance.is_strict else self._in_doubt & ~self.allowed

    def ulps(self, rows: Array | slice = slice(None)) -> Array:
        """Returns the errors of these cases in ULPs, as floats. A NaN for a number is infinite."""
        return ulps(self.format, self.expected[0][rows], self.got[0][rows])

    @cached_property
    def is_same(self) -> Array:
        """Marks the cases whose first output is the expected one, with all NaNs alike."""
        equal: Array = self.got[0] == self.expected[0]
        return equal if equal.all() else same(self.format, self.expected[0], self.got[0])

    @cached_property
    def is_measurable(self) -> Array:
        """Marks the cases to which an allowance in ULPs can apply."""
        fmt = self.format
        if not isinstance(fmt, Float):
            return self._nowhere()
        finite: Array = fmt.is_finite(self.expected[0]) & fmt.is_finite(self.got[0])
        return finite

    @cached_property
    def _in_doubt(self) -> Array:
        """Marks the cases that are wrong unless the tolerance allows them."""
        return self.got[0] != self.expected[0] if self.tolerance.nan_bits else ~self.is_same

    def _nowhere(self) -> Array:
        return np.zeros(len(self.got[0]), bool)


@dataclass(frozen=True, eq=False)
class OperationGrades(Grades):
    """These grades know the operation, and so what IEEE 754, the profile and the CTS permit.

    If there are flags, the last column of `expected` holds the model's.
    """

    model: Model
    operands: Sequence[Array]
    flags: Array | None

    def __getitem__(self, rows: Array | slice) -> OperationGrades:
        operands, expected, got = (
            [x[rows] for x in columns] for columns in (self.operands, self.expected, self.got)
        )
        flags = None if self.flags is None else self.flags[rows]
        return replace(self, operands=operands, expected=expected, got=got, flags=flags)

    @property
    def given(self) -> Sequence[Array]:
        """Returns the device's outputs, and then its flags if they are graded."""
        return self.got if self.flags is None else (*self.got, self.flags)

    @cached_property
    def is_identical(self) -> bool:
        """Tells whether every output and flag of every case has the expected bits."""
        pairs = zip(self.given, self.expected, strict=True)
        return all(np.array_equal(given, expected) for given, expected in pairs)

    def against(self, model: Model) -> OperationGrades:
        """Returns the grades of the same results against another model, with no allowance."""
        return Tolerance(nan_bits=self.tolerance.nan_bits).grade(
            model, self.operands, self.got, self.flags
        )

    @property
    def left_open(self) -> Array:
        """Marks the undefined cases, and those with another of IEEE 754's choices than ours."""
        chosen = reduce(np.logical_or, (~same(*output) for output in self._outputs()))
        if self.flags is not None:
            chosen |= self.flags != self.expected[-1]
        return (self.undefined | chosen) & ~self._in_doubt

    @cached_property
    def undefined(self) -> Array:
        """Marks the cases whose result the profile leaves to the device, whatever that gave."""
        undefined = self.model.undefined(*self.operands)
        return self._nowhere() if undefined is None else undefined

    @cached_property
    def allowed(self) -> Array:
        tolerance, allowed = self.tolerance, super().allowed
        for differs in self._further_differences():  # the allowance covers only the first output
            allowed &= ~differs
        if not tolerance.is_cts or not self._in_doubt.any():
            return allowed
        test = tolerance.cts_test(self.model)
        allowed |= self._in_doubt & self._is_sure_to_pass
        if len(rows := np.flatnonzero(self._in_doubt & ~allowed)):
            operands, got = ([x[rows] for x in columns] for columns in (self.operands, self.got))
            allowed[rows] = test.accepts(operands, got)
        return allowed

    def count_overlooked(self, passed: Array) -> int:
        """Returns how many of the marked cases break a limit that the CTS does not enforce."""
        if not self.tolerance.is_cts or not passed.any():
            return 0
        if not len(rows := np.flatnonzero(passed & ~self._is_sure_to_pass)):
            return 0
        operands, got = ([x[rows] for x in columns] for columns in (self.operands, self.got))
        return int(np.count_nonzero(self.tolerance.cts_test(self.model).overlooks(operands, got)))

    @cached_property
    def _is_sure_to_pass(self) -> Array:
        """Marks the cases in which each output is exact, or a float within the sure steps."""
        if not (steps := self.tolerance.sure_steps(self.model)):
            return self._nowhere()
        within = []
        for fmt, expected, got in self._outputs():
            is_near = isinstance(fmt, Float) and is_within_steps(fmt, expected, got, steps)
            within.append((got == expected) | is_near)
        every: Array = reduce(np.logical_and, within)
        return every

    def _outputs(self) -> list[tuple[Format, Array, Array]]:
        """Returns each output's format, its expected results and the device's."""
        formats = self.model.operation.signature.output_formats
        return list(zip(formats, self.expected, self.got, strict=False))

    def ulps(self, rows: Array | slice = slice(None)) -> Array:
        """Returns the errors of these cases in ULPs, each summed over the outputs."""
        errors = super().ulps(rows)
        if self.flags is not None:  # a case may be wrong in its flags alone
            errors[(self.undefined | ~self.differs_in_result)[rows]] = 0
        for fmt, expected, got in self._outputs()[1:]:
            errors += ulps(fmt, expected[rows], got[rows])
        return errors

    @cached_property
    def differs(self) -> Array:
        """Marks the cases that this model does not give, even where its profile is undefined."""
        differs = reduce(np.logical_or, self._further_differences(), self.differs_in_result)
        if self.tolerance.nan_bits:
            differs = differs | (self.is_same & (self.got[0] != self.expected[0]))
        return differs

    @cached_property
    def differs_in_result(self) -> Array:
        """Marks the cases whose first output is neither the model's nor another valid choice."""
        differs = ~self.is_same
        if self._has_result_choices and differs.any():
            valid = is_valid_choice(self.model, self.operands, self.got[0])
            return differs if valid is None else differs & ~valid
        return differs

    @property
    def is_valid_nan(self) -> Array:
        """Marks the NaNs that the library may give for a signalling NaN that the model ignores."""
        if not self.model.operation.function.is_of_library:
            return self._nowhere()
        valid: Array = ~self.is_same & ~self.differs_in_result
        return valid

    @cached_property
    def differs_in_flags(self) -> Array:
        """Marks the cases whose flags are neither the model's nor another valid choice."""
        if self.flags is None:
            return self._nowhere()
        differs: Array = self.flags != self.expected[-1]
        if self._has_choices and len(rows := np.flatnonzero(differs)):
            operands = [x[rows] for x in self.operands]
            differs[rows] = ~are_valid_flags(self.model, operands, self.flags[rows])
        return differs

    def _further_differences(self) -> Iterator[Array]:
        """Yields the cases that differ in each output after the first, and in the flags."""
        for fmt, expected, got in self._outputs()[1:]:
            differs = got != expected if self.tolerance.nan_bits else ~same(fmt, expected, got)
            is_open = has_open_sign(self.model, self.operands) if self._has_result_choices else None
            yield differs if is_open is None else differs & ~is_open
        if self.flags is not None:
            yield self.differs_in_flags

    @cached_property
    def _in_doubt(self) -> Array:
        # The CTS knows nothing of IEEE 754's choices, so its own test must pass them.
        differs = self.differs | ~self.is_same if self.tolerance.is_cts else self.differs
        if not self.model.undefined_ranges:
            return differs
        return (differs & ~self.undefined) | self.differs_in_flags

    @property
    def _has_choices(self) -> bool:
        """Tells whether IEEE 754's choices are open, as they are unless the model names an FPU."""
        return self.model.rules.fpu == NO_FPU

    @property
    def _has_result_choices(self) -> bool:
        """Tells whether a result's choices are open. No FPU settles those of a C library."""
        return self._has_choices or self.model.operation.function.family in ("helpers", "library")
