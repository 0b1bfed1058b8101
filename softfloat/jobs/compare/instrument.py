"""Instruments a kernel, so that it writes a record of each execution of each site into a log.

`logs` has the layout of the log. A steered kernel, which only the model runs, first reads an order
from the row that it is about to write. So the host can make any execution unfused, or shift its
result, or give it the device's.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial, reduce

from softfloat.codegen.builtins.spellings import Shape
from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.builder import Builder, Callee, constant, declared
from softfloat.codegen.ir.metadata import Metadata
from softfloat.codegen.ir.module import KERNEL_CONVENTIONS, Module, ParsedFunction
from softfloat.codegen.ir.statements import CALLS, Statement
from softfloat.codegen.ir.types import INT, LONG, NOTHING, VOID, Type, Value, pointer
from softfloat.codegen.printers.llvm_bodies import calling_convention
from softfloat.devices.grid import Grid
from softfloat.jobs.compare.logs import SPARE_ROW, TABLE_WORDS
from softfloat.jobs.compare.records import (
    HALF,
    TracedSite,
    as_integers,
    from_words,
    to_words,
)
from softfloat.jobs.compare.unset_lanes import with_zeros_in_unset_lanes

_BODY = "softfloat.body"
# These say that a function leaves memory alone, which is no longer true.
_PURITY = ("memory", "readnone", "readonly", "writeonly", "argmemonly", "speculatable")
# What clang's lists of a kernel's parameters say of the log.
_LOG_METADATA = {
    "!kernel_arg_addr_space": "i32 1",
    "!kernel_arg_access_qual": '!"none"',
    "!kernel_arg_type": '!"uint*"',
    "!kernel_arg_base_type": '!"uint*"',
    "!kernel_arg_type_qual": '!""',
    "!kernel_arg_name": '!"softfloat_log"',
}


class Order(IntEnum):
    """Bits of a row's first word, which tell a steered kernel what to do at that execution."""

    SPLIT = 1 << 30  # round the product of a muladd
    SHIFT = 1 << 29  # add the row's outputs to the bits of the results
    REPLAY = 1 << 28  # take the row's outputs, if its site and inputs are this execution's


