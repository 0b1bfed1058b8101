"""Reads a module's text or bitcode, if any LLVM at hand accepts it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import llvmlite.binding as llvm

from softfloat.codegen.ir.llvm_tools.toolchain import (
    VERSION,
    bitcode_version,
    by_the_oldest,
    can_assemble,
    find_tool,
    in_a_child,
    run_tool,
    text_version,
    versions_from,
)
from softfloat.codegen.ir.llvm_tools.verifying import (
    in_own_context,
    made_readable,
    named_in_utf8,
    verified,
    without_bad_debug_information,
)
from softfloat.codegen.ir.llvm_tools.writing import assemble
from softfloat.codegen.ir.module import KERNEL_CONVENTIONS, Module
from softfloat.errors import SoftfloatError

MAX_MODULE = 256 << 20
_LLVM_23 = re.compile(r" (?:f0x[0-9A-Fa-f]+|[-+](?:inf|[qs]?nan))\b| denormal_fpenv\(")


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
    if writer and writer > VERSION and not find_tool("llvm-dis", writer):
        raise SoftfloatError(_too_new(name, writer))
    version, text = by_the_oldest("llvm-dis", writer, partial(disassemble, module, name))
    if version == writer:
        return text, version, []
    cause = f"llvm-dis-{writer} is not on PATH" if writer else "the bitcode does not name its LLVM"
    return text, version, [f"{cause}, so the output is in LLVM {version}'s dialect"]


def is_bitcode(data: bytes) -> bool:
    return data.startswith((b"BC\xc0\xde", b"\xde\xc0\x17\x0b"))


def disassemble(data: bytes, name: str, version: int) -> str:
    tool = find_tool("llvm-dis", version)
    command = [tool, "-o", "-"] if tool else in_a_child("str(llvm.parse_bitcode(data)).encode()")
    printed = run_tool(command, f"cannot read the bitcode in {name}", data)
    text = printed.decode(errors="surrogateescape")
    # llvmlite adds this attribute to intrinsics, and LLVM 22.0 and older reject it.
    return text if tool else str(Module.parse(text).without(["nocreateundeforpoison"]))


def parse(text: str, name: str) -> Any:
    """Returns llvmlite's module for the text, if its LLVM or one on PATH accepts that.

    A kernel's call of another, which only older LLVMs allow, comes back as a `spir_func` call.
    """
    if "\0" in text:
        raise SoftfloatError(f"{name} is neither LLVM bitcode nor LLVM text in UTF-8")
    readable = made_readable(text)
    for convention in KERNEL_CONVENTIONS:
        readable = readable.replace(f"call {convention} ", "call spir_func   ")
    try:
        return verified(readable, name)
    except SoftfloatError as error:
        complaint = str(error)
    if version := _newer_version(text):
        raise SoftfloatError(f"{_too_new(name, version)}\n{complaint}")
    # The bitcode reader upgrades much that the text parser has forgotten.
    for bitcode in _assembled_elsewhere(text, readable, "error:" not in complaint):
        with suppress(RuntimeError):
            return named_in_utf8(in_own_context(llvm.parse_bitcode, bitcode), name)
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


def _newer_version(text: str) -> int | None:
    version = text_version(text) or 0
    return version if version > VERSION else 23 if VERSION < 23 and _LLVM_23.search(text) else None


def _too_new(name: str, version: int) -> str:
    return (
        f"{name} was written by LLVM {version}, and the LLVM {VERSION} in llvmlite cannot read it: "
        f"compile it with LLVM {VERSION} or older"
    )
