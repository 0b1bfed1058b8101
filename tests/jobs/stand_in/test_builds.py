"""What the stand-in hands to clspv, and what it does when either of them fails."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from softfloat.codegen.builtins.spellings import meaning_of
from softfloat.codegen.builtins.table import BUILTINS, BY_DEFAULT
from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter import Rewriter
from softfloat.devices import clspv
from softfloat.jobs.stand_in.screening import may_change
from softfloat.jobs.stand_in.settings import StandInSettings
from softfloat.system.clspv import WITHOUT_LOOP_GUARDS
from tests.jobs.stand_in.programs import BOTH, CLVK, SURVEY, WARNS, alone, script
from tests.support import COMMAND, EXAMPLES

ALL = {"fmod", "fma", "convert_sat"}


def bodies(built):
    return set(re.findall(r"@softfloat_(fmod|fma|convert_sat|div)_", built.shader.decode()))


def words(built):
    given = built.shader.decode().splitlines()[0].split()[:-2]
    return [word for word in given if word not in WITHOUT_LOOP_GUARDS]


@pytest.mark.parametrize(
    "source", ["kernel void k(global float *v) { v[0] = sin(v[1]); }\n", "kernel void k(\n"]
)
def test_without_sites_or_with_errors_all_is_clspvs_own(source, stand_in):
    Path("k.cl").write_text(WARNS + source)
    assert stand_in("k.cl") == alone("k.cl")


def test_a_loop_that_llvm_would_guard_once_its_builtin_is_gone(stand_in):
    Path("k.cl").write_text(
        """kernel void k(global float *a, global float *b, global float *c, int n) {
          for (int i = 0; i < n; i++) { a[i + 1] = fabs(b[i]); c[i] = a[i]; }
        }\n"""
    )
    assert stand_in("k.cl", "--all-ops")[:2] == (0, "")


def test_a_warning_is_logged_once(stand_in, back_end):
    Path("k.cl").write_text(WARNS + BOTH)
    built = stand_in("k.cl")
    assert (bodies(built), built.log.count("warning: beware")) == (ALL, 1)


@pytest.mark.parametrize(
    ("given", "options", "rewritten"),
    [
        (["-use-native-builtins", "__clc_fma,vload4,,fmod"], "", ALL - {"fma"}),
        (["--use-native-builtins=fmod", "--use-native-builtins=fma"], "", ALL - {"fma"}),
        (["--use-native-builtins=convert_uchar4"], "", ALL - {"convert_sat"}),
        (["-cl-native-math"], "", {"convert_sat"}),
        (["--use-native-builtins=fma,fmod"], "--only fma,sqrt@7", {"fma"}),
        (["--use-native-builtins=fma,fmod", "-cl-native-math"], "--all-ops", ALL | {"div"}),
    ],
)
def test_clspvs_native_builtins(given, options, rewritten, stand_in, back_end):
    built = stand_in("k.cl", *given, options=options)
    assert (bodies(built), words(built)) == (rewritten, ["-", *given, "-x", "ir"])
    assert ("stays native" in built.log) == (not options)


def test_the_log_says_what_stayed_native(stand_in, back_end):
    first, second = stand_in("k.cl", "--use-native-builtins=fma,sqrt,").log.splitlines()
    assert first.endswith("fma stays native at 2 sites in k, because of --use-native-builtins")
    assert "SOFTFLOAT_CLSPV_OPTIONS" in second


def test_nothing_overrides_the_list_in_our_variable(stand_in, back_end):
    options = "--all-ops --use-native-builtins=div,fma"
    built = stand_in("k.cl", "--use-native-builtins=fmod,", options=options)
    assert bodies(built) == ALL - {"fma"}
    assert "--use-native-builtins=fmod,fma" in words(built)


def test_a_trusted_module_is_compiled_as_a_survey_is(stand_in, back_end):
    Path("k.cl").write_text("kernel void k(global double *v) { v[0] = v[1] * v[2]; }\n")
    given = ["k.cl", "--use-native-builtins=fma", "-rounding-mode-rte=32", "--trust", SURVEY]
    strict, flushing = stand_in(*given), stand_in(*given, "-cl-denorms-are-zero")
    assert words(strict) == words(flushing) == ["-", given[2], "-long-vector", "-x", "ir"]
    # Where the device may flush, a product is tested, and computed again if it is in doubt.
    assert [b"br i1" in built.shader for built in (strict, flushing)] == [False, True]


def test_options_in_a_response_file_and_a_type_with_no_site(stand_in, back_end):
    Path("k.cl").write_text("kernel void k(global double *v) { v[0] = v[1]; }\n")
    Path("words").write_text("k.cl -D 'A=1 + 2'\r\n--without f64")
    assert b"load double" not in stand_in("@words").shader


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ("--all-opps", "'--all-opps'"),
        ("--only 'fma", "quotation"),
        ("--trust --ftz", "needs a value"),
        ("--trust missing.json", "no such file"),
        ("--profile nonsense", "nonsense"),
        ("--without f65", "f65"),
        ("--only fmdo", "fmdo"),
        ("--only div", "--all-ops"),
    ],
)
def test_a_bad_word_names_the_variable(options, fault, stand_in, back_end):
    status, log, shader = stand_in("k.cl", options=options)
    assert (status, shader, "SOFTFLOAT_CLSPV_OPTIONS" in log, fault in log) == (2, None, True, True)


@pytest.mark.parametrize("failing", ["clspv", "rewriter"])
def test_only_a_default_build_falls_back(failing, stand_in, back_end, monkeypatch):
    if failing == "clspv":
        monkeypatch.setenv("REFUSE", "the cause")
    else:
        monkeypatch.setattr(Rewriter, "rewrite", lambda *_: {}["the cause"])
    default, demanding = stand_in("k.cl"), stand_in("k.cl", options="--only fma")
    assert (default.status, words(default)) == (0, ["k.cl"])
    assert re.search("(?s)nothing is rewritten.*the cause", default.log)
    assert (demanding.status, demanding.shader, "the cause" in demanding.log) == (2, None, True)


def test_without_clspv(stand_in, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("softfloat.system.clspv.find_spec", lambda _: None)
    status, log, _ = stand_in("k.cl")
    assert (status, "SOFTFLOAT_CLSPV" in log) == (2, True)


def named_clspv(folder, monkeypatch):
    """Puts the stand-in first on PATH under clspv's name, and returns its path."""
    text = (
        f'#!/bin/sh\nPYTHONPATH="{EXAMPLES.parent}" exec "{COMMAND[0]}" -m softfloat clspv "$@"\n'
    )
    monkeypatch.setenv("PATH", str(folder / "first"), prepend=os.pathsep)
    return script(folder / "first/clspv", text)


