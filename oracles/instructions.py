"""Real floating-point instructions as an oracle: on this processor, or under qemu-user."""

import itertools
from dataclasses import dataclass

import numpy as np

from oracles.tools import tool

WIDTHS = {"f16": "h", "f32": "s", "f64": "d"}
INTEGERS = ("i32", "u32", "i64", "u64")
ARITHMETIC = ("add", "sub", "mul", "div")

# A batch is four words (function, control state, count, 0), then three words for each case.
PROGRAM = """
#include <stdint.h>
#include <stdio.h>
int main(void) {
    uint64_t batch[4], in[3], out[2];
    while (fread(batch, sizeof batch, 1, stdin))
        for (; batch[2]-- && fread(in, sizeof in, 1, stdin); fwrite(out, sizeof out, 1, stdout))
            switch (batch[0]) {
#define RUN(TEXT) { uint64_t state = batch[1]; out[0] = 0; \\
    __asm__ volatile(TEXT : "+&r"(out[0]), STATE(state) \\
                     : "r"(in[0]), "r"(in[1]), "r"(in[2]) : CLOBBERS); out[1] = state; } break
CASES
            }
}
"""


def x86():
    for fmt, s in (("f32", "ss"), ("f64", "sd")):
        binary = {name: f"{name}{s}" for name in ARITHMETIC}
        binary["rint"] = f"round{s} $4,"
        for name, op in binary.items():
            yield f"{name}.{fmt}", f"{op} %%xmm{int(name != 'rint')}, %%xmm0; movq %%xmm0, %0"
        yield f"sqrt.{fmt}", f"sqrt{s} %%xmm0, %%xmm0; movq %%xmm0, %0"
        yield f"fma.{fmt}", f"vfmadd132{s} %%xmm1, %%xmm2, %%xmm0; movq %%xmm0, %0"
        predicates = {"eq": 0, "lt": 1, "le": 2, "eq_signaling": 16, "lt_quiet": 17, "le_quiet": 18}
        for name, code in predicates.items():
            compare = f"vcmp{s} ${code}, %%xmm1, %%xmm0, %%xmm0"
            yield f"{name}.{fmt}", f"{compare}; movq %%xmm0, %0; and $1, %0"
        for integer, r in (("i32", "k"), ("i64", "q")):
            yield f"convert.{integer}.{fmt}", f"cvt{s}2si %%xmm0, %{r}0"
            yield f"convert.{fmt}.{integer}", f"cvtsi2{s} %{r}2, %%xmm0; movq %%xmm0, %0"
    casts = {
        "f64.f32": "cvtss2sd",
        "f32.f64": "cvtsd2ss",
        "f32.f16": "vcvtph2ps",
        "f16.f32": "vcvtps2ph $4,",
    }
    for types, op in casts.items():
        yield f"convert.{types}", f"{op} %%xmm0, %%xmm0; movq %%xmm0, %0"


def arm():
    for fmt, s in WIDTHS.items():
        binary = {name: f"f{name}" for name in ARITHMETIC} | {"fmin": "fminnm", "fmax": "fmaxnm"}
        for name, op in binary.items():
            yield f"{name}.{fmt}", f"{op} {s}0, {s}0, {s}1; fmov %0, d0"
        for name, op in (("sqrt", "fsqrt"), ("rint", "frintx")):
            yield f"{name}.{fmt}", f"{op} {s}0, {s}0; fmov %0, d0"
        yield f"fma.{fmt}", f"fmadd {s}0, {s}0, {s}1, {s}2; fmov %0, d0"
        quiet = {"eq": "eq", "lt_quiet": "mi", "le_quiet": "ls"}
        signalling = {"eq_signaling": "eq", "lt": "mi", "le": "ls"}
        for op, conditions in (("fcmp", quiet), ("fcmpe", signalling)):
            for name, condition in conditions.items():
                yield f"{name}.{fmt}", f"{op} {s}0, {s}1; cset %0, {condition}"
        for integer in INTEGERS:
            sign, r = "s" if integer[0] == "i" else "u", "w" if "32" in integer else "x"
            yield f"convert.{fmt}.{integer}", f"{sign}cvtf {s}0, %{r}2; fmov %0, d0"
            for mode, letter in {
                "rte": "n",
                "rtz": "z",
                "rtp": "p",
                "rtn": "m",
                "rna": "a",
            }.items():
                yield f"convert.{integer}.{fmt} {mode}", f"fcvt{letter}{sign} %{r}0, {s}0"
    for (to, t), (source, s) in itertools.permutations(WIDTHS.items(), 2):
        yield f"convert.{to}.{source}", f"fcvt {t}0, {s}0; fmov %0, d0"
    yield "convert.bf16.f32", "bfcvt h0, s0; fmov %0, d0"
    yield "convert.f32.f64 rto", "fcvtxn s0, d0; fmov %0, d0"


