"""The clc_* functions behave as NumPy's do, and never change a type in silence."""

import inspect
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import softfloat
from oracles.cases import edges
from oracles.tools import tool
from softfloat import (
    Flag,
    SoftfloatError,
    clc_add_sat,
    clc_convert_sat,
    clc_fma,
    clc_fmod,
    clc_mad_sat,
    clc_remainder,
    clc_sub_sat,
    clc_sw_fma,
    spirv_fmod,
)
from softfloat.model.models import Model
from softfloat.model.operations import FUNCTIONS
from tests.support import operations_of, require_modules, sampled_functions

pytestmark = pytest.mark.usefixtures("backend")
f32 = np.float32


@pytest.fixture
def threads():
    before = softfloat.get_threads()
    softfloat.set_threads(3)
    yield
    softfloat.set_threads(before)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: clc_fmod(5.5, 2.0), np.float64(1.5)),
        (lambda: clc_fmod(5.5, 2), np.float64(1.5)),
        (lambda: clc_fmod(f32(5.5), 2.0), f32(1.5)),
        (lambda: clc_fmod(1.0, 0.1, dtype="float16"), np.fmod(np.float16(1), np.float16(0.1))),
        (lambda: clc_fmod(np.array(7, f32), 4), f32(3)),
        (lambda: softfloat.clc_remquo(f32(1e-40), 1)[0], f32(0)),
        (lambda: softfloat.remquo(f32(1e-40), 1)[0], f32(1e-40)),
        (lambda: softfloat.clc_remquo(-259.0, 2.0)[1], np.int32(-2)),
        (lambda: softfloat.convert(2.5, "i32"), np.int32(2)),
        (lambda: softfloat.convert(2**63 + 2**39 + 1, "f32"), f32(2.0**63 + 2.0**40)),
        (lambda: softfloat.lt(1, 2.0), np.True_),
        (lambda: softfloat.fmod(5.5, 2.0, flags=True)[1], np.uint8(0)),
        (lambda: clc_remainder(7.0, 2.0), np.float64(-1)),
        (lambda: spirv_fmod(-1.0, 3.0), np.float64(2)),
        (lambda: clc_sw_fma(0.1, 10.0, -1.0), f32(2**-26)),
        (lambda: clc_fma(0.1, 10.0, -1.0), np.float64(2**-54)),
        (lambda: clc_fma(f32(1), 1, 1e-20, "exact", rounding="rtp"), np.nextafter(f32(1), f32(2))),
        (lambda: clc_add_sat(100, 100, dtype=np.int8), np.int8(127)),
        (lambda: clc_sub_sat(np.uint64(1), 2**64 - 1), np.uint64(0)),
        (lambda: clc_mad_sat(0, -1, 0, dtype=np.int64), np.int64(-(2**63))),
        (lambda: clc_mad_sat(0, -1, 0, "exact", dtype=np.int64), np.int64(0)),
        (lambda: clc_convert_sat(-2.5, np.int8, "rtn"), np.int8(-3)),
        (lambda: clc_convert_sat(2**64 - 1, np.int16), np.int16(32767)),
        (lambda: clc_convert_sat(float("nan"), "uint32"), np.uint32(0)),
    ],
)
def test_scalars(call, expected):
    for got in (call(), call()):  # the second takes the shortcut
        assert type(got) is type(expected)
        assert got == expected


def test_lists_follow_the_arrays_beside_them():
    assert clc_fmod([5.5, 7], f32(2)).dtype == f32
    assert clc_add_sat([[2**63, 1]], [2**63, 2], dtype=np.uint64).tolist() == [[2**64 - 1, 3]]
    assert clc_fmod([f32(5)], 2.0).dtype == f32


