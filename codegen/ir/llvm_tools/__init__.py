"""Has LLVM verify modules, and translate between text and bitcode."""

from softfloat.codegen.ir.llvm_tools.reading import MAX_MODULE, is_bitcode, parse, text_of
from softfloat.codegen.ir.llvm_tools.toolchain import (
    TIMEOUT,
    VERSION,
    bitcode_version,
    can_assemble,
    find_tool,
    run_tool,
    text_version,
)
from softfloat.codegen.ir.llvm_tools.writing import assemble, oldest_reader, output_format

__all__ = [
    "MAX_MODULE",
    "TIMEOUT",
    "VERSION",
    "assemble",
    "bitcode_version",
    "can_assemble",
    "find_tool",
    "is_bitcode",
    "oldest_reader",
    "output_format",
    "parse",
    "run_tool",
    "text_of",
    "text_version",
]
