"""Turns the words of --trust into what a rewrite may rely on."""

from __future__ import annotations

import os
from collections.abc import Iterable

from softfloat.errors import SoftfloatError
from softfloat.spec.trust import Trust

Trusted = str | os.PathLike[str] | Trust  # a device's name, or the path of a saved survey


def trust_in(given: Trusted | Iterable[Trusted]) -> Trust | None:
    """Returns what holds of all those devices, or None if there is none."""
    if isinstance(given, Trust):
        return given
    if given:
        raise SoftfloatError("no survey vouches for a device yet")
    return None