def test_lists_never_pass_through_binary64():
    big = 2**62 + 1
    for mixed in ([np.uint64(big), 3], np.array([np.uint64(big), 3], object), [big, np.uint64(3)]):
        assert clc_add_sat(mixed, 0).tolist() == [big, 3]
        assert clc_convert_sat(mixed, np.int64).tolist() == [big, 3]
    assert clc_add_sat([np.uint64([big]), [3]], 0).tolist() == [[big], [3]]
    assert clc_convert_sat([2**64 - 1, 3], "u64").tolist() == [2**64 - 1, 3]
    assert [clc_convert_sat(x, "i16") for x in (-1, 2**64 - 1, -1)] == [-1, 32767, -1]
    assert clc_fmod([f32(5), 0.1], 2).tolist() == [1, f32(0.1)]
    assert clc_fmod(np.float16(1), [65504, 2048, 0]).dtype == np.float16


@pytest.mark.parametrize("name", [f for f in sampled_functions() if FUNCTIONS[f].has_flags])
def test_each_exact_function_gives_its_references_outputs(name):
    function = FUNCTIONS[name]
    require_modules("ml_dtypes")
    call = getattr(softfloat, function.name.removesuffix("_sat"))
    for operation in (o for o in operations_of(name) if o.has_flags):
        model = Model.of(
            operation, rounding="rtp" if "rtp" in operation.roundings else None, fpu="arm"
        )
        inputs, count = operation.signature.input_formats, len(edges(operation.operand))
        patterns = [np.roll(np.resize(edges(fmt), count), i) for i, fmt in enumerate(inputs)]
        operands = [x.view(fmt.dtype) for x, fmt in zip(patterns, inputs, strict=True)]
        options = {"saturate": function.name.endswith("_sat")} if function.conversion else {}
        operands += [operation.result.dtype] if function.conversion else []
        got = call(*operands, model.rules.rounding, True, fpu="arm", **options)
        formats = [port.format for port in model.with_flags().signature.outputs]
        assert [x.dtype for x in got] == [fmt.dtype for fmt in formats]
        bits = [x.view(fmt.bits_dtype).tolist() for x, fmt in zip(got, formats, strict=True)]
        cases = zip(*(x.tolist() for x in patterns), strict=True)
        assert list(zip(*bits, strict=True)) == [
            model.reference_results(*c, flags=True) for c in cases
        ]


def test_ml_dtypes_arrays():
    require_modules("ml_dtypes")
    from ml_dtypes import bfloat16, float8_e4m3fn

    x, out = np.array([5.5, 7], bfloat16), np.zeros(2, bfloat16)
    for _ in range(2):
        assert clc_fmod(x, 2, out=out) is out
        assert out.tolist() == [1.5, 1]
        assert repr(softfloat.add(x[0], 0.1)) == repr(bfloat16(5.59375))
        assert type(softfloat.convert(0.3, "e4m3")) is float8_e4m3fn
        assert softfloat.mul([x[0], 3], [2.0, 0.5]).tolist() == [11, 1.5]
        assert softfloat.div(np.ma.array(x, mask=[0, 1]), 2).tolist() == [2.75, None]
    bits = x.view(np.uint16)
    assert repr(softfloat.add(bits, 0, dtype="bf16")) == repr(bits)
    assert softfloat.convert(bits, f32, dtype="bf16").tolist() == [5.5, 7]
    for where, expected in ((True, [11, 14]), ([False, True], [0, 14])):
        out[:] = 0
        assert softfloat.mul(bits, 2, dtype="bf16", out=out, where=where) is out
        assert out.tolist() == expected
    with pytest.raises(SoftfloatError, match="bfloat16 and uint16"):
        softfloat.add(x, x.view(np.uint16))
    with pytest.raises(SoftfloatError, match="464 does not fit float8_e4m3fn"):
        softfloat.convert(464, f32, dtype="e4m3")


def test_without_ml_dtypes_its_formats_are_bits():
    code = """
import sys; sys.modules["ml_dtypes"] = None
import numpy as np, softfloat as sf
x = sf.convert([1.5], "bf16")
print(x.dtype, x, sf.add(x, 1, dtype="bf16"), sf.convert(x, "f32", dtype="bf16"))"""
    assert tool(sys.executable, "-c", code) == b"uint16 [16320] [16416] [1.5]\n"


