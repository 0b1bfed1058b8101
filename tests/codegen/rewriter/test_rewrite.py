"""The rewriter, on real modules and on awkward ones."""

import contextlib
import json
import os
import re
import subprocess
from collections import Counter
from unittest.mock import patch

import llvmlite.binding as llvm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oracles.tools import require_tools, tool
from softfloat import SoftfloatError, clc_fma, clc_fmod, generate, rewrite
from softfloat.codegen.builtins.spellings import CASTS
from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter.options import native_builtins
from softfloat.devices.base import open_device
from softfloat.jobs.run.harness import Harness
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from tests.codegen.modules import MODULES, function, text_of
from tests.support import COMMAND, DATA, assert_same_bits, thinned

MODES = {
    "default": {},
    "clspv": {"profile": "clspv", "ftz": True},
    "calls": {"calls": True},
    "native": {"use_native_builtins": "fmod,__clc_fma", "keep_fast": True},
    "everything": {"fmuladd": "fma", "vector_conversions": True},
    "mad": {"fmuladd": "mad", "calls": True},
}


def modes_for(path):
    """The default, and the others in turn."""
    default, *others = MODES.items()
    return [default, others[MODULES.index(path) % len(others)]]


def walk(text):
    """By LLVM's own instructions: how often each frem, and each function, is used."""
    module, uses = llvm_tools.parse(text, "module"), Counter()
    for defined in (f for f in module.functions if not f.name.startswith("softfloat_")):
        for instruction in (i for block in defined.blocks for i in block.instructions):
            if instruction.opcode in ("frem", "call"):
                uses[
                    "frem" if instruction.opcode == "frem" else [*instruction.operands][-1].name
                ] += 1
    return uses


def test_the_corpus_is_whole():
    assert len(MODULES) == 48


@pytest.mark.parametrize("path", thinned(MODULES, 2, 1), ids=lambda path: path.name)
def test_the_corpus_changes_only_at_its_sites(path):
    source = text_of(path)
    before = walk(source)
    for mode, options in modes_for(path):
        result = rewrite(source, **options)
        assert not result.unhandled
        assert rewrite(result.text, **options).text == result.text

        expected = before.copy()
        for site in (site for site in result.sites if site.status == "rewritten"):
            if site.what == "OpFMod":
                expected.subtract(["frem", f"llvm.copysign.{site.detail.split('_')[3]}"])
            elif site.what not in CASTS:
                expected[site.what] -= 1
            expected[site.detail] += 1
        after = walk(result.text)
        assert after == +expected
        if mode == "default":
            assert not any(
                re.search(r"frem|fmod|fma(?!dd)|sat", name)
                for name in after
                if "softfloat" not in name and " " not in name
            )
            added = re.findall(r'^define internal .*@"(softfloat_\w+)"', result.text, re.MULTILINE)
            assert all(result.text.count(name) > 1 for name in added)

        changed = {site.line for site in result.sites if site.status == "rewritten"}
        changed |= {s.line - part for s in result.sites if s.what == "OpFMod" for part in range(5)}
        for number, (old, new) in enumerate(
            zip(source.splitlines(), result.text.splitlines(), strict=False), 1
        ):
            assert (old != new) == (number in changed)
            assert re.findall(r", !\w+ !\d+", old) == re.findall(r", !\w+ !\d+", new)


@pytest.mark.parametrize("path", thinned(MODULES, 2), ids=lambda path: path.name)
def test_the_llvm_that_wrote_it_reads_it(path, tmp_path, cli):
    version = re.search(r"(?:clang|spirv)(\d+)", path.name)[1]
    require_tools(f"llvm-as-{version}", f"llvm-dis-{version}", "llvm-spirv-15", "spirv-val")
    source = text_of(path)
    for _, options in modes_for(path):
        tool(
            f"llvm-as-{version}", "-disable-output", input=rewrite(source, **options).text.encode()
        )
    if version == "15":
        assert cli("rewrite", path, "-o", tmp_path / "out.bc")[0] == 0
        if (
            "debug" in path.name
        ):  # spirv-val rejects the translator's debug information, rewritten or not
            tool("opt-15", "-strip-debug", tmp_path / "out.bc", "-o", tmp_path / "out.bc")
        tool("llvm-spirv-15", tmp_path / "out.bc", "-o", tmp_path / "out.spv")
        tool("spirv-val", tmp_path / "out.spv")


