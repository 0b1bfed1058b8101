"""Streams and files of operations whose operands or outputs differ in type."""

import numpy as np
import pytest

from softfloat import SoftfloatError, check_file, generate, write_vectors
from softfloat.model.operations import Operation
from softfloat.spec.formats import I32
from softfloat.vectors.files.titles import Layout


def test_an_enumeration_joins_operands_of_different_widths(tmp_path):
    start = (0x3C00 << 32) - 2
    x, n = generate("ldexp.f16", 4, start=start, exhaustive=True).operands
    assert (x.tolist(), n.tolist()) == ([0x3BFF] * 2 + [0x3C00] * 2, [2**32 - 2, 2**32 - 1, 0, 1])
    write_vectors("ldexp.f16", tmp_path / "v.txt", 4, start=start, exhaustive=True)
    assert check_file("ldexp.f16", tmp_path / "v.txt").ok
    with pytest.raises(SoftfloatError, match=r"2\^64 inputs"):
        generate("ldexp.f32", exhaustive=True)


@pytest.mark.parametrize("fmt", ["f16", "bf16", "f32", "f64"])
def test_the_default_exponents_include_the_ends_of_int32(fmt):
    assert {I32.min, -1, 0, I32.max} <= set(generate(f"ldexp.{fmt}").operands[1].view("i4"))


@pytest.mark.parametrize(
    ("word", "titles", "ports"),
    [
        ("ldexp.f32", "n x got", "b a result"),
        ("ldexp.f32", "x exp result", "a b result"),
        ("ldexp.f32", "n a b exp result", "- a b - result"),
        ("frexp.f32", "x exp result", "a exponent result"),
        ("frexp.f32", "x exp got exponent", "a - result exponent"),
        ("modf.f32", "x int frac", "a whole result"),
        ("frexp.f32", "exponent mantissa x", "exponent result a"),
        ("atan2.f32", "y x result", "a b result"),
        ("atan2pi.f32", "b a y", "b a result"),
        ("exp.f32", "x exp", "a result"),
        ("exp.f32", "x exp got", "a - result"),
        ("log10.f32", "expected log10f(x) x", "- result a"),
        ("pow.f32", "exp base result", "b a result"),
        ("sincos.f32", "x cos sin", "a cosine result"),
    ],
)
def test_the_usual_titles_of_an_integer_or_a_second_output(word, titles, ports):
    layout = Layout.titled(Operation.parse(word), titles.split())
    assert [port or "-" for port in layout.ports] == ports.split()


def test_atan2_takes_y_before_x_and_refuses_the_other_order(tmp_path):
    y, x, result = generate("atan2.f32", 16).columns
    np.savez(tmp_path / "v.npz", y=y, x=x, result=result)
    assert check_file("atan2.f32", tmp_path / "v.npz").ok
    np.savez(tmp_path / "v.npz", x=x, y=y, result=result)
    with pytest.raises(SoftfloatError, match=r"could mean atan2\(y, x\) or atan2\(x, y\)"):
        check_file("atan2.f32", tmp_path / "v.npz")


def test_one_table_holds_columns_of_different_widths(tmp_path):
    np.save(tmp_path / "v.npy", np.stack(generate("ldexp.f64").columns, axis=1))
    assert check_file("ldexp.f64", tmp_path / "v.npy").ok


def test_narrower_floats_are_refused_beside_an_integer(tmp_path):
    write_vectors("ldexp.f16", tmp_path / "v.txt", 10, format="testfloat")
    with pytest.raises(SoftfloatError, match="the 4 digits of f16"):
        check_file("ldexp.f32", tmp_path / "v.txt", format="testfloat")


def test_an_amber_script_has_no_open_result_of_ilogb(tmp_path):
    write_vectors("ilogb.f32", tmp_path / "v.amber")
    script = (tmp_path / "v.amber").read_text()
    words = script.partition("BUFFER a DATA_TYPE uint32 DATA")[2].partition("END")[0].split()
    x = np.uint32([int(word, 16) for word in words]).view("f4")
    assert (len(x), np.isnan(x).any(), (x == 0).any()) == (4096, False, False)
