"""The speed of `check`, text files, the rewriter and emitted bodies, each beside a peer."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np

import softfloat
from benchmarks import common, peers
from oracles import libclc
from softfloat.codegen.ir.mangling import body_name
from softfloat.model.models import Model

LINES = 6_133_248  # of TestFloat's level 1
SOFTFLOAT = [sys.executable, "-m", "softfloat"]
TESTFLOAT = ["fma.f32", "--format", "testfloat"]
# A child's peak memory starts at its parent's size, so a small process starts it.
PEAK = "import os, subprocess, sys; print(os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2].ru_maxrss, file=sys.stderr)"


def least_cpu_seconds(*calls, rounds=7):
    """Makes the calls in turn, and returns each one's least CPU time, with its children's."""

    def now():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    def timed(call):
        start = now()
        call()
        return now() - start

    return np.min([[timed(call) for call in calls] for _ in range(rounds)], axis=0)


def process(*command):
    return partial(subprocess.run, [*map(str, command)], stdout=subprocess.DEVNULL, check=True)


def arrays():
    """Everyday cases rule out no profile, so `check` must go on computing them all."""
    model = Model.of("fma.f32")
    for kind in ("hard", "everyday"):
        operands = common.inputs(model.operation, kind, 10_000_000)
        results = model(*operands)
        checking, plainly = least_cpu_seconds(
            partial(softfloat.assert_matches, model.operation, operands, results),
            lambda x=operands, results=results: np.array_equal(model(*x), results),
        )
        yield f"check 10 million {kind} cases", checking, "compute and compare", plainly


def text_files():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lines")
        softfloat.write_vectors("fma.f32", path, LINES, format="testfloat")
        md5sum, writing, checking = least_cpu_seconds(
            process("md5sum", path),
            process(*SOFTFLOAT, "vectors", *TESTFLOAT, "-n", LINES, "-o", os.devnull),
            process(*SOFTFLOAT, "check", *TESTFLOAT, path),
        )
        yield "write 6,133,248 TestFloat lines", writing, "md5sum", md5sum
        yield "check them", checking, "md5sum", md5sum


def peak_megabytes():
    measured, pipes = (
        [sys.executable, "-c", PEAK, *SOFTFLOAT],
        {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE},
    )
    with subprocess.Popen(
        [*measured, "vectors", *TESTFLOAT, "-n", str(10 * LINES)], **pipes
    ) as writer:
        checker = subprocess.run(
            [*measured, "check", *TESTFLOAT, "-"], stdin=writer.stdout, check=True, **pipes
        )
        return int(writer.stderr.read()) / 1000, int(checker.stderr) / 1000


def module(sites, dense):
    """Kernels that load two operands for each site and store its result; or nothing but sites."""
    functions = ["declare float @llvm.fma.f32(float, float, float)"]
    for number in range(sites // 10):
        lines = [f"define void @k{number}(ptr addrspace(1) %p, float %x) {{"]
        for i in range(10):
            a, b = ("%x", "%x") if dense else (f"%a{i}", f"%b{i}")
            for name in () if dense else (a, b):
                lines.append(
                    f"  {name}.at = getelementptr inbounds float, ptr addrspace(1) %p, i64 {len(lines)}"
                )
                lines.append(f"  {name} = load float, ptr addrspace(1) {name}.at, align 4")
            call = f"call float @llvm.fma.f32(float {a}, float {b}, float %x)"
            lines.append(f"  %r{i} = {call if i % 2 else f'frem float {a}, {b}'}")
            lines += [] if dense else [f"  store float %r{i}, ptr addrspace(1) {a}.at, align 4"]
        functions += [*lines, "  ret void\n}"]
    return "\n".join(functions)


def rewriter():
    for dense in (False, True):
        for sites in (1000, 100_000):
            text = module(sites, dense)
            parsing, rewriting = least_cpu_seconds(
                lambda text=text: llvm.parse_assembly(text).verify(),
                partial(softfloat.rewrite, text),
                rounds=2,
            )
            shape = "every instruction a site" if dense else "with their loads and stores"
            yield f"rewrite {sites:,} sites, {shape}", rewriting, "parse and verify", parsing


def bodies():
    for word in ("fma.f32", "fmod.f32"):
        model = Model.of(word, "libclc")
        ours = libclc.Compiled(
            softfloat.emit(word, profile="libclc", target=llvm.get_process_triple()),
            {model: body_name(model)},
        )
        for kind in ("random", "everyday"):
            operands = common.inputs(model.operation, kind, 1 << 20)
            out = np.ones_like(operands[0])
            calls = ours.bind(model, operands, out), peers.libclc22(model.operation, operands, out)
            times = least_cpu_seconds(*calls)
            yield (f"{word} body in the JIT, 2^20 {kind} cases", times[0], "libclc-22", times[1])


def main():
    args = common.parser(__doc__).parse_args()
    softfloat.set_threads(1)
    rows = [
        [work, ours, peer, theirs, ours / theirs]
        for part in (arrays, text_files, rewriter, bodies)
        for work, ours, peer, theirs in part()
    ]
    titles = ["Work", "Seconds", "Peer", "its seconds", "Ratio"]
    print(common.processor(), end="\n\n")
    common.print_table(titles, rows)
    print(
        "Peak memory at ten times as many lines: writing {:.0f} MB, checking {:.0f} MB".format(
            *peak_megabytes()
        )
    )
    if args.json:
        args.json.write_text(json.dumps([dict(zip(titles, row, strict=True)) for row in rows]))


if __name__ == "__main__":
    main()
