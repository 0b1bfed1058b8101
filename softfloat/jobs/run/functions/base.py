"""Defines the interface of a user's own function, which runs in place of a kernel."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from softfloat.model.models import Model
from softfloat.spec.formats import Array


def has_c_name(symbol: str) -> bool:
    """Tells whether a symbol is a C function's, and not that of an OpenCL builtin or of libclc."""
    return not symbol.startswith(("_Z", "__clc_"))


class Computed(NamedTuple):
    """These are a function's results, with its exception flags if they were read."""

    outputs: tuple[Array, ...]
    flags: Array | None = None


@dataclass(frozen=True)
class UserFunction(ABC):
    """This is a function that the user gave, which is loaded in the process that calls it."""

    name: str
    file: str | None  # that it was read from
    is_c: bool = field(default=False, kw_only=True)  # whether C's rules apply, and not OpenCL's

    in_process = False  # whether it must stay in the caller's process

    @abstractmethod
    def load(self, model: Model, flags: bool) -> Callable[..., Computed]:
        """Returns a callable that maps the operands' bits to the outputs' bits.

        It computes in the model's rounding mode.
        """
