"""The stand-ins of OpenCL C's builtins on vectors, integers and memory, held against a driver."""

import re

import numpy as np
import pytest

from oracles.tools import require_tools, tool
from softfloat.codegen.ir.source import Source
from softfloat.devices import ptx
from softfloat.devices.base import MODEL
from softfloat.devices.ptx import to_ptx
from tests.devices.launching import launched
from tests.support import require_device, units

MODES = ("rte", "rtz", "rtp", "rtn")
# These need no mathematical library. Each gives four 32-bit lanes.
PLAIN = [
    *(f"{f}({a}, {b})" for f in ("abs_diff", "rhadd") for a, b in (("i", "j"), ("u", "v"))),
    *("mad_hi(i, j, i)", "mad_hi(u, v, u)", "convert_int4(rhadd(c, c.wzyx))", "convert_int4(abs_diff(c, c.wzyx))"),
    *("convert_int4(upsample(c, as_uchar4(j.x)))", "upsample(i.xy, u.zw)", "mul_hi(as_long2(i), as_long2(j))"),
    *("(int4)(any(i), all(i.xy), any(c.x), all(c.xyz))", "bitselect(i, j, i >> 3)", "bitselect(x, y, as_float4(j))"),
    *("shuffle(x, u)", "shuffle(i.xy, u)", "shuffle2(x, y, u)", "shuffle((char8)(c, c.wzyx), as_uchar16(u))"),
    *("nextafter(x, y)", "isnan(nan(u))", "nextafter(as_double2(i >> 2), as_double2(j >> 2))"),
    *(f"convert_float4_{mode}({a})" for mode in MODES[1:] for a in ("i", "u", "convert_double4(x) / 3")),
    *(f"convert_double2_{mode}(as_long2(i))" for mode in MODES[1:]),
    *(f"(vstore_half4_{mode}(x / 3, 0, h), vload_half4(0, h))" for mode in MODES),
    *("(vstorea_half3(x.xyz, 1, h), vloada_half3(1, h).xyzz)", "(vstore_half((double)x.x / 3, 5, h), (float4)vload_half(5, h))"),
    *("remquo(x, y, &e)", "(remquo(x, y, &e), e % 8)", "fract(x / 7, &w)", "(fract(x, &w), w)", "modf(x, &w)", "(modf(x, &w), w)"),
    *("cross(x, y)", "cross(x.xyz, y.xyz).xyzz", "(prefetch(floats, 4), x)"),
]  # fmt: skip
EXACT = [*PLAIN, "frexp(x, &e)", "(frexp(x, &e), e)", "ilogb(x)", "logb(x)", "ldexp(x, i >> 26)", "ldexp(x, j.x >> 26)"]  # fmt: skip
CLOSE = [
    *(f"{f}(x / 301)" for f in ("acospi", "asinpi", "atanpi", "sinpi", "cospi", "tanpi", "degrees", "radians", "half_exp10")),
    *("atan2pi(x, y)", "pown(x, i >> 29)", "powr(fabs(x), y / 64)", "rootn(x, (i >> 29) | 1)", "sincos(x, &w)"),
    *("(sincos(x, &w), w)", "lgamma_r(fabs(x), &e)", "smoothstep(-99.0f, 99.0f, x)", "smoothstep(y - 9, y + 99, x)"),
    *("mix(x, y, y / 8)", "fast_normalize(x)", "(float4)(fast_length(x), fast_distance(x, y), length(x.x), normalize(x.x))"),
]  # fmt: skip


def kernel(expressions):
    stores = "\n".join(f"*out++ = as_int4(({e}));" for e in expressions)
    return f"""
kernel void k(global int4 *out, global float4 *floats, global int4 *ints, global half *h) {{
    size_t id = get_global_id(0);
    float4 x = floats[2 * id], y = floats[2 * id + 1], w;
    int4 i = ints[2 * id], j = ints[2 * id + 1], e;
    uint4 u = as_uint4(i), v = as_uint4(j);
    char4 c = as_char4(i.x);
    out += id * {len(expressions)}, h += 8 * id;
    {stores}
}}"""


