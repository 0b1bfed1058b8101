"""Each spelling that the rewriter knows, against an implementation that is not ours.

LLVM's and C's names are run natively. A vendor's name is held against the native operation in the
mode that the vendor documents, OpenCL's against PoCL, and SPIR-V's against llvm-spirv's reading.
"""

import re
from itertools import product

import numpy as np
import pytest

from oracles.tools import require_tools, tool
from softfloat import rewrite
from softfloat.codegen.builtins import spellings
from softfloat.codegen.builtins.table import BUILTINS, IN_SEVERAL_STEPS, Known
from softfloat.model.functions import FUNCTIONS
from tests.codegen.snippets import (
    DTYPES,
    FLOATS,
    ROWS,
    Snippet,
    module_of,
    native_results,
    operands,
    rewritten_results,
)
from tests.support import require_device, require_modules

MODES = ("rte", "rtz", "rtp", "rtn")
WIDE = ("float", "double")
SUFFIXES = {"half": "f16", "float": "f32", "double": "f64"}
OPCODES = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
RELATIONS = ("eq", "ne", "lt", "le", "gt", "ge")
PREDICATES = [*map("".join, product("ou", RELATIONS)), "ord", "uno"]
TO_INTEGRAL = ("ceil", "floor", "trunc", "round", "roundeven", "rint", "nearbyint")
TO_LONG = ("lrint", "llrint", "lround", "llround")
EXTREMES = ("minnum", "maxnum", "minimum", "maximum")
IN_C_AND_OPENCL = (
    *("fma", "fmod", "remainder", "remquo", "sqrt", "fmin", "fmax", "fdim", "fabs", "copysign"),
    *("ceil", "floor", "trunc", "round", "rint"),
)
OPENCL_RELATIONS = (
    *("isequal", "isnotequal", "isless", "islessequal", "isgreater", "isgreaterequal"),
    *("islessgreater", "isordered", "isunordered", "isnan", "isinf", "isfinite", "isnormal"),
    "signbit",
)
# OpenCL's name for each type, then LLVM's, and its letter in a mangled name.
OPENCL = {
    "char": ("i8", "c"), "uchar": ("i8", "h"), "short": ("i16", "s"), "ushort": ("i16", "t"),
    "int": ("i32", "i"), "uint": ("i32", "j"), "long": ("i64", "l"), "ulong": ("i64", "m"),
    "float": ("float", "f"), "double": ("double", "d"),
}  # fmt: skip
INTEGERS = [name for name in OPENCL if name not in FLOATS]


def arity(name):
    """Returns how many operands the operation takes, whichever way its name is spelled."""
    if re.search("fma$|fmuladd|mad|clamp|FmaKHR", name):
        return 3
    takes_one = "sqrt|abs|neg|ceil|floor|trunc|round|rint|nearby|rcp|recip|canon|^(ocl_)?sign|isnan|isinf|finite|normal"
    return 1 if re.search(takes_one, name.lower()) else 2


def listed(kind, count):
    return ", ".join(f"{kind} %{x}" for x in "abc"[:count])


def call(symbol, name, kind, result=None, more=""):
    """Returns a call of `symbol`, with as many operands as the operation `name` takes."""
    result = result or kind
    if name == "remquo":  # C promises only three bits of the quotient
        body = f"""%q = alloca i32\n%left = call {kind} @{symbol}({listed(kind, 2)}, i32* %q)
            %all = load i32, i32* %q\n%low = srem i32 %all, 8\n%n = sitofp i32 %low to {kind}
            %r = fadd {kind} %left, %n"""
        return Snippet(body, kind, kind)
    return Snippet(f"%r = call {result} @{symbol}({listed(kind, arity(name))}{more})", kind, result)


def instruction(opcode, kind):
    result = "i1" if opcode.startswith("fcmp") else kind
    return Snippet(f"%r = {opcode} {kind} %a{'' if opcode == 'fneg' else ', %b'}", kind, result)


def cast(opcode, kind, result):
    return Snippet(f"%r = {opcode} {kind} %a to {result}", kind, result)


def unary(symbol, kind, result, more=""):
    return Snippet(f"%r = call {result} @{symbol}({kind} %a{more})", kind, result)


def in_c(name, kind, symbol="{}"):
    symbol = symbol.format(name + "f" * (kind == "float"))
    return call(symbol, name, kind, "i64" if name in TO_LONG else kind)


def intrinsic(name, kind, family="", more=""):
    if name in TO_LONG:
        return call(f"llvm.{family}{name}", name, kind, "i64", more)
    return call(f"llvm.{family}{name}", name, kind, more=more)


