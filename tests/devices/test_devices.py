"""What every device does with any kernel, and the builtins that softfloat supplies."""

import numpy as np
import pytest

from oracles.tools import require_tools, tool
from softfloat import SoftfloatError, compare
from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.ir.source import Source
from softfloat.devices import spir
from softfloat.devices.base import KINDS, Local, open_device
from softfloat.devices.grid import Grid
from softfloat.devices.ptx import to_ptx
from tests.devices.launching import launched
from tests.support import require_device, units

IDS = """
kernel void k(global int *out) {
    out += 32 * ((get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0));
    for (int d = 0; d < 4; d++) {
        out[d] = get_global_id(d), out[4 + d] = get_local_id(d), out[8 + d] = get_group_id(d);
        out[12 + d] = get_local_size(d), out[16 + d] = get_num_groups(d);
    }
    out[20] = get_work_dim();
}"""


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("whole", "group"), [((6, 4, 6), (3, 2, 2)), ((10, 3), (5, 1))])
def test_work_items_know_their_place(kind, whole, group):
    whole3, group3 = (np.array([*sizes, 1][:3]) for sizes in (whole, group))
    got = launched(kind, IDS, [np.zeros((whole3.prod(), 8, 4), np.int32)], whole, group)
    ids = np.indices(whole3[::-1]).reshape(3, -1).T[:, ::-1]
    for row, wanted in enumerate([ids, ids % group3, ids // group3, group3, whole3 // group3]):
        assert (got[:, row, :3] == wanted).all()
    assert (got[:, 5, 0] == len(whole)).all()


ARGUMENTS = """
typedef struct { char tag; float weight; long count; } Item;
constant int PRIMES[] = {2, 3, 5, 7};
kernel void k(global int *out, local int *first, Item item, uchar small, int3 v, local int *second, constant int *table) {
    local int own[4];
    int i = get_local_id(0);
    first[i] = PRIMES[i], second[i] = table[i], own[i] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = first[3 - i] + second[3 - i] + 100 * own[3 - i] + item.tag * item.weight * item.count + small * v.z;
}"""


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("host", ()),
        ("opencl", ()),
        ("cuda", ()),
        ("vulkan", ()),
        ("vulkan", ("-pod-ubo",)),
        (
            "vulkan",
            ("-module-constants-in-storage-buffer", "-cl-std=CL2.0", "-inline-entry-points"),
        ),
    ],
)
def test_scalars_structs_local_memory_and_barriers(kind, options):
    item = np.array((-3, 2.0, 1000), np.dtype("i1, f4, i8", align=True)).tobytes()
    vector, table = np.int32([1, 2, 3, 0]).tobytes(), np.int32([10, 20, 30, 40])
    arguments = [np.zeros(8, np.int32), Local(16), item, b"\xc8", vector, Local(16), table]
    own = np.array([3, 2, 1, 0, 7, 6, 5, 4])
    wanted = np.tile([47, 35, 23, 12], 2) + 100 * own - 6000 + 600
    assert (launched(kind, ARGUMENTS, arguments, 8, 4, options=options) == wanted).all()


def test_ptx_for_every_kind_of_argument():
    require_tools("clang-15")
    text = to_ptx(Source("cl", ARGUMENTS.encode(), "k.cl")).text
    assert all(word in text for word in (".extern .shared", "bar.sync", "ld.shared", "ld.global"))
    assert "call" not in text


def test_a_barrier_is_not_copied_into_two_branches():
    """An H200 then reported an illegal address."""
    require_tools("clang-15")
    source = b"""kernel void k(global int *a, local int *shared) {
        int t = get_local_id(0);
        if (t < 100) shared[t] = a[t];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < 100) a[t] = shared[99 - t];
    }"""
    assert to_ptx(Source("cl", source, "k.cl")).text.count("bar.sync") == 1


def test_ir_in_the_forms_that_opencl_drivers_read():
    require_tools("clang-22", "llvm-as-15", "spirv-val")
    options = ["-target", "spir64", "-cl-std=CL1.2", "-O2", "-g", "-S", "-emit-llvm", "-o", "-"]
    source = ARGUMENTS + "kernel void v(global float4 *x) { x[get_global_id(0)] /= 3; }"
    text = tool("clang-22", *options, "-x", "cl", "-", input=source.encode()).decode()
    assert "splat" in text
    assert llvm_tools.bitcode_version(spir.as_bitcode(text, llvm_tools.parse(text, "k"))) == 15
    tool("spirv-val", "-", input=spir.as_spirv(llvm_tools.parse(text, "k")))


