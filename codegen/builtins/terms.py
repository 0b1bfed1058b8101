"""Turns a formula over `Term` values into a stand-in, which rounds the formula's value once."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from softfloat.codegen.builtins.stand_ins import Body, NoNativeForm, StandIn
from softfloat.codegen.ir.builder import declared
from softfloat.codegen.ir.types import INT, Type, Value

_HALF, _FLOAT, _DOUBLE = map(Type, ("half", "float", "double"))
_C_SUFFIXES = {"float": "f", "double": ""}  # any other type is long double
_LONG_DOUBLE_SUFFIXES = {"x86_fp80": "f80", "fp128": "f128"}  # in the names of intrinsics
_REST_OF_PI = 1.2246467991473532e-16  # pi, less the double that is nearest to it


@dataclass(frozen=True)
class Term:
    """A scalar in a formula: a float, or the truth of a comparison. Operators add instructions."""

    body: Body
    value: Value

    def like(self, x: Term | Value | float) -> Term:
        """Returns a Python number, or a signed integer of the kernel's, in this float's type."""
        if isinstance(x, Term):
            return x
        if isinstance(x, Value):
            return Term(self.body, self.body.cast("sitofp", x, self.value.type))
        double = Value(_DOUBLE, f"0x{struct.pack('>d', x).hex()}")
        opcode = "fptrunc" if self.value.type == _FLOAT else "fpext"
        return Term(self.body, self.body.cast(opcode, double, self.value.type))

    @property
    def pi(self) -> Term:
        """Returns pi in this float's type."""
        return self.like(math.pi) + _REST_OF_PI

    def _binary(self, opcode: str, other: Term | float) -> Term:
        return Term(self.body, self.body.binary(opcode, self.value, self.like(other).value))

    def __add__(self, other: Term | float) -> Term:
        return self._binary("fadd", other)

    def __sub__(self, other: Term | float) -> Term:
        return self._binary("fsub", other)

    def __rsub__(self, other: float) -> Term:
        return self.like(other) - self

    def __mul__(self, other: Term | float) -> Term:
        return self._binary("fmul", other)

    def __truediv__(self, other: Term | float) -> Term:
        return self._binary("fdiv", other)

    def __rtruediv__(self, other: float) -> Term:
        return self.like(other) / self

    def __neg__(self) -> Term:
        return self * -1

    def __abs__(self) -> Term:
        return self.intrinsic("fabs")

    def __lt__(self, other: Term | float) -> Term:
        return self._binary("fcmp olt", other)

    def __gt__(self, other: Term | float) -> Term:
        return self._binary("fcmp ogt", other)

    def __and__(self, other: Term) -> Term:
        return self._binary("and", other)

    def __or__(self, other: Term) -> Term:
        return self._binary("or", other)

    def __invert__(self) -> Term:
        return Term(self.body, self.body.binary("xor", self.value, 1))

    def equals(self, other: Term | float) -> Term:
        return self._binary("fcmp oeq", other)

    def is_nan(self) -> Term:
        return self._binary("fcmp uno", self)

    def is_infinite(self) -> Term:
        return abs(self).equals(math.inf)

    def unless(self, condition: Term, other: Term | float) -> Term:
        """Returns the other number where the condition holds, and this one elsewhere."""
        chosen = self.body.select(condition.value, self.like(other).value, self.value)
        return Term(self.body, chosen)

    def with_sign_of(self, other: Term) -> Term:
        return self.intrinsic("copysign", other)

    def as_integer(self) -> Value:
        """Returns this whole number as an int. An infinity gives the nearest int."""
        return self._call(f"llvm.fptosi.sat.i32.{self._suffix}", INT, [])

    def intrinsic(self, name: str, *others: Term) -> Term:
        """Calls one of LLVM's exact intrinsics, such as floor, which need no library."""
        return Term(self.body, self._call(f"llvm.{name}.{self._suffix}", self.value.type, others))

    def library(self, name: str, *others: Term | Value) -> Term:
        """Calls the function of that name, for this type, in the device's C library."""
        kind = self.value.type
        symbol = self.body.platform.library + name + _C_SUFFIXES.get(kind.element, "l")
        return Term(self.body, self._call(symbol, kind, others))

    @property
    def _suffix(self) -> str:
        return self.value.type.suffix or _LONG_DOUBLE_SUFFIXES[self.value.type.element]

    def _call(self, symbol: str, result: Type, others: Sequence[Term | Value]) -> Value:
        operands = [x.value if isinstance(x, Term) else x for x in (self, *others)]
        callee = declared(symbol, result, [x.type for x in operands])
        return self.body.call(callee, operands)


Output = Term | Value  # the latter is an int


def by_lane(formula: Callable[..., Output | tuple[Output, ...]], is_wider: bool = False) -> StandIn:
    """Returns the stand-in that applies a formula to each lane. Integers reach it as they are.

    The formula is computed in the operands' type or, if it `is_wider`, in a wider one. A half is
    always computed as a float, at least.
    """

    def stand_in(body: Body, *parameters: Value) -> Value:
        operands = [x for x in parameters if x.type.address_space is None]
        widest = max(operands, key=lambda x: x.type.lanes)
        columns = [body.lanes(body.like(widest, x)) for x in operands]
        own, rows = operands[0].type.lane, []
        for lane in zip(*columns, strict=True):
            others = (x if x.type.is_integer else _term(body, x, is_wider) for x in lane[1:])
            found = formula(_term(body, lane[0], is_wider), *others)
            several = (found,) if isinstance(found, Term | Value) else found
            rows.append([_rounded(x, own) for x in several])
        outputs = [body.gathered(x, widest.type.lanes) for x in zip(*rows, strict=True)]
        return _delivered(body, outputs, parameters[len(operands) :])

    return stand_in


def _term(body: Body, x: Value, is_wider: bool) -> Term:
    """Returns a scalar operand in the type in which the formula is computed."""
    if x.type not in (_HALF, _FLOAT, _DOUBLE):
        raise NoNativeForm(f"OpenCL's mathematical functions take no {x.type}")
    if x.type == _DOUBLE:
        kind = body.platform.long_double if is_wider else _DOUBLE
    else:
        kind = _DOUBLE if is_wider else _FLOAT
    return Term(body, body.cast("fpext", x, kind))


def _rounded(x: Output, kind: Type) -> Value:
    return x.body.cast("fptrunc", x.value, kind) if isinstance(x, Term) else x


def _delivered(body: Body, outputs: Sequence[Value], pointers: Sequence[Value]) -> Value:
    """Stores the last outputs through the pointers, and returns the others.

    OpenCL's sincos returns one output, C's returns none, and LLVM's returns both in a struct.
    """
    returned = outputs[: len(outputs) - len(pointers)]
    for output, address in zip(outputs[len(returned) :], pointers, strict=True):
        body.store(output, address, f", align {output.type.bits // 8}")
    if tuple(x.type for x in returned) != body.result.members:
        raise NoNativeForm(f"{body.symbol} does not return {body.result}")
    return body.packed(returned, body.result)
