"""Describes an operation's inputs and outputs, for the API, files, bodies, devices and reports."""

from __future__ import annotations

from typing import NamedTuple

from softfloat.spec.formats import U8, UNSIGNED_OF_WIDTH, Format


class Port(NamedTuple):
    """One input or output of an operation."""

    name: str
    format: Format


FLAGS = Port("flags", U8)
UNSURE = Port("unsure", U8)  # 1 where a kernel of the maths library cannot be sure of its rounding


class Signature(NamedTuple):
    """The inputs and the outputs of an operation or a graph."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]

    @property
    def ports(self) -> tuple[Port, ...]:
        return self.inputs + self.outputs

    @property
    def formats(self) -> tuple[Format, ...]:
        """Returns the distinct formats of the ports."""
        return tuple(dict.fromkeys(port.format for port in self.ports))

    @property
    def input_formats(self) -> list[Format]:
        return [port.format for port in self.inputs]

    @property
    def input_bits(self) -> int:
        """Returns how many bits all the inputs of one case have."""
        return sum(fmt.bits for fmt in self.input_formats)

    @property
    def output_formats(self) -> list[Format]:
        return [port.format for port in self.outputs]

    def with_flags(self, flags: bool = True) -> Signature:
        return Signature(self.inputs, (*self.outputs, FLAGS)) if flags else self

    def portable(self) -> Signature:
        """Returns the signature with unsigned bits in place of the formats that OpenCL lacks.

        Few devices can load those formats.
        """

        def carried(port: Port) -> Port:
            fmt = port.format
            return port if fmt.spelling.in_opencl else Port(port.name, UNSIGNED_OF_WIDTH[fmt.bits])

        return Signature(*(tuple(map(carried, ports)) for ports in self))
