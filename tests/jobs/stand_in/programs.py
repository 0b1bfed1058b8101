"""What the stand-in's tests share."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from softfloat.system.clspv import find_clspv
from tests.support import DATA

CLVK = DATA / "clvk"
SURVEY = DATA / "surveys/h200-vulkan.json"
BOTH = """kernel void k(global float *v, global int *n) {
  v[0] = fmod(v[1], v[2]) + fma(v[3], v[4], v[5]) / fma(v[6], v[7], v[8]);
  n[0] = convert_int_sat(v[9]);
}
"""
WARNS = "#warning beware\n"


class Built(NamedTuple):
    status: int
    log: str
    shader: bytes | None


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return str(path)


def alone(*words):
    """Returns what clspv makes without the stand-in."""
    command = [*find_clspv(), *map(str, words), "-o", "alone"]
    done = subprocess.run(command, capture_output=True, text=True)
    return Built(
        done.returncode, done.stderr, None if done.returncode else Path("alone").read_bytes()
    )


def recorded(name):
    """Returns the words of one of clvk's calls."""
    lines = (CLVK / "commands.txt").read_text().splitlines()
    return next(line.split()[1:] for line in lines if line.startswith(f"{name}:"))
