"""Timing, inputs and tables."""

import argparse
import json
import os
import platform
import time
from pathlib import Path

import numpy as np

import softfloat
from oracles.cases import everyday
from softfloat.vectors.stream import Stream

INPUTS = ("random", "everyday", "hard")


def best_seconds(call, budget=0.02):
    """The fastest of repeated runs. A quick call is timed in batches."""
    once = elapsed(call, 1)
    batch = max(1, min(1000, int(2e-5 / once)))
    runs = max(1, min(500, int(budget / (once * batch))))
    return min(once, *(elapsed(call, batch) for _ in range(runs)))


def elapsed(call, batch):
    start = time.perf_counter()
    for _ in range(batch):
        call()
    return (time.perf_counter() - start) / batch


def inputs(operation, kind, count):
    """Bit patterns. Past 65,536 cases they repeat."""
    distinct, generator = min(count, 65536), np.random.default_rng(1)
    if kind == "random":
        fmt, shape = operation.operand, (operation.arity, distinct)
        columns = generator.integers(0, fmt.mask, shape, fmt.bits_dtype, endpoint=True)
    elif kind == "everyday":
        columns = everyday(operation, distinct)
    else:
        columns = generator.permutation(np.array(Stream(operation).hard(distinct)), axis=1)
    return [np.resize(column, count) for column in columns]


def processor():
    info = Path("/proc/cpuinfo")
    names = (
        [line for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    name = names[0].partition(": ")[2] if names else platform.machine()
    return f"{name}, {softfloat.backends()[-1]}"


def print_table(titles, rows):
    """As Markdown."""
    rows = [
        titles,
        *(
            [
                f"{x:.3g}"
                if isinstance(x, float) and x < 1000
                else f"{x:,.0f}"
                if isinstance(x, float)
                else str(x)
                for x in row
            ]
            for row in rows
        ),
    ]
    widths = [max(len(row[i]) for row in rows) for i in range(len(titles))]
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print(
            "| "
            + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
            + " |"
        )
    print(flush=True)


def report(titles, rows, path):
    """Prints the processor and a table, and writes the rows as JSON if there is a path."""
    print(processor(), end="\n\n")
    print_table(titles, rows)
    if path:
        path.write_text(json.dumps([dict(zip(titles, row, strict=True)) for row in rows]))


def parser(description):
    made = argparse.ArgumentParser(description=description)
    made.add_argument("--json", type=Path, metavar="FILE", help="also write every figure there")
    return made


def show_checkout_to_children():
    """Lets child processes import the benchmarks and the oracles, whose functions they call."""
    folders = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
