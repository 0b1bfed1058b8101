"""A compiled loop that calls a function, by its address, once for each case."""

from __future__ import annotations

import ctypes
from typing import NamedTuple

import numpy as np

from softfloat.codegen import llvm_tools
from softfloat.devices.host import host_machine, jit
from softfloat.jobs.run.functions import fenv
from softfloat.jobs.run.functions.base import Computed
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Boolean, Float, Format
from softfloat.spec.signature import Signature

_UNWRITTEN = 0x5A


class Convention(NamedTuple):
    """How a function passes a signature's values."""

    as_bits: bool = False  # whether floats travel as unsigned integers
    truth: str = "i8"  # the type in which it returns one

    def type_of(self, fmt: Format) -> str:
        if isinstance(fmt, Boolean):
            return self.truth
        return fmt.spelling.llvm if isinstance(fmt, Float) and not self.as_bits else f"i{fmt.bits}"


CONVENTIONS = [Convention(bits, truth) for bits in (False, True) for truth in ("i32", "i1")]


class CallLoop:
    """The function returns the first output, and takes a pointer for each other after the inputs.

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
    inputs, (result, *others) = signature
    stored, returned = Convention(convention.as_bits), convention.type_of(result.format)
    types = {name: stored.type_of(fmt) for name, fmt in signature.with_flags().ports}
    lines = ["define void @softfloat.loop(i64 %count, ptr %pointers) {", "start:"]
    for i, name in enumerate(["function", "test", "clear", *types]):
        lines.append(f"%pointer{i} = getelementptr ptr, ptr %pointers, i64 {i}")
        lines.append(f"%{name}.all = load ptr, ptr %pointer{i}")
    clear = f"call i32 %clear.all(i32 {fenv.all_flags()})" if flags else ""
    lines += [clear, "br label %case", "case:", "%i = phi i64 [0, %start], [%next, %end]"]
    lines += [f"%{x}.at = getelementptr {t}, ptr %{x}.all, i64 %i" for x, t in types.items()]
    lines += [f"%{x} = load {types[x]}, ptr %{x}.at" for x, _ in inputs]
    arguments = [f"{types[x]} {_extension(types[x], fmt)} %{x}" for x, fmt in inputs]
    arguments += [f"ptr %{x}.at" for x, _ in others]
    call = f"call {returned} %function.all({', '.join(arguments)})"
    if isinstance(result.format, Boolean):
        lines += [f"%given = {call}", f"%true = icmp ne {returned} %given, 0"]
        lines.append("%value = zext i1 %true to i8")
    else:
        lines.append(f"%value = {call}")
    lines.append(f"store {types[result.name]} %value, ptr %{result.name}.at")
    if flags:
        lines += [
            f"%raised = call i32 %test.all(i32 {fenv.all_flags()})",
            "%byte = trunc i32 %raised to i8",
            "store i8 %byte, ptr %flags.at",
            "%none = icmp eq i32 %raised, 0",
            "br i1 %none, label %end, label %clearing",  # which is slow
            "clearing:",
            clear,
        ]
    lines += [
        "br label %end",
        "end:",
        "%next = add i64 %i, 1",
        "%more = icmp ult i64 %next, %count",
        "br i1 %more, label %case, label %done",
        "done:",
        "ret void",
        "}",
    ]
    return "\n".join(lines)


def _extension(passed: str, fmt: Format) -> str:
    """C's callers widen small integers."""
    if passed not in ("i8", "i16"):
        return ""
    return "signext" if fmt.is_signed_integer else "zeroext"
