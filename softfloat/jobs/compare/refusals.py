"""Refuses the launches whose results no model can give, before anything runs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from softfloat.codegen.builtins.spellings import plain_name
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.modelled import ModelledKernel

_OF_SUB_GROUPS = re.compile(r"(?i)sub_?group|GroupNonUniform")
_UNDECLARED = re.compile(r"(?:undeclared \w+|of function|call to) '(\w*sub_group\w*)'")
_TEST_FOR_NULL = re.compile(r" (eq|ne) [^,]*addrspace\([124]\)[^,]*, null\b")


class NoVerdict(SoftfloatError):
    """The error for a sound kernel that cannot be judged. `compare` turns it into a report."""


def require_no_sub_groups(module: ModelledKernel) -> None:
    if used := sorted({plain_name(x) for x in module.symbols if _OF_SUB_GROUPS.search(x)}):
        raise _about_sub_groups(used[0])


def require_no_global_variables(module: ModelledKernel) -> None:
    """Refuses a recorded kernel that uses a variable which an earlier launch may have changed."""
    for name in sorted(module.symbols):
        variable = module.entry.module.named.get(f"@{name}")
        if variable and "addrspace(1) global" in variable.opcode + variable.rest:
            raise NoVerdict(f"it uses the global variable {name}, which a recording cannot hold")


@contextmanager
def refusing_sub_groups() -> Iterator[None]:
    """Gives the same refusal where a front end does not even know the functions of sub-groups."""
    try:
        yield
    except SoftfloatError as error:
        if unknown := _UNDECLARED.search(str(error)):
            raise _about_sub_groups(unknown[1]) from None
        raise


def _about_sub_groups(function: str) -> NoVerdict:
    return NoVerdict(
        f"the source calls {function}, and each device chooses the size and the members of "
        "its sub-groups"
    )


def require_no_test_for_null(module: ModelledKernel, nulls: Sequence[str]) -> None:
    """Refuses null for the parameters with those names, on a device that hides it from a kernel."""
    comparisons = (x for x in module.statements if x.opcode == "icmp")
    if nulls and any(_TEST_FOR_NULL.search(x.rest) for x in comparisons):
        raise NoVerdict(
            f"{nulls[0]} is null and the kernel tests a pointer for null, "
            "but clspv takes every buffer for one that is not null"
        )
