"""A trusted rewrite keeps the model's bits with the device's own instructions, and few tests."""

import re

import numpy as np
import pytest

import softfloat
from oracles.processor import processor_state
from oracles.random_kernels import TRUSTS
from oracles.tools import require_tools
from softfloat import SoftfloatError
from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter.trusted.library import ignores_nan_bits
from softfloat.devices import host
from softfloat.devices.base import open_device
from softfloat.devices.ptx import to_ptx
from softfloat.model.models import Model
from softfloat.model.operations import all_operations
from softfloat.spec.formats import F32
from softfloat.vectors.stream import Stream
from tests.support import DATA, assert_same_bits, require_device, sampled

KERNEL = """target triple = "spir64"
declare spir_func i64 @_Z13get_global_idj(i32)
declare float @llvm.sqrt.f32(float)
declare float @llvm.fma.f32(float, float, float)
define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %as, ptr addrspace(1) %bs,
                           ptr addrspace(1) %cs) {{
entry:
  %i = call spir_func i64 @_Z13get_global_idj(i32 0)
  %pa = getelementptr float, ptr addrspace(1) %as, i64 %i
  %pb = getelementptr float, ptr addrspace(1) %bs, i64 %i
  %pc = getelementptr float, ptr addrspace(1) %cs, i64 %i
  %a = load float, ptr addrspace(1) %pa
  %b = load float, ptr addrspace(1) %pb
  %c = load float, ptr addrspace(1) %pc
  {}
  %to = getelementptr float, ptr addrspace(1) %out, i64 %i
  store float %r, ptr addrspace(1) %to
  ret void
}}
"""
OPERATIONS = {
    "div": "%r = fdiv float %a, %b",
    "sqrt": "%r = call float @llvm.sqrt.f32(float %a)",
    "fma": "%r = call float @llvm.fma.f32(float %a, float %b, float %c)",
}
# An estimate that is off by up to 2**{bits} ULPs, by an amount that depends on its operand.
POOR_ESTIMATE = """
define float @poor_{name}(float %x) {{
  %root = {root}
  %exact = fdiv float 1.0, %root
  %n = bitcast float %x to i32
  %mixed = mul i32 %n, 506832829
  %error = ashr i32 %mixed, {shift}
  %bits = bitcast float %exact to i32
  %off = add i32 %bits, %error
  %r = bitcast i32 %off to float
  ret float %r
}}"""
SUM_IN_A_LOOP = """%n = bitcast float %c to i32
  br label %head
head:
  %r = phi float [%a, %entry], [%next, %body]
  %turn = phi i32 [0, %entry], [%following, %body]
  %more = icmp ult i32 %turn, %n
  br i1 %more, label %body, label %done
body:
  %next = call float @llvm.fma.f32(float %b, float %b, float %r)
  %following = add i32 %turn, 1
  br label %head
done:"""


def trusted(body, trust):
    return softfloat.rewrite(KERNEL.format(body), trust=TRUSTS[trust]).text


def results(text, operands, ftz):
    device, columns = open_device("host"), [operands[0], *operands, *operands, *operands][:4]
    buffers = [device.buffer(x.nbytes) for x in columns]
    for buffer, column in zip(buffers, columns, strict=True):
        buffer.write(column)
    kernel = device.load(Source("ll", text.encode(), "k.ll"))
    with processor_state(ftz=ftz):
        kernel.launch(buffers, len(operands[0]))
    return buffers[0].read(np.uint32)


def with_poor_estimates(text, bits):
    roots = {"recip": "fmul float %x, 1.0", "rsqrt": "call float @llvm.sqrt.f32(float %x)"}
    text = re.sub(r'call spir_func float @"?_Z12native_(\w+)f"?\(', r"call float @poor_\1(", text)
    if "declare float @llvm.sqrt.f32" not in text:
        text += "\ndeclare float @llvm.sqrt.f32(float)"
    return text + "".join(
        POOR_ESTIMATE.format(name=name, root=root, bits=bits, shift=31 - bits)
        for name, root in roots.items()
    )