def riscv():
    moves = {"h": "h", "s": "w", "d": "d"}
    for fmt, s in WIDTHS.items():
        load = "".join(f"fmv.{moves[s]}.x ft{i}, %{i + 2}; " for i in range(3))
        store = f"; fmv.x.{moves[s]} %0, ft0"
        for name in (*ARITHMETIC, "fmin", "fmax"):
            yield f"{name}.{fmt}", f"{load}f{name.removeprefix('f')}.{s} ft0, ft0, ft1{store}"
        yield f"sqrt.{fmt}", f"{load}fsqrt.{s} ft0, ft0{store}"
        yield f"fma.{fmt}", f"{load}fmadd.{s} ft0, ft0, ft1, ft2{store}"
        for name in ("eq", "lt", "le"):
            yield f"{name}.{fmt}", f"{load}f{name}.{s} %0, ft0, ft1"
        for integer, r in zip(INTEGERS, ("w", "wu", "l", "lu"), strict=True):
            yield f"convert.{integer}.{fmt}", f"{load}fcvt.{r}.{s} %0, ft0"
            yield f"convert.{fmt}.{integer}", f"fcvt.{s}.{r} ft0, %2{store}"
        for to, t in WIDTHS.items():
            if to != fmt:
                yield (
                    f"convert.{to}.{fmt}",
                    f"{load}fcvt.{t}.{s} ft0, ft0; fmv.x.{moves[t]} %0, ft0",
                )


@dataclass
class Machine:
    instructions: dict  # by operation, with a rounding if the instruction fixes one
    around: str  # sets the control state from %1, and leaves the status there
    macros: str
    modes: dict  # each rounding's control bits
    flush: int | None
    flag_bits: tuple  # of inexact, underflow, overflow, infinite and invalid
    compiler: list
    runner: list

    def jobs(self):
        """Each instruction's name, with its operation and each rounding that it has."""
        for name in self.instructions:
            word, *fixed = name.split()
            yield from ((name, word, rounding) for rounding in fixed or self.modes)

    def run(self, folder, batches):
        """Results and flags for each of (instruction's name, rounding, ftz, operands)."""
        texts = (self.around.format(text) for text in self.instructions.values())
        cases = "\n".join(f'case {i}: RUN("{text}");' for i, text in enumerate(texts))
        source = self.macros + PROGRAM.replace("CASES", cases.replace("; ", "\\n"))
        tool(*self.compiler, "-static", "-xc", "-", "-o", folder / "run", input=source.encode())
        words = []
        for name, rounding, ftz, operands in batches:
            state = self.modes.get(rounding, 0) | (self.flush if ftz else 0)
            header = [list(self.instructions).index(name), state, len(operands[0]), 0]
            words += [np.uint64(header), np.uint64((list(operands) * 3)[:3]).T.ravel()]
        output = tool(*self.runner, folder / "run", input=np.concatenate(words).tobytes())
        results, status = np.frombuffer(output, np.uint64).reshape(-1, 2).T
        flags = sum((status >> bit & 1) << i for i, bit in enumerate(self.flag_bits))
        ends = np.cumsum([len(operands[0]) for *_, operands in batches])[:-1]
        return zip(np.split(results, ends), np.split(flags, ends), strict=True)


MACHINES = {
    "x86": Machine(
        dict(x86()),
        "ldmxcsr %1; movq %2, %%xmm0; movq %3, %%xmm1; movq %4, %%xmm2; {}; stmxcsr %1",
        '#define STATE "+m"\n#define CLOBBERS "xmm0", "xmm1", "xmm2", "cc"',
        {mode: 0x1F80 | i << 13 for i, mode in enumerate(["rte", "rtn", "rtp", "rtz"])},
        0x8040,
        (5, 4, 3, 2, 0),
        ["cc"],
        [],
    ),
    "arm": Machine(
        dict(arm()),
        "msr fpcr, %1; msr fpsr, xzr; fmov d0, %2; fmov d1, %3; fmov d2, %4; {}; mrs %1, fpsr",
        '#define STATE "+&r"\n#define CLOBBERS "v0", "v1", "v2", "cc"',
        {mode: i << 22 for i, mode in enumerate(["rte", "rtp", "rtn", "rtz"])},
        1 << 24,
        (4, 3, 2, 1, 0),
        ["aarch64-linux-gnu-gcc", "-march=armv8.6-a+fp16"],
        ["qemu-aarch64", "-cpu", "max"],
    ),
    "riscv": Machine(
        dict(riscv()),
        "fscsr %1; {}; frflags %1",
        '#define STATE "+&r"\n#define CLOBBERS "ft0", "ft1", "ft2"',
        {mode: i << 5 for i, mode in enumerate(["rte", "rtz", "rtn", "rtp", "rna"])},
        None,
        (0, 1, 2, 3, 4),
        ["riscv64-linux-gnu-gcc", "-Wa,-march=rv64gc_zfh", "-mno-riscv-attribute"],
        ["qemu-riscv64", "-cpu", "rv64,Zfh=true"],
    ),
}
