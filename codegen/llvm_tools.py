"""LLVM as a referee, and as a translator between text and bitcode."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import llvmlite.binding as llvm

from softfloat.errors import SoftfloatError
from softfloat.files import PathLike

VERSION: int = llvm.llvm_version_info[0]
TIMEOUT = 600
MAX_MODULE = 256 << 20
T = TypeVar("T")

# Otherwise a broken module that has debug information aborts the process while it is parsed.
llvm.set_option("softfloat", "-disable-auto-upgrade-debug-info")

# Run in a child process, where LLVM may crash, and drops invalid debug information as llvm-as does.
_CONVERT = """
import sys, llvmlite.binding as llvm
data = sys.stdin.buffer.read()
try:
    sys.stdout.buffer.write({})
except RuntimeError as error:
    sys.exit(str(error))
"""
_DISASSEMBLE = _CONVERT.format("str(llvm.parse_bitcode(data)).encode()")
_ASSEMBLE = _CONVERT.format("llvm.parse_assembly(data.decode()).as_bitcode()")
_LLVM_23 = re.compile(r" (?:f0x[0-9A-Fa-f]+|[-+](?:inf|[qs]?nan))\b| denormal_fpenv\(")


def parse(text: str, name: str) -> Any:
    """The module, if this LLVM or one on PATH accepts it.

    A kernel's call of another, which only older LLVMs allow, comes back as a `spir_func` call.
    """
    if "\0" in text:
        raise SoftfloatError(f"{name} is neither LLVM bitcode nor LLVM text in UTF-8")
    readable = re.sub("call (?:spir|amdgpu|ptx)_kernel ", "call spir_func   ", _readable(text))
    try:
        return _verified(readable, name)
    except SoftfloatError as error:
        complaint = str(error)
    if version := _newer_version(text):
        raise SoftfloatError(f"{_too_new(name, version)}\n{complaint}")
    # The bitcode reader upgrades much that the text parser has forgotten.
    for bitcode in _assembled_elsewhere(text, readable, "error:" not in complaint):
        with suppress(RuntimeError):
            return _named_in_utf8(_read(llvm.parse_bitcode, bitcode), name)
    version = text_version(text)
    if "no longer supported" in complaint or not (version is None or can_assemble(version)):
        tool = f"llvm-as-{version or 'N'}"
        complaint += f"\nIf the LLVM that wrote this accepts it, put its {tool} on PATH"
    raise SoftfloatError(complaint)


def _readable(text: str) -> str:
    # LLVM 22 has dropped this name, but reads its number.
    text = text.replace("DW_CC_LLVM_OpenCLKernel", "199".ljust(23))
    # For each instruction LLVM looks back for its line's start. A CR ends that search, and is not
    # counted as a line.
    if any(len(line) > 4096 and line.count("=") > 100 for line in text.split("\n")):
        text = re.sub(
            r'"[^"]*"|;[^\r\n]*|/\*(?s:.*?)\*/|([^";/]+)',
            lambda piece: re.sub("[ \t]", "\r", piece[1]) if piece[1] else piece[0],
            text,
        )
    return text.encode(errors="replace").decode()


def _read(reader: Callable[..., Any], data: str | bytes) -> Any:
    """In a context of its own, so that the module's type names are not changed."""
    context = llvm.create_context()
    module = reader(data, context)
    # Keeps the garbage collector from destroying the context before its module.
    weakref.finalize(module, id, context)
    return module


def _verified(text: str, name: str) -> Any:
    try:
        module = _read(llvm.parse_assembly, text)
    except (RuntimeError, UnicodeDecodeError) as error:
        message = _said(error).removeprefix("LLVM IR parsing error\n").replace("<string>", name, 1)
        raise SoftfloatError(message.rstrip()[:2000]) from None
    try:
        module.verify()
    except (RuntimeError, UnicodeDecodeError) as error:
        message = _said(error).rstrip()[:2000]
        raise SoftfloatError(f"{name}{_line_of(message, text)}: {message}") from None
    return _named_in_utf8(module, name)


def _named_in_utf8(module: Any, name: str) -> Any:
    try:
        for value in (*module.functions, *module.global_variables):
            str(value.name)
    except UnicodeDecodeError as error:
        raise SoftfloatError(
            f"{name}: llvmlite needs names in UTF-8: {_said(error)[:2000]}"
        ) from None
    return module


def _assembled_elsewhere(text: str, readable: str, is_parsed: bool) -> Iterator[bytes]:
    if is_parsed and (bitcode := _without_bad_debug_information(readable)):
        yield bitcode
    for version in _versions("llvm-as", None)[:-1]:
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


def _said(error: Exception) -> str:
    """LLVM's message, which llvmlite fails to decode if it quotes bytes that are not UTF-8."""
    return (
        error.object.decode(errors="replace")
        if isinstance(error, UnicodeDecodeError)
        else str(error)
    )


