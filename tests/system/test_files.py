"""What every command promises about its outputs and its exit status."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time

import pytest

import softfloat
from softfloat import SoftfloatError
from softfloat.cli import main
from softfloat.system.files import require_writable
from tests.support import COMMAND

VECTORS = "vectors add_sat.u8 -n 2"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shell(line):
    done = subprocess.run(["bash", "-c", f"{shlex.join(COMMAND)} {line}"], capture_output=True)
    return done.returncode, done.stderr.decode()


@pytest.mark.parametrize("name", ["k.cl", "./k.cl", "soft", "hard"])
def test_an_input_is_not_replaced_under_any_name(name, tmp_path):
    (tmp_path / "k.cl").write_text("kernel")
    (tmp_path / "soft").symlink_to("k.cl")
    (tmp_path / "hard").hardlink_to("k.cl")
    with pytest.raises(SoftfloatError, match=r"would replace the input k\.cl"):
        require_writable(name, None, "missing", "k.cl")
    require_writable("other", "k.cl")
    require_writable(os.devnull, os.devnull)
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("name", "cause"),
    [("kept", "read-only"), ("loop", "symbolic links"), (".", "folder"), ("no/x", "No such")],
)
def test_an_output_that_cannot_be_written(name, cause, cli, tmp_path):
    (tmp_path / "kept").write_text("golden")
    (tmp_path / "kept").chmod(0o444)
    (tmp_path / "loop").symlink_to("loop")
    status, _, errors = cli(*VECTORS.split(), "-o", name)
    assert (status, cause in errors) == (2, True)
    with pytest.raises(SoftfloatError, match=cause):
        require_writable(name)
    assert (tmp_path / "kept").read_text() == "golden"
    assert (tmp_path / "loop").is_symlink()


@pytest.mark.parametrize(
    "output", ["/dev/stdout >>", "/proc/self/fd/1 >>", "/dev/stderr 2>>", "/dev/fd/5 5>>"]
)
def test_an_open_stream_is_continued(output, cli, tmp_path):
    (tmp_path / "log").write_text("before\n")
    assert shell(f"{VECTORS} -o {output} log") == (0, "")
    assert (tmp_path / "log").read_text() == "before\n" + cli(*VECTORS.split())[1]


@pytest.mark.parametrize(
    "line",
    [
        "check fma.f32 - <&-",
        "--version >/dev/full",
        f"{VECTORS} >&-",
        f"{VECTORS} >/dev/full",
        "explain fmod.f32 1 2 >/dev/full",
    ],
)
def test_a_closed_or_full_stream_is_an_error(line):
    status, errors = shell(line)
    assert (status, errors.count("\n"), "bug" in errors) == (2, 1, False), errors


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_an_error_that_cannot_be_printed_keeps_its_status(redirection, tmp_path):
    assert shell(f"check fma.f32 missing {redirection} >out") == (2, "")
    assert (tmp_path / "out").read_text() == ""


def test_a_bug_is_not_taken_for_a_mismatch(monkeypatch, capsys):
    monkeypatch.setattr(softfloat.cli, "_dispatch", lambda words: 1 // 0)
    assert main([]) == 2
    assert "a bug in softfloat, at " in capsys.readouterr().err


@pytest.mark.parametrize(
    ("number", "command"),
    [
        (signal.SIGTERM, [*COMMAND, "vectors", "fma.f32", "-n", "1e10", "-o", "out.txt"]),
        (
            signal.SIGHUP,
            [
                sys.executable,
                "-c",
                "import softfloat as s; s.write_vectors('fma.f32', 'out.txt', 10**10)",
            ],
        ),
    ],
)
def test_a_signal_leaves_no_partial_file(number, command, tmp_path):
    (tmp_path / "out.txt").write_text("earlier")
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        while len(list(tmp_path.iterdir())) < 2 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
    assert process.returncode == -number
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("line", ["check fma.f32 missing", "check fma.f32 - --show x", "run", "no"])
def test_an_error_is_json_too(line, cli):
    status, output, errors = cli(*line.split(), "--json")
    assert (status, errors.splitlines()[-1]) == (
        2,
        f"softfloat: error: {json.loads(output)['error']}",
    )


def test_an_error_after_the_report_joins_it(cli):
    words = ["--native", "--profile", "libclc", "--save-failures", "/dev/full", "--json"]
    status, output, _ = cli("run", "fmod.f32", *words)
    document = json.loads(output)
    assert (status, document["cases"], "No space" in document["error"]) == (2, 65_536, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [("--save-failures body.cl", "source code"), ("--save-failures x --junit ./x", "twice")],
)
def test_a_run_refuses_an_output_that_would_lose_something(words, cause, cli):
    status, output, errors = cli("run", "fma.f32", *words.split())
    assert (status, output, cause in errors) == (2, "", True)
