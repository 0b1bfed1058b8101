"""Masked arrays, pandas and xarray get from us what they get from a NumPy ufunc."""

import numpy as np
import pytest

from softfloat import (
    SoftfloatError,
    clc_add_sat,
    clc_convert_sat,
    clc_fma,
    clc_fmod,
    clc_remainder,
    clc_remquo,
)
from tests.support import require_modules

pytestmark = pytest.mark.usefixtures("backend")


class Tagged(np.ndarray):
    pass


def masked(values, mask):
    return np.ma.array(values, np.float32, mask=mask)


def subclasses():
    x, y = masked([5.5, 7, 9], [0, 1, 0]), masked([2, 4, 5], [0, 0, 1])
    tagged = x.data.view(Tagged)
    yield from [
        (x, y),
        (x, 2.0),
        (7, y),
        (y.data, x),
        (x, [2, 4, 5]),
        (tagged, y.data),
        (tagged, y),
    ]
    yield masked(5, True), np.float32(2)


def frames():
    require_modules("pandas")
    import pandas as pd

    x, y = pd.Series([5.5, 7, 9], list("abc"), name="n"), pd.Series([2.0, 4, 5], list("cbd"))
    yield from [(x, y), (x, 2.0), (np.float64([7, 8, 9]), y), (x.astype("float32"), 2)]
    yield from [(x.to_frame(), 2.0), (x.to_frame(), y.to_frame("n")), (pd.Index(x), 2.0)]
    yield pd.Series([5.5, None], dtype="Float32"), 2.0


def labelled():
    require_modules("xarray")
    import xarray as xr

    x = xr.DataArray([5.5, 7, 9], {"i": [0, 1, 2]})
    y = xr.DataArray([2.0, 4], {"i": [2, 1]})
    yield from [(x, y), (x, y.rename(i="j")), (3.0, y), (x.to_dataset(name="v"), 2.0)]


@pytest.mark.parametrize("pairs", [subclasses, frames, labelled])
def test_as_numpys_fmod_before_and_after_plain_calls(pairs):
    for x, y in pairs():
        with np.errstate(all="ignore"):
            expected = np.fmod(x, y, dtype=np.float32 if isinstance(y, list) else None)
        for _ in range(2):
            got = clc_fmod(x, y)
            assert (type(got), repr(got)) == (type(expected), repr(expected))
            for dtype in (np.float32, np.float64):
                clc_fmod(np.ones(3, dtype), np.ones(3, dtype)), clc_fmod(np.ones(3, dtype), 2.0)


def test_pandas_never_answers_with_its_own_operator():
    series, _ = next(frames())
    assert clc_remainder(series, 4.0).tolist() == [1.5, -1, 1]
    assert clc_convert_sat(series, np.int8).to_dict() == {"a": 5, "b": 7, "c": 9}
    result, flags = clc_fma(series, series[::-1], 1e-30, "exact", flags=True)
    assert (result["a"], flags["a"], flags.dtype) == (30.25, 1, np.uint8)


def test_python_numbers_take_the_type_of_each_column():
    frame = next(frames())[0].astype("float32").to_frame().assign(wide=[1.0, 2, 3])
    for got in (clc_fmod(frame, 2), clc_fmod(7.0, frame), clc_fma(2, frame, 1.0)):
        assert got.dtypes.equals(frame.dtypes)
    assert clc_fma(2, frame, 1.0).equals(2 * frame + 1)
    assert clc_add_sat(frame.astype("int8"), 125).max().tolist() == [127, 127]
    remainders, quotients = clc_remquo(frame[["n"]], 2)
    assert (remainders["n"].dtype, quotients["n"].tolist()) == (np.float32, [3, 4, 4])


def test_every_output_is_masked():
    x, out = masked([1, 2], [0, 1]), masked([0, 0], [1, 0])
    result, flags = clc_fma(x, 2, 1, "exact", out=out, flags=True)
    assert result is out
    assert (result.tolist(), flags.tolist()) == ([3, None], [0, None])


def test_a_type_that_declines_is_an_error():
    class Declines:
        __array_ufunc__ = None

    with pytest.raises(SoftfloatError, match="cannot take Declines"):
        clc_fmod(Declines(), 1.0)
