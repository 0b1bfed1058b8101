"""What the rewriter says of a module is true, for the LLVM that wrote it and on a real device."""

import json
import os
import re

import llvmlite.binding as llvm
import pytest

import softfloat
from oracles.tools import require_tools, tool
from softfloat import SoftfloatError, rewrite
from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.rewriter import Rewriter
from tests.codegen.modules import function
from tests.support import DATA, require_device

FAULTS = DATA / "rewrite"
OPFMOD = (FAULTS / "opfmod-f64.ll").read_text()


def whats(outcomes):
    return [outcome.what for outcome in outcomes]


@pytest.mark.parametrize(("kind", "word"), [("double", "f64"), ("float", "f32")])
@pytest.mark.parametrize("device", ["host", "vulkan"])
def test_opfmod_is_exact_once_rewritten(device, kind, word, tmp_path):
    require_device(device)
    text = rewrite(OPFMOD.replace("double", kind).replace("f64", word)).text
    assert not re.search(r"= (frem|fadd|fcmp|call \w+ @llvm.copysign)", text)
    (tmp_path / "k.ll").write_text(text)
    assert softfloat.run(f"spirv_fmod.{word}", 4096, device=device, kernel=tmp_path / "k.ll").ok


def expansion(divisor="%b", signing="%s = call float @llvm.copysign.f32(float %q, float %b)"):
    body = f"""%q = frem float %a, {divisor}
  {signing}
  %t = fadd float {divisor}, %q
  %c = fcmp one float %q, %s
  %r = select i1 %c, float %t, float %s"""
    names = [
        "llvm.copysign.f32(float, float)",
        "_Z8copysignff(float, float)",
        "llvm.fabs.f32(float)",
    ]
    return function(body, "".join(f"declare float @{name}\n" for name in names))


FABS = "%s = call float @llvm.fabs.f32(float %q)"
NEGATED = "%m = call float @llvm.fabs.f32(float %q) %s = fneg float %m"


@pytest.mark.parametrize(
    "text",
    [
        expansion(),
        expansion(
            signing="%s = tail call float @_Z8copysignff(float noundef %q, float %b) nounwind"
        ),
        expansion("3.0", FABS),
        expansion("-3.0", NEGATED),
        expansion("0xBFB99999A0000000", NEGATED),
        expansion().replace("one", "ueq").replace("%t, float %s", "%s, float %t"),
        re.sub(r"%([qstcr])\b", lambda name: f"%{'qstcr'.index(name[1]) + 1}", expansion()),
    ],
    ids=["intrinsic", "builtin", "positive", "negative", "hex", "inverted", "numbered"],
)
def test_opfmod_in_each_shape(text):
    result = rewrite(text)
    assert (whats(result.sites), result.left_alone) == (["OpFMod"], [])
    assert (
        rewrite(result.text).to_dict()
        == rewrite(function("%r = select i1 1, float %a, float %b")).to_dict()
    )
    require_tools("llvm-as-15")
    tool("llvm-as-15", "-disable-output", input=result.text.encode())


@pytest.mark.parametrize(
    "text",
    [
        expansion("-3.0", FABS),
        expansion("3.0", NEGATED),
        expansion("%b", FABS),
        expansion().replace("fadd float %b", "fadd float %a"),
        expansion().replace("%q, float %b)", "%q, float %a)"),
        expansion().replace("one", "ueq"),
        expansion().replace("one", "une"),
    ],
    ids=range(7),
)
def test_what_only_looks_like_opfmod(text):
    result = rewrite(text)
    assert whats(result.sites) == ["frem"]
    assert "fadd" in whats(result.left_alone)


def test_a_part_of_opfmod_that_has_another_use_stays():
    text = expansion().replace("ret float %r", "%u = fmul float %r, %t\n ret float %u")
    result = rewrite(text)
    assert (whats(result.sites), whats(result.left_alone)) == (["frem", "OpFMod"], ["fadd", "fmul"])


