"""An operation under a profile: the one thing that every command computes with."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from softfloat import core
from softfloat.errors import SoftfloatError
from softfloat.formats import U8, Array, Float
from softfloat.operations import Definition, Operation, all_operations
from softfloat.profiles import PROFILES, ROUNDINGS, Fault, Rules, faults_in, faults_of
from softfloat.program import NARROW, SCRAMBLE, Program
from softfloat.reference.saturating import undefined_bounds


@dataclass(frozen=True)
class Model:
    """Takes and gives bit patterns. Models that follow the same rules are equal."""

    operation: Operation
    rules: Rules[Any, Any]
    profile: str = field(compare=False)

    @classmethod
    def of(
        cls,
        operation: str | Operation,
        profile: str = "exact",
        ftz: bool = False,
        rounding: str | None = None,
    ) -> Model:
        operation = Operation.parse(operation)
        faults = faults_in(profile, operation.function.name)
        rounding = _rounding(operation, profile, rounding)
        ftz = bool(ftz) and operation.may_flush
        faults &= frozenset(possible_faults(operation, ftz))
        rules = Rules(operation.operand, operation.result, faults, ftz, rounding)
        return cls(operation, rules, profile)

    @property
    def label(self) -> str:
        """The profile and the device, such as "clspv ftz"."""
        return self.profile + " ftz" * self.rules.ftz

    def __str__(self) -> str:
        rounds = len(_roundings(self.operation)) > 1
        return f"{self.operation} {self.label}" + f" {self.rules.rounding}" * rounds

    @property
    def scalar(self) -> Model:
        return replace(self, operation=self.operation.scalar)

    def with_faults(self, faults: Iterable[Fault]) -> Model:
        return replace(self, rules=replace(self.rules, faults=frozenset(faults)))

    def faults_at(self, *operands: Array) -> dict[Fault, Array]:
        """For each of the model's faults, the cases whose result it is responsible for."""
        faults = [fault for fault in Fault if fault in self.rules]
        actual, sound = self(*operands), self.with_faults([])(*operands)
        needed = {f: self.with_faults(self.rules.faults - {f})(*operands) != actual for f in faults}
        # Where two faults each give the result, neither is needed.
        unexplained = ~np.any([actual == sound, *needed.values()], axis=0)
        return {
            fault: (needed[fault] & (actual != sound))
            | (unexplained & (self.with_faults([fault])(*operands) != sound))
            for fault in faults
        }

    def other_roundings(self) -> list[Model]:
        """The exact operation in each other rounding mode."""
        others = (mode for mode in _roundings(self.operation) if mode != self.rules.rounding)
        return [Model.of(self.operation, "exact", self.rules.ftz, mode) for mode in others]

    def peers(self) -> list[Model]:
        """This operation under each profile and device that has this rounding mode."""
        operation, rounding = self.operation, self.rules.rounding
        return [
            Model.of(operation, profile, ftz, rounding)
            for profile in PROFILES
            if rounding in _roundings(operation, profile)
            for ftz in ([False, True] if operation.may_flush else [False])
        ]

    @property
    def program(self) -> Program:
        function = self.operation.function
        return Program(function.value.kernel, function.arity, self.rules, function.widens)

    def __call__(self, *operands: Array, out: Array | None = None) -> Array:
        return core.run(self.program, operands, out)

    def reference(self, *operands: int) -> int:
        return self.operation.function.value.reference(self.rules, *operands)

    def results(self, *operands: Array, flags: bool = False) -> tuple[Array, ...]:
        """An array for each output."""
        return (self(*operands), self.flags(*operands)) if flags else (self(*operands),)

    def reference_results(self, *operands: int, flags: bool = False) -> tuple[int, ...]:
        result = self.reference(*operands)
        return (result, self.reference_flags(*operands)) if flags else (result,)

    @property
    def has_flags(self) -> bool:
        return (
            self.operation.function.flags is not None
            and self.profile == "exact"
            and not self.rules.ftz
        )

    @property
    def flags_program(self) -> Program:
        return Program(
            self.require_flags().kernel, self.operation.arity, replace(self.rules, result=U8)
        )

    def flags(self, *operands: Array) -> Array:
        return core.run(self.flags_program, operands)

    def reference_flags(self, *operands: int) -> int:
        return int(self.require_flags().reference(self.rules, *operands))

    def require_flags(self) -> Definition:
        definition = self.operation.function.flags
        if definition is None:
            raise SoftfloatError(f"{self.operation} has no exception flags: TestFloat lacks it")
        if not self.has_flags:
            raise SoftfloatError(
                f"exception flags need the exact profile without ftz, not {self.label}"
            )
        return definition

    def undefined_by(self, *operands: Array) -> dict[Fault, Array]:
        """The cases that each fault leaves to the device's undefined cast."""
        found = {}
        if Fault.CONVERT_NAN_UNDEFINED in self.rules:
            found[Fault.CONVERT_NAN_UNDEFINED] = self.rules.operand.is_nan(operands[0])
        if bounds := undefined_bounds(self.rules):
            found[Fault.CONVERT_BOUND_UNDEFINED] = np.isin(
                operands[0], np.array(bounds, operands[0].dtype)
            )
        return found

    def undefined(self, *operands: Array) -> Array | None:
        """All such cases; None if the profile can have none."""
        found = self.undefined_by(*operands)
        return np.logical_or.reduce(list(found.values())) if found else None


def possible_faults(operation: Operation, ftz: bool = False) -> list[Fault]:
    """The faults that some libclc build has in this operation."""
    faults = faults_of(operation.function.name) | operation.function.shared_faults
    return [
        fault
        for fault in Fault
        if fault in faults
        and operation.operand in fault.formats
        and (ftz or not fault.needs_ftz)
    ]


def all_models(operation: Operation) -> list[Model]:
    """The distinct models of an operation, over profiles, devices and rounding modes."""
    exact = (Model.of(operation, rounding=rounding) for rounding in _roundings(operation))
    return list(dict.fromkeys(peer for model in exact for peer in model.peers()))


def all_programs() -> list[Program]:
    """What the hot core is built from."""
    models = [model for operation in all_operations() for model in all_models(operation)]
    flags = [model.flags_program for model in models if model.has_flags]
    return [*(model.program for model in models), *flags, *NARROW.values(), SCRAMBLE]


def _rounds(operation: Operation) -> bool:
    return bool(operation.function.roundings) and isinstance(operation.operand, Float)


def _roundings(operation: Operation, profile: str = "exact") -> tuple[str, ...]:
    if not _rounds(operation):
        return ("rte",)
    # libclc has a conversion for each mode, but its arithmetic knows only one.
    roundings = operation.function.roundings
    return roundings if profile == "exact" or operation.function.results else roundings[:1]


def _rounding(operation: Operation, profile: str, rounding: str | None) -> str:
    if rounding is not None and rounding not in ROUNDINGS:
        raise SoftfloatError(f"unknown rounding {rounding!r}: choose from {', '.join(ROUNDINGS)}")
    allowed = _roundings(operation, profile)
    if rounding is None or not _rounds(operation):
        return allowed[0]
    if rounding in allowed:
        return rounding
    if rounding in _roundings(operation):
        raise SoftfloatError(f"{operation} with rounding {rounding} needs the exact profile")
    raise SoftfloatError(
        f"{operation} has no rounding {rounding}: choose from {', '.join(allowed)}"
    )
