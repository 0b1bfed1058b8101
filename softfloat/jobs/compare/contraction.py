"""Finds the sums that a compiler may fuse with a product, though they are no fmuladd."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from softfloat.codegen.builtins.table import MULADD
from softfloat.codegen.ir.builder import Callee, constant, declared
from softfloat.codegen.ir.module import Module, ParsedFunction
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import Value
from softfloat.codegen.rewriter import Site
from softfloat.codegen.rewriter.scanner import Found
from softfloat.jobs.compare.modelled import ModelledKernel
from softfloat.reports.wording import listed


class Contraction(NamedTuple):
    """A kernel with some sums written as fmuladd. Its sites have the numbers that they had."""

    module: ModelledKernel
    pairs: list[tuple[Site, Site]]  # each product, and the sum that takes it

    def description(self) -> str:
        lines = sorted({(product.line, total.line) for product, total in self.pairs})
        fused = [
            f"line {a} is fused with line {b}" if a != b else f"line {a} is fused" for a, b in lines
        ]
        return listed(fused)


def contracted(
    module: ModelledKernel, may_fuse: Callable[[Site, Found], bool]
) -> list[Contraction]:
    """Fuses each sum with a product where `may_fuse` holds of both.

    There is a second form if some sum has two products, and none if no sum has any.
    """
    eligible = [(site, found) for site, found in module.found if may_fuse(site, found)]
    choices = list(_sums_of_products(eligible))
    forms = [[terms[0] for terms in choices], [terms[-1] for terms in choices]]
    count = max(map(len, choices), default=0)
    return [_contraction(module, form) for form in forms[:count]]


class _Term(NamedTuple):
    """A product that is the operand of a sum at this position."""

    total: tuple[Site, Found]
    position: int
    product: tuple[Site, Found]


def _sums_of_products(sites: list[tuple[Site, Found]]) -> Iterator[list[_Term]]:
    """Yields, for each sum of one product or two, those terms."""
    products = {pair[1].statement: pair for pair in sites if pair[1].form.what == "fmul"}
    origins = {f: _origins(f) for f in {found.function for _, found in products.values()} if f}
    for site, found in sites:
        if found.form.what in ("fadd", "fsub") and found.function in origins:
            made_by = [origins[found.function].get(x.name) for x in found.arguments]
            terms = [
                _Term((site, found), i, products[x]) for i, x in enumerate(made_by) if x in products
            ]
            if terms:
                yield terms


def _contraction(module: ModelledKernel, terms: list[_Term]) -> Contraction:
    changes = {x.total[1].statement: _fused(*x.total, x.position, x.product[1]) for x in terms}
    edited = module.rewriter.module.replaced(changes).extended(_muladd(x.total[1]) for x in terms)
    return Contraction(module.with_text(str(edited)), [(x.product[0], x.total[0]) for x in terms])


def _origins(function: ParsedFunction) -> dict[str, Statement]:
    """Returns the instruction that made each value, also through a variable within one block."""
    origins: dict[str, Statement] = {}
    plain = _plain_variables(function)
    for block in function.blocks:
        variables: dict[str, Statement | None] = {}
        for statement in block:
            origins[statement.name] = statement
            if statement.opcode in ("load", "store"):
                *stored, address = statement.parse().operands
                if stored and address.name in plain:
                    variables[address.name] = origins.get(stored[0].name)
                elif not stored and (origin := variables.get(address.name)):
                    origins[statement.name] = origin
    return origins


def _plain_variables(function: ParsedFunction) -> set[str]:
    """Returns the variables that nothing can change but a store to their own names."""
    users = defaultdict(list)
    for statement in function.body:
        for name in statement.uses:
            users[name].append(statement)

    def is_harmless(address: str, user: Statement) -> bool:
        if user.opcode == "bitcast":
            return all(x.opcode == "call" and is_harmless(user.name, x) for x in users[user.name])
        if user.opcode == "call":
            return (user.parse().callee or "").startswith(("llvm.lifetime", "llvm.dbg"))
        is_stored = user.opcode == "store" and user.parse().operands[0].name == address
        return (user.opcode in ("load", "store") and not is_stored) or user.opcode.startswith(
            "#dbg"
        )

    variables = (x.name for x in function.body if x.opcode == "alloca")
    return {name for name in variables if all(is_harmless(name, x) for x in users[name])}


def _muladd(total: Found) -> Callee:
    kind = total.form.result
    return declared(f"llvm.{MULADD}.{kind.suffix}", kind, [kind] * 3)


def _fused(site: Site, total: Found, position: int, product: Found) -> list[Statement]:
    """Returns the call that takes a sum's place, on its line. A negation before it is no site."""
    muladd = _muladd(total)
    operands, kind, before = [*product.arguments, total.arguments[1 - position]], muladd.result, ""
    if total.form.what == "fsub":
        negated, name, bits = (
            0 if position else 2,
            f"%softfloat.negated.{site.number}",
            kind.of_integers(kind.bits),
        )
        before = (
            f" {name}.bits = bitcast {operands[negated]} to {bits}"
            f" {name}.flipped = xor {bits} {name}.bits, {constant(bits, 1 << (kind.bits - 1)).name}"
            f" {name} = bitcast {bits} {name}.flipped to {kind}"
        )
        operands[negated] = Value(kind, name)
    flags, arguments = " ".join(total.form.flags), ", ".join(map(str, operands))
    call = replace(
        total.statement,
        opcode="call",
        rest=f" {flags} {kind} @{muladd.name}({arguments}){total.tail}",
    )
    return [*Module.parse(before).statements, call]
