"""Reads a module's text or bitcode, if any LLVM at hand accepts it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from softfloat.codegen.ir.bitcode import BitcodeTarget, bitcode_target, bitcode_version, is_bitcode
from softfloat.codegen.ir.llvm_tools.newer import Stumble, brought_down
from softfloat.codegen.ir.llvm_tools.toolchain import (
    VERSION,
    by_the_oldest,
    can_assemble,
    find_tool,
    in_a_child,
    newer_versions,
    run_tool,
    text_version,
    tools_for,
    translator,
    versions_from,
)
from softfloat.codegen.ir.llvm_tools.verifying import (
    in_own_context,
    made_readable,
    require_names_in_utf8,
    verified,
    without_bad_debug_information,
)
from softfloat.codegen.ir.llvm_tools.writing import assemble, by_a_tool, text_target
from softfloat.codegen.ir.module import KERNEL_CONVENTIONS, Module
from softfloat.errors import SoftfloatError

MAX_MODULE = 256 << 20
# A newer LLVM may have changed the rules for these, so llvmlite's complaint proves nothing.
_CHANGING_RULES = re.compile("intrinsic|attribute|metadata", re.IGNORECASE)


class TooNew(SoftfloatError):
    """This is raised for text of a newer LLVM that may be valid, though llvmlite refuses it."""

    def __init__(self, message: str, version: int | None = None) -> None:
        super().__init__(message)
        self.version = version


class Verdict(NamedTuple):
    """This is what verifying found out about text that it does not refuse."""

    newer: int | None = None  # the LLVM that the text needs, if that is newer than llvmlite's
    doubt: str | None = None  # why no LLVM at hand could verify it


def text_of(module: str | bytes, name: str) -> tuple[str, int | None, list[str]]:
    """Returns a module's text, its LLVM version if bitcode tells it, and notes for the user."""
    if len(module) > MAX_MODULE:
        raise SoftfloatError(f"{name} is larger than the limit of {MAX_MODULE >> 20} MiB")
    if not module.strip():
        raise SoftfloatError(f"{name} is empty")
    if isinstance(module, str):
        return module.removeprefix("\ufeff"), None, []
    if not is_bitcode(module):
        return module.decode("utf-8-sig", "surrogateescape"), None, []
    writer = bitcode_version(module)
    if writer and writer > VERSION and not any(newer_versions("llvm-dis", writer)):
        raise SoftfloatError(
            f"{name} is bitcode of LLVM {writer}: to read it, put "
            f"{tools_for('llvm-dis', writer)} on PATH, or give the module as text"
        )
    version, text = by_the_oldest("llvm-dis", writer, partial(disassemble, module, name))
    if version == writer:
        return text, version, []
    cause = f"llvm-dis-{writer} is not on PATH" if writer else "the bitcode does not name its LLVM"
    return text, version, [f"{cause}, so the output is in LLVM {version}'s dialect"]


def disassemble(data: bytes, name: str, version: int) -> str:
    is_by_compiler = version > VERSION and not find_tool("llvm-dis", version)
    target = bitcode_target(data) if is_by_compiler else BitcodeTarget()
    tool = translator("llvm-dis", version, target.triple)
    command = tool or in_a_child("str(llvm.parse_bitcode(data)).encode()")
    printed = run_tool(command, f"cannot read the bitcode in {name}", data)
    text = printed.rstrip(b"\0").decode(errors="surrogateescape")  # clspv pads its output
    if is_by_compiler:
        return _with_target(text, target)
    # llvmlite adds this attribute to intrinsics, and LLVM 22.0 and older reject it.
    return text if tool else str(Module.parse(text).without(["nocreateundeforpoison"]))


def _with_target(text: str, target: BitcodeTarget) -> str:
    """Gives a module its own target back, where a compiler has printed it with another."""
    if text_target(text) == target:
        return text
    module, parts = Module.parse(text), target._asdict()
    changes = {
        line: [replace(line, rest=f' {part} = "{parts[part]}"')] if parts[part] else []
        for part in parts
        if (line := module.named.get(part))
    }
    return str(module.replaced(changes))


