"""LLVM's types, and the formats that they hold."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from softfloat.errors import SoftfloatError
from softfloat.spec.formats import FLOATS, INTEGERS, Format

MAX_LANES = 1024
_POINTER = re.compile(
    r"ptr(?: addrspace\((?P<opaque>\d+)\))?|(?P<pointee>.*?)(?: addrspace\((?P<typed>\d+)\))?\*"
)
_FLOAT = re.compile(r"(?<![%\w.])(half|bfloat|float|double|x86_fp80|ppc_fp128|fp128)\b")


class Type(NamedTuple):
    element: str
    lanes: int = 0  # none for a scalar, since <1 x float> is a vector

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.element}>" if self.lanes else self.element

    @property
    def lane(self) -> Type:
        return Type(self.element)

    @property
    def has_float(self) -> bool:
        return not self.element.endswith("*") and bool(_FLOAT.search(self.element))

    @property
    def integer_bits(self) -> int | None:
        return int(self.element[1:]) if re.fullmatch(r"i\d+", self.element) else None

    def format(self, signed: bool) -> Format | None:
        known = (*FLOATS, *(fmt for fmt in INTEGERS if fmt.signed == signed))
        return next((fmt for fmt in known if fmt.spelling.llvm == self.element), None)

    def require_format(self, signed: bool) -> Format:
        if fmt := self.format(signed):
            return fmt
        raise SoftfloatError(f"the model has no type {self} for it")

    @property
    def word(self) -> str:
        """As in an operation's name, such as v4f32. Empty for a type that holds no number."""
        fmt = self.format(signed=True)
        scalar = fmt.name if fmt else self.element if self.integer_bits else ""
        return f"v{self.lanes}{scalar}" if self.lanes else scalar

    @property
    def address_space(self) -> int | None:
        """None unless it is a pointer."""
        match = _POINTER.fullmatch(self.element)
        return int(match["opaque"] or match["typed"] or 0) if match else None

    def points_to(self, pointee: Type) -> bool:
        match = _POINTER.fullmatch(self.element)
        return bool(match and match["pointee"] in (None, str(pointee)))


@lru_cache(maxsize=4096)
def type_of(tokens: str) -> Type:
    """From the lexer's spelling, with a space between tokens."""
    text = re.sub(r"(?<=[(<]) | (?=[()>*,])", "", re.sub(r"< (\d+)x ", r"< \1 x ", tokens))
    vector = re.fullmatch(r"<(\d+) x (\w+)>", text)
    if vector and int(vector[1]) <= MAX_LANES:
        return Type(vector[2], int(vector[1]))
    return Type(text)


def holding(fmt: Format, lanes: int = 0) -> Type:
    return Type(fmt.spelling.llvm, lanes)
