"""Runs LLVM's passes on a module's text, and keeps the text readable by the LLVM that wrote it."""

from __future__ import annotations

import re
from dataclasses import dataclass

import llvmlite.binding as llvm

from softfloat.codegen.ir.llvm_tools import dialects
from softfloat.codegen.ir.llvm_tools.reading import parse
from softfloat.codegen.ir.llvm_tools.toolchain import VERSION, find_tool, run_tool
from softfloat.codegen.ir.module import Module

# Each pass as `opt` names it, and as llvmlite does.
_PASSES = {
    "always-inline": "always_inliner",
    "dce": "aggressive_dce",
    "instnamer": "instruction_namer",
    "lcssa": "lcssa",
    "loop-rotate": "loop_rotate",
    "loop-simplify": "loop_simplify",
    "loop-unroll": "loop_unroll",
    "sccp": "sccp",
    "simplifycfg": "simplify_cfg",
    "sroa": "sroa",
}
_PROCESSOR = re.compile(r'"(target-cpu|target-features|tune-cpu)"=')
_HIDDEN_PROCESSOR = re.compile(r'"softfloat\.(target-cpu|target-features|tune-cpu)"=')


@dataclass(frozen=True)
class Passes:
    """Runs passes with the `opt` of the module's own LLVM if that is on PATH, or else llvmlite."""

    name: str  # what messages call the module
    version: int | None  # of the LLVM that wrote it

    @property
    def changes_dialect(self) -> bool:
        """Tells whether an older LLVM's module loses its typed pointers and debug information."""
        return (self.version or VERSION) < VERSION and not find_tool("opt", self.version)

    def run(self, text: str, *passes: str) -> str:
        if tool := find_tool("opt", self.version):
            pipeline = (x if x == "always-inline" else f"function({x})" for x in passes)
            command = [tool, "-S", f"-passes={','.join(pipeline)}"]
            made = run_tool(
                command, f"cannot simplify {self.name}", text.encode(errors="surrogateescape")
            )
            return made.decode(errors="surrogateescape")
        # The passes run for this processor, which aborts on a function that names a GPU's.
        module = parse(_PROCESSOR.sub(r'"softfloat.\1"=', text), self.name)
        manager = llvm.create_new_module_pass_manager()
        for name in passes:
            getattr(manager, f"add_{_PASSES[name]}_pass")()
        dialects.run_passes(manager, module)
        return _HIDDEN_PROCESSOR.sub(r'"\1"=', dialects.without_newest_attributes(str(module)))

    def in_own_dialect(self, module: Module) -> Module:
        """Returns what came of the passes in a form that the module's own LLVM reads."""
        if (self.version or 0) >= VERSION or find_tool("opt", self.version):
            return module
        return Module.parse(dialects.as_oldest(parse(str(module), self.name)))
