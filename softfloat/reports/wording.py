"""Pieces of text that reports share."""

from __future__ import annotations

from collections.abc import Sequence

from softfloat.spec.literals import show_with_bits
from softfloat.spec.profiles import Flag
from softfloat.spec.signature import Port


class Printed:
    """Shows as its text in the REPL and under pytest too. A dataclass needs `repr=False`."""

    def __repr__(self) -> str:
        return str(self)


def counted(number: int, noun: str, plural: str = "s") -> str:
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def shown_outputs(outputs: Sequence[Port], results: Sequence[int], flags: int | None = None) -> str:
    """The first goes unnamed."""
    first, *more = zip(outputs, results, strict=True)
    parts = [show_with_bits(first[0].format, first[1])]
    parts += [f"{port.name} {show_with_bits(port.format, x)}" for port, x in more]
    if flags is not None:
        parts.append(f"flags {flags:02x}" + (f" ({flag_names(flags)})" if flags else ""))
    return ", ".join(parts)


def flag_names(flags: int) -> str:
    return ", ".join(str(flag.name).lower() for flag in Flag if flags & flag)