def natively(name, kind, rounding="rte", ftz=False):
    """Returns the operation of that name as the processor or glibc performs it."""
    if name in ("rcp", "recip"):
        plain = Snippet(f"%r = fdiv {kind} 1.0, %a", kind, kind)
    elif name in OPCODES or name == "divide":
        plain = instruction(OPCODES[name[:3]], kind)
    else:
        plain = in_c("fma" if name in ("mad", "sw_fma") else name, kind)
    return plain._replace(rounding=rounding, ftz=ftz)


def in_lanes(snippet, lanes=2):
    """Returns the snippet's one instruction on vectors, of which the last lane is kept."""
    body, kind, result, *_ = snippet
    vector = re.sub(rf"\b({kind}|{result})\b(?= [%@])", rf"<{lanes} x \1>", body)
    vector = re.sub(r"%([abcr])\b", r"%v\1", vector)
    inserts = (
        f"%v{x} = insertelement <{lanes} x {kind}> zeroinitializer, {kind} %{x}, i32 {lanes - 1}"
        for x in "abc"
    )
    extract = f"%r = extractelement <{lanes} x {result}> %vr, i32 {lanes - 1}"
    return snippet._replace(body="\n".join([*inserts, vector, extract]))


def left_open(snippet, got, expected):
    """Marks the rows in which the languages allow more than one result."""
    a, b, c = operands(snippet.operand)
    found = np.isnan(got) & np.isnan(expected)
    if re.search(r"(min|max)(?!imum)|clamp", snippet.body):
        found |= (got == 0) & (expected == 0)
    if re.search(r"\d(__clc_)?(min|max|clamp)[fdD]", snippet.body):
        found |= np.isnan(a) | np.isnan(b) | np.isnan(c)
    if "clamp" in snippet.body:
        found |= b > c
    is_cast = re.search(r"fpto[su]i|lrint|lround|convert_|ConvertFTo", snippet.body)
    if is_cast and "sat" not in snippet.body and a.dtype.kind == "f" and got.dtype.kind == "i":
        is_unsigned = re.search("fptoui|convert_u|FToU", snippet.body)
        limits = np.iinfo(f"{'u' if is_unsigned else 'i'}{got.itemsize}")
        wide = a.astype(float)
        found |= ~((np.floor(wide) >= limits.min) & (np.ceil(wide) < float(limits.max + 1)))
    return found


def assert_agree(snippets, results, expected_results):
    failures = []
    for snippet, got, expected in zip(snippets, results, expected_results, strict=True):
        bits = f"u{got.itemsize}"
        wrong = (got.view(bits) != expected.view(bits)) & ~left_open(snippet, got, expected)
        if wrong.any():
            row = [str(x[wrong.argmax()]) for x in (*operands(snippet.operand), got, expected)]
            failures.append(f"{snippet.body[-200:]}\n    a, b, c, got, expected: {row}")
    assert not failures, "\n".join(failures)


CASTS = [
    *(
        (opcode, kind, bits)
        for opcode in ("fptosi", "fptoui")
        for kind in WIDE
        for bits in ("i8", "i32")
    ),
    *((opcode, "i32", kind) for opcode in ("sitofp", "uitofp") for kind in WIDE),
    ("fptrunc", "double", "float"),
    ("fptrunc", "float", "half"),
    ("fpext", "float", "double"),
    ("fpext", "half", "float"),
]
SATURATING = [f"{sign}{name}.sat" for sign in "su" for name in ("add", "sub")]


def plain_llvm():
    """Yields each spelling with the snippet that it must equal, as the next few functions do."""
    own = [cast(*row) for row in CASTS]
    own += [intrinsic(name, kind) for name in SATURATING for kind in ("i8", "i64")]
    for kind in WIDE:
        opcodes = [*OPCODES.values(), "frem", "fneg", "fcmp true", "fcmp false"]
        own += [instruction(x, kind) for x in (*opcodes, *(f"fcmp {p}" for p in PREDICATES))]
        names = (*TO_INTEGRAL, *TO_LONG, *EXTREMES, "minimumnum", "maximumnum", "canonicalize")
        own += [intrinsic(name, kind) for name in (*names, "fma", "sqrt", "fabs", "copysign")]
        own += [unary(f"llvm.fpto{sign}i.sat", kind, "i32") for sign in "su"]
        own += [unary("llvm.is.fpclass", kind, "i1", f", i32 {1 << bit}") for bit in range(10)]
        yield intrinsic("fmuladd", kind), natively("fma", kind)
        for opcode in (*OPCODES.values(), "frem"):
            symbol = f"llvm.fpbuiltin.{opcode}.{SUFFIXES[kind]}"
            yield call(symbol, opcode, kind), instruction(opcode, kind)
    yield from zip(own, own, strict=True)


