"""Which LLVM wrote a module, which are on PATH, and running their tools."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import llvmlite.binding as llvm

from softfloat.errors import SoftfloatError

VERSION: int = llvm.llvm_version_info[0]
TIMEOUT = 600
T = TypeVar("T")
_CHILD = """
import sys, llvmlite.binding as llvm
data = sys.stdin.buffer.read()
try:
    sys.stdout.buffer.write({})
except RuntimeError as error:
    sys.exit(str(error))
"""


def bitcode_version(data: bytes) -> int | None:
    """Returns the LLVM that wrote bitcode, whose start names it in 6-bit characters."""
    alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
    bits = int.from_bytes(data[:64], "little")
    for offset in range(6):
        characters = "".join(alphabet[(bits >> at) & 63] for at in range(offset, 512, 6))
        if match := re.search(r"LLVM(\d+)\.", characters):
            return int(match[1])
    return None


def text_version(text: str) -> int | None:
    """Returns the LLVM that wrote text, if clang signed it or it has LLVM 15's typed pointers."""
    if match := re.search(r"clang version (\d{1,3})\.", text):
        return int(match[1])
    typed = re.search(r"^[ \t]*(define|%\S+ =) [^\"\n;]*[\w)>\]]\*", text, re.MULTILINE)
    return 15 if typed else None


def find_tool(name: str, version: int | None) -> str | None:
    """Returns the path of one version of a tool. llvmlite's own version needs none."""
    if version is None or version == VERSION:
        return None
    return _on_path(name, os.getenv("PATH")).get(version)


def can_assemble(version: int | None) -> bool:
    return version == VERSION or find_tool("llvm-as", version) is not None


def versions_from(tool: str, writer: int | None) -> list[int]:
    """Returns a tool's versions on PATH from the writer's up, and then llvmlite's."""
    older = [n for n in sorted(_on_path(tool, os.getenv("PATH"))) if (writer or 0) <= n < VERSION]
    return [*older, writer if writer and writer > VERSION and find_tool(tool, writer) else VERSION]


def by_the_oldest(tool: str, writer: int | None, job: Callable[[int], T]) -> tuple[int, T]:
    """Does a job with the oldest version of a tool that can, and returns that version too."""
    *older, newest = versions_from(tool, writer)
    for version in older:
        with suppress(SoftfloatError):
            return version, job(version)
    return newest, job(newest)


@cache
def _on_path(tool: str, path: str | None) -> dict[int, str]:
    found = {n: at for n in range(7, VERSION + 9) if (at := shutil.which(f"{tool}-{n}", path=path))}
    plain = shutil.which(tool, path=path)
    if plain and not any(map(Path(plain).samefile, found.values())):
        with suppress(SoftfloatError):
            if said := re.search(rb"version (\d+)\.", run_tool([plain, "--version"], tool)):
                found.setdefault(int(said[1]), plain)
    return found


def in_a_child(expression: str) -> list[str]:
    """Returns a command that prints an expression of llvmlite's, where a crash does no harm."""
    return [sys.executable, "-P", "-c", _CHILD.format(expression)]


def run_tool(
    command: list[str], failure: str, data: bytes = b"", timeout: float = TIMEOUT
) -> bytes:
    try:
        done = subprocess.run(
            command, input=data, capture_output=True, timeout=timeout, check=False
        )
    except subprocess.TimeoutExpired:
        raise SoftfloatError(f"{failure}: no answer in {timeout:g} s") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").split("PLEASE submit")[0].strip()[:2000]
        crashed = f"it crashed with signal {-done.returncode}. " if done.returncode < 0 else ""
        raise SoftfloatError(f"{failure}: {crashed}{said}".rstrip())
    return done.stdout
