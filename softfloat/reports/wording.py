"""Makes the pieces of text that reports share."""

from __future__ import annotations

from collections.abc import Sequence

from softfloat.spec.literals import show_with_bits
from softfloat.spec.profiles import Flag
from softfloat.spec.signature import Port


class Printed:
    """This base class makes the REPL and pytest show the text. A dataclass needs `repr=False`."""

    def __repr__(self) -> str:
        return str(self)


def counted(number: int, noun: str, plural: str = "s") -> str:
    """Returns a number with its noun, such as "1 case" or "2,048 cases"."""
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def listed(items: Sequence[str], most: int = 8) -> str:
    """Joins the first items with commas, and counts any others."""
    more = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return ", ".join([*items[:most], *more])


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Returns the rows of a table as lines, with each column as wide as its widest cell."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def counted_mismatches(number: int) -> str:
    return counted(number, "mismatch", "es")


def summary_counts(total: int, noun: str, mismatches: int) -> str:
    """Returns a report's headline figures, such as "8 cases, 2 mismatches (25%)"."""
    share = f" ({100 * mismatches / total:.3g}%)" if mismatches else ""
    return f"{counted(total, noun)}, {counted_mismatches(mismatches)}{share}"


def shown_outputs(outputs: Sequence[Port], results: Sequence[int], flags: int | None = None) -> str:
    """Returns a case's outputs and flags as text. All but the first output are named."""
    first, *more = zip(outputs, results, strict=True)
    parts = [show_with_bits(first[0].format, first[1])]
    parts += [f"{port.name} {show_with_bits(port.format, x)}" for port, x in more]
    if flags is not None:
        parts.append(f"flags {flags:02x}" + (f" ({flag_names(flags)})" if flags else ""))
    return ", ".join(parts)


def flag_names(flags: int) -> str:
    """Returns the names of the flags that are raised, such as "inexact, overflow"."""
    return ", ".join(str(flag.name).lower() for flag in Flag if flags & flag)
