"""Files as people save them give the clean file's result, and damaged ones never pass."""

import contextlib
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oracles.tools import ROOT, tool
from softfloat import SoftfloatError, check_file, generate, write_vectors
from softfloat.model.operations import Operation
from softfloat.vectors.files import text_reader
from tests.support import DATA, on_each_backend, require_sanitizers

CLEAN = "40b00000 40000000 3fc00000\n3f800000 00000003 00000000\n7fc00000 3f800000 ffc00000\n"
CASES = generate("fmod.f32", 70_000)
A, B, RESULT = CASES.columns


def check_text(tmp_path, text, word="fmod.f32", **options):
    path = tmp_path / "cases.txt"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return check_file(word, path, **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.upper(),
        CLEAN.replace(" ", ","),
        CLEAN.replace(" ", ", ").replace("\n", ",\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", ";"),
        "a\t\t\tb\t\t\tresult\n" + CLEAN.replace(" ", "\t\t"),
        CLEAN.replace("\n", "\n\n  \n,,\n"),
        CLEAN.replace("\n", "  # a note\n"),
        CLEAN.replace("00000003 00000000", "3 0"),
        CLEAN.replace(" ", " 0x"),
        CLEAN.rstrip(),
        "a,b,result\n" + CLEAN,
        "\ufeffX\tY\tDevice output\r\n" + CLEAN,
        "// größe\n" + CLEAN,
        "X Y Device output\n" + CLEAN,
        "Running a test\n" + CLEAN,
        "Run 3 of 5, on 2026-01-05\n\n" + CLEAN,
        "########\n# the result of a\n#TODO\n" + CLEAN,
        "x,y,fmod(x,y)\n" + CLEAN,
        "VCD info: dumpfile a.vcd opened for output.\n" + CLEAN + "b.v:9: $finish called at 5\n",
        "".join('"' + '","'.join(line.split()) + '"\n' for line in CLEAN.splitlines()),
    ],
)
def test_as_people_save_it(text, tmp_path, backend):
    report = check_text(tmp_path, text)
    assert (report.cases, report.mismatches, report.first[0].operands) == (3, 1, (0x3F800000, 3))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no cases"),
        ("# only a comment\n\n", "has no cases"),
        ("a b result\n", "has no cases"),
        (CLEAN[:-4], "line 3: .*truncated"),
        (CLEAN[:-10], "line 3: 2 columns"),
        (CLEAN + "1 2 3 4\n", "line 4: 4 columns"),
        (CLEAN.replace("\n", " 00\n"), "line 1: .*--format testfloat"),
        (CLEAN + "1 100000000 3\n", "line 4: column b: 100000000 is too wide for f32"),
        (CLEAN + "1 2 0x\n", "line 4: column result"),
        (CLEAN + "1.5 2 3\n", "line 4: column a: '1.5' is not"),
        (CLEAN + "device timed out\n", "line 4"),
        ("ffffffff xxxxxxxx ffffffff\n" + CLEAN, "line 1: column b: .*unknown digits"),
        ("3f80000g 40000000 3fc00000\n" + CLEAN, "line 1: column a"),
        ("ERROR 40000000 3fc00000\n" + CLEAN, "line 1: column a"),
        ("nan nan nan\n" + CLEAN, "line 1: column a"),
        ("#N/A,1,2\n" + CLEAN, "line 1: #N/A is a spreadsheet"),
        (CLEAN + "########\t1\t2\n", "line 4: ######## is a spreadsheet"),
        (CLEAN + '"#VALUE!","1","2"\n', "line 4: #VALUE! is a spreadsheet"),
        (CLEAN + "1,2,#DIV/0!\n", "line 4: 2 columns"),
        ("a b expected got\n" + CLEAN, "line 2: 3 columns.*empty or missing"),
        ("# a,b,expected,got\n" + CLEAN, "line 2: 3 columns.*empty or missing"),
        ("a,b,expected,mine\n1,2,1,\n", "line 2: the column mine is empty"),
        ("a,b,got,expected,notes\n1,2,1,1,\n1,2,,1,hung\n", "line 3: the column got is empty"),
        ("a\tb\tgot\tref\tnotes\n1\t2\t1\t1\n1\t2\t\t1\t5\n", "line 3: the column got is empty"),
        (CLEAN + "1,2,,1\n", "line 4: a column is empty"),
        ("a,b,expected,\n1,2,1,\n", "no column named result.*call the device's"),
        (CLEAN + "#¡NUM!,40000000,3f800000\n", "line 4: #¡NUM! is a spreadsheet"),
        (CLEAN + "#NV;#NV;#NV\n", "line 4: #NV is a spreadsheet"),
        ("a=40b00000 b=40000000 r=3f800000\n" + CLEAN, "line 1: column a"),
        ("a,b,result,out\n1,2,1,0\n", "result and out could each be"),
        ("a,b,result,mine\n1,2,1,0\n", "remove mine"),
        ("a b c\n" + CLEAN, "titles or numbers"),
        ("result p q\n" + CLEAN, "order a b result"),
        ("3c00 3c00 0000\n", "4 digits of f16"),
        (CLEAN.replace("\n", "\r"), "carriage return"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN + "1" * 3_000_000, "line 4: .*longer than the limit"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_damaged_text(text, message, tmp_path, backend):
    with pytest.raises(SoftfloatError, match=message):
        check_text(tmp_path, text)


def test_line_numbers_across_blocks(tmp_path):
    lines = [
        f"{a:08x} {b:08x} {r:08x}\n" + "\n" * int(a % 97 == 0)
        for a, b, r in zip(A, B, RESULT, strict=True)
    ]
    text = "".join(lines) + "3f800000 3f800000 3f800000\n"
    (mismatch,) = check_text(tmp_path, text).first
    assert (mismatch.index, mismatch.line) == (70_000, text.count("\n"))


@pytest.mark.parametrize("name", ["v.txt", "v.npz"])
def test_the_header_rules(name, tmp_path):
    path = tmp_path / name
    write_vectors("fma.f32", path, profile="clspv", ftz=True)
    assert str(check_file("fma.f32", path).model) == "fma.f32 clspv ftz rte"
    assert check_file("fma.f32", path, profile="clspv", ftz=True, rounding="rte").ok
    for options in ({"profile": "exact"}, {"ftz": False}):
        with pytest.raises(SoftfloatError, match="contradicts"):
            check_file("fma.f32", path, **options)
    with pytest.raises(SoftfloatError, match=r"header says fma\.f32, not mad_sat\.u32"):
        check_file("mad_sat.u32", path)


def test_an_fpu_may_be_added_to_a_header_but_not_changed(tmp_path):
    path = tmp_path / "v"
    write_vectors("fma.f32", path, fpu="arm")
    assert check_file("fma.f32", path, nan_bits=True).ok
    with pytest.raises(SoftfloatError, match="fpu=arm, which contradicts"):
        check_file("fma.f32", path, fpu="x86")
    write_vectors("fma.f32", path)
    assert check_file("fma.f32", path, nan_bits=True, fpu="riscv").ok
    assert not check_file("fma.f32", path, nan_bits=True, fpu="x86").ok


ROW = {
    "a": "40b00000",
    "b": "40000000",
    "r": "3fc00000",
    "f": "00",
    "_": "1234",
    "-": "",
    "q": '"5, or so"',
}


@pytest.mark.parametrize(
    ("titles", "columns", "note"),
    [
        ("b,a,result", "bar", None),
        ("result a b", "rab", None),
        ("# b a result", "bar", None),
        ("// y x fmod", "bar", "Taken by their position: fmod for result"),
        ("Y;X;fmod(x,y)", "bar", "Taken by their position: fmod(x,y) for result"),
        ("dut_out\tin1\tin0", "rba", None),
        ('"Operand 2","Operand 1","Result (hex)"', "bar", None),
        ("divisor,dividend,z", "bar", None),
        ("result,p,q", "rab", "Taken by their position: p for a, q for b"),
        ("a,b,expected,got", "ab_r", "Columns not read: expected"),
        ("a b got golden", "abr_", "Columns not read: golden"),
        (",a,b,result", "_abr", "Columns not read: (untitled)"),
        ("time,a,b,result,index", "_abr_", "Columns not read: time, index"),
        ("a,b,result,Remarks", "abr__", "Remarks not read: Remarks"),
        ("# columns: b a result", "bar", None),
        ("denominator,numerator,result", "bar", None),
        ("a,b,index,result,expected", "ab-r-", "Columns not read: index, expected"),
        ("a,b,time,result", "abqr", "Columns not read: time"),
        (
            "# result = a mod b",
            "abr",
            "'result = a mod b' was not taken for titles: the order is a b result",
        ),
    ],
)
def test_titles_decide_the_columns(titles, columns, note, tmp_path, backend):
    row = ",".join(ROW[column] for column in columns) + "\n"
    report = check_text(tmp_path, f"{titles}\n{row * 3}")
    assert report.notes.pop() == "All 3 cases have the same operands"
    assert (report.cases, report.mismatches, report.notes) == (3, 0, [note] if note else [])


def test_joined_tables_each_follow_their_own_titles(tmp_path, backend):
    text = (
        "a b result\n" + "{a} {b} {r}\n" * 2 + "b a result flags\n" + "{b} {a} bf000000 {f}\n" * 2
    )
    report = check_text(tmp_path, text.format(**ROW), "remainder.f32")
    assert (report.cases, report.skipped_lines) == (4, 2)
    assert [(m.index, m.line) for m in report.first] == [(0, 2), (1, 3)]


@pytest.mark.parametrize(
    "result",
    ["xxxxxxxx", "x", "ZZZZZZZZ", "UUUUUUUU", "0000000X", "0xxxxxxx", "0x000000", "0xzzzzzzzz"],
)
def test_unknown_digits_mismatch_even_where_zero_is_right(result, tmp_path, backend):
    row = f"3f800000 3f800000 {result}\n"
    report = check_text(tmp_path, row + CLEAN + row, profile="libclc")
    assert (report.cases, report.causes, report.skipped_lines) == (5, {"unknown bits": 2}, 0)
    assert [m.line for m in report.first] == [1, 5]


def test_skipped_lines_are_counted(tmp_path, cli):
    text = (
        "Bench started\na b result\n# a remark\n\n" + CLEAN + "#1 2 x\n- t.v:4: Verilog $finish\n"
    )
    assert check_text(tmp_path, text).skipped_lines == 4
    assert "titles or chatter: 4" in cli("check", "fmod.f32", tmp_path / "cases.txt")[1]


def buffers(folder, *columns, suffix=".bin"):
    paths = [folder / f"{i}{suffix}" for i in range(len(columns))]
    for path, column in zip(paths, columns, strict=True):
        np.save(path, column) if suffix == ".npy" else column.tofile(path)
    return paths


def archive(folder, *arrays, save=np.savez, **named):
    save(folder / "cases.npz", *arrays, **named)
    return [folder / "cases.npz"]


@pytest.mark.parametrize(
    "save",
    [
        lambda d, *c: buffers(d, *c),
        lambda d, *c: buffers(d, *(x.view("f4").astype(">f4") for x in c), suffix=".npy"),
        lambda d, *c: buffers(d, np.stack(c, axis=1), suffix=".npy"),
        lambda d, *c: buffers(d, np.array(c, np.uint64).T, suffix=".npy"),
        lambda d, *c: archive(d, *(x.reshape(700, 100) for x in c)),
        lambda d, x, y, r: archive(d, save=np.savez_compressed, out=r, y=y, x=x.view("f4")),
    ],
)
def test_binary_files(save, tmp_path):
    wrong = RESULT.copy()
    wrong[69_999] ^= 0x40000000
    report = check_file("fmod.f32", *save(tmp_path, A, B, wrong))
    assert (report.cases, [mismatch.index for mismatch in report.first]) == (70_000, [69_999])


def test_arrays_that_are_not_read_are_named(tmp_path):
    paths = archive(tmp_path, a=A, b=B, out=RESULT, expected=A, driver="525", attempt=3)
    report = check_file("fmod.f32", *paths)
    assert report.ok
    assert all(name in str(report) for name in ("expected", "driver", "attempt"))


def grown(paths, more=None):
    data = paths[-1].read_bytes()
    paths[-1].write_bytes(data + (more or data))
    return paths


def cut(paths, size):
    paths[-1].write_bytes(paths[-1].read_bytes()[:size])
    return paths


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (
            lambda d: buffers(d, A, B, RESULT[:-1]),
            "2.bin has 69,999 values, but .*0.bin has 70,000",
        ),
        (lambda d: cut(buffers(d, A, B, RESULT), -1), "2.bin is truncated"),
        (lambda d: buffers(d, A, B), "a file for each of a, b, result"),
        (lambda d: buffers(d, A[:0], B[:0], RESULT[:0]), "has no cases"),
        (lambda d: buffers(d, A, suffix=".dump"), "binary data"),
        (lambda d: cut(buffers(d, A, B, RESULT, suffix=".npy"), -4), "2.npy is truncated"),
        (lambda d: cut(buffers(d, A, suffix=".npy"), 30), "damaged"),
        (lambda d: buffers(d, np.array([A, B, RESULT]), suffix=".npy"), r"needs \(cases, 3\)"),
        (lambda d: buffers(d, np.array([[None] * 3]), suffix=".npy"), "not plain numbers"),
        (lambda d: cut(archive(d, A, B, RESULT), -30), "damaged"),
        (lambda d: archive(d, a=A, b=B), "no array named result"),
        (lambda d: archive(d, A, B, B, RESULT), "more arrays"),
        (lambda d: archive(d, a=A, b=B, expected=RESULT), "no array named result"),
        (lambda d: archive(d, a=A, b=B, result=RESULT, mine=B), "remove mine"),
        (lambda d: archive(d, a=A, b=B, result=RESULT, RESULT=B), "RESULT and result"),
        (lambda d: archive(d, a=A, x=B, b=B, result=RESULT), "a and x could each be"),
        (lambda d: grown(archive(d, A, B, RESULT)), "another archive"),
        (lambda d: grown(archive(d, A, B, RESULT), b"\n"), "stray bytes"),
        (lambda d: grown(buffers(d, A, B, RESULT, suffix=".npy"), b"\0"), "more bytes"),
        (lambda d: grown(buffers(d, np.array([A, B, RESULT]).T, suffix=".npy")), "second array"),
        (lambda d: archive(d, A, B, RESULT.astype("f8")), "holds float64"),
        (lambda d: [d / "missing.txt"], "cannot read"),
    ],
)
def test_damaged_binary_files(save, message, tmp_path, cli):
    with pytest.raises(SoftfloatError, match=message):
        check_file("fmod.f32", *save(tmp_path))
    assert cli("check", "fmod.f32", *save(tmp_path))[0] == 2


