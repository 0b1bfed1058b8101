"""What LLVM and OpenCL have beyond the table of operations, made of its rows and of bits."""

from __future__ import annotations

from collections.abc import Callable

from softfloat.codegen.rewriter.lane import Lane, Value


def fabs(lane: Lane, x: Value) -> Value:
    return lane.float(lane.masked("and", x, lane.format.sign_bit - 1))


def fneg(lane: Lane, x: Value) -> Value:
    return lane.float(lane.masked("xor", x, lane.format.sign_bit))


def copysign(lane: Lane, x: Value, y: Value) -> Value:
    sign = lane.masked("and", y, lane.format.sign_bit)
    return lane.float(lane.writer.binary("or", lane.bits(fabs(lane, x)), sign))


RECIPES: dict[str, Callable[..., Value]] = {"fabs": fabs, "fneg": fneg, "copysign": copysign}
