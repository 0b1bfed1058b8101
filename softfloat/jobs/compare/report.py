"""The report of `compare`, as text and as JSON."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from softfloat.codegen.rewriter import Site
from softfloat.jobs.compare.differences import Difference, WrongValue
from softfloat.reports.checks import Check
from softfloat.reports.statistics import INTEGER
from softfloat.reports.wording import Printed, summary_counts
from softfloat.spec import literals
from softfloat.spec.formats import Array, Float
from softfloat.tolerance.numbers import signed_ulps

_LEFT_OPEN = {
    r"^fpto[su]i|convert_u?(char|short|int|long)(?!\d*_sat)": "the cast of a float out of range",
    "min|max|clamp": "which of two zeros is the greater, and min, max and clamp of a NaN",
}


class BufferReport(NamedTuple):
    """This is the part of a comparison's report that concerns one buffer."""

    position: int
    name: str
    changed: bool  # by the model or by the device
    difference: Difference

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
        lines = [f"{head}, {found.tolerated:,} within the allowance" if found.tolerated else head]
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
    """A comparison is true if the kernel changed a buffer, the same way each time, and rightly."""

    kernel: str
    entry: str
    device: str
    model: str  # the profile, and where it ran
    buffers: list[BufferReport] = field(default_factory=list)
    expected: list[Array | None] = field(default_factory=list)  # None for a scalar or a Local
    got: list[Array | None] = field(default_factory=list)
    ulp: float = 0  # the allowance
    settings: list[str] = field(default_factory=list)  # the options that affect what matches
    inputs: str | None = None  # a digest of the arguments and the range
    varies: str | None = None  # how its results were seen to vary
    fmuladd: str | None = None  # fused, unfused, mixed or either; None if that is not known
    unmodelled: list[Site] = field(default_factory=list)
    sites: list[Site] = field(default_factory=list)  # the sites to blame
    instructions: dict[int, str] = field(default_factory=dict)  # of sites with no source line
    rewrite_options: list[str] = field(default_factory=list)  # these make the device match
    remainder: int = 0  # the mismatches that no rewrite mends
    slowdown: float | None = None  # of that rewrite, by the device's timer
    runs: int = 0  # how many launches it took to find the sites
    notes: list[str] = field(default_factory=list)

    @property
    def mismatches(self) -> int:
        return sum(buffer.difference.mismatches for buffer in self.buffers)

    @property
    def problem(self) -> str | None:
        """Says why there is no verdict on the device, or returns None if there is one."""
        if self.varies:
            return f"the results vary {self.varies}: look for a race or for atomics"
        if not any(buffer.changed for buffer in self.buffers):
            return "the kernel changed no buffer, so nothing was checked"
        return None

    @property
    def ok(self) -> bool:
        return not self.mismatches and not self.problem

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints."""
        plain = ("kernel", "entry", "device", "model", "ok", "problem", "mismatches", "fmuladd")
        return {name: getattr(self, name) for name in plain} | {
            "varies": self.varies is not None,
            "buffers": [buffer.to_dict() for buffer in self.buffers],
            "unmodelled": [site._asdict() for site in self.unmodelled],
            "sites": [site._asdict() for site in self.sites],
            "rewrite_options": self.rewrite_options,
            "ulp": self.ulp,
            "remainder": self.remainder,
            "slowdown": self.slowdown,
            "runs": self.runs,
            "notes": self.notes,
            "checks": [check.to_dict() for check in self._checks()],
        }

    def _checks(self) -> Iterator[Check]:
        """Yields a check for each buffer, for a gate in CI."""
        for buffer in self.buffers:
            found = buffer.difference
            yield Check(
                " ".join([self.entry, buffer.name, *self.settings]),
                found.values,
                found.mismatches,
                failing=found.wrong.failing(found.mismatches),
                operands=self.inputs,
                measures=found.wrong.measures(),
                error=self.problem,
                text=None if not found.mismatches else str(self),
            )

    def _blamed(self, site: Site) -> str:
        shown = self.instructions.get(site.number)
        return f"  {named(site)}\n      {shown[:200]}" if shown else f"  {named(site)}"

    def _about_builtins(self) -> Iterator[str]:
        """Yields the lines about the builtins that the model does not define."""
        lines: dict[str, dict[int, None]] = {}
        for site in self.unmodelled:
            lines.setdefault(site.operation, {})[site.line] = None
        listed = (
            f"{name} ({'line' if len(at) == 1 else 'lines'} {', '.join(map(str, at))})"
            for name, at in lines.items()
        )
        if lines:
            yield f"The model does not define {', '.join(listed)}"
        if lines and self.mismatches:
            largest = max(buffer.difference.largest for buffer in self.buffers)
            yield (
                "--ulp N allows an error of N in the buffers' floats, and in their integers of "
                "8 or 16 bits" + (f"; the largest here is {largest:,}" if largest else "")
            )

    def __str__(self) -> str:
        values = sum(buffer.difference.values for buffer in self.buffers if buffer.changed)
        lines = [
            f"Device: {self.device}",
            f"Model: {self.model}",
            f"{self.kernel}, {self.entry}: {summary_counts(values, 'value', self.mismatches)}",
            *(line for buffer in self.buffers for line in buffer.lines()),
            *self.notes,
            *self._about_builtins(),
        ]
        if self.problem:
            lines.append(f"No verdict: {self.problem}")
        if self.sites:
            command = shlex.join(["softfloat", "rewrite", self.kernel, *self.rewrite_options])
            aim = (
                f"mends all but {self.remainder:,}" if self.remainder else "makes this device match"
            )
            lines += ["To blame, and nothing else:", *map(self._blamed, self.sites)]
            lines += [
                f"(OpenCL leaves open {what}, so such values may be no fault of the device.)"
                for spelling, what in _LEFT_OPEN.items()
                if any(re.search(spelling, site.what) for site in self.sites)
            ]
            lines += [f"The smallest rewrite that {aim}:", f"  {command}"]
        return "\n".join(lines)


def named(site: Site) -> str:
    """Returns a site's place in the source and its operation, as reports show them."""
    where = f"{site.file}:{site.line}:{site.column}" if site.file else f"line {site.line}"
    spelled = "" if site.what == site.operation else f" ({site.what})"
    return f"{where}, in {site.function}: {site.operation}{spelled}"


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
