"""Lets a device judge its own results, and checks at every launch that it judges rightly."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from softfloat.checker.numbers import same
from softfloat.checker.report import Report
from softfloat.devices.base import Device
from softfloat.formats import Array
from softfloat.jobs.bench import Bench
from softfloat.jobs.harness import Harness, poison
from softfloat.jobs.job import Failures, Findings, Job, Shard, Unreliable
from softfloat.model import Model
from softfloat.vectors.stream import BATCH

SAMPLE = 1024  # cases of each launch that the host judges again
PLANTED = 256  # of those, with one bit of a result inverted


class DeviceJudge:
    def __init__(self, job: Job, device: Device, harness: Harness) -> None:
        self._job, self._host = job, job.judge()
        self._model = model = self._host.model
        self._bench = Bench(job, device, harness, model)
        # Otherwise a marked case may yet pass, and the host must see every one.
        self._marks_are_final = not (job.standard.is_cts or model.undefined_ranges)

    def prepare(self, shard: Shard) -> None:
        self._bench.prepare(self._contenders(shard.rivals or {}))

    def run(self, shard: Shard) -> Findings:
        assert isinstance(shard.cases, range)
        bench, report = self._bench, self._job.judge(shard.rivals).report
        failures: list[Failures] = []
        for start in range(0, len(shard.cases), bench.size):
            room = shard.room - sum(map(len, failures))
            failures += self._launch(shard.cases[start : start + bench.size], report, room)
        bench.require_intact()
        return Findings(report, Failures.joined(failures) if failures else None)

    def _contenders(self, rivals: dict[str, Model]) -> list[Model]:
        """The rivals that the model's own marks do not decide."""
        return [m for m in set(rivals.values()) if m != self._model or m.undefined_ranges]

    def _launch(self, numbers: range, report: Report, room: int) -> list[Failures]:
        bench, contenders = self._bench, self._contenders(report.rivals)
        bench.prepare(contenders)
        bench.launch(numbers)
        refuted = {rival for rival in contenders if bench.refutes(rival)}
        marks, positions = self._checked_marks(numbers)
        if marks and self._model not in contenders:
            refuted.add(self._model)
        report.rivals = {name: m for name, m in report.rivals.items() if m not in refuted}
        report.cases += len(numbers)
        report.undefined += bench.count(bench.undefined)

        wanted = min(marks, room) if self._marks_are_final else marks
        report.mismatches += marks - wanted
        failures = []
        for some in _batched(positions, wanted):
            failures.append(self._settled(numbers, some, report)[:room])
            room -= len(failures[-1])
        return failures

    def _checked_marks(self, numbers: range) -> tuple[int, Iterator[Array]]:
        """How many cases the device marks and, if anyone asks, which."""
        bench, random = self._bench, np.random.default_rng(numbers.start)
        spacing = len(numbers) // SAMPLE
        sample = np.arange(SAMPLE) * spacing + random.integers(spacing, size=SAMPLE)
        flips = self._flips(random)
        results = bench.touch(sample, flips)
        bench.compare()
        marked, total = bench.is_marked(sample), bench.count(bench.wrong)

        operands = self._job.stream.at(numbers.start + sample)
        planted = [result ^ flip for result, flip in zip(results, flips, strict=True)]
        deserved = self._deserve_marks(sample, operands, planted)
        if len(rows := np.flatnonzero(marked != deserved)):
            number = numbers[sample[rows[0]]]
            if deserved[rows[0]] and any(flip[rows[0]] for flip in flips):
                raise Unreliable(f"the device missed a wrong result planted in case {number}")
            raise Unreliable(f"the device's verdict on case {number} was not the host's")
        if (elsewhere := total - int(marked.sum())) < 0:
            raise Unreliable("the device did not count the wrong results that were planted")
        failing = sample[self._deserve_marks(sample, operands, results)]

        def positions() -> Iterator[Array]:
            bench.touch(sample, flips)
            bench.compare()
            yield from bench.marked()

        return elsewhere + len(failing), positions()

    def _flips(self, random: np.random.Generator) -> list[Array]:
        formats = [port.format for port in self._model.signature.outputs]
        flips = [np.zeros(SAMPLE, fmt.bits_dtype) for fmt in formats]
        rows = np.array_split(random.permutation(SAMPLE)[:PLANTED], len(formats))
        for flip, fmt, some in zip(flips, formats, rows, strict=True):
            flip[some] = 1 << random.integers(fmt.bits, size=len(some), dtype=fmt.bits_dtype)
        return flips

    def _deserve_marks(
        self, positions: Array, operands: Sequence[Array], results: Sequence[Array]
    ) -> Array:
        wrong, undefined, tolerated = self._host.verdicts(operands, results)
        if undefined.any():
            wrong = wrong | undefined & (results[0] == self._poison(positions, operands)[0])
        marked: Array = wrong | tolerated
        return marked

    def _poison(self, positions: Array, operands: Sequence[Array]) -> list[Array]:
        """As the device has it."""
        made, model = [], self._model
        for (_, fmt), result in zip(model.signature.outputs, model.results(*operands), strict=True):
            noise = poison(fmt, BATCH)[positions % BATCH]
            is_right = noise == result if self._job.standard.nan_bits else same(fmt, noise, result)
            made.append(np.where(is_right, ~noise, noise))
        return made

    def _settled(self, numbers: range, positions: Array, report: Report) -> Failures:
        """Judges marked cases on the host, and counts them."""
        bench, operands = self._bench, self._job.stream.at(numbers.start + positions)
        results = bench.touch(positions)
        if not (deserved := self._deserve_marks(positions, operands, results)).all():
            number = numbers[positions[deserved.argmin()]]
            raise Unreliable(f"the device's verdict on case {number} was not the host's")
        wrong, undefined, tolerated = self._host.verdicts(operands, results)
        unwritten = self._unwritten(numbers, positions, operands, results)
        if unwritten.any():
            wrong, report.rivals = wrong | unwritten, {}
        report.mismatches += int(wrong.sum())
        report.undefined -= int((undefined & unwritten).sum())
        report.tolerated += int((tolerated & ~unwritten).sum())
        return Failures(numbers.start + positions, unwritten, [*operands, *results])[wrong]

    def _unwritten(
        self, numbers: range, positions: Array, operands: Sequence[Array], results: Sequence[Array]
    ) -> Array:
        """By the harness's rule. Such a result becomes the noise that it would be there."""
        bench, unwritten = self._bench, np.zeros(len(positions), bool)
        suspects = list(map(np.equal, results, self._poison(positions, operands)))
        if not np.any(suspects):
            return unwritten
        bench.launch(numbers, complement=True)
        ports, again = self._model.signature.outputs, bench.touch(positions)
        for port, suspect, first, second in zip(ports, suspects, results, again, strict=True):
            rows = suspect & (first != second)
            first[rows] = poison(port.format, BATCH)[positions[rows] % BATCH]
            unwritten |= rows
        bench.launch(numbers)
        return unwritten


def _batched(arrays: Iterable[Array], count: int) -> Iterator[Array]:
    """The first `count` elements, a batch at a time."""
    parts, waiting = iter(arrays), np.empty(0, np.int64)
    for start in range(0, count, BATCH):
        size = min(count - start, BATCH)
        while len(waiting) < size:
            if (part := next(parts, None)) is None:
                raise Unreliable("the device counted more mismatches than it marked")
            waiting = np.concatenate([waiting, part])
        yield waiting[:size]
        waiting = waiting[size:]
