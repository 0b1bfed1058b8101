"""Lets a device estimate the errors of its results, and find the largest, without sending them.

The device keeps an estimate for each case of a launch, and reduces those to the largest of each
group of consecutive cases. The host reads these, and measures the few groups that lead.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from softfloat.codegen.printers.script import Script
from softfloat.devices.base import Buffer
from softfloat.graph import Word, select
from softfloat.jobs.run.job import Unreliable
from softfloat.jobs.run.on_device import kernels
from softfloat.jobs.run.on_device.buffers import DeviceBuffers
from softfloat.jobs.run.on_device.kernels import BITS
from softfloat.model.models import Model
from softfloat.reports.accuracy import BIN_BITS, Accuracy, largest_rows
from softfloat.spec.formats import U32, Array
from softfloat.spec.signature import Port
from softfloat.tolerance.errors import NO_ERROR, ErrorMeter, Unmeasured, as_ulps, uncertainty
from softfloat.tolerance.numbers import same
from softfloat.vectors.cases import Cases
from softfloat.vectors.stream import Stream

GROUP = BITS * BITS
# A key has a case's bin in its top bits, above the top bits of its estimate.
_BIN_SHIFT = 31 - BIN_BITS
_BINS = 1 << BIN_BITS
_ODD_MULTIPLIER = 2531  # near _BINS over the golden ratio


class DeviceMeasurer:
    """This adds the errors of a device's last launch to a report's accuracy."""

    def __init__(self, buffers: DeviceBuffers, stream: Stream, model: Model) -> None:
        self._buffers, self._stream, self._model = buffers, stream, model
        self._own: dict[str, Buffer] = {}

    def measure(
        self, numbers: range, accuracy: Accuracy, cases_at: Callable[[Array], Cases], sample: Array
    ) -> int:
        """Measures a launch, and returns the number of cases that it leaves marked for the host.

        `cases_at` fetches the cases at some positions. The host estimates those of the `sample`
        too, and raises `Unreliable` if it disagrees.
        """
        buffers, meter = self._buffers, accuracy.meter
        estimates = self._buffer("estimates", buffers.size)
        keys = [] if accuracy.bins is None else [self._buffer("keys", buffers.size)]
        outputs = zip(buffers.noise, buffers.expected, buffers.outputs, strict=True)
        given = [buffers.settings, *(x for each in outputs for x in each), *buffers.offsets]
        options = meter, buffers.strides, accuracy.covers_every_case, bool(keys)
        kernel = estimating, self._stream, self._model, *options
        buffers.run(kernel, [*given, estimates, *keys], len(numbers))

        def with_estimates(positions: Array) -> tuple[Cases, Array]:
            cases = cases_at(positions)
            return cases, self._confirmed(accuracy, cases, buffers.fetch(estimates, U32, positions))

        with_estimates(sample)
        largest = self._largest_of_groups(len(numbers), estimates)
        if len(groups := np.sort(largest_rows(largest, accuracy.least_from(numbers.start)))):
            accuracy.rank(*with_estimates((groups[:, None] * GROUP + np.arange(GROUP)).ravel()))
        if accuracy.bins is not None:
            self._fill_bins(len(numbers), accuracy.bins, *keys)
        for reason in (Unmeasured.NOT_FINITE, Unmeasured.FLUSHED)[: 1 + meter.flushes]:
            accuracy.left_out[reason] += buffers.mark(estimates, reason.value)
        return buffers.mark(estimates, Unmeasured.ABSENT.value)

    def _confirmed(self, accuracy: Accuracy, cases: Cases, theirs: Array) -> Array:
        """Returns the host's estimates of the cases that the device has measured, if they agree."""
        ours = accuracy.meter.estimates(cases.operands, cases.outputs)
        if not accuracy.covers_every_case:
            matches = same(accuracy.meter.format, self._model(*cases.operands), cases.result)
            ours[matches] = Unmeasured.NOTHING
        ours[theirs == Unmeasured.ABSENT.value] = Unmeasured.ABSENT
        is_close = np.abs(as_ulps(ours) - as_ulps(theirs)) <= uncertainty(as_ulps(ours))
        agrees = np.where(np.minimum(ours, theirs) < NO_ERROR, ours == theirs, is_close)
        if not agrees.all():
            number = cases.number(int(agrees.argmin()))
            raise Unreliable(
                f"the device's measure of the error in case {number} was not the host's"
            )
        return ours

    def _fill_bins(self, count: int, bins: Array, keys: Buffer) -> None:
        """Raises each bin to its largest estimate, in rounds.

        In each, every group gives one key that exceeds its bin's. Few rounds leave none.
        """
        floors, numbers = self._buffer("floors", _BINS), np.arange(_BINS, dtype=np.uint32)
        known = (numbers << _BIN_SHIFT) | np.where(bins < NO_ERROR, 0, (bins >> BIN_BITS) | 1)
        while True:
            floors.write(known)
            shuffled = self._largest_of_groups(count, keys, floors)
            if not len(groups := np.flatnonzero(shuffled).astype(np.uint32)):
                return
            found = _shuffled(shuffled[groups], groups)
            if (found <= known[found >> _BIN_SHIFT]).any():
                raise Unreliable("the device did not find the largest errors for the plot")
            np.maximum.at(known, found >> _BIN_SHIFT, found)
            np.maximum.at(bins, found >> _BIN_SHIFT, (found << (BIN_BITS + 1)) >> 1)

    def _largest_of_groups(self, count: int, words: Buffer, *floors: Buffer) -> Array:
        """Returns the largest word of each group, as `reducing` takes them."""
        buffers = self._buffers
        partial_maxima = self._buffer("partial maxima", buffers.size // BITS)
        maxima = self._buffer("maxima", buffers.size // GROUP)
        buffers.run((reducing, BITS, bool(floors)), [words, partial_maxima, *floors], count // BITS)
        buffers.run((reducing, 1, False), [partial_maxima, maxima], count // GROUP)
        return maxima.read(np.uint32, 0, count // GROUP)

    def _buffer(self, name: str, words: int) -> Buffer:
        """Returns the buffer of that name. It is made when first needed, which may be never."""
        if name not in self._own:
            self._own[name] = self._buffers.device.buffer(4 * words)
        return self._own[name]


def estimating(
    script: Script,
    stream: Stream,
    model: Model,
    meter: ErrorMeter,
    strides: Sequence[int],
    covers_every_case: bool,
    plots: bool,
) -> None:
    """Writes the kernel that stores each case's estimate, and its key if there is a plot.

    It makes the operands again, since the kernel under test may have overwritten them. A case is
    ABSENT, and left to the host, if its rounding or its ULP is in doubt, or if it may hold poison.
    """
    operands = kernels.operands_of(script, script.buffer(U32), stream)
    noise, expected, got = list[Port](), list[Port](), list[Port]()
    for fmt, stride in zip(model.signature.output_formats, strides, strict=False):
        noise.append(kernels.noise_of(script, fmt))
        expected.append(script.load(script.buffer(fmt), script.item))
        place = kernels.address_of(script, script.item, model.operation.lanes, stride)
        got.append(script.load(script.buffer(fmt), place))
    with_offsets = meter.float_outputs if meter.is_of_library else []
    stored = [script.load(script.buffer(U32), script.item) for _ in with_offsets]  # by `generating`
    if stored and model == meter.exact:
        located = [*expected, *(script.word(lambda x: x.shift_right_signed(1), x) for x in stored)]
    else:
        located = kernels.outputs_of(script, meter.locating, operands)[:-1]
    [estimate] = kernels.outputs_of(script, meter.estimating, [*operands, *located, *got])

    def screened(estimate: Word, noise: Word, expected: Word, got: Word) -> Word:
        if not covers_every_case:
            matches = kernels.is_same(meter.format, False, expected, got)
            estimate = select(matches, Unmeasured.NOTHING, estimate)
        may_be_poison = (got != expected) & ((got == noise) | (got == ~noise))
        is_for_host = may_be_poison | (estimate == Unmeasured.IN_DOUBT)
        return select(is_for_host, Unmeasured.ABSENT, estimate)

    for words in zip(noise, expected, got, strict=True):
        estimate = script.word(screened, estimate, *words)
    for word in stored[:1]:
        estimate = script.word(
            lambda x, y: select((y & 1) != 0, Unmeasured.ABSENT, x), estimate, word
        )
    script.store(script.buffer(U32), script.item, estimate)
    if plots:
        script.store(script.buffer(U32), script.item, script.word(_key, estimate, operands[0]))


def _key(estimate: Word, operand: Word) -> Word:
    """Returns a case's key, which is zero if the case has no estimate."""
    number = (operand >> (operand.bits - BIN_BITS)).resized(32)
    return select(estimate < NO_ERROR, 0, (number << _BIN_SHIFT) | (estimate >> BIN_BITS) | 1)


def reducing(script: Script, spacing: int, has_floors: bool) -> None:
    """Writes the kernel in which each work-item stores the largest of BITS words, so far apart.

    With floors, the words are keys, and only those that exceed their bin's floor count.
    """
    words, maxima = script.buffer(U32), script.buffer(U32)
    low = spacing - 1
    place = script.word(lambda item: (item & ~low) * BITS + (item & low), script.item)
    found = []
    for _ in range(BITS):
        found.append(script.load(words, place))
        place = script.word(lambda x: x + spacing, place)
    if has_floors:
        table, group = script.buffer(U32), script.word(lambda x: x // BITS, script.item)
        floors = [script.load(table, script.word(lambda x: x >> _BIN_SHIFT, x)) for x in found]
        found = [script.word(_if_above, *pair, group) for pair in zip(found, floors, strict=True)]
    script.store(maxima, script.item, script.word(lambda *x: reduce(Word.at_least, x), *found))


def _if_above(key: Word, floor: Word, group: Word) -> Word:
    """Returns the key, shuffled, if it exceeds the floor, and otherwise zero."""
    return select(key > floor, _shuffled(key, group), 0)


def _shuffled(key: kernels.Numbers, group: kernels.Numbers) -> kernels.Numbers:
    """Renumbers a key's bin by its group, or undoes that. Each group then favours other bins."""
    scattered = (group * _ODD_MULTIPLIER) & (_BINS - 1)
    shuffled: kernels.Numbers = key ^ (scattered << _BIN_SHIFT)
    return shuffled
