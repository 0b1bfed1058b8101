"""Defines the table of cases that the writers take."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from softfloat.spec.formats import Array, Format
from softfloat.vectors.cases import Cases, column_formats
from softfloat.vectors.files.header import Header


@dataclass(frozen=True)
class Table:
    """Cases on their way to a file. A writer may go through `batches()` several times."""

    header: Header
    batches: Callable[[], Iterable[Cases]]
    operand_batches: Callable[[], Iterable[tuple[Array, ...]]]  # these skip making the results
    flags: bool

    @property
    def formats(self) -> dict[str, Format]:
        return column_formats(self.header.model.operation, self.flags)

    @property
    def count(self) -> int:
        return self.header.cases or 0
