"""The report on all the launches of a recording, as text and as JSON."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from softfloat.jobs.compare.findings import Finding
from softfloat.jobs.compare.report import Comparison
from softfloat.jobs.compare.ruling import ALLOWED, IDENTICAL, WRONG
from softfloat.jobs.record.entries import Skipped
from softfloat.reports.checks import Check
from softfloat.reports.wording import Printed, aligned, counted, listed

_BEST_FIRST = (IDENTICAL, ALLOWED, None, WRONG)
_LINES_SHOWN = 6


@dataclass(repr=False)
class RecordingComparison(Printed):
    """This is true if every launch passes, apart from those that the user left out of it."""

    recording: str
    skipped: list[Skipped]  # the launches that were not recorded
    is_detailed: bool = False  # whether the text is one launch's own report
    launches: list[Comparison] = field(default_factory=list)
    is_rewritten: bool = False  # whether the kernels were rewritten before they ran
    unfinished: int = 0  # the launches that Ctrl-C left

    @property
    def verdict(self) -> str | None:
        """Returns the worst verdict. It is None if a launch has none, unless another is wrong."""
        verdicts = [launch.verdict for launch in self.launches]
        return _worst(verdicts + [None] * bool(self.problem))

    @property
    def first_difference(self) -> Comparison | None:
        """Returns the first launch whose results are not the expected ones."""
        return next(filter(_differs, self.launches), None)

    @property
    def problem(self) -> str | None:
        """Says what could not be judged, or returns None."""
        lost = sum(entry.count for entry in self.skipped if not entry.by_choice)
        if lost := lost + self.unfinished + sum(bool(x.problem) for x in self.launches):
            return f"{counted(lost, 'launch', 'es')} could not be judged"
        if not any(launch.values for launch in self.launches):
            return "no recorded launch changed a buffer, so nothing was checked"
        return None

    @property
    def fails(self) -> bool:
        """Tells whether a launch differs in a way that is not accepted."""
        return any(not (launch.ok or launch.problem) for launch in self.launches)

    @property
    def ok(self) -> bool:
        return not (self.fails or self.problem)

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints."""
        launches = [launch.to_dict() for launch in self.launches]
        for launch in launches:
            del launch["checks"]
        first = self.first_difference
        return {
            "recording": self.recording,
            "ok": self.ok,
            "verdict": self.verdict,
            "problem": self.problem,
            "first_difference": None if first is None else first.launch,
            "launches": launches,
            "skipped": [asdict(entry) for entry in self.skipped],
            "checks": [check.to_dict() for check in self._checks()],
        }

    def _checks(self) -> Iterator[Check]:
        """Yields the checks, numbered within each kernel, since threads can vary the order."""
        for launches in self._by_kernel().values():
            for ordinal, launch in enumerate(launches, 1):
                for check in launch.checks():
                    yield replace(check, name=f"{check.name} #{ordinal}", operands_vary=True)
        for kernel, entries in self._skipped_by_kernel().items():
            if lost := [entry.reason for entry in entries if not entry.by_choice]:
                yield Check(f"{kernel} unrecorded", error=lost[0])
        if not self.launches:
            yield Check("the recording", error=self.problem)

    def _by_kernel(self) -> dict[str, list[Comparison]]:
        kernels = defaultdict[str, list[Comparison]](list)
        for launch in self.launches:
            kernels[launch.entry].append(launch)
        return kernels

    def _skipped_by_kernel(self) -> dict[str, list[Skipped]]:
        kernels = defaultdict[str, list[Skipped]](list)
        for entry in self.skipped:
            kernels[entry.kernel].append(entry)
        return kernels

    def __str__(self) -> str:
        if self.is_detailed and self.launches:
            return str(self.launches[0])
        ran = [launch for launch in self.launches if not launch.refusal]
        heads = [f"Device: {launch.device}" for launch in ran]
        heads += [f"Against: {x.against}" if x.against else f"Model: {x.model}" for x in ran]
        heads += ["Each kernel was rewritten first"] * self.is_rewritten
        lines = [*dict.fromkeys(heads), *self._table(), *self._pointers(), *self._conclusion()]
        return "\n".join(lines)

    def _table(self) -> Iterator[str]:
        """Yields a line for each kernel."""
        judged, skipped = self._by_kernel(), self._skipped_by_kernel()
        rows = [
            (name, *_cells(judged.get(name, []), skipped.get(name, [])))
            for name in {**judged, **skipped}
        ]
        # Names and reasons come from the recording, and must not pass for lines of the report.
        plain = [[" ".join(cell.split()) for cell in row] for row in rows]
        yield from (f"  {line}" for line in aligned(plain))

    def _pointers(self) -> Iterator[str]:
        first = self.first_difference
        worst = next((launch for launch in self.launches if launch.verdict == WRONG), first)
        if first is not None:
            yield f"The first launch that differs is number {first.launch}, of {first.entry}"
        if worst is not None and worst is not first:
            yield f"The first that is wrong is number {worst.launch}, of {worst.entry}"
        if worst is not None:
            yield f"Add --launch {worst.launch} for its witnesses, and a rewrite that mends it"

    def _conclusion(self) -> Iterator[str]:
        tally = Counter(launch.verdict for launch in self.launches)
        parts = [f"{tally[x]:,} {x or 'with no verdict'}" for x in _BEST_FIRST if tally[x]]
        if left_out := sum(entry.count for entry in self.skipped):
            parts.append(f"{left_out:,} not recorded")
        parts += [f"{self.unfinished:,} not reached"] * bool(self.unfinished)
        total = counted(len(self.launches) + left_out + self.unfinished, "launch", "es")
        yield f"{self.recording}: {total}; {', '.join(parts)}"
        if self.verdict:
            is_refused = self.verdict == ALLOWED and not self.ok
            yield f"Verdict: {self.verdict}" + "; --accept cts makes that a pass" * is_refused
        else:
            doubt = self.problem or "nothing shows whether some of the differences are allowed"
            yield f"No verdict on the whole: {doubt}"


