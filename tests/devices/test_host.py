"""Barriers, checks and the model's device, all of which the JIT runs."""

import numpy as np
import pytest

from softfloat import SoftfloatError
from softfloat.codegen.ir.source import Source
from softfloat.devices.base import KINDS, MODEL, Local, parse_device
from softfloat.devices.ptx import to_ptx
from tests.devices.launching import launched

REDUCTION = """
void settle(void) { barrier(CLK_LOCAL_MEM_FENCE); }
kernel void k(global int *out, global int *in, local int *restrict part) {
    int n = get_local_size(0) * get_local_size(1), i = get_local_id(1) * get_local_size(0) + get_local_id(0);
    int at = get_global_id(1) * get_global_size(0) + get_global_id(0), own[300];
    local int total;
    for (int j = 0; j < 300; j++) own[j] = j * in[at];
    part[i] = in[at];
    for (int step = n / 2; step; step /= 2) {
        settle();
        if (i < step) part[i] += part[i + step];
    }
    if (i == 0) total = part[0];
    settle();
    out[at] = total + own[in[at]];
}"""


@pytest.mark.parametrize("kind", ["host", MODEL])
@pytest.mark.parametrize("group", [(1, 1), (8, 4), (64, 16)])
def test_work_items_wait_for_each_other_and_keep_their_own_memory(kind, group):
    values = np.random.default_rng(0).integers(0, 300, (32, 128)).astype(np.int32)
    got = launched(kind, REDUCTION, [np.zeros_like(values), values, Local(4096)], (128, 32), group)
    blocks = values.reshape(-1, group[1], 128 // group[0], group[0])
    wanted = blocks.sum((1, 3), keepdims=True) + blocks**2
    assert (got == wanted.reshape(got.shape)).all()


@pytest.mark.parametrize(
    "body",
    [
        "if (i == 2) return;\n barrier(1);",
        "if (i == 0) return;\n barrier(1);",
        "if (i & 1) barrier(1);\n else barrier(1);",
        "for (int n = 0; n <= i; n++)\n barrier(1);",
    ],
)
def test_a_barrier_that_only_some_reach_is_an_error(body):
    source = f"kernel void k(global int *o) {{ int i = get_local_id(0); {body} }}"
    with pytest.raises(SoftfloatError, match=r"k\.cl:2: some work-items .* reach this barrier"):
        launched("host", source, [np.zeros(1, np.int32)], 8, 4)


@pytest.mark.parametrize(
    ("statement", "operands", "cause"),
    [
        ("o[0] /= o[1]", [7, 0], "divided by zero.*\n.*`everyday` integers include zero"),
        ("barrier(1); o[0] %= (uint)o[1]", [7, 0], "divided by zero"),
        ("vstore2(7 / vload2(0, o), 0, o)", [7, 0], "divided by zero"),
        ("o[0] %= o[1]", [-(2**31), -1], "least integer is divided by -1"),
        ("o[0] /= -1", [-(2**31), 0], "least integer is divided by -1"),
    ],
)
def test_an_undefined_division_is_an_error_with_its_line(statement, operands, cause):
    source = f"kernel void k(global int *o) {{\n\n{statement}; }}"
    with pytest.raises(SoftfloatError, match=rf"k\.cl:3: .*{cause}"):
        launched(MODEL, source, [np.int32(operands)], 1)


def test_sound_divisions_pass_the_checks():
    source = (
        "kernel void k(global int *o) { o[0] = (uint)o[0] / o[1] + (o[2] ? 5 / o[2] : 9 / o[1]); }"
    )
    assert launched("host", source, [np.int32([-(2**31), -1, 0])], 1)[0] == -9


def test_cudas_barrier():
    text = """target triple = "nvptx64-nvidia-cuda"
    @shared = internal addrspace(3) global [2 x i32] undef
    define ptx_kernel void @k(ptr %out) {
      %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %own = getelementptr i32, ptr addrspace(3) @shared, i32 %i
      store i32 %i, ptr addrspace(3) %own
      call void @llvm.nvvm.barrier0()
      %j = xor i32 %i, 1
      %other = getelementptr i32, ptr addrspace(3) @shared, i32 %j
      %x = load i32, ptr addrspace(3) %other
      %at = getelementptr i32, ptr %out, i32 %i
      store i32 %x, ptr %at
      ret void
    }"""
    assert launched(MODEL, text, [np.zeros(2, np.int32)], 2, form="ll").tolist() == [1, 0]
    assert "bar.sync" in to_ptx(Source("ll", text.encode(), "k.ll")).text


def test_users_cannot_name_the_model():
    assert MODEL not in KINDS
    with pytest.raises(SoftfloatError, match="no device"):
        parse_device(MODEL)


def test_the_model_ignores_fast_math():
    source = "kernel void k(global float *o) { o[0] = o[0] + o[1] - o[1]; o[2] = o[2] != o[2]; }"
    arguments, options = [np.float32([1, 1e20, np.nan])], ("-cl-fast-relaxed-math",)
    assert launched("host", source, arguments, 1, options=options)[[0, 2]].tolist() == [1, 0]
    assert launched(MODEL, source, arguments, 1, options=options)[[0, 2]].tolist() == [0, 1]


def test_linear_ids():
    source = "kernel void k(global int *o) { o[get_global_linear_id()] = get_local_linear_id(); }"
    out, options = np.zeros((4, 4, 6), np.int32), ("-cl-std=CL2.0",)
    got = launched("host", source, [out], (6, 4, 4), (3, 2, 2), options=options)
    assert (got == np.tile(np.arange(12).reshape(2, 2, 3), (2, 2, 2))).all()


def test_a_kernel_with_32_bit_sizes_and_a_barrier():
    options = ("-target", "spir")
    values = np.arange(8, dtype=np.int32).reshape(2, 4)
    arguments = [np.zeros_like(values), values, Local(32)]
    got = launched(MODEL, REDUCTION, arguments, (4, 2), (4, 2), options=options)
    assert (got == 28 + values**2).all()
