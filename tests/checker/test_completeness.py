"""A pass means that the results were all there, and all judged."""

import json
import random
import re

import numpy as np
import pytest

from softfloat import SoftfloatError, check, check_file, generate, write_vectors
from softfloat.model.models import Model
from softfloat.vectors.files.writers import write_cases
from tests.support import DATA, require_modules

FAULTS = DATA / "faults/check"
STORED = sorted((DATA / "stored").glob("*.*"))  # written by each version: never make them again


@pytest.mark.parametrize(
    ("word", "pattern", "status", "message"),
    [
        ("fmod.f32", "out-beside-result.npz", 2, "arrays out and result"),
        ("fmod.f32", "fewer-than-header.npz", 2, "10 cases, but its header says 64"),
        ("fmod.f32", "two-arrays.npy", 2, "a second array"),
        ("fma.f32", "all-zero-rows.txt", 2, "does not hold its header's cases 0 to 63"),
        ("fmod.f32", "shard-repeated.txt", 2, "cases 0 to 7 twice.*lacks cases 8 to 15"),
        ("fmod.f32", "shard-missing.txt", 0, "Missing.*8 to 15"),
        ("fmod.f32", "empty-got-column.csv", 2, "line 2: .*empty"),
        ("fmod.f32", "operands-swapped.csv", 1, "1 case, 1 mismatch"),
        ("fmod.f32", "unknown-bits-first.txt", 1, "10 cases, 2 mismatches"),
        ("fmod.f32", "spreadsheet-errors.csv", 2, "line 2: #NAME"),
        ("add_sat.u8", "bom-*", 2, "bom-0.txt is text"),
    ],
)
def test_files_that_once_got_a_false_verdict(word, pattern, status, message, cli):
    got, output, errors = cli("check", word, *sorted(FAULTS.glob(pattern)))
    assert got == status
    assert re.search(message, output + errors)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_stored_files_open_whole(path):
    version, word, kind = path.stem.split("-")
    header = str(np.load(path)["header"]) if path.suffix == ".npz" else path.read_text()
    count = int(re.search(rf"format={version} .* cases=(\d+)", header)[1])
    report = check_file(word, path)
    assert (report.cases, report.mismatches) == (count, count if kind == "failures" else 0)


def written(folder, word="fma.f32", count=40, **options):
    write_vectors(word, folder / "v", count, **options)
    return (folder / "v").read_text().splitlines(keepends=True)


def check_lines(folder, lines, word="fma.f32", **options):
    (folder / "v").write_text("".join(lines))
    return check_file(word, folder / "v", **options)


DAMAGE = {
    "stuck": lambda rows: rows[:20] + rows[19:20] * 20,
    "zeroed": lambda rows: rows[:20] + [re.sub(r"\w", "0", row) for row in rows[20:]],
    "repeated": lambda rows: rows[:20] * 2,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["fma.f32-clspv.txt", "add_sat.u8-exhaustive.txt"])
@pytest.mark.parametrize("version", [1, 2])
def test_the_rows_are_the_headers_in_any_order(version, name, damage, tmp_path):
    header, titles, *rows = (DATA / f"stored/{version}-{name}").read_text().splitlines(True)
    word = name.split("-")[0]
    random.Random(0).shuffle(rows)
    assert check_lines(tmp_path, [header, titles, *rows], word).ok
    with pytest.raises(SoftfloatError, match=r"does not hold its header's cases \d+ to \d+"):
        check_lines(tmp_path, [header, titles, *DAMAGE[damage](rows)], word)


@pytest.mark.parametrize("word", ["fma.f64", "add_sat.u8"])
def test_the_digest_sees_any_one_bit_and_any_exchange(word, tmp_path):
    write_vectors(word, tmp_path / "v.npz", 8, start=100)
    arrays = dict(np.load(tmp_path / "v.npz"))
    a, b = arrays["a"], arrays["b"]
    top = a.dtype.type(1 << 8 * a.itemsize - 1)
    changes = [{"a": b, "b": a}, {"a": a ^ top, "b": b ^ top}, {"b": np.roll(b, 1)}]
    changes += [{"a": a ^ (np.arange(8) == 3) * (top >> n)} for n in range(8 * a.itemsize)]
    for change in changes:
        np.savez(tmp_path / "v.npz", **arrays | change)
        with pytest.raises(SoftfloatError, match="cases 100 to 107"):
            check_file(word, tmp_path / "v.npz")


