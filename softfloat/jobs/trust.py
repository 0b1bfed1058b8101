"""Turns the words of --trust into what a rewrite may rely on."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING, Any, Union

from softfloat.devices.base import KINDS, parse_device
from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.vouching.cache import TIMEOUT, voucher_of
from softfloat.jobs.vouching.voucher import Voucher
from softfloat.reports.baseline import MAX_BASELINE
from softfloat.spec.trust import Trust
from softfloat.system.files import PathLike, display_name, read_whole

if TYPE_CHECKING:
    from softfloat.jobs.survey import Survey

# A string is a device's name, or else a file's. A mapping is a survey's JSON.
Trusted = Union[PathLike, "Survey", Mapping[str, Any], Trust]
_ADVICE = "save a new one with `softfloat survey --device DEVICE --json`"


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


def names_device(word: str) -> bool:
    """Tells whether a word of --trust is a device's name, and not a file's."""
    return word.lower().partition(":")[0] in KINDS


def _trust(given: object) -> Trust:
    if isinstance(trust := getattr(given, "trust", given), Trust):
        return trust
    if isinstance(given, Mapping):
        return _voucher_in(dict(given), "the dictionary").trust
    if not isinstance(given, str | os.PathLike):
        raise SoftfloatError(f"trust takes a device's name, a survey or its path, not {given!r}")
    word = os.fspath(given)
    if isinstance(given, str) and names_device(word):
        parse_device(word)
        with Pool(1, TIMEOUT) as pool:
            return trust_of_device(pool, word)
    if word != "-" and not os.path.lexists(word):
        raise SoftfloatError(
            f"cannot trust {word!r}: there is no such file, and the devices are {', '.join(KINDS)}"
        )
    return replace(_saved(word).trust, origins=(word,))


def _saved(path: str) -> Voucher:
    """Returns the voucher in a file that `survey --json` wrote."""
    data, name = read_whole(path, MAX_BASELINE), display_name(path)
    try:
        report = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise _refusal(name, f"it is not JSON ({error})") from None
    return _voucher_in(report, name)


def _voucher_in(report: object, name: str) -> Voucher:
    """Returns the voucher in a survey's JSON, which messages call `name`."""
    try:
        return Voucher.from_dict(_trust_section(report))
    except SoftfloatError as error:
        raise _refusal(name, str(error)) from None


def _refusal(name: str, fault: str) -> SoftfloatError:
    return SoftfloatError(f"cannot trust {name}: {fault}; {_ADVICE}")


def _trust_section(report: object) -> object:
    if not isinstance(report, dict) or not report.keys() & {"trust", "floats", "error"}:
        raise SoftfloatError("it is not a survey")
    if "error" in report:
        raise SoftfloatError("it holds an error, not a whole survey")
    if "trust" not in report:
        raise SoftfloatError("an earlier release of softfloat saved it, which did not vouch")
    if isinstance(report["trust"], dict) and "refused" in report["trust"]:
        raise SoftfloatError(f"its survey found that {report['trust']['refused']!r}")
    return report["trust"]
