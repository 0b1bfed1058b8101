"""Cases in memory, and what a file says about them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from softfloat.errors import OperandTypeError, SoftfloatError
from softfloat.files import PathLike
from softfloat.formats import U8, Array, Format, Integer
from softfloat.model import Model
from softfloat.operations import Operation

FORMAT_VERSION = 1
CHUNK = 1 << 16  # cases read at a time
_SUFFIXES = {
    **{f".{name}": name for name in ("npy", "npz", "raw", "json", "jsonl", "memh", "amber", "c")},
    **{".bin": "raw", ".h": "c", ".mem": "memh"},
}


@dataclass(frozen=True)
class Cases:
    """Columns of bit patterns."""

    operands: tuple[Array, ...]
    result: Array
    flags: Array | None = None
    start: int = 0  # the number of the first case
    lines: list[tuple[int, int]] = field(default_factory=list)  # (row, line) of each unbroken run

    @classmethod
    def of_columns(cls, columns: list[Array], arity: int, start: int) -> Cases:
        result, *flags = columns[arity:]
        return cls(tuple(columns[:arity]), result, flags[0] if flags else None, start)

    def __len__(self) -> int:
        return len(self.result)

    @property
    def columns(self) -> list[Array]:
        return [*self.operands, self.result, *([] if self.flags is None else [self.flags])]

    def line(self, row: int) -> int | None:
        if not self.lines:
            return None
        first_row, first_line = self.lines[bisect_right(self.lines, row, key=lambda x: x[0]) - 1]
        return first_line + row - first_row


def format_for(path: PathLike, given: str | None, known: Sequence[str], verb: str) -> str:
    chosen = given or _SUFFIXES.get(Path(path).suffix.lower(), "hex")
    if chosen not in known:
        raise SoftfloatError(
            f"cannot {verb} {path} as {chosen!r}: the formats are {', '.join(known)}"
        )
    return chosen


def column_formats(operation: Operation, flags: bool = False) -> dict[str, Format]:
    operands = dict.fromkeys("abc"[: operation.arity], operation.operand)
    return {**operands, "result": operation.result, **({"flags": U8} if flags else {})}


def as_patterns(array: Array, fmt: Format, place: str, start: int = 0) -> Array:
    """Takes values of the format, or unsigned integers that hold their bits."""
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    integers = array.dtype.kind in ("iu" if isinstance(fmt, Integer) else "u")
    if array.dtype == fmt.dtype or (integers and array.itemsize * 8 == fmt.bits):
        return array.view(fmt.bits_dtype)
    if not integers or array.itemsize * 8 < fmt.bits:
        wanted = " or ".join(dict.fromkeys(map(str, (fmt.dtype, fmt.bits_dtype))))
        raise OperandTypeError(f"{place} holds {array.dtype}, but {fmt} needs {wanted}")
    # A wider signed array holds values, and a wider unsigned one bit patterns.
    least, most = (
        (fmt.min, fmt.max)
        if isinstance(fmt, Integer) and array.dtype.kind == "i"
        else (0, fmt.mask)
    )
    if len(wide := np.flatnonzero((array < least) | (array > most))):
        raise SoftfloatError(f"{place}[{start + wide[0]}]: {array[wide[0]]} is too wide for {fmt}")
    return array.astype(fmt.bits_dtype)


@dataclass(frozen=True)
class Header:
    """One line that says what a vector file holds."""

    model: Model
    seed: int | None = None
    start: int = 0
    cases: int | None = None

    def __str__(self) -> str:
        rules = self.model.rules
        fields = {
            "format": FORMAT_VERSION,
            "operation": self.model.operation.scalar,
            "profile": self.model.profile,
            "ftz": int(rules.ftz),
            "rounding": rules.rounding,
            "seed": self.seed,
            "start": self.start,
            "cases": self.cases,
        }
        return "softfloat " + " ".join(f"{k}={v}" for k, v in fields.items() if v is not None)

    @classmethod
    def parse(cls, comment: str) -> Header | None:
        """None if this is some other comment."""
        comment = comment.lower()
        if not re.match(r"\W*softfloat\W+format=", comment):
            return None
        fields = dict(re.findall(r"(\w+)=([\w.]+)", comment))
        if fields.get("format") != str(FORMAT_VERSION):
            version = fields.get("format")
            raise SoftfloatError(f"this softfloat reads format {FORMAT_VERSION}, not {version}")
        try:
            ftz = {"0": False, "1": True}[fields["ftz"]]
            model = Model.of(fields["operation"], fields["profile"], ftz, fields["rounding"])
            numbers = {k: int(fields[k]) for k in ("seed", "start", "cases") if k in fields}
        except (KeyError, ValueError) as error:
            raise SoftfloatError(f"the softfloat header is damaged: {error}") from None
        return cls(model, **numbers)

    def require_operation(self, operation: Operation) -> None:
        if self.model.operation != operation.scalar:
            raise SoftfloatError(f"the header says {self.model.operation}, not {operation}")

    def agreed_with(self, profile: str | None, ftz: bool | None, rounding: str | None) -> Model:
        """The header's model, unless an option that was given contradicts it."""
        recorded = self.model
        asked = Model.of(recorded.operation, profile or "exact", bool(ftz), rounding)
        for option, given, wanted, found in (
            ("profile", profile, asked.profile, recorded.profile),
            ("ftz", ftz, int(asked.rules.ftz), int(recorded.rules.ftz)),
            ("rounding", rounding, asked.rules.rounding, recorded.rules.rounding),
        ):
            if given is not None and wanted != found:
                raise SoftfloatError(
                    f"the file's header says {option}={found}, which contradicts the option given "
                    f"({wanted}). Drop the option, or delete the header to judge by other rules"
                )
        return recorded

    def followed_by(self, other: Header) -> Header:
        """The header of two shards joined."""
        if str(self.model) != str(other.model):
            raise SoftfloatError(f"a header for {other.model} follows one for {self.model}")
        known = self.cases is not None and other.cases is not None
        return replace(self, cases=(self.cases or 0) + (other.cases or 0) if known else None)


@dataclass(frozen=True)
class Table:
    """Cases on their way to a file. A writer may go through `batches()` several times."""

    header: Header
    batches: Callable[[], Iterable[Cases]]
    flags: bool = False

    @property
    def formats(self) -> dict[str, Format]:
        return column_formats(self.header.model.operation, self.flags)

    @property
    def count(self) -> int:
        return self.header.cases or 0