def test_shards(tmp_path):
    first, second, third = (written(tmp_path, start=start) for start in (0, 40, 80))
    assert check_lines(tmp_path, third + first + second).gaps == []
    assert check_lines(tmp_path, sorted(first + second)).cases == 80
    assert check_lines(tmp_path, third + first).gaps == [range(40, 80)]
    assert check_lines(tmp_path, first + written(tmp_path, seed=1)).cases == 80
    for lines, message in [
        (first + written(tmp_path, start=30), "cases 30 to 39 twice"),
        (first + second[:2] + first[2:] + third, r"cases 40 to 79 \(line 43\)"),
        (first + second[:-1] + third, "39 cases for cases 40 to 79"),
        (first + second[:2], "0 cases for cases 40 to 79"),
        (first[:-1], "has 39 cases.*truncated"),
        (first + written(tmp_path, start=40, profile="mesa"), "follows one"),
        ([first[0].replace("format=2", "format=3"), *first[1:]], "not 3"),
        ([first[0][:-3] + "\n", *first[1:]], "header is damaged"),
    ]:
        with pytest.raises(SoftfloatError, match=message):
            check_lines(tmp_path, lines)


def test_deleting_the_count_allows_a_part(tmp_path):
    header, *rest = written(tmp_path)
    assert check_lines(tmp_path, [header.replace(" cases=40", ""), *rest[:5]]).cases == 4


def test_saved_cases_can_be_joined_but_not_altered(tmp_path):
    write_cases(Model.of("fma.f32"), generate("fma.f32", 9), tmp_path / "v", "hex")
    lines = (tmp_path / "v").read_text().splitlines(keepends=True)
    assert check_lines(tmp_path, lines * 2).cases == 18
    with pytest.raises(SoftfloatError, match="does not hold its header's 9 cases"):
        check_lines(tmp_path, [*lines[:-1], lines[2]])


def test_expect(tmp_path, cli):
    assert check_lines(tmp_path, written(tmp_path)[2:], expect=40).ok
    for count in (0, 39, 41):
        status, _, errors = cli("check", "fma.f32", tmp_path / "v", "--expect", count)
        assert status == 2
        assert f"has 40 cases, but {count} were expected" in errors
    with pytest.raises(SoftfloatError, match="1 cases, but 2"):
        check("add_sat.u8", [[1], [2]], [3], expect=2)


def test_coverage_is_that_of_the_files_own_cases(tmp_path, cli):
    rows = written(tmp_path, "add_sat.i32")[2:]
    (tmp_path / "v").write_text("".join(rows) + "7fffffff 7fffffff x\n")
    status, output, _ = cli("check", "add_sat.i32", tmp_path / "v", "--coverage", "--json")
    ours = json.loads(cli("vectors", "add_sat.i32", "-n", 40, "--coverage", "--json")[1])
    assert (status, json.loads(output)["coverage"]) == (1, ours)
    assert "40 cases cover" in cli("check", "add_sat.i32", tmp_path / "v", "--coverage")[1]


def test_masked_cases_are_skipped_and_counted():
    cases = generate("fmod.f32", 70_000)
    a, b, result = (np.ma.array(column.copy()) for column in cases.columns)
    result[[5, 9, 69_999]] ^= 0x40000000
    a[5], result[9], b[:3] = np.ma.masked, np.ma.masked, np.ma.masked
    report = check("fmod.f32", [a, b], result)
    assert (report.cases, report.masked) == (69_995, 5)
    assert [mismatch.index for mismatch in report.first] == [69_999]
    assert "masked: 5" in str(report)
    with pytest.raises(SoftfloatError, match="every case is masked"):
        check("fmod.f32", [a[:3], b[:3]], result[:3])


def test_labels_must_agree_and_missing_values_are_masked():
    require_modules("pandas", "xarray")
    import pandas as pd
    import xarray as xr

    x, y = pd.Series(np.float32([5.5, 7]), ["p", "q"]), pd.Series(np.float32([4, 2]), ["q", "p"])
    square = xr.DataArray(np.float32([[1, 2], [3, 4]]), dims=("i", "j"))
    for a, b in [(x, y), (square, square.T)]:
        assert check("fmod.f32", [a, a], np.fmod(a, a)).ok
        with pytest.raises(SoftfloatError, match="b is labelled otherwise than a"):
            check("fmod.f32", [a, b], np.fmod(a, b))
    for result in (pd.Series([3, None], dtype="UInt8"), [3, np.ma.masked]):
        report = check("add_sat.u8", [[1, 1], [2, 2]], result)
        assert (report.ok, report.cases, report.masked) == (True, 1, 1)
    assert check("add_sat.u8", [[[1, 1]], [[2, 2]]], [np.ma.masked_equal(np.uint8([3, 9]), 9)]).ok


def test_numbers_in_lists_keep_their_values():
    large = np.uint64(2**62 + 1)
    assert check("add_sat.u64", [[large, 3], [0, 2**64 - 1]], [large, 2**64 - 1]).ok
    assert not check("add_sat.u64", [[large, 3], [0, 0]], [large - 1, 3]).ok
    assert check("fmod.f64", [[5.5, 3], [2.0, 2]], [1.5, 1]).ok
    for minus_one in ([-1], np.int64([-1])):
        with pytest.raises(SoftfloatError, match=r"-1 .*does not fit"):
            check("add_sat.u64", [minus_one, [0]], minus_one)
    with pytest.raises(SoftfloatError, match="values or bits"):
        check("fmod.f64", [[5], [2]], [1])
