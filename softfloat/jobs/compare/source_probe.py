"""Stands in for a trace on a driver that takes only OpenCL C, and so cannot run instrumented IR.

A small kernel has the device compute each site for the operands that the model met. The model then
replays those results, which changes later operands, and so on until nothing changes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from softfloat.codegen.builtins.spellings import Shape
from softfloat.codegen.ir.options import OptionKind, without_kinds
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.types import Type
from softfloat.devices.grid import Grid
from softfloat.jobs.compare.image_probe import ImageReads
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.records import TracedSite
from softfloat.jobs.compare.runner import KernelRunner, StoredBuffer, StoredLaunch
from softfloat.jobs.compare.traces import KernelTrace
from softfloat.jobs.store import Snapshot
from softfloat.spec.formats import Array, Float, Format

_MOST_ROUNDS = 32  # each follows one more inexact operation along a chain of them
_OPERATORS = {"fadd": "x0 + x1", "fsub": "x0 - x1", "fmul": "x0 * x1", "fdiv": "x0 / x1"}


def probed_trace(oracle: Oracle, device: KernelRunner, got: Snapshot) -> KernelTrace:
    """Returns the model's trace with the device's results. It is complete if it has settled.

    What a write to an image stored is taken from the buffers that were `got`.
    """
    tracer, source = oracle.tracer, oracle.workload.source
    options = tuple(without_kinds(source.options, OptionKind.PREPROCESSOR))
    trace, store = tracer.of_model, oracle.workload.launch.store
    # An operand that is a literal stays one, since a compiler may then divide in another way.
    examples = {each.number: each.records[0] for each in tracer.executions(trace)}
    cases = "".join(_case(tracer.sites[number], record) for number, record in examples.items())
    reads = ImageReads(tracer, oracle.workload.launch)
    source = replace(source, entry=None, options=options)
    kernel = partial(_kernel, reads.parameters, cases + reads.cases, source)

    def on_device(records: Array) -> Array:
        buffer = StoredBuffer("the records", records.nbytes, store.put_array(records))
        launch = StoredLaunch(store, [buffer, *reads.arguments], Grid.of(len(records)))
        filled = device.run(kernel(records.shape[1]), launch).snapshot[0]
        return store.words(filled).reshape(records.shape)

    kept = store.names()
    for _ in range(_MOST_ROUNDS):
        store.keep_only({*kept, *trace.logs})
        probed = tracer.with_records(trace, on_device)
        trace = tracer.replayed(probed, keeps_logs=True)
        if tracer.have_same_records(trace, probed):
            stored = tracer.with_stored_colours(trace, got)
            return trace if stored is trace else tracer.replayed(stored, keeps_logs=True)
    return probed._replace(is_complete=False)


def _kernel(parameters: str, cases: str, source: Source, width: int) -> Source:
    """Returns the kernel in which each work-item computes the result in one record."""
    text = (
        f"kernel void probe(global uint *records{parameters}) {{\n"
        f"global uint *word = records + get_global_id(0) * {width};\n"
        f"switch (word[0]) {{\n{cases}}}\n}}\n"
    )
    return replace(source, data=text.encode())


def _case(site: TracedSite, example: Array) -> str:
    """Returns the code for one site, or nothing if it is left with the model's results."""
    computation, form = site.computation, site.found.form
    formats = (*computation.operands, *computation.results)
    is_plain = site.shape is Shape.LANES and len(site.outputs) == 1
    if not (is_plain and isinstance(formats[-1], Float) and min(x.bits for x in formats) >= 32):
        return ""
    names = [f"x{position}" for position in range(len(site.inputs))]
    if form.what.startswith("_Z") and computation.builtin:
        expression = f"{computation.builtin}({', '.join(names)})"
    elif form.what == "frem" and form.result == Type("float"):
        expression = "__builtin_fmodf(x0, x1)"
    elif form.what.startswith("llvm.fmuladd"):
        expression = "x0 * x1 + x2"
    elif not (expression := _OPERATORS.get(form.what, "")):
        return ""

    positions, lines = iter(range(1, site.width)), []
    for name, fmt, given in zip(names, computation.operands, site.found.arguments, strict=True):
        is_literal, kind = not given.name.startswith("%"), _type(fmt, given.type.lanes)
        words = (f"{example[at]}u" if is_literal else f"word[{at}]" for at in positions)
        lanes = ", ".join(_lane(fmt, words) for _ in range(given.type.lanes or 1))
        lines.append(f"{kind} {name} = ({kind})({lanes});")
    fmt, count = formats[-1], form.result.lanes
    lines.append(f"{_type(fmt, count)} y = {expression};")
    for lane in [f"y.s{lane:x}" for lane in range(count)] or ["y"]:
        parts = (
            [f"as_uint2({lane}).{half}" for half in "xy"]
            if fmt.bits == 64
            else [f"as_uint({lane})"]
        )
        lines += [f"word[{next(positions)}] = {part};" for part in parts]
    return f"case {site.site.number}: {{ {' '.join(lines)} break; }}\n"


def _type(fmt: Format, lanes: int) -> str:
    return f"{fmt.opencl}{lanes or ''}"


def _lane(fmt: Format, words: Iterator[str]) -> str:
    """Takes the words of one lane, and returns the expression of its value."""
    bits = f"(uint2)({next(words)}, {next(words)})" if fmt.bits == 64 else next(words)
    return f"as_{fmt.opencl}({bits})"