def launch_of(text, entry, word):
    return Harness(
        open_device("host"), Source("ll", text.encode(), "module", entry), Operation.parse(word)
    )


@pytest.mark.parametrize(
    ("name", "entry", "word"),
    [
        ("op_fmod.spirv15.ocl.ll", "mod_f32x3", "spirv_fmod.v3f32"),
        ("op_fmod.spirv19.ocl.bc", "mod_f16x8", "spirv_fmod.v8f16"),
        ("op_frem.spirv15.ocl.bc", "rem_f64x2", "fmod.v2f64"),
        ("op_frem.spirv19.ocl.ll", "rem_f32x16", "fmod.v16f32"),
        ("conversions.clang15.O2-typed.ll", "to_uchar4_sat_rte_float4", "convert_sat.v4u8.v4f32"),
        ("conversions.spirv15.roundtrip.ll", "to_char8_sat_int8", "convert_sat.v8i8.v8i32"),
        ("conversions.clang22.O2.ll", "to_uint_sat_int", "convert_sat.u32.i32"),
    ],
)
def test_rewritten_modules_give_the_models_bits(name, entry, word):
    model = Model.of(word, "libclc", rounding="rte")
    launch = launch_of(
        rewrite((DATA / "ir" / name).read_bytes(), profile="libclc").text, entry, word
    )
    operands = generate(word).operands
    assert_same_bits(model, operands, launch(*operands).results[0], model(*operands), any_nan=True)


