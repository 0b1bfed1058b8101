"""LLVM's types, and the formats that they hold."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from softfloat.formats import FLOATS, INTEGERS, Format

MAX_LANES = 1024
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

    def address_space_for(self, pointee: Type) -> int | None:
        """None unless this is a pointer through which that can be stored."""
        space = r"(?: addrspace\((\d+)\))?"
        match = re.fullmatch(rf"ptr{space}|{re.escape(str(pointee))}{space}\*", str(self))
        return int(match[1] or match[2] or 0) if match else None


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
