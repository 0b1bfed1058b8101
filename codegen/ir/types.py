"""LLVM's types and values, and the formats that the types hold."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from softfloat.codegen.ir import syntax
from softfloat.errors import SoftfloatError
from softfloat.spec.formats import FLOATS, INTEGERS, Format

MAX_LANES = 1024
_POINTER = re.compile(
    r"ptr(?: addrspace\((?P<opaque>\d+)\))?|(?P<pointee>.*?)(?: addrspace\((?P<typed>\d+)\))?\*"
)
mentions_float = re.compile(r"(?<![%\w.])(half|b?float|double|x86_fp80|ppc_fp128|fp128)\b").search


class Type(NamedTuple):
    element: str  # or the whole type, unless it is a vector of numbers
    lanes: int = 0  # none for a scalar, since <1 x float> is a vector

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.element}>" if self.lanes else self.element

    @property
    def lane(self) -> Type:
        return Type(self.element)

    @property
    def has_float(self) -> bool:
        return not self.element.endswith("*") and bool(mentions_float(self.element))

    @property
    def is_integer(self) -> bool:
        return self.element[:1] == "i" and self.element[1:].isdecimal()

    @property
    def bits(self) -> int:
        """Returns the width of each lane's number, or 0 if the model has no such type."""
        if self.is_integer:
            return int(self.element[1:])
        return fmt.bits if (fmt := self.format(signed=True)) else 0

    @property
    def members(self) -> tuple[Type, ...]:
        """Returns the types of the values that a result holds: a struct's, or none for void."""
        if self.element.startswith("{"):
            return tuple(type_of(" ".join(items)) for items in syntax.fields(self.element))
        return () if self == VOID else (self,)

    def of_integers(self, bits: int) -> Type:
        """Returns the type that has as many lanes, each an integer of that width."""
        return Type(f"i{bits}", self.lanes)

    def format(self, signed: bool) -> Format | None:
        known = (*FLOATS, *(fmt for fmt in INTEGERS if fmt.signed == signed))
        return next((fmt for fmt in known if fmt.spelling.llvm == self.element), None)

    def require_format(self, signed: bool) -> Format:
        if fmt := self.format(signed):
            return fmt
        raise SoftfloatError(f"the model has no type {self} for it")

    @property
    def suffix(self) -> str:
        """Returns the type as an intrinsic's name spells it, such as v4f32, or "" for no number."""
        fmt = self.format(signed=True)
        scalar = fmt.name if fmt else self.element if self.is_integer else ""
        return f"v{self.lanes}{scalar}" if self.lanes else scalar

    @property
    def address_space(self) -> int | None:
        """Returns the address space of a pointer, and None for any other type."""
        match = _POINTER.fullmatch(self.element)
        return int(match["opaque"] or match["typed"] or 0) if match else None

    def points_to(self, pointee: Type) -> bool:
        match = _POINTER.fullmatch(self.element)
        return bool(match and match["pointee"] in (None, str(pointee)))


class Value(NamedTuple):
    """An operand, an argument or a parameter."""

    type: Type
    name: str  # such as %x, or a constant as it is spelled
    attributes: tuple[str, ...] = ()

    def __str__(self) -> str:
        kind, name, attributes = self
        return f"{kind} {' '.join((*attributes, name)) if attributes else name}".rstrip()


VOID, TRUTH, BYTE, INT, LONG = map(Type, ("void", "i1", "i8", "i32", "i64"))
METADATA = Type("metadata")
NOTHING = Value(VOID, "")


def pointer(space: int = 0) -> Type:
    return Type(f"ptr addrspace({space})" if space else "ptr")


def struct_of(members: Iterable[Type]) -> Type:
    return Type(f"{{{', '.join(map(str, members))}}}")


def holding(fmt: Format, lanes: int = 1) -> Type:
    """Returns the type of an operation's port, where one lane means a scalar."""
    return Type(fmt.spelling.llvm, lanes if lanes > 1 else 0)


@lru_cache(maxsize=4096)
def type_of(item: str) -> Type:
    """Returns the type that an item spells, however it is spaced."""
    text = syntax.normalised(item)
    vector = re.fullmatch(r"<(\d+) ?x (\w+)>", text)
    if vector and int(vector[1]) <= MAX_LANES:
        return Type(vector[2], int(vector[1]))
    return Type(text)