EXACT = [
    *(f"{name}(x)" for name in ("fabs", "floor", "ceil", "trunc", "round", "rint")),
    *(f"{name}(x, y)" for name in ("copysign", "fmin", "fmax", "fmod", "remainder")),
    *(f"{name}(i, j)" for name in ("min", "max", "add_sat", "sub_sat", "rotate", "mul_hi", "hadd")),
    *(f"{name}(u, as_uint4(j))" for name in ("min", "max", "add_sat", "sub_sat", "mul_hi", "hadd")),
    *("mad_sat(i >> 15, j >> 15, j)", "mad_sat(u >> 16, u >> 15, u)", "clz(u >> 9)", "step(y.x, x)"),
    *("isinf(x * 1e37f)", "isfinite(x * 1e37f)"),
    *("sqrt(fabs(x))", "fma(x, y, x)", "clamp(x, -3.0f, 7.0f)", "max(x, y.x)", "abs(i)", "abs(u)"),
    *("popcount(u)", "mad24(i >> 20, j >> 20, j)", "clamp(i, -9, 9)", "select(x, y, i)"),
    *("(int4)select(1, 2, i.x & 1)", "isnan(sqrt(x))", "(int4)isnan(sqrt(x.y))", "convert_float4(u)"),
    *(f"convert_int4({name})" for name in ("convert_uchar4_sat_rte(x)", "convert_char4_sat(u >> 24)", "convert_ushort4_sat(i >> 14)", "convert_short4(i)", "x")),
    *("convert_uint4_sat(i)", "convert_int4_sat(u)", "convert_int4_rtn(x)", "convert_float4(convert_double4(i))"),
]  # fmt: skip
CLOSE = [
    *(f"{name}(x / 64)" for name in ("exp", "sin", "tanh", "native_cos", "erf")),
    *("rsqrt(fabs(x))", "log(fabs(x))", "pow(fabs(x), 0.3f)", "atan2(x, y)", "mix(x, 2 * x, 0.25f)"),
    *("(float4)dot(x, x)", "(float4)length(x)", "normalize(x)", "(float4)distance(x.xyz, y.xyz)", "native_divide(x, y)"),
]  # fmt: skip


@pytest.mark.parametrize("kind", ["host", "cuda"])
def test_builtins_agree_with_an_opencl_driver(kind):
    require_device("opencl")
    driver = (
        f"opencl:{[unit.is_gpu for unit in units('opencl')].index(False)}"  # a GPU's sqrt is loose
    )
    stores = (f"vstore4(as_int4({e}), {n}, out);" for n, e in enumerate(EXACT + CLOSE))
    source = f"""
kernel void k(global int *out, global float *floats, global int4 *ints) {{
    size_t id = get_global_id(0);
    float4 x = vload4(2 * id, floats), y = vload4(2 * id + 1, floats);
    int4 i = ints[2 * id], j = ints[2 * id + 1];
    uint4 u = as_uint4(i);
    out += id * {4 * len(EXACT + CLOSE)};
    {" ".join(stores)}
}}""".replace("0.3f)", "(float4)0.3f)")
    random = np.random.default_rng(0)
    floats = (random.integers(1, 1200, 512) / 4 * random.choice([-1, 1], 512)).astype(np.float32)
    ints = random.integers(-(2**31), 2**31, 512).astype(np.int32)
    arguments = [np.zeros((64, len(EXACT + CLOSE), 4), np.int32), floats, ints]
    got, wanted = (launched(k, source, arguments, 64).swapaxes(0, 1) for k in (kind, driver))
    for expression, ours, theirs in zip(EXACT + CLOSE, got, wanted, strict=True):
        if expression in EXACT:
            assert (ours == theirs).all(), expression
        else:
            assert np.allclose(ours.view("f4"), theirs.view("f4"), 1e-5, 1e-5), expression


