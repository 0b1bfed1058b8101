"""`run --function`: a user's own function, in each form that it can come in."""

import ctypes.util
import platform

import numpy as np
import pytest

from oracles import libclc
from oracles.tools import require, require_tools, tool
from softfloat import SoftfloatError, check_file, run
from tests.support import DATA, EXAMPLES, require_modules

LIBM = ctypes.util.find_library("m")
SOURCE = """
#include <math.h>
#include <stdint.h>
#include <string.h>
static inline int8_t add(int8_t x, int8_t y) {
    return x + y > BOUND ? BOUND : x + y < -128 ? -128 : x + y;
}
uint32_t on_bits(uint32_t x, uint32_t y) {
    float a, b;
    memcpy(&a, &x, 4), memcpy(&b, &y, 4);
    a = fmodf(a, b);
    return memcpy(&x, &a, 4), x;
}
float noisy(float x, float y) { volatile float third = 1; third /= 3; return remainderf(x, y); }
int less(double x, double y) { return x < y ? 256 : 0; }
_Bool equal(double x, double y) { return x == y; }
float rintf(float x) { return (int)x; }
float by_own_rintf(float x) { return rintf(x); }
float by_long(float x, long long n) { return scalblnf(x, n); }
float lazy_frexp(float x, int *e) { return isfinite(x) ? frexpf(x, e) : x; }
void stores_both(float x, float *part, float *whole) { *part = modff(x, whole); }
float crashes(float x, float y) { return *(volatile float *)0; }
"""


@pytest.fixture
def source(tmp_path):
    require_modules("llvmlite")
    require_tools("cc")
    (tmp_path / "my own.c").write_text("#ifndef BOUND\n#define BOUND 127\n#endif" + SOURCE)
    return tmp_path / "my own.c"


@pytest.mark.parametrize(
    ("word", "name"),
    [("ldexp.f32", "by_long"), ("frexp.f32", "lazy_frexp"), ("modf.f32", "stores_both")],
)
def test_the_prototypes_and_rules_of_c(word, name, source):
    assert run(word, 4096, function=f"{source}:{name}").ok


def test_a_librarys_sincos_returns_nothing_and_its_lgamma_r_follows_c():
    require_modules("llvmlite")
    assert run("sincos.f32", 1024, function=f"{LIBM}:sincosf", accept="cts").ok
    assert "wrong sign" not in run("lgamma_r.f32", 1024, function=f"{LIBM}:lgammaf_r").causes


def test_a_callable_gets_values_under_the_rounding_mode():
    assert run("fmod.f16", function=np.fmod).ok
    report = run("fma.f32", function=lambda a, b, c: a * b + c)
    assert (report.cases, max(report.causes, key=report.causes.get)) == (65_536, "unfused")
    seen = []

    def probe(a, b, c):
        seen.append(np.float32([1]) + np.float32(2**-30))
        a[:] = b[:] = c[:] = 0
        return a

    assert not run("fma.f32", function=probe, rounding="rtp").ok
    assert seen[0] > 1 == np.float32([1]) + np.float32(2**-30)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda x, y: np.fmod(x, y, dtype="f8"), {}, "holds float64"),
        (lambda x, y: x[:-1], {}, "as long as its operands"),
        (np.ma.fmod, {}, "masks some results"),
        (np.fmod, {"flags": True}, "need a compiled function"),
        (np.fmod, {"device": "vulkan"}, "on this processor"),
        ("fmodf", {}, "WHERE:NAME"),
        (None, {"flags": True}, "need a function"),
    ],
)
def test_refusals(function, options, message):
    with pytest.raises(SoftfloatError, match=message):
        run("remainder.f32", function=function, **options)


@pytest.mark.parametrize("rounding", ["rte", "rtz", "rtp", "rtn"])
def test_the_c_librarys_fma_with_its_flags(rounding):
    require_modules("llvmlite")
    require(platform.libc_ver()[0] == "glibc", "glibc")
    flags = platform.machine() == "x86_64"  # others may detect tininess before rounding
    report = run("fma.f64", 4096, function=f"{LIBM}:fma", rounding=rounding, flags=flags, workers=1)
    assert (report.cases, report.mismatches) == (4096, 0)


def test_a_c_file(source):
    assert run("add_sat.i8", function=f"{source}:add", exhaustive=True, workers=1).ok
    assert not run("add_sat.i8", function=f"{source}:add", options="-DBOUND=126", workers=1).ok
    assert run("fmod.f32", function=f"{source}:on_bits", workers=1).ok
    assert run("lt.f64", function=f"{source}:less", workers=1).ok
    assert run("eq.f64", function=f"{source}:equal", workers=1).ok
    assert not run("rint.f32", function=f"{source}:by_own_rintf", workers=1).ok


def test_wrong_flags_are_found_and_saved(source, tmp_path):
    saved = tmp_path / "failures.txt"
    options = {"flags": True, "save_failures": saved, "workers": 1}
    report = run("remainder.f32", 100, function=f"{source}:noisy", **options)
    assert report.causes == check_file("remainder.f32", saved).causes == {"exception flags": 100}


