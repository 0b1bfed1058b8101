"""A stored recording opens in every later version, and nothing in one is believed unchecked."""

import hashlib
import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oracles.tools import require
from softfloat import SoftfloatError
from softfloat.jobs.record import builds, numbers
from softfloat.jobs.record.entries import Sampler, option_words
from softfloat.jobs.record.recording import Recording
from tests.support import DATA

SAMPLE = DATA / "stored/recording-1"


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "r")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def first_launch(folder):
    return next(iter(Recording(folder)))


def with_program(folder, source=None, **changes):
    """Leaves only the first launch, with a changed program whose digests are all right."""
    old, line = first_launch(folder).program, (folder / "launches.jsonl").read_text().split("\n")[0]
    launch = json.loads(line)
    program = json.loads((folder / "contents" / launch["program"]).read_text()) | changes
    if source:
        old.path.write_bytes(source)
        program["files"]["kernel.cl"] = hashlib.sha256(source).hexdigest()
    launch["program"] = digest = hashlib.sha256(data := json.dumps(program).encode()).hexdigest()
    (folder / "contents" / digest).write_bytes(data)
    old.folder.rename(old.folder.with_name(digest[:12]))
    (folder / "launches.jsonl").write_text(json.dumps(launch))


def test_version_1():
    first, _, pixels, layered, viewed, shared, parts = recording = Recording(SAMPLE)
    assert (first.kernel, first.offset, first.arguments[1].origin) == ("kinds", (1,), 128)
    assert recording.store.words(first.arguments[0].after).view(np.float32)[1] == 66
    assert first.device.platform == "Portable Computing Language"
    assert pixels.arguments[1] == Sampler(False, "clamp_to_edge", "nearest")
    assert layered.arguments[1].shape == (2, 3, 2)
    assert (viewed.number, shared.reason) == (5, "it uses shared virtual memory")
    assert parts.program.options == (f"-I{parts.program.folder}/embedded",)


def test_lines_that_are_torn_missing_or_repeated_do_not_go_unnoticed(copy):
    path, whole = copy / "launches.jsonl", list(Recording(copy))
    lines = path.read_bytes().splitlines(keepends=True)
    for changed, kept in [([*lines[:-1], lines[-1][:-40]], whole[:-1]), (lines[1:], whole[1:])]:
        path.write_bytes(b"".join(changed))
        *entries, gap = Recording(copy)
        assert (entries, gap.count, gap.by_choice) == (kept, 1, False)
    path.write_bytes(b"".join(lines * 2))
    with pytest.raises(SoftfloatError, match=r"jsonl:8: launch 1 is listed twice"):
        list(Recording(copy))


def test_other_line_endings(copy):
    path, whole = copy / "launches.jsonl", list(Recording(copy))
    text = path.read_bytes()
    for changed in [
        text[:-1],
        b"\xef\xbb\xbf\r\n" + text.replace(b"\n", b"\r\n\r\n"),
    ]:
        path.write_bytes(changed)
        assert list(Recording(copy)) == whole


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("recording.json", '"version":1', '"version":2', "recording.json: it has version 2"),
        (
            "launches.jsonl",
            '"size":256',
            '"size":999999999999',
            "jsonl:1: contents/.* has 256 bytes",
        ),
        ("launches.jsonl", '"before":"', '"before":"../', "jsonl:1: before cannot be '../"),
        ("launches.jsonl", '"offset":[1]', '"offset":[1,0]', "jsonl:1: the sizes and the offset"),
        (
            "launches.jsonl",
            '"global_size":[4]',
            '"global_size":[-4]',
            r"global_size\[0\] cannot be -4",
        ),
        ("launches.jsonl", '"shape":[1,2]', '"shape":[2]', "jsonl:3: a 2d image cannot have"),
        ("launches.jsonl", '"kernel":"pixels",', "", "jsonl:3: a Launch lacks 'kernel'"),
        ("launches.jsonl", '"number":2', '"number"', "jsonl:2: it is not JSON"),
    ],
)
def test_a_bad_entry_is_named(copy, name, old, new, message):
    edit(copy / name, old, new)
    with pytest.raises(SoftfloatError, match=message):
        list(Recording(copy))


