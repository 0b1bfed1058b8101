"""Keeps the types that a kernel's parameters had before their floats were removed.

`compare` can then give the rewritten kernel floats, and read its results as floats. The names are
IEEE 754's, so that a search of the module for `double` still finds nothing.
"""

from __future__ import annotations

import re
from dataclasses import replace

from softfloat.codegen.ir.metadata import Metadata
from softfloat.codegen.ir.module import Module, ParsedFunction

_RECORDED, _ORIGINAL = "!kernel_arg_base_type", "!softfloat.original_types"
_NAMES = {"double": "binary64:", "half": "binary16:"}
_OF_FLOATS = re.compile(r"(double|half)(?: __attribute__\D+)?(\d*)\)*( ?\*?)")


def with_original_types(before: Module, after: Module) -> Module:
    """Returns `after`, with a note on each kernel whose parameters had other types `before`."""
    changes, old, new = {}, Metadata(before), Metadata(after)
    for name in before.defined.keys() & after.defined.keys():
        header, kernel = after.defined[name].header, before.defined[name]
        was = old.values(kernel.header.attachment(_RECORDED))
        is_changed = was != new.values(header.attachment(_RECORDED))
        if is_changed and not header.attachment(_ORIGINAL) and any(map(_noted, was)):
            listed = ", ".join(f'!"{_noted(spelled)}"' for spelled in was)
            rest = header.rest.replace(_RECORDED, f"{_ORIGINAL} !{{{listed}}} {_RECORDED}")
            changes[header] = [replace(header, rest=rest)]
    return after.replaced(changes)


def _noted(spelled: str) -> str:
    found = _OF_FLOATS.fullmatch(spelled)
    return _NAMES[found[1]] + found[2] + found[3].strip() if found else ""


def original_types(module: Module, kernel: ParsedFunction) -> dict[int, str]:
    """Returns, by position, the OpenCL C type of each parameter that was of floats."""
    notes = enumerate(Metadata(module).values(kernel.header.attachment(_ORIGINAL)))
    return {
        position: own + note.removeprefix(name)
        for position, note in notes
        for own, name in _NAMES.items()
        if note.startswith(name)
    }
