"""The checks in a JSON report, which are all that a gate needs of it.

A report of several things lists them under "checks". Any other report is one check.
"""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from softfloat.spec.formats import Array

VERDICTS = ("identical", "allowed", "wrong")  # from the best to the worst
MAX_FINGERPRINTS = 4096
_MIXER = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio
_CACHED = 1 << 13  # rows whose temporaries stay in cache
_FAILURE = np.dtype([("fingerprint", "<u4"), ("error", "<f8")])


@dataclass(frozen=True)
class Check:
    """A check is one thing that passes or fails, such as an operation or a kernel's buffer."""

    name: str  # unique in its report, and the same in the next run
    cases: int = 0
    mismatches: int = 0
    causes: Mapping[str, int] = field(default_factory=dict)
    failing: str | None = None  # the fingerprints of all the mismatches, packed with their errors
    operands: str | None = None  # identifies the cases, or the stream that they come from
    flags: bool = False  # whether exception flags were judged
    # Figures come in groups, and a gate names one change for each group. More is worse, and an
    # absent figure is zero.
    measures: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    verdict: str | None = None  # one of VERDICTS, from a job that gives one
    accepted: bool = False  # whether it passes in spite of its mismatches
    skipped: str | None = None  # why it was not run
    error: str | None = None  # why it has no verdict
    text: str | None = None  # what JUnit XML shows if the check fails

    def __post_init__(self) -> None:
        counts = [self.cases, self.mismatches, *self.causes.values()]
        counts += [count for group in self.measures.values() for count in group.values()]
        if not all(type(count) is int and count >= 0 for count in counts):
            raise ValueError("a count is not a whole number")
        if not all(isinstance(x, str) for x in (self.name, self.skipped or "", self.error or "")):
            raise ValueError("a name or a reason is not text")
        if self.verdict not in (None, *VERDICTS):
            raise ValueError(f"a verdict is not one of {', '.join(VERDICTS)}")
        unpacked(self.failing or "")

    @classmethod
    def of(cls, report: Mapping[str, Any]) -> Check:
        """Returns the check in the JSON of `check` or `run`, named with its settings."""
        words = [report["operation"], report["profile"], report["rounding"], report.get("fpu")]
        words += [
            setting.replace("_", "-") for setting in ("ftz", "nan_bits") if report.get(setting)
        ]
        if report["accept"] != "exact":
            words.append(report["accept"])
        name = " ".join(filter(None, words))
        known = {k: report[k] for k in ("failing", "operands", "flags", "measures") if k in report}
        return cls(name, report["cases"], report["mismatches"], report["causes"], **known)

    @property
    def ok(self) -> bool:
        """Tells whether the check passes, without regard to any baseline."""
        if self.error or self.verdict == "wrong":
            return False
        return self.accepted or not self.mismatches

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}


def checks_in(report: Mapping[str, Any]) -> list[Check]:
    """Returns the checks in any command's JSON report."""
    if "checks" in report:
        return [Check(**check) for check in report["checks"]]
    return [Check.of(report)]


def fingerprints(columns: Sequence[Array]) -> list[int]:
    """Returns 32 bits for each row that tell it from nearly any other, wherever it stands."""
    found: list[int] = _mixed(columns).astype(np.uint32).tolist()
    return found


def digest(columns: Sequence[Array], so_far: str | None) -> str:
    """Adds these rows to the digest of the earlier ones. The order of rows does not matter."""
    total = int(so_far or "0", 16)
    for start in range(0, len(columns[0]), _CACHED):
        mixed = _mixed([column[start : start + _CACHED] for column in columns])
        total += int(mixed @ mixed)
    return f"{total % 2**64:016x}"


def _mixed(columns: Sequence[Array]) -> Array:
    """Returns a 64-bit hash of each row."""
    mixed = np.full(len(columns[0]), _MIXER, np.uint64)
    for column in columns:
        mixed ^= column
        mixed *= np.uint64(_MIXER)
        mixed ^= mixed >> np.uint64(32)
    return mixed


def packed(failures: Iterable[tuple[int, float]]) -> str:
    """Returns pairs of a fingerprint and an error as base64 text."""
    return b64encode(np.array(sorted(failures), _FAILURE).tobytes()).decode()


def unpacked(text: str) -> dict[int, float]:
    """Returns the largest error for each fingerprint in text from `packed`."""
    return dict(np.frombuffer(b64decode(text, validate=True), _FAILURE).tolist())
