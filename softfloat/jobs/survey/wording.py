"""Words a survey's lists of operations, and its lines on what a rewrite may rely on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from softfloat.jobs.vouching.voucher import Voucher
from softfloat.reports.wording import counted
from softfloat.spec.trust import Level

_LISTED = 6  # operations of one function, before the rest are only counted
_TITLES = {
    Level.NORMAL: "Trusted on normals",
    Level.CLOSE: "Only an estimate",
    Level.NONE: "Not trusted",
}


def by_function(operations: Iterable[str]) -> str:
    """Lists operations by their functions, as in "fma: f16, f32; div: f32"."""
    types = defaultdict(list)
    for operation in operations:
        function, _, rest = operation.partition(".")
        types[function].append(rest)
    for names in types.values():
        if len(names) > _LISTED:
            names[_LISTED - 1 :] = [f"and {len(names) - _LISTED + 1} more"]
    return "; ".join(f"{name}: {', '.join(rest)}" for name, rest in types.items()) or "nothing"


def trust_options(voucher: Voucher, device: str) -> list[str]:
    """Returns the options of the quickest exact rewrite for a device."""
    return ["--trust", device, *([] if _has_fused_fma(voucher) else ["--fmuladd", "split"])]


def _has_fused_fma(voucher: Voucher) -> bool:
    return voucher.trust.level("fma.f32") >= Level.NORMAL


def trust_findings(voucher: Voucher | str, device: str) -> dict[str, str]:
    """Returns the report's lines by their titles. A string says why there is no voucher."""
    if isinstance(voucher, str):
        return {"No --trust": voucher}
    remedy = " ".join(["softfloat rewrite", *trust_options(voucher, device)])
    if lacks := ", ".join(sorted(map(str, voucher.trust.lacks))):
        remedy += f", which also does without {lacks}"
    if not _has_fused_fma(voucher):
        remedy += (
            ". The device has no fused fma, so this changes what fmuladd means: a*b + c is rounded "
            "twice. Leave out --fmuladd split for the bits of --all-ops, at a higher cost"
        )
    always = counted(len(voucher.at(Level.EXACT)), "instruction")
    if voucher.trust.folds_constants:
        always += ", once constants are hidden from the compiler"
    lower = {title: by_function(x) for level, title in _TITLES.items() if (x := voucher.at(level))}
    return {"Exact and fast": remedy, "Always trusted": always, **lower}
