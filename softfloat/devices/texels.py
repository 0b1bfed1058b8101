"""Writes the functions that read and write the texels of one format, by OpenCL's formulas.

Each takes an image's `DESCRIPTOR`, a sampler's bits, the address of some `ROW`s, and their number.
Coordinates are x, y, z and the layer, with zeros for those that the image lacks.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from functools import partial, reduce
from itertools import product

import numpy as np

from softfloat.codegen.ir.builder import Builder, Callee, constant
from softfloat.codegen.ir.types import INT, LONG, TRUTH, Type, Value, pointer
from softfloat.spec.images import (
    ADDRESSING_BITS,
    LINEAR_BIT,
    NO_SAMPLER,
    NORMALIZED_BIT,
    ImageLayout,
    Sampler,
)

FUNCTIONS = ("fetch", "sample", "write")  # they take whole, float and whole coordinates
DESCRIPTOR = np.dtype(
    [("extent", "i4", 4), ("order", "i4"), ("channel_type", "i4"), ("suffix", "i4")]
    + [(name, "u8") for name in ("texels", *FUNCTIONS)],
    align=True,
)
ROW = np.dtype([("coordinates", "u4", 4), ("colour", "u4", 4), ("status", "u4")])
INTS, FLOATS, _DOUBLES = (Type(element, 4) for element in ("i32", "float", "double"))
_LAYER = 3  # its lane among the coordinates


class Status(IntEnum):
    """A status says whether OpenCL defines an access."""

    DEFINED = 0
    OUTSIDE = 1  # its coordinates are out of range, or not finite
    BAD_SAMPLER = 2  # the sampler does not go with these coordinates or texels


def load_field(
    builder: Builder, kind: Type, base: Value, struct: np.dtype[np.void], name: str
) -> Value:
    return builder.load(kind, _field(builder, base, struct, name), ", align 4")


def store_field(builder: Builder, value: Value, row: Value, name: str) -> None:
    builder.store(value, _field(builder, row, ROW, name), ", align 4")


def _field(builder: Builder, base: Value, struct: np.dtype[np.void], name: str) -> Value:
    assert struct.fields
    return builder.address(Type("i8"), base, struct.fields[name][1])


def function(name: str, layout: ImageLayout) -> Callee:
    """Writes one of the `FUNCTIONS`. It serves images of any size."""
    access = _Access(layout)
    rows, count = access.parameter(pointer()), access.parameter(INT)
    body: Callable[[Value], Value] = getattr(access, name)
    with access.loop(count) as turn:
        row = access.address(Type(f"[{ROW.itemsize} x i8]"), rows, turn)
        store_field(access, body(row), row, "status")
    return access.define(name)


class _Access(Builder):
    """Each of the `FUNCTIONS` is a method, which serves one row and returns its status."""

    def __init__(self, layout: ImageLayout) -> None:
        super().__init__()
        self._layout, dtype = layout, layout.type.dtype
        image, self._sampler = self.parameter(pointer()), self.parameter(INT)
        self._extent = load_field(self, INTS, image, DESCRIPTOR, "extent")
        self._texels = load_field(self, pointer(), image, DESCRIPTOR, "texels")
        element = {"f2": "half", "f4": "float"}.get(dtype.str[1:], f"i{8 * dtype.itemsize}")
        self._texel = Type(element, len(layout.channels.stored))
        self._is_signed = dtype.kind == "i"

    def fetch(self, row: Value) -> Value:
        index = load_field(self, INTS, row, ROW, "coordinates")
        index = self._with_layer(self._addressed(index), self.lane(index, _LAYER))
        colour, is_outside = self._colour(index)
        store_field(self, colour, row, "colour")
        is_bad = self._any(self._has(NORMALIZED_BIT | LINEAR_BIT), self._repeats())
        return self._status(self.binary("and", is_outside, self._is("none")), is_bad)

    def sample(self, row: Value) -> Value:
        given, is_linear = load_field(self, FLOATS, row, ROW, "coordinates"), self._has(LINEAR_BIT)
        place = self._unnormalised(given)
        place = self.select(is_linear, self.binary("fsub", place, 0.5), place)
        floor = self.intrinsic("llvm.floor", place)
        first = self.intrinsic("llvm.fptosi.sat", floor, result=INTS)
        nearest_layer = self.intrinsic("llvm.roundeven", self.lane(given, _LAYER))
        layer = self.intrinsic("llvm.fptosi.sat", nearest_layer, result=INT)
        low = self._with_layer(self._addressed(first), layer)
        colour, is_outside = self._colour(low)
        store_field(self, colour, row, "colour")

        is_bad = self.binary("icmp ugt", self._repeats(), self._has(NORMALIZED_BIT))
        if self._layout.type.suffix == "f":
            high = self._with_layer(self._addressed(self.binary("add", first, 1)), layer)
            with self.when(is_linear):
                blend = self._blended(low, high, self.binary("fsub", place, floor))
                store_field(self, blend, row, "colour")
            is_outside = self._any(
                is_outside, self.binary("and", is_linear, self._is_outside(high))
            )
        else:
            is_bad = self._any(is_bad, is_linear)

        # The formulas cast each coordinate to an int, which is undefined beyond its range.
        cast = [*self.lanes(place)[: self._layout.axes], nearest_layer]
        are_huge = [self.binary("fcmp uge", self.intrinsic("llvm.fabs", x), 2.0**31) for x in cast]
        is_undefined = self._any(self.binary("and", is_outside, self._is("none")), *are_huge)
        return self._status(is_undefined, is_bad)

    def write(self, row: Value) -> Value:
        index, channel = load_field(self, INTS, row, ROW, "coordinates"), self._layout.type
        colour = load_field(self, FLOATS if channel.suffix == "f" else INTS, row, ROW, "colour")
        parts = [self.lane(colour, "rgba".index(part)) for part in self._layout.channels.stored]
        texel, is_outside = self.gathered(parts, len(parts)), self._is_outside(index)
        if channel.scale:
            scaled = self.intrinsic(
                "llvm.roundeven", self.binary("fmul", texel, float(channel.scale))
            )
            cast = "llvm.fptosi.sat" if self._is_signed else "llvm.fptoui.sat"
            texel = self.intrinsic(cast, scaled, result=self._texel)
        elif channel.suffix != "f":
            limits, sign = np.iinfo(channel.dtype), "s" if self._is_signed else "u"
            texel = self.intrinsic(f"llvm.{sign}min", texel, limits.max)
            texel = self.intrinsic(f"llvm.{sign}max", texel, limits.min)
        with self.when(self.binary("xor", is_outside, 1)):
            self.store(self.resized(texel, self._texel), self._place(index), ", align 1")
        return self._status(is_outside, constant(TRUTH, 0))

    def _unnormalised(self, given: Value) -> Value:
        """Returns the coordinates in texels, after any repeating."""
        repeated = self.binary("fsub", given, self.intrinsic("llvm.floor", given))
        tiles = self.intrinsic("llvm.roundeven", self.binary("fmul", given, 0.5))
        from_seam = self.binary("fsub", given, self.binary("fmul", tiles, 2.0))
        place = self.select(self._is("repeat"), repeated, given)
        place = self.select(
            self._is("mirrored_repeat"), self.intrinsic("llvm.fabs", from_seam), place
        )
        scaled = self.binary("fmul", place, self.cast("sitofp", self._extent, FLOATS))
        return self.select(self._has(NORMALIZED_BIT), scaled, place)

    def _addressed(self, index: Value) -> Value:
        """Applies the addressing mode. An index that stays outside gives the border's colour."""
        size = self._extent
        wrapped = self.select(
            self.binary("icmp slt", index, 0), self.binary("add", index, size), index
        )
        wrapped = self.select(
            self.binary("icmp slt", index, size), wrapped, self.binary("sub", index, size)
        )
        clamps = self._any(self._is("clamp_to_edge"), self._is("mirrored_repeat"))
        clamped = self.select(clamps, self._clamped(index, size), index)
        return self.select(self._is("repeat"), wrapped, clamped)

    def _clamped(self, index: Value, size: Value) -> Value:
        last = self.binary("sub", size, 1)
        return self.intrinsic("llvm.smin", self.intrinsic("llvm.smax", index, 0), last)

    def _with_layer(self, index: Value, layer: Value) -> Value:
        """Returns the index along the image's own axes, and the layer, which a sampler clamps."""
        clamped = self._clamped(layer, self.lane(self._extent, _LAYER))
        axes = [*self.lanes(index)[: self._layout.axes], constant(INT, 0), constant(INT, 0)]
        return self.gathered([*axes[:3], self.select(self._has(NO_SAMPLER), layer, clamped)], 4)

    def _blended(self, low: Value, high: Value, fractions: Value) -> Value:
        """Returns the linear filter's sum, which is computed in double and then rounded."""
        axes, terms = self._layout.axes, []
        upper = self.resized(fractions, _DOUBLES)
        weights = self.lanes(self.binary("fsub", constant(_DOUBLES, 1.0), upper)), self.lanes(upper)
        ends = self.lanes(low), self.lanes(high)
        for corner in product((0, 1), repeat=axes):
            index = [ends[end][axis] for axis, end in enumerate(corner)] + ends[0][axes:]
            colour = self.resized(self._colour(self.gathered(index, 4))[0], _DOUBLES)
            factors = (weights[end][axis] for axis, end in enumerate(corner))
            terms.append(reduce(partial(self.binary, "fmul"), factors, colour))
        return self.resized(reduce(partial(self.binary, "fadd"), terms), FLOATS)

    def _colour(self, index: Value) -> tuple[Value, Value]:
        """Returns a texel's colour, and whether it is outside. There every channel is zero."""
        channel, order, is_outside = (
            self._layout.type,
            self._layout.channels,
            self._is_outside(index),
        )
        safe = self.select(is_outside, constant(INTS, 0), index)
        texel = self.load(self._texel, self._place(safe), ", align 1")
        texel = self.select(is_outside, Value(self._texel, "zeroinitializer"), texel)
        wide = Type("float" if channel.suffix == "f" else "i32", texel.type.lanes)
        if channel.scale:
            texel = self.cast("sitofp" if self._is_signed else "uitofp", texel, wide)
            texel = self.binary("fdiv", texel, float(channel.scale))
            texel = self.select(self.binary("fcmp olt", texel, -1.0), constant(wide, -1.0), texel)
        parts = dict(
            zip(order.stored, self.lanes(self.resized(texel, wide, self._is_signed)), strict=True)
        )
        parts |= {x: constant(wide.lane, float(x) if wide.has_float else x) for x in "01"}
        return self.gathered([parts[part] for part in order.read], 4), is_outside

    def _place(self, index: Value) -> Value:
        """Returns the address of a texel that is inside the image."""
        wide, number = Type("i64", 4), constant(LONG, 0)
        pairs = zip(
            *(self.lanes(self.resized(x, wide)) for x in (index, self._extent)), strict=True
        )
        for along, size in reversed(list(pairs)):
            number = self.binary("add", self.binary("mul", number, size), along)
        return self.address(self._texel, self._texels, number)

    def _is_outside(self, index: Value) -> Value:
        return self._any(*self.lanes(self.binary("icmp uge", index, self._extent)))

    def _status(self, is_outside: Value, is_bad: Value) -> Value:
        status = self.resized(is_outside, INT)
        return self.select(is_bad, constant(INT, int(Status.BAD_SAMPLER)), status)

    def _has(self, bits: int) -> Value:
        return self.binary("icmp ne", self.binary("and", self._sampler, bits), 0)

    def _is(self, addressing: str) -> Value:
        wanted = Sampler(addressing=addressing).bits & ADDRESSING_BITS
        return self.binary("icmp eq", self.binary("and", self._sampler, ADDRESSING_BITS), wanted)

    def _repeats(self) -> Value:
        return self._any(self._is("repeat"), self._is("mirrored_repeat"))

    def _any(self, *truths: Value) -> Value:
        return reduce(partial(self.binary, "or"), truths)
