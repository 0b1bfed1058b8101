"""Holds a trusted rewrite against the untrusted one on random kernels, bit for bit."""

from contextlib import nullcontext
from itertools import product
from random import Random
from typing import NamedTuple

import numpy as np

from oracles import random_values
from oracles.processor import processor_state
from oracles.random_statements import GROUP, ITEMS, KernelWriter
from oracles.random_values import SLOTS
from softfloat import Rewriter
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.types import INT, holding
from softfloat.devices.launcher import Launcher, Memory, cached_device, poison
from softfloat.spec.formats import F16, F32, F64, I32, I64, U32, U64
from softfloat.spec.trust import Level, Trust

FLUSHING = "flushing"  # a device: the host, set to flush subnormal operands and results
_FUNCTIONS = ("add", "sub", "mul", "div", "sqrt", "fma", "eq", "lt", "le", "fneg", "fabs")
_HABITS = ("select", "cancel")  # of a compiler
_ROUNDINGS = ("rint", "floor", "ceil", "trunc")
_LIKE_VULKAN = {"folds_constants": True, "div": Level.CLOSE, "sqrt": Level.CLOSE}
_LIKE_VULKAN |= dict.fromkeys(_HABITS, Level.NONE)


def trust_at(level, folds_constants=False, **exceptions):
    """Returns a trust with one level for every operation, but for the functions that are named."""
    floats, levels = (F16, F32, F64), {}
    for function, fmt in product(_FUNCTIONS + _ROUNDINGS + _HABITS, floats):
        levels[f"{function}.{fmt}"] = exceptions.get(function, level)
    for fmt, other in product(floats, (*floats, I32, U32, I64, U64)):
        if fmt is not other:
            levels[f"convert.{fmt}.{other}"] = levels[f"convert.{other}.{fmt}"] = level
    return Trust(frozenset(levels.items()), folds_constants=folds_constants)


# All but the first hold of the flushing host, and each makes the rewriter take other methods.
TRUSTS = {
    "exact": trust_at(Level.EXACT),
    "normal": trust_at(Level.NORMAL),
    "close": trust_at(Level.NORMAL, **_LIKE_VULKAN),
    "unfused": trust_at(Level.NORMAL, **_LIKE_VULKAN, fma=Level.NONE),
}


class RandomKernel(NamedTuple):
    """A kernel with its arguments. Each buffer's axes are the row, the work-item and the lane."""

    source: Source
    buffers: dict
    scalars: tuple

    @classmethod
    def of(cls, seed, formats=(F32, F64)):
        """Returns a seed's kernel, which computes with some of those formats."""
        random, generator = Random(seed), np.random.default_rng(seed)
        weights = [6 if fmt is F32 else 1 for fmt in formats]
        chosen = random.choices(formats, weights) + random.choices(formats, k=random.randint(0, 2))
        kinds = list(dict.fromkeys(holding(x, random.choice([1, 1, 1, 1, 2, 4])) for x in chosen))
        writer = KernelWriter(random, kinds)
        source = Source("ll", writer.text().encode(), f"seed{seed}.ll", "k")
        inputs = random_values.inputs(generator, kinds, ITEMS)
        inputs[INT] = generator.integers(0, 5, (SLOTS, ITEMS, 1), np.uint32)  # numbers of turns
        buffers = {kind: _with_outputs(x, writer.rows[kind]) for kind, x in inputs.items()}
        scale = random.choice([1.5, -0.3, 1, 0, 2.0 ** random.randint(-130, -30)])
        scalars = np.float32(scale), np.int32(random.choice([0, 1, 2, 3, 5, 19]))
        return cls(source, buffers, scalars)

    def rewritten(self, fmuladd=None, **options):
        text = Rewriter(self.source, **options).text(fmuladd=fmuladd)
        return self._replace(source=self.source.with_ir(text))

    def run(self, name):
        """Runs the kernel on the device of that name, and returns its buffers by their types."""
        device = cached_device("host" if name == FLUSHING else name)
        memories = [Memory(str(kind), x.nbytes, [(0, x)]) for kind, x in self.buffers.items()]
        arguments = memories + [x.tobytes() for x in self.scalars]
        launcher = Launcher(device, device.load(self.source), arguments)
        with processor_state(ftz=True) if name == FLUSHING else nullcontext():
            launcher.run((ITEMS,), (GROUP,))
        pairs = zip(self.buffers.items(), launcher.buffers.values(), strict=True)
        return {kind: buffer.read(x.dtype).reshape(x.shape) for (kind, x), buffer in pairs}

    def difference(self, got, expected):
        """Describes the first work-item whose results differ, or returns None if none does."""
        wrong = {kind: got[kind] != expected[kind] for kind in expected}
        (items,) = np.nonzero(np.any([x.any(axis=(0, 2)) for x in wrong.values()], axis=0))
        if not len(items):
            return None
        item, scalars = items[0], ", ".join(map(str, self.scalars))
        lines = [f"{len(items)} work-items differ, first {item}; the scalars are {scalars}"]
        for kind, buffer in self.buffers.items():
            lines.append(f"  inputs of {kind}: {' '.join(map(_hex, buffer[:SLOTS, item]))}")
            for row in np.flatnonzero(wrong[kind][:, item].any(axis=1)):
                ours, right = _hex(got[kind][row, item]), _hex(expected[kind][row, item])
                lines.append(f"    row {row} (from {row * ITEMS}): got {ours}, expected {right}")
        return "\n".join(lines)


def _with_outputs(inputs, rows):
    """Returns a buffer of that many rows: the inputs, and then noise."""
    shape = (rows - SLOTS, *inputs.shape[1:])
    return np.concatenate([inputs, poison(inputs.dtype, int(np.prod(shape))).reshape(shape)])


def _hex(lanes):
    return ",".join(f"{x:0{2 * lanes.itemsize}x}" for x in lanes)


def failure(kernel, device, trust, fmuladd=None):
    """Tells how the trusted rewrite on a device differs from --all-ops on the host, if it does.

    With no trust, the kernel runs as it is given, which shows that a difference can be seen.
    """
    untrusted = kernel.rewritten(fmuladd, all_ops=True)
    expected = untrusted.run("host")
    tried = kernel.rewritten(fmuladd, trust=trust) if trust else kernel
    found = kernel.difference(tried.run(device), expected)
    if found and device != "host" and kernel.difference(untrusted.run(device), expected):
        return f"{found}\n  --all-ops differs on {device} too, so the trust may not be the cause"
    return found
