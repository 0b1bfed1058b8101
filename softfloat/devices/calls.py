"""Follows a module's calls from its entry."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


def reachable(uses: Mapping[T, Iterable[T]], entry: T) -> set[T]:
    reached, pending = {entry}, [entry]
    while pending:
        new = set(uses.get(pending.pop(), ())) - reached
        reached |= new
        pending += new
    return reached
