"""Which wrong implementations the default set exposes, beside TestFloat's cases and random bits."""

import json
import shutil
import subprocess
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks import common
from oracles import catalogue, library_faults, mutants, programs
from softfloat.cli.common import count
from softfloat.model.models import Model
from softfloat.model.operations import Operation, all_operations
from softfloat.vectors.coverage import Coverage
from softfloat.vectors.stream import DEFAULT_COUNT, Stream, batches

OURS, RANDOM, TESTFLOAT = "default set", "random bits", "TestFloat"
TABLES = ("real", "coverage", "renderings", "planted", "mutants")
MUSL = Path("/lib/x86_64-linux-musl/libc.so")


@cache
def testfloat(generator, operation):
    """Its level 1, or None if it has no such function."""
    template, (result, operand) = (
        operation.function.names.testfloat,
        (fmt.spelling.testfloat for fmt in (operation.types[0], operation.operand)),
    )
    if not (generator and template and result and operand):
        return None
    made = subprocess.run(
        [generator, template.format(result=result, operand=operand)], capture_output=True
    )
    if made.returncode:
        return None
    fmt, width = operation.operand, made.stdout.index(b"\n") + 1
    lines = np.frombuffer(made.stdout, np.uint8).reshape(-1, width)
    starts = range(0, operation.arity * (fmt.digits + 1), fmt.digits + 1)
    columns = (bytes.fromhex(lines[:, i : i + fmt.digits].tobytes().decode()) for i in starts)
    return [
        np.frombuffer(x, fmt.bits_dtype.newbyteorder(">")).astype(fmt.bits_dtype) for x in columns
    ]


def sets(operation, generator=None):
    """4,096 cases each. TestFloat's are a fair sample, or all if it has fewer."""
    found = {
        OURS: Stream(operation).operands(range(DEFAULT_COUNT)),
        RANDOM: common.inputs(operation, "random", DEFAULT_COUNT),
    }
    if theirs := testfloat(generator, operation):
        rows = np.random.default_rng(0).permutation(len(theirs[0]))[:DEFAULT_COUNT]
        found[TESTFLOAT] = [x[rows] for x in theirs]
    return found


def real_programs(old_python):
    """Each one's name, its operations, and whether it is quick enough for all of TestFloat."""
    fused = ["fma.f16", "fma.f32", "fma.f64"]
    for opt in filter(shutil.which, ("opt-14", "opt-19")):
        yield f"{opt}'s folder", partial(programs.folded_by_llvm, opt), fused, False
    if MUSL.exists():
        yield "musl", partial(programs.called_in, MUSL), fused[1:], True
    if old_python:
        yield "z3's circuit", partial(programs.blasted_by_z3, old_python), fused, False
        casts = {
            "ml_dtypes": ["convert.bf16.f64", "convert.bf16.i32", "convert.e4m3.f64"],
            "bitstring": ["convert_sat.e4m3.f64"],
        }
        for package, words in casts.items():
            yield package, partial(programs.cast_by, package, old_python), words, True


def real_rows(args):
    for name, wrong_cases, words, is_quick in real_programs(args.old_python):
        for model in map(Model.of, words):
            found = {
                k: len(wrong_cases(model, x))
                for k, x in sets(model.operation, args.testfloat).items()
            }
            whole = "-"
            if is_quick and (theirs := testfloat(args.testfloat, model.operation)):
                size = len(theirs[0])
                parts = ([x[i : i + 10**5] for x in theirs] for i in range(0, size, 10**5))
                whole = f"{sum(len(wrong_cases(model, x)) for x in parts):,} of {size:,}"
            yield [
                name,
                str(model.operation),
                found[OURS],
                found[RANDOM],
                found.get(TESTFLOAT, "-"),
                whole,
            ]


