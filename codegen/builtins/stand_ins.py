"""Stand-ins are the native forms of builtins on the devices that have no OpenCL library.

Those devices are `host`, `cuda` and the model's own. `formulas` has the mathematical builtins.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from softfloat.codegen.ir.builder import Builder, constant
from softfloat.codegen.ir.mangling import demangle
from softfloat.codegen.ir.types import INT, Type, Value, holding, pointer
from softfloat.errors import SoftfloatError
from softfloat.spec.formats import Float

StandIn = Callable[..., Value]  # takes the body, and then the builtin's operands
# A variable with the number of the range's dimensions, which each device defines.
DIMENSIONS = Value(pointer(1), "@softfloat_dimensions")


class NoNativeForm(SoftfloatError):
    """A device has no way of its own to compute a builtin with these types, or in this mode."""


class Platform(NamedTuple):
    """The facts that stand-ins need about the device that runs them."""

    query: Callable[[Builder, str, str], Value]  # reads an i32, such as "local_id" along "x"
    barrier: Callable[[Builder], Value]  # waits for the rest of the workgroup
    library: str = ""  # what the names of C's mathematical functions start with
    long_double: Type = Type("double")  # the widest type that those functions take
    is_model: bool = False  # whether the model's bodies take the place of those functions


class Body(Builder):
    """Writes one overload of a builtin. `signed` tells how to read its integer operands."""

    def __init__(self, platform: Platform, symbol: str, result: Type, signed: bool) -> None:
        super().__init__()
        self.platform, self.symbol, self.result, self.signed = platform, symbol, result, signed

    def bits_of(self, x: Value) -> Value:
        """Returns the bits of each lane as an integer."""
        return self.cast("bitcast", x, x.type.of_integers(x.type.bits))

    def each_axis(self, name: str) -> list[Value]:
        """Returns a work-item function's answer along each of the three axes."""
        return [self.platform.query(self, name, axis) for axis in "xyz"]

    def extreme(self, which: str, x: Value, y: Value | int) -> Value:
        """Returns the "min" or the "max" of two integers."""
        return self.intrinsic(f"llvm.{'s' if self.signed else 'u'}{which}", x, y)

    def widened(self, opcode: str, x: Value, y: Value) -> Value:
        """Applies an integer instruction in twice the width, where it cannot overflow."""
        wide = x.type.of_integers(2 * x.type.bits)
        return self.binary(opcode, *(self.resized(z, wide, self.signed) for z in (x, y)))

    def shifted_down(self, wide: Value, places: int) -> Value:
        """Shifts a wide integer right, and cuts it to the result's width."""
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
    """Answers a work-item function. Beyond three dimensions, a size is 1 and all else is 0."""
    answer = constant(INT, 0 if name.endswith(("_id", "_offset")) else 1)
    for number, along_axis in enumerate(body.each_axis(name)):
        answer = body.select(body.binary("icmp eq", dimension, number), along_axis, answer)
    return body.resized(answer, body.result)


def register(name: str, axis: str, body: Body) -> Value:
    """Reads one of NVIDIA's special registers, such as the local id along x."""
    return body.platform.query(body, name, axis)


def flattened(builder: Builder, ids: Sequence[Value], sizes: Sequence[Value]) -> Value:
    """Returns the position of a point in a range, where the first axis runs fastest."""
    row = builder.binary("add", builder.binary("mul", ids[2], sizes[1]), ids[1])
    return builder.binary("add", builder.binary("mul", row, sizes[0]), ids[0])


def linear_id(scope: str, body: Body) -> Value:
    """Returns the work-item's position in the "global" range or in its "local" one."""
    ids, sizes = body.each_axis(f"{scope}_id"), body.each_axis(f"{scope}_size")
    if scope == "global":
        ids = list(map(partial(body.binary, "sub"), ids, body.each_axis("global_offset")))
    ids, sizes = ([body.resized(x, body.result) for x in axes] for axes in (ids, sizes))
    return flattened(body, ids, sizes)


def barrier(body: Body, *_scopes: Value) -> Value:
    return body.platform.barrier(body)


def _float_format(kind: Type) -> Float:
    if isinstance(fmt := kind.format(signed=True), Float):
        return fmt
    raise NoNativeForm(f"{kind} is no float")


def nextafter(body: Body, x: Value, y: Value) -> Value:
    """Returns the neighbour of x toward y, by adding 1 to its bits or taking 1 from them."""
    bits, sign_bit = body.bits_of(x), _float_format(x.type).sign_bit
    shrinks = body.binary("xor", body.binary("fcmp olt", x, y), body.binary("fcmp ogt", x, 0.0))
    moved = body.binary("add", bits, body.select(shrinks, body.like(bits, -1), body.like(bits, 1)))
    least = body.binary("or", body.binary("and", body.bits_of(y), sign_bit), 1)
    moved = body.cast("bitcast", body.select(body.binary("fcmp oeq", x, 0.0), least, moved), x.type)
    moved = body.select(body.binary("fcmp oeq", x, y), y, moved)
    return body.select(body.binary("fcmp uno", x, y), body.binary("fadd", x, y), moved)


