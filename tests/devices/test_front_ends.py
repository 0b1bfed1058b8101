"""How each device reads OpenCL C, and which compiler is given each build option."""

import pickle
from functools import cache

import numpy as np
import pytest

from oracles.tools import require_tools
from softfloat import SoftfloatError, run
from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.ir.options import for_driver
from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter import Rewriter
from softfloat.devices.base import Traits, Unsupported, open_device
from softfloat.spec.formats import F16, F32, F64
from tests.support import require_device

COMPILING = ("host", "opencl", "vulkan")


@cache
def opened(kind):
    require_device(kind)
    require_tools("clang-15")
    return open_device(kind)


def kernel(body, *options, before="", folder="."):
    text = f"{before}kernel void k(global int *out) {{\n{body}\n}}"
    return Source("cl", text.encode(), 'my "k".cl', folder=str(folder), options=options)


def results(kind, source, count=1, start=0):
    device = opened(kind)
    out = device.buffer(4 * count)
    out.write(np.full(count, start, np.int32))
    device.load(source).launch([out], 1)
    return out.read(np.int32).tolist()


MACROS = (
    *("__IMAGE_SUPPORT__", "__ENDIAN_LITTLE__", "__EMBEDDED_PROFILE__", "FP_FAST_FMAF"),
    *("FP_FAST_FMA", "cl_khr_fp16", "cl_khr_fp64", "cl_khr_subgroups", "cl_amd_media_ops"),
    *("__opencl_c_generic_address_space", "__SPIR__", "__x86_64__", "VULKAN", "POCL_DEVICE_ADDRESS_BITS"),
    *("__FAST_RELAXED_MATH__", "fma", "M_PI_F"),
)  # fmt: skip


@pytest.mark.parametrize("kind", ["opencl", "vulkan"])
@pytest.mark.parametrize("options", [(), ("-cl-std=CL1.2", "-cl-fast-relaxed-math")])
def test_the_ir_has_the_macros_and_the_size_t_that_the_device_has(kind, options):
    tests = [f"#ifdef {name}\nout[{i}] = 1;\n#endif" for i, name in enumerate(MACROS, 4)]
    values = "out[0] = __OPENCL_VERSION__, out[1] = __OPENCL_C_VERSION__, out[2] = sizeof(size_t);"
    source = kernel("\n".join([values, "out[3] = FP_ILOGBNAN;", *tests]), *options)
    on_the_device = results(kind, source, 4 + len(MACROS))
    assert on_the_device[0] >= 120
    assert results("host", opened(kind).read(source), 4 + len(MACROS)) == on_the_device


@pytest.mark.parametrize(("options", "version"), [((), 120), (("-cl-std=CL2.0",), 200)])
def test_our_clang_defines_the_version(options, version):
    assert results("host", kernel("*out = __OPENCL_VERSION__;", *options)) == [version]


def test_the_driver_is_asked_about_macros_that_includes_and_other_macros_test(tmp_path):
    (tmp_path / "outer.h").write_text('#include "inner.h"\n#define BITS POCL_DEVICE_ADDRESS_BITS\n')
    (tmp_path / "inner.h").write_text(
        "#if /* here */ \\\n !defined __SPIR__\n#define A 1\n#endif\n"
    )
    body = "#if BITS == 64\n*out = A;\n#endif"
    source = kernel(body, before='#include "outer.h"\n', folder=tmp_path)
    assert results("host", opened("opencl").read(source)) == results("opencl", source) == [1]


@pytest.mark.parametrize("kind", COMPILING)
def test_ir_has_one_site_for_each_operation_and_loads_once_edited(kind):
    body = "float x = out[0];\nout[0] = as_int(fmod(x, 4.0f));"
    read = opened(kind).read(kernel(body, "-D", "UNUSED", "-cl-mad-enable", "-int8"))
    assert (read.form, read.options) == ("ll", ("-cl-mad-enable", "-int8"))
    assert opened(kind).read(read) is read
    rewriter = Rewriter(read.text, all_ops=True)
    places = [(site.operation, site.file, site.line) for site in rewriter.sites]
    assert places == [("convert", read.name, 2), ("fmod", read.name, 3)]
    printed = str(llvm_tools.parse(rewriter.text(), "k")).replace("clang version", "clang")
    assert results(kind, read.with_ir(printed), start=7) == [np.float32(3).view(np.int32)]


def test_clspvs_structs_of_pointers_are_copied_whole_on_a_64_bit_device():
    before = """typedef struct { global int *first, *second; int number; } View;
        View next(View view) { View copy = view; copy.number++; return copy; }
    """
    body = """View view = {out, out + 1, 4}, other = next(view), views[4] = {0};
        views[1] = other;
        *views[1].second = views[1].number + views[3].number;"""
    read = opened("vulkan").read(kernel(body, before=before))
    assert results("host", read, 2) == results("vulkan", read, 2) == [0, 5]


def test_clspvs_ir_keeps_the_parameters_that_a_kernel_does_not_use():
    text = b"kernel void k(global float *out, float unused, local int *spare) { *out = 1; }"
    device, source = opened("vulkan"), Source("cl", text, "k.cl")
    assert device.load(device.read(source)).parameters == device.load(source).parameters


def test_a_vulkan_device_without_doubles_lacks_their_macro(monkeypatch):
    device = opened("vulkan")
    has = device._context.has
    monkeypatch.setattr(device._context, "has", lambda x: x != "shaderFloat64" and has(x))
    source = kernel("#ifndef cl_khr_fp64\n*out = 1;\n#endif")
    assert results("vulkan", source) == results("host", device.read(source)) == [1]
    with pytest.raises(Unsupported, match="double"):
        device.load(kernel("*out = *out * (double)0.3;"))