def coverage_rows(args):
    def covered(operation, operands):
        if operands is None:
            return "-"
        coverage = Coverage(operation)
        coverage.add(operands)
        return f"{coverage.to_dict()['covered']:,}"

    words = [f"{name}.f32" for name in ("add", "mul", "div", "sqrt", "remainder", "convert.f16")]
    for operation in args.operations or map(Operation.parse, ["fma.f32", *words]):
        found, whole = sets(operation, args.testfloat), testfloat(args.testfloat, operation)
        cases = [
            Stream(operation).operands(range(1 << 16)),
            *map(found.get, (OURS, RANDOM, TESTFLOAT)),
            whole,
        ]
        yield [str(operation), *(covered(operation, operands) for operands in cases)]


def rendering_rows(_):
    groups = {
        "Reported bugs": catalogue.reported,
        "libclc's faults": catalogue.libclc_faults,
        "Saturation slips": catalogue.slips,
    }
    for name, bugs in groups.items():
        counts = Counter()
        for bug in bugs():
            found = sets(bug.model.operation).items()
            counts.update(["all", *(k for k, x in found if bug.first_exposure(x) is not None)])
        yield [name, counts["all"], counts[OURS], counts[RANDOM]]


def planted_rows(_):
    """Yields for each planted fault the number of its operations in which each set exposes it."""
    for fault in library_faults.FAULTS:
        counts = Counter(
            name
            for operation in fault.operations
            for name, operands in sets(operation).items()
            if next(fault.wrong_rows(operation, operands), None) is not None
        )
        yield [fault.name, len(fault.operations), counts[OURS], counts[RANDOM]]


def mechanical_mutants(further, operation):
    """Over each profile, in the default rounding. Exposable means exposed by any of the cases."""
    counts, stream = Counter(), Stream(operation)
    for graph in set(map(mutants.integer_graph, Model.of(operation).peers())):
        every = mutants.mutants(graph)
        missed = {k: mutants.survivors(graph, every, [x]) for k, x in sets(operation).items()}
        unexposed = [mutant for mutant in missed[OURS] if mutant in missed[RANDOM]]
        later = map(stream.operands, batches(range(DEFAULT_COUNT, DEFAULT_COUNT + further)))
        counts["exposable"] += len(every) - len(mutants.survivors(graph, unexposed, later))
        counts.update({name: len(every) - len(alive) for name, alive in missed.items()})
    return counts


def mutant_rows(args):
    operations, by_function = args.operations or all_operations(), defaultdict(dict)
    with ProcessPoolExecutor() as pool:
        found = pool.map(partial(mechanical_mutants, args.further), operations)
        for operation, counts in zip(operations, found, strict=True):
            if counts["exposable"]:
                by_function[operation.function.name][operation] = counts
    for name, of_types in by_function.items():
        total = sum(of_types.values(), Counter())
        share, worst = min((c[OURS] / c["exposable"], str(op)) for op, c in of_types.items())
        shares = (f"{total[k] / total['exposable']:.2%}" for k in (OURS, RANDOM))
        yield [name, f"{total['exposable']:,}", *shares, f"{share:.2%} ({worst})"]


def main():
    parser = common.parser(__doc__)
    parser.add_argument(
        "operations", nargs="*", type=Operation.parse, help="for coverage and mutants"
    )
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument(
        "--further", type=count, default=10**5, help="cases that decide what is exposable"
    )
    parser.add_argument("--testfloat", metavar="FILE", help="Berkeley's testfloat_gen")
    parser.add_argument(
        "--old-python", metavar="FILE", help="with the old packages of .ci/old-python"
    )
    args = parser.parse_args()
    beside = ["Default set", "Random bits", "TestFloat sample", "TestFloat level 1"]
    tables = {
        "real": (real_rows, ["Program", "Operation", *beside]),
        "coverage": (coverage_rows, ["Operation", "First 65,536", *beside]),
        "renderings": (rendering_rows, ["Renderings", "Count", *beside[:2]]),
        "planted": (planted_rows, ["Planted fault", "Operations", *beside[:2]]),
        "mutants": (mutant_rows, ["Mutants of", "Exposable", *beside[:2], "Worst type"]),
    }
    results = {}
    for name in args.tables:
        rows, titles = tables[name]
        results[name] = list(rows(args))
        common.print_table(titles, results[name])
    if args.json:
        args.json.write_text(json.dumps(results))


if __name__ == "__main__":
    main()
