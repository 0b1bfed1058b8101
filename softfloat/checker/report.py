"""What a check found."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from softfloat.checker.causes import choose, ranking
from softfloat.errors import SoftfloatError
from softfloat.literals import distance, show, show_with_bits
from softfloat.model import Model
from softfloat.profiles import ACCEPTANCE, Flag


@dataclass(frozen=True)
class Standard:
    """What counts as a match, and how many mismatches to list."""

    accept: str = "exact"
    may_flush: bool = False  # under the CTS's rules
    nan_bits: bool = False
    show: int = 5

    def __post_init__(self) -> None:
        if self.accept not in ACCEPTANCE:
            choices = ", ".join(ACCEPTANCE)
            raise SoftfloatError(f"unknown acceptance {self.accept!r}: choose from {choices}")
        if self.is_cts and self.nan_bits:
            raise SoftfloatError("the CTS accepts any NaN, so its rules cannot compare NaN bits")
        if self.show < 0:
            raise SoftfloatError(f"cannot show {self.show} mismatches")

    @property
    def is_cts(self) -> bool:
        return self.accept != "exact"


@dataclass(frozen=True)
class Mismatch:
    """One failing case. Its numbers are bit patterns."""

    index: int
    line: int | None
    operands: tuple[int, ...]
    expected: int
    got: int
    ulps: int | None  # got less expected, in representable values; None beside a NaN
    cause_bits: int = field(repr=False)
    expected_flags: int | None = None
    got_flags: int | None = None

    @classmethod
    def of(
        cls, model: Model, index: int, line: int | None, values: list[int], fits: int
    ) -> Mismatch:
        arity = model.operation.arity
        operands, (got, *flags) = tuple(values[:arity]), values[arity:]
        expected = model.reference(*operands)
        ulps = distance(model.operation.result, got, expected)
        both_flags = (model.reference_flags(*operands), *flags) if flags else ()
        return cls(index, line, operands, expected, got, ulps, fits, *both_flags)


@dataclass(repr=False)
class Report:
    """True if nothing mismatched. Reports on parts of the same job add up."""

    model: Model
    standard: Standard
    profiles: list[str]  # those that give every result
    cases: int = 0
    mismatches: int = 0
    undefined: int = 0  # cases that the profile leaves to the device
    tolerated: int = 0  # cases that differ from the exact result, but that the CTS accepts
    masked: int = 0  # cases under a NumPy mask, which are not among `cases`
    skipped_lines: int = 0  # titles and chatter
    gaps: list[range] = field(default_factory=list)  # the numbers of the cases between shards
    first: list[Mismatch] = field(default_factory=list)
    cause_bits: Counter[int] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    device: str | None = None  # for a run

    def __bool__(self) -> bool:
        return self.ok

    @property
    def ok(self) -> bool:
        return self.mismatches == 0

    @property
    def causes(self) -> dict[str, int]:
        counts: Counter[str] = Counter()
        ranked = ranking(self.cause_bits, self.profiles)
        for fits, count in sorted(self.cause_bits.items()):
            counts[choose(fits, ranked)] += count
        return dict(counts.most_common())

    def cause(self, mismatch: Mismatch) -> str:
        return choose(mismatch.cause_bits, ranking(self.cause_bits, self.profiles))

    def add(self, other: Report) -> None:
        self.device = other.device
        self.cases += other.cases
        self.mismatches += other.mismatches
        self.undefined += other.undefined
        self.tolerated += other.tolerated
        self.cause_bits += other.cause_bits
        self.profiles = [name for name in self.profiles if name in other.profiles]
        self.first = sorted(self.first + other.first, key=lambda m: m.index)[: self.standard.show]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "device": self.device,
            "operation": str(self.model.operation),
            "profile": self.model.profile,
            "ftz": self.standard.may_flush if self.standard.is_cts else self.model.rules.ftz,
            "rounding": self.model.rules.rounding,
            "accept": self.standard.accept,
            "cases": self.cases,
            "mismatches": self.mismatches,
            "undefined": self.undefined,
            "tolerated": self.tolerated,
            "masked": self.masked,
            "skipped_lines": self.skipped_lines,
            "gaps": [[gap[0], gap[-1]] for gap in self.gaps],
            "causes": self.causes,
            "profiles": self.profiles,
            "first": [self._mismatch_dict(mismatch) for mismatch in self.first],
            "notes": self.notes,
        }

    def _mismatch_dict(self, m: Mismatch) -> dict[str, Any]:
        operand, result = self.model.operation.operand, self.model.operation.result
        flags = {"expected_flags": m.expected_flags, "got_flags": m.got_flags}
        return {
            "index": m.index,
            "line": m.line,
            "operands": [operand.hex(x) for x in m.operands],
            "operand_values": [show(operand, x) for x in m.operands],
            "expected": result.hex(m.expected),
            "expected_value": show(result, m.expected),
            "got": result.hex(m.got),
            "got_value": show(result, m.got),
            "ulps": m.ulps,
            "cause": self.cause(m),
        } | ({} if m.got_flags is None else flags)

    def __str__(self) -> str:
        flushing = " for a device that may flush" * self.standard.may_flush
        rules = f", by the {self.standard.accept} rules{flushing}" * self.standard.is_cts
        share = f" ({100 * self.mismatches / self.cases:.3g}%)" if self.mismatches else ""
        counts = f"{_count(self.cases, 'case', 's')}, {_count(self.mismatches, 'mismatch', 'es')}"
        lines = [f"Device: {self.device}"] * bool(self.device)
        lines += [*self.notes, f"{self.model}{rules}: {counts}{share}"]
        if self.undefined:
            lines.append(f"Not judged, being undefined in this profile: {self.undefined:,}")
        if self.tolerated:
            lines.append(f"Not exact, but accepted: {self.tolerated:,}")
        if self.masked:
            lines.append(f"Not judged, being masked: {self.masked:,}")
        if self.skipped_lines:
            lines.append(f"Lines skipped as titles or chatter: {self.skipped_lines:,}")
        lines += [f"Missing between shards: cases {gap[0]} to {gap[-1]}" for gap in self.gaps]
        if self.first:
            lines += ["", "First mismatches:"]
            lines += [line for mismatch in self.first for line in self._mismatch_lines(mismatch)]
        if self.mismatches:
            lines += ["", "Mismatches by cause:"]
            width = len(f"{self.mismatches:,}") + 2
            lines += [f"{count:>{width},}  {cause}" for cause, count in self.causes.items()] + [""]
        aside = ", flags aside" * ("exception flags" in self.causes)
        lines.append(
            f"Profiles that give every result{aside}: {', '.join(self.profiles) or 'none'}"
        )
        return "\n".join(lines)

    __repr__ = __str__

    def _mismatch_lines(self, m: Mismatch) -> list[str]:
        operand, result = self.model.operation.operand, self.model.operation.result
        place = f"case {m.index}" if m.line is None else f"line {m.line}"
        expected, got = (
            show_with_bits(result, value) + ("" if flags is None else f", flags {_flags(flags)}")
            for value, flags in ((m.expected, m.expected_flags), (m.got, m.got_flags))
        )
        return [
            f"  {place}: {self.cause(m)}",
            f"    operands  {'  '.join(show_with_bits(operand, x) for x in m.operands)}",
            f"    expected  {expected}",
            f"    got       {got}" + (f", {m.ulps:+,} ulp" if m.ulps else ""),
        ]


def _count(number: int, noun: str, plural: str) -> str:
    return f"{number:,} {noun}{plural * (number != 1)}"


def _flags(flags: int) -> str:
    names = [str(flag.name).lower() for flag in Flag if flags & flag]
    return f"{flags:02x}" + f" ({', '.join(names)})" * bool(names)
