"""LLVM's own count of a module's sites, which the scanner's must equal."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence

from softfloat.codegen.builtins import spellings
from softfloat.codegen.rewriter.scanner import Found


def disagreement(
    found: Sequence[Found], opcodes: Collection[str], printed: str, symbols: Collection[str]
) -> str | None:
    """Returns how the scanner's count differs from LLVM's, or None if they agree.

    `printed` is from LLVM's printer, which has one spelling for each instruction. Stepping
    through the instructions from Python instead takes several times as long as parsing.
    """
    scanned = Counter(site.form[:2] for site in found)
    callees = {what for what, is_call in scanned if is_call and what.startswith("llvm.")}
    # LLVM makes instructions of some old intrinsics and constant expressions.
    declared = set(re.findall(r"\ndeclare [^@]*@(llvm[\w.]*)", printed))
    if not callees <= declared or "%constexpr" in printed:
        counted, opcodes = Counter[str](), ()
    else:
        shapes = rf'\n  %(?:[^" ]++|"[^"]*") = ({"|".join(opcodes)}) '
        counted = Counter(re.findall(shapes, printed))
    expected = Counter[str]()
    for (what, is_call), count in scanned.items():
        expected[f"@{what}" if is_call else what.split()[0]] += count
    named = [s for s in symbols if re.fullmatch(r"(?!llvm\.)[\w.]+", s) and spellings.meaning_of(s)]
    if named:  # each is named once where it is declared, and then once by each use
        counted.update(re.findall(r'"[^"]*"|(@[-\w.$]+)', printed))
        counted.subtract(f"@{symbol}" for symbol in named)
    for what in (*opcodes, *(f"@{symbol}" for symbol in named)):
        if counted[what] != expected[what]:
            return f"LLVM counts {counted[what]} of {what}, the scanner {expected[what]}"
    return None
