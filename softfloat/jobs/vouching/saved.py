"""Reads the voucher in a survey's JSON."""

from __future__ import annotations

import json

from softfloat.errors import SoftfloatError
from softfloat.jobs.vouching.voucher import Voucher

_ADVICE = "save a new one with `softfloat survey --device DEVICE --json`"


def voucher_in_file(data: bytes, name: str) -> Voucher:
    """Returns the voucher in a file that `survey --json` wrote, which messages call `name`."""
    try:
        report = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise _refusal(name, f"it is not JSON ({error})") from None
    return voucher_in(report, name)


def voucher_in(report: object, name: str) -> Voucher:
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