@pytest.mark.parametrize(
    ("function", "trust", "error_bits"),
    [
        ("div", "close", 2),
        ("div", "unfused", 16),
        ("sqrt", "close", 16),
        ("sqrt", "unfused", 2),
        ("fma", "unfused", 0),
    ],
)
def test_a_built_operation_is_right_whatever_its_estimate(function, trust, error_bits):
    model, text = Model.of(f"{function}.f32"), trusted(OPERATIONS[function], trust)
    operands = Stream(model.operation).operands(range(1 << 17))
    poor = with_poor_estimates(text, error_bits)
    assert function == "fma" or "call float @poor_" in poor
    assert_same_bits(model, operands, results(poor, operands, ftz=True), model(*operands))


def bounds_tested(text):
    """Returns the exponent of each bound that the kernel tests a value against."""
    calls = re.findall(r"call .*softfloat_is_tiny_f32_(\w+)", text)
    return sorted((int(bound, 16) >> F32.fraction_bits) - F32.bias for bound in calls)


@pytest.mark.parametrize(
    ("body", "bounds"),
    [
        ("%s = fadd float %a, %b\n%r = fsub float %s, %c", [-103, -103, -103]),
        (OPERATIONS["fma"], [-103, -40, -40]),
        ("%r = fmul float %a, 0.25", [-101]),
        ("%p = fmul float %a, %b\n%r = fmul float %p, %c", [-46, -40, -40, -34]),
        (
            "%p = call float @llvm.fma.f32(float %a, float 0.5, float 3.0)\n"
            "%q = call float @llvm.fma.f32(float %p, float %a, float 2.0)\n"
            "%r = call float @llvm.fma.f32(float %q, float %a, float 1.0)",
            [-103],
        ),
        (SUM_IN_A_LOOP, [-103, -40]),
    ],
    ids=["sums", "fma", "by a constant", "three factors", "Horner", "loop"],
)
def test_a_run_tests_few_values_and_asks_no_more_than_it_needs(body, bounds):
    assert bounds_tested(trusted(body, "normal")) == bounds
    assert bounds_tested(trusted(body, "exact")) == []


@pytest.mark.parametrize("trust", ["exact", "normal"])
def test_a_nan_keeps_its_bits_only_if_nothing_computed_with_it(trust):
    nans, turns = np.full(2, 0xFF80_0001, np.uint32), np.array([0, 3], np.uint32)
    got = results(trusted(SUM_IN_A_LOOP, trust), [nans, nans, turns], ftz=trust == "normal")
    assert got.tolist() == [0xFF80_0001, F32.quiet_nan]


def test_the_bodies_that_are_given_loose_nans_treat_all_nans_alike():
    nans = np.array([0x7FC0_0000, 0xFFC0_0000, 0x7FFF_FFFF, 0xFF80_0001], np.uint32)
    models = [Model.of(x) for x in sampled(all_operations()) if x.operand is F32]
    for model in filter(ignores_nan_bits, models):
        arity, fmt = model.operation.arity, model.operation.result
        for position, other in np.ndindex(arity, 2):
            operands = [np.full(4, (F32.one, nans[1])[other], np.uint32)] * arity
            operands[position] = nans
            first = model(*operands)
            assert len(set(first.tolist())) == 1, model
            assert fmt is not F32 or not F32.is_nan(first[0]) or first[0] == F32.quiet_nan, model


def test_a_constant_is_tested_in_each_of_its_types():
    body = """%wide = fpext float %b to double
      %p = fmul float %a, 0x37D0000000000000
      %q = fmul double %wide, 0x37D0000000000000
      %narrow = fptrunc double %q to float
      %less = fcmp olt float %narrow, %c
      %r = select i1 %less, float %p, float %a"""
    text = trusted(body, "normal")
    large, one = (np.full(1, F32.power_of_two(n), np.uint32) for n in (20, 0))
    assert results(text, [large, one, one], ftz=True)[0] == F32.power_of_two(-110)


def test_a_flushing_model_gives_the_device_no_subnormal_divisor():
    model = Model.of("div.f32", ftz=True)
    text = softfloat.rewrite(KERNEL.format(OPERATIONS["div"]), trust=TRUSTS["close"], ftz=True).text
    operands = Stream(model.operation).operands(range(1 << 16))
    assert_same_bits(model, operands, results(text, operands, ftz=False), model(*operands))


