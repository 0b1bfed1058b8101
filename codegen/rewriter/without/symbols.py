"""Finds the overload of a builtin that moves the same bits under another type's name."""

from __future__ import annotations

import re
from collections.abc import Iterator

from softfloat.codegen.ir.mangling import type_code
from softfloat.spec.formats import I16, I64, U16, U32, U64, Float

_PART = re.compile(r"(\d+)|Dv\d+_|DF16_|D\w|S[0-9A-Z]*_|.")
_INTEGERS = {16: (U16, I16), 64: (U64, I64)}


def _parts(symbol: str) -> list[str]:
    """Splits a mangled symbol into its name and the codes of its parameters. Others stay whole."""

    def mangled() -> Iterator[str]:
        at = len("_Z")
        while match := _PART.match(symbol, at):
            at = match.end() + int(match[1] or 0)  # a number is the length of a name
            yield symbol[match.start() : at]

    return list(mangled()) if symbol.startswith("_Z") else [symbol]


def _codes(fmt: Float) -> tuple[str, ...]:
    return (fmt.spelling.mangled, "DF16_") if fmt.bits == 16 else (fmt.spelling.mangled,)


def names_type(symbol: str, fmt: Float) -> bool:
    """Tells whether a mangled symbol has the type, which an opaque pointer does not show."""
    return any(part in _codes(fmt) for part in _parts(symbol)[1:])


def for_integers(symbol: str, fmt: Float) -> str:
    """Returns the symbol of a builtin or an intrinsic for integers in the place of that float."""
    if symbol.startswith("llvm."):
        return re.sub(rf"(?<=[.\d]){fmt.name}\b", f"i{fmt.bits}", symbol)
    name, *parameters = _parts(symbol)
    # A type that came twice would have to be abbreviated, so this takes one that is not there.
    unsigned, signed = _INTEGERS[fmt.bits]
    integer = signed if unsigned.spelling.mangled in parameters else unsigned
    name = re.sub(rf"(?<=_R){fmt.opencl}", integer.opencl, name.lstrip("0123456789"))
    if not symbol.startswith("_Z"):
        return name
    codes = (integer.spelling.mangled if part in _codes(fmt) else part for part in parameters)
    return f"_Z{len(name)}{name}{''.join(codes)}"


def for_pairs(symbol: str) -> str:
    """Returns the symbol of a builtin whose pointers are to pairs, and not to 64-bit integers.

    The builtin must have no other vector among its parameters.
    """
    made, is_first = ["_Z"], True
    for part in _parts(symbol):
        if part in (U64.spelling.mangled, I64.spelling.mangled):
            lanes = int(made.pop()[2:-1]) if made[-1].startswith("Dv") else 1
            part, is_first = type_code(U32, words_in(lanes)) if is_first else "S_", False
        made.append(part)
    return "".join(made)


def words_in(lanes: int) -> int:
    """Returns how many 32-bit words take the room of a vector of 64-bit lanes, with its padding."""
    return 2 << (max(lanes, 1) - 1).bit_length()
