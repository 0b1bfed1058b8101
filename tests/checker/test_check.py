"""What `check` reports."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import softfloatpy

import softfloat
from softfloat import SoftfloatError, check, check_file, generate
from softfloat.model.operations import Operation
from tests.support import COMMAND, EXAMPLES


def check_one(word, *patterns, **options):
    operation = Operation.parse(word)
    *operands, result = patterns
    columns = [np.array([x], operation.operand.bits_dtype) for x in operands]
    return check(word, columns, np.array([result], operation.result.bits_dtype), **options)


@pytest.mark.parametrize(
    ("name", "profiles"),
    [
        ("fma-from-opencl-c", ["clspv ftz", "clspv23 ftz"]),
        ("fma-from-llvm-fma", ["exact ftz", "libclc23 ftz"]),
        (
            "fmod-from-opencl-c",
            ["libclc ftz", "libclc19 ftz", "libclc23 ftz", "clspv ftz", "clspv23 ftz"],
        ),
        ("fmod-from-frem", []),
    ],
)
def test_real_gpu_output(name, profiles, cli):
    word, path = name.split("-")[0] + ".f32", EXAMPLES / f"h200-{name}.txt"
    status, output, _ = cli("check", word, path, "--json")
    report = json.loads(output)
    assert (status, report["cases"], sorted(report["profiles"])) == (1, 1984, sorted(profiles))
    assert sum(report["causes"].values()) == report["mismatches"]
    assert "unexplained" not in report["causes"]
    for label in profiles:
        assert cli("check", word, path, "--profile", label.split()[0], "--ftz")[0] == 0


def test_a_mismatch_is_shown_in_full(cli, tmp_path):
    path = tmp_path / "one.txt"
    path.write_text("# a comment\n\n3f801001 3fffe002 cc000002 cc000002\n")
    status, output, _ = cli("check", "fma.f32", path)
    assert status == 1
    for part in (
        "line 3: libclc fma-near-tie",
        "0xcc000001 (-0x1.000002p+25)",
        "-1 ulp",
        "1 mismatch (100%)",
    ):
        assert part in output


def test_nans_match_unless_asked():
    case = ("fma.f32", 0x7F800000, 0, 0, 0xFFC00001)
    assert check_one(*case)
    assert check_one(*case, nan_bits=True).causes == {"NaN bits": 1}


def test_undefined_casts_are_counted_apart():
    for operand, profile, undefined in [
        (0x7FC00000, "libclc", 1),
        (0x4F000000, "libclc19", 1),
        (0x4F000000, "libclc", 0),
        (0x7FC00000, "exact", 0),
    ]:
        operands, results = np.uint32([operand, 0]), np.uint32([0x80000000, 0])
        report = check("convert_sat.i32.f32", [operands], results, profile=profile)
        assert (report.undefined, report.mismatches) == (undefined, 1 - undefined)
    with pytest.raises(SoftfloatError, match="no result was judged"):
        check_one("convert_sat.i32.f32", 0x7FC00000, 0, profile="libclc")


@pytest.mark.parametrize(
    ("case", "keeping", "flushing"),
    [
        (("fma.f32", 0x80000000, 0x3F800000, 0, 0x80000000), True, True),  # the other zero
        (("fma.f32", 0x00800000, 0x3F000000, 0, 0x80000000), False, True),  # a subnormal result
        (("fma.f32", 0x00FFFFFF, 0x3F000000, 0, 0), False, True),  # tiny only before rounding
        (("fma.f32", 0x00800000, 0x3F800000, 0, 0), False, False),
        (("fma.f32", 0x00400000, 0x7F000000, 0x3F800000, 0x3F800000), False, True),  # an operand
        (("fma.f32", 0x00400000, 0x4B000000, 0x00400000, 0x0B800000), False, False),  # c alone
        (("fma.f32", 0x3F801001, 0x3FFFE002, 0xCC000002, 0xCC000002), False, False),
        (("fmod.f32", 0x3F800000, 3, 0x7FFFFFFF), False, True),
        (("fmod.f16", 0x0401, 0x0400, 0), False, True),
        (("convert_sat.i32.f32", 0x7FC00000, 5), True, True),
        (("add_sat.i8", 0x7F, 1, 0x80), False, False),
    ],
)
def test_cts_rules(case, keeping, flushing):
    assert not check_one(*case)
    assert check_one(*case, accept="cts").ok == keeping
    report = check_one(*case, accept="cts", ftz=True)
    assert (report.ok, report.tolerated) == (flushing, flushing)


def test_cts_rules_without_infinities():
    overflow = ("fma.f32", 0x7F7FFFFF, 0x40000000, 0, 0x12345678)
    assert not check_one(*overflow, accept="cts")
    assert check_one(*overflow, accept="cts-finite", rounding="rtz")


def test_flags_are_checked(tmp_path):
    path = tmp_path / "flags.txt"
    path.write_text(
        "3F800000 3F800000 33000000 3F800000 01\n3F800000 3F800000 33000000 3F800000 00\n"
    )
    report = check_file("fma.f32", path, format="testfloat")
    assert (report.causes, report.first[0].line) == ({"exception flags": 1}, 2)
    assert "flags 01 (inexact)" in str(report)


def test_testfloat_lines_made_by_berkeley_softfloat(tmp_path):
    cases, lines = generate("fma.f16", 500), []
    softfloatpy.set_rounding_mode(softfloatpy.RoundingMode.MIN)
    for row in zip(*(column.tolist() for column in cases.operands), strict=True):
        softfloatpy.set_exception_flags(0)
        result = softfloatpy.f16_mul_add(
            *(softfloatpy.Float16.from_bytes(x.to_bytes(2)) for x in row)
        )
        fields = [*(f"{x:04X}" for x in row), result.to_bytes().hex().upper()]
        lines.append(f"{' '.join(fields)} {softfloatpy.get_exception_flags():02X}\n")
    (tmp_path / "lines").write_text("".join(lines))
    assert check_file("fma.f16", tmp_path / "lines", format="testfloat", rounding="rtn").ok
    assert check_file("fma.f16", tmp_path / "lines", format="testfloat").profiles == ["exact rtn"]


# TestFloat's own output is not ours to ship. Name a folder of FUNCTION-ROUNDING.txt files.
if folder := os.environ.get("SOFTFLOAT_TESTFLOAT_SAMPLES"):

    @pytest.mark.parametrize("path", sorted(Path(folder).glob("*.txt")), ids=lambda path: path.stem)
    def test_testfloat_samples(path, cli, backend):
        fmt, function, rounding = path.stem.replace("-", "_").split("_")
        word = {"mulAdd": "fma", "rem": "remainder"}[function] + f".{fmt}"
        assert cli("check", word, path, "--format", "testfloat", "--rounding", rounding)[0] == 0


def test_assert_helper():
    x, y = np.float32([5.5, 1]), np.float32([2, 3])
    assert softfloat.assert_matches("fmod.f32", [x, y], np.fmod(x, y)).cases == 2
    with pytest.raises(AssertionError, match="case 1: "):
        softfloat.assert_matches("fmod.f32", [x, y], np.float32([1.5, 2]))


@pytest.mark.parametrize(
    ("operands", "result", "message"),
    [
        ([np.float32([1])], np.float32([1]), "2 operand arrays"),
        ([np.float32([1, 2])] * 2, np.float32([1]), "a has the shape"),
        ([np.float32([])] * 2, np.float32([]), "no cases"),
        ([np.float32([1])] * 2, np.float64([1]), "result holds float64"),
        ([np.uint64([1, 2**32])] * 2, np.uint32([0, 0]), r"a\[1\]: 4294967296 is too wide"),
    ],
)
def test_bad_arrays(operands, result, message):
    with pytest.raises(SoftfloatError, match=message):
        check("fmod.f32", operands, result)


def test_a_long_pipe_runs_in_bounded_memory():
    options = ["fma.f32", "--format", "testfloat"]
    writer = subprocess.Popen([*COMMAND, "vectors", *options, "-n", "8e6"], stdout=subprocess.PIPE)
    # A child's peak starts at its parent's size, so a small process starts this one and measures it.
    measure = "import os, subprocess, sys; print(os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2].ru_maxrss)"
    with writer:
        done = subprocess.run(
            [COMMAND[0], "-c", measure, *COMMAND, "check", *options, "-"],
            stdin=writer.stdout,
            capture_output=True,
            text=True,
        )
    assert "8,000,000 cases, 0 mismatches" in done.stdout
    assert int(done.stdout.split()[-1]) < 200_000 * (1024 if os.uname().sysname == "Darwin" else 1)


def test_an_unsaturated_value_in_a_wider_array_is_no_bit_pattern():
    with pytest.raises(SoftfloatError, match="128 is too wide for i8"):
        check("add_sat.i8", [np.int8([-100])] * 2, np.int32([128]))
    assert check("add_sat.i8", [np.int8([-100])] * 2, np.int32([-128]))


def test_a_flushing_units_values_are_judged_without_its_flags(tmp_path):
    (tmp_path / "v").write_text("00000001 3F800000 00000000 00000000 03\n")
    report = check_file("fma.f32", tmp_path / "v", format="testfloat", ftz=True)
    assert (report.ok, "flags were not judged" in str(report)) == (True, True)


def test_several_text_files_are_not_taken_for_buffers():
    with pytest.raises(SoftfloatError, match="is text"):
        check_file("fmod.f32", *[EXAMPLES / "h200-fmod-from-frem.txt"] * 3)


def test_a_report_prints_as_a_report():
    report = check_one("add_sat.u8", 1, 2, 4)
    assert repr(report) == str(report)
    with pytest.raises(AssertionError, match="u8 exact: 1 case"):
        assert report


def test_the_report_says_that_flags_were_ignored_only_if_they_were(tmp_path):
    (tmp_path / "flags").write_text("3C00 3C00 4000 00\n")
    (tmp_path / "none").write_text("3C00 3C00 4000\n")
    assert check_file("add.f16", tmp_path / "none").notes == []
    assert check_file("add.f16", tmp_path / "flags", format="testfloat").notes == []
    (note,) = check_file("add.f16", tmp_path / "flags", format="testfloat", accept="cts").notes
    assert "flags were not judged" in note
