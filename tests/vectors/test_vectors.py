"""Golden vectors: reproducible, hard, and readable by their consumers."""

import csv
import hashlib
import os
import pty
import re
import subprocess

import numpy as np
import pytest

from oracles import catalogue
from oracles.tools import ROOT
from softfloat import SoftfloatError, generate, write_vectors
from softfloat.model.operations import Operation, all_operations
from softfloat.vectors.files.header import Header
from softfloat.vectors.stream import DEFAULT_COUNT, Stream
from tests.support import COMMAND, DATA, on_each_backend, reported_bugs, sampled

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
    for origin in (0, 2**32 - 4098, 10**15):
        whole = np.array(stream.operands(range(origin, origin + 9000)))
        scattered = np.random.default_rng(0).integers(9000, size=500)
        assert np.array_equal(stream.at(origin + scattered), whole[:, scattered])
        for start, stop in [(0, 1), (3, 4097), (4096, 4100)]:
            for part in on_each_backend(
                lambda span=range(origin + start, origin + stop): stream.operands(span)
            ):
                assert np.array_equal(part, whole[:, start:stop])
    assert not np.array_equal(generate(word, seed=8).operands, generate(word, seed=7).operands)


def test_every_operation_has_a_default_set():
    for operation in sampled(all_operations()):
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


def test_the_catalogue_has_each_kind_reported_of_other_operations():
    with (DATA / "reported-bugs-ieee.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            bugs = catalogue.renderings(row["kind"], *catalogue.REPORTED_IEEE[row["kind"]])
            (bug,) = (bug for bug in bugs if str(bug.model.operation) == row["operation"])
            dtype = bug.model.operation.operand.bits_dtype
            operands = [np.array([int(x, 16)], dtype) for x in row["operands"].split()]
            assert bug.first_exposure(operands) == 0, row["kind"]


def test_hard_cases_go_on_after_the_default_set():
    operands = generate("fma.f32", 200_000, start=10**12).operands
    assert all(
        bug.first_exposure(operands) is not None
        for bug in catalogue.libclc_faults()
        if str(bug.model.operation) == "fma.f32"
    )


def test_small_domains_are_enumerated_whole():
    cases = generate("add_sat.u8", exhaustive=True)
    assert len(set(zip(*(x.tolist() for x in cases.operands), strict=True))) == len(cases) == 65536
    last = generate("fmod.f16", start=2**32 - 2, exhaustive=True)
    assert [x.tolist() for x in last.operands] == [[0xFFFF, 0xFFFF], [0xFFFE, 0xFFFF]]
    far = generate("fma.f16", 2, start=0xABCD_FFFF_FFFF, exhaustive=True)
    assert [x.tolist() for x in far.operands] == [[0xABCD, 0xABCE], [0xFFFF, 0], [0xFFFF, 0]]


@pytest.mark.parametrize(
    ("word", "options", "message"),
    [
        ("add_sat.u8", ["--format", "testfloat"], "flags"),
        ("fma.f32", ["--format", "testfloat", "--profile", "clspv"], "exact profile"),
        ("fma.f32", ["--flags"], "no flags"),
        ("fma.f32", ["--exhaustive"], r"2\^96 inputs"),
        ("fma.f32", ["-n", "0"], "the count from 1"),
        ("fma.f32", ["-n", "1.5"], "not a whole number"),
        ("fma.f32", ["-n", "1e30"], "cannot take"),
        ("fma.f32", ["--format", "amber", "-n", "1e5"], "at most 65,535"),
        ("spirv_fmod.f32", ["--format", "amber"], "no builtin"),
        ("fma.f32", ["--coverage"], "writes no cases"),
        ("fma.i32", [], "not one of f16"),
        ("fma", [], "takes one type"),
        ("j0.f32", [], "unknown operation"),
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
        assert process.stdout.readline().startswith(b"# softfloat format=2")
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
