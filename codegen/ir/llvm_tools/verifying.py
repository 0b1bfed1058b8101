"""Verifies a module with llvmlite's own LLVM, and words its complaints."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import llvmlite.binding as llvm

from softfloat.codegen.ir.llvm_tools.toolchain import in_a_child, run_tool
from softfloat.codegen.ir.module import Module
from softfloat.errors import SoftfloatError

# Otherwise a broken module that has debug information aborts the process while it is parsed.
llvm.set_option("softfloat", "-disable-auto-upgrade-debug-info")


def made_readable(text: str) -> str:
    """Returns text that means the same, and that llvmlite reads, in linear time."""
    # LLVM 22 has dropped this name, but reads its number.
    text = text.replace("DW_CC_LLVM_OpenCLKernel", "199".ljust(23))
    # For each instruction LLVM looks back for its line's start. A CR ends that search, and is not
    # counted as a line.
    if any(line.count("=") > 100 for line in text.split("\n") if len(line) > 4096):
        text = "\r".join(str(Module([statement])) for statement in Module.parse(text).statements)
    return text.encode(errors="replace").decode()


def verified(text: str, name: str) -> Any:
    """Returns llvmlite's module for valid text, and raises LLVM's complaint for any other."""
    try:
        module = in_own_context(llvm.parse_assembly, text)
    except (RuntimeError, UnicodeDecodeError) as error:
        message = (
            said_by(error).removeprefix("LLVM IR parsing error\n").replace("<string>", name, 1)
        )
        raise SoftfloatError(message.rstrip()[:2000]) from None
    try:
        module.verify()
    except (RuntimeError, UnicodeDecodeError) as error:
        message = said_by(error).rstrip()[:2000]
        raise SoftfloatError(f"{name}{_line_of(message, text)}: {message}") from None
    return module


def without_bad_debug_information(readable: str) -> bytes | None:
    """Drops invalid debug information as llvm-as does, and returns bitcode if the rest is valid."""
    if "Debug Info Version" in readable:
        with suppress(SoftfloatError, RuntimeError):
            bitcode = run_tool(
                in_a_child("llvm.parse_assembly(data.decode()).as_bitcode()"), "", readable.encode()
            )
            in_own_context(llvm.parse_bitcode, bitcode).verify()
            return bitcode
    return None


def in_own_context(reader: Callable[..., Any], data: str | bytes) -> Any:
    """Reads a module in a context of its own, so that its types keep their names."""
    context = llvm.create_context()
    module = reader(data, context)
    # Keeps the garbage collector from destroying the context before its module.
    weakref.finalize(module, id, context)
    return module


def require_names_in_utf8(module: Any, text: str, name: str) -> None:
    """Refuses the module of that text if an escape in a symbol's name is not UTF-8."""
    if '@"' not in text or "\\" not in text:
        return
    try:
        for value in (*module.functions, *module.global_variables):
            str(value.name)
    except UnicodeDecodeError as error:
        raise SoftfloatError(
            f"{name}: llvmlite needs names in UTF-8: {said_by(error)[:2000]}"
        ) from None


def said_by(error: Exception) -> str:
    """Returns LLVM's message. llvmlite cannot decode one that quotes bytes outside UTF-8."""
    return (
        error.object.decode(errors="replace")
        if isinstance(error, UnicodeDecodeError)
        else str(error)
    )


def _line_of(message: str, text: str) -> str:
    """Returns ":LINE" if an instruction that the verifier quotes occurs just once, and else ""."""
    for quoted in filter(None, map(str.strip, message.splitlines()[1:])):
        before, *after = text.split(quoted.split(", !")[0].split(" #")[0])
        if len(after) == 1:
            return f":{before.count(chr(10)) + 1}"
    return ""
