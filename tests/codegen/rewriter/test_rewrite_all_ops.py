"""Whole kernels in integers: each site against NumPy, on a processor set to flush and misround."""

import ctypes
import re
from itertools import product

import llvmlite.binding as llvm
import numpy as np
import pytest

import softfloat
from oracles.processor import processor_state
from oracles.tools import require_tools, tool
from softfloat import SoftfloatError, rewrite
from softfloat.codegen.ir import llvm_tools
from softfloat.system.clspv import find_clspv
from tests.codegen.modules import MODULES, function, text_of
from tests.support import require_device, require_modules

TYPES = {
    "half": "f2",
    "float": "f4",
    "double": "f8",
    "i1": "u1",
    "i8": "i1",
    "i32": "i4",
    "i64": "i8",
}
ARITHMETIC = re.compile(
    r"= (fadd|fsub|fmul|fdiv|frem|fneg|fcmp|fp(?:ext|trunc|to[su]i)|[su]itofp) "
    r"|call .*@llvm\.(?!masked|dbg)[\w.]+\.(?:v\d+)?b?f\d+\b"
)


def machine():
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.Target.from_default_triple().create_target_machine(features=features, opt=1)


def optimised(text):
    module = llvm_tools.parse(text, "module")
    builder = llvm.create_pass_builder(machine(), llvm.create_pipeline_tuning_options(2))
    builder.getModulePassManager().run(module, builder)
    return str(module)


def edges(dtype):
    info = np.finfo(dtype) if np.dtype(dtype).kind == "f" else np.finfo("f4")
    sizes = [0, info.smallest_subnormal, info.tiny, 0.3, 0.5, 1, 1.5, 2.5, 77.7, info.max, np.inf]
    return np.array([np.nan, *sizes, *np.negative(sizes)]).astype(dtype)


def computed(cases, kind, operands, **options):
    """Each case is IR that makes %r of %a, %b and %c, with T for `kind`, and the type of %r."""
    functions, declarations = [], set()
    for number, (body, result) in enumerate(cases):
        body, result = (re.sub(r"\bT\b", kind, text) for text in (body, result))
        for returned, callee, arguments in re.findall(r"call (.*?) (@(?!llvm)\S+?)\((.*)\)", body):
            parameters = ", ".join(a.rsplit(" ", 1)[0] for a in arguments.split(", "))
            declarations.add(f"declare {returned} {callee}({parameters})")
        loads = "".join(f"%{n} = load {kind}, ptr %p{n}, align 1\n" for n in "abc")
        functions.append(
            f"define void @f{number}(ptr %out, ptr %pa, ptr %pb, ptr %pc) {{\n{loads}"
            f"%spare = alloca <4 x i32>\n{body}\nstore {result} %r, ptr %out, align 1\nret void\n}}"
        )
    result = rewrite("\n".join([*declarations, *functions]), **{"all_ops": True} | options)
    assert (result.unhandled, result.left_alone) == ([], [])
    assert not ARITHMETIC.search(optimised(result.text))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(result.text), machine())
    engine.finalize_object()
    for number, (_, result) in enumerate(cases):
        element = result.replace("T", kind).strip(">").split()[-1]
        out = np.zeros(operands[0].shape, TYPES.get(element, operands[0].dtype))
        call = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4)(
            engine.get_function_address(f"f{number}")
        )
        columns = [
            range(x.ctypes.data, x.ctypes.data + x.nbytes, x.strides[0]) for x in (out, *operands)
        ]
        with processor_state("rtp", ftz=True):
            for addresses in zip(*columns, strict=True):
                call(*addresses)
        yield out


def check(table, kind, dtype, lanes=(), **options):
    a, b = (np.array(x, dtype) for x in zip(*product(edges(dtype), repeat=2), strict=True))
    operands = [np.resize(x, (len(a), *lanes)) for x in (a, b, np.roll(a, 40))]
    results = computed([row[:2] for row in table], kind, operands, **options)
    for (body, _, formula), got in zip(table, results, strict=True):
        with np.errstate(all="ignore"):
            wanted = np.asarray(formula(*operands)).astype(got.dtype)
            is_nan = (got != got) & (wanted != wanted)
        bits = f"u{got.itemsize}"
        wrong = (got.view(bits) != wanted.view(bits)) & ~is_nan
        assert not wrong.any(), (body, [x[wrong][:3] for x in (*operands, got, wanted)])


def smaller(a, b):
    return np.where(a == b, np.where(np.signbit(a), a, b), np.fmin(a, b))


def larger(a, b):
    return -smaller(-a, -b)


def unordered(a, b):
    return np.isnan(a) | np.isnan(b)


def away(a):
    return np.where(abs(a - np.trunc(a)) == 0.5, np.trunc(a) + np.sign(a), np.rint(a))


