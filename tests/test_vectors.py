"""Golden vectors: reproducible, hard, and readable by their consumers."""

import hashlib
import json
import os
import pty
import re
import subprocess

import numpy as np
import pytest

from softfloat import SoftfloatError, check_file, generate, write_vectors
from softfloat.model import Model
from softfloat.operations import Operation, all_operations
from softfloat.vectors.cases import Header
from softfloat.vectors.stream import DEFAULT_COUNT, Stream, batches, families
from tests.oracles import catalogue, mutants
from tests.support import COMMAND, ROOT, on_each_backend, reported_bugs, require_tools, tool

GOLDEN = ROOT / "vectors/golden"


def test_the_golden_files_are_regenerated_byte_for_byte(tmp_path, backend):
    listed = dict(
        reversed(line.split()) for line in (GOLDEN / "SHA256SUMS").read_text().splitlines()
    )
    assert sorted(listed) == sorted(path.name for path in GOLDEN.glob("*.txt"))
    assert sum(path.stat().st_size for path in GOLDEN.iterdir()) < 5_000_000
    for name, checksum in listed.items():
        model = Header.parse((GOLDEN / name).read_text().splitlines()[0]).model
        write_vectors(
            model.operation,
            tmp_path / name,
            profile=model.profile,
            ftz=model.rules.ftz,
            rounding=model.rules.rounding,
        )
        for folder in (GOLDEN, tmp_path):
            assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == checksum, name


@pytest.mark.parametrize("word", ["fma.f32", "fmod.f64", "mad_sat.i8", "convert_sat.u16.f16"])
def test_a_case_depends_only_on_its_number(word):
    stream = Stream(Operation.parse(word), seed=7)
    for origin in (0, 10**15):
        whole = np.array(stream.operands(range(origin, origin + 9000)))
        for start, stop in [(0, 1), (3, 4097), (4095, 4096), (4096, 4100), (4113, 9000)]:
            for part in on_each_backend(
                lambda span=range(origin + start, origin + stop): stream.operands(span)
            ):
                assert np.array_equal(part, whole[:, start:stop])
    assert not np.array_equal(generate(word, seed=8).operands, generate(word, seed=7).operands)


def test_every_default_set_holds_all_its_families():
    for operation in all_operations():
        assert sum(families(operation).values()) < DEFAULT_COUNT
        assert len(generate(operation)) == DEFAULT_COUNT


@pytest.mark.parametrize(
    "bug", catalogue.bugs(), ids=lambda bug: f"{bug.model.operation} {bug.kind}"
)
def test_the_default_set_exposes_each_named_bug(bug):
    assert bug.first_exposure(generate(bug.model.operation).operands) is not None


def test_the_catalogue_has_each_reported_kind():
    """Where the report's own operands expose our rendering of it, too."""
    for model, operands, _, _, kind in reported_bugs():
        bug = catalogue.Bug(kind, model, catalogue.REPORTED[kind][2])
        assert bug.first_exposure(operands) == 0, kind


def test_hard_cases_go_on_after_the_default_set():
    operands = generate("fma.f32", 20_000, start=10**12).operands
    assert all(
        bug.first_exposure(operands) is not None
        for bug in catalogue.libclc_faults()
        if str(bug.model.operation) == "fma.f32"
    )


def test_the_default_set_exposes_99_percent_of_mutants():
    """benchmarks/vectors.py does this for every operation, with ten million further cases."""
    exposed = exposable = 0
    for word in [
        "fma.f16",
        "fma.f32",
        "fma.f64",
        "fmod.f32",
        "fmod.f64",
        "remainder.f32",
        "mad_sat.i64",
        "add_sat.i8",
        "convert_sat.i32.f32",
    ]:
        stream = Stream(Operation.parse(word))
        for graph in {Model.of(word, profile).program.graph() for profile in ("exact", "libclc")}:
            every = mutants.mutants(graph)
            missed = mutants.survivors(graph, every, [stream.operands(range(DEFAULT_COUNT))])
            further = map(stream.operands, batches(range(DEFAULT_COUNT, 300_000)))
            exposed += len(every) - len(missed)
            exposable += len(every) - len(mutants.survivors(graph, missed, further))
    assert exposable > 4000
    assert exposed >= 0.99 * exposable


def test_small_domains_are_enumerated_whole():
    cases = generate("add_sat.u8", exhaustive=True)
    assert len(set(zip(*(x.tolist() for x in cases.operands), strict=True))) == len(cases) == 65536
    last = generate("fmod.f16", start=2**32 - 2, exhaustive=True)
    assert [x.tolist() for x in last.operands] == [[0xFFFF, 0xFFFF], [0xFFFE, 0xFFFF]]