def test_standard_input_through_a_script_named_clspv(stand_in, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        ours = named_clspv(tmp_path, patch)
        output = subprocess.check_output([ours, "-o", "-"], input=BOTH.encode())
    assert output == stand_in("k.cl").shader


def test_the_screening_passes_each_spelling_of_a_default_site():
    symbols = ["_Z15convert_int_satf", "__spirv_SatConvertSToU", "__spirv_ConvertFToU_Ruchar_sat"]
    for name, row in BUILTINS.items():
        symbols += [name, f"{name}f", f"_Z{len(name)}{name}ff", f"llvm.{name}.f32"]
        symbols += [f"__spirv_{row.spirv}", (row.llvm or name).format(sign="s")]
    meanings = {symbol: meaning_of(symbol) for symbol in symbols}
    sites = [x for x, meaning in meanings.items() if meaning and meaning.function in BY_DEFAULT]
    assert {meanings[symbol].function for symbol in sites} == BY_DEFAULT
    for symbol in sites:
        assert may_change(f"\ndeclare float @{symbol}(float)".encode(), StandInSettings()), symbol
    assert not may_change(b"\ndeclare float @_Z4fmaxff(float, float)", StandInSettings())


def test_a_device_never_compiles_through_the_stand_in(stand_in, tmp_path, monkeypatch):
    """Or `run --native` would pass, and a voucher would credit the device with our own bodies."""
    native = clspv.to_shader(Source("cl", BOTH.encode(), "plain.cl"))
    named_clspv(tmp_path, monkeypatch)
    again = clspv.to_shader(Source("cl", BOTH.encode(), "again.cl"))
    assert again.without_reflection() == native.without_reflection()


NOINLINE = """__attribute__((noinline)) kernel void k(global float *v) {
  v[0] = fma(v[1], v[2], v[3]);
  v[4] = fmod(v[5], v[6]);
}
kernel void other(global int *n, global float *v) { n[0] = convert_int_sat(v[0]); }
"""


@pytest.mark.parametrize(
    ("only", "rewritten"),
    [("fma@2", {"fma"}), ("@3", {"fmod"}), ("@k", {"fma", "fmod"})],
)
def test_sites_are_chosen_by_the_sources_lines_and_names(only, rewritten, stand_in, back_end):
    Path("k.cl").write_text(NOINLINE)
    built = stand_in("k.cl", options=f"--only {only}")
    assert (bodies(built), built.log, b"!dbg" in built.shader) == (rewritten, "", False)


def test_lines_that_were_asked_for_stay_and_others_leave_a_shader(stand_in):
    Path("k.cl").write_text(NOINLINE)
    assert stand_in("k.cl", "--only", "fma@2") == stand_in("k.cl", "--only", "fma")
    assert stand_in("k.cl", "--only", "fma@9") == alone("k.cl")
    assert b"__attribute__" in stand_in("k.cl", "-g", "--only", "fma@2").shader


def test_clspv_records_no_columns(stand_in, back_end):
    assert "has no columns" in stand_in("k.cl", options="--only fma@2:29").log


def test_ir_without_lines_has_no_site_on_any(stand_in, back_end):
    lines = ",".join(f"@{line}" for line in range(1, 99))
    built = stand_in(CLVK / "frem.bc", "-x", "ir", options=f"--only {lines}")
    assert (bodies(built), "has no line numbers" in built.log) == (set(), True)


def test_the_log_counts_the_sites_of_a_kernel_that_is_not_inlined(stand_in, back_end):
    Path("k.cl").write_text(NOINLINE)
    assert "fma stays native at 1 site in k," in stand_in("k.cl", "--use-native-builtins=fma").log


def test_our_variables_list_holds_where_nothing_is_rewritten(stand_in):
    Path("k.cl").write_text("kernel void k(global float *v) { v[0] = fma(v[1], v[2], v[3]); }\n")
    built = stand_in("k.cl", "--use-native-builtins=sqrt", options="--use-native-builtins=fma")
    assert built.shader == alone("k.cl", "--use-native-builtins=fma").shader