def bounded(a):
    return np.where(abs(a) < 100, a, 0)


def intrinsic(name, operands, formula):
    return f"%r = call T @llvm.{name}({', '.join(f'T %{x}' for x in operands)})", "T", formula


RELATIONS = {
    "eq": np.equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "ne": lambda a, b: (a < b) | (a > b),
}
SMALL = "%s = call T @llvm.fabs(T %a)\n%t = fcmp olt T %s, 100.0\n%x = select i1 %t, T %a, T 0.0\n"
INSTRUCTIONS = [
    ("%r = fadd T %a, %b", "T", lambda a, b, c: a + b),
    ("%r = fsub T %a, %b", "T", lambda a, b, c: a - b),
    ("%r = fmul T %a, %b", "T", lambda a, b, c: a * b),
    ("%r = fmul T %a, -1.0", "T", lambda a, b, c: -a),
    ("%r = fdiv T %a, %b", "T", lambda a, b, c: a / b),
    ("%r = fneg T %a", "T", lambda a, b, c: -a),
    *((f"%r = fcmp o{n} T %a, %b", "i1", lambda a, b, c, f=f: f(a, b)) for n, f in RELATIONS.items()),
    *((f"%r = fcmp u{n} T %a, %b", "i1", lambda a, b, c, f=f: f(a, b) | unordered(a, b)) for n, f in RELATIONS.items()),
    ("%r = fcmp nsz ord T %a, %b", "i1", lambda a, b, c: ~unordered(a, b)),
    ("%r = fcmp uno T %a, %b", "i1", lambda a, b, c: unordered(a, b)),
    ("%r = fcmp true T %a, %b", "i1", lambda a, b, c: np.ones(a.shape)),
    (SMALL + "%r = fptosi T %x to i8", "i8", lambda a, b, c: np.trunc(bounded(a))),
    (SMALL + "%r = call i64 @llvm.lround(T %x)", "i64", lambda a, b, c: away(bounded(a))),
    (SMALL + "%i = fptosi T %x to i24\n%r = sitofp i24 %i to T", "T", lambda a, b, c: np.trunc(bounded(a)) + 0),
    (SMALL + "%r = uitofp i1 %t to T", "T", lambda a, b, c: abs(a) < 100),
    (SMALL + "%r = sitofp i1 %t to T", "T", lambda a, b, c: 0 - (abs(a) < 100)),
    ("%r = call T @__spirv_FSub(T %a, T %b)", "T", lambda a, b, c: a - b),
    ("%r = call i1 @__spirv_FUnordLessThan(T %a, T %b)", "i1", lambda a, b, c: ~(a >= b)),
    intrinsic("sqrt", "a", lambda a, b, c: np.sqrt(a)),
    intrinsic("fabs", "a", lambda a, b, c: abs(a)),
    intrinsic("copysign", "ab", lambda a, b, c: np.copysign(a, b)),
    intrinsic("floor", "a", lambda a, b, c: np.floor(a)),
    intrinsic("ceil", "a", lambda a, b, c: np.ceil(a)),
    intrinsic("trunc", "a", lambda a, b, c: np.trunc(a)),
    intrinsic("round", "a", lambda a, b, c: away(a)),
    intrinsic("nearbyint", "a", lambda a, b, c: np.rint(a)),
    intrinsic("canonicalize", "a", lambda a, b, c: a),
    intrinsic("minnum", "ab", lambda a, b, c: smaller(a, b)),
    intrinsic("maximumnum", "ab", lambda a, b, c: larger(a, b)),
    intrinsic("minimum", "ab", lambda a, b, c: np.where(unordered(a, b), np.nan, smaller(a, b))),
    intrinsic("maximum", "ab", lambda a, b, c: np.where(unordered(a, b), np.nan, larger(a, b))),
    intrinsic("fmuladd", "abc", lambda a, b, c: softfloat.fma(a, b, c)),
    ("%r = call i1 @llvm.is.fpclass(T %a, i32 150)", "i1", lambda a, b, c: np.isnan(a) | (a == -np.inf) | (a != 0) & (abs(a) < np.finfo(a.dtype).tiny)),
    ("%r = call i1 @llvm.is.fpclass(T %a, i32 809)", "i1", lambda a, b, c: np.where(np.signbit(a), (a == 0) | np.isfinite(a) & (a <= -np.finfo(a.dtype).tiny), a >= np.finfo(a.dtype).tiny)),
]  # fmt: skip


@pytest.mark.parametrize("kind", ["float", "double"])
def test_instructions_and_intrinsics(kind):
    check(INSTRUCTIONS, kind, TYPES[kind])


