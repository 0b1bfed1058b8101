"""Lets a device judge its own results, and checks at every launch that it judges rightly."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from softfloat.checker.families import family_of
from softfloat.checker.report import Report
from softfloat.devices.base import Device
from softfloat.jobs.run.harness import Harness, poison
from softfloat.jobs.run.job import Failures, Findings, Job, Shard, Unreliable
from softfloat.jobs.run.on_device.buffers import Bench
from softfloat.jobs.run.on_device.kernels import NO_BIT
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Format
from softfloat.tolerance.numbers import same
from softfloat.vectors.cases import Cases
from softfloat.vectors.stream import BATCH

SAMPLE = 1024  # cases of each launch that the host judges again
PLANTED = 256  # of those, with one bit of a result inverted


class DeviceJudge:
    def __init__(self, job: Job, device: Device, harness: Harness) -> None:
        self._job = job
        self._model = model = job.judge().model
        self._formats = [port.format for port in model.signature.outputs]
        self._bench = Bench(job, device, harness, model)
        # Otherwise a marked case may yet pass, and the host must see every one.
        operands = job.stream.operands(range(1))
        choices = family_of(model.operation).allows(model, operands, model(*operands))
        self._marks_are_final = choices is None and not (
            job.tolerance.is_cts or model.undefined_ranges
        )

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
        bench, contenders = self._bench, self._contenders(report.candidates)
        bench.prepare(contenders)
        bench.launch(numbers)
        refuted = {rival for rival in contenders if self._is_refuted(rival, numbers)}
        marks, positions = self._checked_marks(numbers)
        if marks and self._marks_are_final:
            refuted.add(self._model)
        report.candidates = {name: m for name, m in report.candidates.items() if m not in refuted}
        report.cases += len(numbers)
        report.undefined += bench.count(bench.undefined)

        wanted = min(marks, room) if self._marks_are_final else marks
        report.mismatches += marks - wanted
        failures = []
        for some in _batched(positions, wanted):
            failures.append(self._settled(numbers, some, report)[:room])
            room -= len(failures[-1])
        return failures

    def _is_refuted(self, rival: Model, numbers: range) -> bool:
        bench, judge = self._bench, self._job.judge({rival.label: rival})
        bench.compare_with(rival)
        if not (marks := bench.count(bench.wrong)):
            return False
        for positions in _batched(bench.marked(), marks):
            judge.count(self._cases(numbers, positions))
            if not judge.report.candidates:
                return True
        return False

    def _cases(self, numbers: range, positions: Array) -> Cases:
        operands = self._job.stream.at(numbers.start + positions)
        return Cases(operands, tuple(self._bench.touch(positions)))

    def _checked_marks(self, numbers: range) -> tuple[int, Iterator[Array]]:
        """How many cases the device marks and, if anyone asks, which."""
        bench, random = self._bench, np.random.default_rng(numbers.start)
        spacing = len(numbers) // SAMPLE
        sample = np.arange(SAMPLE) * spacing + random.integers(spacing, size=SAMPLE)
        bits = self._planted_bits(random)
        results = bench.touch(sample, bits)
        bench.compare()
        marked, total = bench.is_marked(sample), bench.count(bench.wrong)

        operands = self._job.stream.at(numbers.start + sample)
        planted = [x ^ 1 << n.astype(x.dtype) for x, n in zip(results, bits, strict=True)]
        deserved = self._deserve_marks(sample, operands, planted)
        if len(rows := np.flatnonzero(marked != deserved)):
            number = numbers[sample[rows[0]]]
            if deserved[rows[0]] and any(n[rows[0]] != NO_BIT for n in bits):
                raise Unreliable(f"the device missed a wrong result planted in case {number}")
            raise Unreliable(f"the device's verdict on case {number} was not the host's")
        if (elsewhere := total - int(marked.sum())) < 0:
            raise Unreliable("the device did not count the wrong results that were planted")
        failing = sample[self._deserve_marks(sample, operands, results)]

        def positions() -> Iterator[Array]:
            bench.touch(sample, bits)
            bench.compare()
            yield from bench.marked()

        return elsewhere + len(failing), positions()

    def _planted_bits(self, random: np.random.Generator) -> list[Array]:
        """For each output, the bit to invert in each case of the sample."""
        bits = [np.full(SAMPLE, NO_BIT) for _ in self._formats]
        rows = np.array_split(random.permutation(SAMPLE)[:PLANTED], len(bits))
        for chosen, fmt, some in zip(bits, self._formats, rows, strict=True):
            chosen[some] = random.integers(fmt.bits, size=len(some))
        return bits

    def _deserve_marks(
        self, positions: Array, operands: Sequence[Array], results: Sequence[Array]
    ) -> Array:
        pairs = zip(self._formats, self._model.results(*operands), results, strict=True)
        marked: Array = ~np.all([self._same(*pair) for pair in pairs], axis=0)
        if (undefined := self._model.undefined(*operands)) is None:
            return marked
        return np.where(undefined, results[0] == self._poison(positions, operands)[0], marked)

    def _same(self, fmt: Format, x: Array, y: Array) -> Array:
        return np.asarray(x == y) if self._job.tolerance.nan_bits else same(fmt, x, y)

    def _poison(self, positions: Array, operands: Sequence[Array]) -> list[Array]:
        """As the device has it."""
        noises = [poison(fmt, BATCH)[positions % BATCH] for fmt in self._formats]
        are_right = map(self._same, self._formats, noises, self._model.results(*operands))
        return [np.where(rows, ~x, x) for rows, x in zip(are_right, noises, strict=True)]

    def _settled(self, numbers: range, positions: Array, report: Report) -> Failures:
        """Judges marked cases on the host, and counts them."""
        cases, judge = self._cases(numbers, positions), self._job.judge(report.candidates)
        if not (deserved := self._deserve_marks(positions, cases.operands, cases.outputs)).all():
            number = numbers[positions[deserved.argmin()]]
            raise Unreliable(f"the device's verdict on case {number} was not the host's")
        unwritten = self._unwritten(numbers, positions, cases.operands, cases.outputs)
        rows = judge.count(cases, unwritten)
        judge.report.cases = 0  # the launch has counted them, and the undefined ones
        if (undefined := self._model.undefined(*cases.operands)) is not None:
            judge.report.undefined -= int(undefined.sum())
        report.add(judge.report)
        return Failures(numbers.start + positions, unwritten, cases.columns)[rows]

    def _unwritten(
        self, numbers: range, positions: Array, operands: Sequence[Array], results: Sequence[Array]
    ) -> Array:
        """By the harness's rule. Such a result becomes the noise that it would be there."""
        bench, unwritten = self._bench, np.zeros(len(positions), bool)
        suspects = list(map(np.equal, results, self._poison(positions, operands)))
        if not np.any(suspects):
            return unwritten
        bench.launch(numbers, complement=True)
        again = bench.touch(positions)
        for fmt, suspect, first, second in zip(
            self._formats, suspects, results, again, strict=True
        ):
            rows = suspect & (first != second)
            first[rows] = poison(fmt, BATCH)[positions[rows] % BATCH]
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