@dataclass
class Instrumenter:
    """Instruments the kernel `entry`. The sites whose numbers are `fusable` obey `Order.SPLIT`."""

    module: Module
    entry: str
    sites: Sequence[TracedSite]
    grid: Grid
    fusable: Collection[int]

    def __post_init__(self) -> None:
        self.width = max((site.width for site in self.sites), default=1)
        self._kernel = self.module.functions[self.entry]
        self._convention = calling_convention(self.module.triple)
        is_typed = any(x.type.element.endswith("*") for x in self._kernel.signature.operands)
        log, cursor = (
            map(Type, ("i32 addrspace(1)*", "i32*")) if is_typed else (pointer(1), pointer())
        )
        # Every function takes these too: the log, and the work-item's next row and end of rows.
        names = (f"%softfloat.{name}" for name in ("log", "cursor", "end"))
        self._state = list(map(Value, (log, cursor, INT), names))

    def text(self, is_steered: bool, is_windowed: bool = True) -> str:
        """Returns the module. Unless it `is_windowed`, every workgroup runs."""
        hooks: dict[object, Callee] = {}
        changes = self._with_state()
        for site in self.sites:
            key = site.found.form, site.site.number in self.fusable
            if key not in hooks:
                hooks[key] = self._hook(site, f"softfloat.hook.{len(hooks)}", is_steered)
            changes[site.found.statement] = self._hooked(site, hooks[key])
        module = with_zeros_in_unset_lanes(self.module.replaced(changes))
        module = module.renamed({f"@{self.entry}": f"@{_BODY}"})
        module = module.respelled(self._without_kernels, KERNEL_CONVENTIONS).without(_PURITY)
        return str(module.extended([*hooks.values(), self._wrapper(is_windowed)]))

    def _with_state(self) -> dict[Statement, list[Statement]]:
        """Adds the state to the parameters of each function, and to the arguments of its calls."""
        changes, defined = {}, self.module.defined
        for function in defined.values():
            header = reduce(Statement.without_attachment, _LOG_METADATA, function.header)
            changes[function.header] = [header.with_more_operands(self._state)]
            for call in function.body:
                if call.opcode in CALLS and call.parse().callee in defined:
                    changes[call] = [call.with_more_operands(self._state)]
        return changes

    def _without_kernels(self, items: list[str]) -> list[str]:
        return [self._convention if item in KERNEL_CONVENTIONS else item for item in items]

    def _hooked(self, site: TracedSite, hook: Callee) -> list[Statement]:
        """Returns a site followed by the call of its hook, which may give another result."""
        own, result = site.found.statement, site.found.form.result
        arguments = [*self._state, constant(INT, site.site.number)]
        arguments += [Value(x.type, x.name) for x in site.found.arguments]
        if result == VOID:
            return [own, Statement("\n  ", opcode="call", rest=_call(hook, arguments))]
        name = f"%softfloat.own.{site.site.number}"
        renamed, value = replace(own, prefix=f"{name} = ", name=name), Value(result, name)
        call = Statement("\n  ", opcode="call", rest=_call(hook, [*arguments, value]))
        # The site's old name, or its place among the numbered values, goes to the new result.
        prefix = f"{own.name} = " if own.name else ""
        if hook.result != VOID:
            return [renamed, replace(call, prefix=prefix, name=own.name)]
        copy = f" i1 true, {value}, {value}"  # a struct has no bitcast
        return [renamed, call, Statement("\n  ", prefix, own.name, "select", copy)]

    def _hook(self, site: TracedSite, name: str, is_steered: bool) -> Callee:
        """Writes the function that records an execution, given its arguments and its result."""
        builder, form = Builder(), site.found.form
        log, cursor, end = (builder.parameter(x.type) for x in self._state)
        number = builder.parameter(INT)
        arguments = [builder.parameter(x.type) for x in site.found.arguments]
        kinds = form.result.members
        returned = builder.members(builder.parameter(form.result), kinds) if kinds else []

        row = builder.load(INT, cursor)
        builder.store(builder.binary("add", row, self.width), cursor)
        row = builder.select(builder.binary("icmp ult", row, end), row, constant(INT, SPARE_ROW))
        words = [
            builder.address(INT, log, builder.binary("add", row, i)) for i in range(site.width)
        ]

        inputs, places = _inputs_and_places(builder, site, arguments)
        stored = site.outputs[len(returned) :]
        outputs = [*returned, *map(partial(_loaded, builder), stored, places)]
        identity = [number, *to_words(builder, inputs)]
        if is_steered:
            given = [builder.load(INT, word) for word in words]
            outputs = self._obeyed(builder, site, given, identity, inputs, outputs)
            for output, addresses in zip(outputs[len(returned) :], places, strict=True):
                parts = builder.lanes(output) if len(addresses) > 1 else [output]
                list(map(builder.store, parts, addresses))
        list(map(builder.store, [*identity, *to_words(builder, outputs)], words))
        result = builder.packed(outputs[: len(returned)], form.result) if is_steered else NOTHING
        inlining = "noinline" if is_steered else "alwaysinline"
        return builder.define(name, result, self._convention, "internal", f"nounwind {inlining}")

    def _obeyed(
        self,
        builder: Builder,
        site: TracedSite,
        given: list[Value],
        identity: list[Value],
        inputs: list[Value],
        outputs: list[Value],
    ) -> list[Value]:
        """Returns the outputs as the order in the `given` row changes them."""

        def has(order: Order) -> Value:
            return builder.binary("icmp ne", builder.binary("and", given[0], int(order)), 0)

        own = [as_integers(builder, output) for output in outputs]
        if site.site.number in self.fusable:
            split = builder.binary("fadd", builder.binary("fmul", *inputs[:2]), inputs[2])
            own = [builder.select(has(Order.SPLIT), as_integers(builder, split), own[0])]
        ordered = [builder.binary("and", given[0], Order.REPLAY - 1), *given[1:]]
        agreements = (
            builder.binary("icmp eq", *pair) for pair in zip(identity, ordered, strict=False)
        )
        replays = reduce(partial(builder.binary, "and"), agreements, has(Order.REPLAY))
        words, changed = iter(given[site.first_output :]), []
        for bits, output in zip(own, outputs, strict=True):
            theirs = from_words(builder, words, bits.type)
            shifted = builder.select(has(Order.SHIFT), builder.binary("add", bits, theirs), bits)
            changed.append(
                builder.cast("bitcast", builder.select(replays, theirs, shifted), output.type)
            )
        return changed

    def _wrapper(self, is_windowed: bool) -> Callee:
        """Writes the new kernel, which finds the work-item's rows and calls the old one."""
        builder, signature = Builder(), self._kernel.signature
        arguments = [builder.parameter(x.type, *x.attributes) for x in signature.operands]
        arguments = [
            x._replace(attributes=_passing(old))
            for x, old in zip(arguments, signature.operands, strict=True)
        ]
        log = builder.parameter(self._state[0].type, "noalias")
        cursor = builder.emit(self._state[1].type, "alloca i32")
        first, groups = (builder.load(INT, builder.address(INT, log, i)) for i in range(2))
        group = builder.binary(
            "sub", self._index(builder, "_Z12get_group_idj", self.grid.groups), first
        )
        item = builder.binary("mul", group, math.prod(self.grid.local_size))
        item = builder.binary(
            "add", item, self._index(builder, "_Z12get_local_idj", self.grid.local_size)
        )
        item = builder.binary("mul", item, TABLE_WORDS)

        def in_table(word: int) -> Value:
            position = builder.binary("add", item, SPARE_ROW + self.width + word)
            return builder.address(INT, log, position)

        def run() -> None:
            first_row, end = (builder.load(INT, in_table(word)) for word in (0, TABLE_WORDS))
            builder.store(first_row, cursor)
            is_kernel = KERNEL_CONVENTIONS.intersection(signature.words)
            convention = self._convention if is_kernel or "spir_func" in signature.words else ""
            body = Callee(_BODY, VOID, convention)
            builder.call(body, [*arguments, log, cursor, end], "alwaysinline")
            used = builder.binary("sub", builder.load(INT, cursor), first_row)
            builder.store(builder.binary("udiv", used, self.width), in_table(1))

        if is_windowed:
            with builder.when(builder.binary("icmp ult", group, groups)):
                run()
        else:
            run()
        convention = next(iter(KERNEL_CONVENTIONS.intersection(signature.words)), "")
        return builder.define(
            self.entry, NOTHING, convention, "", _attributes(self.module, self._kernel)
        )

    def _index(self, builder: Builder, query: str, sizes: Sequence[int]) -> Value:
        """Returns a workgroup's or a work-item's number, counted through all the dimensions."""
        if known := self.module.functions.get(query):
            words, size_type = known.signature.words, known.signature.type or LONG
            callee = Callee(query, size_type, "spir_func" if "spir_func" in words else "")
        else:
            is_narrow = self.module.triple.partition("-")[0] in ("spir", "spirv32")
            callee = declared(query, INT if is_narrow else LONG, [INT], self._convention)
        index = constant(INT, 0)
        for dimension in reversed(range(self.grid.dimensions)):
            own = builder.resized(builder.call(callee, [constant(INT, dimension)]), INT)
            index = builder.binary("add", builder.binary("mul", index, sizes[dimension]), own)
        return index


