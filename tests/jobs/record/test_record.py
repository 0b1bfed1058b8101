"""`record` stores what a real application did on PoCL, and leaves the application as it was."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import softfloat
from oracles.tools import require_tools
from softfloat.cli import main
from softfloat.codegen.ir.source import Source
from softfloat.jobs.record.entries import Launch, LocalMemory, NullBuffer, Sampler, Skipped, Value
from softfloat.jobs.record.recording import Recording
from softfloat.system.cache import cache_folder
from tests.support import COMMAND, require_device

APPLICATION = [sys.executable, "-S", str(Path(__file__).with_name("application.py"))]
# Each part of the application, with the number of its launches.
PARTS = {
    "arguments": 2,
    "host_memory": 3,
    "images": 3,
    "shared_memory": 1,
    "threads": 20,
    "user_event": 4,
    "callback": 1,
    "children": 2,
    "headers": 1,
    "parts": 1,
    "cloned": 1,
    "crash": 1,
}


def require_opencl():
    require_tools("cc")
    require_device("opencl")


def floats(recording, digest):
    return recording.store.words(digest).view(np.float32).tolist()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    require_tools("cc")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_whole_application(folder):
    """One run serves for all its parts, since each would have to compile the kernels again."""
    require_opencl()
    for name, text in {
        "lib/own.h": '#include "../a/a.h"',
        "a/a.h": "#define A 1",
        "whole.h": "#define B 2",
    }.items():
        (path := folder / "work" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    plain, recorded = (
        subprocess.run([*start, *APPLICATION, *PARTS], cwd="work", capture_output=True, timeout=200)
        for start in ([], [*COMMAND, "record", "-o", "../first", "--"])
    )
    assert (recorded.returncode, recorded.stdout) == (-signal.SIGSEGV, plain.stdout)
    assert b"softfloat: Recorded 34 launches" in recorded.stderr
    shutil.rmtree("work")
    recording = Recording(Path("first").rename("moved"))
    entries = iter(sorted(recording, key=lambda entry: entry.number))
    for name, count in PARTS.items():
        globals()[f"check_{name}"](recording, *(next(entries) for _ in range(count)))
    assert next(entries, None) is None


def check_arguments(recording, first, second):
    whole, part, *others = first.arguments
    assert (first.kernel, first.global_size, first.local_size, first.offset) == (
        "kinds",
        (4,),
        (2,),
        (1,),
    )
    assert (whole.root, whole.origin, whole.size, part.root, part.origin, part.size) == (
        0,
        0,
        256,
        0,
        128,
        64,
    )
    two = np.float32(2).tobytes()
    assert others == [NullBuffer(), Value(bytes(8)), Value(two), LocalMemory(8), LocalMemory(64)]
    assert floats(recording, whole.before) == list(range(64))
    assert floats(recording, whole.after)[:6] == [0, 66, 68, 70, 72, 5]
    assert floats(recording, part.before) == list(range(32, 48))
    assert second.arguments[0] == second.arguments[1]
    assert (second.arguments[0].before, second.arguments[2]) == (whole.after, NullBuffer())
    assert (first.device.address_bits, first.device.single_fp_config & 6) == (64, 6)


def check_host_memory(recording, in_place, hidden, overlapping):
    assert floats(recording, in_place.arguments[0].after) == [2, 3, 4, 5]
    assert floats(recording, hidden.arguments[0].after) == [6, 7, 8, 9]
    assert (in_place.local_size, in_place.offset) == (None, (0,))
    assert "made from the same memory" in overlapping.reason


def check_images(recording, pixels, layered, viewed):
    padded, sampler, hidden = pixels.arguments
    assert (padded.kind, padded.order, padded.channel_type, padded.shape) == (
        "2d",
        "RGBA",
        "FLOAT",
        (1, 2),
    )
    assert sampler == Sampler(False, "clamp_to_edge", "nearest")
    assert floats(recording, padded.before) == [0, 1, 2, 3, 8, 9, 10, 11]
    assert floats(recording, hidden.after) == [0, 2, 4, 6, 16, 18, 20, 22]
    for image, kind, shape in zip(
        layered.arguments, ("1d_array", "3d"), ((2, 3), (2, 3, 2)), strict=False
    ):
        assert (image.kind, image.shape) == (kind, shape)
        assert floats(recording, image.before) == list(range(image.size // 4))
    assert "made from the same memory" in viewed.reason


def check_shared_memory(_, skipped):
    assert (skipped.reason, skipped.by_choice) == ("it uses shared virtual memory", False)


def check_threads(recording, *launches):
    for launch in launches:
        expected = np.array(floats(recording, launch.arguments[0].before))
        expected[launch.offset[0] :][:4] += 1
        assert floats(recording, launch.arguments[0].after) == expected.tolist()
    starts = [floats(recording, x.arguments[0].before)[x.offset[0]] for x in launches]
    assert sorted(starts) == sorted([0, 10, 20, 30, 40] * 4)


def check_user_event(recording, free, held, behind, after):
    assert floats(recording, free.arguments[0].after) == [1] * 4
    assert "user event" in held.reason and behind.reason == held.reason
    assert floats(recording, after.arguments[0].before) == [3] * 4


def check_callback(recording, launch):
    assert floats(recording, launch.arguments[0].before) == [5] * 4


def check_children(_, child, parent):
    assert child.process != parent.process
    assert (child.program, child.arguments) == (parent.program, parent.arguments)


def check_headers(_, launch):
    program = launch.program
    assert sorted(Path(name).name for name in program.files) == [
        "a.h",
        "kernel.cl",
        "own.h",
        "whole.h",
    ]
    assert (program.macros["__IMAGE_SUPPORT__"], program.macros["ABSENT"]) == ("1", None)
    require_tools("clang-15")
    source = Source.read(program.path, [*program.options, "-D__IMAGE_SUPPORT__"])
    assert "store float 7.0" in source.as_ir()


def check_parts(_, launch):
    text = Source.read(launch.program.path, launch.program.options).as_ir()
    assert "define dso_local spir_func float @f(" in text and "@increment(" in text


def check_cloned(recording, launch):
    assert floats(recording, launch.arguments[0].after) == [1] * 4


def check_crash(_, skipped):
    assert (skipped.kernel, "the process ended" in skipped.reason) == ("crash", True)


@pytest.mark.parametrize(
    ("options", "recorded", "reason", "count"),
    [
        ({"max_per_kernel": 3}, ["increment"] * 3 + ["kinds"], "--max-per-kernel 3", 7),
        ({"max_launches": 2}, ["increment"] * 2, "--max-launches 2", 9),
        ({"kernels": "kin*"}, ["kinds"], "--kernel", 10),
        ({"max_bytes": 31}, [], "--max-bytes 31", 11),
    ],
)
def test_choices_and_caps(folder, capfd, options, recorded, reason, count):
    require_opencl()
    outcome = softfloat.record([*APPLICATION, "repeats"], "r", **options)
    assert (outcome.status, outcome.launches) == (0, len(recorded))
    assert capfd.readouterr().out == "repeats 10.0 20.0 20.0 10.0\n"
    entries = list(Recording("r"))
    assert [x.kernel for x in entries if isinstance(x, Launch)] == recorded
    assert sum(x.count for x in entries if isinstance(x, Skipped) and reason in x.reason) == count
    assert reason in str(outcome)


def test_a_binary_is_matched_to_its_source_in_later_runs(folder, monkeypatch):
    require_opencl()
    monkeypatch.setenv("POCL_CACHE_DIR", str(cache_folder().with_name("pocl") / "kcache"))
    found = []
    for run, cache in enumerate(["cache", "cache", "another"]):
        monkeypatch.setenv("XDG_CACHE_HOME", str(folder / cache))
        softfloat.record([*APPLICATION, "own_cache"], str(run))
        found += Recording(str(run))
    assert [b"void increment" in x.program.path.read_bytes() for x in found[:2]] == [True, True]
    assert "loaded as a binary" in found[2].reason


def test_the_program_keeps_its_files_and_outlives_the_recorder(folder):
    require_opencl()
    parts = ["closed_files", "kill_recorder", "once"]
    command = [*COMMAND, "record", "-o", "r", "--", *APPLICATION, *parts]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        timeout=100,
        env=os.environ | {"TMPDIR": str(folder)},
    )
    once = "once 1.0 1.0 1.0 1.0\n"
    assert done.stdout == f"{once}{once}200 0\n{once}"
    assert [type(entry) for entry in Recording("r")] == [Skipped, Launch]


def test_a_recording_that_cannot_be_written_leaves_the_program_alone(folder):
    require_opencl()
    unlimited = [
        "sh",
        "-c",
        'ulimit -S -f unlimited; exec "$@"',
        "sh",
        *APPLICATION,
        "large",
        "once",
    ]
    command = [
        "sh",
        "-c",
        'ulimit -S -f 1000; exec "$@"',
        "sh",
        *COMMAND,
        "record",
        "-o",
        "r",
        "--",
    ]
    done = subprocess.run([*command, *unlimited], capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stdout) == (0, "once 1.0 1.0 1.0 1.0\n" * 2)
    skipped, launch = Recording("r")
    assert (skipped.reason, launch.number) == ("cannot write the recording: File too large", 2)
    assert not list(folder.glob("r/contents/*.*"))


def test_pyopencl_and_its_own_loader(folder):
    require_opencl()
    script = """
