"""The pool keeps its children between calls, replaces one that fails, and leaves none behind."""

import os
import time

import pytest

from softfloat import SoftfloatError
from softfloat.devices.pool import Pool


def test_a_child_is_kept_until_a_call_fails():
    with Pool(1, 120) as pool:
        first = pool.call("", os.getpid)
        assert pool.call("", os.getpid) == first != os.getpid()
        with pytest.raises(SoftfloatError, match=r"the driver crashed \(exit status 3\)"):
            pool.call("the driver", os._exit, 3)
        assert pool.call("", os.getpid) != first


def test_results_come_in_order_and_only_a_window_is_taken_ahead():
    items = iter(range(10))
    with Pool(2, 120) as pool:
        results = pool.map(lambda pool, n: pool.call("", abs, -n), items, window=3)
        assert (next(results), next(items)) == (0, 3)
        assert list(results) == [1, 2, 4, 5, 6, 7, 8, 9]


def test_closing_ends_a_busy_child_and_starts_no_other():
    with Pool(1, 600) as pool:
        child = pool.call("", os.getpid)
        pool.submit(Pool.call, "", time.sleep, 600)
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)
    with pytest.raises(SoftfloatError, match="has stopped"):
        pool.call("", os.getpid)
