"""Records which cases failed and how, as the text that a report has under "failing".

The text is a compressed list of the cases or, if there are too many, two digests of that list.
"""

from __future__ import annotations

import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from softfloat.spec.formats import Array

MAX_LISTED = 1 << 18
_MIXER = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio
_CACHED = 1 << 13  # rows whose temporaries stay in cache
_CASE = np.dtype([("fingerprint", "<u4"), ("error", "<f8"), ("wrong_flags", "u1")])
_LIST_PREFIX = "list:"


class Digests(NamedTuple):
    """These digests tell whether two sets of failing cases are the same, and nothing more."""

    cases: str | None = None
    errors: str | None = None  # of the cases with their errors and their wrong flags


@dataclass
class FailingCases:
    """This is the record of a job's failing cases. Those of several parts of a job add up."""

    count: int = 0
    digests: Digests = field(default_factory=Digests)
    listed: bytearray = field(default_factory=bytearray, repr=False)  # empty if there are too many

    def record(self, prints: Array, errors: Array, wrong_flags: Array | int = 0) -> None:
        """Adds cases by their fingerprints. `wrong_flags` has a bit for each flag that is wrong."""
        flags = np.broadcast_to(np.asarray(wrong_flags, np.uint8), len(prints))
        self.count += len(prints)
        self.digests = Digests(
            digest([prints], self.digests.cases),
            digest([prints, errors.view(np.uint64), flags], self.digests.errors),
        )
        if self.count > MAX_LISTED:
            self.listed.clear()
        else:
            self.listed += np.rec.fromarrays([prints, errors, flags], dtype=_CASE).tobytes()

    def add(self, other: FailingCases) -> None:
        """Adds the record of another part of the same job."""
        if not other.count:
            return
        self.count += other.count
        pairs = zip(self.digests, other.digests, strict=True)
        self.digests = Digests(*(_added(ours, int(theirs or "0", 16)) for ours, theirs in pairs))
        self.listed += other.listed
        if self.count > MAX_LISTED:
            self.listed.clear()

    def to_text(self) -> str:
        """Returns the text for a report. It does not depend on the order of the cases."""
        if self.count > MAX_LISTED:
            return f"digests:{self.digests.cases}:{self.digests.errors}"
        if not self.count:
            return ""
        cases = _merged(np.frombuffer(bytes(self.listed), _CASE))
        # Gaps between sorted fingerprints are small, and like bytes compress best side by side.
        cases["fingerprint"] = np.diff(cases["fingerprint"], prepend=0)
        planes = cases.view(np.uint8).reshape(-1, _CASE.itemsize).T
        return _LIST_PREFIX + b64encode(zlib.compress(planes.tobytes(), 1)).decode()


def read_failing(text: str) -> Array | Digests:
    """Returns the digests in a report's text, or its cases in the order of their fingerprints."""
    if digests := re.fullmatch(r"digests:([0-9a-f]{16}):([0-9a-f]{16})", text):
        return Digests(*digests.groups())
    data = b64decode(text.removeprefix(_LIST_PREFIX), validate=True)
    if not text.startswith(_LIST_PREFIX):
        # Release 0.2.0 stored plain pairs with no flags, so any flag may have been wrong.
        pairs = np.frombuffer(data, _CASE.descr[:2])
        columns = [pairs["fingerprint"], pairs["error"], np.full(len(pairs), 0xFF)]
        return _merged(np.rec.fromarrays(columns, dtype=_CASE))
    stream = zlib.decompressobj()
    try:
        planes = np.frombuffer(stream.decompress(data, MAX_LISTED * _CASE.itemsize + 1), np.uint8)
    except zlib.error as error:
        raise ValueError(f"the list of failing cases is damaged: {error}") from None
    if not stream.eof or len(planes) % _CASE.itemsize:
        raise ValueError("the list of failing cases has the wrong length")
    cases = np.frombuffer(planes.reshape(_CASE.itemsize, -1).T.tobytes(), _CASE).copy()
    cases["fingerprint"] = np.cumsum(cases["fingerprint"])
    return cases


def _merged(cases: Array) -> Array:
    """Returns one case for each fingerprint, with its largest error and all its wrong flags."""
    prints, groups = np.unique(cases["fingerprint"], return_inverse=True)
    merged = np.zeros(len(prints), _CASE)
    merged["fingerprint"] = prints
    np.maximum.at(merged["error"], groups, cases["error"])
    np.bitwise_or.at(merged["wrong_flags"], groups, cases["wrong_flags"])
    return merged


def fingerprints(columns: Sequence[Array]) -> Array:
    """Returns 32 bits for each row that tell it from nearly any other, wherever it stands."""
    return _mixed(columns).astype(np.uint32)


def digest(columns: Sequence[Array], so_far: str | None) -> str:
    """Adds these rows to the digest of the earlier ones. The order of rows does not matter."""
    total = 0
    for start in range(0, len(columns[0]), _CACHED):
        mixed = _mixed([column[start : start + _CACHED] for column in columns])
        total += int(mixed @ mixed)
    return _added(so_far, total)


def _added(so_far: str | None, amount: int) -> str:
    """Returns a digest with an amount added to it."""
    return f"{(int(so_far or '0', 16) + amount) % 2**64:016x}"


def _mixed(columns: Sequence[Array]) -> Array:
    """Returns a 64-bit hash of each row."""
    mixed = np.full(len(columns[0]), _MIXER, np.uint64)
    for column in columns:
        mixed ^= column
        mixed *= np.uint64(_MIXER)
        mixed ^= mixed >> np.uint64(32)
    return mixed
