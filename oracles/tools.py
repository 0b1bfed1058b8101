"""Finds and runs the system tools that the oracles need."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def require(present, what):
    """Skips without it, except where everything is meant to be installed."""
    if not present:
        (pytest.fail if os.environ.get("SOFTFLOAT_REQUIRE_TOOLS") else pytest.skip)(f"needs {what}")


def require_tools(*names):
    for name in names:
        require(shutil.which(name), name)


def tool(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-3000:]
    return done.stdout
