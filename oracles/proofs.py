"""Asks Bitwuzla for a case on which a graph breaks a claim."""

import time
from typing import NamedTuple

import bitwuzla

from oracles.statements import ROUNDED, Statement
from softfloat.codegen.printers import smt
from softfloat.graph import Op
from softfloat.graph.lowering import with_forms


class Answer(NamedTuple):
    verdict: str  # such as proved, refuted or unknown
    case: tuple[int, ...] = ()


def solve(graph, claim, preamble="", seconds=0):
    """With no `seconds` of processor time, there is no limit."""
    options = bitwuzla.Options()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    parser = bitwuzla.Parser(bitwuzla.TermManager(), options)
    if seconds:
        end = time.process_time() + seconds
        parser.configure_terminator(lambda: time.process_time() > end)
    parser.parse(f"{smt.script(graph)}{preamble}(assert (not {claim}))", True, False)
    solver = parser.bitwuzla()
    found = solver.check_sat()
    if found != bitwuzla.Result.SAT:
        return Answer("proved" if found == bitwuzla.Result.UNSAT else "unknown")
    inputs = (parser.parse_term(port.name) for port in graph.signature.inputs)
    return Answer("refuted", tuple(int(solver.get_value(x).value(2), 2) for x in inputs))


def forms(model):
    """The graph in integers alone, and then any other that vector loops may take."""
    both = (with_forms(model.program.graph, on_host, fixed=True) for on_host in (False, True))
    return list(dict.fromkeys(both))


def fullest(model):
    return model.with_flags(model.has_flags)


def is_quick(operation):
    """Whether a proof takes about a second. Solvers are slow at multiplying and at aligning."""
    if operation.function.name == "mad_sat":
        return operation.operand.bits <= 16 or not operation.operand.signed
    return operation.function.name not in ROUNDED


def prove(model, graph=None, given="true", seconds=0):
    """That the graph gives the exact model's outputs, wherever `given` holds."""
    statement = Statement(model)
    preamble = f"{statement.preamble}(assert {given})"
    return solve(graph or forms(model)[0], statement.holds, preamble, seconds)


def prove_shortcuts(graph, given="true", seconds=0):
    shortcuts = [node.args for node in graph.nodes if node.op is Op.SHORTCUT]
    doubts = [f"(= n{doubt} #b1)" for doubt, _, _ in shortcuts]
    agreed = [f"(or (= n{doubt} #b1) (= n{slow} n{quick}))" for doubt, slow, quick in shortcuts]

    def ask(claims):
        return solve(graph, f"(and true {' '.join(claims)})", f"(assert {given})", seconds)

    return Answer("never taken") if ask(doubts).verdict == "proved" else ask(agreed)
