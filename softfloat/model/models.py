"""Defines the model, an operation under a profile, which every command computes with."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial, reduce
from operator import or_
from typing import Any

import numpy as np

from softfloat import core
from softfloat.errors import SoftfloatError, require_choice
from softfloat.graph.program import Program
from softfloat.model.library import measuring_kernel
from softfloat.model.operations import Operation
from softfloat.spec.formats import I32, Array, Float
from softfloat.spec.fpus import NO_FPU, fpu_named
from softfloat.spec.profiles import PROFILES, ROUNDINGS, Fault, Rules, faults_in, faults_of
from softfloat.spec.signature import UNSURE, Port, Signature


@dataclass(frozen=True)
class Model:
    """An operation with its rules. It takes and returns bit patterns.

    Models that follow the same rules are equal, whatever their profiles are called.
    """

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
        fpu: str | None = None,
    ) -> Model:
        """Returns the model for a user's options, and refuses options that do not go together."""
        operation = Operation.parse(operation)
        faults = faults_in(profile, operation.function.name)
        rounding = _rounding(operation, profile, rounding)
        ftz = bool(ftz) and operation.may_flush
        faults &= frozenset(possible_faults(operation, ftz))
        unit = fpu_named(fpu)
        if unit != NO_FPU and profile != "exact":
            raise SoftfloatError(f"the fpu {fpu} needs the exact profile, not {profile}")
        unit = unit if operation.has_flags else NO_FPU
        rules = Rules(operation.operand, operation.result, faults, ftz, rounding, unit)
        return cls(operation, rules, profile)

    @property
    def label(self) -> str:
        """Returns the profile and the device's options as words, such as "clspv ftz"."""
        words = [self.profile, "ftz" if self.rules.ftz else None, self.rules.fpu.name]
        return " ".join(filter(None, words))

    def __str__(self) -> str:
        rounding = f" {self.rules.rounding}" if len(self.operation.roundings) > 1 else ""
        return f"{self.operation} {self.label}{rounding}"

    @property
    def scalar(self) -> Model:
        return replace(self, operation=self.operation.scalar)

    @property
    def signature(self) -> Signature:
        return self.operation.signature.with_flags(self.rules.flags)

    @property
    def has_flags(self) -> bool:
        return self.operation.has_flags and self.profile == "exact" and not self.rules.ftz

    def require_flags(self) -> None:
        if not self.operation.has_flags:
            raise SoftfloatError(f"{self.operation} has no exception flags: IEEE 754 lacks it")
        if not self.has_flags:
            raise SoftfloatError(
                f"exception flags need the exact profile without ftz, not {self.label}"
            )

    def with_flags(self, flags: bool = True) -> Model:
        """Returns this model with the exception flags as its last output, if `flags` is true."""
        if not flags:
            return self
        self.require_flags()
        return self._flagged

    @cached_property
    def _flagged(self) -> Model:
        return replace(self, rules=replace(self.rules, flags=True))

    def with_faults(self, faults: Iterable[Fault]) -> Model:
        return replace(self, rules=replace(self.rules, faults=frozenset(faults)))

    def with_fpu(self, fpu: str | None) -> Model:
        return Model.of(self.operation, self.profile, self.rules.ftz, self.rules.rounding, fpu)

    def other_roundings(self) -> list[Model]:
        """Returns the exact model of this operation in each other rounding mode."""
        rules = self.rules
        others = (mode for mode in self.operation.roundings if mode != rules.rounding)
        return [
            Model.of(self.operation, "exact", rules.ftz, mode, rules.fpu.name) for mode in others
        ]

    def peers(self) -> list[Model]:
        """Returns this operation's model under each profile that has this rounding mode.

        If flushing can matter, each profile comes both with and without it.
        """
        operation, rounding, fpu = self.operation, self.rules.rounding, self.rules.fpu.name
        return [
            Model.of(operation, profile, ftz, rounding, fpu if profile == "exact" else None)
            for profile in PROFILES
            if rounding in _roundings(operation, profile)
            for ftz in ([False, True] if operation.may_flush else [False])
        ]

    def __reduce__(self) -> tuple[type[Model], tuple[object, ...]]:
        """Pickles the model without its cached program, whose kernel may be a closure."""
        return Model, (self.operation, self.rules, self.profile)

    @cached_property
    def program(self) -> Program:
        """Returns the program that computes this model.

        The hot core has a loop only for each profile's set of faults. Any other set is interpreted.
        """
        operation, rules = self.operation.scalar, self.rules
        in_profile = rules.faults in _profiles_faults(operation, rules.ftz)
        kernel = operation.function.kernel
        program = Program(str(self.scalar), kernel, self.signature, (rules,), in_profile)
        if not operation.function.is_of_library:
            return program
        return replace(
            program, is_staged=True, reference=partial(operation.function.reference, rules)
        )

    @cached_property
    def measuring(self) -> Program:
        """Returns the program that also tells where the real values of a library function lie.

        After the outputs comes an offset for each float among them. It is the real value's
        magnitude less the result's, in 2**-24 of the gap between the floats around the real value,
        and is right to 2**-12 of that gap. It is 0 if the real value overflows or is flushed. The
        last output is 1 where the rounding is a guess, since this program never asks the reference.
        """
        kernel, (inputs, outputs) = (
            measuring_kernel(self.operation.function.name),
            self.operation.signature,
        )
        offsets = (Port(f"{x}_offset", I32) for x, fmt in outputs if isinstance(fmt, Float))
        signature = Signature(inputs, (*outputs, *offsets, UNSURE))
        rules = replace(self.rules, flags=False)
        return Program(f"measuring {self.scalar}", kernel, signature, (rules,), is_staged=True)

    def __call__(self, *operands: Array, out: Array | None = None) -> Array:
        """Computes the model on arrays of bit patterns, and returns the first output."""
        return core.run(self.program, operands, [out])[0]

    def results(self, *operands: Array, flags: bool = False) -> tuple[Array, ...]:
        """Computes the model on arrays of bit patterns, and returns an array for each output."""
        return core.run(self.with_flags(flags).program, operands)

    def flags(self, *operands: Array) -> Array:
        return self.results(*operands, flags=True)[-1]

    def reference_results(self, *operands: int, flags: bool = False) -> tuple[int, ...]:
        """Computes one case with the exact reference, and returns each output."""
        made = self.operation.function.reference(self.rules, *operands)
        count = len(self.with_flags(flags).signature.outputs)
        return tuple(map(int, made[:count])) if isinstance(made, tuple) else (made,)

    def reference(self, *operands: int) -> int:
        return self.reference_results(*operands)[0]

    def reference_flags(self, *operands: int) -> int:
        return self.reference_results(*operands, flags=True)[-1]

    def faults_at(self, *operands: Array) -> dict[Fault, Array]:
        """Returns, for each of the model's faults, a mask of the cases whose outputs it changes."""

        def differing(first: Iterable[Fault], second: tuple[Array, ...]) -> Array:
            pairs = zip(self.with_faults(first).results(*operands), second, strict=True)
            differs: Array = reduce(or_, (x != y for x, y in pairs))
            return differs

        faults = [fault for fault in Fault if fault in self.rules]
        actual, sound = self.results(*operands), self.with_faults([]).results(*operands)
        is_faulty = differing(faults, sound)
        needed = {f: is_faulty & differing(self.rules.faults - {f}, actual) for f in faults}
        # Where two faults each give the result, neither is needed.
        unexplained = is_faulty & ~np.any([*needed.values()], axis=0)
        return {f: needed[f] | (unexplained & differing([f], sound)) for f in faults}

    @cached_property
    def undefined_ranges(self) -> dict[Fault | None, list[range]]:
        """Returns the first operand's patterns whose result is left to the device's plain cast.

        They are listed by the fault that leaves them, or under None if the operation itself does.
        """
        return _undefined_ranges(self.scalar)

    @property
    def undefined_spans(self) -> list[range]:
        """Returns all of `undefined_ranges` in one list."""
        return [span for spans in self.undefined_ranges.values() for span in spans]

    def undefined_by(self, *operands: Array) -> dict[Fault, Array]:
        """Returns, for each fault, a mask of the cases that it leaves undefined."""
        found = self.undefined_ranges.items()
        return {fault: _within(operands[0], spans) for fault, spans in found if fault}

    def undefined(self, *operands: Array) -> Array | None:
        """Returns a mask of all the undefined cases, or None if the model can have none."""
        spans = self.undefined_spans
        return _within(operands[0], spans) if spans else None