def _line_of(message: str, text: str) -> str:
    """The verifier names no line, but quotes instructions, which may occur only once."""
    for quoted in filter(None, map(str.strip, message.splitlines()[1:])):
        before, *after = text.split(quoted.split(", !")[0].split(" #")[0])
        if len(after) == 1:
            return f":{before.count(chr(10)) + 1}"
    return ""


def text_of(module: str | bytes, name: str) -> tuple[str, int | None, list[str]]:
    """A module's text, its LLVM version if bitcode tells, and notes for the user."""
    if not isinstance(module, str | bytes):
        raise SoftfloatError("rewrite takes a module's text or bitcode, or its Path")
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
    version, text = _by_the_oldest("llvm-dis", writer, partial(disassemble, module, name))
    if version == writer:
        return text, version, []
    cause = f"llvm-dis-{writer} is not on PATH" if writer else "the bitcode does not name its LLVM"
    return text, version, [f"{cause}, so the output is in LLVM {version}'s dialect"]


def oldest_reader(text: str, writer: int | None) -> int:
    """The oldest LLVM at hand that reads the text, of those no older than its writer."""
    versions = _versions("llvm-as", writer)
    if versions[0] in (writer, VERSION):
        return versions[0]
    return _by_the_oldest("llvm-as", writer, partial(assemble, text))[0]


def _by_the_oldest(tool: str, writer: int | None, job: Callable[[int], T]) -> tuple[int, T]:
    *older, newest = _versions(tool, writer)
    for version in older:
        with suppress(SoftfloatError):
            return version, job(version)
    return newest, job(newest)


def _versions(tool: str, writer: int | None) -> list[int]:
    """Those on PATH from the writer's up, and then llvmlite's."""
    older = [n for n in sorted(_on_path(tool, os.getenv("PATH"))) if (writer or 0) <= n < VERSION]
    return [*older, writer if writer and writer > VERSION and find_tool(tool, writer) else VERSION]


def is_bitcode(data: bytes) -> bool:
    return data.startswith((b"BC\xc0\xde", b"\xde\xc0\x17\x0b"))


def bitcode_version(data: bytes) -> int | None:
    """Bitcode starts with its producer, such as LLVM15.0.6, in 6-bit characters."""
    alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
    bits = int.from_bytes(data[:64], "little")
    for offset in range(6):
        characters = "".join(alphabet[bits >> at & 63] for at in range(offset, 512, 6))
        if match := re.search(r"LLVM(\d+)\.", characters):
            return int(match[1])
    return None


def text_version(text: str) -> int | None:
    """As far as the text tells: clang signs its work, and typed pointers ended with LLVM 15."""
    if match := re.search(r"clang version (\d{1,3})\.", text):
        return int(match[1])
    typed = re.search(r"^[ \t]*(define|%\S+ =) [^\"\n;]*[\w)>\]]\*", text, re.MULTILINE)
    return 15 if typed else None


def find_tool(name: str, version: int | None) -> str | None:
    """None for llvmlite's own version, which needs no tool."""
    if version is None or version == VERSION:
        return None
    return _on_path(name, os.getenv("PATH")).get(version)


@cache
def _on_path(tool: str, path: str | None) -> dict[int, str]:
    found = {n: at for n in range(7, VERSION + 9) if (at := shutil.which(f"{tool}-{n}", path=path))}
    plain = shutil.which(tool, path=path)
    if plain and not any(map(Path(plain).samefile, found.values())):
        with suppress(SoftfloatError):
            if said := re.search(rb"version (\d+)\.", run_tool([plain, "--version"], tool)):
                found.setdefault(int(said[1]), plain)
    return found


def disassemble(data: bytes, name: str, version: int) -> str:
    tool = find_tool("llvm-dis", version)
    command = [tool, "-o", "-"] if tool else [sys.executable, "-P", "-c", _DISASSEMBLE]
    printed = run_tool(command, f"cannot read the bitcode in {name}", data)
    if not tool:  # llvmlite adds this attribute to intrinsics, and LLVM 22.0 and older reject it
        added = rb"(?m)^((?:attributes |; Function Attrs:).*) nocreateundeforpoison"
        printed = re.sub(added, rb"\1", printed)
    return printed.decode(errors="surrogateescape")


def can_assemble(version: int | None) -> bool:
    return version == VERSION or find_tool("llvm-as", version) is not None


def assemble(text: str, version: int | None = None) -> bytes:
    if version in (None, VERSION):
        readable = _readable(text)
        try:
            return bytes(_verified(readable, f"the module, for LLVM {VERSION}").as_bitcode())
        except SoftfloatError:
            if bitcode := _without_bad_debug_information(readable):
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


def _without_bad_debug_information(readable: str) -> bytes | None:
    """The bitcode, if nothing else is wrong with the module."""
    if "Debug Info Version" in readable:
        with suppress(SoftfloatError, RuntimeError):
            bitcode = run_tool([sys.executable, "-P", "-c", _ASSEMBLE], "", readable.encode())
            _read(llvm.parse_bitcode, bitcode).verify()
            return bitcode
    return None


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
