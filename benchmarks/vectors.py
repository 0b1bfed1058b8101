"""How many wrong implementations the default set exposes, beside as many random inputs."""

import json
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from benchmarks import common
from softfloat.cli.common import count
from softfloat.model import all_models
from softfloat.operations import Operation, all_operations
from softfloat.vectors.stream import DEFAULT_COUNT, Stream, batches
from tests.oracles import catalogue, mutants


def both_sets(operation):
    return {
        "default set": Stream(operation).operands(range(DEFAULT_COUNT)),
        "random bits": common.inputs(operation, "random", DEFAULT_COUNT),
    }


def named_bugs(bugs):
    counts = Counter(exposable=len(bugs))
    for bug in bugs:
        counts.update(
            name
            for name, cases in both_sets(bug.model.operation).items()
            if bug.first_exposure(cases) is not None
        )
    return counts


def mechanical_mutants(further, operation):
    """Over each distinct graph of the operation. Exposable means exposed by any of the cases."""
    counts, stream = Counter(), Stream(operation)
    for graph in {model.program.graph() for model in all_models(operation)}:
        every = mutants.mutants(graph)
        missed = {
            name: mutants.survivors(graph, every, [cases])
            for name, cases in both_sets(operation).items()
        }
        unexposed = [mutant for mutant in missed["default set"] if mutant in missed["random bits"]]
        later = map(stream.operands, batches(range(DEFAULT_COUNT, DEFAULT_COUNT + further)))
        counts["exposable"] += len(every) - len(
            mutants.survivors(graph, unexposed, later) if unexposed else []
        )
        counts.update({name: len(every) - len(alive) for name, alive in missed.items()})
    return counts


def main():
    parser = common.parser(__doc__)
    parser.add_argument(
        "operations", nargs="*", type=Operation.parse, help="for the mutants (default: all)"
    )
    parser.add_argument(
        "--further", type=count, default=10**7, help="cases that decide what is exposable"
    )
    args = parser.parse_args()
    groups = {
        "Reported bugs": catalogue.reported,
        "libclc's faults": catalogue.libclc_faults,
        "Saturation slips": catalogue.slips,
    }
    results = defaultdict(
        Counter, {name: named_bugs(list(bugs())) for name, bugs in groups.items()}
    )
    operations, total = args.operations or all_operations(), Counter()
    with ProcessPoolExecutor() as pool:
        for operation, counts in zip(
            operations, pool.map(partial(mechanical_mutants, args.further), operations), strict=True
        ):
            is_float = operation.result.name[0] == "f"
            results[f"Mutants of {operation if is_float else operation.function.name}"] += counts
            total += counts
    results["All mutants"] = total
    sets = ["default set", "random bits"]
    common.print_table(
        ["Wrong implementations", "Exposable", *(f"By {DEFAULT_COUNT:,}: {name}" for name in sets)],
        (
            [
                name,
                f"{c['exposable']:,}",
                *(f"{c[s]:,} ({c[s] / c['exposable']:.2%})" for s in sets),
            ]
            for name, c in results.items()
        ),
    )
    if args.json:
        args.json.write_text(json.dumps(results))


if __name__ == "__main__":
    main()
