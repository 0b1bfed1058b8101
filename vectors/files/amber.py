"""Writes cases as an Amber script that runs the OpenCL C builtin through clspv.

Amber reads hex in a float buffer as a value, and compares buffers by their bytes. So every port
travels in 32-bit integers, and both the kernel and the expected results make NaNs canonical.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from softfloat.codegen.ir.mangling import opencl_expression, opencl_pragmas
from softfloat.codegen.printers import wrapper
from softfloat.errors import SoftfloatError
from softfloat.model.models import Model
from softfloat.spec.formats import FORMATS, U32, U64, Array, Float, Format
from softfloat.spec.signature import Port, Signature
from softfloat.tolerance.choices import has_open_sign, is_valid_choice
from softfloat.vectors.files.lines import hex_lines
from softfloat.vectors.files.table import Table

MAX_CASES = 65535  # the workgroups that every Vulkan device can dispatch along one axis
_UNWRITTEN = 0xA5A5A5A5  # which FILL takes in decimal only
_INTEGER_FEATURES = {8: "Float16Int8Features.shaderInt8", 16: "shaderInt16", 64: "shaderInt64"}
_FLOAT_FEATURES = {16: "Float16Int8Features.shaderFloat16", 64: "shaderFloat64"}


def write_amber(table: Table, output: BinaryIO) -> None:
    model = table.header.model.scalar
    shader = _shader(model)
    if table.count > MAX_CASES:
        raise SoftfloatError(
            f"an Amber script holds at most {MAX_CASES:,} cases, not {table.count:,}"
        )
    (operands,) = table.operand_batches()
    operands = _without_open_cases(model, operands)
    signature = model.operation.signature
    ports = wrapper.buffers(signature)
    outputs = ports[: len(signature.outputs)]
    expected = {
        port.name: _words(_canonical(port.format, column))
        for port, column in zip(outputs, model.results(*operands), strict=True)
    }
    given = {port.name: _words(x) for port, x in zip(signature.inputs, operands, strict=True)}

    opening = ["#!amber", f"# {table.header}", *_features(signature), *shader, ""]
    output.write("\n".join(opening).encode())
    for name, words in (given | {f"expected_{x}": words for x, words in expected.items()}).items():
        output.write(f"BUFFER {name} DATA_TYPE uint32 DATA\n".encode())
        output.writelines(hex_lines("0x{}\n", [words], [U32]))
        output.write(b"END\n\n")
    ending = [
        *(
            f"BUFFER {name} DATA_TYPE uint32 SIZE {len(words)} FILL {_UNWRITTEN}"
            for name, words in expected.items()
        ),
        "\nPIPELINE compute pipeline",
        f"  ATTACH shader ENTRY_POINT {wrapper.ENTRY}",
        *(f"  BIND BUFFER {port.name} KERNEL ARG_NAME {port.name}" for port in ports),
        "END\n",
        f"RUN pipeline {table.count} 1 1",
        *(f"EXPECT {name} EQ_BUFFER expected_{name}" for name in expected),
    ]
    output.write("\n".join([*ending, ""]).encode())


def _without_open_cases(model: Model, operands: tuple[Array, ...]) -> tuple[Array, ...]:
    """Returns the operands, with a plain case in place of each that has several right results.

    A script cannot pass over a case.
    """
    result, plain = model(*operands), [0] * len(operands)
    masks = [model.undefined(*operands), is_valid_choice(model, operands, result)]
    if model.operation.function.family in ("helpers", "library"):
        fmt = model.rules.operand
        plain[0] = fmt.one | (fmt.min_normal >> 1)  # 1.5, since ilogb of zero is itself open
        others = (np.full_like(result, x) for x in (0, fmt.quiet_nan) if fmt is model.rules.result)
        masks += [is_valid_choice(model, operands, other) for other in others]
        masks.append(has_open_sign(model, operands))
    for is_open in masks:
        if is_open is not None:
            operands = tuple(
                np.where(is_open, x, column) for x, column in zip(plain, operands, strict=True)
            )
    return operands


def _canonical(fmt: Format, patterns: Array) -> Array:
    """Returns the patterns with every NaN made the default quiet NaN."""
    if isinstance(fmt, Float):
        return np.where(fmt.is_nan(patterns), fmt.quiet_nan, patterns)
    return patterns


def _words(patterns: Array) -> Array:
    """Returns the patterns as 32-bit words, two for each 64-bit pattern."""
    return patterns.astype(f"<u{max(patterns.itemsize, 4)}").view("<u4").astype(np.uint32)


def _features(signature: Signature) -> list[str]:
    """Returns the lines that ask for the Vulkan features that the types need."""
    needed = [_INTEGER_FEATURES.get(fmt.bits) for fmt in signature.formats]
    needed += [_FLOAT_FEATURES.get(fmt.bits) for fmt in signature.formats if isinstance(fmt, Float)]
    return [f"DEVICE_FEATURE {feature}" for feature in dict.fromkeys(needed) if feature]


def _shader(model: Model) -> list[str]:
    signature = model.operation.signature
    carriers = Signature(*(tuple(map(_carrier, ports)) for ports in signature))
    definitions = "\n".join([*opencl_pragmas(signature.formats), *_on_bits(model)])
    kernel = wrapper.opencl_kernel(carriers, "on_bits", definitions=definitions)
    return ["\nSHADER compute shader OPENCL-C", kernel + "END\n"]


def _on_bits(model: Model) -> Iterator[str]:
    """Yields the lines of a function that calls the builtin on bits held in unsigned integers."""
    inputs, (result, *others) = model.operation.signature
    parameters = [f"{_carrier(port).format.opencl} {port.name}" for port in inputs]
    parameters += [f"{_carrier(port).format.opencl} *{port.name}_bits" for port in others]
    arguments = [f"as_{fmt.opencl}(({_bits(fmt)}){name})" for name, fmt in inputs]
    arguments += [f"&{port.name}" for port in others]
    if (expression := opencl_expression(model, arguments)) is None:
        raise SoftfloatError(f"OpenCL C has no builtin for {model}, so Amber cannot run it")
    yield f"{_carrier(result).format.opencl} on_bits({', '.join(parameters)}) {{"
    yield from (f"    {fmt.opencl} {name};" for name, fmt in others)
    yield f"    {result.format.opencl} {result.name} = {expression};"
    yield from (f"    *{port.name}_bits = {_canonical_bits(port)};" for port in others)
    yield f"    return {_canonical_bits(result)};\n}}"


def _canonical_bits(port: Port) -> str:
    """Returns the OpenCL C for the bits of an output, with any NaN made canonical."""
    name, fmt = port
    bits = f"as_{_bits(fmt)}({name})"
    if not isinstance(fmt, Float):
        return bits
    return f"({bits} & {fmt.sign_bit - 1:#x}u) > {fmt.infinity:#x}u ? {fmt.quiet_nan:#x}u : {bits}"


def _bits(fmt: Format) -> str:
    """Returns the name of the unsigned OpenCL type that is as wide as the format."""
    return FORMATS[f"u{fmt.bits}"].opencl


def _carrier(port: Port) -> Port:
    """Returns the port with the unsigned type, of 32 or 64 bits, that its buffer holds."""
    return port._replace(format=U64 if port.format.bits > U32.bits else U32)