@pytest.mark.parametrize("kind", COMPILING)
def test_each_compiler_is_given_its_own_options(kind, tmp_path):
    beside, elsewhere = tmp_path / "my kernels", tmp_path / "my headers"
    for folder, name in ((beside, "A"), (elsewhere, "B")):
        folder.mkdir()
        (folder / f"{name}.h").write_text(f"int {name}(int x) {{ return x * 2.0f; }}\n")
    options = (
        *("-I", str(elsewhere), "-DSUM=1 + 2", "-DGONE", "-UGONE", "-ffp-contract=fast"),
        *("-cl-native-math", "--use-native-builtins", "fma", "-cl-nv-verbose"),
        *("-cl-uniform-work-group-size", "-cl-denorms-are-zero"),
    )
    before = '#include "A.h"\n#include "B.h"\n#ifdef GONE\n#error\n#endif\n'
    source = kernel("*out = A(B(SUM));", *options, before=before, folder=beside)
    read = opened(kind).read(source)
    assert results(kind, source) == results(kind, read) == [12]
    assert "fmul contract" in read.text.replace("nnan ninf ", "")
    files = {site.file for site in Rewriter(read.text, all_ops=True).sites}
    assert files == {str(beside / "A.h"), str(elsewhere / "B.h")}


@pytest.mark.parametrize("kind", COMPILING)
def test_an_option_that_nobody_takes_is_named(kind):
    for step in (opened(kind).read, opened(kind).load):
        with pytest.raises(SoftfloatError, match="cl-no-such-thing"):
            step(kernel("", "-cl-no-such-thing"))
        with pytest.raises(SoftfloatError, match="-D needs a value"):
            step(kernel("", "-D"))


@pytest.mark.parametrize(
    ("platform", "taken"),
    [
        ("NVIDIA CUDA NVIDIA Corporation", ["-cl-nv-verbose"]),
        ("Intel(R) OpenCL Graphics Intel(R) Corporation", ["-cl-intel-no-prera-scheduling"]),
        ("clvk clvk", ["-int8"]),
        ("rusticl Mesa/X.org", []),
    ],
)
def test_a_driver_is_given_no_option_of_another_vendor(platform, taken):
    options = ["-w", "-cl-nv-verbose", "-cl-intel-no-prera-scheduling", "-int8"]
    assert for_driver(options, platform) == ["-w", *taken]


def test_ir_takes_only_the_options_that_can_still_have_an_effect():
    assert Source.of("ll", b";", "k.ll", "-cl-native-math").options == ("-cl-native-math",)
    for form, option in (("ll", "-DX"), ("ptx", "-cl-mad-enable")):
        with pytest.raises(SoftfloatError, match="compiled already"):
            Source.of(form, b";", "k", option)


def test_ir_gives_what_source_gives_for_builtins_that_pocl_names_otherwise():
    names = "cos exp exp2 exp10 log log2 log10 recip rsqrt sin sqrt tan".split()  # noqa: SIM905
    calls = [*(f"half_{name}(x)" for name in names), "half_divide(x, x + 1)", "half_powr(x, x)"]
    stores = (f"vstore16(as_int16({call}), {i + 1}, out);" for i, call in enumerate(calls))
    body = f"""
        float16 x = *out * (float16)(.1f, .3f, .7f, 1, 2, 3, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        {"".join(stores)}
        out[1] = as_int(exp(x.s0) + half_exp(x.s1));
        local int copy[2];
        mem_fence(CLK_GLOBAL_MEM_FENCE), read_mem_fence(1), write_mem_fence(1);
        event_t done = async_work_group_copy(copy, out, 2, 0);
        wait_group_events(1, &done);
        atom_add(out + 2, copy[0]), atomic_add(out + 2, 1);"""
    source, count = kernel(body), 16 * (len(calls) + 1)
    read = opened("opencl").read(source)
    assert results("opencl", read, count, 1) == results("opencl", source, count, 1)


@pytest.mark.parametrize("kind", ["float16", "double8", "double16"])
def test_ir_gives_what_source_gives_for_vectors_wider_than_the_registers(kind):
    lanes = int(kind.removeprefix("float").removeprefix("double"))
    values = ", ".join(f"{lane + 1.5}f" for lane in range(lanes))
    calls = ("log2(x)", "fmod(x * x, x + 1)", "mix(x, x * x, x.s0)", "remquo(x * x, x + 1, &q)")
    stores = (
        f"vstore{lanes}(convert_int{lanes}({x} * 4096), {i}, out);" for i, x in enumerate(calls)
    )
    body = f"""{kind} x = *out * ({kind})({values}); int{lanes} q;
        {"".join(stores)} vstore{lanes}(q, 4, out);"""
    source, count = kernel(body), 5 * lanes
    read = opened("opencl").read(source)
    assert results("opencl", read, count, 1) == results("opencl", source, count, 1)


def test_traits_are_what_each_device_reports():
    assert opened("host").traits() == opened("opencl").traits() == Traits(frozenset(), False)
    assert pickle.loads(pickle.dumps(opened("vulkan").traits())).flushes == {F16, F32, F64}


def test_run_rewrites_the_branch_that_the_device_compiles(tmp_path):
    opened("vulkan")
    (tmp_path / "k.cl").write_text(
        "kernel void k(global float *out, global float *a, global float *b) {\n"
        "size_t i = get_global_id(0);\n#ifdef VULKAN\nout[i] = fmod(a[i], b[i]);\n#endif\n}"
    )
    report = run("fmod.f32", 256, device="vulkan", kernel=tmp_path / "k.cl", rewrite=True)
    assert (report.cases, report.mismatches) == (256, 0)