def verify(text: str, name: str) -> Verdict:
    """Refuses text that is invalid. Unlike `parse`, it takes what only a newer LLVM can read."""
    try:
        module, newer = _parsed(text, name)
    except TooNew as error:
        if (version := next(newer_versions("llvm-as", error.version), None)) is None:
            return Verdict(error.version, doubt=str(error))
        try:
            by_a_tool(text, version)
        except SoftfloatError as refusal:
            raise SoftfloatError(str(refusal).replace("<stdin>", name)) from None
        return Verdict(version)
    except SoftfloatError:
        for version in newer_versions("llvm-as", None):  # text need not say which LLVM printed it
            with suppress(SoftfloatError):
                by_a_tool(text, version)
                return Verdict(version)
        raise
    require_names_in_utf8(module, text, name)  # a newer LLVM would accept any name
    return Verdict(newer)


def parse(text: str, name: str) -> Any:
    """Returns llvmlite's module for the text of any LLVM, or refuses what it cannot keep.

    A kernel's call of another, which only older LLVMs allow, comes back as a `spir_func` call.
    """
    module, _ = _parsed(text, name)
    require_names_in_utf8(module, text, name)
    return module


def _parsed(text: str, name: str) -> tuple[Any, int | None]:
    """Returns llvmlite's module, and the LLVM that wrote the text if that is newer."""
    if "\0" in text:
        raise SoftfloatError(f"{name} is neither LLVM bitcode nor LLVM text in UTF-8")
    try:
        return verified(_readable(text), name), None
    except SoftfloatError as error:
        complaint = str(error)
    older, writer = brought_down(text)
    if older != text:
        try:
            return verified(_readable(older), name), writer
        except SoftfloatError as error:
            complaint = str(error)
    if writer is None:
        return _upgraded(text, name, complaint), None
    if "error:" not in complaint and (bitcode := without_bad_debug_information(_readable(older))):
        return in_own_context(llvm.parse_bitcode, bitcode), writer
    if not _may_be_newer_syntax(complaint):
        raise SoftfloatError(complaint)
    raise TooNew(
        f"{name} is from LLVM {writer}, and the LLVM {VERSION} in llvmlite cannot read this part "
        f"of it:\n{complaint}",
        writer,
    )


def _readable(text: str) -> str:
    readable = made_readable(text)
    for convention in KERNEL_CONVENTIONS:
        readable = readable.replace(f"call {convention} ", "call spir_func   ")
    return readable


def _may_be_newer_syntax(complaint: str) -> bool:
    """Tells a complaint about a word or a rule from one about, say, an undefined value."""
    if stumble := Stumble.of(complaint):
        return bool(stumble.word) or stumble.after.startswith(("(", "#"))
    return "error:" not in complaint and bool(_CHANGING_RULES.search(complaint))


def _upgraded(text: str, name: str, complaint: str) -> Any:
    """Returns llvmlite's module for text that only an older LLVM accepts, or else complains."""
    # The bitcode reader upgrades much that the text parser has forgotten.
    for bitcode in _assembled_elsewhere(text, _readable(text), "error:" not in complaint):
        with suppress(RuntimeError):
            return in_own_context(llvm.parse_bitcode, bitcode)
    version = text_version(text)
    if "no longer supported" in complaint or not (version is None or can_assemble(version)):
        tool = f"llvm-as-{version or 'N'}"
        complaint += f"\nIf the LLVM that wrote this accepts it, put its {tool} on PATH"
    raise SoftfloatError(complaint)


def _assembled_elsewhere(text: str, readable: str, is_parsed: bool) -> Iterator[bytes]:
    if is_parsed and (bitcode := without_bad_debug_information(readable)):
        yield bitcode
    for version in versions_from("llvm-as", None)[:-1]:
        with suppress(SoftfloatError):
            yield assemble(text, version)
