"""Sums up what a survey's measurements say about the device."""

from __future__ import annotations

import shlex
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from softfloat.codegen.builtins.table import BY_DEFAULT
from softfloat.errors import SoftfloatError
from softfloat.jobs.survey.library import accuracy, accuracy_lines
from softfloat.jobs.survey.measurements import Measurement, Route
from softfloat.jobs.survey.wording import by_function, trust_findings, trust_options
from softfloat.jobs.vouching.voucher import Voucher
from softfloat.reports.checks import Check
from softfloat.reports.wording import Printed, aligned, counted
from softfloat.spec.formats import FLOATS, Format
from softfloat.spec.profiles import PROFILES
from softfloat.spec.trust import Trust

WIDTH = 100


def _flushing(m: Measurement) -> str:
    """Says whether the operation keeps subnormal results."""
    if m.flushed == m.subnormals:
        return "flushed"
    return "some flushed" if m.flushed else "kept"


def _fusing(m: Measurement) -> str:
    """Says whether fma is fused, and else how it rounds."""
    if not m.inexact:
        return "fused"
    return "unfused" if "unfused" in m.check.causes else _rounding(m)


def _rounding(m: Measurement) -> str:
    """Says how the operation rounds, or how often and how far it is off."""
    if not m.inexact:
        return "exact only on normals" if m.check.mismatches else "correctly rounded"
    for profile in m.profiles:
        if profile.startswith("exact"):
            return f"rounded {profile.split()[-1]}"
    return f"{m.inexact / m.normals:.1%} off, to {m.ulps:.3g} ulp"


# A row of the table: the function whose measurements answer it, and how.
_QUESTIONS: dict[str, tuple[str, Callable[[Measurement], str]]] = {
    "subnormals": ("mul", _flushing),
    "fma": ("fma", _fusing),
    "div": ("div", _rounding),
    "sqrt": ("sqrt", _rounding),
}