def test_where():
    x, chosen = f32([5, 7, 9]), np.array([True, False, True])
    assert clc_fmod(x, 2, out=x, where=chosen) is x
    assert x.tolist() == [1, 7, 1]
    assert clc_fmod(f32(5), 3, where=[[True], [False]]).tolist() == [[2], [0]]
    outs = np.full(3, 9.0), np.full(3, 9, np.uint8)
    got = clc_fma(1.0, 1.0, 1e-30, "exact", out=outs, where=chosen, flags=True)
    assert all(a is b for a, b in zip(got, outs, strict=True))
    assert [out.tolist() for out in outs] == [[1, 9, 1], [1, 9, 1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: clc_fmod(f32(1), np.float64(1)), "float32 and float64"),
        (lambda: clc_fmod(np.ones(2), 1.0, dtype=f32), "float64 and float32"),
        (lambda: clc_add_sat(np.int8(1), np.uint8(1)), "int8 and uint8"),
        (lambda: clc_add_sat(1, 2), "needs dtype="),
        (lambda: clc_add_sat([1], [2]), "needs dtype="),
        (lambda: clc_add_sat(np.int8(1), 128), "128 does not fit int8"),
        (lambda: clc_add_sat(np.uint8(1), [-1]), "-1 does not fit uint8"),
        (lambda: clc_add_sat(np.int8(1), 1.0), "cannot be an operand"),
        (lambda: clc_fmod(f32(1), 2**24 + 1), "does not fit float32"),
        (lambda: clc_fmod(np.int32(1), np.int32(1)), "does not take int32"),
        (lambda: clc_fmod(1j, 1.0), "not supported"),
        (lambda: clc_fmod("1", 1.0), "not supported"),
        (lambda: clc_fmod(1.0, 1.0, "fast"), "unknown profile"),
        (lambda: clc_fmod(np.ones(2, f32), 1.0, out=np.ones(2)), "out must be an array of float32"),
        (lambda: clc_fma(1.0, 1.0, 1.0, rounding="rtz"), "needs the exact profile"),
        (lambda: clc_fma(1.0, 1.0, 1.0, "exact", rounding="up"), "unknown rounding"),
        (lambda: clc_fma(f32(1), 1.0, 1.0, flags=True), "need the exact profile"),
        (lambda: clc_sw_fma(np.ones(1), 1.0, 1.0), "float64 and float32"),
        (lambda: clc_sw_fma(1.0, 1.0, 1.0, dtype=np.float64), "binary32 only"),
        (lambda: clc_convert_sat(1.0, f32), "does not take float32"),
        (lambda: clc_convert_sat(1.0, np.int8, "rna"), "rna needs the exact profile"),
        (lambda: clc_convert_sat(1.0, "u8"), "write 'uint8' or 'uint64'"),
        (lambda: clc_add_sat(100, 100, dtype="i8"), "write 'int8' or 'int64'"),
        (lambda: clc_convert_sat(1, "i16", dtype="u8"), "write 'uint8' or 'uint64'"),
        (lambda: clc_convert_sat(1.0, "i8"), "write 'int8' or 'int64'"),
        (lambda: clc_convert_sat([2**63, -1], "i64"), "neither int64 nor uint64"),
        (lambda: clc_convert_sat(1.0, None), "to must be a type"),
        (lambda: clc_add_sat(np.uint64(1), -1), "-1 does not fit uint64"),
        (lambda: clc_add_sat([np.uint64(1), -1], 1), "-1 does not fit uint64"),
        (lambda: clc_add_sat([np.uint64(1), np.int64(1)], 1), "uint64 and int64"),
        (lambda: clc_add_sat(np.int8(1), 10**5000), "16610 bits does not fit"),
        (lambda: clc_fmod([np.ones(2)], f32(1)), "float64 and float32"),
        (lambda: clc_fmod([[1.0], [1.0, 2.0]], 1.0), "cannot be an operand"),
        (lambda: clc_fmod(np.float16(1), 65536), "does not fit float16"),
        (lambda: clc_convert_sat([2**62 + 1, 0.5], np.int64), "does not fit float64"),
        (lambda: clc_fmod(1.0, 1.0, ["exact"]), "profile must be a name"),
        (lambda: clc_fmod(1.0, 1.0, "exact", "no"), "ftz must be True or False"),
        (lambda: clc_fmod(1.0, 1.0, where=np.ones(1)), "where must be an array of bool"),
        (lambda: clc_fmod(1.0, 1.0, out=(None, None)), "out has 2 arrays"),
        (lambda: softfloat.set_backend("neon"), "no back end"),
    ],
)
def test_errors(call, message):
    with pytest.raises(SoftfloatError, match=message):
        call()


