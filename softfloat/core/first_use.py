"""Compiles a program's loops when they are first wanted, and keeps them in the user's cache."""

from __future__ import annotations

import ctypes
import os
import platform
import shlex
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from softfloat.errors import SoftfloatError
from softfloat.graph import Graph
from softfloat.graph.program import Program
from softfloat.system.cache import cache_folder, code_digest, store, stored

_HERE = Path(__file__).parent
# Compiling takes as long as NumPy does for a few such batches, and any call costs a part of one.
_WORTH_COMPILING, _CASES_A_CALL = 1 << 15, 1 << 11
_PRINTER = "softfloat.codegen.printers.hot_core"
# A cached loop is stale if any of these files has changed.
_SOURCES = ("core/loops.h", "graph/*.py", "codegen/printers/hot_core/*.py", "codegen/printers/*.py")


class NoCompilerWarning(UserWarning):
    """A loop could not be compiled on first use, so it is interpreted instead."""


class OnFirstUse:
    """Runs a program with NumPy, until it has had enough cases to be worth compiling."""

    def __init__(
        self,
        program: Program,
        instruction_set: int,
        of_loops: Callable[[int], Callable[..., Any]],
        interpreted: Callable[[], Callable[..., Any]],
    ) -> None:
        """`of_loops` makes a ufunc from the loops' address, and `interpreted` gives NumPy's."""
        self._graph, self._instruction_set = program.staged_graph, instruction_set
        self._is_staged = program.is_staged
        self._of_loops, self._interpreted = of_loops, interpreted
        loops = _cached(self._graph, instruction_set)
        self._function = of_loops(loops) if loops else None
        self._cases = 0

    def __call__(self, *arrays: Any) -> Any:
        if self._function is None:
            operands = arrays[: len(self._graph.signature.inputs)]
            self._cases += max(np.broadcast(*operands).size, _CASES_A_CALL)
            if self._cases >= _WORTH_COMPILING:
                self.compile()
        return (self._function or self._interpreted())(*arrays)

    def compile(self) -> None:
        """Compiles the loops, unless that has been done or tried."""
        try:
            self._function = self._function or self._of_loops(
                _built(self._graph, self._is_staged, self._instruction_set)
            )
        except SoftfloatError as error:
            message = f"NumPy runs the maths library slowly, as no loop can be compiled: {error}"
            warnings.warn(message, NoCompilerWarning, stacklevel=1)
            self._function = self._interpreted()


def c_compiler() -> list[str]:
    """Returns the command that compiles C."""
    return shlex.split(os.environ.get("CC") or "cc")


def _cached(graph: Graph, instruction_set: int) -> int | None:
    """Returns the address of a graph's loops if the cache has them, and otherwise None."""
    with suppress(OSError):
        library = _cache_file(graph, instruction_set)
        if stored(library):  # loading a damaged library could crash
            return _loaded(library)
    return None


def _built(graph: Graph, is_staged: bool, instruction_set: int) -> int:
    """Compiles a graph's loops, and returns their address."""
    printer = import_module(_PRINTER)  # most runs find their loops, and need not load it
    source_of = printer.staged_source if is_staged else printer.plain_source
    source = source_of(graph, printer.instruction_sets()[instruction_set])
    try:
        with tempfile.TemporaryDirectory(prefix="softfloat-") as folder:
            library = Path(folder) / "loops.so"
            options = [*printer.C_FLAGS, "-shared", "-fPIC", f"-I{_HERE}", "-o", str(library)]
            command = [*c_compiler(), *options, "-x", "c", "-"]
            subprocess.run(command, input=source, text=True, capture_output=True, check=True)
            # The loader ignores the digest that this puts at the end.
            store(_cache_file(graph, instruction_set), library.read_bytes())
            return _loaded(library)
    except subprocess.CalledProcessError as error:
        raise SoftfloatError(f"{c_compiler()[0]} failed: {error.stderr[:400]}") from None
    except OSError as error:
        raise SoftfloatError(str(error)) from None


def _loaded(library: Path) -> int:
    return ctypes.addressof(ctypes.c_char.in_dll(ctypes.CDLL(str(library)), "sf_stages"))


def _cache_file(graph: Graph, instruction_set: int) -> Path:
    version = code_digest(*_SOURCES)
    return cache_folder() / f"{graph.key}-{platform.machine()}-{instruction_set}-{version}.so"
