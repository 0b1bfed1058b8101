"""Writes a module for the LLVM that is to read it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from softfloat.codegen.ir.llvm_tools.toolchain import (
    VERSION,
    by_the_oldest,
    find_tool,
    run_tool,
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


def oldest_reader(text: str, writer: int | None) -> int:
    """Returns the oldest LLVM at hand that reads the text, and is no older than its writer."""
    versions = versions_from("llvm-as", writer)
    if versions[0] in (writer, VERSION):
        return versions[0]
    return by_the_oldest("llvm-as", writer, partial(assemble, text))[0]


def assemble(text: str, version: int | None = None) -> bytes:
    if version in (None, VERSION):
        readable = made_readable(text)
        try:
            return bytes(verified(readable, f"the module, for LLVM {VERSION}").as_bitcode())
        except SoftfloatError:
            if bitcode := without_bad_debug_information(readable):
                return bitcode
            raise
    if (tool := find_tool("llvm-as", version)) is None:
        raise SoftfloatError(f"bitcode for LLVM {version} needs llvm-as-{version} on PATH")
    # A module with no pointers should link with those that have typed ones.
    typed = (
        ["-opaque-pointers=0"]
        if version == 15 and not re.search(r"(?<![%@.])\bptr\b", text)
        else []
    )
    data = text.encode(errors="surrogateescape")
    return run_tool([tool, *typed, "-o", "-"], f"{tool} refuses the module", data)
