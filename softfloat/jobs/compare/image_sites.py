"""Makes sites of a kernel's reads and writes of images, so that a trace can record them.

A kernel cannot look into a handle, so a number goes along with each: an image's position among the
parameters, or a sampler's bits. Nor can it see what a write stored. So a write's site only hands
the colour on, and its result is taken from the image after the run.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from softfloat.codegen.builtins.images import Handles, ImageBuiltin, SamplerBits, image_builtin
from softfloat.codegen.builtins.spellings import Shape
from softfloat.codegen.ir.builder import constant
from softfloat.codegen.ir.module import Module, ParsedFunction
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import INT, Value
from softfloat.codegen.rewriter import Site
from softfloat.codegen.rewriter.scanner import Found
from softfloat.devices.host_images import HostImage
from softfloat.jobs.compare.arguments import Contents
from softfloat.jobs.compare.arguments import Value as Argument
from softfloat.jobs.compare.records import TracedSite
from softfloat.spec.formats import F32, I32, U32
from softfloat.spec.images import NO_SAMPLER, Sampler
from softfloat.tolerance.images import ImageAccess

_COLOURS = {"f": F32, "i": I32, "ui": U32}


class ImageSites:
    """Describes the image sites of one kernel, and gives the module that has them."""

    def __init__(self, module: Module, entry: str, arguments: Sequence[Argument]) -> None:
        self._handles, self._arguments = Handles(module, entry), arguments
        self._images = {
            position: HostImage(given.image, np.ascontiguousarray(given.array))
            for position, given in enumerate(arguments)
            if isinstance(given, Contents) and given.image
        }
        self._changes: dict[Statement, list[Statement]] = {}
        self._numbered: dict[str, list[int]] = defaultdict(
            list
        )  # the handles that each function takes

    def traced(self, site: Site, found: Found) -> TracedSite | None:
        """Describes a site, or returns None unless it is an access that can be judged."""
        builtin, function = image_builtin(found.form.what), found.function
        if not (builtin and function and builtin.suffix in _COLOURS):
            return None
        handles = found.arguments[: 1 + builtin.has_sampler]
        origins = (x for h in handles for x in self._handles.origins_in_kernel(function, h))
        # What a read of a read_write image should give depends on when it ran.
        if None in origins or (builtin.access == "rw" and not builtin.writes):
            return None
        numbers = [self._number(function, handle) for handle in handles]
        if not (builtin.has_sampler or builtin.writes):
            numbers.append(constant(INT, NO_SAMPLER))
        found = found._replace(arguments=[*numbers, *found.arguments[len(handles) :]])
        if builtin.writes:
            found = self._before_write(site, found)
        inputs = tuple(x.type for x in found.arguments)
        computation = self._computation(builtin, found, len(numbers))
        return TracedSite(site, found, Shape.LANES, inputs, (found.form.result,), computation)

    def module(self) -> Module:
        """Returns the module in which all the sites that were described have their operands."""
        changes = dict(self._changes)
        for name, positions in list(self._numbered.items()):
            header = self._handles.module.functions[name].header
            changes[header] = [header.with_more_operands([_parameter(x) for x in positions])]
            for caller, call in self._handles.calls[name]:
                numbers = list(self._passed(caller, call, positions))
                changes[call] = [call.with_more_operands(numbers)]
        return self._handles.module.replaced(changes)

    def _computation(self, builtin: ImageBuiltin, found: Found, numbers: int) -> ImageAccess:
        colour = _COLOURS[builtin.suffix]
        coordinates = F32 if found.arguments[numbers].type.has_float else I32
        operands = (*[U32] * numbers, coordinates, *[colour] * builtin.writes)
        flags = frozenset(found.form.flags)
        return ImageAccess(builtin.name, "", operands, (colour,), flags, None, self._images)

    def _before_write(self, site: Site, found: Found) -> Found:
        """Returns a new instruction, through which a write's colour goes."""
        write, given = found.statement, found.arguments[-1]
        colour = Value(given.type, given.name)
        passed = Value(colour.type, f"%softfloat.colour.{site.number}")
        copy = Statement(
            "\n  ", f"{passed.name} = ", passed.name, "select", f" i1 true, {colour}, {colour}"
        )
        before, _, after = write.rest.rpartition(f"{given.name})")
        self._changes[write] = [copy, replace(write, rest=f"{before}{passed.name}){after}")]
        return found._replace(statement=copy, form=found.form._replace(result=colour.type))

    def _number(self, function: ParsedFunction, handle: Value) -> Value:
        """Returns the number that goes with a handle. A function gets it from its callers."""
        origin = self._handles.origin(function, handle)
        if isinstance(origin, SamplerBits):
            return constant(INT, origin.bits)
        assert origin is not None
        if function.name == self._handles.entry:
            given = self._arguments[origin]
            return constant(INT, given.bits if isinstance(given, Sampler) else origin)
        if origin not in self._numbered[function.name]:
            self._numbered[function.name].append(origin)
            for caller, call in self._handles.calls[function.name]:
                list(self._passed(caller, call, [origin]))  # so that the callers get it too
        return _parameter(origin)

    def _passed(
        self, caller: ParsedFunction, call: Statement, positions: list[int]
    ) -> Iterator[Value]:
        """Yields the numbers of a call's handles at those positions."""
        is_reached = caller.name in self._handles.reached
        for handle in (call.parse().operands[position] for position in positions):
            yield self._number(caller, handle) if is_reached else constant(INT, 0)


def _parameter(position: int) -> Value:
    return Value(INT, f"%softfloat.handle.{position}")
