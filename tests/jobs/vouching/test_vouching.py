"""The vouching, on this processor with faults planted in what it compiles."""

import re

import pytest

from oracles.processor import processor_state
from softfloat import SoftfloatError
from softfloat.devices.base import Unsupported
from softfloat.devices.host import Host
from softfloat.devices.pool import InProcess
from softfloat.jobs.vouching import stages, traps
from softfloat.spec.formats import F32
from softfloat.spec.trust import Level
from tests.support import require_device, units

EXACT, NORMAL, CLOSE, NONE = reversed(Level)


@pytest.fixture
def vouch(monkeypatch):
    """Gives the levels below EXACT that those trials in floats find, on a host that edits its IR."""
    listed = {name: list(getattr(traps, name)()) for name in ("operations", "traps", "arithmetic")}
    load = Host.load

    def run(formulas, edit=lambda text: text, device="host"):
        for name, trials in listed.items():
            few = [x for x in trials if x.formula in formulas and (x.format, x.lanes) == (F32, 1)]
            monkeypatch.setattr(traps, name, few.copy)
        monkeypatch.setattr(Host, "load", lambda self, x: load(self, x.with_ir(edit(x.text))))
        monkeypatch.setattr(stages.kernel.core, "set_threads", lambda _: None)
        voucher = stages.vouch(InProcess(1, 60), device)
        assert voucher.trust.levels or voucher.reasons
        found = {name.removesuffix(".f32"): voucher.trust.level(name) for name in voucher.reasons}
        return found | ({"folds": True} if voucher.trust.folds_constants else {})

    return run


def flagged(flags):
    """Lets LLVM do what a careless compiler would."""
    return lambda text: re.sub(r"= (fadd|fsub|fmul|fdiv) ", rf"= \1 {flags} ", text)


def in_place_of(opcode, *lines):
    """Has each such instruction make %r of %x and %y in another way."""
    head = "define internal float @fault(float %x, float %y) {"
    body = "\n".join([head, *lines, "ret float %r", "}"])
    call = r"= call float @fault(float \1, float \2)"
    return lambda text: re.sub(rf"= {opcode} float ([^,]+), (\S+)", call, text) + body


def products_changed(condition, change):
    """%n has the product's bits, and %exact those of the unrounded one as a double."""
    return in_place_of(
        "fmul",
        *("%wx = fpext float %x to double", "%wy = fpext float %y to double"),
        *("%w = fmul double %wx, %wy", "%exact = bitcast double %w to i64"),
        *("%p = fmul float %x, %y", "%n = bitcast float %p to i32", condition),
        *(f"%other = {change}", "%bits = select i1 %c, i32 %other, i32 %n"),
        "%r = bitcast i32 %bits to float",
    )


def test_a_sound_device_keeps_every_level(vouch):
    formulas = ["a + b", "a * b", "a < b", "i32(a)", "a*b + c", "loop(0.0, s + a)", "ule(a, b)"]
    assert vouch(formulas) == {}


def test_lavapipe_has_no_fused_multiply_add(vouch):
    require_device("vulkan")
    if any(unit.is_gpu for unit in units("vulkan")):
        pytest.skip("describes lavapipe")
    found = vouch(["a + b", "fma(a, b, c)", "a + 0.0"], device="vulkan")
    assert found == {"fma": NONE, "folds": True}


def test_a_device_that_flushes_is_trusted_on_normal_numbers(vouch):
    with processor_state(ftz=True):
        found = vouch(["a + b", "a * b", "a < b", "a*b + c"])
    assert found == dict.fromkeys(["add", "mul", "eq", "lt", "le"], NORMAL)