@pytest.mark.parametrize(
    ("symbol", "message"),
    [
        ("add", r"must have the type float \(float, float\) or uint32_t"),
        ("absent", "has no function absent"),
        ("fmodf", "is not defined there"),
        ("crashes", "crashes, on the 65,536 cases .* crashed"),
        ("f(x);", "not the name of a C function"),
    ],
)
def test_a_c_function_that_cannot_be_checked(symbol, message, source):
    with pytest.raises(SoftfloatError, match=message):
        run("fmod.f32", function=f"{source}:{symbol}", workers=1)


def test_a_library_must_define_the_function_itself(source, tmp_path, cli):
    library = tmp_path / "own.so"
    tool("cc", "-shared", "-fPIC", source, "-lm", "-o", library)
    assert cli("run", "remainder.f32", "--function", f"{library}:noisy")[0] == 0
    for symbol, message in [("fmodf", "is not defined there"), ("absent", "has no function")]:
        status, _, errors = cli("run", "fmod.f32", "--function", f"{library}:{symbol}")
        assert (status, message in errors) == (2, True)


MODULE = """
target triple = "spir64"
declare spir_func float @elsewhere(float)
define spir_func float @fmodf(float %x, float %y) { %r = frem float %x, %y
  ret float %r }
define spir_func float @_Z4fmodff(float %x, float %y) { %r = call spir_func float @fmodf(float %x, float %y)
  ret float %r }
define spir_func float @needy(float %x, float %y) { %r = call spir_func float @elsewhere(float %x)
  ret float %r }
"""


def test_only_what_a_function_needs_is_taken_from_its_module(tmp_path):
    require_modules("llvmlite")
    path = tmp_path / "m.ll"
    path.write_text(MODULE)
    assert run("fmod.f32", function=f"{path}:fmod", workers=1).ok
    for word, symbol, message in [
        ("fmod.f32", "needy", "needs elsewhere"),
        ("fmod.f64", "fmodf", r"is float \(float, float\), but fmod.f64 needs double"),
    ]:
        with pytest.raises(SoftfloatError, match=message):
            run(word, function=f"{path}:{symbol}")


def test_a_whole_libclc_library():
    require(libclc.available(), "libclc, from .ci/fetch-libclc")
    library = libclc.ROOT / "22/usr/lib/clc/cedar-r600--.bc"
    report = run("fma.f32", function=f"{library}:fma", workers=1)
    assert report.mismatches
    assert "libclc" in report.profiles


def test_the_example(cli):
    require_modules("llvmlite")
    require_tools("cc")
    status, output, _ = cli("run", "fma.f32", "--function", f"{EXAMPLES}/fmaf.c:my_fmaf")
    assert (status, "double rounding" in output) == (1, True)


def shared_library(tmp_path, text):
    require_modules("llvmlite")
    require_tools("cc")
    (tmp_path / "lib.c").write_text(text)
    tool(
        "cc",
        "-O2",
        "-fno-builtin",
        "-shared",
        "-fPIC",
        tmp_path / "lib.c",
        "-o",
        tmp_path / "lib.so",
    )
    return tmp_path / "lib.so"


def test_a_librarys_inner_calls_reach_its_own_functions(tmp_path):
    library = shared_library(tmp_path, (DATA / "faults/functions/own-libm.c").read_text())
    shared, source = (
        run("remainder.f32", 500, function=f"{where}:remainderf", workers=1).mismatches
        for where in (library, tmp_path / "lib.c")
    )
    assert shared == source > 0


def test_a_librarys_comparison_may_give_an_int_or_a_bool(tmp_path):
    library = shared_library(
        tmp_path,
        """int wrong(float x, float y) { return x == y ? 256 : x < y; }
        int high(float x, float y) { return x < y ? 256 : 0; }
        _Bool plain(float x, float y) { return x < y; }
        /* A _Bool may leave anything above its low byte. */
        int leftovers(float x, float y) { return 0x7f800000 | (x < y); }""",
    )
    for name in ("wrong", "high", "plain", "leftovers"):
        report = run("lt.f32", 4096, function=f"{library}:{name}", workers=1)
        assert report.ok == (name != "wrong"), name


def test_a_c_function_is_held_to_three_bits_of_the_quotient(tmp_path):
    require(platform.libc_ver()[0] == "glibc", "glibc")
    shared_library(
        tmp_path,
        """#include <math.h>
        float two_bits(float x, float y, int *q) { x = remquof(x, y, q); *q %= 4; return x; }""",
    )
    options = {"count": 1000, "workers": 1}
    assert run("remquo.f32", function=f"{LIBM}:remquof", **options).ok
    assert not run("remquo.f32", function=f"{LIBM}:remquof", accept="cts", **options).ok
    assert not run("remquo.f32", function=f"{tmp_path}/lib.c:two_bits", **options).ok


def test_one_float_may_be_passed_as_bits_and_another_as_a_value(tmp_path):
    shared_library(
        tmp_path,
        """#include <stdint.h>
        uint16_t chop(float x) {
            union { float f; uint32_t u; } v = {x};
            return v.u >> 16 | (x != x) << 6;
        }""",
    )
    report = run("convert.bf16.f32", 1000, function=f"{tmp_path}/lib.c:chop", workers=1)
    assert report.profiles == ["exact rtz"]
