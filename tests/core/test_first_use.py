"""Loops that are compiled on first use, and their cache."""

import os
import subprocess
import sys

import pytest

import softfloat

pytestmark = pytest.mark.skipif(softfloat.backends() == ("numpy",), reason="it needs the hot core")


def roots_of_a_quarter(count, cache, **environment):
    """Returns what a new process prints: its results, and then any warning."""
    program = f"import numpy, softfloat; print(*set(softfloat.rsqrt(numpy.full({count}, 4, 'f4')).tolist()))"
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | {"XDG_CACHE_HOME": str(cache)} | environment,
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout + done.stderr


def test_a_loop_is_compiled_once_it_is_worth_it_and_then_kept(tmp_path):
    assert roots_of_a_quarter(100, tmp_path, CC="false") == "0.5\n"
    assert not list(tmp_path.iterdir())
    without_compiler = roots_of_a_quarter(1 << 16, tmp_path, CC="no-such-compiler")
    assert without_compiler.startswith("0.5\n") and "no-such-compiler" in without_compiler
    assert roots_of_a_quarter(1 << 16, tmp_path) == "0.5\n"
    assert roots_of_a_quarter(1 << 16, tmp_path, CC="false") == "0.5\n"

    [loop] = (tmp_path / "softfloat").iterdir()
    loop.write_bytes(loop.read_bytes()[:6000])
    assert roots_of_a_quarter(1 << 16, tmp_path) == "0.5\n"
    assert loop.stat().st_size > 6000


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    assert roots_of_a_quarter(1 << 16, tmp_path / "file") == "0.5\n"
