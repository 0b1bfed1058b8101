"""The array functions whose operands or outputs differ in type."""

import numpy as np
import pytest

from softfloat import SoftfloatError, frexp, ilogb, ldexp, modf
from tests.support import require_modules

pytestmark = pytest.mark.usefixtures("backend")


@pytest.mark.parametrize("kind", ["i1", "u1", "i2", "i4", ">i4", "u4", "i8", "u8"])
def test_an_exponent_may_have_any_integer_type(kind):
    x, n = np.float16([[1], [3]]), np.array([0, 2, 5], kind)
    for _ in range(2):  # the second call takes the shortcut
        result = ldexp(x, n)
        assert (result.dtype, result.tolist()) == (np.float16, [[1, 4, 32], [3, 12, 96]])
    assert ldexp(1.5, n[1]) == 6
    assert ldexp(x[:0, 0], n[:0]).shape == (0,)


def test_python_numbers_lists_and_outs():
    assert repr(ldexp(1.0, -1074)) == "np.float64(5e-324)"
    assert ldexp(1, [1, -1], dtype=np.float32).tolist() == [2, 0.5]
    x = np.float32([1, 2])
    assert ldexp(x, 3, out=x, where=[True, False]) is x
    assert x.tolist() == [8, 2]
    outs = np.empty(2, np.float32), np.empty(2, np.int32)
    frexp(x, out=outs)
    assert [out.tolist() for out in outs] == [[0.5, 0.5], [4, 2]]
    assert repr(ilogb(0.3)) == "np.int32(-2)"


def test_bfloat16_as_values_and_as_bits():
    require_modules("ml_dtypes")
    from ml_dtypes import bfloat16

    x = np.array([2.5], bfloat16)
    assert [part.dtype for part in (*modf(x), ldexp(x, np.int64(1)))] == [bfloat16] * 3
    assert ldexp(x.view(np.uint16), np.int32([1]), dtype="bf16").tolist() == [0x40A0]


@pytest.mark.parametrize(
    ("n", "message"),
    [
        (2**31, "does not fit int32"),
        (np.int64([0, -(2**31) - 1]), "does not fit int32"),
        (np.uint32([2**31]), "does not fit int32"),
        (1.0, "cannot be an operand of type int32"),
        (np.float32([1]), "must be of an integer type"),
        (np.array([True]), "must be of an integer type"),
    ],
)
def test_an_exponent_that_is_no_int32_is_refused(n, message):
    ldexp(np.float32([1]), np.int64([1]))  # leaves a shortcut, which must check too
    with pytest.raises(SoftfloatError, match=message):
        ldexp(np.float32([1]), n)
