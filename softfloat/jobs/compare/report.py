"""The report of `compare`, as text and as JSON."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from softfloat.codegen.rewriter import Site
from softfloat.jobs.compare.differences import Census, Difference, WrongValue
from softfloat.jobs.compare.findings import Finding
from softfloat.jobs.compare.kernel_checks import UNKNOWN_GROUP
from softfloat.jobs.compare.open_sites import OpenSite
from softfloat.jobs.compare.ruling import ALLOWED, CHANGED_BY_COMPILER, IDENTICAL, MISPLACED_TRUST
from softfloat.reports.checks import Check
from softfloat.reports.statistics import INTEGER
from softfloat.reports.wording import Printed, counted, summary_counts
from softfloat.spec import literals
from softfloat.spec.formats import Array, Float
from softfloat.tolerance.numbers import signed_ulps

_WITNESS = ("allowed", "operands", "expected", "got", "ulps", "cause")
_UNSEEN = "no trace shows {0.operation} at fault, but the device matches only with it replaced"
_BRIEF = 200e-6  # seconds; the launch itself may be most of a time below this
_WITNESSES_SHOWN = 12  # in text; further sites get one line each


class BufferReport(NamedTuple):
    """This is the part of a comparison's report that concerns one buffer."""

    position: int
    name: str
    changed: bool  # by the model or by the device
    difference: Difference
    census: Census = Census(0, 0)  # of the expected values

    @property
    def spread(self) -> dict[str, int]:
        """Returns how many values differ by each range of ULPs, allowed ones included."""
        return self.difference.inexact.spread()

    def to_dict(self) -> dict[str, Any]:
        found = self.difference
        return {
            "position": self.position,
            "name": self.name,
            "changed": self.changed,
            "values": found.values,
            "nans": self.census.nans,
            "mismatches": found.mismatches,
            "tolerated": found.tolerated,
            "largest_ulp": found.largest,
            "spread": self.spread,
            "first": [_mismatch_dict(mismatch) for mismatch in found.first],
        }

    def lines(self) -> list[str]:
        found = self.difference
        if not self.changed:
            return [f"  {self.name}: unchanged"]
        head = f"  {self.name}: {summary_counts(found.values, 'value', found.mismatches)}"
        head += f", {found.tolerated:,} within the allowance" if found.tolerated else ""
        lines = [f"{head}; {counted(self.census.nans, 'NaN')}" if self.census.nans else head]
        for _, place, fmt, expected, got in found.first:
            error = signed_ulps(fmt, expected, got) if isinstance(fmt, Float) else None
            lines.append(
                f"    {self.name}{place}: expected {literals.show_with_bits(fmt, expected)}, "
                f"got {literals.show_with_bits(fmt, got)}" + (f", {error:+,} ulp" if error else "")
            )
        if self.spread.keys() - {INTEGER}:
            spread = "; ".join(f"{kind}: {count:,}" for kind, count in self.spread.items())
            largest = f"; the largest is {found.largest:,} ulp" if found.largest > 2 else ""
            lines.append(f"    errors of {spread}{largest}")
        return lines


