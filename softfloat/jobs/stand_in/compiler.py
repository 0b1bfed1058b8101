"""Runs the real clspv, as often as one build needs it."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from softfloat.jobs.stand_in.arguments import INPUT, MAX_INPUT, Arguments
from softfloat.system.clspv import environment_of, require_clspv
from softfloat.system.files import read_head, read_whole

_SOURCE_BYTES = 1 << 20


class BuildResult(NamedTuple):
    """This is what a run of clspv gave. If it failed, its output is empty."""

    status: int
    log: bytes
    output: bytes


# This gives a started clspv its standard input, and waits for the result.
Finish = Callable[[bytes], BuildResult]


def pass_on(arguments: Arguments) -> int:
    """Runs clspv with this process's own streams, and returns its exit status."""
    clspv = require_clspv("compile")
    done = subprocess.run([*clspv, *arguments.words], env=environment_of(clspv), check=False)
    return _as_in_a_shell(done.returncode)


class Compiler:
    """Compiles one program, with a temporary folder for the files in between."""

    def __init__(self, arguments: Arguments, folder: Path) -> None:
        self._clspv, self._folder = require_clspv("compile"), folder
        # clspv may have to read each input twice, and a pipe can be read only once.
        inputs = arguments.values(INPUT)
        self.standard_input = read_whole("-", MAX_INPUT) if "-" in inputs or not inputs else b""
        self._arguments = arguments.with_inputs(map(self._as_file, inputs))

    def _as_file(self, path: str) -> str:
        if path == "-" or not (Path(path).is_fifo() or Path(path).is_char_device()):
            return path
        (copy := self._new_path()).write_bytes(read_whole(path, MAX_INPUT))
        return str(copy)

    def _new_path(self) -> Path:
        return self._folder / os.urandom(6).hex()

    def sources(self) -> bytes:
        """Returns the start of each input that can be read, for a guess at what the program has."""
        paths = (Path(path) for path in self._arguments.values(INPUT) if os.access(path, os.R_OK))
        return self.standard_input + b"".join(read_head(path, _SOURCE_BYTES) for path in paths)

    def front_end(self, with_lines: bool) -> AbstractContextManager[Finish]:
        """Starts clspv on the inputs, to print them as one module in its own LLVM's dialect."""
        arguments = self._arguments.without("output-format").plus("--output-format=ll")
        return self._started(arguments.without("g").plus("-g") if with_lines else arguments)

    def back_end(self, arguments: Arguments) -> AbstractContextManager[Finish]:
        """Starts clspv, to compile the module that it will get on its standard input."""
        return self._started(arguments.with_inputs(["-"]).without("x").plus("-x", "ir"))

    def original(self, native: Sequence[str] = ()) -> BuildResult:
        """Compiles the program as clspv alone would, with those builtins added to its list."""
        with self._started(self._arguments.with_native(native)) as finish:
            return finish(self.standard_input)

    @contextmanager
    def _started(self, arguments: Arguments) -> Iterator[Finish]:
        """Lets clspv load while the block runs, and ends it if the block does not finish it."""
        output = self._new_path()

        def finish(standard_input: bytes) -> BuildResult:
            log = process.communicate(standard_input)[0]
            status = _as_in_a_shell(process.returncode)
            return BuildResult(status, log, b"" if status else read_whole(output, MAX_INPUT))

        with subprocess.Popen(
            [*self._clspv, *arguments.without("o").words, "-o", output],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment_of(self._clspv),
        ) as process:
            try:
                yield finish
            finally:
                process.kill()


def _as_in_a_shell(status: int) -> int:
    return status if status >= 0 else 128 - status