def constrained_llvm():
    family, strict = "experimental.constrained.", ', metadata !"fpexcept.strict"'
    words = ("tonearest", "towardzero", "upward", "downward")
    for mode, word in zip(MODES, words, strict=True):
        rounding = f', metadata !"round.{word}"'
        plain = {opcode: name for name, opcode in OPCODES.items()} | {
            "fmuladd": "fma",
            "frem": "fmod",
        }
        for name in (*plain, "fma", "sqrt", "rint", "nearbyint"):
            spelled = intrinsic(name, "float", family, rounding + strict)
            yield spelled, natively(plain.get(name, name), "float", mode)
        narrowing = ("fptrunc", "double", "float")
        for opcode, *kinds in (narrowing, ("sitofp", "i32", "float"), ("uitofp", "i32", "float")):
            expected = cast(opcode, *kinds)._replace(rounding=mode)
            yield unary(f"llvm.{family}{opcode}", *kinds, rounding + strict), expected
        expected = cast(*narrowing)._replace(rounding=mode)
        yield unary("llvm.fptrunc.round", "double", "float", rounding), expected
    away = ', metadata !"round.tonearestaway"'
    yield intrinsic("rint", "float", family, away + strict), natively("round", "float")
    for name in ("ceil", "floor", "trunc", "round", "roundeven", *EXTREMES, "lround", "llround"):
        yield intrinsic(name, "float", family, strict), intrinsic(name, "float")
    for opcode, *kinds in CASTS:
        if opcode in ("fptosi", "fptoui", "fpext"):
            yield unary(f"llvm.{family}{opcode}", *kinds, strict), cast(opcode, *kinds)
    for name, predicate in product(("fcmp", "fcmps"), PREDICATES):
        more = f', metadata !"{predicate}"{strict}'
        spelled = call(f"llvm.{family}{name}", name, "float", "i1", more)
        yield spelled, instruction(f"fcmp {predicate}", "float")


def vector_llvm():
    mask = ", <2 x i1> splat (i1 true), i32 2"
    for opcode in (*OPCODES.values(), "frem", "fneg"):
        yield in_lanes(intrinsic(opcode, "float", "vp.", mask)), instruction(opcode, "float")
    rounded = [name for name in TO_INTEGRAL if name != "trunc"]  # vp.trunc narrows integers
    for name in (*rounded, *EXTREMES, "lrint", "llrint", "fma", "sqrt", "fabs", "copysign"):
        yield in_lanes(intrinsic(name, "float", "vp.", mask)), intrinsic(name, "float")
    yield in_lanes(intrinsic("fmuladd", "float", "vp.", mask)), natively("fma", "float")
    for name in SATURATING:
        yield in_lanes(intrinsic(name, "i8", "vp.", mask)), intrinsic(name, "i8")
    for opcode, *kinds in CASTS:
        yield in_lanes(unary(f"llvm.vp.{opcode}", *kinds, mask)), cast(opcode, *kinds)
    for predicate in PREDICATES:
        spelled = call("llvm.vp.fcmp", "fcmp", "float", "i1", f', metadata !"{predicate}"{mask}')
        yield in_lanes(spelled), instruction(f"fcmp {predicate}", "float")
    classes = "float", "i1", ", i32 150"
    yield (
        in_lanes(unary("llvm.vp.is.fpclass", *classes[:2], classes[2] + mask)),
        unary("llvm.is.fpclass", *classes),
    )
    pair = "%half = insertelement <2 x float> poison, float %b, i32 0\n%v = insertelement <2 x float> %half, float %c, i32 1"
    for name in ("fadd", "fmul", "fmin", "fmax", "fminimum", "fmaximum"):
        start = "float %a, " if name in OPCODES.values() else ""
        body = f"{pair}\n%r = call float @llvm.vector.reduce.{name}({start}<2 x float> %v)"
        yield (Snippet(body, "float", "float"),) * 2


def c_library():
    for name, kind in product((*IN_C_AND_OPENCL, "roundeven", "nearbyint", *TO_LONG, "drem"), WIDE):
        yield in_c(name, kind), in_c(name, kind)
        if name in ("fmod", "remainder", "sqrt"):
            yield in_c(name, kind, "__{}_finite"), in_c(name, kind)
        if name in IN_C_AND_OPENCL:
            yield in_c(name, kind, "__clc_{}"), in_c(name, kind)
    for name, kind in product(IN_C_AND_OPENCL, WIDE):
        yield call(name + SUFFIXES[kind], name, kind), in_c(name, kind)


# For each test of a float, the mask of llvm.is.fpclass.
CLASSES = {"isnan": 0x003, "isinf": 0x204, "isfinite": 0x1F8}


def is_in_class(name, kind):
    """Returns a test that gives 1 or 0 in an i32, as C's do."""
    test = f"call i1 @llvm.is.fpclass({kind} %a, i32 {CLASSES[name]})"
    return Snippet(f"%holds = {test}\n%r = zext i1 %holds to i32", kind, "i32")


