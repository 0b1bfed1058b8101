"""The checks in a JSON report, which are all that a gate needs of it.

A report of several things lists them under "checks". Any other report is one check.
"""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from softfloat.formats import Array

MAX_FINGERPRINTS = 4096
_MIXER = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio


@dataclass(frozen=True)
class Check:
    name: str  # the same in the next run, and no other check's
    cases: int = 0
    mismatches: int = 0
    causes: Mapping[str, int] = field(default_factory=dict)
    failing: str | None = None  # the fingerprints of all the mismatches, packed
    skipped: str | None = None  # why it was not run
    error: str | None = None  # why it has no verdict
    text: str | None = None  # to show if it fails

    def __post_init__(self) -> None:
        counts = (self.cases, self.mismatches, *self.causes.values())
        if not all(type(count) is int and count >= 0 for count in counts):
            raise ValueError("a count is not a whole number")
        if not all(isinstance(x, str) for x in (self.name, self.skipped or "", self.error or "")):
            raise ValueError("a name or a reason is not text")
        unpacked(self.failing or "")

    @classmethod
    def of(cls, report: Mapping[str, Any]) -> Check:
        """From the JSON of `check` or `run`. Its name has the settings that bear on it."""
        words = [report["operation"], report["profile"], report["rounding"], report.get("fpu")]
        words += [
            setting.replace("_", "-") for setting in ("ftz", "nan_bits") if report.get(setting)
        ]
        if report["accept"] != "exact":
            words.append(report["accept"])
        name = " ".join(filter(None, words))
        return cls(
            name, report["cases"], report["mismatches"], report["causes"], report.get("failing")
        )

    @property
    def ok(self) -> bool:
        return not (self.mismatches or self.error)

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}


def checks_in(report: Mapping[str, Any]) -> list[Check]:
    if "checks" in report:
        return [Check(**check) for check in report["checks"]]
    return [Check.of(report)]


def fingerprints(columns: Sequence[Array]) -> list[int]:
    """32 bits that tell each row from nearly any other, wherever it stands in a file."""
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mixed = (mixed ^ column.astype(np.uint64)) * np.uint64(_MIXER)
        mixed ^= mixed >> np.uint64(32)
    found: list[int] = mixed.astype(np.uint32).tolist()
    return found


def packed(prints: Iterable[int]) -> str:
    return b64encode(np.array(sorted(set(prints)), "<u4").tobytes()).decode()


def unpacked(text: str) -> set[int]:
    return set(np.frombuffer(b64decode(text, validate=True), "<u4").tolist())
