"""A compiled loop that calls a function, by its address, once for each case."""

from __future__ import annotations

import ctypes
from typing import NamedTuple

import numpy as np

from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.ir.builder import Builder, Callee, constant, definitions_of
from softfloat.codegen.ir.types import BYTE, INT, LONG, Type, holding, pointer
from softfloat.devices.host import host_machine, jit
from softfloat.jobs.run.functions import fenv
from softfloat.jobs.run.functions.base import Computed
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Boolean, Format
from softfloat.spec.signature import Signature

_UNWRITTEN = 0x5A


class Convention(NamedTuple):
    """How a function passes a signature's values."""

    as_bits: bool = False  # whether floats travel as unsigned integers
    truth: str = "i8"  # the type in which it returns one

    def type_of(self, fmt: Format) -> Type:
        if isinstance(fmt, Boolean):
            return Type(self.truth)
        return Type(f"i{fmt.bits}") if self.as_bits else holding(fmt)


CONVENTIONS = [Convention(bits, truth) for bits in (False, True) for truth in ("i32", "i1")]


class CallLoop:
    """Calls a function that returns its first output, and stores any others through pointers.

    It is never inlined, so no compiler can move its arithmetic past the reading of the flags.
    """

    def __init__(
        self, model: Model, address: int, convention: Convention, flags: bool, owner: object
    ) -> None:
        self._model, self._flags, self._owner = model, flags, owner  # which keeps the code alive
        text = _loop(model.operation.signature, convention, flags)
        self._engine = jit(llvm_tools.parse(text, "the loop"), host_machine())
        self._callees = [address, *map(fenv.address_of, ["fetestexcept", "feclearexcept"])]
        prototype = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_void_p)
        self._run = prototype(self._engine.get_function_address("softfloat.loop"))

    def __call__(self, *operands: Array) -> Computed:
        count, ports = len(operands[0]), self._model.operation.signature.outputs
        outputs = tuple(np.empty(count, port.format.bits_dtype) for port in ports)
        for output in outputs[1:]:
            output.view(np.uint8).fill(_UNWRITTEN)
        raised = np.empty(count, np.uint8)
        arrays = [*map(np.ascontiguousarray, operands), *outputs, raised]
        pointers = np.array([*self._callees, *(array.ctypes.data for array in arrays)], np.uintp)
        with fenv.rounding(self._model.rules.rounding):
            self._run(count, pointers.ctypes.data)
        return Computed(outputs, fenv.as_flags(raised) if self._flags else None)


def _loop(signature: Signature, convention: Convention, flags: bool) -> str:
    """Returns the loop's IR. It takes the number of cases, and `CallLoop`'s list of pointers."""
    builder, ports = Builder(), signature.with_flags().ports
    count, pointers = builder.parameter(LONG), builder.parameter(pointer())
    function, test, clear, *arrays = (
        builder.load(pointer(), builder.address(pointer(), pointers, i))
        for i in range(3 + len(ports))
    )
    types = [Convention(convention.as_bits).type_of(port.format) for port in ports]
    arity, result = len(signature.inputs), signature.outputs[0].format
    all_flags = [constant(INT, fenv.all_flags())] if flags else []
    if flags:
        builder.call(Callee(clear.name, INT), all_flags)
    with builder.loop(count) as case:
        places = [builder.address(*pair, case) for pair in zip(types, arrays, strict=True)]
        arguments = [
            builder.load(kind, place)._replace(attributes=_extension(kind, port.format))
            for port, kind, place in zip(signature.inputs, types, places, strict=False)
        ]
        callee = Callee(function.name, convention.type_of(result))
        value = builder.call(callee, [*arguments, *places[arity + 1 : -1]])
        if isinstance(result, Boolean):
            value = builder.resized(builder.binary("icmp ne", value, 0), BYTE)
        builder.store(value, places[arity])
        if flags:
            raised = builder.call(Callee(test.name, INT), all_flags)
            builder.store(builder.resized(raised, BYTE), places[-1])
            with builder.when(builder.binary("icmp ne", raised, 0)):  # since clearing is slow
                builder.call(Callee(clear.name, INT), all_flags)
    return definitions_of([builder.define("softfloat.loop")])


def _extension(passed: Type, fmt: Format) -> tuple[str, ...]:
    """Returns the attribute by which C's callers widen a small integer, if it is one."""
    if not passed.is_integer or passed.bits >= 32:
        return ()
    return ("signext" if fmt.is_signed_integer else "zeroext",)