def bitselect(body: Body, *operands: Value) -> Value:
    """Takes each bit from the second operand where the third has it set, or else from the first."""
    x, y, choice = map(body.bits_of, operands)
    changes = body.binary("and", body.binary("xor", x, y), choice)
    return body.cast("bitcast", body.binary("xor", x, changes), body.result)


def top_bits(opcode: str, body: Body, x: Value) -> Value:
    """Combines the top bits of all the lanes, by "or" for `any` and by "and" for `all`."""
    return body.binary("icmp slt", reduce(partial(body.binary, opcode), body.lanes(x)), 0)


def shuffle(body: Body, *operands: Value) -> Value:
    """Picks the lanes that the last operand numbers, from the one or two vectors before it."""
    *vectors, mask = operands
    lanes = [lane for vector in vectors for lane in body.lanes(vector)]
    joined, numbers = body.gathered(lanes, len(lanes)), body.binary("and", mask, len(lanes) - 1)
    picked = [
        body.emit(joined.type.lane, f"extractelement {joined}, {x}") for x in body.lanes(numbers)
    ]
    return body.gathered(picked, mask.type.lanes)


def select(body: Body, x: Value, y: Value, choice: Value) -> Value:
    """Chooses by each lane's top bit in a vector, and by any bit in a scalar."""
    return body.select(body.binary("icmp slt" if choice.type.lanes else "icmp ne", choice, 0), y, x)


def absolute(body: Body, x: Value) -> Value:
    return body.extreme("max", x, body.binary("sub", body.like(x, 0), x)) if body.signed else x


def abs_diff(body: Body, x: Value, y: Value) -> Value:
    return body.binary("sub", body.extreme("max", x, y), body.extreme("min", x, y))


def mul_hi(body: Body, x: Value, y: Value) -> Value:
    return body.shifted_down(body.widened("mul", x, y), x.type.bits)


def rhadd(body: Body, x: Value, y: Value) -> Value:
    return body.shifted_down(body.binary("add", body.widened("add", x, y), 1), 1)


def ctz(body: Body, x: Value) -> Value:
    """Counts the trailing zeros, which are the bits that subtracting 1 sets."""
    trailing = body.binary("and", body.binary("sub", x, 1), body.binary("xor", x, -1))
    return body.intrinsic("llvm.ctpop", trailing)


def upsample(body: Body, high: Value, low: Value) -> Value:
    shifted = body.binary("shl", body.resized(high, body.result), low.type.bits)
    return body.binary("or", shifted, body.resized(low, body.result))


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


def async_copy(body: Body, target: Value, source: Value, count: Value, *others: Value) -> Value:
    """Has a workgroup's first work-item copy at once. Waiting for the event is then a barrier.

    The last operand is the event. Any before it is the stride in global memory.
    """
    *strides, event = others
    demangled = demangle(body.symbol)
    if not (demangled and demangled.pointee):
        raise NoNativeForm("only a mangled name tells what an async copy moves")
    element = holding(demangled.pointee, 4 if demangled.lanes == 3 else demangled.lanes)
    aligned = f", align {element.bits // 8}"
    local_ids = reduce(partial(body.binary, "or"), body.each_axis("local_id"))
    is_first, has_work = body.binary("icmp eq", local_ids, 0), body.binary("icmp ne", count, 0)
    with body.when(body.binary("and", is_first, has_work)), body.loop(count) as turn:
        strided = body.binary("mul", turn, strides[0]) if strides else turn
        read, written = (strided, turn) if target.type == pointer(3) else (turn, strided)
        value = body.load(element, body.address(element, source, read), aligned)
        body.store(value, body.address(element, target, written), aligned)
    return event


def atomic(name: str, body: Body, address: Value, *operands: Value) -> Value:
    """Writes one of OpenCL 1.2's atomic operations, which returns the old value."""
    if name == "cmpxchg":
        exchange = f"cmpxchg {address}, {operands[0]}, {operands[1]} monotonic monotonic"
        pair = body.emit(Type(f"{{{body.result}, i1}}"), exchange)
        return body.emit(body.result, f"extractvalue {pair}, 0")
    name = {"inc": "add", "dec": "sub"}.get(name, name)
    if name in ("min", "max") and not body.signed:
        name = f"u{name}"
    operand = operands[0] if operands else constant(body.result, 1)
    return body.emit(body.result, f"atomicrmw {name} {address}, {operand} monotonic")
