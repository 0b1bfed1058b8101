"""Files as people save them give the clean file's result, and damaged ones never pass."""

import contextlib
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softfloat import SoftfloatError, check_file, generate, write_vectors
from softfloat.operations import Operation
from softfloat.vectors import text_reader
from tests.support import DATA, ROOT, on_each_backend, require_tools, tool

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
        CLEAN.replace("\n", "\n\n  \n,,\n"),
        CLEAN.replace("\n", "  # a note\n"),
        CLEAN.replace("00000003 00000000", "3 0"),
        CLEAN.replace(" ", " 0x"),
        CLEAN.rstrip(),
        "a,b,result\n" + CLEAN,
        "\ufeffX\tY\tDevice output\r\n" + CLEAN,
        "// größe\n" + CLEAN,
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
        (CLEAN + "a b result\n", "line 4"),
        ("ffffffff ffffffff xxxxxxxx\n" + CLEAN, "line 1: column result"),
        ("a b c\n" + CLEAN, "titles or numbers"),
        ("result a b\n" + CLEAN, "order a b result"),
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


def test_the_header_counts_the_cases(tmp_path):
    write_vectors("fmod.f32", tmp_path / "v", 10)
    text = (tmp_path / "v").read_text()
    assert check_text(tmp_path, text + text).cases == 20
    for damaged, message in [
        (text[:-27], "has 9 cases.*truncated"),
        (text.replace("format=1", "format=2"), "not 2"),
        (text + text.replace("=exact", "=mesa"), "follows one"),
    ]:
        with pytest.raises(SoftfloatError, match=message):
            check_text(tmp_path, damaged)


def test_format_1_stays_readable(tmp_path):
    header = "# softfloat format=1 operation=fmod.f32 profile=libclc ftz=0 rounding=rte seed=0 start=0 cases=3\n"
    assert check_text(tmp_path, header + CLEAN).ok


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
]


@given(
    noise=st.lists(
        st.tuples(st.integers(0, 200), st.integers(0, 3), st.sampled_from(PIECES)), max_size=3
    ),
    word=st.sampled_from(["add_sat.u8", "add_sat.u32", "add_sat.u64"]),
)
def test_the_c_reader_and_the_python_one_agree(noise, word):
    operation = Operation.parse(word)
    text = bytearray(b" ".join([b"0123456789abcDEF"[: operation.operand.digits]] * 3) + b"\n") * 4
    for position, removed, piece in noise:
        text[position % len(text) : position % len(text) + removed] = piece

    def read():
        with contextlib.suppress(SoftfloatError):
            chunks = text_reader.TextReader(io.BytesIO(text), "", operation, flags=False)
            return [row for cases in chunks for row in np.array(cases.columns).T.tolist()]

    first, *others = on_each_backend(read)
    assert all(other == first for other in others)


def test_the_c_reader_under_a_fuzzer_and_asan(tmp_path):
    require_tools("clang-22")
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
    tool(tmp_path / "fuzz", "-seed=1", "-runs=200000", "-max_len=120", cwd=tmp_path)