def test_a_lane_that_is_poison_decides_no_branch():
    body = """%x = insertelement <2 x float> poison, float %a, i32 0
      %y = insertelement <2 x float> poison, float %b, i32 0
      %product = fmul <2 x float> %x, %y
      %r = extractelement <2 x float> %product, i32 0"""
    require_tools("opt-22")
    command = ["opt-22", "-S", "-passes=always-inline,function(scalarizer),default<O2>"]
    optimised = llvm_tools.run_tool(command, "", trusted(body, "normal").encode())
    assert b"fmul" in optimised
    assert b"unreachable" not in optimised


@pytest.mark.parametrize(("turns", "is_unrolled"), [(8, True), (65536, False)])
def test_only_a_short_loop_over_a_private_array_is_unrolled(turns, is_unrolled):
    body = f"""%array = alloca [4 x float]
      store [4 x float] zeroinitializer, ptr %array
      br label %loop
    loop:
      %turn = phi i32 [0, %entry], [%following, %loop]
      %slot = and i32 %turn, 3
      %place = getelementptr float, ptr %array, i32 %slot
      %old = load float, ptr %place
      %r = fadd float %old, %a
      store float %r, ptr %place
      %following = add i32 %turn, 1
      %more = icmp ult i32 %following, {turns}
      br i1 %more, label %loop, label %done
    done:"""
    assert ("alloca" not in trusted(body, "normal")) == is_unrolled


def test_a_loop_on_the_host_still_vectorises(monkeypatch):
    compiled, jit = [], host.jit
    monkeypatch.setattr(host, "jit", lambda *given: compiled.append(str(given[0])) or jit(*given))
    text = trusted("%p = fmul fast float %a, %b\n%r = fadd fast float %p, %c", "exact")
    host.HostKernel(Source("ll", text.encode(), "k.ll"))
    assert re.search(r"= fmul <\d+ x float>", compiled[0])
    assert not re.search(r"\b(fast|contract|fmuladd)\b", compiled[0])


def test_no_edit_of_a_floats_bits_becomes_an_instruction_that_changes_nans():
    """NVIDIA's neg and abs give their own NaN."""
    body = """%n = bitcast float %a to i32
      %flipped = xor i32 %n, 2147483648
      %x = bitcast i32 %flipped to float
      %y = fneg float %b
      %less = fcmp olt float %c, 1.0
      %r = select i1 %less, float %x, float %y"""
    survey = DATA / "surveys/h200-cuda.json"
    text = softfloat.rewrite(KERNEL.format(body), trust=survey).text
    ptx = to_ptx(Source("ll", text.encode(), "k.ll")).text
    assert "setp.lt.f32" in ptx
    assert "neg.f32" not in ptx


def test_typed_pointers_stay_if_their_llvm_is_there(monkeypatch):
    require_tools("opt-15", "llvm-as-15", "llvm-spirv-15")
    source = DATA / "ir/control_flow.clang15.debug-typed.ll"
    typed = softfloat.rewrite(source, trust=TRUSTS["close"])
    assert "float addrspace(1)*" in typed.text
    assert llvm_tools.run_tool(["llvm-spirv-15", "-", "-o", "-"], "", typed.bitcode())
    with monkeypatch.context() as changed:
        changed.setenv("PATH", "")
        opaque = softfloat.rewrite(source, trust=TRUSTS["close"])
    assert any("opt-15 is not on PATH" in note for note in opaque.notes)
    assert llvm_tools.assemble(opaque.text, 15)


def test_a_mode_that_no_survey_has_tried_is_refused():
    mode = "!spirv.ExecutionMode = !{!0}\n!0 = !{ptr @k, i32 4463, i32 32}"
    with pytest.raises(SoftfloatError, match="RoundingModeRTZ"):
        softfloat.rewrite(KERNEL.format(OPERATIONS["div"]) + mode, trust=TRUSTS["exact"])


def test_fast_maths_does_not_reach_the_device(tmp_path):
    require_device("vulkan")
    source, fast = tmp_path / "k.cl", "-cl-fast-relaxed-math"
    source.write_text(
        "kernel void k(global float *x, global float *y) {"
        "  size_t i = get_global_id(0); x[i] = (x[i] + y[i]) - y[i] + x[i] * 0; }"
    )
    arguments = ["hard", "hard"]
    options = {"device": "vulkan", "trust": TRUSTS["unfused"], "options": fast, "nan_bits": True}
    assert softfloat.compare(source, arguments, 4096, **options).verdict == "identical"
