"""Hides a function's constants from a compiler that would simplify x + 0 or x * 0 wrongly.

Unrolling and folding can turn almost any value into a constant. So each float is hidden where it
enters the arithmetic, unless a step has computed it from other floats, or a buffer holds it.
"""

from __future__ import annotations

from softfloat.codegen.ir.builder import Builder, Callee, declared
from softfloat.codegen.ir.flow import Flow, call, phis_first, with_operands
from softfloat.codegen.ir.module import Module, reachable
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import INT, LONG, Value
from softfloat.codegen.rewriter.trusted.library import StepLibrary
from softfloat.codegen.rewriter.trusted.methods import Rule
from softfloat.codegen.rewriter.trusted.values import is_float, moved

# Not the group's id: NVIDIA's Vulkan driver 580 loses values made from that in a long kernel.
_GLOBAL_ID = "_Z13get_global_idj"
_BUFFERS = (1, 3)  # the address spaces of global and of local memory
_ZERO = Value(INT, "%softfloat.zero")


def unknown_zero(module: Module, library: StepLibrary) -> Callee:
    """Returns a function that gives zero, though no compiler can tell: n(n + 1) is even."""
    own = module.functions.get(_GLOBAL_ID)
    size = (own and own.signature.type) or (LONG if module.triple.startswith("spir64") else INT)
    global_id = declared(_GLOBAL_ID, size, [INT], library.convention, "nounwind readnone")

    def write(builder: Builder) -> Value:
        n = builder.resized(builder.call(global_id, [Value(INT, "0")]), INT)
        return builder.binary("and", builder.binary("mul", n, builder.binary("add", n, 1)), 1)

    return library.helper("softfloat_unknown_zero", [], write)


def hide_constants(flow: Flow, library: StepLibrary, zero: Callee) -> None:
    """Rewrites one function, so that its steps take no operand that a compiler may know."""
    made = {s.name: s for s in flow.instructions() if s.name}
    # A stored float counts as an operand, since a compiler may pass it on to a load.
    sinks = [
        s for s in flow.instructions() if library.step_of(s) or (s.opcode == "store" and _floats(s))
    ]
    buffers = _written_only_as_floats(flow)

    def moves_into(statement: Statement | None) -> list[Statement]:
        sources = (made.get(x.name) for x in _floats(statement)) if statement else ()
        return [s for s in sources if s and moved(s)] if statement else sinks

    def is_unknown(value: Value) -> bool:
        if (statement := made.get(value.name)) is None:
            return value.name in ("undef", "poison")
        if step := library.step_of(statement):
            return step.method.rule is not Rule.WHOLE or step.request.operands[0].has_float
        is_loaded = (
            statement.opcode == "load"
            and statement.parse().operands[0].type.address_space in buffers
        )
        return is_loaded or bool(moved(statement))

    users = reachable(moves_into, None)
    known = dict.fromkeys(
        x for s in flow.instructions() if s in users for x in _floats(s) if not is_unknown(x)
    )
    hidden = {value: Value(value.type, f"%softfloat.hidden.{n}") for n, value in enumerate(known)}
    after: dict[str, list[Statement]] = {"": [call(_ZERO.name, zero, [])]}
    for value, new in hidden.items():
        hide = library.helper(f"softfloat_hide_{value.type.suffix}", [value.type, INT], _hidden)
        after.setdefault(value.name if value.name in made else "", []).append(
            call(new.name, hide, [value, _ZERO])
        )
    for label, block in flow.blocks.items():
        statements = after.pop("", [])
        for statement in block:
            statements.append(with_operands(statement, hidden) if statement in users else statement)
            statements += after.get(statement.name, ())
        flow.blocks[label] = phis_first(statements)


def _floats(statement: Statement) -> list[Value]:
    return [Value(x.type, x.name) for x in statement.parse().operands if is_float(x.type)]


def _written_only_as_floats(flow: Flow) -> set[int | None]:
    """Returns the address spaces of the buffers to which the function writes nothing else."""
    spaces: set[int | None] = set(_BUFFERS)
    for statement in flow.instructions():
        is_other_store = statement.opcode == "store" and not _floats(statement)
        if is_other_store or "@llvm.mem" in statement.rest or "vstore" in statement.rest:
            spaces -= {x.type.address_space for x in statement.parse().operands}
    return spaces


def _hidden(builder: Builder, x: Value, zero: Value) -> Value:
    bits = builder.cast("bitcast", x, x.type.of_integers(x.type.bits))
    changed = builder.binary("xor", bits, builder.resized(zero, bits.type.lane))
    return builder.cast("bitcast", changed, x.type)