@pytest.mark.parametrize(
    ("condition", "change", "level"),
    [
        # Products that round up to the least normal number are flushed, and nothing else is.
        (
            "%size = shl i64 %exact, 1\n%tiny = icmp ult i64 %size, u0x7020000000000000\n"
            "%least = icmp eq i32 %n, 8388608\n%c = and i1 %tiny, %least",
            "add i32 0, 0",
            NORMAL,
        ),
        # The least normal number is flushed even where it is exact.
        ("%c = icmp eq i32 %n, 8388608", "add i32 0, 0", CLOSE),
        ("%c = icmp eq i32 %n, u0x80000000", "add i32 0, 0", CLOSE),  # no negative zero
        ("%c = icmp eq i32 %n, u0x7F800000", "add i32 %n, -1", CLOSE),  # no overflow
        (
            "%low = and i64 %exact, u0x3FFFFFFF\n%c = icmp eq i64 %low, u0x10000000",
            "or i32 %n, 1",
            CLOSE,
        ),
        ("%low = urem i32 %n, 10007\n%c = icmp eq i32 %low, 77", "xor i32 %n, 1", CLOSE),
        ("%low = urem i32 %n, 1009\n%c = icmp eq i32 %low, 77", "xor i32 %n, 64", NONE),
    ],
    ids=["rounded up", "least", "zero", "overflow", "ties away", "rarely", "far"],
)
def test_a_product_that_is_seldom_wrong_is_caught(vouch, condition, change, level):
    assert vouch(["a * b"], products_changed(condition, change)) == {"mul": level}


def test_a_division_by_the_reciprocal_is_an_estimate(vouch):
    loose = in_place_of("fdiv", "%i = fdiv float 1.0, %y", "%r = fmul float %x, %i")
    assert vouch(["a / b"], loose) == {"div": CLOSE}


def test_a_conversion_to_an_integer_that_rounds_down_is_caught(vouch):
    def flooring(text):
        floor = r"\1.low = call float @llvm.floor.f32(float \2)\n\1 = fptosi float \1.low"
        edited = re.sub(r"(%\w+) = fptosi float (\S+)", floor, text)
        return f"{edited}declare float @llvm.floor.f32(float)"

    assert vouch(["i32(a)"], flooring) == {"convert.i32": NONE}


def test_a_compiler_that_fuses_loses_its_product(vouch):
    if "+fma" not in Host(0).version():
        pytest.skip("needs a processor with fma")
    assert vouch(["a + b", "a * b", "a*b + c"], flagged("contract")) == {"mul": NONE}


def test_a_compiler_that_reorders_loses_its_sum(vouch):
    assert vouch(["a + b", "(a + b) - a"], flagged("reassoc nsz")) == {"add": NONE}


def test_a_compiler_that_folds_only_constants_keeps_its_sum(vouch):
    def folding(text):
        return text if "softfloat_hide" in text else flagged("nsz")(text)

    assert vouch(["a + b", "a + 0.0"], folding) == {"folds": True}


def test_a_choice_that_becomes_a_minimum_leaves_comparisons_trusted(vouch):
    def least(text):
        chosen = r"= fcmp olt float (\S+), (\S+)\n( +%\w+) = select i1 \S+ float \1, float \2"
        call = r"= fcmp olt float \1, \2\n\3 = call float @llvm.minnum.f32(float \1, float \2)"
        return f"{re.sub(chosen, call, text)}declare float @llvm.minnum.f32(float, float)"

    assert vouch(["a < b", "a if a < b else b"], least) == {"select": NONE}


def test_what_fails_only_once_it_is_rewritten_is_lowered(vouch):
    def faulty(text):
        return text.replace("= fmul ", "= fadd ") if "softfloat_own" in text else text

    assert vouch(["a + b", "a * b"], faulty) == {"mul": NONE}


def test_an_instruction_that_does_not_compile_costs_only_itself(vouch):
    assert vouch(["a + b", "a * b"], lambda text: text.replace("= fmul ", "= ?")) == {"mul": NONE}


def test_a_device_that_takes_no_ir_is_refused(vouch):
    def refuse(_):
        raise Unsupported("it takes no .ll kernels")

    with pytest.raises(SoftfloatError, match=r"host cannot be trusted, .* takes no .ll kernels"):
        vouch(["a + b"], refuse)
