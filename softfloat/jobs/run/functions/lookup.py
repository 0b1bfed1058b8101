"""Finds the function that a user names, or wraps a Python callable that takes arrays."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from softfloat.devices.base import device_class
from softfloat.errors import OperandTypeError, SoftfloatError
from softfloat.jobs.run.functions import fenv
from softfloat.jobs.run.functions.base import Computed, UserFunction
from softfloat.jobs.run.functions.c_rules import C_RULES, UnderCRule
from softfloat.model.models import Model
from softfloat.spec.formats import Array
from softfloat.vectors.cases import as_patterns


def user_function(
    given: str | Callable[..., Any],
    model: Model,
    options: str | Sequence[str] = (),
    by_cts: bool = False,
) -> UserFunction:
    """Returns the function that a callable or WHERE:NAME gives.

    `options` are for a C compiler. With `by_cts`, even a C function is held to OpenCL's rules.
    """
    if model.operation.lanes > 1:
        raise SoftfloatError(f"a function takes scalars: check it as {model.operation.scalar}")
    if callable(given):
        if options:
            raise SoftfloatError("options are for compiling a C file, not for a Python function")
        return _Callable(
            getattr(given, "__name__", type(given).__name__), None, lambda *x: given(*x)
        )
    text = os.fspath(given) if isinstance(given, str | os.PathLike) else ""
    where, _, symbol = text.rpartition(":")
    if not where or not symbol:
        raise SoftfloatError(
            f"a function is WHERE:NAME, such as libm.so.6:fmodf or mine.c:my_fmaf, not {given!r}"
        )
    device_class("host")  # The import below needs llvmlite, and this says how to install it.
    from softfloat.jobs.run.functions.compiled import compiled_function

    function = compiled_function(where, symbol, model, options)
    if function.is_c and not by_cts and model.operation.function.name in C_RULES:
        return UnderCRule(function.name, function.file, function)
    return function


def function_notes(function: UserFunction, model: Model) -> list[str]:
    """Returns the report's notes on how a function is called and what it is held to."""
    name = model.operation.function.name
    notes = [C_RULES[name].note] if isinstance(function, UnderCRule) else []
    if (mode := model.rules.rounding) not in fenv.ROUNDINGS:
        notes.append(
            f"The processor has no rounding {mode}, so the function ran with it set to rte"
        )
    return notes


@dataclass(frozen=True)
class _Callable(UserFunction):
    function: Callable[..., Any]
    in_process = True

    def load(self, model: Model, flags: bool) -> Callable[..., Computed]:
        if flags:
            raise SoftfloatError("flags are read after each case, so they need a compiled function")
        inputs, outputs = model.operation.signature

        def call(*operands: Array) -> Computed:
            # Copies, so that the function cannot change the cases that it is checked on.
            values = [x.view(p.format.dtype).copy() for x, p in zip(operands, inputs, strict=True)]
            with np.errstate(all="ignore"), fenv.rounding(model.rules.rounding):
                given = self.function(*values)
            arrays = given if isinstance(given, tuple) else (given,)
            if [np.shape(x) for x in arrays] != [operands[0].shape] * len(outputs):
                raise OperandTypeError(
                    f"{self.name} must give an array as long as its operands for each of: "
                    f"{', '.join(port.name for port in outputs)}"
                )
            if any(map(np.ma.is_masked, arrays)):
                raise SoftfloatError(f"{self.name} masks some results, which cannot be judged")
            return Computed(
                tuple(
                    as_patterns(np.asarray(x), fmt, f"the {name} of {self.name}")
                    for x, (name, fmt) in zip(arrays, outputs, strict=True)
                )
            )

        return call
