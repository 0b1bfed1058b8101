"""Compiles a loop that calls a function, by its address, once for each case."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.ir.builder import Builder, Callee, constant, definitions_of
from softfloat.codegen.ir.types import BYTE, INT, LONG, VOID, Type, holding, pointer
from softfloat.devices.jit import host_machine, jit
from softfloat.jobs.run.functions import fenv
from softfloat.jobs.run.functions.base import Computed
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Boolean, Float, Format
from softfloat.spec.signature import Signature

_UNWRITTEN = 0x5A
_LOW_BYTE = 0xFF


class Convention(NamedTuple):
    """A convention says in which types a function passes a signature's values."""

    as_bits: frozenset[str] = frozenset()  # the names of the floats that travel as their bits
    truth: str | None = None  # i32 or i1, for a comparison's result; None if that is not known
    is_void: bool = False  # whether the result too goes through a pointer, as in C's sincos

    def type_of(self, fmt: Format) -> Type:
        """Returns the type in which the function takes or gives a format."""
        if isinstance(fmt, Boolean):
            return Type(self.truth or "i32")
        return Type(f"i{fmt.bits}") if fmt.name in self.as_bits else holding(fmt)

    def prototype(
        self, signature: Signature, name: Callable[[Format], object], pointer: str
    ) -> str:
        """Returns the function's type as text. `pointer` makes a pointer of a type's name."""
        outputs = [str(name(fmt)) for fmt in signature.output_formats]
        returned = "void" if self.is_void else outputs.pop(0)
        parameters = [*map(str, map(name, signature.input_formats)), *map(pointer.format, outputs)]
        return f"{returned} ({', '.join(parameters)})"


def conventions(signature: Signature) -> list[Convention]:
    """Returns every convention for a signature. Each float format may travel as bits or not.

    A function of two float outputs may also store them both, and return nothing.
    """
    floats = dict.fromkeys(fmt.name for fmt in signature.formats if isinstance(fmt, Float))
    has_float_pair = any(isinstance(fmt, Float) for fmt in signature.output_formats[1:])
    return [
        Convention(frozenset(compress(floats, chosen)), truth, is_void)
        for is_void in ((False, True) if has_float_pair else (False,))
        for chosen in product((False, True), repeat=len(floats))
        for truth in ("i32", "i1")
    ]


def has_integer_operand(signature: Signature) -> bool:
    """Tells whether an integer follows a float among the operands, as in ldexp."""
    return len(set(signature.input_formats)) > 1


class CallLoop:
    """Calls a function that stores, through pointers, each output that it does not return.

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
        self._returned_outputs = 0 if convention.is_void else 1
        self._is_comparison = isinstance(model.operation.result, Boolean)
        is_unknown = self._is_comparison and convention.truth is None
        self._truth_mask = _LOW_BYTE if is_unknown and self._returns_bool() else 0xFFFFFFFF

    def __call__(self, *operands: Array) -> Computed:
        computed = self._returned(*operands)
        if not self._is_comparison:
            return computed
        holds = (computed.outputs[0] & np.uint32(self._truth_mask)) != 0
        return computed._replace(outputs=(holds.view(np.uint8),))

    def _returns_bool(self) -> bool:
        """Tells whether a comparison of unknown type gives a _Bool, and not an int.

        A _Bool is 0 or 1 in the low byte, and may leave anything above it. That shows as other bits
        beside a 1, or as many different values. Where there are none, both readings agree.
        """
        fmt = self._model.rules.operand
        edges = np.array([0, 1, fmt.one, fmt.infinity, fmt.quiet_nan], fmt.bits_dtype)
        others = np.random.default_rng(0).integers(0, fmt.infinity, 11, fmt.bits_dtype)
        values = np.concatenate([edges, others, edges | fmt.sign_bit, others | fmt.sign_bit])
        pairs = np.repeat(values, len(values)), np.tile(values, len(values))
        (words,) = self._returned(*pairs).outputs
        low, high = words & _LOW_BYTE, words >> 8
        has_leftovers = high[low == 1].any() or len(np.unique(high)) > 2
        return bool(low.max() == 1 and has_leftovers)

    def _returned(self, *operands: Array) -> Computed:
        """Returns what the function gives for each case, with a comparison's result in 32 bits."""
        count, ports = len(operands[0]), self._model.operation.signature.outputs
        outputs = tuple(
            np.empty(count, np.uint32 if self._is_comparison else port.format.bits_dtype)
            for port in ports
        )
        for output in outputs[self._returned_outputs :]:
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
    types = [convention._replace(truth="i32").type_of(port.format) for port in ports]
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
        if has_integer_operand(signature):
            # C's ldexp takes an int and its pown a long long. A whole register serves both.
            arguments[1] = builder.resized(arguments[1], LONG, signed=True)
        if convention.is_void:
            builder.call(Callee(function.name, VOID), [*arguments, *places[arity:-1]])
        else:
            callee = Callee(function.name, convention.type_of(result))
            value = builder.call(callee, [*arguments, *places[arity + 1 : -1]])
            builder.store(builder.resized(value, types[arity]), places[arity])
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
