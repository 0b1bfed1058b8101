"""What an operation takes and gives. The API, files, bodies, devices and reports all read it."""

from __future__ import annotations

from typing import NamedTuple

from softfloat.formats import U8, Format


class Port(NamedTuple):
    name: str
    format: Format


FLAGS = Port("flags", U8)


class Signature(NamedTuple):
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]

    @property
    def ports(self) -> tuple[Port, ...]:
        return self.inputs + self.outputs

    @property
    def formats(self) -> tuple[Format, ...]:
        """Each once."""
        return tuple(dict.fromkeys(port.format for port in self.ports))

    def with_flags(self, flags: bool = True) -> Signature:
        return Signature(self.inputs, (*self.outputs, FLAGS)) if flags else self
