"""The example for FPU engineers, from the vectors through Icarus Verilog to the verdict."""

import os
import shlex
import subprocess

import pytest

from oracles.tools import require_tools
from tests.support import COMMAND, EXAMPLES


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [([], 0, "4,096 cases, 0 mismatches"), (["-DNO_STICKY"], 1, "exception flags")],
)
def test_the_divider(options, status, said, tmp_path):
    require_tools("iverilog", "vvp", "bash")
    (tmp_path / "softfloat").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    (tmp_path / "softfloat").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    command = [EXAMPLES / "divider/verify", *options]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, said in done.stdout) == (status, True), done.stdout + done.stderr
