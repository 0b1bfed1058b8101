"""Gives the report of a check, as text and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from softfloat.checker.causes import ABSENT, NOT_DIAGNOSED
from softfloat.checker.evidence import Evidence, Observations
from softfloat.errors import SoftfloatError
from softfloat.model.models import Model
from softfloat.reports.accuracy import Accuracy
from softfloat.reports.plot import write_plot
from softfloat.reports.statistics import ErrorStatistics
from softfloat.reports.wording import Printed, counted, shown_outputs, summary_counts
from softfloat.spec.formats import Format
from softfloat.spec.literals import show, show_with_bits
from softfloat.system.files import PathLike
from softfloat.tolerance.grading import Tolerance


@dataclass(frozen=True)
class Mismatch:
    """A mismatch is one failing case. Its numbers are bit patterns."""

    index: int
    line: int | None
    operands: tuple[int, ...]
    expected_results: tuple[int, ...]  # one for each output
    got_results: tuple[int, ...]
    ulps: int | None  # how far `got` lies above `expected`; None unless both are numbers
    observations: Observations = field(repr=False, compare=False)
    expected_flags: int | None = None
    got_flags: int | None = None
    has_operands: bool = True  # false if the operands had unknown digits too

    @property
    def expected(self) -> int:
        return self.expected_results[0]

    @property
    def got(self) -> int:
        return self.got_results[0]


@dataclass(repr=False)
class Report(Printed):
    """A report is true if nothing mismatched. Reports on parts of the same job add up."""

    model: Model
    tolerance: Tolerance
    candidates: dict[str, Model]  # the models that give every result, by name
    evidence: Evidence = field(compare=False)
    show: int = 5  # how many mismatches to list in `first`
    fpus: list[str] | None = None  # the FPUs that give every bit; None if none was tried
    cases: int = 0
    mismatches: int = 0
    undefined: int = 0  # cases that the profile leaves to the device
    tolerated: int = 0  # cases that differ from the exact result, but that the CTS accepts
    overlooked: int = 0  # those of them that break a limit of the specification
    masked: int = 0  # cases under a NumPy mask, which are not among `cases`
    skipped_lines: int = 0  # titles and chatter
    gaps: list[range] = field(default_factory=list)  # the numbers of the cases between shards
    first: list[Mismatch] = field(default_factory=list)
    errors: ErrorStatistics = field(default_factory=ErrorStatistics)  # of diagnosed mismatches
    accuracy: Accuracy | None = None  # the errors from the real value, if they are measured
    wrong_flags: int = 0  # diagnosed mismatches with wrong flags, whatever their values
    has_flags: bool = False  # whether any flags were compared
    operands: str | None = field(default=None, compare=False)  # a digest, for a baseline
    notes: list[str] = field(default_factory=list)
    device: str | None = None  # the device that `run` used
    code: str | None = None  # whose code `run` ran there

    def __bool__(self) -> bool:
        return self.ok

    @property
    def ok(self) -> bool:
        return self.mismatches == 0

    def require_a_verdict(self) -> None:
        """Raises an error if every case was undefined, so that nothing was checked."""
        if self.undefined == self.cases > 0 and not self.has_flags:
            raise SoftfloatError(
                f"no result was judged: {self.model} leaves every case undefined, "
                "and no exception flags were compared"
            )

    @property
    def max_ulp(self) -> float | None:
        """Returns the largest distance from the real value in ULPs, or None if none is measured."""
        return self.accuracy.largest[0] if self.accuracy else None

    @property
    def max_ulp_operands(self) -> tuple[int, ...] | None:
        """Returns the bit patterns of the operands at which the error is `max_ulp`."""
        case = self.accuracy.largest[1] if self.accuracy else None
        return case.operands if case else None

    @property
    def unmeasured(self) -> dict[str, int]:
        """Returns how many results differ but are left out of `max_ulp`, by the reason."""
        return self.accuracy.unmeasured if self.accuracy else {}

    def write_plot(self, path: PathLike) -> None:
        """Draws the errors in a file. The check must have been told to keep them for a plot."""
        assert self.accuracy
        lines = ["; ".join(filter(None, [self.device, self.code])), self._headline()]
        title = "\n".join(filter(None, [*lines, *self.accuracy.lines(self.cases)]))
        # Relaxed maths allows no one number of ULPs, so its plot has no line.
        allowance = 0 if self.tolerance.is_relaxed else self.accuracy.meter.allowance
        write_plot(path, self.accuracy, title, allowance)

    @property
    def profiles(self) -> list[str]:
        """Returns the names of the profiles that give every result."""
        return [] if self.undefined == self.cases > 0 else list(self.candidates)

    @property
    def causes(self) -> dict[str, int]:
        """Returns the number of mismatches for each cause, the commonest first."""
        counts = Counter[str]()
        for observations, cause in self._named().items():
            counts[cause] += self.evidence.tally[observations]
        counts[NOT_DIAGNOSED] = self.mismatches - counts.total()
        return dict(sorted((+counts).items(), key=lambda item: (-item[1], item[0])))

    @property
    def also_fit(self) -> list[str]:
        """Returns the mechanisms that are not among `causes`, but would explain every mismatch."""
        named = self.causes
        return [cause for cause in self.evidence.mechanisms_that_fit_all() if cause not in named]

    def cause(self, mismatch: Mismatch) -> str:
        """Returns the cause of one of the mismatches in `first`."""
        return self._named()[mismatch.observations]

    def _named(self) -> dict[Observations, str]:
        return self.evidence.causes(set(self.candidates.values()))

    def add(self, other: Report) -> None:
        """Adds the report on another part of the same job."""
        self.device = other.device
        self.cases += other.cases
        self.mismatches += other.mismatches
        self.undefined += other.undefined
        self.tolerated += other.tolerated
        self.overlooked += other.overlooked
        self.evidence.add(other.evidence)
        self.candidates = {
            name: model for name, model in self.candidates.items() if name in other.candidates
        }
        self.fpus = self.fpus and [fpu for fpu in self.fpus if fpu in (other.fpus or ())]
        self.first = sorted(self.first + other.first, key=lambda m: m.index)[: self.show]
        self.errors.add(other.errors)
        if self.accuracy and other.accuracy:
            self.accuracy.add(other.accuracy)
        self.wrong_flags += other.wrong_flags
        self.has_flags |= other.has_flags
        self.notes += [note for note in other.notes if note not in self.notes]

    def to_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints."""
        named, formats = self._named(), self.model.operation.signature.input_formats
        worst = self.max_ulp_operands
        return {
            "device": self.device,
            "code": self.code,
            "operation": str(self.model.operation),
            "profile": self.model.profile,
            "ftz": self.tolerance.may_flush if self.tolerance.is_cts else self.model.rules.ftz,
            "rounding": self.model.rules.rounding,
            "fpu": self.model.rules.fpu.name,
            "accept": self.tolerance.accept,
            "nan_bits": self.tolerance.nan_bits,
            "cases": self.cases,
            "mismatches": self.mismatches,
            "undefined": self.undefined,
            "tolerated": self.tolerated,
            "overlooked": self.overlooked,
            "max_ulp": self.max_ulp,
            "max_ulp_operands": worst and list(map(Format.hex, formats, worst)),
            "unmeasured": self.unmeasured,
            "masked": self.masked,
            "skipped_lines": self.skipped_lines,
            "gaps": [[gap[0], gap[-1]] for gap in self.gaps],
            "causes": self.causes,
            "also_fit": self.also_fit,
            "profiles": self.profiles,
            "fpus": self.fpus,
            "first": [
                self._mismatch_dict(m) | {"cause": named[m.observations]} for m in self.first
            ],
            "notes": self._all_notes(),
            "failing": self.errors.failing(self.mismatches),
            "operands": self.operands,
            "flags": self.has_flags,
            "measures": self.errors.measures() | {"flags": {"wrong flags": self.wrong_flags}},
        }

    def _mismatch_dict(self, m: Mismatch) -> dict[str, Any]:
        inputs, outputs = self.model.operation.signature
        operands = list(zip((port.format for port in inputs), m.operands, strict=True))
        found: dict[str, Any] = {
            "index": m.index,
            "line": m.line,
            "operands": [fmt.hex(x) for fmt, x in operands] if m.has_operands else None,
            "operand_values": [show(fmt, x) for fmt, x in operands] if m.has_operands else None,
        }
        for side, results in (("expected", m.expected_results), ("got", m.got_results)):
            is_known = m.has_operands if side == "expected" else not absence(m.observations)
            keys = [side, *(f"{side}_{port.name}" for port in outputs[1:])]
            for key, (_, fmt), x in zip(keys, outputs, results, strict=True):
                found[key] = fmt.hex(x) if is_known else None
                found[f"{key}_value"] = show(fmt, x) if is_known else None
        found["ulps"] = m.ulps
        if m.got_flags is not None:
            found |= {"expected_flags": m.expected_flags, "got_flags": m.got_flags}
        return found

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        if self.device:
            yield f"Device: {self.device}"
        if self.code:
            yield f"Code: {self.code}"
        yield from self._all_notes()
        yield self._headline()
        for title, count in (
            ("Not judged, being undefined in this profile", self.undefined),
            ("Not judged, being masked", self.masked),
            ("Not exact, but accepted", self.tolerated),
            ("Lines skipped as titles or chatter", self.skipped_lines),
        ):
            if count:
                yield f"{title}: {count:,}"
        if self.accuracy:
            yield from self.accuracy.lines(self.cases)
        if self.undefined == self.cases > 0:
            yield "So no result was judged"
        yield from (f"Missing between shards: cases {gap[0]} to {gap[-1]}" for gap in self.gaps)
        if self.first:
            yield from ("", "First mismatches:")
            named = self._named()
            for mismatch in self.first:
                yield from self._mismatch_lines(mismatch, named[mismatch.observations])
        if self.mismatches:
            yield from ("", "Mismatches by cause:")
            width = len(f"{self.mismatches:,}") + 2
            yield from (f"{count:>{width},}  {cause}" for cause, count in self.causes.items())
            if others := self.also_fit:
                yield f"Other causes that fit as well: {', '.join(others)}"
            yield ""
        if self.fpus or (self.fpus is not None and self.ok):
            yield f"FPUs that match bit for bit: {', '.join(self.fpus) or 'none'}"
        yield f"Profiles that give every result: {', '.join(self.profiles) or 'none'}"

    def _all_notes(self) -> list[str]:
        """Returns the notes, with a warning if the CTS passed results that OpenCL forbids."""
        if not self.overlooked:
            return self.notes
        results = counted(self.overlooked, "result")
        warning = f"{results} broke the OpenCL specification, and passed only because the CTS"
        return [*self.notes, f"{warning} does not look"]

    def _headline(self) -> str:
        return f"{self._title()}: {summary_counts(self.cases, 'case', self.mismatches)}"

    def _title(self) -> str:
        if not self.tolerance.is_cts:
            return str(self.model)
        flushing = " for a device that may flush" if self.tolerance.may_flush else ""
        return f"{self.model}, by the {self.tolerance.accept} rules{flushing}"

    def _mismatch_lines(self, m: Mismatch, cause: str) -> Sequence[str]:
        inputs, outputs = self.model.operation.signature
        operands = (show_with_bits(p.format, x) for p, x in zip(inputs, m.operands, strict=True))
        got = absence(m.observations) or shown_outputs(outputs, m.got_results, m.got_flags)
        heading = f"  {f'case {m.index}' if m.line is None else f'line {m.line}'}: {cause}"
        if not m.has_operands:
            return [heading, f"    operands  {got}"]
        return [
            heading,
            f"    operands  {'  '.join(operands)}",
            f"    expected  {shown_outputs(outputs, m.expected_results, m.expected_flags)}",
            f"    got       {got}" + (f", {m.ulps:+,} ulp" if m.ulps else ""),
        ]


def absence(observations: Observations) -> str | None:
    """Returns what to show in place of a result that is absent, or None if it is there."""
    return next((ABSENT[cause] for _, cause in observations if cause in ABSENT), None)
