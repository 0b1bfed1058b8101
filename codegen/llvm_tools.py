"""LLVM as a referee, and as a translator between text and bitcode."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from softfloat.errors import SoftfloatError
from softfloat.files import PathLike

VERSION: int = llvm.llvm_version_info[0]
TIMEOUT = 600
MAX_MODULE = 256 << 20

# Otherwise a broken module that has debug information aborts the process while it is parsed.
llvm.set_option("softfloat", "-disable-auto-upgrade-debug-info")

_DISASSEMBLE = """
import sys, llvmlite.binding as llvm
try:
    sys.stdout.buffer.write(str(llvm.parse_bitcode(sys.stdin.buffer.read())).encode())
except RuntimeError as error:
    sys.exit(str(error))
"""


def parse(text: str, name: str) -> Any:
    """The verified module, in a context of its own so that its type names are not changed."""
    # LLVM 22 has dropped this name, but reads its number.
    readable = (
        text.replace("DW_CC_LLVM_OpenCLKernel", "199".ljust(23)).encode(errors="replace").decode()
    )
    if "\0" in readable:
        raise SoftfloatError(f"{name} is neither LLVM bitcode nor LLVM text in UTF-8")
    context = llvm.create_context()
    try:
        module = llvm.parse_assembly(readable, context)
    except (RuntimeError, UnicodeDecodeError) as error:
        message = _said(error).removeprefix("LLVM IR parsing error\n").replace("<string>", name, 1)
        if "no longer supported" not in message:
            raise SoftfloatError(message.rstrip()[:2000]) from None
        # Old constant expressions are gone from the text, but the bitcode reader upgrades them.
        if (version := text_version(text)) in (None, VERSION) or not can_assemble(version):
            advice = "Reading this needs the llvm-as-N of the LLVM that wrote it on PATH"
            raise SoftfloatError(f"{message.rstrip()[:2000]}\n{advice}") from None
        module = llvm.parse_bitcode(assemble(text, version), context)
    # Keeps the garbage collector from destroying the context before its module.
    weakref.finalize(module, id, context)
    try:
        module.verify()
        for value in (*module.functions, *module.global_variables):
            str(value.name)
    except RuntimeError as error:
        raise SoftfloatError(
            f"{name}{_line_of(str(error), text)}: {str(error).rstrip()[:2000]}"
        ) from None
    except UnicodeDecodeError as error:
        raise SoftfloatError(
            f"{name}: llvmlite needs names in UTF-8: {_said(error)[:2000]}"
        ) from None
    return module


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
        raise SoftfloatError("rewrite takes a module's text or bitcode, such as path.read_bytes()")
    if len(module) > MAX_MODULE:
        raise SoftfloatError(f"{name} is larger than the limit of {MAX_MODULE >> 20} MiB")
    if not module.strip():
        raise SoftfloatError(f"{name} is empty")
    if isinstance(module, str):
        return module.removeprefix("\ufeff"), None, []
    if module.startswith(b"\x03\x02\x23\x07"):
        raise SoftfloatError(f"{name} is SPIR-V: translate it first, with llvm-spirv -r")
    if not is_bitcode(module):
        return module.decode("utf-8-sig", "surrogateescape"), None, []
    version = bitcode_version(module)
    tool = find_tool("llvm-dis", version)
    text = disassemble(module, name, tool)
    if tool or version in (None, VERSION):
        return text, version, []
    note = f"llvm-dis-{version} is not on PATH, so the output is in LLVM {VERSION}'s dialect"
    return text, VERSION, [note]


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
    if match := re.search(r"clang version (\d+)\.", text):
        return int(match[1])
    return 15 if re.search(r"^\s*(define|%\S+ =) [^\"\n;]*[\w)>\]]\*", text, re.MULTILINE) else None


def find_tool(name: str, version: int | None) -> str | None:
    if version is None or version == VERSION:
        return None
    if path := shutil.which(f"{name}-{version}"):
        return path
    path = shutil.which(name)
    return (
        path
        if path and f"version {version}.".encode() in run_tool([path, "--version"], name)
        else None
    )


def disassemble(data: bytes, name: str, tool: str | None) -> str:
    """In a child process, because corrupt bitcode can crash LLVM."""
    command = [tool, "-o", "-"] if tool else [sys.executable, "-P", "-c", _DISASSEMBLE]
    text = run_tool(command, f"cannot read the bitcode in {name}", data).decode(
        errors="surrogateescape"
    )
    # llvmlite adds this attribute to intrinsics, and LLVM 22.0 and older reject it.
    return (
        text
        if tool
        else re.sub(
            r"^((?:attributes |; Function Attrs:).*) nocreateundeforpoison",
            r"\1",
            text,
            flags=re.MULTILINE,
        )
    )


def can_assemble(version: int | None) -> bool:
    return version == VERSION or find_tool("llvm-as", version) is not None


def assemble(text: str, version: int | None = None) -> bytes:
    if version in (None, VERSION):
        return bytes(parse(text, "the module").as_bitcode())
    if (tool := find_tool("llvm-as", version)) is None:
        raise SoftfloatError(f"bitcode for LLVM {version} needs llvm-as-{version} on PATH")
    # A module with no pointers should link with those that have typed ones.
    typed = ["-opaque-pointers=0"] * (version == 15 and not re.search(r"\bptr\b", text))
    data = text.encode(errors="surrogateescape")
    return run_tool([tool, *typed, "-o", "-"], f"{tool} refuses the module", data)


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
        crashed = f"it crashed with signal {-done.returncode}. " * (done.returncode < 0)
        raise SoftfloatError(f"{failure}: {crashed}{said}".rstrip())
    return done.stdout