def test_changed_and_linked_files_are_refused(copy, tmp_path):
    launch = first_launch(copy)
    for path in (copy / "contents" / launch.arguments[0].after, launch.program.path):
        kept = path.rename(tmp_path / "kept")
        with pytest.raises(SoftfloatError, match="is missing"):
            first_launch(copy)
        path.symlink_to(kept)
        with pytest.raises(SoftfloatError, match="is a link"):
            first_launch(copy)
        path.unlink()
        path.write_bytes(kept.read_bytes()[::-1])
        with pytest.raises(SoftfloatError, match="has changed since it was recorded"):
            first_launch(copy)
        kept.replace(path)


def test_a_program_reaches_nothing_outside_it(copy, tmp_path):
    with_program(
        copy, given_options="-Xclang -load -fplugin=x.so -o x @y -I /a -D A=1 -cl-mad-enable"
    )
    assert first_launch(copy).program.options == ("-DA=1", "-cl-mad-enable")
    other = shutil.copytree(copy, tmp_path / "other")
    with_program(copy, include_folders=["../.."])
    with pytest.raises(SoftfloatError, match="no path within"):
        first_launch(copy)
    (header := tmp_path / "private.h").touch()
    with_program(other, f'#include "{header}"'.encode())
    with pytest.raises(SoftfloatError, match="which is outside it"):
        first_launch(other)


def test_any_value_is_read_or_refused(copy):
    text = (copy / "launches.jsonl").read_text().split("\n")[2] + "\n"
    values = list(re.finditer(r'(?<=[:\[,])("[^"]*"(?!:)|\d+|null|false|\[[\d,]*\])', text))

    @settings(max_examples=40)
    @given(
        st.sampled_from(values),
        st.sampled_from(["null", "[]", "{}", "[[]]", '""', "0", "1e999", "true", '{"is":[]}']),
    )
    def run(value, new):
        (copy / "launches.jsonl").write_text(text[: value.start()] + new + text[value.end() :])
        with suppress(SoftfloatError):
            assert len(list(Recording(copy))) == 1

    run()


def test_options_are_split_as_drivers_split_them():
    words = option_words(r"""-D "A=1 + 2"  -I"a b" -DC='x' -DH=\"h.h\" """)
    assert words == ["-D", "A=1 + 2", "-Ia b", "-DC='x'", '-DH="h.h"']


@pytest.mark.parametrize(
    ("first", "options", "message"),
    [
        (b"#define f g\n", "", "a macro or pragma of one"),
        (b"#pragma OPENCL FP_CONTRACT OFF\n", "", "a macro or pragma of one"),
        (b"", "-cl-mad-enable", "different options"),
    ],
)
def test_parts_are_not_joined_if_that_could_change_them(tmp_path, first, options, message):
    parts = [(first, options), (b"float f(float x) { return x; }", "")]
    with pytest.raises(SoftfloatError, match=message):
        builds.linked([builds.of_source(*part, tmp_path, {}) for part in parts])


def test_the_numbers_are_those_of_the_headers():
    headers = Path("/usr/include/CL")
    require((headers / "cl_icd.h").exists(), "OpenCL's headers")
    table = (headers / "cl_icd.h").read_text().partition("struct _cl_icd_dispatch")[2]
    slots = {name: slot for slot, name in enumerate(re.findall(r"\bcl([A-Z]\w+);", table))}
    assert numbers.SLOTS.items() <= slots.items()
    text = "".join(path.read_text() for path in headers.glob("cl*.h"))
    defined = {
        (name, int(x, 16)) for name, x in re.findall(r"#define CL_(\w+) +(0x[\dA-F]+)", text)
    }
    formats = numbers.CHANNEL_ORDERS | numbers.CHANNEL_TYPES
    assert {*numbers.QUERIES.items(), *((name, x) for x, name in formats.items())} <= defined
