"""The parts of `compare` that need no device: arguments, files, differences and the search."""

import math
import random

import numpy as np
import pytest

from softfloat import SoftfloatError
from softfloat.codegen.ir.source import Source
from softfloat.devices.base import Local
from softfloat.devices.entry import Entry
from softfloat.jobs.compare import buffer_files
from softfloat.jobs.compare.binding import bind
from softfloat.jobs.compare.differences import Comparer
from softfloat.jobs.compare.report import BufferReport
from softfloat.jobs.compare.search import fewest
from softfloat.jobs.store import Store
from softfloat.tolerance.grading import Tolerance

F = np.float32
MODULE = """
%struct.Body = type { float, i8, double }
define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %bodies, ptr addrspace(3) %tile, i32 %n, <2 x float> %scale, ptr addrspace(1) %places) !kernel_arg_base_type !0 {
  %body = alloca %struct.Body
  ret void
}
!0 = !{!"float*", !"struct Body*", !"float*", !"int", !"float __attribute__((ext_vector_type(2)))", !"float3*"}
"""
PARAMETERS = Entry(Source("ll", MODULE.encode(), "k.ll")).parameters
SIGNATURE = "k(global float *out, global struct Body *bodies, local float *tile, int n, float2 scale, global float3 *places)"
BODY = np.dtype([("mass", "f4"), ("tag", "i1"), ("energy", "f8")], align=True)
GOOD = [np.zeros(4, F), np.zeros(2, BODY), Local(64), np.int32(3), (0.5, 2), np.zeros((2, 4), F)]


def bound(position, value, seed=0):
    return bind([*GOOD[:position], value, *GOOD[position + 1 :]], PARAMETERS, "k", 8, seed)[
        position
    ]


@pytest.mark.parametrize(
    ("position", "value", "message"),
    [
        (0, np.zeros(4), "needs float32, not float64"),
        (0, np.zeros(4, np.int32), "needs float32, not int32"),
        (0, np.zeros(0, F), "array of numbers"),
        (0, F(1), "needs an array"),
        (0, [1.0, 2.0], "needs an array"),
        (0, np.ma.masked_equal(F([1, 2]), 1), "masked"),
        (0, b"12345", "no whole number of 4-byte"),
        (0, "absent.npy", "is not a file"),
        (0, "zeros:999999999999", "cannot hold"),
        (0, "uniform:4:2:1", "LOW below HIGH"),
        (1, np.zeros(16, np.dtype("f4, i1, f8")), "needs 16-byte elements"),
        (1, np.zeros(8, F), "needs 16-byte elements"),
        (2, np.zeros(4, F), "needs a size"),
        (2, Local(0), "needs 1 to"),
        (2, "local:6", "no whole number"),
        (3, np.int64(3), "needs one int32"),
        (3, F(3), "needs one int32"),
        (3, 2.5, "needs int"),
        (3, 2**31, "does not fit"),
        (3, Local(4), "not local memory"),
        (4, 1.0, "needs 2 numbers, not 1"),
        (4, "1,1e99", "too large"),
        (5, np.zeros((4, 3), F), "rows of 4"),
    ],
)
def test_a_wrong_argument_is_refused_with_the_signature(position, value, message):
    with pytest.raises(SoftfloatError, match=f"argument {position} .*{message}") as error:
        bound(position, value)
    assert SIGNATURE in str(error.value)


def test_counts_and_names():
    with pytest.raises(SoftfloatError, match="takes 6 arguments, not 5"):
        bind(GOOD[:5], PARAMETERS, "k", 8, 0)
    with pytest.raises(SoftfloatError, match="m is no parameter"):
        bound(3, "m=3")
    values = bind(["n=-7", *GOOD[:3], *GOOD[4:]], PARAMETERS, "k", 8, 0)
    assert values[2:5] == [Local(64), np.int32(-7).tobytes(), F([0.5, 2]).tobytes()]


@pytest.mark.parametrize("word", ["10000000", "0x989680", " +10000000"])
def test_digits_are_a_decimal(word):
    assert bound(3, word) == np.int32(10**7).tobytes()


