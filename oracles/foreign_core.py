"""A hot core of a few graphs, built as a program, for this processor or an emulated one."""

import io
import platform
import sys

import numpy as np

from oracles.tools import ROOT, require_tools, tool
from softfloat.codegen.printers.hot_core import C_FLAGS, write_sources


class ForeignCore:
    def __init__(self, folder, jobs, isa, machine=None):
        is_native = machine in (None, platform.machine().replace("arm64", "aarch64"))
        compiler, self.emulator = (
            ("cc", []) if is_native else (f"{machine}-linux-gnu-gcc", [f"qemu-{machine}"])
        )
        require_tools(compiler, *self.emulator)
        graphs = [graph for graph, _ in jobs]
        core, self.program = ROOT / "softfloat/core", folder / "driver"
        sources = [
            *write_sources(folder, graphs, (isa,)),
            core / "dispatch.c",
            ROOT / "oracles/core_driver.c",
        ]
        static = ["-static"] if self.emulator and sys.platform == "linux" else []
        tool(compiler, *C_FLAGS, *static, f"-I{core}", *sources, "-lm", "-o", self.program)

    def request(self, graph, operands):
        sizes = [port.format.bits // 8 for port in graph.signature.ports]
        numbers = [len(operands[0]), len(operands), len(sizes), *sizes]
        described = np.array([*numbers, len(graph.settings), *graph.settings], np.uint64)
        return b"".join([graph.key.encode(), *(x.tobytes() for x in (described, *operands))])

    def run(self, jobs):
        """The outputs of each graph on its operands."""
        requests = b"".join(self.request(*job) for job in jobs)
        replies = io.BytesIO(tool(*self.emulator, self.program, input=requests))
        return [
            [
                np.frombuffer(replies.read(len(operands[0]) * fmt.bits // 8), fmt.bits_dtype)
                for _, fmt in graph.signature.outputs
            ]
            for graph, operands in jobs
        ]