def as_kernel(text, kind):
    return f"""{text}
declare i32 @_Z13get_global_idj(i32)
define void @k(ptr %out, ptr %a, ptr %b, ptr %c) {{
  %i = call i32 @_Z13get_global_idj(i32 0)
  %a.at = getelementptr {kind}, ptr %a, i32 %i
  %b.at = getelementptr {kind}, ptr %b, i32 %i
  %out.at = getelementptr {kind}, ptr %out, i32 %i
  %x = load {kind}, ptr %a.at
  %y = load {kind}, ptr %b.at
  %r = call {kind} @f({kind} %x, {kind} %y)
  store {kind} %r, ptr %out.at
  ret void
}}"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%r = frem <2 x float> %a, splat (float 2.5)", lambda a, b: clc_fmod(a, 2.5)),
        (
            "%r = frem nsz<2 x float><float 1.0,float -7.0>,%b;frem",
            lambda a, b: clc_fmod([1.0, -7.0], b),
        ),
        (
            "%r = frem <2 x float>\n ; a comment\n bitcast (i64 3 to <2 x float>),\n %b",
            lambda a, b: clc_fmod([3 * 2.0**-149, 0.0], b),
        ),
        ("%r = frem <2 x float> %a, zeroinitializer", lambda a, b: clc_fmod(a, 0.0)),
        (
            "%r = tail call <2 x float> (<2 x float>, <2 x float>, <2 x float>) @llvm.fma.v2f32(<2 x float> %a, <2 x float> <float 0x3730000000000000, float 1.0e+00>, <2 x float> %b)",
            lambda a, b: clc_fma(a, [2.0**-140, 1.0], b),
        ),
    ],
)
def test_constant_operands(body, expected):
    text = as_kernel(function(body, kind="<2 x float>"), "<2 x float>")
    model = Model.of("fmod.v2f32")
    operands = generate("fmod.f32").operands
    (got,) = launch_of(rewrite(text, profile="libclc").text, "k", "fmod.v2f32")(*operands).results
    wanted = expected(*(x.view(np.float32).reshape(-1, 2) for x in operands))
    assert_same_bits(model, operands, got, wanted.view(np.uint32).ravel())


@pytest.mark.parametrize(
    ("signature", "callee"),
    [
        ("i32 @llvm.fptosi.sat.i32.f32(float)", "softfloat_convert_sat_i32_f32"),
        ("<3 x i8> @llvm.fptoui.sat.v3i8.v3f64(<3 x double>)", "softfloat_convert_sat_v3u8_v3f64"),
        ("<32 x i8> @llvm.usub.sat.v32i8(<32 x i8>, <32 x i8>)", "softfloat_sub_sat_v32u8"),
        ("i16 @_Z21__spirv_ocl_u_add_satss(i16, i16)", "softfloat_add_sat_u16"),
        ("i64 @_Z21__spirv_ocl_s_mad_satmmm(i64, i64, i64)", "softfloat_mad_sat_i64"),
        ("i8 @_Z26__spirv_SConvert_Rchar_sati(i32)", "softfloat_convert_sat_i8_i32"),
        ("i32 @_Z27__spirv_SatConvertUToS_Rintj(i32)", "softfloat_convert_sat_i32_u32"),
        (
            "i16 @_Z34__spirv_ConvertFToS_Rshort_sat_rtpDh(half)",
            "softfloat_convert_sat_i16_f16_rtp",
        ),
        ("float @_Z12__spirv_FModff(float, float)", "softfloat_spirv_fmod_f32"),
        ("double @_Z9remainderdd(double, double)", "softfloat_remainder_f64"),
        ("i24 @llvm.sadd.sat.i24(i24, i24)", "no type i24"),
        ("fp128 @llvm.fma.f128(fp128, fp128, fp128)", "no type fp128"),
        (
            "<vscale x 4 x i32> @llvm.uadd.sat.nxv4i32(<vscale x 4 x i32>, <vscale x 4 x i32>)",
            "no type <vscale x 4 x i32>",
        ),
        ("float @_Z4fmodff(float)", "signature"),
        ("void @_Z4fmodff()", "signature"),
        ("i2 @llvm.fptosi.sat.i2.f32(float)", "no type i2"),
        ("float @fmodf(float, float)", "softfloat_fmod_f32"),
        ("float @__fmodf_finite(float, float)", "softfloat_fmod_f32"),
        ("float @dremf(float, float)", "softfloat_remainder_f32"),
        ("bfloat @llvm.fma.bfloat(bfloat, bfloat, bfloat)", "softfloat_fma_bf16"),
        ("float @llvm.fpbuiltin.frem.f32(float, float)", "softfloat_fmod_f32"),
        ("double @remainder(double, double)", "softfloat_remainder_f64"),
        ("x86_fp80 @fmodl(x86_fp80, x86_fp80)", "no type x86_fp80"),
        ("float @_Z12__clc_sw_fmafff(float, float, float)", "softfloat_fma_f32"),
        ("i8 @_Z13__clc_add_sathh(i8, i8)", "softfloat_add_sat_u8"),
        ("double @__ocml_fmod_f64(double, double)", "softfloat_fmod_f64"),
        ("float @__ocml_fma_rtn_f32(float, float, float)", "softfloat_fma_f32_rtn"),
        ("<2 x half> @__ocml_fma_2f16(<2 x half>, <2 x half>, <2 x half>)", "softfloat_fma_v2f16"),
        ("float @__nv_fmaf_ru(float, float, float)", "softfloat_fma_f32_rtp"),
        ("double @llvm.nvvm.fma.rm.d(double, double, double)", "softfloat_fma_f64_rtn"),
        ("float @llvm.nvvm.fma.rz.ftz.f(float, float, float)", "softfloat_fma_f32_ftz_rtz"),
        ("half @llvm.nvvm.fma.rn.ftz.f16(half, half, half)", "cannot flush"),
        ("half @llvm.nvvm.fma.rn.relu.f16(half, half, half)", "no .relu"),
        (
            "<1 x float> @llvm.fma.v1f32(<1 x float>, <1 x float>, <1 x float>)",
            "softfloat_fma_f32_",
        ),
        (
            "<2 x float> @llvm.vp.frem.v2f32(<2 x float>, <2 x float>, <2 x i1>, i32)",
            "softfloat_fmod_v2f32",
        ),
        ("double @_Z4fmodDv2_fS_(double, double)", "the ABI may have packed it"),
        ("i32 @_Z7add_satDv4_cS_(i32, i32)", "the ABI may have packed it"),
        ("i32 @_Z16convert_char_sati(i32)", "the ABI may have packed it"),
    ],
)
def test_what_names_mean(signature, callee):
    head, parameters = signature[:-1].split("(")
    arguments = ", ".join(f"{kind} poison" for kind in parameters.split(", ") if kind)
    (site,) = rewrite(
        f'declare {signature}\ndefine void @"f g"() {{\n  call {head}({arguments})\n  ret void\n}}'
    ).sites
    assert (site.function, site.line) == ("f g", 3)
    assert (
        callee == site.detail
        if site.status == "rewritten"
        else callee in site.detail and site.status == "unhandled"
    )


@pytest.mark.parametrize(
    ("mode", "options", "detail"),
    [
        ("towardzero", {}, "softfloat_fma_f32_rtz"),
        ("tonearestaway", {}, "softfloat_fma_f32_rna"),
        ("dynamic", {}, "only known at run time"),
        ("upward", {"profile": "clspv"}, "needs the exact profile"),
        ("upward", {"calls": True}, "no builtin"),
    ],
)
def test_constrained_rounding(mode, options, detail):
    call = f'%r = call float @llvm.experimental.constrained.fma.f32(float %a, float %b, float %a, metadata !"round.{mode}", metadata !"fpexcept.ignore")'
    assert detail in rewrite(function(call), **options).sites[0].detail


def test_flags_and_attributes_move_to_the_call():
    body = "%r = notail call nnan afn noundef nofpclass(nan inf) float @llvm.fma.f32(float nofpclass(nan) %a, float %b, float 1.0) nounwind, !fpmath !0"
    source = function(body, 'target triple = "spir"\n!0 = !{float 2.5}')
    assert (
        body.replace("afn", "afn spir_func").replace("llvm.fma.f32", "softfloat_fma_f32")
        in rewrite(source).text
    )
    assert rewrite(source, keep_fast=True).text == source


def test_the_users_own_names_are_safe():
    own = "define float @_Z4fmodff(float %x, float %y) {\n  %r = frem float %x, %y\n  ret float %r\n}\n@softfloat_fmod_f32 = global i8 0"
    source = function("%r = call float @_Z4fmodff(float %a, float %b)", own)
    assert [site.detail for site in rewrite(source).sites] == [
        "softfloat_fmod_f32_",
        "the module defines it",
    ]
    with_calls = rewrite(source, calls=True)
    assert (with_calls.text, with_calls.unhandled[0].detail) == (
        source,
        "the module has its own _Z4fmodff",
    )


def test_calls_follow_an_existing_declarations_convention():
    source = function(
        "%r = frem float %a, %b", 'target triple = "spir64"\ndeclare float @_Z4fmodff(float, float)'
    )
    assert "%r = call float @_Z4fmodff(float %a, float %b)" in rewrite(source, calls=True).text


@pytest.mark.parametrize("mode", ["upward", "downward", "towardzero"])
def test_an_exact_operation_has_one_builtin_for_every_rounding_mode(mode):
    modes = f'metadata !"round.{mode}", metadata !"fpexcept.ignore"'
    body = f"%r = call float @llvm.experimental.constrained.frem.f32(float %a, float %b, {modes})"
    assert "@_Z4fmodff(float %a, float %b)" in rewrite(function(body), calls=True).text


def test_vector_conversions():
    body = """%s = sitofp <2 x i32> %a to <2 x float>
  %u = zext nneg <2 x i32> %a to <2 x i64>
  %c = icmp eq <2 x i32> %a, %b
  %r = sext <2 x i1> %c to <2 x i32>
  %bits = bitcast <2 x i32> %a to <2 x float>
  %scalar = fptosi float 1.0 to i32"""
    sites = rewrite(function(body, kind="<2 x i32>"), vector_conversions=True).sites
    assert [site.detail for site in sites] == [
        "_Z14convert_float2Dv2_i",
        "_Z14convert_ulong2Dv2_j",
        "OpenCL has no conversion of i1",
    ]


def test_native_builtins_are_spelled_as_in_clspv():
    assert native_builtins("__clc_fmod,sqrt,convert_uint4,,nonsense") == {
        "fmod",
        "sqrt",
        "convert_uint4",
    }
    for name in ("frem", "convert", "FMOD"):
        with pytest.raises(SoftfloatError, match="not an OpenCL builtin"):
            rewrite(function("%r = frem float %a, %b"), use_native_builtins=name)


def test_text_as_windows_saves_it():
    source = function("%r = frem float %a, %b ; größe").replace("\n", "\r\n").encode("latin-1")
    text = rewrite(b"\xef\xbb\xbf" + source).text.encode(errors="surrogateescape")
    assert text.startswith(
        source.replace(b"frem float %a, %b", b"call float @softfloat_fmod_f32(float %a, float %b)")
    )
    assert b"\n" not in text.replace(b"\r\n", b"")


def test_an_unhandled_site_is_reported_and_fails_the_command(cli, tmp_path):
    (tmp_path / "in.ll").write_text(function("%r = frem fp128 %a, %b", kind="fp128"))
    status, output, _ = cli("rewrite", tmp_path / "in.ll", "-o", tmp_path / "out.ll")
    assert (status, "unhandled: line 3, in f: frem" in output) == (1, True)
    assert (
        json.loads(cli("rewrite", tmp_path / "in.ll", "-o", tmp_path / "out.ll", "--json")[1])[
            "unhandled"
        ]
        == 1
    )


DEBUG_FLAG = '!llvm.module.flags = !{!0}\n!0 = !{i32 2, !"Debug Info Version", i32 3}'
BITCODE = (DATA / "ir/frem_widths.clang22.O0.bc").read_bytes()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (function("%r = frem float %a %b").encode(), r"in:3:\d+: error: expected ','"),
        (function("%r = frem float %r, %b").encode(), "in:3: Only PHI nodes"),
        (function("%r = frem float %r, %b", DEBUG_FLAG).encode(), "in:4: Only PHI nodes"),
        (function('%r = frem float %a, %"\\B6"').encode(), "undefined value"),  # found by fuzzing
        (b'declare void @"\\FF"()', "names in UTF-8"),
        (b"", "is empty"),
        (function("").encode("utf-16"), "UTF-8"),
        (b"\x03\x02\x23\x07rest", "is not SPIR-V"),
        (BITCODE[:3000], "cannot read the bitcode"),
        (BITCODE[:900] + bytes(range(200)) + BITCODE[1100:], "cannot read the bitcode"),
    ],
    ids=range(10),
)
def test_bad_input_leaves_no_output(data, message, cli, tmp_path):
    (tmp_path / "in").write_bytes(data)
    status, _, errors = cli("rewrite", tmp_path / "in", "-o", tmp_path / "out.ll")
    assert (status, (tmp_path / "out.ll").exists()) == (2, False)
    assert re.search(message, errors)


def test_bitcode_without_llvms_tools(tmp_path):
    """It comes out in llvmlite's dialect, and the summary says so."""
    command = [*COMMAND, "rewrite", DATA / "ir/op_frem.spirv15.ocl.bc", "-o", tmp_path / "out.bc"]
    done = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, "llvm-dis-15 is not on PATH" in done.stdout) == (0, True)
    assert " frem " not in str(llvm.parse_bitcode((tmp_path / "out.bc").read_bytes()))


