"""LLVM modules that several test files use."""

from softfloat.codegen.ir import llvm_tools
from tests.support import DATA

MODULES = sorted((DATA / "ir").iterdir())


def text_of(path):
    return llvm_tools.text_of(path.read_bytes(), path.name)[0]


def function(body, declarations="", kind="float"):
    return f"{declarations}\ndefine {kind} @f({kind} %a, {kind} %b) {{\n  {body}\n  ret {kind} %r\n}}\n"
