"""The launcher catches stray and missing writes, for any kernel."""

import numpy as np
import pytest

from oracles.tools import require_tools
from softfloat.codegen.ir.source import Source
from softfloat.devices.base import KINDS, open_device
from softfloat.devices.guards import HUGE, HUGE_NEGATIVE, MARGIN, TINY, GuardedBuffer, StrayWrite
from softfloat.devices.launcher import Column, Launcher, Memory, poison
from tests.support import require_device

BYTE, COUNT = np.dtype(np.uint8), 4096


def launcher(kind, body, *contents):
    require_device(kind)
    require_tools("clang-15")
    text = f"kernel void k(global uchar *x, int n) {{ int i = get_global_id(0); {body} }}"
    device = open_device(kind)
    kernel = device.load(Source("cl", text.encode(), "k.cl"))
    return Launcher(device, kernel, [Memory("x", 2 * COUNT, contents), np.int32(COUNT).tobytes()])


@pytest.mark.parametrize("kind", KINDS)
def test_a_result_that_equals_the_poison_is_told_from_one_never_written(kind):
    noise = poison(BYTE, COUNT)
    inputs, output = {Column(0, BYTE, COUNT): noise}, Column(0, BYTE, COUNT, offset=COUNT)
    copying = launcher(kind, "if (i % 3) x[n + i] = x[i]; x[i] = 0;")
    [results], [unwritten], _ = copying.run_poisoned([output], inputs, (COUNT,))
    assert (results == noise).all()
    assert np.flatnonzero(unwritten).tolist() == list(range(0, COUNT, 3))


def test_buffers_start_from_their_pieces_and_last_between_runs():
    pieces = (0, np.full(COUNT, 10, BYTE)), (COUNT, np.full(COUNT, 3, BYTE))
    adding = launcher("host", "x[i] += x[n + i];", *pieces)
    for _ in range(2):
        adding.run((COUNT,))
    assert adding.buffers[0].read(BYTE).tolist() == [16] * COUNT + [3] * COUNT


def test_a_stray_write_in_a_series_of_runs_is_found_at_its_end():
    straying = launcher("host", "x[n + i] = 0;")
    straying.run_unchecked((COUNT + 8,))
    with pytest.raises(StrayWrite, match="past the end of x, which has 8,192 bytes"):
        straying.run((COUNT,))


@pytest.mark.parametrize(
    ("magnitude", "least", "greatest"),
    [(TINY, 1e-30, 1e-18), (HUGE, 1e19, 1e30), (HUGE_NEGATIVE, -1e30, -1e19)],
)
def test_every_guard_word_is_a_float_of_the_chosen_magnitude(magnitude, least, greatest):
    buffer = GuardedBuffer(open_device("host"), 16, "x", 0, magnitude).buffer
    for start in (-MARGIN, 16):
        words = buffer.read(np.float32, start, MARGIN // 4)
        assert ((least < words) & (words < greatest)).all()