NOISE = [
    "",
    " ",
    "\n",
    '"',
    ";",
    "<",
    ")",
    ",",
    "frem",
    " call ",
    "@",
    "/*",
    "/* frem */",
    "; frem\n",
    "define",
    "\\",
    "%",
]
SMALL = [
    "odd_names.clang15.named-typed.ll",
    "constants.clang22.O2.ll",
    "control_flow.clang22.strict.ll",
]


@given(
    name=st.sampled_from(SMALL),
    edits=st.lists(
        st.tuples(
            st.integers(0, 999), st.integers(-3, 70), st.integers(0, 2), st.sampled_from(NOISE)
        ),
        min_size=1,
        max_size=2,
    ),
)
@patch.dict(os.environ, PATH="")  # each llvm-as would be asked for its opinion
def test_the_lexer_agrees_with_llvm_on_damaged_text(name, edits):
    text = text_of(DATA / "ir" / name)
    for which, offset, removed, piece in edits:
        sites = [match.start() for match in re.finditer("frem|call |define", text)]
        at = max(sites[which % len(sites)] + offset, 0)
        text = text[:at] + piece + text[at + removed :]
    is_valid = False
    with contextlib.suppress(SoftfloatError):
        is_valid = llvm_tools.parse(text, name) is not None
    with contextlib.nullcontext() if is_valid else pytest.raises(SoftfloatError):
        result = rewrite(text, vector_conversions=True)
        assert walk(result.text)["frem"] == sum(site.what == "frem" for site in result.unhandled)