import numpy, pyopencl as cl
queue = cl.CommandQueue(context := cl.Context(cl.get_platforms()[0].get_devices()[:1]))
x = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numpy.ones(2, "f4"))
cl.Program(context, "kernel void k(global float *x) { x[0] = 3; }").build().k(queue, (1,), None, x)
queue.finish()
"""
    assert softfloat.record([sys.executable, "-c", script], "r").status == 0
    (launch,) = recording = Recording("r")
    assert floats(recording, launch.arguments[0].after) == [3, 1]


def test_the_commands_words_status_and_layers_are_its_own(folder, capfd, monkeypatch):
    monkeypatch.setenv("OPENCL_LAYERS", "/mine.so")
    words = ["--json", "--junit", "x.xml", "--", "--options", "-o", ""]
    script = 'echo "${OPENCL_LAYERS%%:*}" "$@" $#; exit 7'
    assert main(["record", "-o", "r", "--", "sh", "-c", script, "sh", *words]) == 7
    output, errors = capfd.readouterr()
    assert output == f"/mine.so {' '.join(words)} 7\n"
    assert "No launch was seen. The command did not use OpenCL" in errors
    assert ([x.name for x in folder.iterdir()], list(Recording("r"))) == (["r"], [])


def test_a_signal_reaches_the_command(folder):
    script = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done"
    command = [*COMMAND, "record", "-o", "r", "--", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        recorder.terminate()
        assert recorder.wait(60) == 9


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o full -- true", "cannot record into full: it is not empty"),
        ("-o full/file -- true", "cannot write full/file: Not a directory"),
        ("-o r -- no-such-program", "cannot run no-such-program"),
        ("-o r true", "give the command after --"),
        ("-o r --max-bytes lots -- true", "'lots' is no size"),
        ("-o r --max-launches 0 -- true", "--max-launches is a whole number from 1"),
    ],
)
def test_refusals(folder, cli, words, message):
    Path("full").mkdir()
    Path("full/file").write_text("kept")
    status, _, errors = cli("record", *words.split())
    assert (status, message in errors) == (2, True), errors
    assert ([x.name for x in folder.iterdir()], Path("full/file").read_text()) == (["full"], "kept")


def test_a_process_that_outlives_the_command_is_listed(folder):
    require_opencl()
    lingers = (
        "import pyopencl, sys, time; pyopencl.get_platforms(); print(flush=True); time.sleep(2)"
    )
    starts = "import subprocess as s, sys; s.Popen(sys.argv[1:], stdout=s.PIPE).stdout.readline()"
    softfloat.record([sys.executable, "-c", starts, sys.executable, "-c", lingers], "r")
    (entry,) = Recording("r")
    assert "outlives the command" in entry.reason and not entry.by_choice
