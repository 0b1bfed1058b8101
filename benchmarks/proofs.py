"""Proves the exact kernels with Bitwuzla, or sweeps them whole against this processor."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from oracles import proofs
from oracles.statements import Statement
from softfloat import run
from softfloat.codegen.printers.smt import constant
from softfloat.graph import Op
from softfloat.model.models import Model, all_models
from softfloat.model.operations import Operation, all_operations

# The processor computes these in binary32, which has over twice the precision, so that rounding
# again changes nothing.
IN_C = {
    "add": "a + b",
    "sub": "a - b",
    "mul": "a * b",
    "div": "a / b",
    "fmod": "fmodf(a, b)",
    "remainder": "remainderf(a, b)",
    "sqrt": "sqrtf(a)",
}


def kernels(args, operations, pool):
    """Each stated operation on all inputs, with its flags, in integers and as vector loops have it."""
    models = [
        proofs.fullest(Model.of(operation, rounding=mode))
        for operation in operations
        if Statement.exists(operation) and (args.operations or proofs.is_quick(operation))
        for mode in (operation.roundings if args.every_mode else [None])
    ]
    answers = pool(partial(in_each_form, args.seconds), models)
    for model, found in zip(models, answers, strict=True):
        yield from ((model.operation.function.name, model, answer) for answer in found)


def in_each_form(seconds, model):
    return [proofs.prove(model, graph, seconds=seconds) for graph in proofs.forms(model)]


def slices(args, operations, pool):
    """fma, with its flags, where each operand's exponent field is fixed."""
    models = [Model.of(o).with_flags() for o in operations if o.function.name == "fma"]
    return by_slices(args, dict.fromkeys(models, proofs.prove), pool)


def shortcuts(args, operations, pool):
    """That the quick side of each `shortcut` equals the general one, wherever it may be taken."""
    models = [
        model
        for operation in operations
        for model in all_models(operation)
        if args.every_mode or model == Model.of(operation, args.profile)
        if with_shortcut(model)
    ]
    return by_slices(args, dict.fromkeys(models, prove_shortcuts), pool)


def with_shortcut(model):
    forms = proofs.forms(model)
    return next((g for g in forms if any(node.op is Op.SHORTCUT for node in g.nodes)), None)


def prove_shortcuts(model, **options):
    return proofs.prove_shortcuts(with_shortcut(model), **options)


def by_slices(args, provers, pool):
    """Takes the models in turn, each time with new exponents at which the terms can overlap."""
    draw, end = random.Random(0), time.monotonic() + 60 * args.minutes
    seen = set()
    while provers and time.monotonic() < end:
        drawn = [(prover, model, exponent_fields(model, draw)) for model, prover in provers.items()]
        tasks = [task for task in drawn if task not in seen]
        seen.update(tasks)
        answers = pool(partial(in_slice, args.seconds), tasks)
        for (_, model, fields), answer in zip(tasks, answers, strict=True):
            yield str(model), f"{model} {fields}", answer


def exponent_fields(model, draw):
    fmt, finite = model.operation.operand, range(model.operation.operand.max_field)
    everyday = range(fmt.bias - fmt.precision, fmt.bias + fmt.precision)
    while True:
        first = draw.choices(draw.choice([finite, everyday]), k=model.operation.arity - 1)
        level = sum(first) - fmt.bias * (len(first) - 1)  # that of their product
        if (last := level + draw.randint(-2 * fmt.precision, fmt.precision)) in finite:
            return *first, last


def in_slice(seconds, task):
    prover, model, fields = task
    fmt = model.operation.operand
    field = f"(_ extract {fmt.bits - 2} {fmt.fraction_bits})"
    fixed = (
        f"(= ({field} {port.name}) {constant(number, fmt.bits - fmt.precision)})"
        for port, number in zip(model.signature.inputs, fields, strict=True)
    )
    return prover(model, given=f"(and {' '.join(fixed)})", seconds=seconds)


def sweeps(args, operations, _pool):
    """Every input, where there are 2^32, against the C compiler's and libm's arithmetic."""
    for operation in operations:
        name, fmt = operation.function.name, operation.operand
        if name not in IN_C or operation.arity * fmt.bits != 32 or not fmt.spelling.in_opencl:
            continue
        kind = "_Float16" if fmt.bits == 16 else "float"
        inputs = [port.name for port in operation.signature.inputs]
        source = (
            f"#include <math.h>\n{kind} f({', '.join(f'{kind} given_{x}' for x in inputs)}) {{\n"
            f"float {', '.join(f'{x} = given_{x}' for x in inputs)}; return {IN_C[name]}; }}\n"
        )
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "f.c").write_text(source)
            options = {"options": "-march=native -fno-math-errno", "workers": args.workers}
            report = run(operation, function=f"{folder}/f.c:f", exhaustive=True, **options)
        case = report.first[0].operands if report.first else ()
        yield str(operation), operation, proofs.Answer("equal" if report else "refuted", case)


def main():
    jobs = {job.__name__: job for job in (kernels, slices, shortcuts, sweeps)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("operations", nargs="*", type=Operation.parse, help="default: all")
    parser.add_argument("--every-mode", action="store_true", help="not only the default")
    parser.add_argument(
        "--seconds",
        type=float,
        default=0,
        help="of processor time for one query (default: no limit)",
    )
    parser.add_argument(
        "--minutes", type=float, default=60, help="for slices and shortcuts (default: 60)"
    )
    parser.add_argument("--profile", default="exact", help="for shortcuts (default: exact)")
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    counts = defaultdict(Counter)
    with ProcessPoolExecutor(args.workers) as pool:
        found = jobs[args.job](args, args.operations or all_operations(), pool.map)
        for group, subject, answer in found:
            counts[group][answer.verdict] += 1
            if answer.verdict != "proved" or args.operations:
                print(subject, answer.verdict, *map(hex, answer.case), flush=True)
    for group, verdicts in counts.items():
        print(f"{group}: {', '.join(f'{n:,} {verdict}' for verdict, n in verdicts.items())}")
    return any("refuted" in verdicts for verdicts in counts.values())


if __name__ == "__main__":
    sys.exit(main())
