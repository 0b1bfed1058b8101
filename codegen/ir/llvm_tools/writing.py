"""Writes a module for the LLVM that is to read it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from softfloat.codegen.ir.bitcode import BitcodeTarget, bitcode_target
from softfloat.codegen.ir.llvm_tools.newer import brought_down
from softfloat.codegen.ir.llvm_tools.toolchain import (
    VERSION,
    by_the_oldest,
    find_tool,
    run_tool,
    tools_for,
    translator,
    versions_from,
)
from softfloat.codegen.ir.llvm_tools.verifying import (
    made_readable,
    verified,
    without_bad_debug_information,
)
from softfloat.errors import SoftfloatError
from softfloat.system.files import PathLike


def output_format(
    path: PathLike, given: str | None, known: Sequence[str], version: int | None
) -> str:
    kind = given or Path(path).suffix.lower()[1:] or "ll"
    if kind not in known:
        raise SoftfloatError(
            f"cannot write {path} as {kind!r}: give --format, one of {', '.join(known)}"
        )
    if version is not None and kind != "bc":
        raise SoftfloatError("--llvm is for bitcode output; text is read by every version")
    return kind


def for_the_oldest_reader(text: str, writer: int | None) -> tuple[int, bytes]:
    """Returns the version and the bitcode of the LLVM at hand that is nearest to the writer.

    That is the oldest which is no older than the writer, or else llvmlite's: later ones read it.
    """
    first = versions_from("llvm-as", writer)[0]
    if first > VERSION:
        with suppress(SoftfloatError):
            return first, assemble(text, first)
        first = VERSION
    if first in (writer, VERSION):
        return first, assemble(text, first)
    return by_the_oldest("llvm-as", writer, partial(assemble, text))


def assemble(text: str, version: int | None = None) -> bytes:
    """Returns the bitcode of one LLVM, which by default is llvmlite's."""
    if version is None or version == VERSION:
        return _by_llvmlite(text)
    bitcode = by_a_tool(text, version)
    if not find_tool("llvm-as", version):
        stated, written = text_target(text), bitcode_target(bitcode)
        if stated.triple != written.triple or stated.datalayout not in ("", written.datalayout):
            raise SoftfloatError(
                f"bitcode for LLVM {version} needs llvm-as-{version} on PATH, since the compiler "
                f"of that LLVM would give the module its own target, {written.triple}"
            )
    return bitcode


def by_a_tool(text: str, version: int) -> bytes:
    """Returns the bitcode that a program of that LLVM writes, perhaps for a target of its own."""
    if (command := translator("llvm-as", version, text_target(text).triple)) is None:
        needed = tools_for("llvm-as", version)
        raise SoftfloatError(f"bitcode for LLVM {version} needs {needed} on PATH")
    # A module with no pointers should link with those that have typed ones.
    if version == 15 and not re.search(r"(?<![%@.])\bptr\b", text):
        command.append("-opaque-pointers=0")
    data = text.encode(errors="surrogateescape")
    return run_tool(command, f"{command[0]} refuses the module", data)


def text_target(text: str) -> BitcodeTarget:
    stated = dict(re.findall(r'(?m)^[ \t]*target\s+(triple|datalayout)\s*=\s*"([^"]*)"', text))
    return BitcodeTarget(**stated)


def _by_llvmlite(text: str) -> bytes:
    readable = made_readable(text)
    try:
        return bytes(verified(readable, f"the module, for LLVM {VERSION}").as_bitcode())
    except SoftfloatError as error:
        if bitcode := without_bad_debug_information(readable):
            return bitcode
        older, writer = brought_down(text)
        if older != text:
            return _by_llvmlite(older)
        advice = f"\nWrite text, or put {tools_for('llvm-as', writer)} on PATH" if writer else ""
        raise SoftfloatError(f"{error}{advice}") from None