@dataclass(repr=False)
class Comparison(Printed):
    """A comparison is true if it is identical, or if `accept` or `ulp` lets it pass."""

    kernel: str
    entry: str
    device: str
    model: str  # the profile
    global_size: Sequence[int]
    local_size: Sequence[int]
    offset: Sequence[int] | None = None  # the global offset, if it is not zero
    launch: int | None = None  # its number, if it is from a recording
    is_recorded: bool = False
    refusal: str | None = None  # why the kernel was not run
    against: str | None = None  # the device whose results are the expected ones, if any
    verdict: str | None = None  # identical, allowed or wrong
    reason: str = ""  # for the verdict, or for the lack of one
    cause: str | None = None  # if one cause accounts for all the buffers
    buffers: list[BufferReport] = field(default_factory=list)
    expected: list[Array | None] = field(default_factory=list)  # None for a scalar or a Local
    got: list[Array | None] = field(default_factory=list)
    accept: str = "exact"
    ulp: float = 0  # the allowance
    settings: list[str] = field(default_factory=list)  # the options that affect what matches
    inputs: str | None = None  # a digest of the arguments and the range
    varies: str | None = None  # how its results were seen to vary
    moved_nans: int = 0  # those that no site gave and that differ, if nothing else does
    seconds: float | None = None  # of one launch of the kernel as run, by the device's timer
    operations: int = 0  # the executions of sites that were traced and judged
    fmuladd: str | None = None  # fused, unfused, mixed or either; None if that is not known
    unmodelled: list[Site] = field(default_factory=list)  # no rewrite can replace these
    sites: list[Site] = field(
        default_factory=list
    )  # those that differ, each a `Finding` if seen to
    instructions: dict[int, str] = field(default_factory=dict)  # of sites with no source line
    open_sites: list[OpenSite] = field(default_factory=list)
    pin_options: list[str] = field(default_factory=list)  # these leave devices no choice there
    pin_slowdown: float | None = None  # these two are like `slowdown` and `slowdown_in_integers`
    pin_slowdown_in_integers: float | None = None
    rewrite_options: list[str] = field(default_factory=list)  # these make the device match
    remainder: int = 0  # the mismatches that they leave
    slowdown: float | None = None  # of that rewrite, by the device's timer
    slowdown_in_integers: float | None = None  # of the smallest rewrite, if --trust is cheaper
    runs: int = 0  # the device's launches, if it differs
    notes: list[str] = field(default_factory=list)

    @property
    def mismatches(self) -> int:
        return sum(buffer.difference.mismatches for buffer in self.buffers)

    @property
    def values(self) -> int:
        """Returns how many values were compared, in the buffers that changed."""
        return sum(buffer.difference.values for buffer in self.buffers if buffer.changed)

    @property
    def nans(self) -> int:
        """Returns how many of the results that are expected are NaNs."""
        return sum(buffer.census.nans for buffer in self.buffers)

    @property
    def problem(self) -> str | None:
        """Says why the kernel and its arguments can give no verdict, or returns None."""
        if self.refusal:
            return self.refusal
        if self.varies == UNKNOWN_GROUP:
            return f"the results may vary {self.varies}"
        if self.varies:
            return f"the results vary {self.varies}: look for a race or for atomics"
        if not (self.is_recorded or any(buffer.changed for buffer in self.buffers)):
            return "the kernel changed no buffer, so nothing was checked"
        if self.moved_nans:
            return (
                f"the bits differ in {counted(self.moved_nans, 'NaN')} that no operation made. "
                "If those carry integers, give --nan-bits, or declare them as integers"
            )
        are_all_nans = 0 < self.nans == sum(buffer.census.changed for buffer in self.buffers)
        if are_all_nans and not self.mismatches and "nan-bits" not in self.settings:
            return "every result is a NaN, so nothing was checked: give other arguments"
        return None

    @property
    def ok(self) -> bool:
        is_within_ulp = bool(self.ulp) and not (self.mismatches or self.problem)
        is_accepted = self.verdict == ALLOWED and self.accept == "cts"
        return self.verdict == IDENTICAL or is_accepted or is_within_ulp

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints."""
        plain = (
            "kernel entry launch device against model global_size local_size offset ok verdict "
            "reason cause problem values nans operations mismatches fmuladd seconds accept ulp "
            "pin_options pin_slowdown pin_slowdown_in_integers rewrite_options remainder slowdown "
            "slowdown_in_integers runs notes"
        )
        return {name: getattr(self, name) for name in plain.split()} | {
            "varies": self.varies is not None,
            "buffers": [buffer.to_dict() for buffer in self.buffers],
            "unmodelled": [site._asdict() for site in self.unmodelled],
            "sites": [_site_dict(site) for site in self.sites],
            "open_sites": [site._asdict() | {"choice": choice} for site, choice in self.open_sites],
            "checks": [check.to_dict() for check in self.checks()],
        }

    def checks(self) -> Iterator[Check]:
        """Yields a check for each buffer, for a gate in CI."""
        if self.refusal:
            yield Check(" ".join([self.entry, *self.settings]), 0, 0, error=self.refusal)
        for buffer in self.buffers:
            found = buffer.difference
            differs = bool(found.mismatches or found.tolerated)
            yield Check(
                " ".join([self.entry, buffer.name, *self.settings]),
                found.values,
                found.mismatches,
                failing=found.wrong.failing(found.mismatches),
                operands=self.inputs,
                measures=found.wrong.measures(),
                verdict=self.verdict if differs or self.problem else IDENTICAL,
                accepted=self.ok and differs,
                error=self.problem,
                text=None if not found.mismatches else str(self),
            )

    def __str__(self) -> str:
        if self.refusal:
            return f"{self.kernel}\nNo verdict: {self.refusal}"
        sizes = (" x ".join(map(str, size)) for size in (self.global_size, self.local_size))
        start = f", from {', '.join(map(str, self.offset))}" if self.offset else ""
        counts = summary_counts(self.values, "value", self.mismatches)
        lines = [
            f"Device: {self.device}",
            f"Against: {self.against}" if self.against else f"Model: {self.model}",
            "Range: {}, in groups of {}".format(*sizes) + start,
            f"{self.kernel}, {self.entry}: {counts}; {counted(self.nans, 'NaN')}",
            *(line for buffer in self.buffers for line in buffer.lines()),
            *self.notes,
            *self._about_open_sites(),
            *self._about_sites(),
        ]
        verdict = f"Verdict: {self.verdict}." if self.verdict else "No verdict:"
        reason = self.reason[:1].upper() + self.reason[1:] if self.verdict else self.reason
        hint = ""
        if self.verdict == ALLOWED and not self.ok:
            hint = "; --accept cts makes that a pass"
        elif self.ok and self.verdict != IDENTICAL and not self.mismatches:
            hint = f". It passes, since every value is within --ulp {self.ulp:g}"
        return "\n".join([*lines, f"{verdict} {reason}{hint}"])

    def _about_open_sites(self) -> Iterator[str]:
        if self.open_sites:
            yield "Devices can differ here, since the language leaves it open:"
            lines = [f"  {_named(site)}: {site.operation} {x}" for site, x in self.open_sites]
            lines = list(dict.fromkeys(lines))  # clspv tells no columns
            yield from lines[:_WITNESSES_SHOWN]
            if (more := len(lines) - _WITNESSES_SHOWN) > 0:
                yield f"  and {counted(more, 'more site')}"
            yield from self._about_pinning("every device")

    def _about_sites(self) -> Iterator[str]:
        if self.cause and self.cause not in self.reason:
            yield f"Cause: {self.cause}"
        if self.sites:
            judged = f", of {counted(self.operations, 'operation')} judged" * bool(self.operations)
            yield "The devices part here:" if self.against else f"These differ{judged}:"
        by_gravity = sorted(self.sites, key=lambda site: isinstance(site, Finding) and site.allowed)
        for position, site in enumerate(by_gravity):
            summary, *witness = (
                site.lines() if isinstance(site, Finding) else [_UNSEEN.format(site)]
            )
            yield f"  {_named(site)}: {summary}"
            if shown := self.instructions.get(site.number):
                yield f"    {shown[:200]}"
            yield from (f"  {line}" for line in witness if position < _WITNESSES_SHOWN)
        if self.against:
            yield from self._about_pinning("both")
        aim = f"mends all but {self.remainder:,}" if self.remainder else "makes this device match"
        yield from self._command(f"A rewrite that {aim}:", self.rewrite_options)
        if self.slowdown and self.seconds:
            is_brief = self.slowdown * self.seconds < _BRIEF
            is_untried = "--trust" not in self.rewrite_options and self.cause != MISPLACED_TRUST
            hint = "; a larger range may show that --trust costs less" * (is_brief and is_untried)
            yield _cost(self.slowdown, self.slowdown_in_integers) + hint

    def _about_pinning(self, devices: str) -> Iterator[str]:
        yield from self._command(f"To pin those results on {devices}:", self.pin_options)
        if self.pin_slowdown:
            yield _cost(self.pin_slowdown, self.pin_slowdown_in_integers)
        if "--trust" in self.pin_options:
            yield "  Each further device needs its own --trust in that command"

    def _command(self, heading: str, options: list[str]) -> list[str]:
        command = shlex.join(["softfloat", "rewrite", self.kernel, *options])
        return [heading, f"  {command}"] if options else []


def _cost(slowdown: float, in_integers: float | None) -> str:
    cost = f"  With that, the kernel took {slowdown:.2f} times as long"
    return f"{cost}; with no --trust, at best {in_integers:.2f}" if in_integers else cost


def _named(site: Site) -> str:
    """Returns where a site is in the source, or else in the module."""
    column = f":{site.column}" if site.column else ""
    where = f"{site.file}:{site.line}{column}, " if site.file else ""
    return f"{where}in {site.function}, line {site.line}"


def _site_dict(site: Site) -> dict[str, Any]:
    if isinstance(site, Finding):
        return site.to_dict()
    return site._asdict() | dict.fromkeys(_WITNESS) | {"cause": CHANGED_BY_COMPILER}


def _mismatch_dict(mismatch: WrongValue) -> dict[str, Any]:
    offset, place, fmt, expected, got = mismatch
    return {
        "index": place,
        "offset": offset,
        "expected": fmt.hex(expected),
        "expected_value": literals.show(fmt, expected),
        "got": fmt.hex(got),
        "got_value": literals.show(fmt, got),
        "ulps": signed_ulps(fmt, expected, got),
    }