def test_opfmod_of_opfmod():
    first = expansion().split("{")[1].split("ret ")[0]
    second = re.sub(r"%([qstcr])\b", r"%\g<1>2", first).replace("%a", "%r")
    result = rewrite(expansion().replace("ret float %r", f"{second} ret float %r2"))
    assert (whats(result.sites), result.left_alone) == (["OpFMod", "OpFMod"], [])


def test_what_is_left_alone_is_listed(cli, tmp_path):
    command = ["rewrite", FAULTS / "unmentioned.ll", "-o", tmp_path / "out.ll"]
    status, output, _ = cli(*command)
    rewritten, left = output.split("left alone, and can differ between devices:")
    assert status == 0
    assert all(name in rewritten for name in ("fmodf", "__clc_fma", "__clc_fmod"))
    assert all(name in left for name in ("sqrt", "exp", "sin", "1  fdiv", "fmuladd"))
    report = json.loads(cli(*command, "--json")[1])
    assert sorted(site["line"] for site in report["sites"] + report["left_alone"]) == [
        *range(13, 22)
    ]


def test_arithmetic_is_listed_whatever_its_name_and_moves_are_not():
    body = """%1 = atomicrmw volatile fadd ptr @g, float %a syncscope("agent") seq_cst, align 4
  %2 = atomicrmw add ptr @g, i32 1 monotonic
  %3 = call float asm "rcp $0, $1", "=f,f"(float %a)
  %4 = call %pair @mine(float %a)
  %5 = call i32 @remainder(i32 1, i32 2)
  %6 = call <2 x float> @_Z6vload2mPKf(i64 0, ptr @g)
  %7 = call i32 (ptr, ...) @printf(ptr @fmaf, double 1.0)
  %8 = call i32 @_Z3minii(i32 1, i32 2)
  %r = call float @f(float %a, float %b)"""
    declarations = """@g = global float 0.0
@fmaf = global i8 0
%pair = type {float, float}
declare %pair @mine(float)
declare i32 @remainder(i32, i32)
declare i32 @_Z3minii(i32, i32)
declare <2 x float> @_Z6vload2mPKf(i64, ptr)
declare i32 @printf(ptr, ...)"""
    result = rewrite(function(body, declarations))
    assert result.sites == []
    assert whats(result.left_alone) == ["atomicrmw fadd", "inline assembly", "mine"]


def test_decorations_are_honoured_and_then_dropped():
    result = rewrite((FAULTS / "decorations.ll").read_text())
    assert [site.detail.removeprefix("softfloat_") for site in result.sites] == [
        "fmod_f32",
        "add_sat_v4i32",
        "convert_sat_v4i32_v4f32",
        "convert_sat_i32_f32",
        "convert_sat_i32_f32_rtp",
    ]
    assert "spirv.Decorations" not in result.text
    assert "denormal-fp-math" in result.notes[0]


@pytest.mark.parametrize(
    ("cast", "decoration", "detail"),
    [
        ("fptosi <2 x float> poison", "i32 39, i32 3", "_Z16convert_int2_rtnDv2_f"),
        ("trunc <2 x i64> poison", "i32 28", "a saturated trunc does not say if it is signed"),
    ],
)
def test_decorated_vector_conversions(cast, decoration, detail):
    body = f"%r = {cast} to <2 x i32>, !spirv.Decorations !{{!{{{decoration}}}}}"
    (site,) = rewrite(function(body, kind="<2 x i32>"), vector_conversions=True).sites
    assert site.detail == detail


def test_a_saturating_builtin_of_an_unknown_type_is_unhandled(cli, tmp_path):
    status, output, _ = cli("rewrite", FAULTS / "opaque-type.ll", "-o", tmp_path / "out.ll")
    assert (status, output.splitlines()[0]) == (1, "0 rewritten, 0 kept, 1 unhandled")