def builtin(name, operands, formula, result="T"):
    """`s` is a scalar beside the vectors."""
    types = "Dv3_f" + "".join("f" if x == "s" else "S_" for x in operands[1:])
    arguments = ", ".join("float 0.5" if x == "s" else f"T %{x}" for x in operands)
    return f"%r = call {result} @_Z{len(name)}{name}{types}({arguments})", result, formula


def relation(name, operands, formula):
    return builtin(name, operands, lambda a, b, c: 0 - formula(a, b), "<3 x i32>")


HALVES = """call void @_Z16vstore_half3_rteDv3_fmPDh(T %a, i64 1, ptr %spare)
%r = call T @_Z11vload_half3mPKDh(i64 1, ptr %spare)"""
BUILTINS = [
    builtin("native_sqrt", "a", lambda a, b, c: np.sqrt(a)),
    builtin("half_divide", "ab", lambda a, b, c: a / b),
    builtin("native_recip", "a", lambda a, b, c: 1 / a),
    builtin("floor", "a", lambda a, b, c: np.floor(a)),
    builtin("fmax", "as", lambda a, b, c: np.fmax(a, 0.5)),
    builtin("min", "ab", lambda a, b, c: np.where(b < a, b, a)),
    builtin("max", "ab", lambda a, b, c: np.where(a < b, b, a)),
    builtin("clamp", "asb", lambda a, b, c: smaller(np.fmax(a, 0.5), b)),
    builtin("step", "ab", lambda a, b, c: ~(b < a)),
    builtin("sign", "a", lambda a, b, c: np.where(a == 0, a, np.nan_to_num(np.sign(a)))),
    builtin("fdim", "ab", lambda a, b, c: np.where(a <= b, 0, a - b)),
    builtin("minmag", "ab", lambda a, b, c: np.select([abs(a) < abs(b), abs(b) < abs(a)], [a, b], smaller(a, b))),
    builtin("maxmag", "ab", lambda a, b, c: np.select([abs(a) > abs(b), abs(b) > abs(a)], [a, b], larger(a, b))),
    builtin("mad", "abc", lambda a, b, c: softfloat.fma(a, b, c)),
    builtin("convert_float3", "a", lambda a, b, c: a),
    builtin("convert_double3", "a", lambda a, b, c: a, "<3 x double>"),
    relation("isequal", "ab", np.equal),
    relation("isnotequal", "ab", np.not_equal),
    relation("isless", "ab", np.less),
    relation("islessequal", "ab", np.less_equal),
    relation("isgreater", "ab", np.greater),
    relation("isunordered", "ab", unordered),
    relation("isnan", "a", lambda a, b: np.isnan(a)),
    relation("isinf", "a", lambda a, b: np.isinf(a)),
    relation("isfinite", "a", lambda a, b: np.isfinite(a)),
    relation("isnormal", "a", lambda a, b: np.isfinite(a) & (abs(a) >= 2.0**-126)),
    relation("signbit", "a", lambda a, b: np.signbit(a)),
    (HALVES, "T", lambda a, b, c: a.astype("f2")),
    ("%s = call float @llvm.vector.reduce.fadd(float 1.5, T %b)\n%v = insertelement T %b, float %s, i32 0\n%r = shufflevector T %v, T %v, <3 x i32> zeroinitializer", "T", lambda a, b, c: np.repeat(1.5 + b[:, :1] + b[:, 1:2] + b[:, 2:], 3, 1)),
]  # fmt: skip


def test_opencls_builtins():
    check(BUILTINS, "<3 x float>", "f4", [3])


def test_fmuladd_can_be_split():
    check([intrinsic("fmuladd", "abc", lambda a, b, c: a * b + c)], "float", "f4", fmuladd="split")


@pytest.mark.parametrize("path", MODULES[::4], ids=lambda path: path.name)
def test_real_modules_are_left_without_arithmetic(path):
    result = rewrite(text_of(path), all_ops=True)
    assert {site.detail for site in result.unhandled} <= {
        "its rounding mode is only known at run time"
    }
    assert result.left_alone == []
    assert rewrite(result.text, all_ops=True).text == result.text


MIXED = function(
    """%s = fadd float %a, %b
  %m = fmul float %s, %b
  %d = fdiv float %m, %b
  %g = fcmp ogt float %d, %a
  %e = call float @llvm.nvvm.saturate.f(float %d)
  %f = call float @llvm.floor.f32(float %e)
  %r = call float @llvm.fmuladd.f32(float %f, float %a, float %b)"""
)


def test_what_the_model_does_not_define_is_listed(cli, tmp_path):
    (tmp_path / "k.ll").write_text(MIXED)
    status, output, _ = cli("rewrite", tmp_path / "k.ll", "-o", tmp_path / "out.ll", "--all-ops")
    assert (status, output.splitlines()[0]) == (0, "6 rewritten, 0 kept, 0 unhandled")
    assert output.endswith("1  llvm.nvvm.saturate.f: the model has no operation of this name\n")
    assert rewrite(MIXED).text == MIXED


