"""Reads the members of a kernel's structs and unions from a module's debug information.

LLVM's own types do not tell an array of bytes from padding, and show one member of each union.
"""

from __future__ import annotations

import math

import numpy as np

from softfloat.codegen.ir.metadata import Metadata
from softfloat.codegen.ir.module import Module
from softfloat.devices.parameters import Member

_KINDS = {"DW_ATE_float": "f", "DW_ATE_signed": "i", "DW_ATE_signed_char": "i"}
_RECORDS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
_Node = dict[str, str]


class DebugTypes:
    """The types that debug information gives to the parameters of one kernel."""

    def __init__(self, module: Module, kernel: str) -> None:
        self._metadata = Metadata(module)
        function = module.functions.get(kernel)
        subprogram = self._node(function.header.attachment("!dbg") if function else None)
        signature = self._node(subprogram.get("type"))
        self._parameters = dict(enumerate(self._metadata.values(signature.get("types"))[1:]))

    def members(self, position: int, size: int) -> tuple[Member, ...]:
        """Returns the numbers in the struct that a parameter is or points to.

        There are none unless the debug information describes a struct of `size` bytes in full.
        """
        node = self._type(self._parameters.get(position))
        if node.get("tag") == "DW_TAG_pointer_type":
            node = self._type(node.get("baseType"))
        try:
            return tuple(self._members(node, 0)) if _bytes(node, "size") == size else ()
        except (KeyError, TypeError, ValueError):  # a type is only declared, or is not one of C's
            return ()

    def _members(self, node: _Node, offset: int) -> list[Member]:
        tag = node.get("tag")
        if tag not in (*_RECORDS, "DW_TAG_array_type"):
            kind = _KINDS.get(node.get("encoding", ""), "u")
            return [Member(offset, np.dtype(f"{kind}{_bytes(node, 'size')}"))]
        parts = [self._node(part) for part in self._metadata.values(node["elements"])]
        if tag in _RECORDS:
            placed = [(self._type(part["baseType"]), _bytes(part, "offset")) for part in parts]
        else:
            element = self._type(node["baseType"])
            count = math.prod(int(dimension["count"]) for dimension in parts)
            placed = [(element, i * _bytes(element, "size")) for i in range(count)]
        return [member for part, start in placed for member in self._members(part, offset + start)]

    def _type(self, name: str | None) -> _Node:
        """Returns the node of a type, past any typedefs and qualifiers."""
        node = self._node(name)
        return self._type(node["baseType"]) if "baseType" in node and "size" not in node else node

    def _node(self, name: str | None) -> _Node:
        return {field[0]: field[-1] for field in self._metadata.members(name)}


def _bytes(node: _Node, key: str) -> int:
    """Returns a node's size or offset in bytes. Debug information counts bits, and omits a zero."""
    return int(node.get(key, 0)) // 8
