"""Files that hold RISC-V's whole registers."""

import pytest

from softfloat import SoftfloatError, check_file


@pytest.fixture
def check(tmp_path):
    def check(operation, line, fpu="riscv"):
        (tmp_path / "cases.txt").write_text(f"{line}\n{line}\n")
        return check_file(operation, tmp_path / "cases.txt", fpu=fpu)

    return check


@pytest.mark.parametrize(
    ("operation", "line", "is_right"),
    [
        ("div.f32", "ffffffff40c00000 ffffffff40000000 ffffffff40400000", True),
        ("div.f32", "ffffffff4f00012f ffffffff0000002f ffffffff7f7fffff", False),
        ("sqrt.f16", "0xffff4400 0xffff4000", True),
        ("sqrt.f32", "0000000040800000 ffffffff7fc00000", True),  # an unboxed operand is a NaN
        ("sqrt.f32", "0000000040800000 ffffffff40000000", False),
        ("convert.i32.f32", "ffffffffc0000000 fffffffffffffffe", True),
        ("lt.f32", "ffffffff3f800000 ffffffff40000000 0000000000000001", True),
    ],
)
def test_a_value_is_read_from_its_register(check, operation, line, is_right):
    assert check(operation, line).ok == is_right


@pytest.mark.parametrize(
    ("operation", "line", "fpu", "message"),
    [
        ("sqrt.f32", "ffffffff40800000 0000000040000000", "riscv", "not a NaN-boxed f32"),
        ("convert.i32.f32", "ffffffff40000000 ffffffff00000002", "riscv", "not an extended i32"),
        ("sqrt.f32", "ffffffff40800000 ffffffff40000000", None, "give --fpu riscv"),
    ],
)
def test_a_register_that_cannot_be_read(check, operation, line, fpu, message):
    with pytest.raises(SoftfloatError, match=message):
        check(operation, line, fpu)