SIGN_BIT = Snippet("%bits = bitcast float %a to i32\n%r = lshr i32 %bits, 31", "float", "i32")


def amd():
    yield unary("__ocml_signbit_f32", "float", "i32"), SIGN_BIT
    for kind in WIDE:
        for name in CLASSES:
            yield unary(f"__ocml_{name}_{SUFFIXES[kind]}", kind, "i32"), is_in_class(name, kind)
        for name in (*IN_C_AND_OPENCL, "nearbyint", "mad"):
            yield call(f"__ocml_{name}_{SUFFIXES[kind]}", name, kind), natively(name, kind)
        for name in ("sqrt", "recip"):
            yield call(f"__ocml_native_{name}_{SUFFIXES[kind]}", name, kind), natively(name, kind)
        for name, mode in product((*OPCODES, "fma", "sqrt"), MODES):
            symbol = f"__ocml_{name}_{mode}_{SUFFIXES[kind]}"
            yield call(symbol, name, kind), natively(name, kind, mode)
    for name in ("sqrt", "floor"):
        yield call(f"__ocml_{name}_f16", name, "half"), intrinsic(name, "half")
        yield in_lanes(call(f"__ocml_{name}_2f16", name, "half")), intrinsic(name, "half")


def nvidia():
    """libdevice rounds up and down with ru and rd, and PTX towards plus and minus with rp and rm."""
    yield unary("__nv_signbitf", "float", "i32"), SIGN_BIT
    for name in ("isnan", "isinf"):
        yield unary(f"__nv_{name}f", "float", "i32"), is_in_class(name, "float")
    for kind in WIDE:
        for name in (*IN_C_AND_OPENCL, "llrint", "llround", "nearbyint"):
            yield in_c(name, kind, "__nv_{}"), in_c(name, kind)
        for suffix, mode in zip(("rn", "rz", "ru", "rd"), MODES, strict=True):
            yield in_c("fma", kind, f"__nv_{{}}_{suffix}"), natively("fma", kind, mode)
            for name in (*OPCODES, "rcp", "sqrt"):
                spelled = call(f"__nv_{kind[0]}{name}_{suffix}", name, kind)
                yield spelled, natively(name, kind, mode)
    for suffix, mode in zip(("rn", "rz", "ru", "rd"), MODES, strict=True):
        yield call(f"__nv_fmaf_ieee_{suffix}", "fma", "float"), natively("fma", "float", mode)
        for name, *conversion in (
            ("double2float", "fptrunc", "double", "float"),
            ("int2float", "sitofp", "i32", "float"),
            ("uint2float", "uitofp", "i32", "float"),
            ("ll2double", "sitofp", "i64", "double"),
        ):
            expected = cast(*conversion)._replace(rounding=mode)
            yield unary(f"__nv_{name}_{suffix}", *conversion[1:]), expected
    for kind, tail in (("double", "d"), ("float", "f"), ("float", "ftz.f")):
        ftz = "ftz" in tail
        for suffix, mode in zip(("rn", "rz", "rp", "rm"), MODES, strict=True):
            for name in ("add", "mul", "div", "fma", "sqrt", "rcp"):
                spelled = call(f"llvm.nvvm.{name}.{suffix}.{tail}", name, kind)
                yield spelled, natively(name, kind, mode, ftz)
        for name in ("ceil", "floor", "trunc", "fmin", "fmax"):
            plain = natively(name, kind, ftz=ftz)
            if ftz:  # the processor flushes only in arithmetic
                flushed = "".join(
                    f"%{x}.flushed = call float @llvm.canonicalize(float %{x})\n" for x in "ab"
                )
                plain = plain._replace(
                    body=flushed + re.sub(r"%[ab]", r"\g<0>.flushed", plain.body)
                )
            yield call(f"llvm.nvvm.{name}.{tail}", name, kind), plain
    # An approximation may be as exact as it likes.
    approximate = (
        "div.approx.f",
        "div.approx.ftz.f",
        "div.full",
        "sqrt.approx.f",
        "rcp.approx.ftz.f",
    )
    for spelling in (*approximate, "sqrt.f", "fabs.f32"):
        name = spelling.split(".")[0]
        yield (
            call(f"llvm.nvvm.{spelling}", name, "float"),
            natively(name, "float", ftz="ftz" in spelling),
        )


def mangled(name, source, result=None, lanes=1, count=None):
    """Returns a call of the builtin `name`, whose types are given by OpenCL's names or LLVM's."""
    kind, code = OPENCL[source]
    result = OPENCL.get(result or source, [result])[0]
    count = count or (2 if "remquo" in name else arity(name.removeprefix("__spirv_")))
    codes = code * count if lanes == 1 else f"Dv{lanes}_{code}{'S_' * (count - 1)}"
    symbol = f"_Z{len(name)}{name}{codes}"
    if "remquo" in name:
        return call(f"{symbol}Pi", "remquo", kind)
    scalar = Snippet(f"%r = call {result} @{symbol}({listed(kind, count)})", kind, result)
    return scalar if lanes == 1 else in_lanes(scalar, lanes)


