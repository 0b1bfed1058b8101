"""Other implementations, each as a function that prepares a call from operands to `out`.

All arrays hold values of the operation's types. A peer gives None for work that it cannot do.
"""

import ctypes.util
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import gmpy2
import numpy as np
import softfloatpy

import softfloat
from oracles import libclc
from softfloat.model.models import Model
from softfloat.model.operations import all_operations
from softfloat.spec.formats import F16, F64, FLOATS, Integer

LOOP_LIMIT = 1000  # cases, for the peers that need a Python loop
# libclc's own, of one output. `berkeley` and `small_floats` time the rest.
OPERATIONS = [
    o
    for o in all_operations()
    if o.is_in_opencl
    and len(o.signature.outputs) == 1
    and hasattr(softfloat, f"clc_{o.function.name}")
]


def ours(operation, operands, out, profile="libclc"):
    name = operation.function.name
    function = getattr(softfloat, f"clc_{name}")
    if name == "convert_sat":
        (x,), to = operands, out.dtype
        return lambda: function(x, to, profile=profile, out=out)
    if len(operands) == 2:
        x, y = operands
        return lambda: function(x, y, profile, out=out)
    a, b, c = operands
    return lambda: function(a, b, c, profile, out=out)


def _contiguous(arrays):
    return all(array.flags.c_contiguous and array.shape == arrays[0].shape for array in arrays)


@cache
def _libclc(library):
    operations = [o for o in OPERATIONS if libclc.has(o) and libclc.library_of(o) == library]
    return libclc.compile_libclc(22, [Model.of(operation) for operation in operations])


def libclc22(operation, operands, out):
    if libclc.available() and libclc.has(operation) and _contiguous([out, *operands]):
        return _libclc(libclc.library_of(operation)).bind(Model.of(operation), operands, out)
    return None


@cache
def _sleef(function, fmt, arity):
    """A loop over SLEEF's widest vector function that this processor runs."""
    isa = softfloat.backends()[-1]
    library = ctypes.util.find_library("sleef")
    if not library or isa not in ("avx2", "avx512"):
        return None, 0
    bits, suffix = (512, "avx512f") if isa == "avx512" else (256, "avx2")
    lanes = bits // fmt.bits
    name = f"Sleef_{function}{fmt.opencl[0]}{lanes}_{suffix}"
    source = f"""
typedef {fmt.opencl} vector __attribute__((vector_size({bits // 8}), aligned(4)));
vector {name}({", ".join(["vector"] * arity)});
void loop(long count, vector *out, vector *a, vector *b, vector *c) {{
    for (long i = 0; i < count / {lanes}; i++) out[i] = {name}({", ".join(f"{x}[i]" for x in "abc"[:arity])});
}}"""
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "loop.so")
        command = [
            "cc",
            "-O2",
            f"-m{suffix}",
            "-shared",
            "-fPIC",
            "-x",
            "c",
            "-",
            f"-l:{library}",
            "-o",
            built,
        ]
        subprocess.run(command, input=source.encode(), check=True)
        return ctypes.CDLL(built).loop, lanes


def sleef(operation, operands, out):
    name, fmt = operation.function.name, operation.operand
    if name not in ("fma", "fmod", "remainder") or fmt is F16 or not _contiguous([out, *operands]):
        return None
    loop, lanes = _sleef(name, fmt, operation.arity)
    if not loop or len(out) % lanes:
        return None
    arguments = [
        ctypes.c_long(len(out)),
        *(x.ctypes.data_as(ctypes.c_void_p) for x in (out, *operands)),
    ]
    return lambda: loop(*arguments)


def numpy(operation, operands, out):
    """Its own function, or else the widen-and-clip idiom."""
    name, source, target = operation.function.name, operation.operand, operation.result
    if name == "fmod":
        return lambda: np.fmod(*operands, out=out)
    if name == "remainder" or (name == "fma" and source is F64):
        return None
    formula = operation.function.formula
    if source in FLOATS:
        wide = np.float32 if (name, source) == ("fma", F16) else np.float64
    elif source.bits < 64:
        wide = np.uint64 if str(operation) == "mad_sat.u32" else np.dtype(f"i{source.bits // 4}")
    else:
        wide = source.dtype if name == "convert_sat" else object

    def widen_and_clip():
        exact = formula(*(x.astype(wide) for x in operands))
        if isinstance(target, Integer):
            exact = np.nan_to_num(exact, copy=False) if source in FLOATS else exact
            exact = np.clip(exact, target.min, target.max)
        np.copyto(out, exact, "unsafe")

    return widen_and_clip if wide is not object or len(out) <= 32768 else None


def _loop(function, operands, out):
    columns = [np.broadcast_to(x, out.shape).tolist() for x in operands]

    def loop():
        out[:] = [function(*row) for row in zip(*columns, strict=True)]

    return loop if len(out) <= LOOP_LIMIT else None


def berkeley(operation, operands, out):
    name = {"fma": "mul_add", "remainder": "rem"}.get(operation.function.name)
    if not name or len(out) > LOOP_LIMIT:
        return None
    make = getattr(softfloatpy, f"Float{operation.operand.bits}").from_float
    function = getattr(softfloatpy, f"{operation.operand}_{name}")
    return _loop(lambda *row: function(*map(make, row)).to_float(), operands, out)


def mpfr(operation, operands, out):
    if operation.function.name not in ("fma", "fmod", "remainder") or len(out) > LOOP_LIMIT:
        return None
    function = getattr(gmpy2.ieee(operation.operand.bits), operation.function.name)
    return _loop(lambda *row: float(function(*row)), operands, out)


PEERS = {
    "libclc-22": libclc22,
    "SLEEF": sleef,
    "numpy": numpy,
    "softfloatpy": berkeley,
    "gmpy2": mpfr,
}
