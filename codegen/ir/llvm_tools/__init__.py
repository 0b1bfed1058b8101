"""Has LLVM verify modules, and translate between text and bitcode."""

from softfloat.codegen.ir.bitcode import bitcode_version, is_bitcode
from softfloat.codegen.ir.llvm_tools.reading import MAX_MODULE, parse, text_of, verify
from softfloat.codegen.ir.llvm_tools.toolchain import (
    TIMEOUT,
    VERSION,
    can_assemble,
    find_tool,
    run_tool,
    text_version,
    tools_for,
)
from softfloat.codegen.ir.llvm_tools.writing import assemble, for_the_oldest_reader, output_format

__all__ = [
    "MAX_MODULE",
    "TIMEOUT",
    "VERSION",
    "assemble",
    "bitcode_version",
    "can_assemble",
    "find_tool",
    "for_the_oldest_reader",
    "is_bitcode",
    "output_format",
    "parse",
    "run_tool",
    "text_of",
    "text_version",
    "tools_for",
    "verify",
]
