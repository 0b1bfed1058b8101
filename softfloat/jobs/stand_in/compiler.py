"""Runs the real clspv, as often as one build needs it."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from softfloat.jobs.stand_in.arguments import INPUT, MAX_INPUT, Arguments
from softfloat.system.clspv import environment_of, require_clspv
from softfloat.system.files import read_whole


class Result(NamedTuple):
    """This is what a run of clspv gave. If it failed, its output is empty."""

    status: int
    log: bytes
    output: bytes


def pass_on(arguments: Arguments) -> int:
    """Runs clspv with this process's own streams, and returns its exit status."""
    clspv = require_clspv("compile")
    done = subprocess.run([*clspv, *arguments.words], env=environment_of(clspv), check=False)
    return _as_in_a_shell(done.returncode)


class Compiler:
    """Compiles one program, with a temporary folder for the files in between."""

    def __init__(self, arguments: Arguments, folder: Path) -> None:
        self._clspv, self._folder = require_clspv("compile"), folder
        self._output = folder / "output"
        # clspv may have to read each input twice, and a pipe can be read only once.
        inputs = arguments.values(INPUT)
        self._standard_input = read_whole("-", MAX_INPUT) if "-" in inputs or not inputs else b""
        self._arguments = arguments.with_inputs(map(self._as_file, inputs))

    def _as_file(self, path: str) -> str:
        if path == "-" or not (Path(path).is_fifo() or Path(path).is_char_device()):
            return path
        copy = self._folder / f"input-{os.urandom(6).hex()}"
        copy.write_bytes(read_whole(path, MAX_INPUT))
        return str(copy)

    def start_front_end(self) -> subprocess.Popen[bytes]:
        """Starts clspv on the inputs, to print them as one module in its own LLVM's dialect."""
        return self._start(self._arguments.without("output-format").plus("--output-format=ll"))

    def original(self) -> Result:
        """Compiles the program just as clspv alone would."""
        return self.finish(self._start(self._arguments))

    def back_end(self, module: bytes, arguments: Arguments) -> Result:
        """Compiles the module in the place of the arguments' own inputs."""
        path = self._folder / "rewritten.ll"
        path.write_bytes(module)
        as_ir = arguments.with_inputs([str(path)]).without("x").plus("-x", "ir")
        return self.finish(self._start(as_ir))

    def _start(self, arguments: Arguments) -> subprocess.Popen[bytes]:
        self._output.unlink(missing_ok=True)
        (standard_input := self._folder / "standard-input").write_bytes(self._standard_input)
        with standard_input.open("rb") as stream:
            return subprocess.Popen(
                [*self._clspv, *arguments.without("o").words, "-o", self._output],
                stdin=stream,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=environment_of(self._clspv),
            )

    def finish(self, process: subprocess.Popen[bytes]) -> Result:
        """Waits for a run of clspv."""
        with process:
            try:
                log = process.communicate()[0]
            finally:
                process.kill()  # in case the wait was interrupted
        status = _as_in_a_shell(process.returncode)
        return Result(status, log, b"" if status else read_whole(self._output, MAX_INPUT))


def _as_in_a_shell(status: int) -> int:
    return status if status >= 0 else 128 - status
