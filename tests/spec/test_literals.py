"""Numbers as people write them, in the formats that differ most from IEEE 754's."""

import pytest

from softfloat import SoftfloatError
from softfloat.spec.formats import BF16, E4M3, E5M2
from softfloat.spec.literals import parse, show


@pytest.mark.parametrize("fmt", [E4M3, E5M2, BF16], ids=str)
def test_what_is_shown_parses_back(fmt):
    for pattern in range(0, 1 << fmt.bits, 1 if fmt.bits == 8 else 127):
        back = parse(fmt, show(fmt, pattern))
        assert back == pattern or (fmt.is_nan(back) and fmt.is_nan(pattern))


@pytest.mark.parametrize(("text", "message"), [("-inf", "no infinity"), ("465.0", "too large")])
def test_e4m3_never_gets_a_nan_for_a_number(text, message):
    with pytest.raises(SoftfloatError, match=message):
        parse(E4M3, text)
