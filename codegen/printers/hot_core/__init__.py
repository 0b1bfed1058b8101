"""Generates the hot core's arithmetic: a loop for each graph and instruction set.

`setup.py` prints each program of `softfloat/inventory.py`, and links the loops into one module.
They are portable vector code, with overrides for SSE2, NEON, AVX2 and AVX-512. A loop is found by a
hash of its graph, so a stale one never runs.
"""

from __future__ import annotations

import platform
from collections.abc import Iterable, Iterator
from pathlib import Path

from softfloat.codegen.printers.hot_core import arm, x86
from softfloat.codegen.printers.hot_core.loops import InstructionSet, Loop, Scalars
from softfloat.graph import Graph
from softfloat.graph.lowering import quick_stage, with_forms

# The loops count on each floating-point operation being done as it is written.
C_FLAGS = ("-O2", "-g0", "-ffp-contract=off", "-fno-fast-math", "-fno-math-errno", "-pthread")
_LOOPS_IN_A_FILE = 120  # so that the cores share the compiling evenly


def instruction_sets(machine: str = platform.machine()) -> tuple[InstructionSet, ...]:
    """Returns the machine's instruction sets, slowest first, as core/dispatch.c numbers them."""
    if machine.lower() in ("x86_64", "amd64"):
        return x86.Sse2(), x86.Avx2(), x86.Avx512()
    return (arm.Neon(),) if machine.lower() in ("aarch64", "arm64") else (Scalars(),)


def write_sources(
    folder: Path, graphs: Iterable[Graph], sets: tuple[InstructionSet, ...]
) -> Iterator[Path]:
    """Writes the loops' C files, and yields the path of each as soon as it is written.

    The caller can then compile one file while the next is made.
    """
    distinct = {graph.key: graph for graph in graphs}
    keys, files = list(distinct), -(-len(distinct) // _LOOPS_IN_A_FILE)
    loops: list[dict[str, Loop]] = []

    def written(name: str, text: str) -> Path:
        (folder / name).write_text(f'#include "loops.h"\n{text}')
        return folder / name

    folder.mkdir(parents=True, exist_ok=True)
    for number, isa in enumerate(sets):
        loops.append({})
        for part in range(files):
            made = {key: isa.loop(distinct[key]) for key in keys[part::files]}
            functions = (_function(isa, _heading(key, number), loop) for key, loop in made.items())
            loops[number] |= made
            yield written(f"loops{number}_{part}.c", isa.prelude + "".join(functions))
    yield written("index.c", _index(keys, loops))


def plain_source(graph: Graph, isa: InstructionSet) -> str:
    """Returns the C file of a graph that has just one loop."""
    loop = isa.loop(graph)
    text = '#include "loops.h"\n' + isa.prelude + _function(isa, "static LOOP(only)", loop)
    return text + f"const struct loop sf_stages[] = {{{{only, {loop.step}}}}};\n"


def staged_source(graph: Graph, isa: InstructionSet) -> str:
    """Returns the C file of a staged graph: a quick loop, and one for a case that it doubts.

    The general side has long products, and is needed for one case at a time, so its loop is scalar.
    """
    quick, general = quick_stage(graph), Scalars().loop(with_forms(graph, preferred=False))
    text = '#include "loops.h"\n' + _function(Scalars(), "static LOOP(general)", general)
    if any(isa.target(quick).lacks(quick)):
        return text + "const struct loop sf_stages[] = {{general, 1}, {general, 1}};\n"
    loop = isa.loop(quick)
    text += isa.prelude + _function(isa, "static LOOP(quick)", loop)
    return text + f"const struct loop sf_stages[] = {{{{quick, {loop.step}}}, {{general, 1}}}};\n"


def _function(isa: InstructionSet, heading: str, loop: Loop) -> str:
    return f"{isa.attribute}{heading} {{\n{_indented(loop.lines)}}}\n"


def _heading(key: str, number: int) -> str:
    return f"LOOP(sf_loop{number}_{key})"


def _indented(lines: list[str]) -> str:
    return "".join(f"    {line}\n" for line in lines)


def _index(keys: list[str], loops: list[dict[str, Loop]]) -> str:
    """Returns the C table that gives, for each graph's key, its loop in each instruction set."""
    declarations = [f"{_heading(key, n)};\n" for n in range(len(loops)) for key in keys]
    rows = [
        f'{{"{key}", {{'
        + ", ".join(f"{{sf_loop{n}_{key}, {made[key].step}}}" for n, made in enumerate(loops))
        + "}},"
        for key in keys
    ]
    table = f"const struct entry sf_index[] = {{\n{_indented([*rows, '{0},'])}}};\n"
    return "".join(declarations) + table
