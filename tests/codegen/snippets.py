"""Runs many short pieces of IR at once, rewritten or as they are, on operands that tell them apart."""

import ctypes
import re
from functools import cache
from itertools import product
from typing import NamedTuple

import llvmlite.binding as llvm
import numpy as np

from oracles.processor import processor_state
from softfloat import rewrite

FLOATS = {"half": "f2", "float": "f4", "double": "f8"}
DTYPES = FLOATS | {"i1": "u1", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8"}
SIZES = 25  # of the values of each type, every pair of which is tried with each sign
ROWS = (2 * SIZES) ** 2
# LLVM declares its own intrinsics, and llvm.fpbuiltin is Intel's.
NEEDS_DECLARING = re.compile(r"call (.*?) (@(?!llvm\.(?!fpbuiltin))\S+?)\((.*)\)")
LOOP = """
define void @loop{n}(ptr %out, ptr %a, ptr %b, ptr %c) {{
start:
  br label %row
row:
  %i = phi i64 [0, %start], [%next, %row]
{loads}
  %r = call {result} @f{n}({operand} %a.i, {operand} %b.i, {operand} %c.i)
  %to = getelementptr {result}, ptr %out, i64 %i
  store {result} %r, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, {rows}
  br i1 %more, label %row, label %done
done:
  ret void
}}"""


class Snippet(NamedTuple):
    """IR that makes %r of %a, %b and %c, and the processor's modes if it runs as it is."""

    body: str
    operand: str
    result: str
    rounding: str = "rte"
    ftz: bool = False


@cache
def operands(kind):
    """Returns three columns, with ties, inexact results, subnormals and the integers' limits."""
    dtype = np.dtype(DTYPES[kind])
    if kind in FLOATS:
        info = np.finfo(dtype)
        special = [0, 3 * info.smallest_subnormal, 1.25 * info.tiny, info.max, np.inf, np.nan]
        ties = [0.5, 1.5, 2.5, info.eps / 2, 1 + 2.0**-11, 1 + 2.0**-24]
        large = [200.5, 40000.7, 3e9, 1e19, 2.0**31]
        with np.errstate(over="ignore"):
            sizes = np.array([*special, *ties, *large, 0.3, 0.7, 1, 1 + info.eps, 2, 3, 7, 77.7], dtype)  # fmt: skip
        values = np.concatenate([sizes, -sizes])
    else:
        limits = [2**bits + step for bits in (7, 8, 15, 24, 31, 53, 63) for step in (-1, 1)]
        others = [0, 1, 2, 3, 100, 2**16, 2**24 + 3, 2**25 + 3, 2**32, 2**53 + 3, 2**63]
        sizes = np.array([*limits, *others], np.uint64)
        values = np.concatenate([sizes, -sizes]).astype(dtype)
    a, b = (np.array(column) for column in zip(*product(values, repeat=2), strict=True))
    assert len(a) == ROWS
    return a, b, np.random.default_rng(0).permutation(a)


def module_of(snippets, convention=""):
    """Returns a module with a function for each snippet, named f0, f1 and so on."""
    declarations, functions = {}, []
    for n, (body, operand, result, *_) in enumerate(snippets):
        for returned, callee, arguments in NEEDS_DECLARING.findall(body):
            parameters = ", ".join(x.rsplit(" ", 1)[0] for x in arguments.split(", "))
            declarations[callee] = f"declare {convention} {returned} {callee}({parameters})"
        head = f"{convention} {result} @f{n}({operand} %a, {operand} %b, {operand} %c)"
        body = body.replace("call ", f"call {convention} ")
        functions.append(f"define {head} {{\n{body}\nret {result} %r\n}}")
    return "\n".join([*declarations.values(), *functions])


def rewritten_results(snippets, text=None):
    """Returns each snippet's results once every site of its module, or of `text`, is replaced."""
    done = rewrite(text or module_of(snippets), all_ops=True)
    missed = [*done.unhandled, *done.left_alone]
    assert not missed, missed
    # Under these modes, an operation that was left to the processor shows in the results.
    return _results(done.text, [x._replace(rounding="rtp", ftz=True) for x in snippets])


def native_results(snippets):
    """Returns what LLVM's code generator, glibc and this processor make of each snippet."""
    return _results(module_of(snippets), snippets)


def _loop(n, snippet):
    kind = snippet.operand
    loads = "\n".join(
        f"%{x}.at = getelementptr {kind}, ptr %{x}, i64 %i\n%{x}.i = load {kind}, ptr %{x}.at"
        for x in "abc"
    )
    return LOOP.format(n=n, loads=loads, rows=ROWS, operand=kind, result=snippet.result)


def _results(text, snippets):
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    machine = llvm.Target.from_default_triple().create_target_machine(features=features, opt=0)
    loops = (_loop(n, snippet) for n, snippet in enumerate(snippets))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly("\n".join([text, *loops])), machine)
    engine.finalize_object()
    results = [np.zeros(ROWS, DTYPES[snippet.result]) for snippet in snippets]
    for n, (snippet, out) in enumerate(zip(snippets, results, strict=True)):
        loop = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4)(
            engine.get_function_address(f"loop{n}")
        )
        addresses = [array.ctypes.data for array in (out, *operands(snippet.operand))]
        with processor_state(snippet.rounding, snippet.ftz):
            loop(*addresses)
    return results