def _worst(verdicts: Sequence[str | None]) -> str | None:
    return max(verdicts, key=_BEST_FIRST.index, default=None)


def _differs(launch: Comparison) -> bool:
    return launch.verdict != IDENTICAL and not launch.problem


def _cells(launches: Sequence[Comparison], skipped: Sequence[Skipped]) -> tuple[str, str, str]:
    """Returns the number of a kernel's launches, its worst verdict, and what that rests on."""
    lost = [entry for entry in skipped if not entry.by_choice]
    verdict = _worst([launch.verdict for launch in launches] + [None] * bool(lost))
    alike = [launch for launch in launches if launch.verdict == verdict]
    details = []
    if alike and verdict != IDENTICAL:
        share = f"in {len(alike)}, first in launch {alike[0].launch}: "
        details.append(share * (len(alike) < len(launches)) + _account(alike))
    elif alike and not any(launch.values for launch in alike):
        details.append("it changed no buffer")
    if skipped:
        count, reason = sum(entry.count for entry in skipped), (lost or skipped)[0].reason
        details.append(f"{count:,} not recorded: {reason}")
    total = counted(len(launches) + sum(entry.count for entry in skipped), "launch", "es")
    return total, verdict or ("no verdict" if launches or lost else "left out"), "; ".join(details)


def _account(launches: Sequence[Comparison]) -> str:
    """Returns the lines that give some launches their one verdict, or else the reason for it."""
    verdict = launches[0].verdict
    sites = [site for launch in launches for site in launch.sites] if verdict else []
    wrong = [site for site in sites if isinstance(site, Finding) and not site.allowed]
    lines = defaultdict[str, set[int]](set)
    for site in wrong if verdict == WRONG else sites:
        is_included = site.file and site.file not in {launch.kernel for launch in launches}
        where = f"{Path(site.file or '').name} " if is_included else ""
        lines[f"{site.operation} at {where}line"].add(site.line)
    places = [
        f"{what}{'s' * (len(numbers) > 1)} {listed([*map(str, sorted(numbers))], _LINES_SHOWN)}"
        for what, numbers in lines.items()
    ]
    return "; ".join(places) or launches[0].reason.partition("\n")[0]