@pytest.mark.parametrize(
    ("body", "detail"),
    [
        (
            "%p = select i1 true, ptr @_Z4fmodff, ptr null\n%r = call float %p(float %a, float %b)",
            "it is not called directly",
        ),
        (
            "%r = call float bitcast (float (float, float)* @_Z4fmodff to float (float, float)*)(float %a, float %b)",
            "it is not called directly",
        ),
        ("%r = musttail call float @_Z4fmodff(float %a, float %b)", "it is a musttail call"),
        ('%r = call float @"_Z4fmodff"(float %a, float +1.0)', "softfloat_fmod_f32"),
        (
            "%r = call float dso_local_equivalent @_Z4fmodff(float %a, float %b)",
            "softfloat_fmod_f32",
        ),
        ("%r = frem float +1.0, +2.0", "softfloat_fmod_f32"),
        (
            "%v = frem <2x float> poison, poison\n%r = fneg float %a",
            "softfloat_fmod_v2f32",
        ),  # found by fuzzing
        ("%r = call float @llvm.fma(float %a, float %b, float %b)", "softfloat_fma_f32"),
    ],
)
def test_no_use_is_left_in_silence(body, detail):
    (site,) = rewrite(function(body, "declare float @_Z4fmodff(float, float)")).sites
    assert site.detail == detail


def test_an_overload_for_a_users_type_is_no_builtin():
    source = function(
        "%r = call float @_Z4fmod3FooS_(float %a, float %b)",
        "declare float @_Z4fmod3FooS_(float, float)",
    )
    assert rewrite(source).text == source


def test_constant_expressions_that_llvm_22_dropped():
    require_tools("llvm-as-15")
    body = "%r = frem float %a, uitofp (i64 ptrtoint (float* @g to i64) to float)"
    text = rewrite(
        function(body, "@g = global float 0.0\ndefine void @h(float* %p) { ret void }")
    ).text
    assert "@softfloat_fmod_f32(float %a, float uitofp (i64 ptrtoint" in text
    tool("llvm-as-15", "-disable-output", input=text.encode())
