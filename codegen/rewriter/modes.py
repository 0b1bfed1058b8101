"""Reads the flushing and rounding modes that a module sets for all its arithmetic."""

from __future__ import annotations

import re
from typing import NamedTuple

from softfloat.codegen.ir.denormals import with_old_denormal_attributes
from softfloat.codegen.ir.metadata import Metadata
from softfloat.codegen.ir.module import Module
from softfloat.errors import SoftfloatError
from softfloat.spec.formats import F16, F32, F64, Format

_DENORM_FLUSH_TO_ZERO, _ROUNDING_MODE_RTZ = "4460", "4463"  # SPIR-V's execution modes
_MAY_FLUSH = re.compile(r'"denormal-fp-math(-f32)?"="p')
_FLOATS = (F16, F32, F64)


class Modes(NamedTuple):
    """These are the formats to which each mode applies."""

    must_flush: frozenset[Format]
    may_flush: frozenset[Format]
    toward_zero: frozenset[Format]

    def require_none_for_trust(self, name: str) -> None:
        """Refuses the modes that would change what a device's own instructions compute."""
        if self.must_flush or self.toward_zero:
            mode = "DenormFlushToZero" if self.must_flush else "RoundingModeRTZ"
            raise SoftfloatError(
                f"{name} asks for {mode}, and a survey vouches only for a device's default modes: "
                "give --all-ops in the place of --trust"
            )

    def notes(self, ftz: bool) -> list[str]:
        """Returns a note on each mode that the bodies do not follow."""
        notes, advice = [], "the bodies flush only with --ftz"
        if self.must_flush:
            notes.append(f"the module asks for DenormFlushToZero; {advice}")
        if self.toward_zero:
            notes.append("the module asks for RoundingModeRTZ, which the bodies do not follow")
        if self.may_flush and not ftz:
            notes.append(f"denormal-fp-math allows flushing; {advice}")
        return notes


def modes_of(module: Module) -> Modes:
    """Returns the modes that any of a module's functions has."""
    metadata = Metadata(module)
    settings = [list(metadata.values(node)[1:]) for node in metadata.values("!spirv.ExecutionMode")]

    def with_mode(mode: str) -> frozenset[Format]:
        return frozenset(fmt for fmt in _FLOATS if [mode, str(fmt.bits)] in settings)

    lists = (s.rest for s in module.statements if s.opcode in ("attributes", "define"))
    attributes = map(with_old_denormal_attributes, lists)
    suffixes = {suffix for text in attributes for suffix in _MAY_FLUSH.findall(text)}
    may_flush = frozenset(_FLOATS if "" in suffixes else [F32] if suffixes else [])
    return Modes(with_mode(_DENORM_FLUSH_TO_ZERO), may_flush, with_mode(_ROUNDING_MODE_RTZ))