def _call(hook: Callee, arguments: Sequence[Value]) -> str:
    return f" {hook.convention} {hook.result} @{hook.name}({', '.join(map(str, arguments))})"


def _passing(parameter: Value) -> tuple[str, ...]:
    return tuple(x for x in parameter.attributes if x.startswith(("byval", "signext", "zeroext")))


def _attributes(module: Module, kernel: ParsedFunction) -> str:
    """Returns a kernel's attribute groups, and its metadata with the log among the parameters."""
    metadata, items = Metadata(module), syntax.items(kernel.signature.tail)
    words = [item for item in items if item.startswith("#")]
    for kind in (*_LOG_METADATA, "!reqd_work_group_size"):
        if node := kernel.header.attachment(kind):
            members = [*map(" ".join, metadata.members(node)), _LOG_METADATA.get(kind)]
            words.append(f"{kind} !{{{', '.join(filter(None, members))}}}")
    return " ".join(words)


def _inputs_and_places(
    builder: Builder, site: TracedSite, arguments: list[Value]
) -> tuple[list[Value], list[list[Value]]]:
    """Returns a site's inputs, and the addresses of each output that it stores in memory."""
    if site.shape is Shape.LANES:
        count = len(site.inputs)
        return arguments[:count], [[address] for address in arguments[count:]]
    *data, offset, base = arguments
    lanes = site.inputs[0].lanes or 1
    is_padded = lanes == 3 and site.shape in (Shape.VLOADA, Shape.VSTOREA)
    first = builder.binary("mul", offset, 4 if is_padded else lanes)
    halves = [builder.address(HALF, base, builder.binary("add", first, i)) for i in range(lanes)]
    return (data, [halves]) if data else ([_loaded(builder, site.inputs[0], halves)], [])


def _loaded(builder: Builder, kind: Type, addresses: Sequence[Value]) -> Value:
    """Loads a value from one address, or from one for each lane."""
    if len(addresses) == 1:
        return builder.load(kind, addresses[0])
    return builder.gathered([builder.load(kind.lane, at) for at in addresses], kind.lanes)