PIECES = [
    b"0",
    b"7f",
    b"ABCDEF01",
    b"0x",
    b"0X",
    b" ",
    b",",
    b"\t",
    b";",
    b"\n",
    b"\r",
    b"#",
    b"g",
    b"\xff",
    b"\0",
    b'"',
    b"`",
    b"G",
    b":",
    b"x",
    b"Z",
]


@given(
    noise=st.lists(
        st.tuples(st.integers(0, 200), st.integers(0, 3), st.sampled_from(PIECES)), max_size=3
    ),
    word=st.sampled_from(["add_sat.u8", "add_sat.u32", "add_sat.u64"]),
    ending=st.sampled_from([b"\n", b" # at 10 ns\n", b"//0x1\r\n"]),
)
def test_the_c_reader_and_the_python_one_agree(noise, word, ending):
    operation = Operation.parse(word)
    text = bytearray(b" ".join([b"0123456789abcDEF"[: operation.operand.digits]] * 3) + ending) * 4
    for position, removed, piece in noise:
        text[position % len(text) : position % len(text) + removed] = piece

    def read():
        with contextlib.suppress(SoftfloatError):
            chunks = text_reader.TextReader(io.BytesIO(text), "", operation, flags=False)
            return [(np.array(c.columns).tolist(), str(c.unknown)) for c in chunks]

    first, *others = on_each_backend(read)
    assert all(other == first for other in others)