def opencl_like_c():
    """glibc is the better oracle for what OpenCL takes from C."""
    for kind, prefix in product(WIDE, ("", "__clc_")):
        for name in (*IN_C_AND_OPENCL, "mad"):
            yield mangled(prefix + name, kind), natively(name, kind)
    yield mangled("__clc_sw_fma", "float"), natively("fma", "float")
    for prefix, name in product(("native_", "half_"), ("sqrt", "divide", "recip")):
        yield mangled(prefix + name, "float"), natively(name, "float")


EXPONENT = "%n = call i32 @llvm.fptosi.sat.i32.f32(float %b)\n"


def with_integer(symbol):
    """Returns a call of %a and of %b as an integer."""
    return Snippet(f"{EXPONENT}%r = call float @{symbol}(float %a, i32 %n)", "float", "float")


def both_outputs(symbol, second, stored=1):
    """Returns a snippet for each of two outputs. The last `stored` go through pointers."""
    kinds = ("float", second)
    slots = "".join(f"%to{n} = alloca {kinds[n]}\n" for n in range(2 - stored, 2))
    pointers = "".join(f", {kinds[n]}* %to{n}" for n in range(2 - stored, 2))
    result = (f"{{float, {second}}}", "float", "void")[stored]
    made = f"{slots}{'%v = ' * (stored < 2)}call {result} @{symbol}(float %a{pointers})\n"
    taken = [f"extractvalue {result} %v, {n}" for n in (0, 1)] if not stored else ["bitcast float %v to float"]  # fmt: skip
    taken[2 - stored :] = [f"load {kinds[n]}, {kinds[n]}* %to{n}" for n in range(2 - stored, 2)]
    return [Snippet(f"{made}%r = {x}", "float", kind) for x, kind in zip(taken, kinds, strict=True)]


def spellings_of(name, parameters="f"):
    """Returns the symbols that C, the vendors and OpenCL have for a function of a float."""
    mangled = (f"_Z{len(x)}{x}{parameters}" for x in (name, f"__clc_{name}", f"__spirv_ocl_{name}"))
    return [f"{name}f", f"__nv_{name}f", f"__ocml_{name}_f32", *mangled]


def exact_helpers():
    for symbol in (
        *spellings_of("ldexp", "fi"),
        "llvm.ldexp.f32.i32",
        "scalbnf",
        "__ocml_scalbn_f32",
    ):
        yield with_integer(symbol), with_integer("ldexpf")
    for symbol in spellings_of("logb"):
        yield unary(symbol, "float", "float"), unary("logbf", "float", "float")
    for symbol in spellings_of("nextafter", "ff"):
        yield call(symbol, "nextafter", "float"), in_c("nextafter", "float")
    for name, second, code in (("frexp", "i32", "fPi"), ("modf", "float", "fPf")):
        in_glibc = both_outputs(f"{name}f", second)
        for symbol in spellings_of(name, code):
            yield from zip(both_outputs(symbol, second), in_glibc, strict=True)
        symbol = f"llvm.{name}.f32" + ".i32" * (name == "frexp")
        yield from zip(both_outputs(symbol, second, stored=0), in_glibc, strict=True)


def by_doubles(name, second=""):
    """Returns glibc's function of doubles, which nearly always rounds to the nearest float."""
    lines = [f"{EXPONENT}%x = fpext float %a to double", second and f"%y = {second} to double"]
    lines.append(f"%wide = call double @{name}(double %x{', double %y' * bool(second)})")
    return Snippet("\n".join([*lines, "%r = fptrunc double %wide to float"]), "float", "float")


def maths_library():
    """Yields each kind of spelling for some functions. A later test has every function's names."""
    quick = ("_Z10native_expf", "_Z8half_expf", "__nv_fast_expf", "__ocml_native_exp_f32")
    for symbol in (*spellings_of("exp"), *quick, "llvm.exp.f32", "__expf_finite", "expf32"):
        yield unary(symbol, "float", "float"), by_doubles("exp")
    yield in_lanes(unary("llvm.exp", "float", "float"), 16), by_doubles("exp")
    nearest = ', metadata !"round.tonearest", metadata !"fpexcept.strict"'
    yield unary("llvm.experimental.constrained.exp", "float", "float", nearest), by_doubles("exp")
    for symbol in ("_Z4pownfi", "llvm.powi.f32.i32", "__nv_powif", "__ocml_pown_f32"):
        yield with_integer(symbol), by_doubles("pow", "sitofp i32 %n")
    ways = {"llvm.sincos.f32": 0, "_Z6sincosfPf": 1, "__ocml_sincos_f32": 1, "sincosf": 2}
    for symbol, stored in (ways | {"__nv_fast_sincosf": 2}).items():
        outputs = both_outputs(symbol, "float", stored)
        yield from zip(outputs, map(by_doubles, ("sin", "cos")), strict=True)


