"""Knows which OpenCL objects a process holds, so that no other number is taken for a handle."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeVar

T = TypeVar("T")


@dataclass(eq=False)
class Held:
    """An object of which only the kind and the handle need be known."""

    kind: Literal["memory", "sampler", "queue"]
    handle: int


class LiveHandles:
    """Keeps a Python object for each handle, until the process releases its last reference."""

    def __init__(self) -> None:
        self._objects: dict[int, object] = {}
        self._references: dict[int, int] = {}

    def add(self, handle: int, held: object) -> None:
        if handle:
            self._objects[handle], self._references[handle] = held, 1

    def get(self, handle: int, kind: type[T]) -> T | None:
        held = self._objects.get(handle)
        return held if isinstance(held, kind) else None

    def retain(self, handle: int) -> None:
        if handle in self._references:
            self._references[handle] += 1

    def release(self, handle: int) -> None:
        self._references[handle] = self._references.get(handle, 1) - 1
        if not self._references[handle]:
            del self._references[handle]
            self._objects.pop(handle, None)
