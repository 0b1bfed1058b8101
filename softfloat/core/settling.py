"""Has the reference compute the rare cases of which a kernel is unsure."""

from __future__ import annotations

import _thread
import ctypes
import os
import traceback
from typing import Any

import numpy as np

from softfloat.graph import Graph
from softfloat.graph.interpreter import interpret
from softfloat.graph.program import Program
from softfloat.spec.formats import Array

_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_void_p))
_kept: list[Any] = []  # a ufunc points to its callback for as long as the process lives


def interpret_and_settle(program: Program, graph: Graph, *patterns: Array) -> list[Array]:
    """Interprets a graph whose last output marks the cases that need the program's reference."""
    *outputs, is_unsure = interpret(graph, *patterns)
    if program.reference:
        for row in np.flatnonzero(is_unsure):
            settled = program.reference(*(int(column[row]) for column in patterns))
            for column, pattern in zip(outputs, settled, strict=False):
                column[row] = pattern
    return outputs


def callback(program: Program) -> int:
    """Returns the address of a C function that settles one case by the program's reference.

    It takes a pointer to each of the case's inputs and outputs.
    """
    reference = program.reference
    assert reference
    kinds = [
        np.ctypeslib.as_ctypes_type(port.format.bits_dtype) for port in program.signature.ports
    ]
    count = len(program.signature.inputs)

    def settle(pointers: Any) -> None:
        cells = [kind.from_address(pointers[n]) for n, kind in enumerate(kinds)]
        try:
            settled = reference(*(cell.value for cell in cells[:count]))
        except KeyboardInterrupt:  # no exception can pass through C, so the caller gets a new one
            _thread.interrupt_main()
        except BaseException:  # going on would give a guess as the result
            traceback.print_exc()
            os.abort()
        else:
            for cell, pattern in zip(cells[count:], settled, strict=False):
                cell.value = pattern

    _kept.append(_CALLBACK(settle))
    return ctypes.cast(_kept[-1], ctypes.c_void_p).value or 0
