"""Holds an image for `host` and for the model, with the compiled functions that reach it."""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any

import numpy as np

from softfloat.codegen.ir.builder import definitions_of
from softfloat.devices import texels
from softfloat.devices.image_builtins import SUFFIXES
from softfloat.devices.jit import host_machine, jit
from softfloat.devices.retarget import for_machine, optimise
from softfloat.spec.formats import Array
from softfloat.spec.images import NO_SAMPLER, ImageLayout

_PROTOTYPE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p, ctypes.c_int)


@cache
def _engine(layout: ImageLayout) -> Any:
    """Compiles the functions for a layout's kind and format."""
    text = definitions_of(texels.function(name, layout) for name in texels.FUNCTIONS)
    machine = host_machine(1)
    module = for_machine(text, f"the builtins for a {layout}", machine)
    optimise(module, machine, 1)
    return jit(module, machine)


class HostImage:
    """An image whose texels are those of a contiguous array. A kernel is given its `address`."""

    def __init__(self, layout: ImageLayout, array: Array) -> None:
        self.layout, self._array = layout, array
        engine, channel = _engine(layout._replace(sizes=())), layout.type
        codes = layout.channels.code, channel.code, SUFFIXES.index(channel.suffix)
        functions = map(engine.get_function_address, texels.FUNCTIONS)
        fields = layout.extent, *codes, array.ctypes.data, *functions
        self._descriptor = np.array(fields, texels.DESCRIPTOR)
        self.address: int = self._descriptor.ctypes.data

    def read(self, sampler: int, coordinates: Array) -> tuple[Array, Array]:
        """Returns the bits of the colours at rows of coordinates, and marks the undefined reads."""
        rows = np.zeros(len(coordinates), texels.ROW)
        axes, given = self.layout.axes, coordinates.view(np.uint32)
        rows["coordinates"][:, :axes] = given[:, :axes]
        if len(self.layout.sizes) > axes:
            rows["coordinates"][:, -1] = given[:, axes]
        self._call("sample" if coordinates.dtype.kind == "f" else "fetch", sampler, rows)
        return rows["colour"].copy(), rows["status"] != texels.Status.DEFINED

    def stored(self, colours: Array) -> Array:
        """Returns the texel that a write makes of each row of a colour's bits."""
        layout = self.layout._replace(sizes=(len(colours), *[1] * (len(self.layout.sizes) - 1)))
        made = np.zeros((len(colours), layout.shape[-1]), layout.type.dtype)
        rows = np.zeros(len(colours), texels.ROW)
        rows["coordinates"][:, 0], rows["colour"] = np.arange(len(colours)), colours
        HostImage(layout, made)._call("write", NO_SAMPLER, rows)
        return made

    def _call(self, name: str, sampler: int, rows: Array) -> None:
        if len(rows):
            function = _PROTOTYPE(int(self._descriptor[name]))
            function(self.address, sampler, rows.ctypes.data, len(rows))
