"""Defines the voucher, which is what a survey finds that a rewrite may rely on, and its JSON."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from softfloat.codegen.rewriter.options import lacking_types
from softfloat.errors import SoftfloatError
from softfloat.spec.trust import Level, Trust

VERSION = 1  # raise it when a rewrite comes to rely on more than the trials show today
_GRANTED = (Level.EXACT, Level.NORMAL, Level.CLOSE)


@dataclass(frozen=True)
class Voucher:
    """A voucher has a device's trust, and for each operation that is not exact, the reason."""

    trust: Trust
    reasons: Mapping[str, str] = field(default_factory=dict)

    def lowered(self, operations: Iterable[str], level: Level, reason: str) -> Voucher:
        """Returns a voucher in which none of those operations is above that level."""
        changed = [name for name in sorted(operations) if self.trust.level(name) > level]
        levels = dict(self.trust.levels) | dict.fromkeys(changed, level)
        trust = replace(self.trust, levels=frozenset(x for x in levels.items() if x[1]))
        return Voucher(trust, {**self.reasons, **dict.fromkeys(changed, reason)})

    def at(self, level: Level) -> list[str]:
        """Returns the operations that were tried, and have just that level."""
        tried = {*dict(self.trust.levels), *self.reasons}
        return sorted(name for name in tried if self.trust.level(name) is level)

    def to_dict(self) -> dict[str, Any]:
        """Returns what `survey --json` prints under "trust"."""
        return {
            "version": VERSION,
            **{level.name.lower(): " ".join(self.at(level)) for level in _GRANTED},
            "lacks": " ".join(sorted(fmt.name for fmt in self.trust.lacks)),
            "folds_constants": self.trust.folds_constants,
            "reasons": dict(self.reasons),
        }

    @classmethod
    def from_dict(cls, saved: object) -> Voucher:
        """Reads what `to_dict` gave. An operation that it does not list has no level."""
        if not isinstance(saved, dict) or type(saved.get("version")) not in (int, float):
            raise SoftfloatError('its "trust" has no number for its version')
        if saved["version"] != VERSION:
            age = "an earlier" if saved["version"] < VERSION else "a later"
            raise SoftfloatError(f"{age} release of softfloat saved it")
        # The lowest comes last, and so holds for an operation that is listed twice.
        levels = {x: level for level in _GRANTED for x in _words(saved, level.name.lower(), "")}
        lacks, folds = lacking_types(_words(saved, "lacks")), saved.get("folds_constants")
        reasons = saved["reasons"] if isinstance(saved.get("reasons"), dict) else {}
        return cls(Trust(frozenset(levels.items()), lacks, folds is not False), reasons)


def _words(saved: Mapping[str, object], key: str, default: str | None = None) -> list[str]:
    if not isinstance(text := saved.get(key, default), str):
        raise SoftfloatError(f'its "trust" needs "{key}", as a string of names')
    return text.split()
