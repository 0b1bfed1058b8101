"""Lets a device check its own results, and tests at every launch that it checks them rightly."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from softfloat.checker.report import Report
from softfloat.devices.launcher import never_written, poison
from softfloat.jobs.run.harness import Harness
from softfloat.jobs.run.job import Failures, Findings, Job, Shard, Unreliable
from softfloat.jobs.run.on_device.buffers import DeviceBuffers
from softfloat.jobs.run.on_device.kernels import NO_BIT
from softfloat.jobs.run.on_device.measurer import DeviceMeasurer
from softfloat.model.models import Model
from softfloat.reports.accuracy import Accuracy
from softfloat.spec.formats import Array, Float, Format
from softfloat.tolerance.choices import is_valid_choice
from softfloat.tolerance.numbers import is_within_steps
from softfloat.vectors.cases import Cases
from softfloat.vectors.stream import BATCH, batches

SAMPLE = 1024  # cases of each launch that the host checks again
PLANTED = 256  # of those, with one bit of a result inverted


class DeviceChecker:
    """This checks shards on the device. Only counts and failures come back."""

    def __init__(self, job: Job, harness: Harness) -> None:
        self._job = job
        self._model = model = job.checker().model
        self._sure_steps = job.tolerance.sure_steps(model)
        self._formats = model.signature.output_formats
        self._buffers = DeviceBuffers(job, harness, model)
        self._measurer = DeviceMeasurer(self._buffers, job.stream, model)
        # Where a result that differs may still be allowed, the host must see every marked case.
        operands = job.stream.operands(range(1))
        choices = is_valid_choice(model, operands, model(*operands))
        self._marks_are_final = choices is None and not (
            job.tolerance.is_cts or model.undefined_ranges
        )

    def prepare(self, shard: Shard) -> None:
        """Compiles the kernels that the shard needs."""
        self._buffers.prepare(self._to_compare(shard.candidates or {}))

    def run(self, shard: Shard) -> Findings:
        """Runs and checks the shard's cases, and then checks the guard words."""
        assert isinstance(shard.cases, range)
        buffers, report = self._buffers, self._job.checker_for(shard).report
        failures: list[Failures] = []
        for numbers in batches(shard.cases, buffers.size):
            room = shard.room - sum(map(len, failures))
            failures += self._launch(numbers, report, room)
        buffers.launcher.require_intact()
        return Findings(report, Failures.joined(failures) if failures else None)

    def _to_compare(self, candidates: dict[str, Model]) -> list[Model]:
        """Returns the candidates that the comparison with the model does not already decide."""
        return [m for m in set(candidates.values()) if m != self._model or m.undefined_ranges]

    def _launch(self, numbers: range, report: Report, room: int) -> list[Failures]:
        """Runs one launch, adds its counts to the report, and returns up to `room` failures."""
        buffers, others = self._buffers, self._to_compare(report.candidates)
        buffers.prepare(others)
        buffers.launch(numbers)
        refuted = {candidate for candidate in others if self._is_refuted(candidate, numbers)}
        differing = marks = self._checked_marks(numbers)
        if marks and self._sure_steps:
            marks = self._checked_marks(numbers, self._sure_steps)
            report.tolerated += differing - marks
        if marks < differing or (marks and self._marks_are_final):
            refuted.add(self._model)
        report.candidates = {name: m for name, m in report.candidates.items() if m not in refuted}
        report.cases += len(numbers)
        report.undefined += buffers.count(buffers.undefined)

        wanted = min(marks, room) if self._marks_are_final else marks
        report.mismatches += marks - wanted
        failures = []
        if wanted:
            buffers.compare(self._sure_steps)
        for some in _batched(buffers.marked(), wanted):
            failures.append(self._checked_on_host(numbers, some, report)[:room])
            room -= len(failures[-1])
        if report.accuracy and (differing or report.accuracy.covers_every_case):
            self._measure(numbers, report.accuracy)
        return failures

    def _measure(self, numbers: range, accuracy: Accuracy) -> None:
        """Adds the errors of a launch. The host measures the cases that the device cannot."""
        sample = _sample(numbers, np.random.default_rng(numbers.start))
        left = self._measurer.measure(numbers, accuracy, partial(self._cases, numbers), sample)
        for positions in _batched(self._buffers.marked(), left):
            cases = self._cases(numbers, positions)
            unwritten = self._unwritten(numbers, positions, cases.operands, cases.outputs)
            accuracy.measure(cases, unwritten)

    def _is_refuted(self, candidate: Model, numbers: range) -> bool:
        """Tells whether the host confirms a result that the candidate does not give."""
        buffers = self._buffers
        checker = self._job.checker({candidate.label: candidate}, measures=False)
        buffers.compare_with(candidate)
        if not (marks := buffers.count(buffers.wrong)):
            return False
        for positions in _batched(buffers.marked(), marks):
            checker.count(self._cases(numbers, positions))
            if not checker.report.candidates:
                return True
        return False

    def _cases(self, numbers: range, positions: Array) -> Cases:
        """Returns the cases at those positions, with the device's results."""
        operands = self._job.stream.at(numbers.start + positions)
        results = tuple(self._buffers.touch(positions))
        return Cases(operands, results, start=numbers.start, offsets=positions)

    def _checked_marks(self, numbers: range, steps: int = 0) -> int:
        """Returns how many cases the device marks as wrong by more than so many steps.

        First it plants wrong bits in a sample of the results. It raises `Unreliable` unless the
        device marks the same cases of that sample as the host does.
        """
        buffers, random = self._buffers, np.random.default_rng(numbers.start)
        sample, bits = _sample(numbers, random), self._planted_bits(random)
        results = buffers.touch(sample, bits)
        buffers.compare(steps)
        marked, total = buffers.is_marked(sample), buffers.count(buffers.wrong)
        buffers.touch(sample, bits)

        operands = self._job.stream.at(numbers.start + sample)
        planted = [x ^ (1 << n.astype(x.dtype)) for x, n in zip(results, bits, strict=True)]
        deserved = self._deserve_marks(sample, operands, planted, steps)
        if len(rows := np.flatnonzero(marked != deserved)):
            number = numbers[sample[rows[0]]]
            if deserved[rows[0]] and any(n[rows[0]] != NO_BIT for n in bits):
                raise Unreliable(f"the device missed a wrong result planted in case {number}")
            raise Unreliable(f"the device's verdict on case {number} was not the host's")
        if (elsewhere := total - int(marked.sum())) < 0:
            raise Unreliable("the device did not count the wrong results that were planted")
        return elsewhere + int(self._deserve_marks(sample, operands, results, steps).sum())

    def _planted_bits(self, random: np.random.Generator) -> list[Array]:
        """Returns for each output the bit to invert in each case of the sample."""
        bits = [np.full(SAMPLE, NO_BIT) for _ in self._formats]
        rows = np.array_split(random.permutation(SAMPLE)[:PLANTED], len(bits))
        for chosen, fmt, some in zip(bits, self._formats, rows, strict=True):
            chosen[some] = random.integers(fmt.bits, size=len(some))
        return bits

    def _deserve_marks(
        self, positions: Array, operands: Sequence[Array], results: Sequence[Array], steps: int
    ) -> Array:
        """Tells for each case whether the device ought to mark it, given these results."""
        pairs = zip(self._formats, self._model.results(*operands), results, strict=True)
        marked: Array = ~np.all([self._same(*pair, steps) for pair in pairs], axis=0)
        if (undefined := self._model.undefined(*operands)) is None:
            return marked
        return np.where(undefined, results[0] == self._poison(positions, operands)[0], marked)

    def _same(self, fmt: Format, x: Array, y: Array, steps: int = 0) -> Array:
        """Marks the pairs that are the same, or floats within so many steps."""
        same = ~self._job.tolerance.grade_values(fmt, x, y).wrong
        return (
            same | is_within_steps(fmt, x, y, steps) if steps and isinstance(fmt, Float) else same
        )

    def _noise(self, positions: Array) -> list[Array]:
        """Returns what the launcher would have poisoned each output with, at those positions."""
        return [poison(fmt.bits_dtype, BATCH)[positions % BATCH] for fmt in self._formats]

    def _poison(self, positions: Array, operands: Sequence[Array]) -> list[Array]:
        """Returns the device's poison: the noise, inverted wherever it is the right result."""
        noises = self._noise(positions)
        are_right = map(self._same, self._formats, noises, self._model.results(*operands))
        return [np.where(rows, ~x, x) for rows, x in zip(are_right, noises, strict=True)]

    def _checked_on_host(self, numbers: range, positions: Array, report: Report) -> Failures:
        """Checks marked cases again on the host, counts them, and returns those that fail."""
        cases = self._cases(numbers, positions)
        checker = self._job.checker(report.candidates, measures=False)
        deserved = self._deserve_marks(positions, cases.operands, cases.outputs, self._sure_steps)
        if not deserved.all():
            number = numbers[positions[deserved.argmin()]]
            raise Unreliable(f"the device's verdict on case {number} was not the host's")
        unwritten = self._unwritten(numbers, positions, cases.operands, cases.outputs)
        rows = checker.count(cases, unwritten)
        checker.report.cases = 0  # the launch has counted them, and the undefined ones
        if (undefined := self._model.undefined(*cases.operands)) is not None:
            checker.report.undefined -= int(undefined.sum())
        report.add(checker.report)
        return Failures(numbers.start + positions, unwritten, cases.columns)[rows]

    def _unwritten(
        self, numbers: range, positions: Array, operands: Sequence[Array], results: Sequence[Array]
    ) -> Array:
        """Marks the cases that have a result which the kernel never wrote.

        Each such result is replaced by the launcher's noise, so that the report is the one that the
        host would give.
        """
        buffers = self._buffers

        def run_on_complement() -> list[Array]:
            buffers.launch(numbers, complement=True)
            again = buffers.touch(positions)
            buffers.launch(numbers)
            return again

        masks = never_written(results, self._poison(positions, operands), run_on_complement)
        for result, noise, rows in zip(results, self._noise(positions), masks, strict=True):
            result[rows] = noise[rows]
        return np.asarray(np.any(masks, axis=0))


def _sample(numbers: range, random: np.random.Generator) -> Array:
    """Returns SAMPLE positions at random, one from each equal part of a launch."""
    spacing = len(numbers) // SAMPLE
    return np.arange(SAMPLE) * spacing + random.integers(spacing, size=SAMPLE)


def _batched(arrays: Iterable[Array], count: int) -> Iterator[Array]:
    """Yields the first `count` elements of the arrays, a batch at a time."""
    parts, waiting = iter(arrays), np.empty(0, np.int64)
    for start in range(0, count, BATCH):
        size = min(count - start, BATCH)
        while len(waiting) < size:
            if (part := next(parts, None)) is None:
                raise Unreliable("the device counted more mismatches than it marked")
            waiting = np.concatenate([waiting, part])
        yield waiting[:size]
        waiting = waiting[size:]
