"""Sums up what a survey's measurements say about the device."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from softfloat.codegen.rewriter.builtins import BY_DEFAULT
from softfloat.jobs.survey.readings import Reading, Route
from softfloat.reports.checks import Check
from softfloat.reports.wording import Printed, counted
from softfloat.spec.formats import FLOATS, Format
from softfloat.spec.profiles import PROFILES

WIDTH = 100
_LISTED = 6  # operations of one function, before the rest are only counted


def _flushing(reading: Reading) -> str:
    """Says whether the operation keeps subnormal results."""
    if reading.flushed == reading.subnormals:
        return "flushed"
    return "some flushed" if reading.flushed else "kept"


def _fusing(reading: Reading) -> str:
    """Says whether fma is fused, and else how it rounds."""
    if not reading.inexact:
        return "fused"
    return "unfused" if "unfused" in reading.check.causes else _rounding(reading)


def _rounding(reading: Reading) -> str:
    """Says how the operation rounds, or how often and how far it is off."""
    if not reading.inexact:
        return "exact only on normals" if reading.check.mismatches else "correctly rounded"
    for profile in reading.profiles:
        if profile.startswith("exact"):
            return f"rounded {profile.split()[-1]}"
    return f"{reading.inexact / reading.normals:.1%} off, to {reading.ulps:.3g} ulp"


# A row of the table: the function whose readings answer it, and how.
_QUESTIONS: dict[str, tuple[str, Callable[[Reading], str]]] = {
    "subnormals": ("mul", _flushing),
    "fma": ("fma", _fusing),
    "div": ("div", _rounding),
    "sqrt": ("sqrt", _rounding),
}


@dataclass(frozen=True, repr=False)
class Survey(Printed):
    """A survey is true if every operation that ran gave the exact results."""

    device: str
    readings: Sequence[Reading]

    def __bool__(self) -> bool:
        return self.ok

    @property
    def ok(self) -> bool:
        return all(reading.check.ok for reading in self.readings)

    @property
    def errors(self) -> dict[str, str]:
        """Returns the error of each operation that crashed, hung or did not compile."""
        return {r.check.name: r.check.error for r in self.readings if r.check.error}

    @property
    def floats(self) -> dict[str, dict[str, str]]:
        """Returns, for each float type that the device has, the answer to each question."""
        table = {
            str(fmt): {
                question: answer(reading)
                for question, (function, answer) in _QUESTIONS.items()
                if (reading := self._reading(function, fmt))
            }
            for fmt in FLOATS
        }
        return {name: answers for name, answers in table.items() if answers}

    @property
    def libclc(self) -> dict[str, list[str]]:
        """Returns, for each operation with a libclc fault, the profiles that give its results."""
        found = {}
        for reading in self._inexact:
            names = {profile.split()[0] for profile in reading.profiles}
            if names and "exact" not in names:
                found[reading.check.name] = [name for name in PROFILES if name in names]
        return found

    @property
    def cts_failures(self) -> list[Reading]:
        """Returns the operations that fail the CTS. Types of up to 32 bits may lack subnormals."""
        tried = (
            self._reading(_QUESTIONS["subnormals"][0], fmt) for fmt in FLOATS if fmt.bits <= 32
        )
        flushing = {r.operation.result for r in tried if r and r.flushed}
        # The CTS calls builtins, and so never meets the instruction beside one.
        called = {r.operation for r in self.readings if r.route is Route.BUILTIN}
        return [
            r
            for r in self._inexact
            if r.route is Route.BUILTIN or r.operation not in called
            if (r.cts_failures_flushing if flushing & {*r.operation.types} else r.cts_failures)
        ]

    @property
    def rewrite_options(self) -> list[str] | None:
        """Returns the options that replace every inexact operation, or None if none is inexact."""
        if not (functions := {reading.operation.function.name for reading in self._inexact}):
            return None
        return [] if functions <= BY_DEFAULT else ["--all-ops"]

    def to_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints."""
        return {
            "device": self.device,
            "floats": self.floats,
            "ulps": {r.check.name: r.ulps for r in self.readings if r.normals},
            "libclc": self.libclc,
            "cts_failures": [reading.check.name for reading in self.cts_failures],
            "differs_among_others": [r.check.name for r in self.readings if r.differs_among_others],
            "rewrite_options": self.rewrite_options,
            "checks": [_gated(reading).to_dict() for reading in self.readings],
        }

    def __str__(self) -> str:
        ran = [reading for reading in self.readings if reading.check.cases]
        skipped = sum(bool(reading.check.skipped) for reading in self.readings)
        options = self.rewrite_options
        remedy = "nothing" if options is None else " ".join(["softfloat rewrite", *options])
        findings = {
            "Faults of libclc": self._libclc_in_words(),
            "Not exact": _listed(self._inexact),
            "Mostly wrong": _listed(r for r in ran if 2 * r.check.mismatches > r.check.cases),
            "Fails the CTS": _listed(self.cts_failures),
            "Needed to be exact": remedy,
        }
        if garbled := [reading for reading in self.readings if reading.differs_among_others]:
            findings["Differs among others"] = _listed(garbled)
        if self.errors:
            findings["Did not run"] = _listed(r for r in self.readings if r.check.error)
        lines = [
            f"Device: {self.device}",
            f"{counted(len(ran), 'operation')} ran: {len(ran) - len(self._inexact)} exact, "
            f"{len(self._inexact)} not. Skipped, for a type that the device lacks: {skipped}",
            "",
            *self._table(),
            "",
        ]
        margin = max(map(len, findings)) + 2
        for title, text in findings.items():
            indents = title.ljust(margin), " " * margin
            lines += textwrap.wrap(
                text,
                WIDTH,
                initial_indent=indents[0],
                subsequent_indent=indents[1],
                break_on_hyphens=False,
            )
        return "\n".join(lines)

    @property
    def _inexact(self) -> list[Reading]:
        return [reading for reading in self.readings if reading.check.mismatches]

    def _reading(self, function: str, fmt: Format) -> Reading | None:
        name = f"{function}.{fmt}"
        return next((r for r in self.readings if r.check.name == name and r.check.cases), None)

    def _table(self) -> Iterator[str]:
        columns = [["", *_QUESTIONS]]
        for name, answers in self.floats.items():
            columns.append([name, *(answers.get(question, "-") for question in _QUESTIONS)])
        padded = ([cell.ljust(max(map(len, column))) for cell in column] for column in columns)
        return ("  ".join(row).rstrip() for row in zip(*padded, strict=True))

    def _libclc_in_words(self) -> str:
        if not (found := self.libclc):
            return "none"
        votes = Counter(name for names in found.values() for name in names)
        best = [name for name in PROFILES if votes[name] == max(votes.values())]
        fitting = [operation for operation, names in found.items() if {*best} <= {*names}]
        builds = f"as the profile {' or '.join(best)} in {', '.join(fitting) or 'most operations'}"
        others = (f"as {fit[0]} in {name}" for name, fit in found.items() if name not in fitting)
        return "; ".join([builds, *others])


def _gated(reading: Reading) -> Check:
    """Returns the measurement's check, with the figures added that only a survey measures."""
    cts = {
        "CTS failures": reading.cts_failures,
        "CTS failures even if it may flush": reading.cts_failures_flushing,
    }
    own = {"cts": cts, "normal": {"largest error in ulp on normal numbers": reading.ulps}}
    return replace(reading.check, measures={**reading.check.measures, **own})


def _listed(readings: Iterable[Reading]) -> str:
    """Lists operations by their functions, as in "fma: f16, f32; div: f32"."""
    types = defaultdict(list)
    for reading in readings:
        function, _, rest = reading.check.name.partition(".")
        types[function].append(rest)
    for names in types.values():
        if len(names) > _LISTED:
            names[_LISTED - 1 :] = [f"and {len(names) - _LISTED + 1} more"]
    return "; ".join(f"{name}: {', '.join(rest)}" for name, rest in types.items()) or "nothing"
