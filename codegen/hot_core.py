"""Generates the hot core's arithmetic: one C file for each instruction set."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from softfloat.codegen import lowering, simd
from softfloat.codegen.c_statements import SCALAR, Printer
from softfloat.codegen.mangling import stdint_type
from softfloat.graph import Graph
from softfloat.model import all_programs
from softfloat.program import Program


def write_sources(folder: Path) -> list[Path]:
    programs = all_programs()
    sources = {
        "baseline": _file("baseline", [p.graph() for p in programs], _scalar_loop, lambda _: 1)
    }
    for isa in (simd.AVX2, simd.AVX512):
        graphs = [program.graph(vector_unit=True) for program in programs]
        text = _file(
            isa.name, graphs, isa.loop, isa.step, f'__attribute__((target("{isa.features}"))) '
        )
        sources[isa.name] = f"#ifdef __x86_64__\n{simd.PRELUDE}{isa.typedefs()}{text}#endif\n"
    sources["signatures"] = _signatures(programs)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in sources.items():
        (folder / f"{name}.c").write_text(f'#include "loops.h"\n{text}')
    return [folder / f"{name}.c" for name in sources]


def _signatures(programs: list[Program]) -> str:
    rows = "".join(
        f'    {{"{p.name}", {p.arity}, {p.rules.operand.bits // 8}, {p.rules.result.bits // 8}}},\n'
        for p in programs
    )
    return f"const struct signature sf_signatures[] = {{\n{rows}    {{0}},\n}};\n"


def _file(
    name: str,
    graphs: list[Graph],
    loop: Callable[[Graph], list[str]],
    step: Callable[[Graph], int],
    attribute: str = "",
) -> str:
    numbers = {graph: number for number, graph in enumerate(dict.fromkeys(graphs))}
    functions = [
        f"{attribute}static void loop{number}(size_t count, char *const *arrays) {{\n"
        + "".join(f"    {line}\n" for line in _pointers(graph) + loop(graph))
        + "}\n"
        for graph, number in numbers.items()
    ]
    rows = "".join(f"    {{loop{numbers[graph]}, {step(graph)}}},\n" for graph in graphs)
    return "".join(functions) + f"const struct loop sf_{name}_loops[] = {{\n{rows}}};\n"


def _pointers(graph: Graph) -> list[str]:
    names = [*"abc"[: len(graph.operands)], "out"]
    return [
        f"{stdint_type(fmt)} *const {name} = (void *)arrays[{position}];"
        for position, (name, fmt) in enumerate(
            zip(names, [*graph.operands, graph.result], strict=True)
        )
    ]


def _scalar_loop(graph: Graph) -> list[str]:
    w = graph.word
    templates = SCALAR | {"clz": "{0} ? __builtin_clz" + "ll" * (w == 64) + "({0}) : {w}"}
    names = {"U": f"uint{w}_t", "S": f"int{w}_t", "M": "int", "w": w}
    graph = lowering.lower(graph, lowering.PLAIN_INTEGERS)
    printer = Printer(graph, templates, names, lambda _op, operand, _copy: f"{'abc'[operand]}[i]")
    body = [*printer.statements(), f"out[i] = {printer.result()};"]
    return ["for (size_t i = 0; i < count; i++) {", *("    " + line for line in body), "}"]