def test_flags():
    result, flags = clc_fma(
        f32([1, 3e38, np.inf, 1e-30]), f32([1, 2, 0, 1e-30]), 0.0, "exact", flags=True
    )
    assert result[0] == 1
    assert flags.tolist() == [
        0,
        Flag.OVERFLOW | Flag.INEXACT,
        Flag.INVALID,
        Flag.UNDERFLOW | Flag.INEXACT,
    ]


@pytest.mark.parametrize("dtype", [np.float16, f32, np.float64])
def test_any_layout(dtype):
    x = np.random.default_rng(0).uniform(1, 1000, (60, 150)).astype(dtype)
    y = x[::-1] / dtype(37)
    swapped = x.astype(x.dtype.newbyteorder())
    unaligned = np.frombuffer(b"\0" + x.tobytes(), dtype, offset=1).reshape(x.shape)
    pairs = [
        (x.T, y.T),
        (x[:, ::3], y[:, 1::3]),
        (x[:, :1], y[0]),
        (swapped, y),
        (unaligned, y),
        (x[:0], y[:0]),
    ]
    pairs += [(x.ravel()[:n], y.ravel()[-1]) for n in (*range(70), 1025, 9000)]
    pairs += [(x.ravel()[::-2][:n], y.ravel()[:n]) for n in (1, 33, 4500)]
    for a, b in pairs:
        expected = np.fmod(a, b)
        assert np.array_equal(clc_fmod(a, b), expected)
        for out in (np.empty_like(expected), np.empty((*expected.shape, 2), swapped.dtype)[..., 1]):
            assert clc_fmod(a, b, out=out) is out
            assert np.array_equal(out, expected)


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("shift", [-5, -1, 0, 1])
def test_large_arrays_that_overlap_their_result(shift):
    x = np.random.default_rng(1).integers(-(2**20), 2**20, 1_000_013, np.int32)
    expected = 2 * x[5:-5]
    clc_add_sat(x[5:-5], x[5:-5], out=x[5 + shift : len(x) - 5 + shift])
    assert np.array_equal(x[5 + shift : len(x) - 5 + shift], expected)


@pytest.mark.usefixtures("threads")
def test_many_callers_at_once():
    x = np.random.default_rng(2).uniform(1, 1e6, 400_001)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda y: clc_fmod(x[::-1], y), [3.0, 5.0, 7.0, 0.3]))
    assert all(
        np.array_equal(r, np.fmod(x[::-1], y)) for r, y in zip(results, [3, 5, 7, 0.3], strict=True)
    )


def test_signalling_nans_raise_no_warning_and_survive():
    nan = np.array([0x7FF0000000000001], np.uint64).view(np.float64)
    with np.errstate(all="raise"):
        assert clc_fmod(np.ones(1), nan).tobytes() == nan.tobytes()


def test_functions_look_like_functions():
    assert list(inspect.signature(clc_fmod).parameters) == [
        "x",
        "y",
        "profile",
        "ftz",
        "dtype",
        "out",
        "where",
    ]
    assert pickle.loads(pickle.dumps(clc_fmod)) is clc_fmod
    assert all(hasattr(softfloat, name) for name in softfloat.__all__)


def test_importing_loads_no_compiler(backend):
    code = "import sys, softfloat; print(softfloat.get_backend(), {'llvmlite', 'ml_dtypes'} & {*sys.modules})"
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"SOFTFLOAT_BACKEND": backend},
        capture_output=True,
    )
    assert done.stdout.split() == [backend.encode(), b"set()"]