@pytest.mark.parametrize("kind", KINDS)
def test_a_kernel_named_as_a_builtin_beside_one_that_prints(kind):
    require_device(kind)
    require_tools("clang-15")
    source = (
        b'kernel void step(global int *o) { *o = 7; } kernel void p(int n) { printf("%d", n); }'
    )
    device = open_device(kind)
    device.load(Source("cl", source, "k.cl", "step")).launch([buffer := device.buffer(4)], 1)
    assert buffer.read(np.int32).tolist() == [7]


@pytest.mark.parametrize("kind", KINDS)
def test_atomics(kind):
    source = """kernel void k(global int *o) {
        int i = get_global_id(0);
        atomic_inc(o), atomic_add(o + 1, i), atomic_min(o + 2, -i), atomic_max((global uint *)o + 3, -i);
        atomic_cmpxchg(o + 4, 0, 7);
    }"""
    assert launched(kind, source, [np.zeros(5, np.int32)], 10).tolist() == [10, 45, -9, -1, 7]


@pytest.mark.parametrize("kind", KINDS)
def test_buffers_stay_on_the_device(kind):
    require_device(kind)
    require_tools("clang-15")
    device, source = (
        open_device(kind),
        b"kernel void k(global int *a, int n) { a[get_global_id(0)] += n; }",
    )
    program, buffer = device.load(Source("cl", source, "k.cl")), device.buffer(40, 4096)
    buffer.write(np.arange(10, dtype=np.int32))
    for n in (1, 10, 100):
        program.launch([buffer, np.int32(n).tobytes()], 10)
    assert buffer.read(np.int32, 32).tolist() == [119, 120]


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ((0,), "whole numbers"),
        ((2.5,), "whole numbers"),
        (((1, 1, 1, 1),), "one to three"),
        ((10, 4), "does not divide"),
        (((4, 4), 4), "differ in their dimensions"),
        ((8, 4, (8, 1, 1)), "requires the local size"),
        ((4096, 2048), "at most 1,024"),
    ],
)
def test_bad_ranges(sizes, message):
    with pytest.raises(SoftfloatError, match=message):
        Grid.of(*sizes)


@pytest.mark.parametrize("kind", ["host", "cuda"])
def test_a_kernel_that_reads_cudas_registers(kind):
    require_device(kind)
    kernel = Source("ll", CUDA_IR.encode(), "k.ll")
    device = open_device(kind)
    device.load(kernel).launch([buffer := device.buffer(24)], 6, 3)
    assert buffer.read(np.int32).tolist() == [0, 1, 2, 0, 1, 2]
    assert "%ctaid.x" in to_ptx(kernel).text


CUDA_IR = """
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %out) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %at = getelementptr [3 x i32], ptr %out, i32 %block, i32 %thread
  store i32 %thread, ptr %at
  ret void
}"""


def test_halves_in_memory_are_not_taken_for_casts(tmp_path):
    require_device("opencl")
    require_tools("clang-15")
    (tmp_path / "k.cl").write_text(
        "kernel void k(global float *o, global half *h) { size_t i = get_global_id(0);"
        "o[i] = vload_half(i, h); vstore_half(3 * o[i], i, h); }"
    )
    halves = np.arange(64, dtype=np.float16) / 8
    report = compare(tmp_path / "k.cl", [np.zeros(64, np.float32), halves], 64)
    assert report.ok and (report.got[0] == halves).all() and (report.got[1] == 3 * halves).all()


def test_generic_pointers_and_unused_functions_reach_cuda():
    require_tools("clang-15")
    source = b"""float undefined(float);
    __attribute__((used)) float unused(float x) { return undefined(x); }
    float twice(const float *p) { return *p + *p; }
    kernel void k(global float *o) { float x = o[1]; o[0] = twice(o) + twice(&x); }"""
    assert "add.rn.f32" in to_ptx(Source("cl", source, "k.cl", options=("-cl-std=CL2.0",))).text


def test_a_splat_in_a_phi_is_spelled_out_for_old_drivers():
    require_tools("llvm-as-15", "llvm-dis-15")
    text = """define <2 x float> @f() {
      br label %next
    next:
      %x = phi <2 x float> [ splat (float 2.0), %0 ]
      ret <2 x float> %x
    }"""
    bitcode = spir.as_bitcode(text, llvm_tools.parse(text, "f"))
    assert b"<float 2.000000e+00, float 2.000000e+00>" in tool("llvm-dis-15", input=bitcode)
