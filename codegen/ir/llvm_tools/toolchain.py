"""Which LLVM wrote a module, which are on PATH, and running their tools."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import llvmlite.binding as llvm

from softfloat.errors import SoftfloatError
from softfloat.system.clspv import environment_without_rewriting, find_clspv

VERSION: int = llvm.llvm_version_info[0]
NEWEST = VERSION + 8  # no later tool is looked for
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


def _clang_options(triple: str) -> list[str]:
    return ["-cc1", "-disable-llvm-passes", *(["-triple", triple] if triple else [])]


def clspv_target(triple: str) -> list[str]:
    """Returns the option that gives clspv a size_t as wide as a module's."""
    return ["-arch=spir64" if triple.startswith(("spir64", "spirv64")) else "-arch=spir"]


# Few systems have the llvm-dis and llvm-as of a new LLVM, but its compilers can do their work.
_COMPILERS = {
    "clang": (_clang_options, {"llvm-dis": "-emit-llvm", "llvm-as": "-emit-llvm-bc"}),
    "clspv": (clspv_target, {"llvm-dis": "--output-format=ll", "llvm-as": "--output-format=bc"}),
}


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


def translator(tool: str, version: int | None, triple: str = "") -> list[str] | None:
    """Returns a command that does the work of one version's llvm-dis or llvm-as, as a filter.

    `triple` is the module's. clang and clspv put their own target in the place of the module's.
    """
    if path := find_tool(tool, version):
        return [path, "-o", "-"]
    if version is None or version <= VERSION:
        return None
    for compiler, (options, outputs) in _COMPILERS.items():
        if command := _compiler(compiler, version):
            return [*command, *options(triple), outputs[tool], "-x", "ir", "-o", "-", "-"]
    return None


def tools_for(tool: str, version: int) -> str:
    """Names the programs that can do the work of one version's llvm-dis or llvm-as."""
    others = f", clang-{version} or a clspv of that LLVM" if version > VERSION else ""
    return f"{tool}-{version}{others}"


def can_assemble(version: int | None) -> bool:
    return version == VERSION or translator("llvm-as", version) is not None


def newer_versions(tool: str, writer: int | None) -> Iterator[int]:
    """Yields the LLVMs at hand that are newer than llvmlite's, and no older than the writer."""
    least = max(writer or 0, VERSION + 1)
    return (n for n in range(least, NEWEST + 1) if translator(tool, n))


def versions_from(tool: str, writer: int | None) -> list[int]:
    """Returns a tool's versions at hand from the writer's up, as far as llvmlite's."""
    if writer and writer > VERSION:
        return [next(newer_versions(tool, writer), VERSION)]
    older = [n for n in sorted(_on_path(tool, os.getenv("PATH"))) if (writer or 0) <= n < VERSION]
    return [*older, VERSION]


def by_the_oldest(tool: str, writer: int | None, job: Callable[[int], T]) -> tuple[int, T]:
    """Does a job with the oldest version of a tool that can, and returns that version too."""
    *older, newest = versions_from(tool, writer)
    for version in older:
        with suppress(SoftfloatError):
            return version, job(version)
    return newest, job(newest)


def _compiler(name: str, version: int) -> list[str] | None:
    if name == "clspv":
        return find_clspv() if clspv_llvm() == version else None
    return [path] if (path := find_tool(name, version)) else None


def clspv_llvm() -> int | None:
    """Returns the version of the LLVM in the user's clspv, if there is one and it tells."""
    return _stated_version(*command) if (command := find_clspv()) else None


@cache
def _on_path(tool: str, path: str | None) -> dict[int, str]:
    found = {n: at for n in range(7, NEWEST + 1) if (at := shutil.which(f"{tool}-{n}", path=path))}
    plain = shutil.which(tool, path=path)
    is_another = plain and not any(map(Path(plain).samefile, found.values()))
    if plain and is_another and (version := _stated_version(plain)):
        found.setdefault(version, plain)
    return found


@cache
def _stated_version(*command: str) -> int | None:
    with suppress(SoftfloatError):
        if said := re.search(rb"version (\d+)\.", run_tool([*command, "--version"], command[0])):
            return int(said[1])
    return None


def in_a_child(expression: str) -> list[str]:
    """Returns a command that prints an expression of llvmlite's, where a crash does no harm."""
    return [sys.executable, "-P", "-c", _CHILD.format(expression)]


def run_tool(
    command: list[str], failure: str, data: bytes = b"", timeout: float = TIMEOUT
) -> bytes:
    """Returns a tool's output. If the tool is our own stand-in for clspv, it rewrites nothing."""
    environment = environment_without_rewriting()
    try:
        done = subprocess.run(
            command, input=data, capture_output=True, timeout=timeout, check=False, env=environment
        )
    except subprocess.TimeoutExpired:
        raise SoftfloatError(f"{failure}: no answer in {timeout:g} s") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").split("PLEASE submit")[0].strip()[:2000]
        crashed = f"it crashed with signal {-done.returncode}. " if done.returncode < 0 else ""
        raise SoftfloatError(f"{failure}: {crashed}{said}".rstrip())
    return done.stdout
