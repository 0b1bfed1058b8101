"""Instructions that aarch64 executes for a case, counted under qemu: NEON loops and scalar ones.

Each operation rounds upward and gives its flags, on hard cases.
"""

import json
import subprocess
import tempfile
from pathlib import Path

from benchmarks import common
from oracles.foreign_core import ForeignCore
from softfloat.codegen.printers.hot_core import instruction_sets
from softfloat.model.models import Model

CASES = 256
WORDS = [
    f"{name}.{fmt}"
    for name in ("fma", "remainder", "add", "mul", "div", "sqrt", "convert.f16")
    for fmt in ("f32", "f64")
]


def executed(core, graph, operands):
    """qemu logs a line for each instruction, if each is a block of its own."""
    command = [*core.emulator, "-singlestep", "-d", "exec,nochain", core.program]
    request = core.request(graph, operands)
    return subprocess.run(command, input=request, capture_output=True, check=True).stderr.count(
        b"\n"
    )


def per_case(isa, jobs):
    """Twice the cases less once, so that starting and stopping cancel."""
    with tempfile.TemporaryDirectory() as folder:
        core = ForeignCore(Path(folder), jobs, isa, "aarch64")
        return [
            (executed(core, graph, operands) - executed(core, graph, [x[:CASES] for x in operands]))
            / CASES
            for graph, operands in jobs
        ]


def main():
    args = common.parser(__doc__).parse_args()
    models = [Model.of(word, rounding="rtp").with_flags() for word in WORDS]
    jobs = [(m.program.graph, common.inputs(m.operation, "hard", 2 * CASES)) for m in models]
    counts = [per_case(*instruction_sets(machine), jobs) for machine in ("aarch64", "any other")]
    titles, rows = ["Operation", "NEON", "Scalar"], list(zip(WORDS, *counts, strict=True))
    common.print_table(titles, rows)
    if args.json:
        args.json.write_text(json.dumps([dict(zip(titles, row, strict=True)) for row in rows]))


if __name__ == "__main__":
    main()