NATIVE_FAMILIES = [plain_llvm, constrained_llvm, vector_llvm, c_library, amd, nvidia, opencl_like_c]
NATIVE_FAMILIES += [exact_helpers, maths_library]


@pytest.mark.parametrize("family", NATIVE_FAMILIES)
def test_against_a_native_run(family):
    spellings, plain = zip(*family(), strict=True)
    assert_agree(spellings, rewritten_results(spellings), native_results(plain))


@pytest.mark.parametrize("name", ["lrint", "llrint"])
def test_a_constrained_lrint_follows_its_metadata(name):
    def spelled(mode):
        more = f', metadata !"round.{mode}", metadata !"fpexcept.strict"'
        return intrinsic(name, "float", "experimental.constrained.", more)

    snippets = list(map(spelled, ("tonearest", "towardzero", "upward", "downward")))
    plain = [in_c(name, "float")._replace(rounding=mode) for mode in MODES]
    assert_agree(snippets, rewritten_results(snippets), native_results(plain))
    assert len(rewrite(module_of([spelled("dynamic")]), all_ops=True).unhandled) == 1


def test_each_class_of_float_ends_at_the_right_bit_pattern():
    """The operands include small integers of both signs, which step across each bound."""
    snippets = [
        Snippet(
            f"%bits = add i32 %a, {bound}\n%x = bitcast i32 %bits to float\n"
            f"%r = call i1 @llvm.is.fpclass.f32(float %x, i32 {1 << bit})",
            "i32",
            "i1",
        )
        for bound, bit in product((0, 0x00800000, 0x7F800000, 0x7FC00000), range(10))
    ]
    assert_agree(snippets, rewritten_results(snippets), native_results(snippets))


@pytest.mark.parametrize("modifier", ["add.rn.sat.f", "fmax.nan.f", "fmin.xorsign.abs.f"])
def test_an_nvvm_modifier_that_the_model_lacks_is_not_ignored(modifier):
    done = rewrite(module_of([call(f"llvm.nvvm.{modifier}", "add", "float")]), all_ops=True)
    assert len(done.unhandled) == 1


def through_halves(store, load, lanes=1):
    """Returns a snippet that stores %a as a half and loads it back.

    Vector 1 of three lanes starts at element 4 if it is aligned, and else at 3, so the two meet
    only if the unaligned access starts from the next element.
    """
    to, source = ("%next" if lanes == 3 and "a_half" not in x else "%p" for x in (store, load))
    code = f"Dv{lanes}_f" if lanes > 1 else "f"
    body = f"""%room = alloca [16 x half], align 32\n%p = bitcast [16 x half]* %room to half*
        %next = getelementptr half, half* %p, i64 1
        call void @_Z{len(store)}{store}{code}mPDh(float %a, i64 1, half* {to})
        %r = call float @_Z{len(load)}{load}mPKDh(i64 1, half* {source})"""
    snippet = Snippet(body, "float", "float")
    return in_lanes(snippet, lanes) if lanes > 1 else snippet


def conversions():
    """Yields the source, the result and the suffix of conversions of every kind."""
    roundings = ["", *(f"_{mode}" for mode in MODES)]
    for result in INTEGERS:
        for saturation, rounding in product(("", "_sat"), roundings if "int" in result else [""]):
            yield "float", result, saturation + rounding
        yield "double", result, "_sat_rte"
        yield from ((source, result, "_sat") for source in ("int", "ulong") if source != result)
    for source, rounding in product(("int", "uint", "double"), roundings):
        yield source, "float", rounding
    yield from ((source, "double", "") for source in (*INTEGERS, "float"))