def test_generated_values():
    bodies = bound(1, "everyday:50x20").array
    assert bodies.shape == (50, 20)
    assert 2**-10 <= abs(bodies["f2"]).min() < 2**-9 and 2**9 < abs(bodies["f0"]).max() < 2**10
    assert bound(0, "everyday").array.tobytes() == bound(0, "everyday:8").array.tobytes()
    assert bound(0, "everyday", seed=1).array.tobytes() != bound(0, "everyday").array.tobytes()
    assert 2 <= bound(0, "uniform:99:2:3").array.min() < bound(0, "uniform:99:2:3").array.max() <= 3
    assert not np.isfinite(bound(0, "hard:4096").array).all()


def test_a_saved_archive_gives_all_the_arguments(tmp_path):
    np.savez(tmp_path / "one.npz", in_out=F([1, 2]), expected_out=F([3, 4]))
    (contents,) = bind([tmp_path / "one.npz"], PARAMETERS[:1], "k", 8, 0)
    assert contents.array.tolist() == [1, 2]
    with pytest.raises(SoftfloatError, match="holds in_out; the kernel takes out, bodies"):
        bind([tmp_path / "one.npz"], PARAMETERS, "k", 8, 0)


def test_files(tmp_path):
    values = F([1, 2, 3])
    np.save(tmp_path / "a.npy", values.astype(">f4"))
    np.savez(tmp_path / "b.npz", x=values, y=values + 1)
    values.tofile(tmp_path / "c.bin")
    for word in ("a.npy", "b.npz:x", "c.bin"):
        assert bound(0, f"{tmp_path}/{word}").array.tobytes() == values.tobytes()
    (tmp_path / "long.npy").write_bytes((tmp_path / "a.npy").read_bytes() * 2)
    (tmp_path / "short.npz").write_bytes((tmp_path / "b.npz").read_bytes()[:99])
    for word, message in [
        ("b.npz", "one of x, y"),
        ("long.npy", "after its"),
        ("short.npz", "cannot read"),
    ]:
        with pytest.raises(SoftfloatError, match=message):
            bound(0, tmp_path / word)


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ({"a": 0}, "lack b"),
        ({"a": 0, "b": 0, "z": 0}, "z is no parameter"),
        ({"a": 0, 0: 0}, "comes twice"),
        ("dump.bin", "changes a, b: give each"),
    ],
)
def test_results_are_all_there(results, message):
    with pytest.raises(SoftfloatError, match=message):
        list(buffer_files.dumped(results, ["a", "b", "c"], [0, 1]))


def measured(tmp_path, position, expected, got, ulp=0):
    store = Store(tmp_path)
    comparer = Comparer(store, {0: bound(position, expected)}, Tolerance(ulps=ulp))
    return comparer.measure(0, store.put_array(expected), store.put_array(got), show=9)


def test_errors_are_counted_by_size(tmp_path):
    expected = F([1, 1, 1, 0, np.nan, 1, 1e-45, 3.4028235e38])
    got = F([1, 1 + 2**-23, 1 - 5 * 2**-24, -0.0, -np.nan, np.nan, -1e-45, np.inf])
    found = measured(tmp_path, 0, expected, got)
    spread = {"sign of zero": 1, "1 ulp": 1, "2 ulp": 1, "5 to 16 ulp": 1, "NaN or infinity": 2}
    assert (found.mismatches, found.largest, BufferReport(0, "", True, found).spread) == (
        6,
        5,
        spread,
    )
    assert [m.place for m in measured(tmp_path, 0, expected, got, 2).first] == ["[2]", "[5]", "[7]"]


def test_padding_is_ignored_and_fields_are_named(tmp_path):
    got = np.full(3 * 16, 0xEE, np.uint8).view(BODY)
    got["mass"], got["tag"], got["energy"] = 0, [0, 1, 0], [0, 0, 1]
    found = measured(tmp_path, 1, np.zeros(3, BODY), got, ulp=9)
    assert (found.values, [m.place for m in found.first]) == (9, ["[1].tag", "[2].energy"])
    assert not measured(tmp_path, 5, np.zeros((1, 4), F), F([[0, 0, 0, 9]])).mismatches


@pytest.mark.parametrize("count", [1, 2, 5, 40])
def test_the_search_is_logarithmic_for_each_culprit(count):
    culprits, tries = set(random.Random(count).sample(range(200), count)), []

    def passes(items):
        tries.append(items)
        return culprits <= items

    assert set(fewest([range(20), range(20, 200)], passes)) == culprits
    assert len(tries) <= 3 + 2 * count * math.ceil(math.log2(200 / count) + 1)
    assert fewest([range(9)], lambda items: False) is None