def possible_faults(operation: Operation, ftz: bool = False) -> list[Fault]:
    """Returns the faults that some libclc build has in this operation."""
    faults = faults_of(operation.function.name) | operation.function.shared_faults
    return [
        fault
        for fault in Fault
        if fault in faults
        and operation.is_in_opencl
        and operation.operand in fault.formats
        and (ftz or not fault.needs_ftz)
    ]


def all_models(operation: Operation, fpus: Iterable[str | None] = (None,)) -> list[Model]:
    """Returns an operation's distinct models, over profiles, flushing, FPUs and rounding modes."""
    modes = operation.roundings
    exact = (Model.of(operation, rounding=mode, fpu=fpu) for fpu in fpus for mode in modes)
    return list(dict.fromkeys(peer for model in exact for peer in model.peers()))


@cache
def _profiles_faults(operation: Operation, ftz: bool) -> set[frozenset[Fault]]:
    return {Model.of(operation, profile, ftz).rules.faults for profile in PROFILES}


@cache
def _undefined_ranges(model: Model) -> dict[Fault | None, list[range]]:
    conversion = model.operation.function.conversion
    return conversion.undefined(model.rules) if conversion else {}


def _within(patterns: Array, spans: Iterable[range]) -> Array:
    return reduce(or_, (patterns - span.start < span.stop - span.start for span in spans))


def _roundings(operation: Operation, profile: str) -> tuple[str, ...]:
    return operation.roundings if profile == "exact" else operation.builtin_roundings


def _rounding(operation: Operation, profile: str, rounding: str | None) -> str:
    if rounding is not None:
        require_choice("rounding", rounding, ROUNDINGS)
    allowed = _roundings(operation, profile)
    if rounding is None or not operation.rounds:
        return allowed[0]
    if rounding in allowed:
        return rounding
    if rounding in operation.roundings:
        raise SoftfloatError(f"{operation} with rounding {rounding} needs the exact profile")
    raise SoftfloatError(
        f"{operation} has no rounding {rounding}: choose from {', '.join(allowed)}"
    )