def opencl_only():
    """Yields a snippet, OpenCL's types for its operands and result, and the same in OpenCL C."""

    def row(name, source, result, count=None):
        arguments = ", ".join("abc"[: count or arity(name)])
        expression = f"{name.removeprefix('__clc_')}({arguments})"
        return mangled(name, source, result, count=count), source, result, expression

    for kind in WIDE:
        for name in ("min", "max", "clamp", "step", "sign", "minmag", "maxmag"):
            yield row(name, kind, kind)
        yield from (row(name, kind, "int") for name in OPENCL_RELATIONS)
    yield row("ilogb", "float", "int", 1)
    fraction, _ = both_outputs("_Z5fractfPf", "float")
    # PoCL gives +0 for -0 and for -infinity, against the specification.
    in_opencl = "a == 0 || isinf(a) ? copysign(0.0f, a) : fract(a, (float *)p)"
    yield fraction, "float", "float", in_opencl
    yield row("nan", "uint", "float", 1)
    yield row("nan", "ulong", "double", 1)
    for name in OPENCL_RELATIONS:  # in a vector, true is -1
        arguments = ", ".join(f"(float2){x}" for x in "ab"[: arity(name)])
        yield mangled(name, "float", "int", 2), "float", "int", f"{name}({arguments}).y"
    for name, kind in product(("add_sat", "sub_sat", "mad_sat"), INTEGERS):
        yield row(name, kind, kind)
    for source, result, suffix in conversions():
        yield row(f"convert_{result}{suffix}", source, result, 1)
    yield row("__clc_convert_uint_sat_rtp", "float", "uint", 1)
    yield row("__clc_sub_sat", "uint", "uint")
    yield row("__clc_isgreaterequal", "float", "int")
    for lanes in (2, 3, 4, 8, 16):
        spelled = mangled(f"convert_uchar{lanes}_sat_rtp", "float", "uchar", lanes, 1)
        yield spelled, "float", "uchar", "convert_uchar_sat_rtp(a)"
    for rounding in ("", *(f"_{mode}" for mode in MODES)):
        in_opencl = "float", "float", f"(vstore_half{rounding}(a, 1, p), vload_half(1, p))"
        yield through_halves(f"vstore_half{rounding}", "vload_half"), *in_opencl
        yield through_halves(f"vstorea_half3{rounding}", "vload_half3", 3), *in_opencl
        yield through_halves(f"vstore_half3{rounding}", "vloada_half3", 3), *in_opencl


def results_on_pocl(rows):
    import pyopencl as cl

    platforms = [p for p in cl.get_platforms() if "Portable" in p.name]
    if not platforms:
        pytest.skip("needs PoCL")
    queue = cl.CommandQueue(cl.Context(platforms[0].get_devices()[:1]))
    inputs = np.zeros((len(rows), 3, 8 * ROWS), np.uint8)
    lines = ["kernel void k(global ulong *out, global ulong *in) { size_t i = get_global_id(0);"]
    lines.append("float16 room; half *p = (half *)&room;")
    for n, (snippet, source, result, expression) in enumerate(rows):
        for place, column in zip(inputs[n], operands(snippet.operand), strict=True):
            place[: column.nbytes] = column.view(np.uint8)
        loads = (
            f"{x} = ((global {source} *)(in + {(3 * n + k) * ROWS}))[i]"
            for k, x in enumerate("abc")
        )
        lines.append(
            f"{{ {source} {', '.join(loads)}; ((global {result} *)(out + {n * ROWS}))[i] = {expression}; }}"
        )
    outputs = np.zeros((len(rows), ROWS), np.uint64)
    flags = cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(queue.context, flags, hostbuf=x) for x in (outputs, inputs)]
    program = cl.Program(queue.context, "\n".join([*lines, "}"])).build("-w")
    program.k(queue, (ROWS,), (1,), *buffers)
    cl.enqueue_copy(queue, outputs, buffers[0])
    return [out.view(DTYPES[row[0].result])[:ROWS] for out, row in zip(outputs, rows, strict=True)]


def test_opencls_own_builtins_against_pocl():
    require_modules("pyopencl")
    require_device("opencl")
    rows = list(opencl_only())
    spellings = [row[0] for row in rows]
    assert_agree(spellings, rewritten_results(spellings), results_on_pocl(rows))


def spirv():
    def op(name, source="float", result=None, count=None):
        return mangled(f"__spirv_{name}", source, result, count=count)

    yield from map(op, ("FAdd", "FSub", "FMul", "FDiv", "FRem", "FMod", "FNegate"))
    relations = (
        "Equal",
        "NotEqual",
        "LessThan",
        "LessThanEqual",
        "GreaterThan",
        "GreaterThanEqual",
    )
    tests = ("IsNan", "IsInf", "IsFinite", "IsNormal", "LessOrGreater", "Ordered", "Unordered")
    for name in (*map("".join, product(("FOrd", "FUnord"), relations)), *tests):
        yield op(name, result="i1")
    yield op("SignBitSet", result="i1", count=1)
    common = ("mad", "fmin_common", "fmax_common", "fclamp", "step", "sign", "minmag", "maxmag")
    fast = map("".join, product(("native_", "half_"), ("sqrt", "divide", "recip")))
    yield from (op(f"ocl_{name}") for name in (*IN_C_AND_OPENCL, *common, *fast))
    for name, (sign, kind) in product(("add", "sub", "mad"), (("s", "char"), ("u", "uchar"))):
        yield op(f"ocl_{sign}_{name}_sat", kind)
    for rounding in ("", *(f"_{mode}" for mode in MODES)):
        for saturation in ("", "_sat"):
            yield op(f"ConvertFToS_Rint{saturation}{rounding}", "float", "int", 1)
            yield op(f"ConvertFToU_Ruint{saturation}{rounding}", "float", "uint", 1)
        yield op(f"ConvertSToF_Rfloat{rounding}", "int", "float", 1)
        yield op(f"ConvertUToF_Rfloat{rounding}", "uint", "float", 1)
        yield op(f"FConvert_Rfloat{rounding}", "double", "float", 1)
    yield through_halves("__spirv_ocl_vstore_half", "__spirv_ocl_vload_half_Rfloat")
    yield op("SConvert_Rchar_sat", "int", "char", 1)
    yield op("UConvert_Ruchar_sat", "uint", "uchar", 1)
    yield op("SatConvertSToU_Ruchar", "int", "uchar", 1)
    yield op("SatConvertUToS_Rchar", "uint", "char", 1)