def driver():
    """Returns an OpenCL device that is no GPU, since a GPU's arithmetic may be loose."""
    require_device("opencl")
    return f"opencl:{[unit.is_gpu for unit in units('opencl')].index(False)}"


@pytest.mark.parametrize("kind", ["host", "cuda"])
def test_builtins_agree_with_an_opencl_driver(kind):
    random, expressions = np.random.default_rng(0), EXACT + CLOSE
    floats = (random.integers(1, 1200, 512) / 4 * random.choice([-1, 1], 512)).astype(np.float32)
    ints = random.integers(-(2**31), 2**31, 512).astype(np.int32)
    arguments = [np.zeros((64, len(expressions), 4), np.int32), floats, ints, np.zeros(512, "f2")]
    results = (launched(k, kernel(expressions), arguments, 64) for k in (kind, driver()))
    got, wanted = (result.swapaxes(0, 1) for result in results)
    for expression, ours, theirs in zip(expressions, got, wanted, strict=True):
        if expression in CLOSE:
            assert np.allclose(ours.view("f4"), theirs.view("f4"), 1e-4, 1e-5), expression
        else:
            assert (ours == theirs).all(), expression


COPIES = """
kernel void k(global float3 *out, global float3 *in, global float *last) {
    local float3 tile[8];
    int i = get_local_id(0), group = get_group_id(0);
    event_t event = async_work_group_copy(tile, in + 4 * group, 4, 0);
    event = async_work_group_strided_copy(tile + 4, in + group, 4, 3, event);
    wait_group_events(1, &event);
    tile[i] = tile[i] * 100 + tile[7 - i];
    barrier(CLK_LOCAL_MEM_FENCE);
    event = async_work_group_strided_copy(out + group, tile, 4, 3, 0);
    wait_group_events(1, &event);
    if (i == 0) out[12 + group].x = atomic_xchg(last + group, 2.5f), out[12 + group].y = last[group];
    if (i > 4) printf("%d %f\\n", i, tile[0].x);
}"""


@pytest.mark.parametrize("kind", ["host", "cuda"])
def test_async_copies_exchanges_and_printf(kind):
    values = np.arange(48, dtype=np.float32).reshape(12, 4)
    arguments = [np.zeros((15, 4), np.float32), values, np.float32([7, 8, 9])]
    got, wanted = (launched(k, COPIES, arguments, 12, 4)[:, :3] for k in (kind, driver()))
    assert got.any() and (got == wanted).all()


def test_events_of_a_newer_clang():
    require_tools("clang-22")
    options = ["-target", "spir", "-cl-std=CL1.2", "-O0", "-S", "-emit-llvm", "-o", "-"]
    text = tool("clang-22", *options, "-x", "cl", "-", input=COPIES.encode()).decode()
    assert "spirv.Event" in text
    arguments = [np.zeros((15, 4), np.float32), np.arange(48, dtype="f4"), np.float32([7, 8, 9])]
    got = launched(MODEL, text, arguments, 12, 4, form="ll")
    assert (got == launched(MODEL, COPIES, arguments, 12, 4))[:, :3].all()


def test_a_call_of_libdevice_stays_one_on_cuda(monkeypatch):
    needs = []
    monkeypatch.setattr(ptx, "_link_libdevice", lambda _, need: needs.append(need))
    text = """declare float @__nv_sinpif(float)
    define ptx_kernel void @k(ptr %out, float %x) {
      %y = call float @__nv_sinpif(float %x)
      store float %y, ptr %out
      ret void
    }"""
    to_ptx(Source("ll", text.encode(), "k.ll"))
    assert needs == ["k.ll needs __nv_sinpif"]


def test_trailing_zeros():
    source = "kernel void k(global int4 *o) { *o = ctz(*o); }"
    got = launched("host", source, [np.int32([0, 1, 40, -(2**31)])], 1, options=("-cl-std=CL2.0",))
    assert got.tolist() == [32, 0, 3, 31]


@pytest.mark.parametrize("source", [kernel(PLAIN), COPIES], ids=["values", "copies"])
def test_builtins_that_need_no_library_reach_ptx(source):
    require_tools("clang-15")
    text = to_ptx(Source("cl", source.encode(), "k.cl")).text
    assert "st.global" in text and not re.search(r"\.extern\s+\.func", text)