def test_the_c_reader_under_a_fuzzer_and_asan(tmp_path):
    require_sanitizers("clang-22", "fuzzer,address,undefined")
    sanitizers = ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
    tool(
        "clang-22",
        "-O1",
        *sanitizers,
        ROOT / "softfloat/core/hex_text.c",
        DATA / "fuzz_hex.c",
        "-o",
        tmp_path / "fuzz",
    )
    tool(tmp_path / "fuzz", "-seed=1", "-runs=50000", "-max_len=120", cwd=tmp_path)


WORDS = [*PIECES, b"result", b"a", b"b", b"flags", b"notes", b"expected", b"(", b"=", b"9" * 30]
SAMPLES = [DATA / "stored/1-fma.f32-clspv.txt", DATA / "stored/2-fma.f64-flags.npz"]


@given(
    noise=st.lists(
        st.tuples(
            st.integers(0, 200) | st.integers(0, 4000), st.integers(0, 9), st.sampled_from(WORDS)
        ),
        min_size=1,
        max_size=4,
    ),
    sample=st.sampled_from(SAMPLES),
)
def test_a_damaged_file_gets_a_report_or_an_error(noise, sample, tmp_path_factory):
    data = bytearray(sample.read_bytes())
    for position, removed, piece in noise:
        start = position % len(data)
        data[start : start + (len(piece) if sample.suffix == ".npz" else removed)] = piece
    path = tmp_path_factory.getbasetemp() / sample.name
    path.write_bytes(data)
    with contextlib.suppress(SoftfloatError):
        report = check_file(sample.name.split("-")[1], path)
        assert (
            report.cases == 40 or b"cases=40" not in data or not report.ok or report.skipped_lines
        )