@pytest.mark.parametrize("word", ["fma.f16", "remainder.f64", "convert_sat.u8.f64"])
def test_what_is_written_is_read_back(word, tmp_path, backend):
    kinds = ["hex", "npz", "raw"] + ["testfloat"] * Model.of(word).has_flags
    for kind in kinds:
        write_vectors(word, tmp_path / f"v.{kind}", 10_000, format=kind, rounding="rtp")
        columns = [*"abc"[: Operation.parse(word).arity], "result"]
        paths = [f"v.{column}.raw" for column in columns] if kind == "raw" else [f"v.{kind}"]
        report = check_file(word, *(tmp_path / path for path in paths), format=kind, rounding="rtp")
        assert (report.cases, report.mismatches) == (10_000, 0)


def test_testfloat_npz_and_json_lines(tmp_path):
    cases = generate("fma.f64", 50, flags=True)
    for name, kind in [("t", "testfloat"), ("v.npz", None), ("v.jsonl", None)]:
        write_vectors("fma.f64", tmp_path / name, 50, format=kind, flags=True)
    assert re.fullmatch(r"(([0-9A-F]{16} ){4}[01][0-9A-F]\n){50}", (tmp_path / "t").read_text())
    rows = [json.loads(line) for line in (tmp_path / "v.jsonl").read_text().splitlines()]
    with np.load(tmp_path / "v.npz") as arrays:
        for name, column in zip(["a", "b", "c", "result", "flags"], cases.columns, strict=True):
            assert arrays[name].tolist() == [int(row[name], 16) for row in rows] == column.tolist()


def test_a_c_compiler_reads_the_header(tmp_path):
    require_tools("cc")
    write_vectors("fmod.f64", tmp_path / "v.h")
    (tmp_path / "main.c").write_text("""
#include <math.h>
#include <stdio.h>
#include <string.h>
#include "v.h"
#include "v.h"
int main(void) {
    int right = 0;
    for (int i = 0; i < SOFTFLOAT_FMOD_F64_EXACT_COUNT; i++) {
        double v[3];
        memcpy(v, &softfloat_fmod_f64_exact[i], sizeof v);
        double r = fmod(v[0], v[1]);
        right += !memcmp(&r, &v[2], sizeof r) || (isnan(r) && isnan(v[2]));
    }
    return printf("%d", right) < 0;
}
""")
    tool(
        "cc",
        "-std=c99",
        "-Wall",
        "-Werror",
        "-pedantic",
        "main.c",
        "-lm",
        "-o",
        "main",
        cwd=tmp_path,
    )
    assert tool(tmp_path / "main") == b"4096"


def test_icarus_verilog_reads_the_memory_file(tmp_path):
    require_tools("iverilog", "vvp")
    write_vectors("add_sat.u16", tmp_path / "v.memh")
    (tmp_path / "bench.v").write_text("""
module bench;
  reg [47:0] cases [0:4095];
  reg [15:0] a, b, result;
  integer i, right = 0;
  initial begin
    $readmemh("v.memh", cases);
    for (i = 0; i < 4096; i = i + 1) begin
      {a, b, result} = cases[i];
      right = right + (result === (a + b > 65535 ? 16'hffff : a + b));
    end
    $display("%0d", right);
  end
endmodule
""")
    tool("iverilog", "bench.v", "-o", "bench", cwd=tmp_path)
    assert tool("vvp", "bench", cwd=tmp_path).strip() == b"4096"


@pytest.mark.parametrize(
    ("word", "options", "message"),
    [
        ("fmod.f32", ["--format", "testfloat"], "TestFloat lacks it"),
        ("fma.f32", ["--format", "testfloat", "--profile", "clspv"], "exact profile"),
        ("fma.f32", ["--flags"], "no flags"),
        ("fma.f32", ["--exhaustive"], r"2\^96 inputs"),
        ("fma.f32", ["-n", "0"], "the count from 1"),
        ("fma.f32", ["-n", "1.5"], "not a whole number"),
        ("fma.f32", ["-n", "1e30"], "cannot take"),
        ("fma.f32", ["--format", "amber", "-n", "1e5"], "at most 65,535"),
        ("spirv_fmod.f32", ["--format", "amber"], "no builtin"),
        ("fma.i32", [], "not one of f16"),
        ("fma", [], "takes one type"),
        ("sqrt.f32", [], "unknown operation"),
    ],
)
def test_a_refusal_leaves_the_old_file(word, options, message, cli, tmp_path):
    (tmp_path / "v").write_text("old")
    status, _, errors = cli("vectors", word, *options, "-o", tmp_path / "v")
    assert status == 2
    assert re.search(message, errors)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("v", "old")]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(SoftfloatError, match=r"cannot write .*nowhere"):
        write_vectors("fma.f32", tmp_path / "nowhere/v.txt")


def test_head_ends_it_quietly():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "vectors", "fma.f32", "-n", "1e12"], **pipes) as process:
        assert process.stdout.readline().startswith(b"# softfloat format=1")
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    command = [*COMMAND, "vectors", "fma.f32", "-n", "1e12", "-o", os.devnull]
    with subprocess.Popen(
        command, stderr=theirs, env=os.environ | {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    ) as process:
        os.close(theirs)
        shown = b""
        while b"cases/s" not in shown:
            shown += os.read(ours, 1000)
        process.kill()
    os.close(ours)
    assert b"1.00T" in shown
