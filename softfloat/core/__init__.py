"""Runs programs on arrays: in the compiled hot core if it was built, or else with NumPy."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from itertools import zip_longest
from typing import Any

import numpy as np

from softfloat.errors import SoftfloatError
from softfloat.graph import Graph
from softfloat.graph.interpreter import BLOCK, NUMPY, interpret
from softfloat.graph.lowering import lower
from softfloat.graph.program import Program
from softfloat.spec.formats import Array
from softfloat.spec.signature import Signature

INSTRUCTION_SETS = ("baseline", "avx2", "avx512")
STALE = "the hot core is older than the kernels, so NumPy runs some of them: install again"

_built: Any = import_module(f"{__name__}._native") if find_spec(f"{__name__}._native") else None
_chosen = os.environ.get("SOFTFLOAT_BACKEND")

# Callers cache here the functions that they have looked up. Changing the back end empties it.
shortcuts: dict[Any, Callable[..., Any]] = {}


def backends() -> tuple[str, ...]:
    """Returns the names of the back ends that run on this machine, slowest first."""
    compiled = INSTRUCTION_SETS[: _built.lib.sf_best_instruction_set() + 1] if _built else ()
    return ("numpy", *compiled)


def get_backend() -> str:
    """Returns the name of the back end in use."""
    return _available(_chosen) if _chosen else backends()[-1]


def set_backend(name: str) -> None:
    """Chooses a back end. All give the same bits, and the fastest is the default."""
    global _chosen
    _chosen = _available(name)
    shortcuts.clear()


def _available(name: str) -> str:
    if name not in backends():
        raise SoftfloatError(f"no back end {name!r} here: choose from {', '.join(backends())}")
    return name


def native() -> Any:
    """Returns the cffi module, with its `ffi` and `lib`, or None if the back end is NumPy."""
    return None if get_backend() == "numpy" else _built


def cores() -> int:
    """Returns how many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def get_threads() -> int:
    """Returns how many threads one call may use on a large array."""
    return int(_built.lib.sf_threads) if native() else 1


def set_threads(count: int) -> None:
    """Sets how many threads one call may use on a large array. The default is one per core."""
    if count < 1:
        raise SoftfloatError(f"the number of threads must be at least 1, not {count}")
    if _built:
        _built.lib.sf_threads = min(count, 1 << 16)


class StaleCoreWarning(UserWarning):
    """The hot core was built from other kernels. What it lacks is interpreted instead."""


def function(program: Program) -> Callable[..., Any]:
    """Returns a ufunc that computes the program, or a function that is called like one.

    It takes each input in its format's storage type, and then an `out` for each output.
    """
    return _function(program, get_backend())


def run(
    program: Program, patterns: Sequence[Array], outs: Sequence[Array | None] = ()
) -> tuple[Array, ...]:
    """Runs the program on arrays of bit patterns, and returns one such array for each output."""
    inputs, outputs = ([port.format for port in ports] for ports in program.signature)
    arrays: list[Array | None] = [
        np.asarray(pattern, fmt.bits_dtype).view(fmt.storage)
        for pattern, fmt in zip(patterns, inputs, strict=True)
    ]
    arrays += [
        None if out is None else out.view(f.storage) for out, f in zip_longest(outs, outputs)
    ]
    made = function(program)(*arrays)
    pairs = zip(made if len(outputs) > 1 else [made], outputs, strict=True)
    return tuple([values.view(fmt.bits_dtype) for values, fmt in pairs])


def is_compiled(program: Program) -> bool:
    """Tells whether the hot core was built with a loop for the program's current graph."""
    return _built is not None and bool(_installed_loop(program, 0))


def prepare(program: Program) -> None:
    """Compiles a staged program's loops now, if the back end has loops and they are not cached."""
    if isinstance(found := function(program), _part("first_use").OnFirstUse):
        found.compile()


@cache
def _function(program: Program, backend: str) -> Callable[..., Any]:
    if backend != "numpy" and program.is_compiled:
        if program.is_staged or program.is_lazy:
            makers = (
                partial(_ufunc, program, program.staged_graph),
                partial(_function, program, "numpy"),
            )
            late: Callable[..., Any] = _part("first_use").OnFirstUse(
                program, INSTRUCTION_SETS.index(backend), *makers
            )
            return late
        if loop := _installed_loop(program, INSTRUCTION_SETS.index(backend)):
            return _ufunc(program, program.graph, loop)
        warnings.warn(STALE, StaleCoreWarning, stacklevel=1)
    if program.is_staged:
        compute = partial(
            _part("settling").interpret_and_settle, program, lower(program.staged_graph, NUMPY)
        )
        return partial(_with_numpy, program.signature, compute)
    return partial(_with_numpy, program.signature, partial(interpret, lower(program.graph, NUMPY)))


def _part(name: str) -> Any:
    """Imports a module that only the maths library needs, so that other runs start sooner."""
    return import_module(f"{__name__}.{name}")


def _installed_loop(program: Program, instruction_set: int) -> int:
    """Returns the address of the program's loop in the hot core, or 0 if it has none."""
    loop = _built.lib.sf_find(program.graph.key.encode(), instruction_set)
    return int(_built.ffi.cast("uintptr_t", loop))


def _ufunc(program: Program, graph: Graph, loop: int) -> np.ufunc:
    made, types = list[np.ufunc](), [port.format.storage for port in program.signature.ports]
    _built.lib.sf_add_ufunc(
        id(made),
        program.name.encode(),
        loop,
        program.is_staged,
        _part("settling").callback(program) if program.reference else 0,
        len(program.signature.inputs),
        len(types),
        bytes(dtype.num for dtype in types),
        [dtype.itemsize for dtype in types],
        len(graph.settings),
        graph.settings,
    )
    return made[0]


def _with_numpy(signature: Signature, compute: Callable[..., Sequence[Array]], *arrays: Any) -> Any:
    """Computes on blocks of patterns as a ufunc would, with broadcasting and optional outputs."""
    ports, count = signature.ports, len(signature.inputs)
    input_mode = ["readonly", "overlap_assume_elementwise"]
    output_mode = ["writeonly", "allocate", "no_broadcast", "overlap_assume_elementwise"]
    modes: Any = [input_mode] * count + [output_mode] * len(signature.outputs)
    with np.nditer(
        arrays,
        flags=["external_loop", "buffered", "zerosize_ok", "copy_if_overlap"],
        op_flags=modes,
        op_dtypes=[port.format.storage for port in ports],
        buffersize=BLOCK,
    ) as iterator:
        for blocks in iterator:
            bits = [x.view(port.format.bits_dtype) for x, port in zip(blocks, ports, strict=True)]
            for output, values in zip(bits[count:], compute(*bits[:count]), strict=True):
                output[...] = values
        pairs = zip(iterator.operands[count:], arrays[count:], strict=True)
    results = tuple(made[()] if out is None else out for made, out in pairs)
    return results if len(results) > 1 else results[0]


def _keep_freed_memory() -> None:
    """Frees one large block, after which glibc keeps twice as much freed memory for reuse.

    Otherwise it gives each chunk's arrays back to the system, and faulting them in again takes
    several times as long as the arithmetic. The block is never touched, so it costs nothing.
    """
    np.empty(16 << 20, np.uint8)


set_threads(cores())
_keep_freed_memory()
