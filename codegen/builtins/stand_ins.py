"""Stand-ins compute the builtins that the model does not define, on devices with no OpenCL library.

Those devices are `host` and `cuda`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from softfloat.codegen.ir.builder import Builder, constant, declared
from softfloat.codegen.ir.types import INT, VOID, Type, Value, pointer
from softfloat.errors import SoftfloatError

StandIn = Callable[..., Value]  # takes the body, and then the builtin's operands
# A variable with the number of the range's dimensions, which each device defines.
DIMENSIONS = Value(pointer(1), "@softfloat_dimensions")


class NoNativeForm(SoftfloatError):
    """A device has no way of its own to compute a builtin with these types, or in this mode."""


class Platform(NamedTuple):
    """What stand-ins need to know of the device that runs them."""

    query: Callable[[Builder, str, str], Value]  # reads an i32, such as "local_id" along "x"
    library: str = ""  # what the names of C's mathematical functions start with
    barrier: str | None = None  # the intrinsic, if it has one


class Body(Builder):
    """Writes one overload of a builtin. `signed` tells how to read its integer operands."""

    def __init__(self, platform: Platform, result: Type, signed: bool) -> None:
        super().__init__()
        self.platform, self.result, self.signed = platform, result, signed

    def extreme(self, which: str, x: Value, y: Value | int) -> Value:
        """Returns the "min" or the "max" of two integers."""
        return self.intrinsic(f"llvm.{'s' if self.signed else 'u'}{which}", x, y)

    def widened(self, opcode: str, x: Value, y: Value) -> Value:
        """Applies an integer instruction in twice the width, where it cannot overflow."""
        wide = x.type.of_integers(2 * x.type.bits)
        return self.binary(opcode, *(self.resized(z, wide, self.signed) for z in (x, y)))

    def shifted_down(self, wide: Value, places: int) -> Value:
        return self.resized(self.binary("lshr", wide, places), self.result)

    def saturated(self, x: Value, signed: bool) -> Value:
        """Clamps an integer to the range of the result, which is signed or not."""
        (least, most), (low, high) = _bounds(self.result, signed), _bounds(x.type, self.signed)
        clamped = self.extreme("min", self.extreme("max", x, max(least, low)), min(most, high))
        return self.resized(clamped, self.result, self.signed)


def _bounds(kind: Type, signed: bool) -> tuple[int, int]:
    least = -(1 << (kind.bits - 1)) if signed else 0
    return least, least + (1 << kind.bits) - 1


def query(name: str, body: Body, dimension: Value) -> Value:
    """Answers a work-item function. Beyond three dimensions, an id is 0 and a size is 1."""
    answer = constant(INT, 0 if name.endswith("_id") else 1)
    for number, axis in enumerate("xyz"):
        is_asked = body.binary("icmp eq", dimension, number)
        answer = body.select(is_asked, body.platform.query(body, name, axis), answer)
    return body.resized(answer, body.result)


def register(name: str, axis: str, body: Body) -> Value:
    return body.platform.query(body, name, axis)


def barrier(body: Body, *_scopes: Value) -> Value:
    if body.platform.barrier is None:
        raise NoNativeForm("this device runs one work-item after another")
    return body.call(declared(body.platform.barrier, VOID, []), [])


def library(name: str, body: Body, x: Value, *others: Value) -> Value:
    """Calls the function of C's library for each lane. A half is computed as a float."""
    kind, suffix = (x.type.lane, "") if x.type.element == "double" else (Type("float"), "f")
    results = []
    for lane in zip(*(body.lanes(body.like(x, y)) for y in (x, *others)), strict=True):
        wide = [body.resized(y, kind) if y.type.has_float else y for y in lane]
        callee = declared(f"{body.platform.library}{name}{suffix}", kind, [y.type for y in wide])
        results.append(body.resized(body.call(callee, wide), x.type.lane))
    return body.gathered(results, x.type.lanes)


def dot(body: Body, x: Value, y: Value) -> Value:
    return reduce(partial(body.binary, "fadd"), body.lanes(body.binary("fmul", x, y)))


def length(body: Body, x: Value) -> Value:
    return body.intrinsic("llvm.sqrt", dot(body, x, x))


def distance(body: Body, x: Value, y: Value) -> Value:
    return length(body, body.binary("fsub", x, y))


def normalize(body: Body, x: Value) -> Value:
    return body.binary("fdiv", x, length(body, x))


def rsqrt(body: Body, x: Value) -> Value:
    return body.binary("fdiv", body.like(x, 1.0), body.intrinsic("llvm.sqrt", x))


def mix(body: Body, x: Value, y: Value, part: Value) -> Value:
    return body.binary("fadd", x, body.binary("fmul", body.binary("fsub", y, x), part))


def select(body: Body, x: Value, y: Value, choice: Value) -> Value:
    """Chooses by each lane's top bit in a vector, and by any bit in a scalar."""
    return body.select(body.binary("icmp slt" if choice.type.lanes else "icmp ne", choice, 0), y, x)


def absolute(body: Body, x: Value) -> Value:
    return body.extreme("max", x, body.binary("sub", body.like(x, 0), x)) if body.signed else x


def clamp(body: Body, x: Value, low: Value, high: Value) -> Value:
    return body.extreme("min", body.extreme("max", x, low), high)


def mad_sat(body: Body, x: Value, y: Value, z: Value) -> Value:
    product = body.widened("mul", x, y)
    total = body.binary("add", product, body.resized(z, product.type, body.signed))
    return body.saturated(total, body.signed)


def vload(body: Body, offset: Value, base: Value) -> Value:
    return body.load(body.result, *_place(body, body.result, offset, base))


def vstore(body: Body, x: Value, offset: Value, base: Value) -> Value:
    return body.store(x, *_place(body, x.type, offset, base))


def _place(body: Body, vector: Type, offset: Value, base: Value) -> tuple[Value, str]:
    """Returns the address of a packed vector, and its alignment, which is only a lane's."""
    address = body.address(vector.lane, base, body.binary("mul", offset, vector.lanes))
    return address, f", align {vector.bits // 8}"


def atomic(name: str, body: Body, address: Value, *operands: Value) -> Value:
    if name == "cmpxchg":
        exchange = f"cmpxchg {address}, {operands[0]}, {operands[1]} monotonic monotonic"
        pair = body.emit(Type(f"{{{body.result}, i1}}"), exchange)
        return body.emit(body.result, f"extractvalue {pair}, 0")
    name = {"inc": "add", "dec": "sub"}.get(name, name)
    if name in ("min", "max") and not body.signed:
        name = f"u{name}"
    operand = operands[0] if operands else constant(body.result, 1)
    return body.emit(body.result, f"atomicrmw {name} {address}, {operand} monotonic")
