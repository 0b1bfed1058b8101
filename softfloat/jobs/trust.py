"""Turns the words of --trust into what a rewrite may rely on."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING, Any, Union

from softfloat.devices.base import parse_device
from softfloat.devices.names import names_device
from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.vouching.asking import TIMEOUT, voucher_of
from softfloat.jobs.vouching.files import read_survey
from softfloat.jobs.vouching.saved import voucher_in, voucher_in_file
from softfloat.spec.trust import Trust
from softfloat.system.files import PathLike, display_name

if TYPE_CHECKING:
    from softfloat.jobs.survey import Survey

# A string is a device's name, or else a file's. A mapping is a survey's JSON.
Trusted = Union[PathLike, "Survey", Mapping[str, Any], Trust]


def trust_in(given: Trusted | Iterable[Trusted] | None) -> Trust | None:
    """Returns what holds of all those devices, or None if there is none."""
    if given is None:
        return None
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        return _trust(given)
    trusts = list(map(_trust, given))
    return reduce(and_, trusts) if trusts else None


def trust_of_device(pool: Pool, device: str) -> Trust:
    """Returns a device's trust. One of the pool's children says which device and driver it is."""
    return replace(voucher_of(pool, device).trust, origins=(device,))


def _trust(given: object) -> Trust:
    if isinstance(trust := getattr(given, "trust", given), Trust):
        return trust
    if isinstance(given, Mapping):
        return voucher_in(dict(given), "the dictionary").trust
    if not isinstance(given, str | os.PathLike):
        raise SoftfloatError(f"trust takes a device's name, a survey or its path, not {given!r}")
    word = os.fspath(given)
    if isinstance(given, str) and names_device(word):
        parse_device(word)
        with Pool(1, TIMEOUT) as pool:
            return trust_of_device(pool, word)
    voucher = voucher_in_file(read_survey(word), display_name(word))
    return replace(voucher.trust, origins=(word,))