def test_caller_and_body_pass_wide_vectors_alike(tmp_path):
    require_tools("clang-22")
    if "avx2" not in softfloat.backends():
        pytest.skip("needs AVX2")
    flags = ["-O2", "-mavx2", "-mfma", "-S", "-emit-llvm", "-o", "-"]
    rewrite(tool("clang-22", *flags, FAULTS / "wide-vector.c")).save(tmp_path / "wide.ll")
    tool("clang-22", "-O0", tmp_path / "wide.ll", "-o", tmp_path / "wide")
    assert tool(tmp_path / "wide").split() == [b"%d" % (10 * n * n + 100 * n) for n in range(1, 9)]


def test_callers_with_other_features_get_their_own_bodies():
    one = function("%r = frem <8 x float> %a, %b", kind="<8 x float>")
    other = one.replace("@f", "@g").replace(" {", ' "target-features"="+avx" {')
    result = rewrite(one + other)
    heads = [re.search(rf'define .*@"{site.detail}".*', result.text)[0] for site in result.sites]
    assert ["+avx" in head for head in heads] == [False, True]


@pytest.mark.parametrize(
    ("name", "version"), [("kernel-calls-kernel", 15), ("invalid-debug-info", 22)]
)
def test_what_its_own_llvm_accepts_is_rewritten(name, version, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        result = rewrite((FAULTS / f"{name}.ll").read_bytes())
    assert result.totals["rewritten"] == 1
    require_tools(f"llvm-as-{version}")
    tool(f"llvm-as-{version}", "-disable-output", input=result.text.encode())
    assert "frem" not in llvm_tools.text_of(result.bitcode(version), name)[0]


def test_a_kernels_call_is_not_changed_to_suit_llvm_22():
    with pytest.raises(SoftfloatError, match="does not permit calls"):
        rewrite((FAULTS / "kernel-calls-kernel.ll").read_bytes()).bitcode(22)


def produced_by(bitcode, *names):
    """With another name in its first block, which has 6 bits to a character."""
    alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
    old, new = ("".join(f"{alphabet.index(c):06b}" for c in name[::-1]) for name in names)
    bits = f"{int.from_bytes(bitcode[:64], 'little'):0512b}"
    assert old in bits
    return int(bits.replace(old, new), 2).to_bytes(64, "little") + bitcode[64:]


def test_newer_bitcode_names_the_tools_that_would_read_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    bitcode = llvm_tools.assemble(function("%r = frem float %a, %b"))
    with pytest.raises(SoftfloatError, match="llvm-dis-29, clang-29 or a clspv of that LLVM"):
        rewrite(produced_by(bitcode, "LLVM22", "LLVM29"))


def test_bitcode_that_names_no_llvm_goes_to_the_oldest_that_reads_it():
    require_tools("llvm-as-14", "llvm-dis-14", "llvm-spirv-15")
    source = 'target triple = "spir64"\n' + function(
        "%r = frem float %a, %b", "@g = addrspace(1) global float addrspace(1)* null"
    )
    result = rewrite(produced_by(llvm_tools.assemble(source, 14), "LLVM14", "APPLE_"))
    assert "does not name its LLVM" in result.notes[0]
    assert llvm_tools.bitcode_version(result.bitcode()) == result.llvm <= 14
    tool("llvm-spirv-15", "-o", os.devnull, input=result.bitcode())


def test_sites_that_share_a_line(monkeypatch):
    """LLVM's time for each instruction grows with its column."""
    body = " ".join(f"%v{i} = frem float %a, %b" for i in range(2000))
    parsed, parse = [], llvm.parse_assembly
    monkeypatch.setattr(
        llvm, "parse_assembly", lambda *given: parsed.append(given[0]) or parse(*given)
    )
    result = rewrite(
        function(f'{body} %"r r" = frem float %a, %b ; a "comment\n%r = frem float %"r r", %b')
    )
    assert (result.totals["rewritten"], result.sites[-1].line) == (2002, 4)
    assert max(len(line) for text in parsed for line in text.splitlines()) < 200


SOURCE = """kernel void k(global float *p) {
  p[0] = fmod(p[0], p[1]);
  p[1] = fma(p[0], p[1], p[2]) + fmod(p[2], p[3]) + fmod(p[4], p[5]);
}"""


@pytest.fixture(scope="module")
def rewriter():
    require_tools("clang-22")
    flags = ["-target", "spir64", "-gline-tables-only", "-S", "-emit-llvm", "-o-", "-xcl", "-"]
    return Rewriter(tool("clang-22", *flags, "-O1", input=SOURCE.encode()))


def test_sites_have_the_sources_lines(rewriter):
    assert [(site.selector, site.file) for site in rewriter.sites[:4]] == [
        (selector, "<stdin>") for selector in ("fmod@2:10", "fma@3:10", "fmod@3:34", "fmod@3:53")
    ]
    assert [outcome.site for outcome in rewriter.rewrite().sites] == rewriter.default_sites
    assert {(site.what, site.line) for site in rewriter.unmodelled} == {("fadd", 3)}


def test_any_choice_of_sites_can_be_rewritten_and_named(rewriter):
    sites = rewriter.sites[:4]
    for choice in range(1, 16):
        chosen = [site for bit, site in enumerate(sites) if choice >> bit & 1]
        option, words = rewriter.options(chosen)
        report = rewriter.rewrite(words).to_dict()
        done = [site["number"] for site in report["sites"] if site["status"] == "rewritten"]
        assert (option, done[: len(chosen)]) == ("--only", [site.number for site in chosen])
        assert report["sites"][0]["source"]["line"] == 2
    assert "softfloat_fmod" not in rewriter.text("fma")
    assert "softfloat" not in rewriter.text([])


def test_only(cli, tmp_path):
    command = ["rewrite", FAULTS / "unmentioned.ll", "-o", tmp_path / "out.ll", "--only"]
    for only, count in {"fmod": 2, "fmod@18": 1, "@20,9": 2, "8-9": 2, "fma@f": 1}.items():
        assert cli(*command, only)[1].startswith(f"{count} rewritten")
    status, _, errors = cli(*command, "fmod@19")
    assert (status, "'fmod@19' names no site" in errors) == (2, True)
    assert "--all-ops" in cli(*command, "div@16")[2]


def test_the_output_never_replaces_the_input(cli, tmp_path):
    (tmp_path / "k.ll").write_text(OPFMOD)
    assert cli("rewrite", tmp_path / "k.ll", "-o", tmp_path / "k.ll")[0] == 2
    assert (tmp_path / "k.ll").read_text() == OPFMOD


def test_opencl_c_and_spirv_are_compiled_first(cli, tmp_path):
    require_tools("clang-15", "llvm-spirv-15", "spirv-val")
    source, bitcode, spirv = (tmp_path / name for name in ("k.cl", "k.bc", "k.spv"))
    (tmp_path / "k.h").write_text("#define PERIOD 3.0f")
    source.write_text(
        '#include "k.h"\nkernel void k(global float *p) {\n  for (int i = 0; i < N; i++)\n'
        "    p[i] = fmod(p[i], PERIOD) + fma(p[0], p[1], p[2]);\n}"
    )
    command = ["rewrite", source, "-D", "N=4", "--only", "fmod@4"]
    assert cli(*command, "-o", bitcode)[1].startswith("1 rewritten, 1 kept")
    assert cli(*command)[1] == cli(*command)[1]
    tool("llvm-spirv-15", bitcode, "-o", spirv)
    tool("spirv-val", spirv)
    assert whats(rewrite(spirv).sites) == whats(rewrite(spirv.read_bytes()).sites) == ["_Z3fmafff"]
    status, _, errors = cli("rewrite", source)
    assert (status, f"{source}:3:23: error" in errors) == (2, True)


def test_a_use_outside_any_function():
    table = "@table = global ptr @fmodf\ndeclare float @fmodf(float, float)"
    summary = str(rewrite(function("%r = frem float %a, %b") + table))
    assert "unhandled: line 6: fmodf: it is not called directly" in summary
