"""Writes cases as an Amber script that runs the OpenCL C builtin through clspv."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from softfloat.codegen.mangling import builtin_name, has_builtin, opencl_pragmas
from softfloat.errors import SoftfloatError
from softfloat.formats import FORMATS, U32, Array, Float, Format
from softfloat.model import Model
from softfloat.vectors.files.lines import hex_lines
from softfloat.vectors.files.table import Table

MAX_CASES = 65535  # the workgroups that every Vulkan device can dispatch along one axis
_UNWRITTEN = 0xA5A5A5A5  # which FILL takes in decimal only
_FEATURES = {
    "i8": "Float16Int8Features.shaderInt8",
    "i16": "shaderInt16",
    "i64": "shaderInt64",
    "f16": "Float16Int8Features.shaderFloat16",
    "f64": "shaderFloat64",
}


def write_amber(table: Table, output: BinaryIO) -> None:
    model = table.header.model.scalar
    operation = model.operation
    if not has_builtin(model):
        raise SoftfloatError(f"OpenCL C has no builtin for {model}, so Amber cannot run it")
    if table.count > MAX_CASES:
        raise SoftfloatError(
            f"an Amber script holds at most {MAX_CASES:,} cases, not {table.count:,}"
        )
    (cases,) = table.batches()
    expected = cases.result
    if isinstance(operation.result, Float):  # EQ_BUFFER compares bytes
        expected = np.where(operation.result.is_nan(expected), operation.result.quiet_nan, expected)
    if (undefined := model.undefined(*cases.operands)) is not None:
        # The script cannot skip a case, so those with no defined result convert zero instead.
        buffers = {"a": cases.operands[0] * ~undefined, "expected": expected * ~undefined}
    else:
        buffers = dict(zip("abc", cases.operands, strict=False)) | {"expected": expected}

    output.write("\n".join(["#!amber", f"# {table.header}", *_shader(model), ""]).encode())
    for name, patterns in buffers.items():
        output.write(f"BUFFER {name} DATA_TYPE uint32 DATA\n".encode())
        output.writelines(hex_lines("0x{}\n", [_words(patterns)], [U32]))
        output.write(b"END\n\n")
    bindings = (
        f"  BIND BUFFER {x} KERNEL ARG_NAME {x}" for x in ["out", *"abc"[: operation.arity]]
    )
    ending = [
        f"BUFFER out DATA_TYPE uint32 SIZE {len(_words(expected))} FILL {_UNWRITTEN}\n",
        "PIPELINE compute pipeline",
        "  ATTACH shader ENTRY_POINT k",
        *bindings,
        "END\n",
        f"RUN pipeline {table.count} 1 1",
        "EXPECT out EQ_BUFFER expected\n",
    ]
    output.write("\n".join(ending).encode())


def _words(patterns: Array) -> Array:
    """Amber reads hex in a float buffer as a value, so all travels as 32-bit integers."""
    return patterns.astype(f"<u{max(patterns.itemsize, 4)}").view("<u4").astype(np.uint32)


def _shader(model: Model) -> Iterator[str]:
    operation = model.operation
    operand, result = operation.operand, operation.result
    inputs = "abc"[: operation.arity]
    names = {f"i{fmt.bits}" for fmt in (operand, result)} | {operand.name}
    yield from (f"DEVICE_FEATURE {feature}" for name, feature in _FEATURES.items() if name in names)
    yield "\nSHADER compute shader OPENCL-C"
    yield from opencl_pragmas([operand])
    parameters = "".join(f", global const {_carrier(operand)} *{x}" for x in inputs)
    yield f"kernel void k(global {_carrier(result)} *out{parameters}) {{"
    yield "  size_t i = get_global_id(0);"
    arguments = ", ".join(f"as_{operand.opencl}(({_bits(operand)}){x}[i])" for x in inputs)
    yield f"  {_bits(result)} bits = as_{_bits(result)}({builtin_name(model)}({arguments}));"
    if isinstance(result, Float):
        is_nan = f"(bits & {result.sign_bit - 1:#x}u) > {result.infinity:#x}u"
        yield f"  if ({is_nan}) bits = {result.quiet_nan:#x}u;"
    yield "  out[i] = bits;\n}\nEND\n"


def _bits(fmt: Format) -> str:
    return FORMATS[f"u{fmt.bits}"].opencl


def _carrier(fmt: Format) -> str:
    return "ulong" if fmt.bits == 64 else "uint"