@pytest.mark.parametrize(
    ("native", "fmuladd", "kept", "in_adapter"),
    [
        ("add,mul", "fma", ["fadd", "fmul"], []),
        ("add,mul", "split", ["fadd", "fmul"], ["fmul", "fadd"]),
        ("fma,lt,rint", "fma", ["fcmp ogt", "llvm.floor.f32"], ["llvm.fma.f32"]),
        ("mad,floor,divide", "fma", ["llvm.floor.f32", "llvm.fmuladd.f32"], []),
    ],
)
def test_native_operations_are_kept(native, fmuladd, kept, in_adapter):
    result = rewrite(MIXED, all_ops=True, use_native_builtins=native, fmuladd=fmuladd)
    assert [site.what for site in result.sites if site.status == "kept"] == kept
    assert [
        s.what for s in rewrite(result.text, all_ops=True).sites if s.function != "f"
    ] == in_adapter


def test_options_that_contradict():
    for options in ({"use_native_builtins": "add"}, {"calls": True, "all_ops": True}):
        with pytest.raises(SoftfloatError, match="all-ops"):
            rewrite(MIXED, **options)


def test_bfloat():
    require_modules("ml_dtypes")
    from ml_dtypes import bfloat16

    table = [
        ("%r = frem T %a, %b", "T", lambda a, b, c: np.fmod(a, b)),
        intrinsic("fma", "abc", lambda a, b, c: softfloat.fma(a, b, c)),
        ("%r = fpext T %a to float", "float", lambda a, b, c: a),
        *INSTRUCTIONS[:9],
    ]
    check(table, "bfloat", bfloat16)


@pytest.mark.parametrize(("kind", "mangled"), [("float", "ffPi"), ("<3 x float>", "Dv3_fS_PDv3_i")])
def test_remquo_stores_its_quotient(kind, mangled):
    quotients = kind.replace("float", "i32")
    call = f"call T @_Z6remquo{mangled}(T %a, T %b, ptr %spare)"
    table = [
        (f"%r = {call}", "T", lambda a, b, c: softfloat.clc_remquo(a, b, profile="exact")[0]),
        (f"{call}\n%r = load {quotients}, ptr %spare", quotients, lambda a, b, c: softfloat.clc_remquo(a, b, profile="exact")[1]),
    ]  # fmt: skip
    check(table, kind, "f4", [3] if "<" in kind else [], all_ops=False)


@pytest.mark.parametrize("clang", ["clang-15 -Xclang -no-opaque-pointers", "clang-22"])
def test_remquo_in_each_address_space(clang):
    version = clang[6:8]
    require_tools(f"clang-{version}", f"llvm-as-{version}")
    source = b"""kernel void k(global float2 *x, global int2 *g, local int2 *l) {
      int2 p; x[0] = remquo(x[0], x[1], g) + remquo(x[2], x[3], l) + remquo(x[4], x[5], &p); }"""
    for standard, spaces in (("CL1.2", "130"), ("CL2.0", "444")):
        flags = [
            "-target",
            "spir64",
            f"-cl-std={standard}",
            "-O1",
            "-S",
            "-emit-llvm",
            "-o-",
            "-xcl",
            "-",
        ]
        text = tool(*clang.split(), *flags, input=source).decode()
        result = rewrite(text)
        assert {s.detail for s in result.sites} == {f"softfloat_remquo_v2f32_p{n}" for n in spaces}
        tool(f"llvm-as-{version}", "-disable-output", input=result.text.encode())
        friendly = rewrite(text.replace("_Z6remquo", "_Z18__spirv_ocl_remquo"), calls=True)
        assert [s.detail for s in friendly.sites] == [s.what for s in result.sites]


KERNEL = """kernel void k(global float4 *out, global int *quotients, global const float *a) {
  int i = get_global_id(0);
  float x = a[i], y = a[i + 1];
  out[i] = (float4)(remquo(x, y, quotients + i), x < y ? -x / y : floor(y), isnormal(y), copysign(x, y));
}"""


def test_clspv_brings_no_arithmetic_back(tmp_path):
    require_device("vulkan")
    require_tools("clang-15", "spirv-dis")
    source, module, shader = (tmp_path / name for name in ("k.cl", "k.ll", "k.spv"))
    source.write_text(KERNEL)
    rewrite(source, all_ops=True).save(module)
    tool(*find_clspv(), module, "-x", "ir", "-arch=spir64", "-o", shader)
    assert not re.search(rb"Op(F[A-Z]|Is|Convert)|FAbs", tool("spirv-dis", shader))
    arguments = ["zeros", "zeros", "hard:257"]
    assert softfloat.compare(module, arguments, global_size=256, device="vulkan", nan_bits=True).ok