@dataclass(frozen=True, repr=False)
class Survey(Printed):
    """A survey is true if every operation was exact, or is of the library and passes the CTS."""

    device: str
    measurements: Sequence[Measurement]
    voucher: Voucher | str = "the device was not tried"  # or why there is none
    options: Sequence[str] = ()  # the user's, for the device's compiler

    def __bool__(self) -> bool:
        return self.ok

    @property
    def ok(self) -> bool:
        """Tells whether every operation passed, both alone and among others."""
        return all(check.ok for check in self._checks())

    @property
    def trust(self) -> Trust:
        """Returns what a rewrite may rely on this device for, or raises why it may not."""
        if isinstance(self.voucher, str):
            raise SoftfloatError(self.voucher)
        return replace(self.voucher.trust, origins=(self._word,))

    @property
    def errors(self) -> dict[str, str]:
        """Returns the error of each operation that crashed, hung or did not compile."""
        return {check.name: check.error for check in self._checks() if check.error}

    @property
    def floats(self) -> dict[str, dict[str, str]]:
        """Returns, for each float type that the device has, the answer to each question."""
        table = {
            str(fmt): {
                question: answer(m)
                for question, (function, answer) in _QUESTIONS.items()
                if (m := self._measurement(function, fmt))
            }
            for fmt in FLOATS
        }
        return {name: answers for name, answers in table.items() if answers}

    @property
    def accuracy(self) -> dict[str, dict[str, Any]]:
        """Returns the largest error and the CTS's allowance of each function of the library."""
        return accuracy(self._library)

    @property
    def libclc(self) -> dict[str, list[str]]:
        """Returns, for each operation with a libclc fault, the profiles that give its results."""
        found = {}
        for m in self._inexact:
            names = {profile.split()[0] for profile in m.profiles}
            if names and "exact" not in names:
                found[m.check.name] = [name for name in PROFILES if name in names]
        return found

    @property
    def cts_failures(self) -> list[Measurement]:
        """Returns the operations that fail the CTS, which lets a device flush if it says so."""
        # The CTS calls builtins, and so never meets the instruction beside one.
        called = {m.operation for m in self.measurements if m.route is Route.BUILTIN}
        return [
            m
            for m in self.measurements
            if m.route is Route.BUILTIN or m.operation not in called
            if m.fails_cts
        ]

    @property
    def rewrite_options(self) -> list[str] | None:
        """Returns the options that replace every inexact operation, or None if none is inexact."""
        inexact = [*self._inexact, *self._wrong_among_others]
        if not (functions := {m.operation.function.name for m in inexact}):
            return None
        return [] if functions <= BY_DEFAULT else ["--all-ops"]

    @property
    def trust_options(self) -> list[str] | None:
        """Returns the options of the quickest exact rewrite, or None if nothing can be trusted."""
        return None if isinstance(self.voucher, str) else trust_options(self.voucher, self._word)

    def to_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints."""
        voucher = self.voucher
        return {
            "device": self.device,
            "options": list(self.options),
            "floats": self.floats,
            "ulps": {m.check.name: m.ulps for m in self.measurements if m.normals},
            "accuracy": self.accuracy,
            "libclc": self.libclc,
            "cts_failures": [m.check.name for m in self.cts_failures],
            "differs_among_others": [
                m.check.name for m in self.measurements if m.differs_among_others
            ],
            "wrong_among_others": [m.check.name for m in self._wrong_among_others],
            "rewrite_options": self.rewrite_options,
            "trust_options": self.trust_options,
            "trust": {"refused": voucher} if isinstance(voucher, str) else voucher.to_dict(),
            "checks": [check.to_dict() for check in self._checks()],
        }

    def __str__(self) -> str:
        ran = [m for m in self.measurements if m.check.cases and not m.is_of_library]
        skipped = sum(bool(m.check.skipped) for m in self.measurements)
        options = self.rewrite_options
        remedy = "nothing" if options is None else " ".join(["softfloat rewrite", *options])
        findings = {
            "Faults of libclc": self._libclc_in_words(),
            "Not exact": _listed(self._inexact),
            "Mostly wrong": _listed(m for m in ran if 2 * m.check.mismatches > m.check.cases),
            "Fails the CTS": _listed(self.cts_failures),
            "Needed to be exact": remedy,
        }
        if options != ["--all-ops"] and any(m.check.mismatches for m in self._library):
            findings["Needed to be exact"] += "; for the maths library, softfloat rewrite --all-ops"
        findings |= trust_findings(self.voucher, self._word)
        if garbled := [m for m in self.measurements if m.differs_among_others]:
            findings["Differs among others"] = _listed(garbled)
        for title, listed in {
            "Wrong among others": self._wrong_among_others,
            "Did not run": [m for m in self.measurements if m.check.error],
            "Did not run together": [
                m for m in self.measurements if m.among_others and m.among_others.error
            ],
        }.items():
            if listed:
                findings[title] = _listed(listed)
        lines = [
            f"Device: {self.device}",
            *([f"Options: {shlex.join(self.options)}"] if self.options else []),
            f"{counted(len(ran), 'operation')} ran: {len(ran) - len(self._inexact)} exact, "
            f"{len(self._inexact)} not. Skipped, for a type that the device lacks: {skipped}",
            *self._library_count(),
            "",
            *self._table(),
            "",
        ]
        if self._library:
            lines += [*accuracy_lines(self._library), ""]
        margin = max(map(len, findings)) + 2
        for title, text in findings.items():
            lines += textwrap.wrap(
                text,
                WIDTH,
                initial_indent=title.ljust(margin),
                subsequent_indent=" " * margin,
                break_on_hyphens=False,
            )
        return "\n".join(lines)

    def _library_count(self) -> Iterator[str]:
        """Yields the line that counts the inexact functions, if the survey has any."""
        tried = [m for m in self.measurements if m.is_of_library and not m.check.skipped]
        if tried:
            failing = sum(m.fails_cts for m in tried)
            yield (
                f"That leaves out {counted(len(tried), 'operation')} of the maths library: "
                f"{len(tried) - failing} within the CTS's rules, {failing} not"
            )

    @property
    def _word(self) -> str:
        """Returns the device as the command line names it."""
        return self.device.partition(",")[0]

    @property
    def _inexact(self) -> list[Measurement]:
        """Returns the operations that mismatch, apart from the library's inexact functions."""
        return [m for m in self.measurements if m.check.mismatches and not m.is_of_library]

    @property
    def _library(self) -> list[Measurement]:
        """Returns the library's inexact functions that ran."""
        return [m for m in self.measurements if m.accuracy]

    @property
    def _wrong_among_others(self) -> list[Measurement]:
        """Returns the operations whose results are worse in a kernel of many than alone."""
        return [m for m in self.measurements if m.among_others and m.among_others.mismatches]

    def _checks(self) -> Iterator[Check]:
        """Yields each operation's check, and a second one if it is worse among others."""
        for m in self.measurements:
            yield _gated(m)
            if m.among_others:
                yield m.among_others

    def _measurement(self, function: str, fmt: Format) -> Measurement | None:
        name = f"{function}.{fmt}"
        return next((m for m in self.measurements if m.check.name == name and m.check.cases), None)

    def _table(self) -> list[str]:
        columns = [["", *_QUESTIONS]]
        for name, answers in self.floats.items():
            columns.append([name, *(answers.get(question, "-") for question in _QUESTIONS)])
        return aligned(list(zip(*columns, strict=True)))

    def _libclc_in_words(self) -> str:
        if not (found := self.libclc):
            return "none"
        votes = Counter(name for names in found.values() for name in names)
        best = [name for name in PROFILES if votes[name] == max(votes.values())]
        fitting = [operation for operation, names in found.items() if {*best} <= {*names}]
        builds = f"as the profile {' or '.join(best)} in {', '.join(fitting) or 'most operations'}"
        others = (f"as {fit[0]} in {name}" for name, fit in found.items() if name not in fitting)
        return "; ".join([builds, *others])


def _gated(m: Measurement) -> Check:
    """Returns the measurement's check, with the figures added that only a survey measures."""
    cts = {
        "CTS failures": m.cts_failures,
        "CTS failures even if it may flush": m.cts_failures_flushing,
    }
    own = {"cts": cts, "normal": {"largest error in ulp on normal numbers": m.ulps}}
    verdict = "wrong" if m.fails_cts else "allowed" if m.check.mismatches else "identical"
    measures = {**m.check.measures, **own}
    return replace(m.check, measures=measures, verdict=verdict if m.check.cases else None)


def _listed(measurements: Iterable[Measurement]) -> str:
    return by_function(m.check.name for m in measurements)
