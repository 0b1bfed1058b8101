"""Finds the few items that a test needs, in a number of tries logarithmic in the rest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeVar

T = TypeVar("T")


def fewest(tiers: Sequence[Sequence[T]], passes: Callable[[frozenset[T]], bool]) -> list[T] | None:
    """Returns items that pass together, none of which can be left out, or None if even all fail.

    Each tier is added only if those before it are not enough. The empty set is taken to fail.
    """
    tried = cache(passes)

    def needed(others: list[T], items: list[T]) -> list[T]:
        """Returns the needed items, given that `others` pass with them all and fail with none."""
        if len(items) == 1:
            return items
        left, right = items[: len(items) // 2], items[len(items) // 2 :]
        for half in (left, right):
            if tried(frozenset(others + half)):
                return needed(others, half)
        left = needed(others + right, left)
        return left + needed(others + left, right)

    items: list[T] = []
    for tier in filter(None, tiers):
        items += tier
        if tried(frozenset(items)):
            found = needed([], items)
            return found if tried(frozenset(found)) else items
    return None
