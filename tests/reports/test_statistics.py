"""The statistics of errors that reports and baselines show."""

import numpy as np

from softfloat.reports.statistics import INTEGER, ErrorStatistics

ERRORS = np.array([0, 1, 2, 3, 4, 5, 16, 17, 65536, 65537, np.inf])


def recorded(errors):
    statistics = ErrorStatistics()
    statistics.record(errors, range(len(errors)))
    return statistics


def test_each_bound_of_the_spread_is_in_the_range_below_it():
    statistics = recorded(ERRORS)
    statistics.record(np.array([np.inf]), kind=INTEGER)
    assert list(statistics.spread().items()) == [
        ("sign of zero", 1),
        ("1 ulp", 1),
        ("2 ulp", 1),
        ("3 to 4 ulp", 2),
        ("5 to 16 ulp", 2),
        ("17 to 256 ulp", 1),
        ("257 to 65,536 ulp", 1),
        ("over 65,536 ulp", 1),
        ("NaN or infinity", 1),
        ("integer", 1),
    ]


def test_the_measures_count_the_errors_from_each_power_of_two_up():
    counts = {f"errors of {2**n:,} ulp or more": (2**n <= ERRORS).sum() for n in range(17)}
    assert recorded(ERRORS).measures() == {
        "size": {"largest error in ulp": 65537, **counts},
        "kind": {"errors with no size, such as NaNs": 1},
    }


def test_the_measures_stop_at_the_largest_error():
    wanted = {"largest error in ulp": 1, "errors of 1 ulp or more": 2}
    assert recorded(np.array([1, np.inf])).measures()["size"] == wanted


def test_parts_add_up():
    total, whole = recorded(ERRORS[:4]), recorded(ERRORS)
    total.add(recorded(ERRORS[4:]))
    assert (total.count, total.measures(), total.spread()) == (11, whole.measures(), whole.spread())
    assert total.failing(11) and total.failing(12) is None
