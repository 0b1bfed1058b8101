"""LLVM's own count of a module's sites, which the lexer's must equal."""

from __future__ import annotations

import re
from collections.abc import Collection


def count_sites(printed: str, opcodes: Collection[str], callees: Collection[str]) -> int:
    """`printed` is from LLVM's printer, which walks every instruction and has one spelling for it.

    Stepping through the instructions from Python instead takes several times as long as parsing.
    """
    shapes = "|".join(op + (" " if op == "frem" else "(?: [a-z]+)* <") for op in opcodes)
    instructions = re.findall(rf'\n  %(?:[^" ]++|"[^"]*") = (?:{shapes})', printed)
    names = re.findall(r'"[^"]*"|@([-\w.$]+)', printed) if callees else []
    # Each callee is named once where it is declared, and then once by each use.
    return len(instructions) + sum(map(set(callees).__contains__, names)) - len(callees)