def test_spirvs_names_against_the_translators_reading(tmp_path):
    """A round trip turns each name into LLVM's or OpenCL's, which the tests above cover."""
    require_tools("llvm-as-15", "llvm-spirv-15", "llvm-dis-15")
    spellings = list(spirv())
    text = 'target triple = "spir64-unknown-unknown"\n' + module_of(spellings, "spir_func")
    data = tool("llvm-as-15", "-opaque-pointers=0", input=text.encode())
    for command in (["llvm-spirv-15"], ["llvm-spirv-15", "-r"], ["llvm-dis-15"]):
        (tmp_path / "in").write_bytes(data)
        tool(*command, tmp_path / "in", "-o", tmp_path / "out")
        data = (tmp_path / "out").read_bytes()
    translated = re.sub(r"^target .*|\bspir_func ", "", data.decode(), flags=re.M)
    assert "__spirv_" not in translated
    assert_agree(spellings, rewritten_results(spellings), rewritten_results(spellings, translated))


# llvm-spirv-15 is older than this extension.
FMA_KHR = mangled("__spirv_FmaKHR", "float")


def test_spirvs_fused_multiply_add():
    expected = native_results([natively("fma", "float")])
    assert_agree([FMA_KHR], rewritten_results([FMA_KHR]), expected)


# The functions that LLVM's manual has intrinsics for, and NVIDIA's approximations.
LLVM_HAS = "acos asin atan atan2 cos cosh exp exp10 exp2 log log10 log2 pow sin sinh tan tanh"
APPROXIMATED = {"ex2": "exp2", "lg2": "log2"} | {x: x for x in ("sin", "cos", "rsqrt", "tanh")}


def test_each_name_of_a_library_function_is_that_function():
    """Each function's values are held against mpmath elsewhere, so this runs none of them."""
    meant = {f"llvm.nvvm.{x}.approx.ftz.f": name for x, name in APPROXIMATED.items()}
    meant |= {f"llvm.{name}.f32": name for name in LLVM_HAS.split()}
    meant |= {"__nv_frsqrt_rn": "rsqrt", "__nv_fast_fdividef": "div", "lgammaf_r": "lgamma_r"}
    for name, function in FUNCTIONS.items():
        meant |= dict.fromkeys(spellings_of(name) if function.is_of_library else (), name)
    assert {symbol: spellings.meaning_of(symbol).function for symbol in meant} == meant


def names_that_the_rewriter_knows():
    """Returns the builtins' names, without prefixes or types. Only this reads the rewriter's tables."""
    library = [name for name, function in FUNCTIONS.items() if function.is_of_library]
    rows = [row for row in BUILTINS.values() if row.meaning and row.name not in library]
    names = {row.name for row in rows if row.known & ~Known.GPUS} | {
        row.spirv for row in rows if row.spirv
    }
    names |= {name.removeprefix("llvm.") for name in spellings._BY_LLVM_NAME}
    names |= set(spellings._SPIRV_CONVERSIONS)
    names -= {*IN_SEVERAL_STEPS, "Dot"}  # test_composites.py holds these against mpmath
    return names - {"zext", "sext"}  # casts with no float


def test_every_name_that_the_rewriter_knows_has_an_oracle():
    rows = [row for family in (*NATIVE_FAMILIES, opencl_only) for row in family()]
    tested = "\n".join(x.body for x in (*(row[0] for row in rows), *spirv(), FMA_KHR))
    plain = re.sub(r"_Z(\d+)(\w+)", lambda found: found[2][: int(found[1])], tested)
    names = names_that_the_rewriter_knows()
    assert len(names) > 100
    assert [x for x in names if not re.search(rf"[ @._]{re.escape(x)}[ (._]", plain)] == []
