"""Runs programs on arrays: in the compiled hot core if it was built, or else with NumPy."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from softfloat.errors import SoftfloatError
from softfloat.formats import Array
from softfloat.graph.interpreter import BLOCK, interpret
from softfloat.program import Program

INSTRUCTION_SETS = ("baseline", "avx2", "avx512")

_built: Any = import_module(f"{__name__}._native") if find_spec(f"{__name__}._native") else None
_chosen = os.environ.get("SOFTFLOAT_BACKEND")

# What callers have looked up for the back end in use. Changing the back end empties it.
shortcuts: dict[Any, Callable[..., Any]] = {}


def backends() -> tuple[str, ...]:
    """The back ends that run here, slowest first."""
    compiled = INSTRUCTION_SETS[: _built.lib.sf_best_instruction_set() + 1] if _built else ()
    return ("numpy", *compiled)


def get_backend() -> str:
    return _available(_chosen) if _chosen else backends()[-1]


def set_backend(name: str) -> None:
    """All back ends give the same bits; the fastest is the default."""
    global _chosen
    _chosen = _available(name)
    shortcuts.clear()


def _available(name: str) -> str:
    if name not in backends():
        raise SoftfloatError(f"no back end {name!r} here: choose from {', '.join(backends())}")
    return name


def native() -> Any:
    """The cffi module, with its `ffi` and `lib`; None if the back end is NumPy."""
    return None if get_backend() == "numpy" else _built


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def get_threads() -> int:
    return int(_built.lib.sf_threads) if native() else 1


def set_threads(count: int) -> None:
    """How many threads one call may use on a large array. The default is one for each core."""
    if count < 1:
        raise SoftfloatError(f"the number of threads must be at least 1, not {count}")
    if _built:
        _built.lib.sf_threads = min(count, 1 << 16)


def function(program: Program) -> Callable[..., Any]:
    """A ufunc, or its like, from arrays of the operands' type and `out` to the result."""
    return _function(program, get_backend())


def run(program: Program, patterns: Sequence[Array], out: Array | None = None) -> Array:
    """The same for arrays of bit patterns."""
    operand, result = program.rules.operand, program.rules.result
    operands = (np.asarray(pattern, operand.bits_dtype).view(operand.dtype) for pattern in patterns)
    values = function(program)(*operands, None if out is None else out.view(result.dtype))
    bits: Array = values.view(result.bits_dtype)
    return bits


@cache
def _function(program: Program, backend: str) -> Callable[..., Any]:
    if backend == "numpy":
        return partial(_with_numpy, program)
    made: list[np.ufunc] = []
    types = bytes(fmt.dtype.num for fmt in (*program.operands, program.rules.result))
    _built.lib.sf_append_ufunc(
        id(made), program.name.encode(), INSTRUCTION_SETS.index(backend), types
    )
    # The core has the profiles' programs. Others, such as one fault on its own, are interpreted.
    return made[0] if made else _function(program, "numpy")


def _with_numpy(program: Program, *arrays: Any) -> Any:
    operand, result = program.rules.operand, program.rules.result
    *operands, out = arrays
    inputs: Any = [["readonly", "overlap_assume_elementwise"]] * len(operands)
    with np.nditer(
        arrays,
        flags=["external_loop", "buffered", "zerosize_ok", "copy_if_overlap"],
        op_flags=[*inputs, ["writeonly", "allocate", "no_broadcast", "overlap_assume_elementwise"]],
        op_dtypes=[operand.dtype] * len(operands) + [result.dtype],
        buffersize=BLOCK,
    ) as blocks:
        for *given, output in blocks:
            patterns = (block.view(operand.bits_dtype) for block in given)
            output.view(result.bits_dtype)[...] = interpret(program.graph(), *patterns)
        made = blocks.operands[-1]
    return made[()] if out is None else out


set_threads(cores())
