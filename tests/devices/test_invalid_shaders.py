"""Invalid SPIR-V never reaches a driver, and so never gets a device blamed."""

import numpy as np
import pytest

from oracles.tools import require_tools, tool
from softfloat import SoftfloatError, compare
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.spirv import Shader
from softfloat.devices import clspv
from softfloat.devices.base import open_device
from softfloat.devices.spirv_validation import require_valid_shader
from tests.support import require_device

TABLE = """typedef struct { float4 p; float2 v; } S;
constant S t[2] = {{(float4)(1, 2, 3, 4), (float2)(5, 6)}, {(float4)(7, 8, 9, 10), (float2)(11)}};
typedef struct { float a; int b; float c; } T;
constant T u[2] = {{1.5f, 2, 3}, {4, 5, 6}};
kernel void k(global float4 *out) {
  int i = get_global_id(0);
  out[i] = t[i & 1].p + t[i & 1].v.xyxy + u[i & 1].a * u[i & 1].c;
}
"""
MIXED = """typedef struct { float4 p; float2 v; } S;
kernel void k(global S *out, global S *in) {
  int i = get_global_id(0);
  out[i].p = in[i].p * in[i].v.x;
  out[i].v = in[i].v + in[i].p.xy;
}
"""


def by_clang_23(source):
    require_tools("clang-23", "spirv-val")
    require_device("vulkan")
    options = ["-target", "spir64", "-O2", "-S", "-emit-llvm", "-x", "cl", "-", "-o", "-"]
    return Source("ll", tool("clang-23", *options, input=source.encode()), "k.ll")


def test_an_older_clspv_reads_tables_of_structs(tmp_path):
    (path := tmp_path / "k.ll").write_bytes(by_clang_23(TABLE).data)
    report = compare(path, [np.zeros(8, np.float32)], 2, device="vulkan")
    assert report.got[0].ravel().tolist() == [10.5, 12.5, 12.5, 14.5, 42, 43, 44, 45]


def test_clspvs_invalid_output_is_refused(monkeypatch):
    kernel = by_clang_23(MIXED)
    monkeypatch.setattr(clspv, "without_byte_steps", lambda text: text)
    with pytest.raises(SoftfloatError, match=r"(?s)nothing of the device.*OpCompositeConstruct"):
        open_device("vulkan").load(kernel)


def test_what_an_older_clspv_may_get_wrong_needs_the_validator(monkeypatch):
    kernel = by_clang_23(MIXED)
    monkeypatch.setattr(clspv, "has_validator", lambda: False)
    with pytest.raises(SoftfloatError, match="put spirv-val on PATH"):
        clspv.to_shader(kernel)


def test_a_capability_that_is_newer_than_the_validator_is_no_fault():
    require_tools("spirv-val")

    def with_capability(number):
        words = [0x07230203, 0x10000, 0, 1, 0, (2 << 16) | 17, number]
        return Shader(np.array(words, "<u4").tobytes(), "k.spv")

    require_valid_shader(with_capability(60_000))
    with pytest.raises(SoftfloatError, match="invalid SPIR-V"):
        require_valid_shader(with_capability(1))  # it has no memory model
